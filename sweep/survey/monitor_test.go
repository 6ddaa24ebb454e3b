package survey

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/sim"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

var monitorSeeds = flag.Uint64("monitor-seeds", 15, "random histories for TestMonitorFindsWhatASweepFinds")

var fullRate = smp.Rate{Width: 4, Speed: smp.HDR}

// A watched fabric is a simulated one whose links count their drops, as real ones do.
type watched struct {
	*sim.Fabric
	t        *testing.T
	surveyor *Surveyor
	monitor  *Monitor
	smps     int
}

// watch returns four leaves of eight hosts under two spines. Each switch has a spare port.
func watch(t *testing.T, opts MonitorOptions) *watched {
	var nodes []*discover.Node
	add := func(kind smp.NodeType, ports mad.PortNum, name string) *discover.Node {
		n := &discover.Node{GUID: mad.GUID(len(nodes)+1) << 8, Type: kind, NumPorts: ports, Description: name, Device: smp.Device{Vendor: 0x2c9, ID: 0xd2f0}}
		nodes = append(nodes, n)
		return n
	}
	spines := []*discover.Node{add(smp.Switch, 9, "spine1"), add(smp.Switch, 9, "spine2")}
	for l := range mad.PortNum(4) {
		leaf := add(smp.Switch, 13, fmt.Sprint("leaf", l+1))
		for h := range mad.PortNum(8) {
			sim.Plug(leaf.AddPort(h+1), add(smp.CA, 1, fmt.Sprintf("node%02d mlx5_0", 8*l+h+1)).AddPort(1), fullRate)
		}
		for up := range mad.PortNum(4) {
			sim.Plug(leaf.AddPort(9+up), spines[up/2].AddPort(1+2*l+up%2), fullRate)
		}
	}
	f, err := sim.New(discover.NewFabric(nodes))
	if err != nil {
		t.Fatal(err)
	}
	w := &watched{Fabric: f, t: t, surveyor: New(Options{Access: Access{Sim: "watched"}})}
	f.Observe = func(_ *discover.Node, _ mad.Address, request mad.Packet) {
		if request.Class().IsSMP() {
			w.smps++
		}
	}
	w.surveyor.host.Simulate(f)
	w.monitor = w.surveyor.Monitor(opts)
	return w
}

func (w *watched) port(target string) *discover.Port {
	ports, err := w.Find(target)
	if err != nil {
		w.t.Fatal(err)
	}
	return ports[0]
}

// refresh lets a minute pass first, and also returns the SMPs that the refresh sent.
func (w *watched) refresh() (result *Result, smps int) {
	w.t.Helper()
	time.Sleep(time.Minute)
	w.smps = 0
	result, err := w.monitor.Refresh(w.t.Context())
	if err != nil {
		w.t.Fatal(err)
	}
	return result, w.smps
}

// count adds to a counter.
func (w *watched) count(p *discover.Port, c pma.Counter, n uint64) {
	w.Change(func() { w.Count(p, c, w.Port(p).Counters[c]+n) })
}

func (w *watched) unplug(p *discover.Port) {
	if p.Peer != nil {
		w.count(p, pma.LinkDownedCounter, 1)
		w.count(p.Peer, pma.LinkDownedCounter, 1)
	}
	w.Change(func() { sim.Unplug(p) })
}

func (w *watched) plug(a, b *discover.Port, rate smp.Rate) {
	w.unplug(a)
	w.unplug(b)
	w.Change(func() { sim.Plug(a, b, rate) })
}

// restart drops all of n's links, runs meanwhile, and makes n forget its counts.
func (w *watched) restart(n *discover.Node, meanwhile func()) {
	for _, p := range n.Ports {
		if p.Peer != nil {
			w.plug(p, p.Peer, p.Rate)
		}
	}
	meanwhile()
	for _, p := range n.Ports {
		w.Change(func() { w.Port(p).Counters = nil })
	}
}

func (w *watched) setLID(n *discover.Node, lid mad.LID) {
	w.Change(func() {
		for _, p := range n.Ports {
			p.LID = lid
		}
	})
}

