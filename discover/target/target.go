// Package target names nodes, and finds the nodes and ports that an operator means.
//
// A target is a node or port GUID, lid:N or a name, optionally followed by
// /PORT. A node answers to its alias, its description, its short name and, for
// an adapter, host:device, in any letter case. Names may be Slurm hostlists
// and may hold the wildcards * and ?.
package target

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// An Index finds the nodes of one fabric.
type Index struct {
	byName map[string][]*discover.Node
	byGUID map[mad.GUID][]Match
	byLID  map[mad.LID][]Match
}

// NewIndex indexes f, whose aliases must already be set.
func NewIndex(f *discover.Fabric) *Index {
	x := &Index{map[string][]*discover.Node{}, map[mad.GUID][]Match{}, map[mad.LID][]Match{}}
	for _, n := range f.Nodes {
		for _, name := range names(n) {
			if known := x.byName[name]; len(known) == 0 || known[len(known)-1] != n {
				x.byName[name] = append(known, n)
			}
		}
		x.byGUID[n.GUID] = append(x.byGUID[n.GUID], Match{Node: n})
		for _, p := range n.Ports {
			m := Match{Node: n}
			if n.Type == smp.Switch && p.Number != 0 {
				break
			} else if len(n.Ports) > 1 && n.Type != smp.Switch {
				m.Port = p
			}
			if p.GUID != n.GUID && p.GUID != 0 {
				x.byGUID[p.GUID] = append(x.byGUID[p.GUID], m)
			}
			for lid := p.LID; p.Owns(lid); lid++ {
				x.byLID[lid] = append(x.byLID[lid], m)
			}
		}
	}
	return x
}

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
	HasPort  bool    // it ends in /PORT
	Matches  []Match // by GUID
}

// Find returns the terms of a target: one, or each name of a hostlist. A term
// that matches nothing is no error.
func (x *Index) Find(target string) ([]Term, error) {
	target = strings.TrimSpace(target)
	// A real name may hold brackets, commas and slashes.
	if t := x.term(target); len(t.Matches) > 0 && !t.Wildcard {
		return []Term{t}, nil
	}
	texts, err := expand(target)
	if err != nil {
		return nil, fmt.Errorf("target %q %w", clip(target), err)
	}
	if len(texts) == 0 {
		return nil, fmt.Errorf("target %q names nothing", target)
	}
	const maxPatterns = 1000 // each costs a pass over all names
	terms, patterns := make([]Term, len(texts)), 0
	for i, text := range texts {
		if terms[i] = x.term(text); terms[i].Wildcard {
			if patterns++; patterns > maxPatterns {
				return nil, fmt.Errorf("target %q stands for more than %d wildcard patterns", clip(target), maxPatterns)
			}
		}
	}
	return terms, nil
}

func clip(s string) string {
	if len(s) > 80 {
		return s[:80] + "..."
	}
	return s
}

func (x *Index) term(text string) Term {
	t := Term{Text: text, Wildcard: strings.ContainsAny(text, "*?") && x.byName[strings.ToLower(text)] == nil}
	if t.Matches = x.nodes(text); t.Matches != nil {
		return t
	}
	slash := strings.LastIndexByte(text, '/')
	number, err := strconv.ParseUint(text[slash+1:], 10, 8)
	if slash < 0 || err != nil {
		return t
	}
	t.HasPort = true
	for _, m := range x.nodes(text[:slash]) {
		if p := m.Node.Port(mad.PortNum(number)); p != nil {
			t.Matches = append(t.Matches, Match{m.Node, p})
		}
	}
	return t
}

func isAddress(text string) bool {
	return new(mad.GUID).UnmarshalText([]byte(text)) == nil || strings.HasPrefix(strings.ToLower(text), "lid:")
}

func (x *Index) nodes(text string) []Match {
	text = strings.ToLower(text)
	// Addresses come first: any host can describe itself as another's GUID.
	var guid mad.GUID
	if guid.UnmarshalText([]byte(text)) == nil {
		found := x.byGUID[guid]
		if i := slices.IndexFunc(found, func(m Match) bool { return m.Node.GUID == guid }); i >= 0 {
			return found[i : i+1]
		}
		return found
	}
	if digits, ok := strings.CutPrefix(text, "lid:"); ok {
		base := 10
		if hex, ok := strings.CutPrefix(digits, "0x"); ok {
			digits, base = hex, 16
		}
		lid, err := strconv.ParseUint(digits, base, 16)
		if err != nil {
			return nil
		}
		return x.byLID[mad.LID(lid)]
	}
	nodes := x.byName[text]
	if nodes == nil && strings.ContainsAny(text, "*?") {
		wildcards := strings.NewReplacer(`\*`, ".*", `\?`, ".")
		pattern, err := regexp.Compile("^" + wildcards.Replace(regexp.QuoteMeta(text)) + "$")
		if err != nil {
			return nil // not UTF-8, as no name is
		}
		for name, found := range x.byName {
			if pattern.MatchString(name) {
				nodes = append(nodes, found...)
			}
		}
		slices.SortFunc(nodes, func(a, b *discover.Node) int { return cmp.Compare(a.GUID, b.GUID) })
		nodes = slices.Compact(nodes)
	}
	var matches []Match
	for _, n := range nodes {
		matches = append(matches, Match{Node: n})
	}
	return matches
}
