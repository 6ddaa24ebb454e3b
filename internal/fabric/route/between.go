package route

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/fabric/identity"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// Between returns both ends of every cable that lies on a shortest path between
// two of the hosts whose ports are given, their own cables included. Ports of
// anything but a host are ignored. It sends nothing.
//
// Traffic keeps to its rail, so a port is paired only with the ports of the same
// name on the other hosts. Rails that not all of the hosts have count as one.
// Ports on different subnets have no path between them.
func Between(f *discover.Fabric, ports []*discover.Port) map[*discover.Port]bool {
	on := map[*discover.Port]bool{}
	g := newSwitchGraph(f)
	for _, rail := range byRail(ports) {
		var leaves []switchIndex
		for _, p := range rail {
			on[p], on[p.Peer] = true, true
			if leaf, ok := g.index[p.Peer.Node]; ok {
				leaves = append(leaves, leaf)
			}
		}
		if countHosts(rail) > 1 {
			slices.Sort(leaves)
			g.markBetween(slices.Compact(leaves))
		}
	}
	g.addMarked(on)
	return on
}

// Pairs yields the pairs of ports between which two devices talk: those of the
// same rail and plane. If either has one port, or no rail is common, it is all pairs.
func Pairs(from, to []*discover.Port) iter.Seq2[*discover.Port, *discover.Port] {
	alike := func(a, b *discover.Port) bool { return a != b && railOf(a) == railOf(b) && a.Number == b.Number }
	railwise := len(from) > 1 && len(to) > 1 && slices.ContainsFunc(from, func(a *discover.Port) bool {
		return slices.ContainsFunc(to, func(b *discover.Port) bool { return alike(a, b) })
	})
	return func(yield func(a, b *discover.Port) bool) {
		for _, a := range from {
			for _, b := range to {
				if a.GUID != b.GUID && (!railwise || alike(a, b)) && !yield(a, b) {
					return
				}
			}
		}
	}
}

// A railName is the same for the ports that have the same place in their hosts.
type railName struct {
	adapter string
	port    mad.PortNum
}

func railOf(p *discover.Port) railName {
	name := railName{adapter: strings.ToLower(identity.Adapter(p.Node)), port: p.Number}
	if p.Planes() != nil {
		name.port = 0
	}
	return name
}

func hostOf(p *discover.Port) string {
	return cmp.Or(strings.ToLower(p.Node.ShortName()), p.Node.GUID.String())
}

func countHosts(ports []*discover.Port) int { return len(lists.GroupBy(ports, hostOf)) }

// byRail groups the hosts' linked ports. No group is empty.
func byRail(ports []*discover.Port) (rails [][]*discover.Port) {
	linked := lists.Filter(ports, func(p *discover.Port) bool { return p.Node.IsHost() && p.Peer != nil })
	hosts := countHosts(linked)
	var unmatched []*discover.Port
	for _, rail := range lists.GroupBy(linked, railOf) {
		if countHosts(rail) == hosts {
			rails = append(rails, rail)
		} else {
			unmatched = append(unmatched, rail...)
		}
	}
	if unmatched != nil {
		rails = append(rails, unmatched)
	}
	return rails
}

type switchIndex int32

// A switchGraph holds the links between switches, by number, since it is
// searched once for every 64 leaves.
type switchGraph struct {
	switches []*discover.Node
	index    map[*discover.Node]switchIndex
	links    [][]switchLink
}

type switchLink struct {
	port   *discover.Port
	to     switchIndex
	marked bool
}

func newSwitchGraph(f *discover.Fabric) *switchGraph {
	g := &switchGraph{index: map[*discover.Node]switchIndex{}}
	for _, n := range f.Nodes {
		if n.Type == smp.Switch {
			g.index[n] = switchIndex(len(g.switches))
			g.switches = append(g.switches, n)
		}
	}
	g.links = make([][]switchLink, len(g.switches))
	for i, n := range g.switches {
		for _, p := range n.Ports {
			// The planes of a switch do not pass traffic to each other.
			if p.Peer != nil && p.Peer.Node.Type == smp.Switch && !p.Backplane() {
				g.links[i] = append(g.links[i], switchLink{port: p, to: g.index[p.Peer.Node]})
			}
		}
	}
	return g
}

// A sourceSet has a bit for each of the leaves that one search starts from.
type sourceSet uint64

const sourcesPerSearch = 64

// A reach says which sources first get to a switch at some distance.
type reach struct {
	at      switchIndex
	sources sourceSet
}

func (g *switchGraph) markBetween(leaves []switchIndex) {
	isLeaf := make([]bool, len(g.switches))
	for _, leaf := range leaves {
		isLeaf[leaf] = true
	}
	for sources := range slices.Chunk(leaves, sourcesPerSearch) {
		g.markBack(g.spread(sources), isLeaf)
	}
}

// spread searches breadth first from all the sources at once, and returns what
// they reach at each distance.
func (g *switchGraph) spread(sources []switchIndex) [][]reach {
	seen := make([]sourceSet, len(g.switches))
	arriving := make([]sourceSet, len(g.switches))
	var level []reach
	for bit, at := range sources {
		seen[at] = 1 << bit
		level = append(level, reach{at, 1 << bit})
	}
	var levels [][]reach
	for len(level) > 0 {
		levels = append(levels, level)
		var next []reach
		for _, from := range level {
			for _, link := range g.links[from.at] {
				fresh := from.sources &^ seen[link.to]
				if fresh != 0 && arriving[link.to] == 0 {
					next = append(next, reach{at: link.to})
				}
				arriving[link.to] |= fresh
			}
		}
		for i, r := range next {
			next[i].sources = arriving[r.at]
			seen[r.at] |= arriving[r.at]
			arriving[r.at] = 0
		}
		level = next
	}
	return levels
}

// markBack goes through the levels from the farthest, and marks each link by
// which a source gets one step nearer to a leaf.
func (g *switchGraph) markBack(levels [][]reach, isLeaf []bool) {
	// For the switches of the level beyond: the sources that pass there on their way to a leaf.
	passing := make([]sourceSet, len(g.switches))
	var beyond []reach
	for _, level := range slices.Backward(levels) {
		for i, r := range level {
			var onward sourceSet
			for k, link := range g.links[r.at] {
				if through := r.sources & passing[link.to]; through != 0 {
					g.links[r.at][k].marked = true
					onward |= through
				}
			}
			if !isLeaf[r.at] {
				level[i].sources = onward
			}
		}
		for _, r := range beyond {
			passing[r.at] = 0
		}
		for _, r := range level {
			passing[r.at] = r.sources
		}
		beyond = level
	}
}

// addMarked adds the ends of the marked links. An Active port of their switches
// whose peer did not answer may be on a path too, so it must not go unexamined.
func (g *switchGraph) addMarked(on map[*discover.Port]bool) {
	for i, links := range g.links {
		crossed := false
		for _, link := range links {
			if link.marked {
				on[link.port], on[link.port.Peer] = true, true
				crossed = true
			}
		}
		for _, p := range g.switches[i].Ports {
			if crossed && p.Peer == nil && p.Cabled() && p.State == smp.Active {
				on[p] = true
			}
		}
	}
}
