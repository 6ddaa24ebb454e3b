package health

import (
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/fabric/shape"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// CheckShape finds cabling that differs from a clear majority of its like.
const CheckShape Check = "shape"

func (j *judge) checkShape() {
	if !j.Shape || !j.sawSubnet() {
		return
	}
	exceptions, notes := shape.Check(j.Fabric)
	j.Notes = append(j.Notes, notes...)
	explained := j.nodesWithCablingFaults()
	isExplained := func(n *discover.Node) bool { return explained[n.GUID] }
	for _, e := range exceptions {
		if !slices.ContainsFunc(e.Involved, j.shapeInScope) || slices.ContainsFunc(e.Involved, isExplained) {
			continue
		}
		f := Finding{Severity: Warning, Check: CheckShape, At: nodeEnd(e.Node), Message: e.Message, Hosts: hostNames(e.Hosts...)}
		if e.Port != nil {
			f.At, f.Peer = EndOf(e.Port), EndOf(e.Port.Peer)
		}
		if e.Rule == shape.MissingRail { // It is about the host, not the adapter that stands for it.
			f.At.Name, f.At.Shown = e.Node.HostName(), ""
		}
		j.add(f, advice{cause: e.Cause, action: e.Action})
	}
	if !j.Fabric.Complete() {
		return
	}
	for _, n := range j.Fabric.Nodes {
		if j.shapeInScope(n) && !isExplained(n) {
			j.checked(aspect{check: CheckShape}, discover.PortID{Node: n.GUID})
			for _, p := range n.Ports {
				j.checked(aspect{check: CheckShape}, p.ID())
			}
		}
	}
}

// shapeInScope is false for a switch of which only the cables to some hosts were asked for.
func (j *judge) shapeInScope(n *discover.Node) bool {
	return j.Scope == sweep.WholeFabric || slices.ContainsFunc(n.Ports, func(p *discover.Port) bool {
		return j.Reading(p) != nil && p.Peer != nil && p.Peer.Node.Type == smp.Switch
	})
}

// nodesWithCablingFaults returns the nodes whose shape a comparison of the cabling
// has explained: the adapters of its hosts, and the switches at a cable between two.
func (j *judge) nodesWithCablingFaults() map[mad.GUID]bool {
	nodes, hosts := map[mad.GUID]bool{}, map[string]bool{}
	isSwitch := func(e End) bool { n := j.Fabric.Node(e.GUID); return n != nil && n.Type == smp.Switch }
	for _, f := range j.Findings {
		if f.Severity == Info || f.Check != CheckMissing && f.Check != CheckMiswired {
			continue
		}
		for _, name := range f.Hosts {
			hosts[name] = true
		}
		if isSwitch(f.At) && isSwitch(f.Peer) {
			nodes[f.At.GUID], nodes[f.Peer.GUID] = true, true
		}
	}
	for _, n := range j.Fabric.Nodes {
		if len(hosts) > 0 && hosts[n.HostName()] {
			nodes[n.GUID] = true
		}
	}
	return nodes
}
