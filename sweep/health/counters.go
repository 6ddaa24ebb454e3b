package health

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// essential are the counters without which a job's cable cannot be vouched for.
const essential pma.Set = 1<<pma.SymbolErrorCounter | 1<<pma.PortRcvErrors | 1<<pma.LinkErrorRecoveryCounter

// Tripped returns the counters of s that are stuck or over a limit, by port:
// those of which [Judge] makes a counter or saturated finding above Info.
func Tripped(s *sweep.Snapshot, t *Thresholds) map[discover.PortID]pma.Set {
	tripped := map[discover.PortID]pma.Set{}
	if !anyCount(s) {
		return tripped
	}
	j := newJudge(context.Background(), s, t)
	j.findingsOnly = true
	j.checkCounters()
	j.checkSaturated()
	for _, f := range j.Findings {
		if f.Severity > Info {
			tripped[f.At.ID()] |= pma.Of(*f.Counter)
		}
	}
	return tripped
}

// anyCount reports whether s has a counter that could be over a limit.
func anyCount(s *sweep.Snapshot) bool {
	for _, r := range s.Readings {
		if r.Values.Nonzero()&limitable != 0 {
			return true
		}
	}
	return false
}

// checkCounters holds each port's counters against their limits.
func (j *judge) checkCounters() {
	const counters = limitable &^ pma.FEC
	var cleared []*discover.Port
	restarted := j.findRestarts()
	for p, r := range j.readings() {
		judged := j.limitedOn(p, r.Values.Known()&counters)
		moved := r.Values.Nonzero()
		for _, sample := range j.Prior.Samples[p.ID()] {
			moved |= sample.Erased.Nonzero()
		}
		if moved.Has(pma.PortXmitDiscards) && j.wentDown(p) {
			judged &^= pma.Of(pma.PortXmitDiscards)
		}
		j.checkedCounters(CheckCounter, p, judged)
		for c := range (moved & judged).Each() {
			j.checkLimitsBeside(restarted, CheckCounter, p, r, c)
		}
		if restarted.explained[p.ID()] == 0 && j.wasCleared(p) {
			cleared = append(cleared, p)
		}
	}
	if cleared != nil {
		j.note("Someone else cleared counters since the baseline, on %s; they are judged from zero.", words.List(cleared))
	}
}

// limitedOn returns those of the counters that have a limit on p.
func (j *judge) limitedOn(p *discover.Port, counters pma.Set) pma.Set {
	r := j.rules(p)
	limited, known := j.limited[r]
	if !known {
		limited = r.limited()
		j.limited[r] = limited
	}
	return limited & counters
}

// wasCleared reports whether a counter of p that has a limit has fallen since its baseline.
func (j *judge) wasCleared(p *discover.Port) bool {
	var wasNonzero pma.Set
	for _, sample := range j.Prior.Samples[p.ID()] {
		wasNonzero |= sample.Values.Nonzero()
	}
	for c := range j.limitedOn(p, wasNonzero&limitable).Each() {
		if change, _ := j.Change(p.ID(), c); change.Cleared {
			return true
		}
	}
	return false
}

// addIfCabled adds a finding about p's counters. Some ports count noise while
// nothing has ever been plugged in, and that is only Info.
func (j *judge) addIfCabled(p *discover.Port, f Finding, a advice) {
	if !j.HadCable(p.ID()) {
		f.Severity = Info
	}
	j.add(f, a)
}

// wentDown reports whether p's link is down or has been since the baseline,
// which discards whatever was on its way.
func (j *judge) wentDown(p *discover.Port) bool {
	for _, end := range []*discover.Port{p, cmp.Or(p.Peer, p)} {
		if change, _ := j.Change(end.ID(), pma.LinkDownedCounter); change.Increase > 0 || change.WasDown {
			return true
		}
	}
	return p.State == smp.Down
}

// checkLimits reports the most serious limit that a counter of p exceeds, if any.
func (j *judge) checkLimits(check Check, p *discover.Port, r *sweep.Reading, c pma.Counter) {
	j.checkLimitsBeside(restarts{}, check, p, r, c)
}

