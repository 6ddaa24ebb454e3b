package sweep

import (
	"errors"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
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

	Subnet string `json:"subnet,omitempty"` // its source, in a Prior
}

// IsMaster reports whether m says that it is master.
func (m Manager) IsMaster() bool { return m.Unread == "" && m.State == smp.SMMaster }

// managerCollector sends one query to each port that claims to have a subnet manager.
var managerCollector = collector{
	section: SectionManagers,
	class:   mad.ClassDirected,
	wants: func(r *runner) func(*discover.Port) bool {
		if !r.opts.Managers {
			return nil
		}
		// The planes of a port, and the ASICs of a switch, may all speak for one manager.
		spokesPorts := map[mad.GUID]*discover.Port{}
		for p := range r.snapshot.Fabric.Ports() {
			if p.Addressed() == p && p.Capabilities.Has(smp.CapIsSM) && spokesPorts[p.GUID] == nil {
				spokesPorts[p.GUID] = p
			}
		}
		return func(p *discover.Port) bool { return p.Capabilities.Has(smp.CapIsSM) && spokesPorts[p.GUID] == p }
	},
	collect: collectManager,
}

func collectManager(a *agent, ports []*discover.Port) {
	p := ports[0]
	m := Manager{PortID: p.ID(), Name: p.Node.DisplayName(), LID: p.LID, Unread: Silent}
	if to, routed := p.Route(); routed {
		info, err := a.askManager(to)
		m.Unread = reasonFor(err)
		switch {
		case err != nil:
		case info.State() > smp.SMMaster || info.GUID() == 0:
			m.Unread = Nonsense
		case info.GUID() != p.GUID && speaksElsewhere(a.snapshot.Fabric, info.GUID()):
			return
		case info.GUID() != p.GUID:
			m.Unread = Nonsense
		default:
			m.State, m.Priority = info.State(), info.Priority()
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.snapshot.Managers = append(a.snapshot.Managers, m)
	slices.SortFunc(a.snapshot.Managers, func(a, b Manager) int { return a.Compare(b.PortID) })
}

// askManager asks by directed route, whatever is wrong with the LID: two masters
// are just what makes LIDs collide. If that is lost and the LID is sound it asks
// there, as sminfo does, so that one way that fails is not taken for a hung manager.
func (a *agent) askManager(to mad.Route) (smp.SMInfo, error) {
	if a.failure != "" {
		return smp.GetSMInfo(a.ctx, a.client, to)
	}
	once := to
	once.Steer = func(lost int) (mad.Path, bool) { return to.Path, lost == 0 }
	info, err := smp.GetSMInfo(a.ctx, a.client, once)
	if errors.Is(err, mad.ErrWithdrawn) || errors.Is(err, mad.ErrTimeout) {
		return smp.GetSMInfo(a.ctx, a.client, mad.Route{LID: a.lid})
	}
	return info, err
}

// speaksElsewhere reports whether the manager with that port GUID is asked on its own port too.
func speaksElsewhere(f *discover.Fabric, guid mad.GUID) bool {
	for p := range f.Ports() {
		if p.GUID == guid && p.Capabilities.Has(smp.CapIsSM) {
			return true
		}
	}
	return false
}

// Masters returns the managers that say that they are master.
func (s *Snapshot) Masters() []Manager {
	return slices.DeleteFunc(slices.Clone(s.Managers), func(m Manager) bool { return !m.IsMaster() })
}

// FormerMasters returns those of the prior masters that were of the subnet of s,
// which is not a joined snapshot.
func (s *Snapshot) FormerMasters() []Manager {
	return slices.DeleteFunc(slices.Clone(s.Prior.Masters), func(m Manager) bool { return !s.isSubnetOf(m) })
}

// isSubnetOf knows a manager that has left the fabric by the local port that saw it.
func (s *Snapshot) isSubnetOf(m Manager) bool {
	return m.Subnet == s.Source || s.Fabric.Port(m.PortID) != nil
}

// RememberMasters records the master of each subnet of s that has just one.
// Other subnets keep theirs, and copies of p stay as they were.
func (p *Prior) RememberMasters(s *Snapshot) {
	for _, subnet := range s.Subnets {
		p.RememberMasters(subnet)
	}
	if masters := s.Masters(); s.Subnets == nil && len(masters) == 1 {
		masters[0].Subnet = s.Source
		p.Masters = append(slices.DeleteFunc(slices.Clone(p.Masters), s.isSubnetOf), masters[0])
	}
}
