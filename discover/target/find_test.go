package target

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// modern has nodes with GUIDs from 1: NDR switches, the ASICs of two XDR switches, a director's chips and hosts.
func modern(t testing.TB) *discover.Fabric {
	var b discover.Builder
	add := func(kind smp.NodeType, device uint16, ports mad.PortNum, system mad.GUID, descriptions ...string) {
		for _, description := range descriptions {
			n, err := b.AddNode(discover.Node{
				GUID: mad.GUID(b.Len() + 1), SystemGUID: system, Type: kind, NumPorts: ports,
				Device: smp.Device{Vendor: 0x2c9, ID: device}, Description: description,
			})
			if err != nil {
				t.Fatal(err)
			}
			for number := range ports {
				n.AddPort(number + 1)
			}
		}
	}
	add(smp.Switch, 0xd2f2, 65, 0, "MF0;leaf01:MQM9700/U1")
	add(smp.Switch, 0xd2f2, 129, 0, "MF0;split:MQM9700/U1")
	add(smp.Switch, 0xd2f4, 149, 0xa0, "MF0;xdr:Q3400_RA/U1", "MF0;xdr:Q3400_RA/U2")
	add(smp.Switch, 0xd2f4, 149, 0xb0, "Quantum-3 Mellanox Technologies", "Quantum-3 Mellanox Technologies")
	add(smp.Switch, 0xd2f0, 41, 0, "MF0;core:MCS8500/L01/U1", "MF0;core:MCS8500/L01/U2")
	add(smp.CA, 0x1021, 1, 0, "n1 mlx5_0", "n1 mlx5_1", "n2 ib0", "n3.east.example mlx5_0", "localhost mlx5_0", "localhost mlx5_0")
	f, err := b.Fabric()
	if err != nil {
		t.Fatal(err)
	}
	NameMap{6: "mapped"}.Apply(f)
	return f
}

// describe gives each term's matches, or its text in quotes if it has none.
func describe(terms []Term) string {
	var texts []string
	for _, term := range terms {
		var matches []string
		for _, m := range term.Matches {
			text := fmt.Sprint(uint64(m.Node.GUID))
			if m.Port != nil {
				text += fmt.Sprint("/", m.Port.Number)
			}
			matches = append(matches, text)
		}
		if matches == nil {
			matches = []string{"'" + term.Text + "'"}
		}
		texts = append(texts, strings.Join(matches, " "))
	}
	return strings.Join(texts, "|")
}

func checkFinds(t *testing.T, wanted map[string]string) {
	t.Helper()
	x := NewIndex(modern(t))
	for target, want := range wanted {
		if terms, err := x.Find(target); err != nil || describe(terms) != want {
			t.Errorf("%q: %s, %v; want %s", target, describe(terms), err, want)
		}
	}
}

func TestLabelsAreTargets(t *testing.T) {
	checkFinds(t, map[string]string{
		"leaf01/1/18/1": "1/35", "leaf01/35": "1/35", "0x1/1/32/2": "1/64", "MF0;leaf01:MQM9700/U1/1/1/2": "1/2",
		"leaf01/1/[1-2]/1": "1/1|1/3", "l*/1/18/2": "1/36", "split/1/18/1/2": "2/70", "split/1/18/1": "2/69 2/70",
		"leaf01/1/33/1": "'leaf01/1/33/1'", "leaf01/1/18": "'leaf01/1/18'", "leaf01/": "'leaf01/'", "xdr/1/1/1": "'xdr/1/1/1'",
	})
}

func TestASICsAreOneSwitch(t *testing.T) {
	checkFinds(t, map[string]string{
		"xdr": "3 4", "xdr/7": "3/7 4/7", "0xa0": "3 4", "xdr/U2": "4", "xdr/u2/7": "4/7", "0x3": "3",
		"mapped": "5 6", "mapped.example/1": "5/1 6/1", "core": "7 8", "core/L01/U2/20": "8/20", "localhost mlx5_0 (00000e)": "14",
	})
	f := modern(t)
	x := NewIndex(f)
	var shortest []string
	for _, n := range f.Nodes[:8] {
		shortest = append(shortest, strings.Replace(x.Shortest(n), "000000000000000", "", 1))
	}
	if got := strings.Join(shortest, " "); got != "leaf01 split xdr/U1 xdr/U2 0x5 0x6 core/L01/U1 core/L01/U2" {
		t.Error(got)
	}
}

