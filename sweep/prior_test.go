package sweep_test

import (
	"testing"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

var (
	epoch = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	port  = discover.PortID{Node: 1, Port: 1}
)

func readingAt(after time.Duration, c pma.Counter, n uint64) *sweep.Snapshot {
	r := &sweep.Reading{}
	r.Values.Put(c, n, n == c.Max())
	node := &discover.Node{GUID: port.Node}
	node.AddPort(port.Port).Phys = smp.LinkUp
	return &sweep.Snapshot{Fabric: discover.NewFabric([]*discover.Node{node}), Time: epoch.Add(after), Readings: map[discover.PortID]*sweep.Reading{port: r}}
}

func TestBaselineIsTheNewestThatIsAnHourOld(t *testing.T) {
	prior := sweep.Prior{MinAge: time.Hour}
	for _, step := range []struct {
		after    time.Duration
		value    uint64
		increase uint64
		young    bool
	}{
		{0, 100, 0, false},
		{30 * time.Minute, 110, 10, true},
		{24 * time.Hour, 500, 390, false},
		{24*time.Hour + time.Minute, 500, 390, false}, // a rerun stays red
		{48 * time.Hour, 500, 0, false},
		{72 * time.Hour, 7, 7, false},         // someone cleared it
		{96 * time.Hour, 65535, 65528, false}, // it ran into its ceiling
		{120 * time.Hour, 65535, 0, false},
	} {
		s := readingAt(step.after, pma.SymbolErrorCounter, step.value)
		s.Prior = prior
		if got, ok := s.Change(port, pma.SymbolErrorCounter); ok != (step.after > 0) || got.Increase != step.increase || got.Weak != step.young {
			t.Errorf("after %v: got %+v, %v", step.after, got, ok)
		}
		prior.Add(s)
	}
}

func TestSamplesStayFew(t *testing.T) {
	prior := sweep.Prior{MinAge: time.Hour}
	prior.Add(readingAt(0, pma.FECUncorrectableBlocks, 3))
	for minute := range 3000 {
		prior.Add(readingAt(time.Duration(minute)*time.Minute, pma.SymbolErrorCounter, 1))
		if n := len(prior.Samples[port]); n > 7 {
			t.Fatalf("%d samples after %d minutes", n, minute)
		}
	}
	s := readingAt(9*24*time.Hour, pma.FECUncorrectableBlocks, 3)
	s.Prior = prior
	if base, ok := s.Change(port, pma.FECUncorrectableBlocks); !ok || !base.Since.Equal(epoch) {
		t.Errorf("a counter that was read once lost its baseline: %+v", base)
	}
}

func TestResetKeepsOtherCounters(t *testing.T) {
	prior := sweep.Prior{MinAge: time.Hour}
	s := readingAt(0, pma.SymbolErrorCounter, 5)
	s.Readings[port].Values.Put(pma.PortXmitData, 9, false)
	prior.Add(s)
	prior.Apply(sweep.Clear{Port: port, Counters: pma.Errors, Time: epoch.Add(2 * time.Hour)})
	s = readingAt(150*time.Minute, pma.SymbolErrorCounter, 20)
	s.Readings[port].Values.Put(pma.PortXmitData, 10, false)
	s.Prior = prior
	errors, _ := s.Change(port, pma.SymbolErrorCounter)
	data, _ := s.Change(port, pma.PortXmitData)
	if errors.Increase != 20 || data.Increase != 1 {
		t.Errorf("errors %+v, data %+v", errors, data)
	}
}

func TestAnotherClearRebasesTheCounter(t *testing.T) {
	prior := sweep.Prior{MinAge: time.Hour}
	prior.Add(readingAt(0, pma.LinkDownedCounter, 14))
	prior.Add(readingAt(24*time.Hour, pma.LinkDownedCounter, 10))
	s := readingAt(24*time.Hour+time.Minute, pma.LinkDownedCounter, 15)
	s.Prior = prior
	if got, _ := s.Change(port, pma.LinkDownedCounter); got.Increase != 15 {
		t.Errorf("got %+v, want all 15 to be new", got)
	}
}

func TestStepFromNarrowToWideIsALowerBound(t *testing.T) {
	s := readingAt(24*time.Hour, pma.LinkDownedCounter, 901)
	s.Prior.Add(readingAt(0, pma.LinkDownedCounter, 254))
	if got, _ := s.Change(port, pma.LinkDownedCounter); got.Increase != 1 || !got.AtLeast || !got.Weak {
		t.Errorf("got %+v", got)
	}
}

func TestAddAndResetLeaveCopiesAlone(t *testing.T) {
	s := readingAt(24*time.Hour, pma.SymbolErrorCounter, 500)
	s.Prior.Add(readingAt(0, pma.SymbolErrorCounter, 100))
	added, reset := s.Prior, s.Prior
	added.Add(s)
	reset.Apply(sweep.Clear{Port: port, Counters: pma.Errors, Time: s.Time})
	if got, _ := s.Change(port, pma.SymbolErrorCounter); got.Increase != 400 {
		t.Errorf("the snapshot's own baseline moved: %+v", got)
	}
}

func TestBaselineSurvivesStepsOfTheClock(t *testing.T) {
	prior := sweep.Prior{MinAge: time.Hour}
	for i, step := range []struct {
		at              time.Duration
		value, increase uint64
	}{
		{0, 3, 0},
		{-2 * time.Hour, 203, 200},
		{-2*time.Hour + time.Minute, 203, 200}, // A rerun stays red.
		{22 * time.Hour, 204, 1},
		{9000 * time.Hour, 206, 2},
		{46 * time.Hour, 210, 6},
		{70 * time.Hour, 210, 0},
	} {
		s := readingAt(step.at, pma.LinkDownedCounter, step.value)
		s.Prior = prior
		got, ok := s.Change(port, pma.LinkDownedCounter)
		if ok != (i > 0) || got.Increase != step.increase || got.Weak {
			t.Errorf("at %v: got %+v, %v", step.at, got, ok)
		}
		prior.Add(s)
	}
	for hour := range 100 {
		prior.Add(readingAt(-time.Duration(hour)*time.Hour, pma.LinkDownedCounter, 210))
	}
	if n := len(prior.Samples[port]); n > 3 {
		t.Errorf("a clock that keeps going back left %d samples", n)
	}
}

func TestAnotherToolsClearLosesNoErrors(t *testing.T) {
	s := readingAt(24*time.Hour, pma.SymbolErrorCounter, 7)
	s.Prior.Add(readingAt(0, pma.SymbolErrorCounter, 100))
	for _, erased := range []uint64{130, 50} {
		values := readingAt(0, pma.SymbolErrorCounter, erased).Readings[port].Values
		s.Prior.Apply(sweep.Clear{Port: port, Counters: pma.Errors, Unjudged: values})
	}
	if got, _ := s.Change(port, pma.SymbolErrorCounter); got.Increase != 30+50+7 || !got.Cleared || !got.Since.Equal(epoch) {
		t.Errorf("got %+v", got)
	}
}
