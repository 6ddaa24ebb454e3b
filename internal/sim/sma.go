package sim

import (
	"cmp"
	"slices"
	"sync"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/smp"
)

// fields are values by the name of their field.
type fields map[string]uint64

func (values fields) store(layout mad.Layout, data []byte) {
	for _, f := range layout {
		if v := values[f.Name]; v != 0 {
			f.Set(data, v)
		}
	}
}

func (f *Fabric) serveSMP(arrival *discover.Port, request mad.Packet, data []byte) (status mad.Status, answered bool) {
	n, node, attr := arrival.Node, f.nodes[arrival.Node], request.Attr()
	if request.Method() != mad.Get {
		return mad.StatusUnsupportedMethod, true
	}
	if slices.Contains(node.Silent, attr) {
		return 0, false
	}
	switch {
	case attr == smp.AttrNodeDescription:
		copy(data, n.Description)
	case attr == smp.AttrNodeInfo:
		fields{
			"BaseVers": 1, "ClassVers": 1, "NodeType": uint64(n.Type), "NumPorts": uint64(n.NumPorts),
			"SystemGuid": uint64(n.SystemGUID), "Guid": uint64(node.GUID), "PortGuid": uint64(arrival.GUID - n.GUID + node.GUID),
			"PartCap": pkeySlots, "DevId": uint64(n.Device.ID), "LocalPort": uint64(arrival.Number), "VendorId": uint64(n.Device.Vendor),
		}.store(smp.NodeInfo{}.Layout(), data)
	case attr == smp.AttrSwitchInfo && n.Type == smp.Switch:
		top := topLID * bit(arrival.Addressed().LID != 0)
		fields{"LinearFdbCap": topLID + 1, "LinearFdbTop": top, "PartEnforceCap": pkeySlots, "EnhancedPort0": bit(n.EnhancedPort0)}.store(smp.SwitchInfo{}.Layout(), data)
	case attr == smp.AttrForwardingTable && n.Type == smp.Switch:
		return f.serveForwarding(n, request.Modifier(), data), true
	case attr == smp.AttrPKeyTable:
		return f.servePKeys(arrival, request.Modifier(), data), true
	case (attr == smp.AttrMlnxGeneralInfo || attr == smp.AttrAdaptiveInfo) && node.Adaptive != smp.AdaptiveUnknown:
		serveAdaptive(node.Adaptive, attr, data)
	case attr == smp.AttrSMInfo:
		return 0, f.serveSMInfo(arrival.Addressed(), data)
	case attr == smp.AttrPortInfo || attr == smp.AttrMlnxExtPortInfo || attr == smp.AttrPortInfoExtended:
		return f.servePort(arrival, attr, request.Modifier(), data)
	default:
		return mad.StatusUnsupported, true
	}
	return 0, true
}

func (f *Fabric) servePort(arrival *discover.Port, attr mad.AttrID, modifier uint32, data []byte) (mad.Status, bool) {
	const extendedFlag = 1 << 31
	n, node, caps := arrival.Node, f.nodes[arrival.Node], arrival.Addressed().Capabilities
	withhold := node.Withholds && modifier&extendedFlag == 0
	if attr == smp.AttrPortInfo && caps.Has(smp.CapExtendedSpeeds) {
		modifier &^= extendedFlag
	}
	if modifier > uint32(n.NumPorts) {
		return mad.StatusBadValue, true
	}
	p := n.Port(mad.PortNum(modifier))
	if p == nil {
		p = arrival
	}
	switch {
	case attr == smp.AttrPortInfo && p.Number == 0 && node.SilentPort0:
		return 0, false
	case attr == smp.AttrPortInfo:
		f.portInfo(p, arrival, withhold, data)
	case attr == smp.AttrMlnxExtPortInfo && n.Device.HasMlnxExtPortInfo():
		fields{
			"LinkSpeedActive":    bit(p.Speed == smp.FDR10),
			"LinkSpeedEnabled":   speedMask(p.SpeedsEnabled, smp.FDR10),
			"LinkSpeedSupported": speedMask(p.SpeedsSupported, smp.FDR10),
		}.store(smp.MlnxExtPortInfo{}.Layout(), data)
	case attr == smp.AttrPortInfoExtended && caps.Has(smp.CapPortInfoExtended):
		fields{"CapMask": 1, "FECModeActive": uint64(smp.ReedSolomon) * bit(p.Speed >= smp.EDR)}.store(smp.PortInfoExtended{}.Layout(), data)
	default:
		return mad.StatusUnsupported, true
	}
	return 0, true
}

