package ibdiag

import (
	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// readPartitions keeps the keys at both ends of each host's cable, as a sweep does. Empty
// slots have no row, so a port without any may have no keys, or may not have answered.
func (d *dump) readPartitions(s *sweep.Snapshot) error {
	tables := map[discover.PortID][]smp.PKey{}
	err := d.each(partitionSection, []string{"NodeGUID", "LocalPortNum", "PKey", "Membership"}, func(r *row) error {
		id, key := r.portID("nodeguid", "localportnum"), smp.PKey(r.required("pkey", 16))
		if r.required("membership", 1) != 0 {
			key |= smp.FullMember
		}
		tables[id] = append(tables[id], key)
		return nil
	})
	if err != nil || len(tables) == 0 {
		return err
	}
	recordNodes(s, sweep.SectionPartitions, func(n *discover.Node, into *sweep.NodeReading) (outcome sweep.Outcome) {
		for _, p := range n.Ports {
			switch table := tables[p.ID()]; {
			case p.State != smp.Active || p.Peer == nil || !n.IsHost() && !p.Peer.Node.IsHost():
			case table == nil:
				outcome = notRecorded
			default:
				into.Partitions = append(into.Partitions, sweep.PortKeys{Port: p.Number, Keys: smp.PKeysOf(table), Peer: p.Peer.Node.GUID})
			}
		}
		if outcome == sweep.NotAsked && into.Partitions != nil {
			return sweep.WasRead
		}
		return outcome
	})
	return nil
}
