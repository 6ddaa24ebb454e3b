package route_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/fabric/route"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// A routed fabric has its switches' tables, indexed by LID.
type routed struct {
	*discover.Fabric
	entries map[*discover.Node][]byte
	unread  map[*discover.Node]bool
}

func switchesOf(f *discover.Fabric) []*discover.Node {
	return lists.Filter(f.Nodes, func(n *discover.Node) bool { return n.Type == smp.Switch })
}

func adaptersOf(f *discover.Fabric) []*discover.Port {
	return lists.Filter(slices.Collect(f.Ports()), route.Routable)
}

// byShortestPaths does a subnet manager's work. It picks among equal exits at random.
func (s *sketch) byShortestPaths(r *rand.Rand, lmc uint8) routed {
	homes, next := map[*discover.Node][]*discover.Port{}, mad.LID(1)<<lmc
	for _, n := range s.nodes {
		if n.Type == smp.Switch {
			n.AddPort(0)
		}
		for _, p := range n.Ports {
			p.State, p.GUID = smp.Active, n.GUID<<8
			switch {
			case n.Type != smp.Switch:
				p.GUID, p.LMC = p.GUID+mad.GUID(p.Number), lmc
				homes[p.Peer.Node] = append(homes[p.Peer.Node], p)
			case p.Number == 0:
				homes[n] = append(homes[n], p)
			default:
				p.LID = n.Ports[0].LID
				continue
			}
			p.LID, next = next, next+1<<lmc
		}
	}
	f := routed{discover.NewFabric(s.nodes), map[*discover.Node][]byte{}, map[*discover.Node]bool{}}
	switches := switchesOf(f.Fabric)
	for _, n := range switches {
		f.entries[n] = bytes.Repeat([]byte{255}, int(next/64+1)*64)
	}
	for _, home := range switches {
		far := map[*discover.Node]int{home: 1}
		for n, via := range discover.Reachable([]*discover.Node{home}, func(p *discover.Port) bool { return p.Peer == nil || p.Peer.Node.Type != smp.Switch }) {
			if via != nil {
				far[n] = far[via.Node] + 1
			}
		}
		for _, n := range switches {
			exits := lists.Filter(n.Ports, func(p *discover.Port) bool { return p.Peer != nil && far[p.Peer.Node] == far[n]-1 })
			for _, to := range homes[home] {
				for lid := to.LID; to.Owns(lid); lid++ {
					switch {
					case n != home:
						f.entries[n][lid] = byte(exits[r.IntN(len(exits))].Number)
					case to.Node == n:
						f.entries[n][lid] = 0
					default:
						f.entries[n][lid] = byte(to.Peer.Number)
					}
				}
			}
		}
	}
	return f
}

func (f routed) table(n *discover.Node) *route.Table {
	if f.unread[n] {
		return nil
	}
	return &route.Table{Top: mad.LID(len(f.entries[n]) - 1), Blocks: slices.Collect(slices.Chunk(f.entries[n], 64))}
}

// send follows one packet from a switch. It returns the ports that it left by, and the switch at fault.
func (f routed) send(at *discover.Node, to *discover.Port, lid mad.LID) (way []*discover.Port, outcome route.Outcome, blamed *discover.Node) {
	for {
		if f.unread[at] {
			return way, route.Unread, nil
		}
		exit := at.Port(mad.PortNum(f.entries[at][lid]))
		switch {
		case exit == nil:
			return way, route.NoEntry, at
		case slices.Contains(way, exit):
			return way, route.Loop, nearestTo(to, way[slices.Index(way, exit):])
		case exit.Number != 0 && exit.State != smp.Active:
			return way, route.DeadEnd, at
		case exit == to || exit.Peer == to:
			return append(way, exit), route.Delivered, nil
		case exit.Number == 0 || exit.Peer.Node.Type != smp.Switch:
			return way, route.Misdelivered, at
		}
		way, at = append(way, exit), exit.Peer.Node
	}
}

func nearestTo(to *discover.Port, cycle []*discover.Port) (nearest *discover.Node) {
	if to.Number != 0 {
		to = to.Peer
	}
	far := map[*discover.Node]int{}
	for n, via := range discover.Reachable([]*discover.Node{to.Node}, func(p *discover.Port) bool { return p.Peer == nil || p.Peer.Node.Type != smp.Switch }) {
		if via != nil {
			far[n] = far[via.Node] + 1
		}
	}
	for _, p := range cycle {
		if n := p.Node; nearest == nil || far[n] < far[nearest] || far[n] == far[nearest] && n.GUID < nearest.GUID {
			nearest = n
		}
	}
	return nearest
}

// A tally is what can be compared of an audit.
type tally struct {
	Pairs, Broken int
	Hops          map[int]int
	LIDs, Victims map[place]int // of each fault: LIDs, and pairs
	CreditLoop    bool
}

