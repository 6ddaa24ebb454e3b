package store

import (
	"maps"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep"
)

// A clear or a restart may erase errors before a full sweep counts them, so other runs keep what they saw.

// sightings are the errors that the runs of one folder have seen.
type sightings struct {
	latest samplesByPort // of the ports that had any
	erased samplesByPort
}

func sightingsOf(f *folder) sightings {
	seen := sightings{samplesByPort{}, f.erased}
	for id, samples := range f.prior.Samples {
		if n := len(samples); n > 0 && (samples[n-1].Values.Nonzero()&recorded != 0 || !f.erased[id].Time.IsZero()) {
			seen.latest[id] = samples[n-1]
		}
	}
	return seen
}

// AddErased returns s as a whole sweep is to judge it. Errors that other runs saw,
// and that have been cleared since, count towards its increases.
func (m *Memory) AddErased(s *sweep.Snapshot) *sweep.Snapshot {
	most := map[discover.PortID]pma.Values{} // Two folders may have seen the same errors.
	for _, seen := range m.sightings {
		for id, latest := range seen.latest {
			r, own := s.Readings[id], s.Prior.Samples[id]
			if r == nil || len(own) == 0 || !latest.Time.After(newest(own)) || latest.Time.After(s.Time) {
				continue
			}
			erased := fallen(latest.Values, r.Values)
			if earlier := seen.erased[id]; earlier.Time.After(newest(own)) {
				// After a journalled clear the baseline is zero, and says nothing of earlier errors.
				erased = combine(erased, earlier.Values.Only(^own[len(own)-1].Erased.Known()), sum)
			}
			if erased.Nonzero() != 0 {
				most[id] = combine(most[id], erased, func(a, b uint64) uint64 { return max(a, b) })
			}
		}
	}
	if len(most) == 0 {
		return s
	}
	var clears []sweep.Clear
	for id, erased := range most {
		clears = append(clears, sweep.Clear{Port: id, Counters: erased.Known(), Unjudged: erased})
	}
	completed := *s
	completed.Prior.Apply(clears...)
	return &completed
}

// countedBy returns the erased values whose port a full sweep has read since.
func (erased samplesByPort) countedBy(sweeps *folder) map[discover.PortID]time.Time {
	counted := map[discover.PortID]time.Time{}
	for id, sample := range erased {
		if !sample.Time.After(newest(sweeps.prior.Samples[id])) {
			counted[id] = sample.Time
		}
	}
	return counted
}

// update drops what has been counted, and adds the values that s finds erased.
func (erased samplesByPort) update(s *sweep.Snapshot, counted map[discover.PortID]time.Time, skip func(discover.PortID) bool) {
	maps.DeleteFunc(erased, func(id discover.PortID, sample sweep.Sample) bool { return sample.Time.Equal(counted[id]) })
	for id, r := range s.Readings {
		samples := s.Prior.Samples[id]
		if len(samples) == 0 {
			continue
		}
		if values := fallen(samples[len(samples)-1].Values, r.Values); values.Nonzero() != 0 && !skip(id) {
			erased[id] = sweep.Sample{Time: s.Time, Values: combine(erased[id].Values, values, sum)}
		}
	}
}

// fallen returns those of the earlier values that have been cleared since.
func fallen(earlier, later pma.Values) pma.Values {
	return earlier.Only(sweep.Fallen(earlier, later) & recorded)
}

func sum(a, b uint64) uint64 { return a + b }

func combine(a, b pma.Values, how func(a, b uint64) uint64) (both pma.Values) {
	for c := range (a.Known() | b.Known()).Each() {
		first, _ := a.Get(c)
		second, _ := b.Get(c)
		both.Put(c, how(first, second), false)
	}
	return both
}
