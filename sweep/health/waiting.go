package health

import (
	"cmp"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/fabric/shape"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// Waiting is counted at the sender and spreads against the traffic. So a stalled port is linked
// to the stalled or full exits of the switch that it feeds, and the ends of those chains are the roots.
// Counters do not say which entry feeds which exit, so a root is only a suspect.

// Shares of time. Healthy ports wait a little, though far less than this.
const (
	stalledFrom = 0.1
	fullFrom    = 0.9
	mostly      = 0.5
	stillBelow  = 0.001 // a deadlocked port moves a little each time that its packets time out
)

// A queue is a port that has data to send.
type queue struct {
	port *discover.Port
	sweep.Flow

	waitsFor, holdsUp []*queue
	explained         bool // a root has been found for it
}

func (q *queue) full() bool    { return q.Busy >= fullFrom }
func (q *queue) stalled() bool { return q.Stalled >= stalledFrom && !q.full() }

// frozen takes any stall for a long one where the share is only a lower bound.
func (q *queue) frozen() bool {
	return q.Busy < stillBelow && (q.Stalled >= mostly || !q.Exact && q.stalled())
}

func (q *queue) feedsSwitch() bool { return q.port.Peer.Node.Type == smp.Switch }

func byStall(a, b *queue) int { return cmp.Compare(a.Stalled, b.Stalled) }

type rootKind uint8

const (
	slowReceiver rootKind = iota // a stalled port that faces a host
	fullLink
	deadlock
	deadEnd // a stalled port whose next switch shows no cause
)

// A root is where a chain of waiting ends.
type root struct {
	kind rootKind
	// queues has the one at the root, or a deadlock's cycle, or all the entries that end at one switch.
	queues []*queue
	// felt is the queue whose stall shows how bad it is. A full link hardly waits itself, so that is one which feeds it.
	felt *queue
}

// A waitGraph has the queues that the run's own ports wait for.
type waitGraph struct {
	pass    *Pass
	tiers   *shape.Tiers
	queues  map[*discover.Port]*queue // nil for a port that was not measured
	reached []*queue

	roots []root // those that are felt most first
	// doubtful are the ends of chains whose waiting may only look long, since it counts in a unit that is not known.
	doubtful []*queue
}

var waitChains = shared(newWaitGraph)

func newWaitGraph(pass *Pass) *waitGraph {
	g := &waitGraph{pass: pass, queues: map[*discover.Port]*queue{}}
	seen := map[*queue]bool{}
	reach := func(q *queue) {
		if !seen[q] {
			seen[q], g.reached = true, append(g.reached, q)
		}
	}
	for p := range pass.readings() {
		if flow, _ := pass.Flow(p); flow.Stalled >= stalledFrom && g.queue(p) != nil && g.queue(p).stalled() {
			reach(g.queue(p))
		}
	}
	for i := 0; i < len(g.reached) && pass.ctx.Err() == nil; i++ {
		q := g.reached[i]
		q.waitsFor = g.causes(q)
		for _, next := range q.waitsFor {
			next.holdsUp = append(next.holdsUp, q)
			reach(next)
		}
	}
	g.roots = g.findRoots()
	return g
}

func (g *waitGraph) queue(p *discover.Port) *queue {
	q, known := g.queues[p]
	if !known {
		if flow, ok := g.pass.Flow(p); ok && p.Peer != nil {
			q = &queue{port: p, Flow: flow}
		}
		g.queues[p] = q
	}
	return q
}

// exits returns the ports by which packets from entry may go on. They do not go back, and in a tree
// they do not go up again after going down, unless anyTurn: that is how a deadlock comes about.
func (g *waitGraph) exits(entry *discover.Port, anyTurn bool) []*discover.Port {
	if g.tiers == nil {
		g.tiers = shape.TiersOf(g.pass.Fabric)
	}
	here := entry.Peer.Node
	above := func(n *discover.Node) bool { return g.tiers.Root == nil && g.tiers.Of(n) > g.tiers.Of(here) }
	return lists.Filter(here.Ports, func(p *discover.Port) bool {
		return p.Peer != nil && p.Peer.Node != entry.Node && (anyTurn || !above(entry.Node) || !above(p.Peer.Node))
	})
}

// measured returns the queues of those of ports that have one for which keep is true.
func (g *waitGraph) measured(ports []*discover.Port, keep func(*queue) bool) []*queue {
	return lists.Filter(lists.Map(ports, g.queue), func(q *queue) bool { return q != nil && keep(q) })
}

// causes returns the queues that q may be waiting for.
func (g *waitGraph) causes(q *queue) []*queue {
	if !q.stalled() || !q.feedsSwitch() {
		return nil
	}
	if q.frozen() {
		if frozen := g.measured(g.exits(q.port, true), (*queue).frozen); frozen != nil {
			return frozen
		}
	}
	exits := g.exits(q.port, false)
	if held := g.measured(exits, func(exit *queue) bool { return exit.stalled() || exit.full() }); held != nil {
		return held
	}
	// Jobs send in bursts, so the busiest link may have been full for all the time that q waited. That may be q's own.
	bursting := g.measured(append([]*discover.Port{q.port}, exits...), func(link *queue) bool { return link.Busy >= max(q.Stalled, mostly) })
	if bursting == nil || !q.Exact {
		return nil
	}
	return []*queue{slices.MaxFunc(bursting, func(a, b *queue) int { return cmp.Compare(a.Busy, b.Busy) })}
}

// findRoots follows the chains to their ends.
func (g *waitGraph) findRoots() (roots []root) {
	for _, q := range g.reached {
		switch {
		case !q.stalled() || slices.Contains(q.waitsFor, q):
			roots = append(roots, root{fullLink, []*queue{q}, slices.MaxFunc(q.holdsUp, byStall)})
		case !q.feedsSwitch():
			roots = append(roots, root{slowReceiver, []*queue{q}, q})
		default:
			continue
		}
		explain(q)
	}
	var ends []*queue
	for _, q := range g.reached {
		if q.explained {
			continue
		}
		last := followToEnd(q)
		explain(last...)
		switch worst := slices.MaxFunc(last, byStall); {
		case len(last) > 1 && !slices.ContainsFunc(last, func(q *queue) bool { return !q.frozen() }):
			roots = append(roots, root{deadlock, last, worst})
		case worst.Exact:
			ends = append(ends, worst)
		default:
			g.doubtful = append(g.doubtful, worst)
		}
	}
	for _, entries := range lists.GroupBy(ends, func(q *queue) *discover.Node { return q.port.Peer.Node }) {
		roots = append(roots, root{deadEnd, entries, slices.MaxFunc(entries, byStall)})
	}
	slices.SortStableFunc(roots, func(a, b root) int { return byStall(b.felt, a.felt) })
	return roots
}

// followToEnd follows the longest waits from q. It returns the queue that waits for no other, or else a cycle.
func followToEnd(q *queue) []*queue {
	var trail []*queue
	for ; !slices.Contains(trail, q); q = slices.MaxFunc(q.waitsFor, byStall) {
		if q.waitsFor == nil {
			return []*queue{q}
		}
		trail = append(trail, q)
	}
	return trail[slices.Index(trail, q):]
}

// explain marks some queues, and all that wait for them.
func explain(queues ...*queue) {
	for _, q := range queues {
		if !q.explained {
			q.explained = true
			explain(q.holdsUp...)
		}
	}
}

// waiters counts the ports that wait for a root, directly or not.
func (r root) waiters() int {
	seen := map[*queue]bool{}
	for pending := slices.Clone(r.queues); len(pending) > 0; pending = pending[1:] {
		if q := pending[0]; !seen[q] {
			seen[q], pending = true, append(pending, q.holdsUp...)
		}
	}
	return len(seen) - len(r.queues)
}
