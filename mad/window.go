package mad

import "time"

// perNode is how many requests may wait at one node, whose agent serves one at a time.
const perNode = 2

// A nodeKey names what a per-node window belongs to.
type nodeKey struct {
	exits string
	lid   LID
	probe bool
}

func (r *Route) key() nodeKey {
	if hops := r.Path.Hops(); r.Probe && hops > 0 {
		return nodeKey{exits: r.Path.exits[:hops-1], probe: true}
	}
	return nodeKey{exits: r.Path.exits, lid: r.LID}
}

type nodeWindow struct {
	key     nodeKey
	held    int
	waiting queue
}

// A window bounds the requests in flight, overall and per node, and serves those
// that wait in order. A flight takes its node's slot first, so that a queue for
// one slow node holds none of the shared slots. The Client's lock guards it.
type window struct {
	full    int
	size    int // less than full after losses
	held    int
	waiting queue // each holds its node's slot
	nodes   map[nodeKey]*nodeWindow
	spare   []*nodeWindow // idle ones, for reuse

	answers int           // since size last changed
	shrunk  instant       // when it last shrank
	rtt     time.Duration // smoothed
}

func newWindow(size int) *window {
	return &window{full: size, size: size, nodes: map[nodeKey]*nodeWindow{}}
}

// join queues f for its slots. It is woken once it holds both.
func (w *window) join(f *flight, key nodeKey) {
	node := w.nodes[key]
	if node == nil {
		if last := len(w.spare) - 1; last >= 0 {
			node, w.spare = w.spare[last], w.spare[:last]
		} else {
			node = new(nodeWindow)
		}
		node.key = key
		w.nodes[key] = node
	}
	f.window, f.node = w, node
	node.waiting.push(f)
	w.admit(node)
}

// leave gives back the slots that f holds, or its place in a queue.
func (w *window) leave(f *flight) {
	node := f.node
	switch {
	case node == nil:
		return
	case f.queue == &node.waiting:
		node.waiting.remove(f)
	case f.queue == &w.waiting:
		w.waiting.remove(f)
		node.held--
	default:
		w.held--
		node.held--
	}
	f.node = nil
	w.admit(node)
	if node.held == 0 {
		delete(w.nodes, node.key)
		w.spare = append(w.spare, node)
	}
}

// admit hands out the slots that are free, node's and the shared ones.
func (w *window) admit(node *nodeWindow) {
	for node.held < perNode && node.waiting.first != nil {
		node.held++
		w.waiting.push(node.waiting.pop())
	}
	for w.held < w.size && w.waiting.first != nil {
		w.held++
		w.waiting.pop().wake <- struct{}{}
	}
}

// answered regrows a shrunken window by one slot for each windowful of replies.
func (w *window) answered(rtt time.Duration) {
	w.rtt += (rtt - w.rtt) / 8
	w.answers++
	if w.answers >= w.size && w.size < w.full {
		w.size++
		w.answers = 0
	}
}

// lost halves the window, down to a quarter of its full size. Requests that
// were in flight together count as one loss.
func (w *window) lost(sent, now instant) {
	if sent < w.shrunk {
		return
	}
	w.size = max(w.size/2, w.full/4, 1)
	w.answers, w.shrunk = 0, now
}

// overdue returns how long a request keeps its slots. After that it is in no
// node's queue any more, and waiting for it need not hold up others.
func (w *window) overdue(timeout time.Duration) time.Duration {
	return max(timeout/4, 8*w.rtt)
}

// A queue links flights through themselves, so that waiting allocates nothing.
type queue struct{ first, last *flight }

func (q *queue) push(f *flight) {
	f.queue, f.before = q, q.last
	if q.last == nil {
		q.first = f
	} else {
		q.last.after = f
	}
	q.last = f
}

func (q *queue) pop() *flight {
	f := q.first
	q.remove(f)
	return f
}

func (q *queue) remove(f *flight) {
	if f.before == nil {
		q.first = f.after
	} else {
		f.before.after = f.after
	}
	if f.after == nil {
		q.last = f.before
	} else {
		f.after.before = f.before
	}
	f.queue, f.before, f.after = nil, nil, nil
}
