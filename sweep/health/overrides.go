package health

import (
	"context"
	"iter"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
)

// applyOverrides finds the rules of each port that an override matches.
func (j *judge) applyOverrides() {
	j.overridden = map[discover.PortID]*rules{}
	for _, o := range j.thresholds.overrides {
		merged := map[*rules]*rules{} // Ports that had the same rules share the result.
		for p := range cablesOf(matches(j.ctx, j.names(), o.match)) {
			before := j.rules(p)
			if merged[before] == nil {
				after := new(o.over(*before))
				merged[before] = after
				merged[after] = after // A port may come twice.
			}
			j.overridden[p.ID()] = merged[before]
		}
	}
}

// rules returns the limits that hold for p.
func (j *judge) rules(p *discover.Port) *rules {
	if r := j.overridden[p.ID()]; r != nil {
		return r
	}
	return &j.thresholds.base
}

func matches(ctx context.Context, index *target.Index, targets []string) (found []target.Match) {
	for _, text := range targets {
		if ctx.Err() != nil {
			return nil
		}
		terms, _ := index.Find(text) // Its syntax was checked when it was read.
		for _, term := range terms {
			found = append(found, term.Matches...)
		}
	}
	return found
}

// cablesOf yields the ports that were matched, and their peers.
func cablesOf(found []target.Match) iter.Seq[*discover.Port] {
	return func(yield func(*discover.Port) bool) {
		for _, m := range found {
			for _, p := range m.Ports() {
				if !yield(p) || p.Peer != nil && !yield(p.Peer) {
					return
				}
			}
		}
	}
}
