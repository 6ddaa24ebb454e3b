package discover_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/sim"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

func scenarioOf(text string) *sim.Fabric { return must(sim.Parse([]byte(text), "")) }

func linksOf(f *discover.Fabric) (links []string) {
	for p := range f.Links() {
		links = append(links, fmt.Sprint(p, " - ", p.Peer))
	}
	return links
}

func TestBuilderRefuses(t *testing.T) {
	type ports = map[string]*discover.Port
	node := func(n discover.Node) func(*discover.Builder, ports) error {
		return func(b *discover.Builder, _ ports) error { _, err := b.AddNode(n); return err }
	}
	port := func(guid mad.GUID, number mad.PortNum) func(*discover.Builder, ports) error {
		return func(b *discover.Builder, _ ports) error { _, err := b.AddPort(b.Node(guid), number); return err }
	}
	claims := func(pairs ...string) func(*discover.Builder, ports) error {
		return func(b *discover.Builder, p ports) error {
			for pair := range slices.Chunk(pairs, 2) {
				b.Claim(p[pair[0]], p[pair[1]].ID())
			}
			_, err := b.Fabric()
			return err
		}
	}
	for want, build := range map[string]func(*discover.Builder, ports) error{
		"node 0x0000000000000003 has no valid type":       node(discover.Node{GUID: 3}),
		"node 0x0000000000000001 is listed twice":         node(discover.Node{GUID: 1, Type: smp.CA}),
		"node 0x0000000000000003 has more than 254 ports": node(discover.Node{GUID: 3, Type: smp.Switch, NumPorts: 255}),
		"s has 2 ports, so no port 3":                     port(1, 3),
		"h is no switch, so it has no port 0":             port(2, 0),

		"s port 1 leads to itself":                               claims("s1", "s1"),
		"s port 1 leads to h port 1, which does not lead back":   claims("s1", "h1"),
		"s port 2 leads to h port 1, but that leads to s port 1": claims("s1", "h1", "h1", "s1", "s2", "h1"),
		"s port 1 leads to h port 2, which is not listed":        claims("s1", "h2"),
		"h port 1 leads to both s port 1 and s port 2": func(b *discover.Builder, p ports) error {
			return errors.Join(b.Link(p["s1"], p["h1"]), b.Link(p["h1"], p["s1"]), b.Link(p["h1"], p["s2"]))
		},
	} {
		var b discover.Builder
		s := must(b.AddNode(discover.Node{GUID: 1, Type: smp.Switch, NumPorts: 2, Description: "s"}))
		h := must(b.AddNode(discover.Node{GUID: 2, Type: smp.CA, NumPorts: 2, Description: "h"}))
		p := ports{"s1": must(b.AddPort(s, 1)), "s2": must(b.AddPort(s, 2)), "h1": must(b.AddPort(h, 1)), "h2": {Node: h, Number: 2}}
		if err := build(&b, p); fmt.Sprint(err) != want {
			t.Errorf("%v, want %s", err, want)
		}
	}
}

func TestBuilderStopsAtItsLimit(t *testing.T) {
	var b discover.Builder
	var err error
	for guid := mad.GUID(1); err == nil; guid++ {
		_, err = b.AddNode(discover.Node{GUID: guid, Type: smp.CA})
	}
	if !errors.Is(err, discover.ErrTooLarge) || b.Len() != discover.MaxNodes {
		t.Error(b.Len(), err)
	}
}

func merged(fabrics ...*discover.Fabric) *discover.Fabric {
	var b discover.Builder
	for _, f := range fabrics {
		if err := b.Merge(f); err != nil {
			panic(err)
		}
	}
	return must(b.Fabric())
}

func TestMergeJoinsCablesAndKeepsRoutes(t *testing.T) {
	s := scenarioOf("fattree: {leaves: 1, hosts: 1, planes: 2}")
	var cables []*discover.Fabric
	for _, plane := range s.Local {
		cables = append(cables, must(walkOver(t.Context(), s.Open(plane), discover.Options{OneCable: true, Detail: true})))
	}
	cables[0].Gaps = []discover.Gap{{Kind: discover.Interrupted}}
	cables[1].Gaps = []discover.Gap{{Kind: discover.Interrupted}}
	f := merged(cables...)
	want := []string{"node001 mlx5_0 port 1 - leaf01/U1 port 1 (sw1p1)", "node001 mlx5_0 port 2 - leaf01/U2 port 1 (sw1p1)"}
	if !slices.Equal(linksOf(f), want) || len(f.Start.Planes()) != 2 || len(f.Gaps) != 1 {
		t.Fatal(linksOf(f), f.Start.Planes(), f.Gaps)
	}
	for _, cable := range cables {
		original := cable.Start.Peer
		copied := f.Port(original.ID())
		route, ok := copied.Route()
		if wantRoute, _ := original.Route(); !ok || route.Path != wantRoute.Path || copied.Info == nil || copied.Link != original.Link {
			t.Errorf("%v: route %v, %+v", copied, route.Path, copied.Link)
		}
		if copied == original || len(cable.Start.Node.Ports) != 1 {
			t.Errorf("the fabric of %v was changed", original)
		}
	}
}

func TestMergeReportsOneGUIDInTwoPlaces(t *testing.T) {
	const tree = "fattree: {leaves: 1, hosts: 1}"
	first := scenarioOf(tree).Graph
	f := merged(first, scenarioOf(tree+"\nedits: [{match: node001, plug: leaf01/2}]").Graph)
	if !slices.Equal(linksOf(f), linksOf(first)) || len(f.Gaps) != 1 || !strings.HasSuffix(f.Describe(f.Gaps[0]), "behind leaf01 port 1 and leaf01 port 2") {
		t.Error(linksOf(f), f.Gaps)
	}

	impostor := scenarioOf(tree).Graph
	impostor.Nodes[0].Type = smp.Router
	f = merged(first, impostor)
	if f.Nodes[0].Type != smp.CA || f.Complete() || f.Gaps[0].Kind != discover.DuplicateGUID {
		t.Error(f.Nodes[0].Type, f.Gaps)
	}
}
