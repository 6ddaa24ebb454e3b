package ibdiag

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/textfile"
)

// A sectionName is what follows START_ and END_.
type sectionName string

const (
	runSection      sectionName = "RUN_INFO"
	nodeSection     sectionName = "NODES"
	portSection     sectionName = "PORTS"
	linkSection     sectionName = "LINKS"
	switchSection   sectionName = "SWITCHES"
	labelSection    sectionName = "PORT_HIERARCHY_INFO"
	counterSection  sectionName = "PM_INFO"
	firmwareSection sectionName = "NODES_INFO"
	indexSection    sectionName = "INDEX_TABLE"

	riseSection        sectionName = "PM_DELTA"
	stageSection       sectionName = "STAGE_PERF_INFO"
	managerSection     sectionName = "SM_INFO"
	partitionSection   sectionName = "PKEY"
	temperatureSection sectionName = "TEMP_SENSING"
	adaptiveSection    sectionName = "AR_INFO"
	vendorPortSection  sectionName = "EXTENDED_PORT_INFO"
	forwardedSection   sectionName = "HBF_PORT_COUNTERS"
)

// ibdiagnet lists what it has found in a section for each of its checks.
func (name sectionName) listsErrors() bool   { return strings.HasPrefix(string(name), "ERRORS_") }
func (name sectionName) listsWarnings() bool { return strings.HasPrefix(string(name), "WARNINGS_") }

var (
	neededSections   = []sectionName{nodeSection, portSection, linkSection}
	optionalSections = []sectionName{
		runSection, switchSection, labelSection, counterSection, firmwareSection, riseSection, stageSection,
		managerSection, partitionSection, temperatureSection, adaptiveSection, vendorPortSection, forwardedSection,
	}
)

// maxRows is the most in a section. A port has a row for each of its P_Keys, and for each of its errors.
const maxRows = 4 * discover.MaxPorts

// maxPreamble is how many lines may come before the first section of a dump.
const maxPreamble = 200

// A dump is the lines of the sections that are of use.
type dump struct {
	name       string
	sections   map[sectionName][]line // each begins with its header
	verdicts   []verdict
	timestamp  string // from the comments at the top
	incomplete bool   // ibdiagnet's own discovery reported errors
}

// A verdict is a section of errors or of warnings. One name may come more than once.
type verdict struct {
	name  sectionName
	lines []line // beginning with the header
}

type line struct {
	number int
	text   string
}

type scanner struct {
	dump
	last       int         // the line's number
	started    bool        // a section has been seen
	open       sectionName // or "" between sections
	openedAt   int
	openLines  int
	awaitIndex bool // the first line announced the last section
}

func scan(r io.Reader, name string) (*dump, error) {
	s := &scanner{dump: dump{name: name, sections: map[sectionName][]line{}}}
	err := textfile.EachLine(r, name, MaxBytes, s.add)
	switch {
	case !s.started && !s.awaitIndex:
		return nil, fmt.Errorf("%s: %w", name, ErrNotDump)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fmt.Errorf("%w; is the file cut short?", err)
	case err != nil:
		return nil, err
	}
	if err := s.checkWhole(); err != nil {
		return nil, fmt.Errorf("%s:%d: %w", name, s.last, err)
	}
	return &s.dump, nil
}

func (s *scanner) add(number int, text string) error {
	s.last = number
	text = strings.TrimSpace(text)
	// A spreadsheet pads each line with commas.
	bare := strings.TrimRight(text, ", ")
	begun, begins := marker(bare, "START_")
	ended, ends := marker(bare, "END_")
	switch {
	case begins:
		return s.begin(begun)
	case !s.started:
		return s.addPreamble(bare)
	case ends && ended != s.open:
		return fmt.Errorf("END_%s has no START_%[1]s before it; is the file cut short?", ended)
	case ends:
		s.open = ""
	case s.open != "" && bare != "" && bare[0] != '#':
		return s.addRow(text)
	}
	return nil
}

// marker returns the section that a line such as START_NODES names.
func marker(text, prefix string) (sectionName, bool) {
	const longest = 100
	text = strings.Trim(text, `"`)
	if len(text) <= len(prefix) || len(text) > longest || !strings.EqualFold(text[:len(prefix)], prefix) {
		return "", false
	}
	name := strings.ToUpper(text[len(prefix):])
	if strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-/.() ") != "" {
		return "", false
	}
	return sectionName(name), true
}

func (s *scanner) addPreamble(text string) error {
	if s.last > maxPreamble {
		return errors.New("no section has begun")
	}
	if strings.HasPrefix(text, "# INDEX_TABLE") {
		s.awaitIndex = true
	}
	if rest, ok := strings.CutPrefix(text, "# Running timestamp"); ok {
		s.timestamp = strings.TrimLeft(rest, " :")
	}
	return nil
}

func (s *scanner) begin(name sectionName) error {
	if s.open != "" {
		return fmt.Errorf("section %s, from line %d, has no end; is part of the file missing?", s.open, s.openedAt)
	}
	if _, seen := s.sections[name]; seen {
		return fmt.Errorf("a second %s section; is this more than one dump, or cut short?", name)
	}
	if slices.Contains(neededSections, name) || slices.Contains(optionalSections, name) {
		s.sections[name] = nil
	}
	if name.listsErrors() || name.listsWarnings() {
		s.verdicts = append(s.verdicts, verdict{name: name})
	}
	s.started = true
	s.open, s.openedAt, s.openLines = name, s.last, 0
	s.awaitIndex = s.awaitIndex && name != indexSection
	return nil
}

func (s *scanner) addRow(text string) error {
	s.openLines++
	lines, wanted := s.sections[s.open]
	switch {
	case !wanted && !s.open.listsErrors() && !s.open.listsWarnings():
	case s.openLines > maxRows:
		return discover.ErrTooLarge
	case !wanted:
		s.incomplete = s.incomplete || s.openLines == 2 && listsDiscoveryErrors(s.open)
		last := &s.verdicts[len(s.verdicts)-1]
		last.lines = append(last.lines, line{s.last, text})
	default:
		s.sections[s.open] = append(lines, line{s.last, text})
	}
	return nil
}

func listsDiscoveryErrors(name sectionName) bool {
	subject, ok := strings.CutPrefix(string(name), "ERRORS_")
	return ok && (strings.Contains(subject, "DISCOVER") || strings.Contains(subject, "DUPLICATED_GUID"))
}

func (s *scanner) checkWhole() error {
	if s.open != "" {
		return fmt.Errorf("the file ends inside section %s, from line %d; is it cut short?", s.open, s.openedAt)
	}
	if s.awaitIndex {
		return errors.New("the file ends before the index that its first line announces; is it cut short?")
	}
	for _, name := range neededSections {
		if _, ok := s.sections[name]; !ok {
			return fmt.Errorf("the file ends without a %s section; is it cut short?", name)
		}
	}
	return nil
}
