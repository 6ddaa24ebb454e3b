package shape_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/fabric/identity"
	"github.com/ibsweep/ibsweep/internal/fabric/shape"
	"github.com/ibsweep/ibsweep/internal/sim"
	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/sweep"
)

func said(f *discover.Fabric) (lines []string) {
	exceptions, notes := shape.Check(f)
	for _, e := range exceptions {
		lines = append(lines, e.Message)
	}
	return append(lines, notes...)
}

func TestRailOptimisedCluster(t *testing.T) {
	for name, tc := range map[string]struct{ edits, want string }{
		"as designed":                {},
		"a host is off":              {edits: "{match: gpu005, unplug: true}"},
		"another port, same leaf":    {edits: "{match: 'gpu005:mlx5_0', plug: leaf01/20}"},
		"a login host with one rail": {edits: "{match: 'gpu005:mlx5_0', description: login1 mlx5_0}, {match: gpu005, unplug: true}"},
		"a rail that has no name":    {edits: "{match: 'gpu005:mlx5_2', description: MT4129 ConnectX7 Mellanox Technologies}"},
		"crossed rails": {"{match: 'gpu005:mlx5_0', plug: leaf02/5}, {match: 'gpu005:mlx5_1', plug: leaf01/5}",
			"gpu005 has mlx5_0 on leaf02 port 5 (1/3/1) instead of leaf01 and mlx5_1 on leaf01 port 5 (1/3/1) instead of leaf02"},
		"two hosts swapped": {"{match: 'gpu005:mlx5_0', plug: leaf05/1}, {match: 'gpu009:mlx5_0', plug: leaf01/5}",
			"gpu005 has mlx5_0 on leaf05 port 1 (1/1/1) instead of leaf01, and gpu009 has mlx5_0 on leaf01 port 5 (1/3/1) instead of leaf05"},
		"a rail is out": {"{match: 'gpu011:mlx5_3', unplug: true}", "gpu011 has 3 rails; similar hosts have 4. Missing: mlx5_3 (on leaf08)"},
		"half the hosts lack a rail": {"{match: leaf06, unplug: true}",
			"The 16 hosts named like gpu001 have from 3 to 4 rails. No clear majority has the same ones, so no rail is reported missing."},
		"a short leaf":   {"{match: leaf04/33, unplug: true}", "leaf04 has 7 uplinks; other leaves have 8. Missing: 1 to spine01"},
		"half of them":   {"{match: 'leaf04/[33-36]', unplug: true}", "leaf04 has 4 uplinks; other leaves have 8. Missing: 2 to each of spine[01-02]"},
		"a moved uplink": {"{match: leaf04/33, plug: spine02/40}", "leaf04 has its uplinks spread differently from other leaves: 1 to spine01 instead of 2 and 3 to spine02 instead of 2"},
		"between leaves": {"{match: leaf05/33, plug: leaf06/33}", "the cable from leaf05 port 33 (1/17/1) to leaf06 port 33 (1/17/1) joins two leaves"},
		"between spines": {"{match: spine01/40, plug: spine02/40}", "the cable from spine01 port 40 (1/20/2) to spine02 port 40 (1/20/2) joins two spines"},
	} {
		if got := strings.Join(said(simtest.Rails(t, tc.edits).Sweep(sweep.Options{}).Fabric), "\n"); got != tc.want {
			t.Errorf("%s: said %q, want %q", name, got, tc.want)
		}
	}
}

