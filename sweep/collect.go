package sweep

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/base/pool"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
)

// A collector reads one section. It has one of the three read functions.
type collector struct {
	SectionInfo

	// wants says which ports to ask, once the collectors above have read their agent.
	// readPorts asks one agent about its share of them, one query at a time, and stores the results.
	wants     func(*runner) func(*discover.Port) bool
	readPorts func(*agent, []*discover.Port)
	// late makes it wait for all other sections, so that wants can judge the whole snapshot.
	late bool

	// readNode fills in its own field of each node for which wantsNode is true.
	wantsNode func(*runner, *discover.Node) bool
	readNode  func(*agent, *discover.Node, *NodeReading) Outcome

	// readSubnet fills in its own field.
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
	nodes    map[*discover.Node]*nodeState
	givenUp  map[agentClass]Reason
	answered map[mad.LID]*answer
	outcomes sharedOutcomes
	trials   map[smp.Device]*adaptiveTrial
}

// An agentClass is the agent behind a LID, in one class of queries.
type agentClass struct {
	lid   mad.LID
	class mad.Class
}

// A nodeState is what the collectors share about one node. Each writes only its own field of the reading.
type nodeState struct {
	NodeReading
	givenUp    Reason // why it is sent no more SMPs
	switchInfo *switchAnswer
}

func newRunner(ctx context.Context, c *mad.Client, s *Snapshot, opts Options) *runner {
	return &runner{
		ctx: ctx, client: c, opts: opts, unaddressable: addressCheck(s.Fabric),
		snapshot: s, nodes: map[*discover.Node]*nodeState{}, givenUp: map[agentClass]Reason{}, answered: map[mad.LID]*answer{},
		trials: map[smp.Device]*adaptiveTrial{},
	}
}

// run reads the sections side by side, so that a silent node costs one timeout in all. SMPs
// go by directed route and have a window of their own, and the other queries go by LID.
func (r *runner) run() {
	var byLID, late []collector
	tasks := pool.New(len(collectors))
	for _, c := range collectors {
		switch {
		case !r.snapshot.Has(c.Section):
		case c.readSubnet != nil:
			tasks.Go(func() { r.collectSubnet(c) })
		case c.Class.IsSMP():
			tasks.Go(func() { r.collectDirected(c) })
		case c.late:
			late = append(late, c)
		default:
			byLID = append(byLID, c)
		}
	}
	r.collectByLID(byLID, r.opts.Progress)
	tasks.Wait()
	for n, state := range r.nodes {
		r.snapshot.NodeReadings[n.GUID] = state.NodeReading
	}
	r.nodes = nil
	r.collectByLID(late, nil)
	r.confirmLIDs()
}

func (r *runner) collectSubnet(c collector) {
	subnet := &r.snapshot.SubnetReading
	outcome := c.readSubnet(r, subnet)
	r.mu.Lock()
	defer r.mu.Unlock()
	subnet.Outcomes = subnet.Outcomes.with(c.Section, outcome)
}

func (r *runner) collectDirected(c collector) {
	wanted := lists.Filter(r.snapshot.Fabric.Nodes, func(n *discover.Node) bool { return c.wantsNode(r, n) })
	r.eachNode(c.Section, wanted, func(a *agent, n *discover.Node) { a.storeNode(c, n) })
}

// eachNode calls read with an agent that sends SMPs to the node.
func (r *runner) eachNode(section Section, nodes []*discover.Node, read func(*agent, *discover.Node)) {
	tasks := pool.NewPaced(func() bool { return r.client.HasRoom(mad.ClassDirected) })
	for _, n := range nodes {
		tasks.Go(func() {
			a, state := &agent{runner: r}, r.stateOf(n)
			a.begin(section)
			r.locked(func() { a.failure = state.givenUp })
			read(a, n)
			r.locked(func() { state.givenUp = cmp.Or(state.givenUp, a.failure) })
		})
	}
	tasks.Wait()
}

