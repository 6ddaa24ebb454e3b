package recheck

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/clock"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// Watch reads the cleared cables, calls wait, reads them again, and gives each
// its final Outcome. It reads FEC counters and bit errors too if s has them. If
// ctx ends during the wait, the second reading is still made, so that what is
// known so far can be reported.
func Watch(ctx context.Context, c *mad.Client, s *sweep.Snapshot, t *health.Thresholds, cables []*Cable, wait func(context.Context)) {
	var watched []*Cable
	ports := map[*discover.Port]bool{}
	for _, cable := range cables {
		if cable.Outcome == Cleared {
			watched = append(watched, cable)
			ports[cable.Ends[0].Port] = true
		}
	}
	if watched == nil {
		return
	}
	opts := sweep.Options{
		Select: func(p *discover.Port) bool { return ports[p] }, Scope: sweep.Named, Uncabled: true,
		Wanted: t.Wanted() | pma.Traffic, Sections: slices.DeleteFunc([]sweep.Section{sweep.SectionFEC, sweep.SectionPHY}, func(section sweep.Section) bool { return !s.Has(section) }),
		Prior: sweep.Prior{Cabling: s.Prior.Cabling},
	}
	reading := context.WithoutCancel(ctx) // Each query is bounded.
	first := sweep.Read(reading, c, s.Fabric, opts)
	opts.Prior.Add(first)
	for _, samples := range opts.Prior.Samples {
		samples[0].Fresh = true // Only the bit errors of the wait count, however short it is.
	}
	began := clock.Now(ctx)
	wait(ctx)
	second := sweep.Read(reading, c, s.Fabric, opts)

	eachEnd(watched, func(e *End) error { return e.review(reading, c, first, second) })
	back := findReturns(second, t.WithoutSilences())
	for _, cable := range watched {
		cable.Watched = second.Time.Sub(began)
		cable.measure(second)
		cable.classify(back)
	}
}

// review stores e's readings from after the wait. Its error says why e was not tested.
func (e *End) review(ctx context.Context, c *mad.Client, first, second *sweep.Snapshot) error {
	before, after := first.Reading(e.Port), second.Reading(e.Port)
	if after.Unread != "" {
		return errors.New(string(after.Unread))
	}
	if err := confirm(ctx, c, e.Port); err != nil {
		return err
	}
	e.After, e.reread = after.Values, true
	if before.PHY != nil && after.PHY != nil && before.PHY.Counts.Bits != 0 {
		e.Bits, _ = after.PHY.Counts.Since(before.PHY.Counts)
	}
	state, err := linkState(ctx, c, e.Port)
	if err != nil {
		return err
	}
	if state != smp.Active {
		e.gone = true
		return fmt.Errorf("its link is %v", state)
	}
	for _, section := range first.Sections {
		for _, r := range []*sweep.Reading{before, after} {
			if reason := r.Outcome(section).Unread(); reason != "" {
				return fmt.Errorf("a reading of its %s is missing (%s)", section, reason)
			}
		}
	}
	return nil
}

// linkState asks a switch by its LID, since a directed route may lead over a
// cable that has gone. Only a directed route picks one plane of an adapter.
func linkState(ctx context.Context, c *mad.Client, p *discover.Port) (smp.State, error) {
	routes := []mad.Route{{LID: p.LID}}
	if to, routed := p.Route(); routed && p.Planes() != nil {
		routes = []mad.Route{to}
	} else if routed {
		routes = append(routes, to)
	}
	var err error
	for _, to := range routes {
		var info smp.PortInfo
		if info, err = smp.GetPortInfo(ctx, c, to, p.Number, false); err == nil {
			return info.Link(0).State, nil
		}
	}
	return 0, plain(err)
}

func (c *Cable) measure(s *sweep.Snapshot) {
	for _, e := range c.Ends {
		e.bytes = map[pma.Counter]uint64{}
		for _, counter := range []pma.Counter{pma.PortXmitData, pma.PortRcvData} {
			change, ok := s.Change(e.Port.ID(), counter)
			// A 32-bit counter that saturated during the wait still gives a lower bound.
			if ok && e.reread && (change.Increase > 0 || !e.After.Stuck().Has(counter)) {
				e.bytes[counter] = 4 * min(change.Increase, math.MaxUint64/4)
				c.Bytes, c.Measured = max(c.Bytes, e.bytes[counter]), true
			}
		}
	}
}
