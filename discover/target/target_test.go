package target

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/testenv"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// fabric has nodes with GUIDs from 1. Port p of adapter n has GUID 0xn0p and LID 10n+p.
func fabric() *discover.Fabric {
	var nodes []*discover.Node
	for i, description := range []string{
		"MF0;leaf-01:MQM8700/U1", "Quantum Mellanox Technologies",
		"node01 mlx5_0", "node01 mlx5_1", "node02.example.org HCA-1", "MT4123 ConnectX6 Mellanox Technologies",
		"0x1", "odd[1],name/2", "$(reboot) mlx5_0",
	} {
		n := &discover.Node{GUID: mad.GUID(i + 1), Type: smp.CA, Description: description}
		for number := range mad.PortNum(3) {
			if i < 2 {
				n.Type, n.AddPort(number).GUID, n.AddPort(number).Address = smp.Switch, n.GUID, smp.Address{LID: mad.LID(100 * (i + 1)), LMC: 1}
			} else if number == 1 || number == 2 && i == 4 {
				n.AddPort(number).GUID, n.AddPort(number).LID = n.GUID<<8|mad.GUID(number), mad.LID(10*(i+1))+mad.LID(number)
			}
		}
		nodes = append(nodes, n)
	}
	nodes[5].Ports[0].GUID, nodes[5].Ports[0].LID = 0, 0xffff
	f := discover.NewFabric(nodes)
	NameMap{2: "spine-a"}.Apply(f)
	return f
}

func TestFind(t *testing.T) {
	x := NewIndex(fabric())
	// Terms are parted by |.
	for target, want := range map[string]string{
		"0x1": "1", "0X0000000000000003": "3", "0x301": "3", "0x502": "5/2", "0x1/2": "1/2", "0x0": "",
		"lid:100": "1", "LID:101/2": "1/2", "lid:102": "", "lid:0x34": "5/2", "lid:0": "", "lid:65535": "",
		"leaf-01": "1", " LEAF-01/2 ": "1/2", "leaf-01/9": "", "MF0;leaf-01:MQM8700/U1": "1", "MF0;leaf-01:MQM8700/U1/1": "1/1",
		"spine-a": "2", "Quantum Mellanox Technologies": "2", "Quantum": "", "MT4123": "",
		"node01": "3 4", "node01:mlx5_1": "4", "node01 mlx5_0": "3", "node01/1": "3/1 4/1", "node02": "5", "node02.example.org": "5",
		"node[01-03]": "3 4|5|", "node0[1,2]/2": "|5/2", "leaf-01,spine-a": "1|2", "node[1-2]": "|",
		"node*": "3 4 5", "node0?": "3 4 5", "*:mlx5_0": "3", "leaf*/2": "1/2", "node.1": "", "l*,s*": "1|2", "odd[1],name/2": "8",
	} {
		terms, err := x.Find(target)
		var got []string
		for _, term := range terms {
			var matches []string
			for _, m := range term.Matches {
				if matches = append(matches, fmt.Sprint(uint64(m.Node.GUID))); m.Port != nil {
					matches[len(matches)-1] += fmt.Sprint("/", m.Port.Number)
				}
			}
			got = append(got, strings.Join(matches, " "))
		}
		if err != nil || strings.Join(got, "|") != want {
			t.Errorf("%s: %q, %v; want %s", target, got, err, want)
		}
	}
}

func TestRefusedTargets(t *testing.T) {
	x := NewIndex(fabric())
	for target, want := range map[string]string{
		"": "names nothing", ",": "names nothing", "a[1": "[ without its ]", "a1]": "] without its [",
		"a[3-1]": "rising range", "a[]": "rising range", "a[x]": "rising range",
		"a[1-1000000000]": "more than 100000 names", "a[1-1000][1-1000][1-1000]": "more than 100000 names",
		"a[1-60000],b[1-60000]": "more than 100000 names", "a[0-9223372036854775807]": "more than 100000 names",
		strings.Repeat("a", 1<<20) + "[1-99]": "more than 100000 names", "a[1-2000]*": "1000 wildcard patterns",
	} {
		if _, err := x.Find(target); !strings.Contains(fmt.Sprint(err), want) || len(err.Error()) > 200 {
			t.Errorf("%.40s: %.300v, want %s", target, err, want)
		}
	}
}

func TestShortNames(t *testing.T) {
	f := fabric()
	var short, shortest []string
	for _, n := range f.Nodes {
		short, shortest = append(short, n.ShortName()), append(shortest, strings.Replace(NewIndex(f).Shortest(n), "000000000000000", "", 1))
	}
	if got := strings.Join(short, "|"); got != "leaf-01|spine-a|node01|node01|node02.example.org||0x1||" {
		t.Error(got)
	}
	if got := strings.Join(shortest, "|"); got != "leaf-01|spine-a|node01:mlx5_0|node01:mlx5_1|node02.example.org|0x6|0x7|0x8|0x9" {
		t.Error(got)
	}
	for term, want := range map[string]string{"node01:mlx5_0": "node01", "node01/2": "", "node01": "node01", "0x1/2": "", "lid:3": "", "node*": ""} {
		if got := HostOf(term); got != want {
			t.Errorf("HostOf(%s) = %q", term, got)
		}
	}
}

