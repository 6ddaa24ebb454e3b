package discover

import (
	"errors"

	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// Route returns the directed route by which the walk reached p. There is none
// in a fabric that was loaded from a file.
func (p *Port) Route() (to mad.Route, ok bool) {
	from, exit := p.approach()
	to = mad.Route{Path: from.path, Owner: p.GUID}
	if exit != nil {
		to.Path = to.Path.Via(exit.Number)
	}
	return to, from.walked
}

// approach says how to ask about p: at node itself, or out of its port exit.
// An adapter is asked only about the port by which the request arrives.
func (p *Port) approach() (node *Node, exit *Port) {
	if p.forwards() || p.Peer == nil {
		return p.Node, nil
	}
	return p.Peer.Node, p.Peer
}

// forwards reports whether a directed route can leave by p.
func (p *Port) forwards() bool { return p.Node.Type == smp.Switch || p.local }

// A trip is one query's way to node, or out of its port exit. After each loss
// it takes the known path that shares least with those that failed, so a lossy
// cable costs one retry and hides nothing that another path reaches.
type trip struct {
	*walker
	node         *Node
	exit         *Port
	owner        mad.GUID // of the port that it is believed to reach
	probe        bool
	unlessLinked bool

	current mad.Path       // to node
	path    mad.Path       // to node, and on through exit
	lost    int            // losses already acted on
	suspect map[*Port]bool // ends of the links on failed paths
}

// ask runs a query about p.
func ask[T any](w *walker, p *Port, query func(mad.Route) (T, error)) (T, error) {
	t := &trip{walker: w}
	w.mu.Lock()
	t.node, t.exit = p.approach()
	t.owner = p.GUID
	t.take(t.node.path)
	reachable := t.node.walked
	w.mu.Unlock()
	if !reachable { // its cable has been moved, and the empty path is the local node
		var none T
		return none, errors.New("no path leads there")
	}
	return travel(t, query)
}

func travel[T any](t *trip, query func(mad.Route) (T, error)) (T, error) {
	result, err := query(mad.Route{Path: t.path, Owner: t.owner, Probe: t.probe, Steer: t.steer})
	if err == nil && t.lost > 0 {
		t.mu.Lock()
		t.node.path = t.current
		t.mu.Unlock()
	}
	return result, err
}

// take makes the trip reach its node by that path.
func (t *trip) take(toNode mad.Path) {
	t.current, t.path = toNode, toNode
	if t.exit != nil {
		t.path = toNode.Via(t.exit.Number)
	}
}

func (t *trip) steer(lost int) (mad.Path, bool) {
	if !t.unlessLinked && lost == t.lost {
		return t.path, true
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.unlessLinked && t.exit.Peer != nil {
		return mad.Path{}, false
	}
	if lost > t.lost {
		t.lost = lost
		if t.suspect == nil {
			t.suspect = map[*Port]bool{}
		}
		t.trace(t.current, func(p *Port) { t.suspect[p], t.suspect[p.Peer] = true, true })
		t.take(t.detour())
	}
	return t.path, true
}

// trace calls f with each port by which path leaves a node.
func (w *walker) trace(path mad.Path, f func(*Port)) {
	n := w.start.Node
	for hop := range path.Hops() {
		p := n.Port(path.Exit(hop))
		if p == nil || p.Peer == nil {
			return
		}
		f(p)
		n = p.Peer.Node
	}
}

// detour searches outward from the trip's switch for another whose own path,
// continued from there, crosses the fewest suspect links. The search is
// bounded, so that a loss costs the same on any size of fabric.
func (t *trip) detour() mad.Path {
	const maxSearched = 256
	type step struct {
		node    *Node
		exit    *Port // leads to next.node
		next    *step
		suspect int
	}
	best, bestCost := t.current, len(t.suspect)*mad.MaxHops*2
	seen := map[*Node]bool{}
	clean, others := []*step{{node: t.node}}, []*step(nil)
	for len(seen) < maxSearched && len(clean)+len(others) > 0 {
		if len(clean) == 0 {
			clean, others = others, nil
		}
		s := clean[0]
		clean = clean[1:]
		if seen[s.node] {
			continue
		}
		seen[s.node] = true
		path, suspect := s.node.path, s.suspect
		t.trace(path, func(p *Port) {
			if t.suspect[p] {
				suspect++
			}
		})
		for rest := s; rest.exit != nil; rest = rest.next {
			path = path.Via(rest.exit.Number)
		}
		if cost := suspect*mad.MaxHops + path.Hops(); cost < bestCost && path.Hops() < mad.MaxHops {
			best, bestCost = path, cost
		}
		for _, p := range s.node.Ports {
			switch {
			case s.node.Type != smp.Switch || p.Peer == nil || !p.Peer.forwards() || seen[p.Peer.Node]:
			case t.suspect[p]:
				others = append(others, &step{p.Peer.Node, p.Peer, s, s.suspect + 1})
			default:
				clean = append(clean, &step{p.Peer.Node, p.Peer, s, s.suspect})
			}
		}
	}
	return best
}

// resume probes the ports that were past the hop limit only because their
// switch was first reached the long way round. It reports whether there are any.
func (w *walker) resume() (resumed bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	var far []*Port
	for key := range w.gaps {
		if key.kind == TooFar {
			far = append(far, w.graph.Port(key.at))
		}
	}
	if far == nil {
		return false
	}
	deadEnd := func(p *Port) bool { return !p.forwards() || p.Peer.Node.Type != smp.Switch }
	for n, via := range Reachable([]*Node{w.start.Node}, deadEnd) {
		if via != nil {
			n.path = via.Node.path.Via(via.Number)
		}
	}
	for _, p := range far {
		if p.Node.path.Hops() < w.opts.MaxHops {
			delete(w.gaps, gapKey{TooFar, p.ID()})
			w.tasks.Go(func() { w.probe(p, true) })
			resumed = true
		}
	}
	return resumed
}
