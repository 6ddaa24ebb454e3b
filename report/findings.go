package report

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// Findings are written without columns, so that they stay readable when a phone
// wraps them again. Prose has the usual width of mail.
const proseWidth = 72

// fewCables is the largest group in which each cable gets its modules named and its own command.
const fewCables = 3

func (r Report) findingTable(b *bufio.Writer) {
	shown := r.Verdict.Findings
	if !r.All {
		shown = r.alarms()
	}
	for _, g := range groups(shown, r.All) {
		fmt.Fprintln(b)
		if len(g.entries) == 1 {
			r.writeAlone(b, g.entries[0])
		} else {
			r.writeTogether(b, g)
		}
		if g.hidden > 0 {
			fmt.Fprintf(b, "  and %d more of this kind: %s\n", g.hidden, g.howToSeeRest())
		}
		g.writeAdvice(b)
	}
}

// howToSeeRest also suits the reader of a mailed report, for whom a new sweep would show other increases.
func (g *group) howToSeeRest() string {
	if f := g.entries[0][0]; f.Increase != nil && !f.Since.IsZero() {
		return "see ibsweep history --since 1d --all, or sweep with --all"
	}
	return "--all lists them, as does --format csv"
}

// writeLine writes head, of the given width in columns, and then text, with wrapped lines indented.
func writeLine(b *bufio.Writer, head string, columns int, text string, width int) {
	const indent = "    "
	room := width - max(columns, len(indent))
	if width == screenWidth {
		text = breakAtClause(text, room)
	}
	lines := wrap(text, room)
	fmt.Fprintln(b, head+strings.ReplaceAll(lines, "\n", "\n"+indent))
}

// breakAtClause breaks a text that is too long between its clauses, if that makes two lines that fit.
func breakAtClause(text string, room int) string {
	if len(text) <= room {
		return text
	}
	for _, gaps := range [][]string{{" ["}, {"; ", ": "}, {", "}} {
		for at := room - 1; at > 0 && len(text)-at <= room; at-- {
			if slices.ContainsFunc(gaps, func(gap string) bool { return strings.HasPrefix(text[at:], gap) }) {
				return text[:at+1] + "\n" + strings.TrimSpace(text[at+1:])
			}
		}
	}
	return text
}

func writeIndented(b *bufio.Writer, text string, width int) { writeLine(b, "  ", 2, text, width) }

// writeHeading begins a group with its severity.
func (r Report) writeHeading(b *bufio.Writer, severity health.Severity, text string) {
	const columns = len("CRITICAL  ")
	padding := strings.Repeat(" ", max(columns-len(severity.String()), 1))
	writeLine(b, r.paint(severity, severity.String())+padding, columns, text, screenWidth)
}

// writeAlone writes in full a subject that is alone in its group.
func (r Report) writeAlone(b *bufio.Writer, e entry) {
	for i, f := range e {
		if text := f.Message + r.marks(f); i == 0 {
			r.writeHeading(b, f.Severity, text)
		} else {
			writeIndented(b, text, screenWidth)
		}
	}
	bothNamed := slices.ContainsFunc(e, func(f health.Finding) bool { return f.Wording.NamesBothEnds || f.At.ID() == e[0].Peer.ID() })
	if e[0].Peer != (health.End{}) && !bothNamed {
		writeIndented(b, "From "+e.ends(), screenWidth)
	}
	writeFact(b, "  ", "Where", e.first(health.Finding.Where))
	writeFact(b, "  ", "Modules", e.first(modulesToHandle))
	writeFact(b, "  ", "Last time", e[0].LastDone)
}

// modulesToHandle names a finding's modules, unless its repair leaves the cable alone.
func modulesToHandle(f health.Finding) string {
	if slices.Contains([]health.Part{health.PartFabric, health.PartManager, health.PartHost}, f.Remedy.Part) {
		return ""
	}
	return f.Modules()
}

// writeFact writes a named line, if it has a text.
func writeFact(b *bufio.Writer, indent, name, text string) {
	if text != "" {
		head := indent + name + ": "
		writeLine(b, head, len(head), text, screenWidth)
	}
}

// first returns the text of the worst finding that has one.
func (e entry) first(text func(health.Finding) string) string { return cmp.Or(lists.Map(e, text)...) }

// ends names the entry's cable, or its node.
func (e entry) ends() string {
	if e[0].Peer == (health.End{}) {
		return e[0].At.String()
	}
	return e[0].At.String() + " to " + e[0].Peer.String()
}

