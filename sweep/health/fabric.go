package health

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// checkLocalPort reports a sweep from a port that is down.
func (j *judge) checkLocalPort() {
	if p := j.Fabric.Start; j.blind() && j.Scope != sweep.LocalHost {
		j.add(about(p, Unknown, CheckState, "the local port, %v, is down, so no fabric was seen", p), advice{
			cause: "It has no link.", action: "Check its cable, or choose another port with --ca and --port.",
		})
	}
}

// sawSubnet reports whether there was a discovery that could leave the local host.
func (j *judge) sawSubnet() bool {
	return j.Scope != sweep.LocalHost && !j.blind() && j.Unreached == ""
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
	if !j.sawSubnet() {
		return
	}
	for p := range j.Fabric.Ports() {
		// The other holder of a LID may be anywhere.
		if p.Addressed() == p && j.Fabric.Complete() {
			j.checked(aspect{check: CheckDuplicateLID}, p.ID())
		}
	}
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
			Message: fmt.Sprintf("%s have the same LID, %d", words.List(ends), lid),
		}, advice{
			cause:  "Two subnets were joined, or two subnet managers both think that they are master.",
			action: "Make sure that one subnet manager is master, and have it reassign LIDs.",
		})
	}
}

// checkGUIDs reports the GUIDs that the walk met in two places.
func (j *judge) checkGUIDs() {
	for _, g := range j.Fabric.Gaps {
		p := j.Fabric.Port(g.At)
		if g.Kind != discover.DuplicateGUID || p == nil || !j.concerns(g) {
			continue
		}
		j.add(Finding{Severity: Critical, Check: CheckDuplicateGUID, At: nodeEnd(p.Node), Message: j.Fabric.Describe(g)}, advice{
			cause:  "Two devices were given one GUID, usually by a firmware burn. Only one of them was read.",
			action: "Take one of them off the fabric and give it its own GUID again.",
		})
	}
	if j.sawSubnet() && j.Fabric.Complete() {
		for _, n := range j.Fabric.Nodes {
			j.checked(aspect{check: CheckDuplicateGUID}, discover.PortID{Node: n.GUID})
		}
	}
}
