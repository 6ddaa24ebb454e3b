package recheck_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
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
	"github.com/ibsweep/ibsweep/sweep/recheck"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A witness sees the records and the Sets, and fails the test on a Set that has
// no record of its own before it.
type witness struct {
	mu      sync.Mutex // guards the rest
	records []recheck.Record
	unused  map[string]bool
	sets    []string
}

func watchSets(t *testing.T, lab *simtest.Lab) *witness {
	w := &witness{unused: map[string]bool{}}
	lab.Observe = func(n *discover.Node, _ mad.Address, p mad.Packet) {
		if p.Method() != mad.Set || n == nil || p.Class() != mad.ClassPerformance {
			return
		}
		attr := map[mad.AttrID]pma.Attribute{0x12: pma.PortCounters, 0x1d: pma.PortCountersExtended}[p.Attr()]
		get := func(name string) uint64 { return attr.Layout().Field(name).Get(p.Data()) }
		// By GUID: a record has no name for a node whose description was lost.
		key := fmt.Sprint(n.GUID, get("PortSelect"), attr)
		w.mu.Lock()
		defer w.mu.Unlock()
		if !w.unused[key] {
			t.Errorf("a Set of %s has no record", key)
		}
		// A busy node has not applied the Set, which is then sent again as it was.
		w.unused[key] = lab.Faults.Busy > 0
		w.sets = append(w.sets, fmt.Sprintf("%s port %d %v %#x %#x", n.Name(), get("PortSelect"), attr, get("CounterSelect"), get("CounterSelect2")))
	}
	return w
}

func (w *witness) record(r recheck.Record) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.records, w.unused[fmt.Sprintf("%v %d %s", r.At.GUID, r.At.Port, r.Attribute)] = append(w.records, r), true
	return nil
}

func aMinute(context.Context) { time.Sleep(time.Minute) }

const faulty = "{match: leaf01/2, counters: {SymbolErrorCounter: 70000, PortXmitWait: 9, PortXmitData: 9}}"

func TestClearTouchesOnlyTheCablesErrors(t *testing.T) {
	lab := simtest.Tree(t, faulty, "{match: node002, pma_capabilities: 0x1200, counters: {LinkDownedCounter: 3}}", "{match: leaf01/3, counters: {SymbolErrorCounter: 5}}")
	w := watchSets(t, lab)
	cables := recheck.Plan(lab.Sweep(sweep.Options{}), nil)
	recheck.Clear(t.Context(), lab.Client, cables, w.record)
	slices.Sort(w.sets)
	want := []string{"leaf01 port 2 PortCounters 0xfff 0x0", "leaf01 port 2 PortCountersExtended 0x0 0xfff", "node002 mlx5_0 port 1 PortCounters 0xfff 0x0"}
	if diff := cmp.Diff(want, w.sets); diff != "" || len(cables) != 1 || cables[0].Outcome != recheck.Cleared {
		t.Errorf("%+v\n%s", cables, diff)
	}
	first := w.records[slices.IndexFunc(w.records, func(r recheck.Record) bool { return r.At.Name == "leaf01" })]
	if first.Counters[pma.SymbolErrorCounter] != 65535 || first.Extended[pma.SymbolErrorCounter] != 70000 || first.Peer.Name != "node002 mlx5_0" {
		t.Errorf("record: %+v", first)
	}
}

