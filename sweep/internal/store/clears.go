package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/history"
	"github.com/ibsweep/ibsweep/sweep/internal/archive"
	"github.com/ibsweep/ibsweep/sweep/internal/ledger"
	"github.com/ibsweep/ibsweep/sweep/recheck"
)

// ErrHistory is wrapped by errors that cost only an entry in the history.
var ErrHistory = errors.New("this run was not added to the history")

// updateHistory runs change on the history, and then adds the journal's new records.
func updateHistory(dir string, timeout time.Duration, change func(*archive.Tx)) error {
	var journalErr error
	err := archive.Update(filepath.Join(dir, historyFile), timeout, func(tx *archive.Tx) {
		change(tx)
		journalErr = importJournal(dir, tx)
	})
	if err != nil {
		return fmt.Errorf("%w: %w", ErrHistory, err)
	}
	if journalErr != nil {
		return fmt.Errorf("%w: %w", ErrHistory, journalErr)
	}
	return nil
}

// updateFolders changes the folder of each role for which needs says so.
func updateFolders(dir string, needs func(*folder) bool, change func(*folder)) error {
	var errs []error
	for _, name := range folderNames {
		f := loadFolder(filepath.Join(dir, name))
		if needs(f) {
			errs = append(errs, f.update(longTimeout, change))
		}
	}
	return errors.Join(errs...)
}

func applyClears(dir string, clears []sweep.Clear) error {
	return updateFolders(dir, func(f *folder) bool {
		return slices.ContainsFunc(clears, func(c sweep.Clear) bool { return f.prior.Samples[c.Port] != nil })
	}, func(f *folder) {
		f.prior.Apply(clears...)
		for _, c := range clears {
			if c.Unjudged.Known() == 0 { // A run that read the port just after the Set mistook it for another tool's clear.
				delete(f.erased, c.Port)
			}
		}
	})
}

// Cleared resets to zero the baseline of each cable end whose clear was verified, and records
// the erased counts and any repair. The snapshot is the one that the cables were planned from.
func Cleared(dir string, s *sweep.Snapshot, cables []*recheck.Cable, by history.Signature) error {
	var clears []sweep.Clear
	var ends []*recheck.End
	for _, cable := range cables {
		for _, e := range cable.Ends {
			if !e.Cleared.IsZero() {
				c := sweep.Clear{Port: e.Port.ID(), Time: e.Cleared, Counters: e.Counters()}
				if r := s.Reading(e.Port); r != nil && r.PHY != nil {
					c.PHY = r.PHY.Counts
				}
				clears = append(clears, c)
				ends = append(ends, e)
			}
		}
	}
	if err := applyClears(dir, clears); err != nil {
		return err
	}
	return updateHistory(dir, historyTimeout, func(tx *archive.Tx) {
		for _, cable := range cables {
			if by.Did != "" {
				addRemark(tx, cable.Ends[0].Port, history.Signature{User: by.User, Did: by.Did}, s.Time)
			}
		}
		for _, e := range ends {
			describe(tx, e.Port)
			r := readingOf(e.Port, s)
			r.recordIncreases(tx, r.values.Known()&recorded)
			r.recordZeros(tx, e.Counters(), e.Cleared)
		}
	})
}

func describe(tx *archive.Tx, p *discover.Port) {
	tx.Describe(p.Node)
	if p.Peer != nil {
		tx.Describe(p.Peer.Node)
	}
}

