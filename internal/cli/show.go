package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

const maxShown = 64

type showJob struct {
	survey
	output outputFlags
}

func showCommand() *cobra.Command {
	var j showJob
	cmd := &cobra.Command{
		Use:   "show TARGET",
		Short: "Show one node, or both ends of one cable, in full",
		Long: `Show a node with its ports or, with /PORT, the two ends of a cable side by side:
identity, firmware, widths and speeds, capabilities and all counters. It judges
nothing, and exits 3 only if something could not be read.

` + targetHelp,
		Example: `  ibsweep show leaf05/20
  ibsweep show node042
  ibsweep show lid:17 --format json`,
		Args: cobra.ExactArgs(1),
		RunE: j.run,
	}
	j.output.register(cmd, report.Table, report.JSON)
	j.nameMap.register(cmd.Flags())
	j.fabric.register(cmd.Flags(), defaultDeadline)
	return cmd
}

func (j *showJob) run(cmd *cobra.Command, targets []string) (err error) {
	if j.names, err = j.nameMap.load(); err != nil {
		return err
	}
	j.targets, j.options = targets, sweep.Options{Wanted: pma.All &^ pma.Details, Uncabled: true}
	c, err := j.fabric.connect(cmd)
	if err != nil {
		return err
	}
	defer c.close()
	var detail report.Detail
	choose := func(f *discover.Fabric) (selection, error) {
		chosen, err := j.require(f)
		for _, term := range chosen.terms {
			detail.Subjects = append(detail.Subjects, term.Matches...)
		}
		if n := len(detail.Subjects); n > maxShown {
			err = fmt.Errorf("%q matches %d nodes or ports, and show takes at most %d; ibsweep sweep --ports lists any number", targets[0], n, maxShown)
		}
		return chosen, err
	}
	detail.Snapshot, err = j.read(cmd, c, sweep.Prior{}, choose, func(ctx context.Context, s *sweep.Snapshot) {
		details := map[discover.PortID]pma.Set{}
		var nodes []*discover.Node
		for _, m := range detail.Subjects {
			nodes = append(nodes, m.Node)
			for _, p := range m.Ports() {
				if details[p.ID()] = pma.Errors; p.Peer != nil && len(m.Ports()) == 1 {
					details[p.Peer.ID()], nodes = pma.Errors, append(nodes, p.Peer.Node)
				}
			}
		}
		s.ReadDetails(ctx, c.Client, details)
		s.ReadFirmware(ctx, c.Client, nodes)
	})
	if err != nil {
		return err
	}
	if err := cmp.Or(c.Err(), j.output.write(cmd, detail.Write)); err != nil {
		return err
	}
	// The checks already know how to say what was not seen.
	detail.Snapshot.Scope, detail.Snapshot.Wanted, detail.Snapshot.Inventory = sweep.Named, 0, nil
	for _, f := range health.Judge(detail.Snapshot, nil).Findings {
		if f.Severity == health.Unknown {
			warn(cmd, "%s", f.Message)
			err = exitStatus(exitUnknown)
		}
	}
	return err
}
