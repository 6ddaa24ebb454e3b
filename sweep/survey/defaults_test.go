package survey

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

func TestOwnPortsCostFewPackets(t *testing.T) {
	for _, keyed := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			w := watch(t, MonitorOptions{})
			packets, vendor := 0, 0
			w.Observe = func(_ *discover.Node, _ mad.Address, request mad.Packet) {
				if packets++; request.Class() == mad.ClassMellanox {
					vendor++
				}
			}
			if keyed {
				w.surveyor = New(Options{Access: Access{Sim: scenarioFile(t, "edits: [{match: '*', vs_key: 0x99}]")}})
			}
			began := time.Now()
			r, err := w.surveyor.Qualify(t.Context(), SweepOptions{})
			if err != nil || r.Verdict.Status != health.OK || packets > 32 || vendor == 0 && !keyed || time.Since(began) > 2*mad.DefaultTimeout {
				t.Errorf("keyed %t: %v, %+v, %d packets in %v", keyed, err, r.Verdict, packets, time.Since(began))
			}
		})
	}
}

func scenarioFile(t *testing.T, edits string) string {
	path := filepath.Join(t.TempDir(), "fabric.yaml")
	if err := os.WriteFile(path, []byte("fattree: {leaves: 2, spines: 1, hosts: 2, uplinks: 1}\n"+edits), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestMonitorReadsKeysAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		keys := filepath.Join(t.TempDir(), "key")
		m := New(Options{Access: Access{Sim: scenarioFile(t, "edits: [{match: '*', vs_key: 0x99}]"), VSKeyFile: keys}}).Monitor(MonitorOptions{})
		for _, step := range []struct {
			key  string
			want health.Severity
		}{{"0x11", health.Unknown}, {"0x99", health.OK}, {"not a key", health.OK}} {
			if err := os.WriteFile(keys, []byte(step.key), 0o600); err != nil {
				t.Fatal(err)
			}
			if r, err := m.Refresh(t.Context()); err != nil || r.Verdict.Status != step.want {
				t.Fatalf("with %q: %v, %+v", step.key, err, r)
			}
		}
	})
}

func TestMonitorKeepsFirmwareBetweenReadingsOfModules(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watch(t, MonitorOptions{Sweep: SweepOptions{Extras: Extras{Skip: []sweep.Section{sweep.SectionPHY, sweep.SectionChassis}}}})
		w.refresh()
		vendor := 0
		w.Observe = func(_ *discover.Node, _ mad.Address, request mad.Packet) {
			if request.Class() == mad.ClassMellanox {
				vendor++
			}
		}
		if r, _ := w.refresh(); vendor > 0 || len(r.Snapshot.NodeReadings) != len(r.Snapshot.Fabric.Nodes) {
			t.Errorf("%d vendor queries, and the firmware of %d nodes", vendor, len(r.Snapshot.NodeReadings))
		}
		time.Sleep(DefaultModulesEvery)
		if w.refresh(); vendor == 0 {
			t.Error("the firmware was never read again")
		}
	})
}

func TestWaitBorrowsTheDefaultStatesCablingAndSavesNothing(t *testing.T) {
	dir := t.TempDir()
	sweepOf := func(edits string, opts SweepOptions) health.Verdict {
		r, err := New(Options{Access: Access{Sim: scenarioFile(t, edits), DefaultState: dir}}).Sweep(t.Context(), opts)
		if err != nil {
			t.Fatal(err)
		}
		return r.Verdict
	}
	const lost = "edits: [{match: leaf02, unplug: true}]"
	sweepOf("", SweepOptions{})
	if v := sweepOf(lost, SweepOptions{NoState: true}); v.Status != health.OK {
		t.Errorf("without the state: %+v", v)
	}
	if v := sweepOf(lost, SweepOptions{Wait: time.Millisecond}); v.Status != health.Critical {
		t.Errorf("with a wait: %+v", v)
	}
	if v := sweepOf(lost, SweepOptions{}); len(v.Findings) == 0 || !v.Findings[0].New {
		t.Errorf("the next sweep: %+v", v)
	}
}

func TestMonitorReadsTablesHourlyHoweverOftenALinkDrops(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, tables := watch(t, MonitorOptions{}), 0
		w.Observe = func(_ *discover.Node, _ mad.Address, request mad.Packet) {
			if request.Class().IsSMP() && (request.Attr() == smp.AttrForwardingTable || request.Attr() == smp.AttrPKeyTable) {
				tables++
			}
		}
		w.refresh()
		atStart := tables
		for _, cable := range [][2]string{{"leaf2/9", "spine1/3"}, {"leaf3/1", "node17"}} {
			for range 5 {
				w.unplug(w.port(cable[0]))
				w.refresh()
				w.plug(w.port(cable[0]), w.port(cable[1]), fullRate)
				w.refresh()
			}
		}
		if r, _ := w.refresh(); atStart == 0 || tables != atStart || r.Verdict.Routing == nil {
			t.Errorf("%d queries at the start, %d after the drops, and the routing %v", atStart, tables, r.Verdict.Routing)
		}
		time.Sleep(DefaultWalkEvery)
		if w.refresh(); tables != 2*atStart {
			t.Errorf("%d queries after an hour, and %d at the start", tables, atStart)
		}
	})
}

func TestMonitorKeepsTheKeysOfAHostThatWasAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watch(t, MonitorOptions{})
		w.refresh()
		w.unplug(w.port("leaf3/1"))
		w.refresh()
		w.plug(w.port("leaf3/1"), w.port("node17"), fullRate)
		r, _ := w.refresh()
		if _, known := r.Snapshot.PKeys(r.Snapshot.Fabric.Port(w.port("node17").ID())); !known || r.Verdict.NotChecked != nil {
			t.Errorf("known: %v; not checked: %v", known, r.Verdict.NotChecked)
		}
	})
}

func TestMonitorSaysWhichTablesItHasNotRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watch(t, MonitorOptions{})
		spine := w.Node(w.port("spine2").Node)
		spine.DeadSMA = true
		w.refresh()
		w.Change(func() { spine.DeadSMA = false })
		time.Sleep(10 * time.Minute)
		if r, _ := w.refresh(); !strings.Contains(fmt.Sprint(r.Verdict.NotChecked), "routes of 1 node") {
			t.Errorf("not checked: %v", r.Verdict.NotChecked)
		}
	})
}
