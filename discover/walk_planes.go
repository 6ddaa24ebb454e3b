package discover

import (
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// walkPlane leaves by another plane of the local port, unless the walk has come
// upon it. Usually it has: the ASICs of a multi-plane switch are linked, so one
// plane leads to all. Without those links, the other planes would go unseen.
func (w *walker) walkPlane(number mad.PortNum) error {
	if w.opts.OneCable || w.start.Node.Port(number) != nil {
		return nil
	}
	// A plane without a link is left out, as it is on every other adapter.
	info, err := smp.GetPortInfo(w.ctx, w.client, mad.Route{Owner: w.start.GUID}, number, false)
	if err == nil && info.Link(0).Phys != smp.LinkUp {
		return nil
	}
	plane, err := w.graph.AddPort(w.start.Node, number)
	if err != nil {
		return err
	}
	plane.GUID, plane.local = w.start.GUID, true
	w.explore(func() { w.visit(plane, false) })
	return nil
}
