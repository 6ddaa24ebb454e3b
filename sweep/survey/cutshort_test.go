package survey_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/survey"
)

// twoLeaves has no vacant port, since each packet is one more run.
const twoLeaves = `vendid=0x2c9
devid=0xcf08
Switch 2 "S-0000000000000100" # "leaf01" enhanced port 0 lid 3 lmc 0
[1] "H-0000000000000010"[1](11) # "node001 mlx5_0" lid 1 4xHDR
[2] "S-0000000000000200"[2] # "leaf02" lid 4 4xHDR

vendid=0x2c9
devid=0xcf08
Switch 2 "S-0000000000000200" # "leaf02" enhanced port 0 lid 4 lmc 0
[1] "H-0000000000000020"[1](21) # "node002 mlx5_0" lid 2 4xHDR
[2] "S-0000000000000100"[2] # "leaf01" lid 3 4xHDR

vendid=0x2c9
devid=0x101b
Ca 1 "H-0000000000000010" # "node001 mlx5_0"
[1](11) "S-0000000000000100"[1] # lid 1 lmc 0 "leaf01" lid 3 4xHDR

vendid=0x2c9
devid=0x101b
Ca 1 "H-0000000000000020" # "node002 mlx5_0"
[1](21) "S-0000000000000200"[1] # lid 2 lmc 0 "leaf02" lid 4 4xHDR
`

// A cutJob is run once for each moment at which its deadline could pass.
type cutJob struct {
	run  func(*survey.Surveyor, context.Context, survey.SweepOptions) (*survey.Result, error)
	opts survey.SweepOptions
}

func cutJobs() map[string]cutJob {
	sweepJob, qualify := (*survey.Surveyor).Sweep, (*survey.Surveyor).Qualify
	hosts, phy := []string{"node[001-002]"}, survey.Extras{Sections: []sweep.Section{sweep.SectionPHY}}
	return map[string]cutJob{
		"sweep":  {sweepJob, survey.SweepOptions{Extras: survey.Extras{Sections: []sweep.Section{sweep.SectionFEC, sweep.SectionPHY, sweep.SectionFirmware}}, Comparison: survey.Comparison{Shape: true}}},
		"paths":  {sweepJob, survey.SweepOptions{Extras: phy, Selection: survey.Selection{Targets: hosts, Paths: true}}},
		"local":  {qualify, survey.SweepOptions{Extras: phy}},
		"remote": {qualify, survey.SweepOptions{Extras: phy, Selection: survey.Selection{Targets: hosts}}},
	}
}

// cutEverywhere runs job whole, then with a deadline between each two packets, and
// then whole again. It returns the first and last verdicts, and gives check the others.
func cutEverywhere(t *testing.T, job cutJob, edits string, check func(deadline time.Duration, cut health.Verdict)) (first, last health.Verdict) {
	const latency = time.Millisecond
	topology := filepath.Join(t.TempDir(), "fabric.topo")
	if err := os.WriteFile(topology, []byte(twoLeaves), 0o644); err != nil {
		t.Fatal(err)
	}
	opts := survey.Options{Thresholds: simtest.Thresholds(t, "{counters: {PortRcvErrors: 100000}, qualify: {ports: 1}, links: {width: 4x, speed: HDR}}")}
	opts.Sim = scenarioFile(t, fmt.Sprintf("topology: %q\nhost: node001\nfaults: {latency: %v}", topology, latency), edits)
	synctest.Test(t, func(t *testing.T) {
		whole := func() health.Verdict {
			result, err := job.run(survey.New(opts), t.Context(), job.opts)
			if err != nil {
				t.Fatal(err)
			}
			return result.Verdict
		}
		began := time.Now()
		first = whole()
		took, cuts := time.Since(began), 0
		for deadline := latency / 2; deadline < took; deadline += latency {
			short := opts
			short.Deadline = deadline
			// An error says that not even the local port was reached, which exits 3.
			if result, err := job.run(survey.New(short), t.Context(), job.opts); err == nil {
				cuts++
				check(deadline, result.Verdict)
			}
		}
		if cuts == 0 {
			t.Error("no run was cut short")
		}
		last = whole()
	})
	return first, last
}

// forEachCutJob runs test on each job, with a state directory of its own.
func forEachCutJob(t *testing.T, test func(*testing.T, cutJob)) {
	for name, job := range cutJobs() {
		t.Run(name, func(t *testing.T) {
			job.opts.State = t.TempDir()
			test(t, job)
		})
	}
}

func isAlarm(f health.Finding) bool {
	return f.Severity == health.Warning || f.Severity == health.Critical
}

func TestDeadlineAloneRaisesNoAlarm(t *testing.T) {
	// Only a further query shows that these narrow counters are not stuck.
	const edits = `{match: "leaf01/1,node001,node002", counters: {PortRcvErrors: 70000}}`
	forEachCutJob(t, func(t *testing.T, job cutJob) {
		first, last := cutEverywhere(t, job, edits, func(deadline time.Duration, cut health.Verdict) {
			if slices.ContainsFunc(cut.Findings, isAlarm) {
				t.Errorf("after %v: %q", deadline, simtest.Lines(cut.Findings))
			}
		})
		if first.Status != health.OK || last.Status != health.OK {
			t.Errorf("whole runs gave %q and %q", simtest.Lines(first.Findings), simtest.Lines(last.Findings))
		}
	})
}

func TestDeadlineHidesNoFault(t *testing.T) {
	for name, edits := range map[string]string{
		"counter": "{match: leaf01/1, counters: {SymbolErrorCounter: 65535}}",
		"width":   "{match: leaf01/1, width: 1x}",
		"dark":    "{match: leaf01/1, phy: {rx_power: {2: -40}}}",
	} {
		t.Run(name, func(t *testing.T) {
			forEachCutJob(t, func(t *testing.T, job cutJob) {
				first, last := cutEverywhere(t, job, edits, func(deadline time.Duration, cut health.Verdict) {
					// Only what an earlier cut left unread may resolve.
					if cut.Status == health.OK || slices.ContainsFunc(cut.Resolved, isAlarm) {
						t.Errorf("after %v: %v, resolving %q", deadline, cut.Status, simtest.Lines(cut.Resolved))
					}
				})
				if !slices.ContainsFunc(first.Findings, isAlarm) || !slices.ContainsFunc(last.Findings, isAlarm) {
					t.Errorf("whole runs gave %q and %q", simtest.Lines(first.Findings), simtest.Lines(last.Findings))
				}
			})
		})
	}
}
