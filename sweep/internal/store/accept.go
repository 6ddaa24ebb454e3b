package store

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/history"
)

// An acceptance is the ports whose remembered cables give way to the present ones.
type acceptance struct {
	ports map[discover.PortID]bool // port 0 stands for a node that is given up

	// relit are the targets' ports, whose light is to be judged from what it is now.
	relit []discover.PortID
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
	m.accepted = acceptanceOf(s, m.prior.Cabling)
	if s.Scope != sweep.WholeFabric {
		m.accepted.relit = slices.Collect(maps.Keys(s.Readings))
		accepted.Prior.Past = m.accepted.withoutLight(s.Prior.Past)
	}
	if !s.Prior.Required {
		scratch := &ledger{prior: m.prior}
		scratch.accept(m.accepted, s)
		accepted.Prior.Cabling, accepted.Sought = scratch.prior.Cabling, nil
	}
	return &accepted, nil
}

func (a *acceptance) withoutLight(past map[discover.PortID]sweep.Past) map[discover.PortID]sweep.Past {
	past = cloneOrMake(past)
	for _, id := range a.relit {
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

// othersAdapters returns those of known that are not of the host that has seen.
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
	here := reachableFrom(old, s.Fabric)
	asked := func(p *discover.Port) bool {
		// A run over all subnets also speaks for those that are gone.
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

// accept forgets the cables of a, which may be nil, and returns that as events.
func (l *ledger) accept(a *acceptance, s *sweep.Snapshot) (changes []history.Event) {
	if a == nil || len(a.ports) == 0 || l.prior.Cabling == nil {
		return nil
	}
	next := cabling{gone: map[discover.PortID]time.Time{}}
	for p := range l.prior.Cabling.Links() {
		switch {
		case !a.ports[p.ID()] && !a.ports[p.Peer.ID()]:
			next.link(p, p.Peer, l.gone[p.ID()])
		case !p.Internal():
			changes = append(changes, cablingEvent(s.Time, p, "accepted: this cable is no longer expected"))
		}
	}
	next.keepIn(l)
	maps.DeleteFunc(l.open, func(_ health.FindingID, o openFinding) bool { return a.covers(o.Finding) })
	return changes
}

// saveAcceptance carries a guest's acceptance to the keeper, and nothing else of its run.
func (m *Memory) saveAcceptance(s *sweep.Snapshot) error {
	if m.role == Keeper || m.accepted == nil || s.Scope == sweep.LocalHost || m.sweeps.prior.Cabling == nil {
		return nil
	}
	return m.sweeps.update(longPatience, func(l *ledger) {
		l.accept(m.accepted, s)
		l.prior.Past = m.accepted.withoutLight(l.prior.Past)
	})
}
