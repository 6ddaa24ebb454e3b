package target

import (
	"context"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// Matches returns all that some targets match. A target with wrong syntax matches
// nothing. It returns nil if ctx ends first.
func (x *Index) Matches(ctx context.Context, targets ...string) (found []Match) {
	for _, text := range targets {
		if ctx.Err() != nil {
			return nil
		}
		terms, _ := x.Find(text)
		for _, term := range terms {
			found = append(found, term.Matches...)
		}
	}
	return found
}

// Names matches targets against the names of hosts or adapters that are in no fabric.
type Names struct{ index *Index }

// NewNames indexes names such as "node01" and "node01 mlx5_0".
func NewNames(names []string) Names {
	nodes := make([]*discover.Node, len(names))
	for i, name := range names {
		nodes[i] = &discover.Node{GUID: ^mad.GUID(i), Type: smp.CA, Description: name} // No device has these GUIDs.
	}
	return Names{NewIndex(discover.NewFabric(nodes))}
}

// Matching returns the names that any of the targets matches.
func (names Names) Matching(ctx context.Context, targets ...string) []string {
	return lists.Map(names.index.Matches(ctx, targets...), func(m Match) string { return m.Node.Description })
}
