package smp

import (
	"context"

	"github.com/ibsweep/ibsweep/mad"
)

// AttrSMInfo is the id of [SMInfo].
const AttrSMInfo mad.AttrID = 0x20

var smInfo = mad.MustLayout("SmInfoGuid:64 SmInfoKey:64 SmActivity:32 SmPriority:4 SmState:4")

// SMInfo is what a subnet manager says of itself. The manager's own process
// answers, not the device, and only on a port with [CapIsSM].
type SMInfo [64]byte

// GetSMInfo reads SMInfo, and blanks the SM_Key in it.
func GetSMInfo(ctx context.Context, c *mad.Client, to mad.Route) (SMInfo, error) {
	data, err := Get(ctx, c, to, AttrSMInfo, 0)
	smInfo.Field("SmInfoKey").Set(data[:], 0)
	return data, err
}

// Layout returns the attribute's fields.
func (SMInfo) Layout() mad.Layout { return smInfo }

// GUID returns that of the manager's port.
func (s SMInfo) GUID() mad.GUID { return mad.GUID(smInfo.Field("SmInfoGuid").Get(s[:])) }

// Priority returns 0 to 15. The manager with the highest becomes master.
func (s SMInfo) Priority() uint8 { return uint8(smInfo.Field("SmPriority").Get(s[:])) }

// State returns the manager's role.
func (s SMInfo) State() SMState { return SMState(smInfo.Field("SmState").Get(s[:])) }

// An SMState is a subnet manager's role.
type SMState uint8

// The roles, as on the wire.
const (
	SMInactive SMState = iota
	SMDiscovering
	SMStandby
	SMMaster
)

var smStateNames = []string{"inactive", "discovering", "standby", "master"}

func (s SMState) String() string { return nameOf(smStateNames, s) }

// MarshalText implements [encoding.TextMarshaler].
func (s SMState) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *SMState) UnmarshalText(text []byte) error {
	return parseName(smStateNames, "state of a subnet manager", text, s)
}
