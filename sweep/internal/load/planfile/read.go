// Package planfile reads cabling plans from CSV, TSV and xlsx files.
package planfile

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/ibsweep/ibsweep/internal/base/textfile"
	"github.com/ibsweep/ibsweep/internal/fabric/plan"
)

// The limits of one file.
const (
	maxBytes     = 64 * textfile.MB // for a workbook, once it is unpacked
	maxCables    = 500_000
	maxTitleRows = 100 // above the header
)

// ErrNoHeader says that a text has no row that names a plan's columns, so it may be something else.
var ErrNoHeader = fmt.Errorf("none of the first %d rows names a device and a port for each end of a cable", maxTitleRows)

// Columns are the headings, or a spreadsheet's letters, of one end's device and
// port and then the other's. The zero value finds them by their usual names.
type Columns [4]string

// Read reads a plan of at most 64 MB and 500,000 rows. Errors begin with name.
func Read(r io.Reader, name string, columns Columns) (*plan.Plan, error) {
	buffered := bufio.NewReader(r)
	magic, _ := buffered.Peek(4) // a fault shows again when the rest is read
	switch string(magic) {
	case "PK\x03\x04":
		return readWorkbook(buffered, name, columns)
	case "\xd0\xcf\x11\xe0":
		return nil, fmt.Errorf("%s: an xls workbook, or one with a password; save it as plain xlsx or CSV", name)
	}
	return readText(buffered, name, columns)
}

func readText(r io.Reader, name string, columns Columns) (*plan.Plan, error) {
	// The head decides, so that a large file of another kind is not read to its end.
	const headBytes = 256 << 10
	text := bufio.NewReaderSize(textfile.NewReader(r, maxBytes), headBytes)
	head, err := text.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	separator, found := findSeparator(head, columns)
	if !found {
		return nil, fmt.Errorf("%s: %w", name, ErrNoHeader)
	}
	all, err := io.ReadAll(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	t := newTable(new(plan.Plan), filepath.Base(name), columns)
	for records := newCSVReader(all, separator); ; {
		cells, err := records.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		line, _ := records.FieldPos(0)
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
func findSeparator(head []byte, columns Columns) (separator rune, found bool) {
	for _, separator := range ",;\t|" {
		t, records := newTable(new(plan.Plan), "", columns), newCSVReader(head, separator)
		for range maxTitleRows {
			cells, err := records.Read()
			if err != nil {
				break
			}
			// An invalid header still settles the separator. Its error is reported later, with its line.
			if t.add(0, cells) != nil || t.layout != nil {
				return separator, true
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