// Rechecked records the verdicts of a recheck that ended at now. It resolves a quiet
// cable's findings about errors. Those of other cables stay open until a sweep can tell.
func Rechecked(dir string, s *sweep.Snapshot, cables []*recheck.Cable, by history.Signature, now time.Time) error {
	cableAt := map[discover.PortID]*recheck.Cable{}
	for _, cable := range cables {
		for _, e := range cable.Ends {
			cableAt[e.Port.ID()] = cable
		}
	}
	watched := func(f health.Finding) *recheck.Cable {
		cleared := f.Counter != nil && pma.Errors.Has(*f.Counter)
		if f.Check.Watch() == health.WatchErrors && (cleared || f.Counter == nil && s.Has(sweep.SectionPHY)) {
			return cableAt[f.At.ID()]
		}
		return nil
	}
	var mended []string
	err := updateFolders(dir, func(f *folder) bool {
		return slices.ContainsFunc(f.open.Sorted(), func(entry ledger.Entry) bool { return watched(entry.Finding) != nil })
	}, func(f *folder) {
		for id, entry := range f.open {
			cable := watched(entry.Finding)
			if cable == nil {
				continue
			}
			entry.Mended = cable.Outcome == recheck.Quiet
			if entry.Mended {
				mended = append(mended, id.String())
				f.forgetNights(cable)
			} else if cleared := cable.Ends[0].Cleared; !cleared.IsZero() {
				entry.Erased = cleared
			}
			f.open[id] = entry
		}
	})
	if err != nil {
		return err
	}
	return updateHistory(dir, historyTimeout, func(tx *archive.Tx) {
		for _, cable := range cables {
			p := cable.Ends[0].Port
			describe(tx, p)
			tx.Add(history.Event{
				Time: now, Kind: history.Recheck, At: health.EndOf(p), Peer: health.EndOf(p.Peer),
				Verdict: string(cable.Outcome), Message: cable.Message, Note: by.Note, User: by.User,
			})
		}
		slices.Sort(mended)
		for _, identity := range mended {
			tx.Resolve(identity, now, "")
		}
	})
}

// forgetNights drops the nightly error counts of a cable that passed a recheck.
func (f *folder) forgetNights(cable *recheck.Cable) {
	for _, e := range cable.Ends {
		id := e.Port.ID()
		setPast(f.prior.Past, id, sweep.Past{Light: f.prior.Past[id].Light})
	}
}

// RecordClears journals what another tool is about to erase. Ports without errors
// are left out, since such tools may clear a whole fabric every minute.
func RecordClears(dir, user, tool string, records []recheck.Record) error {
	records = slices.DeleteFunc(slices.Clone(records), func(r recheck.Record) bool { return erasedIn(r).Nonzero()&recorded == 0 })
	if len(records) == 0 {
		return nil
	}
	journal, err := OpenJournal(dir, history.Signature{User: user, Tool: tool})
	if err != nil {
		return err
	}
	return errors.Join(journal.recordAll(records), journal.Close())
}

// ConfirmClears carries what another tool has erased into the baselines, so that
// the next sweep still counts it. The records hold only the counters that were cleared.
func ConfirmClears(dir string, records []recheck.Record) error {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var clears []sweep.Clear
	var readings []reading
	for _, r := range records {
		// A 64-bit error counter is used only with its PortCounters twin, which this clear did not touch.
		erased := erasedIn(r).Only(recorded)
		if erased.Nonzero() != 0 && r.Attribute != pma.PortCountersExtended.String() {
			clears = append(clears, sweep.Clear{Port: r.At.ID(), Time: r.Time, Counters: erased.Known(), Unjudged: erased})
			readings = append(readings, reading{at: r.At, peer: r.Peer, time: r.Time, values: erased})
		}
	}
	if len(clears) == 0 {
		return nil
	}
	before, err := Peek(dir)
	if err != nil {
		return err
	}
	if err := applyClears(dir, clears); err != nil {
		return err
	}
	return updateHistory(dir, shortTimeout, func(tx *archive.Tx) {
		for _, r := range readings {
			r.samples = before.Samples[r.at.ID()]
			if before.Cabling != nil && r.peer.GUID == 0 && before.Cabling.Port(r.at.ID()) != nil {
				r.peer = health.EndOf(before.Cabling.Port(r.at.ID()).Peer)
			}
			r.recordIncreases(tx, r.values.Nonzero())
			r.recordZeros(tx, r.values.Nonzero(), r.time)
		}
	})
}

// erasedIn returns the values of a record as a sweep would have read them.
func erasedIn(r recheck.Record) pma.Values {
	var narrow, wide pma.Values
	for c, n := range r.Counters {
		narrow.Put(c, n, n == c.Max())
	}
	for c, n := range r.Extended {
		wide.Put(c, n, false)
	}
	if narrow.Known() == 0 {
		return wide
	}
	return narrow.Widen(wide)
}
