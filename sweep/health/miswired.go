package health

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/smp"
)

// isAsPlanned reports whether planned port a has its planned peer.
func (pl *plan) isAsPlanned(a *discover.Port) bool {
	near, far := pl.ports[a], pl.ports[a.Peer]
	return near != nil && far != nil && near.Peer == far
}

// checkLinks looks at the planned cables that are not as they should be.
func (pl *plan) checkLinks() {
	reported := map[*discover.Port]bool{} // planned ports
	for a := range pl.want.Links() {
		if a.Internal() || reported[a] || pl.isAsPlanned(a) || pl.ctx.Err() != nil {
			continue
		}
		// The end that is more likely to have been moved comes first.
		if pl.tier(a.Peer.Node) < pl.tier(a.Node) {
			a = a.Peer
		}
		b := a.Peer
		switch {
		case pl.isStandIn(a.Node) || pl.isStandIn(b.Node):
			// A name that fits nothing is said once, with what is in its place.
		case pl.actual[a.Node] == nil || pl.actual[b.Node] == nil:
			pl.checkMoved(a, reported)
			pl.checkMoved(b, reported)
		case pl.checkSwap(a, reported) || pl.checkMoved(a, reported) || pl.checkMoved(b, reported):
		case settled(pl.ports[a]) || settled(pl.ports[b]) || pl.Fabric.Complete():
			pl.reportLostCable(a)
		}
	}
}

// checkSwap recognises that planned port a and another have each other's place.
func (pl *plan) checkSwap(a *discover.Port, reported map[*discover.Port]bool) bool {
	got, place := pl.ports[a], pl.ports[a.Peer]
	if got == nil || got.Peer == nil || place == nil || place.Peer == nil {
		return false
	}
	other := pl.planned[place.Peer]
	if other == nil || other.Peer == nil || pl.ports[other.Peer] != got.Peer {
		return false
	}
	for _, p := range []*discover.Port{a, a.Peer, other, other.Peer} {
		reported[p] = true
	}
	first, second := got, place.Peer
	if EndOf(second).compare(EndOf(first)) < 0 {
		first, second = second, first
	}
	if !pl.covers(first, second) {
		return true
	}
	names := [2]string{pl.actualName(first), pl.actualName(second)}
	if hosts := hostNames(first.Node, second.Node); len(hosts) == 2 {
		names = [2]string{first.Node.ShortName(), second.Node.ShortName()}
	}
	rows := pl.quoteRows(pl.planned[first], pl.planned[second])
	f := about(first, pl.severity(Warning), CheckMiswired, "%s and %s are swapped%s", names[0], names[1], rows)
	f.Hosts = hostNames(first.Node, second.Node, first.Peer.Node, second.Peer.Node)
	pl.add(f, advice{
		cause:  "Two cables were plugged into each other's port.",
		action: fmt.Sprintf("Exchange the plugs at %s and %s. %s", pl.actualName(first.Peer), pl.actualName(second.Peer), pl.ifMeant()),
	})
	return true
}

// checkMoved recognises that planned port a has a peer other than its own.
func (pl *plan) checkMoved(a *discover.Port, reported map[*discover.Port]bool) bool {
	got := pl.ports[a]
	if got == nil || got.Peer == nil || reported[a] {
		return false
	}
	// With its own peer gone, a's place may simply have been given to another,
	// which is that one's finding if it is in the plan.
	if pl.actual[a.Peer.Node] == nil && a.Node.Type == smp.Switch && (a.Peer.Node.Type != smp.Switch || pl.planned[got.Peer] != nil) {
		return false
	}
	reported[a], reported[a.Peer] = true, true
	if pl.covers(got) {
		place := pl.plannedName(a.Peer)
		f := about(got, pl.severity(Warning), CheckMiswired, "%s is cabled to %s, but belongs on %s%s",
			pl.actualName(got), pl.actualName(got.Peer), place, pl.quoteRows(a))
		move := "Move it back to"
		if pl.binding != nil { // It may never have been there.
			move = "Move it to"
		}
		pl.add(f, advice{cause: "The cable was plugged into another port.", action: fmt.Sprintf("%s %s. %s", move, place, pl.ifMeant())})
	}
	return true
}

func (pl *plan) reportLostCable(a *discover.Port) {
	b := a.Peer
	if !pl.covers(pl.ports[a], pl.ports[b]) && !pl.sought[a] && !pl.sought[b] {
		return
	}
	f := about(a, pl.severityOfLoss(a.Node), CheckMissing, "the cable from %v to %v has no link", a, b)
	f.At, f.Peer = EndOf(cmp.Or(pl.ports[a], a)), EndOf(cmp.Or(pl.ports[b], b))
	if a.Node.Type == smp.Switch {
		name := a.Node.DisplayName()
		f.Severity = pl.severityOfSharedLoss()
		f.Message = fmt.Sprintf("%s has %s: %s to %v has no link", name, pl.countAlike(a), strings.TrimPrefix(a.String(), name+" "), b)
	}
	f.Message += pl.quoteRows(a)
	pl.add(f, advice{cause: "The cable is unplugged or dead, or a port was disabled.", action: "Reseat or replace the cable. " + pl.ifMeant()})
}

// countAlike returns "3 of 4 uplinks" for planned port a of a switch.
func (pl *plan) countAlike(a *discover.Port) string {
	kind, lowestTier := "uplinks", pl.tier(a.Node)+1
	if pl.tier(a.Peer.Node) < lowestTier {
		kind, lowestTier = "cables to other switches", 1
	}
	have, should := 0, 0
	for _, p := range a.Node.Ports {
		if p.Peer == nil || pl.tier(p.Peer.Node) < lowestTier {
			continue
		}
		should++
		if got := pl.ports[p]; got != nil && got.Cabled() {
			have++
		}
	}
	return fmt.Sprintf("%d of %d %s", have, should, kind)
}

// surplus returns the cables that the comparison says nothing about.
func (pl *plan) surplus() (cables []*discover.Port) {
	unplanned := func(p *discover.Port) bool { return pl.planned[p] == nil || pl.planned[p].Peer == nil }
	for p := range pl.Fabric.Links() {
		if !p.Internal() && !p.Backplane() && unplanned(p) && unplanned(p.Peer) && pl.covers(p) {
			cables = append(cables, p)
		}
	}
	return cables
}

// checkSurplus mentions what is cabled but not in a topology.
func (pl *plan) checkSurplus() {
	for _, p := range pl.surplus() {
		pl.add(about(p, Info, CheckMiswired, "the cable from %v to %v is not in the expected cabling", p, p.Peer),
			advice{cause: "It was added since.", action: pl.ifMeant()})
	}
}
