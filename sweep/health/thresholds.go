package health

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
	base      rules
	overrides []override
	silences  []silence
}

// A setting is left alone (the zero value), off, or a value.
type setting[T any] struct {
	given, on bool
	value     T
}

func on[T any](v T) setting[T] { return setting[T]{true, true, v} }

func (s setting[T]) over(base setting[T]) setting[T] {
	if s.given {
		return s
	}
	return base
}

// A measure is what a limit is held against.
type measure int

const (
	total measure = iota
	increase
	perHour
)

var (
	measureKeys = []string{"total", "new", "per_hour"}
	levelKeys   = []string{"warn", "critical"}
	levels      = [2]Severity{Warning, Critical}
)

// A limitPair has a limit for each level.
type limitPair [2]setting[float64]

func (l limitPair) limited() bool { return l[0].on || l[1].on }

func (l limitPair) over(base limitPair) limitPair {
	return limitPair{l[0].over(base[0]), l[1].over(base[1])}
}

// atLeast lifts the limits that are below floor to it.
func (l limitPair) atLeast(floor float64) limitPair {
	for level, limit := range l {
		if limit.on && limit.value < floor {
			l[level] = on(floor)
		}
	}
	return l
}

// counterLimits has limits for each measure.
type counterLimits [3]limitPair

func (l counterLimits) limited() bool {
	return slices.ContainsFunc(l[:], limitPair.limited)
}

// A phyLimit is one of the things that the phy key limits.
type phyLimit int

const (
	symbolBER phyLimit = iota
	effectiveBER
	rawBER
	temperature
)

var phyKeys = []string{"symbol_ber", "effective_ber", "raw_ber", "temperature"}

// phyLimits has limits for each phyLimit.
type phyLimits [4]limitPair

func (l phyLimits) limited() bool { return slices.ContainsFunc(l[:], limitPair.limited) }

// limitable are the counters that a limit can be set on.
const limitable = pma.Errors | 1<<pma.PortXmitWait | 1<<pma.QP1Dropped | 1<<pma.FECUncorrectableBlocks

type rules struct {
	counters map[pma.Counter]counterLimits
	width    setting[smp.Width]
	speed    setting[smp.Speed]
	ports    setting[int]
	phy      phyLimits
	firmware setting[mlx.Version] // only overrides give it

	// A limit in the short form says that nothing up to it is a fault, so it
	// also lifts the lower limits that it is laid over.
	counterFloors map[pma.Counter]float64
	phyFloors     [4]float64
}

// over merges r over base, key by key.
func (r rules) over(base rules) rules {
	merged := rules{
		counters: maps.Clone(base.counters),
		width:    r.width.over(base.width),
		speed:    r.speed.over(base.speed),
		ports:    r.ports.over(base.ports),
		firmware: r.firmware.over(base.firmware),
	}
	for c, limits := range r.counters {
		for m, pair := range limits {
			limits[m] = pair.over(base.counters[c][m]).atLeast(r.counterFloors[c])
		}
		merged.counters[c] = limits
	}
	for i, pair := range r.phy {
		merged.phy[i] = pair.over(base.phy[i]).atLeast(r.phyFloors[i])
	}
	return merged
}

func (r rules) limited() (set pma.Set) {
	for c, limits := range r.counters {
		if limits.limited() {
			set |= pma.Of(c)
		}
	}
	return set
}

type override struct {
	match []string
	rules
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
	t := &Thresholds{base: rules{counters: map[pma.Counter]counterLimits{}}}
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
		var limits counterLimits
		for m, level := range [3]int{0, 0, 1} {
			if row[m] != off {
				limits[m][level] = on(row[m])
			}
		}
		t.base.counters[c] = limits
	}
	t.base.phy = phyLimits{
		symbolBER:    {on(1e-14), on(1e-12)},
		effectiveBER: {on(1e-12)},
		rawBER:       {on(1e-5)},
		temperature:  {on(70.0)},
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
	wanted := t.base.limited()
	for _, o := range t.overrides {
		wanted |= o.limited()
	}
	return wanted &^ pma.FEC
}
