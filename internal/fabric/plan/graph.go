package plan

import (
	"math"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/fabric/identity"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// mostPorts is as many as a node can have.
const mostPorts = 254

// A planGraph builds the fabric that a plan asks for.
type planGraph struct {
	*binder
	graph    discover.Builder
	bound    *Binding
	standIns map[part]*discover.Node
	lastGUID mad.GUID // of those that are made up, from the top down
	spelling *speller
}

// A part is an absent device, or one absent adapter or blade of a device that was found.
type part struct {
	device *device
	name   string
}

func (p part) String() string { return strings.TrimSpace(p.device.name + " " + p.name) }

func (e *end) part() part {
	if e.device.isHost() {
		return part{e.device, e.Port}
	}
	port, _ := parseSwitchPort(e.Port)
	switch {
	case !e.device.isSwitch():
		return part{device: e.device}
	case len(port.numbers) == 3:
		port = onDirector(port.numbers)
	}
	return part{e.device, port.chip}
}

func (b *binder) buildGraph(cables []cable) (*Binding, error) {
	g := &planGraph{binder: b, standIns: map[part]*discover.Node{}, lastGUID: math.MaxUint64, spelling: &speller{binder: b}}
	g.bound = &Binding{rows: map[*discover.Port]*Cable{}, ends: map[*discover.Port]End{}, absent: map[*discover.Node]*Absent{}}
	for _, c := range cables {
		links := c.links()
		if links == nil {
			links = [][2]site{c[0].firstSites()}
		}
		for _, link := range links {
			if err := g.addLink(c[0], link); err != nil {
				return nil, err
			}
		}
	}
	var err error
	g.bound.Fabric, err = g.graph.Fabric()
	return g.bound, err
}

// firstSites returns the zero site for an end that is absent.
func (r *row) firstSites() (sites [2]site) {
	for side, e := range r.ends {
		if e.sites != nil {
			sites[side] = e.sites[0]
		}
	}
	return sites
}

func (g *planGraph) addLink(r *row, link [2]site) error {
	var ports [2]*discover.Port
	for side, s := range link {
		e := &r.ends[side]
		p, err := g.addPort(e, s)
		if err != nil {
			return err
		}
		ports[side] = p
	}
	// Rows that name one plane and rows that name all of them can meet at a port. The first holds.
	if g.graph.Link(ports[0], ports[1]) == nil {
		for side, p := range ports {
			g.bound.rows[p], g.bound.ends[p] = r.Cable, r.ends[side].End
		}
	}
	return nil
}

func (g *planGraph) addPort(e *end, s site) (*discover.Port, error) {
	if s.node == nil {
		return g.addAbsentPort(e)
	}
	n := g.graph.Node(s.node.GUID)
	if n == nil {
		like := *s.node
		if e.device.guid == 0 && identity.FactoryNamed(s.node) {
			like.Alias = e.device.name
		}
		var err error
		n, err = g.graph.AddNode(like)
		if err != nil {
			return nil, err
		}
	}
	return g.graph.AddPort(n, s.number)
}

func (g *planGraph) addAbsentPort(e *end) (*discover.Port, error) {
	key := e.part()
	n := g.standIns[key]
	if n == nil || len(n.Ports) == mostPorts {
		var err error
		n, err = g.addStandIn(key, e)
		if err != nil {
			return nil, err
		}
		g.standIns[key] = n
	}
	number := parseHostPort(e.Port).number
	if number == 0 || number > mostPorts || n.Port(number) != nil {
		number = 1
		for n.Port(number) != nil {
			number++
		}
	}
	return g.graph.AddPort(n, number)
}

func (g *planGraph) addStandIn(key part, e *end) (*discover.Node, error) {
	d := key.device
	like := discover.Node{GUID: d.guid, Type: smp.CA, NumPorts: mostPorts, Description: key.String()}
	absent := &Absent{HasGUID: d.guid != 0 && d.nodes == nil && g.graph.Node(d.guid) == nil}
	if !absent.HasGUID {
		like.GUID = g.unusedGUID()
	}
	switch {
	case d.isHost():
		absent.Host = d.nodes[0].HostName()
	case d.isSwitch() || d.looksLikeSwitch():
		like.Type = smp.Switch
	default:
		absent.Host = (&like).HostName()
	}
	if d.nodes == nil && d.guid == 0 {
		absent.Nearest = g.spelling.nearest(e.device)
	}
	n, err := g.graph.AddNode(like)
	g.bound.absent[n] = absent
	return n, err
}

func (g *planGraph) unusedGUID() mad.GUID {
	g.lastGUID--
	for g.fabric.Node(g.lastGUID) != nil || g.byKey[deviceKey{guid: g.lastGUID}] != nil {
		g.lastGUID--
	}
	return g.lastGUID
}
