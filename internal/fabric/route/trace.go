// Package route finds the cables that traffic crosses: those that the switches'
// forwarding tables choose, and all those that adaptive routing might.
package route

import (
	"context"
	"errors"
	"fmt"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// A Route is the way that packets take from a port towards a LID.
type Route struct {
	From *discover.Port
	To   *discover.Port // nil if only the LID was given
	LID  mad.LID
	Hops []Hop

	// Outcome says how the route ends, at the node of [Route.Last].
	Outcome Outcome

	// Exit is the port that a table named and the route could not leave by, if any.
	Exit *discover.Port

	// Err says why the outcome is Unread.
	Err error

	start mad.Route
}

// A Hop is one link of a route.
type Hop struct {
	From, To *discover.Port
	Way      mad.Route // how to query To
}

// An Outcome is how a route ends. More may be added.
type Outcome string

// The outcomes.
const (
	Delivered    Outcome = "delivered"    // to a port that has the LID
	Misdelivered Outcome = "misdelivered" // to any other port
	NoEntry      Outcome = "no-entry"     // a switch has no port for the LID
	DeadEnd      Outcome = "dead-end"     // Exit has no Active link
	Loop         Outcome = "loop"         // the last hop leads to a switch that was passed before
	Unread       Outcome = "unread"       // something did not answer, so the rest is not known
)

// Last returns the port at which the route ends.
func (r Route) Last() *discover.Port {
	if len(r.Hops) == 0 {
		return r.From
	}
	return r.Hops[len(r.Hops)-1].To
}

// Way says how to query [Route.Last].
func (r Route) Way() mad.Route {
	if len(r.Hops) == 0 {
		return r.start
	}
	return r.Hops[len(r.Hops)-1].Way
}

// Trace follows the forwarding tables from one port to the base LID of another,
// in a fabric that c has walked. It sends two queries to each switch on the way.
func Trace(ctx context.Context, c *mad.Client, from, to *discover.Port) Route {
	r := Route{From: from, To: to, LID: to.LID}
	var ok bool
	r.start, ok = from.Route()
	switch {
	case !ok:
		r.fail(errNoPath)
	case to.Addressed().State == 0 && to.LID == 0:
		r.fail(errors.New("the destination did not give its LID"))
	case !to.LID.Unicast():
		r.Outcome = NoEntry
	}
	return follow(ctx, c, r, walked{})
}

var errNoPath = errors.New("no directed route leads there")

// A terrain says where ports lead.
type terrain interface {
	// exit returns a port of the switch at path, with its state.
	exit(path mad.Path, n *discover.Node, number mad.PortNum) (*discover.Port, error)

	// cross returns the hop out of a port of the node at path.
	cross(path mad.Path, exit *discover.Port) (Hop, error)
}

// walked is a discovered graph. Its own directed routes keep clear of lossy
// cables, which the route that is being traced may well have.
type walked struct{}

func (walked) exit(_ mad.Path, n *discover.Node, number mad.PortNum) (*discover.Port, error) {
	p := n.Port(number)
	if p == nil || p.State == 0 {
		return p, fmt.Errorf("the state of port %d is not known", number)
	}
	return p, nil
}

func (walked) cross(_ mad.Path, exit *discover.Port) (Hop, error) {
	if exit.Peer == nil {
		return Hop{}, fmt.Errorf("what is behind port %d does not answer", exit.Number)
	}
	to, ok := exit.Peer.Route()
	if !ok {
		return Hop{}, errNoPath
	}
	return Hop{From: exit, To: exit.Peer, Way: to}, nil
}

func follow(ctx context.Context, c *mad.Client, r Route, t terrain) Route {
	passed := map[mad.GUID]bool{}
	for r.Outcome == "" {
		at := r.Last()
		switch {
		case at.Node.Type == smp.Switch && passed[at.Node.GUID]:
			r.Outcome = Loop
		case at.Node.Type == smp.Switch:
			passed[at.Node.GUID] = true
			r.forward(ctx, c, t)
		case len(r.Hops) > 0 || at.Owns(r.LID) && (r.To == nil || r.To == at):
			r.deliver()
		default:
			r.leave(at, t)
		}
	}
	return r
}

// forward takes the route out of the switch that it has reached.
func (r *Route) forward(ctx context.Context, c *mad.Client, t terrain) {
	n := r.Last().Node
	number, err := lookUp(ctx, c, r.Way(), r.LID)
	switch {
	case err != nil:
		r.fail(err)
	case number == 0:
		r.deliver()
	case number > n.NumPorts:
		r.Outcome = NoEntry
	default:
		exit, err := t.exit(r.Way().Path, n, number)
		if err != nil {
			r.Exit = exit
			r.fail(err)
			return
		}
		r.leave(exit, t)
	}
}

func (r *Route) leave(exit *discover.Port, t terrain) {
	if exit.State != 0 && exit.State != smp.Active {
		r.Outcome, r.Exit = DeadEnd, exit
		return
	}
	hop, err := t.cross(r.Way().Path, exit)
	if err != nil {
		r.Exit = exit
		r.fail(err)
		return
	}
	r.Hops = append(r.Hops, hop)
}

func (r *Route) deliver() {
	r.Outcome = Misdelivered
	if own := r.Last().Addressed(); own.Owns(r.LID) && (r.To == nil || own.GUID == r.To.GUID) {
		r.Outcome = Delivered
	}
}

func (r *Route) fail(err error) { r.Outcome, r.Err = Unread, err }

// lookUp returns a switch's entry for a LID.
func lookUp(ctx context.Context, c *mad.Client, at mad.Route, lid mad.LID) (mad.PortNum, error) {
	info, err := smp.GetSwitchInfo(ctx, c, at)
	if err != nil {
		return 0, err
	}
	table, err := NewTable(info)
	if err == nil && lid <= table.Top {
		err = table.Read(ctx, c, at, BlockOf(lid))
	}
	port, _ := table.Exit(lid)
	return port, err
}
