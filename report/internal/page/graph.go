package page

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// A mapGraph is what the page shows: the fabric that was found, and what the
// findings say is absent from it. It has no aggregation nodes.
type mapGraph struct {
	nodes   []*mapNode // by name
	byGUID  map[mad.GUID]*mapNode
	cables  []*mapCable
	at      map[discover.PortID]*mapCable
	subnets []Subnet // if there are several
}

type mapNode struct {
	*discover.Node
	name     string // for people
	sortName string // without the GUID suffix that tells nodes of one name apart
	index    int
	nth      int        // among the switches
	subnet   int        // in subnets, or 0
	absent   bool       // known only from the prior cabling
	hosts    []*mapNode // for each cable to an adapter or a router
	switches []*mapNode // the neighbouring ones, each once

	lostHosts int  // those of hosts whose cable is absent
	lostCable bool // to a node other than an absent switch, whose own tile shows the loss

	// Its place, if it is not folded into its switch.
	shown bool
	row   int // 0 is the lowest
	box   mapBox
	group *mapGroup
}

func (n *mapNode) isSwitch() bool { return n.Type == smp.Switch }

type mapCable struct {
	ends      [2]*mapNode
	ports     [2]mad.PortNum
	absent    bool
	backplane bool // inside a multi-plane switch
}

// far returns the end of c that is not id.
func (c *mapCable) far(id discover.PortID) (*mapNode, mad.PortNum) {
	if c.ends[0].GUID == id.Node && c.ports[0] == id.Port {
		return c.ends[1], c.ports[1]
	}
	return c.ends[0], c.ports[0]
}

func newMapGraph(c Content) *mapGraph {
	s := c.Snapshot
	g := &mapGraph{
		byGUID:  make(map[mad.GUID]*mapNode, len(s.Fabric.Nodes)),
		at:      map[discover.PortID]*mapCable{},
		subnets: c.Subnets,
	}
	for _, n := range s.Fabric.Nodes {
		if !n.Device.IsAggregationNode() {
			g.add(n, false)
		}
	}
	for p := range s.Fabric.Links() {
		g.connect(p.ID(), p.Peer.ID(), false)
	}
	if s.Prior.Cabling != nil {
		g.addAbsent(s.Prior.Cabling, c.Verdict.Findings)
	}
	slices.SortFunc(g.nodes, func(a, b *mapNode) int {
		return cmp.Or(c.CompareNames(a.sortName, b.sortName), cmp.Compare(a.GUID, b.GUID))
	})
	switches := 0
	for i, n := range g.nodes {
		n.index, n.nth = i, switches
		if n.isSwitch() {
			switches++
		}
	}
	for _, cable := range g.cables {
		if !cable.backplane {
			cable.ends[0].meet(cable.ends[1], cable)
			cable.ends[1].meet(cable.ends[0], cable)
		}
	}
	g.assignSubnets()
	return g
}

func (n *mapNode) meet(other *mapNode, by *mapCable) {
	if by.absent && !n.absent && n.isSwitch() {
		n.lostCable = n.lostCable || !other.absent || !other.isSwitch()
		if !other.isSwitch() {
			n.lostHosts++
		}
	}
	switch {
	case !other.isSwitch():
		n.hosts = append(n.hosts, other)
	case other != n && !slices.Contains(n.switches, other):
		n.switches = append(n.switches, other)
	}
}

// assignSubnets puts each absent node in the subnet of its former neighbour. An
// adapter with a port on each of two subnets goes with its first switch.
func (g *mapGraph) assignSubnets() {
	if len(g.subnets) == 0 {
		return
	}
	placed := map[*mapNode]bool{}
	var queue []*mapNode
	for i, subnet := range g.subnets {
		for _, found := range subnet.Fabric.Nodes {
			if n := g.byGUID[found.GUID]; n != nil && !placed[n] {
				n.subnet = i
				placed[n] = true
				queue = append(queue, n)
			}
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, n := range queue[0].switches {
			if !placed[n] {
				n.subnet = queue[0].subnet
				placed[n] = true
				queue = append(queue, n)
			}
		}
	}
	for _, n := range g.nodes {
		if !n.isSwitch() && len(n.switches) > 0 {
			n.subnet = n.switches[0].subnet
		}
	}
}

func (g *mapGraph) add(n *discover.Node, absent bool) {
	name := n.DisplayName()
	sortName, _, _ := strings.Cut(name, " (")
	g.byGUID[n.GUID] = &mapNode{Node: n, name: name, sortName: sortName, absent: absent}
	g.nodes = append(g.nodes, g.byGUID[n.GUID])
}

// connect adds a cable. A port that has one already keeps it as its own.
func (g *mapGraph) connect(a, b discover.PortID, absent bool) {
	c := &mapCable{ends: [2]*mapNode{g.byGUID[a.Node], g.byGUID[b.Node]}, ports: [2]mad.PortNum{a.Port, b.Port}, absent: absent}
	if c.ends[0] == nil || c.ends[1] == nil || g.at[a] != nil && g.at[a] == g.at[b] {
		return
	}
	if p := c.ends[0].Port(a.Port); p != nil {
		c.backplane = p.Backplane()
	}
	g.cables = append(g.cables, c)
	for _, id := range []discover.PortID{a, b} {
		if g.at[id] == nil {
			g.at[id] = c
		}
	}
}

// addAbsent adds the nodes and cables that findings report missing, and what lay
// behind those nodes. A GUID that is gone may only have been replaced.
func (g *mapGraph) addAbsent(plan *discover.Fabric, findings []health.Finding) {
	newcomers := map[string]bool{}
	for _, n := range g.nodes {
		if plan.Node(n.GUID) == nil {
			newcomers[n.Name()] = true
		}
	}
	var queue []*discover.Node
	visit := func(n *discover.Node) {
		if n != nil && g.byGUID[n.GUID] == nil {
			g.add(n, true)
			queue = append(queue, n)
		}
	}
	for _, f := range findings {
		if f.Check == health.CheckMissing || f.Check == health.CheckUnreachable {
			visit(plan.Node(f.At.GUID))
		}
		if f.Check == health.CheckMissing && f.Peer.Port != 0 {
			g.connect(f.At.ID(), f.Peer.ID(), true)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, p := range queue[0].Ports {
			if p.Peer == nil || p.Internal() {
				continue
			}
			if !newcomers[p.Peer.Node.Name()] {
				visit(p.Peer.Node)
			}
			g.connect(p.ID(), p.Peer.ID(), true)
		}
	}
}

// cableOf returns the cable that f is about, or nil.
func (g *mapGraph) cableOf(f *health.Finding) *mapCable {
	for _, ends := range [][2]health.End{{f.At, f.Peer}, {f.Peer, f.At}} {
		if c := g.at[ends[0].ID()]; c != nil {
			if n, port := c.far(ends[0].ID()); n.GUID == ends[1].GUID && port == ends[1].Port {
				return c
			}
		}
	}
	return nil
}

// nodesAt returns the nodes of those ends that have one.
func (g *mapGraph) nodesAt(ends []place) (nodes []*mapNode) {
	for _, end := range ends {
		if n := g.byGUID[end.GUID]; n != nil {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// seat returns the node that stands for n on the map: n, or its switch.
func (n *mapNode) seat() *mapNode {
	if n.shown {
		return n
	}
	return n.switches[0]
}
