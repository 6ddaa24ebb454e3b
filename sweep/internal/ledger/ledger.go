// Package ledger is the life of a finding: it opens, goes on, and ends only when
// its check says so. It has no I/O and no clock, and knows no check by name.
package ledger

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/history"
)

// Two runs closer than this are one look, so that the next night is compared with the last night.
const rerunWithin = time.Hour

const day = 24 * time.Hour

// A Ledger is the findings that are open.
type Ledger map[health.FindingID]Entry

// An Entry is an open finding as it was last seen.
type Entry struct {
	health.Open
	Tried health.Tried `json:"tried,omitempty"`
}

// A Run is what one pass over the fabric has to say.
type Run struct {
	Time       time.Time
	Whole      bool // it is a whole sweep, which takes the news
	Qualifying bool

	Findings []health.Finding
	Recheck  func(health.Open) health.Answer

	// PresentPeer follows the far end of a finding's cable to a new device. It may be nil.
	PresentPeer func(health.Finding) health.End
	// Accepted reports whether a finding is about a change that the operator has accepted. It may be nil.
	Accepted func(health.Finding) bool

	// LastSweep is the ledger that the last whole sweep left.
	LastSweep Ledger

	// Past has the history of each failing finding's cable, oldest first, without the measurements.
	Past map[health.FindingID][]history.Event
}

// An Event is the beginning or the end of a finding, for the history.
type Event struct {
	ID health.FindingID
	history.Event
}

// Step returns the ledger after a run, what the run's report is to say of each
// finding, and the events for the history. l stays as it was.
func Step(l Ledger, run Run) (next Ledger, remarks []health.Remark, events []Event) {
	next = make(Ledger, len(l))
	present, episodes := map[health.FindingID]bool{}, l.episodes()
	for _, f := range run.Findings {
		id := f.ID()
		present[id] = true
		old, known := l[id]
		if !f.Failing() {
			// A dead rail is no better for its whole host being off, which by itself is only Info.
			if present[id] = !known || run.Recheck(old.Open) != health.Interrupted; known {
				next[id] = old
			}
			continue
		}
		entry, marked := run.found(f, old, known && !old.Mended, episodes)
		next[id], remarks = entry, append(remarks, health.Remark{Finding: marked, Tried: entry.Tried})
		if opening := openingOf(marked); !slices.ContainsFunc(run.Past[id], func(e history.Event) bool { return sameOpening(e, opening) }) {
			events = append(events, Event{id, opening})
		}
	}
	for _, entry := range l.Sorted() {
		id := entry.Finding.ID()
		if present[id] {
			continue
		}
		entry.Finding.New, entry.Finding.Worsening, entry.Finding.Hosts = false, false, nil
		if run.PresentPeer != nil {
			entry.Finding.Peer = run.PresentPeer(entry.Finding)
		}
		// A whole sweep takes on another run's finding only if it has something to report of it.
		_, reported := run.LastSweep[id]
		own := reported || !run.Whole
		if run.Accepted != nil && run.Accepted(entry.Finding) {
			delete(next, id)
			events = append(events, Event{id, history.Event{Time: run.Time, Kind: history.Resolved, Message: "accepted"}})
			continue
		}
		switch answer := run.Recheck(entry.Open); {
		case answer == health.Superseded:
			events = append(events, Event{id, history.Event{Time: run.Time, Kind: history.Resolved, Message: "goes on as another finding"}})
		case answer != health.Gone && answer != health.CannotTell:
			entry.Open = entry.After(answer, run.Time)
			next[id], entry.Finding.New = entry, run.isNew(entry.Finding)
			remarks = append(remarks, health.Remark{Finding: entry.Finding, Fate: health.Stands, LastSeen: entry.LastSeen})
		case answer == health.Gone:
			events = append(events, Event{id, history.Event{Time: run.Time, Kind: history.Resolved}})
			if own {
				remarks = append(remarks, health.Remark{Finding: entry.Finding, Fate: health.Resolved})
			}
		case own:
			next[id] = entry
		}
	}
	return next, remarks, events
}

