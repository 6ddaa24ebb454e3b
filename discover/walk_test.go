package discover_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/sim"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// mixed.topo has an adapter with two ports, which the walk meets again, a
// router, a loopback cable, parallel links and an LMC.
func TestFindsWholeFabric(t *testing.T) {
	for _, name := range []string{
		"mixed.topo", "back-to-back.topo", "diamond.topo", "from-switch.yaml", "no-manager.yaml", "invalid-lids.yaml", "withheld-speeds.yaml",
	} {
		run(t, name, func(t *testing.T) {
			s, asked := load(name), map[string]bool{}
			s.Observe = func(n *discover.Node, _ mad.Address, p mad.Packet) {
				if n == nil {
					t.Errorf("path %v leads through an adapter or a port that is down", p.Path())
					return
				}
				question := fmt.Sprint(n.Name(), " ", p.Attr(), p.Modifier())
				if p.Attr() != smp.AttrNodeInfo && asked[question] {
					t.Errorf("asked twice: %s", question)
				}
				asked[question] = true
			}
			f := walk(s, discover.Options{})
			if checkWhole(t, s, f); f.Start.ID() != s.Local[0].ID() || len(f.SharedLIDs()) > 0 {
				t.Errorf("started at %v; shared LIDs: %v", f.Start, f.SharedLIDs())
			}
		})
	}
}

func TestGaps(t *testing.T) {
	for name, c := range map[string]struct {
		nodes int
		gaps  string
	}{
		"silent-host.yaml":   {8, "leaf port 3 is up but its peer does not answer"},
		"silent-switch.yaml": {6, "bottom port 3 is up but its peer does not answer"},
		"silent-port-0.yaml": {5, "right does not report the state of port 0"},
		"sharp.yaml":         {8, ""},
		"silent-port-info.yaml": {9, "a does not report the state of port 1; far1 does not report the state of port 0; " +
			"far1 does not report the state of port 1; far1 does not report the state of port 2; " +
			"far1 does not report the state of port 3; far1 does not report the state of port 4"},
		"duplicate-host.yaml": {8, "more than one node has GUID 0x00000000000000dd: it answers behind leaf port 2 and leaf port 3"},
	} {
		run(t, name, func(t *testing.T) {
			var first []string
			for seed := range uint64(10) {
				s := load(name)
				s.Faults = sim.Faults{Seed: seed, Jitter: time.Millisecond}
				start := time.Now()
				f := walk(s, discover.Options{})
				if seed == 0 {
					first = dump(f)
				}
				if len(f.Nodes) != c.nodes || gaps(f) != c.gaps || !slices.Equal(dump(f), first) || time.Since(start) > 10*time.Second {
					t.Fatalf("seed %d: %d nodes after %v, and: %s\n%q\n%q", seed, len(f.Nodes), time.Since(start), gaps(f), dump(f), first)
				}
			}
		})
	}
}

func TestDuplicateGUIDs(t *testing.T) {
	for _, c := range [][3]string{
		{"duplicate-switch.yaml"},
		{"diamond.topo", "near", "far2"},
		{"diamond.topo", "a", "host"},
		{"diamond.topo", "a", "top"},
		{"diamond.topo", "leaf", "host"},
		{"mixed.topo", "host-b", "host-a"},
	} {
		run(t, fmt.Sprint(c), func(t *testing.T) {
			for seed := range uint64(20) {
				s, guid := load(c[0]), mad.GUID(0xdd)
				if s.Faults = (sim.Faults{Seed: seed, Jitter: time.Millisecond}); c[1] != "" {
					guid = port(s, c[2]).Node.GUID
					s.Node(port(s, c[1]).Node).GUID = guid
				}
				f := walk(s, discover.Options{})
				if !strings.Contains(gaps(f), fmt.Sprintf("more than one node has GUID %v: it answers behind ", guid)) {
					t.Fatalf("seed %d: %s", seed, gaps(f))
				}
			}
		})
	}
	// Each twin is entered by a port on which the other has a host.
	for name, differ := range map[string]func(*discover.Port){
		"left unconfigured": func(p *discover.Port) { p.State = smp.Initialize },
		"at another rate":   func(p *discover.Port) { p.Speed = smp.EDR },
	} {
		run(t, name, func(t *testing.T) {
			b := chain(2, hdr)
			twin := b.add(smp.Switch, 3)
			sim.Plug(b[1].AddPort(3), twin.AddPort(3), hdr)
			sim.Plug(b[2].AddPort(3), b.add(smp.CA, 1).AddPort(1), hdr)
			sim.Plug(twin.AddPort(1), b.add(smp.CA, 1).AddPort(1), hdr)
			s := b.simulate()
			s.Node(twin).GUID = b[2].GUID
			for _, p := range []*discover.Port{twin.Port(1), twin.Port(3)} {
				differ(p)
				differ(p.Peer)
			}
			for seed := range uint64(20) {
				s.Faults = sim.Faults{Jitter: time.Duration(seed) * time.Millisecond}
				if got := gaps(walk(s, discover.Options{})); !strings.Contains(got, "more than one node has GUID 0x0000000000000300") {
					t.Fatalf("seed %d: %s", seed, got)
				}
			}
		})
	}
	run(t, "the local adapter's neighbour", func(t *testing.T) {
		b := chain(1, hdr)
		sim.Plug(b[0].Port(1), b[1].Port(2), hdr)
		s := b.simulate()
		s.Node(b[1]).GUID = b[0].GUID
		if got := gaps(walk(s, discover.Options{})); !strings.HasSuffix(got, "it answers behind ca0 port 1") {
			t.Error(got)
		}
	})
}

