package sim

import (
	"cmp"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

const (
	lidsPerBlock = 64
	noEntry      = 255
	topLID       = 0xbfff
)

// An engine fills the forwarding tables, as a subnet manager's does. It routes up and then down, which has no credit
// loop on any topology. With a leaf as the root, that takes all the shortest paths of a fat tree.
type engine struct {
	routers map[*discover.Node]*router
	ordered []*router
	owners  [][]owner // by LID; several if they are planes
}

// A router is one switch, as the engine sees it.
type router struct {
	node     *discover.Node
	order    int // a link to a switch that comes earlier leads up
	hasHosts bool
	links    []link // to the switches of its plane

	// The ways to this switch, once they are needed.
	distances distances
	shortest  map[*discover.Node]int

	// A table's LIDs come switch by switch, so the last exits are usually wanted again.
	lastHome  *router
	lastExits []*discover.Port
}

type link struct {
	exit *discover.Port
	next int // the order of the switch behind it
}

// An owner is a port that has a LID.
type owner struct {
	home   *router
	exit   mad.PortNum // of home
	spread [2]int      // picks among equal exits, at a leaf and elsewhere
}

// distances lead to one switch: each other's number of links, and whether they all lead down.
type distances []struct {
	links int16 // from 1, or 0 if there is no way
	down  bool
}

func carries(p *discover.Port) bool {
	return p.Peer != nil && p.State == smp.Active && p.Peer.State == smp.Active
}

func toSwitch(p *discover.Port) bool { return carries(p) && p.Peer.Node.Type == smp.Switch }
func inPlane(p *discover.Port) bool  { return toSwitch(p) && !p.Backplane() }
func toHost(p *discover.Port) bool   { return carries(p) && p.Peer.Node.IsHost() }

func newEngine(g *discover.Fabric) *engine {
	e := &engine{routers: map[*discover.Node]*router{}, owners: make([][]owner, topLID+1)}
	roots := lists.Filter(g.Nodes, func(n *discover.Node) bool { return n.Type == smp.Switch })
	hosts, spread, uplinks := 0, map[*discover.Port][2]int{}, map[*discover.Node]int{}
	for leaf, n := range roots {
		for _, p := range lists.Filter(n.Ports, toHost) {
			spread[p.Peer], hosts = [2]int{hosts, hosts + leaf}, hosts+1
		}
		uplinks[n] = int(bit(slices.ContainsFunc(n.Ports, toHost))) * len(lists.Filter(n.Ports, inPlane))
	}
	slices.SortStableFunc(roots, func(a, b *discover.Node) int { return cmp.Compare(uplinks[b], uplinks[a]) })
	for _, root := range roots {
		if e.routers[root] != nil {
			continue
		}
		for n := range discover.Reachable([]*discover.Node{root}, func(p *discover.Port) bool { return !inPlane(p) }) {
			e.routers[n] = &router{node: n, order: len(e.ordered), hasHosts: slices.ContainsFunc(n.Ports, toHost)}
			e.ordered = append(e.ordered, e.routers[n])
		}
	}
	for _, r := range e.ordered {
		r.links = lists.Map(lists.Filter(r.node.Ports, inPlane), func(p *discover.Port) link { return link{p, e.routers[p.Peer.Node].order} })
	}
	for p := range g.Ports() {
		home := p
		if p.Number != 0 {
			home = p.Peer
		}
		for lid := p.LID; (p.Number == 0 || p.Node.Type != smp.Switch && toSwitch(p)) && p.Owns(lid) && lid <= topLID; lid++ {
			next := int(lid - p.LID)
			e.owners[lid] = append(e.owners[lid], owner{e.routers[home.Node], home.Number, [2]int{spread[p][0] + next, spread[p][1] + next}})
		}
	}
	return e
}

// towards keeps to the way down wherever there is one, since a packet that has gone down must not go up again.
func (e *engine) towards(home *router) distances {
	if home.distances != nil {
		return home.distances
	}
	d := make(distances, len(e.ordered))
	d[home.order].links, d[home.order].down = 1, true
	reach := func(at int, down bool) {
		for _, l := range e.ordered[at].links {
			if links := d[l.next].links; links != 0 && (l.next > at) == down && (d[at].links == 0 || links+1 < d[at].links) {
				d[at].links, d[at].down = links+1, down
			}
		}
	}
	for at := home.order - 1; at >= 0; at-- {
		reach(at, true)
	}
	for at := range d {
		if !d[at].down {
			reach(at, false)
		}
	}
	home.distances = d
	return d
}

// exits returns the ports of r that lead towards a switch, going up and then down within r's plane.
func (e *engine) exits(r, home *router) []*discover.Port {
	if r.lastHome == home {
		return r.lastExits
	}
	d, at := e.towards(home), r.order
	r.lastHome, r.lastExits = home, r.lastExits[:0]
	for _, l := range r.links {
		if next := d[l.next]; next.links != 0 && next.links == d[at].links-1 && (l.next > at) == d[at].down && (next.down || !d[at].down) {
			r.lastExits = append(r.lastExits, l.exit)
		}
	}
	return r.lastExits
}

// shortestExits returns the ports of r that begin any shortest path to a switch.
func (*engine) shortestExits(r, home *router) []*discover.Port {
	if home.shortest == nil {
		home.shortest = map[*discover.Node]int{home.node: 1}
		for other, via := range discover.Reachable([]*discover.Node{home.node}, func(p *discover.Port) bool { return !toSwitch(p) }) {
			if via != nil {
				home.shortest[other] = home.shortest[via.Node] + 1
			}
		}
	}
	return lists.Filter(r.node.Ports, func(p *discover.Port) bool {
		return toSwitch(p) && home.shortest[p.Peer.Node] == home.shortest[r.node]-1
	})
}

var ways = []func(e *engine, r, home *router) []*discover.Port{(*engine).exits, (*engine).shortestExits}

// entry returns a switch's port for a LID.
func (e *engine) entry(r *router, lid mad.LID, minHop bool) mad.PortNum {
	for _, way := range ways[bit(minHop):] {
		var best *discover.Port
		for _, o := range e.owners[lid] {
			if o.home == r {
				return o.exit
			}
			if exits := way(e, r, o.home); best == nil && len(exits) > 0 {
				best = exits[o.spread[bit(!r.hasHosts)]%len(exits)]
			}
		}
		if best != nil {
			return best.Number
		}
	}
	return noEntry
}

// serveForwarding gives one block of a switch's linear forwarding table.
func (f *Fabric) serveForwarding(n *discover.Node, block uint32, data []byte) mad.Status {
	if block > topLID/lidsPerBlock {
		return mad.StatusBadValue
	}
	if f.engine == nil {
		f.engine = newEngine(f.Graph)
	}
	r, forward := f.engine.routers[n], f.nodes[n].Forward
	for i := range lidsPerBlock {
		lid := mad.LID(block*lidsPerBlock) + mad.LID(i)
		exit, planted := forward[lid]
		if !planted {
			exit = f.engine.entry(r, lid, f.MinHop)
		}
		data[i] = byte(exit)
	}
	return 0
}
