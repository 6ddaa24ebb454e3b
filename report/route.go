package report

import (
	"bufio"
	"fmt"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/ibsweep/ibsweep/internal/fabric/route"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

type routeJSON struct {
	From    health.End    `json:"from"`
	To      health.End    `json:"to"`
	LID     mad.LID       `json:"lid"`
	Outcome route.Outcome `json:"outcome"`
	Hops    []hopJSON     `json:"hops"`
}

type hopJSON struct {
	From     health.End       `json:"from"`
	To       health.End       `json:"to"`
	Width    smp.Width        `json:"width,omitempty"`
	Speed    smp.Speed        `json:"speed,omitempty"`
	Status   health.Severity  `json:"status"`
	Findings []health.Finding `json:"findings"`
}

func (r Report) routesJSON() (routes []routeJSON) {
	for _, way := range r.Snapshot.Routes {
		out := routeJSON{From: health.EndOf(way.From), To: health.EndOf(way.To), LID: way.LID, Outcome: way.Outcome, Hops: []hopJSON{}}
		for _, hop := range way.Hops {
			rate := hop.From.LinkRate()
			status, findings := r.judgeHop(hop)
			out.Hops = append(out.Hops, hopJSON{health.EndOf(hop.From), health.EndOf(hop.To), rate.Width, rate.Speed, status, listOf(findings)})
		}
		routes = append(routes, out)
	}
	return routes
}

// judgeHop returns the findings about a hop's cable or about a whole node at
// either end, worst first, and the status that they give it.
func (r Report) judgeHop(hop route.Hop) (status health.Severity, findings []health.Finding) {
	concerns := func(e health.End) bool {
		wholeNode := e.Port == 0 && (e.GUID == hop.From.Node.GUID || e.GUID == hop.To.Node.GUID)
		return wholeNode || e.ID() == hop.From.ID() || e.ID() == hop.To.ID()
	}
	for _, f := range r.Verdict.Findings {
		// A bad forwarding table counts against the route, not the cable.
		if f.Check == health.CheckRoute || !concerns(f.At) && !concerns(f.Peer) {
			continue
		}
		findings = append(findings, f)
		if f.Severity > health.Info {
			status = max(status, f.Severity)
		}
	}
	// One finding may stand for many ports that were not read, and name none of them.
	for _, reading := range []*sweep.Reading{r.Snapshot.Reading(hop.From), r.Snapshot.Reading(hop.To)} {
		if reading != nil && reading.Unread != "" {
			status = max(status, health.Unknown)
		}
	}
	return status, findings
}

var routeEndings = map[route.Outcome]string{
	route.Misdelivered: "ends at the wrong port",
	route.NoEntry:      "ends at a switch that has no port for it",
	route.DeadEnd:      "ends at a port that is not Active",
	route.Loop:         "goes round in a loop",
	route.Unread:       "cannot be followed to its end",
}

// routeTables lists each route's hops. The findings are told in full below them.
func (r Report) routeTables(b *bufio.Writer) {
	for _, way := range r.Snapshot.Routes {
		title := fmt.Sprintf("From %v to %v, LID %d", health.EndOf(way.From), health.EndOf(way.To), way.LID)
		if ending, fails := routeEndings[way.Outcome]; fails {
			title += ": " + ending
		}
		fmt.Fprintln(b)
		paragraph(b, "%s", title)
		if len(way.Hops) == 0 {
			continue
		}
		t := newTable(column{"hop", 3}, column{"from", 27}, column{"to", 27}, column{"rate", 8}, column{"status", 27})
		for i, hop := range way.Hops {
			t.AppendRow(table.Row{i + 1, health.EndOf(hop.From), health.EndOf(hop.To), hop.From.LinkRate(), r.hopText(hop)})
		}
		fmt.Fprintln(b, t.Render())
	}
}

func (r Report) hopText(hop route.Hop) string {
	status, findings := r.judgeHop(hop)
	var kinds []string
	for _, f := range findings {
		kind := string(f.Check)
		if f.Counter != nil {
			kind = f.Counter.String()
		}
		if f.Severity > health.Info && !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return strings.TrimSpace(r.paint(status, status.String()) + " " + strings.Join(kinds, ", "))
}
