package sweep

import (
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/clock"
	"github.com/ibsweep/ibsweep/internal/fabric/portread"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
)

// SectionCounters is the error counters, and whichever others are wanted.
const SectionCounters Section = "counters"

// counterCollector gives each port that the run is about its reading.
var counterCollector = collector{
	SectionInfo: SectionInfo{Section: SectionCounters, What: "counters", Query: "counter", Class: mad.ClassPerformance},
	wants: func(r *runner) func(*discover.Port) bool {
		return func(p *discover.Port) bool { return !p.Internal() && eitherEnd(p, r.opts.Select) }
	},
	readPorts: collectCounters,
}

// These counters rise only while packets arrive, or leave. Where one is not zero the port's
// traffic is read too, since a night without errors proves nothing on a link that was idle.
const (
	NeedRcvPackets  pma.Set = 1<<pma.PortRcvErrors | 1<<pma.PortRcvRemotePhysicalErrors | 1<<pma.PortRcvConstraintErrors | 1<<pma.ExcessiveBufferOverrunErrors
	NeedXmitPackets pma.Set = 1<<pma.PortXmitDiscards | 1<<pma.PortXmitConstraintErrors
)

func needsTraffic(values pma.Values) bool {
	return values.Nonzero()&(NeedRcvPackets|NeedXmitPackets) != 0
}

func collectCounters(a *agent, ports []*discover.Port) {
	readings := a.opts.HeadStart.take(a, ports)
	if readings == nil {
		readings = newCounterReader(a).read(ports)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for i, p := range ports {
		hasErrors := readings[i].Values.Nonzero()&pma.Errors != 0
		if a.opts.Uncabled || p.Cabled() || hasErrors || a.snapshot.HadCable(p.ID()) {
			a.snapshot.Readings[p.ID()] = readings[i]
		}
	}
}

type counterReader struct {
	*agent
	pma    pma.Agent
	wanted pma.Set
}

func newCounterReader(a *agent) *counterReader {
	return &counterReader{agent: a, pma: pma.Agent{Client: a.client, LID: a.lid}, wanted: pma.Errors | a.opts.Wanted}
}

func (r *counterReader) read(ports []*discover.Port) []*Reading {
	if r.opts.WantedOnly && r.wanted == pma.Errors && len(ports) == 1 {
		if reading := r.readErrorsOnly(ports[0]); reading != nil {
			return []*Reading{reading}
		}
	}
	reason := r.ask(func() (err error) {
		r.pma, err = pma.Open(r.ctx, r.client, r.lid)
		return err
	})
	// An agent that refuses ClassPortInfo may still have the basic counters.
	if reason != Refused {
		r.failure = reason
	}
	readings := make([]*Reading, len(ports))
	clean := r.screen(ports)
	for i, p := range ports {
		readings[i] = clean
		if clean == nil {
			readings[i] = r.readPort(p)
		}
	}
	r.meterOthers(ports)
	return readings
}

// meterOthers reads the meters of a switch's other cables, since another job's traffic may be what holds these up.
func (r *counterReader) meterOthers(read []*discover.Port) {
	n := read[0].Node
	if !r.opts.Metered || n.Type != smp.Switch || r.pma.Capabilities.Counters(pma.PortCountersExtended) == 0 {
		return
	}
	for _, p := range n.Ports {
		if p.Cabled() && !p.Internal() && !slices.Contains(read, p) {
			wide, _ := r.readAttribute(pma.PortCountersExtended, p) // A port without a meter is reported if it matters.
			r.keepMeter(p, pma.Values{}, wide)
		}
	}
}

func (r *counterReader) keepMeter(p *discover.Port, narrow, wide pma.Values) {
	if !r.opts.Metered || !p.Cabled() {
		return
	}
	if m, ok := meterOf(narrow, wide, clock.Now(r.ctx)); ok {
		r.locked(func() { r.snapshot.Meters[p.ID()] = m })
	}
}

// readErrorsOnly skips ClassPortInfo, since every agent has the twelve error counters.
// It returns nil if the 64-bit counters are needed.
func (r *counterReader) readErrorsOnly(p *discover.Port) *Reading {
	values, reason := r.readAttribute(pma.PortCounters, p)
	if values.Stuck()&pma.Errors != 0 || needsTraffic(values) {
		return nil
	}
	return &Reading{Values: values.Only(pma.Errors), Unread: reason, TrafficSum: trafficSumOf(values)}
}

// screen returns one reading for all the ports if the switch's summed counters prove them clean.
func (r *counterReader) screen(ports []*discover.Port) *Reading {
	if r.failure != "" || r.opts.PerPort || len(ports) < 2 {
		return nil
	}
	for _, p := range ports {
		for _, sample := range r.opts.Prior.Samples[p.ID()] {
			if sample.Values.Nonzero()&r.wanted != 0 {
				return nil
			}
		}
	}
	values, clean := portread.Screen(r.ctx, r.pma, ports[0].Node, r.wanted)
	if !clean {
		return nil
	}
	r.replied = true
	reading := r.newReading(values)
	reading.Screened = true
	return reading
}

func (r *counterReader) readPort(p *discover.Port) *Reading {
	values, reason := r.readAttribute(pma.PortCounters, p)
	if reason != "" {
		return &Reading{Unread: reason}
	}
	traffic, wanted := trafficSumOf(values), r.wanted
	if needsTraffic(values) {
		wanted |= pma.Of(pma.PortRcvData, pma.PortXmitData)
	}
	// If this is refused, what needed the 64-bit counters stays stuck or unknown.
	reason = r.ask(func() error {
		widened, wide, err := portread.Widen(r.ctx, r.pma, p.Number, values, wanted)
		r.keepMeter(p, values, wide)
		values = widened
		return err
	})
	// A lost or corrupt packet, or the deadline, must not make a counter look stuck: that drains its host.
	if reason != "" && reason != Refused && values.Stuck()&pma.Errors != 0 {
		return &Reading{Unread: reason}
	}
	reading := r.newReading(values.Only(portread.Standard | wanted))
	reading.TrafficSum = traffic
	return reading
}

// newReading combines values with the agent's capabilities, which say what is unsupported.
func (r *counterReader) newReading(values pma.Values) *Reading {
	caps := r.pma.Capabilities
	offered := caps.Counters(pma.PortCounters) | caps.Counters(pma.PortCountersExtended)
	lacks := (portread.Standard|r.wanted&pma.Traffic)&^offered | portread.Lacks(caps)
	return &Reading{Values: values, Unsupported: lacks, Capabilities: caps}
}

func (r *counterReader) readAttribute(attr pma.Attribute, p *discover.Port) (pma.Values, Reason) {
	return r.askCounters(r.pma.Capabilities, attr, p)
}

// askCounters reads one attribute of the performance agent, which has caps.
func (a *agent) askCounters(caps pma.Capabilities, attr pma.Attribute, p *discover.Port) (values pma.Values, reason Reason) {
	reason = a.ask(func() (err error) {
		values, err = pma.Agent{Client: a.client, LID: a.lid, Capabilities: caps}.Read(a.ctx, attr, p.Number)
		return err
	})
	return values, reason
}
