package store

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lazy"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/history"
	"github.com/ibsweep/ibsweep/sweep/internal/archive"
)

// repairsLast is how long a repair still bears on what to try next.
const repairsLast = 180 * day

// advise gives each finding its episode, and the advice that its cable's history calls for.
func (m *Memory) advise(s *sweep.Snapshot, findings []*health.Finding) error {
	if len(findings) == 0 {
		return nil
	}
	deeds := make([][]history.Event, len(findings))
	episodes := make([]int, len(findings))
	err := archive.Read(filepath.Join(m.dir, historyFile), m.historyPatience(s), func(tx *archive.Tx) {
		for i, f := range findings {
			ends := []discover.PortID{f.At.ID()}
			if f.Peer.GUID != 0 {
				ends = append(ends, f.Peer.ID())
			}
			events := tx.Events(archive.Filter{Ports: ends, Deeds: true})
			deeds[i] = slices.DeleteFunc(events, func(e history.Event) bool { return ofAnotherCable(e, ends, s.Fabric) })
			if f.Episode == 0 {
				episodes[i] = tx.Episode(keyOf(*f))
			}
		}
	})
	if err != nil {
		return fmt.Errorf("the history cannot be read, so the advice does without it: %w", err)
	}
	ongoing := m.ongoingEpisodes()
	for i, f := range findings {
		f.Episode = max(f.Episode, episodes[i])
		if f.Episode == 0 {
			f.Episode = max(ongoing[trouble{f.Check, f.At.ID()}], ongoing[trouble{f.Check, f.Peer.ID()}])
		}
		if f.Episode == 0 {
			f.Episode = lastEpisode(deeds[i], f.Check) + 1
		}
		if f.At.GUID != 0 {
			recallRepairs(f, deeds[i], s)
		}
	}
	return nil
}

// ofAnotherCable reports whether e had an end that is not one of ends, and lives on
// elsewhere in f. One that is gone was replaced, and the cable is the same.
func ofAnotherCable(e history.Event, ends []discover.PortID, f *discover.Fabric) bool {
	for _, end := range []health.End{e.At, e.Peer} {
		if p := f.Port(end.ID()); p != nil && p.Peer != nil && !slices.Contains(ends, end.ID()) {
			return true
		}
	}
	return false
}

// A trouble is the findings of one check at one end of a cable, which share an episode.
type trouble struct {
	check health.Check
	at    discover.PortID
}

func (m *Memory) ongoingEpisodes() map[trouble]int {
	episodes := map[trouble]int{}
	for _, o := range m.open {
		for _, end := range []health.End{o.Finding.At, o.Finding.Peer} {
			if key := (trouble{o.Finding.Check, end.ID()}); end.GUID != 0 && !o.Mended {
				episodes[key] = max(episodes[key], o.Finding.Episode)
			}
		}
	}
	return episodes
}

func lastEpisode(events []history.Event, check health.Check) (episode int) {
	for _, e := range events {
		if e.Kind == history.Finding && e.Check == check {
			episode = max(episode, e.Episode)
		}
	}
	return episode
}

// A repair is how much has been tried on a cable. More compares greater.
type repair uint8

const (
	untouched repair = iota
	rechecked        // The advice was to reseat it first, but no note says so.
	reseated
	renewed
)

const (
	renewing = `(replaced|swapped|exchanged|changed)`
	part     = `(cable|module|optic|transceiver|fibre|fiber|aoc|dac|[oq]?sfp)`

	// Words such as "the leaf02" or "switch-side" may say which part it was.
	which = `((the|a|an|both|bad|faulty|old|optical|copper|\S*\d|\S+-(side|end)) )*`
)

var (
	renewal   = lazy.Regexp(`(?i)\b(` + renewing + `|new) ` + which + part + `|\b` + part + `s? (was |were )?` + renewing + `|^\W*replaced\s*($|[:(])`)
	reseating = lazy.Regexp(`(?i)\b(re-?seat(ed)?|re-?plugged|cleaned)\b`)

	// What is only intended, or denied, has not been done.
	notDone   = lazy.Regexp(`(?i)\b(no|not|never|will|todo|to do|needs?|ordered|on order|waiting|please|should|must)\b|n't\b`)
	clauseEnd = lazy.Regexp(`(?i)[,;.]| but `)
)

func repairIn(e history.Event) repair {
	switch {
	case e.Kind == history.Module:
		return renewed
	case e.Kind == history.Recheck && e.Note == "":
		return rechecked
	}
	most := untouched
	for _, clause := range clauseEnd().Split(e.Note, -1) {
		switch {
		case notDone().MatchString(clause):
		case renewal().MatchString(clause):
			most = renewed
		case reseating().MatchString(clause):
			most = max(most, reseated)
		}
	}
	return most
}

// recallRepairs says what was last done to f's cable and, if the fault has outlived it, what to try next.
func recallRepairs(f *health.Finding, events []history.Event, s *sweep.Snapshot) {
	// Errors in an interval that began before a repair may all be from before it.
	measuredFrom := s.Time
	if f.Counter != nil && f.PerHour != nil {
		change, _ := s.Change(f.At.ID(), *f.Counter)
		measuredFrom = change.Since
	}
	tried := untouched
	for _, e := range events {
		if e.Note == "" && e.Kind != history.Recheck && e.Kind != history.Module || s.Time.Sub(e.Time) > repairsLast {
			continue
		}
		f.LastDone = e.Time.Format(time.DateOnly) + ", " + e.String()
		// A recheck is on record at its end, and its own clear began the interval.
		if e.Kind == history.Recheck || !e.Time.After(measuredFrom) {
			tried = max(tried, repairIn(e))
		}
	}
	action := strings.ToLower(f.Action)
	switch {
	case f.Command == "":
	case tried == rechecked && strings.HasPrefix(action, "reseat"):
		f.Action = "If it was reseated before that recheck, replace the cable; else reseat both ends. Then run: " + f.Command
	case tried == reseated && strings.Contains(action, "reseat"):
		f.Action = "Reseating did not help. Replace the cable, then run: " + f.Command
	case tried == reseated && strings.HasPrefix(action, "clean"):
		f.Action = "Cleaning or reseating did not help. Replace the fibre, then run: " + f.Command
	case tried == renewed && strings.Contains(action, "replace"):
		f.Action = "A new cable or module did not help, so suspect the port. Try the cable in another, then run: " + f.Command
	}
}
