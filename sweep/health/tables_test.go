package health_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/sim"
	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

func tablesOnly() sweep.Options {
	return sweep.Options{NoCounters: true, Sections: []sweep.Section{sweep.SectionRoutes}}
}

func judgeTables(lab *simtest.Lab) health.Verdict { return health.Judge(lab.Sweep(tablesOnly()), nil) }

// In the tree, nodeN has LID N.
func TestFaultsOfTables(t *testing.T) {
	for name, tc := range map[string]struct {
		edits, want string
		broken      int
	}{
		"healthy":     {},
		"no entry":    {"{match: leaf02, forward: {9: 255, 10: 200}}", "critical route: leaf02 has no route to node009 mlx5_0 (LID 9); the same goes for 1 more LID", 8},
		"dead end":    {"{match: leaf02, forward: {9: 30}}", "critical route: leaf02 sends packets for node009 mlx5_0 (LID 9) to port 30, which has no Active link", 4},
		"wrong host":  {"{match: leaf03, forward: {9: 2}}", "critical route: leaf03 delivers packets for node009 mlx5_0 (LID 9) to node010 mlx5_0", 11},
		"own port":    {"{match: leaf02, forward: {9: 0}}", "critical route: leaf02 delivers packets for node009 mlx5_0 (LID 9) to its port 0", 4},
		"loop":        {"{match: leaf03, forward: {9: 5}}, {match: spine01, forward: {9: 5}}", "critical route: leaf03 sends packets for node009 mlx5_0 (LID 9) round a loop: leaf03 port 5, then spine01 port 5", 11},
		"for replies": {"{match: 'spine0*', forward: {1: 255}}", "critical route: spine01 has no route to node001 mlx5_0 (LID 1)\ncritical route: spine02 has no route to node001 mlx5_0 (LID 1)", 8},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				v := judgeTables(simtest.Tree(t, tc.edits))
				expect(t, v, tc.want)
				if v.Routing.Pairs != 12*11 || v.Routing.Broken != tc.broken {
					t.Errorf("%+v, want %d broken", v.Routing, tc.broken)
				}
			})
		})
	}
}

func TestSpinesNeedNoRoutesToEachOther(t *testing.T) {
	lab := simtest.Tree(t)
	a, b := lab.At("spine01"), lab.At("spine02")
	lab.Change(func() {
		lab.Node(a.Node).Forward = map[mad.LID]mad.PortNum{b.Node.Ports[0].LID: 255}
		lab.Node(b.Node).Forward = map[mad.LID]mad.PortNum{a.Node.Ports[0].LID: 255}
	})
	v := judgeTables(lab)
	expect(t, v, "")
	if want := map[int]int{2: 12 * 3, 4: 12 * 8}; !maps.Equal(v.Routing.Hops, want) {
		t.Errorf("hops %v, want %v", v.Routing.Hops, want)
	}
}

// holeByReading gives a switch no entry for one LID in each reading of its table, or a whole table for 0.
// Readings are two seconds apart.
func holeByReading(lab *simtest.Lab, target string, lids ...mad.LID) {
	n, began := lab.Node(lab.At(target).Node), time.Now()
	lab.Observe = func(*discover.Node, mad.Address, mad.Packet) {
		n.Forward = map[mad.LID]mad.PortNum{lids[min(int(time.Since(began)/(2*time.Second)), len(lids)-1)]: 255}
	}
}

