package page

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/internal/fabric/shape"
	"github.com/ibsweep/ibsweep/mad"
)

// The map's measures, in pixels at its natural size.
const (
	mapWidth    = 1200
	mapLeft     = 96 // the rows' names stand to the left
	mapSpan     = mapWidth - mapLeft - 14
	mapPerRow   = 10 // tiles with a name
	mapMaxNamed = 90 // with more switches, each is a small square
	hostHeight  = 26
	groupPad    = 5
	groupGap    = 6
	groupTitle  = 28 // two lines
	groupLeast  = 54 // the width that a name needs
)

// A mapGroup is switches that are cabled alike, whose cables are drawn as one.
// On a small map each node is a group, without a frame.
type mapGroup struct {
	members []*mapNode
	box     mapBox
	framed  bool
}

type mapRowName struct {
	Y          int
	Name, Note string
}

// A mapLayout gives a box to each node of one subnet that is shown.
type mapLayout struct {
	tiers  *shape.Tiers
	rows   [][]*mapGroup
	names  []mapRowName
	bottom int

	grouped bool
	tile    mapBox // the size of a switch
	gap     int
}

// layOut places one subnet below top. Of its hosts, it shows those in wanted.
func (g *mapGraph) layOut(subnet, top int, wanted []*mapNode) *mapLayout {
	nodes := slices.DeleteFunc(slices.Clone(g.nodes), func(n *mapNode) bool { return n.subnet != subnet })
	hosts := slices.DeleteFunc(slices.Clone(nodes), (*mapNode).isSwitch)
	l := &mapLayout{tiers: g.inferTiers(subnet, nodes)}
	for _, n := range nodes {
		n.row = l.tiers.Of(n.Node)
		n.shown = n.isSwitch() || len(n.switches) == 0
	}
	if l.tiers.Root == nil {
		unfold(subnet, hosts, wanted)
	}
	rows := shownByRow(nodes)
	l.chooseTile(rows[1:], len(nodes)-len(hosts))
	l.rows = make([][]*mapGroup, len(rows))
	for i := 1; i < len(rows); i++ {
		l.rows[i] = l.group(rows[i])
	}
	l.order()

	y := top + 24
	between := max(64, min(120, 330/len(rows)))
	l.bottom = top
	for i := len(rows) - 1; i > 0; i-- {
		if len(rows[i]) > 0 {
			height := l.placeRow(l.rows[i], y)
			l.names = append(l.names, mapRowName{y + height/2, l.rowName(i), words.Count(len(rows[i]), "switch", "switches")})
			l.bottom = y + height
			y = l.bottom + between
		}
	}
	if len(rows[0]) > 0 {
		placeHosts(rows[0], y)
		l.names = append(l.names, mapRowName{y + hostHeight/2, "Hosts", fmt.Sprintf("%d of %d", len(rows[0]), len(hosts))})
		l.bottom = y + hostHeight
	}
	return l
}

func (g *mapGraph) inferTiers(subnet int, members []*mapNode) *shape.Tiers {
	nodes := lists.Map(members, func(n *mapNode) *discover.Node { return n.Node })
	var cables []shape.Cable
	for _, c := range g.cables {
		a, b := c.ends[0], c.ends[1]
		if !c.backplane && (a.subnet == subnet || b.subnet == subnet) {
			cables = append(cables, shape.Cable{a.Node, b.Node})
		}
	}
	return shape.Infer(nodes, cables)
}

// unfold shows all the hosts if they fit in a row, and otherwise as many of wanted
// as fit. The others stay folded into their switch.
func unfold(subnet int, hosts, wanted []*mapNode) {
	if len(hosts) <= mapPerRow {
		wanted = hosts
	}
	room := mapPerRow
	for _, n := range wanted {
		if room > 0 && n.subnet == subnet && !n.shown && n.switches[0].row == 1 {
			n.shown = true
			room--
		}
	}
}

// shownByRow has the hosts first, and then each tier of switches.
func shownByRow(nodes []*mapNode) [][]*mapNode {
	rows := [][]*mapNode{nil}
	for _, n := range nodes {
		if !n.shown {
			continue
		}
		for len(rows) <= n.row {
			rows = append(rows, nil)
		}
		rows[n.row] = append(rows[n.row], n)
	}
	return rows
}

func (l *mapLayout) chooseTile(tiers [][]*mapNode, switches int) {
	l.grouped = slices.ContainsFunc(tiers, func(tier []*mapNode) bool { return len(tier) > mapPerRow })
	switch {
	case !l.grouped || switches <= mapMaxNamed:
		l.tile, l.gap = mapBox{W: 100, H: 40}, 6
	case switches <= 1000:
		l.tile, l.gap = mapBox{W: 13, H: 13}, 2
	default:
		l.tile, l.gap = mapBox{W: 10, H: 10}, 2
	}
}

func (l *mapLayout) rowName(row int) string {
	top := len(l.rows) - 1
	switch {
	case l.tiers.Root != nil:
		return words.Count(top-row, "hop", "hops")
	case top == 1:
		return "Switches"
	case row <= 3:
		return []string{"Leaves", "Spines", "Core"}[row-1]
	}
	return fmt.Sprintf("Tier %d", row)
}

