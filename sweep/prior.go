package sweep

import (
	"maps"
	"slices"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/fabric/plan"
	"github.com/ibsweep/ibsweep/internal/fabric/shape"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
)

// Prior is what was known before a sweep. The zero Prior knows nothing.
type Prior struct {
	// Samples are earlier readings of each port, oldest first.
	Samples map[discover.PortID][]Sample

	// MinAge is how old a sample should be to serve as a baseline, so that
	// running again at once does not turn a fault green.
	MinAge time.Duration

	// Meters are those of the last run that read any, whatever MinAge is.
	Meters Meters

	// Cabling is how the fabric was cabled or, with Required, how it must be.
	Cabling  *discover.Fabric
	Required bool

	// Shape is what is unusual about the cabling, and has been accepted.
	Shape shape.Accepted

	// Plan is the cabling that must be there, by name. It holds for the ports that it mentions.
	Plan *plan.Plan

	// Silences are those of the state directory. The thresholds may have more.
	Silences []Silence

	// Adapters are those that local hosts are known to have.
	Adapters []Adapter

	// Masters are the master subnet managers, one for each subnet.
	Masters []Manager

	// Past has an entry for each port that has had errors or whose light level was read.
	Past map[discover.PortID]Past
}

// A Sample is a port's counters at one time.
type Sample struct {
	Time   time.Time  `json:"time"`
	Values pma.Values `json:"counters"`

	TrafficSum TrafficSum `json:"mileage,omitempty"`

	// Violations is nil unless the port's own state was read.
	Violations *smp.Violations `json:"violations,omitempty"`
	// PHY is zero unless the error rates were read.
	PHY mlx.Counts `json:"phy,omitzero"`

	// Fresh is set if PHY was read during a journalled clear. Earlier bit errors then
	// never count, however recent the sample is.
	Fresh bool `json:"fresh,omitempty"`

	// Serial is that of the port's module, if it was read.
	Serial string `json:"serial,omitempty"`
	// Peak is only set in [Past.Nights]: the greatest increase that one run judged in that night.
	Peak pma.Values `json:"peak,omitzero"`
	// Down is set if the link was down at that time, or soon after.
	Down bool `json:"down,omitempty"`

	// Erased is how far counters had risen from this sample when a compatible tool
	// cleared them and journalled it. Their Values are then zero.
	Erased pma.Values `json:"erased,omitzero"`
}

// holdsPHY stands for a sample's PHY in a set of its counters.
const holdsPHY pma.Set = 1 << 63

// holds returns the counters for which s can be a baseline.
func (s Sample) holds() pma.Set {
	if s.PHY == (mlx.Counts{}) {
		return s.Values.Known()
	}
	return s.Values.Known() | holdsPHY
}

// baseline returns the index of the sample from which to measure an increase at
// time now: the newest usable one that is old enough or else the oldest, or -1.
// Samples are in the order of their reading, whatever the clock said, so one
// from before a step back of the clock still serves.
func (p Prior) baseline(id discover.PortID, now time.Time, usable func(Sample) bool) int {
	oldest := -1
	for i, s := range slices.Backward(p.Samples[id]) {
		if !usable(s) {
			continue
		}
		if now.Sub(s.Time) >= p.MinAge {
			return i
		}
		oldest = i
	}
	return oldest
}

