package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// A plan is the cabling that should be there, laid over the fabric that is.
type plan struct {
	*judge
	want    *discover.Fabric
	actual  map[*discover.Node]*discover.Node // of each planned node that is present
	planned map[*discover.Port]*discover.Port // of each actual port that is in the plan
	ports   map[*discover.Port]*discover.Port // the inverse
	proved  map[*discover.Node]bool           // absent nodes that are known to be gone
	sought  map[*discover.Port]bool           // planned ports that were asked for
	silent  map[discover.PortID]bool          // actual ports whose peer does not answer
	tiers   map[*discover.Node]int
}

// checkCabling compares the fabric with the prior cabling, if there is any.
func (j *judge) checkCabling() *plan {
	if j.Prior.Cabling == nil || !j.sawSubnet() {
		return nil
	}
	pl := &plan{
		judge: j, want: j.Prior.Cabling, tiers: j.Prior.Cabling.Tiers(), proved: map[*discover.Node]bool{},
		actual: map[*discover.Node]*discover.Node{}, planned: map[*discover.Port]*discover.Port{}, ports: map[*discover.Port]*discover.Port{},
	}
	pl.sought = map[*discover.Port]bool{}
	for _, id := range j.Sought {
		pl.sought[pl.want.Port(id)] = true
	}
	pl.silent = map[discover.PortID]bool{}
	for _, g := range j.Fabric.Gaps {
		if g.Kind == discover.SilentPeer {
			pl.silent[g.At] = true
		}
	}
	pl.matchByGUID()
	pl.matchReplacements()
	pl.checkAbsent()
	pl.checkLinks()
	if j.Prior.Required {
		pl.checkSurplus()
	}
	pl.recordCompared()
	return pl
}

// checkMissing compares the cabling, which also finds what is miswired, and
// looks for the hosts that were asked about.
func (j *judge) checkMissing() {
	pl := j.checkCabling()
	if j.qualifying {
		j.checkHostsPresent(pl)
	}
}

// add marks a finding with the kind of cabling that it comes from.
func (pl *plan) add(f Finding, a advice) {
	f.Expected = pl.Prior.Required
	pl.judge.add(f, a)
}

// recordCompared records what is there and was compared. A cable that is out has not been mended.
func (pl *plan) recordCompared() {
	for _, check := range []Check{CheckMissing, CheckMiswired} {
		compared := aspect{check: check, expected: pl.Prior.Required}
		pl.checkedWhole(compared)
		for p := range pl.readings() {
			if p.Peer != nil && (!pl.Prior.Required || pl.planned[p] != nil) {
				pl.checked(compared, p.ID(), discover.PortID{Node: p.Node.GUID})
			}
		}
	}
}

func (pl *plan) match(want, got *discover.Node) {
	pl.actual[want] = got
	for _, p := range want.Ports {
		if q := got.Port(p.Number); q != nil {
			pl.ports[p], pl.planned[q] = q, p
		}
	}
}

func (pl *plan) matchByGUID() {
	byPortGUID := map[mad.GUID]*discover.Node{} // the --ports form knows no others
	for p := range pl.Fabric.Ports() {
		byPortGUID[p.GUID] = p.Node
	}
	for _, want := range pl.want.Nodes {
		if got := pl.Fabric.Node(want.GUID); got != nil {
			pl.match(want, got)
		} else if got := byPortGUID[want.GUID]; got != nil && pl.want.Node(got.GUID) == nil {
			pl.match(want, got)
		}
	}
}

// matchReplacements finds nodes with a new GUID but the old name and place.
// A replaced switch shows the places of its hosts, so it repeats while it finds any.
func (pl *plan) matchReplacements() {
	taken := map[*discover.Node]bool{}
	for _, got := range pl.actual {
		taken[got] = true
	}
	for found := true; found; {
		found = false
		for p := range pl.want.Ports() {
			place := pl.ports[p.Peer]
			if pl.actual[p.Node] != nil || place == nil || place.Peer == nil || taken[place.Peer.Node] {
				continue
			}
			want, got := p.Node, place.Peer.Node
			if !target.Namesakes(want, got) {
				continue
			}
			pl.match(want, got)
			if taken[got], found = true, true; !p.Internal() && pl.covers(place) {
				f := about(place.Peer, Info, CheckMiswired, "%s was replaced: its GUID was %v and is now %v", got.DisplayName(), want.GUID, got.GUID)
				pl.add(f, advice{cause: "A new device has the old one's name and place.", action: pl.accept()})
			}
		}
	}
}

// covers reports whether the snapshot is about any of the actual ports.
func (pl *plan) covers(ports ...*discover.Port) bool {
	return pl.Scope == sweep.WholeFabric || slices.ContainsFunc(ports, func(p *discover.Port) bool { return pl.Reading(p) != nil })
}

func (pl *plan) severity(remembered Severity) Severity {
	if pl.Prior.Required {
		return Critical
	}
	return remembered
}

// severityOfLoss is severity, but critical for a host that is being qualified
// and cannot do without the port.
func (pl *plan) severityOfLoss(remembered Severity, nodes ...*discover.Node) Severity {
	for _, n := range nodes {
		if pl.qualifying && n.IsHost() && pl.seeks(n) && !slices.ContainsFunc(pl.hosts, func(h *host) bool {
			return h.name == target.ShortName(n) && h.required.on && h.active >= h.required.value
		}) {
			return Critical
		}
	}
	return pl.severity(remembered)
}

