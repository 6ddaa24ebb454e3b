package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/internal/fabric/identity"
	"github.com/ibsweep/ibsweep/smp"
)

// judgePresence returns the findings on the hosts that were asked about and are not on
// the fabric, and how many of the rails that others lack may only be out of sight.
func judgePresence(pass *Pass) (found []draft, unseen map[*host]int) {
	short := slices.DeleteFunc(slices.Clone(pass.asked.list), func(h *host) bool { return h.shortfall() == 0 })
	found = fewerRails(pass)
	if len(pass.Absent)+len(short) == 0 {
		return found, nil
	}
	var c *comparison
	known := target.NewIndex(&discover.Fabric{})
	if all := cablingChanges.of(pass).comparisons; all != nil {
		c = all[len(all)-1]
		known = target.NewIndex(c.Want)
	}
	adaptersOf := func(name string) []target.Match { return known.Matches(pass.ctx, name) }

	general := caveatAboutFabric(pass)

	unseen = map[*host]int{}
	for _, h := range short {
		unseen[h] = unseenRails(pass, h, c, adaptersOf(h.name), general)
	}
	for _, name := range pass.Absent {
		place, why := End{Name: smp.Printable(name)}, cmp.Or(general, placeUnknown)
		if adapters := adaptersOf(name); adapters != nil {
			place.GUID, why = adapters[0].Node.GUID, c.caveatAboutHost(adapters)
		}
		found = append(found, aboutAbsentHost(pass, name, place, why))
	}
	return found, unseen
}

// A caveat says why something that was not found may still be present. The zero value means that it is absent.
type caveat struct {
	but string
	advice

	// answered marks a caveat that does not come from an unread part of the fabric.
	answered bool
}

var (
	partlyUnseen = caveat{but: "part of the fabric could not be seen", advice: advice{"not-seen", Retest, PartFabric,
		"It may be behind a switch that does not answer.", "Run ibsweep sweep to see which devices do not answer.", ""}}
	switchUnseen = caveat{but: "neither was the switch that it is on", advice: advice{"switch-gone", Inspect, PartSwitch,
		"That switch is off or on another subnet, or this host is cut off from it.", "Run ibsweep sweep to see what is missing.", ""}}
	managerUnseen = caveat{but: "this host is cut off from its subnet manager", advice: advice{"not-seen", Retest, PartFabric,
		"The switch of this host may have lost its uplinks.", "Run ibsweep sweep, or run this from another host.", ""}}

	placeUnknown = caveat{"it is not known where it is cabled", advice{"not-seen", Retest, PartFabric, "It is off, or its switch is.",
		"Run ibsweep sweep here while it is up, or give --expect, so that its place is known.", ""}, true}

	hostAbsent = advice{"host-gone", Inspect, PartHost,
		"It is switched off, its cable is out, or its adapter's description does not carry its name.",
		"Check its power and its cable, and that rdma-ndd runs on it.", ""}
)

func misnamed(but, cause string) caveat {
	return caveat{but, advice{"wrong-name", Configure, PartHost, cause,
		"Run rdma-ndd on every host, or map adapters to hosts with --state, --expect or --node-name-map.", ""}, true}
}

func namelessAdapter(n *discover.Node) caveat {
	return misnamed(fmt.Sprintf("adapter %v has no host name and may belong to this host", n.GUID),
		"A host that is booting, or does not run rdma-ndd, keeps the adapter's factory description.")
}

func clonedAdapter(n *discover.Node) caveat {
	return misnamed(fmt.Sprintf("two adapters are called %q, and one may belong to this host", n.Description),
		"A host that boots from a cloned image can keep the original's name.")
}

// caveatAboutFabric says why any host or rail that was not found may still be up.
func caveatAboutFabric(pass *Pass) caveat {
	switch {
	case !pass.Fabric.Complete() || pass.localPortDown():
		return partlyUnseen
	case slices.ContainsFunc(subnets.of(pass), managerOutOfSight):
		return managerUnseen
	}
	return namesCaveat.of(pass)
}

var namesCaveat = shared(caveatAboutNames)

// caveatAboutNames says why some adapter may be of another host than it says.
func caveatAboutNames(pass *Pass) caveat {
	type name struct{ host, device string }
	seen := map[name]bool{}
	for _, n := range pass.Fabric.Nodes {
		if !n.IsHost() {
			continue
		}
		own := name{pass.hostName(n), identity.Adapter(n)}
		switch {
		case own.host == "":
			return namelessAdapter(n)
		case own.device != "" && seen[own]:
			return clonedAdapter(n)
		}
		seen[own] = true
	}
	return caveat{}
}

// managerOutOfSight reports whether the local port names a manager that is not on the fabric.
func managerOutOfSight(pass *Pass) bool {
	start := pass.Fabric.Start
	if start == nil || !start.SMLID.Unicast() {
		return false
	}
	for p := range pass.Fabric.Ports() {
		if p.Owns(start.SMLID) {
			return false
		}
	}
	return true
}

