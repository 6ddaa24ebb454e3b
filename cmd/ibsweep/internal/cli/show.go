package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep/survey"
)

type showJob struct {
	surveyFlags
	output outputFlags
}

func showCommand() *cobra.Command {
	var j showJob
	cmd := &cobra.Command{
		Use:   "show TARGET",
		Short: "Show one node, or both ends of one cable, in full",
		Long: `Show a node with its ports or, with /PORT, the two ends of a cable side by side:
identity, firmware, widths and speeds, modules, light levels, bit error rates and
all counters. A host with several adapters gets a row for each. It judges nothing,
and exits 3 only if something could not be read.

` + targetHelp,
		Example: `  ibsweep show leaf05/20
  ibsweep show node042
  ibsweep show serial:MT2246FT01234
  ibsweep show lid:17 --format json`,
		Args: cobra.ExactArgs(1),
		RunE: j.run,
	}
	j.output.register(cmd, report.Table, report.JSON)
	j.registerPlaces(cmd.Flags())
	j.registerNameMap(cmd.Flags())
	j.registerFabric(cmd.Flags())
	return cmd
}

func (j *showJob) run(cmd *cobra.Command, targets []string) error {
	return j.surveyFlags.run(cmd, func(s *survey.Surveyor) error {
		shown, err := s.Show(cmd.Context(), targets[0])
		if shown == nil {
			return err
		}
		detail := report.Detail{Snapshot: shown.Snapshot, Subjects: shown.Subjects}
		if err := cmp.Or(err, j.output.write(cmd, detail.Write)); err != nil {
			return err
		}
		for _, f := range shown.Unseen {
			warn(cmd, "%s", f.Message)
			err = exitStatus(exitUnknown)
		}
		return err
	})
}
