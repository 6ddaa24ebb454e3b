package health

import (
	"fmt"

	"github.com/ibsweep/ibsweep/mad/pma"
)

// CableErrors are the counters that a bad cable or module raises.
const CableErrors pma.Set = 1<<pma.SymbolErrorCounter | 1<<pma.LinkErrorRecoveryCounter | 1<<pma.LinkDownedCounter |
	1<<pma.PortRcvErrors | 1<<pma.LocalLinkIntegrityErrors

// linkErrors are those, and one that either the cable or the settings of its ends raise.
const linkErrors = CableErrors | 1<<pma.ExcessiveBufferOverrunErrors

func badCable(reason Reason, cause string) advice {
	return advice{reason, Reseat, PartCable, cause, "Reseat both ends, or replace the cable if that was done before, then run:", "recheck"}
}

func congested(cause string) advice {
	return advice{"congestion", Inspect, PartFabric, cause, "While the job is running, run ibsweep slow to find where the waiting ends.", ""}
}

func misrouted(cause string) advice {
	return advice{"misrouted-packets", Inspect, PartManager, cause, "Leave the cable alone, and read the subnet manager's log for routing or MTU changes.", ""}
}

func flooded(cause string) advice {
	return advice{"management-overload", Inspect, PartFabric, cause, "Run fewer fabric tools at once, or lower their windows.", ""}
}

var (
	wrongPartition = advice{"partition-key", Configure, PartManager,
		"Packets had a partition key that this port does not allow.",
		"Check the subnet manager's partitions against the hosts' P_Keys; the cable is not at fault.", ""}
	probablyRebooted = advice{"probable-reboot", Retest, PartCable,
		"The other end counted no drop, so that device was probably rebooted.", "If it was not, watch for a flapping link:", "recheck"}
	stuckCounter = advice{"stuck-counter", Retest, PartCable,
		"The counter has reached its maximum; the errors may be old or still going on.", "Clear it and watch whether they return:", "recheck"}
)

var counterAdvice = map[pma.Counter]advice{
	pma.SymbolErrorCounter:       badCable("symbol-errors", "A damaged, dirty or loose cable or optic."),
	pma.LinkErrorRecoveryCounter: badCable("link-retraining", "A marginal link that keeps having to retrain."),
	pma.LinkDownedCounter: {"link-flapping", Reseat, PartCable,
		"A flapping link, though each reboot of either end counts too.", "If neither end was rebooted, reseat or replace the cable, then run:", "recheck"},
	pma.PortRcvErrors:            badCable("corrupt-packets", "Packets arrived corrupt, which is usually the cable."),
	pma.LocalLinkIntegrityErrors: badCable("error-bursts", "Bursts of physical errors on this cable."),
	pma.FECUncorrectableBlocks:   badCable("bit-errors", "More bit errors than forward error correction can correct."),
	pma.ExcessiveBufferOverrunErrors: {"buffer-overrun", Inspect, PartPort,
		"Flow control broke down: bursts of errors, or ends that disagree on MTU or lanes.", "Compare the two ends, and replace the cable if they agree:", "show"},
	pma.PortRcvRemotePhysicalErrors: {"damaged-upstream", Inspect, PartFabric,
		"Packets were damaged on an earlier cable, not on this one.", "Fix the cables that have symbol or receive errors first, then run:", "recheck"},
	pma.PortXmitDiscards:         congested("Congestion: packets waited too long to be sent."),
	pma.PortXmitWait:             congested("Congestion, not damage: the receiver gave no credit."),
	pma.PortXmitConstraintErrors: wrongPartition,
	pma.PortRcvConstraintErrors:  wrongPartition,
	pma.PortRcvSwitchRelayErrors: misrouted("The switch had no route for some packets; multicast causes this on healthy fabrics."),
	pma.VL15Dropped:              flooded("More management packets arrived than the port could hold."),
	pma.QP1Dropped:               flooded("More general management packets arrived than the port could hold."),

	pma.PortLocalPhysicalErrors: badCable("corrupt-packets", "Packets were corrupted on this cable."),
	pma.PortMalformedPktErrors: {"malformed-packets", Inspect, PartFirmware,
		"The other end sends malformed packets, which points to its firmware more than to the cable.", "Check the firmware at both ends:", "show"},
	pma.PortBufferOverrunErrors: {"buffer-overrun", Inspect, PartPort,
		"The other end sent more than it had credit for.", "Compare MTU and firmware at the two ends:", "show"},
	pma.PortDLIDMappingErrors: misrouted("Packets were addressed to LIDs that have no route."),
	pma.PortVLMappingErrors:   misrouted("Packets used a service level that maps to no lane."),
	pma.PortLoopingErrors:     misrouted("Packets were routed back out of the port that they came in by."),
	pma.PortInactiveDiscards: {"probable-reboot", Retest, PartCable,
		"Packets were routed here while the link was not Active.", "If the other end was not rebooted, watch for a flapping link:", "recheck"},
	pma.PortNeighborMTUDiscards:        misrouted("Packets were larger than the other end's MTU."),
	pma.PortSwLifetimeLimitDiscards:    congested("Congestion: packets outlived the switch's lifetime limit."),
	pma.PortSwHOQLifetimeLimitDiscards: congested("The other end stopped taking packets, and they timed out at the head of the queue."),
}

// diagnose explains a counter, by the largest of its details if they were read.
func diagnose(c pma.Counter, values pma.Values) (a advice, detail string) {
	var details pma.Set
	switch c {
	case pma.PortRcvErrors:
		details = pma.Capabilities(0).Counters(pma.PortRcvErrorDetails)
	case pma.PortXmitDiscards:
		details = pma.Capabilities(0).Counters(pma.PortXmitDiscardDetails)
	}
	a = counterAdvice[c]
	var most uint64
	for cause := range (details & values.Nonzero()).Each() {
		if n, _ := values.Get(cause); n > most {
			most, a, detail = n, counterAdvice[cause], fmt.Sprintf("%v is %d.", cause, n)
		}
	}
	return a, detail
}
