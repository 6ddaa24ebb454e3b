package store

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/fabric/cabling"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/internal/ledger"
)

// A Role selects the folder of baselines and open findings that a run updates. Each
// role judges over its own interval, and catches up on what the others have seen.
type Role uint8

// The roles.
const (
	// FullSweep is the scheduled sweep of the whole fabric. It judges against its own
	// last run, whatever else has used the directory. One runs at a time.
	FullSweep Role = iota

	// PartialRun is a qualification or a sweep with targets. It waits for no sweep.
	PartialRun

	// Server reads the fabric repeatedly, and saves only after a change or when some time has passed.
	Server
)

var folderNames = [...]string{FullSweep: ".", PartialRun: "between", Server: "serve"}

// BaselineAge is how old a baseline must be, so that running again at once does not turn a fault green.
const BaselineAge = time.Hour

// Memory is what earlier runs have left, as the runs of one process see it.
type Memory struct {
	// Warn, if set, is told of trouble that never fails a run, as with the history.
	Warn func(error)

	dir     string
	role    Role
	span    time.Duration // how old its baselines are
	held    *heldLock     // the lock of a FullSweep
	own     *folder
	others  []*folder // without their baselines, once those have been taken over
	saved   time.Time // when a Server last wrote
	unsaved bool

	// What the next run starts from.
	prior     sweep.Prior
	cabling   cabling.Remembered
	open      ledger.Ledger
	lastSweep *folder
	sightings []sightings                   // for a FullSweep
	counted   map[discover.PortID]time.Time // entries of own.erased that a whole sweep has counted

	// What Accept and Track leave for Save.
	accepted *acceptance
	next     ledger.Ledger
	events   []ledger.Event
}

// Open reads the directory, which it creates if need be. It fails if that cannot be
// written or a file that the role needs is damaged, and for a FullSweep if another is at work.
func Open(dir string, role Role) (*Memory, error) {
	m := &Memory{dir: dir, role: role, span: BaselineAge}
	if err := m.enter(); err != nil {
		return nil, err
	}
	if err := m.load(); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return m, nil
}

// NewServer returns the memory of a [Server] whose baselines are span old. It has
// read nothing until [Memory.CatchUp]. With an empty dir it keeps everything in memory.
func NewServer(dir string, span time.Duration) *Memory {
	return &Memory{dir: dir, role: Server, span: span}
}

func (m *Memory) enter() (err error) {
	if m.role == PartialRun {
		// If baselines could not be updated, old errors would count against a host for ever.
		probe, err := openLock(m.path(PartialRun), writeLock)
		if err != nil {
			return err
		}
		return probe.Close()
	}
	m.held, err = lock(m.dir, sweepLock, 0)
	if errors.Is(err, errBusy) {
		return fmt.Errorf("%w; wait for it, or give another --state", err)
	}
	return err
}

func (m *Memory) path(role Role) string {
	if m.dir == "" {
		return ""
	}
	return filepath.Join(m.dir, folderNames[role])
}

// Look returns the memory that a PartialRun would start from, for a run that does not save. It writes nothing.
func Look(dir string) (*Memory, error) {
	m := &Memory{dir: dir, role: PartialRun, span: BaselineAge}
	return m, m.load()
}

// Peek returns the baselines and cabling of [Look].
func Peek(dir string) (sweep.Prior, error) {
	m, err := Look(dir)
	return m.Prior(), err
}

// OpenFindings returns the findings that are open in any folder of dir. It writes nothing.
func OpenFindings(dir string) (open []health.Finding) {
	for _, name := range folderNames {
		f := newFolder(filepath.Join(dir, name))
		_ = f.loadFindings() // A folder may not exist, and Peek tells of damage.
		for _, entry := range f.open.Sorted() {
			if !entry.Mended {
				open = append(open, entry.Finding)
			}
		}
	}
	return open
}

// CatchUp takes in what other runs have saved since the last call. After an error
// the memory can still be used, without what is damaged.
func (m *Memory) CatchUp() error {
	if m.own != nil && !m.own.outdated() && !slices.ContainsFunc(m.others, (*folder).outdated) {
		return nil
	}
	return m.load()
}

// load works out what the run starts from: its own folder, and what the others have seen since.
func (m *Memory) load() error {
	if m.own == nil || m.own.outdated() {
		m.own = loadFolder(m.path(m.role))
	}
	m.others, m.lastSweep = nil, m.own
	for role := range Role(len(folderNames)) {
		if role != m.role {
			m.others = append(m.others, loadFolder(m.path(role)))
		}
	}
	if m.role != FullSweep {
		m.lastSweep = m.others[0]
	}
	m.adoptFindings()
	m.adoptCabling()
	m.adoptBaselines()
	for _, other := range m.others {
		other.prior, other.cabling = sweep.Prior{}, cabling.Remembered{}
	}
	return cmp.Or(m.own.damage, m.lastSweep.damage)
}

