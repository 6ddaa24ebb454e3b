package planfile

import (
	"errors"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/fabric/plan"
)

// discoveredWords are the further columns of ibsweep's own CSV, which help nobody to find a cable.
var discoveredWords = []string{"type", "peertype", "state", "width", "speed", "simulated", "label", "peerlabel"}

var errSideBySide = errors.New("the header has more than two ends of a cable; name the four columns with --columns")

// A column is a position in a row, from 1. The zero column is one that the plan lacks.
type column int

func (c column) of(cells []string) string {
	if c == 0 || int(c) > len(cells) {
		return ""
	}
	return clean(cells[c-1])
}

// endColumns says where one end of a cable is described.
type endColumns [roleCount]column

func (e endColumns) complete() bool {
	return e[deviceRole] != 0 && (e[portRole] != 0 || e[adapterRole] != 0)
}

func (e endColumns) first() column {
	return slices.Min(slices.DeleteFunc(e[:], func(c column) bool { return c == 0 }))
}

func (e endColumns) last() column { return slices.Max(e[:]) }

// A layout is what a header says.
type layout struct {
	ends       [2]endColumns
	places     [2]place
	label      column
	headings   []string
	details    []column
	protocols  []column
	discovered bool // ibsweep discover wrote it
}

func newLayout(ends [2]endColumns, header []string) *layout {
	l := &layout{ends: ends, places: findPlaces(ends, header)}
	words := lists.Map(header, plan.Fold)
	for _, cell := range header {
		l.headings = append(l.headings, strings.TrimLeft(clean(cell), "# "))
	}
	l.discovered = slices.Contains(words, "peerguid") && slices.Contains(words, "simulated")
	if !l.discovered {
		l.label = findLabel(header)
	}
	taken := slices.Concat(ends[0][:], ends[1][:], []column{l.label, l.places[0].rack, l.places[0].unit, l.places[1].rack, l.places[1].unit})
	for i, word := range words {
		c := column(i + 1)
		if slices.Contains(taken, c) || l.discovered && slices.Contains(discoveredWords, word) {
			continue
		}
		l.details = append(l.details, c)
	}
	for _, word := range protocolWords {
		l.protocols = append(l.protocols, lists.Filter(l.details, func(c column) bool { return words[c-1] == word })...)
	}
	return l
}

// lastColumn returns the index of the last cell that a cable needs.
func (l *layout) lastColumn() int {
	return int(max(l.ends[0].last(), l.ends[1].last())) - 1
}

// A heading is a column with a usual name.
type heading struct {
	meaning
	at column
}

// usualLayout returns nil unless cells are a header with the usual names.
func usualLayout(cells []string) (*layout, error) {
	const mostHeadings = 200 // it bounds the work of pairing them
	var headings []heading
	var sides [noSide + 1]endColumns
	var ranks [noSide + 1][roleCount]int
	repeated := false
	for i, cell := range cells {
		m, ok := meaningOf(cell)
		if !ok { // A spreadsheet numbers a heading that is repeated.
			m, ok = meaningOf(strings.TrimRight(cell, " 0123456789"))
			ok = ok && m.side != noSide
		}
		if !ok {
			continue
		}
		if len(headings) == mostHeadings {
			return nil, errSideBySide
		}
		headings = append(headings, heading{m, column(i + 1)})
		best, rank := &sides[m.side][m.role], &ranks[m.side][m.role]
		switch {
		case *best == 0 || m.rank < *rank:
			*best, *rank = column(i+1), m.rank
		case m.rank == *rank && m.side != noSide && m.role == portRole:
			repeated = true
		}
	}
	ends := endsByDevice(headings)
	switch {
	case len(ends) > 3, len(ends) > 2 && (repeated || !sides[1].complete()):
		return nil, errSideBySide
	case sides[0].complete() && sides[1].complete():
		return newLayout([2]endColumns{sides[0], sides[1]}, cells), nil
	case sides[noSide].complete() && sides[1].complete():
		return newLayout([2]endColumns{sides[noSide], sides[1]}, cells), nil
	case len(ends) == 2:
		return newLayout([2]endColumns(ends), cells), nil
	}
	return nil, nil
}

