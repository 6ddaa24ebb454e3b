package sim

import (
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// Managed is what a subnet manager does on a node, or has done to it.
type Managed struct {
	// SM runs a subnet manager on the node. Without it, a port that has IsSM is
	// master if it names itself as its manager, and else a standby.
	SM *Manager `yaml:"sm"`

	// Forward overrides entries of a switch's forwarding table, which otherwise
	// takes shortest paths. Only the table changes: MADs arrive as before.
	Forward map[mad.LID]mad.PortNum `yaml:"forward"`
}

// A Manager is a subnet manager's role.
type Manager struct {
	State    smp.SMState `yaml:"state"`
	Priority uint8       `yaml:"priority"`
}

const attrForwardingTable mad.AttrID = 0x19

const (
	lidsPerBlock = 64
	noEntry      = 255
	topLID       = 0xbfff

	// smKey is the SM_Key that every simulated manager gives away, as OpenSM does.
	smKey = 0x534d5f4b45592121
)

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

// serveForwarding gives one block of a switch's linear forwarding table.
func (f *Fabric) serveForwarding(n *discover.Node, block uint32, data []byte) mad.Status {
	if block > topLID/lidsPerBlock {
		return mad.StatusBadValue
	}
	table := data[:lidsPerBlock]
	for i := range table {
		table[i] = noEntry
	}
	first := mad.LID(block * lidsPerBlock)
	exits := shortestExits(n)
	for p := range f.Graph.Ports() {
		choices := exitsTo(p, n, exits)
		for lid := p.LID; p.Addressed() == p && p.Owns(lid) && len(choices) > 0; lid++ {
			if lid >= first && lid < first+lidsPerBlock {
				table[lid-first] = byte(choices[int(lid)%len(choices)])
			}
		}
	}
	for lid, exit := range f.nodes[n].Forward {
		if lid >= first && lid < first+lidsPerBlock {
			table[lid-first] = byte(exit)
		}
	}
	return 0
}

// exitsTo returns the ports of switch n that begin a shortest path to p.
func exitsTo(p *discover.Port, n *discover.Node, exits map[*discover.Node][]mad.PortNum) []mad.PortNum {
	switch {
	case p.Node.Type == smp.Switch:
		return exits[p.Node]
	case !carries(p):
		return nil
	case p.Peer.Node == n:
		return []mad.PortNum{p.Peer.Number}
	}
	return exits[p.Peer.Node]
}

func carries(p *discover.Port) bool {
	return p.Peer != nil && p.State == smp.Active && p.Peer.State == smp.Active
}

// shortestExits returns, for each switch, the ports of n that begin a shortest path to it.
func shortestExits(n *discover.Node) map[*discover.Node][]mad.PortNum {
	exits := map[*discover.Node][]mad.PortNum{n: {0}}
	distance := map[*discover.Node]int{n: 0}
	for queue := []*discover.Node{n}; len(queue) > 0; queue = queue[1:] {
		from := queue[0]
		for _, p := range from.Ports {
			if !carries(p) || p.Peer.Node.Type != smp.Switch {
				continue
			}
			to := p.Peer.Node
			if _, seen := distance[to]; !seen {
				distance[to] = distance[from] + 1
				queue = append(queue, to)
			}
			if distance[to] != distance[from]+1 {
				continue
			}
			through := exits[from]
			if from == n {
				through = []mad.PortNum{p.Number}
			}
			merged := slices.Concat(exits[to], through)
			slices.Sort(merged)
			exits[to] = slices.Compact(merged)
		}
	}
	return exits
}
