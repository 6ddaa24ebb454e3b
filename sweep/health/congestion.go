package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/pma"
)

// rankCongestion lists the ports that waited longest to send. PortXmitWait
// counts ticks of no known length, so it ranks links and measures nothing.
func (j *judge) rankCongestion() {
	const most = 10
	type wait struct {
		port   *discover.Port
		ticks  uint64
		recent bool
	}
	var waits []wait
	for p, r := range j.readings() {
		if p.Cabled() && j.Wanted&pma.Traffic != 0 {
			w := wait{port: p}
			w.ticks, _ = r.Values.Get(pma.PortXmitWait)
			if change, ok := j.Change(p.ID(), pma.PortXmitWait); ok {
				w.ticks, w.recent = change.Increase, true
			}
			if w.ticks > 0 {
				waits = append(waits, w)
			}
		}
	}
	// Increases and lifetime totals cannot be ranked together.
	if slices.ContainsFunc(waits, func(w wait) bool { return w.recent }) {
		waits = slices.DeleteFunc(waits, func(w wait) bool { return !w.recent })
	}
	slices.SortStableFunc(waits, func(a, b wait) int { return cmp.Compare(b.ticks, a.ticks) })
	for rank, w := range waits[:min(len(waits), most)] {
		value, _ := j.Reading(w.port).Values.Get(pma.PortXmitWait)
		f := about(w.port, Info, CheckCongestion, "congestion rank %d: PortXmitWait is %d on %v", rank+1, w.ticks, w.port)
		f.Counter, f.Value, f.Rank = new(pma.PortXmitWait), &value, rank+1
		if w.recent {
			f.Message = fmt.Sprintf("congestion rank %d: PortXmitWait rose by %d on %v", rank+1, w.ticks, w.port)
			f.Increase = &w.ticks
		}
		if share, ok := j.Utilisation(w.port); ok {
			f.Message += fmt.Sprintf(", which sent at %.0f%% of its rate", 100*share)
		}
		j.add(f, counterAdvice[pma.PortXmitWait])
	}
}