func TestFaultNeedsTwoReadings(t *testing.T) {
	for name, tc := range map[string]struct {
		holes         []mad.LID
		want          string
		pairs, broken int
	}{
		"once":            {[]mad.LID{9, 0}, "", 132, 0},
		"each once":       {[]mad.LID{9, 10, 0}, "", 132, 0},
		"the later twice": {[]mad.LID{9, 10, 10}, "critical route: leaf02 has no route to node010 mlx5_0 (LID 10)", 132, 4},
		"never the same":  {[]mad.LID{9, 10, 11}, "unknown unread: the subnet's routes could not be read (changing)", 128, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				lab := simtest.Tree(t)
				holeByReading(lab, "leaf02", tc.holes...)
				v := judgeTables(lab)
				expect(t, v, tc.want)
				if v.Routing.Pairs != tc.pairs || v.Routing.Broken != tc.broken {
					t.Errorf("%+v, want %d pairs and %d broken", v.Routing, tc.pairs, tc.broken)
				}
			})
		})
	}
}

func TestMendedRouteIsFollowedThroughOtherSwitches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// At first no route between the two hosts gets to spine02.
		lab := simtest.Tree(t, "{match: leaf01, forward: {6: 255}}", "{match: leaf02, forward: {1: 5}}", "{match: spine02, forward: {6: 255}}")
		uplink := lab.At("spine02/1").Peer
		time.AfterFunc(time.Second, func() { lab.Change(func() { lab.Node(uplink.Node).Forward[6] = uplink.Number }) })
		opts := tablesOnly()
		opts.Scope, opts.Select = sweep.Named, func(p *discover.Port) bool { return p.Node.IsHost() && (p.LID == 1 || p.LID == 6) }
		expect(t, health.Judge(lab.Sweep(opts), nil), "critical route: spine02 has no route to node006 mlx5_0 (LID 6)")
	})
}

func TestHostThatHasGoneNeedsNoRoute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lab := simtest.Tree(t, "{match: leaf02, forward: {9: 255}}")
		time.AfterFunc(time.Second, func() { lab.Recable("node009", "") })
		v := judgeTables(lab)
		expect(t, v, "")
		if v.Routing.Pairs != 11*10 {
			t.Errorf("%+v", v.Routing)
		}
	})
}

func TestFaultUnderAdaptiveRouting(t *testing.T) {
	const static, unsure = "only the static routes", "which the switch did not say"
	for name, tc := range map[string]struct {
		edit, severity, caveat string
		counts                 [3]int // on, off and unknown
	}{
		"on":        {"{match: 'leaf*', adaptive: 'on'}", "warning", static, [3]int{3, 0, 2}},
		"off":       {"{match: 'leaf*', adaptive: 'off'}", "critical", "", [3]int{0, 3, 2}},
		"not told":  {"", "critical", unsure, [3]int{0, 0, 5}},
		"no answer": {"{match: 'leaf*', adaptive: 'off', silent: [0xff20]}", "critical", unsure, [3]int{0, 0, 5}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				v := judgeTables(simtest.Tree(t, "{match: leaf02, forward: {9: 255}}", tc.edit))
				expect(t, v, tc.severity+" route: leaf02 has no route to node009 mlx5_0 (LID 9)")
				for _, caveat := range []string{static, unsure} {
					if text := fmt.Sprintf("%+v", v.Findings); strings.Contains(text, caveat) != (caveat == tc.caveat) {
						t.Errorf("%q in %s", caveat, text)
					}
				}
				if a := v.Routing.Adaptive; [3]int{a.On, a.Off, a.Unknown} != tc.counts {
					t.Errorf("%+v, want %v", a, tc.counts)
				}
				if noted := strings.Contains(fmt.Sprint(v.Notes), "Only the static routes"); noted != (tc.caveat == static) {
					t.Errorf("notes %q", v.Notes)
				}
			})
		})
	}
}

