package sweep

import (
	"context"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
)

// A reader reads the ports of one agent, one query at a time.
type reader struct {
	ctx     context.Context
	opts    *Options
	agent   pma.Agent
	failure Reason // once set, the agent is asked nothing more
	noFEC   bool   // the node has gone silent about FEC modes
}

// standard is what PortCounters brings without a further query, traffic aside.
const standard = pma.Errors | 1<<pma.PortXmitWait | 1<<pma.QP1Dropped

func (r *reader) read(ports []*discover.Port) []*Reading {
	if r.failure == "" {
		var err error
		// An agent that refuses ClassPortInfo may still have the basic counters.
		r.agent, err = pma.Open(r.ctx, r.agent.Client, ports[0].LID)
		if reason := ReasonFor(err); reason != Refused {
			r.failure = reason
		}
	}
	readings := make([]*Reading, len(ports))
	clean := r.screen(ports)
	for i, p := range ports {
		if readings[i] = clean; clean == nil {
			readings[i] = r.readPort(p)
		}
	}
	return readings
}

// unsupported returns the counters that the agent is known to lack.
func (r *reader) unsupported() pma.Set {
	caps := r.agent.Capabilities
	lacks := (standard | r.opts.Wanted&pma.Traffic) &^ caps.Counters(pma.PortCounters) &^ caps.Counters(pma.PortCountersExtended)
	// This looks like the agent in Linux's mlx5 driver, which answers attributes
	// that it lacks with PortCounters and no complaint.
	if caps == pma.CapExtended {
		lacks |= pma.Details | pma.FEC
	}
	return lacks
}

// screen returns the reading of all the ports if the switch's sums prove them
// clean. Any other answer, or none, proves nothing.
func (r *reader) screen(ports []*discover.Port) *Reading {
	n, wanted := ports[0].Node, pma.Errors|r.opts.Wanted
	// A SwitchX has been seen to leave a counter out of its sums.
	trusted := n.Type == smp.Switch && !n.Device.IsSwitchX() && r.agent.Capabilities.Has(pma.CapAllPortSelect)
	if r.failure != "" || r.opts.PerPort || !trusted || len(ports) < 2 || wanted&^standard != 0 {
		return nil
	}
	for _, p := range ports {
		for _, sample := range r.opts.Prior.Samples[p.ID()] {
			if sample.Values.Nonzero()&wanted != 0 {
				return nil
			}
		}
	}
	sums, err := r.agent.Read(r.ctx, pma.PortCounters, pma.AllPorts)
	if err != nil || sums.Nonzero()&wanted != 0 {
		return nil
	}
	return &Reading{Values: sums.Only(standard &^ sums.Nonzero()), Unsupported: r.unsupported(), Screened: true}
}

// query reads one attribute, and gives the agent up once it has gone silent.
func (r *reader) query(attr pma.Attribute, p *discover.Port) (pma.Values, Reason) {
	if r.failure != "" {
		return pma.Values{}, r.failure
	}
	values, err := r.agent.Read(r.ctx, attr, p.Number)
	reason := ReasonFor(err)
	if reason == Silent || reason == Interrupted {
		r.failure = reason
	}
	return values, reason
}

func (r *reader) readPort(p *discover.Port) *Reading {
	values, reason := r.query(pma.PortCounters, p)
	if reason != "" {
		return &Reading{Unread: reason}
	}
	wanted, wide := pma.Errors|r.opts.Wanted, r.agent.Capabilities.Counters(pma.PortCountersExtended)
	keep := standard | wanted
	if wide&wanted&(values.Stuck()|pma.Traffic) != 0 {
		extended, reason := r.query(pma.PortCountersExtended, p)
		if values = values.Widen(extended); reason != "" {
			keep &^= pma.Traffic // some agents leave the narrow ones at zero
		}
	}
	reading := &Reading{Values: values.Only(keep), Unsupported: r.unsupported()}
	if wanted&pma.FEC != 0 {
		r.readFEC(p, reading)
	}
	return reading
}

func (r *reader) readFEC(p *discover.Port, reading *Reading) {
	attr, reason := r.fecAttribute(p)
	var values pma.Values
	if reason == "" {
		values, reason = r.query(attr, p)
	}
	if reading.Values = reading.Values.With(values); reason == Refused {
		reading.Unsupported |= pma.FEC
	}
}

// fecAttribute returns the layout in which p reports its FEC counters.
func (r *reader) fecAttribute(p *discover.Port) (pma.Attribute, Reason) {
	if p.Speed < smp.FDR || r.unsupported()&pma.FEC != 0 {
		return 0, Refused
	}
	to, routed := p.Route()
	if !r.agent.Capabilities.Has(pma.CapRSFEC) || !p.Capabilities.Has(smp.CapPortInfoExtended) {
		return pma.PortExtendedSpeedsCounters, ""
	} else if !routed || r.noFEC {
		return 0, Interrupted
	}
	info, err := smp.GetPortInfoExtended(r.ctx, r.agent.Client, to, p.Number)
	switch mode, ok := info.FEC(); {
	case err != nil:
		if ReasonFor(err) == Silent {
			r.noFEC = true
		}
		return 0, ReasonFor(err)
	case !ok || mode < smp.ReedSolomon:
		return pma.PortExtendedSpeedsCounters, ""
	case mode == smp.ReedSolomon || mode == smp.ReedSolomon2:
		return pma.PortExtendedSpeedsCountersRSFEC, ""
	}
	return 0, Refused // no public source says which layout other modes have
}
