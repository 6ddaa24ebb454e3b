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
	order     map[*discover.Node]int // a link to a switch that comes earlier leads up
	switches  []*discover.Node       // in that order
	owners    map[mad.LID][]*discover.Port
	spread    map[*discover.Port][2]int // picks among equal exits, at a leaf and elsewhere
	distances map[*discover.Node]distances
	shortest  map[*discover.Node]map[*discover.Node]int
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
	e := &engine{
		order: map[*discover.Node]int{}, owners: map[mad.LID][]*discover.Port{}, spread: map[*discover.Port][2]int{},
		distances: map[*discover.Node]distances{}, shortest: map[*discover.Node]map[*discover.Node]int{},
	}
	roots := lists.Filter(g.Nodes, func(n *discover.Node) bool { return n.Type == smp.Switch })
	hosts := 0
	for leaf, n := range roots {
		for _, p := range lists.Filter(n.Ports, toHost) {
			e.spread[p.Peer], hosts = [2]int{hosts, hosts + leaf}, hosts+1
		}
	}
	uplinks := map[*discover.Node]int{}
	for _, n := range roots {
		uplinks[n] = int(bit(slices.ContainsFunc(n.Ports, toHost))) * len(lists.Filter(n.Ports, inPlane))
	}
	slices.SortStableFunc(roots, func(a, b *discover.Node) int { return cmp.Compare(uplinks[b], uplinks[a]) })
	for _, root := range roots {
		if _, placed := e.order[root]; placed {
			continue
		}
		for n := range discover.Reachable([]*discover.Node{root}, func(p *discover.Port) bool { return !inPlane(p) }) {
			e.order[n], e.switches = len(e.switches), append(e.switches, n)
		}
	}
	for p := range g.Ports() {
		for lid := p.LID; (p.Number == 0 || p.Node.Type != smp.Switch && toSwitch(p)) && p.Owns(lid); lid++ {
			e.owners[lid] = append(e.owners[lid], p)
		}
	}
	return e
}

// towards keeps to the way down wherever there is one, since a packet that has gone down must not go up again.
func (e *engine) towards(home *discover.Node) distances {
	if d := e.distances[home]; d != nil {
		return d
	}
	d := make(distances, len(e.switches))
	d[e.order[home]].links, d[e.order[home]].down = 1, true
	reach := func(at int, down bool) {
		for _, p := range e.switches[at].Ports {
			if !inPlane(p) {
				continue
			}
			next := e.order[p.Peer.Node]
			if links := d[next].links; links != 0 && (next > at) == down && (d[at].links == 0 || links+1 < d[at].links) {
				d[at].links, d[at].down = links+1, down
			}
		}
	}
	for at := e.order[home] - 1; at >= 0; at-- {
		reach(at, true)
	}
	for at := range d {
		if !d[at].down {
			reach(at, false)
		}
	}
	e.distances[home] = d
	return d
}

// exits returns the ports of n that lead towards a switch, going up and then down within n's plane.
func (e *engine) exits(n, home *discover.Node) []*discover.Port {
	d, at := e.towards(home), e.order[n]
	return lists.Filter(n.Ports, func(p *discover.Port) bool {
		if !inPlane(p) {
			return false
		}
		next := e.order[p.Peer.Node]
		return d[next].links != 0 && d[next].links == d[at].links-1 && (next > at) == d[at].down && (d[next].down || !d[at].down)
	})
}

// shortestExits returns the ports of n that begin any shortest path to a switch.
func (e *engine) shortestExits(n, home *discover.Node) []*discover.Port {
	if e.shortest[home] == nil {
		links := map[*discover.Node]int{home: 1}
		for other, via := range discover.Reachable([]*discover.Node{home}, func(p *discover.Port) bool { return !toSwitch(p) }) {
			if via != nil {
				links[other] = links[via.Node] + 1
			}
		}
		e.shortest[home] = links
	}
	links := e.shortest[home]
	return lists.Filter(n.Ports, func(p *discover.Port) bool { return toSwitch(p) && links[p.Peer.Node] == links[n]-1 })
}

// entry returns a switch's port for a LID, which has several owners if they are planes.
func (e *engine) entry(n *discover.Node, lid mad.LID, minHop bool) mad.PortNum {
	ways := []func(n, home *discover.Node) []*discover.Port{e.exits, e.shortestExits}
	for _, way := range ways[bit(minHop):] {
		var best []*discover.Port
		for _, p := range e.owners[lid] {
			home := p
			if p.Number != 0 {
				home = p.Peer
			}
			if home.Node == n {
				return home.Number
			}
			if exits := way(n, home.Node); best == nil && exits != nil {
				pick := e.spread[p][bit(!slices.ContainsFunc(n.Ports, toHost))] + int(lid-p.LID)
				best = exits[pick%len(exits):]
			}
		}
		if best != nil {
			return best[0].Number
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
	for i := range lidsPerBlock {
		lid := mad.LID(block*lidsPerBlock) + mad.LID(i)
		exit, planted := f.nodes[n].Forward[lid]
		if !planted {
			exit = f.engine.entry(n, lid, f.MinHop)
		}
		data[i] = byte(exit)
	}
	return 0
}
