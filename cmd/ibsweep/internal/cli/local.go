package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep/survey"
)

type localJob struct {
	surveyFlags
	output outputFlags
}

func localCommand() *cobra.Command {
	var j localJob
	cmd := &cobra.Command{
		Use:   "local",
		Short: "Show this host's adapters",
		Long: `Show this host's adapters and their ports, and why any is not used as a rail.
Everything but the MTU comes from sysfs and needs no root. It exits 3 if there is no
adapter, or if one cannot be read.`,
		Example: `  ibsweep local
  ibsweep local --ca mlx5_0 --format json`,
		Args: cobra.NoArgs,
		RunE: j.run,
	}
	j.output.register(cmd, report.Table, report.JSON)
	j.registerFabric(cmd.Flags())
	hideFabricFlags(cmd, "ca", "port", "m-key-file")
	return cmd
}

func (j *localJob) run(cmd *cobra.Command, _ []string) error {
	return j.surveyFlags.run(cmd, func(s *survey.Surveyor) error {
		host, err := s.Local(cmd.Context())
		if err != nil {
			return err
		}
		local := report.Local{Adapters: host.Adapters, Time: time.Now(), PortInfo: host.PortInfo, Unregistered: host.Unregistered}
		if err := j.output.write(cmd, local.Write); err != nil {
			return err
		}
		if len(host.Adapters) == 0 {
			return errors.New("this host has no adapter in /sys/class/infiniband; load its driver (modprobe mlx5_ib), and look in dmesg")
		}
		for _, a := range host.Adapters {
			if a.Err != nil {
				return fmt.Errorf("%s cannot be read: %w", a.Name, a.Err)
			}
		}
		return nil
	})
}
