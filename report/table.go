package report

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// An entry is the findings about one cable or one part of a node, worst first.
type entry []health.Finding

// entries groups findings by their subject, keeping their order. Only an entry's worst finding
// gives advice, so a node has one for each part: mending its routes does not mend its fan.
func entries(findings []health.Finding) []entry {
	type subject struct {
		discover.PortID
		part health.Part
	}
	var all []entry
	index, cableAt := map[subject]int{}, map[discover.PortID]discover.PortID{}
	for _, f := range findings {
		if f.Peer.Port != 0 && f.Peer.GUID != 0 {
			cableAt[f.At.ID()], cableAt[f.Peer.ID()] = f.Cable(), f.Cable()
		}
	}
	for _, f := range findings {
		key := subject{PortID: f.Cable()}
		if f.Peer.Port == 0 { // A port without a link has its cable only from another finding.
			key.PortID = cmp.Or(cableAt[key.PortID], key.PortID)
		}
		if key.Port == 0 {
			key.part = f.Remedy.Part
		}
		if i, seen := index[key]; seen && key.Node != 0 {
			all[i] = append(all[i], f)
			continue
		}
		index[key], all = len(all), append(all, entry{f})
	}
	return all
}

// alarms returns the findings that count towards the status.
func (r Report) alarms() []health.Finding {
	return slices.DeleteFunc(slices.Clone(r.Verdict.Findings), func(f health.Finding) bool { return f.Severity == health.Info })
}

// tally counts findings by severity: "2 critical, 1 warning".
func tally(findings []health.Finding) string {
	var parts []string
	for _, severity := range []health.Severity{health.Critical, health.Unknown, health.Warning} {
		if n := countSeverity(findings, severity); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %v", n, severity))
		}
	}
	return strings.Join(parts, ", ")
}

func countSeverity(findings []health.Finding, severity health.Severity) (n int) {
	for _, f := range findings {
		if f.Severity == severity {
			n++
		}
	}
	return n
}

// headline is the verdict in a few words, without the status.
func (r Report) headline() string {
	alarms := r.alarms()
	switch {
	case r.clears():
		return r.outcomes() + r.extent()
	case len(alarms) == 0:
		return "nothing to fix" + r.extent()
	}
	return fmt.Sprintf("%s (%s)%s%s", words.Count(len(alarms), "finding", "findings"), tally(alarms), news(alarms), r.extent())
}

// extent ends every line that gives the status with what was read and what was not checked.
func (r Report) extent() string {
	c := r.Verdict.Coverage
	text := fmt.Sprintf("; read %d of %s", c.PortsRead, words.Count(c.Ports, "port", "ports"))
	if unchecked := r.Verdict.NotChecked; len(unchecked) > 0 {
		text += "; not checked: " + strings.Join(lists.Map(sumBySection(unchecked), health.Unchecked.String), ", ")
	}
	if unswept := r.Snapshot.Unswept; len(unswept) > 0 {
		text += "; left out the subnet of " + strings.Join(unswept, ", ")
	}
	if r.Snapshot.NoUplinks {
		text += "; uplinks not examined"
	}
	return text
}

// sumBySection makes one entry of those that differ only in their reason.
func sumBySection(unchecked []health.Unchecked) (sums []health.Unchecked) {
	for _, same := range lists.GroupBy(unchecked, func(u health.Unchecked) sweep.Section { return u.Section }) {
		sum := health.Unchecked{Section: same[0].Section}
		for _, u := range same {
			sum.Ports, sum.Nodes = sum.Ports+u.Ports, sum.Nodes+u.Nodes
		}
		if same[0].Reason == health.PartlyRecorded { // A count would say that the others were checked in full.
			sum = same[0]
		}
		sums = append(sums, sum)
	}
	return sums
}

// news counts the findings that changed since the last report: ", 2 new, 1 worsening".
func news(findings []health.Finding) string {
	fresh, worse := 0, 0
	for _, f := range findings {
		switch {
		case f.New:
			fresh++
		case f.Worsening:
			worse++
		}
	}
	text := ""
	if fresh > 0 {
		text += fmt.Sprintf(", %d new", fresh)
	}
	if worse > 0 {
		text += fmt.Sprintf(", %d worsening", worse)
	}
	return text
}

func (r Report) heading(b *bufio.Writer, headline string) {
	s, v := r.Snapshot, r.Verdict
	// It is never wrapped, since a script or a mail's subject takes the first line for the whole.
	fmt.Fprintf(b, "%s: %s\n", r.paint(v.Status, v.Status.String()), headline)
	paragraph(b, "%s", describeFabric(v.Coverage, s.Simulated))
	paragraph(b, "%s", describeRun(s.Source, s.Time))
	if len(v.Subnets) > 1 {
		for _, subnet := range v.Subnets {
			c := subnet.Coverage
			paragraph(b, "Subnet of %s: %s, read %d of %s", subnet.Source, r.paint(subnet.Status, subnet.Status.String()), c.PortsRead, words.Count(c.Ports, "port", "ports"))
		}
	}
}

func (r Report) table(b *bufio.Writer) error {
	r.heading(b, r.headline())
	for _, line := range r.managerLines() {
		paragraph(b, "%s", line)
	}
	if line := r.routingLine(); line != "" {
		paragraph(b, "%s", line)
	}
	r.routeTables(b)
	if len(r.Cables) > 0 {
		r.cableTable(b)
	}
	if r.Ports {
		r.portTable(b, r.listedPorts())
	}
	r.findingTable(b)
	r.resolvedList(b)
	r.acceptedList(b)
	r.notes(b)
	return nil
}

func (r Report) acceptedList(b *bufio.Writer) {
	if len(r.Verdict.Accepted) > 0 {
		fmt.Fprintln(b, "\nAccepted, and no longer reported:")
	}
	for _, accepted := range r.Verdict.Accepted {
		writeIndented(b, accepted.Message, screenWidth)
	}
}

func (r Report) notes(b *bufio.Writer) {
	notes := r.Verdict.Notes
	if n := countSeverity(r.Verdict.Findings, health.Info); n > 0 && !r.All && !r.clears() {
		notes = append(slices.Clone(notes), words.Count(n, "info finding is", "info findings are")+" shown only with --all.")
	}
	if len(notes) > 0 {
		fmt.Fprintln(b)
	}
	for _, note := range notes {
		paragraph(b, "%s", note)
	}
}

func describeFabric(c health.Coverage, simulated bool) string {
	text := words.Count(c.Switches, "switch", "switches") + ", " + words.Count(c.CAs, "adapter", "adapters") + ", "
	if c.Routers > 0 {
		text += words.Count(c.Routers, "router", "routers") + ", "
	}
	text += words.Count(c.Links, "link", "links")
	if simulated {
		text = "SIMULATED fabric: " + text
	}
	return text
}

func describeRun(source string, at time.Time) string {
	if source == "" {
		return "Seen at " + at.UTC().Format(timeLayout)
	}
	return "Seen from " + source + " at " + at.UTC().Format(timeLayout)
}
