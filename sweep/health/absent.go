package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/words"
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
	silent := map[discover.PortID]bool{}
	for _, g := range pl.Fabric.Gaps {
		silent[g.At] = silent[g.At] || g.Kind == discover.SilentPeer
	}
	for _, a := range pl.findAbsences() {
		proved := !a.region.doubtful || pl.Fabric.Complete()
		// A host that went with its switch may be well, so it is not drained.
		for _, n := range a.behind {
			pl.proved[n] = proved && !pl.qualifying
		}
		pl.proved[a.node] = proved
		places := pl.placesOf(a)
		switch {
		case !pl.covers(places...) && !slices.ContainsFunc(a.nodes(), pl.seeks):
		case slices.ContainsFunc(places, func(p *discover.Port) bool { return p != nil && pl.settledElsewhere[p.ID()] }):
		case proved:
			pl.reportGone(a)
		case !slices.ContainsFunc(places, func(p *discover.Port) bool { return !settled(p) }):
			// Its own ports were seen down, though what lies behind it may live on elsewhere.
			pl.reportGone(&absence{node: a.node, border: a.border})
		default:
			pl.reportSilent(a, slices.DeleteFunc(places, func(p *discover.Port) bool { return p == nil || !silent[p.ID()] }))
		}
	}
	// Remembered nodes that border on nothing belong to another subnet. A gap is
	// a finding that speaks for what it may hide, but not if the targets are plain names.
	if pl.required && (pl.Fabric.Complete() || pl.Scope == sweep.Named) {
		pl.checkDetached()
	}
}

// placesOf returns the actual ports on a's border, with nil for any that the graph lacks.
func (pl *plan) placesOf(a *absence) (places []*discover.Port) {
	for _, p := range a.border {
		places = append(places, pl.ports[p])
	}
	return places
}

func (pl *plan) leadsToAbsent(p *discover.Port) bool {
	return p.Peer != nil && !p.Internal() && pl.actual[p.Peer.Node] == nil
}

func (pl *plan) findAbsences() (absences []*absence) {
	owner := map[*discover.Node]*absence{}
	var queue []*discover.Node
	for p := range pl.want.Ports() {
		if pl.actual[p.Node] == nil || !pl.leadsToAbsent(p) {
			continue
		}
		n := p.Peer.Node
		if owner[n] == nil {
			owner[n] = &absence{node: n}
			absences = append(absences, owner[n])
			queue = append(queue, n)
		}
		owner[n].border = append(owner[n].border, p)
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if queue[0].Type != smp.Switch { // Nothing is reached through a host, whatever its other rails lead to.
			continue
		}
		a := owner[queue[0]]
		for _, p := range queue[0].Ports {
			if pl.leadsToAbsent(p) && owner[p.Peer.Node] == nil {
				owner[p.Peer.Node] = a
				a.behind = append(a.behind, p.Peer.Node)
				queue = append(queue, p.Peer.Node)
			}
		}
	}
	pl.findRegions(absences)
	return absences
}

func (pl *plan) findRegions(absences []*absence) {
	regions := map[*discover.Node]*region{}
	for _, a := range absences {
		if regions[a.node] == nil {
			regions[a.node] = &region{}
			for queue := []*discover.Node{a.node}; len(queue) > 0; queue = queue[1:] {
				for _, p := range queue[0].Ports {
					if pl.leadsToAbsent(p) && regions[p.Peer.Node] == nil {
						regions[p.Peer.Node] = regions[a.node]
						queue = append(queue, p.Peer.Node)
					}
				}
			}
		}
		a.region = regions[a.node]
		if slices.ContainsFunc(pl.placesOf(a), func(p *discover.Port) bool { return !settled(p) }) {
			a.region.doubtful = true
		}
	}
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
		parts = append(parts, words.Count(switches, "switch", "switches"))
	}
	if hosts > 0 {
		parts = append(parts, words.Count(hosts, "adapter", "adapters"))
	}
	if parts == nil {
		return ""
	}
	return ", with " + words.List(parts) + " behind it"
}

func (pl *plan) reportGone(a *absence) {
	for _, p := range pl.placesOf(a) {
		if p != nil {
			pl.faulty[p.ID()] = true
		}
	}
	switch {
	case pl.isStandIn(a.node):
		pl.reportNameNotFound(a)
	case a.node.Type == smp.Switch:
		pl.reportSwitchGone(a)
	default:
		pl.reportAdapterGone(a)
	}
}

func (pl *plan) reportSwitchGone(a *absence) {
	n, name := a.node, a.node.DisplayName()
	if n.Device.IsMultiPlane() && pl.asicsOf(n) == nil { // All its ASICs are gone.
		name = cmp.Or(n.ShortName(), name)
	}
	f := Finding{Severity: pl.severityOfSharedLoss(), Check: CheckMissing, At: nodeEnd(n)}
	f.Message = fmt.Sprintf("switch %s is gone%s%s", name, a.whatLiesBehind(), pl.quoteRows(n.Ports...))
	pl.add(f, advice{cause: "It has lost power, or all its cables.", action: "Check the switch's power and LEDs. " + pl.ifMeant()})
}

