package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/recheck"
)

type recheckJob struct {
	clearJob
	wait   time.Duration
	failOn failOn
}

func recheckCommand() *cobra.Command {
	var j recheckJob
	cmd := &cobra.Command{
		Use:   "recheck [TARGET...]",
		Short: "Clear faulty cables and watch whether the errors return",
		Long: `Clear the error counters of faulty cables, wait, and read them again. Each cable
comes out as returned (critical), quiet (OK), idle (warning: too little traffic
passed to tell) or failed (unknown: not cleared, or not read).

` + selectionHelp,
		Example: `  ibsweep recheck leaf05/9
  ibsweep recheck --wait 10m
  ibsweep recheck --sim demo --wait 2s`,
		RunE: func(cmd *cobra.Command, targets []string) error {
			r, err := j.run(cmd, targets, func(c *connection, r *report.Report) { j.watch(cmd, c, r) })
			if err != nil {
				return err
			}
			return j.failOn.exit(r.Verdict.Status)
		},
	}
	cmd.Flags().Var(within(&j.wait, time.Minute, 0, 24*time.Hour), "wait", "how long to watch")
	j.failOn.register(cmd, "warning")
	j.register(cmd)
	return cmd
}

func (j *recheckJob) watch(cmd *cobra.Command, c *connection, r *report.Report) {
	recheck.Watch(cmd.Context(), c.Client, r.Snapshot, j.thresholds, r.Cables, func(ctx context.Context) {
		if !pause(ctx, cmd.ErrOrStderr(), j.wait) {
			r.Verdict.Findings = append(r.Verdict.Findings, health.Finding{
				Severity: health.Unknown, Check: health.CheckUnread, Message: "the wait was cut short, so the verdicts cover less than " + j.wait.String(),
				Cause: "The run was interrupted.", Action: "Watch these cables again with ibsweep sweep --wait.",
			})
		}
	})
}
