package discover

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/smp"
)

// ShortName returns leaf-01 for "MF0;leaf-01:MQM8700/U1" and node01 for
// "node01 mlx5_0". A switch's alias comes before its description, and an adapter's
// after, since a map may name each adapter of a host. A description from the
// factory yields "". A short name holds only characters that are safe in a shell.
func (n *Node) ShortName() string {
	alias, _ := SplitName(n.Type, n.Alias)
	own, _ := SplitName(n.Type, n.Description)
	if n.Type == smp.CA {
		return cmp.Or(own, alias)
	}
	return cmp.Or(alias, own)
}

// HostName returns the name by which a scheduler knows n's host, which is
// without the domain, or "".
func (n *Node) HostName() string {
	if !n.IsHost() {
		return ""
	}
	name, _, _ := strings.Cut(n.ShortName(), ".")
	return name
}

// factoryStarts are how factory descriptions begin, in lower case. A # stands
// for a digit. One that ends in a space must be a whole word.
var factoryStarts = []string{
	"mt##### ", "connectx ", "connectx#", "bluefield ", "qlogic ", "voltaire ", "isr#",
	"silverstorm ", "infiniscale ", "infinihost ", "localhost ", "mlx#_#",
}

func isWordByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_'
}

// IsHostname reports whether name is letters, digits and underscores, with dots and hyphens
// after the first. "ALL" is none, in any case and domain, since Slurm takes it for every node.
func IsHostname(name string) bool {
	for i, c := range []byte(name) {
		if !isWordByte(c) && (i == 0 || c != '.' && c != '-') {
			return false
		}
	}
	first, _, _ := strings.Cut(name, ".")
	return name != "" && !strings.EqualFold(first, "all")
}

// IsFactoryDescription reports whether text names a product and no particular node.
func IsFactoryDescription(text string) bool {
	text = strings.ToLower(strings.TrimSpace(text))
	return strings.Contains(text, "mellanox technologies") ||
		slices.ContainsFunc(factoryStarts, func(start string) bool { return beginsLike(text, start) })
}

// beginsLike stands in for a regular expression, which was most of the cost of a short name.
func beginsLike(text, start string) bool {
	for i, want := range []byte(start) {
		switch {
		case want == ' ':
			return i == len(text) || !isWordByte(text[i])
		case i == len(text):
			return false
		case want == '#' && (text[i] < '0' || text[i] > '9'), want != '#' && text[i] != want:
			return false
		}
	}
	return true
}

// SplitName returns the short name in a description or an alias, and an adapter's
// device: node01 and mlx5_0 for "node01 mlx5_0".
func SplitName(kind smp.NodeType, full string) (short, device string) {
	words := strings.Fields(full)
	chassis, _, managed := splitManaged(full)
	switch {
	case len(words) == 0:
		return "", ""
	case managed:
		short = chassis
	case kind != smp.CA && len(words) > 1, IsFactoryDescription(full):
		return "", ""
	case len(words) > 1:
		short, device = words[0], words[1]
	default:
		short = words[0]
	}
	if !IsHostname(short) {
		return "", ""
	}
	return short, device
}
