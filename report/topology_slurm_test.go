package report_test

import (
	"strings"
	"testing"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep"
)

func topologyConf(t *testing.T, f *discover.Fabric) string {
	t.Helper()
	var text strings.Builder
	if err := (report.Topology{Fabric: f}).Write(&text, report.Slurm); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestSlurmTopology(t *testing.T) {
	const units = `SwitchName=leaf01 Nodes=gpu[001-008]
SwitchName=leaf05 Nodes=gpu[009-016]
SwitchName=spine01 Switches=leaf[01,05]
`
	for name, tc := range map[string]struct {
		lab  *simtest.Lab
		want string
	}{
		"rails":         {simtest.Rails(t), units},
		"a stray cable": {simtest.Rails(t, "{match: 'gpu005:mlx5_1', plug: leaf06/20}", "{match: 'gpu011:mlx5_3', unplug: true}"), units},
		"planes": {simtest.New(t, "fattree: {leaves: 2, spines: 2, hosts: 2, uplinks: 2, planes: 4}"), `SwitchName=leaf01 Nodes=node[001-002]
SwitchName=leaf02 Nodes=node[003-004]
SwitchName=spine01 Switches=leaf[01-02]
`},
	} {
		got := ""
		for line := range strings.Lines(topologyConf(t, tc.lab.Sweep(sweep.Options{}).Fabric)) {
			if line[0] != '#' {
				got += line
			}
		}
		if got != tc.want {
			t.Errorf("%s:\n%swant\n%s", name, got, tc.want)
		}
	}
}
