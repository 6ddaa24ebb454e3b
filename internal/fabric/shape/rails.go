package shape

import (
	"fmt"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/internal/fabric/identity"
	"github.com/ibsweep/ibsweep/mad"
)

// A crossing is a host with rails on the wrong leaves.
type crossing struct {
	host  *host
	rails []misplacement
}

// checkRails compares each host's rails, and the leaves that they are on, with those of its series.
func (c *checker) checkRails() {
	var crossings []crossing
	unnamed := c.leavesWithUnnamedAdapters()
	for _, s := range seriesOf(hostsOf(c.fabric)) {
		c.noteUnequalRails(s)
		for _, alike := range lists.GroupBy(s.hosts, (*host).placement) {
			closest := s.unitOf(alike[0], len(alike))
			for _, h := range alike {
				if rails := s.misplaced(h, closest); rails != nil {
					crossings = append(crossings, crossing{h, rails})
				}
			}
			// A rail that was not seen may be behind a silent switch.
			if c.fabric.Complete() && s.lacksRails(alike[0]) {
				c.reportMissingRails(s, alike, closest, unnamed)
			}
		}
	}
	if !c.fabric.Complete() {
		c.note("Part of the fabric could not be seen, so missing rails are not reported.")
	}
	c.reportCrossings(crossings)
}

// noteUnequalRails adds a note if hosts differ in their number of rails and there is no clear majority.
func (c *checker) noteUnequalRails(s *series) {
	counts := lists.Map(s.hosts, func(h *host) int { return len(h.names) })
	if s.rails == nil && len(s.hosts) >= minGroup && slices.Min(counts) != slices.Max(counts) {
		c.note("The %d hosts named like %s have %s rails. No clear majority has the same ones, so no rail is reported missing.",
			len(s.hosts), s.hosts[0].name, span(counts))
	}
}

func (c *checker) leavesWithUnnamedAdapters() map[mad.GUID]bool {
	leaves := map[mad.GUID]bool{}
	for p := range c.fabric.Ports() {
		if p.Peer != nil && p.Node.IsHost() && identity.FactoryNamed(p.Node) {
			leaves[p.Peer.Node.Chassis()] = true
		}
	}
	return leaves
}

// lacksRails reports whether h has some of the series' rails and no others. If several
// hosts all have at most half of them, they are taken for another type of host.
func (s *series) lacksRails(h *host) bool {
	isForeign := func(rail string) bool { return !slices.Contains(s.rails, rail) }
	if len(h.names) >= len(s.rails) || slices.ContainsFunc(h.names, isForeign) {
		return false
	}
	return s.having[h.railSet()] < minGroup || 2*len(h.names) > len(s.rails)
}

// reportMissingRails makes one exception of hosts that lack the same rails and have the rest on the same leaves.
func (c *checker) reportMissingRails(s *series, alike []*host, closest unit, unnamed map[mad.GUID]bool) {
	h := alike[0]
	var missing, hostNames []string
	for _, rail := range s.rails {
		switch {
		case h.rails[rail] != nil:
		case closest != nil && closest[0].rails[rail] != nil:
			// An adapter without a name, where the rail belongs, is probably that rail.
			if !unnamed[closest[0].leaf(rail)] {
				missing = append(missing, fmt.Sprintf("%s (on %s)", rail, closest[0].rails[rail].Peer.Node.DisplayName()))
			}
		case !s.oneLeaf || !unnamed[h.leaf(h.names[0])]:
			missing = append(missing, rail)
		}
	}
	if missing == nil {
		return
	}
	e := Exception{Kind: MissingRail, Node: h.adapters()[0], Lacks: len(missing)}
	for _, other := range alike {
		hostNames = append(hostNames, other.name)
		e.Involved = append(e.Involved, other.adapters()...)
	}
	if len(alike) == 1 {
		// Where others lack the same rails and their leaf is not known, that leaf may be what is down.
		if s.having[h.railSet()] == 1 || s.oneLeaf || closest != nil && closest[0].hasAll(s.rails) {
			e.Hosts = []*discover.Node{e.Node}
		}
		e.Message = fmt.Sprintf("%s has %d rails; similar hosts have %d. Missing: %s", h.name, len(h.names), len(s.rails), words.List(missing))
	} else {
		e.Message = fmt.Sprintf("%s have %d rails each; similar hosts have %d. Missing: %s", target.Hostlist(hostNames), len(h.names), len(s.rails), words.List(missing))
		e.Kind = MissingLeaf
	}
	c.exceptions = append(c.exceptions, e)
}

// reportCrossings makes one exception for each host, or for two hosts that have each other's leaf.
func (c *checker) reportCrossings(crossings []crossing) {
	type move struct{ from, to mad.GUID }
	unpaired := map[move]int{} // an index of c.exceptions
	for _, x := range crossings {
		first := x.rails[0]
		var places []string
		for _, m := range x.rails {
			places = append(places, fmt.Sprintf("%s on %v instead of %s", m.rail, m.port.Peer, m.should.DisplayName()))
		}
		message := fmt.Sprintf("%s has %s", x.host.name, words.List(places))
		own := move{first.should.Chassis(), x.host.leaf(first.rail)}
		reverse := move{own.to, own.from}
		if i, found := unpaired[reverse]; found && len(x.rails) == 1 {
			delete(unpaired, reverse)
			e := &c.exceptions[i]
			e.Message += ", and " + message
			e.Involved = append(e.Involved, first.port.Node)
			e.Hosts = append(e.Hosts, first.port.Node)
			e.Kind = SwappedRails
			continue
		}
		if len(x.rails) == 1 {
			unpaired[own] = len(c.exceptions)
		}
		c.exceptions = append(c.exceptions, Exception{
			Kind: CrossedRail, Node: first.port.Node, Port: first.port,
			Involved: x.host.adapters(), Hosts: []*discover.Node{first.port.Node},
			Lacks: len(x.rails), Message: message,
		})
	}
}
