package health

import (
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep"
)

// CheckChronic finds errors that stay under each night's limit, but not under it in sum.
const CheckChronic Check = "chronic"

// mostNights is the least number that is most of seven.
const mostNights = 4

// cableErrors are the counters that a cable itself raises.
const cableErrors pma.Set = 1<<pma.SymbolErrorCounter | 1<<pma.LinkErrorRecoveryCounter | 1<<pma.LinkDownedCounter |
	1<<pma.PortRcvErrors | 1<<pma.LocalLinkIntegrityErrors | 1<<pma.ExcessiveBufferOverrunErrors

// A leak is what a counter did on the nights on which it stayed within its limit.
type leak struct {
	nights int
	sum    uint64
}

func leakOf(nights []sweep.Sample, c pma.Counter, limit float64) (l leak) {
	for _, night := range nights {
		// A night over the limit was a finding of its own.
		if n, _ := night.Values.Get(c); n > 0 && float64(n) <= limit {
			l.nights++
			l.sum += n
		}
	}
	return l
}

// checkChronic finds the counters that rise on most nights, each time by too little to be reported.
func (j *judge) checkChronic() {
	reported := map[discover.PortID]pma.Set{}
	for _, f := range j.Findings {
		if f.Check == CheckCounter {
			reported[f.At.ID()] |= pma.Of(*f.Counter)
		}
	}
	var deviceAt map[discover.PortID]*device // built on first use
	for p, r := range j.readings() {
		if j.Prior.Samples[p.ID()] == nil {
			continue
		}
		// A leak that has become a flood has not resolved.
		counters := r.Values.Known() & sweep.Leaky &^ reported[p.ID()]
		j.checkedCounters(CheckChronic, p, counters)
		if len(j.Prior.Past[p.ID()].Nights) < mostNights-1 || !p.Cabled() {
			continue
		}
		nights := j.Nights(p.ID())
		for c := range counters.Each() {
			limit := j.rules(p).counters[c][increase][0]
			l := leakOf(nights, c, limit.value)
			if !limit.on || l.nights < mostNights || float64(l.sum) <= limit.value {
				continue
			}
			if c == pma.LinkDownedCounter {
				if deviceAt == nil {
					deviceAt = byPort(j.devices())
				}
				if p.Peer == nil || reported[p.Peer.ID()].Has(c) || !j.dropsAlone(p, deviceAt) {
					continue
				}
				reported[p.ID()] |= pma.Of(c) // Both ends count a drop.
			}
			f := about(p, Warning, CheckChronic, "%v rose on %d of the last 7 nights on %v, by %d in all (limit %s a night)",
				c, l.nights, p, l.sum, formatNumber(limit.value))
			value, _ := r.Values.Get(c)
			f.Counter, f.Value, f.Increase, f.Limit = &c, &value, &l.sum, &limit.value
			a := badCable("A marginal cable or optic, which stays under each night's limit.")
			if !cableErrors.Has(c) {
				a, f.Hosts = counterAdvice[c], nil
			}
			j.add(f, a)
		}
	}
}

func byPort(devices []*device) map[discover.PortID]*device {
	at := map[discover.PortID]*device{}
	for _, d := range devices {
		for _, p := range d.links {
			at[p.ID()] = d
		}
	}
	return at
}

// dropsAlone reports whether both devices on p's cable have another link that
// stays up on most nights. Otherwise the drops may be nightly restarts.
func (j *judge) dropsAlone(p *discover.Port, deviceAt map[discover.PortID]*device) bool {
	steady := func(link *discover.Port) bool {
		return !slices.ContainsFunc(endsOf(link), func(id discover.PortID) bool {
			return j.Readings[id] == nil || leakOf(j.Nights(id), pma.LinkDownedCounter, float64(pma.LinkDownedCounter.Max())).nights >= mostNights
		})
	}
	for _, id := range endsOf(p) {
		if d := deviceAt[id]; d == nil || !slices.ContainsFunc(d.links, steady) {
			return false
		}
	}
	return true
}
