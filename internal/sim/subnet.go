package sim

import (
	"cmp"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// A subnet is the ports that one manager configures.
type subnet struct {
	manager *discover.Port
	ports   []*discover.Port // in the order of their identities
}

// subnetsOf divides g. The first subnet is managed from local, and also has the
// ports that no host can reach. Each other is managed from its first host.
func subnetsOf(g *discover.Fabric, local *discover.Port) []*subnet {
	subnets := []*subnet{{manager: local}}
	member := map[*discover.Port]*subnet{}
	subnets[0].flood(member)
	for p := range g.Ports() {
		if member[p] == nil && p.Node.IsHost() && p.Peer != nil {
			s := &subnet{manager: p}
			s.flood(member)
			subnets = append(subnets, s)
		}
	}
	for p := range g.Ports() {
		s := cmp.Or(member[p], subnets[0])
		s.ports = append(s.ports, p)
	}
	return subnets
}

// flood enters each port that the manager can reach into member.
func (s *subnet) flood(member map[*discover.Port]*subnet) {
	for queue := []*discover.Port{s.manager}; len(queue) > 0; queue = queue[1:] {
		if member[queue[0]] != nil {
			continue
		}
		for _, p := range sharingAddress(queue[0]) {
			member[p] = s
			if p.Peer != nil {
				queue = append(queue, p.Peer)
			}
		}
	}
}

// sharingAddress returns all ports of p's switch, all planes of its port, or else p.
func sharingAddress(p *discover.Port) []*discover.Port {
	if p.Node.Type == smp.Switch {
		return p.Node.Ports
	}
	return planesOf(p)
}

// planesOf returns the planes of p's port, or p if it has none.
func planesOf(p *discover.Port) []*discover.Port {
	if planes := p.Planes(); planes != nil {
		return planes
	}
	return []*discover.Port{p}
}

// assignLIDs counts from 1, so that subnets reuse each other's LIDs as real ones do.
func (s *subnet) assignLIDs() {
	next := mad.LID(1)
	for _, p := range s.ports {
		if p.Addressed() != p || p.LID != 0 || p.State != smp.Active || !next.Unicast() {
			continue
		}
		for _, plane := range planesOf(p) {
			plane.LID = next
		}
		next++
	}
}

// configure does the subnet managers' work. That of the first subnet runs at local.
func (f *Fabric) configure(local *discover.Port) {
	assigned := false
	for _, n := range f.Graph.Nodes {
		caps := capabilitiesOf(n)
		for _, p := range n.Ports {
			p.Capabilities = caps
			assigned = assigned || p.LID != 0
		}
	}
	for _, s := range subnetsOf(f.Graph, local) {
		if !assigned {
			s.assignLIDs()
		}
		for _, p := range s.ports {
			p.SMLID, p.Prefix = s.manager.LID, defaultPrefix
		}
		for _, plane := range planesOf(s.manager) {
			plane.Capabilities |= smp.CapIsSM
		}
	}
}

func capabilitiesOf(n *discover.Node) smp.Capabilities {
	const notices smp.Capabilities = 0x48 // traps and SL mapping, as all have
	caps, speed := notices, fastest(n)
	if speed >= smp.FDR {
		caps |= smp.CapExtendedSpeeds
	}
	if speed >= smp.EDR {
		caps |= smp.CapMask2 | smp.CapPortInfoExtended
	}
	if speed >= smp.XDR {
		caps |= smp.CapExtendedSpeeds2
	}
	return caps
}

// addMissingPlanes gives an adapter with planes those that a topology leaves out for being down.
func addMissingPlanes(n *discover.Node) {
	if len(n.Ports) == 0 || len(n.Ports[0].Planes()) != len(n.Ports) {
		return
	}
	known := n.Ports[0]
	for number := range n.NumPorts {
		plane := n.AddPort(number + 1)
		plane.GUID, plane.Address = known.GUID, known.Address
	}
}

// selectedPlane returns the plane that a counter query names, if it arrived by
// another plane of that port, and else the port of arrival.
func selectedPlane(arrival *discover.Port, request mad.Packet) *discover.Port {
	number := fPortSelect.Get(request.Data())
	if plane := arrival.Node.Port(mad.PortNum(number)); slices.Contains(arrival.Planes(), plane) {
		return plane
	}
	return arrival
}

const defaultPrefix = 0xfe80 << 48
