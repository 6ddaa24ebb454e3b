package health

import (
	"fmt"
	"math"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/internal/limits"
)

// CheckChronic is the check of slow leaks.
const CheckChronic CheckName = "chronic"

var chronicCheck = Check{
	Name: CheckChronic, Harm: harmRisk, Doc: "An error counter rose on four of the last seven nights, each time within its limit, but over it in sum",
	Run: checkChronic, Recheck: recheckChronic, Watch: WatchErrors,
}

// mostNights is the least number that is most of seven.
const mostNights = 4

// A leak is what a counter did on the nights on which it stayed within its limit.
type leak struct {
	nights int
	sum    uint64
}

func leakOf(nights []sweep.Sample, c pma.Counter, limit float64) (l leak) {
	for _, night := range nights {
		// A night over the limit was a finding of its own.
		if n, _ := night.Values.Get(c); n > 0 && float64(night.PeakOf(c)) <= limit {
			l.nights++
			l.sum += n
		}
	}
	return l
}

func checkChronic(pass *Pass) {
	flapping := map[*discover.Port]bool{} // Both ends count a drop.
	for p, r := range pass.readings() {
		if len(pass.Prior.Past[p.ID()].Nights) < mostNights-1 || !p.Cabled() {
			continue
		}
		nights := pass.Nights(p.ID())
		for c := range (r.Values.Known() & sweep.NightlyCounters).Each() {
			limit := pass.limits.Rules(p).Counters[c][limits.Increase][0]
			l := leakOf(nights, c, limit.Value)
			if !limit.On || l.nights < mostNights || float64(l.sum) <= limit.Value {
				continue
			}
			if c == pma.LinkDownedCounter {
				if p.Peer == nil || flapping[p.Peer] || restartsNightly(pass, p.Peer) {
					continue
				}
				flapping[p] = true
			}
			d := onCable(p, Warning, counterAdvice[c])
			if linkErrors.Has(c) {
				d = onOwnLink(p, Warning, badCable("slow-leak", "A marginal cable or optic, which stays under each night's limit."))
			}
			d = d.measuring(fmt.Sprintf("%v rose on %d of the last 7 nights", c, l.nights),
				fmt.Sprintf("(%d in all, limit %s a night)", l.sum, limits.FormatNumber(limit.Value)))
			value, _ := r.Values.Get(c)
			d.Counter, d.Value, d.Increase, d.Limit = &c, &value, &l.sum, &limit.Value
			pass.report(d)
		}
	}
}

func recheckChronic(pass *Pass, o Open) Answer {
	p, r := pass.read(o.Finding.At)
	c := o.Finding.Counter
	if p == nil || c == nil || !r.Values.Known().Has(*c) {
		return CannotTell
	}
	// The finding outlasts the leak by some nights, and those count as proof.
	o.LastSeen = pass.Time.Add(-provingWeek)
	for _, night := range pass.Nights(p.ID()) {
		if night.Values.Nonzero().Has(*c) {
			o.LastSeen = night.Time
		}
	}
	return recheckCount(pass, p, o)
}

// restartsNightly reports whether p's device forgets its drops on most nights, while all its neighbours count them.
func restartsNightly(pass *Pass, p *discover.Port) bool {
	drops := func(end *discover.Port) bool {
		return leakOf(pass.Nights(end.ID()), pma.LinkDownedCounter, math.Inf(1)).nights >= mostNights
	}
	d := devices.of(pass).byNode[p.Node.GUID]
	return d == nil || !drops(p) && !slices.ContainsFunc(d.links, func(link *discover.Port) bool { return pass.Reading(link.Peer) != nil && !drops(link.Peer) })
}
