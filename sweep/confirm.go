package sweep

import (
	"context"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/clock"
	"github.com/ibsweep/ibsweep/internal/pool"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
)

// A reply to a query by LID does not say who sent it, and a subnet manager may
// have handed the LID on since discovery. So a node whose answers say anything
// new is asked afterwards whether the LID is still its own.

const confirmGrace = 500 * time.Millisecond

// An answer says that the agent of a port has answered.
type answer struct {
	port *discover.Port
	news bool // it said more than that nothing has changed
}

// noteAnswer notes that the agent of ports has answered about a section. The caller holds r.mu.
func (r *runner) noteAnswer(section Section, ports []*discover.Port) {
	a := r.answered[ports[0].LID]
	if a == nil {
		a = &answer{port: ports[0]}
		r.answered[ports[0].LID] = a
	}
	// A run with targets would not hear the other party to a swap.
	partial := r.opts.Scope == Named || r.opts.Scope == Matching
	a.news = a.news || partial || section != SectionCounters
	for _, p := range ports {
		a.news = a.news || r.changed(p)
	}
}

// changed reports whether a wanted counter of p differs from its last sample, or from zero.
func (r *runner) changed(p *discover.Port) bool {
	reading := r.snapshot.Reading(p)
	if reading == nil {
		return false
	}
	var last pma.Values
	if samples := r.opts.Prior.Samples[p.ID()]; len(samples) > 0 {
		last = samples[len(samples)-1].Values
	}
	compared := (pma.Errors | r.opts.Wanted) & reading.Values.Known()
	for c := range (compared & (reading.Values.Nonzero() | last.Nonzero())).Each() {
		now, _ := reading.Values.Get(c)
		then, _ := last.Get(c)
		if now != then {
			return true
		}
	}
	return false
}

// confirmLIDs discards all that was read from a LID which is not known to be
// still its node's. Once one LID has changed, no answer is taken on trust.
func (r *runner) confirmLIDs() {
	// A run that is cut short still reports what it has found.
	ctx, cancel := clock.Grace(r.ctx, confirmGrace)
	defer cancel()
	var news, others []*discover.Port
	for _, a := range r.answered {
		if a.news {
			news = append(news, a.port)
		} else {
			others = append(others, a.port)
		}
	}
	changed := r.confirm(ctx, news)
	if changed {
		r.confirm(ctx, others)
	}
}

func (r *runner) confirm(ctx context.Context, ports []*discover.Port) (changed bool) {
	doubts := make([]Reason, len(ports))
	pool.Each(ports, func(i int, p *discover.Port) { doubts[i] = doubtAboutLID(ctx, r.client, p) })
	for i, doubt := range doubts {
		if doubt != "" {
			r.discard(ports[i], doubt)
		}
		changed = changed || doubt == LIDChanged
	}
	return changed
}

// doubtAboutLID asks p for its LID by the route that found it or, failing
// that, asks the LID for its GUID.
func doubtAboutLID(ctx context.Context, c *mad.Client, p *discover.Port) Reason {
	otherLID := false
	if to, routed := p.Route(); routed {
		info, err := smp.GetPortInfo(ctx, c, to, p.Addressed().Number, false)
		if err == nil && info.Address().LID == p.LID {
			return ""
		}
		otherLID = err == nil // which may only mean that a cable of the route was moved
	}
	info, err := smp.GetNodeInfo(ctx, c, mad.Route{LID: p.LID})
	switch {
	case err == nil && info.GUID() == p.Node.GUID && info.PortGUID() == p.GUID:
		return ""
	case err == nil || otherLID:
		return LIDChanged
	}
	return reasonFor(err)
}

// discard makes unread all that came from p's agent.
func (r *runner) discard(p *discover.Port, reason Reason) {
	s := r.snapshot
	for _, port := range p.Node.Ports {
		if port.LID == p.LID && s.Reading(port) != nil {
			s.Readings[port.ID()] = &Reading{Unread: reason}
		}
	}
	if entry, asked := s.Inventory[p.Node.GUID]; asked && entry.Unread == "" {
		s.Inventory[p.Node.GUID] = Inventory{Unread: reason}
	}
}
