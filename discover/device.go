package discover

import (
	"cmp"
	"slices"

	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// A Device is what has one power switch: a host with all its adapters, or a
// switch with all the ASICs of its planes.
type Device struct {
	ID    DeviceID
	Nodes []*Node // by GUID
}

// A DeviceID is equal for the nodes of one device.
type DeviceID struct {
	Host string   // the short name of a host that has one
	GUID mad.GUID // of any other device
}

// IsASIC reports whether n is one of the ASICs of a multi-plane switch.
func (n *Node) IsASIC() bool {
	return n.Type == smp.Switch && n.Device.IsMultiPlane() && n.SystemGUID != 0
}

// Chassis returns the system GUID of a multi-plane switch, and else n's own GUID.
func (n *Node) Chassis() mad.GUID {
	if n.IsASIC() {
		return n.SystemGUID
	}
	return n.GUID
}

// DeviceID returns the identity of the device that n is part of.
func (n *Node) DeviceID() DeviceID {
	if n.IsHost() {
		if name := n.ShortName(); name != "" {
			return DeviceID{Host: name}
		}
	}
	return DeviceID{GUID: n.Chassis()}
}

// Devices groups the nodes of f, in the order of each device's first node.
// idOf is [Node.DeviceID], unless the caller knows better whose an adapter is.
func (f *Fabric) Devices(idOf func(*Node) DeviceID) []*Device {
	return lists.Map(lists.GroupBy(f.Nodes, idOf), func(nodes []*Node) *Device { return &Device{idOf(nodes[0]), nodes} })
}

// ASICs returns the ASICs of each multi-plane switch, by [Node.Chassis].
func (f *Fabric) ASICs() map[mad.GUID][]*Node {
	asics := map[mad.GUID][]*Node{}
	for _, n := range f.Nodes {
		if n.IsASIC() {
			asics[n.Chassis()] = append(asics[n.Chassis()], n)
		}
	}
	return asics
}

// CableID is equal for both ends of a link, and for all the planes of one cable.
// A cable has the same port number on each ASIC of a multi-plane switch.
func (p *Port) CableID() PortID {
	near, far := p, cmp.Or(p.Peer, p)
	switch {
	case !far.Node.IsASIC() && near.Node.IsASIC():
		far = near
	case !near.Node.IsASIC() && far.Node.IsASIC():
		near = far
	}
	return slices.MinFunc([]PortID{{near.Node.Chassis(), near.Number}, {far.Node.Chassis(), far.Number}}, PortID.Compare)
}

// A Cable is one link or, in XDR, a link for each plane. Each link is given as
// [Fabric.Links] gives it.
type Cable = []*Port

// Cables returns what can be unplugged: all links but those inside a switch.
func (f *Fabric) Cables() []Cable {
	links := slices.DeleteFunc(slices.Collect(f.Links()), func(p *Port) bool { return p.Internal() || p.Backplane() })
	return lists.GroupBy(links, (*Port).CableID)
}

// Planes returns the planes of the adapter's port of which p is one, by number
// and with p among them, or nil for an ordinary port. Ports of one adapter with
// one port GUID are planes: they share an address and a cable, and each leads to
// another ASIC of the switch. A plane that was not reached is not among them.
func (p *Port) Planes() []*Port {
	n := p.Node
	if n.Type != smp.CA || p.GUID == 0 || len(n.Ports) == 1 {
		return nil
	}
	planes := lists.Filter(n.Ports, func(other *Port) bool { return other.GUID == p.GUID })
	if len(planes) < 2 {
		return nil
	}
	return planes
}

// Backplane reports whether p is an end of a link inside a multi-plane switch:
// between two of its ASICs, or from one to its router. Such a link has counters,
// but no cable, and a rate of its own.
func (p *Port) Backplane() bool {
	if p.Peer == nil {
		return false
	}
	a, b := p.Node, p.Peer.Node
	if a == b || a.SystemGUID == 0 || a.SystemGUID != b.SystemGUID || a.Type == smp.CA || b.Type == smp.CA {
		return false
	}
	return a.Device.IsMultiPlane() || b.Device.IsMultiPlane()
}

// repeatsPlane reports whether an earlier plane of p's port has p's LID.
func (p *Port) repeatsPlane() bool {
	return slices.ContainsFunc(p.Planes(), func(plane *Port) bool { return plane.Number < p.Number && plane.LID == p.LID })
}
