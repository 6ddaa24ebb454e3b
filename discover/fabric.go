// Package discover walks a fabric by directed route and returns its graph of
// nodes, ports and links. It needs no subnet manager.
package discover

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// The largest fabric that is walked or loaded. A subnet has fewer than 50,000 LIDs.
const (
	MaxNodes = 100_000
	MaxPorts = 1_000_000
)

// ErrTooLarge says that a fabric exceeds [MaxNodes] or [MaxPorts].
var ErrTooLarge = fmt.Errorf("the fabric has more than %d nodes or %d ports", MaxNodes, MaxPorts)

// A Fabric is the graph of one subnet.
type Fabric struct {
	Nodes []*Node // by GUID
	Start *Port   // where the walk began, if that is known
	Gaps  []Gap   // what the walk could not learn

	// Tagged, if set, finds what only a plan or a reading knows of the nodes and ports. Port 0 stands for a whole node.
	Tagged func(tag Tag, value string) []PortID
}

// NewFabric returns the fabric of nodes, which it sorts. Unlike a [Builder],
// it checks nothing and does not tell nodes of one name apart.
func NewFabric(nodes []*Node) *Fabric {
	slices.SortFunc(nodes, func(a, b *Node) int { return cmp.Compare(a.GUID, b.GUID) })
	return &Fabric{Nodes: nodes}
}

// Complete reports whether the graph is known to be the whole fabric.
func (f *Fabric) Complete() bool { return len(f.Gaps) == 0 }

// Interrupted reports whether the walk was cut short.
func (f *Fabric) Interrupted() bool {
	return slices.ContainsFunc(f.Gaps, func(g Gap) bool { return g.Kind == Interrupted })
}

// Stranded reports whether the local node was seen to have no LID, or no Active
// link by which a packet could be routed by LID.
func (f *Fabric) Stranded() bool {
	start := f.Start
	if start == nil || start.State == 0 {
		return false
	}
	usable := func(p *Port) bool {
		return p.Number != 0 && (p == start || start.Number == 0) && (p.State == smp.Active || p.State == 0)
	}
	return !start.LID.Unicast() || !slices.ContainsFunc(start.Node.Ports, usable)
}

// Node returns the node with that GUID, or nil.
func (f *Fabric) Node(guid mad.GUID) *Node {
	i, ok := slices.BinarySearchFunc(f.Nodes, guid, func(n *Node, g mad.GUID) int { return cmp.Compare(n.GUID, g) })
	if !ok {
		return nil
	}
	return f.Nodes[i]
}

// Port returns the port with that identity, or nil.
func (f *Fabric) Port(id PortID) *Port {
	if n := f.Node(id.Node); n != nil {
		return n.Port(id.Port)
	}
	return nil
}

// Ports yields every port, in the order of their identities.
func (f *Fabric) Ports() iter.Seq[*Port] {
	return func(yield func(*Port) bool) {
		for _, n := range f.Nodes {
			for _, p := range n.Ports {
				if !yield(p) {
					return
				}
			}
		}
	}
}

// Links yields each link once, as the end that has the lower identity.
func (f *Fabric) Links() iter.Seq[*Port] {
	return func(yield func(*Port) bool) {
		for p := range f.Ports() {
			if p.Peer != nil && p.ID().Compare(p.Peer.ID()) < 0 && !yield(p) {
				return
			}
		}
	}
}

// SharedLIDs returns each LID that more than one port answers to, with those
// ports. A switch is represented by its port 0, and a port with planes by the first.
func (f *Fabric) SharedLIDs() map[mad.LID][]*Port {
	first, shared := map[mad.LID]*Port{}, map[mad.LID][]*Port{}
	for p := range f.Ports() {
		if p.Addressed() != p || p.repeatsPlane() {
			continue
		}
		for lid := p.LID; p.Owns(lid); lid++ {
			switch {
			case first[lid] == nil:
				first[lid] = p
			case shared[lid] == nil:
				shared[lid] = []*Port{first[lid], p}
			default:
				shared[lid] = append(shared[lid], p)
			}
		}
	}
	return shared
}

// A Node is a switch, an adapter or a router.
type Node struct {
	GUID          mad.GUID
	SystemGUID    mad.GUID
	Type          smp.NodeType
	Device        smp.Device
	NumPorts      mad.PortNum
	PKeySlots     uint16  // the length of the P_Key table of an adapter's port; known only from a walk
	Description   string  // printable
	Alias         string  // from a node name map
	EnhancedPort0 bool    // known only with Options.Detail
	Ports         []*Port // by number: all of a switch's, and those of other nodes that were reached

	// The attributes as they came, with Options.Detail.
	Info       *smp.NodeInfo
	SwitchInfo *smp.SwitchInfo

	path   mad.Path
	walked bool // path is valid: this is a switch or the local node of a walk

	sharedName string // the name that other nodes of the fabric have too
	guidDigits int    // how much of the GUID tells them apart
}

