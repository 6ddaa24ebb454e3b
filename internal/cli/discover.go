package cli

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/report"
)

type discoverJob struct {
	fabric  fabricFlags
	nameMap nameMapFlag
	output  outputFlags
}

func discoverCommand() *cobra.Command {
	var j discoverJob
	cmd := &cobra.Command{
		Use:   "discover",
		Short: "Print the fabric's topology",
		Long: `Walk the fabric by directed route and print its nodes and links. It needs no
subnet manager. The exit status is 0 if all of the fabric was seen, else 3.`,
		Example: `  ibsweep discover > cabling.topo   # for sweep --expect
  ibsweep discover --format table
  ibsweep discover --format csv -o cables.csv
  ibsweep discover --format dot | dot -Tsvg > fabric.svg`,
		Args: cobra.NoArgs,
		RunE: j.run,
	}
	j.output.register(cmd, report.Topo, report.Table, report.JSON, report.CSV, report.DOT)
	j.nameMap.register(cmd.Flags())
	j.fabric.register(cmd.Flags(), defaultDeadline)
	return cmd
}

func (j *discoverJob) run(cmd *cobra.Command, _ []string) error {
	names, err := j.nameMap.load()
	if err != nil {
		return err
	}
	c, err := j.fabric.connect(cmd)
	if err != nil {
		return err
	}
	defer c.close()
	ctx, cancel := j.fabric.reading(cmd.Context())
	defer cancel()
	// Only the text form tells an enhanced port 0 from a base one.
	f, err := walk(ctx, cmd, c, names, discover.Options{Detail: j.output.format == report.Topo})
	if err != nil {
		return err
	}
	err = j.output.write(cmd, report.Topology{Fabric: f, Time: time.Now(), Source: c.source, Simulated: j.fabric.simulated()}.Write)
	if j.output.format != report.Table || j.output.path != "" {
		for _, g := range f.Gaps {
			warn(cmd, "%s", f.Describe(g))
		}
	}
	if err = cmp.Or(c.Err(), err); err == nil && !f.Complete() {
		return exitStatus(exitUnknown)
	}
	return err
}
