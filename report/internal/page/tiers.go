package page

import (
	"cmp"
	"slices"
)

// rankSwitches gives each switch a row, from 1 up. In a tree the rows are its
// tiers. Any other fabric is laid out by distance from the switch it returns.
func (g *mapGraph) rankSwitches() (root *mapNode) {
	switches := slices.DeleteFunc(slices.Clone(g.nodes), func(n *mapNode) bool { return !n.isSwitch() })
	rankFrom(switches, slices.DeleteFunc(slices.Clone(switches), func(n *mapNode) bool { return !n.looksLikeLeaf() }))
	lowerIdle(switches)
	level, all, hosts := 0, 0, 0
	for _, n := range switches {
		hosts += len(n.hosts)
		for _, other := range n.switches {
			if all++; other.row == n.row {
				level++
			}
		}
	}
	if len(switches) <= 3 || 3*level <= all && hosts > 0 {
		return nil
	}
	top := rankFrom(switches, switches[:1])
	for _, n := range switches {
		n.row = top + 1 - n.row
	}
	return switches[0]
}

// looksLikeLeaf is false for a spine that carries a stray management host:
// most of its neighbours have far more.
func (n *mapNode) looksLikeLeaf() bool {
	richer := 0
	for _, other := range n.switches {
		if len(other.hosts) >= 3*len(n.hosts) {
			richer++
		}
	}
	return len(n.hosts) > 0 && (richer < 2 || 3*richer < len(n.switches))
}

// rankFrom sets each row to one more than the distance from the nearest of
// first, and returns the highest. A part that they do not reach starts anew.
func rankFrom(switches, first []*mapNode) (top int) {
	for _, n := range switches {
		n.row = 0
	}
	spread := func(queue ...*mapNode) {
		for _, n := range queue {
			n.row = 1
		}
		for ; len(queue) > 0; queue = queue[1:] {
			top = max(top, queue[0].row)
			for _, other := range queue[0].switches {
				if other.row == 0 {
					other.row, queue = queue[0].row+1, append(queue, other)
				}
			}
		}
	}
	spread(slices.Clone(first)...)
	for _, n := range switches {
		if n.row == 0 {
			spread(n)
		}
	}
	return top
}

// lowerIdle moves a switch whose hosts are all off, and which so ranks above its
// uplinks, down beside those that are cabled as it is. What hangs from it follows.
func lowerIdle(switches []*mapNode) {
	for _, n := range slices.SortedStableFunc(slices.Values(switches), func(a, b *mapNode) int { return cmp.Compare(a.row, b.row) }) {
		if n.row < 3 {
			continue
		}
		uplinks := slices.DeleteFunc(slices.Clone(n.switches), func(other *mapNode) bool { return other.row > n.row })
		if !slices.ContainsFunc(uplinks, func(other *mapNode) bool { return other.row >= n.row-1 }) {
			n.row = max(1, uplinks[0].row-1)
			continue
		}
		// A small director's spine boards are cabled like the leaves outside it.
		inside := func(other *mapNode) bool { return n.SystemGUID != 0 && other.SystemGUID == n.SystemGUID }
		board := slices.ContainsFunc(uplinks, inside)
		if slices.ContainsFunc(uplinks[0].switches, func(like *mapNode) bool {
			lacks := func(uplink *mapNode) bool { return uplink.row != n.row-1 || !slices.Contains(like.switches, uplink) }
			return like.row == n.row-2 && (!board || inside(like)) && !slices.ContainsFunc(uplinks, lacks)
		}) {
			n.row -= 2
		}
	}
}

// pods numbers the connected parts of the cabling between two adjacent rows.
func pods(row []*mapNode, other int) map[*mapNode]int {
	pod, own := map[*mapNode]int{}, row[0].row
	for i, start := range row {
		if pod[start] != 0 {
			continue
		}
		pod[start] = i + 1
		for queue := []*mapNode{start}; len(queue) > 0; queue = queue[1:] {
			for _, n := range queue[0].switches {
				if pod[n] == 0 && n.row == own+other-queue[0].row {
					pod[n], queue = i+1, append(queue, n)
				}
			}
		}
	}
	return pod
}
