package health_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// Each pattern adds a bottleneck to light traffic, and returns the reason and the port that should be named.
var trafficPatterns = map[string]func(m *flowModel, hosts []*discover.Port) (health.Reason, *discover.Port){
	"none": func(*flowModel, []*discover.Port) (health.Reason, *discover.Port) { return "", nil },
	"slow receiver": func(m *flowModel, hosts []*discover.Port) (health.Reason, *discover.Port) {
		m.links[hosts[0].Peer].drain = 0.1 + 0.5*m.random.Float64()
		for _, from := range hosts[2:5] {
			m.send(from, hosts[0], nil, 0.4)
		}
		return "slow-receiver", hosts[0].Peer
	},
	"many to one": func(m *flowModel, hosts []*discover.Port) (health.Reason, *discover.Port) {
		for _, from := range hosts[2 : 7+m.random.IntN(8)] {
			m.send(from, hosts[0], nil, 0.35)
		}
		return "oversubscribed", hosts[0].Peer
	},
	"one uplink": func(m *flowModel, hosts []*discover.Port) (health.Reason, *discover.Port) {
		leaf := hosts[0].Peer.Node
		uplink, far := pick(m.random, uplinksOf(leaf)), lists.Filter(hosts, func(p *discover.Port) bool { return p.Peer.Node != leaf })
		for i, p := range portsTo(leaf, (*discover.Node).IsHost)[:4+m.random.IntN(4)] {
			m.send(p.Peer, far[i], uplink, 0.5)
		}
		return "oversubscribed", uplink
	},
}

func TestBottleneckOfAFlowModelIsFound(t *testing.T) {
	const seeds = 25
	s := simtest.Rails(t).Sweep(sweep.Options{})
	s.Slow = true
	for name, pattern := range trafficPatterns {
		for seed := range uint64(seeds) {
			m := newFlowModel(s.Fabric, rand.New(rand.NewPCG(seed, 23)))
			hosts := m.shuffledHosts()
			for i, from := range hosts {
				m.send(from, hosts[(i+1)%len(hosts)], nil, 0.05+0.1*m.random.Float64())
			}
			reason, port := pattern(m, hosts)
			m.run(s)
			found := health.Judge(s, nil).Findings
			alone := len(found) == 1 && found[0].Reason == reason && found[0].At == health.EndOf(port) && found[0].Hosts == nil
			if port == nil && found != nil || port != nil && !alone {
				t.Errorf("%s, seed %d: want %q at %v, got\n%s", name, seed, reason, port, strings.Join(simtest.Lines(found), "\n"))
			}
		}
	}
}

// stalled plants a Quantum port at NDR that is stalled and sends for these shares of the time.
func stalled(match string, share, load float64) string {
	return fmt.Sprintf(`{match: "%s", load: %g, growth: {PortXmitWait: %.0f}}`, match, load, share*50e9/8)
}

const inUse = `{match: "gpu*", load: 0.2}`

// measure reads a lab twice, as slow does.
func measure(lab *simtest.Lab, opts sweep.Options) *sweep.Snapshot {
	opts.Metered = true
	opts.Prior.Add(lab.Sweep(opts))
	time.Sleep(10 * time.Second)
	s := lab.Sweep(opts)
	s.Slow, s.Unranked = true, true
	return s
}

