package mad_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibsweep/ibsweep/mad"
)

const ms = time.Millisecond

func directed(exits ...mad.PortNum) mad.Request {
	return mad.Request{To: path(exits...), Class: mad.ClassDirected, Method: mad.Get, Attr: 0x11}
}

func probe(exits ...mad.PortNum) mad.Request {
	r := directed(exits...)
	r.To.Probe = true
	return r
}

func counters(lid mad.LID, method mad.Method) mad.Request {
	return mad.Request{To: mad.Route{LID: lid}, Class: mad.ClassPerformance, Method: method, Attr: 0x12}
}

func run(t *testing.T, name string, f func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, f) })
}

func answerIn(d time.Duration) func(*wire, sent) {
	return func(w *wire, s sent) { w.after(d, s.reply(0)) }
}

// burst makes n requests at once, and returns how many left without waiting.
func burst(t *testing.T, w *wire, c *mad.Client, n int, request func(int) mad.Request) int {
	before := len(w.log())
	var wg sync.WaitGroup
	defer wg.Wait()
	for i := range n {
		wg.Go(func() { _, _ = c.Do(t.Context(), request(i)) })
	}
	synctest.Wait()
	return len(w.log()) - before
}

func manyNodes(i int) mad.Request { return directed(1, mad.PortNum(i)) }

func TestWindows(t *testing.T) {
	for name, c := range map[string]struct {
		opts    mad.Options
		request func(int) mad.Request
		want    int
	}{
		"SMPs":                     {request: manyNodes, want: 16},
		"SMPs, as set":             {mad.Options{SMPWindow: 3}, manyNodes, 3},
		"SMPs to one node":         {request: func(int) mad.Request { return directed(1) }, want: 2},
		"probes out of one switch": {request: func(i int) mad.Request { return probe(1, mad.PortNum(i)) }, want: 2},
		"counters":                 {request: func(i int) mad.Request { return counters(mad.LID(i+1), mad.Get) }, want: 128},
		"counters of three nodes":  {request: func(i int) mad.Request { return counters(mad.LID(i%3+1), mad.Get) }, want: 6},
		"a queue for one node holds no shared slot": {want: 16, request: func(i int) mad.Request {
			return manyNodes(max(i, 180))
		}},
	} {
		run(t, name, func(t *testing.T) {
			w := newWire(answerIn(ms))
			burst(t, w, w.client(t, c.opts), 200, c.request)
			perTick := map[int64]int{}
			for _, at := range w.times() {
				if perTick[at]++; perTick[at] > c.want {
					t.Fatalf("more than %d in flight at %d ms", c.want, at)
				}
			}
			if perTick[0] != c.want || len(w.log()) != 200 {
				t.Errorf("%d at once and %d in all, want %d and 200", perTick[0], len(w.log()), c.want)
			}
		})
	}
}

func TestWindowShrinksAndRegrows(t *testing.T) {
	for name, c := range map[string]struct {
		lose   func(int) mad.Request
		rounds int
		want   int
	}{
		"losses together count once": {manyNodes, 1, 8},
		"down to a quarter":          {manyNodes, 5, 4},
		"not for probes":             {func(i int) mad.Request { return probe(mad.PortNum(i), 1) }, 5, 16},
		"not for counters":           {func(i int) mad.Request { return counters(mad.LID(i+1), mad.Get) }, 5, 16},
	} {
		run(t, name, func(t *testing.T) {
			w := newWire(nil)
			client := w.client(t, mad.Options{Tries: 1})
			for range c.rounds {
				burst(t, w, client, 3, c.lose)
			}
			w.serve = answerIn(ms)
			if got := burst(t, w, client, 200, manyNodes); got != c.want {
				t.Errorf("window %d after loss, want %d", got, c.want)
			}
			if got := burst(t, w, client, 200, manyNodes); got != 16 {
				t.Errorf("window %d after 200 answers, want 16", got)
			}
		})
	}
}

func TestOverdueRequestGivesBackItsSlots(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWire(answerIn(190 * ms)) // overdue, yet still of use
		burst(t, w, w.client(t, mad.Options{SMPWindow: 1}), 3, func(int) mad.Request { return directed(1) })
		if got := w.times(); !slices.Equal(got, []int64{0, 50, 100}) {
			t.Errorf("sent at %v", got)
		}
	})
}

func redirect(s sent, lid mad.LID) mad.Packet {
	p := s.reply(mad.StatusRedirect)
	p[17], p[64+25], p[64+35], p[64+39] = 0x01, 0x50, 7, 9 // ClassPortInfo: SL 5, QP 7, Q_Key 9
	binary.BigEndian.PutUint16(p[64+28:], uint16(lid))
	return p
}

