package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/pma"
)

func ranksCongestion(pass *Pass) bool { return pass.Wanted&pma.Traffic != 0 && !pass.Unranked }

// rankCongestion lists the ports that waited longest to send. It needs only
// one reading, and no unit, so it also serves where no root can be found.
func rankCongestion(pass *Pass) {
	if !ranksCongestion(pass) {
		return
	}
	const most = 10
	type wait struct {
		port    *discover.Port
		ticks   uint64
		recent  bool
		atLeast bool // the 32-bit counter filled up
	}
	var waits []wait
	for p, r := range pass.readings() {
		if p.Cabled() {
			w := wait{port: p, atLeast: r.Values.Stuck().Has(pma.PortXmitWait)}
			w.ticks, _ = r.Values.Get(pma.PortXmitWait)
			if change, ok := pass.Change(p.ID(), pma.PortXmitWait); ok {
				w.ticks, w.recent, w.atLeast = change.Increase, true, change.AtLeast
				if w.atLeast {
					w.ticks = max(w.ticks, pass.WaitedSince(p.ID(), change.Since))
				}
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
		value, _ := pass.Reading(w.port).Values.Get(pma.PortXmitWait)
		verb := "is"
		d := onCable(w.port, Info, counterAdvice[pma.PortXmitWait])
		d.Counter, d.Value, d.Rank = new(pma.PortXmitWait), &value, rank+1
		if w.recent {
			verb, d.Increase = "rose by", &w.ticks
		}
		if w.atLeast {
			verb += " at least"
		}
		d.Wording.Brief = fmt.Sprintf("congestion rank %d: PortXmitWait %s %d", rank+1, verb, w.ticks)
		d.Message = fmt.Sprint(d.Wording.Brief, " on ", w.port)
		if share, ok := pass.Utilisation(w.port); ok {
			d.Message += fmt.Sprintf(", which sent at %.0f%% of its rate", 100*share)
			d.Wording.Brief += fmt.Sprintf(", sending at %.0f%% of its rate", 100*share)
		}
		pass.report(d)
	}
}
