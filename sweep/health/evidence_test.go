package health_test

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// ends reports whether s shows that an earlier run's finding is gone.
func ends(s *sweep.Snapshot, t *health.Thresholds, old health.Finding) bool {
	return health.Examine(context.Background(), s, t, health.PolicyOf(s)).Recheck(health.Open{Finding: old}) == health.Gone
}

func TestAFindingEndsOnlyWhereItCouldBeFoundAgain(t *testing.T) {
	const errors, split = "{match: leaf02/5, counters: {SymbolErrorCounter: 99}}", "{match: leaf03, sm_lid: 9}"
	elsewhere := sweep.Options{Scope: sweep.Named, Select: func(p *discover.Port) bool { return p.Node.Name() == "node001 mlx5_0" }}
	for name, tc := range map[string]struct {
		before, after, limits string
		opts                  sweep.Options
		checked               bool
	}{
		"counter, read again":     {before: errors, checked: true},
		"counter, unread":         {before: errors, after: "{match: leaf02, dead_pma: true}"},
		"counter, not a target":   {before: errors, opts: elsewhere},
		"counter, with no limit":  {before: errors, limits: "counters: {SymbolErrorCounter: off}"},
		"width, seen again":       {before: "{match: leaf02/5, width: 1x}", checked: true},
		"width, cable out":        {before: "{match: leaf02/5, width: 1x}", after: "{match: leaf02/5, unplug: true}"},
		"manager, all seen":       {before: split, checked: true},
		"manager, a part unseen":  {before: split, after: "{match: leaf01, dead_sma: true}"},
		"shared LID, all seen":    {before: "{match: 'node002,node012', lid: 77}", checked: true},
		"shared LID, one unseen":  {before: "{match: 'node002,node012', lid: 77}", after: "{match: leaf03, dead_sma: true}"},
		"silent peer, answering":  {before: "{match: node005, dead_sma: true}", checked: true},
		"silent agent, answering": {before: "{match: leaf02, dead_pma: true}", checked: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				old := health.Judge(simtest.Tree(t, tc.before).Sweep(sweep.Options{}), nil).Findings[0]
				tc.opts.Prior.Add(simtest.Tree(t).Sweep(sweep.Options{}))
				now := simtest.Tree(t, tc.after).Sweep(tc.opts)
				if got := ends(now, simtest.Thresholds(t, tc.limits), old); got != tc.checked {
					t.Errorf("checked is %v for %q", got, old.Message)
				}
			})
		})
	}
}

func TestALinksFaultIsNotResolvedByMovingToItsOtherEnd(t *testing.T) {
	const tree = "fattree: {leaves: 1, hosts: 3}\nhost: node001\n"
	rules := simtest.Thresholds(t, "links: {width: 4x, speed: HDR}")
	for check, fault := range map[health.CheckName]string{
		health.CheckState: "state: Initialize", health.CheckWidth: "width: 1x", health.CheckSpeed: "speed: EDR",
	} {
		synctest.Test(t, func(t *testing.T) {
			read := func(more string) *sweep.Snapshot { return simtest.New(t, tree+more).Sweep(sweep.Options{}) }
			halfSeen := health.Judge(read("edits: [{match: node002, dead_sma: true, "+fault+"}]"), rules).Findings
			old := halfSeen[slices.IndexFunc(halfSeen, func(f health.Finding) bool { return f.Check == check })]
			if ends(read("edits: [{match: node002, "+fault+"}]"), rules, old) || !ends(read(""), rules, old) {
				t.Errorf("only a sound link resolves %q", old.Message)
			}
			if check == health.CheckState && ends(read("no_sm: true"), rules, old) {
				t.Errorf("losing the subnet manager resolves %q", old.Message)
			}
		})
	}
}

