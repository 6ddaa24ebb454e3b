package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/fabric/identity"
	"github.com/ibsweep/ibsweep/mad"
)

// placeOnHost finds the ports that the plan names as the host itself does.
func (b *binder) placeOnHost(d *device) {
	adapters := map[string]*discover.Node{}
	for _, n := range d.nodes {
		adapters[partName(n)] = n
	}
	only, onlyOnePort := d.nodes[0], d.hasOnePort()
	for _, e := range d.ends {
		port := parseHostPort(e.Port)
		switch {
		case port.adapter != "" && adapters[port.adapter] != nil:
			e.placeOn(adapters[port.adapter], port.number)
		case len(d.nodes) > 1:
			if e.Port == "" {
				e.problem = fmt.Sprintf("%s has %d adapters, and the row does not say which", e.Device, len(d.nodes))
			}
		case d.guid == only.GUID && port.number != 0:
			// The GUID is the adapter's, so the number is one port, even of several planes.
			e.placeOn(only, port.number)
			e.sites = slices.DeleteFunc(e.sites, func(s site) bool { return s.number != port.number })
		case d.isNamedLike(port.adapter): // another adapter of the series, which is absent
		case port.adapter == "" && port.number <= only.NumPorts && (onlyOnePort || only.NumPorts == 2):
			e.placeOn(only, port.number)
		case port.adapter != "" && onlyOnePort:
			e.placeOn(only, port.number)
		}
	}
}

// hasOnePort reports whether all of d's rows are about the same port.
func (d *device) hasOnePort() bool {
	first := parseHostPort(d.ends[0].Port).canonical()
	return !slices.ContainsFunc(d.ends[1:], func(e *end) bool { return parseHostPort(e.Port).canonical() != first })
}

// isNamedLike reports whether the host names its adapters in the way of adapter.
// Then a name that it lacks is an adapter that it lacks.
func (d *device) isNamedLike(adapter string) bool {
	pattern := identity.Pattern(adapter)
	return adapter != "" && slices.ContainsFunc(d.nodes, func(n *discover.Node) bool { return identity.Pattern(partName(n)) == pattern })
}

// placeOn makes e a port of adapter n: without a number, the only one that was reached, or else the first.
func (e *end) placeOn(n *discover.Node, number mad.PortNum) {
	if number == 0 && len(n.Ports) == 1 {
		number = n.Ports[0].Number
	}
	number = max(number, 1)
	if number > n.NumPorts {
		e.problem = noSuchPort(e.End)
		return
	}
	e.sites = planesOf(site{n, number})
}

// planesOf returns s, or all the planes of its port. Those that are down are not in the graph.
func planesOf(s site) []site {
	const planesInPort = 4
	hasPlanes := slices.ContainsFunc(s.node.Ports, func(p *discover.Port) bool { return p.Planes() != nil })
	if !hasPlanes {
		return []site{s}
	}
	var sites []site
	first := (s.number-1)/planesInPort*planesInPort + 1
	for i := range min(planesInPort, s.node.NumPorts-first+1) {
		sites = append(sites, site{s.node, first + i})
	}
	return sites
}

// A reading takes a plan's word for a host's port, such as "3" or "rail2", as one port of one adapter.
type reading struct{ word, meaning hostPort }

// inferAdapters places the ports that the plan calls something else than the hosts
// do. A word means the adapter that most hosts have where it is planned, so a
// host that is cabled unlike the others still stands out.
func (b *binder) inferAdapters() {
	var open []*end
	votes := map[reading]int{}
	for _, d := range b.devices {
		if !d.isHost() {
			continue
		}
		for _, e := range d.ends {
			word := parseHostPort(e.Port).canonical()
			if e.sites == nil && e.problem == "" && !d.isNamedLike(word.adapter) {
				open = append(open, e)
			}
			if at := e.occupant(); at != nil && slices.Contains(d.nodes, at.Node) {
				first := planesOf(site{at.Node, at.Number})[0]
				votes[reading{word, hostPort{partName(at.Node), first.number}}]++
			}
		}
	}
	if open == nil {
		return
	}
	meanings, used := settle(votes), map[string]bool{}
	for _, e := range open {
		word := parseHostPort(e.Port).canonical()
		for _, meaning := range meanings[word] {
			i := slices.IndexFunc(e.device.nodes, func(n *discover.Node) bool { return partName(n) == meaning.adapter })
			if i >= 0 {
				e.placeOn(e.device.nodes[i], meaning.number)
				used[fmt.Sprintf("%s is %s", e.Port, identity.Adapter(e.device.nodes[i]))] = true
				break
			}
		}
	}
	if len(used) > 0 {
		b.notes = append(b.notes, "The plan's host ports are taken to be the adapters that most hosts have there: "+someOf(slices.Sorted(maps.Keys(used)))+".")
	}
}

// settle gives each word at most one meaning among the adapters of one series of
// names, and each meaning one word of one series, the best attested first.
func settle(votes map[reading]int) map[hostPort][]hostPort {
	readings := slices.SortedFunc(maps.Keys(votes), func(a, b reading) int {
		return cmp.Or(cmp.Compare(votes[b], votes[a]), a.word.compare(b.word), a.meaning.compare(b.meaning))
	})
	type claim struct {
		port   hostPort
		series string
	}
	wordsTaken, meaningsTaken := map[claim]bool{}, map[claim]bool{}
	meanings := map[hostPort][]hostPort{}
	for _, r := range readings {
		word := claim{r.word, identity.Pattern(r.meaning.adapter)}
		meaning := claim{r.meaning, identity.Pattern(r.word.adapter)}
		if !wordsTaken[word] && !meaningsTaken[meaning] {
			wordsTaken[word], meaningsTaken[meaning] = true, true
			meanings[r.word] = append(meanings[r.word], r.meaning)
		}
	}
	return meanings
}

func (p hostPort) compare(other hostPort) int {
	return cmp.Or(cmp.Compare(p.adapter, other.adapter), cmp.Compare(p.number, other.number))
}
