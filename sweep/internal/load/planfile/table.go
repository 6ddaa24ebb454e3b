package planfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/internal/base/lazy"
	"github.com/ibsweep/ibsweep/internal/fabric/plan"
	"github.com/ibsweep/ibsweep/smp"
)

// A table turns the rows of one file or sheet into cables.
type table struct {
	plan    *plan.Plan
	source  string
	columns Columns
	layout  *layout // nil above the header

	previous []string    // the last row above the header
	above    [2]plan.End // the last cable's ends
	oneEnded []int       // lines
	foreign  []int       // lines of cables that are not InfiniBand
}

func newTable(p *plan.Plan, source string, columns Columns) *table {
	return &table{plan: p, source: smp.Printable(source), columns: columns}
}

func (t *table) add(line int, cells []string) error {
	if t.layout == nil || !t.layout.hasNumberedPort(cells) {
		isHeader, err := t.readHeader(cells)
		if err != nil || isHeader || t.layout == nil {
			return err
		}
	}
	if t.isComment(cells) {
		return nil
	}
	ends := [2]plan.End{t.end(0, cells), t.end(1, cells)}
	switch {
	case ends[0].Port == "" && ends[1].Port == "" && !namesTwoDevices(ends): // a blank row, or a heading within the table
	case ends[0].Device == "" || ends[1].Device == "":
		t.oneEnded = append(t.oneEnded, line)
		t.above = [2]plan.End{cmp.Or(ends[0], t.above[0]), cmp.Or(ends[1], t.above[1])}
	case t.layout.isForeign(cells, ends):
		t.foreign = append(t.foreign, line)
		t.above = ends
	case len(t.plan.Cables) == maxCables:
		return fmt.Errorf("more than the limit of %d cables", maxCables)
	default:
		t.plan.Cables = append(t.plan.Cables, plan.Cable{
			From: ends[0], To: ends[1], Source: t.source, Line: line, Label: t.layout.label.value(cells), Details: t.details(cells),
		})
		t.above = ends
	}
	return nil
}

// namesTwoDevices is false for the "Source" and "Destination" above a header.
func namesTwoDevices(ends [2]plan.End) bool {
	return !slices.ContainsFunc(ends[:], func(e plan.End) bool {
		_, isHeading := meaningOf(e.Device)
		return e.Device == "" || isHeading && !hasDigit(e.Device)
	})
}

// readHeader takes cells as the header if they are one. A further table below the first has its own.
func (t *table) readHeader(cells []string) (isHeader bool, err error) {
	found := t.columns.named(cells)
	ends, lettered := t.columns.lettered()
	switch {
	case found != nil:
	case lettered && t.layout != nil:
		return true, nil
	case lettered:
		// The table begins at its first cable, with whatever is above that as its header.
		if l := newLayout(ends, t.previous); l.hasNumberedPort(cells) && ends[0][deviceRole].of(cells) != "" && ends[1][deviceRole].of(cells) != "" {
			t.layout = l
		}
		t.previous = slices.Clone(cells)
		return false, nil
	default:
		found, err = usualLayout(cells)
	}
	if found != nil {
		t.layout, t.above = found, [2]plan.End{}
	}
	return found != nil, err
}

// hasNumberedPort is a cheap test that tells most cable rows from a header.
func (l *layout) hasNumberedPort(cells []string) bool {
	return slices.ContainsFunc(l.ends[:], func(e endColumns) bool {
		return hasDigit(e[portRole].of(cells))
	})
}

func hasDigit(cell string) bool { return strings.ContainsAny(cell, "0123456789") }

// isComment is false for a row that merely begins with a label such as "#12".
func (t *table) isComment(cells []string) bool {
	first := column(1).of(cells)
	return strings.HasPrefix(first, "# ") || strings.HasPrefix(first, "#") && min(t.layout.ends[0].first(), t.layout.ends[1].first()) == 1
}

var placeholders = []string{"n/a", "na", "none", "spare", "empty", "unused", "free", "reserved", "tbd", "not connected"}

func isPlaceholder(cell string) bool {
	isRule := cell != "" && strings.Trim(cell, "-–—:=") == ""
	return isRule || slices.Contains(placeholders, strings.ToLower(cell))
}

