package compat

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/sa"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// Scripts ask about one node after another, so -D and -G must not walk the
// fabric each time. They read the node and the far ends of its cables.

// around returns the node at the end of path, in a fabric of its own.
func (s *invocation) around(path mad.Path) (*discover.Fabric, *discover.Node, error) {
	entry, err := s.reach(path, 0)
	if err != nil {
		return nil, nil, err
	}
	n, ports := entry.Node, []*discover.Port{entry}
	if n.Type == smp.Switch {
		if info, err := smp.GetSwitchInfo(s.ctx, s.client, mad.Route{Path: path}); err == nil {
			n.EnhancedPort0 = info.EnhancedPort0()
		}
		for number := range n.NumPorts {
			n.AddPort(number + 1).GUID = entry.GUID
		}
		ports = n.Ports[1:]
	}
	nodes := []*discover.Node{n}
	for i, err := range inParallel(ports, func(p *discover.Port) error { return s.lookOut(path, p) }) {
		if err != nil {
			s.warn("%v: %v", ports[i], err)
		} else if peer := ports[i].Peer; peer != nil {
			nodes = append(nodes, peer.Node)
		}
	}
	// The far ends are only for printing: one node may be there several times.
	s.readNames().Apply(&discover.Fabric{Nodes: nodes})
	return discover.NewFabric(nodes[:1]), n, s.cutShort()
}

// lookOut reads p, of the node at path, and the port at the other end of its cable.
func (s *invocation) lookOut(path mad.Path, p *discover.Port) (err error) {
	if p.Info == nil {
		err = s.readPort(path, p)
	}
	switch {
	case err != nil || p.Phys != smp.LinkUp:
	case p.Node.Type == smp.Switch || path.Hops() == 0:
		p.Peer, err = s.reach(path.Via(p.Number), 0)
	default: // an adapter forwards nothing, but the route came through its peer
		var back mad.Path
		for hop := range path.Hops() - 1 {
			back = back.Via(path.Exit(hop))
		}
		p.Peer, err = s.reach(back, path.Exit(back.Hops()))
	}
	return err
}

// reach reads the node at path and one of its ports: number, or that of arrival if it is 0.
func (s *invocation) reach(path mad.Path, number mad.PortNum) (*discover.Port, error) {
	to := mad.Route{Path: path}
	info, err := smp.GetNodeInfo(s.ctx, s.client, to)
	if err != nil {
		return nil, err
	}
	if number = cmp.Or(number, info.LocalPort()); number > info.NumPorts() || info.NumPorts() == 255 {
		return nil, errors.New("NodeInfo makes no sense")
	}
	n := nodeOf(info)
	if n.Description, err = smp.GetDescription(s.ctx, s.client, to); err != nil {
		return nil, err
	}
	if n.Type == smp.Switch {
		n.AddPort(0)
	}
	p := n.AddPort(number)
	for _, each := range n.Ports {
		each.GUID = info.PortGUID()
		if err := s.readPort(path, each); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func nodeOf(info smp.NodeInfo) *discover.Node {
	return &discover.Node{GUID: info.GUID(), SystemGUID: info.SystemGUID(), Type: info.Type(), Device: info.Device(), NumPorts: info.NumPorts(), Info: &info}
}

// readPort fills in p. A switch's port 0 must have been read first.
func (s *invocation) readPort(path mad.Path, p *discover.Port) error {
	to := mad.Route{Path: path}
	info, err := smp.GetPortInfo(s.ctx, s.client, to, p.Number, false)
	if err != nil {
		return err
	}
	setInfo(p, info)
	// Some devices withhold extended speeds from those who do not ask for them.
	if p.Number != 0 && p.Phys == smp.LinkUp && p.Capabilities.Has(smp.CapExtendedSpeeds) && p.SpeedsSupported.Best() < smp.FDR {
		if info, err := smp.GetPortInfo(s.ctx, s.client, to, p.Number, true); err == nil {
			setInfo(p, info)
		}
	}
	if p.Number != 0 && p.Speed == smp.QDR && p.Node.Device.HasMlnxExtPortInfo() {
		if mlnx, err := smp.GetMlnxExtPortInfo(s.ctx, s.client, to, p.Number); err == nil {
			p.Link = p.WithMlnx(mlnx)
		}
	}
	return nil
}

// aroundGUID is around for the node that has a port GUID. The SA gives its LID,
// and the switches' forwarding tables the directed route there.
func (s *invocation) aroundGUID(guid mad.GUID) (*discover.Fabric, *discover.Node, error) {
	found, err := sa.Resolve(s.ctx, s.client, s.local, guid)
	if err != nil {
		return nil, nil, err
	}
	r, err := s.locate(found.LID)
	if err != nil {
		return nil, nil, err
	}
	if r.Last().GUID != guid {
		return nil, nil, fmt.Errorf("LID %d leads to port %v, not to %v", found.LID, r.Last().GUID, guid)
	}
	return s.around(r.Way().Path)
}
