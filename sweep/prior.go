package sweep

import (
	"slices"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/pma"
)

// Prior is what was known before a sweep. The zero Prior knows nothing.
type Prior struct {
	// Samples are earlier readings of each port, oldest first.
	Samples map[discover.PortID][]Sample

	// MinAge is how old a sample should be to serve as a baseline, so that
	// running again at once does not turn a fault green.
	MinAge time.Duration

	// Cabling is how the fabric was cabled or, with Required, how it must be.
	Cabling  *discover.Fabric
	Required bool
}

// A Sample is a port's counters at one time.
type Sample struct {
	Time   time.Time  `json:"time"`
	Values pma.Values `json:"counters"`
}

// baseline returns the sample from which to measure a counter's increase at
// time now: the newest that is old enough or else, as young, the oldest.
func (p Prior) baseline(id discover.PortID, c pma.Counter, now time.Time) (base Sample, young, ok bool) {
	for _, s := range slices.Backward(p.Samples[id]) {
		if !s.Values.Known().Has(c) || s.Time.After(now) {
			continue
		}
		if now.Sub(s.Time) >= p.MinAge {
			return s, false, true
		}
		base, young, ok = s, true, true
	}
	return base, young, ok
}

// Add records the readings of s, and forgets the samples that can never be a
// baseline again. Ports and counters that were not read keep theirs.
func (p *Prior) Add(s *Snapshot) {
	if p.Samples == nil {
		p.Samples = make(map[discover.PortID][]Sample, len(s.Readings))
	}
	for id, r := range s.Readings {
		values := r.Values.Only(^pma.Details)
		if values.Known() == 0 || !s.HadCable(id) {
			continue
		}
		var kept []Sample
		var settled, recent, fell pma.Set
		for _, old := range slices.Backward(p.Samples[id]) {
			age, known := s.Time.Sub(old.Time), old.Values.Known()
			if age < 0 || known&^settled == 0 { // from a clock that was wrong, or superseded
				continue
			}
			// After someone else's clear, all that the counter shows is new.
			for c := range (old.Values.Nonzero() & values.Known() &^ values.Stuck()).Each() {
				now, _ := values.Get(c)
				if then, _ := old.Values.Get(c); now < then || fell.Has(c) {
					old.Values.Put(c, 0, false)
					fell |= pma.Of(c)
				}
			}
			kept = append(kept, old)
			if age >= p.MinAge {
				settled |= known
			} else if age < p.MinAge/4 {
				recent |= known
			}
		}
		slices.Reverse(kept)
		// However often sweeps run, a port keeps only a handful of samples.
		if values.Known()&^recent != 0 {
			kept = append(kept, Sample{s.Time, values})
		}
		p.Samples[id] = kept
	}
}

// Reset makes zero, at that time, the only baseline of counters that were cleared. A port
// that has no baseline gets none.
func (p *Prior) Reset(id discover.PortID, counters pma.Set, at time.Time) {
	if p.Samples[id] == nil {
		return
	}
	var kept []Sample
	for _, old := range p.Samples[id] {
		if old.Values = old.Values.Only(^counters); old.Values.Known() != 0 {
			kept = append(kept, old)
		}
	}
	zero := Sample{Time: at}
	for c := range counters.Each() {
		zero.Values.Put(c, 0, false)
	}
	p.Samples[id] = append(kept, zero)
}

// HadCable reports whether a port has a cable, or is known to have had one.
// Some ports count noise while nothing has ever been plugged in.
func (s *Snapshot) HadCable(id discover.PortID) bool {
	if p := s.Fabric.Port(id); p != nil && (p.Cabled() || p.State == 0) {
		return true
	}
	if r := s.Readings[id]; r != nil && r.Values.Nonzero().Has(pma.LinkDownedCounter) {
		return true
	}
	if s.Prior.Cabling != nil {
		if p := s.Prior.Cabling.Port(id); p != nil && p.Peer != nil {
			return true
		}
	}
	return s.Prior.Samples[id] != nil
}

// A Change is what a counter has done since its baseline.
type Change struct {
	Increase uint64
	Since    time.Time
	AtLeast  bool // the increase may be greater
	Weak     bool // the baseline is too young, or not comparable, to excuse the total
	Cleared  bool // the counter fell, so the increase is its present value
}

// Change returns a counter's increase, if it is known and has a baseline. One
// that was already stuck has none: how far it has moved cannot be told.
func (s *Snapshot) Change(id discover.PortID, c pma.Counter) (Change, bool) {
	r := s.Readings[id]
	base, young, ok := s.Prior.baseline(id, c, s.Time)
	if r == nil || !ok || !r.Values.Known().Has(c) {
		return Change{}, false
	}
	now, _ := r.Values.Get(c)
	then, _ := base.Values.Get(c)
	stuck := r.Values.Stuck().Has(c)
	change := Change{Since: base.Time, Weak: young, AtLeast: stuck}
	fell := slices.ContainsFunc(s.Prior.Samples[id], func(later Sample) bool {
		n, _ := later.Values.Get(c)
		return now < n && !later.Time.Before(base.Time) && !later.Time.After(s.Time)
	})
	switch {
	case stuck && now <= then:
		// Blind, which is a finding of its own.
	case fell && !stuck:
		change.Increase, change.Cleared = now, true
	case base.Values.Stuck().Has(c) && !stuck:
		return Change{}, false
	case (pma.Traffic | pma.FEC).Has(c) || then >= c.Max() || now <= c.Max():
		change.Increase = now - then
	default:
		// The value now comes from the 64-bit counter, which need not have
		// been cleared when the narrow one last was.
		change.Increase, change.AtLeast, change.Weak = c.Max()-then, true, true
	}
	return change, true
}

// Utilisation returns the share of its link's rate at which p has sent since
// its baseline. It needs the traffic counters, then and now.
func (s *Snapshot) Utilisation(p *discover.Port) (share float64, ok bool) {
	change, ok := s.Change(p.ID(), pma.PortXmitData)
	capacity := p.LinkRate().BytesPerSecond() * s.Time.Sub(change.Since).Seconds()
	if !ok || change.Cleared || capacity <= 0 || s.Reading(p).Values.Stuck().Has(pma.PortXmitData) {
		return 0, false
	}
	return min(4*float64(change.Increase)/capacity, 1), true
}
