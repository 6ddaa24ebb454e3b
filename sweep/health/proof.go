package health

import (
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep"
)

// A finding about errors ends only on proof: a time in which its old rate would have brought
// about ten more, and in which few came, on a link that was up and in use.
const (
	provingEvents = 10         // with so many expected, the chance of two or fewer is 1 in 360
	provingWeek   = sweep.Week // always suffices
	// leastData is far more than management packets alone bring in a night, in words of four bytes.
	leastData = 10e6 / 4
)

// eventsPerHour returns the rate at which a finding's errors came, or 0 if it was never measured.
func (f Finding) eventsPerHour() float64 {
	switch {
	case f.PerHour != nil:
		return *f.PerHour
	case f.Check == CheckChronic && f.Increase != nil:
		return float64(*f.Increase) / (7 * 24)
	}
	return 0
}

// TimeToProve returns how long f's errors must stay away to show that they have ended,
// or 0 if their rate is not known.
func (f Finding) TimeToProve() time.Duration {
	rate := f.eventsPerHour()
	if rate == 0 {
		return 0
	}
	return time.Duration(min(provingEvents/rate, provingWeek.Hours()) * float64(time.Hour))
}

// few returns the most events in an interval that are clearly fewer than f's rate would bring.
func (f Finding) few(interval time.Duration) float64 { return f.eventsPerHour() * interval.Hours() / 5 }

// prove answers for an open finding, given the events of a usable interval that began at since.
func prove(pass *Pass, o Open, since time.Time, events float64) Answer {
	f, now := o.Finding, pass.Time
	if now.Sub(later(o.LastSeen, o.Erased)) >= provingWeek {
		return Gone
	}
	needed := f.TimeToProve()
	if needed > 0 && events > f.few(now.Sub(since)) {
		return Recurred
	}
	cleanSince := later(o.LastSeen, o.Recurred)
	if since.Before(cleanSince) {
		cleanSince = since
	}
	// Sweeps do not start on the dot.
	if now.Sub(later(cleanSince, o.Erased)) >= needed-needed/20 {
		return Gone
	}
	return NotProved
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// recheckCount answers for a counter of p that is within its limits.
func recheckCount(pass *Pass, p *discover.Port, o Open) Answer {
	c := *o.Finding.Counter
	change, measured := pass.Change(p.ID(), c)
	value, _ := pass.Reading(p).Values.Get(c)
	fell := change.Cleared || !measured && o.Erased.IsZero() && o.Finding.Value != nil && value < *o.Finding.Value
	minAge := pass.Prior.MinAge
	longEnough := measured && pass.Time.Sub(change.Since) >= minAge && !change.Since.Before(o.Erased.Add(-minAge/4))
	// A counter that is cleared every night and grows back to the same value looks like one that stands still.
	mayHaveRegrown := float64(value) > o.Finding.few(pass.Time.Sub(change.Since))
	switch {
	case o.Mended:
		return Gone
	case fell || mayHaveRegrown && (pass.MayBeReset(p.ID()) || fabricWasCleared.of(pass)):
		if wentDown(pass, p) { // A restart does not come every night, as another tool's clear may.
			return Interrupted
		}
		return JustErased
	case change.AtLeast && change.Increase == 0: // It is stuck, which is a finding of its own.
		return CannotTell
	case change.AtLeast || change.WasDown || change.Stepped || o.Erased.After(pass.Time),
		!measured && pass.Prior.Samples[p.ID()] != nil: // as when the 64-bit counter has taken over from a full one
		return Interrupted
	case !longEnough && o.Erased.IsZero():
		return CannotTell
	case !longEnough, mayHaveRegrown && o.Finding.eventsPerHour() > 0 && pass.Time.Sub(o.Cleared) < provingWeek:
		return NotProved
	case c == pma.PortXmitDiscards && wentDown(pass, p), o.Finding.eventsPerHour() > 0 && wasIdle(pass, p, c):
		return Interrupted
	case c == pma.LinkDownedCounter:
		change.Increase = unexplainedDrops(pass, p, change.Increase)
	}
	return prove(pass, o, change.Since, float64(change.Increase))
}

// fabricWasCleared reports whether errors fell on several devices that did not restart, and on a quarter
// of the ports that had any. A tool that does that has cleared them all, and the others have grown back.
var fabricWasCleared = shared(func(pass *Pass) bool {
	had, fell, devices := 0, 0, map[mad.GUID]bool{}
	for p, r := range pass.readings() {
		samples := pass.Prior.Samples[p.ID()]
		if len(samples) == 0 || samples[len(samples)-1].Values.Nonzero()&pma.Errors&^pma.Of(pma.LinkDownedCounter) == 0 || wentDown(pass, p) {
			continue
		}
		if had++; sweep.Fallen(samples[len(samples)-1].Values, r.Values)&pma.Errors != 0 {
			fell++
			devices[p.Node.GUID] = true
		}
	}
	return len(devices) > 1 && 4*fell >= had
})

// wasIdle reports whether c counts packets, and p is known to have had next to none.
func wasIdle(pass *Pass, p *discover.Port, c pma.Counter) bool {
	data, needed := DataFor(c)
	change, measured := pass.Change(p.ID(), data)
	total, _ := pass.Reading(p).Values.Get(data)
	// A port with such errors has had packets, so a total of zero shows only that it does not count them.
	return needed && measured && total > 0 && !change.AtLeast && change.Increase < leastData
}

// DataFor returns the traffic counter of the direction in which c needs packets, if it needs any.
func DataFor(c pma.Counter) (data pma.Counter, needed bool) {
	if sweep.NeedXmitPackets.Has(c) {
		return pma.PortXmitData, true
	}
	return pma.PortRcvData, sweep.NeedRcvPackets.Has(c)
}
