package health

import (
	"errors"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/fabric/route"
	"github.com/ibsweep/ibsweep/smp"
)

// spareHostsOfUplinks keeps a fault on the way between hosts from reading as their
// own: a critical qualification is what makes a scheduler drain them.
func (j *judge) spareHostsOfUplinks() {
	if !j.qualifying || !j.Paths {
		return
	}
	// A node that is gone is known only to the cabling.
	isSwitch := func(e End) bool {
		n := j.Fabric.Node(e.GUID)
		if n == nil && j.Prior.Cabling != nil {
			n = j.Prior.Cabling.Node(e.GUID)
		}
		return n != nil && n.Type == smp.Switch
	}
	for i, f := range j.Findings {
		if f.Severity == Critical && len(f.Hosts) == 0 && isSwitch(f.At) && (f.Peer == End{} || isSwitch(f.Peer)) {
			j.Findings[i].Severity = Warning
		}
	}
}

// seekPaths marks the cables of a plan that have no link and would lie between
// the hosts. The plan alone cannot show the paths, as it may cover only part of them.
func (pl *plan) seekPaths() {
	if !pl.Paths || pl.binding.Tally.AsPlanned == pl.binding.Tally.Cables {
		return
	}
	var graph discover.Builder
	// Merge leaves out a planned cable whose port is taken. That one is miswired, not missing.
	mergeErr := errors.Join(graph.Merge(pl.Fabric), graph.Merge(pl.want))
	mended, err := graph.Fabric()
	if err = errors.Join(mergeErr, err); err != nil {
		pl.add(Finding{Severity: Unknown, Check: CheckPlan, Message: "the plan's paths were not compared: " + err.Error()}, planTooLarge)
		return
	}
	var hosts []*discover.Port
	for p := range pl.readings() {
		if p.Node.IsHost() {
			hosts = append(hosts, mended.Port(p.ID()))
		}
	}
	for p := range route.Between(mended, hosts) {
		planned, now := pl.want.Port(p.ID()), pl.Fabric.Port(p.ID())
		if planned != nil && p.Peer != nil && (now == nil || now.Peer == nil) {
			pl.sought[planned] = true
		}
	}
}