// writeTogether gives each subject of a group a line.
func (r Report) writeTogether(b *bufio.Writer, g *group) {
	heading := fmt.Sprintf("%d %s with the same cause", len(g.entries), g.subjects())
	if g.hidden > 0 {
		heading = fmt.Sprintf("%d %s with similar faults; the worst %d are listed", len(g.entries)+g.hidden, g.subjects(), len(g.entries))
	}
	r.writeHeading(b, g.severity, heading)
	for _, e := range g.entries {
		writeIndented(b, e.line()+r.marks(e[0]), screenWidth)
		writeFact(b, "    ", "Where", e.first(health.Finding.Where))
		if r.All || len(g.entries) <= fewCables {
			if own := e[0].Wording.Detail; own != "" {
				writeLine(b, "    ", 4, own, screenWidth)
			}
			writeFact(b, "    ", "Modules", e.first(modulesToHandle))
		}
		writeFact(b, "    ", "Last time", e[0].LastDone)
	}
}

// subjects says what the group's entries are about.
func (g *group) subjects() string {
	switch {
	case !slices.ContainsFunc(g.entries, func(e entry) bool { return e[0].At.Port == 0 }):
		return "cables"
	case !slices.ContainsFunc(g.entries, func(e entry) bool { return e[0].At.Port != 0 || e[0].At.GUID == 0 }):
		return "devices"
	}
	return "findings"
}

// line says in few words where an entry is and what is wrong there.
func (e entry) line() string {
	parts := []string{e[0].Message}
	if brief := e[0].Wording.Brief; brief != "" && e[0].At.Port != 0 {
		parts[0] = e.ends() + ": " + brief
	}
	for _, f := range e[1:] {
		switch {
		case f.Wording.Brief == "":
			parts = append(parts, f.Message)
		case f.At.ID() == e[0].At.ID():
			parts = append(parts, f.Wording.Brief)
		default:
			parts = append(parts, f.Wording.Brief+" at the far end")
		}
	}
	return strings.Join(parts, "; ")
}

// marks returns the labels that the state directory adds to f, such as its episode.
func (r Report) marks(f health.Finding) string {
	var marks []string
	switch {
	case f.Silenced != "":
		return " [silenced " + f.Silenced + "]"
	case f.New:
		marks = append(marks, "new")
	case f.Worsening && len(f.Trend) > 0:
		marks = append(marks, fmt.Sprintf("worsening: was +%d", f.Trend[len(f.Trend)-1]))
	case f.Worsening:
		marks = append(marks, "worsening")
	case f.Since.IsZero():
	case r.Snapshot.Time.Sub(f.Since) < 12*time.Hour:
		marks = append(marks, "since "+f.Since.UTC().Format(timeLayout))
	default:
		marks = append(marks, "since "+f.Since.UTC().Format(time.DateOnly))
	}
	if f.Episode > 1 {
		marks = append(marks, fmt.Sprintf("episode %d", f.Episode))
	}
	if marks == nil {
		return ""
	}
	return " [" + strings.Join(marks, ", ") + "]"
}

func (g *group) writeAdvice(b *bufio.Writer) {
	cause := g.cause
	if len(g.entries) == 1 {
		cause = g.entries[0][0].Cause
	}
	writeIndented(b, "Cause: "+cause, proseWidth)
	writeIndented(b, "Do: "+g.action, proseWidth)
	for _, line := range g.commands() {
		fmt.Fprintln(b, "      "+line)
	}
}

// commands returns the lines to paste for the group. Many that differ only in their target become one.
func (g *group) commands() []string {
	var commands, targets []string
	first, alike := g.entries[0][0].Wording, true
	for _, e := range g.entries {
		if f := e[0]; f.Command != "" && !slices.Contains(commands, f.Command) {
			commands, targets = append(commands, f.Command), append(targets, f.Wording.Target)
			alike = alike && f.Wording.Verb == first.Verb && f.Wording.Flags == first.Flags
		}
	}
	switch {
	case len(commands) <= fewCables || !alike:
		return commands
	case first.Verb == "show": // It takes one target.
		return []string{commands[0], "# and so on for the others"}
	}
	lines := []string{strings.TrimSpace("ibsweep " + first.Verb + " " + first.Flags)}
	for _, target := range targets {
		last := len(lines) - 1
		if len(lines[last])+len(target) > proseWidth-8 {
			lines[last] += ` \`
			lines = append(lines, "  "+target)
		} else {
			lines[last] += " " + target
		}
	}
	return lines
}

func (r Report) resolvedList(b *bufio.Writer) {
	resolved := entries(r.Verdict.Resolved)
	if len(resolved) == 0 {
		return
	}
	fmt.Fprintln(b, "\nResolved since the last sweep:")
	const fewOfKind = 3
	shown, hidden := map[kind]int{}, 0
	for _, e := range resolved {
		if shown[kindOf(e[0])] == fewOfKind && !r.All {
			hidden++
			continue
		}
		shown[kindOf(e[0])]++
		text := e[0].Message
		if len(e) > 1 {
			text += fmt.Sprintf(", and %d more there", len(e)-1)
		}
		writeIndented(b, text, screenWidth)
	}
	if hidden > 0 {
		fmt.Fprintf(b, "  and %d more like these: --all lists them\n", hidden)
	}
}
