package discover_test

import (
	"io"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/topofile"
	"github.com/ibsweep/ibsweep/internal/base/textfile"
	"github.com/ibsweep/ibsweep/internal/testenv"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

func TestDisplayNames(t *testing.T) {
	var b discover.Builder
	for guid, description := range map[mad.GUID]string{
		1: "MF0;leaf01:MQM9700/U1", 2: "MF0;core:MCS8500/L16/U1", 3: "MF0;twin:MQM9700/U1", 4: "MF0;twin:SX6036/U1",
		5: "MF0;odd", 6: "", 0x1000007: "same", 0x2000007: "same ",
	} {
		must(b.AddNode(discover.Node{GUID: guid, Type: smp.Switch, Description: description}))
	}
	f := must(b.Fabric())
	check := func(want string) {
		t.Helper()
		var names []string
		for _, n := range f.Nodes {
			names = append(names, n.DisplayName())
		}
		if got := strings.Join(names, "|"); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	check("leaf01|core/L16/U1|twin (000003)|twin (000004)|MF0;odd|0x0000000000000006|same (01000007)|same (02000007)")
	f.SetAliases(map[mad.GUID]string{3: "leaf01", 0x1000007: "other"})
	check("leaf01 (000001)|core/L16/U1|leaf01 (000003)|twin|MF0;odd|0x0000000000000006|other|same")
	if got := f.Nodes[0].Name(); got != "MF0;leaf01:MQM9700/U1" {
		t.Error(got)
	}
}

func TestLabels(t *testing.T) {
	for _, c := range []struct {
		vendor      uint32
		device      uint16
		ports, port mad.PortNum
		description string
		want        string
	}{
		{0x2c9, 0xd2f2, 64, 53, "", "1/27/1"},
		{0x2c9, 0xd2f2, 65, 65, "", ""},
		{0x2c9, 0xd2f2, 65, 0, "", ""},
		{0x2c9, 0xd2f2, 129, 70, "", "1/18/1/2"},
		{0x2c9, 0xd2f2, 129, 128, "", "1/32/2/2"},
		{0x2c9, 0xd2f0, 81, 80, "", "40/2"},
		{0x2c9, 0xd2f0, 41, 3, "", ""},
		{0x2c9, 0xd2f0, 81, 3, "MF0;core:MCS8500/L01/U1", ""},
		{0x2c9, 0xd2f2, 41, 3, "", ""},
		{0x2c9, 0xd2f4, 149, 3, "", "sw2p1"},
		{0x2c9, 0xd2f4, 149, 144, "MF0;leaf:Q3400_RA/U3", "sw72p2"},
		{0x2c9, 0xd2f4, 149, 145, "", ""},
		{0x2c9, 0xd2f4, 37, 3, "", ""},
		{0x1175, 0xd2f2, 64, 3, "", ""},
	} {
		n := &discover.Node{Type: smp.Switch, Device: smp.Device{Vendor: c.vendor, ID: c.device}, NumPorts: c.ports, Description: c.description}
		if got := n.AddPort(c.port).Label(); got != c.want {
			t.Errorf("%+v: %q", c, got)
		}
	}
}

// ibdiagnet asks each switch for its labels, so its dump checks our arithmetic.
func TestLabelsOfARealFabric(t *testing.T) {
	f := must(topofile.ReadFile(testenv.Shared(t, "corpus/topologies/ndr-ibdiagnet.topo")))
	dump := must(textfile.Open(testenv.Shared(t, "corpus/ibdiagnet/ndr.net_dump.gz"), textfile.MB))
	defer dump.Close()
	var n *discover.Node
	checked := 0
	for line := range strings.Lines(string(must(io.ReadAll(dump)))) {
		if _, rest, isHeading := strings.Cut(line, ", Mellanox, "); isHeading {
			guid, _, _ := strings.Cut(rest, ",")
			n = f.Node(mad.GUID(must(strconv.ParseUint(guid, 0, 64))))
			continue
		}
		columns := strings.Fields(line)
		if len(columns) < 3 || columns[1] != ":" || columns[0] == "#" {
			continue
		}
		want, number := columns[0], columns[2]
		if want == number || want == "N/A" {
			want = ""
		}
		if p := n.AddPort(mad.PortNum(must(strconv.Atoi(number)))); p.Label() != want {
			t.Errorf("%v, want %q", p, want)
		}
		checked++
	}
	if checked != 9*65 {
		t.Errorf("checked %d ports", checked)
	}
}

func TestInsideAMultiPlaneSwitch(t *testing.T) {
	f := scenarioOf("fattree: {leaves: 1, spines: 1, hosts: 1, uplinks: 1, planes: 2, sharp: true}").Graph
	leaf := f.Nodes[0].Ports[0].Peer.Node
	numbers := func(is func(*discover.Port) bool) (found []mad.PortNum) {
		for _, p := range leaf.Ports {
			if is(p) {
				found = append(found, p.Number)
			}
		}
		return found
	}
	if got := numbers((*discover.Port).Backplane); !slices.Equal(got, []mad.PortNum{145, 146}) {
		t.Errorf("backplane: %v", got)
	}
	for _, aggregation := range []string{"answers", "is silent"} {
		if got := numbers((*discover.Port).Internal); !slices.Equal(got, []mad.PortNum{0, 149}) {
			t.Errorf("internal, while the aggregation node %s: %v", aggregation, got)
		}
		leaf.Port(149).Peer = nil
	}
	// A director's chips share a system GUID too.
	for _, n := range f.Nodes {
		n.Device.ID = 0xd2f0
	}
	if got := numbers((*discover.Port).Backplane); got != nil {
		t.Errorf("a director's backplane: %v", got)
	}
}

func TestPlanesAreOneAddress(t *testing.T) {
	f := scenarioOf("{fattree: {leaves: 1, hosts: 3, planes: 4}, edits: [{match: node003, lid: 1}]}").Graph
	shared := f.SharedLIDs()
	if len(shared) != 1 || !slices.Equal(shared[1], []*discover.Port{f.Nodes[0].Port(1), f.Nodes[2].Port(1)}) {
		t.Error(shared)
	}
}
