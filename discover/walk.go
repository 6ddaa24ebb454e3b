package discover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"sync"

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

	// Progress, if set, is called with the number of nodes found. It must be quick.
	Progress func(nodes int)
}

// maxWorkers bounds memory, not the load on the fabric, which is the Client's
// business. It is large so that waits for silent nodes overlap.
const maxWorkers = 1024

type walker struct {
	ctx    context.Context
	abort  context.CancelCauseFunc
	client *mad.Client
	opts   Options
	start  *Port
	tasks  sync.WaitGroup
	panics chan string // from workers

	ignoresMlnx sync.Map // the nodes that left MlnxExtPortInfo unanswered

	mu      sync.Mutex // guards the graph's shape and paths, and everything below
	nodes   map[mad.GUID]*Node
	ports   int
	gaps    map[gapKey][]PortID
	queue   []func()
	workers int
}

type gapKey struct {
	kind GapKind
	at   PortID
}

// Walk discovers the fabric behind c's local port. What does not answer, or is
// not reached before ctx ends, becomes a [Gap]. Walk fails only if the local
// node cannot be read, or with [ErrTooLarge].
func Walk(ctx context.Context, c *mad.Client, opts Options) (*Fabric, error) {
	info, err := smp.GetNodeInfo(ctx, c, mad.Route{})
	switch {
	case c.Err() != nil:
		return nil, c.Err()
	case err != nil:
		return nil, fmt.Errorf("the local adapter does not identify itself: %w", err)
	case !sensible(info, true):
		return nil, errors.New("the local adapter's NodeInfo makes no sense")
	}
	opts.MaxHops = min(cmp.Or(opts.MaxHops, mad.MaxHops), mad.MaxHops)
	w := &walker{client: c, opts: opts, nodes: map[mad.GUID]*Node{}, gaps: map[gapKey][]PortID{}}
	w.panics = make(chan string, maxWorkers)
	w.ctx, w.abort = context.WithCancelCause(ctx)
	defer w.abort(nil)

	w.mu.Lock()
	w.start = w.add(info)
	w.start.local, w.start.Node.walked = true, true
	w.spawn(func() { w.visit(w.start, true) })
	w.mu.Unlock()
	w.wait()
	for w.resume() {
		w.wait()
	}
	w.checkUnevenLinks()
	w.wait()
	w.checkDownLinks()
	w.wait()
	w.settleTwins()
	if errors.Is(context.Cause(w.ctx), ErrTooLarge) {
		return nil, ErrTooLarge
	}
	return w.fabric(), nil
}

// spawn queues a task. The caller holds w.mu.
func (w *walker) spawn(task func()) {
	w.queue = append(w.queue, task)
	if w.workers == maxWorkers {
		return
	}
	w.workers++
	w.tasks.Go(func() {
		defer func() {
			if cause := recover(); cause != nil {
				w.panics <- fmt.Sprintf("%v\n%s", cause, debug.Stack())
			}
		}()
		w.mu.Lock()
		for len(w.queue) > 0 {
			task := w.queue[0]
			w.queue[0], w.queue = nil, w.queue[1:]
			w.mu.Unlock()
			task()
			w.mu.Lock()
		}
		w.workers--
		w.mu.Unlock()
	})
}

// wait returns when no task is left. A worker's panic goes on from here, where
// the caller can recover: left to the runtime it would exit 2, which means critical.
func (w *walker) wait() {
	idle := make(chan struct{})
	go func() { w.tasks.Wait(); close(idle) }()
	select {
	case <-idle:
		if len(w.panics) > 0 {
			panic(<-w.panics)
		}
	case cause := <-w.panics:
		panic(cause)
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
func (w *walker) add(info smp.NodeInfo) *Port {
	n := w.nodes[info.GUID()]
	if n == nil {
		n = &Node{GUID: info.GUID(), SystemGUID: info.SystemGUID(), Type: info.Type(), Device: info.Device(), NumPorts: info.NumPorts()}
		if w.opts.Detail {
			n.Info = new(info)
		}
		w.nodes[n.GUID] = n
		if n.Type == smp.Switch {
			for number := range n.NumPorts + 1 {
				if !w.opts.OneCable || number == 0 {
					n.AddPort(number).GUID = info.PortGUID()
				}
			}
		}
		if w.ports += max(len(n.Ports), 1); len(w.nodes) > MaxNodes || w.ports > MaxPorts {
			w.abort(ErrTooLarge)
		}
		if w.opts.Progress != nil {
			w.opts.Progress(len(w.nodes))
		}
	}
	p := n.AddPort(info.LocalPort())
	p.GUID = info.PortGUID()
	return p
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
func (w *walker) fabric() *Fabric {
	f := NewFabric(slices.Collect(maps.Values(w.nodes)))
	f.Start = w.start
	for key, places := range w.gaps {
		p := f.Port(key.at)
		// The other end may have found the link since.
		closed := (key.kind == SilentPeer || key.kind == TooFar) && p.Peer != nil
		if closed || p != nil && p.Number != 0 && p.Internal() && key.kind != DuplicateGUID {
			continue
		}
		slices.SortFunc(places, PortID.Compare)
		f.Gaps = append(f.Gaps, Gap{key.kind, key.at, slices.Compact(places)})
	}
	slices.SortFunc(f.Gaps, Gap.compare)
	for p := range f.Ports() {
		// An end that cannot tell FDR10 from QDR learns it from the other.
		if p.Speed == smp.QDR && p.Peer != nil && p.Peer.Speed == smp.FDR10 {
			p.Speed = smp.FDR10
		}
	}
	return f
}
