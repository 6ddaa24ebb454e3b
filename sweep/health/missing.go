package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/internal/fabric/cabling"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// CheckMissing is the check of what should be on the fabric and is not.
const CheckMissing CheckName = "missing"

var missingCheck = Check{
	Name: CheckMissing, Harm: harmOutage, Doc: "A switch, an adapter, a cable or a host that should be there is not",
	Run: func(pass *Pass) {
		pass.reportOwn(CheckMissing, cablingChanges.of(pass).findings)
		pass.reportOwn(CheckMissing, hostFindings.of(pass))
	},
	Recheck: func(pass *Pass, o Open) Answer {
		return max(recheckCabling(pass, o), recheckHost(pass, o), recheckLocalAdapter(pass, o))
	},
}

var (
	switchGone = advice{"switch-gone", Inspect, PartSwitch, "It has lost power, or all its cables.", "Check the switch's power and LEDs.", ""}
	hostGone   = advice{"host-gone", Inspect, PartHost, "It is switched off, or its cable is out.", "Check its power and its cable.", ""}
	nameGone   = advice{"name-not-found", Inspect, PartDevice, "It is switched off, or its cables are out.", "Check its power and its cables.", ""}
	wrongName  = advice{"wrong-name", Configure, PartPlan,
		"Its cables are in, so the plan or the device may have the wrong name.", "Correct the name, or give --node-name-map.", ""}
	silentNode = advice{"no-answer", Retest, PartDevice,
		"It is hung or booting, or wants an M_Key.", "Run again; if it still does not answer, restart the device.", ""}
	cableLost = advice{"link-down", Reseat, PartCable, "The cable is unplugged or dead.", "Reseat or replace the cable.", ""}
	deadRail  = advice{"rail-down", Reseat, PartCable, "The host is running, so the cable is out or dead, or the adapter has failed.",
		"Reseat the cable, and look for the adapter in the host's dmesg.", ""}.orAccept()
)

// placesOf returns the fabric's ports on the border of an absent node, with nil for any that it lacks.
func (c *comparison) placesOf(absent cabling.Change) (places []*discover.Port) {
	for _, p := range absent.Border {
		places = append(places, c.Found(p))
	}
	return places
}

// reportAbsent makes one finding for an absent node, and none for what lies behind it.
func (c *comparison) reportAbsent(absent cabling.Change) {
	places := c.placesOf(absent)
	if !c.covers(places...) && !slices.ContainsFunc(absent.Nodes(), c.seeks) ||
		slices.ContainsFunc(places, func(p *discover.Port) bool { return p != nil && c.leftToPlan[p.ID()] }) {
		return
	}
	if absent.Kind == cabling.Unseen {
		c.reportUnseen(absent)
		return
	}
	if !absent.Proved { // Its own ports were seen down, though what lies behind it may live on elsewhere.
		absent.Behind = nil
	}
	switch {
	case c.OnlyNamed(absent.Node):
		c.reportNameNotFound(absent)
	case absent.Node.Type == smp.Switch:
		c.reportSwitchGone(absent)
	default:
		c.reportAdapterGone(absent)
	}
	for _, p := range places {
		if p != nil {
			c.faulty[p.ID()] = true
		}
	}
}

// whatLiesBehind counts the nodes behind an absent one, for a message.
func whatLiesBehind(absent cabling.Change) string {
	switches := len(slices.DeleteFunc(slices.Clone(absent.Behind), func(n *discover.Node) bool { return n.Type != smp.Switch }))
	var parts []string
	if switches > 0 {
		parts = append(parts, words.Count(switches, "switch", "switches"))
	}
	if adapters := len(absent.Behind) - switches; adapters > 0 {
		parts = append(parts, words.Count(adapters, "adapter", "adapters"))
	}
	if parts == nil {
		return ""
	}
	return ", with " + words.List(parts) + " behind it"
}

// sharedLoss begins a finding about the loss of a switch, which says nothing about any one host.
func (c *comparison) sharedLoss(place End, a advice) draft {
	d := at(place, c.severity(Warning), a)
	d.blame = blameShared
	return d
}

func (c *comparison) reportSwitchGone(absent cabling.Change) {
	n, name := absent.Node, absent.Node.DisplayName()
	if n.IsASIC() && c.pass.asicsOf(n) == nil { // All its ASICs are gone.
		name = cmp.Or(n.ShortName(), name)
	}
	d := c.sharedLoss(NodeEnd(n), c.orMeant(switchGone)).saying("switch %s is gone%s%s", name, whatLiesBehind(absent), c.quoteRows(n.Ports...))
	d.Severity = Critical
	c.add(CheckMissing, d, c.below(absent)...)
}

