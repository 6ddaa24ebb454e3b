package cli

import (
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/ibsweep/ibsweep/internal/base/atomicfile"
	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/survey"
)

// outputFlags say where a result goes, and in what form.
type outputFlags struct {
	format report.Format
	path   string
}

func (o *outputFlags) register(cmd *cobra.Command, formats ...report.Format) {
	chooseFlag(cmd, &o.format, "format", "output", formats...)
	cmd.Flags().StringVarP(&o.path, "output", "o", "", "write to `FILE`, replacing it atomically")
}

// write sends what render writes to standard output, or to the file.
func (o *outputFlags) write(cmd *cobra.Command, render func(io.Writer, report.Format) error) error {
	if o.path == "" || o.path == "-" {
		return render(cmd.OutOrStdout(), o.format)
	}
	if err := atomicfile.Write(o.path, func(w io.Writer) error { return render(w, o.format) }); err != nil {
		return fmt.Errorf("cannot write %s: %w", o.path, err)
	}
	return nil
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

func (o *outputFlags) color(cmd *cobra.Command) bool {
	return o.path == "" && isTerminal(cmd.OutOrStdout()) && os.Getenv("NO_COLOR") == ""
}

// failOn is the lowest status that exits non-zero.
type failOn string

func (f *failOn) register(cmd *cobra.Command, initial failOn) {
	valid := slices.DeleteFunc([]failOn{"warning", "unknown", "critical", "never"}, func(word failOn) bool { return word == initial })
	chooseFlag(cmd, f, "fail-on", "lowest status that exits non-zero", append([]failOn{initial}, valid...)...)
}

// exit returns the error that gives a job its exit code.
func (f failOn) exit(r *survey.Result, err error) error {
	var mildest health.Severity
	if err != nil || mildest.UnmarshalText([]byte(f)) != nil || r.Verdict.Status < mildest {
		return err
	}
	return map[health.Severity]exitStatus{health.Warning: 1, health.Critical: 2, health.Unknown: exitUnknown}[r.Verdict.Status]
}

func reportOf(command string, r *survey.Result) report.Report {
	return report.Report{Kind: command, Snapshot: r.Snapshot, Verdict: r.Verdict, Cables: r.Cables}
}

// reportFlags shape the output of the commands that judge.
type reportFlags struct {
	outputFlags
	failOn            failOn
	drain             health.Severity // for the hostlist, unless --fail-on says otherwise
	series            report.Series
	all, ports, quiet bool
}

var reportFormats = []report.Format{report.Table, report.JSON, report.CSV, report.Line, report.Hostlist, report.HTML, report.Prometheus}

func (r *reportFlags) register(cmd *cobra.Command, initial failOn) {
	r.outputFlags.register(cmd, reportFormats...)
	r.failOn.register(cmd, initial)
	r.drain = health.Warning
	if initial == "critical" {
		r.drain = health.Critical
	}
	cmd.Flags().BoolVar(&r.all, "all", false, "show info findings in the table too")
	cmd.Flags().BoolVar(&r.ports, "ports", false, "list every port with its counters (table, json, csv)")
	chooseFlag(cmd, &r.series, "series", "the metrics of --format prometheus", report.AllSeries, report.LeanSeries, report.FindingSeries)
	cmd.Flags().BoolVarP(&r.quiet, "quiet", "q", false, "print nothing when all is well")
}

// silent reports whether --quiet holds rep back. A file is always written.
func (r *reportFlags) silent(rep report.Report) bool {
	return r.quiet && r.path == "" && rep.Verdict.Status == health.OK
}

// print renders rep as the flags ask.
func (r *reportFlags) print(cmd *cobra.Command, rep report.Report) error {
	if r.silent(rep) {
		return nil
	}
	rep.Color, rep.All, rep.Ports = r.color(cmd), r.all, r.ports
	rep.Drain, rep.Series = r.drain, r.series
	if r.failOn != "never" {
		_ = rep.Drain.UnmarshalText([]byte(r.failOn)) // the other choices are severities
	}
	if r.format == report.Hostlist {
		warnAboutHostlist(cmd, rep)
	}
	return r.write(cmd, rep.Write)
}

// warnAboutHostlist writes to standard error what a bare list of names cannot show.
func warnAboutHostlist(cmd *cobra.Command, rep report.Report) {
	if rep.Snapshot.Simulated {
		warn(cmd, "this is a simulated fabric")
	}
	for _, f := range rep.Verdict.Findings {
		for _, end := range []health.End{f.At, f.Peer} {
			n := rep.Snapshot.Fabric.Node(end.GUID)
			if n != nil && n.IsHost() && f.Severity >= rep.Drain && f.Severity != health.Unknown && n.ShortName() == "" {
				warn(cmd, "%v (%v) has no host name, so it is not listed: %s", end, end.GUID, f.Message)
			}
		}
	}
}