// group divides a row by chassis, and by the pod that its cables make.
func (l *mapLayout) group(row []*mapNode) (groups []*mapGroup) {
	if len(row) == 0 {
		return nil
	}
	type key struct {
		pod     int
		chassis mad.GUID
	}
	neighbours := row[0].row - 1
	if neighbours == 0 {
		neighbours = 2 // leaves go by their spines
	}
	pods := l.tiers.Pods(row[0].row, neighbours)
	boards := map[mad.GUID]int{}
	for _, n := range row {
		boards[n.SystemGUID]++
	}
	keyOf := func(n *mapNode) key {
		switch {
		case !l.grouped:
			return key{pod: n.index}
		case n.SystemGUID != 0 && boards[n.SystemGUID] > 2 && !n.Device.IsMultiPlane():
			return key{chassis: n.SystemGUID}
		}
		return key{pod: pods[n.Node]}
	}
	alike, merged := lists.GroupBy(row, keyOf), 1
	if l.grouped { // Neighbours are joined until the frames fit.
		most := mapSpan / (max(groupLeast, l.tile.W+2*groupPad) + groupGap)
		merged = (len(alike) + most - 1) / most
	}
	for part := range slices.Chunk(alike, merged) {
		group := &mapGroup{members: slices.Concat(part...), framed: l.grouped}
		slices.SortFunc(group.members, func(a, b *mapNode) int { return cmp.Compare(a.index, b.index) })
		for _, n := range group.members {
			n.group = group
		}
		groups = append(groups, group)
	}
	return groups
}

// order puts each group near those that it is cabled to in the row before.
// The first row, and groups that are cabled alike, stay in order of name.
func (l *mapLayout) order() {
	rows := slices.Clone(l.rows[1:])
	if l.tiers.Root != nil {
		slices.Reverse(rows)
	}
	centres := map[*mapGroup]float64{}
	for _, row := range rows {
		pull := map[*mapGroup]float64{}
		for _, group := range row {
			sum, weight := 0.0, 0.0
			for _, n := range group.members {
				for _, other := range n.switches {
					if at, placed := centres[other.group]; placed {
						sum += at
						weight++
					}
				}
			}
			pull[group] = float64(int(8*sum/max(weight, 1) + 0.5)) // coarse, so that one lost cable moves nothing
		}
		slices.SortStableFunc(row, func(a, b *mapGroup) int { return cmp.Compare(pull[a], pull[b]) })
		for i, group := range row {
			centres[group] = (float64(i) + 0.5) / float64(len(row))
		}
	}
}

// placeRow spreads groups over the width, with the least height at which they all fit.
func (l *mapLayout) placeRow(groups []*mapGroup, y int) (height int) {
	tile := l.tile
	pad, title, least := groupPad, groupTitle, groupLeast
	if !l.grouped {
		tile.W = min(150, mapSpan/len(groups)-groupGap)
		pad, title, least = 0, 0, 0
	}
	columns := func(group *mapGroup, lines int) int { return (len(group.members) + lines - 1) / lines }
	lines, spare := 0, -1
	for spare < groupGap*len(groups) {
		lines++
		spare = mapSpan
		for _, group := range groups {
			group.box.W = max(least, columns(group, lines)*(tile.W+l.gap)-l.gap+2*pad)
			spare -= group.box.W
		}
	}
	height = title + lines*(tile.H+l.gap) - l.gap + 2*pad
	x := mapLeft
	for i, group := range groups {
		group.box = mapBox{x + spare*(2*i+1)/(2*len(groups)), y, group.box.W, height}
		x += group.box.W
		across := columns(group, lines)
		for k, n := range group.members {
			n.box = mapBox{group.box.X + pad + k%across*(tile.W+l.gap), y + title + pad + k/across*(tile.H+l.gap), tile.W, tile.H}
		}
	}
	return height
}

// placeHosts puts each host as nearly under its switch as the others allow.
func placeHosts(hosts []*mapNode, y int) {
	pitch := max(groupGap+1, min(158, mapSpan/len(hosts)))
	wish := func(n *mapNode) int {
		if len(n.switches) == 0 {
			return mapLeft + mapSpan/2
		}
		return n.switches[0].box.Centre().X
	}
	slices.SortStableFunc(hosts, func(a, b *mapNode) int { return cmp.Compare(wish(a), wish(b)) })
	for i, x := range spaceOut(lists.Map(hosts, wish), pitch) {
		n := hosts[i]
		n.box = mapBox{x + groupGap/2, y, pitch - groupGap, hostHeight}
		n.group = &mapGroup{members: []*mapNode{n}, box: n.box}
	}
}

// spaceOut returns the left edges of non-overlapping slots, centred as near as possible
// to the wanted positions, which ascend. Slots that would touch move together.
func spaceOut(wishes []int, pitch int) (lefts []int) {
	type run struct{ slots, sum int }
	left := func(r run) int {
		return max(mapLeft, min(r.sum/r.slots-r.slots*pitch/2, mapLeft+mapSpan-r.slots*pitch))
	}
	var runs []run
	for _, wish := range wishes {
		r := run{1, wish}
		for len(runs) > 0 {
			last := runs[len(runs)-1]
			if left(last)+last.slots*pitch <= left(r) {
				break
			}
			r = run{r.slots + last.slots, r.sum + last.sum}
			runs = runs[:len(runs)-1]
		}
		runs = append(runs, r)
	}
	for _, r := range runs {
		for i := range r.slots {
			lefts = append(lefts, left(r)+i*pitch)
		}
	}
	return lefts
}
