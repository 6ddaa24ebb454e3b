package sweep

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/pool"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
)

// A collector reads one section. Only the functions for the section's subject are set.
type collector struct {
	SectionInfo

	// wants says which ports to ask, and readPorts asks one agent about its share
	// of them, one query at a time, and stores the results.
	wants     func(*runner) func(*discover.Port) bool
	readPorts func(*agent, []*discover.Port)

	// readNode and readSubnet fill in their own field.
	readNode   func(*agent, *discover.Node, *NodeReading) Outcome
	readSubnet func(*runner, *SubnetReading) Outcome
}

// A runner runs collectors to fill a snapshot. It checks addresses, gives up on
// agents that do not reply, and reports progress.
type runner struct {
	ctx           context.Context
	client        *mad.Client
	opts          Options
	unaddressable func(*discover.Port) Reason
	detailsOf     map[discover.PortID]pma.Set // what opts.Details returned

	mu       sync.Mutex // guards everything below, while collectors run
	snapshot *Snapshot
	givenUp  map[agentClass]Reason
	answered map[mad.LID]*answer
}

type agentClass struct {
	lid   mad.LID
	class mad.Class
}

func newRunner(ctx context.Context, c *mad.Client, s *Snapshot, opts Options) *runner {
	return &runner{
		ctx: ctx, client: c, opts: opts, unaddressable: addressCheck(s.Fabric),
		snapshot: s, givenUp: map[agentClass]Reason{}, answered: map[mad.LID]*answer{},
	}
}

func (r *runner) run() {
	for _, c := range collectors {
		if !r.snapshot.Has(c.Section) {
			continue
		}
		switch c.Per {
		case PerPort:
			r.collect(c, c.wants(r), c.readPorts)
		case PerNode:
			r.collect(c, r.wantsNode, func(a *agent, ports []*discover.Port) { a.storeNode(c, ports[0].Node) })
		case PerSubnet:
			subnet := &r.snapshot.SubnetReading
			outcome := c.readSubnet(r, subnet)
			subnet.Outcomes = subnet.Outcomes.with(c.Section, outcome)
		}
	}
	r.confirmLIDs()
}

// wantsNode reports whether p is the port by which to ask a wanted node about
// itself: the first that can be reached.
func (r *runner) wantsNode(p *discover.Port) bool {
	n, first := p.Node, 0
	if n.Type != smp.Switch {
		first = max(slices.IndexFunc(n.Ports, func(p *discover.Port) bool { return r.unaddressable(p) == "" }), 0)
	}
	return p == n.Ports[first] && !n.Device.IsAggregationNode() && (r.opts.Nodes == nil || r.opts.Nodes(n))
}