// disturb does one random thing to the fabric, but never to the local host, and says what.
func (w *watched) disturb(r *rand.Rand) string {
	local := w.Local[0]
	pick := func() *discover.Port {
		for {
			n := w.Graph.Nodes[r.IntN(len(w.Graph.Nodes))]
			if r.IntN(2) == 0 {
				n = w.port([]string{"leaf1", "leaf2", "leaf3", "leaf4", "spine1", "spine2"}[r.IntN(6)]).Node
			}
			if p := n.Port(1 + mad.PortNum(r.IntN(int(n.NumPorts)))); p != local && p.Peer != local {
				return p
			}
		}
	}
	a, b := pick(), pick()
	lidA, lidB := a.LID, b.LID
	swap := func() {
		farA, farB := a.Peer, b.Peer
		if a != b && farA != nil && farB != nil && farA != b {
			w.plug(a, farB, fullRate)
			w.plug(b, farA, fullRate)
		}
	}
	events := []struct {
		name string
		do   func()
	}{
		{"unplug", func() { w.unplug(a) }},
		{"swap cables", swap},
		{"plug", func() {
			if a != b {
				w.plug(a, b, smp.Rate{Width: []smp.Width{1, 4}[r.IntN(2)], Speed: smp.HDR})
			}
		}},
		{"restart", func() { w.restart(a.Node, swap) }},
		{"restart with a new name", func() {
			if a.Node.IsHost() {
				w.restart(a.Node, func() { a.Node.Description = fmt.Sprintf("new%d mlx5_0", r.IntN(1000)) })
			}
		}},
		{"swap LIDs", func() { w.setLID(a.Node, lidB); w.setLID(b.Node, lidA) }},
		{"new LID", func() { w.setLID(a.Node, 100+mad.LID(r.IntN(10000))) }},
		{"take a LID", func() { w.setLID(a.Node, lidB) }},
		{"errors", func() { w.count(a, pma.SymbolErrorCounter, 500) }},
		{"stick", func() { w.count(a, pma.LinkDownedCounter, 300); w.Node(a.Node).Capabilities &^= pma.CapWideErrors }},
		{"hang or recover", func() { w.Node(a.Node).DeadPMA = !w.Node(a.Node).DeadPMA }},
	}
	event := events[r.IntN(len(events))]
	event.do()
	return fmt.Sprintf("%s: %v, %v", event.name, a, b)
}

// gist leaves out what depends on the second in which a reading was taken.
func gist(v health.Verdict) []string {
	lines := []string{fmt.Sprintf("%v %+v", v.Status, v.Coverage)}
	for _, f := range v.Findings {
		line := fmt.Sprint(f.Severity, " ", f.Check, f.At, f.Peer, f.Hosts)
		if f.Counter != nil && f.Value != nil {
			line += fmt.Sprint(*f.Counter, *f.Value)
		}
		lines = append(lines, line)
	}
	return lines
}

func TestMonitorFindsWhatASweepFinds(t *testing.T) {
	for seed := range *monitorSeeds {
		synctest.Test(t, func(t *testing.T) {
			opts := SweepOptions{Extras: Extras{Skip: []sweep.Section{sweep.SectionRoutes}}} // A monitor reads those only by the clock.
			w, r := watch(t, MonitorOptions{Sweep: opts}), rand.New(rand.NewPCG(seed, 0))
			w.refresh()
			var history []string
			for range 8 {
				for range 1 + r.IntN(2) {
					history = append(history, w.disturb(r))
				}
				time.Sleep(time.Duration(r.IntN(6)) * time.Minute)
				got, _ := w.refresh()

				s := w.surveyor
				c, err := s.connect(t.Context())
				if err != nil {
					t.Fatal(err)
				}
				cold, err := s.observe(t.Context(), c, got.Snapshot.Prior, s.sweepRequest(opts))
				c.close()
				if err != nil {
					t.Fatal(err)
				}
				if diff := cmp.Diff(gist(health.Judge(cold.Snapshot, nil)), gist(health.Judge(got.Snapshot, nil))); diff != "" {
					t.Fatalf("seed %d, after %q (-sweep +monitor):\n%s", seed, history, diff)
				}
			}
		})
	}
}

func alarms(result *Result, check health.CheckName) []health.Finding {
	return slices.DeleteFunc(slices.Clone(result.Verdict.Findings), func(f health.Finding) bool {
		return f.Check != check || f.Severity == health.Info
	})
}

