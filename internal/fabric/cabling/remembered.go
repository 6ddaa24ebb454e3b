package cabling

import (
	"cmp"
	"slices"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/fabric/shape"
	"github.com/ibsweep/ibsweep/smp"
)

const (
	day = 24 * time.Hour

	// hostGoneFor is how long a host that is wholly gone is remembered.
	hostGoneFor = 7 * day
	// railsGoneFor holds for a host with several rails, which may return with one of them dead.
	railsGoneFor = 90 * day
)

// Remembered is the cabling that earlier runs have seen. It keeps a link that has
// been missed, in preference to whatever has taken its ports, until the link is
// back or the change is accepted. Its methods return a new value.
type Remembered struct {
	Fabric *discover.Fabric              // nil if none has been seen
	Gone   map[discover.PortID]time.Time // missed links, by their lower end, and since when
	Shape  shape.Accepted                // what is unusual about it, and has been accepted
}

// An Event is what happened to the link at Port.
type Event struct {
	Port *discover.Port
	What string
}

// Learn adds the fabric that was seen at a time. lastRun is when the one before
// was, so that a leap of the clock makes no host look long gone. A host with
// a port among faulty is remembered however long it stays away.
func (r Remembered) Learn(now *discover.Fabric, at, lastRun time.Time, faulty []discover.PortID) (Remembered, []Event) {
	old := cmp.Or(r.Fabric, &discover.Fabric{})
	d, next := match(old, now, nil), newCopy()
	var events []Event
	note := func(p *discover.Port, what string) {
		if !p.Internal() {
			events = append(events, Event{p, what})
		}
	}
	here, running, cutShort := SameSubnets(old, now), hostsIn(now, old), now.Interrupted()
	kept, rails := map[discover.DeviceID]bool{}, map[discover.DeviceID]int{}
	for p := range old.Ports() {
		if p.Peer != nil && p.CableID() == p.ID() {
			rails[p.Node.DeviceID()]++
		}
	}
	for _, id := range faulty {
		if n := old.Node(id.Node); n != nil {
			kept[n.DeviceID()] = true
		}
	}
	// A host is retired if it is wholly gone, while its switch is not.
	retired := func(p *discover.Port, away time.Duration) bool {
		return p.Node.Type == smp.CA && now.Node(p.Node.GUID) == nil && !running[p.Node.ShortName()] && now.Node(p.Peer.Node.GUID) != nil &&
			!kept[p.Node.DeviceID()] && (away > railsGoneFor || away > hostGoneFor && rails[p.Node.DeviceID()] <= 1)
	}
	for p := range old.Links() {
		a, b := d.Found(p), d.Found(p.Peer)
		since, missed := r.Gone[p.ID()]
		away := min(at.Sub(since), lastRun.Sub(since)+day)
		switch {
		case d.AsWanted(p):
			if a.ID() != p.ID() || b.ID() != p.Peer.ID() {
				note(a, "a device was replaced; the cable was from "+p.Node.GUID.String()+" to "+p.Peer.Node.GUID.String())
			} else if missed {
				note(a, "the link is back")
			}
			since = time.Time{}
		case d.newHostInPlaceOf(p) || d.newHostInPlaceOf(p.Peer):
			continue
		case !missed && here[p.Node] && !cutShort && (a == nil || a.Settled()) && (b == nil || b.Settled()):
			since = at
			note(p, "the link is gone")
		case missed && (retired(p, away) || retired(p.Peer, away)):
			continue
		}
		next.link(d.onSuccessor(p), d.onSuccessor(p.Peer), since)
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
	return next.remembered(r.Shape.Remaining(now)), events
}

// Without forgets the links that have an end among ports.
func (r Remembered) Without(ports map[discover.PortID]bool) (Remembered, []Event) {
	if r.Fabric == nil || len(ports) == 0 {
		return r, nil
	}
	var events []Event
	next := newCopy()
	for p := range r.Fabric.Links() {
		switch {
		case !ports[p.ID()] && !ports[p.Peer.ID()]:
			next.link(p, p.Peer, r.Gone[p.ID()])
		case !p.Internal():
			events = append(events, Event{p, "accepted: this cable is no longer expected"})
		}
	}
	return next.remembered(r.Shape), events
}

// With adds the links that only other knows.
func (r Remembered) With(other Remembered) Remembered {
	if r.Fabric == nil {
		return other
	}
	r.Shape = r.Shape.With(other.Shape)
	if other.Fabric == nil || !r.lacksLinkOf(other.Fabric) {
		return r
	}
	next := newCopy()
	for _, from := range []Remembered{r, other} {
		for p := range from.Fabric.Links() {
			next.link(p, p.Peer, from.Gone[p.ID()])
		}
	}
	return next.remembered(r.Shape)
}

func (r Remembered) lacksLinkOf(f *discover.Fabric) bool {
	free := func(id discover.PortID) bool { return r.Fabric.Port(id) == nil || r.Fabric.Port(id).Peer == nil }
	for p := range f.Links() {
		if free(p.ID()) && free(p.Peer.ID()) {
			return true
		}
	}
	return false
}

// onSuccessor returns wanted port p, or its place on the node that has replaced p's.
func (d *Difference) onSuccessor(p *discover.Port) *discover.Port {
	if n := d.found[p.Node]; n != nil && n.GUID != p.Node.GUID {
		return &discover.Port{Node: n, Number: p.Number}
	}
	return p
}

// newHostInPlaceOf reports whether wanted port p's adapter is gone, and one that was never seen has its place.
func (d *Difference) newHostInPlaceOf(p *discover.Port) bool {
	place := d.Got.Port(p.Peer.ID())
	return p.Node.Type != smp.Switch && d.Got.Node(p.Node.GUID) == nil && place != nil && place.Peer != nil && d.Want.Node(place.Peer.Node.GUID) == nil
}

// hostsIn returns the names of old's hosts that have an adapter in now.
func hostsIn(now, old *discover.Fabric) map[string]bool {
	names := map[string]bool{}
	for _, n := range old.Nodes {
		if host := n.DeviceID().Host; host != "" && now.Node(n.GUID) != nil {
			names[host] = true
		}
	}
	return names
}

// SameSubnets returns the nodes of old that are cabled, however indirectly, to one
// that is present in now. The others are on another subnet.
func SameSubnets(old, now *discover.Fabric) map[*discover.Node]bool {
	nodes := make(map[*discover.Node]bool, len(old.Nodes))
	present := slices.DeleteFunc(slices.Clone(old.Nodes), func(n *discover.Node) bool { return now.Node(n.GUID) == nil })
	for n := range discover.Reachable(present, nil) {
		nodes[n] = true
	}
	return nodes
}

// A graphCopy is a graph being copied link by link, without states or addresses.
type graphCopy struct {
	discover.Builder
	gone map[discover.PortID]time.Time
}

func newCopy() *graphCopy { return &graphCopy{gone: map[discover.PortID]time.Time{}} }

// link copies the link between two ports, which has been missed since a time
// if that is not zero. It reports whether it did: neither port may be taken.
func (c *graphCopy) link(p, peer *discover.Port, missed time.Time) bool {
	taken := func(p *discover.Port) bool { return p != nil && p.Peer != nil }
	if taken(c.Port(p.ID())) || taken(c.Port(peer.ID())) {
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
func (c *graphCopy) port(p *discover.Port) *discover.Port {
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

func (c *graphCopy) remembered(accepted shape.Accepted) Remembered {
	f, _ := c.Fabric() // Every link was made by Link, so this cannot fail.
	return Remembered{f, c.gone, accepted}
}
