package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/atomicfile"
	"github.com/ibsweep/ibsweep/internal/base/textfile"
	"github.com/ibsweep/ibsweep/internal/fabric/cabling"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/internal/ledger"
)

const (
	findingsVersion = 1
	maxFindings     = 1024 * textfile.MB

	keepFor = 180 * day // what is never seen again is forgotten after this
)

// A folder is the baselines, the cabling and the open findings of the runs of one [Role].
type folder struct {
	path   string         // empty if it is kept only in memory
	read   [2]fs.FileInfo // the two files' metadata when they were read, if they exist
	damage error          // why the files could not be read; they are then never written

	prior   sweep.Prior // without the cabling
	cabling cabling.Remembered
	open    ledger.Ledger

	// erased sums the values that its runs have found cleared since the last whole sweep.
	erased samplesByPort

	// unrecorded has the samples since which increases are missing from the history, after a failed write.
	unrecorded samplesByPort

	// In the full sweeps' folder, revision counts the sweeps. In other folders it is
	// the full sweep's revision that their findings and cabling started from.
	revision int
	swept    time.Time // when its last run read the fabric
}

type findingsJSON struct {
	Schema   int            `json:"schema"`
	Revision int            `json:"revision,omitempty"`
	Swept    time.Time      `json:"swept,omitzero"`
	Open     []ledger.Entry `json:"open"`
	Gone     []goneJSON     `json:"gone"`

	Erased     []sampleJSON `json:"witnessed,omitempty"`
	Unrecorded []sampleJSON `json:"unrecorded,omitempty"`
}

type samplesByPort map[discover.PortID]sweep.Sample

type sampleJSON struct {
	discover.PortID
	sweep.Sample
}

func (samples samplesByPort) list() (list []sampleJSON) {
	for _, id := range slices.SortedFunc(maps.Keys(samples), discover.PortID.Compare) {
		list = append(list, sampleJSON{id, samples[id]})
	}
	return list
}

func (samples samplesByPort) add(list []sampleJSON) {
	for _, s := range list {
		samples[s.PortID] = s.Sample
	}
}

type goneJSON struct {
	discover.PortID
	Since time.Time `json:"since"`
}

// loadFolder needs no lock, and treats a missing file as empty. If a file is
// damaged, it returns an empty folder with damage set.
func loadFolder(path string) *folder {
	f := newFolder(path)
	if path == "" {
		return f
	}
	f.read = f.files()
	var baselineErr error
	f.prior, baselineErr = sweep.LoadPrior(filepath.Join(path, baselineFile))
	for _, err := range []error{baselineErr, f.loadFindings()} {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			damaged := newFolder(path)
			damaged.read = f.read
			damaged.damage = fmt.Errorf("the state cannot be read, and was left as it is: %w; restore that file, or move it away to start afresh", err)
			return damaged
		}
	}
	f.cabling.Fabric, f.prior.Cabling = f.prior.Cabling, nil
	f.cabling.Shape, f.prior.Shape = f.prior.Shape, nil
	return f
}

func newFolder(path string) *folder {
	f := &folder{path: path, open: ledger.Ledger{}, erased: samplesByPort{}, unrecorded: samplesByPort{}}
	f.cabling.Gone = map[discover.PortID]time.Time{}
	return f
}

func (f *folder) files() (infos [2]fs.FileInfo) {
	for i, name := range []string{baselineFile, findingsFile} {
		infos[i], _ = os.Stat(filepath.Join(f.path, name)) // Reading it says what is wrong.
	}
	return infos
}

// outdated reports whether another run has replaced f's files since they were read.
func (f *folder) outdated() bool {
	if f.path == "" {
		return false
	}
	now := f.files()
	return !slices.EqualFunc(f.read[:], now[:], func(a, b fs.FileInfo) bool {
		if a == nil || b == nil {
			return a == b
		}
		return os.SameFile(a, b) && a.ModTime().Equal(b.ModTime()) && a.Size() == b.Size()
	})
}

