// Package planfile reads cabling plans from CSV, TSV and xlsx files.
package planfile

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"iter"
	"path/filepath"
	"strings"

	"github.com/ibsweep/ibsweep/internal/base/textfile"
	"github.com/ibsweep/ibsweep/internal/fabric/plan"
)

// MaxBytes is the size of the largest plan, once it is unpacked.
const MaxBytes = 64 * textfile.MB

// The other limits of one file.
const (
	maxCables    = 500_000
	maxCells     = 20_000_000 // with the empty ones: a few bytes of a workbook can stand for thousands
	maxColumns   = 16_384     // as in a spreadsheet
	maxTitleRows = 100        // above the header
)

// ErrNoHeader says that a text has no row that names a plan's columns.
var ErrNoHeader = fmt.Errorf("none of the first %d rows names a device and a port for each end of a cable", maxTitleRows)

var errTooManyCells = fmt.Errorf("more than the limit of %d cells", maxCells)

// The first bytes of workbooks.
const xlsxMagic, xlsMagic = "PK\x03\x04", "\xd0\xcf\x11\xe0"

// Columns are the headings, or a spreadsheet's letters, of one end's device and
// port and then the other's. The zero value finds them by their usual names.
type Columns [4]string

// Begins reports whether head is the beginning of a workbook, or of a text with a plan's header.
func Begins(head []byte, columns Columns) bool {
	if bytes.HasPrefix(head, []byte(xlsxMagic)) || bytes.HasPrefix(head, []byte(xlsMagic)) {
		return true
	}
	_, found := findSeparator(head, columns)
	return found
}

// Read reads a plan of at most 64 MB and 500,000 rows. Errors begin with name.
func Read(r io.Reader, name string, columns Columns) (*plan.Plan, error) {
	buffered := bufio.NewReader(r)
	magic, _ := buffered.Peek(len(xlsxMagic)) // a fault shows again when the rest is read
	switch string(magic) {
	case xlsxMagic:
		return readWorkbook(buffered, name, columns)
	case xlsMagic:
		return nil, fmt.Errorf("%s: an xls workbook, or one with a password; save it as plain xlsx or CSV", name)
	}
	return readText(buffered, name, columns)
}

func readText(r io.Reader, name string, columns Columns) (*plan.Plan, error) {
	text, guessed, err := textfile.ReadAndGuess(r, name, MaxBytes)
	if err != nil {
		return nil, err
	}
	separator, found := findSeparator(text, columns)
	if !found {
		return nil, fmt.Errorf("%s: %w", name, ErrNoHeader)
	}
	if line, err := checkCells(text, separator); err != nil {
		return nil, fmt.Errorf("%s:%d: %w", name, line, err)
	}
	t := newTable(new(plan.Plan), filepath.Base(name), columns)
	t.guessed = guessed
	for line, cells := range t.records(text, separator) {
		if t.layout != nil && t.layout.swallowsRows(cells, separator) {
			return nil, fmt.Errorf("%s:%d: a quotation mark is not closed, so the rows below would be lost", name, line)
		}
		if err := t.add(line, cells); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, line, err)
		}
	}
	t.finish()
	return nonEmpty(t.plan, name)
}

// checkCells counts before the text is parsed, since a cell takes fifty times the memory of its separator.
func checkCells(text []byte, separator rune) (line int, err error) {
	total := 0
	for row := range bytes.Lines(text) {
		line++
		cells := 1 + bytes.Count(row, []byte{byte(separator)})
		total += cells
		switch {
		case cells > maxColumns:
			return line, fmt.Errorf("more than the limit of %d cells in a row", maxColumns)
		case total > maxCells:
			return line, errTooManyCells
		}
	}
	return 0, nil
}

// records yields each row with its line. Until t has its header, each line is tried
// as the start of a row, so that a stray quotation mark in a title cannot swallow the header.
func (t *table) records(text []byte, separator rune) iter.Seq2[int, []string] {
	return func(yield func(int, []string) bool) {
		for skipped := 0; len(text) > 0; skipped++ {
			first, rest, _ := bytes.Cut(text, []byte("\n"))
			if len(first) == 0 {
				text = rest
				continue
			}
			for records := newCSVReader(text, separator); ; {
				cells, err := records.Read()
				if err != nil { // with lazy quotes, that can only be the end
					return
				}
				line, _ := records.FieldPos(0)
				if !yield(skipped+line, cells) {
					return
				}
				if t.layout == nil {
					break
				}
			}
			text = rest
		}
	}
}

func nonEmpty(p *plan.Plan, name string) (*plan.Plan, error) {
	if len(p.Cables) == 0 {
		return nil, fmt.Errorf("%s: no row below the header has both ends of an InfiniBand cable", name)
	}
	return p, nil
}

func newCSVReader(text []byte, separator rune) *csv.Reader {
	r := csv.NewReader(bytes.NewReader(text))
	r.Comma = separator
	r.FieldsPerRecord = -1
	r.LazyQuotes = true // lengths are given in inches
	r.TrimLeadingSpace = separator != '\t'
	r.ReuseRecord = true
	return r
}

// findSeparator returns the one with which the text has a header.
func findSeparator(text []byte, columns Columns) (separator rune, found bool) {
	const headBytes = 256 << 10
	for _, separator := range ",;\t|" {
		t, rows := newTable(new(plan.Plan), "", columns), 0
		for line, cells := range t.records(text[:min(len(text), headBytes)], separator) {
			// An invalid header still settles the separator. Its error is reported later, with its line.
			if t.add(line, cells) != nil || t.layout != nil {
				return separator, true
			}
			if rows++; rows == maxTitleRows {
				break
			}
		}
	}
	return 0, false
}

// swallowsRows reports whether a quoted cell runs on over what look like further rows.
func (l *layout) swallowsRows(cells []string, separator rune) bool {
	for _, cell := range cells {
		_, rest, _ := strings.Cut(cell, "\n")
		for line := range strings.Lines(rest) {
			row := strings.Split(line, string(separator))
			if len(row) > l.lastColumn() && l.hasNumberedPort(row) {
				return true
			}
		}
	}
	return false
}
