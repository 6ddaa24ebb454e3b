package survey

import (
	"context"
	"slices"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// SweepOptions tune [Surveyor.Sweep] and [Surveyor.Qualify].
type SweepOptions struct {
	Selection
	Comparison
	Extras

	// State is a directory that carries baselines, cabling and open findings from
	// one run to the next, so that only what is new is judged.
	State         string
	AcceptCabling bool // make the present cabling the one that it remembers

	Wait time.Duration // read, wait this long, read again and judge the increase
	Save string        // write the snapshot to this file

	// Deliver, if set, gets the result before the state is saved. If it fails the
	// state is left unchanged, so that no finding is lost with its report.
	Deliver func(*Result) error
}

// Extras are what is read beside the error counters.
type Extras struct {
	Sections []sweep.Section

	Traffic         bool // traffic, and the ranking of congested links
	TrafficCounters bool // traffic alone, as for metrics

	AllCounters bool // also those that come cheaply and that no limit needs
	PerPort     bool // each port, even of a switch whose sums are zero
}

// options returns the collectors' options. Even with targets every node is
// queried, since a target's firmware is compared with that of all other nodes.
func (e Extras) options(t *health.Thresholds) sweep.Options {
	opts := sweep.Options{Sections: slices.Clone(e.Sections), Wanted: t.Wanted(), PerPort: e.PerPort, WantedOnly: !e.AllCounters}
	opts.Suspects = func(read *sweep.Snapshot) []discover.PortID { return health.Suspects(read, t) }
	if e.Traffic || e.TrafficCounters {
		opts.Wanted |= pma.Traffic | pma.Of(pma.PortXmitWait)
	}
	return opts
}

// sweepOptions is options for a job that also asks the subnet managers, and why counters have tripped.
func (e Extras) sweepOptions(t *health.Thresholds) sweep.Options {
	opts := e.options(t)
	opts.Sections = append(opts.Sections, sweep.SectionManagers)
	opts.Details = func(read *sweep.Snapshot) map[discover.PortID]pma.Set { return health.Tripped(read, t) }
	return opts
}

// Sweep discovers the fabric, reads both ends of every selected cable, and
// judges them. It changes nothing on the fabric.
func (s *Surveyor) Sweep(ctx context.Context, opts SweepOptions) (*Result, error) {
	return s.runOnce(ctx, opts, false, s.fabricSource(func(ctx context.Context, c *connection, prior sweep.Prior) (*observation, error) {
		return s.observe(ctx, c, prior, s.sweepRequest(opts))
	}))
}

// sweepRequest returns what a sweep reads.
func (s *Surveyor) sweepRequest(opts SweepOptions) request {
	opts.AllCounters = opts.AllCounters || opts.Save != "" // It may be judged by other limits later.
	return request{choose: opts.chooseForSweep, options: opts.sweepOptions(s.opts.Thresholds), whole: opts.whole(), accepting: opts.AcceptCabling}
}
