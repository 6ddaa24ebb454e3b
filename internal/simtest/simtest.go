// Package simtest runs the layers above the transport on the built-in
// simulator, for tests. Inside a synctest bubble, waits take no real time.
package simtest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/sim"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// A Lab is a simulated fabric with a client on its first local port.
type Lab struct {
	*sim.Fabric
	Client *mad.Client
	t      testing.TB
}

// Tree returns an HDR tree of two spines and three leaves, with node001 to
// node012 on ports 1 to 4 and uplinks on ports 5 to 8. Each edit is a scenario's.
func Tree(t testing.TB, edits ...string) *Lab {
	t.Helper()
	return New(t, "fattree: {leaves: 3, spines: 2, hosts: 4, uplinks: 4}\nedits: ["+strings.TrimRight(strings.Join(edits, ","), ", ")+"]")
}

// New returns the lab of a scenario.
func New(t testing.TB, scenario string) *Lab {
	t.Helper()
	f, err := sim.Parse([]byte(scenario), "")
	if err != nil {
		t.Fatal(err)
	}
	return Attach(t, f)
}

// Attach returns the lab of f. Its client ends with the test.
func Attach(t testing.TB, f *sim.Fabric) *Lab {
	l := &Lab{f, mad.NewClient(f.Open(f.Local[0]), mad.Options{}), t}
	t.Cleanup(func() { _ = l.Client.Close() }) // the simulator's Close cannot fail
	return l
}

// At returns the first simulated port that a target matches.
func (l *Lab) At(target string) *discover.Port {
	l.t.Helper()
	ports, err := l.Find(target)
	if err != nil {
		l.t.Fatal(err)
	}
	return ports[0]
}

// Set makes a counter read n.
func (l *Lab) Set(target string, c pma.Counter, n uint64) {
	l.t.Helper()
	p := l.At(target)
	l.Change(func() { l.Count(p, c, n) })
}

// Recable plugs pairs of ports together. An empty second leaves the first unplugged.
func (l *Lab) Recable(pairs ...string) {
	l.t.Helper()
	l.Change(func() {
		for i := 0; i < len(pairs); i += 2 {
			if sim.Unplug(l.At(pairs[i])); pairs[i+1] != "" {
				sim.Plug(l.At(pairs[i]), l.At(pairs[i+1]), smp.Rate{Width: 4, Speed: smp.HDR})
			}
		}
	})
}

// Sweep discovers the fabric and reads it.
func (l *Lab) Sweep(opts sweep.Options) *sweep.Snapshot {
	l.t.Helper()
	s, err := l.TrySweep(opts)
	if err != nil {
		l.t.Fatal(err)
	}
	return s
}

// TrySweep is Sweep for a fabric whose local node may not answer.
func (l *Lab) TrySweep(opts sweep.Options) (*sweep.Snapshot, error) {
	f, err := discover.Walk(l.t.Context(), l.Client, discover.Options{OneCable: opts.Scope == sweep.LocalHost})
	if err != nil {
		return nil, err
	}
	s := sweep.Read(l.t.Context(), l.Client, f, opts)
	if s.Simulated = true; opts.Scope == sweep.LocalHost {
		s.Local = []mad.GUID{f.Start.Node.GUID}
	}
	return s, nil
}

// Thresholds parses text.
func Thresholds(t testing.TB, text string) *health.Thresholds {
	t.Helper()
	thresholds, err := health.ReadThresholds(strings.NewReader(text), "thresholds")
	if err != nil {
		t.Fatal(err)
	}
	return thresholds
}

// Lines returns each finding as "severity check: message".
func Lines(findings []health.Finding) (lines []string) {
	for _, f := range findings {
		lines = append(lines, fmt.Sprintf("%v %s: %s", f.Severity, f.Check, f.Message))
	}
	return lines
}

// A Fault is a counter planted above its built-in total limit.
type Fault struct {
	At      discover.PortID
	Counter pma.Counter
	Value   uint64
}

// Random returns a connected fabric of no particular shape, with parallel and
// loopback cables, mixed capabilities, harmless counts, and planted faults.
func Random(t testing.TB, r *rand.Rand) (*sim.Fabric, []Fault) {
	t.Helper()
	var nodes []*discover.Node
	var free []*discover.Port
	take := func() *discover.Port {
		i := r.IntN(len(free))
		p := free[i]
		free[i], free = free[len(free)-1], free[:len(free)-1]
		return p
	}
	rate := func() smp.Rate { return smp.Rate{Width: 4, Speed: smp.Speed(1 + r.IntN(int(smp.XDR)))} }
	add := func(kind smp.NodeType, ports int, name string) {
		n := &discover.Node{GUID: mad.GUID(r.Uint64()&^0xff | 0x100), Type: kind, NumPorts: mad.PortNum(ports), Description: name, Device: smp.Device{Vendor: 0x2c9, ID: 0xcf08}}
		if nodes = append(nodes, n); len(nodes) > 1 {
			sim.Plug(take(), n.AddPort(1), rate())
		}
		for port := 2; port <= ports; port++ {
			free = append(free, n.AddPort(mad.PortNum(port)))
		}
	}
	for i := range 1 + r.IntN(5) {
		add(smp.Switch, 6+r.IntN(5), fmt.Sprint("switch", i))
	}
	for i := range 1 + r.IntN(len(free)/2) {
		add(smp.CA, 1, fmt.Sprintf("host%d mlx5_0", i))
	}
	for range r.IntN(len(free)/2 + 1) {
		sim.Plug(take(), take(), rate())
	}
	f, err := sim.New(discover.NewFabric(nodes))
	if err != nil {
		t.Fatal(err)
	}
	for _, n := range f.Graph.Nodes {
		f.Node(n).Capabilities &^= pma.Capabilities(r.Uint64() & r.Uint64())
	}
	var faults []Fault
	for p := range f.Graph.Ports() {
		switch c := []pma.Counter{pma.SymbolErrorCounter, pma.PortRcvErrors, pma.LinkErrorRecoveryCounter}[r.IntN(3)]; {
		case p.Peer == nil:
		case r.IntN(12) == 0:
			faults = append(faults, Fault{p.ID(), c, 11 + r.Uint64N(200)})
			f.Count(p, c, faults[len(faults)-1].Value)
		case r.IntN(20) == 0:
			f.Count(p, c, r.Uint64N(11))
		case r.IntN(4) == 0:
			f.Count(p, pma.PortXmitWait, r.Uint64N(1<<33))
		}
	}
	return f, faults
}

// Qualify judges s as a qualification does.
func Qualify(s *sweep.Snapshot, t *health.Thresholds) health.Verdict {
	return health.Examine(context.Background(), s, t, health.Qualifying).Verdict(nil)
}
