package sweep_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/sim"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep"
)

func TestHeadStartChangesNoReading(t *testing.T) {
	const tree = "fattree: {leaves: 3, spines: 2, hosts: 3, uplinks: 2, sharp: true}\n"
	for name, c := range map[string]struct {
		scenario  string
		sharedLID bool
	}{
		"errors":       {scenario: tree + "edits: [{match: leaf02/1, counters: {SymbolErrorCounter: 70000}}, {match: node005, counters: {PortRcvErrors: 9}}]"},
		"silence":      {scenario: tree + "edits: [{match: leaf02, dead_pma: true}, {match: node001, dead_pma: true}, {match: node009, dead_sma: true}]"},
		"planes":       {scenario: "fattree: {leaves: 2, spines: 1, hosts: 2, uplinks: 1, planes: 4, speed: XDR}"},
		"a shared LID": {scenario: tree + "edits: [{match: node005, counters: {PortRcvErrors: 9}}]", sharedLID: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			f, err := sim.Parse([]byte(c.scenario), "")
			if err != nil {
				t.Fatal(err)
			}
			if c.sharedLID {
				first, _ := f.Find("node005")
				second, _ := f.Find("node009")
				second[0].LID = first[0].LID
			}
			queries := 0
			f.Observe = func(_ *discover.Node, _ mad.Address, request mad.Packet) {
				if request.Class() == mad.ClassPerformance {
					queries++
				}
			}
			type outcome struct {
				readings       map[discover.PortID]*sweep.Reading
				early, queries int
				took           time.Duration
			}
			read := func(headStart bool) (o outcome) {
				client := mad.NewClient(f.Open(f.Local[0]), mad.Options{})
				defer client.Close()
				began, opts, walkOpts := time.Now(), sweep.Options{WantedOnly: true}, discover.Options{}
				if headStart {
					opts.HeadStart = sweep.NewHeadStart(t.Context(), client, opts)
					walkOpts.Found = opts.HeadStart.Found
				}
				queries = 0
				graph, err := discover.Walk(t.Context(), client, walkOpts)
				if err != nil {
					t.Fatal(err)
				}
				o.early = queries
				o.readings = sweep.Read(t.Context(), client, graph, opts).Readings
				o.queries, o.took = queries, time.Since(began)
				return o
			}
			plain, quick := read(false), read(true)
			if diff := cmp.Diff(plain.readings, quick.readings, cmp.AllowUnexported(pma.Values{})); diff != "" {
				t.Errorf("%s:\n%s", name, diff)
			}
			if quick.early == 0 || quick.took > plain.took || quick.queries != plain.queries && !c.sharedLID {
				t.Errorf("%s: %d queries, %d of them early, in %v; without a head start %d in %v",
					name, quick.queries, quick.early, quick.took, plain.queries, plain.took)
			}
		})
	}
}
