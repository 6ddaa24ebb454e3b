package target

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// An Index finds the nodes of one fabric. It is safe for concurrent use.
type Index struct {
	fabric    *discover.Fabric
	byName    map[string][]*discover.Node // in lower case, as the next two
	byDisplay map[string][]*discover.Node // the display names that byName lacks, which no wildcard matches
	devices   map[string]bool             // such as mlx5_0
	byGUID    map[mad.GUID][]Match
	byLID     map[mad.LID][]Match
	patterns  func() *patternIndex // made on first use
}

// NewIndex indexes f, whose aliases must already be set.
func NewIndex(f *discover.Fabric) *Index {
	const namesPerNode = 3
	x := &Index{
		fabric:    f,
		byName:    make(map[string][]*discover.Node, namesPerNode*len(f.Nodes)),
		byDisplay: map[string][]*discover.Node{},
		devices:   map[string]bool{},
		byGUID:    make(map[mad.GUID][]Match, len(f.Nodes)),
		byLID:     make(map[mad.LID][]Match, len(f.Nodes)),
	}
	x.patterns = sync.OnceValue(func() *patternIndex { return newPatternIndex(x.byName) })
	for _, n := range f.Nodes {
		x.addNames(n)
		x.addAddresses(n)
	}
	for guid, asics := range f.ASICs() {
		x.addChassis(guid, asics)
	}
	return x
}

// addNames enters everything that n answers to.
func (x *Index) addNames(n *discover.Node) {
	for _, full := range []string{n.Alias, strings.TrimSpace(n.Description)} {
		if full == "" {
			continue
		}
		x.addName(full, n)
		short, device := discover.SplitName(n.Type, full)
		x.addHost(short, device, n)
		// Schedulers know a host by its name without the domain.
		if host, _, dotted := strings.Cut(short, "."); dotted && n.Type == smp.CA {
			x.addHost(host, device, n)
		}
	}
	if display := strings.ToLower(n.DisplayName()); !endsWith(x.byName[display], n) {
		x.byDisplay[display] = append(x.byDisplay[display], n)
	}
}

func (x *Index) addHost(host, device string, n *discover.Node) {
	x.addName(host, n)
	if device != "" {
		x.addName(host+":"+device, n)
		x.devices[strings.ToLower(device)] = true
	}
}

func (x *Index) addName(name string, n *discover.Node) {
	name = strings.ToLower(name)
	if known := x.byName[name]; name != "" && !endsWith(known, n) {
		x.byName[name] = append(known, n)
	}
}

func endsWith(nodes []*discover.Node, n *discover.Node) bool {
	return len(nodes) > 0 && nodes[len(nodes)-1] == n
}

