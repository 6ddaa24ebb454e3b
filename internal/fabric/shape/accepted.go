package shape

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
)

// A Mark records that an exception has been accepted, for one of the nodes that it involves.
type Mark struct {
	discover.PortID      // with a port only if the exception is about that cable
	Kind            Kind `json:"kind"`
	Lacks           int  `json:"lacks,omitempty"`
}

// Marks returns the marks that accept e.
func (e Exception) Marks() []Mark {
	return lists.Map(e.Involved, func(n *discover.Node) Mark {
		m := Mark{PortID: discover.PortID{Node: n.GUID}, Kind: e.Kind, Lacks: e.Lacks}
		if e.Port != nil && n == e.Node {
			m.Port = e.Port.Number
		}
		if m.Kind == MissingLeaf { // One of the two becomes the other as the host's neighbours come and go.
			m.Kind = MissingRail
		}
		return m
	})
}

// Accepted is a set of marks. Its methods change nothing.
type Accepted map[Mark]bool

// Covers reports whether e has been accepted, and has grown no worse since.
func (a Accepted) Covers(e Exception) bool {
	const mostLacking = 255 // a node's ports
	return len(a) > 0 && !slices.ContainsFunc(e.Marks(), func(m Mark) bool {
		for ; m.Lacks <= mostLacking; m.Lacks++ {
			if a[m] {
				return false
			}
		}
		return true
	})
}

// With returns the marks of both sets.
func (a Accepted) With(other Accepted) Accepted {
	both := Accepted{}
	maps.Copy(both, a)
	maps.Copy(both, other)
	return both
}

// Remaining drops the marks of what has been mended in f, so that the same fault is reported if it returns.
func (a Accepted) Remaining(f *discover.Fabric) Accepted {
	if len(a) == 0 || !f.Complete() {
		return a
	}
	remaining := Accepted{}
	exceptions, _ := Check(f)
	unmended := map[Mark]bool{}
	for _, e := range exceptions {
		covered := a.Covers(e)
		for _, m := range e.Marks() {
			if covered {
				remaining[m] = true // It may lack less by now.
			} else {
				unmended[Mark{PortID: m.PortID, Kind: m.Kind}] = true
			}
		}
	}
	for m := range a {
		if f.Node(m.Node) == nil || unmended[Mark{PortID: m.PortID, Kind: m.Kind}] {
			remaining[m] = true
		}
	}
	return remaining
}

// Sorted returns the marks in a fixed order.
func (a Accepted) Sorted() []Mark {
	return slices.SortedFunc(maps.Keys(a), func(a, b Mark) int {
		return cmp.Or(a.Compare(b.PortID), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Lacks, b.Lacks))
	})
}
