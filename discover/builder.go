package discover

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// maxPortNumber is the highest port that a node can have: 255 means all ports.
const maxPortNumber = 254

// A Builder makes a [Fabric] whose graph can be trusted, whatever its source:
// it is within the limits, each node has a type and a GUID of its own, each port
// is one that its node has, and each link leads back.
//
// The zero value is an empty graph. A Builder is not safe for concurrent use.
type Builder struct {
	nodes  map[mad.GUID]*Node
	ports  int
	claims []claim
	gaps   []Gap
	start  *Port
}

// A claim is what one end says about its link.
type claim struct {
	port *Port
	peer PortID
}

// A LinkError says that the link at Port does not lead back to it.
type LinkError struct {
	Port    *Port
	Missing bool // the other end is not in the graph at all
	problem string
}

func (e *LinkError) Error() string { return fmt.Sprintf("%v %s", e.Port, e.problem) }

// Len returns the number of nodes so far.
func (b *Builder) Len() int { return len(b.nodes) }

// Node returns the node with that GUID, or nil.
func (b *Builder) Node(guid mad.GUID) *Node { return b.nodes[guid] }

// Port returns the port with that identity, or nil.
func (b *Builder) Port(id PortID) *Port {
	if n := b.nodes[id.Node]; n != nil {
		return n.Port(id.Port)
	}
	return nil
}

// AddNode adds a node like the given one, without its ports. Its names are made printable.
func (b *Builder) AddNode(like Node) (*Node, error) {
	switch {
	case like.Type < smp.CA || like.Type > smp.Router:
		return nil, fmt.Errorf("node %v has no valid type", like.GUID)
	case like.NumPorts > maxPortNumber:
		return nil, fmt.Errorf("node %v has more than %d ports", like.GUID, maxPortNumber)
	case b.nodes[like.GUID] != nil:
		return nil, fmt.Errorf("node %v is listed twice", like.GUID)
	case len(b.nodes) == MaxNodes:
		return nil, ErrTooLarge
	}
	n := &like
	n.Ports = nil
	n.Description = smp.Printable(n.Description)
	n.Alias = smp.Printable(n.Alias)
	if b.nodes == nil {
		b.nodes = map[mad.GUID]*Node{}
	}
	b.nodes[n.GUID] = n
	return n, nil
}

// AddPort returns the port with that number of n, one of b's nodes, and creates
// it if need be. The caller fills it in.
func (b *Builder) AddPort(n *Node, number mad.PortNum) (*Port, error) {
	if p := n.Port(number); p != nil {
		return p, nil
	}
	switch {
	case number > n.NumPorts || number > maxPortNumber:
		return nil, fmt.Errorf("%s has %d ports, so no port %d", n.DisplayName(), n.NumPorts, number)
	case number == 0 && n.Type != smp.Switch && n.NumPorts > 0:
		return nil, fmt.Errorf("%s is no switch, so it has no port 0", n.DisplayName())
	case b.ports == MaxPorts:
		return nil, ErrTooLarge
	}
	b.ports++
	return n.AddPort(number), nil
}

// Link joins two of b's ports. It fails with a [*LinkError] if either leads elsewhere.
func (b *Builder) Link(p, peer *Port) error {
	switch {
	case p == peer:
		return &LinkError{Port: p, problem: "leads to itself"}
	case p.Peer != nil && p.Peer != peer:
		return &LinkError{Port: p, problem: fmt.Sprintf("leads to both %v and %v", p.Peer, peer)}
	case peer.Peer != nil && peer.Peer != p:
		return &LinkError{Port: p, problem: fmt.Sprintf("leads to %v, but that leads to %v", peer, peer.Peer)}
	}
	p.Peer, peer.Peer = peer, p
	return nil
}

// Claim notes that p leads to a port which may be added later. It is for sources
// that list each link from both ends: [Builder.Fabric] fails unless they agree.
func (b *Builder) Claim(p *Port, peer PortID) { b.claims = append(b.claims, claim{p, peer}) }

// AddGap records something that the source did not learn.
func (b *Builder) AddGap(g Gap) { b.gaps = append(b.gaps, g) }

// Fabric checks the links and returns the graph, after which b must not be used.
// Each port of a switch gets the GUID and address of port 0, if there is one.
// A fault in a link is a [*LinkError].
func (b *Builder) Fabric() (*Fabric, error) {
	f := NewFabric(slices.Collect(maps.Values(b.nodes)))
	f.Start = b.start
	f.Gaps = tidyGaps(b.gaps)
	f.tellNamesakesApart()
	if err := b.settleClaims(f); err != nil {
		return nil, err
	}
	for p := range f.Ports() {
		if err := checkLink(p); err != nil {
			return nil, err
		}
		if owner := p.Addressed(); owner != p {
			p.GUID, p.Address = owner.GUID, owner.Address
		}
	}
	return f, nil
}

// settleClaims reports the first fault in the order of the claims, which is that of a file's lines.
func (b *Builder) settleClaims(f *Fabric) error {
	for _, c := range b.claims {
		c.port.Peer = f.Port(c.peer)
		if c.port.Peer == nil {
			problem := fmt.Sprintf("leads to %s, which is not listed", f.portName(c.peer))
			return &LinkError{Port: c.port, Missing: true, problem: problem}
		}
	}
	for _, c := range b.claims {
		if err := checkLink(c.port); err != nil {
			return err
		}
	}
	return nil
}

