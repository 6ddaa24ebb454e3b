package page

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// mapMaxNumbered is how many jobs are drawn with their number. More would hide
// each other, so the rest only mark their switches.
const mapMaxNumbered = 24

// A mapDrawing is the shapes of the map, for the template.
type mapDrawing struct {
	View   mapBox
	Rows   []mapRowName
	Frames []mapFrame
	Trunks []mapTrunk
	Tiles  []*mapTile
	Faults []mapFault
	Notes  []string

	taken      []mapPoint // by badges
	unnumbered int
}

type mapFrame struct {
	Box     mapBox
	Caption string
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
	Kind, State        string
	Severity           health.Severity // its colour
	Mark               health.Severity // a shape, where no badge says so
}

func drawMap(g *mapGraph, s *sweep.Snapshot, jobs []*pageJob) *mapDrawing {
	numbered := jobs[:min(len(jobs), mapMaxNumbered)]
	var wanted []*mapNode
	for _, job := range numbered {
		wanted = append(wanted, g.nodesAt(job.Ends)...)
	}
	l := g.layOut(wanted)
	d := &mapDrawing{View: mapBox{W: mapWidth, H: l.height}, Rows: l.names}
	tiles := d.drawTiles(g, s)
	d.drawFrames(l)
	for i, job := range jobs {
		d.drawJob(g, job, tiles, i < len(numbered))
	}
	d.placeBadges(g)
	d.drawTrunks(g)
	if l.root != nil {
		d.Notes = append(d.Notes, fmt.Sprintf("This fabric is not a tree, so the rows show the distance from %s.", l.root.Name()))
	}
	if l.grouped {
		d.Notes = append(d.Notes, "Switches that are cabled alike share a frame, and a grey line is all the cables between two frames.")
	}
	if d.unnumbered > 0 {
		d.Notes = append(d.Notes, fmt.Sprintf("There is no room to number %s, so a small mark on a switch stands for those at its ports.", count(d.unnumbered, "job", "jobs")))
	}
	return d
}

// include raises the top of the map, if need be, for an arch over the first row.
func (d *mapDrawing) include(line mapCurve) {
	if more := d.View.Y - (line.at(0.5).Y - 2*badgeRadius); more > 0 {
		d.View.Y, d.View.H = d.View.Y-more, d.View.H+more
	}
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
		t := &mapTile{Index: n.index, Box: n.box, Title: n.Name(), Kind: n.Type.String(), State: g.state(n, s)}
		if named := n.box.W > n.box.H; named {
			// Where even the full name is shared, the GUID tells nodes apart.
			labels := n.labels()
			t.Label = labels[max(0, slices.IndexFunc(labels, func(label string) bool { return uses[label] == 1 }))]
			if n.isSwitch() && len(n.hosts) > 0 {
				t.Note = count(len(n.hosts), "host", "hosts")
			}
			if note := map[string]string{"absent": "not found", "unread": "not all read"}[t.State]; note != "" && n.isSwitch() {
				t.Note = note
			}
		}
		tiles[n], d.Tiles = t, append(d.Tiles, t)
	}
	return tiles
}

// labels returns what a tile could say, best first.
func (n *mapNode) labels() []string {
	room := (n.box.W - 8) * 2 / 15
	guid := n.GUID.String()
	return []string{shorten(cmp.Or(target.ShortName(n.Node), n.Name()), room), shorten(n.Name(), room), "…" + guid[len(guid)-8:]}
}

// shorten drops the middle of a long name, since names differ at their ends.
func shorten(name string, room int) string {
	runes := []rune(name)
	if room = max(room, 3); len(runes) <= room {
		return name
	}
	head := (room - 1) / 3
	return string(runes[:head]) + "…" + string(runes[len(runes)-(room-1-head):])
}

// state keeps a tile from looking healthy if its node, or a host that is folded
// into it, was not read.
func (g *mapGraph) state(n *mapNode, s *sweep.Snapshot) string {
	if n.absent {
		return "absent"
	}
	state := "unswept"
	for _, p := range n.Ports {
		r := s.Reading(p)
		if r == nil || p.Internal() {
			continue
		}
		if far := s.Reading(p.Peer); r.Unread != "" || far != nil && far.Unread != "" && !g.byGUID[p.Peer.Node.GUID].shown {
			return "unread"
		}
		state = "read"
	}
	return state
}

func (d *mapDrawing) drawFrames(l *mapLayout) {
	for _, group := range slices.Concat(l.rows...) {
		if !group.framed {
			continue
		}
		hosts, prefix := 0, []rune(group.members[0].Name())
		for _, n := range group.members {
			for hosts += len(n.hosts); !strings.HasPrefix(n.Name(), string(prefix)); {
				prefix = prefix[:len(prefix)-1]
			}
		}
		room := (group.box.W - groupPad) * 2 / 13
		name, size := strings.TrimPrefix(string(prefix), "MF0;"), count(len(group.members), "switch", "switches")
		if len(group.members) > 1 {
			name = strings.TrimSpace(name) + "…"
		}
		named, captions := len([]rune(name)) > 2, []string{size, strconv.Itoa(len(group.members)), ""}
		if hosts > 0 {
			captions = slices.Insert(captions, 0, size+", "+count(hosts, "host", "hosts"))
		}
		if named && room >= 9 {
			captions = []string{name + " " + captions[0], name + " " + size, shorten(name, room)}
		}
		caption := captions[slices.IndexFunc(captions, func(text string) bool { return len([]rune(text)) <= room })]
		d.Frames = append(d.Frames, mapFrame{group.box, caption})
	}
}

func (d *mapDrawing) drawTrunks(g *mapGraph) {
	type key struct {
		a, b   *mapGroup
		absent bool
	}
	var order []key
	counts, most := map[key]int{}, 1
	for _, c := range g.cables {
		a, b := c.ends[0], c.ends[1]
		if !a.shown || !b.shown || a.group == b.group && a.group.framed {
			continue
		}
		if !a.isSwitch() && b.group.framed || !b.isSwitch() && a.group.framed {
			continue // it would end at the frame, and say nothing
		}
		if a.group.members[0].index > b.group.members[0].index {
			a, b = b, a
		}
		k := key{a.group, b.group, c.absent}
		if counts[k]++; counts[k] == 1 {
			order = append(order, k)
		}
		most = max(most, counts[k])
	}
	widest := min(10, 1+math.Sqrt(float64(most))/2, 1+200/float64(len(order)+1))
	for _, k := range order {
		line, n := curveBetween(k.a.box, k.b.box, 0), counts[k]
		t := mapTrunk{Path: line.String(), Title: count(n, "cable", "cables"), Absent: k.absent, Width: fmt.Sprintf("%.1f", max(1, widest*float64(n)/float64(most)))}
		if len(order) <= 12 && n > 1 && !k.absent {
			t.Count, t.Middle = t.Title, d.claim(line)
		}
		d.include(line)
		d.Trunks = append(d.Trunks, t)
	}
}