// seeks reports whether a port of planned node n was asked for and has no link.
func (pl *plan) seeks(n *discover.Node) bool {
	return slices.ContainsFunc(n.Ports, func(p *discover.Port) bool { return pl.sought[p] })
}

func (pl *plan) accept() string {
	if pl.Prior.Required {
		return "If the change is meant, update the --expect file."
	}
	return "If the change is meant, sweep once with --accept-cabling."
}

// settled reports whether discovery saw what is, or is not, behind p.
func settled(p *discover.Port) bool {
	return p != nil && (p.Peer != nil || p.State != 0 && p.Phys != smp.LinkUp)
}

// checkLinks looks at the planned cables whose nodes are both present.
func (pl *plan) checkLinks() {
	reported := map[*discover.Port]bool{} // planned ports
	var lost []*discover.Port
	for a := range pl.want.Links() {
		// The end that is more likely to have been moved comes first.
		b := a.Peer
		if pl.tiers[b.Node] < pl.tiers[a.Node] {
			a, b = b, a
		}
		gotA, gotB := pl.ports[a], pl.ports[b]
		switch {
		case a.Internal() || reported[a] || gotA != nil && gotA.Peer == gotB && gotB != nil:
		case pl.actual[a.Node] == nil || pl.actual[b.Node] == nil:
			pl.checkMoved(a, reported)
			pl.checkMoved(b, reported)
		case pl.checkSwap(a, reported) || pl.checkMoved(a, reported) || pl.checkMoved(b, reported):
		case settled(gotA) || settled(gotB) || pl.Fabric.Complete():
			lost = append(lost, a)
		}
	}
	for _, a := range lost {
		pl.reportLostCable(a)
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
	reported[a], reported[a.Peer], reported[other], reported[other.Peer] = true, true, true, true
	first, second := got, place.Peer
	if EndOf(second).compare(EndOf(first)) < 0 {
		first, second = second, first
	}
	names := [2]string{first.String(), second.String()}
	if hosts := hostNames(first.Node, second.Node); len(hosts) == 2 {
		names = [2]string{target.ShortName(first.Node), target.ShortName(second.Node)}
	}
	if pl.covers(first, second) {
		f := about(first, pl.severity(Warning), CheckMiswired, "%s and %s are swapped", names[0], names[1])
		f.Hosts = hostNames(first.Node, second.Node, first.Peer.Node, second.Peer.Node)
		pl.add(f, advice{
			cause:  "Two cables were plugged into each other's port.",
			action: fmt.Sprintf("Exchange the plugs at %v and %v. %s", first.Peer, second.Peer, pl.accept()),
		})
	}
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
		pl.add(about(got, pl.severity(Warning), CheckMiswired, "%v is cabled to %v, but belongs on %v", got, got.Peer, a.Peer),
			advice{cause: "The cable was plugged into another port.", action: fmt.Sprintf("Move it back to %v. %s", a.Peer, pl.accept())})
	}
	return true
}

func (pl *plan) reportLostCable(a *discover.Port) {
	b := a.Peer
	if !pl.covers(pl.ports[a], pl.ports[b]) && !pl.sought[a] && !pl.sought[b] {
		return
	}
	f := about(a, pl.severityOfLoss(Info, a.Node), CheckMissing, "the cable from %v to %v has no link", a, b)
	f.At, f.Peer = EndOf(cmp.Or(pl.ports[a], a)), EndOf(cmp.Or(pl.ports[b], b))
	if a.Node.Type == smp.Switch {
		kind, alike := "uplinks", func(p *discover.Port) bool { return pl.tiers[p.Peer.Node] > pl.tiers[a.Node] }
		if !alike(a) {
			kind, alike = "cables to other switches", func(p *discover.Port) bool { return p.Peer.Node.Type == smp.Switch }
		}
		have, should := 0, 0
		for _, p := range a.Node.Ports {
			if p.Peer != nil && alike(p) {
				if should++; pl.ports[p] != nil && pl.ports[p].Phys == smp.LinkUp {
					have++
				}
			}
		}
		f.Severity = pl.severity(Warning)
		f.Message = fmt.Sprintf("%s has %d of %d %s: port %d to %v has no link", cmp.Or(f.At.Shown, f.At.Name), have, should, kind, a.Number, f.Peer)
	}
	pl.add(f, advice{cause: "The cable is unplugged or dead, or a port was disabled.", action: "Reseat or replace the cable. " + pl.accept()})
}

// checkSurplus mentions what is cabled but not in the plan.
func (pl *plan) checkSurplus() {
	unplanned := func(p *discover.Port) bool { return pl.planned[p] == nil || pl.planned[p].Peer == nil }
	for p := range pl.Fabric.Links() {
		if !p.Internal() && unplanned(p) && unplanned(p.Peer) && pl.covers(p) {
			pl.add(about(p, Info, CheckMiswired, "the cable from %v to %v is not in the expected cabling", p, p.Peer),
				advice{cause: "It was added since.", action: pl.accept()})
		}
	}
}
