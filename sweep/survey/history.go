package survey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ibsweep/ibsweep/internal/access"
	"github.com/ibsweep/ibsweep/internal/base/clock"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/history"
	"github.com/ibsweep/ibsweep/sweep/internal/store"
	"github.com/ibsweep/ibsweep/sweep/recheck"
)

// maxNote is the most bytes in a note, which the journal repeats for every port.
const maxNote = 1000

// History returns the events that a state directory has on record, oldest first.
// It needs no fabric. The default directory is that of [ClearOptions].
func (s *Surveyor) History(dir string, q history.Query) ([]history.Event, error) {
	path, err := s.host.JournalDir(dir)
	if err != nil {
		return nil, err
	}
	return store.Events(path, s.named(q))
}

// LastSweep returns up to when a state directory's history covers the whole fabric, or zero.
func (s *Surveyor) LastSweep(dir string) (time.Time, error) {
	path, err := s.host.JournalDir(dir)
	if err != nil {
		return time.Time{}, err
	}
	return store.LastSweep(path)
}

// Annotate adds a note, a repair or both to the history of the targets' cables. It needs no fabric.
func (s *Surveyor) Annotate(dir, note string, did health.Step, targets ...string) error {
	path, err := s.host.JournalDir(dir)
	if err != nil {
		return err
	}
	by, err := sign(note, did)
	switch {
	case err != nil:
		return err
	case by.Note == "" && did == "":
		return errors.New("--note needs some text")
	case len(targets) == 0:
		return errors.New("--note and --did need a target")
	}
	return store.Annotate(path, s.named(history.Query{Targets: targets}), by, s.Now())
}

// Now returns the time on the clock that the Surveyor dates its records by.
func (s *Surveyor) Now() time.Time { return clock.Now(s.host.WithClock(context.Background())) }

func (s *Surveyor) named(q history.Query) history.Query {
	if q.Names == nil {
		q.Names = s.opts.Names
	}
	q.Places = cmp.Or(q.Places, s.opts.Places)
	return q
}

// A clearLog records a clear or a recheck in a state directory. It never waits for a sweep.
type clearLog struct {
	surveyor *Surveyor
	path     string
	by       history.Signature
	prior    sweep.Prior
}

func (s *Surveyor) openClearLog(opts ClearOptions) (*clearLog, error) {
	l := &clearLog{surveyor: s}
	var err error
	if l.by, err = sign(opts.Note, opts.Did); err != nil {
		return nil, err
	}
	if l.path, err = s.host.JournalDir(opts.State); err != nil {
		return nil, err
	}
	if l.prior, err = store.Peek(l.path); err != nil {
		return nil, fmt.Errorf("nothing was cleared: %w", err)
	}
	l.prior.Silences = s.silencesIn(l.path)
	return l, nil
}

// clearOnRecord calls clearAll if the journal can be opened, and then resets the
// baselines of the cables. It reports whether clearAll was called.
func (l *clearLog) clearOnRecord(o *observation, cables []*recheck.Cable, clearAll func(recheck.Recorder)) (tried bool, err error) {
	journal, err := store.OpenJournal(l.path, l.by)
	if err != nil {
		return false, err
	}
	clearAll(journal.Record)
	if err := journal.Close(); err != nil {
		return true, err
	}
	return true, l.warnOfHistory(store.Cleared(l.path, o.Snapshot, cables, l.by))
}

// rechecked records the verdicts.
func (l *clearLog) rechecked(ctx context.Context, o *observation, cables []*recheck.Cable) error {
	return l.warnOfHistory(store.Rechecked(l.path, o.Snapshot, cables, l.by, clock.Now(ctx)))
}

// warnOfHistory turns an error from the history into a warning, so that it never costs a verdict.
func (l *clearLog) warnOfHistory(err error) error {
	if errors.Is(err, store.ErrHistory) {
		l.surveyor.warn(err)
		return nil
	}
	return err
}

func sign(note string, did health.Step) (history.Signature, error) {
	if did != "" && !slices.Contains(history.Repairs, did) {
		return history.Signature{}, fmt.Errorf("--did takes one of %s", words.List(history.Repairs))
	}
	if len(note) > maxNote {
		return history.Signature{}, fmt.Errorf("--note is longer than the limit of %d bytes", maxNote)
	}
	return history.Signature{User: access.Operator(), Did: did, Note: smp.Printable(strings.Join(strings.Fields(note), " "))}, nil
}

// The page has the history of the last month, or as much of it as keeps the page small.
const (
	recentDays   = 30
	recentEvents = 20_000
)

// RecentPast returns the history for the page of a job's result, if the job has a state
// directory. A history that cannot be read is no reason to withhold a report.
func (s *Surveyor) RecentPast(opts SweepOptions, r *Result) []history.Event {
	if s.stateDir(opts) == "" {
		return nil
	}
	events, _ := s.History(opts.State, history.Query{Since: r.Snapshot.Time.AddDate(0, 0, -recentDays), Newest: recentEvents})
	return events
}

// Modules returns where the modules have been that a query names by their serial numbers.
func (s *Surveyor) Modules(dir string, q history.Query) ([]history.Stay, error) {
	path, err := s.host.JournalDir(dir)
	if err != nil {
		return nil, err
	}
	return store.Stays(path, s.named(q))
}