func checkBothWays(t *testing.T, names []string) {
	list := Hostlist(names)
	got, err := expand(list)
	slices.Sort(got)
	if want := slices.Compact(slices.Sorted(slices.Values(names))); err != nil || !slices.Equal(got, want) {
		t.Errorf("%q became %s and then %q: %v", names, list, got, err)
	}
}

func TestHostlist(t *testing.T) {
	for names, want := range map[string]string{
		"": "", "gpu03 gpu01 login1 gpu02 gpu07 gpu01": "gpu[01-03,07],login1", "n9 n10 n11": "n[9-11]", "n099 n100": "n[099-100]",
		"n n1 n01 n2": "n,n[1-2,01]", "r1n1 r1n2 r2n1": "r1n[1-2],r2n1",
		"n00000000000000000001 n00000000000000000002": "n00000000000000000001,n00000000000000000002",
	} {
		if got := Hostlist(strings.Fields(names)); got != want {
			t.Errorf("%s: %s, want %s", names, got, want)
		}
		checkBothWays(t, strings.Fields(names))
	}
	r := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		var names []string
		for range r.IntN(40) {
			names = append(names, fmt.Sprintf("%s%0*d", []string{"a", "a-", "r1n"}[r.IntN(3)], r.IntN(4), []int{0, 90}[r.IntN(2)]+r.IntN(15)))
		}
		checkBothWays(t, names)
	}
}

func FuzzHostlist(f *testing.F) {
	f.Add("gpu[01-03,7]x[9-11],login1")
	f.Fuzz(func(t *testing.T, list string) {
		if names, err := expand(list); err == nil && len(names) < 2000 {
			checkBothWays(t, names)
		}
	})
}

func FuzzFind(f *testing.F) {
	for _, target := range []string{"node[01-02]:mlx5_?/1", "lid:0x64/2,0x301", "*"} {
		f.Add(target, "node03 mlx5_0")
	}
	f.Fuzz(func(t *testing.T, target, description string) {
		g := fabric()
		n := g.Nodes[3]
		n.Description = smp.Printable(description)
		x := NewIndex(g)
		if terms, err := x.Find(target); (err == nil) == (len(terms) == 0) {
			t.Errorf("%v, %v", terms, err)
		}
		// No description keeps a node from being picked alone.
		for _, n := range g.Nodes {
			if terms, err := x.Find(x.Shortest(n)); err != nil || len(terms) != 1 || !slices.Equal(terms[0].Matches, []Match{{Node: n}}) {
				t.Errorf("%s finds %v, %v", x.Shortest(n), terms, err)
			}
		}
	})
}

func TestNameMap(t *testing.T) {
	for text, want := range map[string]string{
		"# names\n0x1 \"a b\" # c\n  0X2\tplain name # c\n0x1 \"second\"\n0x3 # none\n4\"d\"": "1=a b|2=plain name|4=d",
		"\ufeff0x1 \"a\"\r\n\r\n0x2 b\r\n": "1=a|2=b",
		"0x1 \"a\x1b[2J\"":                 "1=a [2J",
		"\nleaf01 0x1":                     `m:2: "leaf01" is not a GUID`,
		"# names\r0x1 a\r0x2 b":            "1=a|2=b",
		"0x1 \x00\n0x1 a":                  "1=a",
		"0x1,a":                            `m:1: "0x1,a" is not a GUID`,
		"0000000000100000 a":               `m:1: "0000000000100000" is not a GUID`,
		"0x12345678901234567 a":            `m:1: "0x12345678901234567" is not a GUID`,
		strings.Repeat("\n", maxNameMap+1): "m: larger than the limit of 16 MB",
	} {
		m, err := ReadNameMap(strings.NewReader(text), "m")
		var entries []string
		for _, guid := range slices.Sorted(maps.Keys(m)) {
			entries = append(entries, fmt.Sprintf("%d=%s", uint64(guid), m[guid]))
		}
		if strings.Join(entries, "|") != want && !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("%.60q: %q, %v; want %s", text, entries, err, want)
		}
	}
}

func TestRealNameMaps(t *testing.T) {
	for _, c := range []struct {
		file string
		guid mad.GUID
		want string
	}{
		{"fabricmon", 0xb7c31c3b29d0c791, "ibsw1(root-sw)"},
		{"fabricmon", 0xa31de6b2f83b0a91, "ibsw2"},
		{"fabricmon", 0x9cf5e55c63d7a4a3, "sw1 #root#"},
		{"fabricmon", 0x0123456789abcdef, ""},
		{"manpage", 0x0008f10400400e2d, "IB1 (Rack 11 spine 1   ) ISR9288 Voltaire sFB-12D"},
	} {
		text, _ := os.ReadFile(testenv.Shared(t, "corpus/config/node-name-map-"+c.file))
		if m, err := ReadNameMap(strings.NewReader(string(text)), c.file); err != nil || m[c.guid] != c.want {
			t.Errorf("%+v: %q, %v", c, m[c.guid], err)
		}
	}
}

func FuzzNameMap(f *testing.F) {
	f.Add("# names\n0x1 \"a b\" # c\n2 d\n")
	f.Fuzz(func(t *testing.T, text string) {
		m, err := ReadNameMap(strings.NewReader(text), "m")
		if err != nil && !strings.HasPrefix(err.Error(), "m:") {
			t.Error(err)
		}
		for _, name := range m {
			if name == "" || name != smp.Printable(name) {
				t.Errorf("name %q", name)
			}
		}
	})
}
