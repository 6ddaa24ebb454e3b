package health_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"github.com/ibsweep/ibsweep/internal/base/textfile"
	"github.com/ibsweep/ibsweep/internal/fabric/plan"
	"github.com/ibsweep/ibsweep/internal/sim"
	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/internal/testenv"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/internal/load/planfile"
)

// hostPlan lists the 64 host cables of [simtest.Rails], with each leaf's ports counted from firstPort.
func hostPlan(firstPort int) sweep.Prior {
	var text strings.Builder
	text.WriteString("Host,HCA,Switch,Port\n")
	for i := range 64 {
		host, rail := i/4, i%4
		fmt.Fprintf(&text, "gpu%03d,mlx5_%d,leaf%02d,%d\n", host+1, rail, host/8*4+rail+1, host%8+firstPort)
	}
	return sweep.Prior{Plan: must(planfile.Read(strings.NewReader(text.String()), "p.csv", planfile.Columns{}))}
}

func drained(v health.Verdict) (hosts []string) {
	for _, f := range v.Findings {
		hosts = append(hosts, f.Hosts...)
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

func TestPlan(t *testing.T) {
	for name, tc := range map[string]struct {
		edits   string
		want    []string // how each finding begins
		drained []string
	}{
		"as planned": {},
		"moved": {
			"{match: 'gpu005:mlx5_2', plug: leaf03/20}",
			[]string{"critical miswired: gpu005 mlx5_2 port 1 is cabled to leaf03 port 20 (1/10/2), but belongs on leaf03 port 5 (1/3/1) [p.csv line 20"},
			[]string{"gpu005"},
		},
		"crossed rails": {
			"{match: 'gpu005:mlx5_0', plug: leaf02/5}, {match: 'gpu005:mlx5_1', plug: leaf01/5}",
			[]string{"critical miswired: gpu005 mlx5_0 port 1 and gpu005 mlx5_1 port 1 are swapped"},
			[]string{"gpu005"},
		},
		"a host is off": {"{match: gpu005, unplug: true}", []string{"critical missing: gpu005 is not on the fabric ["}, []string{"gpu005"}},
		"a leaf is off": {
			edits: "{match: leaf06, unplug: true}",
			want:  []string{"critical missing: leaf06 is not on the fabric, nor are its planned hosts: gpu009 mlx5_1, gpu010 mlx5_1"},
		},
		"a leaf is not behind a host": {
			"{match: 'leaf06,gpu009', unplug: true}",
			[]string{"critical missing: gpu009 is not on the fabric [", "critical missing: leaf06 is not on the fabric"},
			[]string{"gpu009"},
		},
		"a misspelt switch": {
			edits: "{match: leaf02, description: leaf2}",
			want:  []string{"warning missing: leaf02 is not on the fabric; gpu001 mlx5_1 port 1 leads to leaf2 port 1 (1/1/1) instead; the nearest name is leaf2"},
		},
		"a switch with its factory name": {edits: "{match: leaf02, description: Quantum-2 Mellanox Technologies}"},
		"switches with each other's name": {
			edits: "{match: leaf02, description: leaf03}, {match: leaf03, description: leaf02}",
			want:  []string{"critical miswired: the cables that are planned for leaf02 are on leaf03, and the other way round"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			v := health.Judge(simtest.Rails(t, tc.edits).Sweep(sweep.Options{Prior: hostPlan(1)}), nil)
			got := simtest.Lines(v.Findings)
			slices.Sort(got)
			if !slices.EqualFunc(got, tc.want, strings.HasPrefix) || !slices.Equal(drained(v), tc.drained) {
				t.Errorf("found %q, which drains %v", got, drained(v))
			}
		})
	}
}

func TestPortsCountedAnotherWayDrainNoHost(t *testing.T) {
	s := simtest.Rails(t).Sweep(sweep.Options{Prior: hostPlan(2)})
	if v := health.Judge(s, nil); v.Status != health.Critical || drained(v) != nil {
		t.Errorf("a sweep is %v and drains %v", v.Status, drained(v))
	}
	if v := simtest.Qualify(s, nil); v.Status != health.Warning || drained(v) != nil {
		t.Errorf("qualifying is %v and drains %v", v.Status, drained(v))
	}
}

func TestRealPlanHasItsFourFaults(t *testing.T) {
	var rows plan.Plan
	for _, name := range []string{"switch-to-host.ndt.gz", "switch-to-switch.ndt.gz"} {
		path := testenv.Shared(t, "corpus/plans", name)
		file := must(textfile.Open(path, textfile.MB))
		rows.Add(must(planfile.Read(file, filepath.Base(path), planfile.Columns{})))
		if err := file.Close(); err != nil {
			t.Fatal(err)
		}
	}
	topology := testenv.Shared(t, "corpus/topologies/hdr-directors-putty-log.topo.gz")
	synctest.Test(t, func(t *testing.T) {
		v := health.Judge(simtest.Attach(t, must(sim.Load(topology))).Sweep(sweep.Options{Prior: sweep.Prior{Plan: &rows}}), nil)
		if v.Plan.Cables != 8613 || v.Plan.AsPlanned != 8609 {
			t.Errorf("tally %+v", v.Plan)
		}
		var quoted []string
		for _, f := range v.Findings {
			if f.Check == health.CheckUnread { // The file has ports without a LID.
				continue
			}
			for _, rest := range strings.Split(f.Message, ".ndt.gz line ")[1:] {
				line, _, _ := strings.Cut(rest, ":")
				quoted = append(quoted, line)
			}
			if !strings.Contains(f.Message, "switch-to-host.ndt.gz line") {
				t.Errorf("also found: %s", f.Message)
			}
		}
		slices.Sort(quoted)
		if diff := cmp.Diff([]string{"2221", "2222", "2223", "2224"}, quoted); diff != "" {
			t.Error(diff)
		}
	})
}
