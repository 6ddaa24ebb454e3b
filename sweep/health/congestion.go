package health

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/internal/fabric/route"
	"github.com/ibsweep/ibsweep/smp"
)

// CheckCongestion is the search for what traffic waits for.
const CheckCongestion CheckName = "congestion"

var congestionCheck = Check{
	Name: CheckCongestion, Harm: harmSlow, Doc: "With slow or --traffic, what traffic waits for, and routes that crowd one link",
	Run:     checkCongestion,
	Recheck: func(pass *Pass, _ Open) Answer { return goneIf(ranksCongestion(pass) && pass.sawEverything()) },
}

const metricStalled Metric = "stalled"

var (
	oversubscribed = advice{"oversubscribed", Inspect, PartFabric,
		"More traffic is routed over this link than it can carry.", "Spread the job over other leaves, or have the subnet manager use adaptive routing.", ""}
	noWayAround = advice{oversubscribed.reason, Inspect, PartFabric,
		"More traffic goes this way than it can carry, though adaptive routing is on.", "Give the job hosts that share a leaf, or add uplinks.", ""}
	manyToOne = advice{oversubscribed.reason, Inspect, PartHost,
		"Several hosts send to this one at once, faster than its link can carry.", "Look at how the job spreads its traffic. The cable is not at fault.", ""}
	unevenRoutes = advice{"uneven-routes", Configure, PartManager,
		"These hosts will queue for that link while others are idle.",
		"Have the subnet manager route again, with ftree on a tree or with adaptive routing, or give the job other hosts.", ""}
	deadlocked = advice{"deadlock", Configure, PartManager,
		"The routes have a credit loop, and its buffers are full.", "See in the subnet manager's log which engine configured the tables, and have it route again.", ""}
	unexplainedWait = advice{"unexplained-wait", Inspect, PartFabric,
		"The traffic may come in short bursts, or the cause may lie on a port that was not measured.", "Run ibsweep slow with no host, and with another --wait.", ""}
)

func measuresCongestion(pass *Pass) bool { return pass.Slow || pass.Meters != nil }

func checkCongestion(pass *Pass) {
	rankCongestion(pass)
	if !measuresCongestion(pass) {
		return
	}
	const mostCounted = 100 // Each count searches all the ports that wait.
	crowded := unevenExits(pass)
	g := waitChains.of(pass)
	for i, r := range g.roots {
		d := aboutRoot(g, r)
		if d.Metric = metricStalled; r.felt.Exact {
			d.Reading, d.Bound = new(math.Round(r.felt.Stalled*1000)/1000), new(stalledFrom)
		}
		if i < mostCounted {
			d.Wording.Detail = sentences(describeWaiters(r), d.Wording.Detail)
		}
		// The routes are why it is full.
		if k := slices.IndexFunc(crowded, func(c draft) bool { return c.At == d.At }); k >= 0 && r.kind == fullLink {
			d.advice, d.Wording.Detail = unevenRoutes, sentences(d.Wording.Detail, "It "+crowded[k].Wording.Brief+".")
			crowded = slices.Delete(crowded, k, k+1)
		}
		pass.report(d)
	}
	for _, d := range crowded {
		pass.report(d)
	}
}

