package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/fabric/identity"
	"github.com/ibsweep/ibsweep/internal/fabric/plan"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/smp"
)

// A siteMap is what the plan tells a technician.
type siteMap struct {
	*plan.Places
	planned *discover.Fabric
	absent  map[string]*discover.Node // the plan's nodes that are known only by name
}

var site = shared(func(pass *Pass) siteMap {
	m := siteMap{planned: &discover.Fabric{}, absent: map[string]*discover.Node{}}
	for _, c := range cablingChanges.of(pass).comparisons {
		if c.binding == nil {
			continue
		}
		m.Places, m.planned = c.binding.Places(), c.Want
		for _, n := range lists.Filter(c.Want.Nodes, c.OnlyNamed) {
			m.absent[n.Name()] = n
		}
	}
	return m
})

// locate gives f both ends of its cable, and what it takes to find them in the room.
func locate(pass *Pass, f *Finding) {
	if f.Peer == (End{}) {
		f.Peer = EndOf(lostPeer(pass, f.At.ID()))
	}
	m := site.of(pass)
	for _, e := range []*End{&f.At, &f.Peer} {
		n := cmp.Or(pass.Fabric.Node(e.GUID), m.planned.Node(e.GUID), m.absent[e.Name])
		if n == nil && pass.Prior.Cabling != nil {
			n = pass.Prior.Cabling.Node(e.GUID)
		}
		if n == nil {
			continue
		}
		place := m.Of(n, e.ID())
		e.Rack, e.Unit, e.KnownAs = place.Rack, place.Unit, knownAs(n, m.planned.Node(n.GUID))
		if module := pass.phyOf(pass.Fabric.Port(e.ID())).Module; module != nil && f.Remedy.Step != Configure {
			e.Module, e.Serial = module.Part, module.Serial
		}
	}
	f.CableLabel = cmp.Or(m.Label(f.At.ID()), m.Label(f.Peer.ID()))
}

// lostPeer returns where a port that has no link used to lead, unless that end has another cable now.
func lostPeer(pass *Pass, id discover.PortID) *discover.Port {
	p := pass.Fabric.Port(id)
	if p == nil || p.State != smp.Down || pass.Prior.Cabling == nil || pass.Prior.Cabling.Port(id) == nil {
		return nil
	}
	former := pass.Prior.Cabling.Port(id).Peer
	if now := pass.Fabric.Port(EndOf(former).ID()); now != nil && now.Cabled() {
		return nil
	}
	return former
}

// knownAs tells a switch that nobody has named by the plan's name, or else by its hosts. planned may be nil.
func knownAs(n, planned *discover.Node) string {
	switch {
	case n.Type != smp.Switch || !identity.FactoryNamed(n):
		return ""
	case planned != nil && planned.Alias != n.Alias:
		return planned.Alias
	}
	var hosts, adapters []string
	for _, p := range n.Ports {
		if p.Peer != nil && p.Peer.Node.HostName() != "" {
			hosts, adapters = append(hosts, p.Peer.Node.HostName()), append(adapters, identity.Adapter(p.Peer.Node))
		}
	}
	if hosts == nil {
		return ""
	}
	text := "the switch of " + target.Hostlist(hosts)
	if len(slices.Compact(adapters)) == 1 { // The same hosts have a switch for each rail.
		text += " " + adapters[0]
	}
	return strings.TrimSpace(text)
}

// Cable returns the end by which f's cable is known, whichever end f is at. Without a cable it is f's own place.
func (f Finding) Cable() discover.PortID {
	if f.Peer.Port != 0 && f.Peer.GUID != 0 && (f.At.GUID == 0 || f.Peer.ID().Compare(f.At.ID()) < 0) {
		return f.Peer.ID()
	}
	return f.At.ID()
}

// Where says how to find f's cable or device in the room, or returns "" if its ends' names are all that is known.
func (f Finding) Where() string {
	var parts []string
	if f.CableLabel != "" {
		parts = append(parts, "cable "+f.CableLabel)
	}
	for _, e := range []End{f.At, f.Peer} {
		var facts []string
		for _, fact := range [][2]string{{"", e.KnownAs}, {"in rack ", e.Rack}, {"at unit ", e.Unit}} {
			if fact[1] != "" {
				facts = append(facts, fact[0]+fact[1])
			}
		}
		if facts != nil {
			parts = append(parts, cmp.Or(e.Shown, e.Name)+" is "+strings.Join(facts, " "))
		}
	}
	return strings.Join(parts, "; ")
}

// Modules gives the part and serial numbers at f's ends, or "" if none were read.
func (f Finding) Modules() string {
	var parts []string
	for _, e := range []End{f.At, f.Peer} {
		if module := mlx.ModuleName(e.Module, e.Serial); e.Module+e.Serial != "" {
			if f.At.Serial == f.Peer.Serial && f.At.Module == f.Peer.Module { // The cable is one piece.
				return module
			}
			parts = append(parts, fmt.Sprintf("%v in %v", module, e))
		}
	}
	return strings.Join(parts, "; ")
}