func TestRootsOfWaiting(t *testing.T) {
	const unmeasured = "unknown unread: the time stalled could not be measured on %d ports of leaf05"
	const doubtful = "unknown unread: no cause shows for the waiting of 1 port, and the time stalled could not be measured: %s is stalled (PortXmitWait rises by 5.6e+09 a second)"
	feeders := stalled("leaf01/[33-34]", 0.5, 0.1)
	for name, c := range map[string]struct {
		edits   []string
		want    []string // reason and place, or the line of a finding that has no place
		reading float64
		cause   string
	}{
		"some waiting is normal": {edits: []string{inUse, stalled("leaf*", 0.02, 0.7), stalled("spine*", 0.02, 0.7)}},
		"full, and nobody waits": {edits: []string{inUse, stalled("spine01/9", 0, 0.99)}},
		"idle":                   {want: []string{"unknown unread: the hosts were idle, so nothing could be measured"}},
		"slow receiver": {
			edits: []string{stalled("leaf05/3", 0.6, 0.1), stalled("spine*/[9-10]", 0.65, 0.1), stalled("leaf01/[33-40]", 0.7, 0.1)},
			want:  []string{"slow-receiver leaf05/3"}, reading: 0.6, cause: "16 ports upstream wait for it.",
		},
		"worst first": {
			edits: []string{stalled("leaf01/1", 0.2, 0.1), stalled("leaf05/3", 0.6, 0.1)},
			want:  []string{"slow-receiver leaf05/3", "slow-receiver leaf01/1"}, reading: 0.6,
		},
		"full link":      {edits: []string{feeders, stalled("spine01/9", 0, 0.98)}, want: []string{"oversubscribed spine01/9"}, reading: 0.5, cause: "2 ports upstream"},
		"full in bursts": {edits: []string{feeders, stalled("spine01/9", 0, 0.6)}, want: []string{"oversubscribed spine01/9"}, reading: 0.5},
		"narrow link": {
			edits: []string{feeders, "{match: spine01/9, width: 1x, load: 0.98}"}, want: []string{"untrained-lanes spine01/9"}, cause: "2 ports upstream",
		},
		"link with errors": {
			edits: []string{feeders, "{match: leaf05/33, growth: {SymbolErrorCounter: 500}}"}, want: []string{"symbol-errors leaf05/33"}, cause: "2 ports upstream",
		},
		"discards do not hide the receiver": {
			edits: []string{"{match: leaf05/3, growth: {PortXmitWait: 3e9, PortXmitDiscards: 5000}}", inUse},
			want:  []string{"congestion leaf05/3", "slow-receiver leaf05/3"},
		},
		"no cause shows": {edits: []string{feeders}, want: []string{"unexplained-wait spine01/0"}, reading: 0.5},
		"deadlock": {
			edits: []string{stalled("leaf01/33", 1, 0), stalled("spine01/9", 0.9, 0), stalled("leaf05/35", 0.9, 0), stalled("spine02/1", 0.9, 0)},
			want:  []string{"deadlock spine01/9"}, reading: 1,
		},
		"hung hosts are no deadlock": {
			edits: []string{stalled("leaf0[1,5]/[1,33-40]", 0.9, 0), stalled("spine*/[1,2,9,10]", 0.9, 0)},
			want:  []string{"slow-receiver leaf01/1", "slow-receiver leaf05/1"}, reading: 0.9,
		},
		"more than all of the time": {edits: []string{stalled("leaf05/3", 2.4, 0.5)}, want: []string{"slow-receiver leaf05/3"}},
		"unknown unit": {
			edits: []string{"{match: leaf05, device: 0xbd36}", stalled("leaf05/3", 0.6, 0.1)},
			want:  []string{fmt.Sprintf(unmeasured, 15), "slow-receiver leaf05/3"},
		},
		"too much waiting to be right": {
			edits: []string{stalled("spine01/9", 0.9, 0.5)}, want: []string{fmt.Sprintf(doubtful, "spine01 port 9 (1/5/1)")},
		},
		"adapters wait": {
			edits: []string{stalled("gpu001:mlx5_0", 0.9, 0.05)}, want: []string{fmt.Sprintf(doubtful, "gpu001 mlx5_0 port 1")},
		},
		"a stuck counter slows nothing": {
			edits: []string{stalled("leaf05/3", 0.6, 0.1), "{match: leaf05/3, counters: {SymbolErrorCounter: 65535}, wide: {SymbolErrorCounter: 0}}"},
			want:  []string{"slow-receiver leaf05/3", "stuck-counter leaf05/3"}, reading: 0.6,
		},
		"full with adaptive routing": {
			edits: []string{feeders, stalled("spine01/9", 0, 0.98), "{match: spine01, adaptive: on}"}, want: []string{"oversubscribed spine01/9"}, reading: 0.5, cause: "though adaptive routing is on",
		},
		"only 32 bits": {
			edits: []string{inUse, "{match: leaf05, pma_capabilities: 0x1300}", stalled("leaf05/3", 0.6, 0.1)}, want: []string{fmt.Sprintf(unmeasured, 16)},
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				found := health.Judge(measure(simtest.Rails(t, c.edits...), sweep.Options{Sections: []sweep.Section{sweep.SectionRoutes}}), nil).Findings
				got := lists.Map(found, func(f health.Finding) string {
					if f.At.GUID == 0 {
						return simtest.Lines([]health.Finding{f})[0]
					}
					return fmt.Sprintf("%s %s/%d", f.Reason, strings.Fields(f.At.String())[0], f.At.Port)
				})
				if !slices.Equal(got, c.want) {
					t.Fatalf("got %q, want %q", got, c.want)
				}
				if placed := lists.Filter(found, func(f health.Finding) bool { return f.At.GUID != 0 }); placed != nil {
					if f := placed[0]; *cmp.Or(f.Reading, new(0.0)) != c.reading || !strings.Contains(f.Cause, c.cause) {
						t.Errorf("reading %v and cause %q, want %v and %q", *cmp.Or(f.Reading, new(0.0)), f.Cause, c.reading, c.cause)
					}
				}
			})
		})
	}
}

