package pma

// Capabilities holds a performance agent's CapabilityMask in bits 0 to 15 and
// its CapabilityMask2 from bit 16.
type Capabilities uint64

// The capabilities that change how counters are read.
const (
	CapAllPortSelect  Capabilities = 1 << 8
	CapExtended       Capabilities = 1 << 9  // 64-bit traffic counters, all eight
	CapExtendedNoIETF Capabilities = 1 << 10 // the first four only
	CapXmitWait       Capabilities = 1 << 12
	CapRSFEC          Capabilities = 1 << 14
	CapQP1Dropped     Capabilities = 1 << 15
	CapWideErrors     Capabilities = 1 << (16 + 1) // 64-bit error counters
)

var capabilityNames = [...]string{
	8: "AllPortSelect", "ExtendedWidth", "ExtendedWidthNoIETF", "SamplesOnly", "PortXmitWait",
	"InhibitLimitedPKeyMulticastConstraintErrors", "RSFECCounters", "QP1Dropped",
	16: "PMKey", "AdditionalPortCountersExtended",
}

// Has reports whether c includes all of want.
func (c Capabilities) Has(want Capabilities) bool { return c&want == want }

// Names returns the names of the capabilities that have one.
func (c Capabilities) Names() []string {
	names := []string{}
	for bit, name := range capabilityNames {
		if c&(1<<bit) != 0 && name != "" {
			names = append(names, name)
		}
	}
	return names
}

// Counters returns those of a that a node with c implements. The other fields
// of its reply are absent, not zero.
func (c Capabilities) Counters(a Attribute) (s Set) {
	if a == PortCountersExtended && c&(CapExtended|CapExtendedNoIETF) == 0 {
		return 0
	}
	for counter := range numCounters {
		needs := counterTable[counter].needs
		if a == PortCountersExtended && !Traffic.Has(counter) {
			needs |= CapWideErrors
		}
		if places[a][counter] != nil && c.Has(needs) {
			s |= Of(counter)
		}
	}
	return s
}
