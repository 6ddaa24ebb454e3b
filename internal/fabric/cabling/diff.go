// Package cabling compares the cabling that should be there with the fabric that
// is, and keeps the remembered cabling up to date. It is pure: it words nothing and
// knows no job.
package cabling

import (
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/fabric/identity"
	"github.com/ibsweep/ibsweep/internal/fabric/plan"
	"github.com/ibsweep/ibsweep/internal/fabric/shape"
	"github.com/ibsweep/ibsweep/smp"
)

// A Difference lays a wanted cabling over the fabric that was found.
type Difference struct {
	Want, Got *discover.Fabric
	Changes   []Change

	binding *plan.Binding                     // nil unless Want comes from rows of names
	found   map[*discover.Node]*discover.Node // of each wanted node that is present
	wanted  map[*discover.Node]*discover.Node // the inverse
	absent  map[*discover.Node]bool           // the wanted nodes that a Gone or Unseen change accounts for
	tiers   *shape.Tiers                      // inferred on first use
}

// A Kind is a way in which a fabric differs from what is wanted.
type Kind uint8

// The kinds.
const (
	Replaced Kind = iota // a device with another GUID has Node's place
	Gone                 // the ports that should lead to Node were seen without it
	Unseen               // Node was not found, but may be where discovery could not see
	Swapped              // Port and Other have each other's peer
	Moved                // Port has a peer that is not its own
	Lost                 // both ends of Port's cable are present, without a link
)

// A Change is one difference. Its nodes and ports are those of the wanted cabling.
type Change struct {
	Kind        Kind
	Node        *discover.Node
	Port, Other *discover.Port

	// An absent node has the Border ports, on present nodes, that should lead to it.
	// Behind it are the absent nodes that can be reached only through it.
	Border []*discover.Port
	Behind []*discover.Node

	// Proved says that discovery saw every way to the absent node and to all that is behind it.
	Proved bool
}

// Diff compares got with a topology or with the remembered cabling.
func Diff(want, got *discover.Fabric) *Difference { return match(want, got, nil).compare() }

// DiffPlan compares got with a plan that has been bound to it.
func DiffPlan(want *plan.Binding, got *discover.Fabric) *Difference {
	return match(want.Fabric, got, want).compare()
}

func (d *Difference) compare() *Difference {
	d.findAbsences()
	d.findCableChanges()
	return d
}

// match pairs the nodes, and finds those that were replaced.
func match(want, got *discover.Fabric, binding *plan.Binding) *Difference {
	d := &Difference{Want: want, Got: got, binding: binding, found: identity.Survivors(want, got), absent: map[*discover.Node]bool{}}
	d.wanted = make(map[*discover.Node]*discover.Node, len(d.found))
	var replaced map[*discover.Node]*discover.Node
	if len(d.found) < len(want.Nodes) {
		replaced = identity.Replacements(want, got)
	}
	for _, n := range want.Nodes {
		if successor := replaced[n]; successor != nil && !d.OnlyNamed(n) {
			d.found[n] = successor
			d.Changes = append(d.Changes, Change{Kind: Replaced, Node: n})
		}
		if present := d.found[n]; present != nil {
			d.wanted[present] = n
		}
	}
	return d
}

// FoundNode returns the node of the fabric that is wanted node n or has replaced it, or nil.
func (d *Difference) FoundNode(n *discover.Node) *discover.Node { return d.found[n] }

// FoundAny reports whether any wanted node is present.
func (d *Difference) FoundAny() bool { return len(d.found) > 0 }

// Found returns the port of the fabric that is wanted port p, or nil. p may be nil.
func (d *Difference) Found(p *discover.Port) *discover.Port { return counterpart(d.found, p) }

// Wanted is the inverse of [Difference.Found].
func (d *Difference) Wanted(p *discover.Port) *discover.Port { return counterpart(d.wanted, p) }

func counterpart(nodes map[*discover.Node]*discover.Node, p *discover.Port) *discover.Port {
	if p == nil || nodes[p.Node] == nil {
		return nil
	}
	return nodes[p.Node].Port(p.Number)
}