// endsByDevice gives each other heading to a device's, by its name or else by its position.
func endsByDevice(headings []heading) []endColumns {
	devices := lists.Filter(headings, func(h heading) bool { return h.role == deviceRole })
	ends := lists.Map(devices, func(d heading) endColumns { return endColumns{deviceRole: d.at} })
	give := func(device int, h heading) {
		if device >= 0 && ends[device][h.role] == 0 {
			ends[device][h.role] = h.at
		}
	}
	var unnamed []heading
	for _, h := range headings {
		isRepeated := slices.ContainsFunc(headings, func(other heading) bool { return other.meaning == h.meaning && other.at != h.at })
		if owner := h.owner(devices); owner >= 0 && !isRepeated {
			give(owner, h)
		} else {
			unnamed = append(unnamed, h)
		}
	}
	ports := lists.Filter(unnamed, func(h heading) bool { return h.role == portRole })
	switch {
	case len(devices) != 2:
	case len(ports) == 1 && ends[0].complete():
		if !ends[1].complete() {
			give(1, ports[0])
		}
	case len(ports) == 1 && ends[1].complete():
		give(0, ports[0])
	// Two ports behind both devices, as in "Port" and "Port Label", may be those of one.
	case len(ports) == 2 && (ports[0].at < devices[1].at || ports[0].rank == ports[1].rank):
		if !ends[0].complete() && !ends[1].complete() {
			give(0, ports[0])
			give(1, ports[1])
		}
	}
	for _, h := range unnamed {
		isGiven := slices.ContainsFunc(ends, func(e endColumns) bool { return e[h.role] == h.at })
		if !isGiven {
			give(len(lists.Filter(devices, func(d heading) bool { return d.at < h.at }))-1, h)
		}
	}
	return lists.Filter(ends, endColumns.complete)
}

// owner returns the index of the only device that h is named after, or -1.
func (h heading) owner(devices []heading) int {
	for _, fits := range []func(d heading) bool{
		func(d heading) bool { return h.side != noSide && d.side == h.side },
		func(d heading) bool { return h.kind != "" && strings.HasPrefix(d.kind, h.kind) },
		func(d heading) bool { return h.isOfSwitch() && d.isOfSwitch() || h.isOfHost() && d.isOfHost() },
		func(d heading) bool { return h.isOfSwitch() && !d.isOfHost() || h.isOfHost() && !d.isOfSwitch() },
	} {
		if len(lists.Filter(devices, fits)) == 1 {
			return slices.IndexFunc(devices, fits)
		}
	}
	return -1
}

// named returns the layout of a header that has all of c, or nil. A heading
// that c gives twice means its first and its second occurrence.
func (c Columns) named(cells []string) *layout {
	if c == (Columns{}) {
		return nil
	}
	words := lists.Map(cells, plan.Fold)
	var found [4]column
	for i, heading := range c {
		at := slices.Index(words, plan.Fold(heading))
		if at < 0 {
			return nil
		}
		words[at] = "-"
		found[i] = column(at + 1)
	}
	return newLayout(endsAt(found), cells)
}

// lettered returns the columns if all of c are a spreadsheet's letters.
func (c Columns) lettered() (ends [2]endColumns, ok bool) {
	var found [4]column
	for i, letters := range c {
		number, err := excelize.ColumnNameToNumber(letters)
		if err != nil || len(letters) > 2 {
			return ends, false
		}
		found[i] = column(number)
	}
	return endsAt(found), true
}

func endsAt(c [4]column) [2]endColumns {
	return [2]endColumns{{deviceRole: c[0], portRole: c[1]}, {deviceRole: c[2], portRole: c[3]}}
}
