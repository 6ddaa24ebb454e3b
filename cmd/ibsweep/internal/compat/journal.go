package compat

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/clock"
	"github.com/ibsweep/ibsweep/internal/fabric/portread"
	"github.com/ibsweep/ibsweep/internal/fabric/route"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/recheck"
)

// A Journal is told what the tools erase. It cannot fail, since a tool must
// behave as upstream's does whether or not its clears can be recorded.
type Journal interface {
	// Writable reports whether records are worth the queries that they cost.
	Writable() bool

	// Record is called once, before the first Set.
	Record([]recheck.Record)

	// Confirm is called once, with the records whose Sets were acknowledged.
	Confirm([]recheck.Record)
}

// evidence are the counters whose loss is worth a record. Exporters clear a whole
// fabric's traffic by the minute, which would push all else out of the journal.
const evidence = pma.Errors | 1<<pma.FECUncorrectableBlocks

// An erasure is what one port is about to lose.
type erasure struct {
	port   *discover.Port
	by     mad.PortNum // the PortSelect of the Set that erases it
	attr   pma.Attribute
	values pma.Values
	done   time.Time // when its Set was acknowledged
}

func (s *invocation) journalling() bool { return s.env.Journal != nil && s.env.Journal.Writable() }

// onRecord runs erase, which marks the erasures that it has done.
func (s *invocation) onRecord(erasures []*erasure, erase func()) {
	erasures = slices.DeleteFunc(slices.Clone(erasures), func(e *erasure) bool { return e.values.Nonzero()&evidence == 0 })
	if len(erasures) == 0 || !s.journalling() {
		erase()
		return
	}
	var planned, done []recheck.Record
	for _, e := range erasures {
		planned = append(planned, e.record(clock.Now(s.ctx)))
	}
	s.env.Journal.Record(planned)
	erase()
	for _, e := range erasures {
		if !e.done.IsZero() {
			done = append(done, e.record(e.done))
		}
	}
	s.env.Journal.Confirm(done)
}

// markDone notes that the Set for a port, or for all of them, was acknowledged.
func (s *invocation) markDone(erasures []*erasure, selected mad.PortNum) {
	for _, e := range erasures {
		if selected == e.by || selected == pma.AllPorts {
			e.done = clock.Now(s.ctx)
		}
	}
}

func (e *erasure) record(at time.Time) recheck.Record {
	counts := map[pma.Counter]uint64{}
	for c := range e.values.Known().Each() {
		counts[c], _ = e.values.Get(c)
	}
	r := recheck.Record{Time: at.UTC(), At: health.EndOf(e.port), Peer: health.EndOf(e.port.Peer), Attribute: e.attr.String(), Counters: counts}
	if e.attr == pma.PortCountersExtended {
		r.Counters, r.Extended = map[pma.Counter]uint64{}, counts
	}
	return r
}

// erasures returns what perfquery is about to erase, given what it has read of
// each of its ports. Only a journal makes it worth asking who has the LID.
func (q *perfQuery) erasures(read []pma.Values) (erasures []*erasure) {
	selected := q.selected()
	if !slices.ContainsFunc(read, func(v pma.Values) bool { return v.Nonzero()&selected&evidence != 0 }) || !q.journalling() {
		return nil
	}
	own := q.identify()
	add := func(number, by mad.PortNum, values pma.Values) {
		p := own.Node.AddPort(number)
		p.LID = q.agent.LID
		erasures = append(erasures, &erasure{port: p, by: by, attr: q.attr, values: values.Only(selected)})
	}
	for i, number := range q.ports {
		switch {
		case number == 0 && own.Node.Type != smp.Switch:
			add(own.Number, number, read[i])
		case number != pma.AllPorts || own.Node.NumPorts == 0:
			add(number, number, read[i])
		default: // A sum says nothing about a cable.
			for _, each := range portRange(1, own.Node.NumPorts) {
				values, err := q.agent.Read(q.ctx, q.attr, each)
				if err != nil && !portread.Refused(err) {
					break
				}
				add(each, number, values)
			}
		}
	}
	return erasures
}

// identify returns a port of the node that has the agent's LID. Some fabrics carry
// no SMP by LID, and a node that stays unknown is recorded under its LID alone.
func (q *perfQuery) identify() *discover.Port {
	const timeout = time.Second
	ask := func(to mad.Route) *discover.Port {
		ctx, cancel := context.WithTimeout(q.ctx, timeout)
		defer cancel()
		info, err := smp.GetNodeInfo(ctx, q.client, to)
		if err != nil || info.NumPorts() == pma.AllPorts {
			return nil
		}
		n := &discover.Node{GUID: info.GUID(), Type: info.Type(), Device: info.Device(), NumPorts: info.NumPorts()}
		n.Description, _ = smp.GetDescription(ctx, q.client, to) // the GUID is the identity
		return n.AddPort(info.LocalPort())
	}
	if p := ask(q.route()); p != nil {
		return p
	}
	ctx, cancel := context.WithTimeout(q.ctx, timeout)
	defer cancel()
	if r := route.Probe(ctx, q.client, mad.Path{}, q.agent.LID); r.Outcome == route.Delivered {
		if p := ask(r.Way()); p != nil {
			return p
		}
	}
	return (&discover.Node{Type: smp.CA, Description: fmt.Sprintf("LID %d", q.agent.LID)}).AddPort(1)
}

// selected returns the counters that the reset mask selects.
func (q *perfQuery) selected() (selected pma.Set) {
	errorCounters, traffic := slices.Collect(pma.Errors.Each()), slices.Collect(pma.Traffic.Each())
	rest := []pma.Counter{pma.PortXmitWait, pma.QP1Dropped}
	mask := q.resetMask()
	add := func(firstBit int, counters []pma.Counter) {
		for i, c := range counters {
			if mask&(1<<(firstBit+i)) != 0 {
				selected |= pma.Of(c)
			}
		}
	}
	switch q.attr {
	case pma.PortCounters:
		add(0, slices.Concat(errorCounters, traffic[:4], rest))
	case pma.PortCountersExtended:
		add(0, traffic)
		add(16, slices.Concat(errorCounters, rest))
	default: // The other masks are not documented in public.
		return q.agent.Capabilities.Counters(q.attr)
	}
	return selected
}