// storeNode runs c on n, and keeps what it read with the outcome.
func (a *agent) storeNode(c collector, n *discover.Node) {
	reading, kept := a.opts.KeptNodes[n.GUID]
	if !kept || reading.Outcomes[c.Section].Unread() != "" {
		a.mu.Lock()
		reading = a.snapshot.NodeReadings[n.GUID]
		a.mu.Unlock()
		outcome := c.readNode(a, n, &reading)
		reading.Outcomes = reading.Outcomes.with(c.Section, outcome)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.snapshot.NodeReadings[n.GUID] = reading
}

func (r *runner) collect(c collector, wanted func(*discover.Port) bool, read func(*agent, []*discover.Port)) {
	agents, total := byAgent(r.snapshot.Fabric, wanted)
	done := 0
	tasks := pool.NewPaced(func() bool { return r.client.HasRoom(c.Class) })
	for _, ports := range agents {
		tasks.Go(func() {
			r.collectFrom(c, ports, read)
			r.mu.Lock()
			defer r.mu.Unlock()
			done += len(ports)
			if r.opts.Progress != nil {
				r.opts.Progress(done, total)
			}
		})
	}
	tasks.Wait()
}

// collectFrom calls read with the agent that answers for ports.
func (r *runner) collectFrom(c collector, ports []*discover.Port, read func(*agent, []*discover.Port)) {
	a := &agent{runner: r, ctx: r.ctx, section: c.Section, lid: ports[0].LID}
	if r.snapshot.BestEffort(c.Section) {
		a.ctx = mad.WithOneTry(r.ctx)
	}
	key := agentClass{a.lid, c.Class}
	unaddressable := r.unaddressable(ports[0])
	r.mu.Lock()
	a.failure = cmp.Or(unaddressable, r.givenUp[key])
	r.mu.Unlock()

	read(a, ports)

	r.mu.Lock()
	defer r.mu.Unlock()
	if unaddressable == "" && a.failure != "" {
		r.givenUp[key] = a.failure
	}
	if a.replied {
		r.noteAnswer(c.Section, ports)
	}
}

// An agent is the management agent behind one LID, as one collector queries it.
type agent struct {
	*runner
	ctx     context.Context
	section Section
	lid     mad.LID
	failure Reason // once set, the agent is asked nothing more
	replied bool   // it has answered a query
}

// ask runs one query, unless the agent has been given up, and returns why it failed or "".
func (a *agent) ask(query func() error) Reason {
	if a.failure != "" {
		return a.failure
	}
	reason := reasonFor(query())
	switch reason {
	case "":
		a.replied = true
	case Silent, Interrupted:
		a.failure = reason
	}
	return reason
}

// reading returns what is known of p so far, which must not be changed.
func (a *agent) reading(p *discover.Port) *Reading {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.snapshot.Reading(p)
}

// steady returns p's earlier reading if its link has not dropped since, or nil.
func (a *agent) steady(p *discover.Port) *Reading {
	if a.opts.Steady == nil || !p.Cabled() {
		return nil
	}
	return a.opts.Steady(p.ID())
}

// store records the outcome of the agent's section for p, which must have a
// reading already. It calls add to put the values into a copy of that reading.
func (a *agent) store(p *discover.Port, outcome Outcome, add func(*Reading)) {
	reading := new(*a.reading(p))
	reading.Sections = reading.Sections.with(a.section, outcome)
	if add != nil {
		add(reading)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.snapshot.Readings[p.ID()] = reading
}

// byAgent groups the wanted ports by the agent that answers for them. Those
// with most ports come first, since they take longest.
func byAgent(f *discover.Fabric, wanted func(*discover.Port) bool) (agents [][]*discover.Port, total int) {
	for _, n := range f.Nodes {
		first := len(agents)
		for _, p := range n.Ports {
			if !wanted(p) {
				continue
			}
			total++
			last := len(agents) - 1
			if last >= first && sameAgent(agents[last][0], p) {
				agents[last] = append(agents[last], p)
			} else {
				agents = append(agents, []*discover.Port{p})
			}
		}
	}
	slices.SortStableFunc(agents, func(a, b []*discover.Port) int { return cmp.Compare(len(b), len(a)) })
	return agents, total
}

// sameAgent reports whether one agent answers for two ports of a node: they are a
// switch's, or are planes of one port that are reached in the same way.
func sameAgent(a, b *discover.Port) bool {
	return a.Node.Type == smp.Switch || a.LID == b.LID && a.State == b.State && slices.Contains(a.Planes(), b)
}

// addressCheck returns a function that says why a query by LID would not reach
// a port's agent, or might reach another's.
func addressCheck(f *discover.Fabric) func(*discover.Port) Reason {
	shared, stranded, interrupted := f.SharedLIDs(), f.Stranded(), f.Interrupted()
	return func(p *discover.Port) Reason {
		switch {
		case stranded:
			return LocalInactive
		case p.Node.Type != smp.Switch && p.State != smp.Active && p.State != 0:
			return NotActive
		case interrupted && p.Addressed().State == 0:
			return Interrupted
		case !p.LID.Unicast():
			return NoLID
		case shared[p.LID] != nil:
			return DuplicateLID
		}
		return ""
	}
}
