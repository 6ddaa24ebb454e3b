package sweep

import (
	"slices"

	"github.com/ibsweep/ibsweep/internal/fabric/plan"
)

// writePlan adds the plan to a document, a row at a time.
func (p Prior) writePlan(w *documentWriter) {
	if p.Plan == nil {
		return
	}
	writeList(w, "plan", slices.Values(p.Plan.Cables))
	writeList(w, "plan_notes", slices.Values(p.Plan.Notes))
	writeList(w, "plan_incomplete", slices.Values(p.Plan.Incomplete))
}

// readPlan reads the value of a key that writePlan wrote.
func (p *Prior) readPlan(r *documentReader, key string) error {
	if p.Plan == nil {
		p.Plan = new(plan.Plan)
	}
	if key == "plan" {
		add := appendTo(&p.Plan.Cables)
		return readList(r, func(c plan.Cable) error {
			printable(&c.From.Device, &c.From.Port, &c.To.Device, &c.To.Port, &c.Source, &c.Details,
				&c.Label, &c.From.Rack, &c.From.Unit, &c.To.Rack, &c.To.Unit)
			return add(c)
		})
	}
	add := appendTo(&p.Plan.Notes)
	if key == "plan_incomplete" {
		add = appendTo(&p.Plan.Incomplete)
	}
	return readList(r, func(text string) error {
		printable(&text)
		return add(text)
	})
}
