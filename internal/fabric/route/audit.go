package route

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// Tables gives what has been read of a switch's table, or nil.
type Tables func(*discover.Node) *Table

// An Audit is what the forwarding tables do with the traffic between some adapters.
type Audit struct {
	// Pairs counts the ordered pairs of ports whose routes were followed to their end,
	// and Broken those of them in which some LID of the destination is not reached.
	Pairs  int `json:"pairs"`
	Broken int `json:"broken,omitempty"`
	// Hops counts the other pairs by the cables that their base LID's route crosses, the hosts' own included.
	Hops map[int]int `json:"hops,omitempty"`

	Faults []Fault `json:"faults,omitempty"` // by switch and outcome
	// CreditLoop is one cycle of links on which each may wait for the next.
	CreditLoop []Step `json:"credit_loop,omitempty"`
}

// A Fault is the routes that end badly in one way at one switch.
type Fault struct {
	Switch  mad.GUID `json:"switch"`
	Outcome Outcome  `json:"outcome"`
	LIDs    int      `json:"lids"`  // how many are not reached
	Pairs   int      `json:"pairs"` // how many pairs of adapters that concerns
	// To is the first of the destinations. Way is the switch's entry for it and, in a loop, those that follow.
	To  discover.PortID `json:"to"`
	Way []Step          `json:"way"`

	last mad.LID // that was counted
}

// A Step is a switch's entry: it sends a LID out of a port.
type Step struct {
	discover.PortID
	LID mad.LID `json:"lid"`
}

// A Question says whose routes to follow.
type Question struct {
	Adapters []*discover.Port // each to every other
	// Local, if set, adds the routes between that adapter and every switch, which its queries take.
	// Those between switches are never followed: healthy spines have none to each other.
	Local *discover.Port
	// Changed has the ports that are no longer as the graph has them. Routes to them, or by them, are left out.
	Changed map[*discover.Port]bool
}

// Grounds are what an audit's faults and credit loop rest on, and what it lacked.
type Grounds struct {
	Blocks       []Block
	Destinations map[*discover.Port]bool // that are not reached
	DeadEnds     map[*discover.Port]bool
	Lacking      map[*discover.Node]bool // switches whose entries were needed, and not read
}

// Blocks returns those that hold the LIDs of q's destinations in f.
func (q Question) Blocks(f *discover.Fabric) (blocks []Block) {
	for _, p := range q.destinations(f) {
		for lid := p.LID; p.Owns(lid); lid++ {
			blocks = append(blocks, BlockOf(lid))
		}
	}
	slices.Sort(blocks)
	return slices.Compact(blocks)
}

// destinations are in the order of their LIDs, which is that of the tables. A port with planes is there once.
func (q Question) destinations(f *discover.Fabric) (ports []*discover.Port) {
	ports = slices.Clone(q.Adapters)
	for _, n := range f.Nodes {
		if q.Local != nil && n.Type == smp.Switch {
			ports = append(ports, n.Ports[0])
		}
	}
	shared := f.SharedLIDs()
	ports = slices.DeleteFunc(ports, func(p *discover.Port) bool { return !p.LID.Unicast() || shared[p.LID] != nil || q.Changed[p] })
	slices.SortStableFunc(ports, func(a, b *discover.Port) int { return cmp.Compare(a.LID, b.LID) })
	return slices.CompactFunc(ports, func(a, b *discover.Port) bool { return a.LID == b.LID })
}

// Routable reports whether p is a host's port that the tables must serve.
func Routable(p *discover.Port) bool {
	return p.Node.IsHost() && p.State == smp.Active && p.LID.Unicast() && p.Peer != nil && p.Peer.Node.Type == smp.Switch
}

// Answer follows the routes of q, whose adapters must be [Routable]. It takes time in
// proportion to switches times LIDs, since all traffic for one LID leaves a switch alike.
func (q Question) Answer(f *discover.Fabric, tables Tables) (*Audit, Grounds) {
	w := newWalk(f, tables, q.Changed)
	senders := w.sendersOf(lists.Filter(q.Adapters, func(p *discover.Port) bool { return !q.Changed[p] }))
	a := &auditor{walk: w, Audit: &Audit{Hops: map[int]int{}}, faults: map[faultKey]*Fault{}}
	for _, to := range q.destinations(f) {
		if to.Node.Type == smp.Switch {
			w.aim(to, to.LID)
			a.record(w.from(w.index[q.Local.Peer.Node], false), 0)
			continue
		}
		a.follow(to, senders, q.Local != nil && to.Node == q.Local.Node && to.GUID == q.Local.GUID)
	}
	for cables, pairs := range a.hops {
		if pairs > 0 {
			a.Hops[cables] = pairs
		}
	}
	for _, fault := range slices.SortedFunc(maps.Values(a.faults), func(a, b *Fault) int {
		return cmp.Or(cmp.Compare(a.Switch, b.Switch), cmp.Compare(a.Outcome, b.Outcome))
	}) {
		a.Faults = append(a.Faults, *fault)
	}
	a.CreditLoop = w.creditLoop()
	for _, step := range a.CreditLoop {
		w.grounds.Blocks = append(w.grounds.Blocks, BlockOf(step.LID))
	}
	w.grounds.Blocks = slices.Compact(slices.Sorted(slices.Values(w.grounds.Blocks)))
	return a.Audit, w.grounds
}

