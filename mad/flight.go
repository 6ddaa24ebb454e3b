package mad

import (
	"container/heap"
	"context"
	"errors"
	"runtime"
	"time"
)

// An instant is the time since the Client was made. Reading it costs half of what time.Now does.
type instant = time.Duration

// A flight is one transmission. Its caller sleeps at most twice: until it holds
// its slots, and until it has landed. The Client's lock guards it.
type flight struct {
	wake chan struct{}

	window        *window
	node          *nodeWindow // nil once it has left the window
	queue         *queue      // in which it waits, if it does
	before, after *flight

	request, reply Packet // a flight that has landed without a reply is lost
	shrinks        bool   // its loss is a sign of overload
	sent, expires  instant
	due            instant // when it is overdue, and after that when it expires
	place          int     // in the schedule

	buffer [Size]byte // of the request
}

// transmit sends req once, within the windows, and waits for the reply.
func (c *Client) transmit(ctx context.Context, req *Request, to Address, timeout time.Duration, lost int) (Packet, error) {
	f := c.board(req)
	defer c.retire(f)
	// If the transport dies, those in flight give their slots back at once.
	if !f.wait(ctx) || ctx.Err() != nil || c.dead.Err() != nil {
		return nil, c.interrupted(ctx)
	}
	if err := req.steer(lost); err != nil {
		return nil, err
	}
	// The kernel may refuse an id that was just in use, so each try has its own.
	request := req.encode(f.buffer[:], c.lastTID.Add(1), c.key(req))
	if !c.launch(f, request, timeout, req.Class == ClassDirected && !req.To.Probe) {
		return nil, c.Err()
	}
	if err := c.transport.Send(to, request, timeout); err != nil {
		c.kill(err)
		return nil, c.Err()
	}
	switch {
	case !f.wait(ctx):
		return nil, c.interrupted(ctx)
	case f.reply != nil:
		return f.reply, nil
	case c.Err() != nil:
		return nil, c.Err()
	}
	return nil, ErrTimeout
}

// wait sleeps until f is woken, and fails if ctx ends first.
func (f *flight) wait(ctx context.Context) bool {
	select {
	case <-f.wake:
		return true
	case <-ctx.Done():
		return false
	}
}

// board returns a flight that is queued for req's slots.
func (c *Client) board(req *Request) *flight {
	c.mu.Lock()
	defer c.mu.Unlock()
	var f *flight
	if last := len(c.spare) - 1; last >= 0 {
		f, c.spare = c.spare[last], c.spare[:last]
	} else {
		f = &flight{wake: make(chan struct{}, 1)}
	}
	c.window(req.Class).join(f, req.To.key())
	return f
}

// launch makes f expect a reply to request. It fails if the transport has died.
func (c *Client) launch(f *flight, request Packet, timeout time.Duration, shrinks bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.dead.Err() != nil {
		return false
	}
	f.request, f.shrinks = request, shrinks
	f.sent = time.Since(c.born)
	f.due = f.sent + min(f.window.overdue(c.opts.Timeout), timeout)
	f.expires = f.sent + timeout
	c.pending[request.tid()] = f
	heap.Push(&c.schedule, f)
	c.setAlarm(f.sent)
	return true
}

// land ends f's wait for a reply. The caller holds c.mu.
func (c *Client) land(f *flight, reply Packet) {
	now := time.Since(c.born)
	switch {
	case reply != nil:
		f.window.answered(now - f.sent)
	case f.shrinks:
		f.window.lost(f.sent, now)
	}
	f.reply = reply
	f.wake <- struct{}{}
	c.forget(f)
}

// forget frees all that f holds. The caller holds c.mu.
func (c *Client) forget(f *flight) {
	if f.request != nil {
		delete(c.pending, f.request.tid())
		heap.Remove(&c.schedule, f.place)
		f.request = nil
	}
	f.window.leave(f)
}

// retire keeps f for reuse, however far it has come.
func (c *Client) retire(f *flight) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.forget(f)
	if len(f.wake) > 0 { // it came just too late
		<-f.wake
	}
	f.reply = nil
	c.spare = append(c.spare, f)
}

// receive hands replies to those waiting. Late, doubled, short and foreign
// ones match no flight and are dropped.
func (c *Client) receive() {
	for {
		p, err := c.transport.Receive()
		lost := err != nil && errors.Is(err, ErrTimeout)
		if err != nil && !lost {
			c.kill(err)
			return
		}
		if len(p) < headerSize {
			continue
		}
		c.mu.Lock()
		switch f := c.pending[p.tid()]; {
		case f == nil:
		case lost:
			c.land(f, nil)
		case p.answers(f.request):
			c.land(f, p)
		}
		c.mu.Unlock()
		// The slot is of no use until its next holder has sent, which on one thread
		// would otherwise wait until every reply that has come was handled.
		runtime.Gosched()
	}
}

// kill ends all flights, and lets no more begin. The first cause counts.
func (c *Client) kill(cause error) {
	c.die(cause)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.alarm.Stop()
	for len(c.schedule) > 0 {
		c.land(c.schedule[0], nil)
	}
}

// setAlarm makes sure that expire runs when the first flight is due. While
// replies come in time, that takes one timer for thousands. The caller holds c.mu.
func (c *Client) setAlarm(now instant) {
	if len(c.schedule) > 0 && (c.alarmAt == 0 || c.schedule[0].due < c.alarmAt) {
		c.alarmAt = c.schedule[0].due
		c.alarm.Reset(c.alarmAt - now)
	}
}

// expire takes back the slots of overdue flights, and gives up on expired ones.
func (c *Client) expire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Since(c.born)
	for len(c.schedule) > 0 && c.schedule[0].due <= now {
		f := c.schedule[0]
		if f.expires <= now {
			c.land(f, nil)
			continue
		}
		f.window.leave(f)
		f.due = f.expires
		heap.Fix(&c.schedule, 0)
	}
	c.alarmAt = 0
	c.setAlarm(now)
}

// A schedule is a heap of the flights that await a reply, the first due on top.
type schedule []*flight

func (s schedule) Len() int           { return len(s) }
func (s schedule) Less(i, j int) bool { return s[i].due < s[j].due }

func (s schedule) Swap(i, j int) {
	s[i], s[j] = s[j], s[i]
	s[i].place, s[j].place = i, j
}

func (s *schedule) Push(item any) {
	f := item.(*flight)
	f.place = len(*s)
	*s = append(*s, f)
}

func (s *schedule) Pop() any {
	last := len(*s) - 1
	f := (*s)[last]
	*s = (*s)[:last]
	return f
}
