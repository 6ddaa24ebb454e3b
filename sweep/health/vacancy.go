package health

import (
	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/smp"
)

// A host that is off leaves an empty port on its leaf. One that has gone with
// its leaf leaves none, which is all that tells them apart without a record of the cabling.

// vacancies are the places from which something may have gone.
type vacancies struct {
	forHosts    int // on the leaves
	forLeaves   int // on the switches that have no host
	fullestLeaf int // the most hosts that one switch has
}

func vacanciesOf(f *discover.Fabric) (v vacancies) {
	for _, n := range f.Nodes {
		v.fullestLeaf = max(v.fullestLeaf, hostsOn(n))
	}
	for _, n := range f.Nodes {
		switch hosts := hostsOn(n); {
		case n.Type != smp.Switch:
		case hosts > 0:
			v.forHosts += max(v.fullestLeaf-hosts, skippedPorts(n))
		default:
			v.forLeaves += skippedPorts(n)
		}
	}
	return v
}

// pointToLostLeaf reports whether so many absent hosts, and further absent rails,
// are more than the leaves explain, and there is a sign that a leaf is gone.
func (v vacancies) pointToLostLeaf(hosts, rails int) bool {
	return hosts+rails > v.forHosts && (v.forLeaves > 0 || hosts >= max(v.fullestLeaf, 2))
}

func hostsOn(n *discover.Node) (hosts int) {
	for _, p := range n.Ports {
		if n.Type == smp.Switch && p.Peer != nil && p.Peer.Node.IsHost() {
			hosts++
		}
	}
	return hosts
}

// skippedPorts counts the empty ports below the last one that has a cable.
func skippedPorts(n *discover.Node) int {
	last, cabled := 0, 0
	for _, p := range n.Ports {
		if p.Peer != nil && !p.Internal() && !p.Backplane() {
			last = int(p.Number)
			cabled++
		}
	}
	return last - cabled
}
