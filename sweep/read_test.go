package sweep_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// queries counts the requests for an attribute that reach the node at target.
func queries(lab *simtest.Lab, target string, attr pma.Attribute) *int {
	node, n := lab.At(target).Node, new(int)
	lab.Observe = func(to *discover.Node, _ mad.Address, p mad.Packet) {
		if to == node && p.Class() == mad.ClassPerformance && p.Attr() == attr.ID() {
			*n++
		}
	}
	return n
}

func TestScreen(t *testing.T) {
	const sumOnly, eachPort = 1, 40
	for name, tc := range map[string]struct {
		edit string
		opts sweep.Options
		want int
	}{
		"clean":                     {"", sweep.Options{}, sumOnly},
		"an error below its limit":  {"counters: {VL15Dropped: 1}", sweep.Options{}, sumOnly + eachPort},
		"waits, which nobody wants": {"counters: {PortXmitWait: 9}", sweep.Options{}, sumOnly},
		"waits, wanted":             {"counters: {PortXmitWait: 9}", sweep.Options{Wanted: pma.Of(pma.PortXmitWait)}, sumOnly + eachPort},
		"traffic wanted":            {"", sweep.Options{Wanted: pma.Traffic}, eachPort},
		"per port":                  {"", sweep.Options{PerPort: true}, eachPort},
		"no AllPortSelect":          {"pma_capabilities: 0x1200", sweep.Options{}, eachPort},
		"SwitchX":                   {"device: 0xc738", sweep.Options{}, eachPort},
	} {
		t.Run(name, func(t *testing.T) {
			lab := simtest.Tree(t, "{match: leaf02/3, "+tc.edit+"}")
			got := queries(lab, "leaf02", pma.PortCounters)
			s := lab.Sweep(tc.opts)
			if r := s.Readings[lab.At("leaf02/3").ID()]; *got != tc.want || r.Screened != (tc.want == sumOnly) || r.Values.Known()&pma.Errors != pma.Errors {
				t.Errorf("%d queries, want %d; reading %+v", *got, tc.want, r)
			}
		})
	}
}

func TestBaselineOverrulesASumOfZero(t *testing.T) {
	lab := simtest.Tree(t, "{match: leaf02/3, counters: {SymbolErrorCounter: 50}, sum_omits: [SymbolErrorCounter]}")
	var prior sweep.Prior
	prior.Add(lab.Sweep(sweep.Options{PerPort: true}))
	if n, _ := lab.Sweep(sweep.Options{Prior: prior}).Readings[lab.At("leaf02/3").ID()].Values.Get(pma.SymbolErrorCounter); n != 50 {
		t.Errorf("read %d, want 50", n)
	}
}

func TestScreenNeverChangesTheFindings(t *testing.T) {
	thresholds := simtest.Thresholds(t, "counters: {PortXmitWait: 1000000000}")
	for seed := range uint64(150) {
		f, faults := simtest.Random(t, rand.New(rand.NewPCG(seed, 1)))
		lab, limits := simtest.Attach(t, f), []*health.Thresholds{nil, thresholds}[seed%2]
		screened := health.Judge(lab.Sweep(sweep.Options{Wanted: limits.Wanted(), WantedOnly: seed%3 == 0}), limits)
		each := health.Judge(lab.Sweep(sweep.Options{Wanted: limits.Wanted(), PerPort: true}), limits)
		if diff := cmp.Diff(each, screened); diff != "" || limits == nil && len(screened.Findings) != len(faults) {
			t.Fatalf("seed %d: %d findings for %d faults\n%s", seed, len(screened.Findings), len(faults), diff)
		}
	}
}

func TestWideCounters(t *testing.T) {
	for name, tc := range map[string]struct {
		edit     string
		want     uint64
		stuck    bool
		extended int
	}{
		"not stuck, so not believed":  {"counters: {PortRcvErrors: 26}, wide: {PortRcvErrors: 0}", 26, false, 1}, // It is asked for the traffic.
		"no errors, so not consulted": {"counters: {PortRcvErrors: 0}", 0, false, 0},
		"carries on":                  {"counters: {PortRcvErrors: 1436771}", 1436771, false, 1},
		"merely equal":                {"counters: {PortRcvErrors: 65535}", 65535, true, 1},
		"below the narrow one":        {"counters: {PortRcvErrors: 70000}, wide: {PortRcvErrors: 0}", 65535, true, 1},
		"wrapped below zero":          {"counters: {PortRcvErrors: 70000}, wide: {PortRcvErrors: 18446744073709551576}", 65535, true, 1},
		"not offered":                 {"counters: {PortRcvErrors: 70000}, pma_capabilities: 0x1000", 65535, true, 0},
	} {
		t.Run(name, func(t *testing.T) {
			lab := simtest.Tree(t, "{match: node007, "+tc.edit+"}")
			extended := queries(lab, "node007", pma.PortCountersExtended)
			values := lab.Sweep(sweep.Options{}).Readings[lab.At("node007").ID()].Values
			if n, _ := values.Get(pma.PortRcvErrors); n != tc.want || values.Stuck().Has(pma.PortRcvErrors) != tc.stuck || *extended != tc.extended {
				t.Errorf("got %d, stuck %q, after %d extended queries", n, values.Stuck(), *extended)
			}
		})
	}
}