func TestWhiteSpaceSeparatesWhatIsNoName(t *testing.T) {
	checkFinds(t, map[string]string{
		"n1 n2": "9 10|11", "n[1-2]  n9": "9 10|11|'n9'", "n1\r\nn2\tleaf01/3\n": "9 10|11|1/3", "n[1, 2] ,n3": "9 10|11|12",
		"n1\u00a0n2": "9 10|11", "n1 mlx5_1": "10", "n[1,9] mlx5_0": "9|'n9 mlx5_0'", "n1 mlx5_1 n2 ib0": "10|11",
		"n9 mlx5_7": "'n9 mlx5_7'", "n9 ib0": "'n9 ib0'", "n1 mlx5_0/1 n2": "9/1|11", "n9 l*1": "'n9'|1",
		"* mlx5_1": "10", "* storage": "'* storage'", "*2 *:mlx5_1": "4 8 11|10", "localhost n2": "'localhost'|11",
		"Quantum-3 Mellanox Technologies": "5 6", "Quantum Mellanox Technologies": "'Quantum Mellanox Technologies'",
	})
}

func TestDomains(t *testing.T) {
	checkFinds(t, map[string]string{
		"n1.east.example": "9 10", "N1.east.example.:mlx5_1": "10", "n1.example mlx5_0": "9", "n[1-2].example/1": "9/1 10/1|11/1",
		"n3": "12", "n3:mlx5_0": "12", "n3.east.example.org": "12", "n3.west.example": "'n3.west.example'",
	})
}

func TestFactoryDescriptionsAreNoNames(t *testing.T) {
	for description, want := range map[string]string{
		"MT25408 ConnectX": "", "mt25408": "", "ConnectX4 x": "", "connectx-5": "", "ISR9024D": "", "localhost.localdomain mlx5_0": "", "QLogic HCA": "",
		"mt254 mlx5_0": "mt254", "mt254089 mlx5_0": "mt254089", "israel mlx5_0": "israel", "isr": "isr", "voltaire2 HCA-1": "voltaire2",
	} {
		if got := (&discover.Node{Type: smp.CA, Description: description}).ShortName(); got != want {
			t.Errorf("%s: %q", description, got)
		}
	}
}

func hosts(count int) *discover.Fabric {
	var nodes []*discover.Node
	for i := range count {
		nodes = append(nodes, &discover.Node{GUID: mad.GUID(i + 1), Type: smp.CA, Description: fmt.Sprintf("né%d mlx5_%d", i/4, i%4)})
	}
	return discover.NewFabric(nodes)
}

func TestPatternsAgreeWithRegularExpressions(t *testing.T) {
	x := NewIndex(hosts(400))
	parts := []string{"*", "*", "*", "?", "n", "né", "1", "2", "17", ":mlx5_", "_3"}
	toRegexp := strings.NewReplacer("*", ".*", "?", ".")
	r := rand.New(rand.NewPCG(1, 2))
	matched := 0
	for range 600 {
		pattern := ""
		for range 1 + r.IntN(5) {
			pattern += parts[r.IntN(len(parts))]
		}
		expression := regexp.MustCompile("^" + toRegexp.Replace(pattern) + "$")
		var want []*discover.Node
		for name, nodes := range x.byName {
			if expression.MatchString(name) {
				want = append(want, nodes...)
			}
		}
		if got := x.patterns().matching(pattern); !slices.Equal(got, inOrder(want)) {
			t.Errorf("%s matches %d nodes, want %d", pattern, len(got), len(inOrder(want)))
		}
		matched += min(len(want), 1)
	}
	if matched < 100 {
		t.Errorf("only %d patterns matched anything", matched)
	}
}

func BenchmarkPatterns(b *testing.B) {
	f := hosts(10_000)
	for b.Loop() {
		x := NewIndex(f)
		for i := range 10_000 {
			if _, err := x.Find(fmt.Sprintf("n*%d", i)); err != nil {
				b.Fatal(err)
			}
		}
	}
}

func BenchmarkNewIndex(b *testing.B) {
	f := hosts(10_000)
	for b.Loop() {
		NewIndex(f)
	}
}
