package survey

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/history"
)

var storySeeds = flag.Uint64("story-seeds", 12, "random stories for TestServeAndSweepsAgree")

// happen does one thing that a site might live through, and says what.
func (w *watched) happen(r *rand.Rand, pulled map[*discover.Port]*discover.Port) string {
	cable := w.port(fmt.Sprintf("leaf%d/%d", 2+r.IntN(2), 1+r.IntN(2)))
	uplink := w.port(fmt.Sprintf("leaf%d/9", 2+r.IntN(2)))
	switch r.IntN(9) {
	case 0, 1:
		w.count(cable, pma.SymbolErrorCounter, 1+r.Uint64N(900))
		return fmt.Sprint("errors on ", cable)
	case 2:
		w.count(cable, pma.LinkDownedCounter, 20)
		w.count(cable.Peer, pma.LinkDownedCounter, 20)
		return fmt.Sprint("flaps of ", cable)
	case 3:
		w.Change(func() { w.Port(cable).Counters = nil })
		return fmt.Sprint("another tool clears ", cable)
	case 4:
		w.restart(cable.Peer.Node, func() {})
		return fmt.Sprint("the host reboots on ", cable)
	case 5:
		w.restart(cable.Node, func() {})
		return fmt.Sprint("a restart of ", cable.Node.Name())
	case 6:
		if uplink.Peer == nil {
			w.plug(uplink, pulled[uplink], fullRate)
			return fmt.Sprint(uplink, " is back")
		}
		pulled[uplink] = uplink.Peer
		w.unplug(uplink)
		return fmt.Sprint(uplink, " is pulled")
	}
	return "nothing"
}

// told is all that a report says of a fault, but for what only a whole sweep can call new.
func told(v health.Verdict) []string {
	lines := []string{v.Status.String()}
	for _, f := range v.Findings {
		lines = append(lines, fmt.Sprint(f.Severity, f.Message, f.Hosts, f.Remedy, f.Unconfirmed, f.Since.Unix(), f.Episode))
	}
	for _, f := range v.Resolved {
		lines = append(lines, fmt.Sprint("resolved: ", f.ID()))
	}
	return lines
}

func findingEvents(t *testing.T, s *Surveyor, dir string) (lines []string) {
	events, err := s.History(dir, history.Query{})
	if err != nil {
		t.Fatal(err)
	}
	var errors uint64
	for _, e := range events {
		errors += e.Increase
		if e.Kind == history.Finding || e.Kind == history.Resolved || e.Kind == history.Cabling {
			lines = append(lines, fmt.Sprint(e.Time, e.Kind, e.At, e.Check, e.Counter, e.Episode))
		}
	}
	return append(lines, fmt.Sprint(errors, " errors"))
}

func TestServeAndSweepsAgree(t *testing.T) {
	for seed := range *storySeeds {
		synctest.Test(t, func(t *testing.T) {
			// A sweep's baseline is an hour old, or as old as the last sweep.
			span, gaps := time.Hour, []time.Duration{time.Minute, 20 * time.Minute, 2 * time.Hour, 24 * time.Hour}
			if seed%3 == 0 {
				span, gaps = DefaultSpan, []time.Duration{25 * time.Hour}
			}
			opts, sweeps := MonitorOptions{Span: span, Sweep: SweepOptions{State: t.TempDir()}}, SweepOptions{State: t.TempDir()}
			w, r := watch(t, opts), rand.New(rand.NewPCG(seed, 1))
			w.surveyor.opts.Warn = func(err error) { t.Error(err) }
			w.monitor = w.surveyor.Monitor(opts)
			pulled, story := map[*discover.Port]*discover.Port{}, []string(nil)
			for range 16 {
				served, _ := w.refresh()
				swept, err := w.surveyor.Sweep(t.Context(), sweeps)
				if err != nil {
					t.Fatal(err)
				}
				if diff := cmp.Diff(told(swept.Verdict), told(served.Verdict)); diff != "" {
					t.Fatalf("seed %d, after %q (-sweep +serve):\n%s", seed, story, diff)
				}
				if r.IntN(5) == 0 {
					if err := w.monitor.Close(); err != nil {
						t.Fatal(err)
					}
					w.monitor, story = w.surveyor.Monitor(opts), append(story, "serve restarts")
				}
				gap := gaps[r.IntN(len(gaps))]
				story = append(story, w.happen(r, pulled), gap.String())
				time.Sleep(gap)
			}
			if diff := cmp.Diff(findingEvents(t, w.surveyor, sweeps.State), findingEvents(t, w.surveyor, opts.Sweep.State)); diff != "" {
				t.Errorf("seed %d, the histories of %q (-sweep +serve):\n%s", seed, story, diff)
			}
		})
	}
}

// A sharing site has a server and a nightly sweep on one directory.
type sharing struct {
	*watched
	dir string
}

func share(t *testing.T, story func(sharing)) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		s := sharing{watch(t, MonitorOptions{Sweep: SweepOptions{State: dir}}), dir}
		s.night()
		time.Sleep(25 * time.Hour)
		s.night()
		s.refresh()
		story(s)
	})
}

func (s sharing) night() *Result {
	s.t.Helper()
	result, err := s.surveyor.Sweep(s.t.Context(), SweepOptions{State: s.dir})
	if err != nil {
		s.t.Fatal(err)
	}
	return result
}

