package store

import (
	"slices"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/fabric/identity"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/history"
)

// The remembered cabling keeps a link that has been missed, in preference to
// whatever has taken its ports, until it is back or the change is accepted.
// Only a host that is wholly gone is forgotten, after this long.
const hostGoneFor = 7 * day

// learnCabling adds the cabling of s to the remembered one, and returns what changed.
func (l *ledger) learnCabling(s *sweep.Snapshot) (changes []history.Event) {
	old, now := l.prior.Cabling, s.Fabric
	if old == nil {
		old = &discover.Fabric{}
	}
	note := func(p *discover.Port, message string) {
		if !p.Internal() {
			changes = append(changes, cablingEvent(s.Time, p, message))
		}
	}
	here, successors, running := reachableFrom(old, now), identity.Replacements(old, now), hostsIn(now, old)
	cutShort := now.Interrupted()
	next := cabling{gone: map[discover.PortID]time.Time{}}
	for p := range old.Links() {
		a, b := successorOf(p, now, successors), successorOf(p.Peer, now, successors)
		since, missed := l.gone[p.ID()]
		switch {
		case a != nil && b != nil && a.Peer == b:
			if a.ID() != p.ID() || b.ID() != p.Peer.ID() {
				note(a, "a device was replaced; the cable was from "+p.ID().Node.String()+" to "+p.Peer.ID().Node.String())
			} else if missed {
				note(a, "the link is back")
			}
			since = time.Time{}
		case replacedHost(p, old, now) || replacedHost(p.Peer, old, now):
			continue
		case !missed && here[p.Node] && !cutShort && !silent(a) && !silent(b):
			since = s.Time
			note(p, "the link is gone")
		case missed && min(s.Time.Sub(since), l.swept.Sub(since)+day) > hostGoneFor && (retired(p, now, running) || retired(p.Peer, now, running)):
			continue
		}
		next.link(orSuccessor(p, successors), orSuccessor(p.Peer, successors), since)
	}
	for p := range now.Links() {
		if next.link(p, p.Peer, time.Time{}) && len(old.Nodes) > 0 {
			note(p, "the link is new")
		}
	}
	for _, n := range now.Nodes {
		// A host that is booting has its factory description for a while.
		if known := next.Node(n.GUID); known != nil && (n.ShortName() != "" || known.ShortName() == "") {
			known.Description, known.Alias, known.SystemGUID = n.Description, n.Alias, n.SystemGUID
		}
	}
	next.keepIn(l)
	return changes
}

func cablingEvent(at time.Time, p *discover.Port, message string) history.Event {
	return history.Event{Time: at, Kind: history.Cabling, At: health.EndOf(p), Peer: health.EndOf(p.Peer), Message: message}
}

// successorOf returns the port of now that is remembered port p, or has replaced it, or nil.
func successorOf(p *discover.Port, now *discover.Fabric, successors map[*discover.Node]*discover.Node) *discover.Port {
	if n := successors[p.Node]; n != nil {
		return n.Port(p.Number)
	}
	return now.Port(p.ID())
}

// orSuccessor returns p, or its place on the node that has replaced p's.
func orSuccessor(p *discover.Port, successors map[*discover.Node]*discover.Node) *discover.Port {
	if n := successors[p.Node]; n != nil {
		return &discover.Port{Node: n, Number: p.Number}
	}
	return p
}

// replacedHost reports whether p's adapter is gone, and one that was never seen has its place.
func replacedHost(p *discover.Port, old, now *discover.Fabric) bool {
	place := now.Port(p.Peer.ID())
	return p.Node.Type != smp.Switch && now.Node(p.Node.GUID) == nil && place != nil && place.Peer != nil && old.Node(place.Peer.Node.GUID) == nil
}

// silent reports whether p's link may be there, though discovery could not follow it.
func silent(p *discover.Port) bool {
	return p != nil && p.Peer == nil && (p.Phys == smp.LinkUp || p.State == 0)
}

// hostsIn returns the names of the hosts that have an adapter in now.
func hostsIn(now, old *discover.Fabric) map[string]bool {
	names := map[string]bool{}
	for _, n := range old.Nodes {
		if n.IsHost() && now.Node(n.GUID) != nil && n.ShortName() != "" {
			names[n.ShortName()] = true
		}
	}
	return names
}

// retired reports whether p is of a host that is wholly gone, while its switch is not.
func retired(p *discover.Port, now *discover.Fabric, running map[string]bool) bool {
	return p.Node.Type == smp.CA && now.Node(p.Node.GUID) == nil && !running[p.Node.ShortName()] && now.Node(p.Peer.Node.GUID) != nil
}

// reachableFrom returns the remembered nodes that are cabled, however
// indirectly, to one that is present. The others are on another subnet.
func reachableFrom(old, now *discover.Fabric) map[*discover.Node]bool {
	queue := slices.DeleteFunc(slices.Clone(old.Nodes), func(n *discover.Node) bool { return now.Node(n.GUID) == nil })
	seen := make(map[*discover.Node]bool, len(old.Nodes))
	for _, n := range queue {
		seen[n] = true
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, p := range queue[0].Ports {
			if p.Peer != nil && !seen[p.Peer.Node] {
				seen[p.Peer.Node] = true
				queue = append(queue, p.Peer.Node)
			}
		}
	}
	return seen
}

// A cabling is a graph being copied link by link, without states or addresses.
type cabling struct {
	discover.Builder
	gone map[discover.PortID]time.Time
}

// link copies the link between two ports, which has been missed since a time
// if that is not zero. It reports whether it did: neither port may be taken.
func (c *cabling) link(p, peer *discover.Port, missed time.Time) bool {
	taken := func(p *discover.Port) bool {
		n := c.Node(p.Node.GUID)
		return n != nil && n.Port(p.Number) != nil && n.Port(p.Number).Peer != nil
	}
	if taken(p) || taken(peer) {
		return false
	}
	a, b := c.port(p), c.port(peer)
	if a == nil || b == nil || c.Link(a, b) != nil {
		return false
	}
	if !missed.IsZero() {
		c.gone[slices.MinFunc([]discover.PortID{a.ID(), b.ID()}, discover.PortID.Compare)] = missed
	}
	return true
}

// port returns the copy of p, or nil for what the builder refuses, which is then not remembered.
func (c *cabling) port(p *discover.Port) *discover.Port {
	from := p.Node
	n := c.Node(from.GUID)
	if n == nil {
		n, _ = c.AddNode(discover.Node{
			GUID: from.GUID, SystemGUID: from.SystemGUID, Type: from.Type, Device: from.Device, Description: from.Description, Alias: from.Alias,
		})
	}
	if n == nil {
		return nil
	}
	n.NumPorts = max(n.NumPorts, from.NumPorts)
	copied, err := c.AddPort(n, p.Number)
	if err == nil {
		copied.GUID = p.GUID // by which keys and the host's own rails are known
	}
	return copied
}

// keepIn makes c the cabling that l remembers.
func (c *cabling) keepIn(l *ledger) {
	// Every link was made by Link, so this cannot fail.
	if f, err := c.Fabric(); err == nil {
		l.prior.Cabling, l.gone = f, c.gone
	}
}
