// Package load reads the files that a run is given: snapshots, dumps of
// ibdiagnet, topologies and cabling plans.
package load

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/topofile"
	"github.com/ibsweep/ibsweep/internal/base/lazy"
	"github.com/ibsweep/ibsweep/internal/fabric/plan"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/internal/load/ibdiag"
	"github.com/ibsweep/ibsweep/sweep/internal/load/planfile"
)

// ToJudge reads all that can be judged: what [Snapshot] does, with the modules in ibdiagnet's folder, or a topology.
func ToJudge(path string) (*sweep.Snapshot, error) {
	if isFolder(path) {
		return ibdiag.LoadFolder(path)
	}
	in, err := open(path, planfile.Columns{})
	if err != nil {
		return nil, err
	}
	defer in.Close()
	if in.format == snapshotFormat || in.format == dumpFormat {
		return in.snapshot()
	}
	f, err := topofile.Read(in, path)
	switch {
	case errors.Is(err, topofile.ErrNoRecord):
		return nil, fmt.Errorf("%w, nor a topology", in.notSnapshot())
	case err != nil:
		return nil, err
	}
	return snapshotOf(f, path)
}

// snapshotOf gives each cable end of a topology a reading without values, which is what makes a snapshot about it.
func snapshotOf(f *discover.Fabric, path string) (*sweep.Snapshot, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	shape := []sweep.Section{sweep.SectionShape}
	s := &sweep.Snapshot{Time: info.ModTime().UTC(), Fabric: f, Readings: map[discover.PortID]*sweep.Reading{}, Run: sweep.Run{
		Origin: sweep.FromTopology, Source: "a topology file", Sections: shape, Implied: slices.Clone(shape),
		Notes: []string{"A topology file has no counters, so this says nothing of the cables' health. The time is that of the file."},
	}}
	for p := range f.Ports() {
		if p.Cabled() {
			s.Readings[p.ID()] = &sweep.Reading{Unread: sweep.NotRecorded}
		}
	}
	if len(s.Readings) == 0 {
		return nil, fmt.Errorf("%s: the topology has no cable to judge", path)
	}
	return s, nil
}

// Snapshot reads what --save wrote, or a dump of ibdiagnet, which may be given by its folder.
func Snapshot(path string) (*sweep.Snapshot, error) {
	in, err := open(path, planfile.Columns{})
	if err != nil {
		return nil, err
	}
	defer in.Close()
	return in.snapshot()
}

// An expectation is all that the --expect files say.
type expectation struct {
	rows       plan.Plan
	topologies []*discover.Fabric
}

// Expected returns prior with its expected cabling replaced by that of the files at paths.
// columns are the headings of a plan's devices and ports, or nil for the usual ones.
// Remembered cabling is kept beside a plan, which may cover only part of the fabric.
func Expected(prior sweep.Prior, paths, columns []string) (sweep.Prior, error) {
	var named planfile.Columns
	switch {
	case columns != nil && (len(columns) != len(named) || slices.Contains(columns, "")):
		return prior, errors.New("--columns takes four headings or letters: a device and its port, and the other device and its port")
	case columns != nil && paths == nil:
		return prior, errors.New("--columns describes a plan's columns, so it needs --expect")
	case len(paths) == 0:
		return prior, nil
	}
	copy(named[:], columns)
	var e expectation
	for _, path := range paths {
		if err := e.load(path, named); err != nil {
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

// load reads a snapshot, a dump, a plan or a topology, whichever the file holds.
func (e *expectation) load(path string, columns planfile.Columns) error {
	in, err := open(path, columns)
	if err != nil {
		return err
	}
	defer in.Close()
	switch in.format {
	case planFormat:
		rows, err := planfile.Read(in, path, columns)
		if err != nil {
			return err
		}
		e.rows.Add(rows)
	case otherFormat:
		f, err := topofile.Read(in, path)
		if err != nil {
			return in.explain(err, columns)
		}
		e.addTopology(f, path)
	default:
		snapshot, err := in.snapshot()
		if err != nil {
			return err
		}
		e.addTopology(snapshot.Fabric, path)
	}
	return nil
}

var tableSuffix = lazy.Regexp(`(?i)\.(csv|tsv|ndt|xlsx)(\.gz)?$`)

// explain words the failure to read a topology for a file that may be meant as a plan.
func (in input) explain(err error, columns planfile.Columns) error {
	isUnknown, isTable := errors.Is(err, topofile.ErrNoRecord), tableSuffix().MatchString(in.path)
	switch {
	case isUnknown && !in.isText:
		return fmt.Errorf("%s:1: the text cannot be decoded; save the file as UTF-8", in.path)
	case !in.isText || !isUnknown && !isTable:
		return err
	case columns != planfile.Columns{}:
		return fmt.Errorf("%s: %w; no row has all the headings of --columns, %q", in.path, planfile.ErrNoHeader, columns)
	case isTable:
		return fmt.Errorf("%s: %w; name the four columns with --columns", in.path, planfile.ErrNoHeader)
	}
	return fmt.Errorf("%w If it is a plan, save it as CSV or xlsx, or name its four columns with --columns", err)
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
