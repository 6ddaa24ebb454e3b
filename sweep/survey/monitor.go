package survey

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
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
	// Sweep says what to read and to compare. A nightly sweep can share its State.
	// AcceptCabling, Wait, Save and Deliver do not apply.
	Sweep SweepOptions

	// Span is the window to which limits on new errors apply, however often the
	// Monitor is refreshed. Errors count for that long, and at most a quarter longer.
	Span time.Duration

	WalkEvery    time.Duration // how often the whole fabric is discovered anew, and its routes and partitions are read
	ModulesEvery time.Duration // how often modules and firmware are read
}

// A Monitor judges one fabric again and again, for a fraction of a sweep's
// packets. It holds no port open between refreshes.
type Monitor struct {
	surveyor Surveyor // a copy, whose thresholds and names change between refreshes
	opts     MonitorOptions

	settings   sync.Mutex // guards the next two
	thresholds *health.Thresholds
	names      target.NameMap

	memory      *memory
	warn        func(error)
	warned      map[string]bool // trouble with the state is told once, not at every refresh
	last        *observation    // nil if the next refresh must walk everything
	walked      time.Time
	modulesRead time.Time
	tables      map[string]keptTables         // by local port
	unsettled   map[discover.PortID]time.Time // ports whose link has lately dropped, and when
	spotChecks  spotChecks
}

// Monitor returns a Monitor that has seen nothing yet.
func (s *Surveyor) Monitor(opts MonitorOptions) *Monitor {
	opts.Span = cmp.Or(opts.Span, DefaultSpan)
	opts.WalkEvery = cmp.Or(opts.WalkEvery, DefaultWalkEvery)
	opts.ModulesEvery = cmp.Or(opts.ModulesEvery, DefaultModulesEvery)
	opts.Sweep.AcceptCabling, opts.Sweep.Wait, opts.Sweep.Save = false, 0, ""
	dir := s.stateDir(opts.Sweep)
	if opts.Sweep.borrowsState() {
		dir = ""
	}
	m := &Monitor{
		memory: &memory{Memory: store.NewServer(dir, opts.Span), optional: true}, warned: map[string]bool{},
		surveyor: *s, opts: opts, thresholds: s.opts.Thresholds, names: s.opts.Names,
		unsettled: map[discover.PortID]time.Time{}, spotChecks: spotChecks{}, tables: map[string]keptTables{},
	}
	m.memory.Warn, m.surveyor.opts.Warn, m.warn = m.warnOnce, m.warnOnce, s.warn
	return m
}

// Close saves what the Monitor has learnt since it last wrote to the state directory.
func (m *Monitor) Close() error { return m.memory.Close() }

func (m *Monitor) warnOnce(err error) {
	if !m.warned[err.Error()] {
		m.warned[err.Error()] = true
		m.warn(err)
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

// Refresh makes the same pass as a sweep, with fewer packets. The result is never
// changed afterwards. After an error, such as a lost adapter, it may be called
// again, but never by two goroutines at once.
func (m *Monitor) Refresh(ctx context.Context) (*Result, error) {
	s := &m.surveyor
	m.settings.Lock()
	s.opts.Thresholds, s.opts.Names = m.thresholds, m.names
	m.settings.Unlock()

	opts := m.opts.Sweep
	// A reading that was cut short because the server is stopping is not worth remembering.
	opts.Deliver = func(*Result) error { return ctx.Err() }
	if err := s.validate(opts); err != nil {
		return nil, err
	}
	// The subnet manager adds a key for each port that joins.
	if err := s.ReloadKeys(); err != nil && m.last != nil {
		m.warnOnce(fmt.Errorf("continuing with the old keys: %w", err))
	}
	if err := m.memory.CatchUp(); err != nil {
		m.warnOnce(fmt.Errorf("continuing without part of the state: %w", err))
	}
	result, err := s.pass(ctx, opts, false, m.memory, s.fabricSource(m.observe))
	if err != nil {
		m.last = nil
		return nil, err
	}
	return result, nil
}

// observe reads the fabric using the graph of the last refresh. As long as the
// readings show more ports to be stale, it rediscovers those and reads again.
func (m *Monitor) observe(ctx context.Context, c *connection, prior sweep.Prior) (*observation, error) {
	s, began := &m.surveyor, time.Now()
	ctx, cancel := s.reading(ctx, DefaultDeadline)
	defer cancel()

	last := m.last
	if began.Sub(m.walked) >= m.opts.WalkEvery {
		last = nil
	}
	modulesDue := began.Sub(m.modulesRead) >= m.opts.ModulesEvery
	stale := m.alwaysStale(last, began)
	var o *observation
	var err error
	checked := false
	for pass := 1; ; pass++ {
		c.rewalk(last, stale)
		o, err = s.observe(ctx, c, prior, m.request(last, stale, modulesDue, began))
		err = cmp.Or(c.err(), err)
		if err != nil {
			return nil, err
		}
		m.keepTables(o, began)
		if last == nil || ctx.Err() != nil {
			break
		}
		before := len(stale)
		m.addChanged(last, o, stale, began)
		// Spot checks use directed routes, so they wait until the counters agree with the graph.
		if !checked && len(stale) == before {
			checked = true
			m.spotChecks.run(ctx, last, o, stale)
		}
		more := len(stale) > before
		if readdressed(last, o) || more && pass == maxPasses {
			last = nil
		} else if !more {
			break
		}
	}

	if last == nil && m.last != nil {
		// A link may have dropped just after the walk had passed it.
		m.addChanged(m.last, o, stalePorts{}, began)
	}
	m.last = o
	switch {
	case ctx.Err() != nil: // The last stale ports may not have been rediscovered.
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
func (m *Monitor) request(last *observation, stale stalePorts, modulesDue bool, now time.Time) request {
	req := m.surveyor.sweepRequest(m.opts.Sweep)
	req.options.KeepModules = last != nil && !modulesDue
	req.kept = func(from *localPort) sweep.Kept {
		if m.tablesDue(from.Name, now) {
			return sweep.Kept{}
		}
		kept := m.tables[from.Name].Kept
		if kept.Sections = []sweep.Section{sweep.SectionRoutes, sweep.SectionPartitions}; req.options.KeepModules {
			kept.Sections = append(kept.Sections, sweep.SectionFirmware)
		}
		return kept
	}
	if last == nil {
		return req
	}
	req.options.Steady = func(id discover.PortID) *sweep.Reading {
		if stale[id] {
			return nil
		}
		return last.Readings[id]
	}
	return req
}

// keptTables is the last reading of a subnet, and when its forwarding tables and partitions were
// read. Only the clock makes them due: one flapping cable must not flood the fabric with SMPs.
type keptTables struct {
	sweep.Kept
	read time.Time
}

func (m *Monitor) tablesDue(localPort string, now time.Time) bool {
	return now.Sub(m.tables[localPort].read) >= m.opts.WalkEvery
}

func (m *Monitor) keepTables(o *observation, now time.Time) {
	for _, part := range o.parts {
		if part.Unreached != "" || part.Fabric.Stranded() {
			continue
		}
		kept := keptTables{sweep.Kept{Nodes: part.NodeReadings, Subnet: part.SubnetReading}, m.tables[part.Source].read}
		if m.tablesDue(part.Source, now) {
			kept.read = now
		} else {
			kept.Kept = kept.WithAbsent(m.tables[part.Source].Kept)
		}
		m.tables[part.Source] = kept
	}
}
