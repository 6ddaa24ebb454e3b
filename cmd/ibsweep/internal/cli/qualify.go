package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/survey"
)

type qualifyJob struct {
	surveyFlags
	opts    survey.SweepOptions
	report  reportFlags
	verbose bool
}

func qualifyCommand() *cobra.Command {
	var j qualifyJob
	cmd := &cobra.Command{
		Use:   "qualify [TARGET...]",
		Short: "Say whether this host, or these hosts, are fit for a job",
		Long: `With no target, check every rail of this host, and the errors and optics at both ends of
each cable. That goes one hop and no further, so it suits a job's prolog.
With targets, discover the fabric and check those hosts' cables from here.

A host's own fault is critical and exits 2. A cause that hosts share, such as a switch
that does not answer, is unknown and by default exits 0.

An adapter that has disappeared since an earlier run counts as the host's fault.
To accept the loss, run once with --accept-cabling and no target.

` + targetHelp,
		Example: `  ibsweep qualify
  ibsweep qualify -v
  ibsweep qualify "$SLURM_JOB_NODELIST" --format hostlist`,
		RunE: j.run,
	}
	flags := cmd.Flags()
	flags.BoolVarP(&j.verbose, "verbose", "v", false, "show a table of the cables instead of one line")
	j.report.register(cmd, "critical")
	registerSkips(flags, &j.opts.Extras)
	registerState(flags, &j.opts)
	registerOneRun(flags, &j.opts)
	registerComparison(flags, &j.opts.Comparison)
	registerPaths(flags, &j.opts.Paths)
	registerExtras(flags, &j.opts.Extras, sweep.PerPort, sweep.PerNode)
	j.register(flags)
	return cmd
}

func (j *qualifyJob) run(cmd *cobra.Command, targets []string) error {
	j.opts.Targets = targets
	j.opts.Deliver = func(r *survey.Result) error { return j.print(cmd, reportOf("qualify", r)) }
	return j.surveyFlags.run(cmd, func(s *survey.Surveyor) error {
		return j.report.failOn.exit(s.Qualify(cmd.Context(), j.opts))
	})
}

func (j *qualifyJob) print(cmd *cobra.Command, r report.Report) error {
	if j.verbose || j.report.ports || cmd.Flags().Changed("format") {
		j.report.ports = j.report.ports || j.verbose
		return j.report.print(cmd, r)
	}
	if j.report.silent(r) {
		return nil
	}
	return j.report.write(cmd, func(w io.Writer, _ report.Format) error {
		_, err := fmt.Fprintln(w, r.Summary())
		return err
	})
}
