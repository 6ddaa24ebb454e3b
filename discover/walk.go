package discover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/ibsweep/ibsweep/internal/base/pool"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// Options tune a walk. The zero value walks the whole fabric.
type Options struct {
	// Detail also reads SwitchInfo, and keeps the attributes as they came.
	Detail bool

	// OneCable looks only at the two ends of the local port's cable.
	OneCable bool

	// MaxHops, if not zero, bounds the distance from the local port.
	MaxHops int

	// Believed are graphs of how the fabric was cabled, or should be. Where M_Keys
	// differ between ports, they say whose key a probe carries. Entries may be nil.
	Believed []*Fabric

	// Found, if set, is called once the ports of a switch, or one port of another
	// node, have been read, if the local port can reach them by LID. It gets a copy
	// of the node with just those ports, and no links. Calls are concurrent and may
	// take their time: the walk goes on meanwhile, and waits for them at its end.
	Found func(*Node)

	// Progress, if set, is called with the number of nodes found. It must be quick.
	Progress func(nodes int)
}

type walker struct {
	ctx    context.Context
	abort  context.CancelCauseFunc
	client *mad.Client
	opts   Options
	start  *Port
	keys   mad.Keyring // nil unless M_Keys differ between ports
	known  *recollection
	tasks  *pool.Pool

	ignoresMlnx sync.Map // the nodes that left MlnxExtPortInfo unanswered

	mu    sync.Mutex // guards the graph's shape and paths, and everything below
	graph Builder
	gaps  map[gapKey][]PortID
}

type gapKey struct {
	kind GapKind
	at   PortID
}

// Walk discovers the fabric behind c's local port. What does not answer, or is
// not reached before ctx ends, becomes a [Gap]. Walk fails only if the local
// node cannot be read, or with [ErrTooLarge]. It tells c which port owns each
// LID, so that later requests carry the right keys.
func Walk(ctx context.Context, c *mad.Client, opts Options) (*Fabric, error) {
	return walk(ctx, c, nil, opts)
}

func walk(ctx context.Context, c *mad.Client, known *recollection, opts Options) (*Fabric, error) {
	info, err := smp.GetNodeInfo(ctx, c, mad.Route{})
	switch {
	case c.Err() != nil:
		return nil, c.Err()
	case errors.Is(err, mad.ErrTimeout) && c.PortKeys() != nil:
		return nil, fmt.Errorf("the local adapter does not identify itself, most likely because the key file lacks its M_Key: %w", err)
	case err != nil:
		return nil, fmt.Errorf("the local adapter does not identify itself: %w", err)
	case !sensible(info, true):
		return nil, errors.New("the local adapter's NodeInfo makes no sense")
	}
	opts.MaxHops = min(cmp.Or(opts.MaxHops, mad.MaxHops), mad.MaxHops)
	w := &walker{client: c, opts: opts, known: known, gaps: map[gapKey][]PortID{}}
	w.keys = c.PortKeys()
	w.tasks = pool.NewPaced(func() bool { return c.HasRoom(mad.ClassDirected) })
	w.ctx, w.abort = context.WithCancelCause(ctx)
	defer w.abort(nil)

	if w.start, err = w.add(info); err != nil {
		return nil, err
	}
	w.start.local, w.start.Node.walked = true, true
	w.explore(func() { w.visit(w.start, true) })
	for _, number := range c.Planes() {
		if err := w.walkPlane(number); err != nil {
			return nil, err
		}
	}
	w.checkUnevenLinks()
	w.tasks.Wait()
	w.checkDownLinks()
	w.tasks.Wait()
	w.settleTwins()
	if errors.Is(context.Cause(w.ctx), ErrTooLarge) {
		return nil, ErrTooLarge
	}
	f, err := w.fabric()
	if err != nil {
		return nil, err
	}
	c.SetOwners(f.owners())
	return f, nil
}

// explore runs first, and returns when all that it leads to has been read.
func (w *walker) explore(first func()) {
	w.tasks.Go(first)
	w.tasks.Wait()
	for w.resume() {
		w.tasks.Wait()
	}
}

