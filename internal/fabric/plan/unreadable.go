package plan

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ibsweep/ibsweep/internal/base/lazy"
)

// "#N/A", "#REF!" and their like in other languages, "Err:502", the "####" of a narrow column, or the formula itself.
var errorValue = lazy.Regexp(`(?i)^(#(\pL/\pL|NV|YOK|SAKNAS|GETTING_DATA|[^\s!?]+[!?]|##+)$|Err:\d+$|=[^=])`)

// IsErrorValue reports whether a cell holds what a spreadsheet shows for a formula that has no value.
func IsErrorValue(cell string) bool { return errorValue().MatchString(cell) }

// unreadable says why e's cells stand for nothing, or returns "". Such an end is no missing device.
func (e *end) unreadable() string {
	isUnknown := e.GUID == 0 && e.device.nodes == nil
	switch {
	// A formula that refers to an empty cell gives 0, and so does one that a script saved.
	case e.GUID == 0 && IsErrorValue(e.Device), isUnknown && e.Device == "0":
		return fmt.Sprintf("%q stands where a device belongs", e.Device)
	case IsErrorValue(e.Port):
		return fmt.Sprintf("%q stands where a port of %s belongs", e.Port, e.Device)
	case isUnknown && strings.Contains(e.Device, "?"):
		return fmt.Sprintf("%q has question marks, which a spreadsheet writes for what its encoding lacks", e.Device)
	case isUnknown && e.Guessed:
		return fmt.Sprintf("%q is not found, and may be wrongly decoded, since the file is not UTF-8", e.Device)
	}
	return ""
}

// readableRows leaves out the rows with a cell that stands for nothing.
func readableRows(rows []*row) (readable []*row, problems []Problem) {
	var leftOut []*row
	var firstCause string
	for _, r := range rows {
		cause := cmp.Or(r.ends[0].unreadable(), r.ends[1].unreadable())
		if cause == "" {
			readable = append(readable, r)
			continue
		}
		leftOut, firstCause = append(leftOut, r), cmp.Or(firstCause, cause)
	}
	if leftOut == nil {
		return readable, nil
	}
	return readable, []Problem{{
		Subject: cellsOf(leftOut[0].Source),
		Message: fmt.Sprintf("rows with a cell that cannot be read are left out (%s): %s", placesOf(leftOut), firstCause),
		Remedy:  "Correct those cells, and save the plan from a spreadsheet as xlsx or as CSV in UTF-8.",
	}}
}
