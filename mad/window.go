package mad

import (
	"context"
	"sync"
	"time"
)

// perNode is how many requests may wait at one node, whose agent serves one at a time.
const perNode = 2

// A nodeKey names what a per-node window belongs to.
type nodeKey struct {
	lid   LID
	path  Path
	probe bool
}

func (r *Route) key() nodeKey {
	if hops := r.Path.Hops(); r.Probe && hops > 0 {
		return nodeKey{path: Path{r.Path.exits[:hops-1]}, probe: true}
	}
	return nodeKey{lid: r.LID, path: r.Path}
}

type nodeWindow struct {
	slots chan struct{}
	users int
}

// A window bounds the requests in flight, overall and per node. A slot is
// taken by sending on a channel, so those waiting are served in order.
type window struct {
	slots chan struct{}

	mu       sync.Mutex // guards everything below
	nodes    map[nodeKey]*nodeWindow
	spare    []*nodeWindow // idle ones, for reuse
	size     int           // at most cap(slots)
	withheld int           // slots left occupied to make up the difference
	answers  int           // since size last changed
	shrunk   time.Time
	rtt      time.Duration // smoothed
}

func newWindow(size int) *window {
	return &window{slots: make(chan struct{}, size), size: size, nodes: map[nodeKey]*nodeWindow{}}
}

// acquire takes the node's slot first, so that a queue for one slow node
// holds none of the shared slots. It fails when ctx ends.
func (w *window) acquire(ctx context.Context, key nodeKey) bool {
	w.mu.Lock()
	node := w.nodes[key]
	if node == nil {
		if last := len(w.spare) - 1; last >= 0 {
			node, w.spare = w.spare[last], w.spare[:last]
		} else {
			node = &nodeWindow{slots: make(chan struct{}, perNode)}
		}
		w.nodes[key] = node
	}
	node.users++
	w.mu.Unlock()

	take := func(slots chan struct{}) bool {
		select {
		case slots <- struct{}{}: // far cheaper than the select below
			return true
		default:
		}
		select {
		case slots <- struct{}{}:
			return true
		case <-ctx.Done():
			return false
		}
	}
	if take(node.slots) {
		if take(w.slots) {
			return true
		}
		<-node.slots
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.leave(key, node)
	return false
}

func (w *window) leave(key nodeKey, node *nodeWindow) {
	if node.users--; node.users == 0 {
		delete(w.nodes, key)
		w.spare = append(w.spare, node)
	}
}

func (w *window) release(key nodeKey) {
	w.mu.Lock()
	defer w.mu.Unlock()
	node := w.nodes[key]
	<-node.slots
	w.leave(key, node)
	if w.withheld < cap(w.slots)-w.size {
		w.withheld++
		return
	}
	<-w.slots
}

// answered regrows a shrunken window by one slot for each windowful of replies.
func (w *window) answered(rtt time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.rtt += (rtt - w.rtt) / 8
	if w.answers++; w.answers < w.size || w.size == cap(w.slots) {
		return
	}
	w.size, w.answers = w.size+1, 0
	if w.withheld > cap(w.slots)-w.size {
		w.withheld--
		<-w.slots
	}
}

// lost halves the window, down to a quarter of its full size. Requests that
// were in flight together count as one loss.
func (w *window) lost(sent time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if sent.Before(w.shrunk) {
		return
	}
	w.size = max(w.size/2, cap(w.slots)/4, 1)
	w.answers, w.shrunk = 0, time.Now()
	// Free slots are withheld now, and the others as they come back.
	for ; w.withheld < cap(w.slots)-w.size; w.withheld++ {
		select {
		case w.slots <- struct{}{}:
		default:
			return
		}
	}
}

// overdue returns how long a request keeps its slots. After that it is in no
// node's queue any more, and waiting for it need not hold up others.
func (w *window) overdue(timeout time.Duration) time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	return max(timeout/4, 8*w.rtt)
}
