package report_test

import (
	"bytes"
	"os/exec"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/sim"
	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/internal/testenv"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// smallTree has node001 to node016 on ports 1 to 4 of leaf01 to leaf04, whose
// ports 5 and 7 lead to spine01, and 6 and 8 to spine02.
const smallTree = "fattree: {leaves: 4, spines: 2, hosts: 4, uplinks: 4, sharp: true}\n"

// A fabricSource is called in fake time, since simulated counters grow with the clock.
type fabricSource func() (*sim.Fabric, error)

func scenarioFabric(scenario string) fabricSource {
	return func() (*sim.Fabric, error) { return sim.Parse([]byte(scenario), "") }
}

func loadedFabric(name string) fabricSource {
	return func() (*sim.Fabric, error) { return sim.Load(name) }
}

// reportOn sweeps a fabric, at no cost for silent nodes. The expected cabling may be nil.
func reportOn(t *testing.T, source fabricSource, expected *discover.Fabric) (r report.Report) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		f, err := source()
		if err != nil {
			t.Fatal(err)
		}
		s := simtest.Attach(t, f).Sweep(sweep.Options{
			Sections: []sweep.Section{sweep.SectionFEC}, Wanted: pma.Traffic | pma.Of(pma.PortXmitWait), Prior: sweep.Prior{Cabling: expected, Required: expected != nil},
		})
		s.Source = f.Local[0].String()
		r = report.Report{Snapshot: s, Verdict: health.Judge(s, nil), Drain: health.Warning}
	})
	return r
}

func reportText(t *testing.T, r report.Report, format report.Format) string {
	t.Helper()
	var text strings.Builder
	if err := r.Write(&text, format); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func topologyText(t *testing.T, r report.Report, format report.Format) string {
	t.Helper()
	var text strings.Builder
	s := r.Snapshot
	if err := (report.Topology{Fabric: s.Fabric, Time: s.Time, Source: s.Source, Simulated: s.Simulated}).Write(&text, format); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

// pipeThrough returns what a program makes of input. Even a warning fails the test.
func pipeThrough(t *testing.T, input, program string, args ...string) string {
	t.Helper()
	var warnings bytes.Buffer
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, program), args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &warnings
	out, err := cmd.Output()
	if err != nil || strings.TrimSpace(warnings.String()) != "" {
		t.Fatalf("%s %v: %v\n%s%s", program, args, err, out, &warnings)
	}
	return string(out)
}
