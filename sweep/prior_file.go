package sweep

import (
	"fmt"
	"io"
	"iter"
	"maps"
	"reflect"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/textfile"
	"github.com/ibsweep/ibsweep/internal/fabric/shape"
)

type samplesJSON struct {
	discover.PortID
	Samples []Sample `json:"samples"`
	Past
}

// Save writes p to path as [Snapshot.Save] does.
func (p Prior) Save(path string) error {
	return saveDocument(path, func(w *documentWriter) {
		w.field("schema", firstVersion)
		w.field("kind", kindPrior)
		p.write(w, maps.Keys(p.Samples))
	})
}

// LoadPrior reads what [Prior.Save] wrote.
func LoadPrior(path string) (Prior, error) {
	s, err := textfile.Load(path, MaxFileBytes, func(r io.Reader, name string) (*Snapshot, error) { return decode(r, name, kindPrior) })
	if err != nil {
		return Prior{}, err
	}
	return s.Prior, nil
}

// write adds p to a document, with the samples of those ports only.
func (p Prior) write(w *documentWriter, ports iter.Seq[discover.PortID]) {
	if p.Samples != nil {
		w.field("baseline_min_age_ns", p.MinAge)
		writeList(w, "baseline", func(yield func(samplesJSON) bool) {
			for _, id := range slices.SortedFunc(ports, discover.PortID.Compare) {
				if samples := p.Samples[id]; samples != nil && !yield(samplesJSON{id, samples, p.Past[id]}) {
					return
				}
			}
		})
	}
	p.Meters.write(w, "baseline_meters")
	if len(p.Adapters) > 0 {
		writeList(w, "known_adapters", slices.Values(p.Adapters))
	}
	if len(p.Masters) > 0 {
		writeList(w, "masters", slices.Values(p.Masters))
	}
	if len(p.Silences) > 0 {
		writeList(w, "silences", slices.Values(p.Silences))
	}
	if len(p.Shape) > 0 {
		writeList(w, "accepted_shape", slices.Values(p.Shape.Sorted()))
	}
	p.writePlan(w)
	if p.Cabling != nil {
		w.field("cabling_required", p.Required)
		writeList(w, "cabling", encodeNodes(p.Cabling, nil))
	}
}

// read reads the value of a key that write wrote, and passes over any other.
func (p *Prior) read(r *documentReader, key string) (err error) {
	switch key {
	case "baseline_min_age_ns":
		return r.Decode(&p.MinAge)
	case "baseline":
		return p.readSamples(r)
	case "baseline_meters":
		return p.Meters.read(r)
	case "known_adapters":
		return readList(r, func(a Adapter) error {
			printable(&a.Host, &a.Name, &a.PCI)
			return appendTo(&p.Adapters)(a)
		})
	case "masters":
		return readList(r, appendTo(&p.Masters))
	case "silences":
		return readList(r, func(s Silence) error {
			s.Sanitize()
			return appendTo(&p.Silences)(s)
		})
	case "accepted_shape":
		var marks []shape.Mark
		err := readList(r, appendTo(&marks))
		p.Shape = shape.Accepted{}
		for _, m := range marks {
			p.Shape[m] = true
		}
		return err
	case "plan", "plan_notes", "plan_incomplete":
		return p.readPlan(r, key)
	case "cabling_required":
		return r.Decode(&p.Required)
	case "cabling":
		graph := newGraphDecoder()
		if err := readList(r, graph.add); err != nil {
			return err
		}
		p.Cabling, err = graph.fabric()
		return err
	}
	return r.skip() // A later release added it.
}

// readSamples lets neighbouring ports share equal samples, as most of a clean switch's do.
func (p *Prior) readSamples(r *documentReader) error {
	p.Samples = map[discover.PortID][]Sample{}
	var last []Sample
	return readList(r, func(in samplesJSON) error {
		if !reflect.DeepEqual(in.Samples, last) {
			last = slices.Clip(in.Samples)
		}
		in.Samples = last
		return p.addSamples(in)
	})
}

func (p *Prior) addSamples(in samplesJSON) error {
	const maxSamples = 64
	if len(p.Samples) == discover.MaxPorts {
		return discover.ErrTooLarge
	}
	if max(len(in.Samples), len(in.Nights)) > maxSamples {
		return fmt.Errorf("a port has more than %d samples", maxSamples)
	}
	p.Samples[in.PortID] = in.Samples
	p.setPast(in.PortID, in.Past)
	return nil
}

type meterJSON struct {
	discover.PortID
	Meter
}

func (m Meters) write(w *documentWriter, key string) {
	if m == nil {
		return
	}
	writeList(w, key, func(yield func(meterJSON) bool) {
		for _, id := range slices.SortedFunc(maps.Keys(m), discover.PortID.Compare) {
			if !yield(meterJSON{id, m[id]}) {
				return
			}
		}
	})
}

func (m *Meters) read(r *documentReader) error {
	*m = Meters{}
	return readList(r, func(in meterJSON) error {
		if len(*m) == discover.MaxPorts {
			return discover.ErrTooLarge
		}
		(*m)[in.PortID] = in.Meter
		return nil
	})
}
