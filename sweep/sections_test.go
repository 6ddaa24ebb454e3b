package sweep_test

import (
	"testing"
	"testing/synctest"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep"
)

func TestNothingIsTakenFromALIDThatChangedHands(t *testing.T) {
	lab := simtest.Tree(t, "{match: node002, counters: {SymbolErrorCounter: 5000}}")
	f, err := discover.Walk(t.Context(), lab.Client, discover.Options{})
	if err != nil {
		t.Fatal(err)
	}
	faulty, healthy, other := lab.At("node002"), lab.At("node003"), lab.At("node004")
	lab.Change(func() { faulty.LID, healthy.LID = healthy.LID, faulty.LID })

	s := sweep.Read(t.Context(), lab.Client, f, sweep.Options{})
	for p, want := range map[*discover.Port]sweep.Reason{faulty: sweep.LIDChanged, healthy: sweep.LIDChanged, other: ""} {
		if r := s.Readings[p.ID()]; r.Unread != want || r.Values.Nonzero()&pma.Errors != 0 {
			t.Errorf("%v: %+v", p, r)
		}
	}

	// Alone, the faulty host hears only the other's zeros.
	s = sweep.Read(t.Context(), lab.Client, f, sweep.Options{Scope: sweep.Named, Select: func(p *discover.Port) bool { return p.ID() == faulty.ID() }})
	if r := s.Readings[faulty.ID()]; r.Unread != sweep.LIDChanged {
		t.Errorf("as a target: %+v", r)
	}
}

func TestEverySectionSaysWhatCameOfIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lab := simtest.Tree(t, "{match: 'node00[2-7]', counters: {PortRcvErrors: 99, PortLocalPhysicalErrors: 44}}",
			"{match: node003, pma_capabilities: 0x200}", "{match: 'node00[6-7]', lid: 77}")
		s := lab.Sweep(sweep.Options{Details: func(s *sweep.Snapshot) map[discover.PortID]pma.Set {
			lab.Change(func() { lab.Node(lab.At("node004").Node).DeadPMA = true })
			all := map[discover.PortID]pma.Set{}
			for id := range s.Readings {
				all[id] = pma.Errors
			}
			return all
		}})
		for host, want := range map[string]sweep.Outcome{
			"node002": sweep.WasRead, "node003": sweep.Unsupported, "node004": sweep.Outcome(sweep.Silent), "node007": sweep.NotAsked,
		} {
			r := s.Readings[lab.At(host).ID()]
			_, known := r.Values.Get(pma.PortLocalPhysicalErrors)
			if got := r.Outcome(sweep.SectionDetails); got != want || known != (want == sweep.WasRead) {
				t.Errorf("%s: details are %q, want %q; known: %v", host, got, want, known)
			}
		}
	})
}