// Confirmed returns a with only those faults that an earlier audit had too, and whether that is all of them.
// They must name the same entries, since a manager that is rerouting may leave one hole after another in a table.
func (a Audit) Confirmed(earlier *Audit) (confirmed *Audit, all bool) {
	seen := map[faultKey][]Step{}
	for _, f := range earlier.Faults {
		seen[faultKey{f.Switch, f.Outcome}] = f.Way
	}
	found := a.Faults
	a.Faults = nil
	for _, f := range found {
		if slices.Equal(seen[faultKey{f.Switch, f.Outcome}], f.Way) {
			a.Faults = append(a.Faults, f)
		} else { // Its pairs are known neither to have a route nor to lack one.
			a.Pairs, a.Broken = a.Pairs-f.Pairs, a.Broken-f.Pairs
		}
	}
	if a.CreditLoop != nil && !slices.Equal(a.CreditLoop, earlier.CreditLoop) {
		a.CreditLoop = nil
		return &a, false
	}
	return &a, len(a.Faults) == len(found)
}

// A sender is the adapters on one switch that have the same plane.
type sender struct {
	leaf  switchIndex
	plane mad.PortNum // 0 for ordinary ports
	first bool        // they are ordinary, or each is the first plane of its port
	count int
}

func (w *walk) senderOf(p *discover.Port) sender {
	plane := planeOf(p)
	return sender{leaf: w.index[p.Peer.Node], plane: plane, first: plane == 0 || p.Planes()[0] == p}
}

func (w *walk) sendersOf(ports []*discover.Port) (senders []sender) {
	index := map[sender]int{}
	for _, p := range ports {
		s := w.senderOf(p)
		if _, known := index[s]; !known {
			index[s], senders = len(senders), append(senders, s)
		}
		senders[index[s]].count++
	}
	return senders
}

type faultKey struct {
	at      mad.GUID
	outcome Outcome
}

// An auditor adds up how the routes end.
type auditor struct {
	*walk
	*Audit
	hops    []int
	endings []ending // for each sender, with one destination
	faults  map[faultKey]*Fault
}

// follow follows the routes from all senders to each LID of one adapter and, if it is the local one,
// from all switches to its base LID. A pair counts once, by the first LID that fares worst.
func (a *auditor) follow(to *discover.Port, senders []sender, local bool) {
	planes, own := to.Planes(), a.senderOf(to)
	a.endings = slices.Grow(a.endings[:0], len(senders))[:len(senders)]
	for lid := to.LID; to.Owns(lid); lid++ {
		a.aim(to, lid)
		for i, s := range senders {
			pairs, sends := s.pairsWith(own, planes)
			if !sends {
				continue
			}
			end := a.from(s.leaf, true)
			if lid == to.LID || end.worseThan(a.endings[i]) {
				a.endings[i] = end
				a.record(end, pairs)
			} else {
				a.record(end, 0)
			}
		}
		// These come last, since a switch that has been visited notes no more waits.
		if local && lid == to.LID {
			for at := range a.switches {
				a.record(a.from(switchIndex(at), false), 0)
			}
		}
	}
	for i, s := range senders {
		if pairs, _ := s.pairsWith(own, planes); pairs > 0 {
			a.count(a.endings[i], pairs)
		}
	}
}

// pairsWith returns how many pairs s makes with a destination, and whether it sends to it at all.
// Traffic keeps to its plane, and only a port's first plane counts as a pair.
func (s sender) pairsWith(to sender, planes []*discover.Port) (pairs int, sends bool) {
	onPlane := s.plane != 0 && slices.ContainsFunc(planes, func(p *discover.Port) bool { return p.Number == s.plane && Routable(p) })
	switch {
	case !s.first || s.plane != 0 && planes != nil && !onPlane:
		return 0, onPlane
	case s.leaf == to.leaf && s.plane == to.plane:
		return s.count - 1, true
	}
	return s.count, true
}

func (a *auditor) count(end ending, pairs int) {
	switch {
	case end.trouble == notFollowed:
		return
	case end.trouble != nil:
		a.Broken += pairs
	default:
		cables := int(end.cables) + 1 // with the sender's own
		for len(a.hops) <= cables {
			a.hops = append(a.hops, 0)
		}
		a.hops[cables] += pairs
	}
	a.Pairs += pairs
}

// record adds the end of some pairs' route to its fault, if it has one.
func (a *auditor) record(end ending, pairs int) {
	if !end.faulty() {
		return
	}
	t := end.trouble
	key := faultKey{t.way[0].Node, t.outcome}
	f := a.faults[key]
	if f == nil {
		f = &Fault{Switch: key.at, Outcome: t.outcome, To: a.to.ID(), Way: t.way}
		a.faults[key] = f
	}
	if f.Pairs += pairs; f.last != a.lid {
		f.LIDs, f.last = f.LIDs+1, a.lid
		a.grounds.Destinations[a.to] = true
		if blocks := a.grounds.Blocks; blocks == nil || blocks[len(blocks)-1] != BlockOf(a.lid) {
			a.grounds.Blocks = append(a.grounds.Blocks, BlockOf(a.lid))
		}
	}
}
