package health

import (
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// A bundle is the planes of one cable, each a link of its own in the graph.
type bundle struct {
	planes   bool             // the cable has several, or may have
	complete bool             // no plane can be hidden behind a silent ASIC
	up       []*discover.Port // at the end that it was asked for
	first    *discover.Port   // of those that were read; it stands for the cable
	down     int              // planes that were seen to have no link
}

func (b bundle) width() (lanes smp.Width) {
	for _, plane := range b.up {
		lanes += plane.LinkRate().Width
	}
	return lanes
}

// bundleOf returns the planes of p's cable.
func bundleOf(pass *Pass, p *discover.Port) (b bundle) {
	onASIC := p.Node.IsASIC() || p.Peer != nil && p.Peer.Node.IsASIC()
	if p.Backplane() || !onASIC && p.Planes() == nil {
		return b
	}
	b.up = slices.DeleteFunc(slices.Clone(p.Planes()), func(plane *discover.Port) bool { return !plane.Cabled() })
	onSwitch := p
	if p.Node.Type != smp.Switch {
		onSwitch = p.Peer
	}
	if onSwitch != nil && (b.up != nil || onSwitch == p) {
		for _, asic := range pass.asicsOf(onSwitch.Node) {
			switch plane := asic.Port(onSwitch.Number); {
			case plane == nil:
			case plane.State == smp.Down && !plane.Cabled():
				b.down++
			case onSwitch == p && plane.Cabled():
				b.up = append(b.up, plane)
			}
		}
	}
	// The local host has seen its own end of a plane that is down, and not the switch's.
	downHere := slices.DeleteFunc(slices.Clone(p.Planes()), func(plane *discover.Port) bool { return plane.State != smp.Down || plane.Cabled() })
	b.down = max(b.down, len(downHere))
	if len(b.up) == 0 {
		b.up, b.down = []*discover.Port{p}, 0
	}
	if i := slices.IndexFunc(b.up, func(plane *discover.Port) bool { return pass.Reading(plane) != nil }); i >= 0 {
		b.first = b.up[i]
	}
	seenHere := pass.Scope == sweep.LocalHost && p.Node.IsHost() && p.Planes() != nil &&
		!slices.ContainsFunc(p.Planes(), func(plane *discover.Port) bool { return plane.State == 0 })
	b.complete = pass.Fabric.Complete() || seenHere || p.Peer == nil && p.Planes() == nil
	b.planes = len(b.up)+b.down > 1 || !b.complete
	return b
}
