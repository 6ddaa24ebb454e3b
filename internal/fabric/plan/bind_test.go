package plan_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/fabric/plan"
	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// bind takes rows of "device,port,device,port", as if they were below the header of p.csv.
func bind(t testing.TB, f *discover.Fabric, rows string) *plan.Binding {
	t.Helper()
	var p plan.Plan
	for i, row := range strings.Split(strings.TrimSpace(rows), "\n") {
		c := strings.Split(row, ",")
		p.Cables = append(p.Cables, plan.Cable{From: plan.End{Device: c[0], Port: c[1]}, To: plan.End{Device: c[2], Port: c[3]}, Source: "p.csv", Line: i + 2})
	}
	b, err := p.Bind(f)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func rails(t *testing.T, edits ...string) *discover.Fabric {
	return simtest.Rails(t, edits...).Sweep(sweep.Options{}).Fabric
}

// hostRows plans the first unit's 32 host cables, with the plan's word for each rail.
func hostRows(word func(rail int) string) string {
	var rows strings.Builder
	for i := range 32 {
		fmt.Fprintf(&rows, "gpu%03d,%s,leaf%02d,%d\n", i/4+1, word(i%4), i%4+1, i/4+1)
	}
	return rows.String()
}

func TestWaysToWriteACable(t *testing.T) {
	f := rails(t)
	for _, row := range []string{
		"gpu005,mlx5_2,leaf03,5", "LEAF03,Port 5,GPU005,MLX5_2", "gpu005,gpu005 mlx5_2,leaf03,1/3/1", "gpu005,mlx5_2/1,leaf03,3/1",
		"gpu005 mlx5_2,1,leaf03,IB1/3/1", "gpu005:mlx5_2,,leaf03,sw3p1", "gpu005.example.org,mlx5_2 P1,leaf03,5.0",
		"gpu005,mlx5_2,MF0;leaf03:MQM9700/U1,01/03/01", "leaf03,33,spine01,port 5 (1/3/1)",
	} {
		if b := bind(t, f, row); b.Tally.AsPlanned != 1 {
			t.Errorf("%s is not as planned: %v", row, b.Problems)
		}
	}
	for _, row := range []string{"gpu005,mlx5_1,leaf03,5", "gpu005,mlx5_7,leaf03,5", "gpu005,mlx5_2,leaf03,1/3/2", "gpu*,mlx5_2,leaf03,5"} {
		if b := bind(t, f, row); b.Tally.AsPlanned != 0 || b.Problems != nil {
			t.Errorf("%s: %+v, %v", row, b.Tally, b.Problems)
		}
	}
}

func TestLabelsOfEachModel(t *testing.T) {
	for _, tc := range []struct {
		device uint16
		ports  mad.PortNum
		labels []string // of port 5
	}{
		{0xd2f0, 41, []string{"1/5"}},
		{0xd2f0, 81, []string{"3/1", "1/3/1", "1/3"}},
		{0xd2f2, 129, []string{"1/2/1/1", "1/2/1", "2/1"}},
	} {
		f := rails(t)
		for _, n := range f.Nodes {
			if n.Type == smp.Switch {
				n.Device.ID, n.NumPorts = tc.device, tc.ports
			}
		}
		for _, label := range tc.labels {
			if b := bind(t, f, "gpu005,mlx5_2,leaf03,"+label); b.Tally.AsPlanned != 1 {
				t.Errorf("%s is not port 5 of %d: %v", label, tc.ports, b.Problems)
			}
		}
	}
}

func TestRowsThatAreLeftOut(t *testing.T) {
	const good = "gpu001,mlx5_0,leaf01,1\nleaf01,1/1/1,gpu001,mlx5_0\n"
	f := rails(t, "{match: 'leaf07,leaf08', description: twin}")
	for rows, want := range map[string]string{
		"gpu002,mlx5_0,leaf01,2\ngpu003,mlx5_0,leaf01,1/1/2": "rows that contradict each other are left out (p.csv lines 4, 5): they use leaf01 port 1/1/2 more than once",
		"off,mlx5_0,leaf01,20\noff,MLX5_0/1,leaf01,21":       "rows that contradict each other are left out (p.csv lines 4, 5)",
		"gpu002,mlx5_0,leaf01,99":                            `(p.csv line 4): leaf01 has no port "99"`,
		"gpu002,mlx5_0,leaf01,1/1/2002":                      "a spreadsheet has made a date",
		"gpu002,,leaf01,2":                                   "gpu002 has 4 adapters, and the row does not say which",
		"gpu002,,leaf01,":                                    "(p.csv line 4): no port is given for gpu002 or leaf01",
		"twin,33,spine01,13\ntwin,34,spine01,15":             "the plan's twin fits 2 nodes, so its rows are left out (p.csv lines 4, 5)",
	} {
		b, lost := bind(t, f, good+rows), strings.Count(rows, "\n")+1
		if len(b.Problems) != 1 || !strings.Contains(b.Problems[0].Message, want) {
			t.Errorf("%q: %v", rows, b.Problems)
		}
		if b.Tally != (plan.Tally{Cables: 2 + lost, AsPlanned: 2, Distinct: 1 + lost, DistinctAsPlanned: 1}) {
			t.Errorf("%q: %+v", rows, b.Tally)
		}
	}
}

func TestFactoryNamedSwitches(t *testing.T) {
	const factory = "{match: 'leaf0[1-3]', description: Quantum-2 Mellanox Technologies}, {match: leaf04, description: 'MF0;switch-0a1b2c:MQM9700/U1'}"
	rows := hostRows(func(rail int) string { return fmt.Sprint("mlx5_", rail) })
	if b := bind(t, rails(t, "{match: 'gpu005:mlx5_2', plug: leaf02/20}", factory), rows); b.Tally.AsPlanned != 31 || !strings.Contains(b.Notes[0], "leaf04 is 0x") {
		t.Errorf("%+v, %q", b.Tally, b.Notes)
	}
	for name, rows := range map[string]string{
		"its neighbours disagree":   "gpu001,mlx5_0,x,1\ngpu002,mlx5_1,x,2",
		"it has a name of its own":  "gpu009,mlx5_0,x,1\ngpu010,mlx5_0,x,2",
		"one cable on another port": "gpu001,mlx5_0,x,7",
	} {
		if b := bind(t, rails(t, factory), rows); b.Tally.AsPlanned != 0 || b.Notes != nil {
			t.Errorf("a switch was recognised though %s: %q", name, b.Notes)
		}
	}
}

func TestNamesFollowTheCables(t *testing.T) {
	rows := hostRows(func(rail int) string { return fmt.Sprint("mlx5_", rail) })
	for name, tc := range map[string]struct {
		edits     string
		displaced int
		asPlanned int
	}{
		"two names exchanged":   {"{match: leaf02, description: leaf03}, {match: leaf03, description: leaf02}", 2, 16},
		"the name is elsewhere": {"{match: leaf02, description: x}, {match: leaf07, description: leaf02}", 1, 24},
		"two cables moved":      {"{match: 'gpu002:mlx5_0', plug: leaf05/2}, {match: 'gpu003:mlx5_0', plug: leaf05/3}", 0, 30},
	} {
		if b := bind(t, rails(t, tc.edits), rows); len(b.Displacements) != tc.displaced || b.Tally.AsPlanned != tc.asPlanned {
			t.Errorf("%s: %d displaced, %+v", name, len(b.Displacements), b.Tally)
		}
	}
}

func TestHostPortsByOtherNames(t *testing.T) {
	crossed := rails(t, "{match: 'gpu005:mlx5_0', plug: leaf02/5}", "{match: 'gpu005:mlx5_1', plug: leaf01/5}")
	for _, prefix := range []string{"", "rail", "HCA-"} {
		b := bind(t, crossed, hostRows(func(rail int) string { return fmt.Sprint(prefix, rail+1) }))
		if b.Tally.AsPlanned != 30 || len(b.Notes) != 1 || !strings.Contains(b.Notes[0], prefix+"3 is mlx5_2") {
			t.Errorf("%q: %+v, %q", prefix, b.Tally, b.Notes)
		}
	}
}

func TestPlanesAreOneCable(t *testing.T) {
	f := simtest.New(t, "fattree: {leaves: 2, spines: 1, hosts: 2, uplinks: 1, planes: 4}").Sweep(sweep.Options{}).Fabric
	b := bind(t, f, "node002,mlx5_0,leaf01,2\nleaf01,sw2p1,spine01,SW1P1")
	links := 0
	for range b.Fabric.Links() {
		links++
	}
	if b.Tally.AsPlanned != 2 || links != 8 {
		t.Errorf("%+v with %d links, %v", b.Tally, links, b.Problems)
	}
}

func TestNearestName(t *testing.T) {
	for row, want := range map[string]string{
		"gpu05,mlx5_2,leaf03,5":    "gpu005",
		"gpu005,mlx5_2,laef03,5":   "leaf03",
		"gpu0016,mlx5_2,leaf03,20": "gpu016",
		"login1,mlx5_2,leaf03,5":   "",
	} {
		b, got := bind(t, rails(t), row), "no absent node"
		for _, n := range b.Fabric.Nodes {
			if absent := b.Absent(n); absent != nil {
				got = absent.Nearest
			}
		}
		if got != want {
			t.Errorf("%s: nearest %q, want %q", row, got, want)
		}
	}
}

func TestUnreadableCellsAreNoMissingDevices(t *testing.T) {
	f := rails(t)
	for _, end := range []plan.End{
		{Device: "#N/A"}, {Device: "#REF!"}, {Device: "#NV"}, {Device: "#¿NOMBRE?"}, {Device: "#DIV/0!"}, {Device: "Err:502"}, {Device: "####"},
		{Device: "=A2"}, {Device: "0"}, {Device: "gpu?001"}, {Device: "gpu001", Port: "#N/A"}, {Device: "gpu001Â", Guessed: true},
	} {
		end.Port = cmp.Or(end.Port, "mlx5_0")
		p := plan.Plan{Cables: []plan.Cable{{From: end, To: plan.End{Device: "leaf01", Port: "1"}, Source: "p.csv", Line: 7}}}
		b, err := p.Bind(f)
		if err != nil {
			t.Fatal(err)
		}
		if len(b.Problems) != 1 || !strings.Contains(b.Problems[0].Message, "cannot be read are left out (p.csv line 7)") || len(b.Fabric.Nodes) != 0 {
			t.Errorf("%v: %v, with %d nodes", end, b.Problems, len(b.Fabric.Nodes))
		}
	}
}
