package health

import (
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/fabric/shape"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// CheckShape is the check of cabling that differs from the usual.
const CheckShape CheckName = "shape"

var shapeCheck = Check{
	Name: CheckShape, Harm: harmSlow, Doc: "A switch or a host is cabled differently from a clear majority of the others of its kind",
	Needs: sweep.SectionShape, Run: checkShape, Recheck: recheckShape,
}

var shapeAdvice = map[shape.Kind]advice{
	shape.WithinTier: {"within-tier", Move, PartCable,
		"In a tree each cable leads to the next tier. This one may be an uplink in the wrong port.", "Move it to its place, or remove it.", ""},
	shape.FewUplinks: {"few-uplinks", Inspect, PartCable,
		"A cable is unplugged, dead or was never laid.", "Look for dark ports among its uplinks.", ""},
	shape.UnevenUplinks: {"uneven-uplinks", Move, PartCable,
		"A cable was plugged into the wrong switch.", "Move it to the switch that lacks one.", ""},
	shape.MissingRail: {"missing-rail", Inspect, PartCable,
		"A cable is out or dead, or the adapter is down.", "Check the cable, and run ibsweep local on the host.", ""},
	shape.MissingLeaf: {"missing-rail", Inspect, PartSwitch,
		"They share their leaves, so the leaf of that rail may be down or not cabled.", "Check that leaf and its cables.", ""},
	shape.CrossedRail: {"crossed-rail", Move, PartCable,
		"Its cables are crossed, or its adapters are numbered in another order than on the other hosts.",
		"Move each cable to the leaf that the other hosts use for that rail.", ""},
	shape.SwappedRails: {"cables-swapped", Move, PartCable, "Two cables were plugged into each other's port.", "Exchange them.", ""},
}

func checkShape(pass *Pass) {
	if !pass.sawSubnet() {
		return
	}
	exceptions, notes := shape.Check(pass.Fabric)
	for _, text := range notes {
		pass.note("%s", text)
	}
	for _, e := range exceptions {
		if !slices.ContainsFunc(e.Involved, func(n *discover.Node) bool { return shapeInScope(pass, n) }) || isIntended(pass, e) {
			continue
		}
		a := shapeAdvice[e.Kind].orAccept()
		d := onNode(e.Node, Warning, a)
		switch {
		case e.Port != nil:
			d = onCable(e.Port, Warning, a)
		case e.Node.IsHost(): // It is about the host, not the adapter that stands for it.
			d.At.Name, d.At.Shown = e.Node.HostName(), ""
		}
		d = d.saying("%s", e.Message).blamingHosts(e.Hosts...)
		d.involves, d.Wording.NamesBothEnds = e.Involved, e.Kind == shape.WithinTier
		pass.report(d)
	}
}

// isIntended reports whether an exception has been accepted or, unless the shape
// was asked for by name, whether an --expect file has every cable of its nodes as it is.
func isIntended(pass *Pass, e shape.Exception) bool {
	if pass.Prior.Shape.Covers(e) {
		return true
	}
	return !pass.Named(sweep.SectionShape) && slices.ContainsFunc(cablingChanges.of(pass).comparisons, func(c *comparison) bool {
		unplanned := func(p *discover.Port) bool { return p.Peer != nil && (!c.WantsCable(p) || c.faulty[p.ID()]) }
		return c.required && !slices.ContainsFunc(e.Involved, func(n *discover.Node) bool { return slices.ContainsFunc(n.Ports, unplanned) })
	})
}

func recheckShape(pass *Pass, o Open) Answer {
	n := pass.Fabric.Node(o.Finding.At.GUID)
	return goneIf(pass.sawSubnet() && pass.Fabric.Complete() && n != nil && shapeInScope(pass, n))
}

// shapeInScope is false for a switch of which only the cables to some hosts were asked for.
func shapeInScope(pass *Pass, n *discover.Node) bool {
	return pass.Scope == sweep.WholeFabric || slices.ContainsFunc(n.Ports, func(p *discover.Port) bool {
		return pass.Reading(p) != nil && p.Peer != nil && p.Peer.Node.Type == smp.Switch
	})
}

// shapeSymptoms returns the shape findings that a finding about the cabling explains: those of the
// hosts that it blames, of the switches at a cable between two, and of what is below a lost switch.
func shapeSymptoms(pass *Pass, d draft, below ...*discover.Node) (symptoms []symptom) {
	if !pass.Has(sweep.SectionShape) {
		return nil
	}
	var nodes []*discover.Node
	if near, far := pass.Fabric.Node(d.At.GUID), pass.Fabric.Node(d.Peer.GUID); near != nil && far != nil && near.Type == smp.Switch && far.Type == smp.Switch {
		nodes = append(nodes, near, far)
	}
	for _, n := range below {
		nodes = append(append(nodes, n), adaptersByHost.of(pass)[n.HostName()]...)
	}
	if d.blamesHost() {
		nodes = append(nodes, adaptersByHost.of(pass)[d.hostName]...)
		for _, n := range d.suspects {
			nodes = append(nodes, adaptersByHost.of(pass)[n.HostName()]...)
		}
	}
	for _, n := range nodes {
		symptoms = append(symptoms, symptom{check: CheckShape, at: discover.PortID{Node: n.GUID}})
	}
	return symptoms
}

var adaptersByHost = shared(func(pass *Pass) map[string][]*discover.Node {
	adapters := map[string][]*discover.Node{}
	for _, n := range pass.Fabric.Nodes {
		if name := n.HostName(); name != "" {
			adapters[name] = append(adapters[name], n)
		}
	}
	return adapters
})