// Add records the readings of s, and drops the samples that can never be a
// baseline again. Ports and counters that were not read keep their samples. Copies
// of p, such as the one in s, are not changed.
func (p *Prior) Add(s *Snapshot) {
	samples := make(map[discover.PortID][]Sample, max(len(p.Samples), len(s.Readings)))
	maps.Copy(samples, p.Samples)
	// s may have been judged by other samples than those of p.
	judged := &Snapshot{Time: s.Time, Fabric: s.Fabric, Readings: s.Readings, Prior: *p}
	p.Past = maps.Clone(p.Past)
	for id, r := range s.Readings {
		next := Sample{Time: s.Time, Values: r.Values.Only(^pma.Details), TrafficSum: r.TrafficSum}
		if r.PHY != nil {
			next.PHY, next.Serial = r.PHY.Counts, r.serial()
		}
		if next.holds() == 0 || !s.HadCable(id) {
			continue
		}
		port := s.Fabric.Port(id)
		if port != nil {
			next.Down, next.Violations = port.State == smp.Down, violationsOf(port)
		}
		past := p.Past[id]
		past.Nights = judged.Nights(id)
		past.Light = firstLight(past.Light, s.Light(port))
		p.setPast(id, past)
		samples[id] = p.thinned(append(p.stillNeeded(judged.samples(id), next), next))
	}
	p.Samples = samples
	if s.Meters != nil {
		p.Meters = s.Meters
	}
	if p.Masters == nil { // With --wait, the first reading must not hide a change of master from the second.
		p.RememberMasters(s)
	}
	if s.Scope == LocalHost {
		p.Adapters = RememberAdapters(p.Adapters, s.Adapters)
	}
}

// stillNeeded returns, in a new slice, those of samples that may be a baseline once next has been read.
func (p Prior) stillNeeded(samples []Sample, next Sample) []Sample {
	kept := make([]Sample, 0, len(samples)+1)
	var settled, ahead, fell pma.Set
	for _, old := range slices.Backward(samples) {
		age, known := next.Time.Sub(old.Time), old.holds()
		beforeClockStep := age < 0 && -age >= p.MinAge/4
		if known&^settled == 0 || beforeClockStep && known&^ahead == 0 {
			continue
		}
		// After someone else's clear, all that the counter shows is new.
		fell |= Fallen(old.Values, next.Values)
		for c := range (old.Values.Nonzero() & fell).Each() {
			old.Values.Put(c, 0, false)
		}
		kept = append(kept, old)
		switch {
		case beforeClockStep:
			ahead |= known
		case age >= p.MinAge:
			settled |= known
		}
	}
	slices.Reverse(kept)
	return kept
}

// thinned drops the samples that follow another too closely, so that they are only a
// handful however often the port is read. The latest stays, to show the next clear.
func (p Prior) thinned(samples []Sample) []Sample {
	kept := samples[:0]
	for i, s := range samples {
		var justBefore, later pma.Set
		for _, other := range kept {
			if s.Time.Sub(other.Time).Abs() < p.MinAge/4 {
				justBefore |= other.holds()
			}
		}
		for _, other := range samples[i+1:] {
			later |= other.holds()
		}
		if s.holds()&^(justBefore&later) != 0 {
			kept = append(kept, s)
		} else if s.Down && len(kept) > 0 {
			kept[len(kept)-1].Down = true
		}
	}
	return kept
}

// A Clear is the erasing of some of a port's counters.
type Clear struct {
	Port     discover.PortID
	Time     time.Time
	Counters pma.Set

	// Unjudged are the erased values if nobody has judged them. The baseline then
	// keeps its age, and what they had risen by counts towards the next increase.
	Unjudged pma.Values

	// PHY, if it was read, becomes the only baseline of the error rates, which no clear erases.
	PHY mlx.Counts
}

// Apply makes zero the baseline of the counters that were cleared. A port that has
// no baseline gets none. Copies of p stay as they were.
func (p *Prior) Apply(clears ...Clear) {
	p.Samples = maps.Clone(p.Samples)
	for _, c := range clears {
		switch samples := p.Samples[c.Port]; {
		case samples == nil:
		case c.Unjudged.Known() != 0:
			p.Samples[c.Port] = c.carriedOver(samples)
		default:
			p.Samples[c.Port] = c.restarted(samples)
		}
	}
}

func (c Clear) restarted(samples []Sample) []Sample {
	var kept []Sample
	for _, old := range samples {
		old.Values, old.Erased = old.Values.Only(^c.Counters), old.Erased.Only(^c.Counters)
		if c.PHY != (mlx.Counts{}) {
			old.PHY, old.Fresh = mlx.Counts{}, false
		}
		if old.holds() != 0 {
			kept = append(kept, old)
		}
	}
	zero := Sample{Time: c.Time, PHY: c.PHY, Fresh: c.PHY != mlx.Counts{}, Down: samples[len(samples)-1].Down}
	for counter := range c.Counters.Each() {
		zero.Values.Put(counter, 0, false)
	}
	return append(kept, zero)
}

