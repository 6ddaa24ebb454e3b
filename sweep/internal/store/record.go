package store

import (
	"maps"
	"slices"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/fabric/cabling"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/history"
	"github.com/ibsweep/ibsweep/sweep/internal/archive"
)

// recorded are the counters whose increases go into the history. Multicast raises
// PortRcvSwitchRelayErrors on every port of a healthy fabric, so that is not one.
const recorded = pma.Errors&^(1<<pma.PortRcvSwitchRelayErrors) | 1<<pma.FECUncorrectableBlocks

// inUseFor is how long after its last run a folder counts as in use.
const inUseFor = 3 * day

// lastSweep names the time up to which the history covers the whole fabric.
const lastSweep = "last-sweep"

// historyTimeout is how long a run waits for an operator's query to end.
const historyTimeout = 2 * time.Second

func historyTimeoutFor(s *sweep.Snapshot) time.Duration {
	if s.Qualifying {
		return shortTimeout / 2
	}
	return historyTimeout
}

// writesFindings reports whether this run's findings and cabling go into the history.
// A partial run's short intervals would open and resolve them all day, so they do
// only where no whole sweep and no server is at work.
func (m *Memory) writesFindings(now time.Time) bool {
	return m.role != PartialRun || !slices.ContainsFunc(m.others, func(f *folder) bool { return now.Sub(f.swept) <= inUseFor })
}

// record adds the changes in s to the history. f must already include s. Unless thorough
// is set, it leaves out the levels, and records nothing if nothing has changed.
func (m *Memory) record(s *sweep.Snapshot, f *folder, cablingChanges []cabling.Event, thorough bool) error {
	writesFindings := m.writesFindings(s.Time)
	if m.accepted != nil {
		cablingChanges = slices.Concat(m.accepted.forgotten, cablingChanges)
	} else if !writesFindings {
		cablingChanges = nil
	}
	var moved, lit []*discover.Port
	// Increases that the history has missed are recorded with the present ones.
	baselines := func(id discover.PortID) []sweep.Sample {
		if missed, found := f.unrecorded[id]; found {
			return []sweep.Sample{missed}
		}
		return s.Prior.Samples[id]
	}
	for id, r := range s.Readings {
		if movedSince(baselines(id), r.Values)|s.Regrown(id) != 0 {
			moved = append(moved, s.Fabric.Port(id))
		}
		if r.PHY != nil && thorough {
			lit = append(lit, s.Fabric.Port(id))
		}
	}
	// A prolog on a healthy host does not open the database at all.
	news := len(moved)+len(lit)+len(cablingChanges) > 0 || writesFindings && len(m.events) > 0
	if !news && (s.Scope != sweep.WholeFabric || !thorough) {
		return nil
	}
	byID := func(a, b *discover.Port) int { return a.ID().Compare(b.ID()) }
	slices.SortFunc(moved, byID)
	slices.SortFunc(lit, byID)
	err := updateHistory(m.dir, historyTimeoutFor(s), func(tx *archive.Tx) {
		if s.Scope == sweep.WholeFabric && !s.Fabric.Interrupted() {
			tx.SetProgress(lastSweep, s.Time.Unix())
		}
		if writesFindings && f.cabling.Fabric != nil {
			tx.SetCabling(f.cabling.Fabric)
		}
		for _, e := range cablingChanges {
			tx.AddUnlessRepeated(history.Event{Time: s.Time, Kind: history.Cabling, At: health.EndOf(e.Port), Peer: health.EndOf(e.Port.Peer), Message: e.What})
		}
		for _, p := range moved {
			if s.Scope != sweep.WholeFabric {
				describe(tx, p)
			}
			r := readingOf(p, s)
			r.samples, r.frequent = baselines(p.ID()), m.role != FullSweep
			r.recordIncreases(tx, movedSince(r.samples, r.values)|r.regrown&recorded)
		}
		for _, p := range lit {
			recordLevels(tx, p, s)
		}
		if writesFindings {
			m.recordFindings(tx, f, s.Time)
			tx.RollUp(s.Time)
		}
	})
	if err == nil {
		maps.DeleteFunc(f.unrecorded, func(id discover.PortID, _ sweep.Sample) bool {
			return s.Readings[id] != nil && s.Readings[id].Unread == "" || f.prior.Samples[id] == nil
		})
		return nil
	}
	for _, p := range moved {
		samples := baselines(p.ID())
		last := samples[len(samples)-1]
		f.unrecorded[p.ID()] = sweep.Sample{Time: last.Time, Values: last.Values.Only(recorded)}
	}
	return err
}