// checkLimitsBeside is checkLimits without the drops of the link that restarts explain.
func (j *judge) checkLimitsBeside(restarted restarts, check Check, p *discover.Port, r *sweep.Reading, c pma.Counter) {
	limits := j.rules(p).counters[c]
	value, _ := r.Values.Get(c)
	stuck := r.Values.Stuck().Has(c)
	change, hasBaseline := j.Change(p.ID(), c)
	elapsed := j.Time.Sub(change.Since)
	unexplained := change.Increase
	if c == pma.LinkDownedCounter {
		unexplained -= min(restarted.explained[p.ID()], unexplained)
	}
	rate := float64(unexplained) / max(elapsed.Hours(), 1) // never extrapolated
	measured := [3]float64{total: float64(value), increase: float64(unexplained), perHour: rate}
	applies := [3]bool{total: !hasBaseline || change.Weak, increase: hasBaseline, perHour: hasBaseline}
	// After the clock has gone back the interval is unknown, so a rate is judged only if nothing else is.
	clockWentBack := change.Stepped || elapsed < 0 && !change.Weak
	if clockWentBack && (limits[increase][0].on || limits[increase][1].on) {
		applies[perHour] = false
	}

	for _, level := range []int{1, 0} {
		for _, m := range []measure{perHour, increase, total} {
			limit := limits[m][level]
			// A counter that has run into its ceiling may have passed any limit above it.
			beyondReach := stuck && limit.value >= float64(value) && measured[m] > 0
			if !limit.on || !applies[m] || measured[m] <= limit.value && !beyondReach {
				continue
			}
			what := "is " + amount(value, stuck)
			switch {
			case m == total:
			case clockWentBack:
				what = "rose by " + amount(change.Increase, change.AtLeast) + " across a step back of the clock"
			default:
				what = "rose by " + amount(change.Increase, change.AtLeast) + " in " + span(elapsed)
			}
			bound := formatNumber(limit.value)
			if m == perHour {
				bound += " an hour"
			}
			f := about(p, levels[level], check, "%v %s on %v (limit %s)%s", c, what, p, bound, downSuffix(p))
			f.Counter, f.Value, f.Limit = &c, &value, &limit.value
			if hasBaseline {
				f.Increase, f.PerHour = &change.Increase, new(math.Round(rate*100)/100)
			}
			a := diagnose(c, r.Values)
			switch {
			case c == pma.PortRcvRemotePhysicalErrors:
				f.Hosts = nil // The damage was done on another cable.
			case c == pma.LinkDownedCounter && hasBaseline && restarted.doubtful[p.ID()]:
				f.Severity, f.Hosts = Warning, nil
				a = advice{"The other end counted no drop, so that device was probably rebooted.", "If it was not, watch for a flapping link:", "recheck"}
			}
			j.addIfCabled(p, f, a)
			return
		}
	}
}

func amount(n uint64, orMore bool) string {
	if orMore {
		return fmt.Sprint("at least ", n)
	}
	return fmt.Sprint(n)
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

// checkSaturated reports the counters that have a limit and can count no further.
func (j *judge) checkSaturated() {
	const counters = limitable &^ pma.FEC
	for p, r := range j.readings() {
		j.checkedCounters(CheckSaturated, p, j.limitedOn(p, r.Values.Known()&counters))
		for c := range j.limitedOn(p, r.Values.Stuck()&counters).Each() {
			f := aboutStuck(CheckSaturated, p, r, c)
			if j.qualifying && essential.Has(c) {
				f.Severity = Critical
			}
			// One reboot can fill this counter, so it is only to be cleared.
			if c == pma.PortXmitDiscards && r.Values.Nonzero().Has(pma.LinkDownedCounter) {
				f.Hosts = nil
				if j.qualifying {
					f.Severity = Info
				}
			}
			j.addIfCabled(p, f, advice{stuckCause, "Clear it and watch whether they return:", "recheck"})
		}
	}
}

const stuckCause = "The counter has reached its maximum; the errors may be old or still going on."

func aboutStuck(check Check, p *discover.Port, r *sweep.Reading, c pma.Counter) Finding {
	value, _ := r.Values.Get(c)
	f := about(p, Warning, check, "%v is stuck at %d on %v and can show no new errors", c, value, p)
	f.Counter, f.Value = &c, &value
	return f
}
