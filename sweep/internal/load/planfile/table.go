package planfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ibsweep/ibsweep/internal/base/lazy"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/fabric/plan"
	"github.com/ibsweep/ibsweep/smp"
)

// A table turns the rows of one file or sheet into cables.
type table struct {
	plan    *plan.Plan
	source  string
	columns Columns
	guessed bool    // the file's encoding
	layout  *layout // nil above the header

	previous []string    // the last row above the header
	above    [2]plan.End // the last cable's ends

	// The lines that are not compared.
	early    []int // above the header, and too full for a title
	remarks  []int
	oneEnded []int
	foreign  []int // cables that are not InfiniBand
}

func newTable(p *plan.Plan, source string, columns Columns) *table {
	return &table{plan: p, source: smp.Printable(source), columns: columns}
}

func (t *table) add(line int, cells []string) error {
	for len(cells) > 0 && strings.TrimSpace(cells[len(cells)-1]) == "" {
		cells = cells[:len(cells)-1]
	}
	if len(cells) == 0 {
		return nil
	}
	if t.layout == nil || !t.layout.hasNumberedPort(cells) || t.layout.isRepeatedBy(cells) {
		isHeader, err := t.readHeader(cells)
		if err != nil || isHeader {
			return err
		}
	}
	switch {
	case t.layout == nil:
		if couldBeCable(cells) {
			t.early = append(t.early, line)
		}
		return nil
	case t.isComment(cells):
		t.remarks = append(t.remarks, line)
		return nil
	}
	if err := t.layout.checkDecoded(cells); err != nil {
		return err
	}
	return t.addCable(line, cells)
}

func (t *table) addCable(line int, cells []string) error {
	ends := [2]plan.End{t.end(0, cells), t.end(1, cells)}
	switch {
	case !hasDigit(ends[0].Port+ends[1].Port) && isHeading(ends[0].Device) && isHeading(ends[1].Device):
		t.remarks, t.above = append(t.remarks, line), [2]plan.End{}
		return nil
	case ends[0].Port == "" && ends[1].Port == "" && !namesTwoDevices(ends):
		if slices.ContainsFunc(cells, hasWord) { // A device that it names may head the rows below.
			t.remarks = append(t.remarks, line)
		}
	case ends[0].Device == "" || ends[1].Device == "":
		t.oneEnded = append(t.oneEnded, line)
	case t.layout.isForeign(cells, ends):
		t.foreign = append(t.foreign, line)
	case len(t.plan.Cables) == maxCables:
		return fmt.Errorf("more than the limit of %d cables", maxCables)
	default:
		t.plan.Cables = append(t.plan.Cables, plan.Cable{
			From: ends[0], To: ends[1], Source: t.source, Line: line, Label: t.layout.label.text(cells), Details: t.details(cells),
		})
	}
	for side, e := range ends {
		// The empty cells below "spare" are spare too.
		if e.Device != "" || t.layout.ends[side][deviceRole].of(cells) != "" {
			t.above[side] = e
		}
	}
	return nil
}

func couldBeCable(cells []string) bool {
	return len(lists.Filter(cells, hasWord)) >= 4 && len(lists.Filter(cells, hasDigit)) >= 2
}

// checkDecoded fails for a device or a port that was damaged when the file was saved or decoded.
func (l *layout) checkDecoded(cells []string) error {
	isDamage := func(r rune) bool { return r == unicode.ReplacementChar || unicode.IsControl(r) && r > unicode.MaxASCII }
	for _, end := range l.ends {
		for _, c := range end {
			if c != 0 && int(c) <= len(cells) && strings.ContainsFunc(cells[c-1], isDamage) {
				return fmt.Errorf("the text %.40q cannot be decoded; correct it, and save the file as UTF-8", cells[c-1])
			}
		}
	}
	return nil
}

// namesTwoDevices is false for the "Source" and "Destination" above a header.
func namesTwoDevices(ends [2]plan.End) bool {
	return !slices.ContainsFunc(ends[:], func(e plan.End) bool { return e.Device == "" || isHeading(e.Device) })
}

func isHeading(device string) bool {
	_, isUsual := meaningOf(device)
	return isUsual && !hasDigit(device)
}

// isRepeatedBy reports whether cells head the ends as l's own header does, as above each block or page.
func (l *layout) isRepeatedBy(cells []string) bool {
	return !slices.ContainsFunc(slices.Concat(l.ends[0][:], l.ends[1][:]), func(c column) bool {
		return c != 0 && (int(c) > len(l.headings) || !strings.EqualFold(strings.TrimLeft(c.of(cells), "# "), l.headings[c-1]))
	})
}

