package report

import (
	"cmp"
	"fmt"
	"math"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// A partitionDetail is a port's P_Keys, and the packets that it has dropped for a wrong key.
type partitionDetail struct {
	Keys        smp.PKeys        `json:"pkeys,omitzero"` // empty, but not nil, for a port in no partition
	Unavailable sweep.Outcome    `json:"pkeys_unavailable,omitempty"`
	Violations  *violationCounts `json:"violations,omitempty"`
}

// violationCounts are [smp.Violations] with their zeros, which show that they were read.
type violationCounts struct {
	MKey uint16 `json:"m_key"`
	PKey uint16 `json:"p_key"`
	QKey uint16 `json:"q_key"`
}

func (d Detail) partitions(p *discover.Port) (detail partitionDetail) {
	if p.VLs != 0 {
		detail.Violations = new(violationCounts(p.Violations))
	}
	keys, read := d.Snapshot.PKeys(p)
	outcome := cmp.Or(d.Snapshot.SubnetOf(p.ID()), d.Snapshot).NodeReadings[p.Node.GUID].Outcomes[sweep.SectionPartitions]
	switch {
	case read:
		detail.Keys = listOf(keys)
	case !d.Snapshot.Has(sweep.SectionPartitions) || !p.Node.IsHost() && (p.Peer == nil || !p.Peer.Node.IsHost()):
		// Only the ends of a host's cable are given keys.
	case p.State != smp.Active:
		detail.Unavailable = sweep.Outcome(sweep.NotActive)
	case outcome != sweep.WasRead:
		detail.Unavailable = outcome
	}
	return detail
}

func (d Detail) partitionFacts() []fact {
	violations := func(count func(*violationCounts) uint16) func(*discover.Port) string {
		return func(p *discover.Port) string {
			switch counts := d.partitions(p).Violations; {
			case counts == nil:
				return ""
			case count(counts) == math.MaxUint16:
				return fmt.Sprintf("%d (stuck)", count(counts))
			default:
				return fmt.Sprint(count(counts))
			}
		}
	}
	return []fact{
		{"P_Keys", func(p *discover.Port) string {
			detail := d.partitions(p)
			if detail.Keys == nil {
				return troubleWith(detail.Unavailable)
			}
			return detail.Keys.String()
		}},
		{"P_Key violations", violations(func(c *violationCounts) uint16 { return c.PKey })},
		{"Q_Key violations", violations(func(c *violationCounts) uint16 { return c.QKey })},
		{"M_Key violations", violations(func(c *violationCounts) uint16 { return c.MKey })},
	}
}
