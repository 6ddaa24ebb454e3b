package route_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/fabric/route"
	"github.com/ibsweep/ibsweep/internal/simtest"
)

// traceBothWays returns the route that Trace finds, after checking that Probe finds the same.
func traceBothWays(t *testing.T, lab *simtest.Lab, from, to *discover.Port) route.Route {
	t.Helper()
	way, _ := from.Route()
	traced, probed := route.Trace(t.Context(), lab.Client, from, to), route.Probe(t.Context(), lab.Client, way.Path, to.LID)
	ids := func(r route.Route) string {
		text := string(r.Outcome)
		for _, hop := range r.Hops {
			text += fmt.Sprint(hop.From.ID(), hop.To.ID())
		}
		return text
	}
	if ids(traced) != ids(probed) {
		t.Errorf("from %v to %v: traced %s, but probed %s", from, to, ids(traced), ids(probed))
	}
	return traced
}

func walk(t *testing.T, lab *simtest.Lab) *discover.Fabric {
	t.Helper()
	f, err := discover.Walk(t.Context(), lab.Client, discover.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestOutcomes(t *testing.T) {
	// The way from node002 to LID 5, node005, goes up leaf01's port 5 to spine01.
	const up = "{match: leaf01, forward: {5: 5}},"
	for _, c := range []struct {
		edits   string
		outcome route.Outcome
		hops    int
		last    string
	}{
		{up, route.Delivered, 4, "node005 mlx5_0"},
		{up + "{match: spine01, forward: {5: 255}}", route.NoEntry, 2, "spine01"},
		{up + "{match: spine01, forward: {5: 200}}", route.NoEntry, 2, "spine01"},
		{up + "{match: spine01, forward: {5: 1}}", route.Loop, 3, "leaf01"},
		{up + "{match: spine01, forward: {5: 0}}", route.Misdelivered, 2, "spine01"},
		{up + "{match: leaf01/5, unplug: true}", route.DeadEnd, 1, "leaf01"},
		{up + "{match: leaf01/5, state: Initialize}", route.DeadEnd, 1, "leaf01"},
		{"{match: leaf01, forward: {5: 3}}", route.Misdelivered, 2, "node003 mlx5_0"},
		{up + "{match: spine01, silent: [0x19]}", route.Unread, 2, "spine01"},
		{up + "{match: spine01, dead_sma: true}", route.Unread, 1, "leaf01"},
	} {
		synctest.Test(t, func(t *testing.T) {
			lab := simtest.Tree(t, c.edits)
			f := walk(t, lab)
			r := traceBothWays(t, lab, f.Port(lab.At("node002").ID()), f.Port(lab.At("node005").ID()))
			if r.Outcome != c.outcome || len(r.Hops) != c.hops || r.Last().Node.Name() != c.last || (r.Err != nil) != (c.outcome == route.Unread) {
				t.Errorf("%s: %s at %v after %d hops: %v", c.edits, r.Outcome, r.Last(), len(r.Hops), r.Err)
			}
		})
	}
}

func TestRandomRoutesArrive(t *testing.T) {
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 0))
		fabric, _ := simtest.Random(t, r)
		lab := simtest.Attach(t, fabric)
		f := walk(t, lab)
		for range 10 {
			from, to := f.Nodes[r.IntN(len(f.Nodes))].Ports[0], f.Nodes[r.IntN(len(f.Nodes))].Ports[0]
			if found := traceBothWays(t, lab, from, to); found.Outcome != route.Delivered || found.Last().Node != to.Node {
				t.Errorf("seed %d: from %v to %v: %s at %v", seed, from, to, found.Outcome, found.Last())
			}
		}
	}
}
