package report

import (
	"bufio"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/recheck"
)

// clears reports whether r is about a clear or a recheck.
func (r Report) clears() bool { return r.Kind == "clear" || r.Kind == "recheck" || len(r.Cables) > 0 }

// outcomes counts the cables: "3 cables (1 returned, 2 quiet)".
func (r Report) outcomes() string {
	if len(r.Cables) == 0 {
		return "no cable needs clearing"
	}
	var parts []string
	for _, outcome := range []recheck.Outcome{recheck.Returned, recheck.Failed, recheck.Idle, recheck.Quiet, recheck.Cleared, recheck.Planned} {
		if n := len(slices.DeleteFunc(slices.Clone(r.Cables), func(c *recheck.Cable) bool { return c.Outcome != outcome })); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, outcome))
		}
	}
	return fmt.Sprintf("%s (%s)", words.Count(len(r.Cables), "cable", "cables"), strings.Join(parts, ", "))
}

func (r Report) cablesWorstFirst() []*recheck.Cable {
	return slices.SortedStableFunc(slices.Values(r.Cables), func(a, b *recheck.Cable) int {
		return int(b.Outcome.Severity()) - int(a.Outcome.Severity())
	})
}

func (r Report) cableTable(b *bufio.Writer) {
	t := newTable(column{"verdict", 8}, column{"cable", 26}, column{"before, after and traffic", 62})
	for i, c := range r.cablesWorstFirst() {
		var ends, lines []string
		for _, e := range c.Ends {
			ends, lines = append(ends, e.Port.String()), append(lines, endLines(e)...)
		}
		if c.Measured {
			lines = append(lines, fmt.Sprintf("Traffic: %s in %v", size(float64(c.Bytes)), c.Watched.Round(100*time.Millisecond)))
		}
		for _, e := range c.Ends {
			if c.Outcome == recheck.Planned && e.Problem != "" {
				lines = append(lines, fmt.Sprintf("%v will be left alone: %s", e.Port, e.Problem))
			}
		}
		if c.Message != "" {
			lines = append(lines, "Result: "+c.Message)
		}
		if i > 0 {
			t.AppendRow(table.Row{""})
		}
		t.AppendRow(table.Row{r.paint(c.Outcome.Severity(), string(c.Outcome)), strings.Join(ends, "\n"), strings.Join(lines, "\n")})
	}
	fmt.Fprintf(b, "\n%s\n", t.Render())
}

// endLines shows each counter that is erased at e, or has risen since.
func endLines(e *recheck.End) (lines []string) {
	for c := range (e.Counters() & (e.Before.Nonzero() | e.After.Nonzero())).Each() {
		before, _ := e.Before.Get(c)
		line := fmt.Sprintf("  %v %d", c, before)
		if after, known := e.After.Get(c); known {
			line += fmt.Sprintf(" -> %d", after)
		}
		lines = append(lines, line)
	}
	if bits := e.Bits; bits.Bits > 0 {
		lines = append(lines, fmt.Sprintf("  %.1e bits: %d symbol and %d effective errors, raw rate %.0e",
			float64(bits.Bits), bits.Symbol, bits.Effective, bits.Rate(bits.Raw)))
	}
	switch {
	case e.Before.Known() == 0:
		return []string{fmt.Sprintf("%v: not read", e.Port)}
	case lines == nil:
		return []string{fmt.Sprintf("%v: no errors", e.Port)}
	}
	return append([]string{e.Port.String() + ":"}, lines...)
}

type cableJSON struct {
	At           health.End      `json:"at"`
	Peer         health.End      `json:"peer,omitzero"`
	Verdict      recheck.Outcome `json:"verdict"`
	Message      string          `json:"message,omitempty"`
	Seconds      float64         `json:"seconds,omitempty"`
	Bytes        *uint64         `json:"traffic_bytes,omitempty"`
	BitErrorRate float64         `json:"bit_error_rate_below,omitempty"`
	Ends         []endJSON       `json:"ends"`
}

type endJSON struct {
	health.End
	Tripped []pma.Counter          `json:"tripped"`
	Before  map[pma.Counter]uint64 `json:"before"`
	After   map[pma.Counter]uint64 `json:"after,omitempty"`
	Bits    mlx.Counts             `json:"phy,omitzero"` // during the wait
	Cleared bool                   `json:"cleared"`
	Problem string                 `json:"problem,omitempty"`
}

func cableToJSON(c *recheck.Cable) cableJSON {
	first := c.Ends[0].Port
	out := cableJSON{At: health.EndOf(first), Peer: health.EndOf(first.Peer), Verdict: c.Outcome, Message: c.Message, Seconds: c.Watched.Seconds()}
	if c.Measured {
		out.Bytes = &c.Bytes
	}
	if c.Outcome == recheck.Quiet {
		out.BitErrorRate = c.BitErrorRate()
	}
	for _, e := range c.Ends {
		out.Ends = append(out.Ends, endJSON{
			health.EndOf(e.Port), slices.AppendSeq([]pma.Counter{}, e.Tripped.Each()),
			e.Before.Only(e.Counters()).Map(), e.After.Only(e.Counters()).Map(), e.Bits, !e.Cleared.IsZero(), e.Problem,
		})
	}
	return out
}

// cablesCSV is the technician's list: a row for each cable, worst first.
func (r Report) cablesCSV(b *bufio.Writer) error {
	headings := slices.Concat([]string{"verdict"}, endHeadings,
		[]string{"label", "peer_label", "tripped", "seconds", "traffic_bytes", "bit_error_rate_below", "message"})
	return writeCSV(b, r.Snapshot.Simulated, headings, csvRows(r.cablesWorstFirst(), func(c *recheck.Cable) []string {
		var tripped pma.Set
		for _, e := range c.Ends {
			tripped |= e.Tripped
		}
		row := cableToJSON(c)
		return slices.Concat([]string{string(row.Verdict)}, endCells(row.At, row.Peer), []string{
			row.At.Label, row.Peer.Label, tripped.String(), unlessZero(row.Seconds), unlessNil(row.Bytes), unlessZero(row.BitErrorRate), row.Message,
		})
	}))
}