func (c Clear) carriedOver(samples []Sample) []Sample {
	samples = slices.Clone(samples)
	for i := range samples {
		old := &samples[i]
		for counter := range (c.Counters & c.Unjudged.Nonzero() & old.Values.Known()).Each() {
			erased, _ := c.Unjudged.Get(counter)
			then, _ := old.Values.Get(counter)
			earlier, _ := old.Erased.Get(counter)
			// A stuck PortCounters value cannot be compared with a 64-bit baseline.
			if erased == counter.Max() {
				erased = max(erased, then)
			}
			old.Erased.Put(counter, earlier+rise(then, erased), false)
			old.Values.Put(counter, 0, false)
		}
	}
	return samples
}

// rise returns how far a counter went from then to now. One that fell began again at zero.
func rise(then, now uint64) uint64 {
	if now < then {
		return now
	}
	return now - then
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
	Since    time.Time // later than the snapshot if the clock has gone back
	AtLeast  bool      // the increase may be greater
	Weak     bool      // the baseline is too recent, or not comparable, so the total is judged too
	Cleared  bool      // someone cleared the counter, so Increase is only the part that is known
	WasDown  bool      // the link was seen down at the baseline or since
	Stepped  bool      // the clock has gone back since the baseline, so the interval is unknown
}

// Change returns a counter's increase, if it is known and has a baseline. A
// counter that was already stuck has none, since its increase cannot be known.
func (s *Snapshot) Change(id discover.PortID, c pma.Counter) (Change, bool) {
	r := s.Readings[id]
	first := s.Prior.baseline(id, s.Time, func(old Sample) bool { return old.Values.Known().Has(c) })
	if r == nil || first < 0 || !r.Values.Known().Has(c) {
		return Change{}, false
	}
	samples := s.samples(id)[first:]
	change, ok := measure(samples, Sample{Values: r.Values}, c)
	// Overlapping runs, and hosts that share a directory, have slightly different times.
	latest := s.Time.Add(max(s.Prior.MinAge/4, time.Minute))
	change.Stepped = ok && slices.ContainsFunc(samples, func(old Sample) bool { return old.Time.After(latest) })
	if ok && s.Time.Sub(change.Since).Abs() < s.Prior.MinAge {
		change.Weak = true
	}
	return change, ok
}

// measure returns what a counter has done from the first of samples to next.
func measure(samples []Sample, next Sample, c pma.Counter) (Change, bool) {
	base := samples[0]
	now, _ := next.Values.Get(c)
	then, _ := base.Values.Get(c)
	stuck := next.Values.Stuck().Has(c)
	change := Change{Since: base.Time, AtLeast: stuck}
	fell := false
	for _, later := range samples {
		n, _ := later.Values.Get(c)
		fell = fell || now < n
		change.WasDown = change.WasDown || later.Down
	}
	switch {
	case stuck && now <= then:
		// The counter is stuck, which is reported separately.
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
	erased, onRecord := base.Erased.Get(c)
	change.Increase += erased
	change.Cleared = change.Cleared || onRecord
	return change, true
}

// Utilisation returns the share of its link's rate at which p has sent since its
// last meter or else its baseline. It needs the traffic counters, then and now.
func (s *Snapshot) Utilisation(p *discover.Port) (share float64, ok bool) {
	if flow, ok := s.Flow(p); ok {
		return flow.Busy, true
	}
	change, ok := s.Change(p.ID(), pma.PortXmitData)
	capacity := p.LinkRate().BytesPerSecond() * s.Time.Sub(change.Since).Seconds()
	if !ok || change.Cleared || capacity <= 0 || s.Reading(p).Values.Stuck().Has(pma.PortXmitData) {
		return 0, false
	}
	return min(4*float64(change.Increase)/capacity, 1), true
}
