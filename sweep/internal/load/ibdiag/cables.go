package ibdiag

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lazy"
	"github.com/ibsweep/ibsweep/internal/base/textfile"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/sweep"
)

// cables is what an ibdiagnet2.cables holds.
type cables struct {
	made    time.Time // zero if it does not say
	modules map[cablePort]*mlx.ModuleFields
}

// A cablePort has the GUID of a port, and not of its node.
type cablePort struct {
	guid   mad.GUID
	number mad.PortNum
}

type cableScanner struct {
	cables
	name string

	port   cablePort
	record *record // of that port, or nil before the first
	last   int     // the line's number

	awaitEnd bool // the comments at the top are of a version that ends the file with another
	foreign  int  // the first line that belongs to no record
	err      error
}

var (
	portLine    = lazy.Regexp(`(?i)^Port\s*=`)
	portHeading = lazy.Regexp(`(?i)^Port\s*=\s*(\d+)\s+Lid\s*=\s*\S+\s+GUID\s*=\s*0x([0-9a-f]+)(\s|$)`)
)

// readCables reads an ibdiagnet2.cables. Errors begin with name and the line.
func readCables(r io.Reader, name string) (*cables, error) {
	s := &cableScanner{name: name, cables: cables{modules: map[cablePort]*mlx.ModuleFields{}}}
	if err := textfile.EachLine(r, name, MaxBytes, s.add); err != nil {
		return nil, err
	}
	s.endRecord()
	switch {
	case s.awaitEnd:
		return nil, fmt.Errorf("%s:%d: the file ends before its line \"File closed\"; is it cut short?", name, s.last)
	case s.record == nil && s.foreign != 0:
		return nil, fmt.Errorf("%s:%d: no record begins with Port=; is this an ibdiagnet2.cables?", name, s.foreign)
	}
	return &s.cables, s.err
}

func (s *cableScanner) add(number int, text string) error {
	s.last, text = number, strings.Join(strings.Fields(text), " ")
	key, value, _ := strings.Cut(text, ":")
	switch field := columnOf(key); {
	case portLine().MatchString(text):
		return s.beginRecord(text)
	case field == "#runningtimestamp":
		s.made = parseTime(value)
	case field == "#filecreatedat", field == "#fileclosedat":
		s.awaitEnd = field == "#filecreatedat"
	case strings.Trim(text, "-") == "" || text[0] == '#':
	case s.record != nil:
		return s.record.add(field, strings.TrimSpace(key), line{number, strings.TrimSpace(value)})
	case s.foreign == 0:
		s.foreign = number
	}
	return nil
}

func (s *cableScanner) beginRecord(heading string) error {
	s.endRecord()
	match := portHeading().FindStringSubmatch(heading)
	if match == nil {
		return errors.New("a record should begin like Port=1 Lid=0x0001 GUID=0x0002c90300000001")
	}
	number, numberErr := strconv.ParseUint(match[1], 10, 8)
	guid, guidErr := strconv.ParseUint(match[2], 16, 64)
	s.port, s.record = cablePort{mad.GUID(guid), mad.PortNum(number)}, &record{fields: map[column]field{}}
	switch _, listed := s.modules[s.port]; {
	case numberErr != nil || guidErr != nil:
		return errors.New("the port's number or GUID is too large")
	case listed:
		return fmt.Errorf("port %d of %v is listed twice", number, s.port.guid)
	case len(s.modules) == discover.MaxPorts:
		return discover.ErrTooLarge
	}
	return nil
}

// endRecord keeps the first fault for later, since it is on an earlier line than the one being read.
func (s *cableScanner) endRecord() {
	if s.record == nil {
		return
	}
	s.modules[s.port] = s.record.module()
	if bad := s.record.bad; bad != nil && s.err == nil {
		s.err = fmt.Errorf("%s:%d: %s is not a number of %s", s.name, bad.number, bad.name, s.record.badUnit)
	}
}

// sameRun is how far apart the times in the files of one run may be.
const sameRun = time.Minute

// addTo gives the ports of s their modules.
func (c *cables) addTo(s *sweep.Snapshot) {
	unplaced := maps.Clone(c.modules)
	maps.DeleteFunc(unplaced, func(_ cablePort, m *mlx.ModuleFields) bool { return m == nil })
	listed, placed := len(unplaced), map[*discover.Port]*mlx.ModuleFields{}
	for _, n := range s.Fabric.Nodes {
		var serials []string
		for _, p := range n.Ports {
			at := cablePort{p.Addressed().GUID, p.Number}
			m := c.modules[at]
			if m == nil || s.Reading(p) == nil {
				continue
			}
			// ibdiagnet shows a module's first four lanes for each port that it serves.
			if m.Serial != "" && slices.Contains(serials, m.Serial) {
				m.RxPower, m.TxPower, m.Bias, m.Slots = mlx.Gauge{}, mlx.Gauge{}, mlx.Gauge{}, nil
			}
			serials, placed[p] = append(serials, m.Serial), m
			delete(unplaced, at)
		}
	}
	if listed == 0 {
		s.Notes = append(s.Notes, "The cables file lists no module.")
	} else if len(unplaced) > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("The cables file lists modules in %s, of which %d have no link in the dump and were not judged.",
			words.Count(listed, "port", "ports"), len(unplaced)))
	}
	if len(placed) == 0 {
		return
	}
	imply(s, sweep.SectionPHY)
	s.Partial = append(s.Partial, sweep.SectionPHY)
	for id, r := range s.Readings {
		r.Sections = sweep.Outcomes{sweep.SectionPHY: notRecorded}
		if m := placed[s.Fabric.Port(id)]; m != nil {
			r.PHY, r.Sections[sweep.SectionPHY] = &mlx.Physical{Module: m.Pack()}, sweep.WasRead
		}
	}
	s.Notes = append(s.Notes, "The modules were checked, but no bit error rates.")
	switch {
	case c.made.IsZero():
		s.Notes = append(s.Notes, "The cables file does not say when it was made, so its modules may not be those of the dump.")
	case s.Time.Sub(c.made).Abs() > sameRun:
		apart, when := s.Time.Sub(c.made).Abs(), "before"
		if day := 24 * time.Hour; apart > 3*day {
			apart = apart.Truncate(day) // as people count them
		}
		if c.made.After(s.Time) {
			when = "after"
		}
		s.Notes = append(s.Notes, fmt.Sprintf("The modules were read in another run, at %s, %s %s the dump. Some may have been changed in between.",
			c.made.Format("2006-01-02 15:04 UTC"), words.Roughly(apart), when))
	}
}
