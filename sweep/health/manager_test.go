package health_test

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

func TestManagers(t *testing.T) {
	const standby = "{match: spine01, sm: {state: standby, priority: 3}},"
	for _, c := range []struct {
		edits    string
		managers int
		want     string
	}{
		{"", 1, ""},
		{standby, 2, ""},
		{"{match: node005, sm: {state: master}}", 2, "critical sm: 2 subnet managers are master: node001 mlx5_0 port 1 and node005 mlx5_0 port 1"},
		{standby + "{match: node001, sm: {state: standby}}", 2, "warning sm: the subnet manager on node001 mlx5_0 port 1 should be master, but its state is standby"},
		{"{match: node001, silent: [0x20]}", 1, "warning sm: the master subnet manager, on node001 mlx5_0 port 1, does not answer"},
		{standby + "{match: spine01, silent: [0x20]}", 2, "info sm: the subnet manager on spine01 does not answer"},
	} {
		synctest.Test(t, func(t *testing.T) {
			s := simtest.Tree(t, c.edits).Sweep(sweep.Options{Sections: []sweep.Section{sweep.SectionManagers}})
			v := health.Judge(s, nil)
			if got := strings.Join(simtest.Lines(v.Findings), "\n"); got != c.want || len(s.Managers) != c.managers {
				t.Errorf("%s: %q, with the managers %+v", c.edits, got, s.Managers)
			}
			if len(v.Findings) > 0 && v.Findings[0].Hosts != nil {
				t.Errorf("%s: it drains %v", c.edits, v.Findings[0].Hosts)
			}
		})
	}
}

// Two masters hand out the same LIDs, so they must be found without any.
func TestMastersThatShareALIDCostOneQueryEach(t *testing.T) {
	lab := simtest.Tree(t, "{match: node005, sm: {state: master}, lid: 1}")
	queries := 0
	lab.Observe = func(_ *discover.Node, _ mad.Address, request mad.Packet) {
		if request.Class().IsSMP() && request.Attr() == smp.AttrSMInfo {
			queries++
		}
	}
	if s := lab.Sweep(sweep.Options{Sections: []sweep.Section{sweep.SectionManagers}}); len(s.Masters()) != 2 || queries != 2 {
		t.Errorf("%d queries found %+v", queries, s.Managers)
	}
}