func TestLostLeafMakesNoHostUnfit(t *testing.T) {
	f := simtest.RailOptimised(4)
	for _, n := range f.Nodes {
		if n.DisplayName() == "leaf06" {
			for _, p := range n.Ports {
				sim.Unplug(p)
			}
		}
	}
	// This one also has a rail in another unit, so no other host is cabled as it is.
	lab := simtest.Attach(t, must(sim.New(f)))
	lab.Recable("gpu009:mlx5_0", "leaf01/20")
	exceptions, _ := shape.Check(lab.Sweep(sweep.Options{}).Fabric)
	lacking := slices.DeleteFunc(exceptions, func(e shape.Exception) bool { return e.Kind != shape.MissingRail && e.Kind != shape.MissingLeaf })
	if len(lacking) != 2 || lacking[0].Hosts != nil || lacking[1].Hosts != nil {
		t.Errorf("exceptions %+v", lacking)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestPlanesAreOneCable(t *testing.T) {
	lab := simtest.New(t, "fattree: {leaves: 4, spines: 2, hosts: 2, uplinks: 4, planes: 4}\nedits: [{match: leaf03/3, unplug: true}]")
	if got := said(lab.Sweep(sweep.Options{}).Fabric); len(got) != 1 || !strings.Contains(got[0], "has 3 uplinks; other leaves have 4") {
		t.Errorf("said %q", got)
	}
}

func TestMeshIsNoTree(t *testing.T) {
	lab := simtest.New(t, "fattree: {leaves: 4, spines: 1, hosts: 2, uplinks: 1}")
	lab.Recable("leaf01/3", "leaf02/3", "leaf02/4", "leaf03/3", "leaf03/4", "leaf04/3", "leaf04/4", "leaf01/4")
	if got := said(lab.Sweep(sweep.Options{}).Fabric); len(got) != 1 || !strings.Contains(got[0], "not a tree") {
		t.Errorf("said %q", got)
	}
}

func TestExceptionsOfRealFabrics(t *testing.T) {
	for name, want := range map[string]map[shape.Kind]int{
		"hdr-selene-compute.topo.gz":      {shape.FewUplinks: 28},
		"hdr-directors-putty-log.topo.gz": {shape.FewUplinks: 5, shape.MissingRail: 3},
		"ndr-dgx.topo.gz":                 {shape.FewUplinks: 12, shape.MissingLeaf: 1, shape.CrossedRail: 1},
		"fdr10-qdr.topo":                  {shape.FewUplinks: 1},
		"qdr-janus.topo.gz":               {},
		"qdr-ddr-voltaire.topo":           {}, // its small leaves have fewer uplinks
		"ndr-ibdiagnet.topo":              {},
		"qdr-qlogic-avakas.ports.gz":      {},
		"edr-loopback-cables.topo":        {},
		"qdr-janus-grouped.topo.gz":       {},
		"qdr-one-switch.ports":            {},
		"qdr-full-flag.topo":              {},
		"sdr-manpage-2007.topo":           {},
		"sdr-two-hosts-2009.topo":         {},
		"lone-ca.topo":                    {},
	} {
		exceptions, _ := shape.Check(published(t, name))
		got := map[shape.Kind]int{}
		for _, e := range exceptions {
			got[e.Kind]++
		}
		if !maps.Equal(got, want) {
			t.Errorf("%s: %v, want %v", name, got, want)
		}
	}
}

// exchange plugs each of two cables into the other's far port. Doing it again undoes it.
func exchange(a, b *discover.Port) {
	a.Peer, b.Peer = b.Peer, a.Peer
	a.Peer.Peer, b.Peer.Peer = a, b
}

func TestMovedCablesOfRealFabricsAreNamed(t *testing.T) {
	for _, name := range []string{"hdr-selene-compute.topo.gz", "hdr-directors-putty-log.topo.gz", "ndr-ibdiagnet.topo"} {
		f, r := published(t, name), rand.New(rand.NewPCG(1, 2))
		tiers, before := shape.TiersOf(f), said(f)
		var hostEnds, uplinks []*discover.Port
		for p := range f.Ports() {
			switch {
			case p.Peer == nil:
			case slices.Contains([]string{"luna-", "sat", "is-north--compute-"}, identity.Pattern(p.Node.HostName())):
				hostEnds = append(hostEnds, p)
			case len(f.Nodes) > 1000 && tiers.Of(p.Node) == 1 && tiers.Of(p.Peer.Node) == 2:
				uplinks = append(uplinks, p)
			}
		}
		for _, ends := range [][]*discover.Port{hostEnds, hostEnds, hostEnds, uplinks, uplinks} {
			if ends == nil {
				continue
			}
			a, b := ends[r.IntN(len(ends))], ends[r.IntN(len(ends))]
			for a.Peer.Node == b.Peer.Node || a.Node == b.Node {
				b = ends[r.IntN(len(ends))]
			}
			exchange(a, b)
			added := slices.DeleteFunc(said(f), func(line string) bool { return slices.Contains(before, line) })
			exchange(a, b)
			text := strings.Join(added, "\n")
			if len(added) > 2 || !strings.Contains(text, a.Node.ShortName()) || !strings.Contains(text, b.Node.ShortName()) {
				t.Errorf("%s: with %v and %v exchanged, it says %q", name, a, b, added)
			}
		}
	}
}