// collectByLID gives each agent one task, which runs the collectors in their order.
func (r *runner) collectByLID(list []collector, progress func(done, total int)) {
	wants := lists.Map(list, r.wantedBy)
	var agents [][]*discover.Port
	done, total := 0, 0
	r.locked(func() {
		agents, total = byAgent(r.snapshot.Fabric, func(p *discover.Port) bool {
			return slices.ContainsFunc(wants, func(wanted func(*discover.Port) bool) bool { return wanted(p) })
		})
	})
	tasks := pool.NewPaced(func() bool { return r.client.HasRoom(mad.ClassPerformance) })
	for _, ports := range agents {
		tasks.Go(func() {
			a := &agent{runner: r, lid: ports[0].LID}
			for i, c := range list {
				a.collect(c, ports, wants[i])
			}
			r.locked(func() {
				if done += len(ports); progress != nil {
					progress(done, total)
				}
			})
		})
	}
	tasks.Wait()
}

// wantedBy returns which ports c asks. A node is asked about itself by the first port that can be reached.
func (r *runner) wantedBy(c collector) func(*discover.Port) bool {
	if c.wants != nil {
		return c.wants(r)
	}
	return func(p *discover.Port) bool {
		n, first := p.Node, 0
		if n.Type != smp.Switch {
			first = max(slices.IndexFunc(n.Ports, func(p *discover.Port) bool { return r.unaddressable(p) == "" }), 0)
		}
		return p == n.Ports[first] && c.wantsNode(r, n)
	}
}

// collect runs c on those of the agent's ports that it wants.
func (a *agent) collect(c collector, all []*discover.Port, wanted func(*discover.Port) bool) {
	var ports []*discover.Port
	key, unaddressable := agentClass{a.lid, c.Class}, a.unaddressable(all[0])
	a.begin(c.Section)
	a.locked(func() { ports, a.failure = lists.Filter(all, wanted), cmp.Or(unaddressable, a.givenUp[key]) })
	switch {
	case ports == nil:
		return
	case c.readPorts != nil:
		c.readPorts(a, ports)
	default:
		a.storeNode(c, ports[0].Node)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if unaddressable == "" && a.failure != "" {
		a.givenUp[key] = a.failure
	}
	// A node that has answered no counter query is not waited for in the vendor class.
	if c.Section == SectionCounters && !slices.ContainsFunc(ports, func(p *discover.Port) bool {
		return a.snapshot.Reading(p) != nil && a.snapshot.Reading(p).Unread != Silent
	}) && a.failure == Silent {
		a.givenUp[agentClass{a.lid, mad.ClassMellanox}] = Silent
	}
	if a.replied {
		a.noteAnswer(c.Section, ports)
	}
}

func (r *runner) locked(do func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	do()
}

// stateOf begins with the node's earlier reading, if there is one.
func (r *runner) stateOf(n *discover.Node) *nodeState {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.nodes[n] == nil {
		r.nodes[n] = &nodeState{NodeReading: r.opts.Kept.Nodes[n.GUID]}
	}
	return r.nodes[n]
}

// storeNode runs c on n, unless the earlier reading stands. If that lacks the section, it is
// asked for again only by LID: a link that flaps must not cause SMPs, which have no flow control.
func (a *agent) storeNode(c collector, n *discover.Node) {
	state, earlier := a.stateOf(n), a.opts.Kept.Nodes[n.GUID].Outcomes[c.Section]
	if a.keeps(c.Section) && (c.Class.IsSMP() || earlier != NotAsked && earlier.Unread() == "") {
		a.setOutcome(n, earlier)
		return
	}
	a.setOutcome(n, c.readNode(a, n, &state.NodeReading))
}

func (r *runner) keeps(section Section) bool { return slices.Contains(r.opts.Kept.Sections, section) }

func (a *agent) setOutcome(n *discover.Node, outcome Outcome) {
	state := a.stateOf(n)
	a.locked(func() { state.Outcomes = a.outcomes.with(state.Outcomes, a.section, outcome) })
}

// selected reports whether the run is about a port of n itself.
func (r *runner) selected(n *discover.Node) bool {
	return r.opts.Select == nil || slices.ContainsFunc(n.Ports, r.opts.Select)
}
