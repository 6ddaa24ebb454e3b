package health

import (
	"cmp"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// A device is what has one power switch: a host with all its adapters, or a
// switch with all its planes.
type device struct {
	name  string
	nodes []*discover.Node // as they are now, or else as they were remembered
	links []*discover.Port // its own end of each, present or remembered; Peer is nil if the other is silent
}

func (d *device) isHost() bool { return d.nodes[0].IsHost() }

// end returns the subject of a finding about d as a whole.
func (d *device) end() End {
	if d.isHost() {
		return End{GUID: d.nodes[0].GUID, Name: d.name}
	}
	return nodeEnd(d.nodes[0])
}

// rails counts the cables among links, of which the planes of one port are one.
func rails(links []*discover.Port) int {
	n := 0
	for i, p := range links {
		if i == 0 || links[i-1].Node.GUID != p.Node.GUID || !p.Node.Device.IsMultiPlane() {
			n++
		}
	}
	return n
}

// A deviceKey is a host's name, or else a GUID.
type deviceKey struct {
	name string
	guid mad.GUID
}

func (j *judge) deviceKeyOf(n *discover.Node) deviceKey {
	switch {
	case n.Type == smp.Switch && n.Device.IsMultiPlane():
		return deviceKey{guid: cmp.Or(n.SystemGUID, n.GUID)}
	case !n.IsHost():
		return deviceKey{guid: n.GUID}
	case j.Scope == sweep.LocalHost && slices.Contains(j.Local, n.GUID):
		return deviceKey{}
	}
	name := n.ShortName()
	// A host that is booting has its factory description for a while.
	if name == "" && j.Prior.Cabling != nil && j.Prior.Cabling.Node(n.GUID) != nil {
		name = j.Prior.Cabling.Node(n.GUID).ShortName()
	}
	if name == "" {
		return deviceKey{guid: n.GUID}
	}
	return deviceKey{name: name}
}

// devices groups the nodes that have a link, or had one that nothing has taken the place of.
func (j *judge) devices() []*device {
	var all []*device
	byKey := map[deviceKey]*device{}
	add := func(n *discover.Node, links []*discover.Port) {
		if len(links) == 0 {
			return
		}
		key := j.deviceKeyOf(n)
		d := byKey[key]
		if d == nil {
			d = &device{name: cmp.Or(key.name, n.DisplayName())}
			if short := n.ShortName(); short != "" && n.Type != smp.Switch {
				d.name = short
			}
			byKey[key] = d
			all = append(all, d)
		}
		if !slices.ContainsFunc(d.nodes, func(known *discover.Node) bool { return known.GUID == n.GUID }) {
			d.nodes = append(d.nodes, n)
		}
		d.links = append(d.links, links...)
	}
	for _, n := range j.Fabric.Nodes {
		add(n, slices.DeleteFunc(slices.Clone(n.Ports), func(p *discover.Port) bool { return !p.Cabled() || p.Backplane() }))
	}
	if j.Prior.Cabling != nil && j.Scope != sweep.LocalHost {
		for _, n := range j.Prior.Cabling.Nodes {
			add(n, slices.DeleteFunc(slices.Clone(n.Ports), func(p *discover.Port) bool { return !j.seenDown(p) }))
		}
	}
	return all
}

// seenDown reports whether the remembered link at p was seen to be down, with neither end in other use.
func (j *judge) seenDown(p *discover.Port) bool {
	if p.Peer == nil || p.Internal() {
		return false
	}
	down := false
	for _, end := range []*discover.Port{j.Fabric.Port(p.ID()), j.Fabric.Port(p.Peer.ID())} {
		if end != nil && end.Cabled() {
			return false
		}
		down = down || end != nil && end.State != 0
	}
	return down
}

// endsOf returns the identities of the ends of p's link that are known.
func endsOf(p *discover.Port) []discover.PortID {
	if p.Peer == nil {
		return []discover.PortID{p.ID()}
	}
	return []discover.PortID{p.ID(), p.Peer.ID()}
}
