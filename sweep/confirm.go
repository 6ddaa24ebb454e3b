package sweep

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/clock"
	"github.com/ibsweep/ibsweep/internal/base/pool"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
)

// A reply to a query by LID does not identify its sender, and a subnet manager may
// have reassigned the LID since discovery. So if a node's replies show any change,
// we check afterwards that it still has that LID.

const confirmGrace = 500 * time.Millisecond

// An answer records that a port's agent replied.
type answer struct {
	port    *discover.Port
	changed bool // the reply showed a change, so its LID needs confirming
}

// noteAnswer notes that the agent of ports has answered about a section. The caller holds r.mu.
func (r *runner) noteAnswer(section Section, ports []*discover.Port) {
	a := r.answered[ports[0].LID]
	if a == nil {
		a = &answer{port: ports[0]}
		r.answered[ports[0].LID] = a
	}
	// A run with targets may not query the other node of a LID swap.
	partial := r.opts.Scope == Named || r.opts.Scope == Matching
	a.changed = a.changed || partial || section != SectionCounters
	for _, p := range ports {
		a.changed = a.changed || r.changed(p)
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

// confirmLIDs discards everything read from a LID that may no longer belong to its
// node. Once one LID is found to have changed, it checks them all.
func (r *runner) confirmLIDs() {
	// A run that is cut short still reports what it has found.
	ctx, cancel := clock.Grace(r.ctx, confirmGrace)
	defer cancel()
	var news, others []*discover.Port
	for _, a := range r.answered {
		if a.changed {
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
	failures := make([]Reason, len(ports))
	asker := &lidAsker{ctx: ctx, client: r.client}
	tasks := pool.NewPaced(func() bool { return r.client.HasRoom(mad.ClassDirected) })
	for i, p := range ports {
		tasks.Go(func() { failures[i] = asker.verify(p) })
	}
	tasks.Wait()
	for i, failure := range failures {
		if failure != "" {
			r.discard(ports[i], failure)
		}
		changed = changed || failure == LIDChanged
	}
	return changed
}

// A lidAsker finds out whether ports still have their LIDs.
type lidAsker struct {
	ctx    context.Context
	client *mad.Client

	// routesFail is set once a directed route got no reply although its LID did. One
	// pulled cable can break thousands of routes, and each would take seconds to time out.
	routesFail atomic.Bool
}

// verify returns why p's LID is not known to be still its own, or "". It asks p for its LID
// by the route that found it or, failing that, asks the LID for its GUID.
// Some fabrics answer only one of the two.
func (a *lidAsker) verify(p *discover.Port) Reason {
	to, routed := p.Route()
	once := to
	once.Steer = func(lost int) (mad.Path, bool) { return to.Path, routed && lost == 0 && !a.routesFail.Load() }
	lid, routeErr := a.lidOf(p, once)
	if routeErr == nil && lid == p.LID {
		return ""
	}
	withdrawn := routed && errors.Is(routeErr, mad.ErrWithdrawn)
	info, err := smp.GetNodeInfo(a.ctx, a.client, mad.Route{LID: p.LID})
	switch {
	case err == nil && info.GUID() == p.Node.GUID && info.PortGUID() == p.GUID:
		a.routesFail.CompareAndSwap(false, withdrawn)
		return ""
	case err == nil:
		return LIDChanged
	case withdrawn:
		lid, routeErr = a.lidOf(p, to)
	}
	// A different LID at the route's end may only mean that a cable was moved, so this is checked last.
	switch {
	case routeErr != nil:
		return reasonFor(err)
	case lid != p.LID:
		return LIDChanged
	}
	return ""
}

func (a *lidAsker) lidOf(p *discover.Port, to mad.Route) (mad.LID, error) {
	info, err := smp.GetPortInfo(a.ctx, a.client, to, p.Addressed().Number, false)
	return info.Address().LID, err
}

// discard marks everything that came from p's agent as unread.
func (r *runner) discard(p *discover.Port, reason Reason) {
	s := r.snapshot
	for _, port := range p.Node.Ports {
		if port.LID != p.LID {
			continue
		}
		delete(s.Meters, port.ID())
		if s.Reading(port) != nil {
			s.Readings[port.ID()] = &Reading{Unread: reason}
		}
	}
	if reading, asked := s.NodeReadings[p.Node.GUID]; asked {
		// What came by directed route does not depend on the LID.
		kept := NodeReading{Outcomes: reading.Outcomes, Partitions: reading.Partitions, Table: reading.Table, Adaptive: reading.Adaptive}
		for _, c := range collectors {
			if kept.Outcomes[c.Section] == WasRead && !c.Class.IsSMP() {
				kept.Outcomes = kept.Outcomes.with(c.Section, Outcome(reason))
			}
		}
		s.NodeReadings[p.Node.GUID] = kept
	}
}
