package sim

import (
	"slices"
	"testing"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
)

func walkFrom(t *testing.T, f *Fabric, local *discover.Port) (*discover.Fabric, *mad.Client) {
	t.Helper()
	c := mad.NewClient(f.Open(local), mad.Options{})
	t.Cleanup(func() { _ = c.Close() })
	found, err := discover.Walk(t.Context(), c, discover.Options{})
	if err != nil || !found.Complete() {
		t.Fatal(found, err)
	}
	return found, c
}

func symbolErrors(t *testing.T, c *mad.Client, p *discover.Port) uint64 {
	t.Helper()
	agent, err := pma.Open(t.Context(), c, p.LID)
	if err != nil {
		t.Fatal(err)
	}
	values, err := agent.Read(t.Context(), pma.PortCounters, p.Number)
	if err != nil {
		t.Fatal(p, err)
	}
	n, _ := values.Get(pma.SymbolErrorCounter)
	return n
}

func TestPlanesShareAnAddressAndKeepTheirCounters(t *testing.T) {
	f, err := parse(`{fattree: {leaves: 2, spines: 1, hosts: 1, uplinks: 1, planes: 4, sharp: true},
		edits: [{match: node002/3, counters: {SymbolErrorCounter: 7}}]}`)
	if err != nil || len(f.Local) != 4 {
		t.Fatal(f, err)
	}
	for _, local := range f.Local {
		found, c := walkFrom(t, f, local)
		if found.Start.ID() != local.ID() || len(found.Nodes) != len(f.Graph.Nodes) || len(found.SharedLIDs()) > 0 {
			t.Errorf("from %v: start %v, %d nodes, shared LIDs %v", local, found.Start, len(found.Nodes), found.SharedLIDs())
		}
		planes := found.Nodes[1].Ports[0].Planes()
		var counts []uint64
		for _, plane := range planes {
			counts = append(counts, symbolErrors(t, c, plane))
			if plane.LID != planes[0].LID || plane.Rate != (smp.Rate{Width: 1, Speed: smp.XDR}) {
				t.Errorf("%v has LID %d at %v", plane, plane.LID, plane.Rate)
			}
		}
		if !slices.Equal(counts, []uint64{0, 0, 7, 0}) {
			t.Errorf("from %v: symbol errors %v", local, counts)
		}
	}
}

func TestSubnetsHaveTheirOwnManagersAndReuseLIDs(t *testing.T) {
	f, err := parse(`{fattree: {leaves: 2, spines: 1, hosts: 2, uplinks: 1, subnets: 2}, host: node002,
		edits: [{match: "node003:mlx5_1", counters: {SymbolErrorCounter: 7}}]}`)
	if err != nil || len(f.Local) != 2 {
		t.Fatal(f, err)
	}
	var counts []uint64
	for _, local := range f.Local {
		found, c := walkFrom(t, f, local)
		manager, third := found.Nodes[0].Ports[0], found.Nodes[2].Ports[0]
		if len(found.Nodes) != 7 || third.LID != 3 || third.SMLID != manager.LID || !manager.Capabilities.Has(smp.CapIsSM) {
			t.Errorf("from %v: %d nodes, %+v managed by %+v", local, len(found.Nodes), third.Address, manager.Address)
		}
		counts = append(counts, symbolErrors(t, c, third))
	}
	if !slices.Equal(counts, []uint64{0, 7}) {
		t.Errorf("symbol errors at LID 3: %v", counts)
	}
}
