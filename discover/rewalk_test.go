package discover_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/sim"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

func rewalk(t *testing.T, s *sim.Fabric, old *discover.Fabric, doubted []discover.PortID) (f *discover.Fabric, packets int) {
	s.Change(func() { s.Observe = func(*discover.Node, mad.Address, mad.Packet) { packets++ } })
	c := mad.NewClient(s.Open(s.Local[0]), mad.Options{})
	defer c.Close()
	f = must(discover.Rewalk(t.Context(), c, old, doubted, discover.Options{}))
	return f, packets
}

func TestRewalkEqualsWalk(t *testing.T) {
	for seed := range uint64(100) {
		run(t, fmt.Sprint(seed), func(t *testing.T) {
			s, r := randomFabric(seed), rand.New(rand.NewPCG(seed, 2))
			ports := slices.DeleteFunc(slices.Collect(s.Graph.Ports()), func(p *discover.Port) bool { return p.Number == 0 })
			f := walk(s, discover.Options{})
			for range 4 {
				a, b := ports[r.IntN(len(ports))], ports[r.IntN(len(ports))]
				// The port that the cable comes to is left for the walk to doubt, if it can see it.
				doubted := []discover.PortID{a.ID(), b.ID()}
				if a.Node.Type == smp.Switch && f.Port(a.ID()) != nil && b.Peer == nil {
					doubted = doubted[:1]
				}
				s.Change(func() {
					if a == b || r.IntN(3) == 0 {
						sim.Unplug(a)
					} else {
						sim.Plug(a, b, hdr)
					}
				})
				before := dump(f)
				again, _ := rewalk(t, s, f, doubted)
				if !slices.Equal(dump(f), before) {
					t.Fatal("the old graph was changed")
				}
				f = again
				cold := walk(s, discover.Options{})
				if diff := cmp.Diff(dump(cold), dump(f)); diff != "" || gaps(f) != gaps(cold) {
					t.Fatalf("after a change at %v and %v, gaps: %s\n%s", a, b, gaps(f), diff)
				}
			}
		})
	}
}

func TestRewalkAsksOnlyWhatIsDoubted(t *testing.T) {
	run(t, "", func(t *testing.T) {
		s := chain(10, hdr).simulate()
		old := walk(s, discover.Options{})
		if f, packets := rewalk(t, s, old, nil); packets != 1 || !slices.Equal(dump(f), dump(old)) {
			t.Errorf("with nothing doubted, %d packets", packets)
		}
		// The local node is identified, then both ends are read and the cable is probed.
		if _, packets := rewalk(t, s, old, []discover.PortID{s.Graph.Nodes[5].Port(2).ID()}); packets != 4 {
			t.Errorf("with one cable doubted, %d packets", packets)
		}
	})
}

func TestRewalkClosesGaps(t *testing.T) {
	run(t, "", func(t *testing.T) {
		s := chain(4, hdr).simulate()
		s.Node(s.Graph.Nodes[1]).SilentPort0 = true
		s.Node(s.Graph.Nodes[3]).DeadSMA = true
		old := walk(s, discover.Options{})
		s.Change(func() {
			s.Node(s.Graph.Nodes[1]).SilentPort0 = false
			s.Node(s.Graph.Nodes[3]).DeadSMA = false
		})
		f, _ := rewalk(t, s, old, nil)
		if len(old.Gaps) != 2 {
			t.Errorf("gaps before: %s", gaps(old))
		}
		checkWhole(t, s, f)
	})
}
