package report

import (
	"bufio"
	"cmp"
	"encoding/json"
	"io"
	"time"

	"github.com/ibsweep/ibsweep/sweep/health"
)

// A header opens every JSON document.
type header struct {
	Schema    int       `json:"schema"`
	Kind      string    `json:"kind"`
	Time      time.Time `json:"time"`
	Simulated bool      `json:"simulated"`
	Source    string    `json:"source,omitempty"`
}

func newHeader(kind string, t time.Time, simulated bool, source string) header {
	return header{1, kind, t.UTC().Truncate(time.Second), simulated, source}
}

func writeJSON[T any](w io.Writer, document T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}

// listOf keeps an empty list from being written as null.
func listOf[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

type reportJSON struct {
	header
	Status   health.Severity        `json:"status"`
	Coverage health.Coverage        `json:"coverage"`
	Subnets  []health.SubnetVerdict `json:"subnets,omitempty"`
	Findings []health.Finding       `json:"findings"`
	Resolved []health.Finding       `json:"resolved,omitempty"`
	Rechecks []cableJSON            `json:"rechecks,omitzero"`
	Notes    []string               `json:"notes,omitempty"`
	Ports    []portRow              `json:"ports,omitzero"`
}

func (r Report) document() reportJSON {
	s, v := r.Snapshot, r.Verdict
	return reportJSON{
		header: newHeader(cmp.Or(r.Kind, "sweep"), s.Time, s.Simulated, s.Source),
		Status: v.Status, Coverage: v.Coverage, Subnets: v.Subnets,
		Findings: listOf(v.Findings), Resolved: v.Resolved, Notes: v.Notes,
	}
}

func (r Report) json(b *bufio.Writer) error {
	doc := r.document()
	if r.clears() {
		doc.Rechecks = []cableJSON{}
		for _, c := range r.cablesWorstFirst() {
			doc.Rechecks = append(doc.Rechecks, cableToJSON(c))
		}
	}
	if r.Ports {
		doc.Ports = []portRow{}
		for _, p := range r.listedPorts() {
			doc.Ports = append(doc.Ports, r.portRow(p))
		}
	}
	return writeJSON(b, doc)
}
