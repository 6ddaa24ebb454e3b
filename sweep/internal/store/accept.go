package store

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/fabric/cabling"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/internal/ledger"
)

// An acceptance is the ports whose remembered cables are replaced by the present ones.
type acceptance struct {
	ports map[discover.PortID]bool // port 0 stands for a node that is no longer expected

	// newLight has the targets' ports, whose light baseline is reset to the present level.
	newLight []discover.PortID

	forgotten []cabling.Event
}

// Accept takes the present cabling of s as the right one: all of it for a whole
// sweep, else the cables that s read or sought, and for a local host its adapters.
// It returns s as it is to be judged, and Save makes the change last. It fails
// unless the discovery was complete, since what was not seen would be forgotten.
func (m *Memory) Accept(s *sweep.Snapshot) (*sweep.Snapshot, error) {
	accepted := *s
	if s.Scope == sweep.LocalHost {
		m.accepted = &acceptance{}
		accepted.Prior.Adapters = othersAdapters(s.Prior.Adapters, s.Adapters)
		return &accepted, nil
	}
	if err := seenWhole(s); err != nil {
		return s, fmt.Errorf("the cabling was not accepted, since %w", err)
	}
	m.accepted = acceptanceOf(s, m.cabling.Fabric)
	m.cabling, m.accepted.forgotten = m.cabling.Without(m.accepted.ports)
	if s.Scope != sweep.WholeFabric {
		m.accepted.newLight = slices.Collect(maps.Keys(s.Readings))
		accepted.Prior.Past = m.accepted.withoutLight(s.Prior.Past)
	}
	if !s.Prior.Required {
		accepted.Prior.Cabling, accepted.Sought = m.cabling.Fabric, nil
	}
	return &accepted, nil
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

func acceptanceOf(s *sweep.Snapshot, old *discover.Fabric) *acceptance {
	a := &acceptance{ports: map[discover.PortID]bool{}}
	if old == nil {
		return a
	}
	sought := map[discover.PortID]bool{}
	for _, id := range s.Sought {
		sought[id] = true
	}
	here := cabling.SameSubnets(old, s.Fabric)
	asked := func(p *discover.Port) bool {
		// A run over all subnets also accepts the loss of a whole subnet.
		return s.Scope == sweep.WholeFabric && (here[p.Node] || s.Subnets != nil) || s.Readings[p.ID()] != nil || sought[p.ID()]
	}
	for p := range old.Ports() {
		now := s.Fabric.Port(p.ID())
		unchanged := now != nil && now.Peer != nil && p.Peer != nil && now.Peer.ID() == p.Peer.ID()
		if p.Peer != nil && !unchanged && (asked(p) || asked(p.Peer)) {
			a.ports[p.ID()] = true
		}
	}
	for _, n := range old.Nodes {
		if len(n.Ports) > 0 && !slices.ContainsFunc(n.Ports, func(p *discover.Port) bool { return !p.Internal() && !a.ports[p.ID()] }) {
			a.ports[discover.PortID{Node: n.GUID}] = true
		}
	}
	return a
}

// covers reports whether f is about a cable or a node that is no longer expected as it was. a may be nil.
func (a *acceptance) covers(f health.Finding) bool {
	return a != nil && !f.Expected && f.At.GUID != 0 && (a.ports[f.At.ID()] || a.ports[f.Peer.ID()])
}

// saveAcceptance carries an acceptance to every folder at once, so that no run learns the cables again from another.
func (m *Memory) saveAcceptance(s *sweep.Snapshot) error {
	a := m.accepted
	if a == nil || s.Scope == sweep.LocalHost {
		return nil
	}
	return updateFolders(m.dir, func(f *folder) bool { return f.read[0] != nil && f.damage == nil }, func(f *folder) {
		f.cabling, _ = f.cabling.Without(a.ports)
		f.prior.Past = a.withoutLight(f.prior.Past)
		maps.DeleteFunc(f.open, func(_ health.FindingID, entry ledger.Entry) bool { return a.covers(entry.Finding) })
	})
}
