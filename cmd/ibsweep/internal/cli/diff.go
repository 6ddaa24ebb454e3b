package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/diff"
	"github.com/ibsweep/ibsweep/sweep/survey"
)

func diffCommand() *cobra.Command {
	var f surveyFlags
	var output outputFlags
	var out report.Diff
	cmd := &cobra.Command{
		Use:   "diff BEFORE AFTER",
		Short: "List what changed between two snapshots or dumps",
		Long: `List what changed between two snapshots from --save, dumps of ibdiagnet or topology
files: devices and links, their rates, firmware, modules, light and error rates, and
subnet managers. It needs no fabric.

Exit status: 0 no change, 1 changes, 3 an error, or no change in a fabric that was
only partly seen.`,
		Example: `  ibsweep sweep --save before.json.gz
  ibsweep sweep --save after.json.gz
  ibsweep diff before.json.gz after.json.gz`,
		Args: cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, paths []string) error {
			return f.run(cmd, func(s *survey.Surveyor) (err error) {
				if out.Before, err = s.Load(paths[0]); err != nil {
					return err
				}
				if out.After, err = s.Load(paths[1]); err != nil {
					return err
				}
				if out.Result, err = diff.Of(out.Before, out.After); err != nil {
					return fmt.Errorf("cannot compare %s with %s: %w", paths[0], paths[1], err)
				}
				if out.After.Time.Before(out.Before.Time) && out.After.Origin != sweep.FromTopology && out.Before.Origin != sweep.FromTopology {
					warn(cmd, "%s is older than %s, so worse and better are the other way round", paths[1], paths[0])
				}
				switch err := output.write(cmd, out.Write); {
				case err != nil:
					return err
				case len(out.Changes) > 0:
					return exitStatus(1)
				case out.Unseen:
					return exitStatus(exitUnknown)
				}
				return nil
			})
		},
	}
	output.register(cmd, report.Table, report.JSON, report.CSV)
	cmd.Flags().BoolVar(&out.All, "all", false, "list every change in the table, however many")
	f.registerNameMap(cmd.Flags())
	return cmd
}