func TestAnotherJobsHostIsFoundOnASharedLeaf(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lab := simtest.Rails(t, stalled("leaf05/3", 0.6, 0.1), stalled("spine01/9", 0.6, 0.1), stalled("leaf06/1", 0.6, 0.1))
		ours := lab.At("spine01/9").ID()
		s := measure(lab, sweep.Options{Scope: sweep.Named, Select: func(p *discover.Port) bool { return p.ID() == ours }})
		path := filepath.Join(t.TempDir(), "slow.json")
		if err := s.Save(path); err != nil {
			t.Fatal(err)
		}
		saved, err := sweep.Load(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, s := range []*sweep.Snapshot{s, saved} {
			expect(t, health.Judge(s, nil), "warning congestion: gpu011 mlx5_0 receives too slowly: leaf05 port 3 (1/2/1) is stalled 60% of the time")
		}
	})
}

func TestUnevenRoutes(t *testing.T) {
	const tree = "fattree: {leaves: 3, spines: 8, hosts: 8, uplinks: 8}\nedits: [{match: 'node*', load: 0.2}, %s]"
	var entries []string
	healthy := simtest.New(t, fmt.Sprintf(tree, ""))
	for host := 9; host <= 24; host++ {
		entries = append(entries, fmt.Sprintf("%d: 9", healthy.At(fmt.Sprintf("node%03d", host)).LID))
	}
	crowded := "{match: leaf01, forward: {" + strings.Join(entries, ", ") + "}}"
	for name, c := range map[string]struct {
		edits, want string
		skipped     string // hosts that are not in the job
	}{
		"even":             {},
		"one uplink":       {edits: crowded, want: "warning congestion: leaf01 port 9 carries the routes to 16 of these hosts' adapters, where its share would be 2"},
		"adaptive routing": {edits: crowded + ", {match: leaf01, adaptive: on}"},
		"one sender":       {edits: crowded, skipped: "2345678"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				opts := sweep.Options{Sections: []sweep.Section{sweep.SectionRoutes}, Scope: sweep.Named, Select: func(p *discover.Port) bool {
					number, early := strings.CutPrefix(p.Node.ShortName(), "node00")
					return p.Node.IsHost() && (!early || !strings.Contains(c.skipped, number))
				}}
				expect(t, health.Judge(measure(simtest.New(t, fmt.Sprintf(tree, c.edits)), opts), nil), c.want)
			})
		})
	}
}

func TestRoutesOfHealthyPlanesAreEven(t *testing.T) {
	for _, planes := range []int{2, 4} {
		synctest.Test(t, func(t *testing.T) {
			lab := simtest.New(t, fmt.Sprintf("fattree: {leaves: 4, spines: 2, hosts: 8, uplinks: 4, planes: %d}\nedits: [{match: '*', load: 0.2}]", planes))
			expect(t, health.Judge(measure(lab, sweep.Options{Sections: []sweep.Section{sweep.SectionRoutes}}), nil), "")
		})
	}
}