// below returns the wanted nodes that reached the rest of the fabric through an absent one, wholly or in part.
func (c *comparison) below(absent cabling.Change) []*discover.Node {
	nodes := slices.Clone(absent.Behind)
	for _, p := range absent.Node.Ports {
		if p.Peer != nil && c.Tier(p.Peer.Node) < c.Tier(absent.Node) {
			nodes = append(nodes, cmp.Or(c.FoundNode(p.Peer.Node), p.Peer.Node))
		}
	}
	return nodes
}

// wasAskedAbout reports whether the run is about absent node n itself, and not
// only about another that is now in its place.
func (c *comparison) wasAskedAbout(n *discover.Node) bool {
	return c.pass.Scope == sweep.WholeFabric || c.seeks(n) || slices.ContainsFunc(n.Ports, func(p *discover.Port) bool {
		place := c.Found(p.Peer)
		return c.pass.Reading(place) != nil && place.Peer == nil
	})
}

// impactOfLoss rates the loss of a port of wanted node n.
func (c *comparison) impactOfLoss(n *discover.Node) impact {
	if c.seeks(n) && !c.pass.asked.hasEnoughPorts(n.ShortName()) {
		return disables
	}
	return degrades
}

func (c *comparison) reportAdapterGone(absent cabling.Change) {
	n, place := absent.Node, absent.Border[0]
	d := onCable(place.Peer, c.severity(Info), c.orMeant(hostGone)).sayingOfBothEnds("%s is gone from %v", n.DisplayName(), place)
	d.impact = c.impactOfLoss(n)
	switch {
	case c.namelessInPlaceOf(n) != nil: // It may be the same host with a new card.
		d.blame = blameShared
	case c.wasAskedAbout(n):
		d = d.blamingHosts(n)
	}
	if got := c.Found(place); got != nil && got.Peer != nil {
		d.Message += fmt.Sprintf(", where %s is now", got.Peer.Node.DisplayName())
	}
	d.Message += c.quoteRows(place)
	c.add(CheckMissing, d)
}

// reportNameNotFound makes the one finding about a name of the plan that fits no node.
func (c *comparison) reportNameNotFound(absent cabling.Change) {
	n, named := absent.Node, c.binding.Absent(absent.Node)
	d := at(c.wantedEnd(n), Critical, c.orMeant(nameGone)).saying("%s is not on the fabric%s", n.Name(), whatLiesBehind(absent))
	if len(absent.Border) == 1 {
		d.Peer = EndOf(cmp.Or(c.Found(absent.Border[0]), absent.Border[0]))
	}
	taken := slices.DeleteFunc(c.placesOf(absent), func(p *discover.Port) bool { return p == nil || p.Peer == nil })
	if len(taken) > 0 {
		d.Message += fmt.Sprintf("; %s leads to %s instead", c.foundName(taken[0]), c.foundName(taken[0].Peer))
	}
	switch takenByUnplanned := slices.DeleteFunc(taken, func(p *discover.Port) bool { return c.Wanted(p.Peer) != nil }); {
	case len(takenByUnplanned) == len(absent.Border):
		d.Severity, d.advice = Warning, wrongName
	case n.Type == smp.Switch:
		d.blame = blameShared
	case named.Host != "" && c.wasAskedAbout(n):
		d = d.blamingNamed(named.Host)
	}
	if c.namelessInPlaceOf(n) != nil {
		d.blame = blameShared
	}
	// It has no GUID by which a silence could be looked up.
	byName := c.pass.thresholds.SilencesFor(c.pass.Snapshot).Hosts(c.pass.ctx, []string{n.Name()})
	d.Silenced = cmp.Or(byName[n.Name()], c.pass.silenceOfAll(c.placesOf(absent)))
	if named.Nearest != "" {
		d.Message += "; the nearest name is " + named.Nearest
	}
	d.Message += c.quoteRows(n.Ports...)
	c.add(CheckMissing, d, c.below(absent)...)
}

// namelessInPlaceOf returns an adapter of no known host that has the cable of
// wanted node n, as a new one in n's host would.
func (c *comparison) namelessInPlaceOf(n *discover.Node) *discover.Node {
	for _, p := range n.Ports {
		place := c.Found(p.Peer)
		if place != nil && place.Peer != nil && place.Peer.Node.IsHost() && c.pass.hostName(place.Peer.Node) == "" {
			return place.Peer.Node
		}
	}
	return nil
}

var silentPeers = shared(func(pass *Pass) map[discover.PortID]bool {
	silent := map[discover.PortID]bool{}
	for _, g := range pass.Fabric.Gaps {
		silent[g.At] = silent[g.At] || g.Kind == discover.SilentPeer
	}
	return silent
})

