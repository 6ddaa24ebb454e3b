package cli

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep/survey"
)

func impactCommand() *cobra.Command {
	var f surveyFlags
	var output outputFlags
	cmd := &cobra.Command{
		Use:   "impact TARGET...",
		Short: "Say what taking cables or a switch out would cost",
		Long: `Say what would be lost with the targets' cables: the hosts that lose a rail, the
uplinks that are left, the subnet manager, and cables that share a module. Print the
ibportstate commands that disable and enable them. It changes nothing itself, and
exits 3 if part of the fabric could not be seen.

` + targetHelp,
		Example: `  ibsweep impact leaf05/20
  ibsweep impact spine01`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, targets []string) error {
			return f.run(cmd, func(s *survey.Surveyor) error {
				snapshot, im, err := s.Impact(cmd.Context(), targets...)
				if im == nil {
					return err
				}
				host, _ := os.Hostname() // Without a name, it is "this host".
				out := report.Impact{Impact: im, Snapshot: snapshot, Host: cmp.Or(smp.Printable(host), "this host")}
				if err := cmp.Or(err, output.write(cmd, out.Write)); err != nil || im.Unseen == "" {
					return err
				}
				return exitStatus(exitUnknown)
			})
		},
	}
	output.register(cmd, report.Table, report.JSON)
	f.registerPlaces(cmd.Flags())
	f.registerNameMap(cmd.Flags())
	f.registerFabric(cmd.Flags())
	return cmd
}
