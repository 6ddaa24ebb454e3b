package health

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/internal/limits"
)

// A Check finds one kind of fault. It sees the snapshot through a [Pass], and
// knows neither what other checks have found nor which job runs it.
type Check struct {
	Name CheckName
	Doc  string // what it finds, in a line

	// Needs is the section without which it is not run. If a flag named it, the recheck
	// that the check's findings suggest gets that flag too.
	Needs sweep.Section

	// Run reports what the check finds.
	Run func(*Pass)

	// Recheck answers for an open finding that Run did not report again.
	Recheck func(*Pass, Open) Answer

	// Unsilenceable is for what was not read, and for what harms another node too.
	Unsilenceable bool

	Watch Watch
	// Harm places its findings among others of their severity. One with a measurement may do more.
	Harm Harm
}

// A Pass is what a check sees of one snapshot.
type Pass struct {
	*sweep.Snapshot
	ctx        context.Context
	thresholds *Thresholds
	limits     *limits.Ports
	silenced   map[discover.PortID]string

	// asked has the hosts whose fitness is the question, or is nil if the question is the fabric.
	asked *askedHosts

	report func(draft)
	note   func(format string, args ...any) // a remark that is no finding

	whole   *Pass       // over all subnets; this one, unless it comes from subnets
	results map[any]any // by *result
}

// A result is something that several checks need. It is computed once for a pass, on first use.
type result[T any] struct{ compute func(*Pass) T }

func shared[T any](compute func(*Pass) T) *result[T] { return &result[T]{compute} }

func (r *result[T]) of(pass *Pass) T {
	value, known := pass.results[r].(T)
	if !known {
		value = r.compute(pass)
		pass.results[r] = value
	}
	return value
}

var (
	nameIndex = shared(func(pass *Pass) *target.Index { return target.NewIndex(pass.Tagged(pass.Fabric)) })
	asics     = shared(func(pass *Pass) map[mad.GUID][]*discover.Node { return pass.Fabric.ASICs() })

	portsRead = shared(func(pass *Pass) []portReading {
		list := make([]portReading, 0, len(pass.Readings))
		for _, n := range pass.Fabric.Nodes {
			list = pass.appendReadings(list, n)
		}
		return list
	})

	// subnets has a pass for each subnet, for the checks that use LIDs or the local port.
	subnets = shared(func(whole *Pass) (passes []*Pass) {
		if whole.Subnets == nil {
			return []*Pass{whole}
		}
		for _, subnet := range whole.Subnets {
			view, pass := *subnet, *whole
			view.Prior, view.Scope, view.Wanted, view.Sections = whole.Prior, whole.Scope, whole.Wanted, whole.Sections
			pass.Snapshot, pass.results = &view, map[any]any{}
			pass.report = func(d draft) {
				d.Subnet = view.Source
				whole.report(d)
			}
			passes = append(passes, &pass)
		}
		return passes
	})
)

type portReading struct {
	port    *discover.Port
	reading *sweep.Reading
}

// eachSubnet returns a Run that calls run for each subnet.
func eachSubnet(run func(*Pass)) func(*Pass) {
	return func(whole *Pass) {
		for _, pass := range subnets.of(whole) {
			run(pass)
		}
	}
}

// reportOwn reports those of a shared result's findings that belong to a check.
func (pass *Pass) reportOwn(check CheckName, drafts []draft) {
	for _, d := range drafts {
		if d.Check == check {
			pass.report(d)
		}
	}
}

func (pass *Pass) names() *target.Index { return nameIndex.of(pass) }

// asicsOf returns the ASICs of the multi-plane switch of which n is one, or nil.
func (pass *Pass) asicsOf(n *discover.Node) []*discover.Node {
	if !n.IsASIC() {
		return nil
	}
	return asics.of(pass)[n.Chassis()]
}

// readings yields each port that the snapshot is about, with its reading.
func (pass *Pass) readings() iter.Seq2[*discover.Port, *sweep.Reading] {
	return func(yield func(*discover.Port, *sweep.Reading) bool) {
		for _, entry := range portsRead.of(pass) {
			if pass.ctx.Err() != nil || !yield(entry.port, entry.reading) {
				return
			}
		}
	}
}

// readingsByNode yields every node, with those of its ports that have a reading.
func (pass *Pass) readingsByNode() iter.Seq2[*discover.Node, []portReading] {
	return func(yield func(*discover.Node, []portReading) bool) {
		rest := portsRead.of(pass)
		for _, n := range pass.Fabric.Nodes {
			own := 0
			for own < len(rest) && rest[own].port.Node == n {
				own++
			}
			if !yield(n, rest[:own]) {
				return
			}
			rest = rest[own:]
		}
	}
}

func (pass *Pass) appendReadings(list []portReading, n *discover.Node) []portReading {
	for _, p := range n.Ports {
		if r := pass.Reading(p); r != nil {
			list = append(list, portReading{p, r})
		}
	}
	return list
}

// silenceOfAll returns the description of a silence if each of some ports has one. A nil port has none.
func (pass *Pass) silenceOfAll(ports []*discover.Port) (description string) {
	for _, p := range ports {
		if p == nil || pass.silenced[p.ID()] == "" {
			return ""
		}
		description = pass.silenced[p.ID()]
	}
	return description
}

// read returns the port at e and its reading, or two nils if the snapshot is not about that port.
func (pass *Pass) read(e End) (*discover.Port, *sweep.Reading) {
	p := pass.Fabric.Port(e.ID())
	if r := pass.Reading(p); r != nil {
		return p, r
	}
	return nil, nil
}

// portsAt returns the ports that the snapshot is about at e: its port, or those of its node.
func (pass *Pass) portsAt(e End) []*discover.Port {
	n := pass.Fabric.Node(e.GUID)
	if n == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(n.Ports), func(p *discover.Port) bool {
		return e.Port != 0 && p.Number != e.Port || pass.Reading(p) == nil
	})
}

// inScope reports whether the snapshot is about any of n's cables.
func (pass *Pass) inScope(n *discover.Node) bool {
	return pass.Scope == sweep.WholeFabric || slices.ContainsFunc(n.Ports, func(p *discover.Port) bool { return pass.Reading(p) != nil })
}

// localPortDown reports whether the walk began at a port without a link. Such a
// walk is complete, yet proves nothing about the fabric.
func (pass *Pass) localPortDown() bool {
	p := pass.Fabric.Start
	return p != nil && p.Node.Type != smp.Switch && p.State == smp.Down && p.Peer == nil
}

// sawSubnet reports whether there was a discovery that could leave the local host.
func (pass *Pass) sawSubnet() bool {
	return pass.Scope != sweep.LocalHost && !pass.localPortDown() && pass.Unreached == ""
}

// sawEverything reports whether all of every subnet was seen. Only then has a
// finding without a place ended, since its cause may be anywhere.
func (pass *Pass) sawEverything() bool {
	return pass.Scope == sweep.WholeFabric && pass.Fabric.Complete() && !pass.localPortDown()
}

// hostName returns the short name of the host that adapter n is in, or "".
func (pass *Pass) hostName(n *discover.Node) string {
	return cmp.Or(pass.whole.Owners[n.GUID], n.ShortName())
}

// endsOf returns the identities of the ends of p's link that are known.
func endsOf(p *discover.Port) []discover.PortID {
	if p.Peer == nil {
		return []discover.PortID{p.ID()}
	}
	return []discover.PortID{p.ID(), p.Peer.ID()}
}
