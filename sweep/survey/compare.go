package survey

import (
	"fmt"
	"time"

	"github.com/ibsweep/ibsweep/internal/fabric/plan"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/internal/load"
)

// A Comparison says what to compare a snapshot with, apart from the thresholds.
type Comparison struct {
	Baseline string   // a snapshot's file: what has risen since is judged
	Expect   []string // files of the cabling that should be there
	Columns  []string // the headings of a plan's two devices and ports, if they are not the usual ones
	Shape    bool     // compare similar parts of the fabric with each other
}

// compare returns prior with what the files of c say in place of its own.
func (s *Surveyor) compare(prior sweep.Prior, c Comparison, simulated bool, now time.Time) (sweep.Prior, error) {
	var err error
	if c.Baseline != "" {
		accepted := prior.Shape
		prior, err = loadBaseline(c.Baseline, simulated, now)
		if err != nil {
			return prior, err
		}
		prior.Shape = accepted
	}
	prior, err = load.Expected(prior, c.Expect, c.Columns)
	if err != nil {
		return prior, err
	}
	if prior.Cabling != nil {
		s.opts.Names.Apply(prior.Cabling)
	}
	return prior, nil
}

func loadBaseline(path string, simulated bool, now time.Time) (prior sweep.Prior, err error) {
	old, err := load.Snapshot(path)
	switch {
	case err != nil:
		return prior, err
	case old.Simulated != simulated:
		return prior, fmt.Errorf("%s cannot be the baseline: one fabric is simulated and the other real", path)
	case old.Time.After(now):
		return prior, fmt.Errorf("%s cannot be the baseline: it is from %s, which is later", path, old.Time.Format(time.RFC3339))
	case old.Origin == sweep.FromDump && health.CoverageOf(old).PortsRead == 0:
		return prior, fmt.Errorf("%s cannot be the baseline: it has no counters; to compare only the cabling, give it to --expect", path)
	}
	prior.Add(old)
	if old.Scope != sweep.LocalHost {
		prior.Cabling = old.Fabric
	}
	return prior, nil
}

// ReadPlaces reads the plans that c expects, for [Options].
func ReadPlaces(c Comparison) (*plan.Plan, error) {
	prior, err := load.Expected(sweep.Prior{}, c.Expect, c.Columns)
	return prior.Plan, err
}
