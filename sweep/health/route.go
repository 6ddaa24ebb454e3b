package health

import (
	"fmt"
	"slices"

	"github.com/ibsweep/ibsweep/internal/fabric/route"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// CheckRoute is the check of the forwarding tables.
const CheckRoute CheckName = "route"

var routeCheck = Check{
	Name: CheckRoute, Harm: harmOutage, Doc: "The forwarding tables do not deliver some packets, or can deadlock",
	Run: checkRoutes, Recheck: recheckRoute,
}

func staleTables(reason Reason) advice {
	return advice{reason, Inspect, PartManager, "The subnet manager is rerouting, has stopped, or has left the tables half written.",
		"Run again. If it persists, read the subnet manager's log, and have it sweep the fabric afresh.", ""}
}

var (
	destinationUnset = advice{"no-lid", Inspect, PartManager, "No subnet manager has set that port up.", "Check that a subnet manager runs, and read its log.", ""}
	tableUnread      = advice{"no-answer", Retest, PartDevice,
		"A management agent has hung, or wants an M_Key.", "Run again; if it still does not answer, look for a lossy cable on the way to it, then restart the device.", ""}
	sourceNotActive = advice{"not-active", Inspect, PartCable,
		"The subnet manager has not brought that port up.", "Check its cable, and the subnet manager's log.", ""}
)

// checkRoutes reports each route that does not arrive. The tables are the
// subnet manager's, so no host is to blame.
func checkRoutes(pass *Pass) {
	eachSubnet(checkTables)(pass)
	for _, r := range pass.Routes {
		if r.Outcome != route.Delivered {
			pass.report(aboutRoute(r))
		}
	}
	if len(pass.Routes) > 0 {
		pass.note("These routes come from the forwarding tables. With adaptive routing, packets may take any other " +
			"shortest path; ibsweep sweep FROM TO --paths examines them all.")
	}
}

// recheckRoute needs all the tables of the finding's subnet. Routes that were traced leave no open findings.
func recheckRoute(whole *Pass, o Open) Answer {
	if whole.Scope != sweep.WholeFabric {
		return CannotTell
	}
	return goneIf(!slices.ContainsFunc(subnets.of(whole), func(pass *Pass) bool {
		elsewhere := o.Finding.Subnet != "" && o.Finding.Subnet != pass.Source && whole.Subnets != nil
		return !elsewhere && !sawAllTables(pass)
	}))
}

func aboutRoute(r route.Route) draft {
	last := r.Last().Node
	d := onNode(last, Critical, advice{})
	if r.Exit != nil {
		d = onCable(r.Exit, Critical, advice{})
	}
	var what string
	switch {
	case !r.LID.Unicast():
		d, what = onCable(r.To, Critical, destinationUnset), "does not exist: the destination has no LID"
	case r.Outcome == route.Unread:
		d.Severity, d.advice = Unknown, tableUnread
		what = fmt.Sprintf("cannot be followed past %s: %v", last.DisplayName(), r.Err)
	case r.Outcome == route.Loop:
		hop := r.Hops[len(r.Hops)-1]
		d.At, d.Peer, d.advice = EndOf(hop.From), EndOf(hop.To), staleTables("loop")
		what = fmt.Sprintf("is a loop: %s sends LID %d back to %s", hop.From.Node.DisplayName(), r.LID, last.DisplayName())
	case r.Outcome == route.NoEntry:
		d.advice, what = staleTables("no-entry"), fmt.Sprintf("is a dead end: %s has no port for LID %d", last.DisplayName(), r.LID)
	case r.Outcome == route.DeadEnd:
		d.advice, what = staleTables("dead-end"), fmt.Sprintf("is a dead end: it leaves by %v, which is %v", r.Exit, r.Exit.State)
		if last.Type != smp.Switch {
			d.advice = sourceNotActive
		}
	default:
		d.advice, what = staleTables("misdelivered"), fmt.Sprintf("is a dead end: it delivers LID %d to %s", r.LID, last.DisplayName())
	}
	return d.saying("the route from %v to %v %s", EndOf(r.From), EndOf(r.To), what)
}