func (f *folder) loadFindings() error {
	path := filepath.Join(f.path, findingsFile)
	data, err := textfile.Load(path, maxFindings, func(r io.Reader, name string) ([]byte, error) { return textfile.ReadAll(r, name, maxFindings) })
	if err != nil {
		return err
	}
	if err := f.decodeFindings(data); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (f *folder) decodeFindings(data []byte) error {
	var file findingsJSON
	if err := json.Unmarshal(data, &file); err != nil {
		return err
	}
	if file.Schema < 1 || file.Schema > findingsVersion {
		return fmt.Errorf("this ibsweep does not know format version %d", file.Schema)
	}
	// The first release counted no revisions, and did not say what cabling was held against.
	firstRelease := file.Swept.IsZero() && file.Revision == 0
	f.revision, f.swept = file.Revision, file.Swept
	if firstRelease {
		f.revision = 1
	}
	for _, entry := range file.Open {
		if firstRelease {
			entry.Finding.Expected = strings.Contains(entry.Finding.Action+entry.Finding.Cause, "--expect")
		}
		restore(&entry.Finding)
		f.open[entry.Finding.ID()] = entry
	}
	for _, link := range file.Gone {
		f.cabling.Gone[link.PortID] = link.Since
	}
	f.erased.add(file.Erased)
	f.unrecorded.add(file.Unrecorded)
	return nil
}

// update changes the folder on disk, starting from what other runs have saved by now.
func (f *folder) update(timeout time.Duration, change func(current *folder)) error {
	held, err := lock(f.path, writeLock, timeout)
	if err != nil {
		return err
	}
	defer held.Close()
	current := f.clone()
	if f.outdated() {
		current = loadFolder(f.path)
	}
	if current.damage != nil {
		return current.damage
	}
	change(current)
	if err := current.write(); err != nil {
		return err
	}
	current.read = current.files()
	*f = *current
	return nil
}

// clone returns a folder that can be changed while snapshots share f's baselines.
func (f *folder) clone() *folder {
	c := *f
	c.open = maps.Clone(f.open)
	c.erased, c.unrecorded = maps.Clone(f.erased), maps.Clone(f.unrecorded)
	c.prior.Samples, c.prior.Past = maps.Clone(f.prior.Samples), maps.Clone(f.prior.Past)
	return &c
}

// write saves the findings first. After a kill between the two files, old
// baselines give the same findings again, whereas new baselines would lose them.
func (f *folder) write() error {
	file := findingsJSON{Schema: findingsVersion, Revision: f.revision, Swept: f.swept, Open: append([]ledger.Entry{}, f.open.Sorted()...), Gone: []goneJSON{}}
	file.Erased, file.Unrecorded = f.erased.list(), f.unrecorded.list()
	for _, id := range slices.SortedFunc(maps.Keys(f.cabling.Gone), discover.PortID.Compare) {
		file.Gone = append(file.Gone, goneJSON{id, f.cabling.Gone[id]})
	}
	path := filepath.Join(f.path, findingsFile)
	if err := atomicfile.Replace(path, func(w io.Writer) error { return json.NewEncoder(w).Encode(file) }); err != nil {
		return fmt.Errorf("cannot save %s: %w", path, err)
	}
	prior := f.prior
	prior.Cabling, prior.Shape = f.cabling.Fabric, f.cabling.Shape
	if err := prior.Save(filepath.Join(f.path, baselineFile)); err != nil {
		return err
	}
	return syncDir(f.path)
}

// forgetUnseen drops the ports that no run has read for half a year. It also
// checks the time of the previous run, so that a single clock jump drops nothing.
func (f *folder) forgetUnseen(now time.Time) {
	stale := func(seen time.Time) bool { return now.Sub(seen) > keepFor && f.swept.Sub(seen) > keepFor }
	for id, samples := range f.prior.Samples {
		if len(samples) == 0 || stale(newest(samples)) {
			delete(f.prior.Samples, id)
			delete(f.prior.Past, id)
		}
	}
	maps.DeleteFunc(f.open, func(_ health.FindingID, entry ledger.Entry) bool { return stale(entry.LastSeen) })
}

// newest returns the time of the last of samples, or zero.
func newest(samples []sweep.Sample) time.Time {
	if len(samples) == 0 {
		return time.Time{}
	}
	return samples[len(samples)-1].Time
}