func TestWantedOnlyAsksAHostOnceUnlessItIsStuck(t *testing.T) {
	lab, sent := simtest.Tree(t, "{match: node007, counters: {PortRcvErrors: 70000}}", "{match: node008, counters: {SymbolErrorCounter: 7}}"), map[string]int{}
	lab.Observe = func(to *discover.Node, _ mad.Address, p mad.Packet) {
		if p.Class() == mad.ClassPerformance {
			sent[to.Name()]++
		}
	}
	s := lab.Sweep(sweep.Options{WantedOnly: true})
	wide, _ := s.Readings[lab.At("node007").ID()].Values.Get(pma.PortRcvErrors)
	if r := s.Readings[lab.At("node008").ID()]; sent["node008 mlx5_0"] != 1 || r.Values.Known() != pma.Errors || r.Unsupported != 0 || wide != 70000 {
		t.Errorf("sent %v; read %+v and %d", sent, r, wide)
	}
}

func TestAbsentCounterIsNotZero(t *testing.T) {
	lab := simtest.Tree(t, "{match: node007, pma_capabilities: 0x400}")
	r := lab.Sweep(sweep.Options{Wanted: pma.Traffic | pma.Of(pma.PortXmitWait)}).Readings[lab.At("node007").ID()]
	want := pma.Of(pma.PortXmitWait, pma.QP1Dropped, pma.PortUnicastXmitPkts, pma.PortUnicastRcvPkts, pma.PortMulticastXmitPkts, pma.PortMulticastRcvPkts)
	if r.Unsupported != want || r.Values.Known()&want != 0 || !r.Values.Known().Has(pma.PortXmitData) {
		t.Errorf("unsupported: %v; known: %v", r.Unsupported, r.Values.Known())
	}
}

func TestSilentAgentsOverlap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lab := simtest.Tree(t, `{match: "leaf*,node00[2-9]", dead_pma: true}`)
		s := lab.Sweep(sweep.Options{})
		if c := health.CoverageOf(s); s.Duration != 3*time.Second || c.Ports-c.PortsRead != 3*8+8 {
			t.Errorf("took %v of simulated time, with coverage %+v", s.Duration, c)
		}
	})
}

func TestDeadlineLeavesAPartialSnapshot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lab := simtest.Tree(t, "{match: leaf03, dead_pma: true}")
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		f, err := discover.Walk(ctx, lab.Client, discover.Options{})
		if err != nil {
			t.Fatal(err)
		}
		got := simtest.Lines(health.Judge(sweep.Read(ctx, lab.Client, f, sweep.Options{}), nil).Findings)
		if diff := cmp.Diff([]string{"unknown unread: 8 ports not read: the sweep was cut short"}, got); diff != "" {
			t.Error(diff)
		}
	})
}

func TestInterruptedWalkBlamesNoNode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lab := simtest.New(t, "{fattree: {leaves: 4, spines: 2, hosts: 4, uplinks: 4}, faults: {latency: 1ms}}")
		for deadline := 2 * time.Millisecond; deadline < 80*time.Millisecond; deadline += time.Millisecond {
			ctx, cancel := context.WithTimeout(t.Context(), deadline)
			f, err := discover.Walk(ctx, lab.Client, discover.Options{})
			if err != nil {
				t.Fatal(err)
			}
			v := health.Judge(sweep.Read(ctx, lab.Client, f, sweep.Options{}), nil)
			cancel()
			if v.Status != health.Unknown || slices.ContainsFunc(v.Findings, func(f health.Finding) bool { return f.At != health.End{} }) {
				t.Errorf("after %v: %q", deadline, simtest.Lines(v.Findings))
			}
			time.Sleep(time.Second)
		}
	})
}

func BenchmarkSweep(b *testing.B) {
	for name, opts := range map[string]sweep.Options{"screened": {}, "per-port": {PerPort: true}} {
		b.Run(name, func(b *testing.B) {
			lab := simtest.New(b, "fattree: {leaves: 36, spines: 18, hosts: 18, uplinks: 18}")
			fabric := lab.Sweep(opts).Fabric
			b.ReportAllocs()
			for b.Loop() {
				if v := health.Judge(sweep.Read(b.Context(), lab.Client, fabric, opts), nil); v.Status != health.OK {
					b.Fatal(v.Findings)
				}
			}
		})
	}
}
