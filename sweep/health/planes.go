package health

import (
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// A bundle is the planes of one cable, each a link of its own in the graph.
type bundle struct {
	up   []*discover.Port // at the end that it was asked for
	down int              // planes that were seen to have no link
}

func (b bundle) width() (lanes smp.Width) {
	for _, plane := range b.up {
		lanes += plane.LinkRate().Width
	}
	return lanes
}

// bundleOf returns the planes of p's cable, or p alone if it has none. A cable
// has the same port number on each ASIC of a multi-plane switch.
func (j *judge) bundleOf(p *discover.Port) bundle {
	b := bundle{up: slices.DeleteFunc(slices.Clone(p.Planes()), func(plane *discover.Port) bool { return !plane.Cabled() })}
	onSwitch := p
	if p.Node.Type != smp.Switch {
		onSwitch = p.Peer
	}
	if onSwitch != nil && !p.Backplane() && (b.up != nil || onSwitch == p) {
		for _, asic := range j.asicsOf(onSwitch.Node) {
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
		return bundle{up: []*discover.Port{p}}
	}
	return b
}

// asicsOf returns the ASICs of the multi-plane switch of which n is one, or nil.
func (j *judge) asicsOf(n *discover.Node) []*discover.Node {
	isASIC := func(n *discover.Node) bool {
		return n.Type == smp.Switch && n.Device.IsMultiPlane() && n.SystemGUID != 0
	}
	if !isASIC(n) {
		return nil
	}
	if j.asics == nil {
		j.asics = map[mad.GUID][]*discover.Node{}
		for _, n := range j.Fabric.Nodes {
			if isASIC(n) {
				j.asics[n.SystemGUID] = append(j.asics[n.SystemGUID], n)
			}
		}
	}
	return j.asics[n.SystemGUID]
}

// checkBundle holds a cable of several planes against the required width, once,
// and reports whether p is a plane of such a cable.
func (j *judge) checkBundle(p *discover.Port, rule setting[smp.Width]) bool {
	b := j.bundleOf(p)
	onPlanes := p.Peer != nil && (j.asicsOf(p.Node) != nil || j.asicsOf(p.Peer.Node) != nil)
	// A plane that was not seen may be behind a silent ASIC, which is a finding of its own.
	mayLackPlanes := (onPlanes || p.Planes() != nil) && !j.Fabric.Complete()
	if len(b.up)+b.down == 1 && !mayLackPlanes {
		return false
	}
	first := slices.IndexFunc(b.up, func(plane *discover.Port) bool { return j.Reading(plane) != nil })
	switch {
	case first < 0 || b.up[first] != p:
	case rule.on && b.width() < rule.value && (b.down > 0 || !mayLackPlanes):
		j.add(about(p, Critical, CheckWidth, "%v runs at %dx over %s, below the required %v",
			p, uint8(b.width()), words.Count(len(b.up), "plane", "planes"), rule.value), untrainedLanes)
	case !rule.on && b.down > 0 && (len(b.up) > 1 || p.Planes() != nil):
		j.add(about(p, Critical, CheckWidth, "%v has a link on only %d of its %d planes", p, len(b.up), len(b.up)+b.down), untrainedLanes)
	}
	return true
}
