package health

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// CheckSM is the check of the subnet managers.
const CheckSM CheckName = "sm"

var managerCheck = Check{
	Name: CheckSM, Harm: harmOutage, Doc: "A subnet has no working master subnet manager, or several; or the master moved, or its last standby went",
	Run: eachSubnet(checkManager), Recheck: recheckManager,
}

var (
	noManager = advice{"no-manager", Inspect, PartManager,
		"Without a subnet manager traffic goes on, but no port that comes up becomes Active.",
		"Start a subnet manager, such as opensm, or find out why it stopped.", ""}
	twoMasters = advice{"several-masters", Configure, PartManager,
		"Two subnets were joined, or the managers do not accept each other, as with different SM_Keys. Each undoes the other's LIDs and routes.",
		"Stop all but one of them, and compare their configurations and logs.", ""}
	silentStandby = advice{"manager-not-ready", Retest, PartManager,
		"It is starting, busy or hung, and may not take over from the master.", "Run again; if it still does not answer, restart it.", ""}
	masterNotReady = advice{"manager-not-ready", Retest, PartManager,
		"It is starting, handing over or hung.", "Run again; if it persists, read its log and restart it.", ""}
	masterMoved = advice{"master-moved", Inspect, PartManager,
		"The former master stopped or lost its link, or one of higher priority was started.", "If that was not planned, read the former master's log.", ""}
	standbyGone = advice{"standby-gone", Inspect, PartManager,
		"It stopped or lost its link, so nothing takes over if the master fails.", "If that was not planned, start it again and read its log.", ""}
	managersDisagree = advice{"several-masters", Retest, PartManager,
		"A handover is under way, or two subnet managers both think that they are master.", "Run again; if it persists, compare the subnet managers' logs.", ""}
)

// recheckManager needs every manager's answer, since a silent one may be a second master.
func recheckManager(whole *Pass, _ Open) Answer {
	return goneIf(whole.sawEverything() && !slices.ContainsFunc(subnets.of(whole), func(pass *Pass) bool {
		return slices.ContainsFunc(pass.Managers, func(m sweep.Manager) bool { return m.Unread != "" })
	}))
}

// checkManager raises at most one alarm, about the subnet as a whole.
func checkManager(pass *Pass) {
	if !pass.sawSubnet() {
		return
	}
	masters := pass.Masters()
	if len(masters) > 1 {
		var ends []End
		for _, m := range masters {
			ends = append(ends, EndOf(pass.Fabric.Port(m.PortID)))
		}
		pass.report(onFabric(Critical, twoMasters).saying("%d subnet managers are master: %s", len(masters), words.List(ends)))
		return
	}
	if former := pass.FormerMasters(); len(masters) == 1 && len(former) > 0 {
		checkFailover(pass, masters[0], former)
	}
	named := checkNamedManager(pass)
	for _, m := range pass.Managers {
		if p := pass.Fabric.Port(m.PortID); m.Unread == sweep.Silent && p != nil && p != named {
			pass.report(at(EndOf(p), Info, silentStandby).saying("the subnet manager on %v does not answer", EndOf(p)))
		}
	}
}

// checkFailover warns of a change since the last sweep. The next takes it for the usual.
func checkFailover(pass *Pass, master sweep.Manager, former []sweep.Manager) {
	place := EndOf(pass.Fabric.Port(master.PortID))
	switch i := slices.IndexFunc(former, func(m sweep.Manager) bool { return m.Node == master.Node }); {
	case i < 0:
		pass.report(at(place, Warning, masterMoved).saying("the master subnet manager is now on %v, and was on %s", place, smp.Printable(former[0].Name)))
	case former[i].Standbys > 0 && pass.Standbys() == 0 && pass.Fabric.Complete():
		pass.report(at(place, Warning, standbyGone).saying("the master subnet manager, on %v, has lost its last standby", place))
	}
}

// checkNamedManager checks the manager whose LID the ports have been given.
// It returns the port that most of them name, or nil.
func checkNamedManager(pass *Pass) *discover.Port {
	voters := votersByManager(pass)
	if len(voters) == 0 {
		return nil
	}
	lids := slices.SortedFunc(maps.Keys(voters), func(a, b mad.LID) int {
		return cmp.Or(cmp.Compare(len(voters[b]), len(voters[a])), cmp.Compare(b, a))
	})
	named := ownerOf(pass, lids[0])
	var says sweep.Manager
	if i := slices.IndexFunc(pass.Managers, func(m sweep.Manager) bool { return named != nil && m.PortID == named.ID() }); i >= 0 {
		says = pass.Managers[i]
	}
	report := func(a advice, format string, args ...any) {
		severity := Warning
		if a == noManager && pass.Standbys()+len(pass.Masters()) == 0 { // Otherwise one is about to take over.
			severity = Critical
		}
		pass.report(onFabric(severity, a).saying(format, args...))
	}
	switch {
	case !lids[0].Unicast():
		report(noManager, "no subnet manager has configured this fabric")
	case named == nil && pass.Fabric.Complete():
		report(noManager, "no subnet manager is running; the last master had LID %d, which no port has now", lids[0])
	case named != nil && !named.Capabilities.Has(smp.CapIsSM):
		report(noManager, "no master subnet manager is running; the last one was on %v", EndOf(named))
	case says.Unread == sweep.Silent:
		report(masterNotReady, "the master subnet manager, on %v, does not answer", EndOf(named))
	case says.Node != 0 && says.Unread == "" && !says.IsMaster():
		report(masterNotReady, "the subnet manager on %v should be master, but its state is %v", EndOf(named), says.State)
	case len(lids) > 1:
		report(managersDisagree, "ports disagree about the subnet manager: %d name LID %d, but LID %d is named by %s",
			len(voters[lids[0]]), lids[0], lids[1], words.List(endsOfPorts(voters[lids[1]])))
	}
	return named
}

// votersByManager groups the ports by the LID that they name as their manager's.
// Ports that are not Active have not been told yet, and are findings of their own.
func votersByManager(pass *Pass) map[mad.LID][]*discover.Port {
	voters := map[mad.LID][]*discover.Port{}
	for p := range pass.Fabric.Ports() {
		told := p.LID.Unicast() && (p.State == smp.Active || p.Number == 0) || p == pass.Fabric.Start && p.State != 0
		if p.Addressed() == p && told && !p.Node.Device.IsAggregationNode() {
			voters[p.SMLID] = append(voters[p.SMLID], p)
		}
	}
	return voters
}

// ownerOf returns the port that has a LID. Of several it prefers one with a manager.
func ownerOf(pass *Pass, lid mad.LID) (owner *discover.Port) {
	for p := range pass.Fabric.Ports() {
		if p.Addressed() == p && p.Owns(lid) && (owner == nil || p.Capabilities.Has(smp.CapIsSM) && !owner.Capabilities.Has(smp.CapIsSM)) {
			owner = p
		}
	}
	return owner
}
