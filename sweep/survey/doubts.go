package survey

import (
	"maps"
	"slices"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// A cable cannot move without its link going down, and both ends count that. So
// a Monitor believes its graph wherever those counters are known to stand still.

// settleTime is how long a link that has dropped stays in doubt. It may drop
// again while it is being read, and a host that boots sets its name late.
const settleTime = 5 * time.Minute

// doubts are the ports to discover anew.
type doubts map[discover.PortID]bool

// add doubts p and the other end of its cable.
func (d doubts) add(p *discover.Port) {
	d[p.ID()] = true
	if p.Peer != nil {
		d[p.Peer.ID()] = true
	}
}

// rewalk makes the next walk from each rail start from what last found there, if anything.
func (c *connection) rewalk(last *observation, doubted doubts) {
	ports := slices.Collect(maps.Keys(doubted))
	for _, r := range c.rails {
		r.earlier, r.doubted = nil, ports
		if last == nil {
			continue
		}
		for _, sub := range last.subnets {
			if sub.Name == r.Name && sub.GUID == r.GUID && sub.failure == nil {
				r.earlier = sub.fabric
			}
		}
	}
}

// standingDoubts returns the ports that need a look whatever the counters say.
func (m *Monitor) standingDoubts(last *observation, now time.Time) doubts {
	maps.DeleteFunc(m.unsettled, func(_ discover.PortID, since time.Time) bool { return now.Sub(since) >= settleTime })
	doubted := doubts{}
	if last == nil {
		return doubted
	}
	for _, part := range last.parts {
		for p := range part.Fabric.Ports() {
			_, unsettled := m.unsettled[p.ID()]
			// The local port and the managers' ports show when a manager comes or goes.
			witness := p == part.Fabric.Start || p == p.Addressed() && p.Capabilities.Has(smp.CapIsSM)
			if unsettled || witness {
				doubted.add(p)
			}
			doubted.addIfBlind(p, part.Reading(p))
		}
	}
	return doubted
}

// addIfBlind doubts a port whose link could drop unnoticed, and the address
// of one that did not answer.
func (d doubts) addIfBlind(p *discover.Port, r *sweep.Reading) {
	switch {
	case r == nil:
	case r.Unread != "":
		d.add(p)
		d.add(p.Addressed())
	case r.Values.Stuck().Has(pma.LinkDownedCounter):
		d.add(p)
	}
}

// doubtWhatMoved adds the ports whose readings say that they may have changed since last.
func (m *Monitor) doubtWhatMoved(last, now *observation, doubted doubts, at time.Time) {
	for p := range now.Fabric.Ports() {
		earlier, reading := last.Fabric.Port(p.ID()), now.Reading(p)
		if earlier == nil || reading == nil {
			continue
		}
		doubted.addIfBlind(earlier, reading)
		// A link that recovers without dropping may do so at another rate.
		if moved(last, now, p.ID(), pma.LinkDownedCounter) || moved(last, now, p.ID(), pma.LinkErrorRecoveryCounter) {
			doubted.add(earlier)
			m.unsettled[p.ID()] = at
		}
		// A switch that has restarted has forgotten its drops, and so may its neighbours.
		far := earlier.Peer
		if far != nil && far.Node.Type == smp.Switch && rose(last, now, p.ID()) && forgot(now.Readings[far.ID()]) {
			for _, port := range far.Node.Ports {
				doubted.add(port)
			}
		}
	}
}

// count returns a port's counter. One that is down and has no errors has no reading, and so 0.
func count(o *observation, id discover.PortID, c pma.Counter) (n uint64, known bool) {
	if r := o.Readings[id]; r != nil {
		return r.Values.Get(c)
	}
	return 0, true
}

func moved(last, now *observation, id discover.PortID, c pma.Counter) bool {
	before, knownBefore := count(last, id, c)
	after, knownAfter := count(now, id, c)
	return knownBefore && knownAfter && after != before
}

// rose reports whether a port has counted a drop of its link.
func rose(last, now *observation, id discover.PortID) bool {
	before, known := count(last, id, pma.LinkDownedCounter)
	after, _ := count(now, id, pma.LinkDownedCounter)
	return known && after > before
}

// forgot reports whether a port, whose link is known to have dropped, counts no drop.
func forgot(r *sweep.Reading) bool {
	if r == nil {
		return false
	}
	drops, known := r.Values.Get(pma.LinkDownedCounter)
	return known && drops == 0
}

// readdressed reports whether a subnet manager has changed an address since
// last. Then it may have changed any, and a reading by LID would not show it.
func readdressed(last, now *observation) bool {
	for p := range now.Fabric.Ports() {
		earlier := last.Fabric.Port(p.ID())
		if earlier == nil {
			continue
		}
		if r := now.Reading(p); r != nil && r.Unread == sweep.LIDChanged {
			return true
		}
		assigned := p.LID != 0 && earlier.LID != 0
		if assigned && (p.LID != earlier.LID || p.LMC != earlier.LMC || p.SMLID != earlier.SMLID) {
			return true
		}
	}
	return false
}
