// Package target names nodes, and finds the nodes and ports that an operator means.
//
// A target is rack:NAME, serial:NUMBER, or a node or port GUID, lid:N or a name, optionally followed by /PORT,
// which is a number or a front-panel label such as 1/18/1. A node answers to its
// alias, its description, its display name, its short name with or without a
// domain and, for an adapter, host:device, in any letter case. Names may be Slurm
// hostlists and may hold the wildcards * and ?. A target that is no name as a
// whole may be several, with commas or white space between them.
//
// The ASICs of a multi-plane switch all answer to its name, and each alone to
// such as leaf01/U3.
package target

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lazy"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/mad"
)

// A Match is a node, or one of its ports.
type Match struct {
	Node *discover.Node
	Port *discover.Port // nil for the whole node
}

// Ports returns the ports that m stands for.
func (m Match) Ports() []*discover.Port {
	if m.Port != nil {
		return []*discover.Port{m.Port}
	}
	return m.Node.Ports
}

// A Term is one name or address of a target, and what it matches.
type Term struct {
	Text     string
	Wildcard bool    // nodes that are not known could match too
	HasPort  bool    // it ends in /PORT, or is a module's serial number
	Matches  []Match // by GUID
}

// maxPatterns bounds the work for one target: a pattern can match every node.
const maxPatterns = 1000

var errTooManyPatterns = fmt.Errorf("stands for more than %d wildcard patterns", maxPatterns)

// Find returns the terms of a target: one, or each name of a list. A term
// that matches nothing is no error.
func (x *Index) Find(target string) ([]Term, error) {
	target = strings.TrimSpace(target)
	// A real name may hold brackets, commas, spaces and slashes.
	if !x.isPattern(target) {
		if t := x.term(target); len(t.Matches) > 0 {
			return []Term{t}, nil
		}
	}
	terms, err := x.terms(strings.Join(x.elements(target), ","))
	if err == nil && len(terms) == 0 {
		err = errors.New("names nothing")
	}
	if err != nil {
		return nil, fmt.Errorf("target %q %w", clip(target), err)
	}
	return terms, nil
}

func clip(s string) string {
	if len(s) > 80 {
		return s[:80] + "..."
	}
	return s
}

// terms returns a term for each name of a hostlist.
func (x *Index) terms(hostlist string) ([]Term, error) {
	names, err := expand(hostlist)
	if err != nil {
		return nil, err
	}
	if len(lists.Filter(names, x.isPattern)) > maxPatterns {
		return nil, errTooManyPatterns
	}
	return lists.Map(names, x.term), nil
}

// elements cuts a target into hostlists. Of all white space, only a plain space can be part of a name.
func (x *Index) elements(target string) []string {
	const mostPhrases = 100 // each is looked up twice, and may be a long hostlist
	var elements []string
	phrases := 0
	for _, element := range fieldsOutsideBrackets(target, func(r rune) bool { return r == ',' || r != ' ' && unicode.IsSpace(r) }) {
		words := x.words(element)
		if len(words) > 1 && strings.ContainsAny(element, "["+wildcards) {
			phrases++
		}
		if len(words) > 1 && (phrases > mostPhrases || !x.isOneName(element, words)) {
			elements = append(elements, words...)
		} else {
			elements = append(elements, element)
		}
	}
	return elements
}

func fieldsOutsideBrackets(text string, separates func(rune) bool) []string {
	var fields []string
	start, inside := 0, false
	for i, r := range text + "\n" {
		switch {
		case r == '[' || r == ']':
			inside = r == '['
		case i == len(text) || !inside && separates(r):
			if field := strings.TrimSpace(text[min(start, i):i]); field != "" {
				fields = append(fields, field)
			}
			start = i + len(string(r))
		}
	}
	return fields
}

var usualDevice = lazy.Regexp(`(?i)^(mlx[45]_|hfi1_|hca-|(mthca|qib|ib[pso])[\d[*?])`)

// words cuts an element at its spaces. A device stays with the host before it,
// or else "node01 mlx5_0" would be two missing hosts once node01 is off.
func (x *Index) words(element string) []string {
	if !strings.Contains(element, " ") {
		return []string{element}
	}
	var words []string
	takesDevice := false
	for _, word := range fieldsOutsideBrackets(element, func(r rune) bool { return r == ' ' }) {
		name, _, _ := strings.Cut(strings.ToLower(word), "/")
		if takesDevice && x.named(name) == nil && (x.devices[name] || usualDevice().MatchString(name)) {
			words[len(words)-1] += " " + word
			takesDevice = false
			continue
		}
		words = append(words, word)
		takesDevice = true
	}
	return words
}

// isOneName reports whether the spaces between an element's words belong to it.
func (x *Index) isOneName(element string, words []string) bool {
	if x.matchesAny(element) || discover.IsFactoryDescription(element) && !slices.ContainsFunc(words, x.matchesAny) {
		return true
	}
	// Where no node is called "* storage", that must not come to mean every node.
	sweeping := slices.ContainsFunc(words, func(word string) bool { return hasWildcard(word[:1]) })
	return sweeping && slices.ContainsFunc(words, func(word string) bool { return !x.matchesAny(word) })
}

func (x *Index) matchesAny(hostlist string) bool {
	if len(x.byName) == 0 {
		return false
	}
	terms, _ := x.terms(hostlist) // Find reports any fault
	return slices.ContainsFunc(terms, func(t Term) bool { return len(t.Matches) > 0 })
}

func (x *Index) isPattern(text string) bool {
	return hasWildcard(text) && x.named(strings.ToLower(text)) == nil
}

func (x *Index) term(text string) Term {
	t := Term{Text: text, Wildcard: x.isPattern(text), Matches: x.nodes(text)}
	if t.Matches != nil {
		tag, _, _ := CutTag(text)
		t.HasPort = tag == discover.Serial && t.Matches[0].Port != nil
		return t
	}
	// Both a name and a label may hold slashes. The longest name is tried first.
	const mostLabelParts = 4
	slash := len(text)
	for range mostLabelParts {
		slash = strings.LastIndexByte(text[:slash], '/')
		if slash < 0 {
			break
		}
		port := text[slash+1:]
		for _, m := range x.nodes(text[:slash]) {
			t.Matches = append(t.Matches, portsCalled(m.Node, port)...)
		}
		_, isNumber := portNumber(port)
		t.HasPort = t.HasPort || isNumber || t.Matches != nil
		if t.Matches != nil {
			break
		}
	}
	// Each plane of a port answers to its address, which finds the node once for each.
	t.Matches = slices.Compact(t.Matches)
	return t
}

func portNumber(text string) (mad.PortNum, bool) {
	number, err := strconv.ParseUint(text, 10, 8)
	return mad.PortNum(number), err == nil
}

// portsCalled returns n's port with that number or label. The label of a whole
// port, such as 1/18/1, stands for both halves where it is split.
func portsCalled(n *discover.Node, name string) []Match {
	if number, ok := portNumber(name); ok {
		if p := n.Port(number); p != nil {
			return []Match{{n, p}}
		}
		return nil
	}
	var matches []Match
	for _, p := range n.Ports {
		label := p.Label()
		isHalf := strings.Count(name, "/") == 2 && strings.HasPrefix(label, name+"/")
		if isHalf || label != "" && strings.EqualFold(label, name) {
			matches = append(matches, Match{n, p})
		}
	}
	return matches
}