func TestOutcomes(t *testing.T) {
	for name, tc := range map[string]struct {
		edit    string
		want    recheck.Outcome
		message string
	}{
		"quiet":                   {"{match: node002, load: 0.5}", recheck.Quiet, "below 1.7e-11"},
		"idle":                    {"", recheck.Idle, "too little traffic"},
		"management packets only": {"{match: node002, growth: {PortXmitData: 100000}}", recheck.Idle, "too little traffic"},
		"narrow traffic counters, full": {
			"{match: 'leaf01/2,node002', load: 1, pma_capabilities: 0, counters: {PortXmitData: 5000000000, PortRcvData: 5000000000}}", recheck.Idle, "cannot be measured",
		},
		"one error is a return":      {"{match: leaf01/2, growth: {SymbolErrorCounter: 0.02}}", recheck.Returned, "SymbolErrorCounter is 1 on leaf01 port 2"},
		"another, over its limit":    {"{match: node002, growth: {PortRcvErrors: 1}}", recheck.Returned, "PortRcvErrors is 60"},
		"another, under it":          {"{match: node002, load: 1, growth: {PortRcvErrors: 0.02}}", recheck.Quiet, "(PortRcvErrors is 1 on node002 mlx5_0 port 1): the bit error rate is below 1.7e-11"},
		"another, at a rate over it": {"{match: node002, load: 1, growth: {PortRcvErrors: 0.1}}", recheck.Returned, "PortRcvErrors is 6 on node002"},
		"discards are mentioned":     {"{match: node002, load: 1, growth: {PortXmitDiscards: 0.1}}", recheck.Quiet, "within the limits (PortXmitDiscards is 6"},
		"one drop is a return":       {"{match: node002, load: 1, growth: {LinkDownedCounter: 0.02}}", recheck.Returned, "LinkDownedCounter is 1 on node002"},
		"acknowledgement lost":       {"{match: leaf01, lose_clear_ack: true, load: 1}", recheck.Quiet, ""},
		"ignored":                    {"{match: leaf01, ignore_clear: true}", recheck.Failed, "did not fall"},
		"refused":                    {"{match: node002, refuse_clear: true}", recheck.Failed, "node002 mlx5_0 port 1 was not cleared: method not supported"},
		"peer silent":                {"{match: node002, dead_sma: true}", recheck.Failed, "the other end does not answer"},
		"no link":                    {"{match: leaf01/2, unplug: true, counters: {LinkDownedCounter: 1}}", recheck.Failed, "its link is Down"},
		"peer unread":                {"{match: node002, dead_pma: true}", recheck.Failed, "could not be read (silent)"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				lab := simtest.Tree(t, "{match: node012, counters: {PortRcvErrors: 99}}", faulty, tc.edit)
				s := lab.Sweep(sweep.Options{})
				cables := recheck.Plan(s, nil)
				recheck.Clear(t.Context(), lab.Client, cables, watchSets(t, lab).record)
				recheck.Watch(t.Context(), lab.Client, s, nil, cables, aMinute)
				if c := cables[1]; c.Outcome != tc.want || !strings.Contains(c.Message, tc.message) || cables[0].Outcome != recheck.Idle {
					t.Errorf("got %s: %s; the other cable is %s", c.Outcome, c.Message, cables[0].Outcome)
				}
			})
		})
	}
}

func TestRateIsHeldToTheLimitOnIncreasesIfItHasNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lab := simtest.Tree(t, faulty, "{match: node002, load: 1, growth: {PortRcvErrors: 0.1}}")
		limits := simtest.Thresholds(t, "counters: {PortRcvErrors: {per_hour: off}}")
		s := lab.Sweep(sweep.Options{})
		cables := recheck.Plan(s, limits)
		recheck.Clear(t.Context(), lab.Client, cables, watchSets(t, lab).record)
		recheck.Watch(t.Context(), lab.Client, s, limits, cables, aMinute)
		if c := cables[0]; c.Outcome != recheck.Returned {
			t.Errorf("got %s: %s", c.Outcome, c.Message)
		}
	})
}

func TestASilenceYieldsOnlyToANamedPort(t *testing.T) {
	lab := simtest.Tree(t, faulty)
	s, limits := lab.Sweep(sweep.Options{}), simtest.Thresholds(t, "silences: [{match: node002, until: 2100-01-01}]")
	if cables := recheck.Plan(s, limits); cables != nil {
		t.Error("a silenced cable was chosen")
	}
	cables := recheck.Plan(s, limits, s.Fabric.Port(lab.At("node002").ID()))
	if len(cables) != 1 || cables[0].Ends[0].Tripped|cables[0].Ends[1].Tripped != pma.Of(pma.SymbolErrorCounter) {
		t.Error(cables)
	}
}

