// Package ibdiag reads the ibdiagnet2.db_csv that NVIDIA's ibdiagnet leaves
// behind as a [sweep.Snapshot], and the modules in the ibdiagnet2.cables beside it.
//
// Columns are found by their names, and unknown sections are passed over. The
// keys in a dump are never decoded, and no error quotes a cell.
package ibdiag

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lazy"
	"github.com/ibsweep/ibsweep/internal/base/textfile"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/sweep"
)

// MaxBytes is the size of the largest dump that is read, after decompression.
const MaxBytes = 1024 * textfile.MB

// ErrNotDump says that a file is something else, rather than a damaged dump.
var ErrNotDump = errors.New("not an ibdiagnet2.db_csv")

// Begins reports whether head is the beginning of a dump.
func Begins(head []byte) bool {
	_, err := scan(bytes.NewReader(head), "")
	return !errors.Is(err, ErrNotDump)
}

// Load reads a dump, which is compressed if its name ends in .gz.
func Load(path string) (*sweep.Snapshot, error) { return textfile.Load(path, MaxBytes, ReadDated) }

// ReadDated is [Read] for the file at path. A dump that does not say when it was made gets the time of the file.
func ReadDated(r io.Reader, path string) (*sweep.Snapshot, error) {
	s, err := Read(r, path)
	if err != nil || !s.Time.IsZero() {
		return s, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	s.Time = info.ModTime().UTC()
	s.Notes = append(s.Notes, "The dump does not say when it was made, so the time is that of the file.")
	return s, nil
}

// Read reads a dump of at most 1024 MB. Errors begin with name and the line.
// The snapshot's Time is zero if the dump gives none.
func Read(r io.Reader, name string) (*sweep.Snapshot, error) {
	d, err := scan(r, name)
	if err != nil {
		return nil, err
	}
	s := &sweep.Snapshot{Readings: map[discover.PortID]*sweep.Reading{}, NodeReadings: map[mad.GUID]sweep.NodeReading{}}
	s.Fabric, err = d.fabric()
	if err != nil {
		return nil, err
	}
	imply(s, sweep.SectionShape)
	for _, read := range []func(*sweep.Snapshot) error{
		d.readRun, d.readCounters, d.readRises, d.readFirmware, d.readManagers, d.readPartitions, d.readTemperatures, d.readAdaptive, d.readComplaints,
	} {
		if err := read(s); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// imply lists a section that the dump has. Nobody asked for it by name, so what it lacks is no finding.
func imply(s *sweep.Snapshot, section sweep.Section) {
	s.AddSections(section)
	s.Implied = append(s.Implied, section)
}

// recordNodes lists a section that the dump has for some nodes. put adds what
// it has of n to a reading, and returns the outcome, if the section concerns n.
func recordNodes(s *sweep.Snapshot, section sweep.Section, put func(n *discover.Node, into *sweep.NodeReading) sweep.Outcome) {
	imply(s, section)
	for _, n := range s.Fabric.Nodes {
		reading := nodeReading(s, n)
		if outcome := put(n, &reading); outcome != sweep.NotAsked {
			reading.Outcomes[section], s.NodeReadings[n.GUID] = outcome, reading
		}
	}
}

func nodeReading(s *sweep.Snapshot, n *discover.Node) sweep.NodeReading {
	if reading, ok := s.NodeReadings[n.GUID]; ok {
		return reading
	}
	return sweep.NodeReading{Outcomes: sweep.Outcomes{}}
}

const notRecorded = sweep.Outcome(sweep.NotRecorded)

var versionNumber = lazy.Regexp(`\d+(\.\d+)+`)

// readRun leaves out the command line, which may hold keys.
func (d *dump) readRun(s *sweep.Snapshot) error {
	s.Origin, s.Source = sweep.FromDump, "a dump of ibdiagnet"
	s.Time = parseTime(d.timestamp)
	return d.each(runSection, nil, func(r *row) error {
		if version := versionNumber().FindString(r.text("ibdiagnetversion")); version != "" {
			s.Source = fmt.Sprintf("a dump of ibdiagnet %.16s", version)
		}
		if made := parseTime(r.text("date")); !made.IsZero() {
			s.Time = made
		}
		return nil
	})
}

// parseTime reads "2025-03-31 23:43:18 UTC +0000" by its offset, as names of zones are ambiguous.
func parseTime(text string) time.Time {
	words := strings.Fields(text)
	if len(words) < 3 {
		return time.Time{}
	}
	made, _ := time.Parse(time.DateTime+" -0700", words[0]+" "+words[1]+" "+words[len(words)-1]) // zero on failure
	return made.UTC()
}
