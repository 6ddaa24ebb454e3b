// Package identity says which node is which when a GUID does not settle it.
package identity

import (
	"cmp"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/internal/base/lazy"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// A managed switch names itself after the end of its MAC address.
var defaultSwitchName = lazy.Regexp(`^switch(-[0-9a-f]{6})?$`)

// FactoryNamed reports whether nobody has given n a name.
func FactoryNamed(n *discover.Node) bool {
	name := n.ShortName()
	return name == "" || n.Type == smp.Switch && defaultSwitchName().MatchString(name)
}

// Adapter returns "mlx5_0" for "node01 mlx5_0", and "" if n has no such name.
func Adapter(n *discover.Node) string {
	host := n.ShortName()
	for _, name := range []string{n.Description, n.Alias} {
		if words := strings.Fields(name); len(words) > 1 && words[0] == host {
			return words[1]
		}
	}
	return ""
}

// Pattern returns what names of one series have in common: "gpu" for "GPU017".
func Pattern(name string) string {
	return strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return -1
		}
		return r
	}, strings.ToLower(name))
}

// Survivors maps each node of old that is still there to its node in now.
func Survivors(old, now *discover.Fabric) map[*discover.Node]*discover.Node {
	byPortGUID := map[mad.GUID]*discover.Node{} // ibnetdiscover's --ports form knows no others
	for p := range now.Ports() {
		if p.GUID != 0 && p.GUID != p.Node.GUID && old.Node(p.Node.GUID) == nil {
			byPortGUID[p.GUID] = p.Node
		}
	}
	found := make(map[*discover.Node]*discover.Node, len(old.Nodes))
	for _, n := range old.Nodes {
		if same := cmp.Or(now.Node(n.GUID), byPortGUID[n.GUID]); same != nil {
			found[n] = same
		}
	}
	return found
}

// Replacements maps each node of old that is gone to the new node that took its
// place. That is one with its name behind any of its cables or, whatever it is
// called, a switch that has a clear majority of its cables.
func Replacements(old, now *discover.Fabric) map[*discover.Node]*discover.Node {
	current, replaced := Survivors(old, now), map[*discover.Node]*discover.Node{}
	taken := make(map[*discover.Node]bool, len(current))
	for _, n := range current {
		taken[n] = true
	}
	queue := lists.Filter(old.Nodes, func(n *discover.Node) bool { return current[n] == nil })
	for ; len(queue) > 0; queue = queue[1:] {
		gone := queue[0]
		if current[gone] != nil {
			continue
		}
		successor := successorOf(gone, current, taken)
		if successor == nil {
			continue
		}
		current[gone], replaced[gone] = successor, successor
		taken[successor] = true
		// A replaced switch shows the places of its neighbours.
		for _, p := range gone.Ports {
			if p.Peer != nil && current[p.Peer.Node] == nil {
				queue = append(queue, p.Peer.Node)
			}
		}
	}
	return replaced
}

func successorOf(gone *discover.Node, current map[*discover.Node]*discover.Node, taken map[*discover.Node]bool) *discover.Node {
	var votes Votes
	for _, p := range gone.Ports {
		if p.Peer == nil || current[p.Peer.Node] == nil {
			continue
		}
		place := current[p.Peer.Node].Port(p.Peer.Number)
		if place == nil || place.Peer == nil {
			continue
		}
		occupant := place.Peer.Node
		if !taken[occupant] && target.Namesakes(gone, occupant) {
			return occupant
		}
		votes.Add(occupant)
	}
	winner, count := votes.Winner()
	if count < 2 || taken[winner] || gone.Type != smp.Switch || winner.Type != smp.Switch {
		return nil
	}
	return winner
}

// Votes are the nodes that are found where one node's cables should lead.
type Votes []*discover.Node

// Add counts a cable that leads to n.
func (v *Votes) Add(n *discover.Node) { *v = append(*v, n) }

// Winner returns the node that more than two thirds of the cables lead to, or nil and 0.
func (v Votes) Winner() (n *discover.Node, count int) {
	counts := map[*discover.Node]int{}
	for _, n := range v {
		counts[n]++
	}
	for n, count := range counts {
		if 3*count > 2*len(v) {
			return n, count
		}
	}
	return nil, 0
}
