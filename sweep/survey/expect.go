package survey

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/topofile"
	"github.com/ibsweep/ibsweep/internal/base/lazy"
	"github.com/ibsweep/ibsweep/internal/base/textfile"
	"github.com/ibsweep/ibsweep/internal/fabric/plan"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// An expectation is all that the --expect files say.
type expectation struct {
	rows       plan.Plan
	topologies []*discover.Fabric
}

// expect puts the files of c in the place of any that prior was compared with.
// Remembered cabling stays beside a plan, which may cover only part of the fabric.
func expect(prior sweep.Prior, c Comparison) (sweep.Prior, error) {
	var columns plan.Columns
	switch {
	case c.Columns != nil && (len(c.Columns) != len(columns) || slices.Contains(c.Columns, "")):
		return prior, errors.New("--columns takes four headings or letters: a device and its port, and the other device and its port")
	case c.Columns != nil && c.Expect == nil:
		return prior, errors.New("--columns is about a plan, so it needs --expect")
	case len(c.Expect) == 0:
		return prior, nil
	}
	copy(columns[:], c.Columns)
	var e expectation
	for _, path := range c.Expect {
		if err := e.load(path, columns); err != nil {
			return prior, err
		}
	}
	prior.Plan = nil
	if e.rows.Cables != nil || e.rows.Incomplete != nil {
		prior.Plan = &e.rows
	}
	if e.topologies == nil && !prior.Required {
		return prior, nil
	}
	var err error
	prior.Cabling, err = joinTopologies(e.topologies)
	prior.Required = prior.Cabling != nil
	return prior, err
}

var tableSuffix = lazy.Regexp(`(?i)\.(csv|tsv|ndt|xlsx)(\.gz)?$`)

// load reads a snapshot, a dump, a plan or a topology, whichever the file holds.
func (e *expectation) load(path string, columns plan.Columns) error {
	snapshot, err := loadSnapshot(path)
	if err == nil {
		e.addTopology(snapshot.Fabric, path)
	}
	if !errors.Is(err, sweep.ErrNotJSON) {
		return err
	}
	const largestTopology = 256 * textfile.MB
	rows, planErr := textfile.Load(path, largestTopology, func(r io.Reader, name string) (*plan.Plan, error) { return plan.Read(r, name, columns) })
	if planErr == nil {
		e.rows.Add(rows)
	}
	if !errors.Is(planErr, plan.ErrNoHeader) {
		return planErr
	}
	f, err := topofile.ReadFile(path)
	isUnknown := errors.Is(err, topofile.ErrNoRecord)
	switch {
	case err == nil:
		e.addTopology(f, path)
	case columns != plan.Columns{} && (isUnknown || tableSuffix().MatchString(path)):
		return fmt.Errorf("%w; no row has all the headings of --columns, %q", planErr, columns)
	case tableSuffix().MatchString(path):
		return fmt.Errorf("%w; name the four columns with --columns", planErr)
	case isUnknown:
		return fmt.Errorf("%w If it is a plan, save it as CSV or xlsx, or name its four columns with --columns", err)
	}
	return err
}

func (e *expectation) addTopology(f *discover.Fabric, path string) {
	e.topologies = append(e.topologies, f)
	if !f.Complete() {
		e.rows.Incomplete = append(e.rows.Incomplete, smp.Printable(filepath.Base(path)))
	}
}

// joinTopologies returns nil for none, and fails if they put two cables on one port.
func joinTopologies(topologies []*discover.Fabric) (*discover.Fabric, error) {
	switch len(topologies) {
	case 0:
		return nil, nil
	case 1:
		return topologies[0], nil
	}
	var graph discover.Builder
	for _, f := range topologies {
		if err := graph.Merge(&discover.Fabric{Nodes: f.Nodes}); err != nil {
			return nil, err
		}
	}
	joined, err := graph.Fabric()
	if err == nil && !joined.Complete() {
		return nil, fmt.Errorf("the --expect files contradict each other: %s", joined.Describe(joined.Gaps[0]))
	}
	return joined, err
}
