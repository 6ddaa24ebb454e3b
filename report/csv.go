package report

import (
	"bufio"
	"encoding/csv"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lazy"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// negativeNumber matches cells, such as light levels, that begin with a minus but are not formulas.
var negativeNumber = lazy.Regexp(`^-\d+(\.\d+)?$`)

// writeCSV writes rows under headings, followed by a column that says whether the fabric
// was simulated. The columns named in last come after that one. A cell that a spreadsheet
// would run as a formula gets an apostrophe in front.
func writeCSV(w io.Writer, simulated bool, headings []string, rows iter.Seq[[]string], last ...string) error {
	arrange := func(cells []string, simulated string) []string {
		var before, after []string
		for i, cell := range cells {
			if strings.IndexAny(strings.TrimLeft(cell, " "), "=+-@") == 0 && !negativeNumber().MatchString(cell) {
				cell = "'" + cell
			}
			if slices.Contains(last, headings[i]) {
				after = append(after, cell)
			} else {
				before = append(before, cell)
			}
		}
		return append(append(before, simulated), after...)
	}
	out := csv.NewWriter(w)
	_ = out.Write(arrange(headings, "simulated")) // Error reports it
	for row := range rows {
		_ = out.Write(arrange(row, strconv.FormatBool(simulated)))
	}
	out.Flush()
	return out.Error()
}

// impliedColumns returns those that no flag has asked for. They go last, so that the others keep their places.
func (r Report) impliedColumns(physical ...string) (columns []string) {
	if !r.Snapshot.Named(sweep.SectionPHY) {
		columns = physical
	}
	if r.Snapshot.ImpliedSubnets {
		columns = append(slices.Clone(columns), "subnet")
	}
	return columns
}

var endHeadings = []string{"guid", "name", "port", "peer_guid", "peer_name", "peer_port"}

func endCells(ends ...health.End) (cells []string) {
	for _, e := range ends {
		cells = append(cells, unlessZero(e.GUID), e.Name, unlessZero(e.Port))
	}
	return cells
}

var placeHeadings = []string{
	"cable_label", "rack", "unit", "label", "known_as", "serial", "peer_rack", "peer_unit", "peer_label", "peer_known_as", "peer_serial",
}

func placeCells(f health.Finding) []string {
	cells := []string{f.CableLabel}
	for _, e := range []health.End{f.At, f.Peer} {
		cells = append(cells, e.Rack, e.Unit, e.Label, e.KnownAs, e.Serial)
	}
	return cells
}

func unlessZero[T comparable](v T) string {
	if v == *new(T) {
		return ""
	}
	return fmt.Sprint(v)
}

func unlessNil[T any](v *T) string {
	if v == nil {
		return ""
	}
	return fmt.Sprint(*v)
}

func timeCell(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

func decimal(v *float64) string {
	if v == nil {
		return ""
	}
	return strconv.FormatFloat(*v, 'f', -1, 64)
}

func (r Report) csv(b *bufio.Writer) error {
	switch {
	case r.clears():
		return r.cablesCSV(b)
	case r.Ports:
		return r.portsCSV(b)
	}
	measured := []string{"metric", "lane", "reading", "bound"}
	arrange := func(usual, measured []string, subnet string) []string {
		switch {
		case r.Snapshot.Subnets == nil:
			return slices.Concat(usual, measured)
		case r.Snapshot.Has(sweep.SectionPHY):
			return slices.Concat(usual, measured, []string{subnet})
		}
		return slices.Concat(usual, []string{subnet}, measured) // Scripts know the subnet by its place.
	}
	headings := slices.Concat([]string{"severity", "check"}, endHeadings,
		[]string{"counter", "value", "increase", "per_hour", "limit", "since", "message", "cause", "action"})
	headings = append(arrange(headings, measured, "subnet"), placeHeadings...)
	return writeCSV(b, r.Snapshot.Simulated, headings, csvRows(r.Verdict.Findings, func(f health.Finding) []string {
		cells := slices.Concat([]string{f.Severity.String(), string(f.Check)}, endCells(f.At, f.Peer), []string{
			unlessNil(f.Counter), unlessNil(f.Value), unlessNil(f.Increase), decimal(f.PerHour), decimal(f.Limit), timeCell(f.Since), f.Message, f.Cause, f.Action,
		})
		return append(arrange(cells, []string{string(f.Metric), unlessNil(f.Lane), unlessNil(f.Reading), unlessNil(f.Bound)}, f.Subnet), placeCells(f)...)
	}), slices.Concat(r.impliedColumns(measured...), placeHeadings)...)
}

// portsCSV leaves the cell of a counter that is not known empty, never zero.
func (r Report) portsCSV(b *bufio.Writer) error {
	counters := slices.Collect((pma.All &^ pma.Details).Each())
	headings := slices.Concat(endHeadings, []string{"state", "width", "speed", "unread", "stuck", "xmit_bytes", "rcv_bytes", "utilisation"},
		lists.Map(counters, pma.Counter.String))
	physical := r.Snapshot.Has(sweep.SectionPHY)
	if physical {
		headings = append(headings, phyHeadings...)
	}
	return writeCSV(b, r.Snapshot.Simulated, headings, csvRows(r.listedPorts(), func(p *discover.Port) []string {
		row := r.portRow(p)
		cells := append(endCells(row.At, row.Peer), unlessZero(row.State), unlessZero(row.Width), unlessZero(row.Speed), string(row.Unread),
			pma.Of(row.Stuck...).String(), decimal(row.XmitBytes), decimal(row.RcvBytes), decimal(row.Utilisation))
		for _, c := range counters {
			cell := ""
			if n, known := row.Counters[c]; known {
				cell = strconv.FormatUint(n, 10)
			}
			cells = append(cells, cell)
		}
		if physical {
			cells = append(cells, row.PHY.cells()...)
		}
		return cells
	}), r.impliedColumns(phyHeadings...)...)
}