func TestUnchangedFabricCostsAFifth(t *testing.T) {
	for name, extras := range map[string]Extras{"errors": {}, "FEC": {Sections: []sweep.Section{sweep.SectionFEC}}, "all": {Traffic: true, Sections: []sweep.Section{sweep.SectionPHY, sweep.SectionFirmware}}} {
		for _, sparse := range []bool{false, true} {
			synctest.Test(t, func(t *testing.T) {
				w := watch(t, MonitorOptions{Sweep: SweepOptions{Extras: extras}, WalkEvery: 10 * time.Minute})
				if sparse {
					f, err := sim.Parse([]byte("fattree: {leaves: 4, spines: 2, hosts: 4, uplinks: 2}"), "")
					if err != nil {
						t.Fatal(err)
					}
					f.Observe, w.Fabric = w.Observe, f
					w.surveyor.host.Simulate(f)
				}
				w.count(w.Local[0].Peer, pma.SymbolErrorCounter, 3)
				_, cold := w.refresh()
				for range 9 {
					if result, smps := w.refresh(); smps > cold/5 || result.Verdict.Status != health.OK {
						t.Fatalf("%s, sparse %v: %d SMPs after %d at first, and %q", name, sparse, smps, cold, gist(result.Verdict))
					}
				}
				if _, smps := w.refresh(); smps < cold*9/10 {
					t.Errorf("%s: after ten minutes, %d SMPs of %d", name, smps, cold)
				}
			})
		}
	}
}

func TestModulesAreReadLessOften(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watch(t, MonitorOptions{Sweep: SweepOptions{Extras: Extras{Sections: []sweep.Section{sweep.SectionPHY}}}, ModulesEvery: 3 * time.Minute})
		pages := 0
		w.Observe = func(_ *discover.Node, _ mad.Address, request mad.Packet) {
			const registerAccess, pddr = 0x51, 0x5031
			if request.Attr() == registerAccess && request.Modifier() == pddr {
				pages++
			}
		}
		// A few pages are read each time, to check how a switch numbers its ports.
		const ends = 96
		for minute, due := range []bool{true, false, false, true, false} {
			pages = 0
			result, _ := w.refresh()
			if phy := result.Snapshot.Readings[w.port("leaf3/9").ID()].PHY; due != (pages >= ends) || pages > ends/4 && !due || phy.Module == nil {
				t.Errorf("minute %d: %d pages were read, and the port has %+v", minute, pages, phy)
			}
		}
	})
}

func TestOneCableCostsLittle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watch(t, MonitorOptions{})
		_, cold := w.refresh()
		w.unplug(w.port("leaf3/9"))
		result, smps := w.refresh()
		if len(alarms(result, health.CheckMissing)) != 1 || smps > cold/2 {
			t.Errorf("%d SMPs of %d, and %q", smps, cold, gist(result.Verdict))
		}
	})
}

// Time is fake here, and counts only the waits for lost packets.
func TestBrokenRoutesAreNotWaitedForOneByOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watch(t, MonitorOptions{Sweep: SweepOptions{Extras: Extras{Traffic: true}}})
		w.Change(func() {
			for p := range w.Graph.Links() {
				w.Port(p).Load, w.Port(p.Peer).Load = 0.1, 0.1
			}
		})
		first, _ := w.refresh()
		to, _ := first.Snapshot.Fabric.Port(w.port("leaf4/1").ID()).Route()
		w.unplug(w.Local[0].Peer.Node.Port(to.Path.Exit(1)))
		result, _ := w.refresh()
		if took := result.Snapshot.Duration; took > time.Second || len(alarms(result, health.CheckMissing)) != 1 || result.Verdict.Coverage.PortsRead != 94 {
			t.Errorf("after %v: %q", took, gist(result.Verdict))
		}
	})
}

func TestRackThatRestartsWholeIsWalkedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watch(t, MonitorOptions{})
		w.refresh()
		// Both ends of these cables forget the drop. Only the spines have counted theirs.
		first, second := w.port("leaf3/1"), w.port("leaf3/2")
		hostA, hostB := first.Peer, second.Peer
		w.restart(first.Node, func() {
			w.plug(first, hostB, fullRate)
			w.plug(second, hostA, fullRate)
			for _, p := range first.Node.Ports[1:9] {
				w.restart(p.Peer.Node, func() {})
			}
		})
		result, _ := w.refresh()
		if peer := result.Snapshot.Fabric.Port(first.ID()).Peer; peer.ID() != hostB.ID() {
			t.Errorf("%v leads to %v", first, peer)
		}
	})
}

func TestUncountedDropIsFoundInTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watch(t, MonitorOptions{Sweep: SweepOptions{Extras: Extras{Quick: true}}})
		w.refresh()
		uplink := w.port("leaf4/12")
		w.Change(func() { sim.Unplug(uplink) })
		for range 5 {
			if result, _ := w.refresh(); len(alarms(result, health.CheckMissing)) == 1 {
				return
			}
		}
		t.Error("five refreshes missed it")
	})
}

