package page

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/base/words"
)

// A mapFrame surrounds switches that are cabled alike.
type mapFrame struct {
	Box     mapBox
	Caption [2]string // its lines, shortened to fit
	Title   string    // in full
}

func (d *mapDrawing) drawFrames(row []*mapGroup) {
	if len(row) == 0 || !row[0].framed {
		return
	}
	common := row[0].members[0].name
	for _, group := range row {
		for _, n := range group.members {
			if !strings.HasPrefix(n.name, common) {
				common = common[:sharedPrefix(common, n.name)]
			}
		}
	}
	for _, group := range row {
		d.Frames = append(d.Frames, group.frame(common))
	}
}

// frame heads a group by its names, however narrow it is. What all the names
// of its row begin with is the first thing to go.
func (group *mapGroup) frame(common string) mapFrame {
	room := (group.box.W - groupPad) * 10 / 62
	fits := func(text string) bool { return utf8.RuneCountInString(text) <= room }
	fullest := func(texts ...string) string { return cmp.Or(lists.Filter(texts, fits)...) }
	size := words.Count(len(group.members), "switch", "switches")
	contents := size
	if hosts := countHosts(group.members...); hosts != "" {
		contents += ", " + hosts
	}
	first, toLast := group.nameRange()
	names := first + toLast
	if toLast != "" && strings.HasSuffix(first, ")") && !strings.Contains(toLast, "(") { // one name, told apart by GUIDs
		names = strings.TrimSuffix(first, ")") + toLast
	}
	frame := mapFrame{Box: group.box, Title: names + ": " + contents}
	own := first[len(common):]
	switch {
	case fits(names):
		frame.Caption[0], toLast = names, ""
	case fits("…" + own):
		frame.Caption[0] = endOf(first, room)
	default:
		frame.Caption[0] = fullest(first, shorten(own, room))
	}
	frame.Caption[1] = fullest(contents, size)
	if toLast != "" {
		frame.Caption[1] = fullest(toLast+": "+size, endOf(toLast, room))
	}
	return frame
}

// nameRange returns the group's first name, and what leads from it to the last: "leaf01" and "–12".
func (group *mapGroup) nameRange() (first, toLast string) {
	a, z := group.members[0], group.members[len(group.members)-1]
	if a == z {
		return a.name, ""
	}
	// A dash would promise every name between the two.
	dash := "–"
	if z.nth-a.nth >= len(group.members) {
		dash = "…"
	}
	return a.name, dash + z.name[sharedPrefix(a.name, z.name):]
}

// countHosts says how many hosts some switches have, and should have. It is "" for none.
func countHosts(switches ...*mapNode) string {
	all, lost := 0, 0
	for _, n := range switches {
		all, lost = all+len(n.hosts), lost+n.lostHosts
	}
	switch {
	case all == 0:
		return ""
	case lost > 0:
		return fmt.Sprintf("%d of %s", all-lost, words.Count(all, "host", "hosts"))
	}
	return words.Count(all, "host", "hosts")
}

// sharedPrefix returns the length of what two names begin with, short of the
// number or word in which they differ.
func sharedPrefix(a, b string) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	shared := strings.ToValidUTF8(a[:n], "")
	if startsWithDigit(a[len(shared):]) && startsWithDigit(b[len(shared):]) && !strings.Contains(shared, "(") {
		return len(strings.TrimRightFunc(shared, unicode.IsDigit))
	}
	return len(strings.TrimRightFunc(shared, func(c rune) bool { return unicode.IsLetter(c) || unicode.IsDigit(c) }))
}
