package page

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// mapMaxNumbered is how many jobs are drawn with their number. More would hide
// each other, so the rest only mark their switches.
const mapMaxNumbered = 24

// A mapDrawing is the shapes of the map, for the template.
type mapDrawing struct {
	View    mapBox
	Subnets []mapHeading
	Rows    []mapRowName
	Frames  []mapFrame
	Trunks  []mapTrunk
	Tiles   []*mapTile
	Faults  []mapFault
	Notes   []string

	taken      []mapPoint // by badges
	unnumbered int
}

// A mapHeading stands above one of several subnets.
type mapHeading struct {
	Y    int
	Name string
}

// A mapTrunk is all the cables between two groups.
type mapTrunk struct {
	Path, Title string
	Width       string
	Absent      bool
	Count       string // shown at Middle, if there is room
	Middle      mapPoint
}

type mapTile struct {
	Index              int
	Box                mapBox
	Title, Label, Note string
	Kind               string
	State              look
	Severity           health.Severity // its colour
	Mark               health.Severity // a shape, where no badge says so
	Cross              bool            // one of its cables is missing
}

// HasSmallTiles reports whether some switches are squares without a name.
func (d *mapDrawing) HasSmallTiles() bool {
	return slices.ContainsFunc(d.Tiles, func(t *mapTile) bool { return t.Label == "" })
}

func drawMap(g *mapGraph, s *sweep.Snapshot, jobs []*workItem) *mapDrawing {
	numbered := jobs[:min(len(jobs), mapMaxNumbered)]
	var wanted []*mapNode
	for _, job := range numbered {
		wanted = append(wanted, g.nodesAt(job.Ends)...)
	}
	// A host that is only switched off has no job, but its place must not look whole.
	for _, n := range g.nodes {
		if n.absent && slices.ContainsFunc(n.switches, func(s *mapNode) bool { return !s.absent }) {
			wanted = append(wanted, n)
		}
	}
	d := &mapDrawing{View: mapBox{W: mapWidth}}
	for subnet := range max(1, len(g.subnets)) {
		d.drawSubnet(g, subnet, wanted)
	}
	tiles := d.drawTiles(g, s)
	for i, job := range jobs {
		d.drawJob(g, job, tiles, i < len(numbered))
	}
	d.placeBadges(g, tiles)
	markUnreadHosts(g, s, jobs, tiles)
	d.drawTrunks(g)
	if len(d.Frames) > 0 {
		d.Notes = append(d.Notes, "Switches that are cabled alike share a frame, and a grey line is all the cables between two frames.")
	}
	if d.unnumbered > 0 {
		d.Notes = append(d.Notes, fmt.Sprintf("There is no room to number %s, so their switches have a small mark instead.", words.Count(d.unnumbered, "job", "jobs")))
	}
	return d
}

// drawSubnet lays a subnet out below those that are there already.
func (d *mapDrawing) drawSubnet(g *mapGraph, subnet int, wanted []*mapNode) {
	top := d.View.H
	if len(g.subnets) > 0 {
		heading := mapHeading{Y: top + 22, Name: "Subnet of " + g.subnets[subnet].Name}
		if len(g.subnets[subnet].Fabric.Nodes) == 0 {
			heading.Name += ": not reached"
		}
		d.Subnets = append(d.Subnets, heading)
		top += 28
	}
	l := g.layOut(subnet, top, wanted)
	d.View.H = l.bottom + 16
	d.Rows = append(d.Rows, l.names...)
	for _, row := range l.rows {
		d.drawFrames(row)
	}
	if l.tiers.Root != nil {
		d.Notes = append(d.Notes, fmt.Sprintf("This fabric is not a tree, so the rows show the distance from %s.", l.tiers.Root.DisplayName()))
	}
}

// include makes the map taller, if need be, for a badge at p.
func (d *mapDrawing) include(p mapPoint) {
	top := min(d.View.Y, p.Y-2*badgeRadius)
	bottom := max(d.View.Y+d.View.H, p.Y+badgeRadius+4)
	d.View.Y = top
	d.View.H = bottom - top
}