// caveatAboutHost says why a host with these planned adapters may still be up.
// Only a port of its own that was seen to have lost it is evidence against it.
func (c *comparison) caveatAboutHost(adapters []target.Match) caveat {
	proved := 0
	for _, m := range adapters {
		if n := c.namelessInPlaceOf(m.Node); n != nil {
			return namelessAdapter(n)
		}
		// A host that went with its switch may be well, so what lies behind a change does not count.
		if provedGone.of(c.pass)[m.Node] {
			proved++
		}
	}
	switch {
	case proved == len(adapters):
		return caveat{}
	case !c.Got.Complete():
		return partlyUnseen
	case proved > 0 || slices.ContainsFunc(adapters, func(m target.Match) bool { return c.FoundNode(m.Node) != nil }):
		return caveat{} // An adapter that is present is another host's now, or lacks the port.
	}
	return switchUnseen
}

// unseenRails returns how many of the rails that h lacks it may have after all.
func unseenRails(pass *Pass, h *host, c *comparison, adapters []target.Match, general caveat) int {
	if unmanaged(pass) || len(pass.Unswept) > 0 || !pass.Fabric.Complete() {
		return h.shortfall()
	}
	unseen, lost := 0, 0
	for _, m := range adapters {
		for _, p := range m.Node.Ports {
			now := c.Found(p)
			if p.Peer == nil || railOf(p)[0] != p || now != nil && now.Peer != nil {
				continue
			}
			if c.Found(p.Peer) == nil || c.namelessInPlaceOf(m.Node) != nil {
				unseen++ // It has gone with its switch.
			} else {
				lost++
			}
		}
	}
	if general.but != "" || adapters == nil && neighboursLackAsMany(pass, h) {
		return max(unseen, h.shortfall()-lost)
	}
	return unseen
}

// provedGone has the wanted nodes whose own places were all seen without them.
var provedGone = shared(func(pass *Pass) map[*discover.Node]bool {
	gone := map[*discover.Node]bool{}
	for _, c := range cablingChanges.of(pass).comparisons {
		for _, change := range c.Changes {
			gone[change.Node] = change.Proved
		}
	}
	return gone
})

func aboutAbsentHost(pass *Pass, name string, place End, why caveat) draft {
	silence := silencedHosts.of(pass)[name]
	if why.but != "" && (silence == "" || !why.answered) {
		return at(place, Unknown, why.advice).that("was not found, but %s", why.but).of(CheckUnreachable)
	}
	d := at(place, Critical, hostAbsent).that("is not on the fabric").blamingNamed(target.HostOf(name)).of(CheckMissing)
	d.Silenced, d.ownSilence = silence, true
	return d
}

var unusualRails = advice{"rail-down", Inspect, PartCable,
	"A cable is out or dead, or the host has fewer adapters.", "Run ibsweep local on the host. If it needs no more, say so with qualify.ports in an override.", ""}

// fewerRails warns of each host that has fewer rails than two thirds of those that were named,
// unless a rule or the known cabling says how many it needs.
func fewerRails(pass *Pass) (found []draft) {
	hosts := pass.asked.list
	counts := lists.Map(hosts, (*host).linked)
	slices.Sort(counts)
	if len(hosts) < 3 || !pass.Fabric.Complete() || len(pass.Unswept) > 0 {
		return nil
	}
	usual := counts[len(counts)/3]
	for _, h := range hosts {
		first := h.rails[0][0].Node
		if h.linked() >= usual || h.required.Given || hasLostRail(pass, h) {
			continue
		}
		d := at(End{GUID: first.GUID, Name: h.name}, Warning, unusualRails).of(CheckState).
			that("has %s; most of the hosts named have %d", words.Count(h.linked(), "rail", "rails"), usual)
		if !neighboursLackAsMany(pass, h) && namesCaveat.of(pass).but == "" {
			d = d.blamingHosts(first)
		}
		d.Silenced, d.ownSilence = silencedHosts.of(pass)[h.name], true
		found = append(found, d)
	}
	return found
}

// linked counts the rails of h that have a link.
func (h *host) linked() int {
	return len(lists.Filter(h.rails, func(r rail) bool { return r.state() != smp.Down }))
}

// hasLostRail reports whether the known cabling has a rail of h that is not there, which is a finding of its own.
func hasLostRail(pass *Pass, h *host) bool {
	return slices.ContainsFunc(pass.Sought, func(id discover.PortID) bool {
		n := pass.Prior.Cabling.Node(id.Node)
		return n != nil && n.DeviceID().Host == h.name
	})
}

// neighboursLackAsMany reports whether the rails that h lacks may be on a switch that is off: no host
// on its switches has more than h, though hosts elsewhere have, or others that were named lack them too.
func neighboursLackAsMany(pass *Pass, h *host) bool {
	hasMore := func(other *host) bool { return other.linked() > h.linked() }
	var neighbours []*host
	for _, r := range h.rails {
		for _, p := range cmp.Or(r[0].Peer, r[0]).Node.Ports {
			if other := pass.asked.byNode[cmp.Or(p.Peer, r[0]).Node.GUID]; other != nil && other != h {
				neighbours = append(neighbours, other)
			}
		}
	}
	if neighbours == nil || slices.ContainsFunc(neighbours, hasMore) {
		return false
	}
	for _, other := range pass.asked.byNode {
		if hasMore(other) {
			return true
		}
	}
	return slices.ContainsFunc(pass.asked.list, func(other *host) bool { return other != h && other.shortfall() > 0 })
}
