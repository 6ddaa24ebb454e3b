package recheck_test

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibsweep/ibsweep/internal/sim"
	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/recheck"
)

var seeds = flag.Uint64("seeds", 200, "how many random fabrics the property tests run")

func eachSeed(t *testing.T, test func(t *testing.T, seed uint64)) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, seed) }) })
	}
}

// sicken gives f random faults, except on the local node.
func sicken(f *sim.Fabric, r *rand.Rand) {
	some := func(most float64) float64 { return float64(r.IntN(2)) * r.Float64() * most }
	f.Faults = sim.Faults{
		Seed: r.Uint64(), Latency: 200 * time.Microsecond, Jitter: 5 * time.Millisecond,
		Drop: some(0.1), Busy: some(0.3), Duplicate: some(0.3), Truncate: some(0.05), Garble: some(0.05),
	}
	for _, n := range f.Graph.Nodes {
		if node := f.Node(n); n != f.Local[0].Node {
			node.DeadSMA, node.DeadPMA, node.IgnoreClear, node.LoseClearAck = r.IntN(30) == 0, r.IntN(20) == 0, r.IntN(20) == 0, r.IntN(20) == 0
		}
	}
	for p := range f.Graph.Links() {
		if r.IntN(30) == 0 {
			f.Port(p).Loss = r.Float64()
		}
	}
}

func TestSickFabrics(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		r := rand.New(rand.NewPCG(seed, 2))
		f, faults := simtest.Random(t, r)
		sicken(f, r)
		lab := simtest.Attach(t, f)
		w := watchSets(t, lab)
		s, err := lab.TrySweep(sweep.Options{WantedOnly: seed%2 == 0})
		if err != nil {
			return // the local adapter's replies were all lost, which is an error and no verdict
		}
		v := health.Judge(s, nil)
		if w.sets != nil {
			t.Errorf("a sweep sent %q", w.sets)
		}
		checkNothingIsHidden(t, s, v, faults)

		cables := recheck.Plan(s, nil)
		recheck.Clear(t.Context(), lab.Client, cables, w.record)
		recheck.Watch(t.Context(), lab.Client, s, nil, cables, aMinute)
		lab.Change(func() {
			f.Faults = sim.Faults{}
			for p := range f.Graph.Ports() {
				f.Port(p).Loss, f.Node(p.Node).DeadSMA, f.Node(p.Node).DeadPMA = 0, false, false
			}
		})
		checkNothingIsLost(t, lab.Sweep(sweep.Options{}), cables, w.records, faults)
	})
}

// Each planted fault is reported, or its port is named unread, or was not found
// by a walk that says it is incomplete. Nothing else is reported as a counter.
func checkNothingIsHidden(t *testing.T, s *sweep.Snapshot, v health.Verdict, faults []simtest.Fault) {
	t.Helper()
	has := func(is func(health.Finding) bool) bool { return slices.ContainsFunc(v.Findings, is) }
	for _, fault := range faults {
		reading := s.Readings[fault.At]
		switch {
		case has(func(f health.Finding) bool { return f.At.ID() == fault.At && f.Value != nil && *f.Value == fault.Value }):
		case reading != nil && reading.Unread != "" && has(func(f health.Finding) bool {
			return f.Check == health.CheckUnread && (f.At.GUID == fault.At.Node || f.At == health.End{})
		}):
		case reading == nil && has(func(f health.Finding) bool { return f.Check == health.CheckUnreachable }):
		default:
			t.Errorf("%+v is hidden: %q", fault, simtest.Lines(v.Findings))
		}
	}
	for _, f := range v.Findings {
		if f.Severity != health.Unknown && (f.Counter == nil || !slices.Contains(faults, simtest.Fault{At: f.At.ID(), Counter: *f.Counter, Value: *f.Value})) {
			t.Errorf("false alarm: %s", f.Message)
		}
	}
}

// Each planted value is still on its port or is on record, and none that is still there counts as cleared.
func checkNothingIsLost(t *testing.T, after *sweep.Snapshot, cables []*recheck.Cable, records []recheck.Record, faults []simtest.Fault) {
	t.Helper()
	for _, fault := range faults {
		now, _ := after.Readings[fault.At].Values.Get(fault.Counter)
		recorded := slices.ContainsFunc(records, func(r recheck.Record) bool { return r.At.ID() == fault.At && r.Counters[fault.Counter] == fault.Value })
		if now != fault.Value && !recorded {
			t.Errorf("%+v was erased without a record", fault)
		}
		for _, c := range cables {
			if now != 0 && c.Outcome != recheck.Failed && slices.ContainsFunc(c.Ends, func(e *recheck.End) bool { return e.Port.ID() == fault.At }) {
				t.Errorf("%+v is still there, but its cable is %s", fault, c.Outcome)
			}
		}
	}
}

func TestOutputIgnoresTheOrderOfReplies(t *testing.T) {
	eachSeed(t, func(t *testing.T, seed uint64) {
		var outputs [2]bytes.Buffer
		for i := range outputs {
			f, _ := simtest.Random(t, rand.New(rand.NewPCG(seed, 3)))
			f.Faults = sim.Faults{Seed: uint64(i), Jitter: 20 * time.Millisecond, Busy: 0.1, Duplicate: 0.2}
			s := simtest.Attach(t, f).Sweep(sweep.Options{})
			s.Time = time.Time{}
			if err := (report.Report{Snapshot: s, Verdict: health.Judge(s, nil), Ports: true}).Write(&outputs[i], report.JSON); err != nil {
				t.Fatal(err)
			}
		}
		if outputs[0].String() != outputs[1].String() {
			t.Errorf("two orders, two reports:\n%s\n%s", &outputs[0], &outputs[1])
		}
	})
}