func (x *Index) addAddresses(n *discover.Node) {
	x.byGUID[n.GUID] = append(x.byGUID[n.GUID], Match{Node: n})
	for _, p := range n.Ports {
		if n.Type == smp.Switch && p.Number != 0 {
			break
		}
		m := Match{Node: n}
		if len(n.Ports) > 1 && n.Type != smp.Switch {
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

// addChassis makes the ASICs of a multi-plane switch one switch: they answer to
// its system GUID, and those without a name to the first name that one has.
func (x *Index) addChassis(guid mad.GUID, asics []*discover.Node) {
	name := ""
	for _, asic := range asics {
		x.byGUID[guid] = append(x.byGUID[guid], Match{Node: asic})
		if name == "" {
			name = strings.ToLower(asic.ShortName())
		}
	}
	if name == "" {
		return
	}
	for _, asic := range asics {
		if asic.ShortName() == "" {
			x.byName[name] = append(x.byName[name], asic)
		}
	}
	x.byName[name] = inOrder(x.byName[name])
}

func isAddress(text string) bool {
	_, isGUID := parseGUID(text)
	_, _, isTag := CutTag(text)
	return isGUID || isTag || strings.HasPrefix(strings.ToLower(text), "lid:")
}

func parseGUID(text string) (guid mad.GUID, ok bool) {
	// Most texts are names, which need no error to be made.
	if !strings.HasPrefix(text, "0") {
		return 0, false
	}
	err := guid.UnmarshalText([]byte(text))
	return guid, err == nil
}

// nodes returns what a name, a pattern or an address matches.
func (x *Index) nodes(text string) []Match {
	text = strings.ToLower(text)
	// Addresses come first: any host can describe itself as another's GUID.
	if guid, ok := parseGUID(text); ok {
		return x.withGUID(guid)
	}
	if digits, ok := strings.CutPrefix(text, "lid:"); ok {
		return x.withLID(digits)
	}
	if found := x.withTag(text); found != nil {
		return found
	}
	nodes := x.named(text)
	switch {
	case nodes != nil:
	case hasWildcard(text):
		nodes = x.patterns().matching(text)
	default:
		nodes = x.withoutDomain(text)
	}
	return lists.Map(nodes, func(n *discover.Node) Match { return Match{Node: n} })
}

func (x *Index) named(lower string) []*discover.Node {
	if nodes := x.byName[lower]; nodes != nil {
		return nodes
	}
	return x.byDisplay[lower]
}

func (x *Index) withGUID(guid mad.GUID) []Match {
	found := x.byGUID[guid]
	if i := slices.IndexFunc(found, func(m Match) bool { return m.Node.GUID == guid }); i >= 0 {
		return found[i : i+1]
	}
	return found
}

func (x *Index) withLID(digits string) []Match {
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

// withoutDomain finds "node01.example.org" among the nodes that give less of
// their domain, or none. One that gives another domain is another host.
func (x *Index) withoutDomain(text string) []*discover.Node {
	const longestDomainName = 253
	host, device := text, ""
	if end := strings.IndexAny(text, ": "); end >= 0 {
		host, device = text[:end], ":"+text[end+1:]
	}
	if len(host) > longestDomainName || !discover.IsHostname(host) {
		return nil
	}
	for dot := strings.LastIndexByte(host, '.'); dot > 0; dot = strings.LastIndexByte(host, '.') {
		host = host[:dot]
		found := lists.Filter(x.byName[host+device], func(n *discover.Node) bool { return callsItself(n, host) })
		if found != nil {
			return found
		}
	}
	return nil
}

func callsItself(n *discover.Node, host string) bool {
	alias, _ := discover.SplitName(n.Type, n.Alias)
	own, _ := discover.SplitName(n.Type, n.Description)
	return strings.EqualFold(alias, host) || strings.EqualFold(own, host) || alias+own == ""
}

// Shortest returns the most readable target that picks one node of the index
// and no other, and that needs no quoting in a shell. For one chip of a larger
// switch that is such as "leaf01/U3".
func (x *Index) Shortest(n *discover.Node) string {
	short := n.ShortName()
	_, device := discover.SplitName(n.Type, n.Description)
	candidates := []string{short, short + ":" + device}
	if n.Type != smp.CA {
		candidates = append(candidates, n.DisplayName())
	}
	for _, name := range candidates {
		found := x.named(strings.ToLower(name))
		if len(found) == 1 && found[0] == n && needsNoQuotes(name) && !isAddress(name) {
			return name
		}
	}
	return n.GUID.String()
}

func needsNoQuotes(name string) bool {
	first, rest, _ := strings.Cut(name, ":")
	return discover.IsHostname(strings.ReplaceAll(first+rest, "/", "")) && discover.IsHostname(name[:1])
}

// Matches returns all that some targets match. A target with wrong syntax matches
// nothing. It returns nil if ctx ends first.
func (x *Index) Matches(ctx context.Context, targets ...string) (found []Match) {
	for _, text := range targets {
		if ctx.Err() != nil {
			return nil
		}
		terms, _ := x.Find(text)
		for _, term := range terms {
			found = append(found, term.Matches...)
		}
	}
	return found
}

// Names matches targets against the names of hosts or adapters that are in no fabric.
type Names struct{ index *Index }

// NewNames indexes names such as "node01" and "node01 mlx5_0".
func NewNames(names []string) Names {
	nodes := make([]*discover.Node, len(names))
	for i, name := range names {
		nodes[i] = &discover.Node{GUID: ^mad.GUID(i), Type: smp.CA, Description: name} // No device has these GUIDs.
	}
	return Names{NewIndex(discover.NewFabric(nodes))}
}

// Matching returns the names that any of the targets matches.
func (names Names) Matching(ctx context.Context, targets ...string) []string {
	return lists.Map(names.index.Matches(ctx, targets...), func(m Match) string { return m.Node.Description })
}

// CutTag takes apart a target such as "rack:N1".
func CutTag(text string) (tag discover.Tag, value string, ok bool) {
	name, value, _ := strings.Cut(text, ":")
	tag, value = discover.Tag(strings.ToLower(name)), strings.TrimSpace(value)
	return tag, value, value != "" && (tag == discover.Rack || tag == discover.Serial)
}

// NamesRack reports whether a target, which may be a list, can only be found with a plan.
func NamesRack(text string) bool {
	return strings.Contains(strings.ToLower(text), string(discover.Rack)+":")
}

func (x *Index) withTag(text string) (found []Match) {
	tag, value, ok := CutTag(text)
	if !ok || x.fabric.Tagged == nil {
		return nil
	}
	for _, id := range x.fabric.Tagged(tag, value) {
		if n, p := x.fabric.Node(id.Node), x.fabric.Port(id); n != nil && id.Port == 0 {
			found = append(found, Match{Node: n})
		} else if p != nil {
			found = append(found, Match{n, p})
		}
	}
	return found
}