func (m *Memory) adoptFindings() {
	m.open = maps.Clone(m.own.open)
	if m.own.revision != m.lastSweep.revision {
		// Take the full sweep's findings, which are more current, but keep those that only qualify can make.
		maps.DeleteFunc(m.open, func(id health.FindingID, entry ledger.Entry) bool {
			_, swept := m.lastSweep.open[id]
			return m.role == PartialRun && (swept || !entry.Qualifying)
		})
		m.open.Adopt(m.lastSweep.open, func(ledger.Entry) bool { return true })
	}
	for _, other := range m.others {
		m.open.Adopt(other.open, func(entry ledger.Entry) bool {
			if m.role == FullSweep { // It has judged for itself what began before its last run.
				return !entry.Finding.Since.Before(m.own.swept.Truncate(time.Second))
			}
			return entry.LastSeen.After(m.own.swept) || entry.Erased.After(m.own.swept)
		})
	}
}

// adoptCabling starts from the cabling of the last whole sweep, with the links that any run has seen since.
func (m *Memory) adoptCabling() {
	base := m.lastSweep
	if m.hasCurrentCabling(m.own) {
		base = m.own
	}
	m.cabling = base.cabling
	for _, other := range m.others {
		if other != m.lastSweep && m.hasCurrentCabling(other) && other.swept.After(base.swept) {
			m.cabling = m.cabling.With(other.cabling)
		}
	}
}

func (m *Memory) hasCurrentCabling(f *folder) bool {
	return f.cabling.Fabric != nil && f.revision == m.lastSweep.revision
}

// adoptBaselines adds the samples that whole sweeps have taken since. A whole sweep keeps
// to its own, and takes from the others only the errors that have been erased.
func (m *Memory) adoptBaselines() {
	m.prior = m.own.prior
	if m.role == FullSweep {
		m.sightings = nil
		for _, other := range m.others {
			m.sightings = append(m.sightings, sightingsOf(other))
		}
		return
	}
	m.counted = m.own.erased.countedBy(m.lastSweep)
	m.prior = withLaterSamples(m.prior, m.lastSweep.prior)
	// A sample of another schedule would hide the errors before it, which this one has not judged.
	// So it serves only for a port that has none, and the oldest hides least.
	copied := false
	for id, samples := range m.others[1].prior.Samples {
		if m.prior.Samples[id] == nil && len(samples) > 0 {
			if !copied {
				m.prior.Samples, copied = cloneOrMake(m.prior.Samples), true
			}
			m.prior.Samples[id] = samples[:1]
		}
	}
	// A server reports a change of master once, and not again whenever it catches up.
	if m.lastSweep.prior.Masters != nil && (m.role != Server || m.prior.Masters == nil) {
		m.prior.Masters = m.lastSweep.prior.Masters
	}
}

// withLaterSamples returns own with those of other's samples that are newer than a port's last.
func withLaterSamples(own, other sweep.Prior) sweep.Prior {
	switch {
	case len(other.Samples) == 0:
		return own
	case len(own.Samples) == 0:
		own.Samples, own.Past = other.Samples, other.Past
		return own
	}
	merged := own
	merged.Samples, merged.Past = maps.Clone(other.Samples), cloneOrMake(other.Past)
	for id, samples := range own.Samples {
		later := slices.DeleteFunc(slices.Clone(other.Samples[id]), func(s sweep.Sample) bool { return !s.Time.After(newest(samples)) })
		merged.Samples[id] = slices.Concat(samples, later)
		past := own.Past[id]
		if len(later) > 0 {
			past.Nights = other.Past[id].Nights
		}
		past.Light = cmp.Or(past.Light, other.Past[id].Light)
		setPast(merged.Past, id, past)
	}
	return merged
}

func cloneOrMake[V any](m map[discover.PortID]V) map[discover.PortID]V {
	if m == nil {
		return map[discover.PortID]V{}
	}
	return maps.Clone(m)
}

func setPast(all map[discover.PortID]sweep.Past, id discover.PortID, past sweep.Past) {
	if past.Nights == nil && past.Light == nil {
		delete(all, id)
	} else {
		all[id] = past
	}
}

// Prior returns what the run is to compare its readings with.
func (m *Memory) Prior() sweep.Prior {
	prior := m.prior
	prior.MinAge, prior.Cabling, prior.Shape = m.span, m.cabling.Fabric, m.cabling.Shape
	return prior
}

// Close saves a Server's unsaved changes, and releases a FullSweep's lock. It may be called twice.
func (m *Memory) Close() error {
	held := m.held
	m.held = nil
	if held == nil {
		return m.flush()
	}
	return held.Close()
}

func (m *Memory) warn(err error) {
	if err != nil && m.Warn != nil {
		m.Warn(err)
	}
}
