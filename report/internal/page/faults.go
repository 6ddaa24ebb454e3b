package page

import (
	"math"
	"slices"
)

// A mapFault is a job's badge, on its cable if it has one.
type mapFault struct {
	*pageJob
	Line  *mapCurve
	Badge mapPoint
	Cross *mapPoint // on a cable that is missing
}

func (d *mapDrawing) drawJob(g *mapGraph, job *pageJob, tiles map[*mapNode]*mapTile, numbered bool) {
	nodes := g.nodesAt(job.Ends)
	if len(nodes) == 0 {
		return
	}
	fault := mapFault{pageJob: job}
	switch first, last := nodes[0], nodes[len(nodes)-1]; {
	case !numbered:
	case len(nodes) == 2 && first.shown && last.shown:
		drawn := func(f mapFault) bool { return f.Line != nil && *f.Line == *fault.Line }
		for bow := 0; bow == 0 || slices.ContainsFunc(d.Faults, drawn); bow++ { // parallel cables bow apart
			fault.Line = new(curveBetween(first.box, last.box, bow))
		}
		d.include(*fault.Line)
	default:
		fault.Badge, numbered = d.claimCorner(first.seat().box)
	}
	if numbered {
		d.Faults = append(d.Faults, fault)
	} else {
		d.unnumbered++
	}
	for _, n := range nodes {
		t := tiles[n.seat()]
		// In a frame, a line also passes behind tiles that are not its ends.
		if !numbered || fault.Line != nil && n.group.framed && t.Label != "" {
			t.Mark = max(t.Mark, job.Severity)
		}
		// A bad cable does not make a bad switch, but one in a crowd needs finding.
		if n.shown && (!n.isSwitch() || len(nodes) == 1) || n.seat().group.framed {
			t.Severity = max(t.Severity, job.Severity)
		}
	}
}

// claimCorner returns a free place on top of b, from the right.
func (d *mapDrawing) claimCorner(b mapBox) (p mapPoint, ok bool) {
	if p = (mapPoint{b.X + b.W - badgeRadius, b.Y - 4}); b.W == b.H {
		p = mapPoint{b.Centre().X, b.Y - 11} // or it would hide a small tile
	}
	for ; p.X > b.X; p.X -= 2 * badgeRadius {
		if !slices.ContainsFunc(d.taken, p.near) {
			d.taken = append(d.taken, p)
			return p, true
		}
	}
	return p, false
}

// Lines returns the faults that have a line, worst last so that it lies on top.
func (d *mapDrawing) Lines() []mapFault {
	lines := slices.DeleteFunc(slices.Clone(d.Faults), func(f mapFault) bool { return f.Line == nil })
	slices.Reverse(lines)
	return lines
}

// placeBadges comes once all the lines are known, so as to avoid their crossings.
func (d *mapDrawing) placeBadges(g *mapGraph) {
	for i, f := range d.Faults {
		if f.Line == nil {
			continue
		}
		d.Faults[i].Badge = d.claim(*f.Line)
		if c := g.cableOf(f.Findings[0].Finding); c != nil && c.absent {
			d.Faults[i].Cross = new(d.claim(*f.Line))
		}
	}
}

// claim returns the best place on line for a mark: off other marks, tiles and faults.
func (d *mapDrawing) claim(line mapCurve) (best mapPoint) {
	least := math.MaxInt
	for step := range 17 {
		p, cost := line.at(0.5+0.05*float64((step+1)/2*(1-step%2*2))), step
		if slices.ContainsFunc(d.taken, p.near) {
			cost += 100
		}
		if slices.ContainsFunc(d.Frames, func(f mapFrame) bool { return f.Box.near(p) }) ||
			slices.ContainsFunc(d.Tiles, func(t *mapTile) bool { return t.Label != "" && t.Box.near(p) }) {
			cost += 50
		}
		if slices.ContainsFunc(d.Faults, func(f mapFault) bool { return f.Line != nil && *f.Line != line && f.Line.near(p) }) {
			cost += 25
		}
		if cost < least {
			best, least = p, cost
		}
	}
	d.taken = append(d.taken, best)
	return best
}
