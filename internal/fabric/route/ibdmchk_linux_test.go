package route_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/fabric/route"
	"github.com/ibsweep/ibsweep/internal/testenv"
	"github.com/ibsweep/ibsweep/internal/wire/ibsim"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// A managed fabric is a sketch under ibsim, routed by OpenSM.
type managed struct {
	*testenv.Ibsim
	t    *testing.T
	host string
}

// simulate gives OpenSM's engines the sketch's first switches as their roots.
func simulate(t *testing.T, s *sketch, roots int) managed {
	var net, guids strings.Builder
	var host string
	for i, n := range s.nodes {
		if n.Type == smp.Switch {
			fmt.Fprintf(&net, "switchguid=%#x\nSwitch %d %q\n", uint64(n.GUID<<8), n.NumPorts, n.Description)
		} else {
			fmt.Fprintf(&net, "caguid=%#x\nHca %d %q\n", uint64(n.GUID<<8), n.NumPorts, n.Description)
			host = n.Description
		}
		for _, p := range n.Ports {
			fmt.Fprintf(&net, "[%d] %q[%d]\n", p.Number, p.Peer.Node.Description, p.Peer.Number)
		}
		if net.WriteString("\n"); i < roots {
			fmt.Fprintf(&guids, "%#x\n", uint64(n.GUID<<8))
		}
	}
	path := filepath.Join(t.TempDir(), "fabric.net")
	write(t, path, net.String())
	m := managed{testenv.StartIbsim(t, path), t, host}
	write(t, filepath.Join(m.Dir, "roots"), guids.String())
	return m
}

