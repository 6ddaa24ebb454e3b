package planfile

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/ibsweep/ibsweep/internal/base/textfile"
	"github.com/ibsweep/ibsweep/internal/fabric/plan"
	"github.com/ibsweep/ibsweep/smp"
)

// maxElements is how many elements of XML a workbook may have outside its sheets.
const maxElements = 2_000_000

type workbook struct {
	*excelize.File
	plan    *plan.Plan
	name    string
	columns Columns
	cells   int
}

func readWorkbook(r io.Reader, name string, columns Columns) (p *plan.Plan, err error) {
	// excelize trusts the indices that it finds in a file.
	defer func() {
		if cause := recover(); cause != nil {
			p, err = nil, fmt.Errorf("%s: the workbook is damaged: %v", name, cause)
		}
	}()
	file, err := openWorkbook(r)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	defer file.Close()
	w := workbook{File: file, plan: new(plan.Plan), name: filepath.Base(name), columns: columns}
	sheets := w.GetSheetList()
	var skipped []string
	for _, sheet := range sheets {
		isPlan, err := w.readSheet(sheet)
		if err != nil {
			return nil, fmt.Errorf("%s: sheet %q: %w", name, sheet, err)
		}
		if !isPlan {
			skipped = append(skipped, smp.Printable(sheet))
		}
	}
	switch len(skipped) {
	case len(sheets):
		// This is not ErrNoHeader, since a workbook can be nothing but a plan.
		return nil, fmt.Errorf("%s: in each visible sheet, %s; name them with --columns", name, ErrNoHeader.Error())
	case 0:
	default:
		note := fmt.Sprintf("These sheets of %s are hidden or have no recognised header, and are not compared: %s.", w.name, strings.Join(skipped, ", "))
		w.plan.Notes = append(w.plan.Notes, smp.Printable(note))
	}
	return nonEmpty(w.plan, name)
}

func openWorkbook(r io.Reader) (*excelize.File, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxBytes {
		return nil, textfile.TooLargeError(MaxBytes)
	}
	if err := checkArchive(data); err != nil {
		return nil, err
	}
	// With equal limits, no sheet is unpacked into a temporary file.
	file, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{UnzipSizeLimit: MaxBytes, UnzipXMLSizeLimit: MaxBytes})
	if err != nil || file.SheetCount == 0 {
		return nil, errors.Join(errors.New("not an xlsx workbook; save it as xlsx or CSV"), err)
	}
	return file, nil
}

// checkArchive bounds what excelize will hold in memory. Outside the sheets, that
// is hundreds of bytes for each element of XML, however short.
func checkArchive(data []byte) error {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return fmt.Errorf("the workbook is damaged or cut short: %w", err)
	}
	room, elements := uint64(MaxBytes), 0
	for _, part := range archive.File {
		if part.UncompressedSize64 > room {
			return fmt.Errorf("unpacked, it is %w", textfile.TooLargeError(MaxBytes))
		}
		room -= part.UncompressedSize64
		if path.Base(path.Dir(part.Name)) == "worksheets" {
			continue
		}
		text, err := unpack(part)
		if err != nil {
			return fmt.Errorf("the workbook is damaged: %w", err)
		}
		elements += bytes.Count(text, []byte("<")) - bytes.Count(text, []byte("</"))
		if elements > maxElements {
			return fmt.Errorf("its styles and shared texts are more than the limit of %d elements; save the plan as CSV", maxElements)
		}
	}
	return nil
}

func unpack(part *zip.File) ([]byte, error) {
	r, err := part.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}

// readSheet passes over a hidden sheet, which is usually an old revision.
func (w *workbook) readSheet(sheet string) (isPlan bool, err error) {
	visible, err := w.GetSheetVisible(sheet)
	if err != nil || !visible {
		return false, err
	}
	marks, err := w.marksOf(sheet)
	if err != nil {
		return false, fmt.Errorf("the workbook is damaged: %w", err)
	}
	rows, err := w.Rows(sheet)
	if err != nil {
		return false, err
	}
	defer rows.Close()
	t := newTable(w.plan, w.name+" sheet "+sheet, w.columns)
	for line := 1; rows.Next() && (t.layout != nil || line <= maxTitleRows); line++ {
		cells, err := rows.Columns()
		if err == nil {
			err = w.addRow(t, marks, line, cells)
		}
		if err != nil {
			return false, fmt.Errorf("row %d: %w", line, err)
		}
	}
	t.finish()
	return t.layout != nil, rows.Error()
}

func (w *workbook) addRow(t *table, marks *marks, line int, cells []string) error {
	cells = marks.fillMerged(line, cells)
	w.cells += 1 + len(cells)
	if w.cells > maxCells {
		return errTooManyCells
	}
	for _, f := range marks.emptyFormulas[line] {
		if t.layout == nil || int(f.at) > len(cells) || f.at.of(cells) != "" {
			continue
		}
		for _, end := range t.layout.ends {
			switch {
			case !slices.Contains(end[:], f.at):
			case !f.isCalculated:
				letters, _ := excelize.ColumnNumberToName(int(f.at)) // it was read from a cell's name
				return fmt.Errorf("the formula in %s%d was saved without its value; open the file in a spreadsheet and save it again", letters, line)
			case f.at == end[deviceRole] && end[portRole].value(cells)+end[adapterRole].value(cells) != "":
				// Left empty, it would be the device above.
				cells[f.at-1] = "=" + cmp.Or(f.text, "...")
			}
		}
	}
	return t.add(line, cells)
}
