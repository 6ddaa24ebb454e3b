package plan

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/ibsweep/ibsweep/internal/textfile"
	"github.com/ibsweep/ibsweep/smp"
)

// maxCells counts the empty cells too: a few bytes of a workbook can stand for thousands.
const maxCells = 20_000_000

type workbook struct {
	*excelize.File
	plan    *Plan
	name    string
	columns Columns
	cells   int
}

func readWorkbook(r io.Reader, name string, columns Columns) (p *Plan, err error) {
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
	w := workbook{File: file, plan: new(Plan), name: filepath.Base(name), columns: columns}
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
		note := fmt.Sprintf("These sheets of %s are hidden or have no plan's header, and are not compared: %s.", w.name, strings.Join(skipped, ", "))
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
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, fmt.Errorf("the workbook is damaged or cut short: %w", err)
	}
	unpacked := uint64(0)
	for _, member := range archive.File {
		unpacked += min(member.UncompressedSize64, maxBytes+1)
	}
	if unpacked > maxBytes {
		return nil, fmt.Errorf("unpacked, it is %w", textfile.TooLargeError(maxBytes))
	}
	// With equal limits, no sheet is unpacked into a temporary file.
	file, err := excelize.OpenReader(bytes.NewReader(data), excelize.Options{UnzipSizeLimit: maxBytes, UnzipXMLSizeLimit: maxBytes})
	if err != nil || file.SheetCount == 0 {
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
	}
	t.finish()
	return t.layout != nil, rows.Error()
}
