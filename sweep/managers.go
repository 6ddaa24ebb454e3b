package sweep

import (
	"errors"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/base/pool"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// SectionManagers is what the subnet managers say of themselves.
const SectionManagers Section = "managers"

// A Manager is a port on which a subnet manager runs.
type Manager struct {
	discover.PortID
	Name string  `json:"name"` // of its node, for people
	LID  mad.LID `json:"lid"`

	// State and Priority are known unless Unread says why not.
	State    smp.SMState `json:"state"`
	Priority uint8       `json:"priority"`
	Unread   Reason      `json:"unread,omitempty"`

	// In a Prior, a master has its subnet's source and the number of its standbys.
	Subnet   string `json:"subnet,omitempty"`
	Standbys int    `json:"standbys,omitempty"`
}

// IsMaster reports whether m says that it is master.
func (m Manager) IsMaster() bool { return m.Unread == "" && m.State == smp.SMMaster }

// managerCollector sends one query to each port that advertises a subnet manager.
// It is advisory, since each Manager records whether it answered.
var managerCollector = collector{
	SectionInfo: SectionInfo{Section: SectionManagers, Per: PerSubnet, Advisory: true},
	readSubnet:  readManagers,
}

func readManagers(r *runner, into *SubnetReading) Outcome {
	// One manager may show on every plane of a port, and on every ASIC of a switch.
	var ports []*discover.Port
	found := map[mad.GUID]bool{}
	for p := range r.snapshot.Fabric.Ports() {
		if p.Addressed() == p && p.Capabilities.Has(smp.CapIsSM) && !found[p.GUID] {
			found[p.GUID], ports = true, append(ports, p)
		}
	}
	managers := make([]*Manager, len(ports))
	pool.Each(ports, func(i int, p *discover.Port) { managers[i] = r.readManager(p, found) })
	for _, m := range managers {
		if m != nil {
			into.Managers = append(into.Managers, *m)
		}
	}
	return WasRead
}

// readManager returns nil if the answer comes from another of the managers, which is asked on its own port.
func (r *runner) readManager(p *discover.Port, managers map[mad.GUID]bool) *Manager {
	m := &Manager{PortID: p.ID(), Name: p.Node.DisplayName(), LID: p.LID, Unread: Silent}
	if to, routed := p.Route(); routed {
		info, err := r.askManager(p, to)
		m.Unread = reasonFor(err)
		switch {
		case err != nil:
		case info.State() > smp.SMMaster || info.GUID() == 0:
			m.Unread = Nonsense
		case info.GUID() != p.GUID && managers[info.GUID()]:
			return nil
		case info.GUID() != p.GUID:
			m.Unread = Nonsense
		default:
			m.State, m.Priority = info.State(), info.Priority()
		}
	}
	return m
}

// askManager asks by directed route, since LIDs may collide exactly when there are
// two masters. If that gets no reply and the LID is usable, it asks by LID, as
// sminfo does, so that one broken path is not taken for a hung manager.
func (r *runner) askManager(p *discover.Port, to mad.Route) (smp.SMInfo, error) {
	if r.unaddressable(p) != "" {
		return smp.GetSMInfo(r.ctx, r.client, to)
	}
	once := to
	once.Steer = func(lost int) (mad.Path, bool) { return to.Path, lost == 0 }
	info, err := smp.GetSMInfo(r.ctx, r.client, once)
	if errors.Is(err, mad.ErrWithdrawn) || errors.Is(err, mad.ErrTimeout) {
		return smp.GetSMInfo(r.ctx, r.client, mad.Route{LID: p.LID})
	}
	return info, err
}

// Masters returns the managers that say that they are master.
func (s *Snapshot) Masters() []Manager {
	return slices.DeleteFunc(slices.Clone(s.Managers), func(m Manager) bool { return !m.IsMaster() })
}

// Standbys counts the managers that could take over, and those that did not say.
func (s *Snapshot) Standbys() int {
	return len(lists.Filter(s.Managers, func(m Manager) bool { return m.Unread != "" || m.State != smp.SMMaster && m.State != smp.SMInactive }))
}

// FormerMasters returns those of the prior masters that were of the subnet of s,
// which is not a joined snapshot.
func (s *Snapshot) FormerMasters() []Manager {
	return slices.DeleteFunc(slices.Clone(s.Prior.Masters), func(m Manager) bool { return !s.isSubnetOf(m) })
}

// isSubnetOf places a manager that has left the fabric by the local port that last saw it.
func (s *Snapshot) isSubnetOf(m Manager) bool {
	return m.Subnet == s.Source || s.Fabric.Port(m.PortID) != nil
}

// RememberMasters records the master of each subnet of s that has exactly one.
// Other subnets keep their earlier master. Copies of p are not changed.
func (p *Prior) RememberMasters(s *Snapshot) {
	for _, subnet := range s.Subnets {
		p.RememberMasters(subnet)
	}
	if masters := s.Masters(); s.Subnets == nil && len(masters) == 1 {
		masters[0].Subnet, masters[0].Standbys = s.Source, s.Standbys()
		for _, former := range p.Masters {
			if former.PortID == masters[0].PortID && !s.Fabric.Complete() { // A standby may be out of sight.
				masters[0].Standbys = max(masters[0].Standbys, former.Standbys)
			}
		}
		p.Masters = append(slices.DeleteFunc(slices.Clone(p.Masters), s.isSubnetOf), masters[0])
	}
}
