package store_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/history"
	"github.com/ibsweep/ibsweep/sweep/survey"
)

const (
	day = 24 * time.Hour

	// tree has node001 to node012, with uplinks on the leaves' ports 5 to 8.
	tree = "fattree: {leaves: 3, spines: 2, hosts: 4, uplinks: 4}"
	busy = "{match: '*', load: 0.2}"
)

// twoRails makes node001 to node004 of the first two leaves of tree, each with a rail on both.
// Edits still know the second rails as node005 to node008.
var twoRails = "{match: node005, description: node001 mlx5_1}, {match: node006, description: node002 mlx5_1}," +
	"{match: node007, description: node003 mlx5_1}, {match: node008, description: node004 mlx5_1}"

func count(at, counter string, n int) string {
	return fmt.Sprintf("{match: '%s', counters: {%s: %d}}", at, counter, n)
}

func symbols(at string, n int) string { return count(at, "SymbolErrorCounter", n) }
func drops(at string, n int) string   { return count(at, "LinkDownedCounter", n) }
func unplug(at string) string         { return "{match: '" + at + "', unplug: true}" }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A site is a state directory and a clock. Its fabric is made anew for each job, from edits.
type site struct {
	testing.TB
	dir, fabric string
	always      []string // edits
	now         time.Time
	limits      *health.Thresholds
	extras      survey.Extras
	warnings    []error
}

// newSite begins with a sweep, on the first of March.
func newSite(t *testing.T, always ...string) *site {
	t.Parallel()
	s := siteIn(t, t.TempDir(), always...)
	s.sweep()
	return s
}

func siteIn(t testing.TB, dir string, always ...string) *site {
	return &site{TB: t, dir: dir, fabric: tree, always: always, now: time.Date(2027, 3, 1, 3, 0, 0, 0, time.UTC)}
}

// path returns where the simulator's state keeps a file.
func (s *site) path(name string) string { return filepath.Join(s.dir, "simulated", "builtin", name) }

func (s *site) after(d time.Duration) *site {
	s.now = s.now.Add(d)
	return s
}

func (s *site) surveyor(edits ...string) *survey.Surveyor {
	scenario := filepath.Join(s.dir, "scenario.yaml")
	text := s.fabric + "\nedits: [" + strings.Join(append(s.always[:len(s.always):len(s.always)], edits...), ", ") + "]"
	must(s, os.WriteFile(scenario, []byte(text), 0o600))
	access := survey.Access{Sim: scenario, Now: s.now}
	access.Client.Timeout = 200 * time.Millisecond
	if strings.Contains(text, "dead_") {
		access.Client.Timeout = 30 * time.Millisecond
	}
	return survey.New(survey.Options{Access: access, Thresholds: s.limits, Warn: func(err error) { s.warnings = append(s.warnings, err) }})
}

func (s *site) options(targets ...string) survey.SweepOptions {
	return survey.SweepOptions{State: s.dir, Selection: survey.Selection{Targets: targets}, Extras: s.extras}
}

func (s *site) sweepWith(opts survey.SweepOptions, edits ...string) health.Verdict {
	s.Helper()
	r, err := s.surveyor(edits...).Sweep(s.Context(), opts)
	must(s, err)
	return r.Verdict
}

func (s *site) sweep(edits ...string) health.Verdict {
	s.Helper()
	return s.sweepWith(s.options(), edits...)
}

// night sweeps a day later.
func (s *site) night(edits ...string) health.Verdict {
	s.Helper()
	return s.after(day).sweep(edits...)
}

func (s *site) qualify(targets []string, edits ...string) health.Verdict {
	s.Helper()
	r, err := s.surveyor(edits...).Qualify(s.Context(), s.options(targets...))
	must(s, err)
	return r.Verdict
}

func (s *site) recheck(cable string, did health.Step, edits ...string) *survey.Result {
	s.Helper()
	opts := survey.ClearOptions{Targets: []string{cable}, State: s.dir, Did: did, Extras: s.extras}
	r, err := s.surveyor(edits...).Recheck(s.Context(), opts, 300*time.Millisecond)
	must(s, err)
	return r
}

func (s *site) events(targets ...string) []history.Event {
	s.Helper()
	events, err := s.surveyor().History(s.dir, history.Query{Targets: targets})
	must(s, err)
	return events
}

// gives compares v with a line for each alarm and each resolved finding.
func (s *site) gives(v health.Verdict, want ...string) {
	s.Helper()
	var got []string
	for _, f := range v.Findings {
		if f.Severity == health.Info {
			continue
		}
		line := fmt.Sprintf("%v %s %v", f.Severity, f.Check, f.At)
		if f.New {
			line += " new"
		}
		if f.Hosts != nil {
			line += fmt.Sprint(" ", f.Hosts)
		}
		got = append(got, line)
	}
	for _, f := range v.Resolved {
		got = append(got, fmt.Sprintf("resolved %s %v", f.Check, f.At))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		s.Errorf("at %v: %s", s.now, diff)
	}
}

// tells compares events with a line for each.
func (s *site) tells(events []history.Event, want ...string) {
	s.Helper()
	var got []string
	for _, e := range events {
		line := e.Time.Format("Jan 2 ") + string(e.Kind)
		switch e.Kind {
		case history.Errors:
			line += fmt.Sprint(" ", e.Increase)
		case history.Finding:
			line += fmt.Sprint(" ", e.Episode)
		case history.Recheck:
			line += " " + e.Verdict
		}
		got = append(got, line)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		s.Error(diff)
	}
}
