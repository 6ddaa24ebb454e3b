package planfile

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/ibsweep/ibsweep/internal/base/textfile"
	"github.com/ibsweep/ibsweep/internal/fabric/plan"
	"github.com/ibsweep/ibsweep/smp"
)

// maxCells counts the empty cells too: a few bytes of a workbook can stand for thousands.
const maxCells = 20_000_000

// maxSearchedCells bounds the workbooks that are searched for formulas, which takes a whole sheet in memory.
const maxSearchedCells = 1_000_000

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
	data, err := io.ReadAll(io.LimitReader(r, maxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxBytes {
		return nil, textfile.TooLargeError(maxBytes)
	}
	// With equal limits, no sheet is unpacked into a temporary file.
	file, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{UnzipSizeLimit: maxBytes, UnzipXMLSizeLimit: maxBytes})
	switch {
	case errors.Is(err, zip.ErrFormat):
		return nil, fmt.Errorf("the workbook is damaged or cut short: %w", err)
	case err != nil && strings.HasPrefix(err.Error(), "unzip size exceeds"): // it has no type of its own
		return nil, fmt.Errorf("unpacked, it is %w", textfile.TooLargeError(maxBytes))
	case err != nil || file.SheetCount == 0:
		return nil, errors.Join(errors.New("not an xlsx workbook; save it as xlsx or CSV"), err)
	}
	return file, nil
}

// readSheet passes over a hidden sheet, which is usually an old revision.
func (w *workbook) readSheet(sheet string) (isPlan bool, err error) {
	visible, err := w.GetSheetVisible(sheet)
	if err != nil || !visible {
		return false, err
	}
	rows, err := w.Rows(sheet)
	if err != nil {
		return false, err
	}
	defer rows.Close()
	t := newTable(w.plan, w.name+" sheet "+sheet, w.columns)
	var blanks []cell
	for line := 1; rows.Next() && (t.layout != nil || line <= maxTitleRows); line++ {
		cells, err := rows.Columns()
		if err != nil {
			return false, fmt.Errorf("row %d: %w", line, err)
		}
		w.cells += 1 + len(cells)
		if w.cells > maxCells {
			return false, fmt.Errorf("more than the limit of %d cells", maxCells)
		}
		if err := t.add(line, cells); err != nil {
			return false, fmt.Errorf("row %d: %w", line, err)
		}
		if t.layout != nil && w.cells <= maxSearchedCells {
			blanks = append(blanks, t.layout.blankEnds(line, cells)...)
		}
	}
	t.finish()
	if rows.Error() != nil || w.cells > maxSearchedCells || !w.hasFormulas() {
		return t.layout != nil, rows.Error()
	}
	return t.layout != nil, w.refuseBareFormulas(sheet, blanks)
}

// hasFormulas is a cheap test that lets most workbooks skip the search for formulas.
func (w *workbook) hasFormulas() bool {
	for _, part := range w.Pkg.Range {
		if text, ok := part.([]byte); ok && bytes.Contains(text, []byte("</f>")) {
			return true
		}
	}
	return false
}

type cell struct {
	column column
	row    int
}

// blankEnds returns the cells of a row that should name a device or a port, and are empty.
func (l *layout) blankEnds(row int, cells []string) (blanks []cell) {
	for _, end := range l.ends {
		for _, c := range end {
			if c != 0 && c.of(cells) == "" {
				blanks = append(blanks, cell{c, row})
			}
		}
	}
	return blanks
}

// refuseBareFormulas fails if a cell is empty only because a script saved its formula
// without a value. The cable would be dropped, or get the device of the row above.
func (w *workbook) refuseBareFormulas(sheet string, blanks []cell) error {
	for _, blank := range blanks {
		name, err := excelize.CoordinatesToCellName(int(blank.column), blank.row)
		if err != nil {
			return err
		}
		formula, formulaErr := w.GetCellFormula(sheet, name)
		kind, kindErr := w.GetCellType(sheet, name)
		merged, valueErr := w.GetCellValue(sheet, name) // that of the first cell, if several are merged
		if err := errors.Join(formulaErr, kindErr, valueErr); err != nil {
			return err
		}
		// A formula that was worked out to empty text has a type.
		if formula != "" && merged == "" && kind == excelize.CellTypeUnset {
			return fmt.Errorf("the formula in %s was saved without its value; open the file in a spreadsheet and save it again", name)
		}
	}
	return nil
}
