package health

import (
	"fmt"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/sweep"
)

// concerns reports whether a gap bears on what the snapshot is about.
func (j *judge) concerns(g discover.Gap) bool {
	if j.Scope != sweep.Named || g.Kind == discover.Interrupted || g.Kind == discover.Incomplete || j.Readings[g.At] != nil {
		return true
	}
	n := j.Fabric.Node(g.At.Node)
	return g.At.Port == 0 && n != nil && j.inScope(n)
}

// checkGaps reports what discovery could not see.
func (j *judge) checkGaps() {
	if j.Unreached != "" {
		j.add(Finding{Severity: Unknown, Check: CheckUnreachable, Message: fmt.Sprintf("the subnet of %s was not reached: %s", j.Source, j.Unreached)},
			advice{cause: "That local port cannot be used.", action: "Check it with ibsweep local, or sweep that subnet from another host."})
		return
	}
	j.recordReached()
	mute := advice{cause: "Its management agent has hung or is overloaded.", action: "Run again; if it stays silent, restart the device."}
	elsewhere := 0
	halfSilent := map[*discover.Node][]discover.Gap{}
	for _, g := range j.Fabric.Gaps {
		p := j.Fabric.Port(g.At)
		f := Finding{Severity: Unknown, Check: CheckUnreachable, At: EndOf(p), Message: j.Fabric.Describe(g)}
		switch {
		case !j.concerns(g):
			elsewhere++
		case g.Kind == discover.Incomplete:
			j.add(f, advice{cause: "The discovery that the file records met errors.", action: "See the log of that run, or sweep the fabric."})
		case p == nil:
			j.add(f, cutShort)
		case g.Kind == discover.NoPortInfo || g.Kind == discover.NoNodeDetails:
			halfSilent[p.Node] = append(halfSilent[p.Node], g)
		case g.Kind == discover.DuplicateGUID: // That is a check of its own.
		case g.Kind == discover.TooFar:
			j.add(f, advice{cause: "A directed route has at most 63 hops.", action: "Run from a host nearer to the middle of the fabric."})
		case j.explained[p.ID()]:
		case g.Locked:
			j.add(f, advice{
				cause:  "It is not known which node is there, or the key file lacks its key. No other node's key is tried.",
				action: "Give --expect or --state, or put OpenSM's neighbors file beside the keys, and check that the keys are current.",
			})
		default:
			j.add(f, advice{
				cause:  "The device there is hung or booting, wants an M_Key, or the cable loses every packet.",
				action: "Check what is plugged into this port. If the fabric uses an M_Key, give --m-key-file.",
			})
		}
	}
	for n, gaps := range halfSilent {
		f := Finding{Severity: Unknown, Check: CheckUnreachable, At: nodeEnd(n), Message: j.Fabric.Describe(gaps[0])}
		if len(gaps) > 1 {
			f.Message = fmt.Sprintf("%s identified itself but left %d further queries unanswered", n.DisplayName(), len(gaps))
		}
		j.add(f, mute)
	}
	if elsewhere > 0 {
		j.note("Discovery was incomplete in %s of the fabric, away from the targets.", words.Count(elsewhere, "place", "places"))
	}
}

// recordReached records the places where discovery saw all that there is.
func (j *judge) recordReached() {
	reached := aspect{check: CheckUnreachable}
	j.checkedWhole(reached)
	interrupted := j.Fabric.Interrupted()
	hasGap := map[mad.GUID]bool{}
	for _, g := range j.Fabric.Gaps {
		hasGap[g.At.Node] = hasGap[g.At.Node] || g.Kind != discover.SilentPeer
	}
	for _, n := range j.Fabric.Nodes {
		if !j.inScope(n) {
			continue
		}
		if !hasGap[n.GUID] && !interrupted {
			j.checked(reached, discover.PortID{Node: n.GUID})
		}
		for _, p := range n.Ports {
			if p.Number != 0 && settled(p) && (j.Scope == sweep.WholeFabric || j.Reading(p) != nil) {
				j.checked(reached, p.ID())
			}
		}
	}
}
