package sweep

import (
	"cmp"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/fabric/portread"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
)

// SectionDetails is the causes of PortRcvErrors and PortXmitDiscards.
const SectionDetails Section = "details"

// detailed are the counters that have details.
const detailed pma.Set = 1<<pma.PortRcvErrors | 1<<pma.PortXmitDiscards

// detailsCollector breaks counters down by cause. That only refines a diagnosis,
// so a port that does not answer is recorded, but gets no finding.
var detailsCollector = collector{
	SectionInfo: SectionInfo{Section: SectionDetails, Advisory: true, Class: mad.ClassPerformance},
	wants: func(r *runner) func(*discover.Port) bool {
		r.detailsOf = r.opts.Details(r.snapshot)
		return func(p *discover.Port) bool {
			if r.detailsOf[p.ID()]&detailed == 0 {
				return false
			}
			reading := r.snapshot.Reading(p)
			return reading.Outcome(SectionCounters) == WasRead && !reading.Screened
		}
	},
	readPorts: collectDetails, late: true,
}

func collectDetails(a *agent, ports []*discover.Port) {
	for _, p := range ports {
		if a.reading(p).Unsupported&pma.Details != 0 {
			a.store(p, Unsupported, nil)
			continue
		}
		var details pma.Values
		var failure Reason
		for counter := range (a.detailsOf[p.ID()] & detailed).Each() {
			attr, _ := portread.DetailsOf(counter)
			values, reason := a.askCounters(0, attr, p)
			details = details.With(values)
			failure = cmp.Or(failure, reason)
		}
		a.store(p, outcomeOf(failure), func(r *Reading) { r.Values = r.Values.With(details) })
	}
}
