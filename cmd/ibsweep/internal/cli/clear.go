package cli

import (
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/recheck"
	"github.com/ibsweep/ibsweep/sweep/survey"
)

const selectionHelp = `A cable is cleared at both ends if a counter is stuck or over a limit. Targets
narrow the choice, and a target with /PORT is always cleared. Each value is written
to the journal before it is erased. Traffic counters are never cleared.

` + targetHelp

const stateHelp = "`DIR` of the baselines, the history and the journal (default /var/lib/ibsweep for root, else in $XDG_STATE_HOME)"

// A clearJob is what clear and recheck share.
type clearJob struct {
	surveyFlags
	opts   survey.ClearOptions
	output outputFlags
}

func clearCommand() *cobra.Command {
	var j clearJob
	var history bool
	cmd := &cobra.Command{
		Use:   "clear [TARGET...]",
		Short: "Clear the error counters of faulty cables, and journal the old values",
		Long:  "Clear the error counters of faulty cables. It exits 0 if every clear was verified.\n\n" + selectionHelp,
		Example: `  ibsweep clear --dry-run
  ibsweep clear leaf05/9
  ibsweep clear --history node042`,
		RunE: func(cmd *cobra.Command, targets []string) error {
			j.opts.Targets = targets
			return j.run(cmd, func(s *survey.Surveyor) error {
				if history {
					return j.printJournal(cmd, s)
				}
				r, err := s.Clear(cmd.Context(), j.opts)
				if err := errors.Join(j.print(cmd, r), err); err != nil {
					return err
				}
				return exitOfClear(r, len(targets) > 0)
			})
		},
	}
	cmd.Flags().BoolVar(&history, "history", false, "print the journal instead of clearing")
	j.register(cmd)
	return cmd
}

func recheckCommand() *cobra.Command {
	var j clearJob
	var wait time.Duration
	var fail failOn
	cmd := &cobra.Command{
		Use:   "recheck [TARGET...]",
		Short: "Clear faulty cables and watch whether the errors return",
		Long: `Clear the error counters of faulty cables, wait, and read them again. Each cable
comes out as returned (critical), quiet (OK), idle (warning: too little traffic or time
passed to tell) or failed (unknown: not cleared, not read, or without a link).
Where devices count bit errors it judges by those too, and needs no traffic.

` + selectionHelp,
		Example: `  ibsweep recheck leaf05/9 --did reseat --note INC4711
  ibsweep recheck --wait 10m
  ibsweep recheck --sim demo --wait 2s`,
		RunE: func(cmd *cobra.Command, targets []string) error {
			j.opts.Targets = targets
			return j.run(cmd, func(s *survey.Surveyor) error {
				if !cmd.Flags().Changed("wait") {
					wait = survey.AsLongAsNeeded
				}
				r, err := s.Recheck(cmd.Context(), j.opts, wait)
				return fail.exit(r, errors.Join(j.print(cmd, r), err))
			})
		},
	}
	cmd.Flags().Var(within(&wait, 0, 0, 24*time.Hour), "wait", "how long to watch (default as long as the old errors need to return, from 1m to 10m)")
	fail.register(cmd, "warning")
	registerSkips(cmd.Flags(), &j.opts.Extras)
	j.register(cmd)
	return cmd
}

func (j *clearJob) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVarP(&j.opts.DryRun, "dry-run", "n", false, "print the plan and clear nothing")
	flags.Var(within(&j.opts.MaxCables, survey.DefaultMaxCables, 1, discover.MaxPorts), "max-cables", "refuse to clear more cables than this")
	flags.StringVar(&j.opts.State, "state", "", stateHelp)
	flags.StringVar(&j.opts.Note, "note", "", "`TEXT` to show in the cables' history")
	registerDid(cmd, &j.opts.Did)
	j.output.register(cmd, report.Table, report.JSON, report.CSV, report.Line)
	registerExtras(flags, &j.opts.Extras, sweep.PerPort)
	j.registerPlaces(flags)
	j.surveyFlags.register(flags)
}

func (j *clearJob) print(cmd *cobra.Command, r *survey.Result) error {
	if r == nil {
		return nil
	}
	rep := reportOf(cmd.Name(), r)
	rep.Color = j.output.color(cmd)
	return j.output.write(cmd, rep.Write)
}

func exitOfClear(r *survey.Result, hasTargets bool) error {
	failed := slices.ContainsFunc(r.Cables, func(c *recheck.Cable) bool { return c.Outcome == recheck.Failed })
	// A target that could not be read has not been cleared either.
	unread := slices.ContainsFunc(r.Verdict.Findings, func(f health.Finding) bool { return f.Severity == health.Unknown })
	if failed || unread && (hasTargets || r.Verdict.Coverage.PortsRead == 0 || r.Snapshot.Fabric.Interrupted()) {
		return exitStatus(exitUnknown)
	}
	return nil
}

func (j *clearJob) printJournal(cmd *cobra.Command, s *survey.Surveyor) error {
	entries, err := s.Journal(j.opts.State, j.opts.Targets...)
	if err != nil {
		return err
	}
	h := report.History{Time: time.Now(), Simulated: j.simulated(), Entries: entries}
	return j.output.write(cmd, h.Write)
}
