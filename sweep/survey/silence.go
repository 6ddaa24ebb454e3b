package survey

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/history"
	"github.com/ibsweep/ibsweep/sweep/internal/store"
)

// SilenceOptions describe the silences that [Surveyor.Silence] adds.
type SilenceOptions struct {
	Targets     []string
	State       string    // as in [ClearOptions]
	From, Until time.Time // From is now if it is zero
	Reason      string
}

// Silence adds a silence for each target, and returns them. It needs no fabric: targets
// are looked up among the nodes that the state directory knows, so that a typing error shows.
func (s *Surveyor) Silence(opts SilenceOptions) (added []sweep.Silence, err error) {
	now := s.Now().Truncate(time.Second)
	by, err := sign(opts.Reason, "")
	switch {
	case err != nil:
		return nil, fmt.Errorf("--reason is longer than the limit of %d bytes", maxNote)
	case by.Note == "":
		return nil, errors.New("a silence needs a --reason, such as a ticket's number")
	case !opts.Until.After(now) || !opts.Until.After(opts.From):
		return nil, errors.New("that silence would be over before it began")
	}
	dir, index, err := s.knownNodes(opts.State)
	if err != nil {
		return nil, err
	}
	for _, text := range opts.Targets {
		match, err := lasting(index, text)
		if err != nil {
			return nil, err
		}
		added = append(added, sweep.Silence{
			Target: smp.Printable(text), Match: match, Reason: by.Note, User: by.User,
			From: cmp.Or(opts.From, now).UTC(), Until: opts.Until.Truncate(time.Second).UTC(),
		})
	}
	return added, store.ChangeSilences(dir, now, func(old []sweep.Silence) ([]sweep.Silence, error) { return append(old, added...), nil })
}

func (s *Surveyor) knownNodes(state string) (dir string, index *target.Index, err error) {
	if dir, err = s.host.JournalDir(state); err != nil {
		return "", nil, err
	}
	known, err := store.KnownNodes(dir, s.named(history.Query{}))
	if err != nil {
		return "", nil, err
	}
	return dir, target.NewIndex(known), nil
}

// lasting returns targets for what text stands for, which need no plan and outlast a module.
func lasting(index *target.Index, text string) (match []string, err error) {
	terms, err := index.Find(text)
	tagged := false
	for _, term := range terms {
		if len(term.Matches) == 0 {
			return nil, fmt.Errorf("%q matches no node or port that the state directory knows, so nothing was silenced", term.Text)
		}
		if _, _, isTag := target.CutTag(term.Text); isTag {
			tagged, match = true, append(match, lists.Map(term.Matches, func(m target.Match) string { return nameOf(index, m) })...)
		} else {
			match = append(match, term.Text)
		}
	}
	if !tagged {
		return []string{text}, err
	}
	return slices.Compact(match), err
}

// nameOf names a whole adapter by its host, since a rack holds all of the host.
func nameOf(index *target.Index, m target.Match) string {
	if m.Port != nil {
		return fmt.Sprintf("%s/%d", index.Shortest(m.Node), m.Port.Number)
	}
	return cmp.Or(m.Node.HostName(), index.Shortest(m.Node))
}

// Silences returns those of a state directory that have not ended.
func (s *Surveyor) Silences(state string) ([]sweep.Silence, error) {
	dir, err := s.host.JournalDir(state)
	if err != nil {
		return nil, err
	}
	return store.Silences(dir, s.Now())
}

// EndSilences ends, and returns, the silences that were set on the targets' cables and on no others.
// Of several, it takes those that were typed alike, and of those the ones that have begun.
func (s *Surveyor) EndSilences(state string, targets ...string) (ended []sweep.Silence, err error) {
	dir, index, err := s.knownNodes(state)
	if err != nil {
		return nil, err
	}
	err = store.ChangeSilences(dir, s.Now(), func(silences []sweep.Silence) ([]sweep.Silence, error) {
		for _, text := range targets {
			chosen := meantBy(index, text, silences, s.Now())
			if chosen == nil && meantBy(index, text, ended, s.Now()) == nil {
				return nil, fmt.Errorf("no silence was set on just %q, so none was ended; ibsweep silence --list gives their targets", text)
			}
			for _, i := range slices.Backward(chosen) {
				ended, silences = append(ended, silences[i]), slices.Delete(silences, i, i+1)
			}
		}
		return silences, nil
	})
	return ended, err
}

// meantBy returns the indexes of the silences that a target stands for.
func meantBy(index *target.Index, text string, silences []sweep.Silence, now time.Time) (meant []int) {
	cables := cablesMatching(index, text)
	typedAlike := func(i int) bool { return strings.EqualFold(silences[i].Target, text) }
	for i, old := range silences {
		if typedAlike(i) || len(cables) > 0 && maps.Equal(cablesMatching(index, old.Match...), cables) {
			meant = append(meant, i)
		}
	}
	for _, isPreferred := range []func(int) bool{typedAlike, func(i int) bool { return silences[i].Holds(now) }} {
		if preferred := lists.Filter(meant, isPreferred); preferred != nil {
			meant = preferred
		}
	}
	return meant
}

func cablesMatching(index *target.Index, targets ...string) map[discover.PortID]bool {
	cables := map[discover.PortID]bool{}
	for _, text := range targets {
		terms, _ := index.Find(text) // A wrong target matches nothing.
		for _, term := range terms {
			for _, m := range term.Matches {
				for _, p := range m.Ports() {
					cables[p.CableID()] = true
				}
			}
		}
	}
	return cables
}

// silencesIn returns none if they cannot be read, or if dir is empty. That can only raise more findings.
func (s *Surveyor) silencesIn(dir string) []sweep.Silence {
	if dir == "" {
		return nil
	}
	silences, err := store.Silences(dir, s.Now())
	s.warn(err)
	return silences
}
