package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/history"
)

// A Story is the recorded history of some cables, as ibsweep history prints it.
type Story struct {
	Events    []history.Event // oldest first
	Modules   []history.Stay  // of those that were asked for by their serial numbers
	Time      time.Time
	LastSweep time.Time // of the whole fabric, if there is one on record
	Simulated bool
	Notes     []string

	All bool // list every cable and event in the table, however many
}

// Write renders s as Table, JSON or CSV.
func (s Story) Write(w io.Writer, format Format) error {
	return write(w, map[Format]func(Story, *bufio.Writer) error{Table: Story.table, JSON: Story.json, CSV: Story.csv}, format, s)
}

// csv begins with a row for each stay of a module, which is what a vendor asks for in a return.
func (s Story) csv(b *bufio.Writer) error {
	ofEvent := []string{"since", "counter", "increase", "check", "severity", "metric", "lane", "reading", "serial", "did", "verdict", "message", "note", "user"}
	ofStay := []string{"vendor", "part", "revision", "firmware", "made", "until"}
	row := func(e history.Event, stay history.Stay) []string {
		return slices.Concat([]string{timeCell(e.Time), string(e.Kind)}, endCells(e.At, e.Peer), []string{
			timeCell(e.Since), e.Counter, unlessZero(e.Increase), string(e.Check), unlessZero(e.Severity), e.Metric, unlessNil(e.Lane), unlessNil(e.Reading),
			e.Serial, string(e.Did), e.Verdict, e.Message, e.Note, e.User,
			stay.Vendor, stay.Part, stay.Revision, stay.Firmware, stay.Date, timeCell(stay.Until),
		})
	}
	return writeCSV(b, s.Simulated, slices.Concat([]string{"time", "kind"}, endHeadings, ofEvent, ofStay), func(yield func([]string) bool) {
		for _, stay := range s.Modules {
			if !yield(row(history.Event{Time: stay.Since, Kind: "installed", At: stay.At, Serial: stay.Serial}, stay)) {
				return
			}
		}
		csvRows(s.Events, func(e history.Event) []string { return row(e, history.Stay{}) })(yield)
	})
}

// writeStay gives what a vendor asks for in a return.
func writeStay(b *bufio.Writer, s history.Stay) {
	fmt.Fprintf(b, "\nModule with serial %s\n", s.Serial)
	place := s.At.String()
	if s.Model != "" {
		place += ", a " + s.Model
	}
	for _, fact := range [][2]string{
		{"Vendor", s.Vendor}, {"Part number", s.Part}, {"Revision", s.Revision}, {"Firmware", s.Firmware}, {"Made on", s.Date},
		{"Port", place}, {"First seen there", minuteText(s.Since)}, {"Replaced by", minuteText(s.Until)},
	} {
		writeFact(b, "  ", fact[0], fact[1])
	}
}

func (s Story) json(b *bufio.Writer) error {
	return writeJSON(b, struct {
		header
		LastSweep time.Time       `json:"last_sweep,omitzero"`
		Modules   []history.Stay  `json:"modules,omitempty"`
		Events    []history.Event `json:"events"`
		Notes     []string        `json:"notes,omitempty"`
	}{newHeader("events", s.Time, s.Simulated, ""), s.LastSweep, s.Modules, listOf(s.Events), s.Notes})
}

// A timeline is the events of one cable or node.
type timeline struct {
	at, peer health.End // as they last were
	events   []history.Event
	worst    health.Severity
	errors   uint64
}

// timelines groups events by cable, worst first. A cable stays the same if only one end is replaced.
func timelines(events []history.Event) []*timeline {
	var all []*timeline
	byEnd := map[discover.PortID]*timeline{}
	for _, e := range events {
		c := cmp.Or(byEnd[e.At.ID()], byEnd[e.Peer.ID()])
		if c == nil {
			c = new(timeline)
			all = append(all, c)
		}
		for _, end := range []health.End{e.At, e.Peer} {
			if end.GUID != 0 {
				byEnd[end.ID()] = c
			}
		}
		if c.events == nil || e.Peer.GUID != 0 && (c.at != e.Peer || c.peer != e.At) {
			c.at, c.peer = e.At, e.Peer
		}
		c.events = append(c.events, e)
		c.worst = max(c.worst, e.Severity)
		c.errors += e.Increase
	}
	slices.SortStableFunc(all, func(a, b *timeline) int {
		return cmp.Or(cmp.Compare(b.worst, a.worst), cmp.Compare(b.errors, a.errors))
	})
	return all
}

