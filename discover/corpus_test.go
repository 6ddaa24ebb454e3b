package discover_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/sim"
	"github.com/ibsweep/ibsweep/internal/testenv"
	"github.com/ibsweep/ibsweep/smp"
)

func TestRealFabrics(t *testing.T) {
	type counts struct {
		Switches, CAs, Routers, Links int
		Rates                         map[string]int `json:"links_by_rate"`
	}
	var expected map[string]counts
	if err := json.Unmarshal(must(os.ReadFile(testenv.Shared(t, "corpus/expected.json"))), &expected); err != nil || len(expected) != 15 {
		t.Fatalf("%d fabrics: %v", len(expected), err)
	}
	for name, want := range expected {
		run(t, name, func(t *testing.T) {
			f := walk(must(sim.Load(testenv.Shared(t, "corpus", name))), discover.Options{})
			got := counts{Rates: map[string]int{}}
			for _, n := range f.Nodes {
				*map[smp.NodeType]*int{smp.Switch: &got.Switches, smp.CA: &got.CAs, smp.Router: &got.Routers}[n.Type]++
			}
			for p := range f.Links() {
				a, b := p.Rate.String(), p.Peer.Rate.String()
				got.Links++
				got.Rates[strings.TrimSuffix(min(a, b)+"|"+max(a, b), "|"+min(a, b))]++ // both, where the ends disagree
			}
			if diff := cmp.Diff(want, got); diff != "" || !f.Complete() {
				t.Errorf("gaps: %s\n%s", gaps(f), diff)
			}
		})
	}
}

func BenchmarkWalk(b *testing.B) {
	s := must(sim.New(must(sim.FatTree{Leaves: 40, Spines: 20, Hosts: 20, Uplinks: 20, Speed: smp.HDR}.Graph())))
	b.ReportAllocs()
	for b.Loop() {
		if f := walk(s, discover.Options{}); len(f.Nodes) != 860 {
			b.Fatal(gaps(f))
		}
	}
}
