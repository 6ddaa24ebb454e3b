package discover

import (
	"context"
	"errors"
	"slices"

	"github.com/ibsweep/ibsweep/internal/base/pool"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// Around reads the node at the end of a directed route, as a walk with
// [Options.Detail] would, and the far ends of its cables. Of an adapter it reads
// only the port of arrival. The fabric holds nothing else, and has no Start.
func Around(ctx context.Context, c *mad.Client, path mad.Path) (*Fabric, *Node, error) {
	info, err := identifyAt(ctx, c, path)
	if err != nil {
		return nil, nil, err
	}
	wanted := info.GUID()
	first, last := mad.PortNum(1), info.NumPorts()
	if info.Type() != smp.Switch && path.Hops() > 0 {
		// An adapter forwards nothing, so its cable is followed from the other end.
		first = path.Exit(path.Hops() - 1)
		last = first
		path = path.Back()
		info, err = identifyAt(ctx, c, path)
		if err != nil {
			return nil, nil, err
		}
	}
	w := &walker{client: c, opts: Options{Detail: true, OneCable: true, MaxHops: mad.MaxHops}, gaps: map[gapKey][]PortID{}}
	w.keys, w.tasks = c.PortKeys(), pool.New(pool.Wide)
	w.ctx, w.abort = context.WithCancelCause(ctx)
	defer w.abort(nil)
	if err := w.startAt(info, path, first, last); err != nil {
		return nil, nil, err
	}
	w.visit(w.start, true)
	w.tasks.Wait()
	if w.start.Node.Type == smp.Switch {
		w.visitNeighbours(first, last)
	}
	f, err := w.fabric()
	if err != nil {
		return nil, nil, err
	}
	f.Start = nil
	if f.Node(wanted) == nil {
		return nil, nil, errors.New("the node has stopped answering")
	}
	return f, f.Node(wanted), nil
}

func identifyAt(ctx context.Context, c *mad.Client, path mad.Path) (smp.NodeInfo, error) {
	info, err := smp.GetNodeInfo(ctx, c, mad.Route{Path: path})
	if err == nil && !sensible(info, path.Hops() == 0) {
		err = errors.New("NodeInfo makes no sense")
	}
	return info, err
}

// startAt begins the graph with the node at path and, if it is a switch, a range of its ports.
func (w *walker) startAt(info smp.NodeInfo, path mad.Path, first, last mad.PortNum) (err error) {
	w.start, err = w.add(info)
	if err != nil {
		return err
	}
	n := w.start.Node
	n.path, n.walked = path, true
	w.start.local = path.Hops() == 0
	if n.Type != smp.Switch {
		return nil
	}
	return w.addPorts(n, info.PortGUID(), first, last)
}

// visitNeighbours reads the far ends of a range of the first switch's ports. All
// are linked first, so that a switch behind several of them is read only once.
func (w *walker) visitNeighbours(first, last mad.PortNum) {
	centre := w.start.Node
	pool.Each(slices.Clone(centre.Ports), func(_ int, p *Port) {
		if p.Number >= first && p.Number <= last && p.Phys == smp.LinkUp {
			w.linkNeighbour(p)
		}
	})
	seen := map[*Node]bool{centre: true}
	for _, p := range centre.Ports {
		if p.Peer == nil {
			continue
		}
		firstTime := !seen[p.Peer.Node]
		seen[p.Peer.Node] = true
		if firstTime || p.Peer.Node.Type != smp.Switch {
			w.tasks.Go(func() { w.visit(p.Peer, firstTime) })
		}
	}
	w.tasks.Wait()
}

func (w *walker) linkNeighbour(from *Port) {
	info, path, err := w.identify(from, false)
	if err != nil {
		w.fail(SilentPeer, from.ID())
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	to, err := w.add(info)
	if err != nil || w.graph.Link(from, to) != nil {
		w.graph.AddGap(Gap{Kind: DuplicateGUID, At: PortID{Node: info.GUID()}, Places: []PortID{from.ID()}})
		return
	}
	if n := to.Node; n.Type == smp.Switch && !n.walked {
		n.path, n.walked = path, true
	}
}
