package health

import (
	"fmt"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/internal/fabric/identity"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// checkHostsPresent reports the hosts that were asked about and are not on the
// fabric, and notes which of the others may have rails out of sight. The plan is
// nil if there is no cabling to compare with.
func (j *judge) checkHostsPresent(pl *plan) {
	if j.Scope == sweep.LocalHost {
		j.checkLocalAdapters()
		return
	}
	planned := target.NewIndex(&discover.Fabric{})
	if pl != nil && (len(j.Absent) > 0 || slices.ContainsFunc(j.hosts, func(h *host) bool { return h.shortfall() > 0 })) {
		planned = target.NewIndex(pl.want)
	}
	adaptersOf := func(name string) []target.Match { return matches(j.ctx, planned, []string{name}) }

	// What the cabling does not know of can be missed only by a run that sees all.
	unexplained := 0
	for _, name := range j.Absent {
		if adaptersOf(name) == nil && j.silenceOfHost(name) == "" {
			unexplained++
		}
	}
	unexplainedRails := 0
	for _, h := range j.hosts {
		if h.shortfall() > 0 && adaptersOf(h.name) == nil {
			unexplainedRails += h.shortfall()
		}
	}
	doubt := j.doubtAboutAbsence(unexplained, unexplainedRails)

	for _, h := range j.hosts {
		if h.shortfall() > 0 {
			h.unseen = j.unseenRails(h, pl, adaptersOf(h.name), doubt)
		}
	}
	for _, name := range j.Absent {
		if j.ctx.Err() != nil {
			return
		}
		f := Finding{At: End{Name: smp.Printable(name)}}
		if adapters := adaptersOf(name); adapters != nil {
			f.At.GUID = adapters[0].Node.GUID
			j.reportAbsent(name, f, pl.doubtAboutHost(adapters))
		} else {
			j.reportAbsent(name, f, doubt)
		}
	}
}

// A doubt is why something that was not found may be there. The zero doubt is none.
type doubt struct {
	but string
	advice

	// answered marks a doubt that does not come from an unread part of the fabric.
	answered bool
}

var (
	partlyUnseen = doubt{but: "part of the fabric could not be seen", advice: advice{
		cause: "It may be behind a switch that does not answer.", action: "Run ibsweep sweep to see what is silent.",
	}}
	switchUnseen = doubt{but: "neither was the switch that it is on", advice: advice{
		cause: "That switch is off or on another subnet, or this host is cut off from it.", action: "Run ibsweep sweep to see what is missing.",
	}}
	managerUnseen = doubt{but: "this host is cut off from its subnet manager", advice: advice{
		cause: "The switch of this host may have lost its uplinks.", action: "Run ibsweep sweep, or run this from another host.",
	}}
	tooManyAbsent = doubt{but: "more hosts are absent than the switches have free ports", answered: true, advice: advice{
		cause: "A switch is off, or this host is cut off from it.", action: "Run ibsweep sweep, and give both --state or --expect so that they know each host's place.",
	}}
	leafLost = doubt{but: "more are absent than the leaves have empty places for", answered: true, advice: tooManyAbsent.advice}

	loneSwitch = doubt{but: "only one switch was seen, with no more hosts than are absent", answered: true, advice: advice{
		cause: "The switch of this host may have lost its uplinks.", action: tooManyAbsent.action,
	}}
)

func namelessAdapter(n *discover.Node) doubt {
	return doubt{but: fmt.Sprintf("adapter %v has no host name and may be its own", n.GUID), answered: true, advice: advice{
		cause:  "A host that is booting, or does not run rdma-ndd, keeps the adapter's factory description.",
		action: "Run rdma-ndd on every host, or say whose each adapter is with --state, --expect or --node-name-map.",
	}}
}

func clonedAdapter(n *discover.Node) doubt {
	return doubt{but: fmt.Sprintf("two adapters are called %q, and one may be its own", n.Description), answered: true, advice: advice{
		cause: "A host that boots from a cloned image can keep the original's name.", action: namelessAdapter(n).action,
	}}
}

// doubtAboutAbsence says why a host or rail of unknown place, which is one of so many, may still be up.
func (j *judge) doubtAboutAbsence(absent, absentRails int) doubt {
	if !j.Fabric.Complete() || j.blind() {
		return partlyUnseen
	}
	cutOff := false
	j.eachSubnet(func(j *judge) { cutOff = cutOff || j.managerOutOfSight() })
	if cutOff {
		return managerUnseen
	}
	if d := j.doubtAboutNames(); d.but != "" {
		return d
	}
	free := 0
	switches, hosts := map[deviceKey]bool{}, map[deviceKey]bool{}
	for _, n := range j.Fabric.Nodes {
		if n.IsHost() {
			hosts[j.deviceKeyOf(n)] = true
		}
		if n.Type == smp.Switch {
			switches[j.deviceKeyOf(n)] = true
			free += int(n.NumPorts) - countCabled(n)
		}
	}
	switch {
	case free == 0: // Nothing can have been cut off.
	case absent > free:
		return tooManyAbsent
	case len(switches) == 1 && absent >= max(len(hosts), 2):
		return loneSwitch
	case len(switches) > 1 && vacanciesOf(j.Fabric).pointToLostLeaf(absent, absentRails):
		return leafLost
	}
	return doubt{}
}

// doubtAboutNames says why some adapter may be of another host than it says.
func (j *judge) doubtAboutNames() doubt {
	type name struct{ host, device string }
	seen := map[name]bool{}
	for _, n := range j.Fabric.Nodes {
		if !n.IsHost() {
			continue
		}
		own := name{j.hostName(n), identity.Adapter(n)}
		switch {
		case own.host == "":
			return namelessAdapter(n)
		case own.device != "" && seen[own]:
			return clonedAdapter(n)
		}
		seen[own] = true
	}
	return doubt{}
}

func countCabled(n *discover.Node) (cabled int) {
	for _, p := range n.Ports {
		if p.Number != 0 && p.Peer != nil {
			cabled++
		}
	}
	return cabled
}

// managerOutOfSight reports whether the local port names a manager that is not on the fabric.
func (j *judge) managerOutOfSight() bool {
	start := j.Fabric.Start
	if start == nil || !start.SMLID.Unicast() {
		return false
	}
	for p := range j.Fabric.Ports() {
		if p.Owns(start.SMLID) {
			return false
		}
	}
	return true
}

// doubtAboutHost says why a host with these planned adapters may still be up.
// Only a port of its own that was seen to have lost it is evidence against it.
func (pl *plan) doubtAboutHost(adapters []target.Match) doubt {
	proved := 0
	for _, m := range adapters {
		if n := pl.namelessInPlaceOf(m.Node); n != nil {
			return namelessAdapter(n)
		}
		if pl.proved[m.Node] {
			proved++
		}
	}
	switch {
	case proved == len(adapters):
		return doubt{}
	case !pl.Fabric.Complete():
		return partlyUnseen
	case proved > 0 || slices.ContainsFunc(adapters, func(m target.Match) bool { return pl.actual[m.Node] != nil }):
		return doubt{} // An adapter that is present is another host's now, or lacks the port.
	}
	return switchUnseen
}

// namelessInPlaceOf returns an adapter of no known host that has the cable of
// planned node n, as a new one in n's host would.
func (pl *plan) namelessInPlaceOf(n *discover.Node) *discover.Node {
	for _, p := range n.Ports {
		place := pl.ports[p.Peer]
		if place != nil && place.Peer != nil && place.Peer.Node.IsHost() && pl.hostName(place.Peer.Node) == "" {
			return place.Peer.Node
		}
	}
	return nil
}

// unseenRails returns how many of the rails that h lacks it may have after all.
func (j *judge) unseenRails(h *host, pl *plan, adapters []target.Match, general doubt) int {
	if j.unmanaged() || len(j.Unswept) > 0 || !j.Fabric.Complete() {
		return h.shortfall()
	}
	unseen, lost := 0, 0
	for _, m := range adapters {
		for _, p := range m.Node.Ports {
			now := pl.ports[p]
			if p.Peer == nil || railOf(p)[0] != p || now != nil && now.Peer != nil {
				continue
			}
			if pl.ports[p.Peer] == nil || pl.namelessInPlaceOf(m.Node) != nil {
				unseen++ // It has gone with its switch.
			} else {
				lost++
			}
		}
	}
	if general.but != "" {
		return max(unseen, h.shortfall()-lost)
	}
	return unseen
}

func (j *judge) reportAbsent(name string, f Finding, d doubt) {
	silence := j.silenceOfHost(name)
	if d.but != "" && (silence == "" || !d.answered) {
		f.Severity, f.Check = Unknown, CheckUnreachable
		f.Message = f.At.Name + " was not found, but " + d.but
		j.add(f, d.advice)
		return
	}
	f.Severity, f.Check = Critical, CheckMissing
	f.Message = f.At.Name + " is not on the fabric"
	if host := target.HostOf(name); host != "" {
		f.Hosts = []string{host}
	}
	j.addUnless(silence, f, advice{
		cause:  "It is switched off, its cable is out, or its adapter's description does not carry its name.",
		action: "Check its power and its cable, and that rdma-ndd runs on it.",
	})
}