// readHeader takes cells as the header if they are one. A further table below the first has its own.
func (t *table) readHeader(cells []string) (isHeader bool, err error) {
	headings := lists.Map(cells, withoutMarker)
	found := t.columns.named(headings)
	ends, lettered := t.columns.lettered()
	switch {
	case found != nil:
	case lettered && t.layout != nil:
		return slices.Equal(cells, t.previous), nil
	case lettered:
		// The table begins at its first cable, with whatever is above that as its header.
		if l := newLayout(ends, t.previous); l.hasNumberedPort(cells) && ends[0][deviceRole].of(cells) != "" && ends[1][deviceRole].of(cells) != "" {
			t.layout = l
		} else {
			t.previous = slices.Clone(cells)
		}
		return false, nil
	default:
		found, err = usualLayout(headings)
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

func hasWord(cell string) bool {
	return strings.ContainsFunc(cell, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
}

// isComment is false for a row that merely begins with a label such as "#12", or with "#N/A".
func (t *table) isComment(cells []string) bool {
	first := column(1).of(cells)
	if !strings.HasPrefix(first, "#") || plan.IsErrorValue(first) {
		return false
	}
	return strings.HasPrefix(first, "# ") || min(t.layout.ends[0].first(), t.layout.ends[1].first()) == 1
}

// A number may follow a space, as in "spare 2". Without one, it is a name.
var placeholder = lazy.Regexp(`(?i)^[(\[<]?(n[/.]?[ac]\.?|none|spare|empty|unused|free|open|vacant|future|reserved|tb[acd]|not (connected|used|in use))( #?\d+)?[)\]>]?$`)

func isPlaceholder(cell string) bool {
	isMark := cell != "" && !hasWord(cell) && !plan.IsErrorValue(cell) // such as a dash
	return isMark || placeholder().MatchString(cell)
}

// value is the cell, or "" for a placeholder.
func (c column) value(cells []string) string {
	if cell := c.of(cells); !isPlaceholder(cell) {
		return cell
	}
	return ""
}

// text is the value of a cell that is only shown, or "" for an error value.
func (c column) text(cells []string) string {
	if cell := c.value(cells); !plan.IsErrorValue(cell) {
		return cell
	}
	return ""
}

func (t *table) end(side int, cells []string) plan.End {
	columns, at := t.layout.ends[side], t.layout.places[side]
	e := plan.End{Device: columns[deviceRole].of(cells), Port: columns[portRole].value(cells), Rack: at.rack.text(cells), Unit: at.unit.text(cells)}
	e.Guessed = t.guessed && utf8.RuneCountInString(e.Device) < len(e.Device)
	switch adapter := columns[adapterRole].value(cells); {
	case plan.IsErrorValue(adapter):
		e.Port = adapter
	case adapter != "" && !plan.IsErrorValue(e.Port):
		e.Port = strings.TrimSuffix(adapter+"/"+e.Port, "/")
	}
	if guid := columns[guidRole].of(cells); guid != "" && e.GUID.UnmarshalText([]byte(strings.ToLower(guid))) == nil {
		e.Device = cmp.Or(e.Device, e.GUID.String())
	}
	switch {
	case isPlaceholder(e.Device) && e.GUID == 0:
		return plan.End{}
	case e.Device == "" && e.Port != "":
		// People name a device once for all its rows, and so does a CSV file of merged cells.
		above := t.above[side]
		e.Device, e.GUID, e.Guessed = above.Device, above.GUID, above.Guessed
		e.Rack, e.Unit = cmp.Or(e.Rack, above.Rack), cmp.Or(e.Unit, above.Unit)
	}
	return e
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

// finish says which rows are not compared.
func (t *table) finish() {
	if t.layout == nil {
		return
	}
	note := func(rows string, lines []int) {
		if lines != nil {
			t.plan.Notes = append(t.plan.Notes, fmt.Sprintf("%s are not compared: %s.", rows, plan.LinesOf(t.source, lines)))
		}
	}
	note("Rows above the header", t.early)
	if t.oneEnded != nil && t.layout.discovered { // it lists a port whose peer did not answer
		t.plan.Incomplete = append(t.plan.Incomplete, t.source)
	} else {
		note("Rows with only one end", t.oneEnded)
	}
	note("Rows for networks other than InfiniBand", t.foreign)
	note("Comments and rows that name no cable", t.remarks)
}

// clean returns a cell as short printable text with single spaces.
func clean(cell string) string {
	const longest = 128 // twice a node's description
	cell = strings.TrimSpace(cell)
	// ="07" and '07 keep a spreadsheet from taking the cell for a number, a formula or a date.
	if text, ok := strings.CutPrefix(cell, `="`); ok && strings.Count(text, `"`) == 1 && strings.HasSuffix(text, `"`) {
		cell = strings.TrimSuffix(text, `"`)
	}
	cell = strings.TrimPrefix(cell, "'")
	if len(cell) > longest {
		cell = cell[:longest] + "..."
	}
	return strings.Join(strings.Fields(smp.Printable(cell)), " ")
}
