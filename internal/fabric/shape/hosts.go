package shape

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/fabric/identity"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// A host is the adapters that share one host name.
type host struct {
	name  string
	rails map[string]*discover.Port // by the adapter's name, such as mlx5_0
	names []string                  // of the rails, sorted
}

func (h *host) leaf(rail string) mad.GUID { return h.rails[rail].Peer.Node.Chassis() }

// railSet is the same for hosts that have the same rails.
func (h *host) railSet() string { return strings.Join(h.names, " ") }

// placement is the same for hosts that have each rail on the same leaf.
func (h *host) placement() string {
	var text strings.Builder
	for _, rail := range h.names {
		fmt.Fprint(&text, rail, " ", uint64(h.leaf(rail)), " ")
	}
	return text.String()
}

func (h *host) adapters() []*discover.Node {
	return lists.Map(h.names, func(rail string) *discover.Node { return h.rails[rail].Node })
}

// hostsOf returns the hosts by name. It leaves out a name that several hosts share.
func hostsOf(f *discover.Fabric) (hosts []*host) {
	byName, shared := map[string]*host{}, map[string]bool{}
	for p := range f.Ports() {
		name, rail := p.Node.HostName(), identity.Adapter(p.Node)
		if name == "" || rail == "" || p.Peer == nil || p.Peer.Node.Type != smp.Switch {
			continue
		}
		if planes := p.Planes(); planes != nil && planes[0] != p {
			continue
		}
		if p.Number == 2 && p.Node.NumPorts == 2 && !p.Peer.Node.Device.IsMultiPlane() {
			rail += "/2"
		}
		if byName[name] == nil {
			byName[name] = &host{name: name, rails: map[string]*discover.Port{}}
		}
		shared[name] = shared[name] || byName[name].rails[rail] != nil
		byName[name].rails[rail] = p
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if h := byName[name]; !shared[name] {
			h.names = slices.Sorted(maps.Keys(h.rails))
			hosts = append(hosts, h)
		}
	}
	return hosts
}

// A series is hosts with similar names and similar adapter names. Storage and
// management hosts are named differently, so they are not compared with the rest.
type series struct {
	hosts   []*host
	byLeaf  map[mad.GUID][]unit
	having  map[string]int // the number of hosts with each set of rails
	rails   []string       // the rails that a clear majority has, if any
	oneLeaf bool           // a clear majority has all its rails on one leaf
}

// A unit is hosts that have each rail on the same leaf.
type unit []*host

func seriesOf(hosts []*host) (all []*series) {
	pattern := func(h *host) [2]string {
		prefix := h.names[0][:min(3, len(h.names[0]))]
		return [2]string{identity.Pattern(h.name), prefix}
	}
	for _, members := range lists.GroupBy(hosts, pattern) {
		s := &series{hosts: members, byLeaf: map[mad.GUID][]unit{}, having: map[string]int{}}
		for _, alike := range lists.GroupBy(members, (*host).railSet) {
			s.having[alike[0].railSet()] = len(alike)
			if isClearMajority(len(alike), len(members)) {
				s.rails = alike[0].names
			}
		}
		onOneLeaf := 0
		for _, u := range lists.GroupBy(members, (*host).placement) {
			leaves := u[0].leaves()
			if len(leaves) == 1 && len(u[0].names) > 2 {
				onOneLeaf += len(u)
			}
			for _, leaf := range leaves {
				s.byLeaf[leaf] = append(s.byLeaf[leaf], u)
			}
		}
		s.oneLeaf = isClearMajority(onOneLeaf, len(members))
		all = append(all, s)
	}
	return all
}

func (h *host) leaves() []mad.GUID {
	leaves := lists.Map(h.names, h.leaf)
	slices.Sort(leaves)
	return slices.Compact(leaves)
}

// hasAll reports whether h has each of these rails.
func (h *host) hasAll(rails []string) bool {
	return !slices.ContainsFunc(rails, func(rail string) bool { return h.rails[rail] == nil })
}

// unitOf returns the unit whose cabling is closest to h's, if it clearly outnumbers
// the hosts that are cabled like h. It returns nil if two are equally close.
func (s *series) unitOf(h *host, alike int) (closest unit) {
	best, tied := 0, false
	for _, leaf := range h.leaves() {
		for _, u := range s.byLeaf[leaf] {
			if !isClearMajority(len(u), len(u)+alike) || !u[0].hasAll(h.names) {
				continue
			}
			switch score := h.closeness(u[0]); {
			case score > best:
				closest, best, tied = u, score, false
			case score == best && closest != nil && closest[0] != u[0]:
				tied = true
			}
		}
	}
	if tied || best < len(h.names) {
		return nil
	}
	return closest
}

// closeness gives a point for each rail of h that is on any leaf of other, and a second if it is on the right one.
func (h *host) closeness(other *host) (score int) {
	leaves := other.leaves()
	for _, rail := range h.names {
		if slices.Contains(leaves, h.leaf(rail)) {
			score++
		}
		if h.leaf(rail) == other.leaf(rail) {
			score++
		}
	}
	return score
}

// A misplacement is a rail on another leaf than it should be.
type misplacement struct {
	rail   string
	port   *discover.Port
	should *discover.Node
}

// misplaced returns the rails of h that are not where the other hosts of its series have them.
func (s *series) misplaced(h *host, closest unit) (found []misplacement) {
	var home *discover.Node
	if byLeaf := lists.GroupBy(h.names, h.leaf); closest == nil && s.oneLeaf {
		most := slices.MaxFunc(byLeaf, func(a, b []string) int { return cmp.Compare(len(a), len(b)) })
		if isClearMajority(len(most), len(h.names)) {
			home = h.rails[most[0]].Peer.Node
		}
	}
	for _, rail := range h.names {
		should := home
		if closest != nil {
			should = closest[0].rails[rail].Peer.Node
		}
		if should != nil && should.Chassis() != h.leaf(rail) {
			found = append(found, misplacement{rail, h.rails[rail], should})
		}
	}
	return found
}
