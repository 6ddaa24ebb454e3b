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

// An adapter's description may be wrong: it is the factory's while the host boots,
// or the name in a cloned image. The name map, or failing that the expected
// cabling or the state, may then say which host it belongs to.

// A correction assigns an adapter to another host than its description names.
type correction struct {
	node   *discover.Node
	host   string
	device string

	// explicit is set if the site wrote down both the host and the device. That outranks the
	// state, which may be out of date, and a map that gives each adapter a name of its own.
	explicit bool

	// cloned is set if the description is that of another host's adapter.
	cloned bool
}

func (c correction) description() string { return strings.TrimSpace(c.host + " " + c.device) }

// ownName is the adapter's name without the correction.
func (c correction) ownName() string {
	if named(c.node.Description) == "" {
		return c.node.Name()
	}
	return c.node.Description
}

// findHosts is find, with each adapter assigned to its real host. It also returns
// that host for each adapter whose description says otherwise.
func (sel Selection) findHosts(f, cabling *discover.Fabric, expected bool) (selection, map[mad.GUID]string, error) {
	corrections := gatherCorrections(f, cabling, expected)
	applied := sel.applicable(corrections)
	if len(applied) == 0 {
		chosen, err := sel.find(f, cabling)
		return chosen, nil, err
	}
	owners := map[mad.GUID]string{}
	var graph discover.Builder
	if err := graph.Merge(f); err != nil {
		return selection{}, nil, err
	}
	for _, c := range applied {
		owners[c.node.GUID] = c.host
		n := graph.Node(c.node.GUID)
		// Targets can still match its description, unless that is another host's.
		if !c.cloned && (n.Alias == "" || named(n.Alias) == c.host) {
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

// applicable returns the corrections that override the descriptions.
func (sel Selection) applicable(corrections []correction) (applied []correction) {
	var names []string
	for _, c := range corrections {
		names = append(names, c.description(), c.ownName())
	}
	asked := sel.asksFor(names)
	for _, c := range corrections {
		nameless := c.node.ShortName() == ""
		correctedAsked, ownAsked := asked[c.description()], asked[c.ownName()]
		if nameless || c.cloned || correctedAsked && (c.explicit || !ownAsked) {
			applied = append(applied, c)
		}
	}
	return applied
}

// asksFor returns the descriptions that a target matches.
func (sel Selection) asksFor(descriptions []string) map[string]bool {
	asked := map[string]bool{}
	if len(descriptions) > 0 {
		for _, text := range target.NewNames(descriptions).Matching(context.Background(), sel.Targets...) {
			asked[text] = true
		}
	}
	return asked
}

func gatherCorrections(f, cabling *discover.Fabric, expected bool) (corrections []correction) {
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
		c := correction{node: n}
		switch {
		case own != "" && named(n.Alias) != "" && !namesAdapterOf(named(n.Alias), own):
			c.host, c.device = named(n.Alias), deviceIn(n.Alias)
			c.explicit = mapsHostAndDevice(n)
			c.cloned = c.explicit && inMap[ownAdapter]
		case known != nil && (own == "" || expected || sharesPlace(known, n)):
			c.host, c.device = known.ShortName(), identity.Adapter(known)
			c.explicit, c.cloned = expected, inCabling[ownAdapter]
		}
		if c.host != "" && hostKey(c.host) != hostKey(n.ShortName()) {
			corrections = append(corrections, c)
		}
	}
	return corrections
}

// knownNames returns the adapters' names in the cabling. From remembered cabling
// it returns only the names still in use, since hosts may have been renumbered.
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
