package report

import (
	"bufio"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"slices"
	"strings"
	"sync"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

var (
	//go:embed html/page.html
	pageMarkup string
	//go:embed html/map.html
	mapMarkup string
	//go:embed html/page.css
	pageStyle string
	//go:embed html/page.js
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

func (r Report) html(b *bufio.Writer) error {
	s, v := r.Snapshot, r.Verdict
	source := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
	}
	p := page{
		Policy: fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; img-src data:; base-uri 'none'; form-action 'none'", source(pageStyle), source(pageScript)),
		Style:  template.CSS(pageStyle), Script: template.JS(pageScript), Rows: pageRows,
		Status: v.Status, Headline: r.headline(), Time: s.Time.UTC().Format(timeLayout), Simulated: s.Simulated,
		Facts: []string{censusOf(s.Fabric).String(), describeRun(s.Source, s.Time)},
		Notes: slices.Clone(v.Notes), Resolved: v.Resolved,
	}
	if s.Scope != sweep.WholeFabric {
		p.Notes = append(p.Notes, "Only some cables were to be read. This page says nothing of the others.")
	}
	g := newMapGraph(s, v.Findings)
	p.list(g, r)
	p.Map = drawMap(g, s, p.Jobs)
	p.Panels = r.panelData(g)
	return pageTemplate().Execute(b, p)
}

// list fills in the findings and the jobs.
func (p *page) list(g *mapGraph, r Report) {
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
	for i, e := range entries(r.alarms()) {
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
	for _, f := range r.Verdict.Findings {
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