// IsHost reports whether n is an adapter of a host.
func (n *Node) IsHost() bool { return n.Type == smp.CA && !n.Device.IsAggregationNode() }

func (n *Node) search(number mad.PortNum) (int, bool) {
	if i := int(number); i < len(n.Ports) && n.Ports[i].Number == number { // A switch has all its ports, from 0.
		return i, true
	}
	return slices.BinarySearchFunc(n.Ports, number, func(p *Port, number mad.PortNum) int { return cmp.Compare(p.Number, number) })
}

// Port returns the port with that number, or nil.
func (n *Node) Port(number mad.PortNum) *Port {
	if i, ok := n.search(number); ok {
		return n.Ports[i]
	}
	return nil
}

// AddPort returns the port with that number, which it creates if need be.
func (n *Node) AddPort(number mad.PortNum) *Port {
	i, ok := n.search(number)
	if !ok {
		n.Ports = slices.Insert(n.Ports, i, &Port{Node: n, Number: number})
	}
	return n.Ports[i]
}

// A Port is one port of a node. Each port of a switch has the GUID and Address
// of port 0. State is zero if the port could not be read.
type Port struct {
	Node   *Node
	Peer   *Port // the other end of the link, or nil
	GUID   mad.GUID
	Number mad.PortNum
	local  bool // the walk began here
	smp.Link
	smp.Address
	Info *smp.PortInfo // as it came, but for the M_Key, with Options.Detail

	// OwnLabel is what the switch itself calls the port, where a dump tells
	// and its model does not. Use [Port.Label].
	OwnLabel string
}

// ID returns the port's identity.
func (p *Port) ID() PortID { return PortID{p.Node.GUID, p.Number} }

// Addressed returns the port to which p's LID belongs: p, or its switch's port 0.
func (p *Port) Addressed() *Port {
	if first := p.Node.Ports[0]; first.Number == 0 {
		return first
	}
	return p
}

// LinkRate returns the rate of p's link: the lesser of what its ends report.
func (p *Port) LinkRate() smp.Rate {
	if p.Peer == nil {
		return p.Rate
	}
	return p.Lesser(p.Peer.Rate)
}

// Internal reports whether p can have no cable: it is a switch's port 0, or an
// end of the link to a SHARP aggregation node.
func (p *Port) Internal() bool {
	n := p.Node
	if p.Number == 0 || n.Device.IsAggregationNode() {
		return true
	}
	if p.Peer != nil {
		return p.Peer.Node.Device.IsAggregationNode()
	}
	// A silent aggregation node is known by its place, the last, past the front panel.
	if p.Number != n.NumPorts || !n.Device.IsQuantum() {
		return false
	}
	if n.Device.IsMultiPlane() {
		const panelPorts = 144
		return p.Number > panelPorts
	}
	return slices.Contains([]mad.PortNum{41, 65, 81, 129}, p.Number)
}

// Cabled reports whether p is an end of a cable that has a link, whether or
// not the other end is known.
func (p *Port) Cabled() bool { return !p.Internal() && (p.Peer != nil || p.Phys == smp.LinkUp) }

// A PortID identifies a port across sweeps.
type PortID struct {
	Node mad.GUID    `json:"guid"`
	Port mad.PortNum `json:"port"`
}

// Compare orders ports by node and then by number.
func (id PortID) Compare(other PortID) int {
	return cmp.Or(cmp.Compare(id.Node, other.Node), cmp.Compare(id.Port, other.Port))
}

// Settled reports whether discovery saw what is behind p, or that nothing is. p may be nil.
func (p *Port) Settled() bool {
	return p != nil && (p.Peer != nil || p.State != 0 && p.Phys != smp.LinkUp)
}

// A Tag is something by which nodes or ports are found, and which is no part of the graph.
type Tag string

// The tags.
const (
	Rack   Tag = "rack"
	Serial Tag = "serial" // of a module
)

// WithTags returns a view of f, which may be nil, whose Tagged is that function.
func (f *Fabric) WithTags(tagged func(Tag, string) []PortID) *Fabric {
	if f == nil {
		return nil
	}
	view := *f
	view.Tagged = tagged
	return &view
}
