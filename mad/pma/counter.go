package pma

import (
	"fmt"
	"iter"
	"math/bits"
	"strconv"
	"strings"

	"github.com/ibsweep/ibsweep/mad"
)

// A Counter names one of a port's counters. Its text is its name in
// infiniband-diags, and is read in any letter case.
type Counter uint8

// The counters. The data counters are in units of four bytes.
const (
	SymbolErrorCounter Counter = iota
	LinkErrorRecoveryCounter
	LinkDownedCounter
	PortRcvErrors
	PortRcvRemotePhysicalErrors
	PortRcvSwitchRelayErrors
	PortXmitDiscards
	PortXmitConstraintErrors
	PortRcvConstraintErrors
	LocalLinkIntegrityErrors
	ExcessiveBufferOverrunErrors
	VL15Dropped
	PortXmitWait
	QP1Dropped

	PortXmitData
	PortRcvData
	PortXmitPkts
	PortRcvPkts
	PortUnicastXmitPkts
	PortUnicastRcvPkts
	PortMulticastXmitPkts
	PortMulticastRcvPkts

	PortLocalPhysicalErrors
	PortMalformedPktErrors
	PortBufferOverrunErrors
	PortDLIDMappingErrors
	PortVLMappingErrors
	PortLoopingErrors
	PortInactiveDiscards
	PortNeighborMTUDiscards
	PortSwLifetimeLimitDiscards
	PortSwHOQLifetimeLimitDiscards

	FECCorrectedBlocks
	FECUncorrectableBlocks

	numCounters
)

// Groups of counters.
const (
	Errors  Set = 1<<(VL15Dropped+1) - 1 // the twelve error counters
	Traffic Set = 1<<(PortMulticastRcvPkts+1) - 1<<PortXmitData
	Details Set = 1<<(PortSwHOQLifetimeLimitDiscards+1) - 1<<PortLocalPhysicalErrors
	FEC     Set = 1<<FECCorrectedBlocks | 1<<FECUncorrectableBlocks
	All     Set = 1<<numCounters - 1
)

// counterTable describes each counter once. Its width and place follow from
// its name and the layouts. A select bit counts through CounterSelect and then
// CounterSelect2.
var counterTable = [numCounters]struct {
	name         string
	sysfs        string
	narrow, wide int          // select bit in PortCounters and in PortCountersExtended
	needs        Capabilities // beside those of the attribute
}{
	SymbolErrorCounter:           {"SymbolErrorCounter", "symbol_error", 0, 16, 0},
	LinkErrorRecoveryCounter:     {"LinkErrorRecoveryCounter", "link_error_recovery", 1, 17, 0},
	LinkDownedCounter:            {"LinkDownedCounter", "link_downed", 2, 18, 0},
	PortRcvErrors:                {"PortRcvErrors", "port_rcv_errors", 3, 19, 0},
	PortRcvRemotePhysicalErrors:  {"PortRcvRemotePhysicalErrors", "port_rcv_remote_physical_errors", 4, 20, 0},
	PortRcvSwitchRelayErrors:     {"PortRcvSwitchRelayErrors", "port_rcv_switch_relay_errors", 5, 21, 0},
	PortXmitDiscards:             {"PortXmitDiscards", "port_xmit_discards", 6, 22, 0},
	PortXmitConstraintErrors:     {"PortXmitConstraintErrors", "port_xmit_constraint_errors", 7, 23, 0},
	PortRcvConstraintErrors:      {"PortRcvConstraintErrors", "port_rcv_constraint_errors", 8, 24, 0},
	LocalLinkIntegrityErrors:     {"LocalLinkIntegrityErrors", "local_link_integrity_errors", 9, 25, 0},
	ExcessiveBufferOverrunErrors: {"ExcessiveBufferOverrunErrors", "excessive_buffer_overrun_errors", 10, 26, 0},
	VL15Dropped:                  {"VL15Dropped", "VL15_dropped", 11, 27, 0},
	PortXmitWait:                 {"PortXmitWait", "port_xmit_wait", 16, 28, CapXmitWait},
	QP1Dropped:                   {"QP1Dropped", "", 17, 29, CapQP1Dropped},

	PortXmitData:          {"PortXmitData", "port_xmit_data", 12, 0, 0},
	PortRcvData:           {"PortRcvData", "port_rcv_data", 13, 1, 0},
	PortXmitPkts:          {"PortXmitPkts", "port_xmit_packets", 14, 2, 0},
	PortRcvPkts:           {"PortRcvPkts", "port_rcv_packets", 15, 3, 0},
	PortUnicastXmitPkts:   {name: "PortUnicastXmitPkts", wide: 4, needs: CapExtended},
	PortUnicastRcvPkts:    {name: "PortUnicastRcvPkts", wide: 5, needs: CapExtended},
	PortMulticastXmitPkts: {name: "PortMulticastXmitPkts", wide: 6, needs: CapExtended},
	PortMulticastRcvPkts:  {name: "PortMulticastRcvPkts", wide: 7, needs: CapExtended},

	PortLocalPhysicalErrors:        {name: "PortLocalPhysicalErrors"},
	PortMalformedPktErrors:         {name: "PortMalformedPktErrors"},
	PortBufferOverrunErrors:        {name: "PortBufferOverrunErrors"},
	PortDLIDMappingErrors:          {name: "PortDLIDMappingErrors"},
	PortVLMappingErrors:            {name: "PortVLMappingErrors"},
	PortLoopingErrors:              {name: "PortLoopingErrors"},
	PortInactiveDiscards:           {name: "PortInactiveDiscards"},
	PortNeighborMTUDiscards:        {name: "PortNeighborMTUDiscards"},
	PortSwLifetimeLimitDiscards:    {name: "PortSwLifetimeLimitDiscards"},
	PortSwHOQLifetimeLimitDiscards: {name: "PortSwHOQLifetimeLimitDiscards"},

	FECCorrectedBlocks:     {name: "FECCorrectedBlocks"},
	FECUncorrectableBlocks: {name: "FECUncorrectableBlocks"},
}

