package discover_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/sim"
	"github.com/ibsweep/ibsweep/smp"
)

func TestPlanesAreOneCableAndOneDevice(t *testing.T) {
	for _, planes := range []int{1, 4} {
		f := must(sim.Parse(fmt.Appendf(nil, "fattree: {leaves: 2, spines: 1, hosts: 2, uplinks: 2, planes: %d}", planes), "")).Graph
		cables := f.Cables()
		if len(cables) != 8 {
			t.Errorf("%d planes: %d cables, want 4 to hosts and 4 uplinks", planes, len(cables))
		}
		for _, c := range cables {
			differs := func(p *discover.Port) bool { return p.CableID() != c[0].CableID() || p.Peer.CableID() != p.CableID() }
			if len(c) != planes || slices.ContainsFunc(c, differs) {
				t.Errorf("%d planes: a cable has the links %v", planes, c)
			}
		}
		asics := f.ASICs()
		switches := slices.DeleteFunc(f.Devices((*discover.Node).DeviceID), func(d *discover.Device) bool { return d.Nodes[0].Type != smp.Switch })
		if len(switches) != 3 || planes == 1 && len(asics) != 0 {
			t.Errorf("%d planes: %d switches, %d of them with ASICs", planes, len(switches), len(asics))
		}
		for _, d := range switches {
			if len(d.Nodes) != planes || planes > 1 && !slices.Equal(d.Nodes, asics[d.ID.GUID]) {
				t.Errorf("%d planes: switch %v has %d nodes and %d ASICs", planes, d.ID.GUID, len(d.Nodes), len(asics[d.ID.GUID]))
			}
		}
	}
}

func TestAdaptersOfAHostAreOneDevice(t *testing.T) {
	var b builder
	for _, name := range []string{"gpu01 mlx5_0", "gpu02 mlx5_0", "gpu01 mlx5_1", "localhost mlx5_0", "localhost mlx5_0"} {
		b.add(smp.CA, 1).Description = name
	}
	b.add(smp.Switch, 4).Description = "gpu01"
	want := [][]*discover.Node{{b[0], b[2]}, {b[1]}, {b[3]}, {b[4]}, {b[5]}}
	got := discover.NewFabric(b).Devices((*discover.Node).DeviceID)
	if !slices.EqualFunc(got, want, func(d *discover.Device, nodes []*discover.Node) bool { return slices.Equal(d.Nodes, nodes) }) {
		t.Errorf("%d devices, of which the first has %d nodes", len(got), len(got[0].Nodes))
	}
}

func TestReachable(t *testing.T) {
	// A ring in which each switch's port 1 leads to the next, and its port 2 back.
	var ring builder
	for _, name := range "abcde" {
		ring.add(smp.Switch, 3).Description = string(name)
	}
	for i, n := range ring {
		sim.Plug(n.AddPort(1), ring[(i+1)%len(ring)].AddPort(2), hdr)
		n.AddPort(3)
	}
	a, c := ring[0], ring[2]
	for _, tc := range []struct {
		from    []*discover.Node
		without func(*discover.Port) bool
		want    string
	}{
		{[]*discover.Node{a}, nil, "[a a1>b a2>e b1>c e2>d]"},
		{[]*discover.Node{c, a, c}, nil, "[c a c1>d c2>b a2>e]"},
		{[]*discover.Node{a}, func(p *discover.Port) bool { return p == a.Port(1) }, "[a a2>e e2>d d2>c c2>b]"},
		{[]*discover.Node{a}, func(p *discover.Port) bool { return p.Peer.Node == c }, "[a a1>b a2>e e2>d]"},
	} {
		var got []string
		for n, via := range discover.Reachable(tc.from, tc.without) {
			step := n.Name()
			if via != nil {
				step = fmt.Sprintf("%s%d>%s", via.Node.Name(), via.Number, step)
			}
			got = append(got, step)
		}
		if fmt.Sprint(got) != tc.want {
			t.Errorf("got %v, want %s", got, tc.want)
		}
	}
	// Go panics if an iterator goes on after a break.
	for _, last := range ring {
		for n := range discover.Reachable(ring[:2], nil) {
			if n == last {
				break
			}
		}
	}
}