func TestNoSet(t *testing.T) {
	for name, tc := range map[string]struct {
		sabotage  func(*simtest.Lab)
		recordErr error
		message   string
	}{
		"the journal fails": {recordErr: errors.New("disk full"), message: "could not be recorded: disk full"},
		"the LIDs have moved": {message: "no longer belongs to it", sabotage: func(lab *simtest.Lab) {
			for _, pair := range [][2]string{{"leaf01", "leaf02"}, {"node002", "node003"}} {
				a, b := lab.At(pair[0]), lab.At(pair[1])
				lab.Change(func() { a.LID, b.LID = b.LID, a.LID })
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			lab := simtest.Tree(t, faulty)
			s := lab.Sweep(sweep.Options{})
			cables := recheck.Plan(s, nil, s.Fabric.Port(lab.At("leaf01/2").ID()))
			if tc.sabotage != nil {
				tc.sabotage(lab)
			}
			w := watchSets(t, lab)
			recheck.Clear(t.Context(), lab.Client, cables, func(recheck.Record) error { return tc.recordErr })
			if w.sets != nil || cables[0].Outcome != recheck.Failed || !strings.Contains(cables[0].Message, tc.message) {
				t.Errorf("Sets %q; %s: %s", w.sets, cables[0].Outcome, cables[0].Message)
			}
		})
	}
}

func TestPlanTakesTotalsAndIncreases(t *testing.T) {
	lab := simtest.Tree(t, "{match: node002, counters: {SymbolErrorCounter: 500}}", "{match: node004, counters: {LinkDownedCounter: 50}}")
	var opts sweep.Options
	opts.Prior.Add(lab.Sweep(opts))
	lab.Set("node003", pma.LinkDownedCounter, 3)
	var got []string
	for _, c := range recheck.Plan(lab.Sweep(opts), nil) {
		got = append(got, c.Ends[0].Port.Node.Name()+" "+c.Ends[0].Tripped.String())
	}
	if diff := cmp.Diff([]string{"node002 mlx5_0 SymbolErrorCounter", "node003 mlx5_0 LinkDownedCounter"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestInterruptedWaitStillReads(t *testing.T) {
	lab := simtest.Tree(t, faulty)
	s := lab.Sweep(sweep.Options{})
	cables := recheck.Plan(s, nil)
	recheck.Clear(t.Context(), lab.Client, cables, watchSets(t, lab).record)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	recheck.Watch(ctx, lab.Client, s, nil, cables, func(context.Context) {
		lab.Set("leaf01/2", pma.SymbolErrorCounter, 4)
		cancel()
	})
	if cables[0].Outcome != recheck.Returned {
		t.Errorf("%s: %s", cables[0].Outcome, cables[0].Message)
	}
}

func TestCableThatDiesIsNotQuiet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lab := simtest.Tree(t, "{match: leaf02/5, counters: {SymbolErrorCounter: 99}}")
		s := lab.Sweep(sweep.Options{})
		cables := recheck.Plan(s, nil)
		recheck.Clear(t.Context(), lab.Client, cables, watchSets(t, lab).record)
		recheck.Watch(t.Context(), lab.Client, s, nil, cables, func(context.Context) {
			lab.Set("leaf02/5", pma.PortXmitData, 1<<40)
			lab.Set("leaf02/5", pma.LinkDownedCounter, 1)
			lab.Set("leaf02/5", pma.SymbolErrorCounter, 7)
			lab.Recable("leaf02/5", "")
		})
		if c := cables[0]; c.Outcome != recheck.Failed || !strings.Contains(c.Message, "is Down") {
			t.Errorf("%s: %s", c.Outcome, c.Message)
		}
	})
}

func TestQuietButNarrowIsNotOK(t *testing.T) {
	s := simtest.Tree(t, faulty, "{match: 'node002,node012', width: 1x}").Sweep(sweep.Options{})
	cables := recheck.Plan(s, nil)
	cables[0].Outcome = recheck.Quiet
	v := recheck.Summarize(health.Judge(s, nil), cables)
	want := []string{
		"critical width: node002 mlx5_0 port 1 runs at 1x though both ends have 4x enabled",
		"info counter: SymbolErrorCounter is 70000 on leaf01 port 2 (limit 10)",
	}
	if diff := cmp.Diff(want, simtest.Lines(v.Findings)); diff != "" || v.Status != health.Critical {
		t.Errorf("%v\n%s", v.Status, diff)
	}
}

func TestUncorrectableBlocksAreWatchedIfTheyWereRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lab := simtest.Tree(t, "{match: '*', load: 1}", "{match: leaf01/5, growth: {FECUncorrectableBlocks: 1}}")
		opts := sweep.Options{Sections: []sweep.Section{sweep.SectionFEC}}
		opts.Prior.Add(lab.Sweep(opts))
		time.Sleep(time.Minute)
		s := lab.Sweep(opts)
		cables := recheck.Plan(s, nil)
		recheck.Clear(t.Context(), lab.Client, cables, watchSets(t, lab).record)
		recheck.Watch(t.Context(), lab.Client, s, nil, cables, aMinute)
		if c := cables[0]; len(cables) != 1 || c.Outcome != recheck.Returned || !strings.Contains(c.Message, "FECUncorrectableBlocks rose by 60") {
			t.Errorf("%d cables; %s: %s", len(cables), c.Outcome, c.Message)
		}
	})
}

func TestOnePlaneIsRechecked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lab := simtest.New(t, "{fattree: {leaves: 1, hosts: 2, planes: 4}, edits: [{match: node002/3, load: 1, counters: {SymbolErrorCounter: 99}}]}")
		s := lab.Sweep(sweep.Options{})
		cables := recheck.Plan(s, nil)
		recheck.Clear(t.Context(), lab.Client, cables, watchSets(t, lab).record)
		recheck.Watch(t.Context(), lab.Client, s, nil, cables, aMinute)
		if c := cables[0]; len(cables) != 1 || c.Outcome != recheck.Quiet || c.Ends[0].Port.Number != 3 {
			t.Errorf("%d cables; %v is %s: %s", len(cables), c.Ends[0].Port, c.Outcome, c.Message)
		}
	})
}

func TestOnlyALostValueCountsAsErased(t *testing.T) {
	for edit, want := range map[string]bool{faulty: true, "": false, faulty + ", {match: leaf01, ignore_clear: true}": false} {
		lab := simtest.Tree(t, edit)
		s := lab.Sweep(sweep.Options{})
		cables := recheck.Plan(s, nil, s.Fabric.Port(lab.At("leaf01/2").ID()))
		recheck.Clear(t.Context(), lab.Client, cables, watchSets(t, lab).record)
		if got := cables[0].Erased(); got != want {
			t.Errorf("%s: erased is %v", edit, got)
		}
	}
}