func (pl *plan) reportAdapterGone(a *absence) {
	n, place := a.node, a.border[0]
	f := Finding{Severity: pl.severityOfLoss(n), Check: CheckMissing, At: EndOf(place.Peer), Peer: EndOf(place)}
	if !pl.qualifying || pl.seeks(n) { // Only those that were asked about may be drained.
		f.Hosts = hostNames(n)
	}
	f.Message = fmt.Sprintf("%s is gone from %v", n.DisplayName(), place)
	if got := pl.ports[place]; got != nil && got.Peer != nil {
		f.Message += fmt.Sprintf(", where %s is now", got.Peer.Node.DisplayName())
	}
	if pl.qualifying && pl.namelessInPlaceOf(n) != nil { // It may be the same host with a new card.
		f.Severity = Unknown
	}
	f.Message += pl.quoteRows(place)
	pl.add(f, advice{cause: "It is switched off, or its cable is out.", action: "Check its power and its cable. " + pl.ifMeant()})
}

// reportNameNotFound makes the one finding about a name of the plan that fits no node.
func (pl *plan) reportNameNotFound(a *absence) {
	n, absent := a.node, pl.absentByName(a.node)
	f := Finding{Severity: Critical, Check: CheckMissing, At: pl.nodeEnd(n), Message: n.Name() + " is not on the fabric" + a.whatLiesBehind()}
	hint := advice{cause: "It is switched off, or its cables are out.", action: "Check its power and its cables. " + pl.ifMeant()}
	if len(a.border) == 1 {
		f.Peer = EndOf(cmp.Or(pl.ports[a.border[0]], a.border[0]))
	}
	// A stranger is a port that the plan has no use for.
	taken := slices.DeleteFunc(pl.placesOf(a), func(p *discover.Port) bool { return p == nil || p.Peer == nil })
	strangers := slices.DeleteFunc(slices.Clone(taken), func(p *discover.Port) bool { return pl.planned[p.Peer] != nil })
	if len(taken) > 0 {
		f.Message += fmt.Sprintf("; %s leads to %s instead", pl.actualName(taken[0]), pl.actualName(taken[0].Peer))
	}
	switch {
	case pl.qualifying && pl.namelessInPlaceOf(n) != nil:
		f.Severity = Unknown
	case len(strangers) == len(a.border):
		f.Severity = Warning
		hint = advice{cause: "Its cables are in, so the plan or the device may have the wrong name.", action: "Correct the name, or give --node-name-map."}
	case n.Type == smp.Switch:
		f.Severity = pl.severityOfSharedLoss()
	case absent.Host != "" && (!pl.qualifying || pl.seeks(n)):
		f.Hosts = []string{absent.Host}
	}
	if absent.Nearest != "" {
		f.Message += "; the nearest name is " + absent.Nearest
	}
	f.Message += pl.quoteRows(n.Ports...)
	pl.add(f, hint)
}

// reportSilent names the node that the silent ports should lead to, in place
// of a finding for each port.
func (pl *plan) reportSilent(a *absence, places []*discover.Port) {
	if len(places) == 0 {
		pl.reportOutOfSight(a)
		return
	}
	for _, p := range places {
		pl.explained[p.ID()] = true
		pl.faulty[p.ID()] = true
	}
	// It resolves when the node answers, whatever said that it should be there.
	f := Finding{
		Severity: Unknown, Check: CheckUnreachable, At: pl.nodeEnd(a.node),
		Message: fmt.Sprintf("%s does not answer%s; its link is up at %s", a.node.DisplayName(), a.whatLiesBehind(), words.List(places)),
	}
	if pl.isStandIn(a.node) {
		f.At = EndOf(places[0])
	}
	pl.judge.add(f, advice{cause: "It is hung or booting, or wants an M_Key.", action: "Run again; if it stays silent, restart the device."})
}

// reportOutOfSight speaks up for what was asked for by name. In any other run the
// gap that leaves it in doubt is a finding already.
func (pl *plan) reportOutOfSight(a *absence) {
	if pl.Scope != sweep.Named || !slices.ContainsFunc(a.nodes(), pl.seeks) {
		return
	}
	f := Finding{Severity: Unknown, Check: CheckUnreachable, At: pl.nodeEnd(a.node)}
	f.Message = fmt.Sprintf("%s was not found%s, but %s", a.node.DisplayName(), a.whatLiesBehind(), partlyUnseen.but)
	pl.judge.add(f, partlyUnseen.advice)
}
