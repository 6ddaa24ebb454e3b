package survey

import (
	"errors"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/access"
	"github.com/ibsweep/ibsweep/smp"
)

// lostSubnets returns the subnets that the cabling knows this host to have a rail
// on, and of which nothing was seen: the rail is down, or its adapter is gone.
// A port that was never cabled is no loss.
func (c *connection) lostSubnets(cabling *discover.Fabric, subnets []subnet) (lost []subnet) {
	if cabling == nil {
		return nil
	}
	accounted := map[*discover.Node]bool{}
	for _, n := range cabling.Nodes {
		seen := slices.ContainsFunc(subnets, func(sub subnet) bool { return sub.fabric.Node(n.GUID) != nil })
		if n.Type == smp.Switch && seen {
			markSubnet(n, accounted)
		}
	}
	own := c.ownPorts(cabling, subnets)
	for _, p := range own {
		// A local port that failed already reports its subnet as lost.
		if slices.ContainsFunc(subnets, func(sub subnet) bool { return sub.failure != nil && sub.GUID == p.GUID }) {
			markSubnet(p.Peer.Node, accounted)
		}
	}
	for _, p := range own {
		if accounted[p.Peer.Node] {
			continue
		}
		markSubnet(p.Peer.Node, accounted)
		failure := errors.New("it had a link to " + p.Peer.Node.DisplayName() + ", and now has none")
		lost = append(lost, subnet{&localPort{Port: access.Port{Name: p.String()}, failure: failure}, &discover.Fabric{}})
	}
	return lost
}

// ownPorts returns this host's ports in the cabling that lead to a switch. They
// are known by their GUID, or by the host's name if the adapter is gone.
func (c *connection) ownPorts(cabling *discover.Fabric, subnets []subnet) (own []*discover.Port) {
	name := ""
	for _, sub := range subnets {
		if start := sub.fabric.Start; start != nil && start.Node.IsHost() && name == "" {
			name = start.Node.ShortName()
		}
	}
	locals := slices.Concat(c.ports, c.spare)
	for p := range cabling.Ports() {
		if !p.Node.IsHost() || p.Peer == nil || p.Peer.Node.Type != smp.Switch {
			continue
		}
		isOwn := p.GUID != 0 && slices.ContainsFunc(locals, func(r *localPort) bool { return r.GUID == p.GUID })
		if isOwn || name != "" && p.Node.ShortName() == name {
			own = append(own, p)
		}
	}
	return own
}

// markSubnet marks all the switches that are cabled, through switches, to start.
func markSubnet(start *discover.Node, marked map[*discover.Node]bool) {
	if marked[start] {
		return
	}
	for n := range discover.Reachable([]*discover.Node{start}, func(p *discover.Port) bool { return p.Peer.Node.Type != smp.Switch }) {
		marked[n] = true
	}
}
