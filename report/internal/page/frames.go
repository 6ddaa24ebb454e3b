package page

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/ibsweep/ibsweep/internal/base/words"
)

// A mapFrame surrounds switches that are cabled alike.
type mapFrame struct {
	Box     mapBox
	Caption string // shortened to fit
	Title   string // in full
}

// drawFrames gives each frame of a row the fullest caption that fits.
func (d *mapDrawing) drawFrames(row []*mapGroup) {
	for _, group := range row {
		if !group.framed {
			continue
		}
		captions := group.captions()
		room := (group.box.W - groupPad) * 10 / 62
		frame := mapFrame{Box: group.box, Title: captions[0]}
		for _, caption := range captions {
			if utf8.RuneCountInString(caption) <= room {
				frame.Caption = caption
				break
			}
		}
		d.Frames = append(d.Frames, frame)
	}
}

// captions returns what a frame could say, fullest first.
func (group *mapGroup) captions() []string {
	size := words.Count(len(group.members), "switch", "switches")
	contents := size
	hosts := 0
	for _, n := range group.members {
		hosts += len(n.hosts)
	}
	if hosts > 0 {
		contents += ", " + words.Count(hosts, "host", "hosts")
	}
	first, last := group.members[0], group.members[len(group.members)-1]
	if first == last {
		return []string{first.name + ": " + contents, first.name, shorten(first.name, 12), shorten(first.name, 7), "1"}
	}
	// A dash would promise every name between the two.
	dash := "–"
	if last.nth-first.nth >= len(group.members) {
		dash = "…"
	}
	shared := sharedPrefix(first.name, last.name)
	ends := strings.Trim(first.name[shared:], "()") + dash + strings.Trim(last.name[shared:], "()")
	names := first.name + dash + last.name[shared:]
	if strings.HasSuffix(first.name[:shared], "(") { // nodes of one name, told apart by their GUIDs
		names = first.name[:shared] + ends + ")"
	}
	return []string{names + ": " + contents, names + ": " + size, names, ends + ": " + size, ends, strconv.Itoa(len(group.members))}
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