func TestModelThatIgnoresAdaptiveRoutingIsAskedThrice(t *testing.T) {
	const adaptiveRoutingInfo = 0xff20
	for edit, want := range map[string]struct{ asked, off int }{
		"{match: 'leaf*', silent: [0xff20]}, {match: 'spine*', silent: [0xff20]}": {3, 0},
		"{match: 'spine*', silent: [0xff20]}":                                     {10, 8},
	} {
		synctest.Test(t, func(t *testing.T) {
			lab := simtest.New(t, "fattree: {leaves: 8, spines: 2, hosts: 1, uplinks: 2}\nedits: [{match: 'leaf*,spine*', adaptive: 'off'}, "+edit+"]")
			asked := map[*discover.Node]bool{}
			lab.Observe = func(n *discover.Node, _ mad.Address, request mad.Packet) {
				if request.Attr() == adaptiveRoutingInfo {
					asked[n] = true
				}
			}
			v := judgeTables(lab)
			expect(t, v, "")
			if a := v.Routing.Adaptive; len(asked) != want.asked || a.Off != want.off {
				t.Errorf("%s: asked %d switches, and found %+v", edit, len(asked), a)
			}
		})
	}
}

// ringLab has a host on each switch of a ring, and so many more cables across it.
func ringLab(t *testing.T, r *rand.Rand, size, chords int) *simtest.Lab {
	var nodes []*discover.Node
	add := func(kind smp.NodeType, name string) *discover.Node {
		nodes = append(nodes, &discover.Node{GUID: mad.GUID(r.Uint64()&^0xff | 0x100), Type: kind, Description: fmt.Sprint(name, len(nodes))})
		return nodes[len(nodes)-1]
	}
	link := func(a, b *discover.Node) {
		a.NumPorts, b.NumPorts = a.NumPorts+1, b.NumPorts+1
		sim.Plug(a.AddPort(a.NumPorts), b.AddPort(b.NumPorts), smp.Rate{Width: 4, Speed: smp.HDR})
	}
	for range size {
		add(smp.Switch, "switch")
	}
	for i := range size {
		link(nodes[i], add(smp.CA, "host"))
		link(nodes[i], nodes[(i+1)%size])
	}
	for range chords {
		ends := r.Perm(size)
		link(nodes[ends[0]], nodes[ends[1]])
	}
	f, err := sim.New(discover.NewFabric(nodes))
	if err != nil {
		t.Fatal(err)
	}
	return simtest.Attach(t, f)
}

func TestSimulatorHasNoCreditLoop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		labs := []*simtest.Lab{simtest.New(t, "fattree: {leaves: 3, spines: 2, hosts: 2, uplinks: 2, planes: 4}"), simtest.Rails(t)}
		for seed := range uint64(60) {
			r := rand.New(rand.NewPCG(seed, 0))
			random, _ := simtest.Random(t, r)
			labs = append(labs, simtest.Attach(t, random), ringLab(t, r, 5+r.IntN(12), r.IntN(8)))
		}
		for i, lab := range labs {
			s, hosts := lab.Sweep(tablesOnly()), 0
			for _, n := range s.Fabric.Nodes {
				if n.IsHost() {
					hosts++
				}
			}
			v := health.Judge(s, nil)
			if v.Routing.Pairs != hosts*(hosts-1) || slices.ContainsFunc(v.Findings, func(f health.Finding) bool { return f.Check == "route" }) {
				t.Errorf("fabric %d of %d hosts: %+v %q", i, hosts, v.Routing, simtest.Lines(v.Findings))
			}
		}
	})
}

func TestShortestPathsRoundARingAreACreditLoop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if !simtest.New(t, "{fattree: {leaves: 2, spines: 1, hosts: 1, uplinks: 1}, minhop: true}").MinHop {
			t.Error("a scenario cannot ask for shortest paths")
		}
		lab := ringLab(t, rand.New(rand.NewPCG(1, 0)), 5, 0)
		lab.MinHop = true
		s := lab.Sweep(tablesOnly())
		const loop = " route: the routes have a credit loop: switch3 port 1, then switch2 port 1, then switch1 port 1, then switch0 port 3, then switch4 port 1"
		expect(t, health.Judge(s, nil), "warning"+loop)
		s.PathSL = true
		expect(t, health.Judge(s, nil), "info"+loop)
	})
}
