package sweep

import (
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/smp"
)

// Inventory is one node's firmware, or why there is none.
type Inventory struct {
	Firmware mlx.Firmware `json:"firmware,omitzero"`
	Unread   Reason       `json:"unread,omitempty"`
}

// Outcome returns what came of asking the node for its firmware.
func (i Inventory) Outcome() Outcome {
	if i.Unread == OtherVendor || i.Unread == Refused {
		return Unsupported
	}
	return outcomeOf(i.Unread)
}

// firmwareCollector asks each node once, by the first of its ports that can be reached.
var firmwareCollector = collector{
	section: SectionFirmware,
	class:   mad.ClassMellanox,
	wants: func(r *runner) func(*discover.Port) bool {
		if r.opts.Firmware == nil {
			return nil
		}
		r.snapshot.Inventory = map[mad.GUID]Inventory{}
		return func(p *discover.Port) bool {
			return !p.Node.Device.IsAggregationNode() && p == r.spokesPort(p.Node) && r.opts.Firmware(p.Node)
		}
	},
	collect: collectFirmware,
}

// spokesPort returns the port by which to ask n about itself.
func (r *runner) spokesPort(n *discover.Node) *discover.Port {
	if n.Type == smp.Switch {
		return n.Ports[0]
	}
	reachable := slices.IndexFunc(n.Ports, func(p *discover.Port) bool { return r.unaddressable(p) == "" })
	return n.Ports[max(reachable, 0)]
}

func collectFirmware(a *agent, ports []*discover.Port) {
	n := ports[0].Node
	entry := Inventory{Unread: OtherVendor} // to whom the class may mean something else
	if n.Device.IsMellanox() {
		entry.Unread = a.ask(func() error {
			info, err := mlx.GetGeneralInfo(a.ctx, a.client, a.lid)
			if err == nil {
				entry.Firmware = info.Firmware()
			}
			return err
		})
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.snapshot.Inventory[n.GUID] = entry
}