func (d *mapDrawing) drawTiles(g *mapGraph, s *sweep.Snapshot) map[*mapNode]*mapTile {
	shown := slices.DeleteFunc(slices.Clone(g.nodes), func(n *mapNode) bool { return !n.shown })
	uses := map[string]int{}
	for _, n := range shown {
		for _, label := range slices.Compact(n.labels()) {
			uses[label]++
		}
	}
	tiles := map[*mapNode]*mapTile{}
	for _, n := range shown {
		t := &mapTile{Index: n.index, Box: n.box, Title: n.name, Kind: n.Type.String(), State: n.state(s), Cross: n.lostCable}
		if n.box.W > n.box.H {
			labels := n.labels()
			unique := slices.IndexFunc(labels, func(label string) bool { return uses[label] == 1 })
			t.Label = labels[max(0, unique)]
			t.Note = n.note(t.State)
		}
		tiles[n] = t
		d.Tiles = append(d.Tiles, t)
	}
	return tiles
}

// labels returns what a tile could say, best first.
func (n *mapNode) labels() []string {
	room := (n.box.W - 8) * 2 / 15
	guid := n.GUID.String()
	return []string{shorten(cmp.Or(n.ShortName(), n.name), room), shorten(n.name, room), "…" + guid[len(guid)-8:]}
}

// note is the second line of a switch's tile.
func (n *mapNode) note(state look) string {
	switch {
	case !n.isSwitch():
		return ""
	case state == lookAbsent:
		return "not found"
	case state == lookUnread:
		return "not all read"
	}
	return countHosts(n)
}

// state says whether n's own ports were read.
func (n *mapNode) state(s *sweep.Snapshot) look {
	if n.absent {
		return lookAbsent
	}
	state := lookUnswept
	for _, p := range n.Ports {
		r := s.Reading(p)
		if r == nil || p.Internal() {
			continue
		}
		if r.Unread != "" {
			return lookUnread
		}
		state = lookRead
	}
	return state
}

// markUnreadHosts keeps a switch from looking healthy while a host that is folded
// into it was not read, and no job of that host's says so.
func markUnreadHosts(g *mapGraph, s *sweep.Snapshot, jobs []*workItem, tiles map[*mapNode]*mapTile) {
	hasJob := map[int]bool{}
	for _, job := range jobs {
		for _, end := range job.Ends {
			hasJob[end.Node] = true
		}
	}
	for _, n := range g.nodes {
		if !n.shown && !hasJob[n.index] && n.state(s) == lookUnread {
			t := tiles[n.seat()]
			t.Mark = max(t.Mark, health.Unknown)
		}
	}
}

func (d *mapDrawing) drawTrunks(g *mapGraph) {
	type key struct {
		a, b   *mapGroup
		absent bool
	}
	var order []key
	counts := map[key]int{}
	most := 1
	for _, c := range g.cables {
		a, b := c.ends[0], c.ends[1]
		if c.backplane || !a.shown || !b.shown || a.group == b.group && a.group.framed {
			continue
		}
		if !c.absent && (!a.isSwitch() && b.group.framed || !b.isSwitch() && a.group.framed) {
			continue // it would end at the frame, and say nothing
		}
		if a.group.members[0].index > b.group.members[0].index {
			a, b = b, a
		}
		k := key{a.group, b.group, c.absent}
		counts[k]++
		if counts[k] == 1 {
			order = append(order, k)
		}
		most = max(most, counts[k])
	}
	widest := min(10, 1+math.Sqrt(float64(most))/2, 1+200/float64(len(order)+1))
	for _, k := range order {
		line, n := curveBetween(k.a.box, k.b.box, 0), counts[k]
		t := mapTrunk{Path: line.String(), Title: words.Count(n, "cable", "cables"), Absent: k.absent, Width: fmt.Sprintf("%.1f", max(1, widest*float64(n)/float64(most)))}
		if len(order) <= 12 && n > 1 && !k.absent {
			t.Count = t.Title
			t.Middle = d.reserveNear(line)
		}
		d.include(line.at(0.5))
		d.Trunks = append(d.Trunks, t)
	}
}
