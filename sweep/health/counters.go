package health

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/internal/limits"
)

// The checks of the error counters.
const (
	CheckCounter   CheckName = "counter"
	CheckSaturated CheckName = "saturated"
)

var (
	counterCheck = Check{
		Name: CheckCounter, Harm: harmRisk, Doc: "An error counter is over a limit",
		Run: checkCounters, Recheck: recheckCounter, Watch: WatchErrors,
	}
	saturatedCheck = Check{
		Name: CheckSaturated, Doc: "An error counter is stuck at its maximum, and can show no new errors",
		Run: checkSaturated, Recheck: recheckSaturated, Watch: WatchErrors,
	}
)

// portCounters are those that these two checks judge. The fec check has the others.
const portCounters = limits.Limitable &^ pma.FEC

// essential are the counters without which nothing is known of a cable's health.
const essential pma.Set = 1<<pma.SymbolErrorCounter | 1<<pma.PortRcvErrors | 1<<pma.LinkErrorRecoveryCounter

// levels are the severities of a [limits.Pair].
var levels = [2]Severity{Warning, Critical}

// checkCounters holds each port's counters against their limits.
func checkCounters(pass *Pass) {
	var cleared []*discover.Port
	restarted := deviceRestarts.of(pass)
	for p, r := range pass.readings() {
		for c := range (countersThatMoved(pass, p, r) & judgedCounters(pass, p, r)).Each() {
			checkLimits(pass, p, c)
		}
		if restarted.explained[p.ID()] == 0 && wasCleared(pass, p) {
			cleared = append(cleared, p)
		}
	}
	if cleared != nil {
		pass.note("Someone else cleared counters since the baseline, on %s; they are judged from zero.", words.List(cleared))
	}
	if pass.Origin == sweep.FromDump {
		noteTotals(pass)
	}
}

// noteTotals says what a dump's counters can tell where they have no baseline.
func noteTotals(pass *Pass) {
	read, totals, rising := 0, 0, 0
	for p, r := range pass.readings() {
		if r.Unread != "" {
			continue
		}
		read++
		if pass.Prior.Samples[p.ID()] == nil {
			totals++
		}
		if r.Risen().Nonzero()&pass.limits.Limited(p) != 0 {
			rising++
		}
	}
	if totals == 0 {
		return
	}
	age, live := "The counters are totals of unknown age.", "The dump does not say whether they still rise."
	if totals < read {
		age = fmt.Sprintf("The baseline lacks %s, whose counters are totals of unknown age.", words.Count(totals, "port", "ports"))
	}
	if rising > 0 {
		live = fmt.Sprintf("In the %s that ibdiagnet watched, errors rose on %s.", span(pass.Watched), words.Count(rising, "port", "ports"))
	} else if pass.Watched > 0 {
		live = fmt.Sprintf("None that has a limit rose in the %s that ibdiagnet watched.", span(pass.Watched))
	}
	pass.note("%s %s", age, live)
}

// countersThatMoved returns the counters of p that are not zero, or were not when they were cleared.
func countersThatMoved(pass *Pass, p *discover.Port, r *sweep.Reading) pma.Set {
	moved := r.Values.Nonzero() | r.Risen().Nonzero()
	for _, sample := range pass.Prior.Samples[p.ID()] {
		moved |= sample.Erased.Nonzero()
	}
	return moved
}

// judgedCounters returns the counters of p that were read and have a limit.
// Discards are left out if the link was down, which discards whatever was on its way.
func judgedCounters(pass *Pass, p *discover.Port, r *sweep.Reading) pma.Set {
	judged := pass.limits.Limited(p) & r.Values.Known() & portCounters
	if countersThatMoved(pass, p, r).Has(pma.PortXmitDiscards) && wentDown(pass, p) {
		judged &^= pma.Of(pma.PortXmitDiscards)
	}
	return judged
}

// wasCleared reports whether a counter of p that has a limit has fallen since its baseline.
func wasCleared(pass *Pass, p *discover.Port) bool {
	var wasNonzero pma.Set
	for _, sample := range pass.Prior.Samples[p.ID()] {
		wasNonzero |= sample.Values.Nonzero()
	}
	for c := range (pass.limits.Limited(p) & wasNonzero).Each() {
		if change, _ := pass.Change(p.ID(), c); change.Cleared {
			return true
		}
	}
	return false
}

// wentDown reports whether p's link is down or has been since the baseline.
func wentDown(pass *Pass, p *discover.Port) bool {
	for _, id := range endsOf(p) {
		if change, _ := pass.Change(id, pma.LinkDownedCounter); change.Increase > 0 || change.WasDown {
			return true
		}
	}
	return p.State == smp.Down || slices.ContainsFunc(endsOf(p), func(id discover.PortID) bool {
		return pass.Readings[id] != nil && pass.Readings[id].Risen().Nonzero().Has(pma.LinkDownedCounter)
	})
}

