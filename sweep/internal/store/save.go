package store

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/fabric/cabling"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/history"
	"github.com/ibsweep/ibsweep/sweep/internal/archive"
	"github.com/ibsweep/ibsweep/sweep/internal/ledger"
)

// saveEvery is how often a Server saves baselines that show nothing new.
const saveEvery = 15 * time.Minute

// Track updates the open findings with what e found in s. It returns what the report
// is to say of each finding: that it is new, goes on, is unconfirmed or has ended.
func (m *Memory) Track(s *sweep.Snapshot, e *health.Examination) (remarks []health.Remark) {
	findings := lists.Filter(e.Findings, health.Finding.Lasting)
	past, err := m.pastOf(s, findings)
	m.warn(err)
	if s.Scope == sweep.LocalHost { // A job waits for it, so it does not go through the findings of a whole fabric.
		maps.DeleteFunc(m.open, func(_ health.FindingID, entry ledger.Entry) bool {
			f := entry.Finding
			return !entry.Qualifying && s.Fabric.Port(f.At.ID()) == nil && s.Fabric.Port(f.Peer.ID()) == nil
		})
	}
	m.next, remarks, m.events = ledger.Step(m.open, ledger.Run{
		Time: s.Time, Whole: m.role == FullSweep, Qualifying: s.Qualifying,
		Findings: findings, Recheck: e.Recheck, PresentPeer: e.PresentPeer, Accepted: m.accepted.covers, LastSweep: m.lastSweep.open, Past: past,
	})
	return remarks
}

// pastOf returns the history of each failing finding's cable, without the measurements.
func (m *Memory) pastOf(s *sweep.Snapshot, findings []health.Finding) (map[health.FindingID][]history.Event, error) {
	if m.dir == "" || !slices.ContainsFunc(findings, health.Finding.Failing) {
		return nil, nil
	}
	past := map[health.FindingID][]history.Event{}
	err := archive.Read(filepath.Join(m.dir, historyFile), historyTimeoutFor(s), func(tx *archive.Tx) {
		for _, f := range findings {
			if !f.Failing() {
				continue
			}
			ends := []discover.PortID{f.At.ID()}
			if f.Peer.GUID != 0 {
				ends = append(ends, f.Peer.ID())
			}
			events := tx.Events(archive.Filter{Ports: ends, SkipMeasurements: true})
			past[f.ID()] = slices.DeleteFunc(events, func(e history.Event) bool { return ofAnotherCable(e, ends, s.Fabric) })
		}
	})
	if err != nil {
		return nil, fmt.Errorf("the history cannot be read, so the advice ignores earlier repairs: %w", err)
	}
	return past, nil
}

// Save keeps the readings and the cabling of s, and what Accept and Track made of
// it. Call it once the report is out, so that no finding is lost with a report.
func (m *Memory) Save(s *sweep.Snapshot) error {
	if m.role == Server {
		return m.saveIfDue(s)
	}
	if err := m.saveAcceptance(s); err != nil {
		return err
	}
	timeout := longTimeout
	if s.Qualifying {
		timeout = shortTimeout
	}
	return m.own.update(timeout, func(current *folder) {
		changes := m.learn(current, s)
		// Write the history first. It skips what it already has, so a rerun after a kill adds nothing twice.
		m.warn(m.record(s, current, changes, true))
	})
}

// saveIfDue updates the folder in memory, and writes it if another run would otherwise miss something.
func (m *Memory) saveIfDue(s *sweep.Snapshot) error {
	if m.own.outdated() { // A clear or an acceptance was saved during this reading. The next refresh picks it up.
		return nil
	}
	next := m.own.clone()
	changes := m.learn(next, s)
	newlyErased := !maps.EqualFunc(next.erased, m.own.erased, func(a, b sweep.Sample) bool { return a.Time.Equal(b.Time) })
	due := len(changes) > 0 || !next.open.SameFindings(m.own.open) || newlyErased ||
		next.revision != m.own.revision || s.Time.Sub(m.saved).Abs() >= saveEvery
	m.own, m.prior, m.cabling, m.open, m.counted = next, next.prior, next.cabling, next.open, nil
	if m.dir == "" {
		return nil
	}
	var err error
	if m.unsaved = true; due {
		m.saved, err = s.Time, os.MkdirAll(m.dir, 0o755)
	}
	m.warn(m.record(s, next, changes, due))
	if due && err == nil {
		err = m.flush()
	}
	return err
}

// flush writes a Server's unsaved changes, unless another run has changed its folder meanwhile.
func (m *Memory) flush() error {
	if !m.unsaved {
		return nil
	}
	stale := false
	err := m.own.update(longTimeout, func(current *folder) { stale = current.read != m.own.read })
	if m.unsaved = err != nil; stale && err == nil {
		return m.load()
	}
	return err
}

// learn updates f from s, and returns how the cabling has changed. f is m.own, or
// a newer version of it that another run has saved.
func (m *Memory) learn(f *folder, s *sweep.Snapshot) (changes []cabling.Event) {
	overtaken := f.read != m.own.read
	// A host's own check ran no discovery, and saves only what it has found itself.
	discovered := s.Scope != sweep.LocalHost
	switch {
	case !discovered:
	case !overtaken || f.revision != m.lastSweep.revision:
		f.open, f.cabling, f.revision = maps.Clone(m.open), m.cabling, m.lastSweep.revision
	case f.cabling.Fabric == nil:
		f.cabling = m.cabling
	case m.accepted != nil:
		f.cabling, _ = m.accepted.applyTo(f.cabling)
	}
	f.open.Rebase(m.open, m.next)
	if discovered {
		var faulty []discover.PortID
		for _, entry := range f.open {
			faulty = append(faulty, entry.Finding.At.ID(), entry.Finding.Peer.ID())
		}
		f.cabling, changes = f.cabling.Learn(s.Fabric, s.Time, f.swept, faulty)
	}
	// A clear or another run that came between has newer knowledge of some ports.
	isNewer := func(id discover.PortID) bool {
		return overtaken && !reflect.DeepEqual(f.prior.Samples[id], m.own.prior.Samples[id])
	}
	if m.role != FullSweep {
		f.erased.update(s, m.counted, isNewer)
	}
	m.learnReadings(f, s, isNewer)
	f.forgetUnseen(s.Time)
	f.swept = s.Time
	if m.role == FullSweep {
		f.revision = m.lastSweep.revision + 1
	}
	return changes
}

// learnReadings gives f the baselines that follow from s.
func (m *Memory) learnReadings(f *folder, s *sweep.Snapshot, isNewer func(discover.PortID) bool) {
	learnt := s.Prior
	learnt.Add(s)
	if m.role == Server { // A Server also keeps adopted samples of ports that it has not read itself.
		f.prior.Samples, f.prior.Past = learnt.Samples, learnt.Past
	} else {
		f.prior.Samples, f.prior.Past = cloneOrMake(f.prior.Samples), cloneOrMake(f.prior.Past)
		for id := range s.Readings {
			if learnt.Samples[id] != nil && !isNewer(id) {
				f.prior.Samples[id] = learnt.Samples[id]
				setPast(f.prior.Past, id, learnt.Past[id])
			}
		}
	}
	if s.Meters != nil {
		f.prior.Meters = s.Meters
	}
	f.prior.RememberMasters(s)
	if s.Scope == sweep.LocalHost {
		if m.accepted != nil {
			f.prior.Adapters = othersAdapters(f.prior.Adapters, s.Adapters)
		}
		f.prior.Adapters = sweep.RememberAdapters(f.prior.Adapters, s.Adapters)
	}
}
