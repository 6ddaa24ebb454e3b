package plan

import (
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/fabric/identity"
	"github.com/ibsweep/ibsweep/smp"
)

// A Displacement is a switch whose planned cables are on the planned ports of another.
type Displacement struct {
	Named  *discover.Node // it bears the plan's name
	Cabled *discover.Node // it has the cables
}

// followCables binds a name to the switch that has its cables, where that is not
// the one that bears it. Two switches with each other's name are then one fault,
// and not one for each of their hosts.
func (b *binder) followCables() (found []Displacement) {
	holders, claims := map[*discover.Node]*device{}, map[*discover.Node]int{}
	cabled := map[*device]*discover.Node{}
	for _, d := range b.devices {
		for _, n := range d.nodes {
			holders[n] = d
		}
		if n := b.switchInPlaceOf(d); n != nil {
			cabled[d] = n
			claims[n]++
		}
	}
	// No switch may end up with two names, so one that keeps its own keeps the others from it.
	for settled := false; !settled; {
		settled = true
		for d, n := range cabled {
			if claims[n] > 1 || holders[n] != nil && cabled[holders[n]] == nil {
				delete(cabled, d)
				settled = false
			}
		}
	}
	for _, d := range b.devices {
		if cabled[d] == nil {
			continue
		}
		found = append(found, Displacement{Named: d.nodes[0], Cabled: cabled[d]})
		d.displaced = true
		for _, e := range d.ends {
			e.sites, e.problem = nil, ""
		}
		b.assign(d, []*discover.Node{cabled[d]})
		b.placeOnSwitch(d)
	}
	return found
}

// switchInPlaceOf returns another switch that has a clear majority of d's cables on their planned ports, or nil.
func (b *binder) switchInPlaceOf(d *device) *discover.Node {
	const fewestCables = 3
	if !d.isSwitch() || len(d.nodes) > 1 {
		return nil
	}
	var votes identity.Votes
	counted := map[*discover.Port]bool{} // A plan may list a cable from both ends.
	for _, e := range d.ends {
		occupant := e.occupant()
		if occupant == nil || counted[occupant] {
			continue
		}
		counted[occupant] = true
		if slices.ContainsFunc(e.sites, func(s site) bool { return s.number == occupant.Number }) {
			votes.Add(occupant.Node)
		} else {
			votes.Add(d.nodes[0])
		}
	}
	n, cables := votes.Winner()
	if cables < fewestCables || n == d.nodes[0] || n.Type != smp.Switch {
		return nil
	}
	return n
}
