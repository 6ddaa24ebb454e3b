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
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

const (
	findingsVersion = 1
	maxFindings     = 1024 * textfile.MB

	baselineAge = time.Hour
	keepFor     = 180 * day // what is never seen again is forgotten after this
)

// A ledger is the baselines, cabling and open findings in one folder. Whole
// sweeps have one, and all other runs share another.
type ledger struct {
	folder string
	read   [2]fs.FileInfo // the two files as they were when they were read, if they exist

	prior   sweep.Prior
	open    map[health.FindingID]openFinding
	foreign []json.RawMessage             // open findings of a later release, kept as they are
	gone    map[discover.PortID]time.Time // remembered links, by their lower end, and since when

	// witnessed sums the values that guests have found erased since the last whole sweep.
	witnessed samplesByPort

	// unrecorded has the readings from which the history lacks the increases, since it could not be written.
	unrecorded samplesByPort

	// In the sweeps' ledger, revision counts the whole sweeps. In the
	// guests', it is the one of those that its findings and cabling started from.
	revision int
	swept    time.Time // when the last run that was saved here read the fabric
}

type findingsJSON struct {
	Schema   int               `json:"schema"`
	Revision int               `json:"revision,omitempty"`
	Swept    time.Time         `json:"swept,omitzero"`
	Open     []json.RawMessage `json:"open"`
	Gone     []goneJSON        `json:"gone"`

	Witnessed  []sampleJSON `json:"witnessed,omitempty"`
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

// loadLedger needs no lock, and a missing file is an empty one. A damaged file
// is an error, and is left as it is.
func loadLedger(folder string) (*ledger, error) {
	l := &ledger{folder: folder, open: map[health.FindingID]openFinding{}, gone: map[discover.PortID]time.Time{}}
	l.witnessed, l.unrecorded = samplesByPort{}, samplesByPort{}
	l.read = l.files()
	var baselineErr error
	l.prior, baselineErr = sweep.LoadPrior(filepath.Join(folder, baselineFile))
	for _, err := range []error{baselineErr, l.loadFindings()} {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("the state cannot be read, and was left as it is: %w; restore that file, or move it away to start afresh", err)
		}
	}
	l.prior.MinAge = baselineAge
	return l, nil
}

func (l *ledger) files() (infos [2]fs.FileInfo) {
	for i, name := range []string{baselineFile, findingsFile} {
		infos[i], _ = os.Stat(filepath.Join(l.folder, name)) // Reading it says what is wrong.
	}
	return infos
}

// outdated reports whether another run has replaced l's files since they were read.
func (l *ledger) outdated() bool {
	now := l.files()
	return !slices.EqualFunc(l.read[:], now[:], func(a, b fs.FileInfo) bool {
		if a == nil || b == nil {
			return a == b
		}
		return os.SameFile(a, b) && a.ModTime().Equal(b.ModTime()) && a.Size() == b.Size()
	})
}

func (l *ledger) loadFindings() error {
	path := filepath.Join(l.folder, findingsFile)
	data, err := textfile.Load(path, maxFindings, func(r io.Reader, name string) ([]byte, error) { return textfile.ReadAll(r, name, maxFindings) })
	if err != nil {
		return err
	}
	if err := l.decodeFindings(data); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (l *ledger) decodeFindings(data []byte) error {
	var file findingsJSON
	if err := json.Unmarshal(data, &file); err != nil {
		return err
	}
	if file.Schema < 1 || file.Schema > findingsVersion {
		return fmt.Errorf("this ibsweep does not know format version %d", file.Schema)
	}
	// The first release counted no revisions, and did not say what cabling was held against.
	firstRelease := file.Swept.IsZero() && file.Revision == 0
	l.revision, l.swept = file.Revision, file.Swept
	if firstRelease {
		l.revision = 1
	}
	for _, text := range file.Open {
		o, known, err := decodeFinding(text)
		switch {
		case err != nil:
			return err
		case !known:
			l.foreign = append(l.foreign, text)
			continue
		case firstRelease:
			o.Finding.Expected = strings.Contains(o.Finding.Action+o.Finding.Cause, "--expect")
		}
		l.open[o.Finding.ID()] = o
	}
	for _, link := range file.Gone {
		l.gone[link.PortID] = link.Since
	}
	l.witnessed.add(file.Witnessed)
	l.unrecorded.add(file.Unrecorded)
	return nil
}

// update changes the ledger on disk, as other runs have left it by now.
func (l *ledger) update(patience time.Duration, change func(*ledger)) error {
	held, err := lock(l.folder, writeLock, patience)
	if err != nil {
		return err
	}
	defer held.Close()
	current := l.clone()
	if l.outdated() {
		current, err = loadLedger(l.folder)
		if err != nil {
			return err
		}
	}
	change(current)
	return current.write()
}

// clone returns a ledger that can be changed while snapshots share l's baselines.
func (l *ledger) clone() *ledger {
	c := *l
	c.open, c.gone = maps.Clone(l.open), maps.Clone(l.gone)
	c.witnessed, c.unrecorded = maps.Clone(l.witnessed), maps.Clone(l.unrecorded)
	c.prior.Samples, c.prior.Past = maps.Clone(l.prior.Samples), maps.Clone(l.prior.Past)
	return &c
}

// write puts the findings first: after a kill between the two files, the old
// baselines find the same again, whereas new ones would lose it.
func (l *ledger) write() error {
	file := findingsJSON{Schema: findingsVersion, Revision: l.revision, Swept: l.swept, Open: []json.RawMessage{}, Gone: []goneJSON{}}
	file.Witnessed, file.Unrecorded = l.witnessed.list(), l.unrecorded.list()
	for _, o := range inOrder(l.open) {
		text, err := json.Marshal(o)
		if err != nil {
			return err
		}
		file.Open = append(file.Open, text)
	}
	file.Open = append(file.Open, l.foreign...)
	for _, id := range slices.SortedFunc(maps.Keys(l.gone), discover.PortID.Compare) {
		file.Gone = append(file.Gone, goneJSON{id, l.gone[id]})
	}
	path := filepath.Join(l.folder, findingsFile)
	if err := atomicfile.Replace(path, func(w io.Writer) error { return json.NewEncoder(w).Encode(file) }); err != nil {
		return fmt.Errorf("cannot save %s: %w", path, err)
	}
	if err := l.prior.Save(filepath.Join(l.folder, baselineFile)); err != nil {
		return err
	}
	return syncDir(l.folder)
}

// forgetUnseen drops the ports that no run has read for half a year. It goes by
// the time of the run before too, so that one leap of the clock costs nothing.
func (l *ledger) forgetUnseen(now time.Time) {
	stale := func(seen time.Time) bool { return now.Sub(seen) > keepFor && l.swept.Sub(seen) > keepFor }
	for id, samples := range l.prior.Samples {
		if len(samples) == 0 || stale(newest(samples)) {
			delete(l.prior.Samples, id)
			delete(l.prior.Past, id)
		}
	}
	maps.DeleteFunc(l.open, func(_ health.FindingID, o openFinding) bool { return stale(o.LastSeen) })
}

// newest returns the time of the last of samples, or zero.
func newest(samples []sweep.Sample) time.Time {
	if len(samples) == 0 {
		return time.Time{}
	}
	return samples[len(samples)-1].Time
}
