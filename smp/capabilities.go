package smp

import "fmt"

// Capabilities holds a port's CapMask in bits 0 to 31 and its CapabilityMask2
// in bits 32 to 47.
type Capabilities uint64

// The capabilities that change how a fabric is read.
const (
	CapIsSM             Capabilities = 1 << 1
	CapExtendedSpeeds   Capabilities = 1 << 14
	CapMask2            Capabilities = 1 << 15
	CapPortInfoExtended Capabilities = 1 << (32 + 1)
	CapExtendedSpeeds2  Capabilities = 1 << (32 + 11)
)

var capabilityNames = [48]string{
	1: "IsSM", "IsNoticeSupported", "IsTrapSupported", "IsOptionalIPDSupported",
	"IsAutomaticMigrationSupported", "IsSLMappingSupported", "IsMKeyNVRAM", "IsPKeyNVRAM", "IsLedInfoSupported",
	"IsSMdisabled", "IsSystemImageGUIDsupported", "IsPkeySwitchExternalPortTrapSupported", "IsCableInfoSupported",
	"IsExtendedSpeedsSupported", "IsCapabilityMask2Supported", "IsCommunicationManagementSupported",
	"IsSNMPTunnelingSupported", "IsReinitSupported", "IsDeviceManagementSupported", "IsVendorClassSupported",
	"IsDRNoticeSupported", "IsCapabilityMaskNoticeSupported", "IsBootManagementSupported",
	"IsLinkRoundTripLatencySupported", "IsClientRegistrationSupported", "IsOtherLocalChangesNoticeSupported",
	"IsLinkSpeedWidthPairsTableSupported", "IsVendorSpecificMadsTableSupported",
	"IsMcastPkeyTrapSuppressionSupported", "IsMulticastFDBTopSupported", "IsHierarchyInfoSupported",

	32: "IsSetNodeDescriptionSupported", "IsPortInfoExtendedSupported", "IsVirtualizationSupported",
	"IsSwitchPortStateTableSupported", "IsLinkWidth2xSupported", "IsLinkSpeedHDRSupported",
	"IsMKeyProtectBitsExtSupported", "IsEnhancedTrap128Supported", "IsPartitionTopSupported",
	"IsEnhancedQoSArbiterSupported", "IsLinkSpeedNDRSupported", "IsExtendedSpeeds2Supported",
	"IsLinkSpeedXDRSupported",
}

// Has reports whether c includes all of want.
func (c Capabilities) Has(want Capabilities) bool { return c&want == want }

// Names returns the name of each capability, lowest bit first. A bit without
// a name is given by its number.
func (c Capabilities) Names() []string {
	names := []string{}
	for bit, name := range capabilityNames {
		switch {
		case c&(1<<bit) == 0:
		case name != "":
			names = append(names, name)
		case bit < 32:
			names = append(names, fmt.Sprintf("CapMaskBit%d", bit))
		default:
			names = append(names, fmt.Sprintf("CapabilityMask2Bit%d", bit-32))
		}
	}
	return names
}