// reportCounter reports a finding about p's counters. Some ports count noise while
// nothing has ever been plugged in, and that is only Info.
func reportCounter(pass *Pass, p *discover.Port, d draft) {
	if !pass.HadCable(p.ID()) {
		d.Severity, d.impact = Info, harmless
	}
	pass.report(d)
}

// checkLimits reports the most serious limit that a counter of p exceeds, if any.
// A rise that ibdiagnet saw can only make that worse, since a quiet second clears nothing.
func checkLimits(pass *Pass, p *discover.Port, c pma.Counter) {
	change, hasBaseline := pass.Change(p.ID(), c)
	d := overLimit(pass, p, c, change, hasBaseline)
	if rise, _ := pass.Reading(p).Risen().Get(c); rise > 0 {
		live := overLimit(pass, p, c, sweep.Change{Increase: rise, Since: pass.Time.Add(-pass.Watched), Weak: !hasBaseline}, true)
		if live.Severity > d.Severity || !hasBaseline {
			d = live
		}
		if d.Severity == OK {
			value, _ := pass.Reading(p).Values.Get(c)
			d = aboutCounter(pass, p, c, Info).measuring(fmt.Sprintf("%v rose by %d in %s", c, rise, span(pass.Watched)), "(within its limits)")
			d.Severity, d.Counter, d.Value, d.Increase, d.Interval = Info, &c, &value, &rise, pass.Watched
		}
		d.Wording.Detail = sentences(fmt.Sprintf("These errors are live: %v rose by %d while ibdiagnet watched.", c, rise), d.Wording.Detail)
	}
	if d.Severity != OK {
		reportCounter(pass, p, d)
	}
}

// overLimit returns the finding for the most serious limit that a counter of p exceeds, or one that is OK.
// Drops of the link that a restart explains are not held against it.
func overLimit(pass *Pass, p *discover.Port, c pma.Counter, change sweep.Change, hasBaseline bool) draft {
	rules, values := pass.limits.Rules(p).Counters[c], pass.Reading(p).Values
	value, _ := values.Get(c)
	stuck := values.Stuck().Has(c)
	elapsed := pass.Time.Sub(change.Since)
	unexplained := change.Increase
	if c == pma.LinkDownedCounter {
		unexplained = unexplainedDrops(pass, p, unexplained)
	}
	rate := float64(unexplained) / max(elapsed.Hours(), 1) // never extrapolated
	daily := float64(unexplained) / max(elapsed.Hours()/24, 1)
	overRuns := 0.0
	if unexplained > 0 && elapsed < sweep.Night && rules[limits.PerDay].Limited() {
		overRuns = lastDay(pass, p, c)
	}
	measured := [...]float64{limits.Total: float64(value), limits.Increase: float64(unexplained), limits.PerHour: rate, limits.PerDay: max(daily, overRuns)}
	applies := [...]bool{limits.Total: !hasBaseline || change.Weak, limits.Increase: hasBaseline, limits.PerHour: hasBaseline, limits.PerDay: hasBaseline}
	// After the clock has gone back the interval is unknown, so a rate is judged only if nothing else is.
	clockWentBack := change.Stepped || elapsed < 0 && !change.Weak
	if clockWentBack && rules[limits.Increase].Limited() {
		applies[limits.PerHour], applies[limits.PerDay] = false, false
	}

	for level, severity := range slices.Backward(levels[:]) {
		for _, m := range []limits.Measure{limits.PerHour, limits.PerDay, limits.Increase, limits.Total} {
			limit := rules[m][level]
			// A counter that has run into its ceiling may have passed any limit above it.
			beyondReach := stuck && limit.Value >= float64(value) && measured[m] > 0
			if !limit.On || !applies[m] || measured[m] <= limit.Value && !beyondReach {
				continue
			}
			what, bound := "is "+amount(value, stuck), limits.FormatNumber(limit.Value)
			switch {
			case m == limits.Total:
			case m == limits.PerDay && overRuns > daily:
				what = fmt.Sprintf("rose by %s in %s, and by %.0f in a day,", amount(change.Increase, change.AtLeast), span(elapsed), overRuns)
			case clockWentBack:
				what = "rose by " + amount(change.Increase, change.AtLeast) + " in an unknown time (the clock went back)"
			default:
				what = "rose by " + amount(change.Increase, change.AtLeast) + " in " + span(elapsed)
			}
			bound += [...]string{limits.PerHour: " an hour", limits.PerDay: " a day"}[m]
			d := aboutCounter(pass, p, c, severity).measuring(fmt.Sprint(c, " ", what), "(limit "+bound+")")
			if m != limits.Total && !change.AtLeast {
				d.Wording.Brief = fmt.Sprintf("%v +%d", c, change.Increase)
			}
			if p.State == smp.Down {
				d.Message, d.Wording.Brief = d.Message+", which is now down", d.Wording.Brief+", now down"
			}
			d.Counter, d.Value, d.Limit = &c, &value, &limit.Value
			if hasBaseline {
				d.Increase, d.Interval, d.PerHour = &change.Increase, elapsed, new(math.Round(rate*100)/100)
				d.Cleared = (change.Cleared || fabricWasCleared.of(pass)) && !wentDown(pass, p)
			}
			return d
		}
	}
	return draft{}
}

