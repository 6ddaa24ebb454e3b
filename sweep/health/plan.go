package health

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/internal/fabric/cabling"
	"github.com/ibsweep/ibsweep/internal/fabric/plan"
	"github.com/ibsweep/ibsweep/internal/fabric/route"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// CheckPlan is the check of the --expect files themselves.
const CheckPlan CheckName = "plan"

var planCheck = Check{
	Name: CheckPlan, Doc: "An --expect file has rows that cannot be used, or says that it is incomplete",
	Run: checkPlan, Recheck: recheckPlan,
}

const expectedCabling = "the expected cabling"

var (
	planTooLarge = advice{"plan-too-large", Configure, PartPlan,
		"It names more devices than a fabric can have.", "Check that its columns are the right ones.", ""}
	planIncomplete = advice{"incomplete-file", Configure, PartPlan,
		"It was written while part of the fabric could not be seen.", "Write it again when ibsweep discover exits with 0.", ""}
)

// checkPlan also says how many cables are as expected.
func checkPlan(pass *Pass) {
	result := cablingChanges.of(pass)
	if t := result.tally; t != nil {
		rows := ""
		if t.Cables != t.Distinct {
			rows = fmt.Sprintf(" The plan has %d rows, as it lists cables more than once.", t.Cables)
		}
		pass.note("As planned: %d of %s.%s", t.DistinctAsPlanned, words.Count(t.Distinct, "cable", "cables"), rows)
	}
	for _, text := range result.notes {
		pass.note("%s", text)
	}
	pass.reportOwn(CheckPlan, result.findings)
	if rows := pass.Prior.Plan; rows != nil && rows.Incomplete != nil {
		d := at(End{Name: expectedCabling}, Warning, planIncomplete).that("is marked as incomplete (%s), so what it lacks is not compared", words.List(rows.Incomplete))
		d.Expected = true
		pass.report(d)
	}
}

func recheckPlan(pass *Pass, o Open) Answer {
	if name := o.Finding.At.Name; name == "" || name == expectedCabling {
		return goneIf(cablingChanges.of(pass).tally != nil)
	}
	return recheckCabling(pass, o)
}

// compareWithPlan binds the plan's names and compares its cables. It returns nil if there are none.
func compareWithPlan(pass *Pass, result *cablingResult) *comparison {
	rows := pass.Prior.Plan
	if rows == nil || len(rows.Cables) == 0 {
		return nil
	}
	binding, err := rows.Bind(pass.Fabric)
	if err != nil {
		d := onFabric(Unknown, planTooLarge).saying("the plan was not compared: %v", err)
		d.Expected = true
		result.findings = append(result.findings, d.of(CheckPlan))
		return nil
	}
	c := newComparison(pass, result, cabling.DiffPlan(binding, pass.Fabric), true)
	c.binding = binding
	c.seekTargets()
	c.seekPaths()
	c.reportChanges()
	c.reportDisplacedSwitches()
	for _, problem := range binding.Problems {
		unusable := advice{"plan-unusable", Configure, PartPlan, "The plan does not say where these cables belong.", problem.Remedy, ""}
		c.add(CheckPlan, at(End{Name: problem.Subject}, Warning, unusable).saying("%s", problem.Message))
	}
	result.tally, result.notes = new(binding.Tally), slices.Concat(rows.Notes, binding.Notes)
	if others := len(c.added()); others > 0 && !pass.Prior.Required {
		result.notes = append(result.notes, fmt.Sprintf("The plan says nothing about %s.", words.Count(others, "further cable", "further cables")))
	}
	return c
}

// seekTargets marks the planned ports that were asked for and have no link. A
// name that matches nothing at all is reported as such.
func (c *comparison) seekTargets() {
	if c.pass.Scope == sweep.WholeFabric {
		return
	}
	index := target.NewIndex(sweep.Tagged(c.Want, c.pass.Prior.Plan, c.pass.WithSerial))
	for _, text := range c.pass.Targets {
		terms, _ := index.Find(text) // It was found valid when the snapshot was taken.
		for _, term := range terms {
			if _, absent := slices.BinarySearch(c.pass.Absent, term.Text); absent && !term.Wildcard {
				continue
			}
			for _, m := range term.Matches {
				for _, p := range m.Ports() {
					got := c.Got.Port(p.ID())
					c.sought[p] = got == nil || got.Peer == nil
				}
			}
		}
	}
}

// seekPaths marks the cables of a plan that have no link and would lie between
// the hosts. The plan alone cannot show the paths, as it may cover only part of them.
func (c *comparison) seekPaths() {
	if !c.pass.Paths || c.binding.Tally.AsPlanned == c.binding.Tally.Cables {
		return
	}
	var graph discover.Builder
	// Merge leaves out a planned cable whose port is taken. That one is miswired, not missing.
	mergeErr := errors.Join(graph.Merge(c.Got), graph.Merge(c.Want))
	mended, err := graph.Fabric()
	if err = errors.Join(mergeErr, err); err != nil {
		c.add(CheckPlan, onFabric(Unknown, planTooLarge).saying("the plan's paths were not compared: %v", err))
		return
	}
	var hosts []*discover.Port
	for p := range c.pass.readings() {
		if p.Node.IsHost() {
			hosts = append(hosts, mended.Port(p.ID()))
		}
	}
	for p := range route.Between(mended, hosts) {
		planned, now := c.Want.Port(p.ID()), c.Got.Port(p.ID())
		if planned != nil && p.Peer != nil && (now == nil || now.Peer == nil) {
			c.sought[planned] = true
		}
	}
}

// tallyCables counts the cables of a topology. One with planes is as planned if they all are.
func (c *comparison) tallyCables() {
	t := cmp.Or(c.result.tally, new(plan.Tally))
	for _, cable := range c.Want.Cables() {
		t.Cables++
		t.Distinct++
		if !slices.ContainsFunc(cable, func(p *discover.Port) bool { return !c.AsWanted(p) }) {
			t.AsPlanned++
			t.DistinctAsPlanned++
		}
	}
	c.result.tally = t
}

// wantedName names a wanted port, in the plan's words if its node was not found.
func (c *comparison) wantedName(p *discover.Port) string {
	if c.binding != nil && c.FoundNode(p.Node) == nil {
		_, end := c.binding.Row(p)
		return end.String()
	}
	return p.String()
}

// foundName names a port of the fabric. A switch that was recognised by its
// neighbours goes by the plan's name.
func (c *comparison) foundName(p *discover.Port) string {
	if c.binding == nil || p.Node.Type != smp.Switch || c.Want.Node(p.Node.GUID) == nil {
		return p.String()
	}
	return c.Want.Node(p.Node.GUID).DisplayName() + " " + p.Place()
}

// quoteRows returns " [p2p.csv line 7: ...]" for the rows of planned ports, or "" if there is no plan.
func (c *comparison) quoteRows(ports ...*discover.Port) string {
	if c.binding == nil {
		return ""
	}
	var rows []string
	for _, p := range ports {
		if row, _ := c.binding.Row(p); row != nil {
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
