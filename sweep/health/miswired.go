package health

import (
	"fmt"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/smp"
)

// CheckMiswired is the check of cables and devices that are out of place.
const CheckMiswired CheckName = "miswired"

var miswiredCheck = Check{
	Name: CheckMiswired, Harm: harmOutage, Doc: "A cable leads elsewhere than it should, or a device was replaced",
	Run:     func(pass *Pass) { pass.reportOwn(CheckMiswired, cablingChanges.of(pass).findings) },
	Recheck: recheckCabling,
}

var (
	deviceReplaced = advice{"device-replaced", Inspect, PartDevice, "A new device has the old one's name and place.", "", ""}
	switchReplaced = advice{"device-replaced", Configure, PartSwitch,
		"A new switch has the old one's cables.", "Give it the old one's name and configuration.", ""}
	cableAdded      = advice{"cable-added", Configure, PartPlan, "It was added since.", "", ""}
	switchDisplaced = advice{"switch-displaced", Inspect, PartSwitch,
		"A switch has another's name or place, or a whole bundle of cables went to the wrong one.", "Correct the switches' names, or move the cables.", ""}
)

func (c *comparison) reportReplaced(want *discover.Node) {
	got := c.FoundNode(want)
	i := slices.IndexFunc(got.Ports, func(p *discover.Port) bool { return p.Peer != nil && !p.Internal() && c.covers(p) })
	if i < 0 {
		return
	}
	d := onCable(got.Ports[i], Info, c.orMeant(deviceReplaced)).saying("%s was replaced: its GUID was %v and is now %v", want.DisplayName(), want.GUID, got.GUID)
	if !target.Namesakes(want, got) {
		d.Message += ", and it is called " + got.DisplayName()
		d.advice = c.orMeant(switchReplaced)
	}
	c.add(CheckMiswired, d)
}

func (c *comparison) reportSwap(a, b *discover.Port) {
	first, second := c.Found(a), c.Found(b)
	if EndOf(second).compare(EndOf(first)) < 0 {
		first, second = second, first
	}
	if !c.covers(first, second) {
		return
	}
	names := [2]string{c.foundName(first), c.foundName(second)}
	if one, other := first.Node.HostName(), second.Node.HostName(); one != "" && other != "" && one != other {
		names = [2]string{first.Node.ShortName(), second.Node.ShortName()}
	}
	exchange := advice{"cables-swapped", Move, PartCable, "Two cables were plugged into each other's port.",
		fmt.Sprintf("Exchange the plugs at %s and %s.", c.foundName(first.Peer), c.foundName(second.Peer)), ""}
	d := onCable(first, c.severity(Warning), c.orMeant(exchange)).
		saying("%s and %s are swapped%s", names[0], names[1], c.quoteRows(c.Wanted(first), c.Wanted(second)))
	ends := []*discover.Port{first, second, first.Peer, second.Peer}
	d.Silenced, d.ownSilence = c.pass.silenceOfAll(ends), true
	blamed := lists.Filter(ends, func(p *discover.Port) bool { return c.covers(p) && c.pass.silenced[p.ID()] == "" })
	c.add(CheckMiswired, d.blamingHosts(lists.Map(blamed, func(p *discover.Port) *discover.Node { return p.Node })...))
}

func (c *comparison) reportMove(a *discover.Port) {
	got, place := c.Found(a), c.wantedName(a.Peer)
	if !c.covers(got) {
		return
	}
	move := advice{"cable-moved", Move, PartCable, "The cable was plugged into another port.", "Move it back to " + place + ".", ""}
	if c.binding != nil { // It may never have been there.
		move.action = "Move it to " + place + "."
	}
	c.add(CheckMiswired, onOwnLink(got, c.severity(Warning), c.orMeant(move)).
		sayingOfBothEnds("%s is cabled to %s, but belongs on %s%s", c.foundName(got), c.foundName(got.Peer), place, c.quoteRows(a)))
}

// added returns the cables that the snapshot is about and the comparison says nothing of.
func (c *comparison) added() []discover.Cable {
	return slices.DeleteFunc(c.Added(), func(cable discover.Cable) bool { return !c.covers(cable...) })
}

func (c *comparison) reportAdded() {
	for _, cable := range c.added() {
		p := cable[0]
		c.add(CheckMiswired, onCable(p, Info, c.orMeant(cableAdded)).sayingOfBothEnds("the cable from %v to %v is not in the expected cabling", p, p.Peer))
	}
}

// reportDisplacedSwitches makes one finding for a switch that has another's cables, or for two that have each other's.
func (c *comparison) reportDisplacedSwitches() {
	cabled, reported := map[*discover.Node]*discover.Node{}, map[*discover.Node]bool{}
	for _, s := range c.binding.Displacements {
		cabled[s.Named] = s.Cabled
	}
	for _, s := range c.binding.Displacements {
		if reported[s.Named] || !c.covers(s.Named.Ports...) && !c.covers(s.Cabled.Ports...) {
			continue
		}
		d := onNode(s.Cabled, Critical, c.orMeant(switchDisplaced)).saying("the cables that are planned for %s are on %s", s.Named.DisplayName(), s.Cabled.DisplayName())
		if cabled[s.Cabled] == s.Named {
			reported[s.Cabled] = true
			d.Message += ", and the other way round"
		}
		if planned := c.Want.Node(s.Cabled.GUID); planned != nil {
			d.Message += c.quoteRows(planned.Ports...)
		}
		c.add(CheckMiswired, d)
	}
}

// onRecabledLeaf reports whether nearly every host of the switch at e is misplaced.
// That comes from the plan or from work on the switch, not from any one host.
func (c *comparison) onRecabledLeaf(e End) bool {
	const fewestHosts = 5
	place := c.Got.Port(e.ID())
	if place == nil || place.Peer == nil || place.Node.Type != smp.Switch {
		return false
	}
	right, wrong, hosts := 0, 0, map[string]bool{}
	for _, p := range place.Node.Ports {
		end := p
		if !c.WantsCable(p) {
			end = p.Peer
		}
		switch {
		case p.Peer == nil || !p.Peer.Node.IsHost() || !c.WantsCable(end):
		case c.AsWanted(c.Wanted(end)):
			right++
		default:
			wrong++
			hosts[p.Peer.Node.ShortName()] = true
		}
	}
	return len(hosts) >= fewestHosts && wrong >= 3*right
}
