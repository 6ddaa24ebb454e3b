package cli

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// tuningFlags are those that few people need, and that the help lists apart.
var tuningFlags = []string{
	"columns", "series", "per-port", "all-subnets", "span", "ibsim", "deadline", "timeout", "retries",
	"smp-window", "pma-window", "sl", "pkey-index", "trace",
}

// usageWithTuningApart returns a usage function that prints the usual text without the tuning flags, and then those.
func usageWithTuningApart(usual func(*cobra.Command) error) func(*cobra.Command) error {
	return func(cmd *cobra.Command) error {
		tuning := pflag.NewFlagSet("", pflag.ContinueOnError)
		tuning.SortFlags = false
		for _, name := range tuningFlags {
			if f := cmd.Flags().Lookup(name); f != nil && !f.Hidden {
				tuning.AddFlag(new(*f))
				f.Hidden = true
			}
		}
		defer tuning.VisitAll(func(f *pflag.Flag) { cmd.Flag(f.Name).Hidden = false })
		if err := usual(cmd); err != nil || !tuning.HasFlags() {
			return err
		}
		_, err := fmt.Fprint(cmd.OutOrStderr(), "\nTuning flags:\n", tuning.FlagUsages())
		return err
	}
}
