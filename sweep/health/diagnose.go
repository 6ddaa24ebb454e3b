package health

import (
	"fmt"

	"github.com/ibsweep/ibsweep/mad/pma"
)

func badCable(cause string) advice {
	return advice{cause, "Reseat both ends, or replace the cable if that was done before, then run:", "recheck"}
}

func congested(cause string) advice {
	return advice{cause, "Look for a slow or stalled receiver downstream, and for uneven routing:", "sweep --traffic --all --wait 1m"}
}

func misrouted(cause string) advice {
	return advice{cause, "Leave the cable alone, and read the subnet manager's log for routing or MTU changes.", ""}
}

var partitions = advice{"Packets had a partition key that this port does not allow.", "Check the subnet manager's partitions against the hosts' P_Keys; the cable is not at fault.", ""}

var counterAdvice = map[pma.Counter]advice{
	pma.SymbolErrorCounter:       badCable("A damaged, dirty or loose cable or optic."),
	pma.LinkErrorRecoveryCounter: badCable("A marginal link that keeps having to retrain."),
	pma.LinkDownedCounter: {
		"A flapping link, though each reboot of either end counts too.",
		"If neither end was rebooted, reseat or replace the cable, then run:", "recheck",
	},
	pma.PortRcvErrors:            badCable("Packets arrived corrupt, which is usually the cable."),
	pma.LocalLinkIntegrityErrors: badCable("Bursts of physical errors on this cable."),
	pma.FECUncorrectableBlocks:   badCable("More bit errors than forward error correction can mend."),
	pma.ExcessiveBufferOverrunErrors: {
		"Flow control broke down: bursts of errors, or ends that disagree on MTU or lanes.",
		"Compare the two ends, and replace the cable if they agree:", "show",
	},
	pma.PortRcvRemotePhysicalErrors: {
		"Packets were damaged on an earlier cable, not on this one.",
		"Fix the cables that have symbol or receive errors first, then run:", "recheck",
	},
	pma.PortXmitDiscards:         congested("Congestion: packets waited too long to be sent."),
	pma.PortXmitWait:             congested("Congestion, not damage: the receiver gave no credit."),
	pma.PortXmitConstraintErrors: partitions,
	pma.PortRcvConstraintErrors:  partitions,
	pma.PortRcvSwitchRelayErrors: misrouted("The switch had no route for some packets; multicast causes this on healthy fabrics."),
	pma.VL15Dropped:              {"More management packets arrived than the port could hold.", "Run fewer fabric tools at once, or lower their windows.", ""},
	pma.QP1Dropped:               {"More general management packets arrived than the port could hold.", "Run fewer fabric tools at once, or lower their windows.", ""},

	pma.PortLocalPhysicalErrors: badCable("Packets were corrupted on this cable."),
	pma.PortMalformedPktErrors: {
		"The other end sends malformed packets, which points to its firmware more than to the cable.",
		"Check the firmware at both ends:", "show",
	},
	pma.PortBufferOverrunErrors:        {"The other end sent more than it had credit for.", "Compare MTU and firmware at the two ends:", "show"},
	pma.PortDLIDMappingErrors:          misrouted("Packets were addressed to LIDs that have no route."),
	pma.PortVLMappingErrors:            misrouted("Packets used a service level that maps to no lane."),
	pma.PortLoopingErrors:              misrouted("Packets were routed back out of the port that they came in by."),
	pma.PortInactiveDiscards:           {"Packets were routed here while the link was not Active.", "If the other end was not rebooted, watch for a flapping link:", "recheck"},
	pma.PortNeighborMTUDiscards:        misrouted("Packets were larger than the other end's MTU."),
	pma.PortSwLifetimeLimitDiscards:    congested("Congestion: packets outlived the switch's lifetime limit."),
	pma.PortSwHOQLifetimeLimitDiscards: congested("The other end stopped taking packets, and they timed out at the head of the queue."),
}

// diagnose explains a counter, by the largest of its details if they were read.
func diagnose(c pma.Counter, values pma.Values) advice {
	var details pma.Set
	switch c {
	case pma.PortRcvErrors:
		details = pma.Capabilities(0).Counters(pma.PortRcvErrorDetails)
	case pma.PortXmitDiscards:
		details = pma.Capabilities(0).Counters(pma.PortXmitDiscardDetails)
	}
	a := counterAdvice[c]
	var most uint64
	for detail := range (details & values.Nonzero()).Each() {
		if n, _ := values.Get(detail); n > most {
			most, a = n, counterAdvice[detail]
			a.cause += fmt.Sprintf(" %v is %d.", detail, n)
		}
	}
	return a
}
