package cli

import (
	"github.com/spf13/cobra"
)

func demoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo [TARGET...]",
		Short: "Sweep a simulated fabric that has a few faults",
		Long: `Sweep a simulated fat tree of 96 hosts that has a few realistic faults. It needs
no InfiniBand and no root. It is the same as: sweep --sim demo --fail-on never`,
		Example: `  ibsweep demo
  ibsweep demo --format json
  ibsweep recheck --sim demo --wait 2s   # other commands take --sim demo`,
	}
	job := new(sweepJob)
	job.register(cmd, "never")
	job.fabric.sim = "demo"
	hideFabricFlags(cmd)
	return cmd
}
