package cli

import (
	"github.com/spf13/cobra"

	"github.com/ibsweep/ibsweep/sweep/survey"
)

type reportJob struct {
	surveyFlags
	selection  survey.Selection
	comparison survey.Comparison
	report     reportFlags
}

func reportCommand() *cobra.Command {
	var j reportJob
	cmd := &cobra.Command{
		Use:   "report FILE [TARGET...]",
		Short: "Judge a snapshot, a dump or a topology, with no fabric",
		Long: `Judge and render a snapshot from --save. The snapshot holds the baseline and the
cabling that the live run had, so the same thresholds give the same findings.

FILE may also be ibdiagnet's ibdiagnet2.db_csv, or its folder, which adds the
modules. A topology file is judged only by its cabling.`,
		Example: `  ibsweep report tonight.json.gz
  ibsweep report tonight.json.gz --baseline last-week.json.gz
  ibsweep report tonight.json.gz --thresholds strict.yaml --format csv
  ibsweep report /var/tmp/ibdiagnet2
  ibsweep report fabric.topo --expect plan.xlsx`,
		Args: cobra.MinimumNArgs(1),
		RunE: j.run,
	}
	j.report.register(cmd, "warning")
	registerComparison(cmd.Flags(), &j.comparison)
	registerTypes(cmd.Flags(), &j.selection)
	j.registerThresholds(cmd.Flags())
	j.registerNameMap(cmd.Flags())
	return cmd
}

func (j *reportJob) run(cmd *cobra.Command, args []string) error {
	j.selection.Targets = args[1:]
	return j.surveyFlags.run(cmd, func(s *survey.Surveyor) error {
		r, err := s.Review(cmd.Context(), args[0], j.selection, j.comparison)
		if err != nil {
			return err
		}
		if r.Snapshot.Qualifying && !cmd.Flags().Changed("fail-on") {
			j.report.failOn = "critical" // as it was in the live run
		}
		return j.report.failOn.exit(r, j.report.print(cmd, reportOf("report", r)))
	})
}
