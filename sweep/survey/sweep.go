package survey

import (
	"context"
	"slices"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// SweepOptions tune [Surveyor.Sweep] and [Surveyor.Qualify].
type SweepOptions struct {
	Selection
	Comparison
	Extras

	// State is a directory that carries baselines, cabling and open findings from one run to
	// the next, so that only what is new is judged. Without it, a run uses the default
	// directory if it can. A simulated fabric has none, unless [Access] names one.
	State         string
	NoState       bool // use no directory
	AcceptCabling bool // make the present cabling the one that it remembers

	Wait time.Duration // read, wait this long, read again and judge the increase
	Save string        // write the snapshot to this file

	// Deliver, if set, gets the result before the state is saved. If it fails the
	// state is left unchanged, so that no finding is lost with its report.
	Deliver func(*Result) error

	slow bool // the job is [Surveyor.Slow]
}

// Extras are what is read beside the error counters. The zero value is the job's defaults.
type Extras struct {
	Skip     []sweep.Section // left out of the defaults
	Quick    bool            // leave out all the defaults
	Sections []sweep.Section // read in any case

	Traffic         bool // traffic, the roots of congestion, and the ranking of congested links
	TrafficCounters bool // traffic alone, as for metrics

	AllCounters bool // also those that come cheaply and that no limit needs
	PerPort     bool // each port, even of a switch whose sums are zero
}

// Skippable returns the sections that some job covers by default.
func Skippable() []sweep.Section { return health.Sweeping.Sections(health.WholeFabric, nil) }

// options returns the collectors' options for a job with a policy.
func (e Extras) options(policy health.Policy, extent health.Extent, t *health.Thresholds) sweep.Options {
	implied := lists.Filter(policy.Sections(extent, t), func(section sweep.Section) bool {
		return !e.Quick && !slices.Contains(e.Skip, section) && !slices.Contains(e.Sections, section)
	})
	opts := sweep.Options{Sections: slices.Concat(e.Sections, implied), Implied: implied, Wanted: t.Wanted(), PerPort: e.PerPort, WantedOnly: !e.AllCounters, Metered: e.Traffic}
	opts.Suspects = func(read *sweep.Snapshot) []discover.PortID { return health.Suspects(read, t) }
	if e.Traffic || e.TrafficCounters {
		opts.Wanted |= pma.Traffic | pma.Of(pma.PortXmitWait)
	}
	return opts
}

// extras returns opts.Extras with the section that the comparison asks for.
func (opts SweepOptions) extras() Extras {
	if opts.Shape {
		opts.Sections = append(slices.Clone(opts.Sections), sweep.SectionShape)
	}
	return opts.Extras
}

// sweepOptions is options for a job that also asks the subnet managers, and why counters have tripped.
func (e Extras) sweepOptions(extent health.Extent, t *health.Thresholds) sweep.Options {
	opts := e.options(health.Sweeping, extent, t)
	opts.Sections = append(opts.Sections, sweep.SectionManagers)
	opts.Details = func(read *sweep.Snapshot) map[discover.PortID]pma.Set { return health.Tripped(read, t) }
	return opts
}

// Sweep discovers the fabric, reads both ends of every selected cable, and
// judges them. It changes nothing on the fabric.
func (s *Surveyor) Sweep(ctx context.Context, opts SweepOptions) (*Result, error) {
	judged := s.sweepRequest(opts)
	next := judged
	if opts.Wait != 0 {
		next = judged.forBaseline()
	}
	return s.runOnce(ctx, opts, false, s.fabricSource(func(ctx context.Context, c *connection, prior sweep.Prior) (*observation, error) {
		req := next
		next = judged
		return s.observe(ctx, c, prior, req)
	}))
}

// sweepRequest returns what a sweep reads.
func (s *Surveyor) sweepRequest(opts SweepOptions) request {
	opts.AllCounters = opts.AllCounters || opts.Save != "" // It may be judged by other limits later.
	req := request{choose: opts.chooseForSweep, whole: opts.whole(), accepting: opts.AcceptCabling && !opts.whole()}
	if opts.slow {
		req.options = opts.extras().options(health.FindingSlowness, opts.extent(), s.opts.Thresholds)
	} else {
		req.options = opts.extras().sweepOptions(opts.extent(), s.opts.Thresholds)
	}
	return req
}
