package ledger

import (
	"reflect"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/history"
)

// repairsLast is how long a repair still bears on what to try next.
const repairsLast = 180 * day

// A trouble is the findings of one check at one end of a cable, which share an episode.
type trouble struct {
	check health.CheckName
	at    discover.PortID
}

func (l Ledger) episodes() map[trouble]int {
	episodes := map[trouble]int{}
	for _, entry := range l {
		f := entry.Finding
		for _, end := range []health.End{f.At, f.Peer} {
			if key := (trouble{f.Check, end.ID()}); end.GUID != 0 && !entry.Mended {
				episodes[key] = max(episodes[key], f.Episode)
			}
		}
	}
	return episodes
}

// nextEpisode numbers a finding that no ledger has. If the history has its episode as
// not ended, the run that opened it was killed before it had saved its ledger.
func nextEpisode(past []history.Event, check health.CheckName) int {
	last, ended := 0, true
	for _, e := range past {
		if e.Check == check && e.Episode >= last {
			last, ended = e.Episode, e.Kind == history.Resolved
		}
	}
	if ended {
		return last + 1
	}
	return last
}

func openingOf(f health.Finding) history.Event {
	e := history.Event{
		Time: f.Since, Kind: history.Finding, At: f.At, Peer: f.Peer, Check: f.Check, Severity: f.Severity,
		Episode: f.Episode, Metric: string(f.Metric), Reading: f.Reading, Message: f.Message,
	}
	if f.Counter != nil {
		e.Counter = f.Counter.String()
	}
	if f.Lane != nil {
		e.Lane = new(int(*f.Lane))
	}
	return e
}

func sameOpening(a, b history.Event) bool {
	return a.Kind == b.Kind && a.Time.Equal(b.Time) && a.Check == b.Check && a.At.ID() == b.At.ID() &&
		a.Counter == b.Counter && a.Metric == b.Metric && reflect.DeepEqual(a.Lane, b.Lane)
}

var triedBy = map[health.Step]health.Tried{health.Reseat: health.TriedReseat, health.Clean: health.TriedClean, health.Replace: health.TriedReplace}

// repairsOf returns the most that f has outlived, and the last thing that was done to its cable. A note is only shown.
func repairsOf(f health.Finding, old Entry, past []history.Event, now time.Time) (most health.Tried, last string) {
	for _, e := range past {
		tried := triedBy[e.Did]
		switch e.Kind {
		case history.Module:
			tried = health.TriedReplace
		case history.Recheck:
			tried = health.TriedRecheck
		}
		if f.At.GUID == 0 || tried == health.TriedNothing && e.Note == "" || now.Sub(e.Time) > repairsLast {
			continue
		}
		last = e.Time.Format(time.DateOnly) + ", " + e.String()
		// A recheck is on record at its end, and its own clear began the interval.
		if e.Kind == history.Recheck || outlived(f, old, e.Time, now) {
			most = max(most, tried)
		}
	}
	return most, last
}

// outlived reports whether some of f's errors came after a repair. If their interval began
// before it, they must be far more than the old rate would have brought until then.
func outlived(f health.Finding, old Entry, repaired, now time.Time) bool {
	before := repaired.Sub(now.Add(-f.Interval))
	if before <= 0 {
		return true
	}
	rate := old.Finding.PerHour
	if rate == nil || old.LastSeen.Truncate(time.Second).After(repaired) || f.Increase == nil || f.Limit == nil {
		return false
	}
	return float64(*f.Increase) > 2**rate*before.Hours()+*f.Limit
}