func (s Story) table(b *bufio.Writer) error {
	const maxCables, maxEvents, fewEvents = 20, 40, 6
	all := timelines(s.Events)
	heading := "Nothing is on record"
	if len(all) > 0 {
		heading = words.Count(len(s.Events), "event", "events") + " on " + words.Count(len(all), "cable or node", "cables or nodes")
	}
	if s.Simulated {
		heading += ", in a SIMULATED fabric"
	}
	paragraph(b, "%s", heading)
	// A lack of events proves nothing about a time that no sweep covered.
	if s.LastSweep.IsZero() {
		paragraph(b, "No whole sweep is on record, so errors may be missing")
	} else {
		paragraph(b, "The last whole sweep was at %s", s.LastSweep.UTC().Format(timeLayout))
	}
	for _, stay := range s.Modules {
		writeStay(b, stay)
	}
	room := maxEvents
	switch {
	case s.All:
		room = len(s.Events)
	case len(all) > 4:
		room = fewEvents
	}
	for i, c := range all {
		if i == maxCables && !s.All {
			fmt.Fprintf(b, "\nand %d more: --all lists them\n", len(all)-i)
			break
		}
		c.write(b, room, s.Time)
	}
	if len(s.Notes) > 0 {
		fmt.Fprintln(b)
	}
	for _, note := range s.Notes {
		paragraph(b, "%s", note)
	}
	return nil
}

// write gives the trend, and the newest events for which there is room.
func (c *timeline) write(b *bufio.Writer, room int, now time.Time) {
	title := "The fabric"
	if c.at != (health.End{}) {
		title = entry{{At: c.at, Peer: c.peer}}.ends()
	}
	fmt.Fprintf(b, "\n%s\n", wrap(title, screenWidth))
	if trend := c.trend(now); trend != "" {
		writeIndented(b, trend, screenWidth)
	}
	hidden := max(len(c.events)-room, 0)
	if hidden > 0 {
		fmt.Fprintf(b, "  %s: --all lists them\n", words.Count(hidden, "earlier event", "earlier events"))
	}
	for i, e := range c.events[hidden:] {
		if e.Kind == history.Clear && c.noteFollows(hidden+i) {
			e.Note = ""
		}
		when := "  " + e.Time.UTC().Format(timeLayout) + "  "
		lines := wrap(c.describe(e), screenWidth-len(when))
		fmt.Fprintln(b, when+strings.ReplaceAll(lines, "\n", "\n"+strings.Repeat(" ", len(when))))
	}
}

// noteFollows reports whether event i+1 has the same note as event i, as the events of one recheck do.
func (c *timeline) noteFollows(i int) bool {
	return i+1 < len(c.events) && c.events[i+1].Note == c.events[i].Note
}

// describe adds to an event's words how long it took and, where it matters, at which end.
func (c *timeline) describe(e history.Event) string {
	text := e.String()
	if e.Kind == history.Errors && e.Since.Before(e.Time) && !e.Since.IsZero() {
		text += " in " + words.Roughly(max(e.Time.Sub(e.Since), time.Minute))
	}
	oneEnd := slices.Contains([]history.Kind{history.Errors, history.Level, history.Module, history.Clear}, e.Kind)
	if oneEnd && e.At.ID() != c.at.ID() {
		text += ", at " + e.At.String()
	}
	return text
}

// trend draws up to four weeks of errors, one character a day. It returns "" if all fall on one day.
func (c *timeline) trend(now time.Time) string {
	const day, mostDays = 24 * time.Hour, 28
	last := now.Truncate(day)
	if newest := c.events[len(c.events)-1].Time.Truncate(day); last.Sub(newest) >= mostDays*day || newest.After(last) {
		last = newest
	}
	var sums []uint64 // by days before the last
	for _, e := range c.events {
		age := int(last.Sub(e.Time.Truncate(day)) / day)
		if e.Kind != history.Errors || age >= mostDays {
			continue
		}
		for len(sums) <= age {
			sums = append(sums, 0)
		}
		sums[age] += e.Increase
	}
	if len(slices.DeleteFunc(slices.Clone(sums), func(sum uint64) bool { return sum == 0 })) < 2 {
		return ""
	}
	// Counts span orders of magnitude, so the heights follow their logarithm.
	bars := []rune("▁▂▃▄▅▆▇█")
	most := slices.Max(sums)
	var line []rune
	for _, sum := range slices.Backward(sums) {
		sign := '·'
		if sum > 0 {
			sign = bars[int(math.Log1p(float64(sum))/math.Log1p(float64(most))*float64(len(bars)-1))]
		}
		line = append(line, sign)
	}
	return fmt.Sprintf("Errors by day to %s: %s (at most %d)", last.UTC().Format(time.DateOnly), string(line), most)
}