// places lists the fields whose sum is a counter: one, or one for each lane.
var places = func() (table [len(attributes)][numCounters][]mad.Field) {
	for a := range attributes {
		for c, row := range counterTable {
			if f, ok := attributes[a].layout.Lookup(row.name); ok {
				table[a][c] = []mad.Field{f}
			}
		}
	}
	for c, name := range map[Counter]string{FECCorrectedBlocks: "FECCorrectableBlockCtr", FECUncorrectableBlocks: "FECUncorrectableBlockCtr"} {
		const byLane, byPort = PortExtendedSpeedsCounters, PortExtendedSpeedsCountersRSFEC
		table[byPort][c] = []mad.Field{byPort.Layout().Field("Port" + name)}
		for lane := range 12 {
			table[byLane][c] = append(table[byLane][c], byLane.Layout().Field(name+"Lane"+strconv.Itoa(lane)))
		}
	}
	return table
}()

func (c Counter) String() string { return counterTable[c].name }

// MarshalText implements [encoding.TextMarshaler].
func (c Counter) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (c *Counter) UnmarshalText(text []byte) error {
	for i, row := range counterTable {
		if len(row.name) == len(text) && strings.EqualFold(row.name, string(text)) {
			*c = Counter(i)
			return nil
		}
	}
	return fmt.Errorf("unknown counter %q", text)
}

// SysfsName returns the counter's file in a Linux port's counters directory, or "".
func (c Counter) SysfsName() string { return counterTable[c].sysfs }

// Max returns the value at which the narrowest form of the counter sticks.
func (c Counter) Max() uint64 {
	for a := range places {
		if fields := places[a][c]; fields != nil {
			return fields[0].Max()
		}
	}
	return 0
}

// A Set is a set of counters.
type Set uint64

// Of returns the set of the given counters.
func Of(counters ...Counter) (s Set) {
	for _, c := range counters {
		s |= 1 << c
	}
	return s
}

// Has reports whether c is in s.
func (s Set) Has(c Counter) bool { return s&(1<<c) != 0 }

// Each yields the members in the order of their constants.
func (s Set) Each() iter.Seq[Counter] {
	return func(yield func(Counter) bool) {
		for rest := s & All; rest != 0; rest &= rest - 1 {
			if !yield(Counter(bits.TrailingZeros64(uint64(rest)))) {
				return
			}
		}
	}
}

func (s Set) String() string {
	var names []string
	for c := range s.Each() {
		names = append(names, c.String())
	}
	return strings.Join(names, ", ")
}
