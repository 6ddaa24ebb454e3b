package route

import (
	"iter"
	"slices"
)

// A packet holds a buffer on one channel while it waits for credit on the next. If
// those waits form a cycle, the fabric can deadlock. This takes all traffic to be on
// one virtual lane, as ibdmchk does unless it is given each path's service level.

// creditLoop returns a cycle among the waits that the walk has noted, or nil.
func (w *walk) creditLoop() []Step {
	const unseen, open, done = 0, 1, 2
	state := map[*channel]uint8{}
	var search func(*channel) *channel // for a channel on a cycle
	search = func(c *channel) *channel {
		state[c] = open
		for next := range w.waitsOf(c) {
			switch state[next] {
			case open:
				return next
			case unseen:
				if found := search(next); found != nil {
					return found
				}
			}
		}
		state[c] = done
		return nil
	}
	for _, exits := range w.exits {
		for i := range exits {
			if c := &exits[i]; c.onward != nil && state[c] == unseen {
				if found := search(c); found != nil {
					return w.shortestCycle(found)
				}
			}
		}
	}
	return nil
}

// waitsOf yields the channels that packets on c go on to.
func (w *walk) waitsOf(c *channel) iter.Seq[*channel] {
	return func(yield func(*channel) bool) {
		for port, lid := range c.onward {
			if lid != 0 && !yield(&w.exits[c.next][port]) {
				return
			}
		}
	}
}

// shortestCycle returns the shortest cycle through start, each step with a LID that goes on to the next.
func (w *walk) shortestCycle(start *channel) (cycle []Step) {
	before := map[*channel]*channel{}
	for queue := []*channel{start}; before[start] == nil; queue = queue[1:] {
		for next := range w.waitsOf(queue[0]) {
			if before[next] == nil {
				before[next], queue = queue[0], append(queue, next)
			}
		}
	}
	for c := start; cycle == nil || c != start; c = before[c] {
		cycle = append(cycle, Step{before[c].port.ID(), before[c].onward[c.port.Number]})
	}
	slices.Reverse(cycle)
	return cycle
}
