// Package limits reads a thresholds file, and says which limits and silences hold for each port.
package limits

import (
	"maps"
	"slices"
	"time"

	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
)

// Thresholds are the limits by which a snapshot is judged. A nil *Thresholds
// stands for the built-in ones.
type Thresholds struct {
	base      Rules
	overrides []override
	silences  []silence
}

// A Setting is unset (the zero value), off, or a value.
type Setting[T any] struct {
	Given, On bool
	Value     T
}

func on[T any](v T) Setting[T] { return Setting[T]{true, true, v} }

func (s Setting[T]) over(base Setting[T]) Setting[T] {
	if s.Given {
		return s
	}
	return base
}

// A Measure is what a limit applies to: a counter's total, its increase, or its hourly or daily rate.
type Measure int

// The measures.
const (
	Total Measure = iota
	Increase
	PerHour
	PerDay
)

var (
	measureKeys = []string{"total", "new", "per_hour", "per_day"}
	levelKeys   = []string{"warn", "critical"}
)

// A Pair has a warning limit and a critical limit.
type Pair [2]Setting[float64]

// Limited reports whether any of the limits is on.
func (l Pair) Limited() bool { return l[0].On || l[1].On }

func (l Pair) over(base Pair) Pair {
	return Pair{l[0].over(base[0]), l[1].over(base[1])}
}

// atLeast lifts the limits that are below floor to it.
func (l Pair) atLeast(floor float64) Pair {
	for level, limit := range l {
		if limit.On && limit.Value < floor {
			l[level] = on(floor)
		}
	}
	return l
}

// CounterLimits has limits for each measure.
type CounterLimits [4]Pair

// Limited reports whether any of the limits is on.
func (l CounterLimits) Limited() bool {
	return slices.ContainsFunc(l[:], Pair.Limited)
}

// A Quantity is one of the things that the phy key limits.
type Quantity int

// The quantities.
const (
	SymbolBER Quantity = iota
	EffectiveBER
	RawBER
	Temperature
)

var phyKeys = []string{"symbol_ber", "effective_ber", "raw_ber", "temperature"}

// PHYLimits has limits for each [Quantity].
type PHYLimits [4]Pair

// Limited reports whether any of the limits is on.
func (l PHYLimits) Limited() bool { return slices.ContainsFunc(l[:], Pair.Limited) }

// Limitable are the counters that a limit can be set on.
const Limitable = pma.Errors | 1<<pma.PortXmitWait | 1<<pma.QP1Dropped | 1<<pma.FECUncorrectableBlocks

// Rules are all the limits that hold for a port.
type Rules struct {
	Counters map[pma.Counter]CounterLimits
	Width    Setting[smp.Width]
	Speed    Setting[smp.Speed]
	Ports    Setting[int]
	PHY      PHYLimits
	// Partitions are those that a host's port must be in.
	Partitions Setting[smp.PKeys]
	firmware   Setting[mlx.Version] // only overrides give it

	// A limit in the short form means that no value up to it is a fault, so it also
	// raises any lower limits that it is merged over.
	counterFloors map[pma.Counter]float64
	phyFloors     [4]float64
}

// over merges r over base, key by key.
func (r Rules) over(base Rules) Rules {
	merged := Rules{
		Counters:   maps.Clone(base.Counters),
		Width:      r.Width.over(base.Width),
		Speed:      r.Speed.over(base.Speed),
		Ports:      r.Ports.over(base.Ports),
		firmware:   r.firmware.over(base.firmware),
		Partitions: r.Partitions.over(base.Partitions),
	}
	for c, limits := range r.Counters {
		for m, pair := range limits {
			limits[m] = pair.over(base.Counters[c][m]).atLeast(r.counterFloors[c])
		}
		merged.Counters[c] = limits
	}
	for i, pair := range r.PHY {
		merged.PHY[i] = pair.over(base.PHY[i]).atLeast(r.phyFloors[i])
	}
	return merged
}

// Limited returns the counters that have a limit.
func (r Rules) Limited() (set pma.Set) {
	for c, limits := range r.Counters {
		if limits.Limited() {
			set |= pma.Of(c)
		}
	}
	return set
}

type override struct {
	match []string
	Rules
}

type silence struct {
	match  []string
	until  time.Time // the last day, in UTC
	reason string
}

// builtIn starts from the old ibcheckerrs defaults. Every reboot raises
// LinkDownedCounter and PortXmitDiscards, so only their increase is judged.
func builtIn() *Thresholds {
	const off = -1
	t := &Thresholds{base: Rules{Counters: map[pma.Counter]CounterLimits{}}}
	for c, row := range map[pma.Counter][3]float64{ // total warn, new warn, per_hour critical
		pma.SymbolErrorCounter:           {10, 10, 120},
		pma.LinkErrorRecoveryCounter:     {10, 2, 10},
		pma.LinkDownedCounter:            {off, 2, 3},
		pma.PortRcvErrors:                {10, 10, 100},
		pma.LocalLinkIntegrityErrors:     {0, 0, 1},
		pma.ExcessiveBufferOverrunErrors: {0, 0, 1},
		pma.PortRcvRemotePhysicalErrors:  {100, 100, off},
		pma.PortXmitDiscards:             {off, 100, 10000},
		pma.PortXmitConstraintErrors:     {100, 100, off},
		pma.PortRcvConstraintErrors:      {100, 100, off},
		pma.FECUncorrectableBlocks:       {off, 0, off},
	} {
		var limits CounterLimits
		for m, level := range [3]int{0, 0, 1} {
			if row[m] != off {
				limits[m][level] = on(row[m])
			}
		}
		t.base.Counters[c] = limits
	}
	// A link that drops this often ends jobs, however evenly the drops are spread.
	drops := t.base.Counters[pma.LinkDownedCounter]
	drops[PerDay][1] = on(10.0)
	t.base.Counters[pma.LinkDownedCounter] = drops
	t.base.PHY = PHYLimits{
		SymbolBER:    {on(1e-14), on(1e-12)},
		EffectiveBER: {on(1e-12)},
		RawBER:       {on(1e-5)},
		Temperature:  {on(70.0)},
	}
	return t
}

func (t *Thresholds) orBuiltIn() *Thresholds {
	if t == nil {
		return builtIn()
	}
	return t
}

// Wanted returns the counters that a sweep must collect for t to be applied,
// for the Wanted of its options. The FEC counters are left to the caller.
func (t *Thresholds) Wanted() pma.Set {
	t = t.orBuiltIn()
	wanted := t.base.Limited()
	for _, o := range t.overrides {
		wanted |= o.Limited()
	}
	return wanted &^ pma.FEC
}
