package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// A survey is the discovery and reading that most commands begin with.
type survey struct {
	fabric         fabricFlags
	nameMap        nameMapFlag
	thresholdsFile thresholdsFlag
	targetFlags
	options sweep.Options // those that flags set

	// Set by load.
	names      target.NameMap
	thresholds *health.Thresholds
}

func (s *survey) register(cmd *cobra.Command, deadline time.Duration) {
	flags := cmd.Flags()
	s.thresholdsFile.register(flags)
	s.nameMap.register(flags)
	flags.BoolVar(&s.options.PerPort, "per-port", false, "read each port even of a switch whose sums are zero, in case its sums are wrong")
	s.fabric.register(flags, deadline)
}

// load reads the files, so that a fault in one costs no packet.
func (s *survey) load(targets []string) (err error) {
	s.targets = targets
	if _, err = s.nodeTypes(); err != nil {
		return err
	}
	if s.thresholds, err = s.thresholdsFile.load(); err != nil {
		return err
	}
	s.names, err = s.nameMap.load()
	return err
}

// walk discovers the fabric and names its nodes.
func walk(ctx context.Context, cmd *cobra.Command, c *connection, names target.NameMap, opts discover.Options) (*discover.Fabric, error) {
	var p progress
	defer showProgress(cmd.ErrOrStderr(), p.String)()
	opts.Progress = p.found
	f, err := discover.Walk(ctx, c.Client, opts)
	if err != nil {
		return nil, err
	}
	names.Apply(f)
	return f, nil
}

// read discovers the fabric and reads the cables that choose selects, within
// the deadline. Then it calls more, if set, while there is still time.
func (s *survey) read(cmd *cobra.Command, c *connection, prior sweep.Prior, choose func(*discover.Fabric) (selection, error),
	more func(context.Context, *sweep.Snapshot),
) (*sweep.Snapshot, error) {
	began := time.Now()
	ctx, cancel := s.fabric.reading(cmd.Context())
	defer cancel()
	f, err := walk(ctx, cmd, c, s.names, discover.Options{})
	if err != nil {
		return nil, err
	}
	s.cabling = prior.Cabling
	chosen, err := choose(f)
	if err != nil {
		return nil, cmp.Or(c.Err(), err)
	}
	var p progress
	defer showProgress(cmd.ErrOrStderr(), p.String)()
	opts := s.options
	opts.Select, opts.Scope, opts.Prior, opts.Progress = chosen.has, chosen.scope, prior, p.read
	opts.Wanted |= s.thresholds.Wanted()
	snapshot := sweep.Read(ctx, c.Client, f, opts)
	snapshot.Simulated, snapshot.Source, snapshot.Unswept = s.fabric.simulated(), c.source, c.unswept(f)
	snapshot.Absent, snapshot.Sought = chosen.absent, chosen.sought
	if len(snapshot.Readings) == 0 && chosen.ports != nil && len(chosen.absent) == 0 {
		return nil, errNoCable
	}
	if more != nil {
		more(ctx, snapshot)
	}
	snapshot.Duration = time.Since(began)
	return snapshot, nil
}

// twice takes a snapshot or, with a wait, takes two and returns the second with
// the first as its baseline. If the wait is cut short it returns the first.
func twice(cmd *cobra.Command, wait time.Duration, prior sweep.Prior, take func(sweep.Prior) (*sweep.Snapshot, error)) (*sweep.Snapshot, error) {
	first, err := take(prior)
	if err != nil || wait == 0 {
		return first, err
	}
	if !pause(cmd.Context(), cmd.ErrOrStderr(), wait) {
		if !first.Fabric.Interrupted() {
			first.Fabric.Gaps = slices.Insert(first.Fabric.Gaps, 0, discover.Gap{Kind: discover.Interrupted})
		}
		first.Notes = append(first.Notes, fmt.Sprintf("The wait of %v was interrupted, so this is the first reading alone.", wait))
		return first, nil
	}
	prior.Add(first)
	// A cable that fails during the wait must not simply drop out of the report.
	if prior.Cabling == nil {
		prior.Cabling = first.Fabric
	}
	return take(prior)
}
