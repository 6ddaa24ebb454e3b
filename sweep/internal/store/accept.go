package store

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/internal/fabric/cabling"
	"github.com/ibsweep/ibsweep/internal/fabric/shape"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/internal/ledger"
)

// An acceptance is the ports whose remembered cables are replaced by the present ones.
type acceptance struct {
	ports map[discover.PortID]bool // port 0 stands for a node that is no longer expected
	shape shape.Accepted

	// newLight has the targets' ports, whose light baseline is reset to the present level.
	newLight []discover.PortID

	forgotten []cabling.Event
}

// Accept takes the present cabling of s as the right one: all of it for a whole sweep, else
// the cables that s read or sought, and for a local host its adapters. The loss of a switch
// is accepted only if a target names it. It returns s as it is to be judged, and what was
// accepted. Save makes the change last. It fails unless the discovery was complete, since
// what was not seen would be forgotten.
func (m *Memory) Accept(s *sweep.Snapshot) (*sweep.Snapshot, []health.Accepted, error) {
	accepted := *s
	if s.Scope == sweep.LocalHost {
		m.accepted = &acceptance{}
		accepted.Prior.Adapters = othersAdapters(s.Prior.Adapters, s.Adapters)
		return &accepted, nil, nil
	}
	if err := seenWhole(s); err != nil {
		return s, nil, fmt.Errorf("the cabling was not accepted, since %w", err)
	}
	old := cmp.Or(m.cabling.Fabric, &discover.Fabric{})
	a := &acceptance{ports: map[discover.PortID]bool{}, shape: shape.Accepted{}}
	diff := cabling.Diff(old, s.Fabric)
	lost := lostSwitches(diff, matching(s.Tagged(old), s.Targets))
	list := a.addCables(s, diff, lost)
	list = append(list, a.addShape(s, old, m.cabling.Shape, lost, matching(s.Tagged(s.Fabric), s.Targets))...)
	if s.Scope != sweep.WholeFabric {
		list = append(list, a.addLight(s)...)
		accepted.Prior.Past = a.withoutLight(s.Prior.Past)
	}
	m.accepted = a
	m.cabling, a.forgotten = a.applyTo(m.cabling)
	accepted.Prior.Shape = m.cabling.Shape
	if !s.Prior.Required {
		accepted.Prior.Cabling = m.cabling.Fabric
		accepted.Sought = lists.Filter(s.Sought, func(id discover.PortID) bool {
			return m.cabling.Fabric != nil && m.cabling.Fabric.Port(id) != nil && m.cabling.Fabric.Port(id).Peer != nil
		})
	}
	return &accepted, list, nil
}

func (a *acceptance) applyTo(known cabling.Remembered) (cabling.Remembered, []cabling.Event) {
	known.Shape = known.Shape.With(a.shape)
	return known.Without(a.ports)
}

// matching returns what the targets name. A wildcard names nothing, since it may match what nobody thought of.
func matching(f *discover.Fabric, targets []string) (named []target.Match) {
	index := target.NewIndex(f)
	for _, text := range targets {
		terms, _ := index.Find(text) // The run has parsed them already.
		for _, term := range terms {
			if !term.Wildcard {
				named = append(named, term.Matches...)
			}
		}
	}
	return named
}

// lostSwitches returns the remembered switches that are gone from this fabric, unless they are named.
func lostSwitches(diff *cabling.Difference, named []target.Match) map[*discover.Node]bool {
	lost := map[*discover.Node]bool{}
	for n := range cabling.SameSubnets(diff.Want, diff.Got) {
		lost[n] = n.Type == smp.Switch && diff.FoundNode(n) == nil
	}
	for _, m := range named {
		lost[m.Node] = lost[m.Node] && m.Port != nil
	}
	return lost
}

func (a *acceptance) withoutLight(past map[discover.PortID]sweep.Past) map[discover.PortID]sweep.Past {
	past = cloneOrMake(past)
	for _, id := range a.newLight {
		setPast(past, id, sweep.Past{Nights: past[id].Nights})
	}
	return past
}

func seenWhole(s *sweep.Snapshot) error {
	if !s.Fabric.Complete() {
		return errors.New("part of the fabric could not be seen: " + s.Fabric.Describe(s.Fabric.Gaps[0]))
	}
	for _, subnet := range append([]*sweep.Snapshot{s}, s.Subnets...) {
		start := subnet.Fabric.Start
		if subnet.Unreached != "" || start != nil && !slices.ContainsFunc(start.Node.Ports, (*discover.Port).Cabled) {
			return errors.New("no fabric was seen from " + subnet.Source)
		}
	}
	return nil
}

// othersAdapters returns the adapters in known that belong to another host than those in seen.
func othersAdapters(known, seen []sweep.Adapter) []sweep.Adapter {
	return slices.DeleteFunc(slices.Clone(known), func(a sweep.Adapter) bool { return len(seen) == 0 || a.Host == seen[0].Host })
}

