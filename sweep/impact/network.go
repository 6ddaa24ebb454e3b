package impact

import (
	"cmp"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/fabric/shape"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// A network is the links that carry traffic, with or without some cables.
type network struct {
	fabric   *discover.Fabric
	carries  func(*discover.Port) bool
	switches []*discover.Node
	index    map[*discover.Node]int
	next     [][]int // each switch's neighbours
	hosts    []int   // each switch's links to hosts
	island   []int   // for each switch, the first that it can reach
}

func newNetwork(f *discover.Fabric, without func(*discover.Port) bool) *network {
	// Without a subnet manager no link is Active, and all are judged as they will be.
	managed := slices.ContainsFunc(slices.Collect(f.Links()), func(p *discover.Port) bool { return p.State == smp.Active })
	w := &network{fabric: f, index: map[*discover.Node]int{}}
	w.carries = func(p *discover.Port) bool {
		return p != nil && p.Peer != nil && !p.Internal() && !p.Backplane() && (!managed || p.State == smp.Active) && !without(p)
	}
	w.switches = lists.Filter(f.Nodes, func(n *discover.Node) bool { return n.Type == smp.Switch })
	for i, n := range w.switches {
		w.index[n] = i
	}
	w.next, w.hosts, w.island = make([][]int, len(w.switches)), make([]int, len(w.switches)), slices.Repeat([]int{-1}, len(w.switches))
	for i, n := range w.switches {
		for _, p := range lists.Filter(n.Ports, w.carries) {
			if far, isSwitch := w.index[p.Peer.Node]; isSwitch {
				w.next[i] = append(w.next[i], far)
			} else {
				w.hosts[i]++
			}
		}
		slices.Sort(w.next[i])
		w.next[i] = slices.Compact(w.next[i])
	}
	for i, n := range w.switches {
		if w.island[i] >= 0 {
			continue
		}
		for other := range discover.Reachable([]*discover.Node{n}, func(p *discover.Port) bool { return !w.joinsSwitches(p) }) {
			w.island[w.index[other]] = i
		}
	}
	return w
}

func (w *network) joinsSwitches(p *discover.Port) bool {
	return w.carries(p) && p.Peer.Node.Type == smp.Switch
}

// cutSince returns a test for the ports that were part of a subnet, or of a plane, in before, and
// that are apart from it in w. Of the pieces that a subnet falls into, that with the most hosts remains.
func (w *network) cutSince(before *network) func(*discover.Port) bool {
	hosts, remains := map[int]int{}, map[int]int{}
	for i, island := range w.island {
		hosts[island] += w.hosts[i]
	}
	for i, island := range w.island {
		if most, known := remains[before.island[i]]; !known || hosts[island] > hosts[most] {
			remains[before.island[i]] = island
		}
	}
	return func(p *discover.Port) bool {
		if p == nil {
			return false
		}
		if p.Node.Type != smp.Switch {
			if !w.carries(p) {
				return before.carries(p)
			}
			p = p.Peer
		}
		i, isSwitch := w.index[p.Node]
		return isSwitch && w.island[i] != remains[before.island[i]]
	}
}

// Uplinks are a switch's working cables towards the spines or, in a fabric that is no tree, to other switches.
type Uplinks struct {
	Switch health.End `json:"switch"`
	Left   int        `json:"left"`
	Now    int        `json:"now"`
}

// uplinksLeft has the switches that lose some and are not cut off, the worst first.
func uplinksLeft(before, after *network, isCut func(*discover.Port) bool) (all []Uplinks) {
	tiers, seen := shape.TiersOf(before.fabric), map[discover.DeviceID]bool{}
	count := func(w *network, n *discover.Node) int {
		return len(lists.Filter(n.Ports, func(p *discover.Port) bool {
			return w.joinsSwitches(p) && (tiers.Root != nil || tiers.Of(p.Peer.Node) > tiers.Of(n))
		}))
	}
	for _, n := range before.switches {
		if u := (Uplinks{health.EndOf(n.Port(0)), count(after, n), count(before, n)}); u.Left < u.Now && !isCut(n.Port(0)) && !seen[n.DeviceID()] {
			seen[n.DeviceID()], all = true, append(all, u)
		}
	}
	slices.SortStableFunc(all, func(a, b Uplinks) int { return cmp.Compare(a.Left*b.Now, b.Left*a.Now) })
	return all
}

// Detours are the pairs of switches with hosts between which the shortest path gets longer. In a
// tree that path goes down and then up again, which the routing engines for trees do not allow.
type Detours struct {
	Pairs int           `json:"pairs"`
	First [2]health.End `json:"first"`
}

func detours(before, after *network, isCut func(*discover.Port) bool) (found *Detours) {
	if slices.EqualFunc(before.next, after.next, slices.Equal) {
		return nil
	}
	var leaves []int
	for i, n := range after.switches {
		if after.hosts[i] > 0 && !isCut(n.Port(0)) {
			leaves = append(leaves, i)
		}
	}
	for k, from := range leaves {
		was, is := before.distances(from), after.distances(from)
		for _, to := range leaves[k+1:] {
			if is[to] > was[to] {
				found = cmp.Or(found, &Detours{First: [2]health.End{health.EndOf(after.switches[from].Port(0)), health.EndOf(after.switches[to].Port(0))}})
				found.Pairs++
			}
		}
	}
	return found
}

// distances counts the switches on the shortest path to each, or has 0. It
// works on indices, unlike [discover.Reachable], since it runs for every leaf.
func (w *network) distances(from int) []int {
	d := make([]int, len(w.switches))
	d[from] = 1
	for queue := []int{from}; len(queue) > 0; queue = queue[1:] {
		for _, far := range w.next[queue[0]] {
			if d[far] == 0 {
				d[far], queue = d[queue[0]]+1, append(queue, far)
			}
		}
	}
	return d
}
