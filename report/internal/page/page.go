// Package page draws a verdict as one HTML page: a map, the findings and a work list.
package page

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

var (
	//go:embed assets/page.html
	pageMarkup string
	//go:embed assets/map.html
	mapMarkup string
	//go:embed assets/page.css
	pageStyle string
	//go:embed assets/page.js
	pageScript string

	pageTemplate = sync.OnceValue(func() *template.Template {
		add := template.FuncMap{"add": func(a, b int) int { return a + b }}
		return template.Must(template.New("page").Funcs(add).Parse(pageMarkup + mapMarkup))
	})
)

// pageRows is how many findings and jobs show at first. A browser takes seconds
// to lay out thousands.
const pageRows = 100

type page struct {
	Policy string
	Style  template.CSS
	Script template.JS
	Rows   int

	Status         health.Severity
	Headline, Time string
	Simulated      bool
	Facts, Notes   []string
	Map            *mapDrawing
	Findings       []pageFinding
	Resolved       []health.Finding
	Jobs           []*pageJob
	Panels         *panelData
}

// A pagePlace is where a finding leads on the map. Node is -1 for nowhere.
type pagePlace struct {
	Node int
	health.End
}

type pageFinding struct {
	health.Finding
	Place pagePlace
	Job   int // 0 for an Info finding
	Age   string
}

// A pageJob is one cable or node to see to.
type pageJob struct {
	Number                 int
	Severity               health.Severity
	Place                  pagePlace
	Ends                   []health.End
	Findings               []pageFinding
	Cause, Action, Command string
}

// Content is what a page says. The wording that other formats share comes ready made.
type Content struct {
	Snapshot *sweep.Snapshot
	Verdict  health.Verdict
	Headline string
	Facts    []string
	Jobs     [][]health.Finding // those of each cable or node, worst first
	Counters func(*discover.Port) string
}

// Write renders the page.
func Write(w io.Writer, c Content) error {
	s, v := c.Snapshot, c.Verdict
	p := page{
		Policy: fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; img-src data:; base-uri 'none'; form-action 'none'", hashSource(pageStyle), hashSource(pageScript)),
		Style:  template.CSS(pageStyle), Script: template.JS(pageScript), Rows: pageRows,
		Status: v.Status, Headline: c.Headline, Time: s.Time.UTC().Format(timeLayout), Simulated: s.Simulated,
		Facts: c.Facts, Notes: slices.Clone(v.Notes), Resolved: v.Resolved,
	}
	if s.Scope != sweep.WholeFabric {
		p.Notes = append(p.Notes, "Only some cables were to be read. This page says nothing of the others.")
	}
	g := newMapGraph(s, v.Findings)
	p.list(g, c)
	p.Map = drawMap(g, s, p.Jobs)
	p.Panels = c.panelData(g)
	return pageTemplate().Execute(w, p)
}

// hashSource lets a Content-Security-Policy allow exactly that style or script.
func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// list fills in the findings and the jobs.
func (p *page) list(g *mapGraph, c Content) {
	// Findings that share a subject share a job. Those about the fabric have one each.
	type subject struct {
		at      discover.PortID
		message string
	}
	jobOf := map[subject]int{}
	describe := func(f health.Finding) pageFinding {
		out := pageFinding{Finding: f, Place: pagePlace{Node: -1}, Job: jobOf[subject{f.At.ID(), f.Message}], Age: findingAge(f)}
		if n := g.byGUID[f.At.GUID]; n != nil {
			out.Place = pagePlace{n.index, f.At}
		}
		return out
	}
	for i, e := range c.Jobs {
		worst := e[0]
		job := &pageJob{
			Number: i + 1, Severity: worst.Severity, Place: describe(worst).Place,
			Ends:  slices.DeleteFunc([]health.End{worst.At, worst.Peer}, func(end health.End) bool { return end == health.End{} }),
			Cause: worst.Cause, Action: strings.TrimSuffix(worst.Action, " "+worst.Command), Command: worst.Command,
		}
		for _, f := range e {
			jobOf[subject{f.At.ID(), f.Message}], job.Findings = job.Number, append(job.Findings, describe(f))
		}
		p.Jobs = append(p.Jobs, job)
	}
	for _, f := range c.Verdict.Findings {
		p.Findings = append(p.Findings, describe(f))
	}
}

func findingAge(f health.Finding) string {
	switch {
	case f.Silenced != "":
		return "silenced " + f.Silenced
	case f.New:
		return "new"
	case !f.Since.IsZero():
		return "since " + f.Since.Format(timeLayout)
	}
	return ""
}
