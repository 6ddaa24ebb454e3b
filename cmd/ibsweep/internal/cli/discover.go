package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep/survey"
)

type discoverJob struct {
	surveyFlags
	output outputFlags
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
  ibsweep discover --format dot | dot -Tsvg > fabric.svg
  ibsweep discover --format slurm -o topology.conf`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return j.run(cmd, func(s *survey.Surveyor) error { return j.discover(cmd, s) })
		},
	}
	j.output.register(cmd, report.Topo, report.Table, report.JSON, report.CSV, report.DOT, report.Slurm)
	j.registerNameMap(cmd.Flags())
	j.registerFabric(cmd.Flags())
	return cmd
}

func (j *discoverJob) discover(cmd *cobra.Command, s *survey.Surveyor) error {
	// Only the text form tells an enhanced port 0 from a base one.
	found, err := s.Discover(cmd.Context(), j.output.format == report.Topo)
	if found == nil {
		return err
	}
	f := found.Fabric
	err = cmp.Or(err, j.output.write(cmd, report.Topology{Fabric: f, Time: found.Time, Source: found.Source, Simulated: found.Simulated}.Write))
	if j.output.format != report.Table || j.output.path != "" {
		for _, g := range f.Gaps {
			warn(cmd, "%s", f.Describe(g))
		}
	}
	if len(found.Unswept) > 0 && j.access.Adapter == "" && j.port == 0 { // A user who chose a port knows that there are others.
		warn(cmd, "not discovered: %s, on another subnet; --all-subnets covers all", strings.Join(found.Unswept, ", "))
	}
	if err == nil && !f.Complete() {
		return exitStatus(exitUnknown)
	}
	return err
}
