package ibdiag

import (
	"fmt"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// readManagers lists each port that has a row or advertises a manager. ibdiagnet asks
// all of those, so one without a row did not answer, unless the whole check was skipped.
func (d *dump) readManagers(s *sweep.Snapshot) error {
	answers := map[*discover.Port]sweep.Manager{}
	err := d.each(managerSection, []string{"NodeGUID", "PortNumber", "SmState"}, func(r *row) error {
		p := s.Fabric.Port(r.portID("nodeguid", "portnum"))
		if p == nil {
			return fmt.Errorf("its port is not in section %s", portSection)
		}
		if _, listed := answers[p.Addressed()]; listed {
			return fmt.Errorf("%v is listed twice", p)
		}
		answers[p.Addressed()] = answerOf(r)
		return nil
	})
	unanswered := sweep.NotRecorded
	if d.sections[managerSection] != nil {
		unanswered = sweep.Silent
		imply(s, sweep.SectionManagers)
	}
	// One manager may show on every plane of a port, and on every ASIC of a switch.
	found := map[mad.GUID]int{}
	for p := range s.Fabric.Ports() {
		m, answered := answers[p]
		if !answered && (p.Addressed() != p || !p.Capabilities.Has(smp.CapIsSM)) {
			continue
		}
		if !answered {
			m.Unread = unanswered
		}
		m.PortID, m.Name, m.LID = p.ID(), p.Node.DisplayName(), p.LID
		if i, seen := found[p.GUID]; !seen || p.GUID == 0 {
			found[p.GUID], s.Managers = len(s.Managers), append(s.Managers, m)
		} else if s.Managers[i].Unread != "" && answered {
			s.Managers[i] = m
		}
	}
	return err
}

func answerOf(r *row) sweep.Manager {
	switch state, known := r.optional("smstate", 4); {
	case !known:
		return sweep.Manager{Unread: sweep.Silent}
	case smp.SMState(state) > smp.SMMaster:
		return sweep.Manager{Unread: sweep.Nonsense}
	default:
		return sweep.Manager{State: smp.SMState(state), Priority: uint8(r.number("priority", 4))}
	}
}