func TestSweepKnowsWhatServeSawAndStillCallsItNew(t *testing.T) {
	share(t, func(s sharing) {
		cable := s.port("leaf2/3")
		s.count(cable, pma.SymbolErrorCounter, 9000)
		s.unplug(s.port("leaf3/9"))
		first, _ := s.refresh()
		s.Change(func() { s.Port(cable).Counters = nil })
		if served, _ := s.refresh(); served.Verdict.Status != health.Warning || !alarms(served, health.CheckCounter)[0].Unconfirmed {
			t.Errorf("after the clear: %q", told(served.Verdict))
		}
		time.Sleep(10 * time.Hour)
		v := s.night().Verdict
		if len(v.Findings) != 2 || *v.Findings[0].Increase != 9000 {
			t.Fatalf("at night: %q", told(v))
		}
		for _, f := range v.Findings {
			if !f.New || !f.Since.Equal(first.Snapshot.Time.Truncate(time.Second)) {
				t.Errorf("%q is new: %v, since %v", f.Message, f.New, f.Since)
			}
		}
		if served, _ := s.refresh(); len(served.Verdict.Findings) != 2 || served.Verdict.Findings[0].New {
			t.Errorf("after the night: %+v", served.Verdict.Findings)
		}
		// Both ends of the uplink counted its drop.
		if events := findingEvents(t, s.surveyor, s.dir); len(events) != 4 || events[3] != "9002 errors" {
			t.Errorf("the history has something twice: %q", events)
		}
	})
}

func TestSweepKnowsACableThatOnlyServeSaw(t *testing.T) {
	share(t, func(s sharing) {
		s.plug(s.port("leaf2/13"), s.port("spine1/9"), fullRate)
		time.Sleep(DefaultWalkEvery)
		s.refresh()
		s.unplug(s.port("leaf2/13"))
		if lost := alarms(s.night(), health.CheckMissing); len(lost) != 1 {
			t.Errorf("got %+v", lost)
		}
	})
}

func TestQuietRecheckEndsTheFindingOfServe(t *testing.T) {
	share(t, func(s sharing) {
		cable := s.port("leaf2/3")
		s.count(cable, pma.SymbolErrorCounter, 9000)
		s.refresh()
		s.Change(func() { s.Port(cable).Load, s.Port(cable.Peer).Load = 0.5, 0.5 })
		// Ten errors at 9,000 in 25 hours take 100 s.
		r, err := s.surveyor.Recheck(s.t.Context(), ClearOptions{State: s.dir}, AsLongAsNeeded)
		if err != nil || r.Cables[0].Watched.Round(10*time.Second) != 100*time.Second {
			t.Fatal(err, r.Cables[0].Watched)
		}
		if served, _ := s.refresh(); served.Verdict.Status != health.OK || len(served.Verdict.Resolved) != 1 {
			t.Errorf("served: %q", told(served.Verdict))
		}
		time.Sleep(10 * time.Hour)
		if v := s.night().Verdict; v.Status != health.OK {
			t.Errorf("at night: %q", told(v))
		}
	})
}

func TestServeGoesOnWithoutItsDirectory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "file")
		if err := os.WriteFile(file, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		w, warnings := watch(t, MonitorOptions{Sweep: SweepOptions{State: file}}), 0
		w.monitor.warn = func(error) { warnings++ }
		w.refresh()
		w.count(w.port("leaf2/3"), pma.SymbolErrorCounter, 9000)
		w.refresh()
		soFar := warnings
		w.Change(func() { w.Port(w.port("leaf2/3")).Counters = nil })
		if served, _ := w.refresh(); served.Verdict.Status != health.Warning || soFar == 0 || warnings != soFar {
			t.Errorf("%d warnings, then %d; %q", soFar, warnings, told(served.Verdict))
		}
	})
}

func TestWhatServeSawHidesNothingFromQualify(t *testing.T) {
	share(t, func(s sharing) {
		s.count(s.port("leaf2/3"), pma.SymbolErrorCounter, 9000)
		for range 8 {
			s.refresh()
			time.Sleep(time.Hour)
		}
		result, err := s.surveyor.Qualify(s.t.Context(), SweepOptions{State: s.dir, Selection: Selection{Targets: []string{"node11"}}})
		if err != nil || result.Verdict.Status != health.Critical {
			t.Errorf("%q, %v", told(result.Verdict), err)
		}
	})
}

func TestSweepDoesNotReopenWhatItHasResolved(t *testing.T) {
	share(t, func(s sharing) {
		cable := s.port("leaf2/3")
		hours := func(n int) {
			for range n {
				s.refresh()
				time.Sleep(59 * time.Minute)
			}
		}
		hours(23)
		s.count(cable, pma.SymbolErrorCounter, 500)
		hours(1)
		s.night()
		hours(24)
		if v := s.night().Verdict; len(v.Resolved) != 1 {
			t.Fatalf("the second night: %q", told(v))
		}
		hours(12)
		s.Change(func() { s.Port(cable).Counters = nil })
		hours(12)
		if v := s.night().Verdict; v.Status != health.OK {
			t.Errorf("the third night: %q", told(v))
		}
	})
}

func TestSweepEndsInTheHistoryWhatAStoppedServerOpened(t *testing.T) {
	share(t, func(s sharing) {
		uplink := s.port("leaf2/9")
		spine := uplink.Peer
		s.unplug(uplink)
		s.refresh()
		s.plug(uplink, spine, fullRate)
		time.Sleep(10 * time.Hour)
		if v, events := s.night().Verdict, findingEvents(t, s.surveyor, s.dir); len(v.Resolved) != 0 || !strings.Contains(strings.Join(events, " "), "resolvedleaf2 port 9") {
			t.Errorf("%q; history: %q", told(v), events)
		}
	})
}
