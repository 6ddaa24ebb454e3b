package health

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lazy"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/internal/fabric/plan"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep"
)

// CheckIbdiagnet is the check that passes on the errors which a dump lists.
const CheckIbdiagnet CheckName = "ibdiagnet"

var ibdiagnetCheck = Check{
	Name: CheckIbdiagnet, Doc: "A dump of ibdiagnet lists an error that no other check has found",
	Run: checkComplaints, Recheck: recheckComplaint,
}

var listedError = advice{"listed-by-ibdiagnet", Inspect, PartFabric,
	"ibdiagnet found it with a check or a limit of its own.", "Read about it in ibdiagnet2.log, and in ibdiagnet's manual.", ""}

// mostOfAKind is how many places with one kind of error get a finding each.
const mostOfAKind = 5

// A counterpart is the checks of ours that look for what some of ibdiagnet's events say.
type counterpart struct {
	events func() *regexp.Regexp
	checks []Check

	// anywhere is for a fault that is in several places, of which we and ibdiagnet may name different ones.
	anywhere bool
}

var counterparts = []counterpart{
	{events: lazy.Regexp(`LINK_.*WIDTH`), checks: []Check{widthCheck}},
	{events: lazy.Regexp(`LINK_.*SPEED`), checks: []Check{speedCheck}},
	{events: lazy.Regexp(`LINK_.*(STATE|NOT_ACTIVE)`), checks: []Check{stateCheck}},
	{events: lazy.Regexp(`COUNTER_(OVERFLOW|EXCEED|INCREASED)`), checks: []Check{counterCheck, saturatedCheck}},
	{events: lazy.Regexp(`PKEY_MISMATCH`), checks: []Check{partitionCheck}},
	{events: lazy.Regexp(`WRONG_FW_VERSION`), checks: []Check{firmwareCheck}},
	{events: lazy.Regexp(`^SM_(NOT_FOUND|.*MANY)`), checks: []Check{managerCheck}, anywhere: true},
	{events: lazy.Regexp(`DUPLICATED_LID`), checks: []Check{duplicateLIDCheck}, anywhere: true},
}

// coverage runs the checks apart from the others, and returns whether they have a finding for a complaint.
func (c counterpart) coverage(pass *Pass) func(sweep.Complaint) bool {
	found, alarmed := map[discover.PortID][]Finding{}, false
	trial := newPass(pass.ctx, pass.Snapshot, pass.thresholds)
	trial.report = func(d draft) {
		for _, end := range []End{d.At, cmp.Or(d.Peer, d.At)} {
			for _, id := range []discover.PortID{end.ID(), {Node: end.GUID}} {
				found[id] = append(found[id], d.Finding)
			}
		}
		alarmed = alarmed || d.Severity > Info
	}
	for _, check := range c.checks {
		if check.canRun(trial) {
			check.Run(trial)
		}
	}
	return func(complaint sweep.Complaint) bool {
		return c.anywhere && alarmed || slices.ContainsFunc(found[complaint.At], func(f Finding) bool {
			// That one counter is within its limits says nothing of another.
			return f.Severity > Info || f.Counter == nil || namesCounter(complaint.Summary, *f.Counter)
		})
	}
}

// namesCounter knows ibdiagnet's spelling, such as link_down_counter for LinkDownedCounter.
func namesCounter(summary string, c pma.Counter) bool {
	fold := func(text string) string { return strings.ReplaceAll(plan.Fold(text), "downed", "down") }
	return strings.Contains(fold(summary), fold(c.String()))
}

// uncovered returns the complaints that our own checks do not repeat. It is not enough
// that we have such a check: ibdiagnet may have been given other limits, or seen more.
func uncovered(pass *Pass) []sweep.Complaint {
	complaints := slices.Clone(pass.Complaints)
	for _, ours := range counterparts {
		concerns := func(c sweep.Complaint) bool { return ours.events().MatchString(c.Event) }
		if slices.ContainsFunc(complaints, concerns) {
			covers := ours.coverage(pass)
			complaints = slices.DeleteFunc(complaints, func(c sweep.Complaint) bool { return concerns(c) && covers(c) })
		}
	}
	return complaints
}

// checkComplaints blames no host, since it does not know what the errors mean.
func checkComplaints(pass *Pass) {
	type kind struct{ event, silence string }
	inScope := lists.Filter(uncovered(pass), func(c sweep.Complaint) bool {
		place := placeOf(pass, c)
		return place.At == End{} || pass.Scope == sweep.WholeFabric || len(pass.portsAt(place.At)) > 0
	})
	for _, alike := range lists.GroupBy(inScope, func(c sweep.Complaint) kind { return kind{c.Event, pass.silenced[c.At]} }) {
		places := lists.GroupBy(alike, func(c sweep.Complaint) End { return placeOf(pass, c).At })
		if len(places) <= mostOfAKind {
			for _, here := range places {
				pass.report(aboutComplaints(placeOf(pass, here[0]), here))
			}
			continue
		}
		d := aboutComplaints(onFabric(Warning, listedError), alike)
		d.Silenced = pass.silenced[alike[0].At]
		d.Wording.Detail = "It names " + words.List(lists.Map(places, func(here []sweep.Complaint) string {
			return cmp.Or(placeOf(pass, here[0]).At.String(), "the fabric")
		})) + "."
		pass.report(d)
	}
}

// placeOf begins a finding at the cable, the node or the fabric that c is about.
func placeOf(pass *Pass, c sweep.Complaint) draft {
	switch n, p := pass.Fabric.Node(c.At.Node), pass.Fabric.Port(c.At); {
	case p != nil && p.Number != 0:
		return onCable(p, Warning, listedError)
	case n != nil:
		return onNode(n, Warning, listedError)
	}
	return onFabric(Warning, listedError)
}

// aboutComplaints quotes the first of some complaints of one kind.
func aboutComplaints(d draft, alike []sweep.Complaint) draft {
	first := alike[0]
	what, quote := "ibdiagnet lists "+first.Event, `("`+first.Summary+`")`
	if len(alike) > 1 {
		what, quote = what+" "+words.Count(len(alike), "time", "times"), `(first: "`+first.Summary+`")`
	}
	d.Metric = Metric(strings.ToLower(first.Event)) // A place may have errors of several kinds.
	if d.At == (End{}) {
		return d.saying("%s %s", what, quote)
	}
	return d.measuring(what, quote)
}

// recheckComplaint needs another dump, since a sweep does not run ibdiagnet's checks.
func recheckComplaint(pass *Pass, _ Open) Answer {
	return goneIf(pass.Origin == sweep.FromDump && pass.sawEverything())
}
