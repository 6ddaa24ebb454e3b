package discover

import (
	"slices"

	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/smp"
)

// Planes returns the planes of the adapter's port of which p is one, by number
// and with p among them, or nil for an ordinary port. Ports of one adapter with
// one port GUID are planes: they share an address and a cable, and each leads to
// another ASIC of the switch. A plane that was not reached is not among them.
func (p *Port) Planes() []*Port {
	n := p.Node
	if n.Type != smp.CA || p.GUID == 0 || len(n.Ports) == 1 {
		return nil
	}
	planes := lists.Filter(n.Ports, func(other *Port) bool { return other.GUID == p.GUID })
	if len(planes) < 2 {
		return nil
	}
	return planes
}

// Backplane reports whether p is an end of a link inside a multi-plane switch:
// between two of its ASICs, or from one to its router. Such a link has counters,
// but no cable, and a rate of its own.
func (p *Port) Backplane() bool {
	if p.Peer == nil {
		return false
	}
	a, b := p.Node, p.Peer.Node
	if a == b || a.SystemGUID == 0 || a.SystemGUID != b.SystemGUID || a.Type == smp.CA || b.Type == smp.CA {
		return false
	}
	return a.Device.IsMultiPlane() || b.Device.IsMultiPlane()
}

// repeatsPlane reports whether an earlier plane of p's port has p's LID.
func (p *Port) repeatsPlane() bool {
	return slices.ContainsFunc(p.Planes(), func(plane *Port) bool { return plane.Number < p.Number && plane.LID == p.LID })
}
