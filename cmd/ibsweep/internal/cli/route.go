package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/survey"
)

type routeJob struct {
	surveyFlags
	opts   survey.RouteOptions
	output outputFlags
	failOn failOn
	all    bool
}

func routeCommand() *cobra.Command {
	var j routeJob
	cmd := &cobra.Command{
		Use:   "route FROM TO",
		Short: "Follow the forwarding tables between two hosts, and judge each cable",
		Long: `Follow the switches' forwarding tables from one host or switch to another and
back, on each rail, and give each hop's rate and findings. A loop or a dead end
is critical. Adaptive routing may take other paths: sweep --paths covers them all.

FROM and TO are each a GUID, lid:N, a name, or HOST:ADAPTER for one rail.`,
		Example: `  ibsweep route node002 node040
  ibsweep route gpu001:mlx5_3 gpu064:mlx5_3
  ibsweep route --sim demo node001 node090 --format json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New("route needs two targets, FROM and TO")
			}
			return nil
		},
		RunE: j.run,
	}
	flags := cmd.Flags()
	j.output.register(cmd, report.Table, report.JSON)
	j.failOn.register(cmd, "warning")
	flags.BoolVar(&j.all, "all", false, "show info findings in the table too")
	flags.Var(within(&j.opts.Wait, 0, 0, 24*time.Hour), "wait", "read, wait this long, read again and judge the increase")
	flags.StringVar(&j.opts.Baseline, "baseline", "", "judge the increase since this snapshot `FILE`")
	registerSkips(flags, &j.opts.Extras)
	registerExtras(flags, &j.opts.Extras, sweep.PerPort)
	j.register(flags)
	return cmd
}

func registerPaths(flags *pflag.FlagSet, paths *bool) {
	flags.BoolVar(paths, "paths", false, "with hosts as targets, add every cable on any shortest path between them")
}

func (j *routeJob) run(cmd *cobra.Command, args []string) error {
	j.opts.From, j.opts.To = args[0], args[1]
	return j.surveyFlags.run(cmd, func(s *survey.Surveyor) error {
		result, err := s.Route(cmd.Context(), j.opts)
		if result == nil {
			return err
		}
		r := reportOf("route", result)
		r.Color, r.All = j.output.color(cmd), j.all
		return j.failOn.exit(result, errors.Join(err, j.output.write(cmd, r.Write)))
	})
}
