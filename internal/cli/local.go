package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/umad"
	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/smp"
)

type localJob struct {
	fabric fabricFlags
	output outputFlags
}

func localCommand() *cobra.Command {
	var j localJob
	cmd := &cobra.Command{
		Use:   "local",
		Short: "Show this host's adapters",
		Long: `Show this host's adapters and their ports. All but the MTU comes from sysfs and
needs no root. It exits 3 if there is no adapter, or if one cannot be read.`,
		Example: `  ibsweep local
  ibsweep local --ca mlx5_0 --format json`,
		Args: cobra.NoArgs,
		RunE: j.run,
	}
	j.output.register(cmd, report.Table, report.JSON)
	j.fabric.register(cmd.Flags(), localDeadline)
	hideFabricFlags(cmd, "ca", "port", "m-key-file")
	return cmd
}

func (j *localJob) run(cmd *cobra.Command, _ []string) error {
	f := &j.fabric
	if f.simulated() {
		return errors.New("local shows this host's own adapters, which a simulator has not; try ibsweep qualify -v")
	}
	if err := f.prepare(); err != nil {
		return err
	}
	adapters, err := f.host.Adapters()
	if err != nil {
		return err
	}
	for i := range adapters {
		adapters[i].Ports = slices.DeleteFunc(adapters[i].Ports, func(p umad.Port) bool { return f.port != 0 && int(p.Number) != f.port })
	}
	adapters = slices.DeleteFunc(adapters, func(a umad.Adapter) bool {
		return f.adapter != "" && a.Name != f.adapter || f.port != 0 && len(a.Ports) == 0
	})
	if len(adapters) == 0 {
		_, err := f.localPorts() // it says why
		return err
	}
	ctx, cancel := f.reading(cmd.Context())
	defer cancel()
	local := report.Local{Adapters: adapters, Time: time.Now(), PortInfo: j.portInfos(ctx, adapters)}
	if err := j.output.write(cmd, local.Write); err != nil {
		return err
	}
	for _, a := range adapters {
		if a.Err != nil {
			return fmt.Errorf("%s cannot be read: %w", a.Name, a.Err)
		}
	}
	return nil
}

// portInfos asks each port that can be opened about itself.
func (j *localJob) portInfos(ctx context.Context, adapters []umad.Adapter) map[string]smp.PortInfo {
	infos := map[string]smp.PortInfo{}
	var mu sync.Mutex // guards infos
	var asking sync.WaitGroup
	for _, a := range adapters {
		for _, p := range a.Ports {
			if !p.InfiniBand() {
				continue
			}
			c, err := j.fabric.client(j.fabric.realPort(p))
			if err != nil {
				continue
			}
			asking.Go(func() {
				defer c.Close()
				if info, err := smp.GetPortInfo(ctx, c, mad.Route{}, p.Number, false); err == nil {
					mu.Lock()
					defer mu.Unlock()
					infos[p.String()] = info
				}
			})
		}
	}
	asking.Wait()
	return infos
}
