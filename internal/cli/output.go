package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep/health"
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
	if err := writeFile(o.path, func(w io.Writer) error { return render(w, o.format) }); err != nil {
		return fmt.Errorf("cannot write %s: %w", o.path, err)
	}
	return nil
}

func writeFile(path string, render func(io.Writer) error) error {
	// Renaming over /dev/null, or over the link that /dev/stdout is, would replace it.
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		file, err := os.Create(path)
		if err != nil {
			return err
		}
		return errors.Join(render(file), file.Close())
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o644), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	if err := render(file); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

func (o *outputFlags) color(cmd *cobra.Command) bool {
	return o.path == "" && isTerminal(cmd.OutOrStdout()) && os.Getenv("NO_COLOR") == ""
}

// failOn is the mildest status that exits non-zero.
type failOn string

func (f *failOn) register(cmd *cobra.Command, initial failOn) {
	valid := slices.DeleteFunc([]failOn{"warning", "unknown", "critical", "never"}, func(word failOn) bool { return word == initial })
	chooseFlag(cmd, f, "fail-on", "mildest status that exits non-zero", append([]failOn{initial}, valid...)...)
}

// fails reports whether status exits non-zero.
func (f failOn) fails(status health.Severity) bool {
	var mildest health.Severity
	return mildest.UnmarshalText([]byte(f)) == nil && status >= mildest
}

// exit returns the error that gives status its exit code.
func (f failOn) exit(status health.Severity) error {
	if !f.fails(status) {
		return nil
	}
	return map[health.Severity]exitStatus{health.Warning: 1, health.Critical: 2, health.Unknown: exitUnknown}[status]
}

// reportFlags shape the output of the commands that judge.
type reportFlags struct {
	outputFlags
	failOn            failOn
	drain             health.Severity // for the hostlist, unless --fail-on says otherwise
	all, ports, quiet bool
}

var reportFormats = []report.Format{report.Table, report.JSON, report.CSV, report.Line, report.Hostlist, report.HTML, report.Prometheus}

func (r *reportFlags) register(cmd *cobra.Command, initial failOn) {
	r.outputFlags.register(cmd, reportFormats...)
	r.failOn.register(cmd, initial)
	if r.drain = health.Warning; initial == "critical" {
		r.drain = health.Critical
	}
	cmd.Flags().BoolVar(&r.all, "all", false, "show info findings in the table too")
	cmd.Flags().BoolVar(&r.ports, "ports", false, "list every port with its counters (table, json, csv)")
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
	rep.Color, rep.All, rep.Ports, rep.Drain = r.color(cmd), r.all, r.ports, r.drain
	if r.failOn != "never" {
		_ = rep.Drain.UnmarshalText([]byte(r.failOn)) // the other choices are severities
	}
	if r.format == report.Hostlist {
		warnAboutHostlist(cmd, rep)
	}
	return r.write(cmd, rep.Write)
}

// warnAboutHostlist says what a bare list of names cannot.
func warnAboutHostlist(cmd *cobra.Command, rep report.Report) {
	if rep.Snapshot.Simulated {
		warn(cmd, "this is a simulated fabric")
	}
	for _, f := range rep.Verdict.Findings {
		for _, end := range []health.End{f.At, f.Peer} {
			n := rep.Snapshot.Fabric.Node(end.GUID)
			if n != nil && n.IsHost() && f.Severity >= rep.Drain && f.Severity != health.Unknown && target.ShortName(n) == "" {
				warn(cmd, "%v (%v) has no host name, so it is not listed: %s", end, end.GUID, f.Message)
			}
		}
	}
}
