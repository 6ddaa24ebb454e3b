package mad

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// The defaults of [Options]. Four tries that start at 200 ms take 3 s in all.
const (
	DefaultTimeout   = 200 * time.Millisecond
	DefaultTries     = 4
	DefaultSMPWindow = 16
	DefaultPMAWindow = 128
)

const (
	maxRedirects   = 3
	maxDoublings   = 3 // later tries wait no longer than the fourth
	firstBusyPause = 2 * time.Millisecond
	maxBusyPause   = 250 * time.Millisecond
)

// Options tune a [Client]. The zero value gives the defaults.
type Options struct {
	Timeout   time.Duration // of the first try; it doubles, up to eightfold
	Tries     int           // transmissions of one request
	SMPWindow int           // SMPs in flight
	PMAWindow int           // other MADs in flight
	MKey      Key           // for all SMPs, whatever Keys says
	Keys      Keyring       // for SMPs and the vendor class, port by port
	LocalGUID GUID          // of the local port, which may have a key of its own
	SL        SL            // for other MADs
	PKeyIndex uint16        // for other MADs
}

// A Client asks many nodes at once through one Transport. It is safe for
// concurrent use: callers start as many requests as they like, and the Client
// lets only a window of them onto the fabric.
type Client struct {
	transport  Transport
	opts       Options
	smps, gmps *window
	lastTID    atomic.Uint32
	owners     atomic.Pointer[map[LID]GUID]
	dead       context.Context // ends, with the cause, when the transport does
	kill       context.CancelCauseFunc
	receiving  sync.WaitGroup

	mu      sync.Mutex // guards everything below, and sends to a flight
	pending map[uint32]*flight
	spare   []*flight // ended ones, for reuse
	levels  map[LID]SL
}

// A flight is one transmission. A nil reply says that it is known to be lost.
type flight struct {
	request Packet
	reply   chan Packet
	timer   *time.Timer
}

// NewClient returns a Client that owns t.
func NewClient(t Transport, opts Options) *Client {
	opts.Timeout = cmp.Or(max(opts.Timeout, 0), DefaultTimeout)
	opts.Tries = cmp.Or(max(opts.Tries, 0), DefaultTries)
	c := &Client{
		transport: t,
		opts:      opts,
		smps:      newWindow(cmp.Or(max(opts.SMPWindow, 0), DefaultSMPWindow)),
		gmps:      newWindow(cmp.Or(max(opts.PMAWindow, 0), DefaultPMAWindow)),
		pending:   map[uint32]*flight{},
		levels:    map[LID]SL{},
	}
	c.dead, c.kill = context.WithCancelCause(context.Background())
	c.receiving.Go(c.receive)
	return c
}

// Close ends all requests and closes the transport.
func (c *Client) Close() error {
	c.kill(ErrClosed)
	err := c.transport.Close()
	c.receiving.Wait()
	return err
}

// Err returns why the Client can send no more, or nil if it can.
func (c *Client) Err() error { return context.Cause(c.dead) }

// SetSL makes requests to lid, other than SMPs, use sl instead of Options.SL.
func (c *Client) SetSL(lid LID, sl SL) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.levels[lid] = sl
}

// Do sends req and returns its reply. The error wraps [ErrTimeout] for silence
// and a [Status] for a refusal.
//
// A Set that goes unanswered is not repeated: it may have been applied, and a
// second one would erase what was counted in between. An SMP or a register
// access that could change anything is refused unsent.
func (c *Client) Do(ctx context.Context, req Request) (Packet, error) {
	reply, err := c.do(ctx, &req)
	if err != nil {
		return nil, fmt.Errorf("attribute 0x%02x of class 0x%02x at %v: %w", req.Attr, req.Class, req.To, err)
	}
	return reply, nil
}

