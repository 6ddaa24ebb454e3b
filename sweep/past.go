package sweep

import (
	"slices"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
)

// A Past is a port's long-term record, for faults that develop too slowly to show against one baseline.
type Past struct {
	// Nights hold how far counters rose in each of the last seven days, if they did. Oldest first.
	Nights []Sample `json:"nights,omitempty"`

	// Light is what the port's module received when it was first seen.
	Light *Light `json:"light,omitempty"`
}

// A Light is the power that a module received on each lane, in dBm.
type Light struct {
	Time    time.Time `json:"time"`
	Serial  string    `json:"serial,omitempty"`
	Far     string    `json:"far_serial,omitempty"` // of the module that sent it
	RxPower []float64 `json:"rx_power_dbm"`

	// Slots are the module's own numbers for those lanes. Which of them are the
	// link's is asked only where a fault is suspected, so lights are compared by slot.
	Slots []int `json:"slots"`
}

// At returns the power in one of the module's slots, if l has it.
func (l Light) At(slot int) (dBm float64, known bool) {
	i := slices.Index(l.Slots, slot)
	if i < 0 || i >= len(l.RxPower) {
		return 0, false
	}
	return l.RxPower[i], true
}

// NightlyCounters are those whose increase is kept for each night: the errors that a healthy fabric does not have.
const NightlyCounters = pma.Errors &^ (1<<pma.PortRcvSwitchRelayErrors | 1<<pma.VL15Dropped)

// Nightly sweeps do not start on the dot, so these are a little under one day and seven days.
const (
	Night = 20 * time.Hour
	Week  = 7*24*time.Hour - 4*time.Hour
)

// Nights returns, in a new slice, the port's [Past.Nights] with the increases that s itself shows.
func (s *Snapshot) Nights(id discover.PortID) []Sample {
	r := s.Readings[id]
	if r == nil {
		return nil
	}
	nights := lists.Filter(s.Prior.Past[id].Nights, func(old Sample) bool { return s.Time.Sub(old.Time).Abs() < Week })
	p := s.Fabric.Port(id)
	rose := sinceNewest(s.samples(id), Sample{Time: s.Time, Values: r.Values, Down: p != nil && p.State == smp.Down})
	if rose.Nonzero() == 0 {
		return nights
	}
	if len(nights) == 0 || s.Time.Sub(nights[len(nights)-1].Time).Abs() >= Night {
		nights = append(nights, Sample{Time: s.Time})
	}
	tonight := &nights[len(nights)-1]
	for c := range rose.Nonzero().Each() {
		earlier, _ := tonight.Values.Get(c)
		more, _ := rose.Get(c)
		judged, _ := s.Change(id, c)
		tonight.Peak.Put(c, max(tonight.PeakOf(c), judged.Increase), false)
		tonight.Values.Put(c, earlier+more, false)
	}
	return nights
}

// LastDay returns about how far a counter rose in the last 24 hours, over all the runs that read it.
func (s *Snapshot) LastDay(id discover.PortID, c pma.Counter) (sum float64) {
	for _, old := range s.Nights(id) {
		n, _ := old.Values.Get(c)
		// A night that began earlier counts by the part of it that is within the day.
		share := min(max(1-(s.Time.Sub(old.Time)-24*time.Hour).Hours()/Night.Hours(), 0), 1)
		if s.Time.Sub(old.Time) >= Night { // Its first run's share came before it began.
			n -= min(n, old.PeakOf(c))
		}
		sum += share * float64(n)
	}
	return sum
}

// PeakOf returns the greatest increase of c that one run judged in a night.
func (s Sample) PeakOf(c pma.Counter) uint64 {
	peak, known := s.Peak.Get(c)
	if !known { // Earlier releases kept only the sum.
		peak, _ = s.Values.Get(c)
	}
	return peak
}

// sinceNewest returns how far the nightly counters rose from the newest of samples to next.
func sinceNewest(samples []Sample, next Sample) (rose pma.Values) {
	left := next.Values.Known() & NightlyCounters
	for i, old := range slices.Backward(samples) {
		for c := range (left & old.Values.Known() & (next.Values.Nonzero() | old.Erased.Nonzero())).Each() {
			// The drops that a port counts after a reset are mostly those of booting.
			if change, _ := measure(samples[i:], next, c); change.Increase > 0 && (c != pma.LinkDownedCounter || !change.Cleared) {
				rose.Put(c, change.Increase, false)
			}
		}
		left &^= old.Values.Known()
	}
	if rose.Nonzero().Has(pma.PortXmitDiscards) && wentDown(samples[len(samples)-1], next) {
		return rose.Only(^pma.Of(pma.PortXmitDiscards))
	}
	return rose
}

// wentDown reports whether a link was down between two samples, which discards the packets in flight.
func wentDown(old, next Sample) bool {
	drops, _ := measure([]Sample{old}, next, pma.LinkDownedCounter)
	return old.Down || next.Down || drops.Increase > 0 || drops.Cleared
}

// FirstLight returns what p's module received when it was first seen, if that
// can be compared with what it receives now.
func (s *Snapshot) FirstLight(p *discover.Port) (first, now Light, ok bool) {
	then, present := s.Prior.Past[p.ID()].Light, s.Light(p)
	if then == nil || present == nil || !then.samePath(*present) {
		return Light{}, Light{}, false
	}
	return *then, *present, true
}

// Light returns the power that p receives. It is nil if the link is down, when low light says nothing of wear,
// and for a dump, whose powers come in steps as large as the fall that is looked for.
func (s *Snapshot) Light(p *discover.Port) *Light {
	r := s.Reading(p)
	if r == nil || r.PHY == nil || r.PHY.Module == nil || !p.Cabled() || s.Origin == FromDump {
		return nil
	}
	m := r.PHY.Module
	light := &Light{Time: s.Time, Serial: m.Serial, RxPower: m.RxPower().Values, Slots: m.Slots}
	if m.RxSlots != nil {
		light.Slots = m.RxSlots
	}
	if len(light.RxPower) == 0 || len(light.RxPower) != len(light.Slots) {
		return nil
	}
	if far := s.Reading(p.Peer); far != nil && far.PHY != nil && far.PHY.Module != nil {
		light.Far = far.PHY.Module.Serial
	}
	return light
}

// samePath reports whether the same modules sent and received both lights, as far as is known.
func (l Light) samePath(other Light) bool {
	return l.Serial == other.Serial && (l.Far == other.Far || l.Far == "" || other.Far == "")
}

// firstLight returns the light to remember, given the one so far and the present one. Either may be nil.
func firstLight(then, now *Light) *Light {
	if now == nil || then != nil && then.samePath(*now) {
		return then
	}
	return now
}

// setPast stores a port's past, or deletes the entry if the past is empty.
func (p *Prior) setPast(id discover.PortID, past Past) {
	switch {
	case len(past.Nights) == 0 && past.Light == nil:
		delete(p.Past, id)
	case p.Past == nil:
		p.Past = map[discover.PortID]Past{id: past}
	default:
		p.Past[id] = past
	}
}
