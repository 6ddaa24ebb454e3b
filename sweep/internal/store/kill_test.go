package store_test

import (
	"bufio"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/ibsweep/ibsweep/sweep/history"
	"github.com/ibsweep/ibsweep/sweep/survey"
)

// The victim is this test binary, told where to work and with which night to begin.
const victimDir, victimNight = "IBSWEEP_TEST_VICTIM_DIR", "IBSWEEP_TEST_VICTIM_NIGHT"

// liveThrough sweeps for ever, with 100 more errors each night and a prolog in
// between. It prints each night whose report is out and has the fault.
func liveThrough(t *testing.T, dir string, first int) {
	s := smallSite(t, dir)
	s.after(time.Duration(first-1) * day)
	for night := first; ; night++ {
		s.after(day/2).qualify(nil, symbols("leaf01/1", 100*night-50))
		opts := s.options()
		opts.Deliver = func(r *survey.Result) error {
			if len(r.Verdict.Findings) != 1 || *r.Verdict.Findings[0].Increase < 100 || r.Verdict.Findings[0].Episode != 1 || s.warnings != nil {
				t.Fatalf("night %d: %+v; warnings: %v", night, r.Verdict.Findings, s.warnings)
			}
			_, err := fmt.Println(night)
			return err
		}
		s.after(day/2).sweepWith(opts, symbols("leaf01/1", 100*night))
	}
}

func smallSite(t *testing.T, dir string) *site {
	s := siteIn(t, dir)
	s.fabric = "fattree: {leaves: 1, hosts: 2}"
	return s
}

func TestKilledAtRandomPoints(t *testing.T) {
	if dir := os.Getenv(victimDir); dir != "" {
		first, err := strconv.Atoi(os.Getenv(victimNight))
		must(t, err)
		liveThrough(t, dir, first)
	}
	t.Parallel()
	s := smallSite(t, t.TempDir())
	s.sweep()
	random := rand.New(rand.NewPCG(13, 1))
	night := 0
	for range 20 {
		// It may have read the next night's counters already, and they never fall.
		night = killVictim(t, s.dir, night+2, random.Float64())
	}
	night += 2
	s.after(time.Duration(night) * day).sweep(symbols("leaf01/1", 100*night))

	var sum uint64
	openings := 0
	for _, e := range s.events("leaf01/1") {
		sum += e.Increase
		if e.Kind != history.Errors {
			openings++
		}
	}
	db, err := sql.Open("sqlite", s.path("history.sqlite"))
	must(t, err)
	defer db.Close()
	var integrity string
	must(t, db.QueryRow("PRAGMA integrity_check").Scan(&integrity))
	if sum != uint64(100*night) || openings != 1 || integrity != "ok" {
		t.Errorf("the history has %d of %d errors and %d other events; integrity: %s", sum, 100*night, openings, integrity)
	}
}

// killVictim kills a victim at some share of a night, and returns the last night that it reported.
func killVictim(t *testing.T, dir string, first int, share float64) (last int) {
	victim := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestKilledAtRandomPoints$")
	victim.Env = append(os.Environ(), victimDir+"="+dir, victimNight+"="+strconv.Itoa(first))
	out, err := victim.StdoutPipe()
	must(t, err)
	must(t, victim.Start())
	var firstReport time.Time
	for lines := bufio.NewScanner(out); lines.Scan(); {
		last, err = strconv.Atoi(lines.Text())
		switch {
		case err != nil:
			t.Errorf("the victim says: %s", lines.Text())
		case last == first:
			firstReport = time.Now()
		case last == first+1: // Now the length of a night is known, however slow the machine.
			time.Sleep(time.Duration(share * float64(time.Since(firstReport))))
			must(t, victim.Process.Kill())
		}
	}
	if _ = victim.Wait(); t.Failed() || last <= first {
		t.Fatalf("the victim ended by itself, after night %d", last)
	}
	return last
}
