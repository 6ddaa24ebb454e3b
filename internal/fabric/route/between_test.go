package route_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/fabric/route"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// A sketch is a graph that is drawn one cable at a time.
type sketch struct{ nodes []*discover.Node }

func (s *sketch) add(kind smp.NodeType, name string) *discover.Node {
	n := &discover.Node{GUID: mad.GUID(len(s.nodes) + 1), Type: kind, Description: name}
	s.nodes = append(s.nodes, n)
	return n
}

func (s *sketch) switches(count int) (added []*discover.Node) {
	for range count {
		added = append(added, s.add(smp.Switch, fmt.Sprint("switch", len(s.nodes))))
	}
	return added
}

func (s *sketch) host(name string, leaf *discover.Node) *discover.Port {
	return cable(s.add(smp.CA, name), leaf)
}

func (s *sketch) between(ports ...*discover.Port) map[*discover.Port]bool {
	return route.Between(discover.NewFabric(s.nodes), ports)
}

func cable(a, b *discover.Node) *discover.Port {
	plug := func(n *discover.Node) *discover.Port {
		n.NumPorts++
		return n.AddPort(n.NumPorts)
	}
	p, peer := plug(a), plug(b)
	p.Peer, peer.Peer = peer, p
	return p
}

func distances(from *discover.Node) map[*discover.Node]int {
	found := map[*discover.Node]int{from: 0}
	for n, via := range discover.Reachable([]*discover.Node{from}, nil) {
		if via != nil {
			found[n] = found[via.Node] + 1
		}
	}
	return found
}

// everyShortestPath tries each cable against each pair of hosts.
func everyShortestPath(nodes []*discover.Node, hosts []*discover.Port) map[*discover.Port]bool {
	on := map[*discover.Port]bool{}
	from := map[*discover.Port]map[*discover.Node]int{}
	for _, h := range hosts {
		from[h] = distances(h.Node)
		on[h], on[h.Peer] = true, true
	}
	for i, a := range hosts {
		for _, b := range hosts[:i] {
			length, connected := from[a][b.Node]
			for _, n := range nodes {
				near, reached := from[a][n]
				for _, p := range n.Ports {
					if connected && reached && !on[p] && near+1+from[b][p.Peer.Node] == length {
						on[p], on[p.Peer] = true, true
					}
				}
			}
		}
	}
	return on
}

func TestBetweenIsEveryShortestPath(t *testing.T) {
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 0))
		size, hostCount := 1+r.IntN(25), 1+r.IntN(6)
		if seed == 0 { // more leaves than one search takes
			size, hostCount = 200, 90
		}
		var s sketch
		switches := s.switches(size)
		for range size/2 + r.IntN(2*size) {
			cable(switches[r.IntN(size)], switches[r.IntN(size)])
		}
		var hosts []*discover.Port
		for i := range hostCount {
			hosts = append(hosts, s.host(fmt.Sprintf("node%d mlx5_0", i), switches[r.IntN(size)]))
		}
		s.host("bystander mlx5_0", switches[0])
		if got, want := s.between(hosts...), everyShortestPath(s.nodes, hosts); !maps.Equal(got, want) {
			t.Errorf("seed %d: %d ports, want %d", seed, len(got), len(want))
		}
	}
}

func TestBetweenKeepsToRails(t *testing.T) {
	var s sketch
	leaves, spine := s.switches(3), s.switches(1)[0]
	var uplinks []*discover.Port
	for _, leaf := range leaves {
		uplinks = append(uplinks, cable(leaf, spine))
	}
	a := []*discover.Port{s.host("a mlx5_0", leaves[0]), s.host("a mlx5_1", leaves[1])}
	for _, c := range []struct {
		what    string
		others  []*discover.Port
		crossed []bool
	}{
		{"one host", nil, []bool{false, false, false}},
		{"the same leaves", []*discover.Port{s.host("b mlx5_0", leaves[0]), s.host("b mlx5_1", leaves[1])}, []bool{false, false, false}},
		{"one rail elsewhere", []*discover.Port{s.host("c mlx5_0", leaves[0]), s.host("c mlx5_1", leaves[2])}, []bool{false, true, true}},
		{"a rail short", []*discover.Port{s.host("d mlx5_0", leaves[0])}, []bool{false, false, false}},
		{"other names", []*discover.Port{s.host("e HCA-1", leaves[2])}, []bool{true, true, true}},
	} {
		on := s.between(slices.Concat(a, c.others)...)
		for i, p := range uplinks {
			if on[p] != c.crossed[i] {
				t.Errorf("%s: the uplink of leaf %d is crossed: %v", c.what, i, on[p])
			}
		}
	}
}

func TestBetweenIncludesSilentUplinks(t *testing.T) {
	var s sketch
	switches := s.switches(2)
	cable(switches[0], switches[1])
	silent, hung := switches[0].AddPort(30), switches[0].AddPort(31)
	silent.Link = smp.Link{State: smp.Active, Phys: smp.LinkUp}
	hung.Link = smp.Link{State: smp.Initialize, Phys: smp.LinkUp}
	a, b, c := s.host("a mlx5_0", switches[0]), s.host("b mlx5_0", switches[0]), s.host("c mlx5_0", switches[1])
	if near, far := s.between(a, b), s.between(a, c); near[silent] || !far[silent] || far[hung] {
		t.Errorf("on one leaf %v, across two %v, and a port that carries nothing %v", near[silent], far[silent], far[hung])
	}
}

// BenchmarkBetween spreads 1,000 hosts over all leaves of a full tree of 36-port switches: 13,284 nodes.
func BenchmarkBetween(b *testing.B) {
	const half = 18
	var s sketch
	var all, hosts []*discover.Port
	cores := s.switches(half * half)
	for range 2 * half {
		spines := s.switches(half)
		for i, spine := range spines {
			for _, core := range cores[i*half : (i+1)*half] {
				cable(spine, core)
			}
		}
		for _, leaf := range s.switches(half) {
			for _, spine := range spines {
				cable(leaf, spine)
				all = append(all, s.host(fmt.Sprintf("node%d mlx5_0", len(all)), leaf))
			}
		}
	}
	for i := range 1000 {
		hosts = append(hosts, all[i*len(all)/1000])
	}
	for b.Loop() {
		s.between(hosts...)
	}
}
