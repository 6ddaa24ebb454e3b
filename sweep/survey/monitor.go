package survey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/internal/base/clock"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/internal/store"
)

// The defaults of [MonitorOptions].
const (
	DefaultSpan         = 24 * time.Hour
	DefaultWalkEvery    = time.Hour
	DefaultModulesEvery = 15 * time.Minute
)

// maxPasses bounds how often one refresh reads a fabric that keeps changing.
const maxPasses = 4

// MonitorOptions tune a [Monitor].
type MonitorOptions struct {
	// Sweep says what to read and to compare. Its State is only read, so a
	// nightly sweep can go on using the directory and keeps its news.
	// AcceptCabling, Wait, Save and Deliver do not apply.
	Sweep SweepOptions

	// Span is the time over which limits for new errors hold, however often the
	// Monitor is refreshed. Errors count for that long, and at most a quarter longer.
	Span time.Duration

	WalkEvery    time.Duration // how often the whole fabric is discovered anew
	ModulesEvery time.Duration // how often modules are read, with PHY
}

// A Monitor judges one fabric again and again, for a fraction of a sweep's
// packets. It holds no port open between refreshes, and needs no closing.
type Monitor struct {
	surveyor Surveyor // a copy, whose thresholds and names change between refreshes
	opts     MonitorOptions

	settings   sync.Mutex // guards the next two
	thresholds *health.Thresholds
	names      target.NameMap

	known       *store.Resident
	last        *observation // nil if the next refresh must walk everything
	walked      time.Time
	modulesRead time.Time
	unsettled   map[discover.PortID]time.Time // ports whose link has lately dropped, and when
	spotChecks  spotChecks
}

// Monitor returns a Monitor that has seen nothing yet.
func (s *Surveyor) Monitor(opts MonitorOptions) *Monitor {
	opts.Span = cmp.Or(opts.Span, DefaultSpan)
	opts.WalkEvery = cmp.Or(opts.WalkEvery, DefaultWalkEvery)
	opts.ModulesEvery = cmp.Or(opts.ModulesEvery, DefaultModulesEvery)
	dir := opts.Sweep.State
	if dir != "" {
		dir = s.host.StateDir(dir)
	}
	return &Monitor{
		known:    store.NewResident(dir, opts.Span),
		surveyor: *s, opts: opts, thresholds: s.opts.Thresholds, names: s.opts.Names,
		unsettled: map[discover.PortID]time.Time{}, spotChecks: spotChecks{},
	}
}

// SetThresholds replaces the limits, from the next refresh on. It may be called at any time.
func (m *Monitor) SetThresholds(t *health.Thresholds) {
	m.settings.Lock()
	defer m.settings.Unlock()
	m.thresholds = t
}

// SetNames replaces the name map, from the next refresh on. It may be called at any time.
func (m *Monitor) SetNames(names target.NameMap) {
	m.settings.Lock()
	defer m.settings.Unlock()
	m.names = names
}

// Refresh reads the fabric and judges it as a sweep would. The result is never
// changed afterwards. After an error, such as a lost adapter, it may be called
// again, but never by two goroutines at once.
func (m *Monitor) Refresh(ctx context.Context) (*Result, error) {
	s := &m.surveyor
	m.settings.Lock()
	s.opts.Thresholds, s.opts.Names = m.thresholds, m.names
	m.settings.Unlock()

	ctx = s.host.WithClock(ctx)
	prior, err := m.recall(ctx)
	if err != nil {
		return nil, err
	}
	o, err := m.observe(ctx, prior)
	if err != nil {
		m.last = nil
		return nil, err
	}
	o.Shape = m.opts.Sweep.Shape
	result := &Result{Snapshot: o.Snapshot, Verdict: s.judge(ctx, o.Snapshot, o.Duration)}
	m.known.Learn(o.Snapshot, &result.Verdict)
	return result, nil
}

// recall returns what the next reading is to be compared with.
func (m *Monitor) recall(ctx context.Context) (sweep.Prior, error) {
	s, opts := &m.surveyor, m.opts.Sweep
	if opts.Baseline != "" && opts.State != "" {
		return sweep.Prior{}, errors.New("--baseline cannot be combined with --state, which brings its own")
	}
	prior, err := m.known.Prior()
	if err != nil {
		s.warn(fmt.Errorf("going on without the state: %w", err))
	}
	return s.compare(prior, opts.Comparison, s.host.Simulated(), clock.Now(ctx))
}

// observe reads the fabric on the graph of the last refresh, and again on a
// mended graph for as long as the readings cast doubt on more of it.
func (m *Monitor) observe(ctx context.Context, prior sweep.Prior) (*observation, error) {
	s, began := &m.surveyor, time.Now()
	c, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer c.close()
	ctx, cancel := s.reading(ctx, DefaultDeadline)
	defer cancel()

	last := m.last
	if began.Sub(m.walked) >= m.opts.WalkEvery {
		last = nil
	}
	modulesDue := began.Sub(m.modulesRead) >= m.opts.ModulesEvery
	doubted := m.standingDoubts(last, began)
	var o *observation
	checked := false
	for pass := 1; ; pass++ {
		c.rewalk(last, doubted)
		o, err = s.observe(ctx, c, prior, m.request(last, doubted, modulesDue))
		err = cmp.Or(c.err(), err)
		if err != nil {
			return nil, err
		}
		if last == nil || ctx.Err() != nil {
			break
		}
		before := len(doubted)
		m.doubtWhatMoved(last, o, doubted, began)
		// Spot checks wait for a graph that the counters agree with, whose routes should hold.
		if !checked && len(doubted) == before {
			checked = true
			m.spotChecks.run(ctx, last, o, doubted)
		}
		more := len(doubted) > before
		if readdressed(last, o) || more && pass == maxPasses {
			last = nil
		} else if !more {
			break
		}
	}

	if last == nil && m.last != nil {
		// A link may have dropped just after the walk had passed it.
		m.doubtWhatMoved(m.last, o, doubts{}, began)
	}
	m.last = o
	switch {
	case ctx.Err() != nil: // What it doubted last may not have been looked into.
		m.last = nil
	case last == nil:
		m.walked, m.modulesRead = began, began
	case modulesDue:
		m.modulesRead = began
	}
	o.Duration = time.Since(began)
	return o, nil
}

// request returns what one pass is to read.
func (m *Monitor) request(last *observation, doubted doubts, modulesDue bool) request {
	req := m.surveyor.sweepRequest(m.opts.Sweep)
	if last == nil {
		return req
	}
	req.options.KeepModules = !modulesDue
	req.options.Steady = func(id discover.PortID) *sweep.Reading {
		if doubted[id] {
			return nil
		}
		return last.Readings[id]
	}
	return req
}