// value is the cell, or "" for a placeholder.
func (c column) value(cells []string) string {
	if cell := c.of(cells); !isPlaceholder(cell) {
		return cell
	}
	return ""
}

func (t *table) end(side int, cells []string) plan.End {
	columns, at := t.layout.ends[side], t.layout.places[side]
	e := plan.End{Device: columns[deviceRole].of(cells), Port: columns[portRole].value(cells), Rack: at.rack.value(cells), Unit: at.unit.value(cells)}
	if adapter := columns[adapterRole].value(cells); adapter != "" {
		e.Port = strings.TrimSuffix(adapter+"/"+e.Port, "/")
	}
	if guid := columns[guidRole].of(cells); guid != "" && e.GUID.UnmarshalText([]byte(strings.ToLower(guid))) == nil {
		e.Device = cmp.Or(e.Device, e.GUID.String())
	}
	switch {
	case isPlaceholder(e.Device) && e.GUID == 0:
		return plan.End{}
	case e.Device == "" && e.Port != "":
		// Of cells that are merged down a column, only the first has the name.
		above := t.above[side]
		e.Device, e.GUID, e.Rack, e.Unit = above.Device, above.GUID, cmp.Or(e.Rack, above.Rack), cmp.Or(e.Unit, above.Unit)
	}
	return e
}

var (
	otherProtocol = lazy.Regexp(`(?i)\b(ethernet|eth|\d*gbe|roce|nvlink|power|console|serial|cat ?[5-8][ae]?|rj-?45)\b`)
	infiniBand    = lazy.Regexp(`(?i)\b(infiniband|ib)\b`)
	otherPort     = lazy.Regexp(`(?i)^((eth|ethernet|eno|gi|gigabitethernet) ?\d|en[ps]\d|(bmc|ipmi|idrac|ilo|mgmt|console|psu)[ \d]*$)`)
)

// isForeign reports whether a row is about another network, by its type column or else by its ports.
func (l *layout) isForeign(cells []string, ends [2]plan.End) bool {
	saysInfiniBand := false
	for _, c := range l.protocols {
		switch protocol := c.of(cells); {
		case infiniBand().MatchString(protocol):
			saysInfiniBand = true
		case otherProtocol().MatchString(protocol):
			return true
		}
	}
	return !saysInfiniBand && slices.ContainsFunc(ends[:], func(e plan.End) bool {
		// Unlike e.Port, this is without the device's name, which some plans repeat.
		return otherPort().MatchString(strings.TrimSpace(strings.TrimPrefix(e.String(), e.Device)))
	})
}

// details quotes the row's other cells, as far as a finding has room for them.
func (t *table) details(cells []string) string {
	const most = 12
	var parts []string
	for _, c := range t.layout.details {
		if int(c) > len(cells) || len(parts) == most {
			break
		}
		if cell := c.of(cells); cell != "" {
			parts = append(parts, strings.TrimSpace(t.layout.headings[c-1]+" "+cell))
		}
	}
	return strings.Join(parts, ", ")
}

func (t *table) finish() {
	switch {
	case t.oneEnded == nil:
	case t.layout.discovered: // it lists a port whose peer did not answer
		t.plan.Incomplete = append(t.plan.Incomplete, t.source)
	default:
		t.plan.Notes = append(t.plan.Notes, fmt.Sprintf("Rows with only one end are not compared: %s.", plan.LinesOf(t.source, t.oneEnded)))
	}
	if t.foreign != nil {
		t.plan.Notes = append(t.plan.Notes, fmt.Sprintf("Rows for networks other than InfiniBand are not compared: %s.", plan.LinesOf(t.source, t.foreign)))
	}
}

// clean returns a cell as short printable text with single spaces.
func clean(cell string) string {
	const longest = 128 // twice a node's description
	cell = strings.Join(strings.Fields(cell), " ")
	if len(cell) > longest {
		cell = cell[:longest] + "..."
	}
	// An apostrophe keeps a spreadsheet from taking the cell for a formula or a date.
	return smp.Printable(strings.TrimPrefix(cell, "'"))
}
