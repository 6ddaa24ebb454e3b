package shape

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/smp"
)

// A Group is switches that a scheduler treats as one. It has hosts or children, never both.
type Group struct {
	Switches []*discover.Node // by name
	Hosts    []string
	Children []*Group
}

// Groups reduces f to a tree in which each named host appears once, and returns
// its groups from the leaves up. Leaves that serve the same hosts, as rails and
// planes do, are one group, and so are the switches that join the same groups.
func Groups(f *discover.Fabric) []*Group {
	tiers, sets := TiersOf(f), disjointSets{}
	switches := lists.Filter(f.Nodes, func(n *discover.Node) bool { return n.Type == smp.Switch })
	slices.SortStableFunc(switches, func(a, b *discover.Node) int { return cmp.Compare(a.DisplayName(), b.DisplayName()) })
	all := leafGroups(switches, sets)

	tops, height := slices.Clone(all), 2
	for _, n := range switches {
		height = max(height, tiers.Of(n))
	}
	for tier := 2; tier <= height; tier++ {
		for p := range f.Links() {
			a, b := tiers.Of(p.Node), tiers.Of(p.Peer.Node)
			if a > 0 && b > 0 && (max(a, b) <= tier || tiers.Root != nil) {
				sets.join(p.Node, p.Peer.Node)
			}
		}
		joiners := map[*discover.Node][]*discover.Node{}
		for _, n := range lists.Filter(switches, func(n *discover.Node) bool { return tiers.Of(n) == tier && tiers.Root == nil }) {
			joiners[sets.find(n)] = append(joiners[sets.find(n)], n)
		}
		var next []*Group
		for _, siblings := range lists.GroupBy(tops, func(g *Group) *discover.Node { return sets.find(g.anySwitch()) }) {
			parent := siblings[0]
			if len(siblings) > 1 {
				parent = &Group{Switches: joiners[sets.find(parent.anySwitch())], Children: siblings}
				all = append(all, parent)
			}
			next = append(next, parent)
		}
		tops = next
	}
	return all
}

// anySwitch returns a switch below g, which has none of its own if its children are cabled directly.
func (g *Group) anySwitch() *discover.Node {
	if g.Children != nil {
		return g.Children[0].anySwitch()
	}
	return g.Switches[0]
}

// leafGroups joins leaves that share most of their hosts, so that one stray cable
// does not join two units. A host belongs where most of its cables are.
func leafGroups(switches []*discover.Node, sets disjointSets) []*Group {
	leavesOf, served := map[string][]*discover.Node{}, map[*discover.Node]int{}
	for _, leaf := range switches {
		for _, p := range leaf.Ports {
			if p.Peer == nil {
				continue
			}
			name := p.Peer.Node.HostName()
			if name == "" {
				continue
			}
			if !slices.Contains(leavesOf[name], leaf) {
				served[leaf]++
			}
			leavesOf[name] = append(leavesOf[name], leaf)
		}
	}
	shared := map[Cable]int{}
	for _, leaves := range leavesOf {
		const mostLeaves = 64 // a name seen on more leaves is a default that many hosts share
		leaves = slices.Compact(slices.Clone(leaves))
		for i, a := range leaves[:min(len(leaves), mostLeaves)] {
			for _, b := range leaves[:i] {
				shared[Cable{a, b}]++
			}
		}
	}
	for pair, hosts := range shared {
		if 2*hosts > max(served[pair[0]], served[pair[1]]) {
			sets.join(pair[0], pair[1])
		}
	}
	hostsOf := map[*discover.Node][]string{}
	for _, name := range slices.Sorted(maps.Keys(leavesOf)) {
		most := slices.MaxFunc(lists.GroupBy(leavesOf[name], sets.find), func(a, b []*discover.Node) int { return cmp.Compare(len(a), len(b)) })
		home := sets.find(most[0])
		hostsOf[home] = append(hostsOf[home], name)
	}
	var groups []*Group
	for _, leaves := range lists.GroupBy(switches, sets.find) {
		if hosts := hostsOf[sets.find(leaves[0])]; hosts != nil {
			groups = append(groups, &Group{Switches: leaves, Hosts: hosts})
		}
	}
	return groups
}

// disjointSets maps a switch to another of its set. The one that stands for the set has no entry.
type disjointSets map[*discover.Node]*discover.Node

func (s disjointSets) find(n *discover.Node) *discover.Node {
	if s[n] == nil {
		return n
	}
	s[n] = s.find(s[n])
	return s[n]
}

func (s disjointSets) join(a, b *discover.Node) {
	a, b = s.find(a), s.find(b)
	if a != b {
		s[b] = a
	}
}
