package health

import (
	"fmt"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

var (
	otherFabric = advice{"other-fabric", Inspect, PartPlan,
		"They are off or named otherwise, or the --expect file describes another fabric.", "Check the file, and the choice of --ca and --port.", ""}
	otherSubnet  = advice{"subnet-not-swept", Retest, PartFabric, "They may be on a subnet that was not swept.", "Run again without --ca and --port.", ""}
	leafDetached = advice{"switch-gone", Inspect, PartSwitch,
		"The switch is off or cut off, is on another network, or has another name.", "Check its power, its uplinks and its name.", ""}
)

// reportDetached reports the required nodes that border on nothing that was found.
func (c *comparison) reportDetached() {
	pass := c.pass
	detached := slices.DeleteFunc(c.Detached(), func(n *discover.Node) bool {
		return pass.Scope != sweep.WholeFabric && (c.binding == nil || !c.seeks(n))
	})
	// A plan may list only the hosts' cables, and then a leaf that is off borders on nothing.
	if c.binding != nil && c.FoundAny() && len(pass.Unswept) == 0 && c.Got.Complete() {
		detached = c.reportDetachedLeaves(detached)
	}
	if len(detached) == 0 {
		return
	}
	var ends []End
	for _, n := range detached {
		ends = append(ends, c.wantedEnd(n))
	}
	d := c.sharedLoss(ends[0], otherFabric).saying("%s and all that they are cabled to are missing", words.List(ends))
	switch {
	case !c.Got.Complete():
		d = at(ends[0], Unknown, partlyUnseen.advice).saying("nothing was found of %s, but %s", words.List(ends), partlyUnseen.but)
	case len(pass.Unswept) > 0:
		d.Severity, d.advice = Unknown, otherSubnet
	}
	d.Message += c.nearestName(detached[0]) + c.quoteRows(detached[0].Ports...)
	c.add(CheckMissing, d)
}

// reportDetachedLeaves makes a finding for each switch that detached hosts are
// planned on, and returns the nodes that those do not account for.
func (c *comparison) reportDetachedLeaves(detached []*discover.Node) (rest []*discover.Node) {
	var leaves []*discover.Node
	hostsOn, accounted := map[*discover.Node][]End{}, map[*discover.Node]bool{}
	for _, n := range detached {
		for _, p := range n.Ports {
			if n.Type == smp.Switch || p.Peer == nil || p.Peer.Node.Type != smp.Switch {
				continue
			}
			leaf := p.Peer.Node
			if !accounted[leaf] {
				leaves = append(leaves, leaf)
			}
			hostsOn[leaf] = append(hostsOn[leaf], c.wantedEnd(n))
			accounted[leaf], accounted[n] = true, true
		}
	}
	for _, leaf := range leaves {
		c.add(CheckMissing, c.sharedLoss(c.wantedEnd(leaf), c.orMeant(leafDetached)).that("is not on the fabric, nor are its planned hosts: %s%s%s",
			words.List(slices.Compact(hostsOn[leaf])), c.nearestName(leaf), c.quoteRows(leaf.Ports...)))
	}
	return slices.DeleteFunc(detached, func(n *discover.Node) bool { return accounted[n] })
}

// nearestName returns a clause with the name that the plan may have meant for n, or "".
func (c *comparison) nearestName(n *discover.Node) string {
	if !c.OnlyNamed(n) || c.binding.Absent(n).Nearest == "" {
		return ""
	}
	return fmt.Sprintf("; the nearest name to %s is %s", n.Name(), c.binding.Absent(n).Nearest)
}
