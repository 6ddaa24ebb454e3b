// Package diff lists what changed between two snapshots of one fabric, as over a maintenance.
package diff

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/internal/fabric/cabling"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// A Kind is what has changed.
type Kind string

// The kinds, in the order in which they are listed.
const (
	Gone     Kind = "gone"
	Manager  Kind = "manager"
	Rate     Kind = "rate"
	Level    Kind = "level"
	Moved    Kind = "moved"
	Replaced Kind = "replaced"
	Added    Kind = "added"
	Module   Kind = "module"
	Firmware Kind = "firmware"
	Renamed  Kind = "renamed"
)

var kinds = []Kind{Gone, Manager, Rate, Level, Moved, Replaced, Added, Module, Firmware, Renamed}

// An Effect says whether a change is for the worse.
type Effect string

// The effects, in the order in which they are listed.
const (
	Worse   Effect = "worse"
	Better  Effect = "better"
	Neutral Effect = "neutral"
)

var effects = []Effect{Worse, Better, Neutral}

// effectOf judges a quantity of which more is better.
func effectOf[T cmp.Ordered](before, after T) Effect {
	return map[int]Effect{-1: Worse, 0: Neutral, 1: Better}[cmp.Compare(after, before)]
}

// A Change is one difference. Its ends are those of the later snapshot, unless they are gone.
type Change struct {
	Kind    Kind       `json:"kind"`
	Effect  Effect     `json:"effect"`
	At      health.End `json:"at,omitzero"`
	Peer    health.End `json:"peer,omitzero"`
	Before  string     `json:"before,omitempty"`
	After   string     `json:"after,omitempty"`
	Message string     `json:"message"`
}

// A Result is all the changes, the worse ones first.
type Result struct {
	Changes []Change
	// NotCompared says what one of the snapshots lacks.
	NotCompared []string
	// Unseen is set if that includes part of the cabling, so that a lack of changes proves nothing.
	Unseen bool
}

type comparison struct {
	Result
	before, after *sweep.Snapshot
	cables        *cabling.Difference
}

// Of compares two snapshots. It fails if they have no node in common.
func Of(before, after *sweep.Snapshot) (Result, error) {
	c := &comparison{before: before, after: after, cables: cabling.Diff(before.Fabric, after.Fabric)}
	if !c.cables.FoundAny() {
		return Result{}, errors.New("they have no node in common, so they are not of one fabric")
	}
	c.compareCabling()
	c.compareNodes()
	c.comparePorts()
	c.compareManagers()
	slices.SortStableFunc(c.Changes, func(a, b Change) int {
		return cmp.Or(slices.Index(effects, a.Effect)-slices.Index(effects, b.Effect), slices.Index(kinds, a.Kind)-slices.Index(kinds, b.Kind),
			cmp.Compare(a.At.Name, b.At.Name), a.At.ID().Compare(b.At.ID()))
	})
	return c.Result, nil
}

func (c *comparison) add(change Change, format string, args ...any) {
	change.Message = fmt.Sprintf(format, args...)
	c.Changes = append(c.Changes, change)
}

func onCable(kind Kind, effect Effect, p *discover.Port) Change {
	return Change{Kind: kind, Effect: effect, At: health.EndOf(p), Peer: health.EndOf(p.Peer)}
}

func onNode(kind Kind, effect Effect, n *discover.Node) Change {
	return Change{Kind: kind, Effect: effect, At: health.NodeEnd(n)}
}

func (change Change) from(before, after string) Change {
	change.Before, change.After = before, after
	return change
}

func (c *comparison) compareCabling() {
	c.addAbsences(c.cables, Gone, Worse, "is gone", "AFTER")
	c.addAbsences(cabling.Diff(c.after.Fabric, c.before.Fabric), Added, Neutral, "is new", "BEFORE")
	moved := map[discover.PortID]bool{}
	for _, change := range c.cables.Changes {
		if change.Kind == cabling.Replaced {
			n := c.cables.FoundNode(change.Node)
			c.add(onNode(Replaced, Neutral, n).from(change.Node.GUID.String(), n.GUID.String()), "%s was replaced: it is %v, and was %v", n.DisplayName(), n.GUID, change.Node.GUID)
		}
		for _, old := range []*discover.Port{change.Port, change.Other} {
			if p := c.cables.Found(old); p != nil && p.Peer != nil && change.Kind != cabling.Lost && !moved[p.CableID()] {
				moved[p.CableID()] = true
				c.add(onCable(Moved, Neutral, p).from(old.Peer.String(), p.Peer.String()), "%v leads to %v, and led to %v", p, p.Peer, old.Peer)
			}
		}
	}
}

// addAbsences adds what d wants and lacks. lacking is the name of the snapshot that lacks it.
func (c *comparison) addAbsences(d *cabling.Difference, kind Kind, effect Effect, verb, lacking string) {
	cables, devices := map[discover.PortID]bool{}, map[mad.GUID]bool{}
	addNode := func(n *discover.Node, more string) {
		if !devices[n.Chassis()] && !n.Device.IsAggregationNode() {
			devices[n.Chassis()] = true
			c.add(onNode(kind, effect, n), "%s %s%s", n.DisplayName(), verb, more)
		}
	}
	for _, change := range d.Changes {
		switch {
		case change.Kind == cabling.Lost && !cables[change.Port.CableID()]:
			cables[change.Port.CableID()] = true
			c.add(onCable(kind, effect, change.Port), "the link from %v to %v %s", change.Port, change.Port.Peer, verb)
		case change.Kind == cabling.Gone:
			addNode(change.Node, ", at "+words.List(change.Border))
			for _, n := range change.Behind {
				addNode(n, ", with "+change.Node.DisplayName())
			}
		}
	}
	if !d.Got.Complete() || slices.ContainsFunc(d.Changes, func(change cabling.Change) bool { return change.Kind == cabling.Unseen }) {
		c.Unseen, c.NotCompared = true, append(c.NotCompared, "the part of the fabric that "+lacking+" did not see")
		return
	}
	for _, n := range d.Detached() {
		addNode(n, ", or "+lacking+" left out its subnet")
	}
}
