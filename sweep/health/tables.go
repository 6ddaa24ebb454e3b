package health

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/internal/fabric/route"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// Routing says how much of the forwarding tables was checked, over all subnets.
type Routing struct {
	Pairs  int         `json:"pairs"`  // ordered pairs of adapters
	Broken int         `json:"broken"` // those of them that lack a route
	Hops   map[int]int `json:"hops"`   // the others, by cables crossed
	// Adaptive counts the switches by whether they may leave those routes.
	Adaptive struct {
		On      int `json:"on"`
		Off     int `json:"off"`
		Unknown int `json:"unknown"`
	} `json:"adaptive"`
}

func routingOf(whole *Pass) *Routing {
	r, audited := &Routing{Hops: map[int]int{}}, false
	for _, pass := range subnets.of(whole) {
		if audit := pass.Routing; audit != nil {
			audited, r.Pairs, r.Broken = true, r.Pairs+audit.Pairs, r.Broken+audit.Broken
			for cables, pairs := range audit.Hops {
				r.Hops[cables] += pairs
			}
		}
	}
	for _, n := range whole.Fabric.Nodes {
		switch reading := whole.NodeReadings[n.GUID]; {
		case reading.Adaptive == smp.AdaptiveOn:
			r.Adaptive.On++
		case reading.Adaptive == smp.AdaptiveOff:
			r.Adaptive.Off++
		case n.Type == smp.Switch && (whole.Scope == sweep.WholeFabric || reading.Outcomes[sweep.SectionRoutes] != sweep.NotAsked):
			r.Adaptive.Unknown++
		}
	}
	if !audited && r.Adaptive.On+r.Adaptive.Off == 0 {
		return nil
	}
	return r
}

func sawAllTables(pass *Pass) bool {
	return pass.Routing != nil && pass.Outcomes[sweep.SectionRoutes] == sweep.WasRead && pass.sawSubnet() &&
		!slices.ContainsFunc(pass.Fabric.Nodes, func(n *discover.Node) bool {
			return n.Type == smp.Switch && pass.NodeReadings[n.GUID].Outcomes[sweep.SectionRoutes] != sweep.WasRead
		})
}

const staticOnly = "Adaptive routing is on, so this concerns only the static routes, which some traffic may not take."

var creditLoop = advice{"credit-loop", Configure, PartManager,
	"The fabric can deadlock, unless the routing engine separates these paths by service level, as lash, dfsssp and torus-2QoS do.",
	"See in the subnet manager's log which engine configured the tables: one that cannot route the fabric falls back to minhop. " +
		"If the paths have service levels of their own, give --sl sa.", ""}

// checkTables words the audit of one subnet's tables. They are the subnet manager's, so no host is to blame.
func checkTables(pass *Pass) {
	if pass.Outcomes[sweep.SectionRoutes] == sweep.TooLarge {
		pass.note("The forwarding tables were not read, since that takes over %d packets. --routes reads them anyway.", sweep.MaxRouteQueries)
	}
	audit := pass.Routing
	if audit == nil {
		return
	}
	for _, fault := range audit.Faults {
		// A server keeps an audit while the fabric changes, and a report may be about a part of it.
		n, to := pass.Fabric.Node(fault.Switch), pass.Fabric.Port(fault.To)
		if n != nil && len(fault.Way) > 0 && (to != nil || fault.LIDs > 1) && covers(pass, n, to) {
			pass.report(aboutTable(pass, n, fault))
		}
	}
	adaptive := len(lists.Filter(pass.Fabric.Nodes, func(n *discover.Node) bool { return isAdaptive(pass, n) }))
	if adaptive > 0 {
		pass.note("Adaptive routing is on in %s. Only the static routes were checked, so a credit loop among the others would not show.",
			words.Count(adaptive, "switch", "switches"))
	}
	if audit.CreditLoop != nil {
		d := onFabric(Warning, creditLoop).saying("the routes have a credit loop: %s", describeWay(pass, audit.CreditLoop))
		d.Metric = Metric(creditLoop.reason)
		if pass.PathSL {
			d.Severity = Info
		}
		if adaptive > 0 {
			d.Wording.Detail = staticOnly
		}
		pass.report(d)
	}
}

// covers reports whether the run is about a fault of a switch's table. Any is, if the run chose whose routes to follow.
func covers(pass *Pass, n *discover.Node, to *discover.Port) bool {
	return pass.whole.Paths || pass.whole.Named(sweep.SectionRoutes) || pass.inScope(n) || pass.Reading(to) != nil
}

func isAdaptive(pass *Pass, n *discover.Node) bool {
	return pass.NodeReadings[n.GUID].Adaptive == smp.AdaptiveOn
}

func aboutTable(pass *Pass, n *discover.Node, fault route.Fault) draft {
	step := fault.Way[0]
	to := fmt.Sprintf("LID %d", step.LID)
	if p := pass.Fabric.Port(fault.To); p != nil {
		to = fmt.Sprintf("%s (%s)", p.Node.DisplayName(), to)
	}
	d := onNode(n, Critical, staleTables(Reason(fault.Outcome)))
	switch exit := pass.Fabric.Port(step.PortID); {
	case fault.Outcome == route.NoEntry:
		d = d.that("has no route to %s", to)
	case fault.Outcome == route.Loop:
		d = d.that("sends packets for %s round a loop: %s", to, describeWay(pass, fault.Way))
	case fault.Outcome == route.DeadEnd:
		d = d.that("sends packets for %s to port %d, which has no Active link", to, step.Port)
	case exit != nil && exit.Peer != nil:
		d = d.that("delivers packets for %s to %s", to, exit.Peer.Node.DisplayName())
	default:
		d = d.that("delivers packets for %s to its port %d", to, step.Port)
	}
	if fault.LIDs > 1 {
		d = d.that("%s; the same goes for %s", d.Wording.Brief, words.Count(fault.LIDs-1, "more LID", "more LIDs"))
	}
	d.Metric = Metric(fault.Outcome) // A switch may have faults of several kinds.
	if fault.Pairs > 0 {
		d.Wording.Detail = fmt.Sprintf("It breaks the route of %s of adapters.", words.Count(fault.Pairs, "pair", "pairs"))
	}
	switch pass.NodeReadings[n.GUID].Adaptive {
	case smp.AdaptiveOn:
		d.Severity, d.Wording.Detail = Warning, sentences(d.Wording.Detail, staticOnly)
	case smp.AdaptiveUnknown:
		d.Wording.Detail = sentences(d.Wording.Detail, "If adaptive routing is on, which the switch did not say, some traffic may go another way.")
	case smp.AdaptiveOff:
	}
	return d
}

// describeWay names the ports of a cycle, which leads back to the first.
func describeWay(pass *Pass, cycle []route.Step) string {
	const most = 24
	ports := lists.Map(cycle[:min(len(cycle), most)], func(step route.Step) string {
		if p := pass.Fabric.Port(step.PortID); p != nil {
			return EndOf(p).String()
		}
		return fmt.Sprintf("%v port %d", step.Node, step.Port)
	})
	if len(cycle) > most {
		ports = append(ports, fmt.Sprintf("%d more", len(cycle)-most))
	}
	return strings.Join(ports, ", then ")
}