func TestOneRequest(t *testing.T) {
	silence := []int64{0, 200, 600, 1400}
	always := func(status mad.Status) func(*wire, sent) {
		return func(w *wire, s sent) { w.deliver(s.reply(status)) }
	}
	mangle := func(at int, to ...byte) func(*wire, sent) {
		return func(w *wire, s sent) { p := s.reply(0); copy(p[at:], to); w.deliver(p) }
	}
	get, set, smp := counters(5, mad.Get), counters(5, mad.Set), directed(1, 2)
	for _, c := range []struct {
		name    string
		request mad.Request
		serve   func(*wire, sent)
		times   []int64
		took    time.Duration
		err     error
	}{
		{"answer", smp, always(0), []int64{0}, 0, nil},
		{"refusal", smp, always(mad.StatusBadValue), []int64{0}, 0, mad.StatusBadValue},
		{"silence", smp, nil, silence, 3000 * ms, mad.ErrTimeout},
		{"loss told by the transport", get, func(w *wire, s sent) { w.incoming <- message{s.packet[:24], mad.ErrTimeout} }, []int64{0, 0, 0, 0}, 0, mad.ErrTimeout},
		{"an unanswered Set is not repeated", set, nil, []int64{0}, 1600 * ms, mad.ErrTimeout},
		{"late reply", get, func(w *wire, s sent) {
			w.after(250*ms, s.reply([]mad.Status{mad.StatusBadValue, 0}[s.n]))
		}, []int64{0, 200}, 450 * ms, nil},
		{"doubled reply", get, func(w *wire, s sent) {
			for range 3 {
				w.deliver(s.reply([]mad.Status{mad.StatusBusy, 0}[s.n]))
			}
		}, []int64{0, 2}, 2 * ms, nil},
		{"short replies", smp, func(w *wire, s sent) {
			for size := range mad.Size {
				w.deliver(s.reply(0)[:size])
			}
		}, silence, 3000 * ms, mad.ErrTimeout},
		{"another class", get, mangle(1, 0x0a), silence, 3000 * ms, mad.ErrTimeout},
		{"another method", get, mangle(3, 0x92), silence, 3000 * ms, mad.ErrTimeout},
		{"a request", get, mangle(3, 0x01), silence, 3000 * ms, mad.ErrTimeout},
		{"another id", get, mangle(12, 0xff), silence, 3000 * ms, mad.ErrTimeout},
		{"another attribute", get, mangle(17, 0x1d), silence, 3000 * ms, mad.ErrTimeout},
		{"another path", smp, mangle(130, 3), silence, 3000 * ms, mad.ErrTimeout},
		{"another hop count", smp, mangle(7, 200), silence, 3000 * ms, mad.ErrTimeout},
		{"another DrSLID", smp, mangle(32, 0, 0), silence, 3000 * ms, mad.ErrTimeout},
		{"a mangled local reply", directed(), mangle(32, 1, 2), silence, 3000 * ms, mad.ErrTimeout},
		{"local firmware need not echo DrSLID", directed(), mangle(32, 0, 0, 0, 0), []int64{0}, 0, nil},
		{"the kernel's half of the id", get, mangle(8, 1, 2, 3, 4), []int64{0}, 0, nil},
		{"any hop pointer", smp, mangle(6, 3), []int64{0}, 0, nil},
		{"any return path", smp, mangle(192, 9, 9, 9), []int64{0}, 0, nil},
		{"busy uses no retry", get, func(w *wire, s sent) {
			if s.n >= 3 {
				w.deliver(s.reply([]mad.Status{3: 1, 1, 1, 1, 1, 0}[s.n]))
			}
		}, []int64{0, 200, 600, 1400, 1402, 1406, 1414, 1430, 1462}, 1462 * ms, nil},
		{"busy for ever", smp, always(mad.StatusBusy),
			[]int64{0, 2, 6, 14, 30, 62, 126, 254, 504, 754, 1004, 1254, 1504, 1754, 2004, 2254, 2504, 2754}, 2754 * ms, mad.StatusBusy},
		{"redirection", get, func(w *wire, s sent) {
			if s.to == (mad.Address{LID: 6, QP: 7, QKey: 9, SL: 5}) {
				w.deliver(s.reply(0))
			} else {
				w.deliver(redirect(s, 6))
			}
		}, []int64{0, 0}, 0, nil},
		{"redirection for ever", get, func(w *wire, s sent) { w.deliver(redirect(s, 6)) }, []int64{0, 0, 0, 0}, 0, mad.StatusRedirect},
		{"redirection by GID", get, func(w *wire, s sent) { w.deliver(redirect(s, 0)) }, []int64{0}, 0, mad.StatusRedirect},
		{"redirection of an SMP", smp, func(w *wire, s sent) { w.deliver(redirect(s, 6)) }, []int64{0}, 0, mad.StatusRedirect},
	} {
		run(t, c.name, func(t *testing.T) {
			w := newWire(c.serve)
			_, err := w.client(t, mad.Options{}).Do(t.Context(), c.request)
			if took := time.Since(w.born); !errors.Is(err, c.err) || !slices.Equal(w.times(), c.times) || took != c.took {
				t.Errorf("sent at %v and ended at %v with %v; want %v, %v, %v", w.times(), took, err, c.times, c.took, c.err)
			}
			ids := map[string]bool{}
			for _, s := range w.log() {
				if ids[string(s.packet[12:16])] = true; len(ids) != s.n+1 || s.timeout < 200*ms {
					t.Errorf("try %d has id %x and timeout %v", s.n, s.packet[12:16], s.timeout)
				}
			}
		})
	}
}

