package report

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/impact"
)

// Impact is what taking some cables out would cost.
type Impact struct {
	*impact.Impact
	Snapshot *sweep.Snapshot
	Host     string // on which the commands hold
}

// Write renders im as Table or JSON.
func (im Impact) Write(w io.Writer, format Format) error {
	return write(w, map[Format]func(Impact, *bufio.Writer) error{Table: Impact.table, JSON: Impact.json}, format, im)
}

func (im Impact) json(b *bufio.Writer) error {
	s := im.Snapshot
	return writeJSON(b, struct {
		header
		Host string `json:"host"`
		*impact.Impact
	}{newHeader("impact", s.Time, s.Simulated, s.Source), im.Host, im.Impact})
}

func (im Impact) table(b *bufio.Writer) error {
	fmt.Fprintln(b, im.headline())
	if im.Snapshot.Simulated {
		fmt.Fprint(b, "SIMULATED fabric. ")
	}
	fmt.Fprintln(b, describeRun(im.Snapshot.Source, im.Snapshot.Time))
	writeSome(b, "Taken out:", lists.Map(im.Cables, impact.Cable.String))
	if costs := im.costs(); costs != nil {
		fmt.Fprintln(b, "\nWhat it costs:")
		for _, cost := range costs {
			writeIndented(b, cost, screenWidth)
		}
	}
	writeSome(b, "Pulling a module, unlike disabling a port, also takes out:", lists.Map(im.Twins, impact.Twin.String))
	if len(im.CutOffByTwins) > 0 {
		writeIndented(b, "That cuts off a rail of "+target.Hostlist(im.CutOffByTwins)+".", screenWidth)
	}
	writeSome(b, "This host reaches these only across the cables themselves. For their commands, run impact on another:", lists.Map(im.NoCommand, impact.Cable.String))
	for _, step := range []struct {
		verb     string
		commands []string
	}{{"disable", im.Disable}, {"enable", im.Enable}} {
		if len(step.commands) > 0 {
			fmt.Fprintf(b, "\nTo %s, run on %s:\n    %s\n", step.verb, im.Host, strings.Join(step.commands, "\n    "))
		}
	}
	notes := im.Notes
	if len(im.Enable) > 0 {
		notes = append(slices.Clone(notes), "ibsweep has changed nothing. These routes hold only from that host, and until a cable on the way is moved.")
	}
	for _, note := range notes {
		paragraph(b, "\n%s", note)
	}
	return nil
}

func (im Impact) headline() string {
	text := "Taking out " + words.Count(len(im.Cables), "cable", "cables")
	switch {
	case len(im.CutOff) > 0:
		text += " cuts off " + words.Count(len(im.Rails), "rail", "rails") + " of " + words.Count(len(im.CutOff), "host", "hosts")
	case im.Unseen != "":
		text += " cuts off no host that could be seen"
	case im.Detours != nil:
		text += " leaves some hosts no direct path to each other"
	default:
		text += " cuts off no host"
	}
	if slices.ContainsFunc(im.Managers, func(m impact.Manager) bool { return m.Master }) {
		text += ", and cuts off the master subnet manager"
	}
	if n := len(im.CutOffByTwins); n > 0 {
		text += ", but pulling a twin module cuts off " + words.Count(n, "other host", "other hosts")
	}
	return text
}

func (im Impact) costs() (lines []string) {
	if im.Unseen != "" {
		lines = append(lines, "Part of the fabric could not be seen, so more may be lost: "+im.Unseen+".")
	}
	for _, m := range im.Managers {
		role := "A standby"
		if m.Master {
			role = "The master"
		}
		lines = append(lines, fmt.Sprintf("%s subnet manager, on %s, is cut off. That leaves %s.", role, m.Name, words.Count(m.StandbysLeft, "standby", "standbys")))
	}
	if n := len(im.Rails); n == 1 {
		lines = append(lines, im.Rails[0].String()+" is cut off.")
	} else if n > 1 {
		lines = append(lines, fmt.Sprintf("%d rails are cut off, of %s.", n, target.Hostlist(im.CutOff)))
	}
	if im.Switches != nil {
		lines = append(lines, "The subnet loses "+words.List(im.Switches)+".")
	}
	if d := im.Detours; d != nil {
		lines = append(lines, fmt.Sprintf("The shortest path gets longer between %s, such as %v and %v. Routing engines for trees, as ftree and updn, may leave their hosts no route.",
			words.Count(d.Pairs, "pair of switches", "pairs of switches"), d.First[0], d.First[1]))
	}
	for _, same := range lists.GroupBy(im.Uplinks, func(u impact.Uplinks) [2]int { return [2]int{u.Left, u.Now} }) {
		names := lists.Map(same, func(u impact.Uplinks) health.End { return u.Switch })
		lines = append(lines, fmt.Sprintf("%d of %s left on %s.", same[0].Left, words.Count(same[0].Now, "uplink", "uplinks"), words.List(names)))
	}
	return lines
}

// writeSome writes the first few of some lines under a heading, if there are any.
func writeSome(b *bufio.Writer, heading string, lines []string) {
	if len(lines) == 0 {
		return
	}
	fmt.Fprintln(b, "\n"+heading)
	for _, line := range lines[:min(len(lines), subjectsOfKind)] {
		writeIndented(b, line, screenWidth)
	}
	if len(lines) > subjectsOfKind {
		fmt.Fprintf(b, "  and %d more: --format json lists them\n", len(lines)-subjectsOfKind)
	}
}
