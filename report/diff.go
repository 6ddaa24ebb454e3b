package report

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/diff"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// Diff is what changed between two snapshots.
type Diff struct {
	diff.Result
	Before, After *sweep.Snapshot
	All           bool // list every change in the table, however many
}

// Write renders d as Table, JSON or CSV.
func (d Diff) Write(w io.Writer, format Format) error {
	return write(w, map[Format]func(Diff, *bufio.Writer) error{Table: Diff.table, JSON: Diff.json, CSV: Diff.csv}, format, d)
}

func (d Diff) simulated() bool { return d.Before.Simulated || d.After.Simulated }

func (d Diff) json(b *bufio.Writer) error {
	return writeJSON(b, struct {
		header
		Since       time.Time     `json:"since"`
		Changes     []diff.Change `json:"changes"`
		NotCompared []string      `json:"not_compared"`
	}{newHeader("diff", d.After.Time, d.simulated(), d.After.Source), d.Before.Time.UTC().Truncate(time.Second), listOf(d.Changes), listOf(d.NotCompared)})
}

func (d Diff) csv(b *bufio.Writer) error {
	headings := slices.Concat([]string{"effect", "kind"}, endHeadings, []string{"before", "after", "message"})
	return writeCSV(b, d.simulated(), headings, csvRows(d.Changes, func(c diff.Change) []string {
		return slices.Concat([]string{string(c.Effect), string(c.Kind)}, endCells(c.At, c.Peer), []string{c.Before, c.After, c.Message})
	}))
}

var effectHeadings = map[diff.Effect]string{diff.Worse: "For the worse:", diff.Better: "For the better:", diff.Neutral: "Neither:"}

func (d Diff) table(b *bufio.Writer) error {
	byEffect := lists.GroupBy(d.Changes, func(c diff.Change) diff.Effect { return c.Effect })
	headline := words.Count(len(d.Changes), "change", "changes")
	if byEffect != nil {
		headline += " (" + strings.Join(lists.Map(byEffect, func(same []diff.Change) string { return fmt.Sprint(len(same), " ", same[0].Effect) }), ", ") + ")"
	}
	if d.NotCompared != nil {
		headline += "; not compared: " + strings.Join(d.NotCompared, ", ")
	}
	fmt.Fprintln(b, headline)
	if d.simulated() {
		fmt.Fprint(b, "SIMULATED fabric. ")
	}
	fmt.Fprintf(b, "From %s to %s\n", minuteText(d.Before.Time), minuteText(d.After.Time))
	for _, changes := range byEffect {
		fmt.Fprintln(b, "\n"+effectHeadings[changes[0].Effect])
		for _, ofKind := range lists.GroupBy(changes, func(c diff.Change) diff.Kind { return c.Kind }) {
			d.writeKind(b, ofKind)
		}
	}
	return nil
}

func (d Diff) writeKind(b *bufio.Writer, changes []diff.Change) {
	lines := lists.Map(changes, func(c diff.Change) string { return c.Message })
	if changes[0].Kind == diff.Firmware && !d.All { // An upgrade is one change, however many devices it took.
		lines = lists.Map(lists.GroupBy(changes, func(c diff.Change) [2]string { return [2]string{c.Before, c.After} }), func(same []diff.Change) string {
			if len(same) == 1 {
				return same[0].Message
			}
			ends := lists.Map(same, func(c diff.Change) health.End { return c.At })
			return fmt.Sprintf("%s have firmware %s, and had %s", words.List(ends), same[0].After, same[0].Before)
		})
	}
	head := fmt.Sprintf("  %-10s", changes[0].Kind)
	for i, line := range lines {
		if i == subjectsOfKind && !d.All {
			fmt.Fprintf(b, "%sand %d more: --all lists them\n", head, len(lines)-i)
			break
		}
		fmt.Fprintln(b, head+strings.ReplaceAll(wrap(line, screenWidth-len(head)), "\n", "\n"+strings.Repeat(" ", len(head))))
	}
}
