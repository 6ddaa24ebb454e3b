package sweep

import (
	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
)

// SectionFEC is the counters of forward error correction, whose layout depends on the port's mode.
const SectionFEC Section = "fec"

var fecCollector = collector{
	SectionInfo: SectionInfo{
		Section: SectionFEC, What: "FEC counters", Query: "FEC counter",
		Usage: "also read the forward error correction counters", Class: mad.ClassPerformance,
	},
	wants: func(r *runner) func(*discover.Port) bool {
		return func(p *discover.Port) bool { return r.snapshot.Reading(p).Outcome(SectionCounters) == WasRead }
	},
	readPorts: collectFEC,
}

func collectFEC(a *agent, ports []*discover.Port) {
	reader := fecReader{agent: a}
	for _, p := range ports {
		mode, values, reason := reader.read(p)
		outcome := optionalOutcome(reason)
		a.store(p, outcome, func(r *Reading) {
			r.FEC = mode
			r.Values = r.Values.With(values)
			if outcome == Unsupported {
				r.Unsupported |= pma.FEC
			}
		})
	}
}

type fecReader struct {
	*agent
	modesUnanswered bool // the node did not answer an SMP for the FEC mode
}

func (r *fecReader) read(p *discover.Port) (*smp.FECMode, pma.Values, Reason) {
	counters := r.reading(p)
	if p.Speed < smp.FDR || counters.Unsupported&pma.FEC != 0 {
		return nil, pma.Values{}, Refused
	}
	mode, reason := r.readMode(p)
	if reason != "" {
		return nil, pma.Values{}, reason
	}
	attr := pma.PortExtendedSpeedsCounters
	if mode != nil && *mode >= smp.ReedSolomon && counters.Capabilities.Has(pma.CapRSFEC) {
		if *mode != smp.ReedSolomon && *mode != smp.ReedSolomon2 {
			return mode, pma.Values{}, Refused // No public source says which layout other modes have.
		}
		attr = pma.PortExtendedSpeedsCountersRSFEC
	}
	values, reason := r.askCounters(counters.Capabilities, attr, p)
	return mode, values, reason
}

// readMode returns p's mode, or nil if it has none to report.
func (r *fecReader) readMode(p *discover.Port) (*smp.FECMode, Reason) {
	if earlier := r.steady(p); earlier != nil && earlier.FEC != nil {
		return earlier.FEC, ""
	}
	to, routed := p.Route()
	switch {
	case !p.Capabilities.Has(smp.CapPortInfoExtended):
		return nil, ""
	case !routed || r.modesUnanswered:
		return nil, Silent
	}
	info, err := smp.GetPortInfoExtended(r.ctx, r.client, to, p.Number)
	r.modesUnanswered = reasonFor(err) == Silent
	if mode, ok := info.FEC(); ok {
		return &mode, ""
	}
	return nil, reasonFor(err)
}
