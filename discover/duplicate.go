package discover

import (
	"slices"

	"github.com/ibsweep/ibsweep/smp"
)

// Two nodes with one GUID show as a port with two peers. So does a cable that
// was moved during the walk, so the older link is checked before anyone is accused.

// rival returns the port whose record contradicts a link from from to the port
// that info describes, or nil. The caller holds w.mu.
func (w *walker) rival(from *Port, info smp.NodeInfo) *Port {
	id := PortID{info.GUID(), info.LocalPort()}
	if from.Peer != nil && from.Peer.ID() != id {
		return from
	}
	n := w.graph.Node(id.Node)
	if n == nil {
		return nil
	}
	if n.Type != info.Type() || n.NumPorts != info.NumPorts() {
		return n.Ports[0]
	}
	if p := n.Port(id.Port); p != nil && p.Peer != nil && p.Peer != from {
		return p
	}
	return nil
}

// contest decides between rival's link and the one just seen, and reports
// whether the new one may be made. The caller holds w.mu, which is released meanwhile.
func (w *walker) contest(from *Port, info smp.NodeInfo, rival *Port) bool {
	old := rival.Peer
	ownLink := rival == from && old != nil
	if ownLink || rival.Node.Type == info.Type() && rival.Node.NumPorts == info.NumPorts() {
		w.mu.Unlock()
		holds := w.holds(old, rival)
		w.mu.Lock()
		if !holds {
			if rival.Peer == old {
				rival.Peer, old.Peer = nil, nil
				w.gaps[gapKey{SilentPeer, old.ID()}] = nil
			}
			return w.ctx.Err() == nil
		}
	}
	place := from
	if ownLink {
		place = nil // what is really behind from has no record to point at
	}
	w.accuse(rival, old, place)
	return false
}

// holds asks again whether a is cabled to b, from a's side if that can forward.
func (w *walker) holds(a, b *Port) bool {
	if !a.forwards() {
		a, b = b, a
	}
	info, _, err := w.identify(a, false)
	return err == nil && b.ID() == PortID{info.GUID(), info.LocalPort()}
}

// accuse records that twin's GUID answers behind places. The caller holds w.mu.
func (w *walker) accuse(twin *Port, places ...*Port) {
	key := gapKey{DuplicateGUID, twin.ID()}
	seen := w.gaps[key]
	for _, p := range places {
		if p != nil {
			seen = append(seen, p.ID())
		}
	}
	w.gaps[key] = seen
}

// checkUnevenLinks probes from both ends each link between switches whose ends
// disagree. Other links are probed from one end only, which takes a link to a
// switch's twin for a link to the switch, and so hides what is really there.
func (w *walker) checkUnevenLinks() {
	w.mu.Lock()
	defer w.mu.Unlock()
	up := func(p *Port) bool { return p != nil && p.Node.Type == smp.Switch && p.Phys == smp.LinkUp }
	for _, n := range w.graph.nodes {
		for _, p := range n.Ports {
			if up(p) && up(p.Peer) && (p.State != p.Peer.State || p.Rate != p.Peer.Rate) {
				w.tasks.Go(func() { w.probe(p, false) })
			}
		}
	}
}

// checkDownLinks looks into ports that have a peer although they read as down:
// the link changed during the walk, or the peer faces a twin of the switch.
func (w *walker) checkDownLinks() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, n := range w.graph.nodes {
		for _, p := range n.Ports {
			if peer := p.Peer; n.Type == smp.Switch && peer != nil && p.State == smp.Down && p.Phys != smp.LinkUp {
				w.tasks.Go(func() { w.checkDownLink(p, peer) })
			}
		}
	}
}

func (w *walker) checkDownLink(p, peer *Port) {
	holds := w.holds(peer, p)
	if holds && (w.readPort(p, p.Node.Port(0)) != nil || p.Phys == smp.LinkUp) {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if holds {
		w.accuse(p, peer)
	} else {
		w.gaps[gapKey{SilentPeer, peer.ID()}] = nil
	}
	p.Peer, peer.Peer = nil, nil
}

// settleTwins gives a duplicated adapter's record to the twin at the lowest
// place, so that the graph does not depend on which answered first.
func (w *walker) settleTwins() {
	var twins []*Port
	for key, places := range w.gaps {
		if key.kind != DuplicateGUID || len(places) == 0 {
			continue
		}
		twin, id := w.graph.Port(key.at), slices.MinFunc(places, PortID.Compare)
		if place := w.graph.Port(id); !twin.forwards() && twin.Peer != nil && place.Peer == nil {
			twin.Peer.Peer, twin.Peer, place.Peer = nil, place, twin
			twins = append(twins, twin)
		}
	}
	for _, twin := range twins {
		w.visit(twin, true)
	}
}
