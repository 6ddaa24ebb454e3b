package sim

import (
	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// routes are the forwarding tables as seen from one local port: a tree over
// the Active links.
type routes struct {
	byLID map[mad.LID]*discover.Port        // the port of arrival
	entry map[*discover.Node]*discover.Port // of each switch
}

// route returns the port at which a request arrives, or nil if it is lost.
func (f *Fabric) route(local *discover.Port, to mad.Address, request mad.Packet) *discover.Port {
	if request.Class() == mad.ClassDirected {
		if to.LID != mad.Permissive {
			return nil
		}
		return f.follow(local, request.Path())
	}
	if local.State != smp.Active || !local.LID.Unicast() {
		return nil
	}
	if f.routes == nil {
		f.routes = map[*discover.Port]*routes{}
	}
	if f.routes[local] == nil {
		f.routes[local] = routesFrom(local)
	}
	r := f.routes[local]
	arrival := r.byLID[to.LID]
	for p := arrival; len(f.lossy()) > 0 && p != nil && p != local; p = r.entry[p.Peer.Node] {
		if f.crossingLoses(p) {
			return nil
		}
	}
	return arrival
}

func (f *Fabric) crossingLoses(p *discover.Port) bool {
	return f.chance(max(f.lossy()[p], f.lossy()[p.Peer]))
}

func (f *Fabric) lossy() map[*discover.Port]float64 {
	if f.losses == nil {
		f.losses = map[*discover.Port]float64{}
		for end, own := range f.ports {
			if own.Loss > 0 {
				f.losses[end] = own.Loss
			}
		}
	}
	return f.losses
}

func (f *Fabric) follow(at *discover.Port, path mad.Path) *discover.Port {
	for hop := range path.Hops() {
		exit := at.Node.Port(path.Exit(hop))
		forwards := hop == 0 || at.Node.Type == smp.Switch && !f.nodes[at.Node].DeadSMA
		if !forwards || exit == nil || exit.Peer == nil || exit.Phys != smp.LinkUp || f.crossingLoses(exit) {
			return nil
		}
		at = exit.Peer
	}
	return at
}

func routesFrom(local *discover.Port) *routes {
	r := &routes{map[mad.LID]*discover.Port{}, map[*discover.Node]*discover.Port{}}
	for queue := []*discover.Port{local}; len(queue) > 0; queue = queue[1:] {
		at := queue[0]
		exits := at.Node.Ports
		switch {
		case r.entry[at.Node] != nil:
			continue
		case at.Node.Type == smp.Switch:
			r.entry[at.Node] = at
		case at == local:
			exits = planesOf(local)
		default:
			exits = nil
		}
		own := at.Addressed()
		for lid := own.LID; own.Owns(lid) && r.byLID[lid] == nil; lid++ {
			r.byLID[lid] = at
		}
		for _, exit := range exits {
			if carries(exit) && exit.Peer != local {
				queue = append(queue, exit.Peer)
			}
		}
	}
	return r
}
