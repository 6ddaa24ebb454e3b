package store

import (
	"maps"
	"path/filepath"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep"
)

// Corroborate returns s as a Keeper is to judge it. Errors that guests saw, and
// that someone has cleared since, count towards its increases.
func (m *Memory) Corroborate(s *sweep.Snapshot) *sweep.Snapshot {
	if m.role != Keeper {
		return s
	}
	guests, err := loadLedger(filepath.Join(m.dir, guestFolder))
	if err != nil {
		return s // They will say themselves that it is damaged.
	}
	var clears []sweep.Clear
	for id, samples := range guests.prior.Samples {
		r, own := s.Readings[id], s.Prior.Samples[id]
		if r == nil || len(own) == 0 || !newest(samples).After(newest(own)) || newest(samples).After(s.Time) {
			continue
		}
		erased := fallen(samples[len(samples)-1].Values, r.Values)
		if earlier := guests.witnessed[id]; earlier.Time.After(newest(own)) {
			// After a clear on record the baseline is zero, and says nothing of what came before.
			erased = sum(erased, earlier.Values.Only(^own[len(own)-1].Erased.Known()))
		}
		if erased.Nonzero() != 0 {
			clears = append(clears, sweep.Clear{Port: id, Counters: erased.Known(), Unjudged: erased})
		}
	}
	if clears == nil {
		return s
	}
	corroborated := *s
	corroborated.Prior.Apply(clears...)
	return &corroborated
}

// witness keeps in the guests' ledger the values that s found erased, for the
// next whole sweep. The guests' own baselines forget them.
func (m *Memory) witness(l *ledger, s *sweep.Snapshot) {
	maps.DeleteFunc(l.witnessed, func(id discover.PortID, seen sweep.Sample) bool {
		return !seen.Time.After(newest(m.sweeps.prior.Samples[id]))
	})
	for id, r := range s.Readings {
		samples := s.Prior.Samples[id]
		if len(samples) == 0 || m.sweeps.prior.Samples[id] == nil || m.overtaken(l, id) {
			continue
		}
		if erased := fallen(samples[len(samples)-1].Values, r.Values); erased.Nonzero() != 0 {
			l.witnessed[id] = sweep.Sample{Time: s.Time, Values: sum(l.witnessed[id].Values, erased)}
		}
	}
}

// fallen returns those of the earlier values that have been cleared since.
func fallen(earlier, later pma.Values) pma.Values {
	var fell pma.Set
	for c := range (earlier.Nonzero() & recorded & later.Known() &^ later.Stuck()).Each() {
		then, _ := earlier.Get(c)
		if now, _ := later.Get(c); now < then {
			fell |= pma.Of(c)
		}
	}
	return earlier.Only(fell)
}

func sum(a, b pma.Values) (total pma.Values) {
	for c := range (a.Known() | b.Known()).Each() {
		first, _ := a.Get(c)
		second, _ := b.Get(c)
		total.Put(c, first+second, false)
	}
	return total
}
