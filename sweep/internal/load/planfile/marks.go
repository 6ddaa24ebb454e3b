package planfile

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

// marks are what a sheet says beyond its cells' values. excelize tells that only once
// it has every cell in memory, with the empty ones, which can be gigabytes for a small file.
type marks struct {
	merges        map[int][]merge        // by first row
	emptyFormulas map[int][]emptyFormula // by row
	merged        []mergedValue          // by column, for the rows read so far
}

type merge struct {
	at      column
	lastRow int
}

type mergedValue struct {
	text    string
	lastRow int
}

type emptyFormula struct {
	at           column
	text         string
	isCalculated bool // its value is the empty text
}

// fillMerged repeats the value of merged cells down their first column. It must see each row in turn.
func (m *marks) fillMerged(row int, cells []string) []string {
	for _, g := range m.merges[row] {
		if int(g.at) <= len(cells) {
			m.merged = padded(m.merged, int(g.at))
			m.merged[g.at-1] = mergedValue{cells[g.at-1], g.lastRow}
		}
	}
	if len(cells) == 0 { // it only makes the row above taller
		return nil
	}
	cells = padded(cells, len(m.merged))
	for i, value := range m.merged {
		if row <= value.lastRow {
			cells[i] = value.text
		}
	}
	return cells
}

func padded[T any](items []T, length int) []T {
	return append(items, make([]T, max(0, length-len(items)))...)
}

func (w *workbook) marksOf(sheet string) (*marks, error) {
	text, err := w.xmlOf(sheet)
	if err != nil {
		return nil, err
	}
	s := markScanner{marks: marks{merges: map[int][]merge{}, emptyFormulas: map[int][]emptyFormula{}}, decoder: w.decoderOf(text)}
	for {
		token, err := s.decoder.Token()
		if start, ok := token.(xml.StartElement); ok {
			err = s.add(start)
		}
		if errors.Is(err, io.EOF) {
			return &s.marks, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

type markScanner struct {
	marks
	decoder     *xml.Decoder
	row, column int // a row or a cell without a name follows the last
}

func (s *markScanner) add(start xml.StartElement) (err error) {
	switch start.Name.Local {
	case "row":
		s.row, s.column = s.row+1, 0
		if number := attribute(start, "r"); number != "" {
			s.row, err = strconv.Atoi(number)
		}
	case "c":
		s.column++
		if name := attribute(start, "r"); name != "" {
			s.column, _, err = excelize.CellNameToCoordinates(name)
		}
		return errors.Join(err, s.addCell(start))
	case "mergeCell":
		if first, last, isRange := strings.Cut(attribute(start, "ref"), ":"); isRange {
			at, firstRow, firstErr := excelize.CellNameToCoordinates(first)
			_, lastRow, lastErr := excelize.CellNameToCoordinates(last)
			s.merges[firstRow] = append(s.merges[firstRow], merge{column(at), lastRow})
			return errors.Join(firstErr, lastErr)
		}
	}
	return err
}

func (s *markScanner) addCell(start xml.StartElement) error {
	var cell struct {
		Formula *string `xml:"f"`
		Value   *string `xml:"v"`
	}
	err := s.decoder.DecodeElement(&cell, &start)
	if cell.Formula != nil && (cell.Value == nil || *cell.Value == "") {
		isCalculated := cell.Value != nil && attribute(start, "t") == "str"
		s.emptyFormulas[s.row] = append(s.emptyFormulas[s.row], emptyFormula{column(s.column), *cell.Formula, isCalculated})
	}
	return err
}

func attribute(start xml.StartElement, name string) string {
	if i := slices.IndexFunc(start.Attr, func(a xml.Attr) bool { return a.Name.Local == name }); i >= 0 {
		return start.Attr[i].Value
	}
	return ""
}

// xmlOf returns a sheet's part of the archive, whose name excelize keeps to itself.
func (w *workbook) xmlOf(sheet string) ([]byte, error) {
	book, err := w.related("", func(r relationship) bool { return strings.HasSuffix(r.Type, "/officeDocument") })
	if err != nil {
		return nil, err
	}
	id := w.WorkBook.Sheets.Sheet[slices.Index(w.GetSheetList(), sheet)].ID
	name, err := w.related(book, func(r relationship) bool { return r.ID == id })
	return w.part(name), err
}

type relationship struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:"Type,attr"`
	Target string `xml:"Target,attr"`
}

// related returns the name of the part that a relationship of the part from leads to.
func (w *workbook) related(from string, isWanted func(relationship) bool) (string, error) {
	folder, file := path.Split(from)
	var all struct{ Relationship []relationship }
	if err := w.decoderOf(w.part(folder + "_rels/" + file + ".rels")).Decode(&all); err != nil {
		return "", err
	}
	i := slices.IndexFunc(all.Relationship, isWanted)
	if i < 0 {
		return "", errors.New("a part is missing")
	}
	target := strings.ReplaceAll(all.Relationship[i].Target, `\`, "/")
	if name, isAbsolute := strings.CutPrefix(target, "/"); isAbsolute {
		return name, nil
	}
	return path.Join(folder, target), nil
}

func (w *workbook) part(name string) []byte {
	part, _ := w.Pkg.Load(name)
	text, _ := part.([]byte)
	return text
}

func (w *workbook) decoderOf(text []byte) *xml.Decoder {
	decoder := xml.NewDecoder(bytes.NewReader(text))
	decoder.CharsetReader = w.CharsetReader
	return decoder
}
