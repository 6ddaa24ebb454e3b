package planfile

import (
	"errors"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/fabric/plan"
)

// A role is what a column says about one end of a cable.
type role int

const (
	deviceRole role = iota
	portRole
	adapterRole // a host's adapter, beside its port or in place of it
	guidRole
	roleCount
)

// The usual headings, as [plan.Fold] leaves them. Of those for one role, the earlier is preferred.
var (
	roleWords = [roleCount][]string{
		deviceRole: {
			"devicename", "nodename", "hostname", "switchname", "systemname", "servername", "name", "device", "deviceid", "node", "host",
			"switch", "system", "server", "equipment", "leaf", "spine", "core", "leafswitch", "spineswitch", "nodedesc", "nodedescription", "",
		},
		portRole: {
			"port", "portnumber", "portnum", "portno", "portname", "portid", "deviceport", "nodeport", "hostport", "switchport", "serverport",
			"leafport", "spineport", "coreport", "hcaport", "nicport", "ibport", "interface", "termination", "portlabel",
		},
		adapterRole: {"hca", "adapter", "nic", "hcaname"},
		guidRole:    {"guid", "nodeguid", "portguid"},
	}
	sideWords = [2][]string{
		{"start", "source", "src", "from", "origin", "local", "near", "left", "a", "aend", "enda", "aside", "sidea", "1"},
		{"end", "destination", "dest", "dst", "to", "target", "remote", "far", "peer", "neighbor", "neighbour", "right", "connected", "connectedto",
			"b", "bend", "endb", "bside", "sideb", "z", "zend", "endz", "zside", "sidez", "2"},
	}
	protocolWords = []string{"protocol", "network", "fabric", "linktype", "type", "cabletype"}

	// discoveredWords are the further columns of ibsweep's own CSV, which help nobody to find a cable.
	discoveredWords = []string{"type", "peertype", "state", "width", "speed", "simulated", "label", "peerlabel"}
)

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
		if slices.Contains(protocolWords, word) {
			l.protocols = append(l.protocols, c)
		}
	}
	return l
}

// lastColumn returns the index of the last cell that a cable needs.
func (l *layout) lastColumn() int {
	return int(max(l.ends[0].last(), l.ends[1].last())) - 1
}

// A meaning is what a usual heading stands for.
type meaning struct {
	side int // an index of sideWords, or noSide
	role role
	rank int // its index among roleWords
}

const noSide = 2

// meaningOf passes over a remark in brackets, unless that is the side, as in "Port (A)".
func meaningOf(heading string) (meaning, bool) {
	m, ok := meaningOfWord(plan.Fold(heading))
	if before, _, hasRemark := strings.Cut(heading, "("); hasRemark && !ok {
		return meaningOfWord(plan.Fold(before))
	}
	return m, ok
}

func meaningOfWord(word string) (meaning, bool) {
	const longest = 32
	if word == "" || len(word) > longest {
		return meaning{}, false
	}
	if m, ok := roleOf(word, noSide); ok {
		return m, true
	}
	for side, marks := range sideWords {
		for _, mark := range marks {
			for _, rest := range []string{strings.TrimPrefix(word, mark), strings.TrimSuffix(word, mark)} {
				// "Source" alone names a device, but "A" or "1" is too likely to be something else.
				if m, ok := roleOf(rest, side); ok && (rest != "" || len(mark) > 1) {
					return m, true
				}
			}
		}
	}
	return meaning{}, false
}

func roleOf(word string, side int) (meaning, bool) {
	for r, words := range roleWords {
		if rank := slices.Index(words, word); rank >= 0 {
			return meaning{side, role(r), rank}, true
		}
	}
	return meaning{}, false
}

// usualLayout returns nil unless cells are a header with the usual names.
func usualLayout(cells []string) (*layout, error) {
	var sides [noSide + 1]endColumns
	var ranks [noSide + 1][roleCount]int
	var inOrder []endColumns // for headings that name no side, each device begins an end
	repeated := false
	for i, cell := range cells {
		m, ok := meaningOf(cell)
		if !ok {
			continue
		}
		best, rank := &sides[m.side][m.role], &ranks[m.side][m.role]
		switch {
		case *best == 0 || m.rank < *rank:
			*best, *rank = column(i+1), m.rank
		case m.rank == *rank && m.side != noSide && m.role == portRole:
			repeated = true
		}
		if m.role == deviceRole {
			inOrder = append(inOrder, endColumns{})
		}
		if len(inOrder) > 0 && inOrder[len(inOrder)-1][m.role] == 0 {
			inOrder[len(inOrder)-1][m.role] = column(i + 1)
		}
	}
	inOrder = slices.DeleteFunc(inOrder, func(e endColumns) bool { return !e.complete() })
	switch {
	case len(inOrder) > 2 && (repeated || !sides[1].complete()):
		return nil, errSideBySide
	case sides[0].complete() && sides[1].complete():
		return newLayout([2]endColumns{sides[0], sides[1]}, cells), nil
	case sides[noSide].complete() && sides[1].complete():
		return newLayout([2]endColumns{sides[noSide], sides[1]}, cells), nil
	case len(inOrder) == 2:
		return newLayout([2]endColumns(inOrder), cells), nil
	}
	return nil, nil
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
