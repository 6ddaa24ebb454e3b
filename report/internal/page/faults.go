package page

import (
	"math"
	"slices"
)

// A mapFault is a job's badge, on its cable if it has one.
type mapFault struct {
	*workItem
	Line   *mapCurve
	Badge  mapPoint
	Leader *mapPoint // the tile that a badge outside its frame is about
	Cross  *mapPoint // on a cable that is missing

	nodes []*mapNode
	seat  *mapNode
}

// drawJob colours a job's tiles, and draws its cable if both ends are shown.
func (d *mapDrawing) drawJob(g *mapGraph, job *workItem, tiles map[*mapNode]*mapTile, numbered bool) {
	nodes := g.nodesAt(job.Ends)
	if len(nodes) == 0 {
		return
	}
	first, last := nodes[0], nodes[len(nodes)-1]
	fault := mapFault{workItem: job, nodes: nodes, seat: first.seat()}
	if !first.shown && last.shown {
		fault.seat = last // a host may have cables to several switches
	}
	if numbered && len(nodes) == 2 && first.shown && last.shown {
		fault.Line = d.freeCurve(first.box, last.box)
		d.include(fault.Line.at(0.5))
	}
	for _, n := range nodes {
		seat := fault.seatOf(n)
		t := tiles[seat]
		// In a frame, a line also passes behind tiles that are not its ends.
		if fault.Line != nil && seat.group.framed && t.Label != "" {
			t.Mark = max(t.Mark, job.Severity)
		}
		// A bad cable is not the switch's fault, but a small tile is hard to find without a mark.
		if n.shown && (!n.isSwitch() || len(nodes) == 1) || seat.group.framed {
			t.Severity = max(t.Severity, job.Severity)
		}
	}
	if numbered {
		d.Faults = append(d.Faults, fault)
	} else {
		d.markInstead(fault, tiles)
	}
}

func (f mapFault) seatOf(n *mapNode) *mapNode {
	if n.shown {
		return n
	}
	return f.seat
}

// markInstead marks the tiles of a job for whose number there is no room.
func (d *mapDrawing) markInstead(f mapFault, tiles map[*mapNode]*mapTile) {
	d.unnumbered++
	for _, n := range f.nodes {
		t := tiles[f.seatOf(n)]
		t.Mark = max(t.Mark, f.Severity)
	}
}

// freeCurve bows parallel cables apart.
func (d *mapDrawing) freeCurve(a, b mapBox) *mapCurve {
	for bow := 0; ; bow++ {
		line := curveBetween(a, b, bow)
		if !slices.ContainsFunc(d.Faults, func(f mapFault) bool { return f.Line != nil && *f.Line == line }) {
			return &line
		}
	}
}

// Lines returns the faults that have a line, worst last so that it lies on top.
func (d *mapDrawing) Lines() []mapFault {
	lines := slices.DeleteFunc(slices.Clone(d.Faults), func(f mapFault) bool { return f.Line == nil })
	slices.Reverse(lines)
	return lines
}

// placeBadges comes once all the lines are known, so as to avoid their crossings.
// No badge may keep a switch or another badge from being chosen.
func (d *mapDrawing) placeBadges(g *mapGraph, tiles map[*mapNode]*mapTile) {
	var placed []mapFault
	for _, f := range d.Faults {
		if !d.placeOnLine(&f) && !d.placeOnCorner(&f) && !d.placeBelowFrame(&f) {
			d.markInstead(f, tiles)
			continue
		}
		d.taken = append(d.taken, f.Badge)
		d.include(f.Badge)
		if c := g.cableOf(f.Findings[0].Finding); f.Line != nil && c != nil && c.absent {
			f.Cross = new(d.reserveNear(*f.Line))
		}
		placed = append(placed, f)
	}
	d.Faults = placed
}

func (d *mapDrawing) placeOnLine(f *mapFault) bool {
	if f.Line == nil {
		return false
	}
	f.Badge = d.bestOn(*f.Line)
	return d.isFree(f.Badge)
}

// placeOnCorner looks along the top of a tile that has a name, from the right.
func (d *mapDrawing) placeOnCorner(f *mapFault) bool {
	b := f.seat.box
	if b.W <= b.H {
		return false // it would hide a small tile
	}
	for x := b.X + b.W - badgeRadius; x > b.X; x -= 2 * badgeRadius {
		f.Badge = mapPoint{x, b.Y - 4}
		if !slices.ContainsFunc(d.taken, f.Badge.near) {
			return true
		}
	}
	return false
}

// placeBelowFrame puts the badge as nearly under its tile as the others allow.
func (d *mapDrawing) placeBelowFrame(f *mapFault) bool {
	frame, tile := f.seat.group.box, f.seat.box.Centre()
	if !f.seat.group.framed {
		return false
	}
	for step := range 9 {
		f.Badge = mapPoint{tile.X + zigzag(step)*(2*badgeRadius+1), frame.Y + frame.H + badgeRadius + 4}
		if f.Badge.X < mapWidth-badgeRadius && d.isFree(f.Badge) {
			f.Leader = &tile
			return true
		}
	}
	return false
}

func (d *mapDrawing) isFree(p mapPoint) bool {
	return !slices.ContainsFunc(d.taken, p.near) && !d.nearTile(p)
}

func (d *mapDrawing) nearTile(p mapPoint) bool {
	return slices.ContainsFunc(d.Tiles, func(t *mapTile) bool { return t.Box.near(p) })
}

// reserveNear reserves the best place on line for a mark that lets clicks through.
func (d *mapDrawing) reserveNear(line mapCurve) mapPoint {
	p := d.bestOn(line)
	d.taken = append(d.taken, p)
	return p
}

// bestOn returns the point of line that is clearest of marks, tiles and other faults.
func (d *mapDrawing) bestOn(line mapCurve) (best mapPoint) {
	least := math.MaxInt
	for step := range 33 {
		p := line.at(0.5 + 0.025*float64(zigzag(step)))
		cost := step / 2
		if slices.ContainsFunc(d.taken, p.near) {
			cost += 200
		}
		if d.nearTile(p) {
			cost += 100
		}
		if slices.ContainsFunc(d.Frames, func(f mapFrame) bool { return f.Box.near(p) }) {
			cost += 50
		}
		if slices.ContainsFunc(d.Faults, func(f mapFault) bool { return f.Line != nil && *f.Line != line && f.Line.near(p) }) {
			cost += 25
		}
		if cost < least {
			best, least = p, cost
		}
	}
	return best
}
