// Package shape infers how a fabric is built: which switches are leaves, spines
// and core, and which cables differ from the usual.
package shape

import (
	"cmp"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/smp"
)

// A Cable joins two nodes.
type Cable [2]*discover.Node

// Tiers gives each switch of a fabric its level.
type Tiers struct {
	// Root is nil for a tree. In any other fabric it is the only switch of the
	// top level, and the others lie as many levels below as they are hops away.
	Root *discover.Node

	switches []*vertex
	byNode   map[*discover.Node]*vertex
}

// A vertex is a switch with what is cabled to it.
type vertex struct {
	*discover.Node
	tier       int
	hosts      int       // cables to adapters and routers
	neighbours []*vertex // each once
}

// TiersOf infers the tiers of f.
func TiersOf(f *discover.Fabric) *Tiers {
	var cables []Cable
	for p := range f.Links() {
		if !p.Backplane() {
			cables = append(cables, Cable{p.Node, p.Peer.Node})
		}
	}
	return Infer(f.Nodes, cables)
}

// Infer infers the tiers of nodes that need not belong to one fabric, such as
// those that were found and those that are missed. Their order breaks ties.
func Infer(nodes []*discover.Node, cables []Cable) *Tiers {
	t := &Tiers{byNode: map[*discover.Node]*vertex{}}
	for _, n := range nodes {
		if n.Type == smp.Switch {
			t.byNode[n] = &vertex{Node: n}
			t.switches = append(t.switches, t.byNode[n])
		}
	}
	for _, c := range cables {
		t.attach(c[0], c[1])
		t.attach(c[1], c[0])
	}
	t.rankFrom(lists.Filter(t.switches, (*vertex).looksLikeLeaf))
	t.lowerIdle()
	t.raiseShortcuts()
	if !t.isTree() {
		t.Root = t.switches[0].Node
		top := t.rankFrom(t.switches[:1])
		for _, v := range t.switches {
			v.tier = top + 1 - v.tier
		}
	}
	return t
}

// Of returns 1 for a leaf, 2 for a spine and so on, and 0 if the node is not a switch.
func (t *Tiers) Of(n *discover.Node) int {
	if v := t.byNode[n]; v != nil {
		return v.tier
	}
	return 0
}

// Pods numbers, from 1, the connected parts of the cabling between two adjacent tiers.
func (t *Tiers) Pods(tier, other int) map[*discover.Node]int {
	pods, count := map[*discover.Node]int{}, 0
	for _, start := range t.switches {
		if start.tier != tier || pods[start.Node] != 0 {
			continue
		}
		count++
		pods[start.Node] = count
		for queue := []*vertex{start}; len(queue) > 0; queue = queue[1:] {
			across := tier + other - queue[0].tier
			for _, v := range queue[0].neighbours {
				if pods[v.Node] == 0 && v.tier == across {
					pods[v.Node] = count
					queue = append(queue, v)
				}
			}
		}
	}
	return pods
}

func (t *Tiers) attach(near, far *discover.Node) {
	v, other := t.byNode[near], t.byNode[far]
	switch {
	case v == nil || near == far || far.Device.IsAggregationNode():
	case other == nil:
		v.hosts++
	case !slices.Contains(v.neighbours, other):
		v.neighbours = append(v.neighbours, other)
	}
}

// looksLikeLeaf is false for a spine with a stray management host, since most of
// its neighbours have far more hosts.
func (v *vertex) looksLikeLeaf() bool {
	richer := 0
	for _, other := range v.neighbours {
		if other.hosts >= 3*v.hosts {
			richer++
		}
	}
	return v.hosts > 0 && (richer < 2 || 3*richer < len(v.neighbours))
}

// isTree reports whether there are hosts, and few neighbours share a tier.
func (t *Tiers) isTree() bool {
	level, all, hosts := 0, 0, 0
	for _, v := range t.switches {
		hosts += v.hosts
		all += len(v.neighbours)
		for _, other := range v.neighbours {
			if other.tier == v.tier {
				level++
			}
		}
	}
	return len(t.switches) <= 3 || 3*level <= all && hosts > 0
}

// rankFrom sets each tier to one more than the distance from the nearest of first, and
// returns the highest. A part that cannot be reached from them is ranked on its own.
func (t *Tiers) rankFrom(first []*vertex) (top int) {
	for _, v := range t.switches {
		v.tier = 0
	}
	top = spread(slices.Clone(first))
	for _, v := range t.switches {
		if v.tier == 0 {
			top = max(top, spread([]*vertex{v}))
		}
	}
	return top
}

func spread(queue []*vertex) (top int) {
	for _, v := range queue {
		v.tier = 1
	}
	for ; len(queue) > 0; queue = queue[1:] {
		top = queue[0].tier
		for _, other := range queue[0].neighbours {
			if other.tier == 0 {
				other.tier = top + 1
				queue = append(queue, other)
			}
		}
	}
	return top
}

// lowerIdle corrects a leaf whose hosts are all off, which would rank above its spines.
// It moves down beside switches with the same uplinks, and takes its dependants along.
func (t *Tiers) lowerIdle() {
	byTier := func(a, b *vertex) int { return cmp.Compare(a.tier, b.tier) }
	for _, v := range slices.SortedStableFunc(slices.Values(t.switches), byTier) {
		if v.tier < 3 {
			continue
		}
		uplinks := lists.Filter(v.neighbours, func(other *vertex) bool { return other.tier <= v.tier })
		switch {
		case !slices.ContainsFunc(uplinks, func(other *vertex) bool { return other.tier >= v.tier-1 }):
			v.tier = max(1, uplinks[0].tier-1)
		case v.hasSimilarBelow(uplinks):
			v.tier -= 2
		}
	}
}

// raiseShortcuts corrects a core switch that ranks among the spines because of a
// stray cable from a leaf.
func (t *Tiers) raiseShortcuts() {
	pulledDown := lists.Filter(t.switches, func(v *vertex) bool {
		beside := lists.Filter(v.neighbours, func(other *vertex) bool { return other.tier == v.tier })
		return v.tier > 1 && len(beside) >= 3 && 4*len(beside) >= 3*len(v.neighbours)
	})
	// If many switches need this, the fabric is a mesh.
	if 10*len(pulledDown) <= len(t.switches) {
		for _, v := range pulledDown {
			v.tier++
		}
	}
}

// hasSimilarBelow reports whether a switch two tiers down has the same uplinks as
// v, allowing for a few misplaced ones.
func (v *vertex) hasSimilarBelow(uplinks []*vertex) bool {
	// A small director's spine boards are cabled like the leaves outside it.
	isBoard := slices.ContainsFunc(uplinks, v.sharesChassis)
	shared := map[*vertex]int{}
	for _, uplink := range uplinks {
		for _, similar := range uplink.neighbours {
			if uplink.tier == v.tier-1 && similar.tier == v.tier-2 && (!isBoard || v.sharesChassis(similar)) {
				shared[similar]++
			}
		}
	}
	for _, count := range shared {
		if 8*count >= 7*len(uplinks) {
			return true
		}
	}
	return false
}

func (v *vertex) sharesChassis(other *vertex) bool {
	return v.SystemGUID != 0 && other.SystemGUID == v.SystemGUID
}
