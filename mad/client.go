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
	transport Transport
	opts      Options
	born      time.Time
	lastTID   atomic.Uint32
	owners    atomic.Pointer[map[LID]GUID]
	dead      context.Context // ends, with the cause, when the transport does
	die       context.CancelCauseFunc
	receiving sync.WaitGroup

	mu         sync.Mutex // guards everything below, and all flights
	smps, gmps *window
	pending    map[uint32]*flight // by transaction id
	schedule   schedule
	alarm      *time.Timer
	alarmAt    instant   // 0 if it is not set
	spare      []*flight // ended ones, for reuse
	levels     map[LID]SL
}

// NewClient returns a Client that owns t.
func NewClient(t Transport, opts Options) *Client {
	opts.Timeout = cmp.Or(max(opts.Timeout, 0), DefaultTimeout)
	opts.Tries = cmp.Or(max(opts.Tries, 0), DefaultTries)
	c := &Client{
		transport: t,
		opts:      opts,
		born:      time.Now(),
		smps:      newWindow(cmp.Or(max(opts.SMPWindow, 0), DefaultSMPWindow)),
		gmps:      newWindow(cmp.Or(max(opts.PMAWindow, 0), DefaultPMAWindow)),
		pending:   map[uint32]*flight{},
		levels:    map[LID]SL{},
	}
	c.dead, c.die = context.WithCancelCause(context.Background())
	c.alarm = time.AfterFunc(time.Hour, c.expire)
	c.alarm.Stop()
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

// HasRoom reports whether the window for a class's requests has a free slot.
func (c *Client) HasRoom(class Class) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	w := c.window(class)
	return w.held < w.size
}

func (c *Client) window(class Class) *window {
	if class.IsSMP() {
		return c.smps
	}
	return c.gmps
}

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
	var busyFor time.Duration // with a busy node: as much as with a silent one
	for try := range c.opts.Tries {
		busyFor += timeout(try)
	}
	to, pause := c.address(req), firstBusyPause
	lost, redirects, tries := 0, 0, c.opts.Tries
	if ctx.Value(oneTry{}) != nil {
		tries = 1
	}
	if req.Method == Set {
		lost = c.opts.Tries - 1
	}
	for {
		reply, err := c.transmit(ctx, req, to, timeout(lost), lost)
		if errors.Is(err, ErrTimeout) {
			lost++
			if lost < tries {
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
		case status&StatusBusy != 0 && pause <= busyFor:
			if err := c.sleep(ctx, pause); err != nil {
				return nil, err
			}
			busyFor, pause = busyFor-pause, min(2*pause, maxBusyPause)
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

type oneTry struct{}

// WithOneTry returns a context in which a request that gets no reply is not sent again.
func WithOneTry(ctx context.Context) context.Context {
	return context.WithValue(ctx, oneTry{}, true)
}
