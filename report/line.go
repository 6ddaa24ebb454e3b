package report

import (
	"bufio"
	"fmt"
	"strings"

	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// Summary returns the verdict and its worst finding in one line, fit to be the
// reason for draining a node.
func (r Report) Summary() string {
	text := r.headline()
	if alarms := r.alarms(); len(alarms) > 0 && !r.clears() {
		if text = alarms[0].Message; len(alarms) > 1 {
			text += fmt.Sprintf(" (and %d more)", len(alarms)-1)
		}
		text += r.extent()
	}
	if r.Snapshot.Scope == sweep.LocalHost {
		for _, note := range r.Snapshot.Notes {
			text += "; " + note
		}
	}
	if accepted := r.Verdict.Accepted; len(accepted) > 0 {
		text += "; accepted: " + strings.Join(lists.Map(accepted, func(a health.Accepted) string { return a.Message }), "; ")
	}
	if r.Snapshot.Simulated {
		text += " (simulated fabric)"
	}
	return strings.ToUpper(r.Verdict.Status.String()) + ": " + text
}

func (r Report) line(b *bufio.Writer) error {
	c, findings := r.Verdict.Coverage, r.Verdict.Findings
	// Nagios takes what follows a bar for performance data.
	fmt.Fprintf(b, "IBSWEEP %s | critical=%d unknown=%d warning=%d ports=%d ports_read=%d;;;0;%d time=%.3fs\n",
		strings.ReplaceAll(r.Summary(), "|", "/"),
		countSeverity(findings, health.Critical), countSeverity(findings, health.Unknown), countSeverity(findings, health.Warning),
		c.Ports, c.PortsRead, c.Ports, r.Snapshot.Duration.Seconds())
	return nil
}
