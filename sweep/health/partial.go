package health

import (
	"context"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/internal/limits"
)

// These functions run some of the checks, to tell a job what to read or to clear next.

// Tripped returns the counters of s that are stuck or over a limit, by port:
// those of which [Judge] makes a counter or saturated finding above Info.
func Tripped(s *sweep.Snapshot, t *Thresholds) map[discover.PortID]pma.Set {
	tripped := map[discover.PortID]pma.Set{}
	if !anyCount(s) {
		return tripped
	}
	for _, f := range alarms(s, t, only(CheckCounter, CheckSaturated)) {
		tripped[f.At.ID()] |= pma.Of(*f.Counter)
	}
	return tripped
}

// anyCount reports whether s has a counter that could be over a limit.
func anyCount(s *sweep.Snapshot) bool {
	for _, r := range s.Readings {
		if r.Values.Nonzero()&limits.Limitable != 0 {
			return true
		}
	}
	return false
}

// alarms returns the findings of some checks that are neither Info nor silenced, worst first and without advice.
func alarms(s *sweep.Snapshot, t *Thresholds, wanted func(CheckName) bool) (found []Finding) {
	for _, d := range runChecks(newPass(context.Background(), s, t), wanted) {
		if d.Severity > Info && d.Silenced == "" {
			found = append(found, d.Finding)
		}
	}
	slices.SortFunc(found, Finding.compare)
	return found
}

// Suspects returns both ends of the cables of s whose findings may be physical,
// for [sweep.Options.Suspects]. A fault that is everywhere must not cause a flood
// of queries, so they are the worst 256, or a sixteenth of all ends if that is more.
func Suspects(s *sweep.Snapshot, t *Thresholds) (suspects []discover.PortID) {
	most, listed := max(256, len(s.Readings)/16), map[discover.PortID]bool{}
	for _, f := range alarms(s, t, func(name CheckName) bool { return name.Watch() == WatchErrors || name.Watch() == WatchLink }) {
		physical := f.Metric != metricTemperature && (f.Counter == nil || (CableErrors | pma.FEC).Has(*f.Counter))
		for _, end := range []End{f.At, f.Peer} {
			if physical && end.Port != 0 && !listed[end.ID()] && len(suspects) < most {
				listed[end.ID()] = true
				suspects = append(suspects, end.ID())
			}
		}
	}
	return suspects
}
