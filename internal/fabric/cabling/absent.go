package cabling

import (
	"maps"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/smp"
)

// findAbsences makes one change for each absent node that borders on a present
// one, and none for what lies behind it.
func (d *Difference) findAbsences() {
	var bordering []*discover.Node
	changeOf := map[*discover.Node]*Change{}
	for p := range d.Want.Ports() {
		if !d.leadsToAbsent(p) || d.found[p.Node] == nil {
			continue
		}
		n := p.Peer.Node
		if changeOf[n] == nil {
			changeOf[n], bordering = &Change{Node: n}, append(bordering, n)
		}
		changeOf[n].Border = append(changeOf[n].Border, p)
	}

	// Nothing is reached through a host, whatever its other rails lead to.
	for n, via := range discover.Reachable(bordering, func(p *discover.Port) bool { return p.Node.Type != smp.Switch || !d.leadsToAbsent(p) }) {
		d.absent[n] = true
		if via != nil {
			changeOf[n] = changeOf[via.Node]
			changeOf[n].Behind = append(changeOf[n].Behind, n)
		}
	}

	// One way in that discovery could not see to the end may hide all the absent nodes that it leads to.
	unseen := func(n *discover.Node) bool {
		return !d.Got.Complete() && slices.ContainsFunc(changeOf[n].Border, func(p *discover.Port) bool { return !d.Found(p).Settled() })
	}
	waysIn := slices.DeleteFunc(slices.Clone(bordering), func(n *discover.Node) bool { return !unseen(n) })
	hidden := maps.Collect(discover.Reachable(waysIn, func(p *discover.Port) bool { return !d.leadsToAbsent(p) }))
	for _, n := range bordering {
		change := changeOf[n]
		_, mayBeHidden := hidden[n]
		change.Kind, change.Proved = Gone, !mayBeHidden
		if unseen(n) {
			change.Kind = Unseen
		}
		d.Changes = append(d.Changes, *change)
	}
}

func (d *Difference) leadsToAbsent(p *discover.Port) bool {
	return p.Peer != nil && d.found[p.Peer.Node] == nil && !p.Internal()
}

// Detached returns the absent nodes that border on nothing that was found, and so
// may be on another subnet. The switches come first.
func (d *Difference) Detached() []*discover.Node {
	var switches, others []*discover.Node
	for _, n := range d.Want.Nodes {
		switch {
		case d.absent[n] || d.found[n] != nil || n.Device.IsAggregationNode():
		case n.Type == smp.Switch:
			switches = append(switches, n)
		default:
			others = append(others, n)
		}
	}
	if d.binding != nil { // Made-up GUIDs count down, so this is the plan's order.
		slices.Reverse(switches)
		slices.Reverse(others)
	}
	return slices.Concat(switches, others)
}

// Nodes returns, in a new slice, an absent node and all that lies behind it.
func (c Change) Nodes() []*discover.Node { return append(slices.Clone(c.Behind), c.Node) }
