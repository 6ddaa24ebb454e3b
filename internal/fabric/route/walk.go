package route

import (
	"cmp"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// A walk follows the tables towards one LID at a time, and visits each switch once for it.
type walk struct {
	*switchGraph
	tables  []*Table
	exits   [][]channel // by switch and port
	grounds Grounds

	to      *discover.Port
	lid     mad.LID
	round   int32 // counts the LIDs, so that visits need not be cleared
	visits  []visit
	trail   []switchIndex
	nearest map[*discover.Node][]int // for a destination's switch, each switch's distance from it
}

// A channel is a port by which packets leave a switch.
type channel struct {
	port *discover.Port // nil if it was not seen
	next switchIndex    // or noSwitch, unless the link is Active and leads to one
	// onward has, for each port of the next switch, a LID whose packets go on by that port, or 0.
	onward []mad.LID
}

const noSwitch switchIndex = -1

type visit struct {
	round int32
	open  bool // it is on the trail
	exit  mad.PortNum
	ending
}

// An ending is what becomes of a packet that has reached a switch.
type ending struct {
	cables  int32    // that it goes on to cross
	trouble *trouble // nil if it is delivered
}

func (e ending) faulty() bool { return e.trouble != nil && e.trouble != notFollowed }

// worseThan puts a fault before a route that was not followed, and that before one that arrives.
func (e ending) worseThan(other ending) bool {
	return e.faulty() && !other.faulty() || e.trouble != nil && other.trouble == nil
}

type trouble struct {
	outcome Outcome
	way     []Step // from the switch at fault
}

var notFollowed = &trouble{outcome: Unread}

func newWalk(f *discover.Fabric, tables Tables, changed map[*discover.Port]bool) *walk {
	g := newSwitchGraph(f)
	w := &walk{switchGraph: g, visits: make([]visit, len(g.switches)), nearest: map[*discover.Node][]int{}}
	w.grounds = Grounds{Destinations: map[*discover.Port]bool{}, DeadEnds: map[*discover.Port]bool{}, Lacking: map[*discover.Node]bool{}}
	for _, n := range g.switches {
		exits := slices.Repeat([]channel{{next: noSwitch}}, int(n.NumPorts)+1)
		for _, p := range n.Ports {
			if changed[p] && p.Number != 0 {
				continue
			}
			exits[p.Number].port = p
			if p.State == smp.Active && p.Peer != nil && p.Peer.Node.Type == smp.Switch {
				exits[p.Number].next = g.index[p.Peer.Node]
			}
		}
		w.tables, w.exits = append(w.tables, tables(n)), append(w.exits, exits)
	}
	return w
}

// aim turns the walk to another LID.
func (w *walk) aim(to *discover.Port, lid mad.LID) { w.to, w.lid, w.round = to, lid, w.round+1 }

// from returns how the route from a switch ends. With data, it notes which channel waits for which.
func (w *walk) from(at switchIndex, data bool) ending {
	v := &w.visits[at]
	if v.round == w.round {
		if v.open {
			return ending{trouble: w.loopThrough(at)}
		}
		return v.ending
	}
	exit, known := w.tables[at].Exit(w.lid)
	*v = visit{round: w.round, exit: exit}
	if !known || int(exit) >= len(w.exits[at]) || w.exits[at][exit].next == noSwitch {
		v.ending = w.lastHop(at, exit, known)
		return v.ending
	}
	c := &w.exits[at][exit]
	v.open, w.trail = true, append(w.trail, at)
	v.ending = w.from(c.next, data)
	v.open, w.trail = false, w.trail[:len(w.trail)-1]
	v.cables++
	// A channel to a host waits for nothing, so it is on no cycle.
	if then := w.visits[c.next].exit; data && v.trouble == nil && w.exits[c.next][then].next != noSwitch {
		if c.onward == nil {
			c.onward = make([]mad.LID, len(w.exits[c.next]))
		}
		c.onward[then] = cmp.Or(c.onward[then], w.lid)
	}
	return v.ending
}

// lastHop returns the ending at a switch that passes the packet to no other.
func (w *walk) lastHop(at switchIndex, exit mad.PortNum, known bool) ending {
	if !known {
		w.grounds.Lacking[w.switches[at]] = true
		return ending{trouble: notFollowed}
	}
	outcome := NoEntry
	if int(exit) < len(w.exits[at]) {
		outcome = w.outcomeOf(w.exits[at][exit].port)
	}
	switch outcome {
	case Delivered:
		return ending{cables: 1}
	case Unread:
		return ending{trouble: notFollowed}
	}
	return ending{trouble: &trouble{outcome, []Step{w.stepAt(at)}}}
}

func (w *walk) outcomeOf(exit *discover.Port) Outcome {
	arrival := exit
	switch {
	case exit == nil || exit.Number != 0 && exit.State == 0:
		return Unread
	case exit.Number == 0:
	case exit.State != smp.Active:
		w.grounds.DeadEnds[exit] = true
		return DeadEnd
	case exit.Peer == nil:
		return Unread
	default:
		arrival = exit.Peer
	}
	if arrival.Node == w.to.Node && arrival.GUID == w.to.GUID {
		return Delivered
	}
	return Misdelivered
}

func (w *walk) stepAt(at switchIndex) Step {
	return Step{discover.PortID{Node: w.switches[at].GUID, Port: w.visits[at].exit}, w.lid}
}

// loopThrough returns the loop that the trail has closed. It begins at the switch
// that is nearest to the destination, since that one sends the packet away from it.
func (w *walk) loopThrough(at switchIndex) *trouble {
	cycle, distance := w.trail[slices.Index(w.trail, at):], w.distances()
	first := slices.Index(cycle, slices.MinFunc(cycle, func(a, b switchIndex) int {
		return cmp.Or(cmp.Compare(distance[a], distance[b]), cmp.Compare(a, b))
	}))
	t := &trouble{outcome: Loop}
	for i := range cycle {
		t.way = append(t.way, w.stepAt(cycle[(first+i)%len(cycle)]))
	}
	return t
}

// distances returns how far each switch is from that of the destination.
func (w *walk) distances() []int {
	home := w.to.Node
	if home.Type != smp.Switch {
		home = w.to.Peer.Node
	}
	if w.nearest[home] == nil {
		w.nearest[home] = slices.Repeat([]int{len(w.switches)}, len(w.switches))
		for distance, level := range w.spread([]switchIndex{w.index[home]}) {
			for _, r := range level {
				w.nearest[home][r.at] = distance
			}
		}
	}
	return w.nearest[home]
}
