package sweep

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
)

// fileVersion changes only when an older release could misread a file. Every
// earlier version must still load: testdata keeps a sample of each.
const fileVersion = 1

const (
	kindSnapshot = "snapshot"
	kindPrior    = "baseline"
)

type samplesJSON struct {
	discover.PortID
	Samples []Sample `json:"samples"`
}

// Save writes s to path as versioned JSON, compressed if the name ends in .gz.
// The file is replaced atomically. It holds no key and no directed route.
func (s *Snapshot) Save(path string) error {
	return saveDocument(path, func(w *documentWriter) {
		w.field("schema", fileVersion)
		w.field("kind", kindSnapshot)
		w.field("time", s.Time)
		w.field("simulated", s.Simulated)
		w.field("run", s.Run)
		if s.Fabric.Start != nil {
			w.field("start", s.Fabric.Start.ID())
		}
		writeList(w, "gaps", slices.Values(s.Fabric.Gaps))
		writeList(w, "sought", slices.Values(s.Sought))
		writeList(w, "nodes", encodeNodes(s.Fabric, s))
		s.Prior.write(w, maps.Keys(s.Readings))
	})
}

// Save writes p to path as [Snapshot.Save] does.
func (p Prior) Save(path string) error {
	return saveDocument(path, func(w *documentWriter) {
		w.field("schema", fileVersion)
		w.field("kind", kindPrior)
		p.write(w, maps.Keys(p.Samples))
	})
}

func (p Prior) write(w *documentWriter, ports iter.Seq[discover.PortID]) {
	if p.Samples != nil {
		w.field("baseline_min_age_ns", p.MinAge)
		writeList(w, "baseline", func(yield func(samplesJSON) bool) {
			for _, id := range slices.SortedFunc(ports, discover.PortID.Compare) {
				if samples := p.Samples[id]; samples != nil && !yield(samplesJSON{id, samples}) {
					return
				}
			}
		})
	}
	if p.Cabling != nil {
		w.field("cabling_required", p.Required)
		writeList(w, "cabling", encodeNodes(p.Cabling, nil))
	}
}

// Load reads a snapshot that any release has saved. Errors begin with the path.
func Load(path string) (*Snapshot, error) { return load(path, kindSnapshot) }

// LoadPrior reads what [Prior.Save] wrote.
func LoadPrior(path string) (Prior, error) {
	s, err := load(path, kindPrior)
	if err != nil {
		return Prior{}, err
	}
	return s.Prior, nil
}

type fileDecoder struct {
	Snapshot
	wantKind, kind string
	schema         int
	start          discover.PortID
	gaps           []discover.Gap
	nodes, cabling *graphDecoder
}

func load(path, kind string) (*Snapshot, error) {
	d := &fileDecoder{wantKind: kind}
	if err := loadDocument(path, d.field); err != nil {
		return nil, err
	}
	if err := d.finish(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &d.Snapshot, nil
}

func (d *fileDecoder) field(r *documentReader, key string) error {
	switch key {
	case "schema":
		if err := r.Decode(&d.schema); err != nil || d.schema <= fileVersion {
			return err
		}
		return fmt.Errorf("format version %d is newer than this ibsweep, which reads up to %d", d.schema, fileVersion)
	case "kind":
		if err := r.Decode(&d.kind); err != nil || d.kind == d.wantKind {
			return err
		}
		return fmt.Errorf("this is a %q document, not a %s; snapshots come from --save", d.kind, d.wantKind)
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
	case "sought":
		return readList(r, appendTo(&d.Sought))
	case "nodes":
		d.nodes = newGraphDecoder()
		return readList(r, d.nodes.add)
	case "baseline_min_age_ns":
		return r.Decode(&d.Prior.MinAge)
	case "baseline":
		d.Prior.Samples = map[discover.PortID][]Sample{}
		return readList(r, d.addSamples)
	case "cabling_required":
		return r.Decode(&d.Prior.Required)
	case "cabling":
		d.cabling = newGraphDecoder()
		return readList(r, d.cabling.add)
	}
	return r.Decode(new(json.RawMessage)) // added by a later release
}

// appendTo collects a list that has at most one entry for each port.
func appendTo[T any](list *[]T) func(T) error {
	return func(item T) error {
		if *list = append(*list, item); len(*list) > discover.MaxPorts {
			return discover.ErrTooLarge
		}
		return nil
	}
}

func (d *fileDecoder) addSamples(in samplesJSON) error {
	const maxSamples = 64
	if len(d.Prior.Samples) == discover.MaxPorts {
		return discover.ErrTooLarge
	}
	if len(in.Samples) > maxSamples {
		return fmt.Errorf("a port has more than %d samples", maxSamples)
	}
	d.Prior.Samples[in.PortID] = in.Samples
	return nil
}

func (d *fileDecoder) finish() (err error) {
	if d.schema < 1 || d.kind == "" || d.kind == kindSnapshot && (d.nodes == nil || d.Time.IsZero()) {
		return errors.New("not an ibsweep " + d.wantKind)
	}
	if d.cabling != nil {
		if d.Prior.Cabling, err = d.cabling.fabric(); err != nil {
			return err
		}
	}
	if d.nodes == nil {
		return nil
	}
	if d.Fabric, err = d.nodes.fabric(); err != nil {
		return err
	}
	d.Fabric.Start, d.Fabric.Gaps = d.Fabric.Port(d.start), d.gaps
	d.Readings, d.Inventory = d.nodes.readings, d.nodes.inventory
	printable(&d.Source)
	for i := range d.gaps {
		printable((*string)(&d.gaps[i].Kind))
	}
	for _, list := range [][]string{d.Notes, d.Unswept} {
		for i := range list {
			printable(&list[i])
		}
	}
	return nil
}
