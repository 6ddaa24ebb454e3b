package discover_test

import (
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/sim"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// randomFabric returns connected switches with loops, loopback cables, routers
// and adapters of one or two ports, at any rates.
func randomFabric(seed uint64) *sim.Fabric {
	r := rand.New(rand.NewPCG(seed, 1))
	var b builder
	var free []*discover.Port // of switches
	take := func() *discover.Port {
		i := r.IntN(len(free))
		p := free[i]
		free = slices.Delete(free, i, i+1)
		return p
	}
	plug := func(p *discover.Port) {
		sim.Plug(p, take(), smp.Rate{Width: []smp.Width{1, 2, 4, 8, 12}[r.IntN(5)], Speed: smp.SDR + smp.Speed(r.IntN(9))})
	}
	local := b.add(smp.CA, 2)
	for i := range 1 + r.IntN(12) {
		n := b.add(smp.Switch, 4+r.IntN(9))
		for j, number := range r.Perm(int(n.NumPorts)) {
			if p := n.AddPort(mad.PortNum(number + 1)); j == 0 && i > 0 {
				plug(p)
			} else {
				free = append(free, p)
			}
		}
	}
	plug(local.AddPort(1))
	if r.IntN(2) == 0 {
		plug(local.AddPort(2))
	}
	for spare := 1 + r.IntN(6); len(free) > spare; {
		switch r.IntN(5) {
		case 0, 1:
			plug(take())
		case 2:
			plug(b.add(smp.Router, 2).AddPort(2))
		case 3:
			plug(b.add(smp.CA, 1).AddPort(1))
		default:
			n := b.add(smp.CA, 2)
			plug(n.AddPort(1))
			plug(n.AddPort(2))
		}
	}
	s := b.simulate()
	if r.IntN(5) == 0 {
		s.Local = b[1].Ports[:1]
	}
	return s
}

func TestFindsRandomFabricsInAnyOrder(t *testing.T) {
	for seed := range uint64(100) {
		run(t, fmt.Sprint(seed), func(t *testing.T) {
			s := randomFabric(seed)
			checkWhole(t, s, walk(s, discover.Options{}))
			s.Faults = sim.Faults{Seed: seed, Jitter: 80 * time.Millisecond, Busy: 0.1, Duplicate: 0.2}
			checkWhole(t, s, walk(s, discover.Options{}))
		})
	}
}

func TestLossNeverPassesForComplete(t *testing.T) {
	for seed := range uint64(100) {
		run(t, fmt.Sprint(seed), func(t *testing.T) {
			s := randomFabric(seed)
			s.Faults = sim.Faults{Seed: seed, Jitter: time.Millisecond, Drop: 0.15, Truncate: 0.05, Garble: 0.05}
			f, err := walkOver(t.Context(), s.Open(s.Local[0]), discover.Options{})
			if errors.Is(err, mad.ErrTimeout) {
				return // the local node itself
			}
			for p := range must(f, err).Links() {
				if want := s.Graph.Port(p.ID()); want.Peer == nil || want.Peer.ID() != p.Peer.ID() {
					t.Errorf("invented a link from %v to %v", p, p.Peer)
				}
			}
			if got, want := slices.Collect(f.Links()), slices.Collect(s.Graph.Links()); f.Complete() && len(got) != len(want) {
				t.Errorf("complete with %d links of %d", len(got), len(want))
			}
		})
	}
}

// A responder is a fabric that answers as a function says. False is silence.
type responder struct {
	answer  func(request mad.Packet, data []byte) bool
	replies chan mad.Packet
	closed  chan struct{}
}

func respond(answer func(mad.Packet, []byte) bool) mad.Transport {
	return responder{answer, make(chan mad.Packet), make(chan struct{})}
}

func (r responder) Send(_ mad.Address, request mad.Packet, _ time.Duration) error {
	reply := slices.Clone(request)
	if reply[3], reply[4] = 0x81, 0x80; r.answer(request, reply.Data()) {
		r.replies <- reply
	}
	return nil
}

func (r responder) Receive() (mad.Packet, error) {
	select {
	case p := <-r.replies:
		return p, nil
	case <-r.closed:
		return nil, os.ErrClosed
	}
}

func (r responder) Close() error { close(r.closed); return nil }

func TestEndlessFabricIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var invented atomic.Uint64
		c := mad.NewClient(respond(func(request mad.Packet, data []byte) bool {
			switch request.Attr() {
			case smp.AttrNodeInfo:
				data[2], data[3], data[36] = byte(smp.Switch), 254, 1
				smp.NodeInfo{}.Layout().Field("Guid").Set(data, invented.Add(1))
			case smp.AttrPortInfo:
				data[32], data[33] = byte(smp.Active), byte(smp.LinkUp)<<4
				return request.Modifier()%16 < 14 // falling silent keeps the test quick
			}
			return true
		}), mad.Options{Tries: 1})
		defer c.Close()
		_, err := discover.Walk(t.Context(), c, discover.Options{})
		if most := uint64(discover.MaxPorts/255 + 1024); !errors.Is(err, discover.ErrTooLarge) || invented.Load() > most {
			t.Errorf("%v after %d switches", err, invented.Load())
		}
	})
}

// FuzzWalk answers each request from a place in the input that the request
// picks. Few GUIDs and ports make nodes contradict each other often.
func FuzzWalk(f *testing.F) {
	for seed := range byte(20) {
		input := make([]byte, 300)
		_, _ = rand.NewChaCha8([32]byte{seed}).Read(input)
		f.Add(input)
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		if len(input) == 0 {
			return
		}
		synctest.Test(t, func(t *testing.T) {
			var requests atomic.Int32
			found, err := walkOver(t.Context(), respond(func(request mad.Packet, data []byte) bool {
				if requests.Add(1) > 100_000 {
					panic("the walk does not end")
				}
				h := fnv.New32()
				fmt.Fprint(h, request.Path(), request.Attr(), request.Modifier())
				for i := range data {
					data[i] = input[(int(h.Sum32()>>1)+i)%len(input)]
				}
				if tame := data[0] < 0xf0; tame && request.Attr() == smp.AttrNodeInfo {
					clear(data[12:19])
					data[2], data[3], data[19], data[36] = []byte{1, 2, 2, 2}[data[2]%4], 4+data[3]/0xf0, 1+data[19]%8, 1+data[36]%4
				} else if tame {
					data[32], data[33] = 1+data[32]%4, []byte{0x20, 0x50, 0x50}[data[33]%3]
				} else if request.Attr() == smp.AttrNodeInfo {
					data[3] %= 8
					clear(data[12:19])
				}
				return data[1] != 0
			}), discover.Options{Detail: true})
			if err != nil {
				return
			}
			for p := range found.Ports() {
				if p.Number > p.Node.NumPorts || p.Peer != nil && (p.Peer == p || p.Peer.Peer != p) {
					t.Errorf("%v leads to %v", p, p.Peer)
				}
				if p.Cabled() && p.Peer == nil && found.Complete() {
					t.Errorf("complete, although nothing is known behind %v", p)
				}
			}
			_, _ = gaps(found), found.SharedLIDs()
		})
	})
}

func (responder) Planes() []mad.PortNum { return nil }
