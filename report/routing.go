package report

import (
	"fmt"
	"strings"

	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// An adaptiveCount is how many switches have adaptive routing in one state.
type adaptiveCount struct {
	state    string
	switches int
}

func adaptiveCounts(r *health.Routing) []adaptiveCount {
	return []adaptiveCount{{"on", r.Adaptive.On}, {"off", r.Adaptive.Off}, {"unknown", r.Adaptive.Unknown}}
}

// routingLine says how much of the forwarding tables was checked. It is empty if they were not read.
func (r Report) routingLine() string {
	routing := r.Verdict.Routing
	if routing == nil {
		return ""
	}
	text := "Routes: " + words.Count(routing.Pairs, "pair", "pairs") + " checked"
	if routing.Pairs == 0 {
		text = "Routes: none checked"
	}
	if routing.Broken > 0 {
		text += fmt.Sprintf(", %d broken", routing.Broken)
	}
	switch counts := lists.Filter(adaptiveCounts(routing), func(c adaptiveCount) bool { return c.switches > 0 }); len(counts) {
	case 0:
		return text
	case 1:
		return text + "; adaptive routing " + counts[0].state
	default:
		states := []string{counts[0].state + " in " + words.Count(counts[0].switches, "switch", "switches")}
		for _, c := range counts[1:] {
			states = append(states, fmt.Sprintf("%s in %d", c.state, c.switches))
		}
		return text + "; adaptive routing " + strings.Join(states, ", ")
	}
}
