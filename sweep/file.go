package sweep

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/textfile"
	"github.com/ibsweep/ibsweep/mad/pma"
)

// A file gets a later version only if an older release could misread it. Every
// version must still load: testdata keeps a sample of each.
const (
	firstVersion  = 1
	latestVersion = 3 // 2 added several subnets, and 3 the readings of nodes
)

const (
	kindSnapshot = "snapshot"
	kindPrior    = "baseline"

	maxSubnets = 256
)

// Save writes s to path as versioned JSON, compressed if the name ends in .gz.
// The file is replaced atomically. It holds no key and no directed route.
func (s *Snapshot) Save(path string) error {
	return saveDocument(path, func(w *documentWriter) {
		w.field("schema", latestVersion)
		w.field("kind", kindSnapshot)
		s.writeObserved(w)
		writeList(w, "sought", slices.Values(s.Sought))
		writeList(w, "remarks", slices.Values(s.Remarks))
		s.Prior.write(w, maps.Keys(s.Readings))
	})
}

func (s *Snapshot) writeObserved(w *documentWriter) {
	w.field("time", s.Time)
	w.field("simulated", s.Simulated)
	w.field("run", s.Run)
	if s.Subnets != nil {
		writeObjects(w, "subnets", s.Subnets, (*Snapshot).writeObserved)
		return
	}
	if s.Fabric.Start != nil {
		w.field("start", s.Fabric.Start.ID())
	}
	writeList(w, "gaps", slices.Values(s.Fabric.Gaps))
	writeList(w, "nodes", encodeNodes(s.Fabric, s))
	s.Meters.write(w, "meters")
}

// Load reads a snapshot that any release has saved. Errors begin with the path.
func Load(path string) (*Snapshot, error) { return textfile.Load(path, MaxFileBytes, Decode) }

// Decode is [Load] for a stream. Errors begin with name.
func Decode(r io.Reader, name string) (*Snapshot, error) { return decode(r, name, kindSnapshot) }

type fileDecoder struct {
	Snapshot
	wantKind, kind string
	schema         int
	start          discover.PortID
	gaps           []discover.Gap
	nodes          *graphDecoder
}

func decode(r io.Reader, name, kind string) (*Snapshot, error) {
	d := &fileDecoder{wantKind: kind}
	if err := readDocument(r, name, d.field); err != nil {
		return nil, err
	}
	if d.schema < firstVersion || d.kind == "" {
		return nil, fmt.Errorf("%s: not an ibsweep %s", name, kind)
	}
	if kind == kindSnapshot {
		if err := d.finish(); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return &d.Snapshot, nil
}

func (d *fileDecoder) field(r *documentReader, key string) error {
	switch key {
	case "schema":
		if err := r.Decode(&d.schema); err != nil || d.schema <= latestVersion {
			return err
		}
		return fmt.Errorf("format version %d is newer than this ibsweep, which reads up to %d", d.schema, latestVersion)
	case "kind":
		if err := r.Decode(&d.kind); err != nil || d.kind == d.wantKind {
			return err
		}
		return fmt.Errorf("this is a %q document, not a %s; snapshots come from --save", d.kind, d.wantKind)
	case "sought":
		return readList(r, appendTo(&d.Sought))
	case "remarks":
		return readList(r, appendTo(&d.Remarks))
	case "subnets":
		return r.list(func() error { return d.addSubnet(r) })
	}
	return d.observedField(r, key)
}

func (d *fileDecoder) observedField(r *documentReader, key string) error {
	switch key {
	case "time":
		return r.Decode(&d.Time)
	case "simulated":
		return r.Decode(&d.Simulated)
	case "run":
		return r.Decode(&d.Run)
	case "start":
		return r.Decode(&d.start)
	case "gaps":
		return readList(r, appendTo(&d.gaps))
	case "meters":
		return d.Meters.read(r)
	case "nodes":
		d.nodes = newGraphDecoder()
		return readList(r, d.nodes.add)
	}
	return d.Prior.read(r, key)
}

func (d *fileDecoder) addSubnet(r *documentReader) error {
	if len(d.Subnets) == maxSubnets {
		return fmt.Errorf("more than %d subnets", maxSubnets)
	}
	subnet := new(fileDecoder)
	if err := r.object(subnet.observedField); err != nil {
		return err
	}
	d.Subnets = append(d.Subnets, &subnet.Snapshot)
	return subnet.finish()
}

// appendTo collects a list that has at most one entry for each port.
func appendTo[T any](list *[]T) func(T) error {
	return func(item T) error {
		if len(*list) == discover.MaxPorts {
			return discover.ErrTooLarge
		}
		*list = append(*list, item)
		return nil
	}
}

func (d *fileDecoder) finish() (err error) {
	if d.nodes == nil && d.Subnets == nil || d.Time.IsZero() {
		return errors.New("not an ibsweep snapshot")
	}
	d.sanitize()
	if d.Shape {
		d.Shape = false
		d.AddSections(SectionShape)
	}
	if d.Subnets != nil {
		joined, err := Join(d.Subnets)
		if err == nil {
			d.Fabric, d.Readings, d.NodeReadings = joined.Fabric, joined.Readings, joined.NodeReadings
			d.SubnetReading, d.Meters = joined.SubnetReading, joined.Meters
			d.AddSections(joined.Sections...)
		}
		return err
	}
	if d.Fabric, err = d.nodes.fabric(); err != nil {
		return err
	}
	d.Fabric.Start, d.Fabric.Gaps = d.Fabric.Port(d.start), d.gaps
	d.Readings, d.NodeReadings = d.nodes.readings, d.nodes.nodeReadings
	d.listSections()
	for i := range d.gaps {
		printable((*string)(&d.gaps[i].Kind))
	}
	for _, r := range d.Readings {
		r.PHY.Sanitize()
		r.Sections.sanitize()
	}
	return nil
}

// sanitize cleans the text of a run that comes from a file.
func (r *Run) sanitize() {
	printable(&r.Source, &r.Unreached, (*string)(&r.Origin))
	for i := range r.Complaints {
		printable(&r.Complaints[i].Event, &r.Complaints[i].Summary)
	}
	r.Outcomes.sanitize()
	for _, list := range [][]string{r.Notes, r.Unswept} {
		for i := range list {
			printable(&list[i])
		}
	}
}

// listSections adds the sections and outcomes that format 1 lacks, from what was read.
func (s *Snapshot) listSections() {
	s.AddSections(SectionCounters)
	if s.Wanted&pma.FEC != 0 {
		s.AddSections(SectionFEC)
		for _, r := range s.Readings {
			switch {
			case r.Unread != "" || r.Sections[SectionFEC] != NotAsked:
			case (r.Values.Known()|r.Unsupported)&pma.FEC != 0:
				r.Sections = r.Sections.with(SectionFEC, WasRead)
			default:
				r.Sections = r.Sections.with(SectionFEC, Outcome(Silent))
			}
		}
	}
	for _, reading := range s.NodeReadings {
		s.AddSections(slices.Collect(maps.Keys(reading.Outcomes))...)
	}
}
