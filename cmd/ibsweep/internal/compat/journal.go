package compat

import (
	"cmp"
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

// A Journal is told what the tools erase. Its failures stop no clear, and change
// neither standard output nor the exit status.
type Journal interface {
	// Prepare returns why no record can be kept, and so none is worth a query.
	Prepare() error

	// Record is called once, before the first Set.
	Record([]recheck.Record) error

	// Confirm is called once, with the records whose Sets were acknowledged, if any were.
	Confirm([]recheck.Record) error
}

// evidence are the counters whose loss is worth a record. Exporters clear a whole
// fabric's traffic by the minute, which would push all else out of the journal.
// Nor does the journal keep relay errors, which healthy switches count too.
const evidence = pma.Errors&^(1<<pma.PortRcvSwitchRelayErrors) | 1<<pma.FECUncorrectableBlocks

// An erasure is what one port is about to lose.
type erasure struct {
	port   *discover.Port
	by     mad.PortNum // the PortSelect of the Set that erases it
	attr   pma.Attribute
	values pma.Values
	unread error     // why it is not known which ports had the values
	done   time.Time // when its Set was acknowledged
}

// onRecord runs erase, which marks the erasures that it has done. Exporters take an
// unknown line on standard error for a failed scrape, so a failure of the journal
// gets one only if errors were in fact erased.
func (s *invocation) onRecord(erasures []*erasure, erase func()) {
	erasures = slices.DeleteFunc(slices.Clone(erasures), func(e *erasure) bool { return e.values.Nonzero()&evidence == 0 })
	journal := s.env.Journal
	if len(erasures) == 0 || journal == nil {
		erase()
		return
	}
	var planned, done []recheck.Record
	for _, e := range erasures {
		if e.unread == nil {
			planned = append(planned, e.record(clock.Now(s.ctx)))
		}
	}
	unrecorded := journal.Prepare()
	prepared := unrecorded == nil
	if prepared {
		unrecorded = journal.Record(planned)
	}
	erase()
	var lost, unconfirmed error
	for _, e := range erasures {
		if e.done.IsZero() {
			continue
		}
		lost = cmp.Or(lost, unrecorded, e.unread)
		if e.unread == nil {
			done = append(done, e.record(e.done))
		}
	}
	if prepared && len(done) > 0 {
		unconfirmed = journal.Confirm(done)
	}
	switch {
	case lost != nil:
		s.warn("the clear is not on record: %v", lost)
	case unconfirmed != nil:
		s.warn("the clear is not on record in the baselines, only in the journal: %v", unconfirmed)
	}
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
	if !slices.ContainsFunc(read, func(v pma.Values) bool { return v.Nonzero()&selected&evidence != 0 }) || q.env.Journal == nil {
		return nil
	}
	own := q.unidentified()
	if q.env.Journal.Prepare() == nil {
		own = q.identify()
	}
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
			rest := &erasure{by: number, values: read[i].Only(selected)}
			for _, each := range portRange(1, own.Node.NumPorts) {
				values, err := q.agent.Read(q.ctx, q.attr, each)
				if err != nil {
					rest.unread = fmt.Errorf("port %d could not be read first: %w", each, err)
				}
				if err != nil && !portread.Refused(err) {
					break
				}
				add(each, number, values)
				rest.values = without(rest.values, values)
			}
			if rest.unread != nil {
				erasures = append(erasures, rest)
			}
		}
	}
	return erasures
}

// without returns what is left of a sum besides one part. A stuck sum may hide any amount.
func without(sum, part pma.Values) (rest pma.Values) {
	for c := range sum.Nonzero().Each() {
		total, _ := sum.Get(c)
		stuck := sum.Stuck().Has(c)
		if n, _ := part.Get(c); !stuck {
			total -= min(n, total)
		}
		rest.Put(c, total, stuck)
	}
	return rest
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
	return q.unidentified()
}

func (q *perfQuery) unidentified() *discover.Port {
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
