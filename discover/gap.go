package discover

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/internal/base/lists"
)

// A GapKind is a way in which a walk falls short. More may be added.
type GapKind string

// The kinds of gap.
const (
	SilentPeer    GapKind = "silent-peer"    // At is up, but nothing sensible answers behind it
	NoPortInfo    GapKind = "no-port-info"   // At's state could not be read
	NoNodeDetails GapKind = "no-description" // At's node did not describe itself
	TooFar        GapKind = "too-far"        // what is behind At lies past the hop limit
	DuplicateGUID GapKind = "duplicate-guid" // At was found behind each of Places
	Interrupted   GapKind = "interrupted"    // the walk was cut short
	Incomplete    GapKind = "incomplete"     // a file says that the walk which it records had gaps
)

// A Gap is something that a walk could not learn.
type Gap struct {
	Kind   GapKind  `json:"kind"`
	At     PortID   `json:"at,omitzero"`
	Places []PortID `json:"places,omitempty"`
	Locked bool     `json:"locked,omitempty"` // a SilentPeer whose likely cause is the M_Key
}

func (g Gap) compare(other Gap) int {
	return cmp.Or(g.At.Compare(other.At), cmp.Compare(g.Kind, other.Kind))
}

// Describe says what g, one of f's gaps, is in an operator's words.
func (f *Fabric) Describe(g Gap) string {
	switch g.Kind {
	case SilentPeer:
		if g.Locked {
			return f.portName(g.At) + " is up but its peer does not answer, most likely because its M_Key is not known"
		}
		return f.portName(g.At) + " is up but its peer does not answer"
	case NoPortInfo:
		return f.nodeName(g.At.Node) + " does not report the state of " + f.portPlace(g.At)
	case NoNodeDetails:
		return f.nodeName(g.At.Node) + " does not describe itself"
	case TooFar:
		return "what lies behind " + f.portName(g.At) + " is too many hops away"
	case DuplicateGUID:
		places := lists.Map(g.Places, f.portName)
		slices.Sort(places)
		return fmt.Sprintf("more than one node has GUID %v: it answers behind %s", g.At.Node, strings.Join(places, " and "))
	case Incomplete:
		return "the file says that its discovery was incomplete"
	case Interrupted:
		return "the run was cut short before it had seen all that it should"
	}
	return string(g.Kind)
}