// lastDay sums a counter's increases over the runs of a day. Of drops it takes those that both ends have counted.
func lastDay(pass *Pass, p *discover.Port, c pma.Counter) float64 {
	sum := pass.LastDay(p.ID(), c)
	if c == pma.LinkDownedCounter {
		return min(sum, pass.LastDay(EndOf(p.Peer).ID(), c))
	}
	return sum
}

// aboutCounter begins the finding for a counter that is over a limit, with its advice and blame.
func aboutCounter(pass *Pass, p *discover.Port, c pma.Counter, severity Severity) draft {
	a, detail := diagnose(c, pass.Reading(p).Values)
	d := onOwnLink(p, severity, a)
	_, hasBaseline := pass.Change(p.ID(), c)
	switch {
	case c == pma.PortRcvRemotePhysicalErrors: // The damage was done on another cable.
		d = onCable(p, severity, a)
	case c == pma.LinkDownedCounter && hasBaseline && deviceRestarts.of(pass).unmatched[p.ID()]:
		d = onCable(p, Warning, probablyRebooted)
	}
	if pass.ModuleChanged(p.ID()) {
		d.impact = mayBeOver
	}
	d.Wording.Detail = detail
	d.explains = []symptom{{CheckChronic, p.ID(), pma.Of(c)}}
	if c == pma.LinkDownedCounter && p.Peer != nil { // Both ends count a drop.
		d.explains = append(d.explains, symptom{CheckChronic, p.Peer.ID(), pma.Of(c)})
	}
	return d
}

func recheckCounter(pass *Pass, o Open) Answer {
	p, r := pass.read(o.Finding.At)
	if p == nil || o.Finding.Counter == nil || !(pass.limits.Limited(p) & r.Values.Known()).Has(*o.Finding.Counter) {
		return CannotTell
	}
	return recheckCount(pass, p, o)
}

// checkSaturated reports the counters that have a limit and can count no further.
func checkSaturated(pass *Pass) {
	for p, r := range pass.readings() {
		for c := range (pass.limits.Limited(p) & r.Values.Stuck() & portCounters).Each() {
			d := aboutStuck(p, r, c, stuckCounter)
			switch {
			case essential.Has(c):
				d.impact = disables
			case c == pma.PortXmitDiscards && r.Values.Nonzero().Has(pma.LinkDownedCounter):
				d.blame, d.impact = blameNobody, harmless // One reboot can fill this counter.
			}
			reportCounter(pass, p, d)
		}
	}
}

func recheckSaturated(pass *Pass, o Open) Answer {
	p, r := pass.read(o.Finding.At)
	if p == nil || o.Finding.Counter == nil || !(pass.limits.Limited(p) & r.Values.Known()).Has(*o.Finding.Counter) {
		return CannotTell
	}
	answer := recheckCount(pass, p, o)
	if change, _ := pass.Change(p.ID(), *o.Finding.Counter); !change.Cleared && answer != JustErased && o.Erased.IsZero() { // It was cleared on record, which is its remedy.
		return Gone
	}
	return answer
}

func aboutStuck(p *discover.Port, r *sweep.Reading, c pma.Counter, a advice) draft {
	value, _ := r.Values.Get(c)
	d := onOwnLink(p, Warning, a).measuring(fmt.Sprintf("%v is stuck at %d", c, value), "and can show no new errors")
	d.Counter, d.Value, d.Wording.Brief = &c, &value, c.String()+" is stuck"
	return d
}

func amount(n uint64, orMore bool) string {
	if orMore {
		return fmt.Sprint("at least ", n)
	}
	return fmt.Sprint(n)
}

// span gives a duration to the precision that a reader cares for.
func span(d time.Duration) string {
	if d < 2*time.Minute {
		return fmt.Sprintf("%.0f s", max(d.Seconds(), 1))
	}
	return words.Roughly(d)
}
