package survey

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/clock"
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

	// Guest keeps a whole sweep from taking the scheduled one's news or its lock, as
	// when it is repeated all day. Runs with targets, and qualifications, always are.
	Guest bool

	Wait time.Duration // read, wait this long, read again and judge the increase
	Save string        // write the snapshot to this file

	// Deliver, if set, gets the result before the state moves on. If it fails the
	// state stays as it was, so that no finding is lost with its report.
	Deliver func(*Result) error
}

// Extras are what is read beside the error counters.
type Extras struct {
	FEC      bool // the counters of forward error correction
	PHY      bool // bit error rates and modules
	Traffic  bool // traffic, and the ranking of congested links
	Firmware bool

	AllCounters bool // also those that come cheaply and that no limit needs
	PerPort     bool // each port, even of a switch whose sums are zero
}

// options returns what to tell the collectors.
func (e Extras) options(t *health.Thresholds) sweep.Options {
	opts := sweep.Options{Wanted: t.Wanted(), PHY: e.PHY, PerPort: e.PerPort, WantedOnly: !e.AllCounters}
	opts.Suspects = func(read *sweep.Snapshot) []discover.PortID { return health.Suspects(read, t) }
	if e.FEC {
		opts.Wanted |= pma.FEC
	}
	if e.Traffic {
		opts.Wanted |= pma.Traffic | pma.Of(pma.PortXmitWait)
	}
	if e.Firmware {
		opts.Firmware = func(*discover.Node) bool { return true } // Even with targets, the majority is of all.
	}
	return opts
}

// Sweep discovers the fabric, reads both ends of every selected cable, and
// judges them. It changes nothing on the fabric.
func (s *Surveyor) Sweep(ctx context.Context, opts SweepOptions) (*Result, error) {
	return s.examine(ctx, opts, false, s.fabricSource(s.sweepRequest(opts)))
}

// sweepRequest returns what a sweep reads.
func (s *Surveyor) sweepRequest(opts SweepOptions) request {
	opts.AllCounters = opts.AllCounters || opts.Save != "" // It may be judged by other limits later.
	req := request{choose: opts.chooseForSweep, options: opts.options(s.opts.Thresholds)}
	req.whole, req.accepting = opts.whole(), opts.AcceptCabling
	req.options.Managers = true
	req.options.Details = func(read *sweep.Snapshot) map[discover.PortID]pma.Set {
		return health.Tripped(read, s.opts.Thresholds)
	}
	return req
}

// A source gives a job its snapshots.
type source struct {
	take  func(context.Context, sweep.Prior) (*observation, error)
	err   func() error // why it can give no more
	close func()
}

func (s *Surveyor) fabricSource(req request) func(context.Context) (source, error) {
	return func(ctx context.Context) (source, error) {
		c, err := s.connect(ctx)
		if err != nil {
			return source{}, err
		}
		take := func(ctx context.Context, prior sweep.Prior) (*observation, error) {
			return s.observe(ctx, c, prior, req)
		}
		return source{take: take, err: c.err, close: c.close}, nil
	}
}

// examine is the course of a sweep and of a qualification: recall, read, judge,
// deliver, remember. Files are read first, so that a fault in one costs no packet.
func (s *Surveyor) examine(ctx context.Context, opts SweepOptions, qualifying bool, open func(context.Context) (source, error)) (*Result, error) {
	ctx = s.host.WithClock(ctx)
	if opts.Baseline != "" && (opts.State != "" || opts.Wait != 0) {
		return nil, errors.New("--baseline cannot be combined with --state or --wait, which bring their own")
	}
	if opts.Paths && len(opts.Targets) == 0 {
		return nil, errPathsNeedHosts
	}
	memory, err := s.recall(opts, qualifying)
	if err != nil {
		return nil, err
	}
	defer memory.close()
	prior, err := s.compare(memory.prior(), opts.Comparison, s.host.Simulated(), clock.Now(ctx))
	if err != nil {
		return nil, err
	}
	from, err := open(ctx)
	if err != nil {
		return nil, err
	}
	defer from.close()
	o, err := s.readTwice(ctx, opts.Wait, prior, func(prior sweep.Prior) (*observation, error) { return from.take(ctx, prior) })
	if err != nil {
		return nil, err
	}
	o.Qualifying, o.Shape = qualifying, opts.Shape
	o.Targets = opts.Targets
	o.chosen.paths.describe(&o.Run)
	acceptErr := memory.accept(o)

	result := &Result{Snapshot: o.Snapshot, Verdict: s.judge(ctx, o.Snapshot, o.Duration)}
	memory.track(o, &result.Verdict)
	var saveErr error
	if opts.Save != "" {
		saveErr = o.Save(opts.Save)
	}
	if opts.Deliver != nil {
		err = opts.Deliver(result)
	}
	if err == nil {
		err = memory.learn(o)
	}
	return result, cmp.Or(from.err(), errors.Join(acceptErr, saveErr, err))
}
