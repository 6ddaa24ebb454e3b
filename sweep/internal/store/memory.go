package store

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/history"
)

// A Role says whose news a run takes.
type Role uint8

// The roles.
const (
	// A Keeper is the scheduled sweep of the whole fabric. It judges against its
	// own last run, whatever else has used the directory. One runs at a time.
	Keeper Role = iota

	// A Guest is any other run. It starts from what the keeper knows, keeps its
	// own baselines and findings apart, and never waits for the keeper.
	Guest
)

// Memory is what earlier runs have left, as one run sees it.
type Memory struct {
	// Warn, if set, is told what could not be done with the history. That never fails a run.
	Warn func(error)

	dir    string
	role   Role
	held   *heldLock // the keeper's lock
	sweeps *ledger
	own    *ledger // sweeps for the keeper
	prior  sweep.Prior
	open   map[health.FindingID]openFinding

	// What Accept and Track leave for Save.
	accepted *acceptance
	tracked  []openFinding
	ended    []health.FindingID
}

// Open reads the directory, which it creates if need be. It fails if that cannot
// be written or a file in it is damaged, and for a Keeper if another is at work.
func Open(dir string, role Role) (*Memory, error) {
	m := &Memory{dir: dir, role: role}
	if err := m.enter(); err != nil {
		return nil, err
	}
	if err := m.load(); err != nil {
		return nil, errors.Join(err, m.Close())
	}
	return m, nil
}

func (m *Memory) enter() (err error) {
	if m.role == Guest {
		// Baselines that cannot move on would hold old errors against a host for ever.
		probe, err := openLock(filepath.Join(m.dir, guestFolder), writeLock)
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

// Peek returns the baselines and cabling that a Guest would start from. It writes nothing.
func Peek(dir string) (sweep.Prior, error) {
	m := &Memory{dir: dir, role: Guest}
	err := m.load()
	return m.prior, err
}

func (m *Memory) load() (err error) {
	m.sweeps, err = loadLedger(m.dir)
	if err != nil {
		return err
	}
	if m.role == Keeper {
		m.own, m.prior, m.open = m.sweeps, m.sweeps.prior, m.sweeps.open
		return nil
	}
	m.own, err = loadLedger(filepath.Join(m.dir, guestFolder))
	if err != nil {
		return err
	}
	view := m.own.clone()
	view.follow(m.sweeps)
	m.prior, m.open = view.over(m.sweeps.prior), view.open
	return nil
}

// follow brings the guests' ledger up to the last whole sweep, which knows better
// about all but what only qualifying finds.
func (l *ledger) follow(sweeps *ledger) {
	if l.revision == sweeps.revision {
		return
	}
	l.revision = sweeps.revision
	l.prior.Cabling = nil
	l.gone = maps.Clone(sweeps.gone)
	maps.DeleteFunc(l.open, func(_ health.FindingID, o openFinding) bool { return !o.Qualifying })
	maps.Copy(l.open, sweeps.open)
}

// over returns the guests' baselines, completed by those of the sweeps.
func (l *ledger) over(sweeps sweep.Prior) sweep.Prior {
	prior := sweeps
	prior.Adapters = l.prior.Adapters
	if l.prior.Cabling != nil {
		prior.Cabling = l.prior.Cabling
	}
	if len(l.prior.Samples) == 0 {
		return prior
	}
	prior.Samples, prior.Past = cloneOrMake(sweeps.Samples), cloneOrMake(sweeps.Past)
	for id, own := range l.prior.Samples {
		later := slices.DeleteFunc(slices.Clone(sweeps.Samples[id]), func(s sweep.Sample) bool { return !s.Time.After(newest(own)) })
		prior.Samples[id] = slices.Concat(own, later)
		past := l.prior.Past[id]
		if len(later) > 0 {
			past.Nights = sweeps.Past[id].Nights
		}
		if past.Light == nil {
			past.Light = sweeps.Past[id].Light
		}
		setPast(prior.Past, id, past)
	}
	return prior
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
func (m *Memory) Prior() sweep.Prior { return m.prior }

// Close lets the next Keeper in. It may be called again.
func (m *Memory) Close() error {
	held := m.held
	m.held = nil
	if held == nil {
		return nil
	}
	return held.Close()
}

func (m *Memory) warn(err error) {
	if err != nil && m.Warn != nil {
		m.Warn(err)
	}
}

func (m *Memory) patience(s *sweep.Snapshot) time.Duration {
	if s.Qualifying {
		return shortPatience
	}
	return longPatience
}

// Save keeps the readings and the cabling of s, and what Accept and Track made of
// it. Call it once the report is out, so that no finding is lost with a report.
func (m *Memory) Save(s *sweep.Snapshot) error {
	if err := m.saveAcceptance(s); err != nil {
		return err
	}
	return m.own.update(m.patience(s), func(l *ledger) {
		if m.role == Guest {
			l.follow(m.sweeps)
			m.witness(l, s)
		}
		var changes []history.Event
		if s.Scope != sweep.LocalHost {
			if l.prior.Cabling == nil && m.role == Guest {
				l.prior.Cabling = m.sweeps.prior.Cabling
			}
			changes = append(l.accept(m.accepted, s), l.learnCabling(s)...)
		}
		m.learnReadings(l, s)
		for _, id := range m.ended {
			delete(l.open, id)
		}
		for _, o := range m.tracked {
			l.open[o.Finding.ID()] = o
		}
		l.forgetUnseen(s.Time)
		l.swept = s.Time
		if m.role == Keeper {
			l.revision++
		}
		// The history goes first. It knows what it has, so a rerun after a kill adds nothing twice.
		m.warn(m.record(s, l, changes))
	})
}

// overtaken reports whether a clear or another run that came between has left l newer knowledge of a port.
func (m *Memory) overtaken(l *ledger, id discover.PortID) bool {
	return l.read != m.own.read && !reflect.DeepEqual(l.prior.Samples[id], m.own.prior.Samples[id])
}

// learnReadings gives l the baselines that follow from s.
func (m *Memory) learnReadings(l *ledger, s *sweep.Snapshot) {
	learnt := s.Prior
	learnt.Add(s)
	if l.prior.Samples == nil {
		l.prior.Samples = make(map[discover.PortID][]sweep.Sample, len(s.Readings))
	}
	l.prior.Past = cloneOrMake(l.prior.Past)
	for id := range s.Readings {
		if learnt.Samples[id] != nil && !m.overtaken(l, id) {
			l.prior.Samples[id] = learnt.Samples[id]
			setPast(l.prior.Past, id, learnt.Past[id])
		}
	}
	l.prior.RememberMasters(s)
	if s.Scope == sweep.LocalHost {
		if m.accepted != nil {
			l.prior.Adapters = othersAdapters(l.prior.Adapters, s.Adapters)
		}
		l.prior.Adapters = sweep.RememberAdapters(l.prior.Adapters, s.Adapters)
	}
}
