package ibdiag

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
)

// A column is a header's name in lower case, without underscores, since
// versions and sections differ in both.
type column string

var separators = strings.NewReplacer("_", "", " ", "")

func columnOf(header string) column {
	name := strings.ToLower(separators.Replace(header))
	if name == "portnumber" {
		return "portnum"
	}
	return column(name)
}

// A row is one line of a section. It keeps the first fault in the cells that
// were asked for, so that they can be read without a check after each.
type row struct {
	headers []string
	places  map[column]int
	cells   []string
	err     error
}

func rowUnder(header line) *row {
	r := &row{headers: splitCells(strings.TrimRight(header.text, ", ")), places: map[column]int{}}
	for i, header := range r.headers {
		r.places[columnOf(header)] = i
	}
	return r
}

// each calls do with each row of a section, which must have the needed columns.
func (d *dump) each(name sectionName, needed []string, do func(*row) error) error {
	lines := d.sections[name]
	if len(lines) == 0 {
		return nil
	}
	r := rowUnder(lines[0])
	if len(r.headers) == 1 && strings.ContainsAny(r.headers[0], ";\t") {
		return d.faultAt(lines[0], errors.New("the cells are not separated by commas; give the file as ibdiagnet wrote it"))
	}
	for _, header := range needed {
		if !r.has(columnOf(header)) {
			return d.faultAt(lines[0], fmt.Errorf("section %s has no column %s", name, header))
		}
	}
	for _, l := range lines[1:] {
		if err := r.fill(l.text); err != nil {
			return d.faultAt(l, err)
		}
		err := do(r)
		// A cell's parse error comes first, since it is the cause of any error from do.
		if err := cmp.Or(r.err, err); err != nil {
			return d.faultAt(l, err)
		}
	}
	return nil
}

func (d *dump) faultAt(l line, err error) error {
	return fmt.Errorf("%s:%d: %w", d.name, l.number, err)
}

// splitCells returns nil for a line whose quotes are not those of CSV.
func splitCells(text string) []string {
	if strings.Count(text, `"`) < 2 {
		return strings.Split(text, ",")
	}
	reader := csv.NewReader(strings.NewReader(text))
	reader.TrimLeadingSpace = true
	cells, err := reader.Read()
	if err != nil {
		return nil
	}
	return cells
}

func (r *row) fill(text string) error {
	r.cells = splitCells(text)
	// A description is not escaped, so one with quotes in it runs from the first to the last.
	first, last := strings.IndexByte(text, '"'), strings.LastIndexByte(text, '"')
	if !r.fits() && first < last {
		before := strings.Split(text[:first], ",")
		after := strings.Split(text[last+1:], ",")
		r.cells = slices.Concat(before[:len(before)-1], []string{text[first+1 : last]}, after[1:])
	}
	if !r.fits() {
		return fmt.Errorf("the row has %d cells, and its header %d", len(r.cells), len(r.headers))
	}
	return nil
}

// fits reports whether there is a cell for each header, and only empty ones beyond.
func (r *row) fits() bool {
	return len(r.cells) >= len(r.headers) && strings.TrimSpace(strings.Join(r.cells[len(r.headers):], "")) == ""
}

func (r *row) has(c column) bool {
	_, ok := r.places[c]
	return ok
}

// text returns a cell, or "" if there is no such column or ibdiagnet had no value for it.
func (r *row) text(c column) string {
	i, ok := r.places[c]
	if !ok {
		return ""
	}
	cell := strings.TrimSpace(r.cells[i])
	for _, none := range []string{"N/A", "NA", "-1", "-2", "ERR"} {
		if strings.EqualFold(cell, none) {
			return ""
		}
	}
	return cell
}

// optional returns a decimal or hexadecimal cell of so many bits, if it has a value.
func (r *row) optional(c column, bits int) (value uint64, ok bool) {
	digits, base := r.text(c), 10
	if digits == "" {
		return 0, false
	}
	if hex, ok := strings.CutPrefix(strings.ToLower(digits), "0x"); ok {
		digits, base = hex, 16
	}
	value, err := strconv.ParseUint(digits, base, bits)
	if err != nil {
		r.fail(c, fmt.Sprintf("is not a whole number of at most %d bits", bits))
	}
	return value, err == nil
}

// decimal returns a cell that may have a sign and a fraction, if it has a value.
func (r *row) decimal(c column) (value float64, ok bool) {
	text := r.text(c)
	if text == "" {
		return 0, false
	}
	value, err := strconv.ParseFloat(text, 64)
	if ok = err == nil && math.Abs(value) <= math.MaxInt32; !ok {
		r.fail(c, "is not a number")
		return 0, false
	}
	return value, true
}

// number is optional where zero stands for not known.
func (r *row) number(c column, bits int) uint64 {
	value, _ := r.optional(c, bits)
	return value
}

func (r *row) required(c column, bits int) uint64 {
	value, ok := r.optional(c, bits)
	if !ok {
		r.fail(c, "has no value")
	}
	return value
}

func (r *row) fail(c column, problem string) {
	if r.err == nil {
		r.err = fmt.Errorf("%s %s", strings.TrimSpace(r.headers[r.places[c]]), problem)
	}
}

func (r *row) guid(c column) mad.GUID { return mad.GUID(r.required(c, 64)) }

func (r *row) portID(guid, number column) discover.PortID {
	return discover.PortID{Node: r.guid(guid), Port: mad.PortNum(r.required(number, 8))}
}
