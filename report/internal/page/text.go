package page

import (
	"fmt"
)

const timeLayout = "2006-01-02 15:04 MST"

// known returns the text of v, or "" for the zero value, which was not read.
func known[T comparable](v T) string {
	var zero T
	if v == zero {
		return ""
	}
	return fmt.Sprint(v)
}

// shorten drops the middle of a long name, since names differ at their ends.
func shorten(name string, room int) string {
	runes := []rune(name)
	room = max(room, 3)
	if len(runes) <= room {
		return name
	}
	head := (room - 1) / 3
	return string(runes[:head]) + "…" + string(runes[len(runes)-(room-1-head):])
}

// endOf drops the start of a long text.
func endOf(text string, room int) string {
	if runes := []rune(text); len(runes) > room {
		return "…" + string(runes[len(runes)-room+1:])
	}
	return text
}

func startsWithDigit(text string) bool { return text != "" && '0' <= text[0] && text[0] <= '9' }
