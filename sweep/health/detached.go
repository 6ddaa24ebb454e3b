package health

import (
	"fmt"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// checkDetached reports the required nodes that border on nothing that was found.
func (pl *plan) checkDetached() {
	detached := pl.detachedNodes()
	// A plan may list only the hosts' cables, and then a leaf that is off borders on nothing.
	if pl.binding != nil && len(pl.actual) > 0 && len(pl.Unswept) == 0 && pl.Fabric.Complete() {
		detached = pl.reportDetachedLeaves(detached)
	}
	if len(detached) == 0 {
		return
	}
	var ends []End
	for _, n := range detached {
		ends = append(ends, pl.nodeEnd(n))
	}
	f := Finding{Severity: pl.severityOfSharedLoss(), Check: CheckMissing, At: ends[0], Message: words.List(ends) + " and all that they are cabled to are missing"}
	hint := advice{cause: "They are off or named otherwise, or the --expect file describes another fabric.", action: "Check the file, and the choice of --ca and --port."}
	switch {
	case !pl.Fabric.Complete():
		f.Severity, hint = Unknown, partlyUnseen.advice
		f.Message = fmt.Sprintf("nothing was found of %s, but %s", words.List(ends), partlyUnseen.but)
	case len(pl.Unswept) > 0:
		f.Severity = Unknown
		hint = advice{cause: "They may be on a subnet that was not swept.", action: "Run again with --all-subnets."}
	}
	f.Message += pl.nearestName(detached[0]) + pl.quoteRows(detached[0].Ports...)
	pl.add(f, hint)
}

// detachedNodes returns those that the snapshot is about, the switches first.
func (pl *plan) detachedNodes() []*discover.Node {
	var switches, others []*discover.Node
	for _, n := range pl.want.Nodes {
		_, borders := pl.proved[n]
		switch {
		case borders || pl.actual[n] != nil || n.Device.IsAggregationNode():
		case pl.Scope != sweep.WholeFabric && (pl.binding == nil || !pl.seeks(n)):
		case n.Type == smp.Switch:
			switches = append(switches, n)
		default:
			others = append(others, n)
		}
	}
	if pl.binding != nil { // Made-up GUIDs count down, so this is the plan's order.
		slices.Reverse(switches)
		slices.Reverse(others)
	}
	return slices.Concat(switches, others)
}

// reportDetachedLeaves makes a finding for each switch that detached hosts are
// planned on, and returns the nodes that those do not account for.
func (pl *plan) reportDetachedLeaves(detached []*discover.Node) (rest []*discover.Node) {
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
			hostsOn[leaf] = append(hostsOn[leaf], pl.nodeEnd(n))
			accounted[leaf], accounted[n] = true, true
		}
	}
	for _, leaf := range leaves {
		f := Finding{Severity: pl.severityOfSharedLoss(), Check: CheckMissing, At: pl.nodeEnd(leaf)}
		f.Message = fmt.Sprintf("%v is not on the fabric, nor is what the plan has on it: %s%s%s",
			f.At, words.List(slices.Compact(hostsOn[leaf])), pl.nearestName(leaf), pl.quoteRows(leaf.Ports...))
		pl.add(f, advice{
			cause:  "The switch is off or cut off, is on another network, or has another name.",
			action: "Check its power, its uplinks and its name. " + pl.ifMeant(),
		})
	}
	return slices.DeleteFunc(detached, func(n *discover.Node) bool { return accounted[n] })
}

// nearestName returns a clause with the name that the plan may have meant for n, or "".
func (pl *plan) nearestName(n *discover.Node) string {
	absent := pl.absentByName(n)
	if absent == nil || absent.Nearest == "" {
		return ""
	}
	return fmt.Sprintf("; the nearest name to %s is %s", n.Name(), absent.Nearest)
}
