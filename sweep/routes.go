package sweep

import (
	"cmp"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/fabric/route"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// SectionRoutes is the switches' forwarding tables, and where they lead.
const SectionRoutes Section = "routes"

// MaxRouteQueries is the most SMPs that the tables may take, unless they were asked for by name.
const MaxRouteQueries = 100_000

// A table may be read while the subnet manager rewrites it, so a fault must show in two readings in a row.
const (
	rereadAfter = 2 * time.Second
	maxRereads  = 2
)

var routeCollector = collector{
	SectionInfo: SectionInfo{
		Section: SectionRoutes, Per: PerNode, What: "routes", Query: "forwarding table", Class: mad.ClassDirected,
		Usage: "check all the forwarding tables, even with targets, or if that takes over 100,000 packets",
	},
	readSubnet: readRoutes,
}

// routeQuestion asks about the selected hosts. If routes were asked for by name it asks about all,
// since a switch or a single host among the targets has no pair of its own.
func (r *runner) routeQuestion() route.Question {
	f, q := r.snapshot.Fabric, route.Question{Changed: map[*discover.Port]bool{}}
	named := r.snapshot.Named(SectionRoutes) && r.opts.Scope != LocalHost
	for p := range f.Ports() {
		if route.Routable(p) && (named || eitherEnd(p, r.opts.Select)) {
			q.Adapters = append(q.Adapters, p)
		}
	}
	if (named || r.opts.Scope == WholeFabric) && f.Start != nil && route.Routable(f.Start) {
		q.Local = f.Start
	}
	return q
}

// A tableReader reads forwarding tables. It alone uses their nodes' Table.
type tableReader struct {
	*runner
	question route.Question
	tables   map[*discover.Node]*nodeState // of the switches that were asked
}

func readRoutes(r *runner, into *SubnetReading) Outcome {
	if kept := r.opts.Kept; r.keeps(SectionRoutes) {
		a := &agent{runner: r}
		a.begin(SectionRoutes)
		for _, n := range r.snapshot.Fabric.Nodes {
			// A switch that has come since is marked as not asked, so that the report says so.
			outcome := kept.Nodes[n.GUID].Outcomes[SectionRoutes]
			if outcome != NotAsked || n.Type == smp.Switch && kept.Subnet.Routing != nil && r.selected(n) {
				a.setOutcome(n, outcome)
			}
		}
		into.Routing = kept.Subnet.Routing
		return kept.Subnet.Outcomes[SectionRoutes]
	}
	t := &tableReader{runner: r, question: r.routeQuestion(), tables: map[*discover.Node]*nodeState{}}
	audit, grounds := t.read(t.switches(t.selected))
	if audit == nil {
		return TooLarge
	}
	for rereads := 1; grounds.Blocks != nil; rereads++ {
		earlier := audit
		if !t.reread(grounds) {
			return Outcome(Interrupted)
		}
		if audit, grounds = t.read(nil); audit == nil { // New routes may cross other switches.
			return TooLarge
		}
		if confirmed, all := audit.Confirmed(earlier); all {
			break
		} else if rereads == maxRereads {
			into.Routing = confirmed
			return Outcome(Changing)
		}
	}
	into.Routing = audit
	return WasRead
}

func (t *tableReader) answer() (*route.Audit, route.Grounds) {
	return t.question.Answer(t.snapshot.Fabric, func(n *discover.Node) *route.Table {
		if state := t.tables[n]; state != nil {
			return state.Table
		}
		return nil
	})
}

// read starts with some switches, and goes on to any other that the
// routes turn out to cross. It returns nil if that would take too many queries.
func (t *tableReader) read(switches []*discover.Node) (audit *route.Audit, grounds route.Grounds) {
	blocks := t.question.Blocks(t.snapshot.Fabric)
	for audit == nil || switches != nil {
		if (len(t.tables)+len(switches))*len(blocks) > MaxRouteQueries && !t.snapshot.Named(SectionRoutes) {
			return nil, grounds
		}
		for _, n := range switches {
			t.tables[n] = t.stateOf(n)
		}
		t.eachNode(SectionRoutes, switches, func(a *agent, n *discover.Node) { a.readTable(n, t.tables[n], blocks) })
		audit, grounds = t.answer()
		switches = t.switches(func(n *discover.Node) bool { return grounds.Lacking[n] && t.tables[n] == nil })
	}
	return audit, grounds
}

func (t *tableReader) switches(wanted func(*discover.Node) bool) []*discover.Node {
	return lists.Filter(t.snapshot.Fabric.Nodes, func(n *discover.Node) bool { return n.Type == smp.Switch && wanted(n) })
}

func (a *agent) readTable(n *discover.Node, into *nodeState, blocks []route.Block) {
	reason := a.askAt(n.Ports[0], func(to mad.Route) error {
		info, err := a.switchInfo(n, to)
		if err == nil {
			into.Table, err = route.NewTable(info)
		}
		if err != nil {
			return err
		}
		adaptive := a.askAdaptive(n, to)
		if err = into.Table.Read(a.ctx, a.client, to, blocks...); err == nil {
			into.Adaptive = adaptive()
		}
		return err
	})
	a.setOutcome(n, optionalOutcome(reason))
}

// reread waits for a manager that is rerouting, and then asks again about all that the faults
// rest on. That is the LIDs' entries in every switch, since any of them may have been rewritten.
func (t *tableReader) reread(grounds route.Grounds) (finished bool) {
	select {
	case <-time.After(rereadAfter):
	case <-t.ctx.Done():
		return false
	}
	// A host that has gone since discovery has no routes, and a link that has come may have some.
	doubted := map[*discover.Node][]*discover.Port{}
	for _, ports := range []map[*discover.Port]bool{grounds.Destinations, grounds.DeadEnds} {
		for p := range ports {
			n := p.Node
			if n.Type != smp.Switch {
				n = p.Peer.Node
			}
			doubted[n] = append(doubted[n], p)
		}
	}
	t.eachNode(SectionRoutes, t.switches(func(n *discover.Node) bool { return t.tables[n] != nil || doubted[n] != nil }), func(a *agent, n *discover.Node) {
		if state := t.tables[n]; state != nil && state.Table != nil {
			a.rereadTable(n, state, grounds.Blocks)
		}
		for _, p := range doubted[n] {
			if !a.unchanged(p) {
				a.locked(func() { t.question.Changed[p] = true })
			}
		}
	})
	return t.ctx.Err() == nil
}

func (a *agent) rereadTable(n *discover.Node, into *nodeState, blocks []route.Block) {
	reason := a.askAt(n.Ports[0], func(to mad.Route) error {
		// A cable on the way may have been moved, so that the route leads to another switch.
		if node, err := smp.GetNodeInfo(a.ctx, a.client, to); err != nil || node.GUID() != n.GUID {
			return cmp.Or(err, errChanged)
		}
		info, err := smp.GetSwitchInfo(a.ctx, a.client, to)
		if err != nil {
			return err
		}
		into.Table.SetTop(info)
		return into.Table.Read(a.ctx, a.client, to, blocks...)
	})
	if reason != "" {
		into.Table = nil
		a.setOutcome(n, Outcome(reason))
	}
}

// unchanged reports whether p, on the agent's switch or behind it, still has its state and its LID.
func (a *agent) unchanged(p *discover.Port) bool {
	get := func(p *discover.Port, to mad.Route) (smp.PortInfo, error) {
		return smp.GetPortInfo(a.ctx, a.client, to, p.Number, false)
	}
	near := p
	if p.Node.Type != smp.Switch {
		near = p.Peer
	}
	var info smp.PortInfo
	if a.askAt(near, func(to mad.Route) (err error) { info, err = get(near, to); return err }) != "" {
		return false
	}
	if near.Number != 0 && (info.Link(0).State == smp.Active) != (near.State == smp.Active) {
		return false
	}
	if near != p { // A host that is silent is no reason to give up on its switch.
		to, _ := p.Route()
		info, _ = get(p, to)
	}
	return p.Addressed() != p || info.Address().LID == p.LID
}
