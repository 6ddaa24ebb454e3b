package survey

import (
	"context"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/internal/fabric/identity"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// An adapter's description is whatever its host last set: the factory's while it
// boots, or the name in a cloned image. The name map, and after it the expected
// cabling or the state, may know better whose it is.

// A claim is what one of those says of an adapter, against its description.
type claim struct {
	node   *discover.Node
	host   string
	device string

	// firm marks a claim that a site has written down for a host and its device.
	// The state may be out of date, and a map may give each adapter a name of its own.
	firm bool

	// borrowed says that the description is that of another host's adapter.
	borrowed bool
}

func (c claim) description() string { return strings.TrimSpace(c.host + " " + c.device) }

// ownName is what the adapter goes by without the claim.
func (c claim) ownName() string {
	if named(c.node.Description) == "" {
		return c.node.Name()
	}
	return c.node.Description
}

// findHosts is find, with each adapter taken for the host's that it belongs to.
// It also returns those hosts, for the adapters that say otherwise.
func (sel Selection) findHosts(f, cabling *discover.Fabric, expected bool) (selection, map[mad.GUID]string, error) {
	claims := gatherClaims(f, cabling, expected)
	upheld := sel.uphold(claims)
	if len(upheld) == 0 {
		chosen, err := sel.find(f, cabling)
		return chosen, nil, err
	}
	owners := map[mad.GUID]string{}
	var graph discover.Builder
	if err := graph.Merge(f); err != nil {
		return selection{}, nil, err
	}
	for _, c := range upheld {
		owners[c.node.GUID] = c.host
		n := graph.Node(c.node.GUID)
		// It still answers to its description, unless that is another host's.
		if !c.borrowed && (n.Alias == "" || named(n.Alias) == c.host) {
			n.Alias = n.Description
		}
		n.Description = c.description()
	}
	renamed, err := graph.Fabric()
	if err != nil {
		return selection{}, nil, err
	}
	chosen, err := sel.find(renamed, cabling)
	return chosen, owners, err
}

// uphold returns the claims that outweigh the descriptions.
func (sel Selection) uphold(claims []claim) (upheld []claim) {
	var names []string
	for _, c := range claims {
		names = append(names, c.description(), c.ownName())
	}
	asked := sel.asksFor(names)
	for _, c := range claims {
		nameless := c.node.ShortName() == ""
		claimAsked, ownAsked := asked[c.description()], asked[c.ownName()]
		if nameless || c.borrowed || claimAsked && (c.firm || !ownAsked) {
			upheld = append(upheld, c)
		}
	}
	return upheld
}

// asksFor returns those of some descriptions that a target matches.
func (sel Selection) asksFor(descriptions []string) map[string]bool {
	asked := map[string]bool{}
	if len(descriptions) > 0 {
		for _, text := range target.NewNames(descriptions).Matching(context.Background(), sel.Targets...) {
			asked[text] = true
		}
	}
	return asked
}

func gatherClaims(f, cabling *discover.Fabric, expected bool) (claims []claim) {
	inCabling, inMap := knownNames(f, cabling, expected), mappedNames(f)
	for _, n := range f.Nodes {
		if !n.IsHost() {
			continue
		}
		var known *discover.Node
		if cabling != nil {
			known = cabling.Node(n.GUID)
		}
		own, ownAdapter := hostKey(named(n.Description)), adapterKey(n.Description)
		c := claim{node: n}
		switch {
		case own != "" && named(n.Alias) != "" && !namesAdapterOf(named(n.Alias), own):
			c.host, c.device = named(n.Alias), deviceIn(n.Alias)
			c.firm = mapsHostAndDevice(n)
			c.borrowed = c.firm && inMap[ownAdapter]
		case known != nil && (own == "" || expected || sharesPlace(known, n)):
			c.host, c.device = known.ShortName(), identity.Adapter(known)
			c.firm, c.borrowed = expected, inCabling[ownAdapter]
		}
		if c.host != "" && hostKey(c.host) != hostKey(n.ShortName()) {
			claims = append(claims, c)
		}
	}
	return claims
}

// knownNames returns the adapters' names in the cabling. Of remembered ones it
// returns only those still borne, since hosts may have been renumbered.
func knownNames(f, cabling *discover.Fabric, expected bool) map[string]bool {
	names := map[string]bool{}
	if cabling == nil {
		return names
	}
	for _, known := range cabling.Nodes {
		name, now := adapterKey(known.Description), f.Node(known.GUID)
		if known.IsHost() && name != "" && (expected || now != nil && adapterKey(now.Description) == name) {
			names[name] = true
		}
	}
	return names
}

// mappedNames returns the adapters' names in the name map.
func mappedNames(f *discover.Fabric) map[string]bool {
	names := map[string]bool{}
	for _, n := range f.Nodes {
		if n.IsHost() && mapsHostAndDevice(n) {
			names[adapterKey(n.Alias)] = true
		}
	}
	return names
}

// mapsHostAndDevice reports whether n's alias is like "node01 mlx5_0", and not like "rack1 slot2".
func mapsHostAndDevice(n *discover.Node) bool {
	device := deviceIn(n.Alias)
	return device != "" && device == deviceIn(n.Description)
}

// namesAdapterOf reports whether alias is like node01-rail2 for the host node01.
func namesAdapterOf(alias, host string) bool {
	rest, found := strings.CutPrefix(strings.ToLower(alias), host)
	return found && strings.IndexAny(rest, "-_") == 0
}

// sharesPlace reports whether n is cabled where it was. One that is not may have
// been put into another host.
func sharesPlace(known, n *discover.Node) bool {
	for _, p := range n.Ports {
		if was := known.Port(p.Number); was != nil && was.Peer != nil && p.Peer != nil && was.Peer.ID() == p.Peer.ID() {
			return true
		}
	}
	return false
}

// named returns the host's name in an adapter's description or alias, or "".
func named(text string) string {
	host, _ := discover.SplitName(smp.CA, text)
	return host
}

func deviceIn(text string) string {
	_, device := discover.SplitName(smp.CA, text)
	return device
}

// hostKey is equal for the ways of writing one host's name.
func hostKey(name string) string {
	host, _, _ := strings.Cut(name, ".")
	return strings.ToLower(host)
}

// adapterKey is hostKey for a description, or "" if that names no host.
func adapterKey(description string) string {
	return strings.TrimSpace(hostKey(named(description)) + " " + deviceIn(description))
}
