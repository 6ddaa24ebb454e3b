package mad_test

import (
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/ibsweep/ibsweep/mad"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type message struct {
	packet mad.Packet
	err    error
}

// A sent is the nth request on a wire.
type sent struct {
	n           int
	to          mad.Address
	packet      mad.Packet
	at, timeout time.Duration
}

// reply returns the answer with that status, built byte by byte.
func (s sent) reply(status mad.Status) mad.Packet {
	p := slices.Clone(s.packet)
	p[3], p[4], p[5] = 0x81, byte(status>>8), byte(status)
	if p[1] == 0x81 {
		p[4] |= 0x80
	}
	return p
}

// A wire is a transport whose far end the test plays.
type wire struct {
	serve    func(*wire, sent)
	refuse   error
	incoming chan message
	closed   chan struct{}
	shut     func()
	born     time.Time

	mu   sync.Mutex
	sent []sent
}

func newWire(serve func(*wire, sent)) *wire {
	w := &wire{serve: serve, incoming: make(chan message, 1024), closed: make(chan struct{}), born: time.Now()}
	w.shut = sync.OnceFunc(func() { close(w.closed) })
	return w
}

func (w *wire) client(t testing.TB, opts mad.Options) *mad.Client {
	c := mad.NewClient(w, opts)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func (w *wire) Send(to mad.Address, p mad.Packet, timeout time.Duration) error {
	w.mu.Lock()
	s := sent{len(w.sent), to, slices.Clone(p), time.Since(w.born), timeout}
	w.sent = append(w.sent, s)
	w.mu.Unlock()
	if w.serve != nil {
		w.serve(w, s)
	}
	return w.refuse
}

func (w *wire) Receive() (mad.Packet, error) {
	select {
	case m := <-w.incoming:
		return m.packet, m.err
	case <-w.closed:
		return nil, os.ErrClosed
	}
}

func (w *wire) Close() error { w.shut(); return nil }

func (w *wire) deliver(p mad.Packet) { w.incoming <- message{packet: p} }

func (w *wire) after(d time.Duration, p mad.Packet) { time.AfterFunc(d, func() { w.deliver(p) }) }

func (w *wire) log() []sent {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.sent)
}

// times returns when each request left, in milliseconds.
func (w *wire) times() (ms []int64) {
	for _, s := range w.log() {
		ms = append(ms, s.at.Milliseconds())
	}
	return ms
}

func (*wire) Planes() []mad.PortNum { return nil }
