package health

import (
	"context"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep"
)

// Rising returns, by port, the counters that would pass a limit for an hour if
// they went on as they have since their baseline. [Judge] never extrapolates,
// but a cable that is being watched after a repair gets no benefit of the doubt.
func Rising(s *sweep.Snapshot, t *Thresholds) map[discover.PortID]pma.Set {
	j := newJudge(context.Background(), s, t)
	rising := map[discover.PortID]pma.Set{}
	for p, r := range j.readings() {
		for c := range j.limitedOn(p, r.Values.Nonzero()&^pma.FEC).Each() {
			change, _ := s.Change(p.ID(), c)
			hours := s.Time.Sub(change.Since).Hours()
			limits := j.rules(p).counters[c]
			rates := limits[perHour]
			if !rates[0].on && !rates[1].on && cableErrors.Has(c) {
				rates = limits[increase] // What no sweep may find must not come within an hour.
			}
			for _, limit := range rates {
				if limit.on && change.Increase > 0 && float64(change.Increase) > limit.value*hours {
					rising[p.ID()] |= pma.Of(c)
				}
			}
		}
	}
	return rising
}

// Undecided returns the ports whose bit errors come at a rate over a limit, but
// are too few to make a finding. Only a longer wait can tell.
func Undecided(s *sweep.Snapshot, t *Thresholds) map[discover.PortID]bool {
	j := newJudge(context.Background(), s, t)
	undecided := map[discover.PortID]bool{}
	for p := range j.readings() {
		passed, ok := s.BitErrors(p.ID())
		if !ok {
			continue
		}
		for _, rate := range errorRates {
			errors := rate.errors(passed)
			severity, _ := j.rules(p).phy[rate.limit].exceeded(passed.Rate(errors))
			if severity != OK && errors < fewestErrors {
				undecided[p.ID()] = true
			}
		}
	}
	return undecided
}
