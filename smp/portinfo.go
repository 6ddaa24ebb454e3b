package smp

import (
	"context"

	"github.com/ibsweep/ibsweep/mad"
)

// A State is a port's logical state. Zero is unknown.
type State uint8

// The logical states. Only an Active port carries data.
const (
	Down State = 1 + iota
	Initialize
	Armed
	Active
)

var stateNames = []string{Down: "Down", Initialize: "Initialize", Armed: "Armed", Active: "Active"}

func (s State) String() string { return nameOf(stateNames, s) }

// MarshalText implements [encoding.TextMarshaler].
func (s State) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *State) UnmarshalText(text []byte) error { return parseName(stateNames, "port state", text, s) }

// A PhysState is a port's physical state. Zero is unknown.
type PhysState uint8

// The physical states that last.
const (
	Polling  PhysState = 2
	Disabled PhysState = 3
	LinkUp   PhysState = 5
)

var physNames = []string{1: "Sleep", "Polling", "Disabled", "PortConfigurationTraining", "LinkUp", "LinkErrorRecovery", "PhyTest"}

func (s PhysState) String() string { return nameOf(physNames, s) }

// MarshalText implements [encoding.TextMarshaler].
func (s PhysState) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *PhysState) UnmarshalText(text []byte) error {
	return parseName(physNames, "physical state", text, s)
}

// An MTU is PortInfo's code for a largest packet.
type MTU uint8

// Bytes returns the size, or 0 for an unknown code.
func (m MTU) Bytes() int {
	if m < 1 || m > 5 {
		return 0
	}
	return 128 << m
}

// VLs is PortInfo's code for the virtual lanes that carry data.
type VLs uint8

// Count returns their number, or 0 for an unknown code.
func (v VLs) Count() int {
	if v < 1 || v > 5 {
		return 0
	}
	return min(1<<(v-1), 15)
}

// Violations count the packets that a port has dropped for a wrong key. Each stops at 65535.
type Violations struct {
	MKey uint16 `json:"m_key,omitempty"`
	PKey uint16 `json:"p_key,omitempty"`
	QKey uint16 `json:"q_key,omitempty"`
}

var (
	portInfo = mad.MustLayout(`Mkey:64 GidPrefix:64 Lid:16 SMLid:16 CapMask:32 DiagCode:16 MkeyLeasePeriod:16
		LocalPort:8 LinkWidthEnabled:8 LinkWidthSupported:8 LinkWidthActive:8
		LinkSpeedSupported:4 LinkState:4 PhysLinkState:4 LinkDownDefState:4
		ProtectBits:2 -:3 LMC:3 LinkSpeedActive:4 LinkSpeedEnabled:4
		NeighborMTU:4 SMSL:4 VLCap:4 InitType:4 VLHighLimit:8 VLArbHighCap:8 VLArbLowCap:8 InitReply:4 MtuCap:4
		VLStallCount:3 HoqLife:5 OperVLs:4 PartEnforceInb:1 PartEnforceOutb:1 FilterRawInb:1 FilterRawOutb:1
		MkeyViolations:16 PkeyViolations:16 QkeyViolations:16 GuidCap:8
		ClientReregister:1 McastPkeyTrapSuppressionEnabled:2 SubnetTimeout:5
		-:3 RespTimeVal:5 LocalPhysErr:4 OverrunErr:4 MaxCreditHint:16
		-:1 LinkSpeedExtActive2:2 LinkSpeedExtSupported2:2 LinkSpeedExtEnabled2:3 RoundTrip:24
		CapabilityMask2:16 LinkSpeedExtActive:4 LinkSpeedExtSupported:4 -:3 LinkSpeedExtEnabled:5`)

	fMKey           = portInfo.Field("Mkey")
	fLID            = portInfo.Field("Lid")
	fLMC            = portInfo.Field("LMC")
	fSMLID          = portInfo.Field("SMLid")
	fSMSL           = portInfo.Field("SMSL")
	fCapMask        = portInfo.Field("CapMask")
	fCapMask2       = portInfo.Field("CapabilityMask2")
	fState          = portInfo.Field("LinkState")
	fPhys           = portInfo.Field("PhysLinkState")
	fMTU            = portInfo.Field("NeighborMTU")
	fPrefix         = portInfo.Field("GidPrefix")
	fOperVLs        = portInfo.Field("OperVLs")
	fMKeyViolations = portInfo.Field("MkeyViolations")
	fPKeyViolations = portInfo.Field("PkeyViolations")
	fQKeyViolations = portInfo.Field("QkeyViolations")
	fWidthActive    = portInfo.Field("LinkWidthActive")
	fWidthEnabled   = portInfo.Field("LinkWidthEnabled")
	fWidthSupported = portInfo.Field("LinkWidthSupported")
	fSpeedActive    = speedFieldsNamed("Active")
	fSpeedEnabled   = speedFieldsNamed("Enabled")
	fSpeedSupported = speedFieldsNamed("Supported")
)

// PortInfo is the state of one port. On a switch, only port 0 has a valid
// address and capabilities. On a Down port, only the two states are valid.
type PortInfo [64]byte