type place struct {
	Switch  mad.GUID
	Outcome route.Outcome
}

func tallyOf(a *route.Audit) tally {
	t := tally{a.Pairs, a.Broken, a.Hops, map[place]int{}, map[place]int{}, a.CreditLoop != nil}
	for _, f := range a.Faults {
		if t.LIDs[place{f.Switch, f.Outcome}] = f.LIDs; f.Pairs > 0 {
			t.Victims[place{f.Switch, f.Outcome}] = f.Pairs
		}
	}
	return t
}

// A wait is a packet for a LID that leaves by one port and next by another.
type wait struct {
	holds, wants discover.PortID
	lid          mad.LID
}

// pairByPair answers q by sending a packet from each adapter to each LID of each other.
func (f routed) pairByPair(q route.Question) (tally, map[wait]bool) {
	t, waits := tally{Hops: map[int]int{}, LIDs: map[place]int{}, Victims: map[place]int{}}, map[wait]bool{}
	lost := map[place][]mad.LID{}
	send := func(at *discover.Node, to *discover.Port, lid mad.LID) ([]*discover.Port, place) {
		way, outcome, blamed := f.send(at, to, lid)
		if blamed == nil {
			return way, place{Outcome: outcome}
		}
		end := place{blamed.GUID, outcome}
		if !slices.Contains(lost[end], lid) {
			lost[end] = append(lost[end], lid)
			t.LIDs[end]++
		}
		return way, end
	}
	adapters := lists.Filter(q.Adapters, func(p *discover.Port) bool { return !q.Changed[p] })
	for _, from := range adapters {
		for _, to := range adapters {
			var faults []place
			cables, unread := 0, false
			for lid := to.LID; to.Owns(lid); lid++ {
				// A wrong entry in an adapter's own switch is a fault, even if no other's packets get so far.
				switch way, end := send(from.Peer.Node, to, lid); end.Outcome {
				case route.Unread:
					unread = true
				case route.Delivered:
					if lid == to.LID {
						cables = len(way) + 1
					}
					for i := range len(way) - 1 {
						waits[wait{way[i].ID(), way[i+1].ID(), lid}] = true
					}
				default:
					faults = append(faults, end)
				}
			}
			switch {
			case from == to:
			case faults != nil:
				t.Pairs, t.Broken = t.Pairs+1, t.Broken+1
				t.Victims[faults[0]]++
			case !unread:
				t.Pairs++
				t.Hops[cables]++
			}
		}
	}
	for _, n := range switchesOf(f.Fabric) {
		if q.Local != nil {
			send(q.Local.Peer.Node, n.Ports[0], n.Ports[0].LID)
		}
		if slices.Contains(adapters, q.Local) {
			send(n, q.Local, q.Local.LID)
		}
	}
	t.CreditLoop = deadlocks(maps.Clone(waits))
	return t, waits
}

// deadlocks ends each wait for a port that itself waits for nothing, and reports whether any are left.
func deadlocks(waits map[wait]bool) bool {
	for before := -1; before != len(waits); {
		before = len(waits)
		held := map[discover.PortID]bool{}
		for w := range waits {
			held[w.holds] = true
		}
		maps.DeleteFunc(waits, func(w wait, _ bool) bool { return !held[w.wants] })
	}
	return len(waits) > 0
}

// verify compares an audit with the walk of each pair, and tries the evidence that it gives.
func (f routed) verify(t *testing.T, q route.Question, audit *route.Audit) {
	t.Helper()
	want, waits := f.pairByPair(q)
	if diff := cmp.Diff(want, tallyOf(audit), cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("-pair by pair +audit:\n%s", diff)
	}
	for i, step := range audit.CreditLoop {
		if next := audit.CreditLoop[(i+1)%len(audit.CreditLoop)]; !waits[wait{step.PortID, next.PortID, step.LID}] {
			t.Fatalf("no packet goes from %v on to %v", step, next)
		}
	}
	for _, fault := range audit.Faults {
		if _, outcome, blamed := f.send(f.Node(fault.Switch), f.Port(fault.To), fault.Way[0].LID); outcome != fault.Outcome || blamed.GUID != fault.Switch {
			t.Fatalf("%+v ends as %s", fault, outcome)
		}
		for _, step := range fault.Way {
			if entry := f.entries[f.Node(step.Node)][step.LID]; entry != byte(step.Port) {
				t.Fatalf("%+v has a step whose entry is %d", fault, entry)
			}
		}
	}
}

