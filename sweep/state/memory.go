package state

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/sweep"
)

const (
	baselineFile = "baseline.json.gz"
	findingsFile = "findings.json"

	findingsVersion = 1

	baselineAge = time.Hour
	day         = 24 * time.Hour
	goneFor     = 7 * day   // a lost cable is reported this long
	keepFor     = 180 * day // a port that is never read again is forgotten after this
)

// Memory is what earlier runs have left.
type Memory struct {
	Prior sweep.Prior
	open  []openFinding
	gone  map[discover.PortID]time.Time // remembered links, by their lower end, and since when
}

type findingsJSON struct {
	Schema int           `json:"schema"`
	Open   []openFinding `json:"open"`
	Gone   []goneJSON    `json:"gone"`
}

type goneJSON struct {
	discover.PortID
	Since time.Time `json:"since"`
}

// Load reads the directory at path as of now. It needs no lock, and a missing
// file is an empty one. A damaged file is an error, and is left as it is.
func Load(path string, now time.Time) (*Memory, error) {
	m := &Memory{gone: map[discover.PortID]time.Time{}}
	var err error
	if m.Prior, err = sweep.LoadPrior(filepath.Join(path, baselineFile)); err == nil || errors.Is(err, fs.ErrNotExist) {
		err = m.loadFindings(filepath.Join(path, findingsFile))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the state cannot be read, and was left as it is: %w; restore that file, or move it away to start afresh", err)
	}
	m.Prior.MinAge = baselineAge
	maps.DeleteFunc(m.Prior.Samples, func(_ discover.PortID, samples []sweep.Sample) bool {
		return len(samples) == 0 || now.Sub(samples[len(samples)-1].Time) > keepFor
	})
	m.expireCabling(now)
	return m, nil
}

func (m *Memory) loadFindings(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var file findingsJSON
	if err := json.Unmarshal(data, &file); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if file.Schema < 1 || file.Schema > findingsVersion {
		return fmt.Errorf("%s: this ibsweep does not know format version %d", path, file.Schema)
	}
	m.open = file.Open
	for _, link := range file.Gone {
		m.gone[link.PortID] = link.Since
	}
	return nil
}

// Learn adds the readings and the cabling of s. It changes the Prior that s may share.
func (m *Memory) Learn(s *sweep.Snapshot) {
	m.Prior.Add(s)
	if s.Scope != sweep.LocalHost {
		m.learnCabling(s.Fabric, s.Time)
	}
}

// Save writes m.
func (d *Dir) Save(m *Memory) error {
	file := findingsJSON{findingsVersion, append([]openFinding{}, m.open...), []goneJSON{}}
	if m.Prior.Cabling != nil {
		for p := range m.Prior.Cabling.Links() {
			if since, gone := m.gone[p.ID()]; gone {
				file.Gone = append(file.Gone, goneJSON{p.ID(), since})
			}
		}
	}
	data, err := json.Marshal(file)
	if err != nil {
		return err
	}
	path := filepath.Join(d.path, findingsFile)
	if err := renameio.WriteFile(path, data, 0o644, renameio.WithTempDir(d.path)); err != nil {
		return fmt.Errorf("cannot save %s: %w", path, err)
	}
	if err := m.Prior.Save(filepath.Join(d.path, baselineFile)); err != nil {
		return err
	}
	return syncDir(d.path)
}
