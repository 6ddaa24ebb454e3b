package route

import (
	"context"
	"errors"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// Probe is [Trace] without a discovery, from the port at the end of a directed
// route. It asks each node on the way who it is. The ports that it returns have
// their GUID and address but no peer, and their nodes have no description.
// From is nil if that port does not answer.
func Probe(ctx context.Context, c *mad.Client, from mad.Path, to mad.LID) Route {
	t := unwalked{ctx, c}
	p, err := t.identify(from)
	if err != nil {
		return Route{LID: to, Outcome: Unread, Err: err}
	}
	return follow(ctx, c, Route{From: p, LID: to, start: mad.Route{Path: from}}, t)
}

// unwalked learns the fabric as it goes.
type unwalked struct {
	ctx    context.Context
	client *mad.Client
}

// identify returns the port at which path arrives.
func (u unwalked) identify(path mad.Path) (*discover.Port, error) {
	to := mad.Route{Path: path}
	node, err := smp.GetNodeInfo(u.ctx, u.client, to)
	if err != nil {
		return nil, err
	}
	if node.LocalPort() > node.NumPorts() || node.NumPorts() == noEntry {
		return nil, errors.New("its NodeInfo makes no sense")
	}
	// Port 0 stands for the port of arrival, but on a switch for the one with the address.
	info, err := smp.GetPortInfo(u.ctx, u.client, to, 0, false)
	if err != nil {
		return nil, err
	}
	n := &discover.Node{GUID: node.GUID(), Type: node.Type(), Device: node.Device(), NumPorts: node.NumPorts()}
	p := n.AddPort(node.LocalPort())
	p.GUID, p.Address = node.PortGUID(), info.Address()
	if n.Type != smp.Switch {
		p.State = info.Link(p.Capabilities).State
	}
	return p, nil
}

func (u unwalked) exit(path mad.Path, n *discover.Node, number mad.PortNum) (*discover.Port, error) {
	info, err := smp.GetPortInfo(u.ctx, u.client, mad.Route{Path: path}, number, false)
	p := n.AddPort(number)
	p.State = info.Link(0).State
	return p, err
}

func (u unwalked) cross(path mad.Path, exit *discover.Port) (Hop, error) {
	if exit.Node.Type == smp.Switch || path.Hops() == 0 {
		next := path.Via(exit.Number)
		p, err := u.identify(next)
		return Hop{From: exit, To: p, Way: mad.Route{Path: next}}, err
	}
	// An adapter forwards nothing, but the way to it came through its peer.
	back := path.Back()
	p, err := u.identify(back)
	if err != nil {
		return Hop{}, err
	}
	peer := p.Node.AddPort(path.Exit(back.Hops()))
	peer.GUID, peer.Address = p.GUID, p.Address
	return Hop{From: exit, To: peer, Way: mad.Route{Path: back}}, nil
}
