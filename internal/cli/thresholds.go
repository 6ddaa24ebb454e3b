package cli

import (
	"fmt"

	"github.com/spf13/cobra"
)

func thresholdsCommand() *cobra.Command {
	var file thresholdsFlag
	cmd := &cobra.Command{
		Use:   "thresholds [FILE]",
		Short: "Check a thresholds file and print the limits in force",
		Long: `Check FILE and print, as YAML, the limits that result from laying it over the
built-in ones. Without FILE it takes ` + defaultThresholds + `, if that exists.
A file in ibqueryerrors' Name=N format works too.`,
		Example: `  ibsweep thresholds > thresholds.yaml   # a starting point
  ibsweep thresholds /etc/infiniband-diags/error_thresholds`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				file = thresholdsFlag(args[0])
			}
			t, err := file.load()
			if err == nil {
				_, err = fmt.Fprint(cmd.OutOrStdout(), t)
			}
			return err
		},
	}
	file.register(cmd.Flags())
	return cmd
}