// corrupt spoils some entries, and at times a cable or the reading of a table.
func (f routed) corrupt(r *rand.Rand) {
	switches, ports := switchesOf(f.Fabric), slices.Collect(f.Ports())
	for range r.IntN(4) * r.IntN(12) {
		n, to := switches[r.IntN(len(switches))], ports[r.IntN(len(ports))]
		f.entries[n][to.LID+mad.LID(r.IntN(1<<to.LMC))] = []byte{255, byte(r.IntN(int(n.NumPorts) + 2))}[min(r.IntN(5), 1)]
	}
	if p := ports[r.IntN(len(ports))]; r.IntN(3) == 0 && p.Peer != nil && p.Node.Type == p.Peer.Node.Type {
		p.State, p.Peer.State = smp.Armed, smp.Armed
	}
	if r.IntN(4) == 0 {
		f.unread[switches[r.IntN(len(switches))]] = true
	}
}

func TestAuditIsTheWalkOfEachPair(t *testing.T) {
	seen := map[string]int{}
	for seed := range uint64(600) {
		r := rand.New(rand.NewPCG(seed, 0))
		f := irregular(r, 1+r.IntN(10)).byShortestPaths(r, uint8(r.IntN(3)))
		f.corrupt(r)
		q := route.Question{Adapters: adaptersOf(f.Fabric)}
		switch some := q.Adapters[r.IntN(len(q.Adapters))]; r.IntN(4) {
		case 0:
			q.Adapters = lists.Filter(q.Adapters, func(*discover.Port) bool { return r.IntN(2) == 0 })
		case 1:
			q.Changed = map[*discover.Port]bool{some: true}
		default:
			q.Local = some
		}
		audit, grounds := q.Answer(f.Fabric, f.table)
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			f.verify(t, q, audit)
			steps := slices.Clone(audit.CreditLoop)
			for _, fault := range audit.Faults {
				steps = append(steps, fault.Way...)
				seen[string(fault.Outcome)]++
			}
			for _, step := range steps {
				if !slices.Contains(grounds.Blocks, route.BlockOf(step.LID)) {
					t.Errorf("LID %d would not be read again", step.LID)
				}
			}
			if steps == nil && grounds.Blocks != nil {
				t.Errorf("blocks %v would be read again for nothing", grounds.Blocks)
			}
			seen[fmt.Sprint("credit loop ", audit.CreditLoop != nil)]++
		})
	}
	if len(seen) != 6 || slices.Min(slices.Collect(maps.Values(seen))) < 20 {
		t.Errorf("the seeds cover too little: %v", seen)
	}
}

func TestConfirmedIsWhatBothReadingsShow(t *testing.T) {
	hole := func(lid mad.LID) route.Fault {
		return route.Fault{Switch: 1, Outcome: route.NoEntry, LIDs: 1, Pairs: 3, Way: []route.Step{{LID: lid}}}
	}
	with := func(lid mad.LID) route.Audit {
		return route.Audit{Pairs: 20, Broken: 3, Faults: []route.Fault{hole(lid)}}
	}
	cycle := func(lid mad.LID) route.Audit { return route.Audit{Pairs: 20, CreditLoop: []route.Step{{LID: lid}}} }
	for name, tc := range map[string]struct {
		first, second, want route.Audit
		all                 bool
	}{
		"the same fault":                {with(5), with(5), with(5), true},
		"a fault that has gone":         {with(5), route.Audit{Pairs: 20}, route.Audit{Pairs: 20}, true},
		"a new fault":                   {route.Audit{Pairs: 20}, with(5), route.Audit{Pairs: 17}, false},
		"another LID in the same place": {with(5), with(6), route.Audit{Pairs: 17}, false},
		"the same credit loop":          {cycle(5), cycle(5), cycle(5), true},
		"another credit loop":           {cycle(5), cycle(500), route.Audit{Pairs: 20}, false},
	} {
		got, all := tc.second.Confirmed(&tc.first)
		if diff := cmp.Diff(tallyOf(&tc.want), tallyOf(got)); diff != "" || all != tc.all {
			t.Errorf("%s: all is %v\n%s", name, all, diff)
		}
	}
}

// The tree has 11,664 hosts and 1,620 switches of 36 ports.
func BenchmarkAudit(b *testing.B) {
	f := threeLevels(36, 18).byShortestPaths(rand.New(rand.NewPCG(1, 0)), 0)
	tables := map[*discover.Node]*route.Table{}
	for n := range f.entries {
		tables[n] = f.table(n)
	}
	adapters := adaptersOf(f.Fabric)
	q := route.Question{Adapters: adapters, Local: adapters[0]}
	b.ReportAllocs()
	for b.Loop() {
		audit, _ := q.Answer(f.Fabric, func(n *discover.Node) *route.Table { return tables[n] })
		if audit.Pairs != 11664*11663 || audit.Faults != nil || audit.CreditLoop != nil {
			b.Fatalf("%+v", audit)
		}
	}
}
