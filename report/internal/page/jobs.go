package page

import (
	"cmp"
	"fmt"
	"hash/fnv"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// nowhere is the index of a node that is not on the map.
const nowhere = -1

// A place is an end of a finding, as the page names it and finds it on the map.
type place struct {
	Node int
	GUID mad.GUID
	Port mad.PortNum
	Text string
}

// OnMap reports whether p can be chosen on the map.
func (p place) OnMap() bool { return p.Node != nowhere }

func (g *mapGraph) placeOf(end health.End) place {
	out := place{Node: nowhere, GUID: end.GUID, Port: end.Port, Text: end.String()}
	n := g.byGUID[end.GUID]
	if n == nil {
		return out
	}
	out.Node = n.index
	if end.Port == 0 {
		out.Text = n.name
	} else if p := n.Port(end.Port); p != nil {
		out.Text = p.String()
	}
	return out
}

// A findingRow is a finding in the table.
type findingRow struct {
	*health.Finding
	Place, Far place
	Job        int // 0 for an Info finding
	Age        string
}

// A workItem is a job on the work list: one cable, or one part of a node, to fix.
type workItem struct {
	findingRow // the worst of Findings
	Findings   []findingRow
	Ends       []place

	// Where and Modules are those of the first finding that has them.
	Where, Modules string

	// Anchor stays the same from report to report, unlike the job's number.
	Anchor string

	// Tick lists what a tick on the job is kept under. It has both ends of a
	// cable, since a finding about one that is unplugged may know only one.
	Tick string
}

func listFindings(g *mapGraph, c Content) (rows []findingRow, jobs []*workItem) {
	// Findings without a place may share an ID, and then their kind and subnet tell them apart.
	type identity struct {
		id     health.FindingID
		reason health.Reason
		subnet string
	}
	jobOf := map[identity]int{}
	rowOf := func(f *health.Finding) findingRow {
		job := jobOf[identity{f.ID(), f.Reason, f.Subnet}]
		return findingRow{Finding: f, Place: g.placeOf(f.At), Far: g.placeOf(f.Peer), Job: job, Age: ageOf(f)}
	}
	for i, findings := range c.Jobs {
		var own []findingRow
		for k, f := range findings {
			jobOf[identity{f.ID(), f.Reason, f.Subnet}] = i + 1
			own = append(own, rowOf(&findings[k]))
		}
		jobs = append(jobs, newWorkItem(own))
	}
	for i := range c.Verdict.Findings {
		rows = append(rows, rowOf(&c.Verdict.Findings[i]))
	}
	return rows, jobs
}

func newWorkItem(findings []findingRow) *workItem {
	worst := findings[0]
	job := &workItem{findingRow: worst, Findings: findings, Anchor: anchorOf(worst.Finding)}
	for _, end := range []place{worst.Place, worst.Far} {
		if end.Text != "" {
			job.Ends = append(job.Ends, end)
		}
	}
	for _, f := range findings {
		job.Where, job.Modules = cmp.Or(job.Where, f.Where()), cmp.Or(job.Modules, f.Modules())
	}
	job.Tick = job.Anchor
	for _, end := range []health.End{worst.At, worst.Peer} {
		if end.GUID != 0 && end.Port != 0 && end.ID() != worst.Cable() {
			job.Tick += " " + portAnchor(end.ID())
		}
	}
	return job
}

// anchorOf names a cable by its lower end, whichever end the finding is at, and a
// node's job by the part to mend. A finding without a place is named by its reason.
func anchorOf(f *health.Finding) string {
	id := f.Cable()
	if id.Node == 0 {
		sum := fnv.New32a()
		fmt.Fprint(sum, f.ID(), f.Reason, f.Subnet)
		return fmt.Sprintf("at-%s-%08x", f.Check, sum.Sum32())
	}
	if id.Port == 0 {
		return fmt.Sprintf("at-%v-%s", id.Node, f.Remedy.Part)
	}
	return portAnchor(id)
}

func portAnchor(id discover.PortID) string { return fmt.Sprintf("at-%v-%d", id.Node, id.Port) }

// ageOf says since when a finding has been failing.
func ageOf(f *health.Finding) string {
	switch {
	case f.Silenced != "":
		return "silenced " + f.Silenced
	case f.New:
		return "new"
	case f.Worsening:
		return "worsening, since " + f.Since.Format(timeLayout)
	case !f.Since.IsZero():
		return "since " + f.Since.Format(timeLayout)
	}
	return ""
}
