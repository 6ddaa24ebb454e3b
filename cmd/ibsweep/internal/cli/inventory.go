package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep/survey"
)

type inventoryJob struct {
	surveyFlags
	opts   survey.InventoryOptions
	output outputFlags
	failOn failOn
	all    bool
}

func inventoryCommand() *cobra.Command {
	var j inventoryJob
	cmd := &cobra.Command{
		Use:   "inventory [TARGET...]",
		Short: "List the models and firmware of the nodes, or the cables",
		Long: `Read the model, hardware revision, firmware, PSID and uptime of every node, or of
the targets, and group them by model and PSID. Firmware that differs within a group,
or from what the thresholds ask for, is a warning. Only Mellanox (NVIDIA) devices
report their firmware.

With --cables, list each cable with the part and serial numbers of both its modules.
A module that is outside its limits is a finding.

` + targetHelp,
		Example: `  ibsweep inventory
  ibsweep inventory --all
  ibsweep inventory --format csv --output inventory.csv
  ibsweep inventory --cables leaf05`,
		RunE: j.run,
	}
	j.output.register(cmd, report.Table, report.JSON, report.CSV)
	j.failOn.register(cmd, "warning")
	cmd.Flags().BoolVar(&j.all, "all", false, "list every node in the table too")
	cmd.Flags().BoolVar(&j.opts.Cables, "cables", false, "list the cables and their modules in place of the nodes")
	registerTypes(cmd.Flags(), &j.opts.Selection)
	j.registerPlaces(cmd.Flags())
	j.register(cmd.Flags())
	return cmd
}

func (j *inventoryJob) run(cmd *cobra.Command, targets []string) error {
	j.opts.Targets = targets
	return j.surveyFlags.run(cmd, func(s *survey.Surveyor) error {
		r, err := s.Inventory(cmd.Context(), j.opts)
		if r == nil {
			return err
		}
		inv := report.Inventory{Snapshot: r.Snapshot, Verdict: r.Verdict, Color: j.output.color(cmd), All: j.all}
		write := inv.Write
		if j.opts.Cables {
			write = report.CableInventory(inv).Write
		}
		return j.failOn.exit(r, cmp.Or(err, j.output.write(cmd, write)))
	})
}