func (c *Client) do(ctx context.Context, req *Request) (Packet, error) {
	if err := req.check(); err != nil {
		return nil, err
	}
	timeout := func(try int) time.Duration { return max(c.opts.Timeout, req.Timeout) << min(try, maxDoublings) }
	var patience time.Duration // with a busy node: as much as with a silent one
	for try := range c.opts.Tries {
		patience += timeout(try)
	}
	to, pause := c.address(req), firstBusyPause
	lost, redirects := 0, 0
	if req.Method == Set {
		lost = c.opts.Tries - 1
	}
	for {
		reply, err := c.transmit(ctx, req, to, timeout(lost), lost)
		if errors.Is(err, ErrTimeout) {
			if lost++; lost < c.opts.Tries {
				continue
			}
		}
		if err != nil {
			return nil, err
		}
		switch status := reply.Status(); {
		case status == 0:
			if req.Class.hasKey() && c.key(req) != 0 {
				fKey.Set(reply, 0) // a reply echoes it
			}
			return reply, nil
		case status&StatusBusy != 0 && pause <= patience:
			if err := c.sleep(ctx, pause); err != nil {
				return nil, err
			}
			patience, pause = patience-pause, min(2*pause, maxBusyPause)
		case status == StatusRedirect && !req.Class.IsSMP() && redirects < maxRedirects:
			var info ClassPortInfo
			copy(info[:], reply.Data())
			next, ok := info.redirect(to)
			if !ok {
				return nil, status
			}
			to, redirects = next, redirects+1
		default:
			return nil, status
		}
	}
}

func (c *Client) address(req *Request) Address {
	switch req.Class {
	case ClassDirected:
		return Address{LID: Permissive}
	case ClassSMP:
		return Address{LID: req.To.LID}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	sl, ok := c.levels[req.To.LID]
	if !ok {
		sl = c.opts.SL
	}
	return Address{LID: req.To.LID, QP: 1, QKey: generalQKey, SL: sl, PKeyIndex: c.opts.PKeyIndex}
}

// interrupted returns why no more is to be sent for ctx, or nil.
func (c *Client) interrupted(ctx context.Context) error {
	return cmp.Or(c.Err(), context.Cause(ctx))
}

func (c *Client) sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	case <-c.dead.Done():
	}
	return c.interrupted(ctx)
}

// transmit sends req once, within the windows, and waits for the reply.
func (c *Client) transmit(ctx context.Context, req *Request, to Address, timeout time.Duration, lost int) (Packet, error) {
	w, key := c.gmps, req.To.key()
	if req.Class.IsSMP() {
		w = c.smps
	}
	// If the transport dies, those in flight give their slots back at once.
	if !w.acquire(ctx, key) {
		return nil, c.interrupted(ctx)
	}
	holding := true
	defer func() {
		if holding {
			w.release(key)
		}
	}()
	if err := cmp.Or(c.interrupted(ctx), req.steer(lost)); err != nil {
		return nil, err
	}

	// The kernel may refuse an id that was just in use, so each try has its own.
	tid := c.lastTID.Add(1)
	f := c.begin(tid, req.encode(tid, c.key(req)))
	defer c.end(tid, f)
	sent := time.Now()
	if err := c.transport.Send(to, f.request, timeout); err != nil {
		c.kill(err)
		return nil, c.Err()
	}

	overdue := min(w.overdue(c.opts.Timeout), timeout)
	f.timer.Reset(overdue)
	for {
		select {
		case reply := <-f.reply:
			if reply != nil {
				w.answered(time.Since(sent))
				return reply, nil
			}
		case <-f.timer.C:
			if holding {
				holding = false
				w.release(key)
				f.timer.Reset(timeout - overdue)
				continue
			}
		case <-ctx.Done():
			return nil, c.interrupted(ctx)
		case <-c.dead.Done():
			return nil, c.Err()
		}
		if req.Class == ClassDirected && !req.To.Probe {
			w.lost(sent)
		}
		return nil, ErrTimeout
	}
}

func (c *Client) begin(tid uint32, request Packet) (f *flight) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last := len(c.spare) - 1; last >= 0 {
		f, c.spare = c.spare[last], c.spare[:last]
	} else {
		f = &flight{reply: make(chan Packet, 1), timer: time.NewTimer(time.Hour)} // it is reset before use
	}
	f.request, c.pending[tid] = request, f
	return f
}

func (c *Client) end(tid uint32, f *flight) {
	f.timer.Stop()
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.pending, tid)
	if len(f.reply) > 0 { // it came just too late
		<-f.reply
	}
	c.spare = append(c.spare, f)
}

// receive hands replies to those waiting. Late, doubled, short and foreign
// ones match no flight and are dropped.
func (c *Client) receive() {
	for {
		p, err := c.transport.Receive()
		lost := errors.Is(err, ErrTimeout)
		if err != nil && !lost {
			c.kill(err)
			return
		}
		if len(p) < headerSize {
			continue
		}
		c.mu.Lock()
		if f := c.pending[p.tid()]; f != nil && (lost || p.answers(f.request)) {
			if delete(c.pending, p.tid()); lost {
				p = nil
			}
			f.reply <- p
		}
		c.mu.Unlock()
	}
}
