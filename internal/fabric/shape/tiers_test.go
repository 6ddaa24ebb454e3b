package shape_test

import (
	"slices"
	"testing"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/topofile"
	"github.com/ibsweep/ibsweep/internal/fabric/shape"
	"github.com/ibsweep/ibsweep/internal/testenv"
)

func published(t *testing.T, name string) *discover.Fabric {
	t.Helper()
	f, err := topofile.ReadFile(testenv.Shared(t, "corpus", "topologies", name))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestTiersOfRealFabrics(t *testing.T) {
	for name, want := range map[string][]int{
		"hdr-directors-putty-log.topo.gz": {160, 160, 80}, // six leaves have no host
		"qdr-janus.topo.gz":               {79, 81, 54},
		"ndr-dgx.topo.gz":                 {31, 9},
		"fdr10-qdr.topo":                  {6, 2}, // a spine carries hosts
		"qdr-ddr-voltaire.topo":           {7, 4},
	} {
		f := published(t, name)
		tiers, got := shape.TiersOf(f), make([]int, len(want)+1)
		for _, n := range f.Nodes {
			got[tiers.Of(n)]++
		}
		if tiers.Root != nil || !slices.Equal(got[1:], want) {
			t.Errorf("%s: root %v and tiers of %v switches, want a tree of %v", name, tiers.Root, got[1:], want)
		}
	}
}