// found returns the entry for a finding of the run, and the finding with its marks.
func (run Run) found(f health.Finding, old Entry, ongoing bool, episodes map[trouble]int) (Entry, health.Finding) {
	const longestTrend = 6
	f.Since = run.Time.Truncate(time.Second)
	if ongoing {
		f.Since, f.Episode = old.Finding.Since, old.Finding.Episode
	}
	past := run.Past[f.ID()]
	f.Episode = cmp.Or(f.Episode, max(episodes[trouble{f.Check, f.At.ID()}], episodes[trouble{f.Check, f.Peer.ID()}]), nextEpisode(past, f.Check))
	f.New = run.isNew(f)
	// Another run's increases are over other intervals than a whole sweep's.
	if !ongoing || run.Whole && f.New {
		ongoing, old = false, Entry{}
	}
	var tried health.Tried
	tried, f.LastDone = repairsOf(f, old, past, run.Time)
	f.Trend = old.Finding.Trend
	switch {
	case ongoing && run.Time.Sub(old.LastSeen).Abs() < rerunWithin:
		f.Worsening = old.Finding.Worsening
		old.Finding.Episode, old.Tried = f.Episode, max(old.Tried, tried)
		return old, f
	case ongoing:
		if old.Finding.Increase != nil && f.PerHour != nil {
			f.Trend = append(slices.Clone(f.Trend[max(len(f.Trend)-longestTrend+1, 0):]), *old.Finding.Increase)
		}
		if old.Qualifying != run.Qualifying && f.Limit == nil {
			old.Finding.Severity = f.Severity // The two jobs rank the same fault differently.
		}
		f.Worsening = worse(f, old.Finding)
	}
	open := health.Open{Finding: f, LastSeen: run.Time, Qualifying: run.Qualifying, Cleared: old.Cleared}
	if f.Cleared {
		open.Cleared = run.Time
	}
	return Entry{Open: open, Tried: tried}, f
}

// isNew reports whether the last whole sweep did not have f. To other runs it is
// new for a day at most, since there may be no whole sweeps at all.
func (run Run) isNew(f health.Finding) bool {
	last, had := run.LastSweep[f.ID()]
	return (!had || last.Mended) && (run.Whole || run.Time.Sub(f.Since) < day)
}

// worse reports whether a fault has grown by more than it varies from night to night.
func worse(f, old health.Finding) bool {
	switch {
	case f.Silenced != "" || old.Silenced != "":
		return false
	case f.Severity != old.Severity:
		return f.Severity == health.Critical && old.Severity == health.Warning
	case f.PerHour != nil && old.PerHour != nil:
		return *f.PerHour >= 2**old.PerHour && f.Increase != nil && old.Increase != nil && *f.Increase > *old.Increase
	case f.Reading != nil && old.Reading != nil && f.Value != nil: // It is a rate of some counted errors.
		return *f.Reading >= 10**old.Reading
	}
	return false
}

// Sorted returns the entries in an order that is the same on every run.
func (l Ledger) Sorted() []Entry {
	return slices.SortedFunc(maps.Values(l), func(a, b Entry) int {
		if order := cmp.Or(cmp.Compare(a.Finding.At.Name, b.Finding.At.Name), a.Finding.At.ID().Compare(b.Finding.At.ID())); order != 0 {
			return order
		}
		return cmp.Compare(a.Finding.ID().String(), b.Finding.ID().String())
	})
}

// Adopt adds to l those of another ledger's entries that it lacks and that are wanted.
func (l Ledger) Adopt(other Ledger, wanted func(Entry) bool) {
	for id, entry := range other {
		if _, known := l[id]; !known && wanted(entry) {
			l[id] = entry
		}
	}
}

// Rebase makes in l the changes that led from before to after. Another run may have changed l meanwhile.
func (l Ledger) Rebase(before, after Ledger) {
	for id := range before {
		if _, open := after[id]; !open {
			delete(l, id)
		}
	}
	for id, entry := range after {
		if !reflect.DeepEqual(entry, before[id]) {
			l[id] = entry
		}
	}
}

// SameFindings reports whether l and other have the same findings open, and the same evidence erased.
func (l Ledger) SameFindings(other Ledger) bool {
	return maps.EqualFunc(l, other, func(a, b Entry) bool { return a.Erased.IsZero() == b.Erased.IsZero() && a.Mended == b.Mended })
}
