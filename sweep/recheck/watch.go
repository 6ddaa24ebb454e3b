package recheck

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/clock"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// Management packets count as data too. A link has carried traffic only if it
// has carried far more than a subnet manager's own link does.
const (
	minTrafficBytes     = 100e6
	minTrafficPerSecond = 1e6
)

// physical are the counters that a bad cable raises.
const physical pma.Set = 1<<pma.SymbolErrorCounter | 1<<pma.LinkErrorRecoveryCounter | 1<<pma.LinkDownedCounter |
	1<<pma.PortRcvErrors | 1<<pma.LocalLinkIntegrityErrors

// Watch reads the cleared cables, calls wait, reads them again, and gives each
// its final Outcome. If ctx ends during the wait, the second reading is still
// made, so that what is known so far can be reported.
func Watch(ctx context.Context, c *mad.Client, s *sweep.Snapshot, t *health.Thresholds, cables []*Cable, wait func(context.Context)) {
	var watched []*Cable
	ports := map[*discover.Port]bool{}
	for _, cable := range cables {
		if cable.Outcome == Cleared {
			watched, ports[cable.Ends[0].Port] = append(watched, cable), true
		}
	}
	if watched == nil {
		return
	}
	opts := sweep.Options{
		Select: func(p *discover.Port) bool { return ports[p] }, Scope: sweep.Named, Uncabled: true, Wanted: t.Wanted() | pma.Traffic,
		// A baseline that is never old enough makes the total limits apply too.
		Prior: sweep.Prior{MinAge: math.MaxInt64, Cabling: s.Prior.Cabling},
	}
	reading := context.WithoutCancel(ctx) // each query is bounded
	opts.Prior.Add(sweep.Read(reading, c, s.Fabric, opts))
	began := clock.Now(ctx)
	wait(ctx)
	second := sweep.Read(reading, c, s.Fabric, opts)
	eachEnd(watched, func(e *End) error {
		r := second.Reading(e.Port)
		if r.Unread != "" {
			return errors.New(string(r.Unread))
		}
		err := confirm(reading, c, e.Port)
		if err != nil {
			return err
		}
		if e.After, e.reread = r.Values, true; !e.Port.Cabled() || e.After.Nonzero().Has(pma.LinkDownedCounter) {
			return stillUp(reading, c, e.Port)
		}
		return nil
	})
	over := health.Tripped(second, t)
	for _, cable := range watched {
		cable.Watched = second.Time.Sub(began)
		cable.measure(second)
		cable.classify(over)
	}
}

// stillUp keeps a cable that has no link from passing for quiet.
func stillUp(ctx context.Context, c *mad.Client, p *discover.Port) error {
	info, err := smp.GetPortInfo(ctx, c, mad.Route{LID: p.LID}, p.Number, false)
	if to, routed := p.Route(); err != nil && routed {
		info, err = smp.GetPortInfo(ctx, c, to, p.Number, false)
	}
	if err != nil {
		return plain(err)
	}
	if state := info.Link(0).State; state != smp.Active {
		return fmt.Errorf("its link is now %v", state)
	}
	return nil
}

func (c *Cable) measure(s *sweep.Snapshot) {
	for _, e := range c.Ends {
		for _, counter := range []pma.Counter{pma.PortXmitData, pma.PortRcvData} {
			change, ok := s.Change(e.Port.ID(), counter)
			// A narrow counter that filled during the wait still gives a lower bound.
			if ok && e.reread && (change.Increase > 0 || !e.After.Stuck().Has(counter)) {
				c.Bytes, c.Measured = max(c.Bytes, 4*min(change.Increase, math.MaxUint64/4)), true
			}
		}
	}
}

func (c *Cable) classify(over map[discover.PortID]pma.Set) {
	var risen, few []string
	for _, e := range c.Ends {
		for counter := range (e.Tripped&e.After.Nonzero() | over[e.Port.ID()]).Each() {
			if n, _ := e.After.Get(counter); e.reread {
				risen = append(risen, fmt.Sprintf("%v is %d on %v", counter, n, e.Port))
			}
		}
	}
	errs := "no new errors"
	for _, e := range c.Ends {
		for counter := range (physical & e.After.Nonzero()).Each() {
			n, _ := e.After.Get(counter)
			few = append(few, fmt.Sprintf("%v is %d on %v", counter, n, e.Port))
		}
	}
	if few != nil {
		errs = "within the limits (" + strings.Join(few, ", ") + ")"
	}
	switch {
	case risen != nil:
		c.Outcome, c.Message = Returned, "the errors are back: "+strings.Join(risen, ", ")
		return
	case !c.Measured:
		c.Outcome, c.Message = Idle, errs+", but its traffic cannot be measured"
	case float64(c.Bytes) < minTrafficBytes+minTrafficPerSecond*c.Watched.Seconds():
		c.Outcome, c.Message = Idle, errs+", but too little traffic passed to tell"
	default:
		c.Outcome = Quiet
		c.Message = fmt.Sprintf("%s: the bit error rate is below %.1e, with 95%% confidence", errs, c.BitErrorRate())
	}
	c.noteProblems("cannot be vouched for")
}

// BitErrorRate returns the rate that the traffic seen on a Quiet cable rules out
// with 95% confidence. Without errors that is three over the number of bits.
func (c *Cable) BitErrorRate() float64 {
	var errs float64
	for _, e := range c.Ends {
		for counter := range physical.Each() {
			n, _ := e.After.Get(counter)
			errs += float64(n)
		}
	}
	return (errs + 2*math.Sqrt(errs) + 3) / (8 * float64(c.Bytes)) // a little above Poisson's bound
}
