package target

import (
	"cmp"
	"index/suffixarray"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
)

const (
	wildcards = "*?"
	nameEdge  = "\n" // in no name, since names are printable
)

func hasWildcard(text string) bool { return strings.ContainsAny(text, wildcards) }

// A patternIndex finds the names that a wildcard pattern matches. It tries only
// those that hold the pattern's rarest literal part, so that thousands of
// patterns on a large fabric do not each cost a pass over all names.
type patternIndex struct {
	byName   map[string][]*discover.Node
	names    []string
	starts   []int              // of each name's leading edge in the text
	suffixes *suffixarray.Index // of the text: the names, between edges
}

func newPatternIndex(byName map[string][]*discover.Node) *patternIndex {
	x := &patternIndex{byName: byName}
	var text []byte
	for name := range byName {
		x.names = append(x.names, name)
		x.starts = append(x.starts, len(text))
		text = append(text, nameEdge+name+nameEdge...)
	}
	x.suffixes = suffixarray.New(text)
	return x
}

// matching returns the nodes that have a name which pattern matches, by GUID.
func (x *patternIndex) matching(pattern string) []*discover.Node {
	var nodes []*discover.Node
	for _, name := range x.candidates(pattern) {
		if globMatches(pattern, name) {
			nodes = append(nodes, x.byName[name]...)
		}
	}
	return inOrder(nodes)
}

func inOrder(nodes []*discover.Node) []*discover.Node {
	slices.SortFunc(nodes, func(a, b *discover.Node) int { return cmp.Compare(a.GUID, b.GUID) })
	return slices.Compact(nodes)
}

func (x *patternIndex) candidates(pattern string) []string {
	isWildcard := func(r rune) bool { return strings.ContainsRune(wildcards, r) }
	literals := strings.FieldsFunc(nameEdge+pattern+nameEdge, isWildcard)
	// Raising the limit by steps finds a rare part without listing a common one.
	for limit := 8; limit < len(x.names); limit *= 4 {
		for _, literal := range literals {
			if offsets := x.suffixes.Lookup([]byte(literal), limit); len(offsets) < limit {
				return lists.Map(offsets, x.nameAt)
			}
		}
	}
	return x.names
}

func (x *patternIndex) nameAt(offset int) string {
	next, _ := slices.BinarySearch(x.starts, offset+1)
	return x.names[next-1]
}

// globMatches is not path.Match, to which slashes, brackets and backslashes are special.
func globMatches(pattern, name string) bool {
	// After a mismatch, the last star takes one more character.
	var afterStar, retry string
	starred := false
	for name != "" {
		_, size := utf8.DecodeRuneInString(name)
		switch {
		case strings.HasPrefix(pattern, "*"):
			pattern = pattern[1:]
			afterStar, retry = pattern, name
			starred = true
		case strings.HasPrefix(pattern, "?"):
			pattern, name = pattern[1:], name[size:]
		case strings.HasPrefix(pattern, name[:size]):
			pattern, name = pattern[size:], name[size:]
		case starred:
			_, taken := utf8.DecodeRuneInString(retry)
			retry = retry[taken:]
			pattern, name = afterStar, retry
		default:
			return false
		}
	}
	return strings.TrimLeft(pattern, "*") == ""
}