// WantsCable reports whether port p of the fabric should have a cable.
func (d *Difference) WantsCable(p *discover.Port) bool {
	wanted := d.Wanted(p)
	return wanted != nil && wanted.Peer != nil
}

// AsWanted reports whether wanted port p has its wanted peer.
func (d *Difference) AsWanted(p *discover.Port) bool {
	near, far := d.Found(p), d.Found(p.Peer)
	return near != nil && far != nil && near.Peer == far
}

// OnlyNamed reports whether wanted node n is a name in a plan that fits no node.
// Its GUID is made up, and must not be shown.
func (d *Difference) OnlyNamed(n *discover.Node) bool {
	return d.binding != nil && d.binding.Absent(n) != nil && !d.binding.Absent(n).HasGUID
}

// Added returns the cables of the fabric of which neither end should have one.
func (d *Difference) Added() []discover.Cable {
	return slices.DeleteFunc(d.Got.Cables(), func(c discover.Cable) bool {
		return slices.ContainsFunc(c, func(p *discover.Port) bool { return d.WantsCable(p) || d.WantsCable(p.Peer) })
	})
}

// Tier returns 0 for a wanted host, 1 for a leaf, and so on. Where there is no tree, all switches have 1.
func (d *Difference) Tier(n *discover.Node) int {
	if n.Type != smp.Switch {
		return 0
	}
	graph := d.Want
	if d.binding != nil { // A plan may have too few rows to show the tiers.
		graph, n = d.Got, d.found[n]
	}
	if d.tiers == nil {
		d.tiers = shape.TiersOf(graph)
	}
	if d.tiers.Root != nil {
		return 1
	}
	return max(d.tiers.Of(n), 1)
}

// findCableChanges looks at each wanted cable that is not as it should be.
func (d *Difference) findCableChanges() {
	done := map[*discover.Port]bool{}
	for a := range d.Want.Links() {
		if a.Internal() || done[a] || d.AsWanted(a) {
			continue
		}
		// The end that is more likely to have been moved comes first.
		if d.Tier(a.Peer.Node) < d.Tier(a.Node) {
			a = a.Peer
		}
		switch b := a.Peer; {
		case d.OnlyNamed(a.Node) || d.OnlyNamed(b.Node): // Its absence is the change.
		case d.found[a.Node] == nil || d.found[b.Node] == nil:
			d.findMove(a, done)
			d.findMove(b, done)
		case d.findSwap(a, done) || d.findMove(a, done) || d.findMove(b, done):
		case d.Found(a).Settled() || d.Found(b).Settled() || d.Got.Complete():
			d.Changes = append(d.Changes, Change{Kind: Lost, Port: a})
		}
	}
}

func (d *Difference) findSwap(a *discover.Port, done map[*discover.Port]bool) bool {
	got, place := d.Found(a), d.Found(a.Peer)
	if got == nil || got.Peer == nil || place == nil {
		return false
	}
	other := d.Wanted(place.Peer)
	if other == nil || d.Found(other.Peer) != got.Peer {
		return false
	}
	done[a], done[a.Peer], done[other], done[other.Peer] = true, true, true, true
	d.Changes = append(d.Changes, Change{Kind: Swapped, Port: a, Other: other})
	return true
}

func (d *Difference) findMove(a *discover.Port, done map[*discover.Port]bool) bool {
	got := d.Found(a)
	if got == nil || got.Peer == nil || done[a] {
		return false
	}
	// A switch's port whose own peer is gone may simply have been given to another
	// node. If that node is wanted elsewhere, it is the one that has moved.
	if d.found[a.Peer.Node] == nil && a.Node.Type == smp.Switch && (a.Peer.Node.Type != smp.Switch || d.Wanted(got.Peer) != nil) {
		return false
	}
	done[a], done[a.Peer] = true, true
	d.Changes = append(d.Changes, Change{Kind: Moved, Port: a})
	return true
}
