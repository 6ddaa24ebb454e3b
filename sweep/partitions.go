package sweep

import (
	"cmp"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// SectionPartitions is the P_Keys at both ends of each host's cable.
const SectionPartitions Section = "partitions"

// PortKeys are the partitions of one port.
type PortKeys struct {
	Port mad.PortNum `json:"port"`
	Keys smp.PKeys   `json:"keys"`
	// Peer is the node that was at the other end. The keys say nothing once another is.
	Peer mad.GUID `json:"peer"`
}

// PKeys returns the partitions of p, if they were read. p may be nil.
func (s *Snapshot) PKeys(p *discover.Port) (keys smp.PKeys, ok bool) {
	if p == nil || p.Peer == nil {
		return nil, false
	}
	// An adapter may have its ports on several subnets.
	for _, k := range cmp.Or(s.SubnetOf(p.ID()), s).NodeReadings[p.Node.GUID].Partitions {
		if k.Port == p.Number && k.Peer == p.Peer.Node.GUID {
			return k.Keys, true
		}
	}
	return nil, false
}

var partitionCollector = collector{
	SectionInfo: SectionInfo{
		Section: SectionPartitions, Per: PerNode, What: "P_Keys", Query: "P_Key", Class: mad.ClassDirected,
		Usage: "read the P_Keys of hosts and their switch ports, even if --quick, --skip or the configuration leaves them out",
	},
	wantsNode: func(r *runner, n *discover.Node) bool { return slices.ContainsFunc(n.Ports, r.hasPartitions) },
	readNode:  readPartitions,
}

// hasPartitions reports whether p is an end of a host's cable. The manager gives keys to no
// other switch port, and writes them before it makes the link Active.
func (r *runner) hasPartitions(p *discover.Port) bool {
	return p.State == smp.Active && p.Peer != nil && (p.Node.IsHost() || p.Peer.Node.IsHost()) && eitherEnd(p, r.opts.Select)
}

func readPartitions(a *agent, n *discover.Node, into *NodeReading) Outcome {
	into.Partitions = nil
	for _, p := range lists.Filter(n.Ports, a.hasPartitions) {
		if reason := a.askAt(p, func(to mad.Route) error {
			keys, err := a.getPKeys(p, to)
			if err == nil {
				into.Partitions = append(into.Partitions, PortKeys{p.Number, keys, p.Peer.Node.GUID})
			}
			return err
		}); reason != "" {
			return optionalOutcome(reason)
		}
	}
	return WasRead
}

func (a *agent) getPKeys(p *discover.Port, to mad.Route) (smp.PKeys, error) {
	// The longest known table has 256 slots. A node that claims thousands must not cost as many queries.
	const mostSlots = 1024
	slots, port := p.Node.PKeySlots, mad.PortNum(0)
	if p.Node.Type == smp.Switch {
		info, err := a.switchInfo(p.Node, to)
		if err != nil {
			return nil, err
		}
		slots, port = info.PKeySlots(), p.Number
	}
	if slots == 0 || slots > mostSlots {
		return nil, mad.StatusUnsupported
	}
	table, err := smp.GetPKeyTable(a.ctx, a.client, to, port, slots)
	return smp.PKeysOf(table), err
}