func TestLimitsHoldOverTheSpan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watch(t, MonitorOptions{Span: 20 * time.Minute})
		p := w.port("leaf2/3")
		for range 25 {
			w.refresh()
		}
		// No refresh sees more than two new errors, but they add up past the limit. Ruling them out takes most of an hour.
		var shown []byte
		for minute := range 90 {
			if minute < 10 {
				w.count(p, pma.SymbolErrorCounter, 2)
			}
			result, _ := w.refresh()
			shown = append(shown, '0'+byte(len(alarms(result, health.CheckCounter))))
		}
		if !regexp.MustCompile(`^0{5}1{50,75}0+$`).Match(shown) {
			t.Errorf("minute by minute, the findings were %s", shown)
		}
	})
}

func TestOutlivesTheAdapterAndTheManager(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watch(t, MonitorOptions{})
		w.refresh()
		local := w.Node(w.Local[0].Node)
		local.DeadSMA = true
		if _, err := w.monitor.Refresh(t.Context()); !errors.Is(err, mad.ErrTimeout) {
			t.Errorf("without an adapter: %v", err)
		}
		local.DeadSMA = false
		if result, _ := w.refresh(); result.Verdict.Status != health.OK {
			t.Errorf("with the adapter back: %q", gist(result.Verdict))
		}

		w.Change(w.Unmanage)
		if result, _ := w.refresh(); result.Verdict.Status == health.OK {
			t.Error("OK without a subnet manager")
		}
		w.Change(func() {
			for i, n := range w.Graph.Nodes {
				for _, p := range n.Ports {
					p.LID, p.SMLID = mad.LID(500-i), 497
					if p.State == smp.Initialize {
						p.State = smp.Active
					}
				}
			}
			w.Local[0].Capabilities |= smp.CapIsSM
		})
		if result, _ := w.refresh(); result.Verdict.Status != health.OK {
			t.Errorf("with new LIDs: %q", gist(result.Verdict))
		}
	})
}

func TestSharesTheStateWithTheNightlySweep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nightly := SweepOptions{State: t.TempDir()}
		w := watch(t, MonitorOptions{Sweep: nightly})
		dir := w.surveyor.host.StateDir(nightly.State)
		sweep := func(opts SweepOptions) *Result {
			time.Sleep(24 * time.Hour)
			result, err := w.surveyor.Sweep(t.Context(), opts)
			if err != nil {
				t.Fatal(err)
			}
			return result
		}
		files := func() (names []string) {
			paths, _ := filepath.Glob(filepath.Join(dir, "*.json*"))
			for _, path := range paths {
				data, _ := os.ReadFile(path)
				names = append(names, path+string(data))
			}
			return names
		}
		sweep(nightly)
		w.Change(func() { sim.Unplug(w.port("leaf3/9")) })
		before := files()
		result, _ := w.refresh()
		if len(alarms(result, health.CheckMissing)) != 1 || !slices.Equal(files(), before) {
			t.Errorf("the sweep's own files were changed, or not used: %q", gist(result.Verdict))
		}
		if lost := alarms(sweep(nightly), health.CheckMissing); len(lost) != 1 || !lost[0].New {
			t.Errorf("the nightly sweep reports %+v", lost)
		}
		sweep(SweepOptions{State: nightly.State, AcceptCabling: true})
		if result, _ := w.refresh(); result.Verdict.Status != health.OK {
			t.Errorf("after the cabling was accepted: %q", gist(result.Verdict))
		}
	})
}

func TestMonitorFindsRootsOfCongestionAndForgetsThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		state := t.TempDir()
		w := watch(t, MonitorOptions{Sweep: SweepOptions{State: state, Extras: Extras{Traffic: true}}})
		defer w.monitor.Close()
		stalled := w.Port(w.port("leaf2/1"))
		stalled.Growth = map[pma.Counter]float64{pma.PortXmitWait: 0.4 * 25e9 / 8}
		w.refresh()
		result, _ := w.refresh()
		if f := result.Verdict.Findings[0]; f.Reason != "slow-receiver" || f.At.String() != "leaf2 port 1" || *f.Reading != 0.4 {
			t.Errorf("got %+v", f)
		}
		w.Change(func() { stalled.Growth = nil })
		if result, _ = w.refresh(); result.Verdict.Status != health.OK || result.Verdict.Resolved != nil {
			t.Errorf("the root was remembered: %+v", result.Verdict)
		}
	})
}