// reportUnseen names the node that some silent ports should lead to, in place of a finding
// for each port. Without such ports it speaks only of what was asked for by name, since in
// any other run the gap that hides the node is a finding already.
func (c *comparison) reportUnseen(absent cabling.Change) {
	n := absent.Node
	places := slices.DeleteFunc(c.placesOf(absent), func(p *discover.Port) bool { return p == nil || !silentPeers.of(c.pass)[p.ID()] })
	d := at(c.wantedEnd(n), Unknown, partlyUnseen.advice).saying("%s was not found%s, but %s", n.DisplayName(), whatLiesBehind(absent), partlyUnseen.but)
	switch {
	case len(places) > 0:
		d = d.saying("%s does not answer%s; its link is up at %s", n.DisplayName(), whatLiesBehind(absent), words.List(places))
		if d.advice = silentNode; c.OnlyNamed(n) {
			d.At = EndOf(places[0])
		}
	case c.pass.Scope != sweep.Named || !slices.ContainsFunc(absent.Nodes(), c.seeks):
		return
	}
	for _, p := range places {
		c.result.silentPeerNamed[p.ID()], c.faulty[p.ID()] = true, true
	}
	// It is not marked as Expected: it ends when the node answers, whatever said that it should be there.
	c.result.findings = append(c.result.findings, d.of(CheckUnreachable))
}

func (c *comparison) reportLostCable(a *discover.Port) {
	b := a.Peer
	if !c.covers(c.Found(a), c.Found(b)) && !c.sought[a] && !c.sought[b] {
		return
	}
	d := onOwnLink(a, c.severity(Info), c.orMeant(cableLost)).sayingOfBothEnds("the cable from %v to %v has no link", a, b)
	d.impact = c.impactOfLoss(a.Node)
	if a.Node.Type == smp.Switch {
		d = c.sharedLoss(d.At, d.advice).sayingOfBothEnds("%s has %s: %s to %v has no link", a.Node.DisplayName(), c.countAlike(a), a.Place(), b)
	}
	d.At, d.Peer = EndOf(cmp.Or(c.Found(a), a)), EndOf(cmp.Or(c.Found(b), b))
	d.Message += c.quoteRows(a)
	c.add(CheckMissing, d)
}

// countAlike returns "3 of 4 uplinks" for wanted port a of a switch.
func (c *comparison) countAlike(a *discover.Port) string {
	kind, lowestTier := "uplinks", c.Tier(a.Node)+1
	if c.Tier(a.Peer.Node) < lowestTier {
		kind, lowestTier = "cables to other switches", 1
	}
	have, should := 0, 0
	for _, p := range a.Node.Ports {
		if p.Peer == nil || c.Tier(p.Peer.Node) < lowestTier {
			continue
		}
		should++
		if got := c.Found(p); got != nil && got.Cabled() {
			have++
		}
	}
	return fmt.Sprintf("%d of %d %s", have, should, kind)
}

// reportDeadRails makes one warning of a host that lacks some remembered rails while
// others are up. That a whole host is gone is only Info, since it may be off. A host
// that is asked about is held to the rails that it needs instead.
func (c *comparison) reportDeadRails() {
	pass := c.pass
	isLoss := func(d draft) bool { return d.Check == CheckMissing && d.Severity == Info }
	lost := map[mad.GUID]bool{}
	for _, d := range c.result.findings {
		lost[d.At.GUID] = lost[d.At.GUID] || isLoss(d)
	}
	if len(lost) == 0 || pass.asked != nil {
		return
	}
	reported := map[discover.PortID]bool{}
	for _, host := range devices.of(pass).all {
		dead := slices.DeleteFunc(slices.Clone(host.links), func(p *discover.Port) bool {
			return !host.isHost() || !lost[p.Node.GUID] || !pass.seenDown(p) || pass.silenced[p.ID()] != "" || hasOtherPlanes(pass, p)
		})
		if len(dead) == 0 || !slices.ContainsFunc(host.links, func(p *discover.Port) bool { return !pass.seenDown(p) }) {
			continue
		}
		var places []string
		for _, p := range dead {
			reported[p.ID()] = true
			places = append(places, fmt.Sprintf("%v to %v", p, p.Peer))
		}
		d := onOwnLink(dead[0], Warning, deadRail).of(CheckMissing)
		d.explains = shapeSymptoms(pass, d)
		c.result.findings = append(c.result.findings,
			d.sayingOfBothEnds("%s has %d of %d links up: none from %s", host.name, len(host.links)-len(dead), len(host.links), words.List(places)))
	}
	c.result.findings = slices.DeleteFunc(c.result.findings, func(d draft) bool { return isLoss(d) && (reported[d.At.ID()] || reported[d.Peer.ID()]) })
}

// hasOtherPlanes reports whether remembered port p is one plane of a rail that is still up, and so only narrow.
func hasOtherPlanes(pass *Pass, p *discover.Port) bool {
	return slices.ContainsFunc(p.Planes(), func(plane *discover.Port) bool {
		now := pass.Fabric.Port(plane.ID())
		return now != nil && now.Cabled()
	})
}
