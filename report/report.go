// Package report renders verdicts and fabrics. It decides nothing.
//
// Node names come from the fabric, where any host's root can set them, so each
// format escapes them in its own way.
package report

import (
	"bufio"
	"fmt"
	"io"
	"time"

	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/history"
	"github.com/ibsweep/ibsweep/sweep/recheck"
)

// A Format is a way to write a report or a fabric.
type Format string

// The formats.
const (
	Table      Format = "table"
	JSON       Format = "json"
	CSV        Format = "csv"
	Line       Format = "line"       // one line for Nagios
	Hostlist   Format = "hostlist"   // the hosts to drain, as Slurm writes them
	HTML       Format = "html"       // one page with a map, which needs no network
	Prometheus Format = "prometheus" // metrics, for node_exporter's textfile collector
	Topo       Format = "topo"       // a fabric, as ibnetdiscover writes it
	DOT        Format = "dot"        // a fabric, for Graphviz
)

// A Report is a verdict with its snapshot and the options for rendering it.
type Report struct {
	Snapshot *sweep.Snapshot
	Verdict  health.Verdict
	Kind     string           // the command that made it; "sweep" if empty
	Cables   []*recheck.Cable // of a clear or a recheck

	Color bool            // use a terminal's colours in the table
	All   bool            // show Info findings in the table too
	Ports bool            // list every port with its counters
	Drain health.Severity // the mildest finding that puts a host on the hostlist

	Series  Series          // which metrics the Prometheus format has
	Refresh time.Duration   // how often a served page looks for a newer one; 0 for a file
	Stale   string          // why a served report is out of date, if it is
	Past    []history.Event // what the page tells of each cable's past, oldest first
}

var reportWriters = map[Format]func(Report, *bufio.Writer) error{
	Table:      Report.table,
	JSON:       Report.json,
	CSV:        Report.csv,
	Line:       Report.line,
	Hostlist:   Report.hostlist,
	HTML:       Report.html,
	Prometheus: Report.prometheus,
}

// Write renders r in any format but Topo, DOT and Slurm.
func (r Report) Write(w io.Writer, format Format) error { return write(w, reportWriters, format, r) }

func write[T any](w io.Writer, writers map[Format]func(T, *bufio.Writer) error, format Format, subject T) error {
	writer, ok := writers[format]
	if !ok {
		return fmt.Errorf("report: no format %q for this", format)
	}
	b := bufio.NewWriter(w)
	if err := writer(subject, b); err != nil {
		return err
	}
	return b.Flush()
}