// A cable that moves during the walk looks like a duplicate at first.
func TestMovedCableIsNoDuplicate(t *testing.T) {
	for i := range 80 {
		run(t, fmt.Sprint(i), func(t *testing.T) {
			b := chain(4, hdr)
			host := b.add(smp.CA, 1).AddPort(1)
			sim.Plug(b[1].AddPort(3), host, hdr)
			s, requests := b.simulate(), 0
			s.Faults.Latency = time.Millisecond
			s.Node(host.Node).Silent = []mad.AttrID{smp.AttrPortInfo} // so that it is still being read
			end := []*discover.Port{host, host.Peer}[i%2]
			s.Observe = func(*discover.Node, mad.Address, mad.Packet) {
				if requests++; requests == i/2 {
					sim.Plug(b[4].Port(3), end, hdr)
				}
			}
			f := walk(s, discover.Options{})
			if n := f.Node(host.Node.GUID); strings.Contains(gaps(f), "GUID") || n != nil && n.Description == "ca0" {
				t.Errorf("%v: %s", n, gaps(f))
			}
		})
	}
}

func TestSilentPort0LeavesSpeedsUnknown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := walk(load("silent-port-0.yaml"), discover.Options{}).Port(discover.PortID{Node: 0x200, Port: 2})
		if p.Rate.String() != "1x???" || p.LID != 0 || p.LinkRate().String() != "1xEDR" {
			t.Errorf("%v with LID %d, on a link at %v", p.Rate, p.LID, p.LinkRate())
		}
	})
}

func TestOddPorts(t *testing.T) {
	long := strings.Repeat("x", 64)
	for name, change := range map[string]func(*sim.Fabric){
		"LinkUp counts, not the state": func(s *sim.Fabric) { port(s, "right/5").State = smp.Down },
		"port GUID 0":                  func(s *sim.Fabric) { port(s, "host-b").GUID, port(s, "gate").GUID = 0, 0 },
		"descriptions alike and full": func(s *sim.Fabric) {
			port(s, "left").Node.Description, port(s, "right").Node.Description = long, long
		},
	} {
		run(t, name, func(t *testing.T) {
			s := load("mixed.topo")
			change(s)
			checkWhole(t, s, walk(s, discover.Options{}))
		})
	}
}

func TestSharedLIDsCoverTheLMC(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := load("mixed.topo")
		port(s, "left").LID = 23
		if got := fmt.Sprint(walk(s, discover.Options{}).SharedLIDs()); got != "map[23:[host-b mlx5_0 port 1 left port 0]]" {
			t.Error(got)
		}
	})
}

func TestDetailIsPrintableAndHoldsNoKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := load("mixed.topo")
		left := port(s, "left").Node
		left.Description, s.Node(left).MKey = "a\x1b[2J\nb\x00junk", 7
		c := mad.NewClient(s.Open(s.Local[0]), mad.Options{MKey: 7})
		defer c.Close()
		n := must(discover.Walk(t.Context(), c, discover.Options{Detail: true})).Node(left.GUID)
		if n.Description != "a [2J b" || !n.EnhancedPort0 || [8]byte(n.Ports[0].Info[:]) != [8]byte{} {
			t.Errorf("%q, %v, %x", n.Description, n.EnhancedPort0, n.Ports[0].Info[:8])
		}
	})
}

func TestEveryRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, width := range []smp.Width{1, 2, 4, 8, 12} {
			for speed := smp.SDR; speed <= smp.XDR; speed++ {
				s := chain(2, smp.Rate{Width: width, Speed: speed}).simulate()
				checkWhole(t, s, walk(s, discover.Options{}))
			}
		}
	})
}

func TestIgnoredFDR10QueryIsWaitedForOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := chain(1, smp.Rate{Width: 4, Speed: smp.FDR10})
		b[1].NumPorts = 36
		for number := range mad.PortNum(35) {
			sim.Plug(b[1].AddPort(number+2), b.add(smp.CA, 1).AddPort(1), b[0].Ports[0].Rate)
		}
		s, start := b.simulate(), time.Now()
		s.Node(b[1]).Silent = []mad.AttrID{smp.AttrMlnxExtPortInfo}
		if checkWhole(t, s, walk(s, discover.Options{})); time.Since(start) != 3*time.Second {
			t.Errorf("took %v", time.Since(start))
		}
	})
}

func TestReach(t *testing.T) {
	const tooFar = " is too many hops away"
	for _, c := range []struct {
		name   string
		fabric *sim.Fabric
		opts   discover.Options
		nodes  int
		gaps   string
	}{
		{"63 hops", chain(63, hdr).simulate(), discover.Options{}, 64, ""},
		{"64 hops", chain(64, hdr).simulate(), discover.Options{MaxHops: 99}, 64, "what lies behind switch63 port 2" + tooFar},
		{"MaxHops", load("diamond.topo"), discover.Options{MaxHops: 4}, 7, "what lies behind leaf port 2" + tooFar + "; what lies behind leaf port 3" + tooFar},
		{"MaxHops by the shortest path", load("diamond.topo"), discover.Options{MaxHops: 5}, 9, ""},
		{"OneCable", load("diamond.topo"), discover.Options{OneCable: true}, 2, ""},
	} {
		run(t, c.name, func(t *testing.T) {
			s, requests := c.fabric, 0
			s.Observe = func(*discover.Node, mad.Address, mad.Packet) { requests++ }
			for seed := range 20 {
				s.Faults.Jitter, requests = time.Duration(seed)*time.Millisecond, 0
				f := walk(s, c.opts)
				if len(f.Nodes) != c.nodes || gaps(f) != c.gaps || f.Start.Peer.State != smp.Active || c.opts.OneCable && requests != 7 {
					t.Fatalf("%d nodes in %d requests, and: %s", len(f.Nodes), requests, gaps(f))
				}
			}
		})
	}
}

func TestLossyCableHidesNoSubtree(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for seed := range uint64(200) {
			s := load("lossy-cable.yaml")
			s.Faults.Seed = seed
			f := walk(s, discover.Options{})
			// Only the bad cable itself may stay unknown.
			elsewhere := slices.ContainsFunc(f.Gaps, func(g discover.Gap) bool {
				return g.Kind != discover.SilentPeer || g.At != port(s, "top/2").ID() && g.At != port(s, "near/1").ID()
			})
			if len(f.Nodes) != 9 || elsewhere {
				t.Errorf("seed %d: %d nodes, and: %s", seed, len(f.Nodes), gaps(f))
			}
		}
	})
}

func TestCutShort(t *testing.T) {
	for _, how := range []string{"deadline", "transport"} {
		run(t, how, func(t *testing.T) {
			s := must(sim.Load("demo"))
			s.Faults.Latency = time.Millisecond
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			transport := s.Open(s.Local[0])
			time.AfterFunc(30*time.Millisecond, map[string]func(){"deadline": cancel, "transport": func() { _ = transport.Close() }}[how])
			f := must(walkOver(ctx, transport, discover.Options{}))
			if len(f.Gaps) != 1 || !f.Interrupted() || len(f.Nodes) < 2 {
				t.Errorf("%d nodes, and: %s", len(f.Nodes), gaps(f))
			}
		})
	}
}