// portFields spares PortInfo, the most frequent request, a map of its own for each reply.
var portFields = sync.OnceValue(func() map[string]mad.Field {
	byName := map[string]mad.Field{}
	for _, f := range (smp.PortInfo{}).Layout() {
		byName[f.Name] = f
	}
	return byName
})

func (f *Fabric) portInfo(p, arrival *discover.Port, withhold bool, data []byte) {
	own, node, layout := f.ports[p], f.nodes[p.Node], portFields()
	store := func(values fields) {
		for name, v := range values {
			layout[name].Set(data, v)
		}
	}
	store(fields{
		"LocalPort": uint64(arrival.Number), "LinkState": uint64(p.State), "PhysLinkState": uint64(p.Phys),
		"LinkWidthActive": uint64(p.Width.Set()), "LinkWidthEnabled": uint64(p.WidthsEnabled), "LinkWidthSupported": uint64(p.WidthsSupported),
	})
	store(fields{
		"NeighborMTU": uint64(cmp.Or(own.MTU, p.MTU)), "MtuCap": 5, "VLCap": 4, "OperVLs": uint64(cmp.Or(own.VLs, 4)), "GidPrefix": uint64(own.Prefix),
		"MkeyViolations": uint64(own.Violations.MKey), "PkeyViolations": uint64(own.Violations.PKey), "QkeyViolations": uint64(own.Violations.QKey),
	})
	speeds := func(set smp.Speeds, plain, extended, extended2 string) {
		store(fields{plain: speedMask(set, smp.SDR, smp.DDR, smp.QDR)})
		if !withhold {
			store(fields{extended: speedMask(set, smp.FDR, smp.EDR, smp.HDR, smp.NDR), extended2: speedMask(set, smp.XDR)})
		}
	}
	active := p.Speed.Set()
	if p.Speed > smp.QDR {
		active |= smp.QDR.Set()
	}
	speeds(active, "LinkSpeedActive", "LinkSpeedExtActive", "LinkSpeedExtActive2")
	speeds(p.SpeedsEnabled, "LinkSpeedEnabled", "LinkSpeedExtEnabled", "LinkSpeedExtEnabled2")
	speeds(p.SpeedsSupported, "LinkSpeedSupported", "LinkSpeedExtSupported", "LinkSpeedExtSupported2")
	if p.State == smp.Down { // what is not valid need not be zero
		store(fields{"LinkWidthActive": 2, "LinkSpeedActive": 1})
	}
	if p.Addressed() != p {
		store(fields{"Lid": 0x5a5a, "SMLid": 0x5a5a})
		return
	}
	caps := p.Capabilities
	if node.SM != nil {
		caps |= smp.CapIsSM
	}
	store(fields{
		"Mkey": uint64(node.MKey), "GidPrefix": cmp.Or(uint64(own.Prefix), uint64(p.Prefix)), "Lid": uint64(p.LID), "LMC": uint64(p.LMC), "SMLid": uint64(p.SMLID),
		"CapMask": uint64(uint32(caps)), "CapabilityMask2": uint64(caps >> 32),
	})
}

// speedMask has bit i set if set holds order[i].
func speedMask(set smp.Speeds, order ...smp.Speed) (mask uint64) {
	for i, speed := range order {
		mask |= bit(set&speed.Set() != 0) << i
	}
	return mask
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

func (f *Fabric) serveVendor(n *discover.Node, request mad.Packet, data []byte) mad.Status {
	switch {
	case !n.Device.IsMellanox() || n.Device.IsAggregationNode():
		return mad.StatusBadVersion
	case request.Method() != mad.Get:
		return mad.StatusUnsupportedMethod
	case request.Attr() == mad.AttrClassPortInfo:
		return 0
	case request.Attr() != mlx.AttrGeneralInfo:
		return mad.StatusUnsupported
	}
	node := f.nodes[n]
	fields{"DeviceId": uint64(n.Device.ID)}.store(mlx.GeneralInfo{}.Layout(), data)
	layout, version := mlx.GeneralInfo(data).Layout(), "Ext"
	if _, ok := layout.Lookup("ExtMajor"); !ok {
		version = "Fw"
	}
	fields{
		"HwRevision": 0xa0, "Uptime": 30 * 24 * 3600, "Month": 0x11, "Day": 0x28, "Year": 0x2023,
		version + "Major": uint64(node.Firmware[0]), version + "Minor": uint64(node.Firmware[1]), version + "SubMinor": uint64(node.Firmware[2]),
	}.store(layout, data)
	copy(layout.Field("PSID").Bytes(data), node.PSID)
	return 0
}
