package health

import (
	"fmt"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// An absence is a planned node that borders on what was found, with the absent
// nodes that could be reached only through it or others like it.
type absence struct {
	node   *discover.Node
	border []*discover.Port // planned ports of present nodes that lead to it
	behind []*discover.Node
	region *region
}

// nodes returns, in a new slice, the absent node and all that lies behind it.
func (a *absence) nodes() []*discover.Node { return append(slices.Clone(a.behind), a.node) }

// A region is a connected part of the plan that is absent. One way into it that
// discovery could not see to the end leaves all of it in doubt.
type region struct{ doubtful bool }

// checkAbsent makes one finding for each absent node on the border, and none
// for what lies behind.
func (pl *plan) checkAbsent() {
	absences := pl.findAbsences()
	for _, a := range absences {
		proved := !a.region.doubtful || pl.Fabric.Complete()
		for _, n := range a.nodes() {
			pl.proved[n] = proved
		}
		var places []*discover.Port
		for _, p := range a.border {
			places = append(places, pl.ports[p])
		}
		switch {
		case !pl.covers(places...) && !slices.ContainsFunc(a.nodes(), pl.seeks):
		case proved:
			pl.reportGone(a)
		case !slices.ContainsFunc(places, func(p *discover.Port) bool { return !settled(p) }):
			// Its own ports were seen down, though what lies behind it may live on elsewhere.
			pl.reportGone(&absence{node: a.node, border: a.border})
		default:
			pl.reportSilent(a, places)
		}
	}
	// Remembered nodes that border on nothing belong to another subnet.
	if pl.Prior.Required && pl.Fabric.Complete() && pl.Scope == sweep.WholeFabric {
		var apart []End
		for _, n := range pl.want.Nodes {
			if _, seen := pl.proved[n]; !seen && pl.actual[n] == nil && !n.Device.IsAggregationNode() {
				apart = append(apart, nodeEnd(n))
			}
		}
		if apart != nil {
			pl.add(Finding{Severity: Critical, Check: CheckMissing, Message: list(apart) + " and all that they are cabled to are missing"},
				advice{cause: "The --expect file may describe another fabric.", action: "Check the file, and the choice of --ca and --port."})
		}
	}
}

func (pl *plan) findAbsences() (absences []*absence) {
	absent := func(p *discover.Port) bool { return p.Peer != nil && !p.Internal() && pl.actual[p.Peer.Node] == nil }
	owner := map[*discover.Node]*absence{}
	var queue []*discover.Node
	for p := range pl.want.Ports() {
		if pl.actual[p.Node] == nil || !absent(p) {
			continue
		}
		n := p.Peer.Node
		if owner[n] == nil {
			owner[n] = &absence{node: n}
			absences, queue = append(absences, owner[n]), append(queue, n)
		}
		owner[n].border = append(owner[n].border, p)
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, p := range queue[0].Ports {
			if a := owner[queue[0]]; absent(p) && owner[p.Peer.Node] == nil {
				owner[p.Peer.Node], a.behind, queue = a, append(a.behind, p.Peer.Node), append(queue, p.Peer.Node)
			}
		}
	}
	regions := map[*discover.Node]*region{}
	for _, a := range absences {
		if regions[a.node] == nil {
			regions[a.node] = &region{}
			for queue := []*discover.Node{a.node}; len(queue) > 0; queue = queue[1:] {
				for _, p := range queue[0].Ports {
					if absent(p) && regions[p.Peer.Node] == nil {
						regions[p.Peer.Node], queue = regions[a.node], append(queue, p.Peer.Node)
					}
				}
			}
		}
		a.region = regions[a.node]
		if slices.ContainsFunc(a.border, func(p *discover.Port) bool { return !settled(pl.ports[p]) }) {
			a.region.doubtful = true
		}
	}
	return absences
}

// whatLiesBehind counts the nodes behind an absent one, for a message.
func (a *absence) whatLiesBehind() string {
	hosts, switches := 0, 0
	for _, n := range a.behind {
		if n.Type == smp.Switch {
			switches++
		} else {
			hosts++
		}
	}
	var parts []string
	if switches > 0 {
		parts = append(parts, count(switches, "switch", "switches"))
	}
	if hosts > 0 {
		parts = append(parts, count(hosts, "adapter", "adapters"))
	}
	if parts == nil {
		return ""
	}
	return ", with " + list(parts) + " behind it"
}

func (pl *plan) reportGone(a *absence) {
	n, place := a.node, a.border[0]
	lost := a.nodes()
	if pl.qualifying { // only those that were asked about may be drained
		lost = slices.DeleteFunc(lost, func(n *discover.Node) bool { return !pl.seeks(n) })
	}
	f := Finding{Check: CheckMissing, At: nodeEnd(n), Hosts: hostNames(lost...)}
	if n.Type == smp.Switch {
		f.Severity = pl.severityOfLoss(Warning, lost...)
		f.Message = fmt.Sprintf("switch %s is gone%s", n.DisplayName(), a.whatLiesBehind())
		pl.add(f, advice{cause: "It has lost power, or all its cables.", action: "Check the switch's power and LEDs. " + pl.accept()})
		return
	}
	f.Severity, f.At, f.Peer = pl.severityOfLoss(Info, n), EndOf(place.Peer), EndOf(place)
	f.Message = fmt.Sprintf("%s is gone from %v", n.DisplayName(), place)
	if got := pl.ports[place]; got != nil && got.Peer != nil {
		f.Message += fmt.Sprintf(", where %s is now", got.Peer.Node.DisplayName())
	}
	pl.add(f, advice{cause: "It is switched off, or its cable is out.", action: "Check its power and its cable. " + pl.accept()})
}

// reportSilent names the node that the silent ports should lead to, in place
// of a finding for each port.
func (pl *plan) reportSilent(a *absence, places []*discover.Port) {
	places = slices.DeleteFunc(places, func(p *discover.Port) bool { return p == nil || !pl.silent[p.ID()] })
	if len(places) == 0 {
		return // the gap that leaves it in doubt is a finding already
	}
	for _, p := range places {
		pl.explained[p.ID()] = true
	}
	pl.add(Finding{
		Severity: Unknown, Check: CheckUnreachable, At: nodeEnd(a.node),
		Message: fmt.Sprintf("%s does not answer%s; its link is up at %s", a.node.DisplayName(), a.whatLiesBehind(), list(places)),
	}, advice{cause: "It is hung or booting, or wants an M_Key.", action: "Run again; if it stays silent, restart the device."})
}