// sensible checks what the walk would otherwise trust blindly.
func sensible(info smp.NodeInfo, local bool) bool {
	arrival := info.LocalPort() >= 1 || local && info.Type() == smp.Switch
	return info.Type() >= smp.CA && info.Type() <= smp.Router && info.GUID() != 0 &&
		arrival && info.LocalPort() <= info.NumPorts() && info.NumPorts() < 255
}

// add returns the port at which info arrived, adding it and its node to the
// graph if they are new. The caller holds w.mu.
func (w *walker) add(info smp.NodeInfo) (*Port, error) {
	n := w.graph.Node(info.GUID())
	if n == nil {
		var err error
		if n, err = w.addNode(info); err != nil {
			return nil, err
		}
	}
	p, err := w.graph.AddPort(n, info.LocalPort())
	if err != nil {
		return nil, err
	}
	p.GUID = info.PortGUID()
	return p, nil
}

// addNode adds a node, and the ports that a switch is known to have.
func (w *walker) addNode(info smp.NodeInfo) (*Node, error) {
	n, err := w.graph.AddNode(Node{
		GUID: info.GUID(), SystemGUID: info.SystemGUID(), Type: info.Type(), Device: info.Device(), NumPorts: info.NumPorts(), PKeySlots: info.PKeySlots(),
	})
	if err != nil {
		return nil, err
	}
	if w.opts.Detail {
		n.Info = new(info)
	}
	if w.opts.Progress != nil {
		w.opts.Progress(w.graph.Len())
	}
	if n.Type != smp.Switch {
		return n, nil
	}
	if w.opts.OneCable {
		return n, w.addPorts(n, info.PortGUID(), 0, 0)
	}
	return n, w.addPorts(n, info.PortGUID(), 0, n.NumPorts)
}

// addPorts adds a range of a switch's ports, which share its port GUID.
func (w *walker) addPorts(n *Node, guid mad.GUID, first, last mad.PortNum) error {
	for number := first; number <= last; number++ {
		p, err := w.graph.AddPort(n, number)
		if err != nil {
			return err
		}
		p.GUID = guid
	}
	return nil
}

// fail records a gap, unless it is only that the walk is ending.
func (w *walker) fail(kind GapKind, at PortID) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.ctx.Err() != nil || w.client.Err() != nil {
		kind, at = Interrupted, PortID{}
	}
	w.gaps[gapKey{kind, at}] = nil
}

func (w *walker) failed(kind GapKind, at PortID) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, ok := w.gaps[gapKey{kind, at}]
	return ok
}

// fabric returns the finished graph.
func (w *walker) fabric() (*Fabric, error) {
	for key, places := range w.gaps {
		p := w.graph.Port(key.at)
		// The other end may have found the link since.
		closed := (key.kind == SilentPeer || key.kind == TooFar) && p.Peer != nil
		if closed || p != nil && p.Number != 0 && p.Internal() && key.kind != DuplicateGUID {
			continue
		}
		w.graph.AddGap(Gap{Kind: key.kind, At: key.at, Places: places, Locked: key.kind == SilentPeer && w.keys != nil})
	}
	f, err := w.graph.Fabric()
	if err != nil {
		return nil, err
	}
	f.Start = w.start
	for p := range f.Ports() {
		// An end that cannot tell FDR10 from QDR learns it from the other.
		if p.Speed == smp.QDR && p.Peer != nil && p.Peer.Speed == smp.FDR10 {
			p.Speed = smp.FDR10
		}
	}
	return f, nil
}

// walkPlane leaves by another plane of the local port, unless the walk has come
// upon it. Usually it has: the ASICs of a multi-plane switch are linked, so one
// plane leads to all. Without those links, the other planes would go unseen.
func (w *walker) walkPlane(number mad.PortNum) error {
	if w.opts.OneCable || w.start.Node.Port(number) != nil {
		return nil
	}
	// A plane without a link is left out, as it is on every other adapter.
	info, err := smp.GetPortInfo(w.ctx, w.client, mad.Route{Owner: w.start.GUID}, number, false)
	if err == nil && info.Link(0).Phys != smp.LinkUp {
		return nil
	}
	plane, err := w.graph.AddPort(w.start.Node, number)
	if err != nil {
		return err
	}
	plane.GUID, plane.local = w.start.GUID, true
	w.explore(func() { w.visit(plane, false) })
	return nil
}
