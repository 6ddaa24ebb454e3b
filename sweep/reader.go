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
	// Every agent has the twelve error counters. Only a stuck one needs more.
	if p := ports[0]; r.opts.WantedOnly && r.opts.Wanted&^pma.Errors == 0 && len(ports) == 1 {
		r.agent.LID = p.LID
		if values, reason := r.query(pma.PortCounters, p); values.Stuck()&pma.Errors == 0 {
			return []*Reading{{Values: values.Only(pma.Errors), Unread: reason}}
		}
	}
	if r.failure == "" {
		var err error
		// An agent that refuses ClassPortInfo may still have the basic counters.
		r.agent, err = pma.Open(r.ctx, r.agent.Client, ports[0].LID)
		if reason := reasonFor(err); reason != Refused {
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

// reading returns values with what the agent can do, and so what it lacks.
func (r *reader) reading(values pma.Values) *Reading {
	caps := r.agent.Capabilities
	lacks := (standard | r.opts.Wanted&pma.Traffic) &^ caps.Counters(pma.PortCounters) &^ caps.Counters(pma.PortCountersExtended)
	// This looks like the agent in Linux's mlx5 driver, which answers attributes
	// that it lacks with PortCounters and no complaint.
	if caps == pma.CapExtended {
		lacks |= pma.Details | pma.FEC
	}
	return &Reading{Values: values, Unsupported: lacks, Capabilities: caps}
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
	clean := r.reading(sums.Only(standard &^ sums.Nonzero()))
	clean.Screened = true
	return clean
}

// query reads one attribute, and gives the agent up once it has gone silent.
func (r *reader) query(attr pma.Attribute, p *discover.Port) (pma.Values, Reason) {
	if r.failure != "" {
		return pma.Values{}, r.failure
	}
	values, err := r.agent.Read(r.ctx, attr, p.Number)
	reason := reasonFor(err)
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
	reading := r.reading(values.Only(keep))
	if wanted&pma.FEC != 0 {
		r.readFEC(p, reading)
	}
	return reading
}

func (r *reader) readFEC(p *discover.Port, reading *Reading) {
	reason := Refused
	if p.Speed >= smp.FDR && reading.Unsupported&pma.FEC == 0 {
		reading.FEC, reason = r.fecMode(p)
	}
	attr := pma.PortExtendedSpeedsCounters
	if mode := reading.FEC; mode != nil && *mode >= smp.ReedSolomon && reading.Capabilities.Has(pma.CapRSFEC) {
		attr = pma.PortExtendedSpeedsCountersRSFEC
		if *mode != smp.ReedSolomon && *mode != smp.ReedSolomon2 {
			reason = Refused // no public source says which layout other modes have
		}
	}
	if reason == "" {
		var values pma.Values
		values, reason = r.query(attr, p)
		reading.Values = reading.Values.With(values)
	}
	if reason == Refused {
		reading.Unsupported |= pma.FEC
	}
}

// fecMode returns p's mode, or nil if it has none to report.
func (r *reader) fecMode(p *discover.Port) (*smp.FECMode, Reason) {
	to, routed := p.Route()
	switch {
	case !p.Capabilities.Has(smp.CapPortInfoExtended):
		return nil, ""
	case !routed || r.noFEC:
		return nil, Silent
	}
	info, err := smp.GetPortInfoExtended(r.ctx, r.agent.Client, to, p.Number)
	r.noFEC = reasonFor(err) == Silent
	if mode, ok := info.FEC(); ok {
		return &mode, ""
	}
	return nil, reasonFor(err)
}
