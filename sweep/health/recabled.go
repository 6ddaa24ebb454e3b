package health

import (
	"fmt"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/smp"
)

// findRecabledLeaves returns the actual switches on which nearly every host is
// misplaced. That comes from the plan or from work on the switch, not from any one host.
func (pl *plan) findRecabledLeaves() map[*discover.Node]bool {
	const fewestHosts = 5
	recabled := map[*discover.Node]bool{}
	for _, n := range pl.Fabric.Nodes {
		if n.Type != smp.Switch {
			continue
		}
		right, wrong, hosts := 0, 0, map[string]bool{}
		for _, p := range n.Ports {
			if p.Peer == nil || !p.Peer.Node.IsHost() {
				continue
			}
			switch planned := pl.plannedCable(p); {
			case planned == nil:
			case pl.isAsPlanned(planned):
				right++
			default:
				wrong++
				hosts[p.Peer.Node.ShortName()] = true
			}
		}
		if len(hosts) >= fewestHosts && wrong >= 3*right {
			recabled[n] = true
		}
	}
	return recabled
}

// plannedCable returns the planned port for either end of the actual cable at p, if it should have a cable.
func (pl *plan) plannedCable(p *discover.Port) *discover.Port {
	for _, end := range []*discover.Port{p, p.Peer} {
		if planned := pl.planned[end]; planned != nil && planned.Peer != nil {
			return planned
		}
	}
	return nil
}

// spareHostsOfRecabledLeaf keeps a finding about a cable on such a leaf from draining its host.
func (pl *plan) spareHostsOfRecabledLeaf(f *Finding, a *advice) {
	place := pl.Fabric.Port(f.Peer.ID())
	if f.Hosts == nil || f.Severity == Info || place == nil || place.Peer == nil {
		return
	}
	if pl.recabled == nil {
		pl.recabled = pl.findRecabledLeaves()
	}
	if !pl.recabled[place.Node] {
		return
	}
	f.Hosts = nil
	if pl.qualifying && f.Severity == Critical {
		f.Severity = Warning
	}
	a.cause = "Nearly every host of that switch is out of place: it was cabled anew, or its ports are counted in another way than was expected."
}

// reportDisplacedSwitches makes one finding for a switch that has another's cables, or for two that have each other's.
func (pl *plan) reportDisplacedSwitches() {
	cabled, reported := map[*discover.Node]*discover.Node{}, map[*discover.Node]bool{}
	for _, d := range pl.binding.Displacements {
		cabled[d.Named] = d.Cabled
	}
	for _, d := range pl.binding.Displacements {
		if reported[d.Named] || !pl.covers(d.Named.Ports...) && !pl.covers(d.Cabled.Ports...) {
			continue
		}
		f := Finding{Severity: Critical, Check: CheckMiswired, At: nodeEnd(d.Cabled)}
		f.Message = fmt.Sprintf("the cables that are planned for %s are on %s", d.Named.DisplayName(), d.Cabled.DisplayName())
		if cabled[d.Cabled] == d.Named {
			reported[d.Cabled] = true
			f.Message += ", and the other way round"
		}
		if planned := pl.want.Node(d.Cabled.GUID); planned != nil {
			f.Message += pl.quoteRows(planned.Ports...)
		}
		if pl.qualifying {
			f.Severity = Warning
		}
		pl.add(f, advice{
			cause:  "A switch has another's name or place, or a whole bundle of cables went to the wrong one.",
			action: "Correct the switches' names, or move the cables. " + pl.ifMeant(),
		})
	}
}
