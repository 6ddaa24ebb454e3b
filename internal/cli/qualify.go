package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

const (
	localDeadline = 4 * time.Second // NHC allows five
	lockPatience  = 500 * time.Millisecond
)

type qualifyJob struct {
	survey
	memory  memoryFlags
	report  reportFlags
	verbose bool
}

func qualifyCommand() *cobra.Command {
	var j qualifyJob
	cmd := &cobra.Command{
		Use:   "qualify [TARGET...]",
		Short: "Say whether this host, or these hosts, are fit for a job",
		Long: `With no target, check every InfiniBand port of this host, and the counters at both
ends of each cable. That goes one hop and no further, so it suits a job's prolog.
With targets, discover the fabric and check those hosts' cables from here; the
deadline is then 10m by default.

A host's own fault is critical and exits 2. A cause that hosts share, such as a
silent switch, is unknown and by default exits 0.

` + targetHelp,
		Example: `  ibsweep qualify
  ibsweep qualify -v --state /var/lib/ibsweep
  ibsweep qualify "$SLURM_JOB_NODELIST" --format hostlist`,
		RunE: j.run,
	}
	cmd.Flags().BoolVarP(&j.verbose, "verbose", "v", false, "show a table of the ports instead of one line")
	j.report.register(cmd, "critical")
	j.memory.register(cmd)
	j.register(cmd, localDeadline)
	return cmd
}

func (j *qualifyJob) run(cmd *cobra.Command, targets []string) error {
	if err := j.load(targets); err != nil {
		return err
	}
	if len(targets) == 0 && j.memory.expect != "" {
		return errors.New("--expect needs a discovery, so give the hosts as targets")
	}
	if len(targets) == 0 && j.fabric.sl.fromSA { // on every host of a job at once, it would flood the SA
		return errors.New("qualify without a target asks the SA nothing; give --sl a number")
	}
	defer j.memory.close()
	prior, err := j.memory.open(cmd, &j.survey, lockPatience)
	if err != nil {
		return err
	}
	var take func(sweep.Prior) (*sweep.Snapshot, error)
	transportErr := func() error { return nil }
	if len(targets) == 0 {
		host, err := j.openHost()
		if err != nil {
			return err
		}
		defer host.close()
		take = func(prior sweep.Prior) (*sweep.Snapshot, error) { return host.read(cmd.Context(), prior) }
	} else {
		if !cmd.Flags().Changed("deadline") {
			j.fabric.deadline = defaultDeadline
		}
		c, err := j.fabric.connect(cmd)
		if err != nil {
			return err
		}
		defer c.close()
		transportErr, take = c.Err, func(prior sweep.Prior) (*sweep.Snapshot, error) {
			return j.read(cmd, c, prior, j.find, nil)
		}
	}
	snapshot, err := twice(cmd, j.memory.wait, prior, take)
	if err != nil {
		return err
	}
	snapshot.Qualifying = true
	verdict := health.Qualify(snapshot, j.thresholds)
	err = j.memory.conclude(report.Report{Kind: "qualify", Snapshot: snapshot, Verdict: verdict}, func(r report.Report) error { return j.print(cmd, r) })
	return cmp.Or(transportErr(), err, j.report.failOn.exit(verdict.Status))
}

func (j *qualifyJob) print(cmd *cobra.Command, r report.Report) error {
	if j.verbose || j.report.ports || cmd.Flags().Changed("format") {
		j.report.ports = j.report.ports || j.verbose
		return j.report.print(cmd, r)
	}
	if j.report.silent(r) {
		return nil
	}
	return j.report.write(cmd, func(w io.Writer, _ report.Format) error {
		_, err := fmt.Fprintln(w, r.Summary())
		return err
	})
}
