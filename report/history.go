package report

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep/history"
)

// History is the record of past clears, oldest first.
type History struct {
	Entries   []history.Entry
	Time      time.Time
	Simulated bool
}

// Write renders h as Table or JSON.
func (h History) Write(w io.Writer, format Format) error {
	return write(w, map[Format]func(History, *bufio.Writer) error{Table: History.table, JSON: History.json}, format, h)
}

func (h History) json(b *bufio.Writer) error {
	return writeJSON(b, struct {
		header
		Records []history.Entry `json:"records"`
	}{newHeader("history", h.Time, h.Simulated, ""), listOf(h.Entries)})
}

func (h History) table(b *bufio.Writer) error {
	t := newTable(column{"when, and who", 23}, column{"port, and its peer", 28}, column{"erased", 45})
	shown := map[discover.PortID]map[pma.Counter]uint64{}
	for _, e := range h.Entries {
		// The Set of the 64-bit counters gets a row only if they changed after the previous Set.
		repeats := e.Attribute != pma.PortCounters.String() && maps.Equal(shown[e.At.ID()], e.Extended)
		if shown[e.At.ID()] = e.Extended; !repeats {
			t.AppendRow(table.Row{e.Time.Format("2006-01-02 15:04:05 MST") + "\n" + strings.TrimSuffix(e.User+", "+e.Tool, ", "), e.At.String() + "\n" + e.Peer.String(), erased(e)})
		}
	}
	heading := words.Count(len(h.Entries), "record", "records") + " in the journal"
	if h.Simulated {
		heading += " of a SIMULATED fabric"
	}
	if fmt.Fprintln(b, heading); t.Length() > 0 {
		fmt.Fprintf(b, "\n%s\n", t.Render())
	}
	return nil
}

func erased(e history.Entry) string {
	var lines []string
	for c := range pma.All.Each() {
		narrow, wide := e.Counters[c], e.Extended[c]
		switch {
		case e.Attribute != pma.PortCounters.String():
			if wide > 0 {
				lines = append(lines, fmt.Sprintf("%v %d (64-bit)", c, wide))
			}
		case wide > narrow:
			lines = append(lines, fmt.Sprintf("%v %d (64-bit: %d)", c, narrow, wide))
		case narrow > 0:
			lines = append(lines, fmt.Sprintf("%v %d", c, narrow))
		}
	}
	if lines == nil {
		lines = []string{"nothing"}
	}
	if e.Note != "" {
		lines = append(lines, "Note: "+e.Note)
	}
	return strings.Join(lines, "\n")
}