// addCables accepts the changes of the cables that s is about, but not those of lost switches.
func (a *acceptance) addCables(s *sweep.Snapshot, diff *cabling.Difference, lost map[*discover.Node]bool) (list []health.Accepted) {
	sought := map[discover.PortID]bool{}
	for _, id := range s.Sought {
		sought[id] = true
	}
	asked := func(p *discover.Port) bool {
		_, here := lost[p.Node]
		return s.Scope == sweep.WholeFabric && here || s.Readings[p.ID()] != nil || sought[p.ID()]
	}
	var changed []*discover.Port
	for p := range diff.Want.Links() {
		now := s.Fabric.Port(p.ID())
		unchanged := now != nil && now.Peer != nil && now.Peer.ID() == p.Peer.ID()
		if !unchanged && (asked(p) || asked(p.Peer)) && !lost[p.Node] && !lost[p.Peer.Node] {
			a.ports[p.ID()], a.ports[p.Peer.ID()], changed = true, true, append(changed, p)
		}
	}
	goneSwitches := map[*discover.Node]bool{}
	for _, n := range diff.Want.Nodes {
		if len(n.Ports) == 0 || slices.ContainsFunc(n.Ports, func(p *discover.Port) bool { return !p.Internal() && !a.ports[p.ID()] }) {
			continue
		}
		a.ports[discover.PortID{Node: n.GUID}] = true
		if goneSwitches[n] = n.Type == smp.Switch && diff.FoundNode(n) == nil; goneSwitches[n] {
			list = append(list, health.Accepted{At: health.End{GUID: n.GUID, Name: n.Name()}, Message: "switch " + n.DisplayName() + " is gone, with all its cables"})
		}
	}
	for _, p := range changed {
		if !p.Internal() && !goneSwitches[p.Node] && !goneSwitches[p.Peer.Node] {
			list = append(list, health.Accepted{At: health.EndOf(p), Peer: health.EndOf(p.Peer), Message: fmt.Sprintf("there is no longer a cable from %v to %v", p, p.Peer)})
		}
	}
	return list
}

// addShape accepts what is unusual about the targets, and what the accepted cables
// alone make unusual. It leaves out what a lost switch may explain.
func (a *acceptance) addShape(s *sweep.Snapshot, old *discover.Fabric, known shape.Accepted, lost map[*discover.Node]bool, named []target.Match) (list []health.Accepted) {
	cables, nextToLost := map[discover.DeviceID]int{}, map[discover.DeviceID]bool{}
	for p := range old.Ports() {
		device := p.Node.DeviceID()
		if a.ports[p.ID()] && p.Peer != nil && p.Peer.Node.Type == smp.Switch { // A rail of a host, or a switch's link to another.
			cables[device]++
		}
		nextToLost[device] = nextToLost[device] || p.Peer != nil && lost[p.Peer.Node]
	}
	exceptions, _ := shape.Check(s.Fabric)
	for _, e := range exceptions {
		involves := func(is func(discover.DeviceID) bool) bool {
			return slices.ContainsFunc(e.Involved, func(n *discover.Node) bool { return is(n.DeviceID()) })
		}
		isNamed := slices.ContainsFunc(named, func(m target.Match) bool {
			if m.Port != nil {
				return e.Port != nil && (m.Port == e.Port || m.Port == e.Port.Peer)
			}
			return involves(func(d discover.DeviceID) bool { return d == m.Node.DeviceID() })
		})
		follows := involves(func(d discover.DeviceID) bool {
			before := e
			before.Lacks -= cables[d]
			return cables[d] > 0 && (before.Lacks <= 0 || known.Covers(before))
		})
		if known.Covers(e) || involves(func(d discover.DeviceID) bool { return nextToLost[d] }) || s.Scope != sweep.WholeFabric && !isNamed && !follows {
			continue
		}
		for _, m := range e.Marks() {
			a.shape[m] = true
		}
		list = append(list, health.Accepted{At: health.End{GUID: e.Node.GUID, Name: e.Node.Name()}, Message: e.Message})
	}
	return list
}

// addLight makes the present light of the targets' cables their baseline.
func (a *acceptance) addLight(s *sweep.Snapshot) []health.Accepted {
	a.newLight = lists.Filter(slices.Collect(maps.Keys(s.Readings)), func(id discover.PortID) bool { return s.Prior.Past[id].Light != nil })
	if len(a.newLight) == 0 {
		return nil
	}
	return []health.Accepted{{Message: "the present light level of " + words.Count(len(a.newLight), "port", "ports")}}
}

// covers reports whether f is about a cable or a node that is no longer expected as it was. a may be nil.
func (a *acceptance) covers(f health.Finding) bool {
	if a == nil || f.Expected || f.At.GUID == 0 {
		return false
	}
	if f.Check == health.CheckShape {
		for m := range a.shape {
			if m.PortID == f.At.ID() {
				return true
			}
		}
		return false
	}
	return a.ports[f.At.ID()] || a.ports[f.Peer.ID()]
}

// saveAcceptance carries an acceptance to every folder at once, so that no run learns the cables again from another.
func (m *Memory) saveAcceptance(s *sweep.Snapshot) error {
	a := m.accepted
	if a == nil || s.Scope == sweep.LocalHost {
		return nil
	}
	return updateFolders(m.dir, func(f *folder) bool { return f.read[0] != nil && f.damage == nil }, func(f *folder) {
		f.cabling, _ = a.applyTo(f.cabling)
		f.prior.Past = a.withoutLight(f.prior.Past)
		maps.DeleteFunc(f.open, func(_ health.FindingID, entry ledger.Entry) bool { return a.covers(entry.Finding) })
	})
}