func TestNeverSent(t *testing.T) {
	w := newWire(nil)
	c := w.client(t, mad.Options{})
	withdrawn, steered := directed(1), directed(1)
	tooFar := directed(make([]mad.PortNum, 64)...)
	withdrawn.To.Steer = func(int) (mad.Path, bool) { return mad.Path{}, false }
	steered.To.Steer = func(int) (mad.Path, bool) { return tooFar.To.Path, true }
	for i, r := range []struct {
		request mad.Request
		want    string
	}{
		{mad.Request{Class: mad.ClassDirected, Method: mad.Set}, "read-only"},
		{mad.Request{To: mad.Route{LID: 1}, Class: mad.ClassSMP, Method: mad.Set}, "read-only"},
		{counters(0, mad.Get), "addresses no port"},
		{counters(0xc000, mad.Set), "addresses no port"},
		{counters(mad.Permissive, mad.Get), "addresses no port"},
		{tooFar, "63 hops"}, {steered, "63 hops"}, {withdrawn, "withdrawn"},
	} {
		if _, err := c.Do(t.Context(), r.request); !strings.Contains(fmt.Sprint(err), r.want) || len(w.log()) > 0 {
			t.Errorf("request %d: %v, with %d sent", i, err, len(w.log()))
		}
	}
}

func TestKeysAndLevels(t *testing.T) {
	const key = 0x0102030405060708
	opts := mad.Options{MKey: key, SL: 3, PKeyIndex: 2, Timeout: time.Minute}
	w := newWire(answerIn(0))
	c := w.client(t, opts)
	c.SetSL(6, 9)
	for i, r := range []struct {
		request mad.Request
		to      mad.Address
		key     uint64
	}{
		{directed(1), mad.Address{LID: mad.Permissive}, key},
		{mad.Request{To: mad.Route{LID: 6}, Class: mad.ClassSMP, Method: mad.Get}, mad.Address{LID: 6}, key},
		{counters(5, mad.Get), mad.Address{LID: 5, QP: 1, QKey: 0x80010000, SL: 3, PKeyIndex: 2}, 0},
		{counters(6, mad.Get), mad.Address{LID: 6, QP: 1, QKey: 0x80010000, SL: 9, PKeyIndex: 2}, 0},
	} {
		_, err := c.Do(t.Context(), r.request)
		if s := w.log()[i]; err != nil || s.to != r.to || binary.BigEndian.Uint64(s.packet[24:]) != r.key {
			t.Errorf("request %d went to %+v with key %x: %v", i, s.to, s.packet[24:32], err)
		}
	}
	if text := fmt.Sprintf("%v %+v %#v %x", opts, opts, opts, opts.MKey); strings.Count(text, "<key>") != 4 {
		t.Errorf("the key is printed: %s", text)
	}
}

func TestEndingReleasesEveryCaller(t *testing.T) {
	gone := errors.New("gone")
	for name, c := range map[string]struct {
		end        func(*wire, *mad.Client, context.CancelFunc)
		err, after error
	}{
		"receiving fails": {func(w *wire, _ *mad.Client, _ context.CancelFunc) { w.incoming <- message{err: gone} }, gone, gone},
		"sending fails": {func(w *wire, c *mad.Client, _ context.CancelFunc) {
			w.refuse = gone
			_, _ = c.Do(context.Background(), counters(1, mad.Get))
		}, gone, gone},
		"closed":    {func(_ *wire, c *mad.Client, _ context.CancelFunc) { _ = c.Close() }, mad.ErrClosed, mad.ErrClosed},
		"cancelled": {func(_ *wire, _ *mad.Client, cancel context.CancelFunc) { cancel() }, context.Canceled, nil},
	} {
		run(t, name, func(t *testing.T) {
			// Some callers are in flight, some pause for a busy node, and most queue.
			w := newWire(func(w *wire, s sent) {
				if s.n < 3 {
					w.deliver(s.reply(mad.StatusBusy))
				}
			})
			client := w.client(t, mad.Options{})
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			var wg sync.WaitGroup
			for i := range 100 {
				wg.Go(func() {
					if _, err := client.Do(ctx, manyNodes(i%20)); !errors.Is(err, c.err) {
						t.Errorf("ended with %v", err)
					}
				})
			}
			synctest.Wait()
			c.end(w, client, cancel)
			wg.Wait()
			if took := time.Since(w.born); took != 0 || !errors.Is(client.Err(), c.after) || len(w.log()) > 20 {
				t.Errorf("after %v and %d requests, Err is %v", took, len(w.log()), client.Err())
			}
			if w.serve = answerIn(ms); c.after == nil && burst(t, w, client, 20, manyNodes) != 16 {
				t.Error("slots were not given back")
			}
		})
	}
}
