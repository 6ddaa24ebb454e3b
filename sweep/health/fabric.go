package health

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// checkFabric runs the checks that need the whole subnet.
func (j *judge) checkFabric() {
	if j.Scope == sweep.LocalHost {
		return
	}
	if p := j.Fabric.Start; j.blind() {
		j.add(about(p, Unknown, CheckState, "the local port, %v, is down, so no fabric was seen", p), advice{
			cause: "It has no link.", action: "Check its cable, or choose another port with --ca and --port.",
		})
		return
	}
	j.checkLIDs()
	j.checkManager()
}

// blind reports whether the local port is down. Such a walk is complete, yet
// proves nothing about the fabric.
func (j *judge) blind() bool {
	p := j.Fabric.Start
	return p != nil && p.Node.Type != smp.Switch && p.State == smp.Down && p.Peer == nil
}

// inScope reports whether the snapshot is about any of n's cables.
func (j *judge) inScope(n *discover.Node) bool {
	return j.Scope == sweep.WholeFabric || slices.ContainsFunc(n.Ports, func(p *discover.Port) bool { return j.Reading(p) != nil })
}

func (j *judge) checkLIDs() {
	shared := j.Fabric.SharedLIDs()
	reported := map[[2]*discover.Port]bool{} // ranges of LIDs overlap more than once
	for _, lid := range slices.Sorted(maps.Keys(shared)) {
		ports := shared[lid]
		pair := [2]*discover.Port(ports)
		if reported[pair] || !slices.ContainsFunc(ports, func(p *discover.Port) bool { return j.inScope(p.Node) }) {
			continue
		}
		reported[pair] = true
		var ends []End
		var nodes []*discover.Node
		for _, p := range ports {
			ends, nodes = append(ends, EndOf(p)), append(nodes, p.Node)
		}
		j.add(Finding{
			Severity: Critical, Check: CheckDuplicateLID, At: ends[0], Hosts: hostNames(nodes...),
			Message: fmt.Sprintf("%s have the same LID, %d", list(ends), lid),
		}, advice{
			cause:  "Two subnets were joined, or two subnet managers both think that they are master.",
			action: "Make sure that one subnet manager is master, and have it reassign LIDs.",
		})
	}
}

// checkManager makes at most one finding, about the subnet as a whole.
func (j *judge) checkManager() {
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
