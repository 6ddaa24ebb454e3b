package planfile

import (
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/internal/fabric/plan"
)

// The usual headings, as [plan.Fold] leaves them. Of those for a label, the earlier is preferred.
var (
	rackWords  = []string{"rack", "rackname", "rackid", "rackno", "racknumber", "cabinet", "cab"}
	unitWords  = []string{"u", "ru", "unit", "uheight", "uposition", "upos", "uno", "unumber", "ulocation", "racku", "rackunit", "rackposition", "elevation"}
	labelWords = []string{"cablelabel", "label", "cabletag", "cableid", "cablenumber", "cableno", "cablename"}
)

// A place is the columns that say where an end's device stands.
type place struct{ rack, unit column }

// headingWord returns a heading without its remark in brackets.
func headingWord(heading string) string {
	before, _, _ := strings.Cut(heading, "(")
	return plan.Fold(before)
}

// findLabel returns no column where each end has one, since those may be the labels of ports.
func findLabel(header []string) column {
	for _, word := range labelWords {
		var found []column
		for i, heading := range header {
			if headingWord(strings.Replace(strings.ToLower(heading), "cable #", "cable no", 1)) == word {
				found = append(found, column(i+1))
			}
		}
		if len(found) == 1 {
			return found[0]
		}
	}
	return 0
}

// findPlaces leaves out a column whose end is in doubt: a wrong rack is worse than none.
func findPlaces(ends [2]endColumns, header []string) (places [2]place) {
	// A unit is never the cable's, so one that opens the row is the first device's.
	units := columnsOfEnds(ends, header, unitWords, func(side int, c column) bool {
		return c < ends[side].last() && ends[side].last() < ends[1-side].first()
	})
	racks := columnsOfEnds(ends, header, rackWords, func(side int, c column) bool {
		return units[side] != 0 && (c == units[side]-1 || c == units[side]+1)
	})
	return [2]place{{racks[0], units[0]}, {racks[1], units[1]}}
}

// columnsOfEnds gives each end its column among those headed by one of words. A lone
// one that names no end goes to the end whose columns are around it, or that claims it.
func columnsOfEnds(ends [2]endColumns, header, words []string, claims func(side int, c column) bool) (found [2]column) {
	var named [2][]column
	var plain []column
	for i, heading := range header {
		c := column(i + 1)
		if slices.Contains(ends[0][:], c) || slices.Contains(ends[1][:], c) {
			continue
		}
		namesEnd := func(side int) bool { return namesSameEnd(heading, ends[side][deviceRole].of(header), words) }
		switch first, second := namesEnd(0), namesEnd(1); {
		case first && !second:
			named[0] = append(named[0], c)
		case second && !first:
			named[1] = append(named[1], c)
		case slices.Contains(words, strings.TrimRight(headingWord(heading), "0123456789")): // exports number a repeated heading
			plain = append(plain, c)
		}
	}
	for side := range named {
		if len(named[side]) == 1 {
			found[side] = named[side][0]
		}
	}
	left := 0
	if ends[1][deviceRole] < ends[0][deviceRole] {
		left = 1
	}
	switch {
	case len(plain) == 2 && found == [2]column{} && plain[0] < ends[1-left][deviceRole] && plain[1] > ends[left][deviceRole]:
		found[left], found[1-left] = plain[0], plain[1]
	case len(plain) == 1:
		owns := func(side int) bool {
			device, _ := meaningOf(ends[side][deviceRole].of(header))
			isCounterpart := found[1-side] != 0 && device.side == noSide // "Rack" and "Peer Rack"
			return named[side] == nil && (isCounterpart || ends[side].first() < plain[0] && plain[0] < ends[side].last() || claims(side, plain[0]))
		}
		for side := range found {
			if owns(side) && !owns(1-side) {
				found[side] = plain[0]
			}
		}
	}
	return found
}

// namesSameEnd reports whether heading is one of words for the device that is headed
// so: "Src Rack" for "Source Device", or "Leaf Rack" for "Leaf Switch".
func namesSameEnd(heading, device string, words []string) bool {
	m, known := meaningOf(device)
	device = plan.Fold(device)
	for _, whole := range []string{plan.Fold(heading), headingWord(heading)} {
		for _, word := range words {
			for _, rest := range []string{strings.TrimSuffix(whole, word), strings.TrimPrefix(whole, word)} {
				switch {
				case rest == whole || rest == "":
				case len(rest) > 1 && strings.HasPrefix(device, rest), hasDigit(rest) && strings.HasSuffix(device, rest):
					return true
				case known && m.side != noSide && !hasDigit(rest) && slices.Contains(sideWords[m.side], rest):
					return true
				}
			}
		}
	}
	return false
}
