package health

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

var unmanagedAdvice = advice{
	cause:  "Without a subnet manager traffic goes on, but no port that comes up becomes Active.",
	action: "Start a subnet manager, such as opensm, or find out why it stopped.",
}

// checkManager raises at most one alarm, about the subnet as a whole.
func (j *judge) checkManager() {
	if !j.sawSubnet() {
		return
	}
	masters := j.Masters()
	if len(masters) > 1 {
		j.add(Finding{Severity: Critical, Check: CheckSM, Message: fmt.Sprintf("%d subnet managers are master: %s", len(masters), words.List(j.managerEnds(masters)))}, advice{
			cause:  "Two subnets were joined, or the managers do not accept each other, as with different SM_Keys. Each undoes the other's LIDs and routes.",
			action: "Stop all but one of them, and compare their configurations and logs.",
		})
		return
	}
	// A manager that was not heard may be the second master.
	heardAll := !slices.ContainsFunc(j.Managers, func(m sweep.Manager) bool { return m.Unread != "" })
	if heardAll {
		j.checkedWhole(aspect{check: CheckSM})
	}
	if len(masters) == 1 {
		j.checkSuccession(masters[0])
	}
	named := j.checkNamedManager()
	for _, m := range j.Managers {
		if p := j.Fabric.Port(m.PortID); m.Unread == sweep.Silent && p != nil && p != named {
			j.add(Finding{Severity: Info, Check: CheckSM, At: EndOf(p), Message: fmt.Sprintf("the subnet manager on %v does not answer", EndOf(p))},
				advice{cause: "It is starting, busy or hung, and may not take over from the master.", action: "Run again; if it stays silent, restart it."})
		}
	}
}

// checkSuccession mentions that the master is not the one of the last sweep.
func (j *judge) checkSuccession(master sweep.Manager) {
	former := j.FormerMasters()
	if len(former) == 0 || slices.ContainsFunc(former, func(m sweep.Manager) bool { return m.Node == master.Node }) {
		return
	}
	at := EndOf(j.Fabric.Port(master.PortID))
	j.add(Finding{
		Severity: Info, Check: CheckSM, At: at,
		Message: fmt.Sprintf("the master subnet manager is now on %v, and was on %s", at, smp.Printable(former[0].Name)),
	}, advice{
		cause:  "The former master stopped or lost its link, or one of higher priority was started.",
		action: "If that was not planned, read the former master's log.",
	})
}

func (j *judge) managerEnds(managers []sweep.Manager) (ends []End) {
	for _, m := range managers {
		ends = append(ends, EndOf(j.Fabric.Port(m.PortID)))
	}
	return ends
}

func endsOfPorts(ports []*discover.Port) (ends []End) {
	for _, p := range ports {
		ends = append(ends, EndOf(p))
	}
	return ends
}

// checkNamedManager holds the ports' idea of their manager against the facts.
// It returns the port that most of them name, or nil.
func (j *judge) checkNamedManager() *discover.Port {
	voters := j.votersByManager()
	if len(voters) == 0 {
		return nil
	}
	lids := slices.SortedFunc(maps.Keys(voters), func(a, b mad.LID) int {
		return cmp.Or(cmp.Compare(len(voters[b]), len(voters[a])), cmp.Compare(b, a))
	})
	named := j.ownerOf(lids[0])
	trouble := j.troubleOfManager(named)
	f := Finding{Severity: Warning, Check: CheckSM}
	a := unmanagedAdvice
	switch {
	case !lids[0].Unicast():
		f.Message = "no subnet manager has configured this fabric"
	case named == nil && j.Fabric.Complete():
		f.Message = fmt.Sprintf("the ports name LID %d as their subnet manager, but no port has that LID", lids[0])
	case trouble != "":
		f.Message = fmt.Sprintf("the ports name %v as their subnet manager, but %s", EndOf(named), trouble)
		if named.Capabilities.Has(smp.CapIsSM) {
			a = advice{cause: "It is starting, handing over or hung.", action: "Run again; if it persists, read its log and restart it."}
		}
	case len(lids) > 1:
		f.Message = fmt.Sprintf("ports disagree about the subnet manager: %d name LID %d, but LID %d is named by %s",
			len(voters[lids[0]]), lids[0], lids[1], words.List(endsOfPorts(voters[lids[1]])))
		a = advice{cause: "A handover is under way, or two subnet managers both think that they are master.", action: "Run again; if it persists, compare the subnet managers' logs."}
	default:
		return named
	}
	j.add(f, a)
	return named
}

// votersByManager groups the ports by the LID that they name as their manager's.
// Ports that are not Active have not been told yet, and are findings of their own.
func (j *judge) votersByManager() map[mad.LID][]*discover.Port {
	voters := map[mad.LID][]*discover.Port{}
	for p := range j.Fabric.Ports() {
		told := p.LID.Unicast() && (p.State == smp.Active || p.Number == 0) || p == j.Fabric.Start && p.State != 0
		if p.Addressed() == p && told && !p.Node.Device.IsAggregationNode() {
			voters[p.SMLID] = append(voters[p.SMLID], p)
		}
	}
	return voters
}

// ownerOf returns the port that has a LID. Of several it prefers one with a manager.
func (j *judge) ownerOf(lid mad.LID) (owner *discover.Port) {
	for p := range j.Fabric.Ports() {
		if p.Addressed() == p && p.Owns(lid) && (owner == nil || p.Capabilities.Has(smp.CapIsSM) && !owner.Capabilities.Has(smp.CapIsSM)) {
			owner = p
		}
	}
	return owner
}

// troubleOfManager says why p is not known to have a working master, or returns "".
func (j *judge) troubleOfManager(p *discover.Port) string {
	if p == nil {
		return ""
	}
	if !p.Capabilities.Has(smp.CapIsSM) {
		return "none is running there"
	}
	for _, m := range j.Managers {
		switch {
		case m.PortID != p.ID():
		case m.Unread == sweep.Silent:
			return "it does not answer"
		case m.Unread == "" && !m.IsMaster():
			return fmt.Sprintf("its state is %v", m.State)
		}
	}
	return ""
}
