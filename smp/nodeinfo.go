package smp

import (
	"context"

	"github.com/ibsweep/ibsweep/mad"
)

// A NodeType says what a node is. Its text is "ca", "switch" or "router".
type NodeType uint8

// The types of node.
const (
	CA NodeType = 1 + iota
	Switch
	Router
)

var nodeTypeNames = []string{CA: "ca", Switch: "switch", Router: "router"}

func (t NodeType) String() string { return nameOf(nodeTypeNames, t) }

// MarshalText implements [encoding.TextMarshaler].
func (t NodeType) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (t *NodeType) UnmarshalText(text []byte) error {
	return parseName(nodeTypeNames, "node type", text, t)
}

var (
	nodeInfo = mad.MustLayout(`BaseVers:8 ClassVers:8 NodeType:8 NumPorts:8 SystemGuid:64 Guid:64 PortGuid:64
		PartCap:16 DevId:16 Revision:32 LocalPort:8 VendorId:24`)

	fNodeType   = nodeInfo.Field("NodeType")
	fNumPorts   = nodeInfo.Field("NumPorts")
	fSystemGUID = nodeInfo.Field("SystemGuid")
	fGUID       = nodeInfo.Field("Guid")
	fPortGUID   = nodeInfo.Field("PortGuid")
	fPartCap    = nodeInfo.Field("PartCap")
	fDeviceID   = nodeInfo.Field("DevId")
	fLocalPort  = nodeInfo.Field("LocalPort")
	fVendorID   = nodeInfo.Field("VendorId")
)

// NodeInfo identifies a node, and the port by which the request reached it.
type NodeInfo [64]byte

// GetNodeInfo reads NodeInfo.
func GetNodeInfo(ctx context.Context, c *mad.Client, to mad.Route) (NodeInfo, error) {
	return Get(ctx, c, to, AttrNodeInfo, 0)
}

// Layout returns the attribute's fields.
func (NodeInfo) Layout() mad.Layout { return nodeInfo }

// Type returns what the node is.
func (n NodeInfo) Type() NodeType { return NodeType(fNodeType.Get(n[:])) }

// NumPorts returns the highest port number.
func (n NodeInfo) NumPorts() mad.PortNum { return mad.PortNum(fNumPorts.Get(n[:])) }

// SystemGUID returns the GUID that the nodes of one chassis share.
func (n NodeInfo) SystemGUID() mad.GUID { return mad.GUID(fSystemGUID.Get(n[:])) }

// GUID returns the node's GUID.
func (n NodeInfo) GUID() mad.GUID { return mad.GUID(fGUID.Get(n[:])) }

// PortGUID returns the GUID of the port of arrival. A switch's ports share one.
func (n NodeInfo) PortGUID() mad.GUID { return mad.GUID(fPortGUID.Get(n[:])) }

// LocalPort returns the port of arrival.
func (n NodeInfo) LocalPort() mad.PortNum { return mad.PortNum(fLocalPort.Get(n[:])) }

// PKeySlots returns the length of the P_Key table of an adapter's port, or of a switch's port 0.
func (n NodeInfo) PKeySlots() uint16 { return uint16(fPartCap.Get(n[:])) }

// Device returns the make and model.
func (n NodeInfo) Device() Device {
	return Device{Vendor: uint32(fVendorID.Get(n[:])), ID: uint16(fDeviceID.Get(n[:]))}
}

var switchInfo = mad.MustLayout(`LinearFdbCap:16 RandomFdbCap:16 McastFdbCap:16 LinearFdbTop:16
	DefPort:8 DefMcastPrimPort:8 DefMcastNotPrimPort:8 LifeTime:5 StateChange:1 OptSLtoVLMapping:2
	LidsPerPort:16 PartEnforceCap:16 InboundPartEnf:1 OutboundPartEnf:1 FilterRawInbound:1 FilterRawOutbound:1
	EnhancedPort0:1 -:11 MulticastFDBTop:16`)

// SwitchInfo describes a switch's forwarding tables and management port.
type SwitchInfo [64]byte

// GetSwitchInfo reads SwitchInfo.
func GetSwitchInfo(ctx context.Context, c *mad.Client, to mad.Route) (SwitchInfo, error) {
	return Get(ctx, c, to, AttrSwitchInfo, 0)
}

// Layout returns the attribute's fields.
func (SwitchInfo) Layout() mad.Layout { return switchInfo }

// EnhancedPort0 reports whether port 0 is a full port, with counters.
func (s SwitchInfo) EnhancedPort0() bool { return switchInfo.Field("EnhancedPort0").Get(s[:]) != 0 }

// PKeySlots returns the length of the P_Key table of each port but port 0. Zero means that they have none.
func (s SwitchInfo) PKeySlots() uint16 { return uint16(switchInfo.Field("PartEnforceCap").Get(s[:])) }

// TopLID returns the highest LID that the linear forwarding table routes, if the switch has such a table.
// Entries above it may be stale, and the switch does not use them.
func (s SwitchInfo) TopLID() (top mad.LID, ok bool) {
	return mad.LID(switchInfo.Field("LinearFdbTop").Get(s[:])), switchInfo.Field("LinearFdbCap").Get(s[:]) != 0
}
