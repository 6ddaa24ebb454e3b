package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/fabric/identity"
	"github.com/ibsweep/ibsweep/smp"
)

// placeOnSwitch finds the ports of a switch that was found.
func (b *binder) placeOnSwitch(d *device) {
	chips := map[string]*discover.Node{}
	for _, n := range d.nodes {
		chips[partName(n)] = n
	}
	isDirector := len(d.nodes) > 1 && !d.nodes[0].Device.IsMultiPlane()
	for _, e := range d.ends {
		port, ok := parseSwitchPort(e.Port)
		if isDirector && len(port.numbers) == 3 {
			port = onDirector(port.numbers)
		}
		nodes := d.nodes
		switch {
		case !ok:
			e.problem = noSuchPort(e.End)
			continue
		case chips[port.chip] != nil && port.chip != "":
			nodes = []*discover.Node{chips[port.chip]}
		case port.chip != "" && partName(d.nodes[0]) != "":
			continue // the blade is absent
		case isDirector:
			e.problem = fmt.Sprintf("%s is a director, so its port %q needs a blade, as in Blade 16_Port 2/20", e.Device, e.Port)
			continue
		}
		number := b.panels.number(nodes[0], port)
		// A dump of ibdiagnet gives the labels of any model.
		if i := slices.IndexFunc(nodes[0].Ports, func(p *discover.Port) bool { return number == 0 && strings.EqualFold(p.Label(), e.Port) }); i >= 0 {
			number = nodes[0].Ports[i].Number
		}
		if number == 0 {
			e.problem = noSuchPort(e.End)
			continue
		}
		for _, n := range nodes {
			e.sites = append(e.sites, site{n, number})
		}
	}
}

// recogniseSwitches finds, by their neighbours, the switches that do not bear the
// plan's names yet. Those that a single cable vouches for come last.
func (b *binder) recogniseSwitches() {
	chassis := b.fabric.ASICs()
	var names []string
	for _, fewestCables := range []int{2, 1} {
		queue := slices.Clone(b.devices)
		waiting := map[*device]bool{}
		for _, d := range queue {
			waiting[d] = true
		}
		for ; len(queue) > 0; queue = queue[1:] {
			d := queue[0]
			waiting[d] = false
			n := b.recognise(d, fewestCables)
			if n == nil {
				continue
			}
			nodes := chassis[n.SystemGUID]
			if nodes == nil {
				nodes = []*discover.Node{n}
			}
			b.assign(d, nodes)
			b.placeOnSwitch(d)
			names = append(names, fmt.Sprintf("%s is %v", d.name, n.GUID))
			for _, e := range d.ends {
				if neighbour := e.far.device; neighbour.nodes == nil && !waiting[neighbour] {
					waiting[neighbour] = true
					queue = append(queue, neighbour)
				}
			}
		}
	}
	if names != nil {
		b.notes = append(b.notes, "Switches that lack the plan's names were recognised by their neighbours: "+someOf(names)+".")
	}
}

// recognise returns the switch that d's cables leave no doubt about, or nil.
func (b *binder) recognise(d *device, fewestCables int) *discover.Node {
	if d.nodes != nil || IsErrorValue(d.name) {
		return nil
	}
	var votes identity.Votes
	onPlannedPort := false
	for _, e := range d.ends {
		occupant := e.occupant()
		if occupant == nil {
			continue
		}
		votes.Add(occupant.Node)
		if port, ok := parseSwitchPort(e.Port); ok && b.panels.number(occupant.Node, port) == occupant.Number {
			onPlannedPort = true
		}
	}
	n, cables := votes.Winner()
	switch {
	case cables < fewestCables || !onPlannedPort || n.Type != smp.Switch || b.taken[n]:
		return nil
	case identity.FactoryNamed(n) || slices.Contains(d.namesakes, n):
		return n
	}
	return nil
}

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