func checkLink(p *Port) error {
	switch peer := p.Peer; {
	case peer == nil:
	case peer == p:
		return &LinkError{Port: p, problem: "leads to itself"}
	case peer.Peer == nil:
		return &LinkError{Port: p, problem: fmt.Sprintf("leads to %v, which does not lead back", peer)}
	case peer.Peer != p:
		return &LinkError{Port: p, problem: fmt.Sprintf("leads to %v, but that leads to %v", peer, peer.Peer)}
	}
	return nil
}

// tidyGaps sorts gaps, and makes one of those that say the same of one port.
func tidyGaps(gaps []Gap) []Gap {
	slices.SortStableFunc(gaps, Gap.compare)
	return lists.Map(lists.GroupBy(gaps, Gap.key), func(same []Gap) Gap {
		g := same[0]
		g.Places = slices.Clone(g.Places)
		for _, other := range same[1:] {
			g.Places = append(g.Places, other.Places...)
		}
		slices.SortFunc(g.Places, PortID.Compare)
		g.Places = slices.Compact(g.Places)
		return g
	})
}

func (g Gap) key() gapKey { return gapKey{g.Kind, g.At} }

// CopyPort returns b's port with the identity of p, which is of another graph.
// The port and its node are copied if they are new, but the link is not. A port
// that could not be read before takes p's state.
func (b *Builder) CopyPort(p *Port) (*Port, error) {
	n, err := b.copyNode(p.Node)
	if err != nil {
		return nil, err
	}
	isNew := n.Port(p.Number) == nil
	own, err := b.AddPort(n, p.Number)
	if err != nil {
		return nil, err
	}
	if isNew || own.State == 0 && p.State != 0 {
		peer := own.Peer
		*own = *p
		own.Node, own.Peer = n, peer
	}
	return own, nil
}

// copyNode returns b's node with the GUID of other, which fills in what that lacks.
func (b *Builder) copyNode(other *Node) (*Node, error) {
	n := b.nodes[other.GUID]
	if n == nil {
		return b.AddNode(*other)
	}
	n.NumPorts = max(n.NumPorts, other.NumPorts)
	n.SystemGUID = cmp.Or(n.SystemGUID, other.SystemGUID)
	n.Device = cmp.Or(n.Device, other.Device)
	n.Description = cmp.Or(n.Description, smp.Printable(other.Description))
	n.Alias = cmp.Or(n.Alias, smp.Printable(other.Alias))
	n.EnhancedPort0 = n.EnhancedPort0 || other.EnhancedPort0
	n.Info = cmp.Or(n.Info, other.Info)
	n.SwitchInfo = cmp.Or(n.SwitchInfo, other.SwitchInfo)
	if !n.walked {
		n.path, n.walked = other.path, other.walked
	}
	return n, nil
}

// Merge copies f into the graph by GUID, with its gaps, and leaves f as it is. A
// node that is already there gets the union of its ports. The first fabric gives
// the Start, and a route is good from the local port of the first that had the node.
//
// Where f contradicts the graph, two nodes have one GUID. The graph keeps what
// it had, and gets a [DuplicateGUID] gap.
func (b *Builder) Merge(f *Fabric) error {
	for _, n := range f.Nodes {
		if err := b.mergeNode(n); err != nil {
			return err
		}
	}
	for p := range f.Links() {
		b.mergeLink(p)
	}
	b.gaps = append(b.gaps, f.Gaps...)
	if b.start == nil && f.Start != nil {
		b.start = b.counterpart(f.Start)
	}
	return nil
}

func (b *Builder) mergeNode(n *Node) error {
	if known := b.nodes[n.GUID]; known != nil && known.Type != n.Type {
		b.AddGap(Gap{Kind: DuplicateGUID, At: PortID{Node: n.GUID}})
		return nil
	}
	if _, err := b.copyNode(n); err != nil {
		return err
	}
	for _, p := range n.Ports {
		if _, err := b.CopyPort(p); err != nil {
			return err
		}
	}
	return nil
}

func (b *Builder) mergeLink(p *Port) {
	near, far := b.counterpart(p), b.counterpart(p.Peer)
	if near != nil && far != nil && b.Link(near, far) == nil {
		return
	}
	for _, end := range []*Port{p, p.Peer} {
		own := b.counterpart(end)
		switch {
		case own == nil:
			b.AddGap(Gap{Kind: DuplicateGUID, At: PortID{Node: end.Node.GUID}, Places: []PortID{end.Peer.ID()}})
		case own.Peer != nil:
			b.AddGap(Gap{Kind: DuplicateGUID, At: own.ID(), Places: []PortID{own.Peer.ID(), end.Peer.ID()}})
		}
	}
}

// counterpart returns the copy of p that Merge made, or nil if its node was left out.
func (b *Builder) counterpart(p *Port) *Port {
	n := b.nodes[p.Node.GUID]
	if n == nil || n.Type != p.Node.Type {
		return nil
	}
	return n.Port(p.Number)
}