func aboutRoot(g *waitGraph, r root) (d draft) {
	q := r.queues[0]
	p, next := q.port, q.port.Peer.Node
	switch r.kind {
	case slowReceiver:
		receiver := advice{"slow-receiver", Inspect, PartHost, "It takes packets more slowly than its link brings them.",
			fmt.Sprintf("Run ibsweep qualify on %s, to check its PCIe link.", cmp.Or(g.pass.hostName(next), "that host")), ""}
		d = onCable(p, Warning, receiver).sayingOfBothEnds("%s receives too slowly: %v %s", next.DisplayName(), EndOf(p), describeStall(q))
		d.queuesAt = []*discover.Port{p}
	case fullLink:
		d = onCable(p, Warning, oversubscribed).that("is full, and sends at %.0f%% of its rate", 100*q.Busy)
		if !q.full() {
			d = d.that("may be full in bursts, and sends at %.0f%% of its rate", 100*q.Busy)
		}
		switch {
		case !q.feedsSwitch():
			d.advice = manyToOne
		case isAdaptive(g.pass, p.Node):
			d.advice = noWayAround
		}
		d.Wording.Detail, d.queuesAt = fmt.Sprintf("%v %s.", EndOf(r.felt.port), describeStall(r.felt)), []*discover.Port{p}
		if !q.full() { // Nothing shows for sure what that port waits for.
			d.queuesAt = append(d.queuesAt, g.exits(r.felt.port, false)...)
		}
	case deadlock:
		cycle := lists.Map(r.queues, func(q *queue) route.Step { return route.Step{PortID: q.port.ID()} })
		d = onCable(p, Warning, deadlocked).saying("%d ports wait for each other and send nothing: %s", len(cycle), describeWay(g.pass, cycle))
	case deadEnd:
		d = onNode(next, Warning, unexplainedWait).that("holds traffic up, and no cause shows on it: %v %s",
			EndOf(r.felt.port), describeStall(r.felt))
		d.queuesAt = append([]*discover.Port{r.felt.port}, g.exits(r.felt.port, false)...)
	}
	return d
}

func describeStall(q *queue) string {
	if q.Exact {
		return fmt.Sprintf("is stalled %.0f%% of the time", 100*q.Stalled)
	}
	return fmt.Sprintf("is stalled (PortXmitWait rises by %.2g a second)", *q.Waited)
}

func describeWaiters(r root) string {
	n := r.waiters()
	if r.kind == deadEnd {
		n += len(r.queues)
	}
	if n == 0 {
		return ""
	}
	return words.Count(n, "port upstream waits", "ports upstream wait") + " for it."
}

// unevenExits finds the links that carry too many of the routes between the run's hosts.
func unevenExits(whole *Pass) (drafts []draft) {
	for _, pass := range subnets.of(whole) {
		var hosts []*discover.Port
		for p := range pass.readings() {
			hosts = append(hosts, p)
		}
		tables := func(n *discover.Node) *route.Table {
			if isAdaptive(pass, n) { // Its traffic need not follow its table.
				return nil
			}
			return pass.NodeReadings[n.GUID].Table
		}
		for _, c := range route.Uneven(pass.Fabric, tables, hosts) {
			d := onCable(c.Exit, Warning, unevenRoutes).that("carries the routes to %d of these hosts' adapters, where its share would be %.0f", c.Routes, max(c.Fair, 1))
			d.Metric = Metric(unevenRoutes.reason)
			if pass.NodeReadings[c.Exit.Node.GUID].Adaptive == smp.AdaptiveUnknown {
				d.Wording.Detail = "If adaptive routing is on, which the switch did not say, traffic may go other ways."
			}
			drafts = append(drafts, d)
		}
	}
	return drafts
}

// slowsCable reports whether d shows that a cable carries less now. An old count or a stuck one does not.
func (d draft) slowsCable() bool {
	now := d.Increase != nil || d.Check == CheckBER || d.Check == CheckWidth || d.Check == CheckSpeed
	return now && d.Severity > Info && slices.Contains(cableParts, d.advice.part)
}

// countUnderCables moves each root of congestion that lies on a slowed cable into that cable's finding.
func countUnderCables(drafts []draft) []draft {
	faulty := map[discover.PortID]*draft{}
	for i, d := range drafts {
		if d.slowsCable() {
			for _, end := range []End{d.At, d.Peer} {
				if worst := faulty[end.ID()]; worst == nil || d.compare(worst.Finding) < 0 {
					faulty[end.ID()] = &drafts[i]
				}
			}
		}
	}
	cableOf := func(d draft) *draft {
		for _, p := range d.queuesAt {
			if cable := faulty[p.ID()]; cable != nil {
				return cable
			}
		}
		return nil
	}
	for _, d := range drafts {
		if cable := cableOf(d); cable != nil {
			cable.Wording.Detail = sentences(cable.Wording.Detail, d.Message+".", d.Wording.Detail)
		}
	}
	return lists.Filter(drafts, func(d draft) bool { return cableOf(d) == nil })
}
