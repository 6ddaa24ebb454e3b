package report

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"time"

	"github.com/ibsweep/ibsweep/internal/fabric/plan"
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
	Status     health.Severity        `json:"status"`
	Coverage   health.Coverage        `json:"coverage"`
	NotChecked []health.Unchecked     `json:"not_checked"`
	Subnets    []health.SubnetVerdict `json:"subnets,omitempty"`
	Managers   []managerJSON          `json:"managers,omitempty"`
	Routes     []routeJSON            `json:"routes,omitempty"`
	Routing    *health.Routing        `json:"routing,omitempty"`
	Plan       *plan.Tally            `json:"plan,omitempty"`
	Findings   []health.Finding       `json:"findings"`
	Resolved   []health.Finding       `json:"resolved,omitempty"`
	Accepted   []health.Accepted      `json:"accepted,omitempty"`
	Rechecks   []cableJSON            `json:"rechecks,omitzero"`
	Notes      []string               `json:"notes,omitempty"`
}

func (r Report) document() reportJSON {
	s, v := r.Snapshot, r.Verdict
	return reportJSON{
		header: newHeader(cmp.Or(r.Kind, "sweep"), s.Time, s.Simulated, s.Source),
		Status: v.Status, Coverage: v.Coverage, Subnets: v.Subnets, Plan: v.Plan, Routing: v.Routing, Managers: r.managersJSON(), Routes: r.routesJSON(),
		Findings: listOf(v.Findings), Resolved: v.Resolved, NotChecked: listOf(v.NotChecked), Accepted: v.Accepted, Notes: v.Notes,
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
	if !r.Ports {
		return writeJSON(b, doc)
	}
	return writeJSONWithList(b, doc, "ports", func(yield func(portRow) bool) {
		for _, p := range r.listedPorts() {
			if !yield(r.portRow(p)) {
				return
			}
		}
	})
}

// writeJSONWithList writes document with one more field, a list that is encoded
// an item at a time, since its text may be many times the size of the fabric.
func writeJSONWithList[D, T any](b *bufio.Writer, document D, name string, items iter.Seq[T]) error {
	head, err := json.MarshalIndent(document, "", "  ")
	if err != nil {
		return err
	}
	fmt.Fprintf(b, "%s,\n  %q: [", bytes.TrimSuffix(head, []byte("\n}")), name)
	separator, end := "", "]"
	for item := range items {
		text, err := json.MarshalIndent(item, "    ", "  ")
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintf(b, "%s\n    %s", separator, text); err != nil {
			return err
		}
		separator, end = ",", "\n  ]"
	}
	_, err = fmt.Fprintf(b, "%s\n}\n", end)
	return err
}
