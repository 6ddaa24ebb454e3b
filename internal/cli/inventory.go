package cli

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

type inventoryJob struct {
	survey
	output outputFlags
	failOn failOn
	all    bool
}

func inventoryCommand() *cobra.Command {
	var j inventoryJob
	cmd := &cobra.Command{
		Use:   "inventory",
		Short: "List the models and firmware of the whole fabric",
		Long: `Read the model, hardware revision, firmware, PSID and uptime of every node, and
group them by model and PSID. A node whose firmware differs from the majority of
its group is a warning. Only Mellanox (NVIDIA) devices report their firmware.`,
		Example: `  ibsweep inventory
  ibsweep inventory --all
  ibsweep inventory --format csv --output inventory.csv`,
		Args: cobra.NoArgs,
		RunE: j.run,
	}
	j.output.register(cmd, report.Table, report.JSON, report.CSV)
	j.failOn.register(cmd, "warning")
	cmd.Flags().BoolVar(&j.all, "all", false, "list every node in the table too")
	j.thresholdsFile.register(cmd.Flags())
	j.nameMap.register(cmd.Flags())
	j.fabric.register(cmd.Flags(), defaultDeadline)
	return cmd
}

func (j *inventoryJob) run(cmd *cobra.Command, _ []string) error {
	if err := j.load(nil); err != nil {
		return err
	}
	c, err := j.fabric.connect(cmd)
	if err != nil {
		return err
	}
	defer c.close()
	ctx, cancel := j.fabric.reading(cmd.Context())
	defer cancel()
	s := &sweep.Snapshot{Time: time.Now().UTC(), Simulated: j.fabric.simulated()}
	if s.Fabric, err = walk(ctx, cmd, c, j.names, discover.Options{}); err != nil {
		return err
	}
	s.Source, s.Unswept = c.source, c.unswept(s.Fabric)
	s.ReadFirmware(ctx, c.Client, s.Fabric.Nodes)
	inv := report.Inventory{Snapshot: s, Verdict: health.JudgeInventory(s, j.thresholds), Color: j.output.color(cmd), All: j.all}
	err = j.output.write(cmd, inv.Write)
	return cmp.Or(c.Err(), err, j.failOn.exit(inv.Verdict.Status))
}
