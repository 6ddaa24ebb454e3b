package cli

import (
	"fmt"

	"github.com/spf13/cobra"
)

func thresholdsCommand() *cobra.Command {
	var f surveyFlags
	cmd := &cobra.Command{
		Use:   "thresholds [FILE]",
		Short: "Check a thresholds file and print the limits in force",
		Long: `Check FILE and print, as YAML, the limits that result from merging it with the
built-in ones. Without FILE it takes ` + defaultThresholds + `, if that exists.
A file in ibqueryerrors' Name=N format works too.`,
		Example: `  ibsweep thresholds > thresholds.yaml   # a starting point
  ibsweep thresholds /etc/infiniband-diags/error_thresholds`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				f.thresholds = args[0]
			}
			opts, err := f.options(cmd)
			if err == nil {
				_, err = fmt.Fprint(cmd.OutOrStdout(), opts.Thresholds)
			}
			return err
		},
	}
	f.registerThresholds(cmd.Flags())
	return cmd
}
