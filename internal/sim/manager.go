package sim

import (
	"encoding/binary"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// Managed is what a subnet manager does on a node, or has done to it.
type Managed struct {
	// SM runs a subnet manager on the node. Without it, a port that has IsSM is
	// master if it names itself as its manager, and else a standby.
	SM *Manager `yaml:"sm"`

	// Forward overrides entries of a switch's forwarding table. Only the table changes: MADs arrive as before.
	Forward map[mad.LID]mad.PortNum `yaml:"forward"`
	// Adaptive is what a switch says of adaptive routing, if anything.
	Adaptive smp.Adaptive `yaml:"adaptive"`
}

// A Manager is a subnet manager's role.
type Manager struct {
	State    smp.SMState `yaml:"state"`
	Priority uint8       `yaml:"priority"`
}

// smKey is the SM_Key that every simulated manager gives away, as OpenSM does.
const smKey = 0x534d5f4b45592121

// serveSMInfo is silent where no manager runs, since the device passes the query on.
func (f *Fabric) serveSMInfo(p *discover.Port, data []byte) (answered bool) {
	m := f.nodes[p.Node].SM
	switch {
	case m != nil:
	case !p.Capabilities.Has(smp.CapIsSM):
		return false
	case p.Owns(p.SMLID):
		m = &Manager{State: smp.SMMaster}
	default:
		m = &Manager{State: smp.SMStandby}
	}
	fields{
		"SmInfoGuid": uint64(p.GUID), "SmInfoKey": smKey, "SmActivity": 1000,
		"SmPriority": uint64(m.Priority), "SmState": uint64(m.State),
	}.store(smp.SMInfo{}.Layout(), data)
	return true
}

// pkeySlots is the length of every P_Key table.
const pkeySlots = 32

// servePKeys gives a switch's port the keys of the adapter behind it, unless it has its own.
func (f *Fabric) servePKeys(arrival *discover.Port, modifier uint32, data []byte) mad.Status {
	p := arrival
	if p.Node.Type == smp.Switch {
		p = p.Node.Port(mad.PortNum(modifier >> 16))
	}
	if p == nil || uint16(modifier) != 0 {
		return mad.StatusBadValue
	}
	keys := f.ports[p].PKeys
	if keys == nil && p.Peer != nil && p.Node.Type == smp.Switch {
		keys = f.ports[p.Peer].PKeys
	}
	if keys == nil {
		keys = []smp.PKey{0xffff}
	}
	for i, key := range keys[:min(len(keys), pkeySlots)] {
		binary.BigEndian.PutUint16(data[2*i:], uint16(key))
	}
	return 0
}

func serveAdaptive(state smp.Adaptive, attr mad.AttrID, data []byte) {
	if attr == smp.AttrMlnxGeneralInfo {
		smp.AdaptiveOffered.Set(data, 2)
	} else {
		fields{"ar_enabled": bit(state == smp.AdaptiveOn)}.store(smp.AdaptiveInfo, data)
	}
}
