package health

import (
	"maps"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep"
)

// Evidence records which checks were made on which subjects. That a finding is
// absent from a verdict means that the fault is gone only where they were.
type Evidence struct {
	aspects []aspect
	places  map[mad.GUID][]made  // by port number, 0 for the node itself; GUID 0 is the fabric
	names   map[string]aspectSet // of hosts, whose findings may have no GUID
}

// An aspect is what a check looks at on a subject. Its fields are those of the
// findings that it would make.
type aspect struct {
	check    Check
	section  sweep.Section
	metric   Metric
	expected bool
	byLane   bool
}

// An aspectSet has a bit for each index of [Evidence.aspects].
type aspectSet uint64

type made struct {
	aspects  aspectSet
	counters pma.Set // for the findings that are about a counter
}

// Equal reports whether e and other record the same.
func (e Evidence) Equal(other Evidence) bool {
	return slices.Equal(e.aspects, other.aspects) && maps.EqualFunc(e.places, other.places, slices.Equal) && maps.Equal(e.names, other.names)
}

// Checked reports whether the check that found f, in an earlier run, was made
// again on f's subject. If so, and v does not have f, then f has resolved.
func (v Verdict) Checked(f Finding) bool {
	id := f.ID()
	i := slices.Index(v.Evidence.aspects, id.aspect)
	if i < 0 {
		return false
	}
	if id.name != "" {
		return v.Evidence.names[id.name]&(1<<i) != 0
	}
	ports := v.Evidence.places[id.at.Node]
	if int(id.at.Port) >= len(ports) {
		return false
	}
	made := ports[id.at.Port]
	return made.aspects&(1<<i) != 0 && made.counters&id.counter == id.counter
}

// bit returns the set that holds only a. A 65th aspect gets the empty set, and so never resolves.
func (e *Evidence) bit(a aspect) aspectSet {
	i := slices.Index(e.aspects, a)
	if i < 0 {
		i = len(e.aspects)
		e.aspects = append(e.aspects, a)
	}
	return 1 << i
}

// checked records that the judge saw enough of each place to find a fault of that aspect.
func (j *judge) checked(a aspect, places ...discover.PortID) {
	for _, place := range places {
		j.record(a, place, 0)
	}
}

// checkedCounters is checked for the findings that are about one of p's counters.
func (j *judge) checkedCounters(check Check, p *discover.Port, counters pma.Set) {
	if counters != 0 {
		j.record(aspect{check: check}, p.ID(), counters)
	}
}

// checkedWhole is checked for the findings that have no place. Their cause may
// be anywhere, so it counts only if all of every subnet was seen.
func (j *judge) checkedWhole(a aspect) {
	if j.whole.Scope == sweep.WholeFabric && j.whole.Fabric.Complete() && !j.blind() {
		j.record(a, discover.PortID{}, 0)
	}
}

// checkedHost is checked for the findings that know a host only by its name.
func (j *judge) checkedHost(a aspect, name string) {
	e := &j.whole.Evidence
	e.names[name] |= e.bit(a)
}

// doubtOtherForm takes back the evidence against f's fault as it would be found with
// a lane if f has none, or without one if f has. Which it is depends only on whether
// the module's lanes were mapped in that run.
func (j *judge) doubtOtherForm(f Finding) {
	other, e := f.ID().aspect, &j.whole.Evidence
	other.byLane = !other.byLane
	if ports := e.places[f.At.GUID]; int(f.At.Port) < len(ports) {
		ports[f.At.Port].aspects &^= e.bit(other)
	}
}

func (j *judge) record(a aspect, place discover.PortID, counters pma.Set) {
	if j.findingsOnly {
		return
	}
	e := &j.whole.Evidence
	ports := e.places[place.Node]
	if missing := int(place.Port) + 1 - len(ports); missing > 0 {
		// Room for all of a node's ports at once spares a copy for each.
		if n := j.Fabric.Node(place.Node); n != nil {
			missing = max(missing, int(n.NumPorts)+1-len(ports))
		}
		ports = append(ports, make([]made, missing)...)
		e.places[place.Node] = ports
	}
	ports[place.Port].aspects |= e.bit(a)
	ports[place.Port].counters |= counters
}