func write(t *testing.T, path, text string) {
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// route reports whether the engine coped, since one that does not gives way to minhop.
func (m managed) route(engine string, options ...string) bool {
	// These flags of the log make OpenSM dump its tables.
	return strings.Contains(m.Manage(m.host, append(options, "-D", "0x43", "-R", engine)...), engine+" tables configured")
}

func (m managed) sweep() (*sweep.Snapshot, health.Verdict) {
	transport, err := ibsim.Dial(m.Socket, m.host)
	if err != nil {
		m.t.Fatal(err)
	}
	client := mad.NewClient(transport, mad.Options{})
	defer client.Close()
	f, err := discover.Walk(m.t.Context(), client, discover.Options{})
	if err != nil {
		m.t.Fatal(err)
	}
	s := sweep.Read(m.t.Context(), client, f, sweep.Options{NoCounters: true, Sections: []sweep.Section{sweep.SectionRoutes}})
	return s, health.Judge(s, nil)
}

// dumped returns the tables that OpenSM says it wrote.
func (m managed) dumped(f *discover.Fabric) routed {
	text, err := os.ReadFile(filepath.Join(m.Dir, "opensm-lfts.dump"))
	if err != nil {
		m.t.Fatal(err)
	}
	r := routed{Fabric: f, entries: map[*discover.Node][]byte{}}
	var n *discover.Node
	for _, match := range regexp.MustCompile(`(?m)^Unicast.* guid (0x\w+)|^(0x\w+) 0*(\d+)`).FindAllStringSubmatch(string(text), -1) {
		if match[1] != "" {
			n = f.Node(mad.GUID(m.number(match[1])))
			r.entries[n] = bytes.Repeat([]byte{255}, 4096)
		} else {
			r.entries[n][m.number(match[2])] = byte(m.number(match[3]))
		}
	}
	return r
}

// load has OpenSM write the tables, so that ibdmchk finds them in its dumps.
func (m managed) load(f routed) {
	var text strings.Builder
	for n, entries := range f.entries {
		fmt.Fprintf(&text, "Unicast lids [0-%d] of switch Lid %d guid 0x%016x ('%s'):\n", len(entries), n.Ports[0].LID, uint64(n.GUID), n.Description)
		for lid, port := range entries {
			if port != 255 {
				fmt.Fprintf(&text, "0x%04x %03d\n", lid, port)
			}
		}
	}
	write(m.t, filepath.Join(m.Dir, "planted"), text.String())
	if !m.route("file", "-U", "planted") {
		m.t.Fatal("OpenSM did not load the tables")
	}
}

func (m managed) number(text string) int {
	n, err := strconv.ParseInt(text, 0, 64)
	if err != nil {
		m.t.Fatal(err)
	}
	return int(n)
}

// ibdmchk returns that program's view of OpenSM's dumps. It looks for a credit loop only if no path is missing.
func (m managed) ibdmchk() tally {
	cmd := exec.CommandContext(m.t.Context(), testenv.Program(m.t, "ibdmchk"), "-s", "opensm-subnet.lst", "-f", "opensm.fdbs", "-m", "opensm.mcfdbs")
	cmd.Dir = m.Dir
	out, _ := cmd.CombinedOutput() // it crashes after any verdict
	find := func(pattern string) []string { return regexp.MustCompile(pattern).FindStringSubmatch(string(out)) }
	t := tally{Hops: map[int]int{}, CreditLoop: find(`credit loops in routing`) != nil}
	histogram := find(`(?s)LFT ROUTE HOP HISTOGRAM.*?HOPS NUM-CA-CA-PAIRS\n([\d\s]*)`)
	switch missing, scanned := find(`Found (\d+) missing paths out of:(\d+)`), find(`Scanned:(\d+) CA to CA paths`); {
	case histogram != nil && missing != nil:
		t.Broken, t.Pairs = m.number(missing[1]), m.number(missing[2])
	case histogram != nil && scanned != nil && (t.CreditLoop || find(`no credit loops found`) != nil):
		t.Pairs = m.number(scanned[1])
	default:
		m.t.Fatalf("ibdmchk gave no verdict:\n%s", out)
	}
	for row := range slices.Chunk(strings.Fields(histogram[1]), 2) {
		t.Hops[m.number(row[0])] = m.number(row[1])
	}
	return t
}

// agree compares a sweep's verdict with ibdmchk's and the walk of each pair, and returns the reasons of its findings.
func (m managed) agree() string {
	s, v := m.sweep()
	want, reasons := m.ibdmchk(), reasonsOf(v)
	if got := v.Routing; got == nil || got.Pairs != want.Pairs || got.Broken != want.Broken || !maps.Equal(got.Hops, want.Hops) ||
		want.Broken == 0 && strings.Contains(reasons, "credit-loop") != want.CreditLoop {
		m.t.Fatalf("found %q in %+v, and ibdmchk %+v", reasons, got, want)
	}
	m.verify(s)
	return reasons
}

func (m managed) verify(s *sweep.Snapshot) {
	m.dumped(s.Fabric).verify(m.t, route.Question{Adapters: adaptersOf(s.Fabric), Local: s.Fabric.Start}, s.Routing)
}

func reasonsOf(v health.Verdict) string {
	var reasons []string
	for _, f := range v.Findings {
		if f.Check == "route" {
			reasons = append(reasons, string(f.Reason))
		}
	}
	return strings.Join(reasons, " ")
}

func TestEnginesAsIbdmchkSeesThem(t *testing.T) {
	const loop = "credit-loop"
	for name, tc := range map[string]struct {
		fabric  *sketch
		roots   int
		engines map[string]string
	}{
		// lash and dfsssp break their loops with service levels, which neither program is told of.
		"ring":            {ring(5), 1, map[string]string{"minhop": loop, "updn": "", "dnup": loop, "lash": loop, "dfsssp": loop, "nue": ""}},
		"two levels":      {twoLevels(3, 6, 1, 3), 3, map[string]string{"minhop": "", "updn": "", "ftree": "", "dnup": ""}},
		"parallel cables": {twoLevels(2, 3, 2, 4), 2, map[string]string{"updn": "", "ftree": ""}},
		"three levels":    {threeLevels(4, 3), 9, map[string]string{"minhop": "", "updn": "", "ftree": ""}},
		"two ports":       {twoPorts(), 2, map[string]string{"minhop": "", "updn": ""}},
		"torus":           {torus(3, 5), 1, map[string]string{"minhop": loop, "updn": "", "nue": ""}},
		// Here even OpenSM's updn leaves a loop.
		"irregular": {irregular(rand.New(rand.NewPCG(2, 0)), 20), 1, map[string]string{"minhop": loop, "updn": loop}},
	} {
		for engine, want := range tc.engines {
			t.Run(name+"/"+engine, func(t *testing.T) {
				t.Parallel()
				m := simulate(t, tc.fabric, tc.roots)
				if !m.route(engine, "--qos", "--root_guid_file", "roots") {
					t.Fatal("the engine gave up")
				}
				if got := m.agree(); got != want {
					t.Errorf("found %q, want %q", got, want)
				}
			})
		}
	}
}

func TestPlantedFaultsAsIbdmchkSeesThem(t *testing.T) {
	for want, plant := range map[string]func(f routed, to *discover.Port){
		"no-entry": func(f routed, to *discover.Port) { f.entries[to.Peer.Node][to.LID] = 255 },
		"loop":     func(f routed, to *discover.Port) { f.entries[to.Peer.Node][to.LID] = 1 }, // up to a spine
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			m := simulate(t, twoLevels(2, 4, 1, 3), 2)
			m.route("minhop")
			s, _ := m.sweep()
			f := m.dumped(s.Fabric)
			plant(f, adaptersOf(s.Fabric)[0])
			m.load(f)
			if got := m.agree(); got != want {
				t.Errorf("found %q, want %q", got, want)
			}
		})
	}
}

// ibdmchk gives up on ports with several LIDs.
func TestSeveralLIDsUnderOpenSM(t *testing.T) {
	for _, lmc := range []int{1, 2} {
		m := simulate(t, torus(3, 4), 1)
		m.route("minhop", "--lmc", fmt.Sprint(lmc))
		s, v := m.sweep()
		if int(s.Fabric.Start.LMC) != lmc || v.Routing.Pairs != 12*11 {
			t.Errorf("LMC %d, want %d: %+v", s.Fabric.Start.LMC, lmc, v.Routing)
		}
		m.verify(s)
	}
}
