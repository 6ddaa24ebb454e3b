package health

import (
	"cmp"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/sweep"
)

// A device is a host or a switch with its links: those that are up, and the
// remembered ones that were seen down.
type device struct {
	name  string
	nodes []*discover.Node // as they are now, or else as they were remembered
	links []*discover.Port // its own end of each; Peer is nil if the other is silent
}

func (d *device) isHost() bool { return d.nodes[0].IsHost() }

// end returns the subject of a finding about d as a whole.
func (d *device) end() End {
	if d.isHost() {
		return End{GUID: d.nodes[0].GUID, Name: d.name}
	}
	return NodeEnd(d.nodes[0])
}

// deviceID is [discover.Node.DeviceID] with all that the pass knows of whose an adapter is.
func (pass *Pass) deviceID(n *discover.Node) discover.DeviceID {
	id, known := n.DeviceID(), pass.Prior.Cabling
	switch {
	case !n.IsHost():
	case pass.Scope == sweep.LocalHost && slices.Contains(pass.Local, n.GUID):
		return discover.DeviceID{}
	case pass.whole.Owners[n.GUID] != "":
		return discover.DeviceID{Host: pass.whole.Owners[n.GUID]}
	case id.Host == "" && known != nil && known.Node(n.GUID) != nil:
		return known.Node(n.GUID).DeviceID() // A host that is booting has its factory description for a while.
	}
	return id
}

type deviceList struct {
	all    []*device
	byNode map[mad.GUID]*device
}

var devices = shared(func(pass *Pass) deviceList {
	list, byID := deviceList{byNode: map[mad.GUID]*device{}}, map[discover.DeviceID]*device{}
	add := func(n *discover.Node, isLink func(*discover.Port) bool) {
		links := slices.DeleteFunc(slices.Clone(n.Ports), func(p *discover.Port) bool { return !isLink(p) })
		if len(links) == 0 {
			return
		}
		id := pass.deviceID(n)
		d := byID[id]
		if d == nil {
			d = &device{name: cmp.Or(id.Host, n.DeviceID().Host, n.DisplayName())}
			byID[id], list.all = d, append(list.all, d)
		}
		if list.byNode[n.GUID] != d {
			list.byNode[n.GUID], d.nodes = d, append(d.nodes, n)
		}
		d.links = append(d.links, links...)
	}
	for _, n := range pass.Fabric.Nodes {
		add(n, func(p *discover.Port) bool { return p.Cabled() && !p.Backplane() })
	}
	if pass.Prior.Cabling != nil && pass.Scope != sweep.LocalHost {
		for _, n := range pass.Prior.Cabling.Nodes {
			add(n, pass.seenDown)
		}
	}
	return list
})

// seenDown reports whether the remembered link at p was seen to be down, with neither end in other use.
func (pass *Pass) seenDown(p *discover.Port) bool {
	if p.Peer == nil || p.Internal() {
		return false
	}
	down := false
	for _, end := range []*discover.Port{pass.present(p.ID()), pass.present(p.Peer.ID())} {
		if end != nil && end.Cabled() {
			return false
		}
		down = down || end != nil && end.State != 0
	}
	return down
}

// countCables counts links, but the planes of one cable once.
func countCables(links []*discover.Port) int {
	cables := map[discover.PortID]bool{}
	for _, p := range links {
		cables[p.CableID()] = true
	}
	return len(cables)
}
