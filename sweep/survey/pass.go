package survey

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/ibsweep/ibsweep/internal/base/clock"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/internal/store"
)

// A source gives a job its snapshots.
type source struct {
	take  func(context.Context, sweep.Prior) (*observation, error)
	err   func() error // why no more snapshots can be taken
	close func()
}

// An opener opens a source.
type opener func(context.Context) (source, error)

// fabricSource connects to the fabric, and takes snapshots with observe.
func (s *Surveyor) fabricSource(observe func(context.Context, *connection, sweep.Prior) (*observation, error)) opener {
	return func(ctx context.Context) (source, error) {
		c, err := s.connect(ctx)
		if err != nil {
			return source{}, err
		}
		take := func(ctx context.Context, prior sweep.Prior) (*observation, error) { return observe(ctx, c, prior) }
		return source{take: take, err: c.err, close: c.close}, nil
	}
}

func (s *Surveyor) validate(opts SweepOptions) error {
	switch {
	case opts.Baseline != "" && (opts.State != "" || opts.Wait != 0):
		return errors.New("--baseline cannot be combined with --state or --wait, which set their own baseline")
	case opts.Paths && len(opts.Targets) == 0:
		return errPathsNeedHosts
	case opts.NoState && opts.State != "":
		return errors.New("--no-state cannot be combined with --state")
	case opts.AcceptCabling && (opts.Baseline != "" || s.stateDir(opts) == ""):
		return errors.New("--accept-cabling needs --state, and no --baseline")
	}
	return nil
}

// runOnce makes one pass, with the state directory of opts if it has one.
func (s *Surveyor) runOnce(ctx context.Context, opts SweepOptions, qualifying bool, open opener) (*Result, error) {
	if err := s.validate(opts); err != nil {
		return nil, err
	}
	m, err := s.openMemory(opts, qualifying)
	if err != nil {
		return nil, err
	}
	defer m.close()
	return s.pass(ctx, opts, qualifying, m, open)
}

// pass runs the steps of every job that judges a fabric: read, examine, update the open findings,
// deliver, save. Files are read first, so that a bad one fails before any packet is sent.
func (s *Surveyor) pass(ctx context.Context, opts SweepOptions, qualifying bool, m *memory, open opener) (*Result, error) {
	ctx = s.host.WithClock(ctx)
	prior, err := s.compare(m.prior(), opts.Comparison, s.host.Simulated(), clock.Now(ctx))
	if err != nil {
		return nil, err
	}
	prior.Silences = s.silencesIn(s.stateDir(opts))
	from, err := open(ctx)
	if err != nil {
		return nil, err
	}
	defer from.close()
	o, err := s.readTwice(ctx, opts.Wait, prior, func(prior sweep.Prior) (*observation, error) { return from.take(ctx, prior) })
	if err != nil {
		return nil, err
	}
	o.Qualifying, o.Targets = qualifying, opts.Targets
	o.Slow, o.Unranked = opts.slow, opts.slow || opts.TrafficCounters && !opts.Traffic
	o.chosen.paths.describe(&o.Run)
	snapshot, accepted, acceptErr := m.complete(o.Snapshot, opts.AcceptCabling)

	examination := s.examine(ctx, snapshot, health.PolicyOf(snapshot), o.Duration)
	remarks := m.track(snapshot, examination)
	result := &Result{Snapshot: snapshot, Verdict: examination.Verdict(remarks)}
	result.Verdict.Accepted = slices.Concat(o.accepted, accepted)
	if m.err != nil {
		result.note("This was " + smp.Printable(m.err.Error()) + ".")
		s.warn(m.err)
	}
	var saveErr error
	if opts.Save != "" {
		snapshot.Remarks = store.EncodeRemarks(remarks)
		saveErr = snapshot.Save(opts.Save)
	}
	if opts.Deliver != nil {
		err = opts.Deliver(result)
	}
	if err == nil {
		err = m.save(snapshot)
	}
	return result, cmp.Or(from.err(), errors.Join(acceptErr, saveErr, err))
}