// recordFindings records the findings that began and ended. It also ends those that no ledger
// has any more, but not at once: another run may have opened them during this one.
func (m *Memory) recordFindings(tx *archive.Tx, f *folder, now time.Time) {
	onRecord := tx.OpenFindings()
	for _, e := range m.events {
		identity := e.ID.String()
		if e.Kind == history.Resolved {
			tx.Resolve(identity, e.Time, e.Message)
		} else if _, open := onRecord[identity]; !open {
			tx.Open(identity, e.Event)
		}
	}
	for _, holder := range append(slices.Clone(m.others), f) {
		for id := range holder.open {
			if now.Sub(holder.swept) <= inUseFor {
				delete(onRecord, id.String())
			}
		}
	}
	for _, identity := range slices.Sorted(maps.Keys(onRecord)) {
		if now.Sub(onRecord[identity]) > BaselineAge {
			tx.Resolve(identity, now, "no longer followed: out of sight, or ended while the history could not be written")
		}
	}
}

// movedSince returns the recorded counters that differ from one of samples.
func movedSince(samples []sweep.Sample, values pma.Values) (moved pma.Set) {
	for _, old := range samples {
		for c := range ((old.Values.Nonzero() | values.Nonzero()) & old.Values.Known() & values.Known() & recorded).Each() {
			then, _ := old.Values.Get(c)
			if now, _ := values.Get(c); now != then {
				moved |= pma.Of(c)
			}
		}
	}
	return moved
}

// A reading is a port's counters, to be recorded in the history.
type reading struct {
	at, peer health.End
	time     time.Time
	values   pma.Values
	samples  []sweep.Sample
	regrown  pma.Set // counters that were reset, though they have not fallen
	frequent bool    // runs of this kind may come every minute
}

func readingOf(p *discover.Port, s *sweep.Snapshot) reading {
	r := reading{at: health.EndOf(p), peer: health.EndOf(p.Peer), time: s.Time, samples: s.Prior.Samples[p.ID()], regrown: s.Regrown(p.ID())}
	if read := s.Reading(p); read != nil {
		r.values = read.Values
	}
	if old := s.Prior.Cabling; p.Peer == nil && old != nil && old.Port(p.ID()) != nil {
		r.peer = health.EndOf(old.Port(p.ID()).Peer)
	}
	return r
}

// start returns the value from which c's increase is not yet on record.
func (r reading) start(tx *archive.Tx, c pma.Counter) (archive.Count, bool) {
	last, found := tx.LastCount(r.at, c)
	for _, sample := range slices.Backward(r.samples) {
		value, known := sample.Values.Get(c)
		switch {
		case !known:
			continue
		case !found || sample.Time.Truncate(time.Second).After(last.Time) && value <= last.Value:
			return archive.Count{Value: value, Time: sample.Time, Event: last.Event}, true
		}
		break
	}
	return last, found
}

// recordIncreases records how far the counters have risen since any run last recorded them.
func (r reading) recordIncreases(tx *archive.Tx, counters pma.Set) {
	var fell pma.Set
	for c := range counters.Each() {
		from, known := r.start(tx, c)
		now, _ := r.values.Get(c)
		stuck := r.values.Stuck().Has(c)
		e := history.Event{Time: r.time, Kind: history.Errors, At: r.at, Peer: r.peer, Since: from.Time, Counter: c.String()}
		// Another run may have recorded the reset since this one's baseline.
		regrown := r.regrown.Has(c) && !from.Time.After(newest(r.samples))
		switch {
		case !known || now == from.Value && !regrown || now < from.Value && (stuck || from.Time.After(r.time)):
			continue // Unchanged, or a later run has already recorded it.
		case now < from.Value || regrown:
			e.Increase, from.Event = now, 0
			fell |= pma.Of(c)
		case from.Value < c.Max() && now > c.Max() && !pma.FEC.Has(c):
			e.Increase = c.Max() - from.Value // The 64-bit counter need not have been cleared with the narrow one.
		default:
			e.Increase = now - from.Value
		}
		extended := e.Increase > 0 && r.frequent && tx.Extend(from.Event, e, time.Hour)
		if e.Increase > 0 && !extended {
			from.Event = tx.Add(e)
		}
		tx.SetCount(r.at, c, archive.Count{Value: now, Time: r.time, Event: from.Event})
	}
	if fell != 0 {
		tx.Add(history.Event{Time: r.time, Kind: history.Clear, At: r.at, Peer: r.peer, Message: "found cleared, by another tool or a restart: " + fell.String()})
	}
}

// recordZeros notes that counters were cleared, so that their fall is not recorded as another clear.
func (r reading) recordZeros(tx *archive.Tx, counters pma.Set, at time.Time) {
	for c := range (counters & recorded & r.values.Nonzero()).Each() {
		tx.SetCount(r.at, c, archive.Count{Time: at})
	}
}
