package health_test

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

func TestQualifyLocal(t *testing.T) {
	for name, tc := range map[string]struct{ edits, thresholds, want string }{
		"a neighbour's errors": {edits: `{match: "leaf01/[2-8]", counters: {SymbolErrorCounter: 999}}`},
		"stuck at the switch": {edits: "{match: leaf01/1, counters: {SymbolErrorCounter: 65535}, wide: {SymbolErrorCounter: 0}}", want: `
			critical saturated: SymbolErrorCounter is stuck at 65535 on leaf01 port 1 and can show no new errors
			warning counter: SymbolErrorCounter is at least 65535 on leaf01 port 1 (limit 10)`},
		"narrow":          {edits: "{match: node001, width: 1x}", want: "critical width: node001 mlx5_0 port 1 runs at 1x though both ends have 4x enabled"},
		"down":            {edits: "{match: node001, unplug: true}", want: "critical state: node001 has no port with a link: node001 mlx5_0 port 1 is Down\ncritical state: node001 mlx5_0 port 1 is down, though it has had a link"},
		"too few":         {thresholds: "qualify: {ports: 2}", want: "critical state: node001 has 1 of 2 required ports Active"},
		"enough, for it":  {thresholds: "{qualify: {ports: 8}, overrides: [{match: 'node*', qualify: {ports: 1}}]}"},
		"own silence":     {edits: "{match: node001, dead_pma: true}", want: "unknown unread: node001 mlx5_0 port 1 does not answer counter queries"},
		"silent counters": {edits: "{match: leaf01, dead_pma: true}", want: "unknown unread: leaf01 does not answer counter queries: 1 port not read"},
		"silent switch":   {edits: "{match: leaf01, dead_sma: true}", want: "unknown unreachable: node001 mlx5_0 port 1 is up but its peer does not answer"},
		"not Active": {edits: "{match: node001, state: Initialize}", want: `
			critical state: node001 mlx5_0 port 1 has a link but is in state Initialize, not Active
			unknown unread: 2 ports not read: the local port is not Active`},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				lab, sent := simtest.Tree(t, tc.edits), 0
				lab.Observe = func(*discover.Node, mad.Address, mad.Packet) { sent++ }
				expect(t, simtest.Qualify(lab.Sweep(sweep.Options{Scope: sweep.LocalHost}), simtest.Thresholds(t, tc.thresholds)), tc.want)
				if sent > 16 {
					t.Errorf("sent %d MADs", sent)
				}
			})
		})
	}
}

// Each case qualifies node009 from afar, and node999, which does not exist.
func TestQualifyRemote(t *testing.T) {
	const (
		missing = "unknown unreachable: node999 was not found, but it is not known where it is cabled\n"
		hidden  = "unknown unreachable: node999 was not found, but part of the fabric could not be seen\n"
		second  = "{match: node005, description: node009 mlx5_1}, "
	)
	for name, tc := range map[string]struct{ edits, thresholds, want string }{
		"fit":                        {edits: "{match: node010, width: 1x}", want: missing},
		"silence elsewhere":          {edits: "{match: leaf02, dead_sma: true}", want: hidden},
		"two adapters":               {second, "qualify: {ports: 2}", missing},
		"one of two gone":            {second + "{match: leaf02/1, unplug: true}", "qualify: {ports: 2}", "critical state: node009 has 1 of 2 required ports Active\n" + missing},
		"one of two hidden":          {second + "{match: leaf02, dead_sma: true}", "qualify: {ports: 2}", "unknown unreachable: node009 has 1 of 2 required ports Active\n" + hidden},
		"silent, perhaps on the way": {edits: "{match: node009, dead_pma: true}", want: missing + "unknown unread: node009 mlx5_0 port 1 does not answer counter queries"},
		"one adapter's silence is not the host's": {"", "{qualify: {ports: 2}, silences: [{match: 'node009:mlx5_0', until: 2030-01-01}]}",
			"critical state: node009 has 1 of 2 required ports Active\n" + missing},
		"the host's is": {"", "{qualify: {ports: 2}, silences: [{match: 'node*', until: 2030-01-01}]}", `
			info state: node009 has 1 of 2 required ports Active
			info missing: node999 is not on the fabric`},
		"its leaf is silent too": {edits: "{match: 'node009,leaf03', dead_pma: true}",
			want: missing + "unknown unread: no counter query was answered, so check the P_Key, the SL and the keys: 2 ports not read"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := simtest.Tree(t, tc.edits).Sweep(sweep.Options{Scope: sweep.Named, Select: func(p *discover.Port) bool {
					return strings.HasPrefix(p.Node.Description, "node009")
				}})
				s.Absent = []string{"node999"}
				expect(t, simtest.Qualify(s, simtest.Thresholds(t, tc.thresholds)), strings.ReplaceAll(tc.want, "\n\n", "\n"))
			})
		})
	}
}

func TestQualifyFromAfarWithoutAManagerDrainsNobody(t *testing.T) {
	lab := simtest.New(t, "{fattree: {leaves: 1, hosts: 3}, no_sm: true}")
	v := simtest.Qualify(lab.Sweep(sweep.Options{Scope: sweep.Named}), simtest.Thresholds(t, "qualify: {ports: 1}"))
	if v.Status != health.Unknown {
		t.Errorf("%q", simtest.Lines(v.Findings))
	}
}
