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

// A cable cannot move without its link going down, and both ends count that. So a
// Monitor keeps its graph wherever those counters are known not to have changed.

// settleTime is how long a link keeps being rediscovered after a drop. It may drop
// again while it is being read, and a host that boots sets its name late.
const settleTime = 5 * time.Minute

// stalePorts are the ports to discover again.
type stalePorts map[discover.PortID]bool

// add adds p and the other end of its cable.
func (s stalePorts) add(p *discover.Port) {
	s[p.ID()] = true
	if p.Peer != nil {
		s[p.Peer.ID()] = true
	}
}

// rewalk makes the next walk from each local port start from the graph that last found there, if any.
func (c *connection) rewalk(last *observation, stale stalePorts) {
	ports := slices.Collect(maps.Keys(stale))
	for _, r := range c.ports {
		r.earlier, r.stale = nil, ports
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

// alwaysStale returns the ports to discover again whatever the counters say.
func (m *Monitor) alwaysStale(last *observation, now time.Time) stalePorts {
	maps.DeleteFunc(m.unsettled, func(_ discover.PortID, since time.Time) bool { return now.Sub(since) >= settleTime })
	stale := stalePorts{}
	if last == nil {
		return stale
	}
	for _, part := range last.parts {
		for p := range part.Fabric.Ports() {
			_, unsettled := m.unsettled[p.ID()]
			// The local port and the managers' ports show when a manager comes or goes.
			showsManager := p == part.Fabric.Start || p == p.Addressed() && p.Capabilities.Has(smp.CapIsSM)
			if unsettled || showsManager {
				stale.add(p)
			}
			stale.addIfUnmonitored(p, part.Reading(p))
		}
	}
	return stale
}

// addIfUnmonitored adds p if its link could drop unnoticed and, if p is unread, the port with its LID.
func (s stalePorts) addIfUnmonitored(p *discover.Port, r *sweep.Reading) {
	switch {
	case r == nil:
	case r.Unread != "":
		s.add(p)
		s.add(p.Addressed())
	case r.Values.Stuck().Has(pma.LinkDownedCounter):
		s.add(p)
	}
}

// addChanged adds the ports whose readings show that they may have changed since last.
func (m *Monitor) addChanged(last, now *observation, stale stalePorts, at time.Time) {
	for p := range now.Fabric.Ports() {
		earlier, reading := last.Fabric.Port(p.ID()), now.Reading(p)
		if earlier == nil || reading == nil {
			continue
		}
		stale.addIfUnmonitored(earlier, reading)
		// A link that recovers without dropping may do so at another rate.
		if moved(last, now, p.ID(), pma.LinkDownedCounter) || moved(last, now, p.ID(), pma.LinkErrorRecoveryCounter) {
			stale.add(earlier)
			m.unsettled[p.ID()] = at
		}
		// A restart erases the drops that a switch has counted, and its neighbours may have lost theirs too.
		far := earlier.Peer
		if far != nil && far.Node.Type == smp.Switch && countedDrop(last, now, p.ID()) && countsNoDrops(now.Readings[far.ID()]) {
			for _, port := range far.Node.Ports {
				stale.add(port)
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

// countedDrop reports whether a port's LinkDownedCounter has risen.
func countedDrop(last, now *observation, id discover.PortID) bool {
	before, known := count(last, id, pma.LinkDownedCounter)
	after, _ := count(now, id, pma.LinkDownedCounter)
	return known && after > before
}

// countsNoDrops reports whether LinkDownedCounter is zero. After a known drop, that means a restart.
func countsNoDrops(r *sweep.Reading) bool {
	if r == nil {
		return false
	}
	drops, known := r.Values.Get(pma.LinkDownedCounter)
	return known && drops == 0
}

// readdressed reports whether a subnet manager has changed an address since last.
// If so it may have changed others too, which a reading by LID would not show.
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
