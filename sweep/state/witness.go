package state

import (
	"path/filepath"

	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep"
)

// Corroborate returns s as a Keeper is to judge it. Errors that a guest last saw,
// and that someone has cleared since, count towards its increases.
func (m *Memory) Corroborate(s *sweep.Snapshot) *sweep.Snapshot {
	if m.role != Keeper {
		return s
	}
	guests, err := sweep.LoadPrior(filepath.Join(m.dir, guestFolder, baselineFile))
	if err != nil {
		return s // There are none, or they will say themselves that it is damaged.
	}
	var clears []sweep.Clear
	for id, samples := range guests.Samples {
		r, own := s.Readings[id], s.Prior.Samples[id]
		if r == nil || len(samples) == 0 || !newest(samples).After(newest(own)) || newest(samples).After(s.Time) {
			continue
		}
		seen := samples[len(samples)-1].Values
		var fell pma.Set
		for c := range (seen.Nonzero() & recorded & r.Values.Known() &^ r.Values.Stuck()).Each() {
			then, _ := seen.Get(c)
			if now, _ := r.Values.Get(c); now < then {
				fell |= pma.Of(c)
			}
		}
		if fell != 0 {
			clears = append(clears, sweep.Clear{Port: id, Counters: fell, Unjudged: seen.Only(fell)})
		}
	}
	if clears == nil {
		return s
	}
	corroborated := *s
	corroborated.Prior.Apply(clears...)
	return &corroborated
}
