package health

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/internal/base/words"
	cableplan "github.com/ibsweep/ibsweep/internal/fabric/plan"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// CheckPlan finds what keeps an expectation from vouching for the fabric: rows
// that cannot be used, or a file that says that it is incomplete.
const CheckPlan Check = "plan"

const expectedCabling = "the expected cabling"

var planTooLarge = advice{cause: "It names more devices than a fabric can have.", action: "Check that its columns are the right ones."}

// compareWithRows binds the plan's names and compares its cables. It returns nil if there are none.
func (j *judge) compareWithRows() *plan {
	rows := j.Prior.Plan
	if rows == nil || len(rows.Cables) == 0 {
		return nil
	}
	binding, err := rows.Bind(j.Fabric)
	if err != nil {
		j.add(Finding{Severity: Unknown, Check: CheckPlan, Expected: true, Message: "the plan was not compared: " + err.Error()}, planTooLarge)
		return nil
	}
	pl := j.newPlan(binding.Fabric, true)
	pl.binding = binding
	pl.seekTargets()
	pl.seekPaths()
	pl.compare()
	pl.reportDisplacedSwitches()
	for _, problem := range binding.Problems {
		pl.add(Finding{Severity: Warning, Check: CheckPlan, At: End{Name: problem.Subject}, Message: problem.Message},
			advice{cause: "The plan does not say where these cables belong.", action: problem.Remedy})
	}
	if j.Scope == sweep.WholeFabric {
		for _, subject := range binding.Subjects {
			j.checkedHost(aspect{check: CheckMissing, expected: true}, subject)
			j.checkedHost(aspect{check: CheckPlan, expected: true}, subject)
		}
	}
	j.addToTally(binding.Tally)
	j.Notes = slices.Concat(j.Notes, rows.Notes, binding.Notes)
	if others := countCables(pl.surplus()); others > 0 && !j.Prior.Required {
		j.note("The plan says nothing about %s.", words.Count(others, "further cable", "further cables"))
	}
	return pl
}

// seekTargets marks the planned ports that were asked for and have no link. A
// name that matches nothing at all is reported as such.
func (pl *plan) seekTargets() {
	if pl.Scope == sweep.WholeFabric {
		return
	}
	index := target.NewIndex(pl.want)
	for _, text := range pl.Targets {
		terms, _ := index.Find(text) // It was found valid when the snapshot was taken.
		for _, term := range terms {
			if _, absent := slices.BinarySearch(pl.Absent, term.Text); absent && !term.Wildcard {
				continue
			}
			for _, m := range term.Matches {
				for _, p := range m.Ports() {
					got := pl.Fabric.Port(p.ID())
					pl.sought[p] = got == nil || got.Peer == nil
				}
			}
		}
	}
}

// checkPlan says how many cables are as expected, and which files cannot vouch for the rest.
func (j *judge) checkPlan() {
	if t := j.Plan; t != nil {
		rows := ""
		if t.Cables != t.Distinct {
			rows = fmt.Sprintf(" The plan has %d rows, as it lists cables more than once.", t.Cables)
		}
		j.Notes = slices.Insert(j.Notes, 0, fmt.Sprintf("As planned: %d of %s.%s", t.DistinctAsPlanned, words.Count(t.Distinct, "cable", "cables"), rows))
	}
	switch rows := j.Prior.Plan; {
	case rows != nil && rows.Incomplete != nil:
		j.add(Finding{
			Severity: Warning, Check: CheckPlan, Expected: true, At: End{Name: expectedCabling},
			Message: fmt.Sprintf("%s is incomplete by its own word (%s), so what it lacks is not compared", expectedCabling, words.List(rows.Incomplete)),
		}, advice{cause: "It was written while part of the fabric could not be seen.", action: "Write it again when ibsweep discover exits with 0."})
	case j.Plan != nil:
		j.checkedHost(aspect{check: CheckPlan, expected: true}, expectedCabling)
	}
}

func (j *judge) addToTally(t cableplan.Tally) {
	if j.Plan == nil {
		j.Plan = new(cableplan.Tally)
	}
	j.Plan.Cables += t.Cables
	j.Plan.AsPlanned += t.AsPlanned
	j.Plan.Distinct += t.Distinct
	j.Plan.DistinctAsPlanned += t.DistinctAsPlanned
}

// tallyLinks counts the cables of a topology. One with planes is as planned if they all are.
func (pl *plan) tallyLinks() {
	var all, wrong []*discover.Port
	for p := range pl.want.Links() {
		if p.Internal() || p.Backplane() {
			continue
		}
		all = append(all, p)
		if !pl.isAsPlanned(p) {
			wrong = append(wrong, p)
		}
	}
	cables := countCables(all)
	right := cables - countCables(wrong)
	pl.addToTally(cableplan.Tally{Cables: cables, AsPlanned: right, Distinct: cables, DistinctAsPlanned: right})
}

// countCables counts links, but the planes of a cable once.
func countCables(links []*discover.Port) int {
	cables := make(map[discover.PortID]bool, len(links))
	for _, p := range links {
		var onChassis []discover.PortID
		for _, end := range []*discover.Port{p, p.Peer} {
			if n := end.Node; n.Device.IsMultiPlane() && n.SystemGUID != 0 {
				onChassis = append(onChassis, discover.PortID{Node: n.SystemGUID, Port: end.Number})
			}
		}
		id := p.ID()
		if onChassis != nil {
			id = slices.MinFunc(onChassis, discover.PortID.Compare)
		}
		cables[id] = true
	}
	return len(cables)
}

// absentByName describes a planned node that only a plan's words stand for, or returns nil.
func (pl *plan) absentByName(n *discover.Node) *cableplan.Absent {
	if pl.binding == nil || pl.binding.Absent(n) == nil || pl.binding.Absent(n).HasGUID {
		return nil
	}
	return pl.binding.Absent(n)
}

// isStandIn reports whether planned node n has a made-up GUID, which nobody must see.
func (pl *plan) isStandIn(n *discover.Node) bool { return pl.absentByName(n) != nil }

// nodeEnd returns planned node n as the subject of a finding.
func (pl *plan) nodeEnd(n *discover.Node) End {
	if pl.isStandIn(n) {
		return End{Name: n.Name()}
	}
	return nodeEnd(n)
}

// plannedName names a planned port, in the plan's words if its node was not found.
func (pl *plan) plannedName(p *discover.Port) string {
	if pl.binding != nil && pl.actual[p.Node] == nil {
		_, end := pl.binding.Row(p)
		return end.String()
	}
	return p.String()
}

// actualName names a port of the fabric. A switch that was recognised by its
// neighbours goes by the plan's name.
func (pl *plan) actualName(p *discover.Port) string {
	if pl.binding == nil || p.Node.Type != smp.Switch || pl.want.Node(p.Node.GUID) == nil {
		return p.String()
	}
	return pl.want.Node(p.Node.GUID).DisplayName() + strings.TrimPrefix(p.String(), p.Node.DisplayName())
}

// quoteRows returns " [p2p.csv line 7: ...]" for the rows of planned ports, or "" if there are none.
func (pl *plan) quoteRows(ports ...*discover.Port) string {
	if pl.binding == nil {
		return ""
	}
	var rows []string
	for _, p := range ports {
		if row, _ := pl.binding.Row(p); row != nil {
			rows = append(rows, row.String())
		}
	}
	rows = slices.Compact(rows)
	const most = 2
	if len(rows) > most {
		rows = []string{rows[0], words.Count(len(rows)-1, "more row", "more rows")}
	}
	return " [" + strings.Join(rows, "; ") + "]"
}
