package health

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// checkManager makes at most one finding, about the subnet as a whole.
func (j *judge) checkManager() {
	if !j.sawSubnet() {
		return
	}
	j.checkedWhole(aspect{check: CheckSM})
	// Ports that are not Active have not been told yet, and are findings of their own.
	voters := map[mad.LID][]End{}
	for p := range j.Fabric.Ports() {
		told := p.State == smp.Active && p.LID.Unicast() || p.Number == 0 && p.LID.Unicast() || p == j.Fabric.Start && p.State != 0
		if p.Addressed() == p && told && !p.Node.Device.IsAggregationNode() {
			voters[p.SMLID] = append(voters[p.SMLID], EndOf(p))
		}
	}
	if len(voters) == 0 {
		return
	}
	lids := slices.SortedFunc(maps.Keys(voters), func(a, b mad.LID) int {
		return cmp.Or(cmp.Compare(len(voters[b]), len(voters[a])), cmp.Compare(b, a))
	})
	var manager *discover.Port
	for p := range j.Fabric.Ports() {
		if p.Addressed() == p && p.Owns(lids[0]) && (manager == nil || p.Capabilities.Has(smp.CapIsSM)) {
			manager = p
		}
	}
	f := Finding{Severity: Warning, Check: CheckSM}
	a := advice{
		cause:  "Without a subnet manager traffic goes on, but no port that comes up becomes Active.",
		action: "Start a subnet manager, such as opensm, or find out why it stopped.",
	}
	switch {
	case !lids[0].Unicast():
		f.Message = "no subnet manager has configured this fabric"
	case manager == nil && j.Fabric.Complete():
		f.Message = fmt.Sprintf("the ports name LID %d as their subnet manager, but no port has that LID", lids[0])
	case manager != nil && !manager.Capabilities.Has(smp.CapIsSM):
		f.Message = fmt.Sprintf("the ports name %v as their subnet manager, but none is running there", EndOf(manager))
	case len(lids) > 1:
		f.Message = fmt.Sprintf("ports disagree about the subnet manager: %d name LID %d, but LID %d is named by %s",
			len(voters[lids[0]]), lids[0], lids[1], list(voters[lids[1]]))
		a = advice{cause: "A handover is under way, or two subnet managers both think that they are master.", action: "Run again; if it persists, compare the subnet managers' logs."}
	default:
		return
	}
	j.add(f, a)
}
