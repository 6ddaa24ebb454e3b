package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

const targetHelp = `A TARGET is a GUID, lid:N or a name, optionally followed by /PORT. Names may be
Slurm hostlists (gpu[001-064]) and hold the wildcards * and ?.`

type sweepJob struct {
	survey
	memory                 memoryFlags
	report                 reportFlags
	fec, traffic, firmware bool
}

func sweepCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sweep [TARGET...]",
		Short: "Read every cable's counters and say what to fix",
		Long: `Discover the fabric, read the counters at both ends of every cable (or of the
targets' cables), and judge them and the links. It changes nothing on the fabric.

` + targetHelp,
		Example: `  ibsweep sweep
  ibsweep sweep --state /var/lib/ibsweep --quiet   # nightly: only what is new
  ibsweep sweep 'leaf0[1-4]' --wait 1m             # are these taking errors now?
  ibsweep sweep --expect cabling.topo --format hostlist`,
	}
	new(sweepJob).register(cmd, "warning")
	return cmd
}

func (j *sweepJob) register(cmd *cobra.Command, fail failOn) {
	flags := cmd.Flags()
	j.report.register(cmd, fail)
	j.memory.register(cmd)
	flags.BoolVar(&j.memory.acceptCabling, "accept-cabling", false, "make the present cabling the one that --state remembers")
	j.targetFlags.register(cmd)
	flags.BoolVar(&j.fec, "fec", false, "also read the forward error correction counters")
	flags.BoolVar(&j.traffic, "traffic", false, "also read traffic, and rank the most congested links")
	flags.BoolVar(&j.firmware, "firmware", false, "also find nodes whose firmware differs from their like")
	j.survey.register(cmd, defaultDeadline)
	cmd.RunE = j.run
}

func (j *sweepJob) run(cmd *cobra.Command, targets []string) error {
	if err := j.load(targets); err != nil {
		return err
	}
	if j.fec {
		j.options.Wanted |= pma.FEC
	}
	if j.traffic || j.report.format == report.Prometheus {
		j.options.Wanted |= pma.Traffic | pma.Of(pma.PortXmitWait)
	}
	j.options.WantedOnly = j.memory.save == "" && !j.report.ports // else all may be looked at later
	j.report.all = j.report.all || j.traffic                      // the ranking is info
	defer j.memory.close()
	prior, err := j.memory.open(cmd, &j.survey, 0)
	if err != nil {
		return err
	}
	c, err := j.fabric.connect(cmd)
	if err != nil {
		return err
	}
	defer c.close()
	snapshot, err := twice(cmd, j.memory.wait, prior, func(prior sweep.Prior) (*sweep.Snapshot, error) {
		return j.read(cmd, c, prior, j.require, func(ctx context.Context, s *sweep.Snapshot) {
			s.ReadDetails(ctx, c.Client, health.Tripped(s, j.thresholds))
			if j.firmware {
				s.ReadFirmware(ctx, c.Client, s.Fabric.Nodes) // all, for the majority
			}
		})
	})
	if err != nil {
		return err
	}
	verdict := health.Judge(snapshot, j.thresholds)
	err = j.memory.conclude(report.Report{Snapshot: snapshot, Verdict: verdict}, func(r report.Report) error { return j.report.print(cmd, r) })
	return cmp.Or(c.Err(), err, j.report.failOn.exit(verdict.Status))
}
