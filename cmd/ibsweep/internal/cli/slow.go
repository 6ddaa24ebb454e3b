package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/ibsweep/ibsweep/sweep/survey"
)

func slowCommand() *cobra.Command {
	j := new(sweepJob)
	cmd := &cobra.Command{
		Use:   "slow [HOST...]",
		Short: "Say what holds a running job back",
		Long: `Watch the paths between these hosts, or the whole fabric, while a job runs. Say what
holds them back, worst first: a degraded or lost link, a host that receives too slowly,
a full link, uneven routes or a deadlock. Counters do not show whose packets wait, so
congestion findings are suspects, and list no host to drain. It changes nothing.

` + targetHelp,
		Example: `  ibsweep slow 'gpu[001-064]'
  ibsweep slow "$(squeue -h -j 4711 -o %N)" --wait 1m`,
		RunE: func(cmd *cobra.Command, hosts []string) error {
			return j.runAs(cmd, hosts, "slow", (*survey.Surveyor).Slow)
		},
	}
	flags := cmd.Flags()
	flags.Var(within(&j.opts.Wait, survey.DefaultSlowWait, time.Second, 24*time.Hour), "wait", "measure for this long")
	j.report.register(cmd, "warning")
	registerSkips(flags, &j.opts.Extras)
	registerState(flags, &j.opts)
	registerExpect(flags, &j.opts.Comparison)
	registerSave(flags, &j.opts)
	j.surveyFlags.register(flags)
	return cmd
}
