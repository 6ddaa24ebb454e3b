package health

import (
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/smp"
)

// idleBelow is the share of its link's rate under which a host is taken to run no job.
const idleBelow = 0.01

var (
	hostsIdle = advice{"idle", Retest, PartFabric,
		"Only traffic shows congestion.", "Run again while the job is running.", ""}
	noInterval = advice{"one-reading", Retest, PartFabric,
		"It takes two readings of the 64-bit counters, half a second or more apart.", "Run again, with --wait 10s.", ""}
	noWaitUnit = advice{"wait-unknown", Inspect, PartSwitch,
		"PortXmitWait has only 32 bits there, or an unknown unit, or was reset, or rose by more than the traffic allows.",
		"Compare the ports that waited longest, with ibsweep sweep --traffic --wait 10s.", ""}
)

// unmeasured says why finding no congestion would prove nothing, if that is so.
func unmeasured(pass *Pass) (draft, bool) {
	var flows int
	var vague []*discover.Port
	inUse := false
	for p, r := range pass.readings() {
		if p.Peer == nil {
			continue
		}
		flow, ok := pass.Flow(p)
		if ok {
			flows++
		}
		if p.Node.IsHost() || p.Peer.Node.IsHost() {
			inUse = inUse || flow.Busy >= idleBelow
		}
		inUse = inUse || flow.Stalled >= stalledFrom
		// An unread port has a finding of its own, and a stalled one leads to a root or is doubtful.
		if p.Node.Type == smp.Switch && r.Unread == "" && !flow.Exact && flow.Stalled < stalledFrom {
			vague = append(vague, p)
		}
	}
	switch doubtful := waitChains.of(pass).doubtful; {
	case flows == 0:
		return onFabric(Unknown, noInterval).saying("traffic and waiting could not be measured"), true
	case !inUse:
		return onFabric(Unknown, hostsIdle).saying("the hosts were idle, so nothing could be measured"), true
	case doubtful != nil:
		worst := slices.MaxFunc(doubtful, byStall)
		return onFabric(Unknown, noWaitUnit).saying("no cause shows for the waiting of %s, and the time stalled could not be measured: %v %s",
			words.Count(len(doubtful), "port", "ports"), EndOf(worst.port), describeStall(worst)), true
	case vague != nil:
		switches := lists.Map(lists.GroupBy(vague, func(p *discover.Port) *discover.Node { return p.Node }), func(ports []*discover.Port) string {
			return ports[0].Node.DisplayName()
		})
		return onFabric(Unknown, noWaitUnit).saying("the time stalled could not be measured on %s of %s",
			words.Count(len(vague), "port", "ports"), words.List(switches)), true
	}
	return draft{}, false
}

// reportUnmeasured makes it a finding if congestion was the question, and a note if it was only an extra.
func reportUnmeasured(pass *Pass) {
	if !measuresCongestion(pass) || !pass.sawSubnet() {
		return
	}
	switch d, found := unmeasured(pass); {
	case !found:
	case pass.Slow:
		d.Metric = metricStalled
		pass.report(d)
	default:
		pass.note("Congestion may have been missed: %s. %s", d.Message, d.advice.cause)
	}
}
