package health

import (
	"context"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/internal/limits"
)

// Rising returns, by port, the counters that would pass a limit for an hour if
// they went on as they have since their baseline. [Judge] never extrapolates,
// but a cable that is being watched after a repair gets no benefit of the doubt.
func Rising(s *sweep.Snapshot, t *Thresholds) map[discover.PortID]pma.Set {
	pass := newPass(context.Background(), s, t)
	rising := map[discover.PortID]pma.Set{}
	for p, r := range pass.readings() {
		for c := range (pass.limits.Limited(p) & r.Values.Nonzero() &^ pma.FEC).Each() {
			change, _ := s.Change(p.ID(), c)
			hours := s.Time.Sub(change.Since).Hours()
			rules := pass.limits.Rules(p).Counters[c]
			rates := rules[limits.PerHour]
			if !rates.Limited() && linkErrors.Has(c) {
				rates = rules[limits.Increase] // With no hourly limit, the limit for a sweep serves as one.
			}
			for _, limit := range rates {
				if limit.On && change.Increase > 0 && float64(change.Increase) > limit.Value*hours {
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
	pass := newPass(context.Background(), s, t)
	undecided := map[discover.PortID]bool{}
	for p := range pass.readings() {
		passed, ok := s.BitErrors(p.ID())
		if !ok {
			continue
		}
		for _, rate := range errorRates {
			errors := rate.errors(passed)
			severity, _ := exceeded(pass.limits.Rules(p).PHY[rate.limit], passed.Rate(errors))
			if severity != OK && errors < sweep.FewestBitErrors {
				undecided[p.ID()] = true
			}
		}
	}
	return undecided
}
