package discover

import (
	"errors"

	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// visit reads the node that has just been entered by p. It asks one thing at a
// time: a node serves no faster, and the window is better spent on other nodes.
func (w *walker) visit(p *Port, firstTime bool) {
	if p.Node.Type == smp.Switch {
		w.visitSwitch(p)
		w.found(p.Node.Ports...)
		return
	}
	if w.readPort(p, nil) == nil && p.local {
		w.follow(p)
	}
	if firstTime {
		_ = w.describe(p) // recorded as a gap
	}
	w.found(p)
}

// found tells the caller of the walk about ports of one node.
func (w *walker) found(ports ...*Port) {
	if w.opts.Found == nil || !w.start.routable() || !ports[0].routable() {
		return
	}
	n := ports[0].Node
	node := &Node{GUID: n.GUID, SystemGUID: n.SystemGUID, Type: n.Type, Device: n.Device, NumPorts: n.NumPorts, Ports: make([]*Port, len(ports))}
	copies := make([]Port, len(ports))
	w.mu.Lock()
	for i, p := range ports {
		copies[i] = Port{Node: node, GUID: p.GUID, Number: p.Number, Link: p.Link, Address: p.Address}
		node.Ports[i] = &copies[i]
	}
	w.mu.Unlock()
	w.opts.Found(node)
}

// routable reports whether p, an adapter's port or a switch's port 0, can be reached by LID.
func (p *Port) routable() bool { return p.LID.Unicast() && (p.Number == 0 || p.State == smp.Active) }

func (w *walker) visitSwitch(entry *Port) {
	// After two queries in a row have run out of retries on every path, the
	// rest of the switch is not waited for.
	silences := 0
	try := func(kind GapKind, p *Port, query func() error) {
		switch {
		case silences == 2:
			w.fail(kind, p.ID())
		case errors.Is(query(), mad.ErrTimeout):
			silences++
		default:
			silences = 0
		}
	}
	n := entry.Node
	management, ports := n.Ports[0], n.Ports[1:]
	try(NoPortInfo, management, func() error { return w.readPort(management, nil) })
	try(NoNodeDetails, management, func() error { return w.describe(management) })
	// Switches of a tier are cabled alike. Starting each at another port keeps
	// their probes from meeting at one neighbour.
	offset := int(uint64(n.GUID) * 0x9e3779b97f4a7c15 >> 48)
	for i := range ports {
		p := ports[(i+offset)%len(ports)]
		p.Address = management.Address
		try(NoPortInfo, p, func() error { return w.readPort(p, management) })
		if !w.opts.OneCable {
			w.follow(p)
		}
	}
}

func (w *walker) describe(p *Port) error {
	n := p.Node
	if earlier := w.known.description(p); earlier != "" {
		n.Description = earlier
		return nil
	}
	text, err := ask(w, p, func(to mad.Route) (string, error) { return smp.GetDescription(w.ctx, w.client, to) })
	n.Description = text
	if err == nil && w.opts.Detail && n.Type == smp.Switch {
		var info smp.SwitchInfo
		info, err = ask(w, p, func(to mad.Route) (smp.SwitchInfo, error) { return smp.GetSwitchInfo(w.ctx, w.client, to) })
		if err == nil {
			n.SwitchInfo, n.EnhancedPort0 = &info, info.EnhancedPort0()
		}
	}
	if err != nil {
		w.fail(NoNodeDetails, p.ID())
	}
	return err
}

// readPort fills in p. For a switch's external port, management is its port 0.
// It needs no lock: until the walk ends, only the task that reads a port uses
// its Link, Address and Info.
func (w *walker) readPort(p, management *Port) error {
	if earlier := w.known.port(p); earlier != nil {
		p.Link = earlier.Link
		if management == nil {
			p.Address = earlier.Address
		}
		return nil
	}
	get := func(extended bool) (smp.PortInfo, error) {
		return ask(w, p, func(to mad.Route) (smp.PortInfo, error) {
			return smp.GetPortInfo(w.ctx, w.client, to, p.Number, extended)
		})
	}
	extended := management != nil && p.Capabilities.Has(smp.CapExtendedSpeeds)
	info, err := get(extended)
	if extended && errors.Is(err, mad.StatusBadValue) {
		info, err = get(false)
	}
	address := p.Address
	if management == nil {
		address = info.Address()
	}
	link := info.Link(address.Capabilities)
	if err == nil && (link.State < smp.Down || link.State > smp.Active) && p.Number != 0 {
		err = errors.New("no such port state")
	}
	if err != nil {
		w.fail(NoPortInfo, p.ID())
		return err
	}
	p.Address = address
	// An adapter's capabilities come with the first answer, so it is asked again
	// only if it seems to have withheld its extended speeds.
	withheld := p.Capabilities.Has(smp.CapExtendedSpeeds) && link.Phys == smp.LinkUp && link.SpeedsSupported.Best() < smp.FDR
	if withheld && p.Node.Type != smp.Switch {
		if again, err := get(true); err == nil {
			info, link = again, again.Link(p.Capabilities)
		}
	}
	if management != nil && w.failed(NoPortInfo, management.ID()) {
		// Without port 0, nothing says which speed fields count.
		link.Speed, link.SpeedsEnabled, link.SpeedsSupported = 0, 0, 0
	}
	if link.Speed == smp.QDR && p.Number != 0 && p.Node.Device.HasMlnxExtPortInfo() {
		link = w.withFDR10(p, link)
	}
	p.Link = link
	if w.opts.Detail {
		p.Info = new(info)
	}
	return nil
}

// withFDR10 asks whether link, which reads as QDR, is FDR10. A node that
// ignores the question is not waited for on each of its ports.
func (w *walker) withFDR10(p *Port, link smp.Link) smp.Link {
	if _, ignores := w.ignoresMlnx.Load(p.Node); ignores {
		return link
	}
	mlnx, err := ask(w, p, func(to mad.Route) (smp.MlnxExtPortInfo, error) {
		return smp.GetMlnxExtPortInfo(w.ctx, w.client, to, p.Number)
	})
	if errors.Is(err, mad.ErrTimeout) {
		w.ignoresMlnx.Store(p.Node, true)
	}
	if err != nil {
		return link
	}
	return link.WithMlnx(mlnx)
}

// follow queues a probe through p if it leads somewhere not yet known.
func (w *walker) follow(p *Port) {
	w.mu.Lock()
	defer w.mu.Unlock()
	switch {
	case p.Phys != smp.LinkUp || p.Peer != nil:
	case p.Node.path.Hops() >= w.opts.MaxHops:
		w.gaps[gapKey{TooFar, p.ID()}] = nil
	default:
		w.tasks.Go(func() { w.probe(p, true) })
	}
}

// probe finds out what is behind from, links it, and visits it if it is new.
func (w *walker) probe(from *Port, unlessLinked bool) {
	info, path, err := w.identify(from, unlessLinked)
	if errors.Is(err, mad.ErrWithdrawn) {
		return
	}
	if err != nil {
		w.fail(SilentPeer, from.ID())
		return
	}
	w.mu.Lock()
	for rival := w.rival(from, info); rival != nil; rival = w.rival(from, info) {
		if !w.contest(from, info, rival) {
			w.mu.Unlock()
			return
		}
	}
	known := w.graph.Node(info.GUID())
	isNewPort := known == nil || known.Port(info.LocalPort()) == nil
	to, err := w.add(info)
	if err != nil {
		w.mu.Unlock()
		w.abort(err)
		return
	}
	from.Peer, to.Peer = to, from
	if n := to.Node; n.Type == smp.Switch && (known == nil || path.Hops() < n.path.Hops()) {
		n.path, n.walked = path, true
	}
	w.mu.Unlock()
	if isNewPort {
		w.visit(to, known == nil)
	}
}

// identify asks for the NodeInfo of what is behind from, and returns the path
// that led there. With unlessLinked it gives up once the other end has found the link.
func (w *walker) identify(from *Port, unlessLinked bool) (info smp.NodeInfo, path mad.Path, err error) {
	w.mu.Lock()
	owners, toNode := w.beliefs(from), from.Node.path
	linked := from.Peer != nil
	w.mu.Unlock()
	if linked && unlessLinked {
		return info, path, mad.ErrWithdrawn
	}
	if earlier, ok := w.known.peer(from); ok && unlessLinked {
		return earlier, toNode.Via(from.Number), nil
	}
	for _, owner := range owners {
		t := &trip{walker: w, node: from.Node, exit: from, owner: owner, probe: true, unlessLinked: unlessLinked}
		t.take(toNode)
		info, err = travel(t, func(to mad.Route) (smp.NodeInfo, error) { return smp.GetNodeInfo(w.ctx, w.client, to) })
		path = t.path
		if !errors.Is(err, mad.ErrTimeout) {
			break
		}
	}
	if err == nil && (!sensible(info, false) || from.ID() == PortID{info.GUID(), info.LocalPort()}) {
		err = errors.New("NodeInfo makes no sense")
	}
	return info, path, err
}
