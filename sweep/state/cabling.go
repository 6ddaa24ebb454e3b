package state

import (
	"maps"
	"slices"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// The remembered cabling keeps a link for seven days after it was first missed,
// in preference to whatever has taken its ports, so that a rerun does not turn green.

// ForgetCabling makes the next cabling that is learnt the right one.
func (m *Memory) ForgetCabling() {
	m.Prior.Cabling = nil
	clear(m.gone)
}

func (m *Memory) expireCabling(now time.Time) {
	if m.Prior.Cabling == nil || len(m.gone) == 0 {
		return
	}
	kept := cabling{}
	for p := range m.Prior.Cabling.Links() {
		if since, gone := m.gone[p.ID()]; gone && now.Sub(since) > goneFor {
			delete(m.gone, p.ID())
		} else {
			kept.link(p)
		}
	}
	m.Prior.Cabling = kept.fabric()
}

func (m *Memory) learnCabling(now *discover.Fabric, at time.Time) {
	next, old := cabling{}, m.Prior.Cabling
	if old == nil {
		old = &discover.Fabric{}
	}
	here := reachableFrom(old, now)
	cutShort := now.Interrupted()
	replaced := func(p *discover.Port) bool {
		place := now.Port(p.Peer.ID())
		if now.Node(p.Node.GUID) != nil || place == nil || place.Peer == nil || old.Node(place.Peer.Node.GUID) != nil {
			return false
		}
		return p.Node.Type != smp.Switch || target.Namesakes(p.Node, place.Peer.Node)
	}
	silent := func(p *discover.Port) bool {
		return p != nil && p.Peer == nil && (p.Phys == smp.LinkUp || p.State == 0)
	}
	for p := range old.Links() {
		a, b := now.Port(p.ID()), now.Port(p.Peer.ID())
		_, missed := m.gone[p.ID()]
		switch {
		case a != nil && b != nil && a.Peer == b:
			delete(m.gone, p.ID())
		case replaced(p) || replaced(p.Peer):
			delete(m.gone, p.ID())
			continue
		case !missed && here[p.Node] && !cutShort && !silent(a) && !silent(b):
			m.gone[p.ID()] = at
		}
		next.link(p)
	}
	for p := range now.Links() {
		next.link(p)
	}
	for _, n := range now.Nodes {
		// A host that is booting has its factory description for a while.
		if known := next[n.GUID]; known != nil && (target.ShortName(n) != "" || target.ShortName(known) == "") {
			known.Description, known.Alias = n.Description, n.Alias
		}
	}
	m.Prior.Cabling = next.fabric()
}

// reachableFrom returns the remembered nodes that are cabled, however
// indirectly, to one that is present. The others are on another subnet.
func reachableFrom(old, now *discover.Fabric) map[*discover.Node]bool {
	queue := slices.DeleteFunc(slices.Clone(old.Nodes), func(n *discover.Node) bool { return now.Node(n.GUID) == nil })
	seen := map[*discover.Node]bool{}
	for _, n := range queue {
		seen[n] = true
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, p := range queue[0].Ports {
			if p.Peer != nil && !seen[p.Peer.Node] {
				seen[p.Peer.Node], queue = true, append(queue, p.Peer.Node)
			}
		}
	}
	return seen
}

// A cabling is a graph being copied link by link.
type cabling map[mad.GUID]*discover.Node

// link copies p's link, unless one of its ports is taken.
func (c cabling) link(p *discover.Port) {
	taken := func(p *discover.Port) bool { return c[p.Node.GUID] != nil && c[p.Node.GUID].Port(p.Number) != nil }
	if !taken(p) && !taken(p.Peer) {
		a, b := c.port(p), c.port(p.Peer)
		a.Peer, b.Peer = b, a
	}
}

func (c cabling) port(p *discover.Port) *discover.Port {
	n := p.Node
	if c[n.GUID] == nil {
		c[n.GUID] = &discover.Node{GUID: n.GUID, Type: n.Type, Device: n.Device, Description: n.Description, Alias: n.Alias}
	}
	c[n.GUID].NumPorts = max(c[n.GUID].NumPorts, n.NumPorts)
	return c[n.GUID].AddPort(p.Number)
}

func (c cabling) fabric() *discover.Fabric { return discover.NewFabric(slices.Collect(maps.Values(c))) }