func TestAFindingIsCheckedOnlyByTheJobAndCablingThatMadeIt(t *testing.T) {
	healthy := simtest.Tree(t).Sweep(sweep.Options{})
	short := simtest.Qualify(healthy, simtest.Thresholds(t, "overrides: [{match: node001, qualify: {ports: 2}}]")).Findings[0]
	qualified := *healthy
	qualified.Qualifying = true
	if ends(healthy, nil, short) || !ends(&qualified, nil, short) {
		t.Errorf("only a qualification counts the rails of %q", short.Message)
	}

	expected := sweep.Options{Prior: sweep.Prior{Cabling: healthy.Fabric, Required: true}}
	moved := simtest.Tree(t, "{match: node002, plug: leaf01/20}").Sweep(expected)
	miswired := health.Judge(moved, nil).Findings[0]
	moved.Prior = sweep.Prior{Cabling: moved.Fabric}
	if ends(moved, nil, miswired) || !ends(simtest.Tree(t).Sweep(expected), nil, miswired) {
		t.Errorf("only the expected cabling can clear %q", miswired.Message)
	}
}

func TestReadingsAndLanesOfOnePortAreDifferentFindings(t *testing.T) {
	seen := map[string]bool{}
	for _, f := range []health.Finding{
		{}, {Metric: "rx_power"}, {Metric: "tx_power"}, {Metric: "rx_power", Lane: new(health.Lane(0))},
		{Metric: "rx_power", Lane: new(health.Lane(1))}, {Section: sweep.SectionPHY},
	} {
		f.Check, f.At = "module", health.End{GUID: 1, Port: 1}
		if seen[f.ID().String()] {
			t.Errorf("%v is taken", f.ID())
		}
		seen[f.ID().String()] = true
	}
}

func TestCablesWithoutReadingsAreNotOK(t *testing.T) {
	for _, scope := range []sweep.Scope{sweep.WholeFabric, sweep.Named, sweep.LocalHost} {
		s := simtest.Tree(t).Sweep(sweep.Options{Scope: scope})
		s.Readings = nil
		if v := health.Judge(s, nil); v.Status != health.Unknown || v.Coverage.PortsRead != 0 {
			t.Errorf("scope %q: %v, %+v", scope, v.Status, v.Coverage)
		}
	}
}

func TestJudgingThatIsCutShortIsUnknownAndDrainsNobody(t *testing.T) {
	s := simtest.Tree(t, "{match: node002, width: 1x}").Sweep(sweep.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	expect(t, health.Examine(ctx, s, nil, health.Sweeping).Verdict(nil), "unknown unread: the run was cut short before its readings had been judged")
}

func TestStrangeValuesDoNotPanic(t *testing.T) {
	s := &sweep.Snapshot{Fabric: discover.NewFabric([]*discover.Node{{GUID: 1}})}
	if c := health.Judge(s, nil).Coverage; c != (health.Coverage{}) {
		t.Errorf("a node of no type counts as %+v", c)
	}
	if got := health.Severity(9).String(); got != "severity(9)" {
		t.Errorf("got %q", got)
	}
}

func TestPlanesAreOneCable(t *testing.T) {
	const rule = "links: {width: 4x, speed: XDR}"
	for name, tc := range map[string]struct{ edits, limits, want string }{
		"healthy":            {"", "", ""},
		"healthy, by a rule": {"", rule, ""},
		"a host's plane down": {"{match: node002/3, unplug: true}", "",
			"critical width: node002 mlx5_0 port 1 has a link on only 3 of its 4 planes"},
		"the same, by a rule": {"{match: node002/3, unplug: true}", rule,
			"critical width: node002 mlx5_0 port 1 runs at 3x over 3 planes, below the required 4x"},
	} {
		t.Run(name, func(t *testing.T) {
			lab := simtest.New(t, "{fattree: {leaves: 2, spines: 1, hosts: 2, uplinks: 1, planes: 4}, edits: ["+tc.edits+"]}")
			expect(t, health.Judge(lab.Sweep(sweep.Options{}), simtest.Thresholds(t, tc.limits)), tc.want)
		})
	}
}
