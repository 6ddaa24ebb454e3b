package pma

import "github.com/ibsweep/ibsweep/mad"

// An Attribute is one of the groups in which a port's counters are read.
type Attribute uint8

// The attributes. The last two share an id: the port's FEC mode decides which
// layout its reply has.
const (
	PortCounters Attribute = iota
	PortCountersExtended
	PortRcvErrorDetails
	PortXmitDiscardDetails
	PortExtendedSpeedsCounters
	PortExtendedSpeedsCountersRSFEC
)

const (
	selectors      = `-:8 PortSelect:8 CounterSelect:16 `
	speedSelectors = `-:8 PortSelect:8 -:48 CounterSelect:64 SyncHeaderErrorCounter:16 UnknownBlockCounter:16 `
)

var attributes = [...]struct {
	name   string
	id     mad.AttrID
	layout mad.Layout
}{
	PortCounters: {"PortCounters", 0x12, mad.MustLayout(selectors + `
		SymbolErrorCounter:16 LinkErrorRecoveryCounter:8 LinkDownedCounter:8 PortRcvErrors:16
		PortRcvRemotePhysicalErrors:16 PortRcvSwitchRelayErrors:16 PortXmitDiscards:16
		PortXmitConstraintErrors:8 PortRcvConstraintErrors:8 CounterSelect2:8
		LocalLinkIntegrityErrors:4 ExcessiveBufferOverrunErrors:4 QP1Dropped:16 VL15Dropped:16
		PortXmitData:32 PortRcvData:32 PortXmitPkts:32 PortRcvPkts:32 PortXmitWait:32`)},
	PortCountersExtended: {"PortCountersExtended", 0x1d, mad.MustLayout(selectors + `CounterSelect2:32
		PortXmitData:64 PortRcvData:64 PortXmitPkts:64 PortRcvPkts:64
		PortUnicastXmitPkts:64 PortUnicastRcvPkts:64 PortMulticastXmitPkts:64 PortMulticastRcvPkts:64
		SymbolErrorCounter:64 LinkErrorRecoveryCounter:64 LinkDownedCounter:64 PortRcvErrors:64
		PortRcvRemotePhysicalErrors:64 PortRcvSwitchRelayErrors:64 PortXmitDiscards:64
		PortXmitConstraintErrors:64 PortRcvConstraintErrors:64 LocalLinkIntegrityErrors:64
		ExcessiveBufferOverrunErrors:64 VL15Dropped:64 PortXmitWait:64 QP1Dropped:64`)},
	PortRcvErrorDetails: {"PortRcvErrorDetails", 0x15, mad.MustLayout(selectors + `
		PortLocalPhysicalErrors:16 PortMalformedPktErrors:16 PortBufferOverrunErrors:16
		PortDLIDMappingErrors:16 PortVLMappingErrors:16 PortLoopingErrors:16`)},
	PortXmitDiscardDetails: {"PortXmitDiscardDetails", 0x16, mad.MustLayout(selectors + `
		PortInactiveDiscards:16 PortNeighborMTUDiscards:16
		PortSwLifetimeLimitDiscards:16 PortSwHOQLifetimeLimitDiscards:16`)},
	PortExtendedSpeedsCounters: {"PortExtendedSpeedsCounters", 0x1f, mad.MustLayout(speedSelectors + `
		ErrorDetectionCounterLane*12:16 FECCorrectableBlockCtrLane*12:32 FECUncorrectableBlockCtrLane*12:32`)},
	PortExtendedSpeedsCountersRSFEC: {"PortExtendedSpeedsCountersRSFEC", 0x1f, mad.MustLayout(speedSelectors + `
		-:192 FECCorrectableSymbolCtrLane*12:32 -:384
		PortFECCorrectableBlockCtr:32 PortFECUncorrectableBlockCtr:32 PortFECCorrectedSymbolCtr:32`)},
}

var fPortSelect = PortCounters.Layout().Field("PortSelect")

func (a Attribute) String() string { return attributes[a].name }

// ID returns the attribute's number on the wire.
func (a Attribute) ID() mad.AttrID { return attributes[a].id }

// Layout returns the attribute's fields.
func (a Attribute) Layout() mad.Layout { return attributes[a].layout }
