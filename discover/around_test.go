package discover_test

import (
	"math/rand/v2"
	"testing"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/simtest"
)

func TestAroundAgreesWithTheWalk(t *testing.T) {
	for seed := range uint64(20) {
		fabric, _ := simtest.Random(t, rand.New(rand.NewPCG(seed, 0)))
		lab := simtest.Attach(t, fabric)
		whole, err := discover.Walk(t.Context(), lab.Client, discover.Options{Detail: true})
		if err != nil {
			t.Fatal(err)
		}
		for _, want := range whole.Nodes {
			to, _ := want.Ports[0].Route()
			f, got, err := discover.Around(t.Context(), lab.Client, to.Path)
			if err != nil || !f.Complete() || got.Description != want.Description || len(got.Ports) != len(want.Ports) {
				t.Fatalf("seed %d: around %s: %+v, %v", seed, want.Name(), got, err)
			}
			for i, p := range want.Ports {
				if !sameEnd(got.Ports[i], p) || !sameEnd(got.Ports[i].Peer, p.Peer) {
					t.Errorf("seed %d: %v to %v, want %v to %v", seed, got.Ports[i], got.Ports[i].Peer, p, p.Peer)
				}
			}
		}
	}
}

func sameEnd(a, b *discover.Port) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.ID() == b.ID() && a.Node.Description == b.Node.Description && a.Link == b.Link && a.Address == b.Address
}
