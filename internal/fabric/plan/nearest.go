package plan

import (
	"slices"
	"strings"
	"unicode"
)

// A speller suggests what a name that fits no node may have been meant to be.
type speller struct {
	*binder
	unplanned []string // names in the fabric that the plan does not use
	searches  int
}

// maxSearches keeps the time linear. A plan with more unknown names than this is
// not misspelt: its hosts are off.
const maxSearches = 50

// nearest looks among the devices that are where d should be, and then among
// those that the plan does not name. It returns "" if none is close.
func (s *speller) nearest(d *device) string {
	var occupants []string
	for _, e := range d.ends {
		if at := e.occupant(); at != nil {
			occupants = append(occupants, at.Node.ShortName())
		}
	}
	slices.Sort(occupants)
	name := closest(d.name, slices.Compact(occupants))
	if name != "" || s.searches == maxSearches {
		return name
	}
	if s.searches == 0 {
		for _, n := range s.fabric.Nodes {
			if !s.taken[n] {
				s.unplanned = append(s.unplanned, n.ShortName())
			}
		}
		slices.Sort(s.unplanned)
		s.unplanned = slices.Compact(s.unplanned)
	}
	s.searches++
	return closest(d.name, s.unplanned)
}

// closest returns the first of the candidates that takes the fewest edits, if
// those are at most three, and at most a third of the name.
func closest(name string, candidates []string) (best string) {
	name = strings.ToLower(name)
	bare := withoutPadding(name)
	if i := slices.IndexFunc(candidates, func(c string) bool { return withoutPadding(c) == bare }); i >= 0 {
		return candidates[i]
	}
	fewest := min(max(1, len(name)/3), 3) + 1
	for _, candidate := range candidates {
		if candidate == "" || max(len(candidate)-len(name), len(name)-len(candidate)) >= fewest {
			continue
		}
		edits := editDistance(name, strings.ToLower(candidate))
		if edits < fewest {
			best, fewest = candidate, edits
		}
	}
	return best
}

// withoutPadding makes "GPU-007" and "gpu7" the same.
func withoutPadding(name string) string {
	var bare []rune
	for _, r := range Fold(name) {
		if r != '0' || len(bare) > 0 && isDigit(bare[len(bare)-1]) {
			bare = append(bare, r)
		}
	}
	return string(bare)
}

// editDistance is the Levenshtein distance, in bytes.
func editDistance(a, b string) int {
	costs := make([]int, len(b)+1)
	for j := range costs {
		costs[j] = j
	}
	for i := range len(a) {
		diagonal := costs[0]
		costs[0] = i + 1
		for j := range len(b) {
			substitution := diagonal
			if a[i] != b[j] {
				substitution++
			}
			diagonal = costs[j+1]
			costs[j+1] = min(substitution, costs[j]+1, costs[j+1]+1)
		}
	}
	return costs[len(b)]
}

// Fold keeps the letters and digits of a name or a heading, in lower case.
func Fold(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, text)
}
