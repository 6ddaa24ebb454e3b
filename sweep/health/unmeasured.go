package health

import (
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
		"Their switches did not give a 64-bit PortXmitWait both times, or count it in a unit that is not known.",
		"Compare the ports that waited longest, with ibsweep sweep --traffic --wait 10s.", ""}
)

// unmeasured says why finding no congestion would prove nothing, if that is so.
func unmeasured(pass *Pass) (draft, bool) {
	var flows, vague, switchPorts int
	inUse := false
	for p := range pass.readings() {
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
		if p.Node.Type == smp.Switch {
			if switchPorts++; !flow.Exact && flow.Stalled < stalledFrom { // A bound that high tells enough.
				vague++
			}
		}
	}
	switch {
	case flows == 0:
		return onFabric(Unknown, noInterval).saying("traffic and waiting could not be measured"), true
	case !inUse:
		return onFabric(Unknown, hostsIdle).saying("the hosts were idle, so nothing could be measured"), true
	case vague > 0:
		return onFabric(Unknown, noWaitUnit).saying("the time stalled could not be measured on %d of %s",
			vague, words.Count(switchPorts, "switch port", "switch ports")), true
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