// GetPortInfo reads PortInfo, and blanks the M_Key in it.
//
// With extended the request says that extended speeds are understood, without
// which a device may withhold them. Ask so only of a node that has
// [CapExtendedSpeeds]: others may take the flag for part of the port number.
func GetPortInfo(ctx context.Context, c *mad.Client, to mad.Route, port mad.PortNum, extended bool) (PortInfo, error) {
	modifier := uint32(port)
	if extended {
		modifier |= 1 << 31
	}
	return Get(ctx, c, to, AttrPortInfo, modifier)
}

// Layout returns the attribute's fields.
func (PortInfo) Layout() mad.Layout { return portInfo }

// An Address is what the subnet manager and the device say of an adapter's
// port, or of a whole switch.
type Address struct {
	LID          mad.LID      `json:"lid,omitempty"`
	LMC          uint8        `json:"lmc,omitempty"` // the port owns 2^LMC LIDs
	SMLID        mad.LID      `json:"sm_lid,omitempty"`
	SMSL         mad.SL       `json:"sm_sl,omitempty"`
	Capabilities Capabilities `json:"capabilities,omitempty"`
	Prefix       mad.GUID     `json:"prefix,omitempty"` // the subnet's, which is the first half of the port's GID
}

// Owns reports whether lid is one of the port's.
func (a Address) Owns(lid mad.LID) bool {
	return a.LID.Unicast() && lid >= a.LID && int(lid-a.LID) < 1<<a.LMC
}

// Address decodes the fields that a switch keeps in port 0.
func (p PortInfo) Address() Address {
	caps := Capabilities(fCapMask.Get(p[:]))
	if caps.Has(CapMask2) {
		caps |= Capabilities(fCapMask2.Get(p[:])) << 32
	}
	return Address{
		LID: mad.LID(fLID.Get(p[:])), LMC: uint8(fLMC.Get(p[:])),
		SMLID: mad.LID(fSMLID.Get(p[:])), SMSL: mad.SL(fSMSL.Get(p[:])),
		Capabilities: caps, Prefix: mad.GUID(fPrefix.Get(p[:])),
	}
}

// A Link is one port's view of its link. On a Down port only the states are set.
type Link struct {
	State State     `json:"state,omitempty"`
	Phys  PhysState `json:"phys,omitempty"`
	Rate
	WidthsEnabled   Widths `json:"widths_enabled,omitempty"`
	WidthsSupported Widths `json:"widths_supported,omitempty"`
	SpeedsEnabled   Speeds `json:"speeds_enabled,omitempty"`
	SpeedsSupported Speeds `json:"speeds_supported,omitempty"`
	MTU             MTU    `json:"mtu,omitempty"`
	VLs             VLs    `json:"vls,omitempty"`

	// Violations are known if VLs is.
	Violations Violations `json:"violations,omitzero"`
}

// Link decodes the link's fields, given the capabilities from the port's
// [Address]. FDR10 comes out as QDR: see [Link.WithMlnx].
func (p PortInfo) Link(caps Capabilities) Link {
	l := Link{State: State(fState.Get(p[:])), Phys: PhysState(fPhys.Get(p[:]))}
	if l.State == Down && l.Phys != LinkUp {
		return l
	}
	if active := Widths(fWidthActive.Get(p[:])); active.Best().Set() == active {
		l.Width = active.Best()
	}
	l.WidthsEnabled, l.WidthsSupported = Widths(fWidthEnabled.Get(p[:])), Widths(fWidthSupported.Get(p[:]))
	l.Speed = fSpeedActive.decode(p[:], caps).Best()
	if caps.Has(capSpeeds2) && fSpeedActive.ext2.Get(p[:]) > speedTable[XDR].bit {
		l.Speed = 0 // newer than XDR, and not the slower one that the other fields give
	}
	l.SpeedsEnabled, l.SpeedsSupported = fSpeedEnabled.decode(p[:], caps), fSpeedSupported.decode(p[:], caps)
	l.MTU, l.VLs = MTU(fMTU.Get(p[:])), VLs(fOperVLs.Get(p[:]))
	l.Violations = Violations{uint16(fMKeyViolations.Get(p[:])), uint16(fPKeyViolations.Get(p[:])), uint16(fQKeyViolations.Get(p[:]))}
	return l
}

// capSpeeds2 is what makes the LinkSpeedExt...2 fields valid.
const capSpeeds2 = CapExtendedSpeeds | CapMask2 | CapExtendedSpeeds2

// speedFields are the three fields that together make one set of speeds.
type speedFields struct{ base, ext, ext2 mad.Field }

func speedFieldsNamed(kind string) speedFields {
	return speedFields{
		portInfo.Field("LinkSpeed" + kind),
		portInfo.Field("LinkSpeedExt" + kind),
		portInfo.Field("LinkSpeedExt" + kind + "2"),
	}
}

func (f speedFields) decode(data []byte, caps Capabilities) Speeds {
	const allDisabled = 30 // a code, not a mask
	set := tierBase.decode(f.base.Get(data))
	if ext := f.ext.Get(data); caps.Has(CapExtendedSpeeds) && ext != allDisabled {
		set |= tierExt.decode(ext)
	}
	if caps.Has(capSpeeds2) {
		set |= tierExt2.decode(f.ext2.Get(data))
	}
	return set
}
