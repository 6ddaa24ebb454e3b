package health

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// blinding are the counters without which a job's cable cannot be vouched for.
const blinding pma.Set = 1<<pma.SymbolErrorCounter | 1<<pma.PortRcvErrors | 1<<pma.LinkErrorRecoveryCounter

// Tripped returns the counters of s that are stuck or over a limit, by port:
// those of which [Judge] makes a counter or saturated finding above Info.
func Tripped(s *sweep.Snapshot, t *Thresholds) map[discover.PortID]pma.Set {
	j := newJudge(s, t)
	j.unadvised = true
	for p := range s.Fabric.Ports() {
		if r := s.Reading(p); r != nil {
			j.checkCounters(p, r)
		}
	}
	tripped := map[discover.PortID]pma.Set{}
	for _, f := range j.Findings {
		if f.Severity > Info && f.Check != CheckFEC {
			tripped[f.At.ID()] |= pma.Of(*f.Counter)
		}
	}
	return tripped
}

// checkCounters judges one port, and reports whether someone has cleared it.
func (j *judge) checkCounters(p *discover.Port, r *sweep.Reading) (cleared bool) {
	// A counter that is zero matters only if it has fallen.
	moved := r.Values.Nonzero()
	for _, sample := range j.Prior.Samples[p.ID()] {
		moved |= sample.Values.Nonzero()
	}
	for c := range (r.Values.Known() & moved & limitable).Each() {
		limits := j.rules(p).counters[c]
		if !limits.limited() {
			continue
		}
		change, hasBaseline := j.Change(p.ID(), c)
		cleared = cleared || change.Cleared
		if !r.Values.Nonzero().Has(c) {
			continue
		}
		first := len(j.Findings)
		if c != pma.PortXmitDiscards || !j.wentDown(p) {
			j.checkLimits(p, r, c, limits, change, hasBaseline)
		}
		if r.Values.Stuck().Has(c) {
			j.reportStuck(p, r, c)
		}
		for i := first; i < len(j.Findings) && !j.HadCable(p.ID()); i++ {
			j.Findings[i].Severity = Info
		}
	}
	return cleared
}

// wentDown reports whether p's link is down or has been since the baseline,
// which discards whatever was on its way.
func (j *judge) wentDown(p *discover.Port) bool {
	for _, end := range []*discover.Port{p, cmp.Or(p.Peer, p)} {
		if change, _ := j.Change(end.ID(), pma.LinkDownedCounter); change.Increase > 0 {
			return true
		}
	}
	return p.State == smp.Down
}

func (j *judge) checkLimits(p *discover.Port, r *sweep.Reading, c pma.Counter, limits counterLimits, change sweep.Change, hasBaseline bool) {
	value, _ := r.Values.Get(c)
	elapsed := j.Time.Sub(change.Since)
	rate := float64(change.Increase) / max(elapsed.Hours(), 1) // never extrapolated
	measured := [3]float64{total: float64(value), increase: float64(change.Increase), perHour: rate}
	applies := [3]bool{total: !hasBaseline || change.Weak, increase: hasBaseline, perHour: hasBaseline}
	stuck := r.Values.Stuck().Has(c)

	for _, level := range []int{1, 0} {
		for _, m := range []measure{perHour, increase, total} {
			limit := limits[m][level]
			// A counter that has run into its ceiling may have passed any limit above it.
			beyondReach := stuck && limit.value >= float64(value) && measured[m] > 0
			if !limit.on || !applies[m] || measured[m] <= limit.value && !beyondReach {
				continue
			}
			atLeast := map[bool]string{true: "at least "}
			message := fmt.Sprintf("%v is %s%d on %v (limit %s)", c, atLeast[stuck], value, p, formatNumber(limit.value))
			if m != total {
				message = fmt.Sprintf("%v rose by %s%d in %s on %v (limit %s%s)", c, atLeast[change.AtLeast], change.Increase, span(elapsed), p,
					formatNumber(limit.value), map[measure]string{perHour: " an hour"}[m])
			}
			f := about(p, levels[level], CheckCounter, "%s%s", message, downSuffix(p))
			f.Counter, f.Value, f.Limit = &c, &value, &limit.value
			if hasBaseline {
				f.Increase, f.PerHour = &change.Increase, new(math.Round(rate*100)/100)
			}
			switch c {
			case pma.FECUncorrectableBlocks:
				f.Check = CheckFEC
			case pma.PortRcvRemotePhysicalErrors:
				f.Hosts = nil // the damage was done on another cable
			}
			j.add(f, diagnose(c, r.Values))
			return
		}
	}
}

func downSuffix(p *discover.Port) string {
	if p.State == smp.Down {
		return ", which is now down"
	}
	return ""
}

// span gives a duration to the precision that a reader cares for.
func span(d time.Duration) string {
	switch {
	case d < 2*time.Minute:
		return fmt.Sprintf("%.0f s", max(d.Seconds(), 1))
	case d < 2*time.Hour:
		return fmt.Sprintf("%.0f min", d.Minutes())
	case d < 72*time.Hour:
		return fmt.Sprintf("%.0f h", d.Hours())
	}
	return fmt.Sprintf("%.0f days", d.Hours()/24)
}

func (j *judge) reportStuck(p *discover.Port, r *sweep.Reading, c pma.Counter) {
	value, _ := r.Values.Get(c)
	f := about(p, Warning, CheckSaturated, "%v is stuck at %d on %v and can show no new errors", c, value, p)
	f.Counter, f.Value = &c, &value
	a := advice{"The counter has reached its maximum; the errors may be old or still going on.", "Clear it and watch whether they return:", "recheck"}
	switch {
	case j.qualifying && blinding.Has(c):
		f.Severity = Critical
	case c == pma.FECUncorrectableBlocks:
		f.Check, a.action, a.command = CheckFEC, "Reset the port's FEC counters with the vendor's tools.", ""
	}
	j.add(f, a)
}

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
	for p := range j.Fabric.Ports() {
		if r := j.Reading(p); r != nil && p.Cabled() && j.Wanted&pma.Traffic != 0 {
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
		if f.Counter, f.Value, f.Rank = new(pma.PortXmitWait), &value, rank+1; w.recent {
			f.Message, f.Increase = fmt.Sprintf("congestion rank %d: PortXmitWait rose by %d on %v", rank+1, w.ticks, w.port), &w.ticks
		}
		if share, ok := j.Utilisation(w.port); ok {
			f.Message += fmt.Sprintf(", which sent at %.0f%% of its rate", 100*share)
		}
		j.add(f, counterAdvice[pma.PortXmitWait])
	}
}
