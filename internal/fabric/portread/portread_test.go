package portread_test

import (
	"testing"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/fabric/portread"
	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
)

// open returns leaf01's agent, and a count of the queries that follow.
func open(t *testing.T, edit string) (*discover.Node, pma.Agent, *int) {
	t.Helper()
	lab := simtest.Tree(t, edit)
	p := lab.At("leaf01/1").Addressed()
	agent, err := pma.Open(t.Context(), lab.Client, p.LID)
	if err != nil {
		t.Fatal(err)
	}
	queries := new(int)
	lab.Change(func() { lab.Observe = func(*discover.Node, mad.Address, mad.Packet) { *queries++ } })
	return p.Node, agent, queries
}

func TestScreen(t *testing.T) {
	for _, c := range []struct {
		edit    string
		wanted  pma.Set
		clean   bool
		queries int
	}{
		{"", 0, true, 1},
		{"{match: leaf01/2, counters: {VL15Dropped: 1}}", 0, false, 1},
		{"{match: leaf01/2, counters: {PortXmitWait: 9}}", 0, true, 1},
		{"{match: leaf01/2, counters: {PortXmitWait: 9}}", pma.Of(pma.PortXmitWait), false, 1},
		{"", pma.Traffic, false, 0},
		{"{match: leaf01, device: 0xc738}", 0, false, 0},
		{"{match: leaf01, pma_capabilities: 0x200}", 0, false, 0},
	} {
		n, agent, queries := open(t, c.edit)
		each, clean := portread.Screen(t.Context(), agent, n, c.wanted)
		if clean != c.clean || *queries != c.queries || each.Nonzero() != 0 || clean && each.Known()&pma.Errors != pma.Errors {
			t.Errorf("%+v: clean is %v after %d queries, with %v", c, clean, *queries, each)
		}
	}
}

func TestWideCountersOnlyWhereNeeded(t *testing.T) {
	for _, c := range []struct {
		port    mad.PortNum
		wanted  pma.Set
		value   uint64
		queries int
	}{{1, pma.Errors, 5, 1}, {1, pma.Errors | pma.Traffic, 5, 2}, {2, pma.Errors, 70000, 2}} {
		_, agent, queries := open(t, "{match: leaf01/1, counters: {SymbolErrorCounter: 5}}, {match: leaf01/2, counters: {SymbolErrorCounter: 70000}}")
		narrow, err := agent.Read(t.Context(), pma.PortCounters, c.port)
		if err != nil {
			t.Fatal(err)
		}
		values, _, err := portread.Widen(t.Context(), agent, c.port, narrow, c.wanted)
		if n, _ := values.Get(pma.SymbolErrorCounter); err != nil || n != c.value || *queries != c.queries {
			t.Errorf("%+v: %d after %d queries, %v", c, n, *queries, err)
		}
	}
}
