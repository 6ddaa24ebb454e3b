package target

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/textfile"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// A NameMap gives nodes the names that a site chose, by node GUID.
type NameMap map[mad.GUID]string

const maxNameMap = 16 * textfile.MB

// ReadNameMap reads infiniband-diags' node name map: a GUID and a name on each
// line, and # comments. The first entry for a GUID wins. Errors begin with
// name and the line.
func ReadNameMap(r io.Reader, name string) (NameMap, error) {
	names := NameMap{}
	err := textfile.EachLine(r, name, maxNameMap, func(_ int, line string) error {
		return names.add(strings.TrimSpace(line))
	})
	if err != nil {
		return nil, err
	}
	return names, nil
}

func (m NameMap) add(line string) error {
	if line == "" || line[0] == '#' {
		return nil
	}
	end := strings.IndexAny(line+" ", " \t\"#")
	guid, err := strconv.ParseUint(line[:end], 0, 64)
	// Sixteen digits without 0x are hexadecimal to their writer, but not to C.
	if err != nil || end == 16 && !strings.ContainsAny(line[:end], "xX") {
		return fmt.Errorf("%q is not a GUID; want a line such as 0x0002c90300b20020 \"leaf01\"", clip(line[:end]))
	}
	alias, quoted := strings.CutPrefix(strings.TrimSpace(line[end:]), `"`)
	if quoted {
		alias, _, _ = strings.Cut(alias, `"`)
	} else {
		alias, _, _ = strings.Cut(alias, "#")
	}
	alias = strings.TrimSpace(smp.Printable(alias))
	if _, seen := m[mad.GUID(guid)]; !seen && alias != "" {
		m[mad.GUID(guid)] = alias
	}
	return nil
}

// Apply sets the Alias of each node of f that m names.
func (m NameMap) Apply(f *discover.Fabric) { f.SetAliases(m) }

// factoryStarts are how factory descriptions begin, in lower case. A # stands
// for a digit. One that ends in a space must be a whole word.
var factoryStarts = []string{
	"mt##### ", "connectx ", "connectx#", "bluefield ", "qlogic ", "voltaire ", "isr#",
	"silverstorm ", "infiniscale ", "infinihost ", "localhost ", "mlx#_#",
}

func isWordByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_'
}

// isHostname reports whether name is letters, digits and underscores, with dots and hyphens after the first.
func isHostname(name string) bool {
	for i, c := range []byte(name) {
		if !isWordByte(c) && (i == 0 || c != '.' && c != '-') {
			return false
		}
	}
	return name != ""
}

// isFactoryDescription reports whether text names a product and no particular node.
func isFactoryDescription(text string) bool {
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

// ShortName returns leaf-01 for "MF0;leaf-01:MQM8700/U1" and node01 for
// "node01 mlx5_0". A switch's alias comes before its description, and an adapter's
// after, since a map may name each adapter of a host. A description from the
// factory yields "". A short name holds only characters that are safe in a shell.
func ShortName(n *discover.Node) string {
	alias, _ := split(n, n.Alias)
	own, _ := split(n, n.Description)
	if n.Type == smp.CA {
		return cmp.Or(own, alias)
	}
	return cmp.Or(alias, own)
}

// Namesakes reports whether b could be a's replacement: of its type, and by its name.
func Namesakes(a, b *discover.Node) bool {
	return a.Type == b.Type && (a.Description == b.Description || ShortName(a) != "" && ShortName(a) == ShortName(b))
}

// HostOf returns the host's name in a term such as "node01:mlx5_0", or "" if the
// term is an address, a pattern, a port or no host name.
func HostOf(term string) string {
	name := term[:strings.IndexAny(term+" ", ": ")]
	if isAddress(term) || isAddress(name) || strings.ContainsAny(term, "/"+wildcards) || !isHostname(name) || isFactoryDescription(term) {
		return ""
	}
	return name
}

// split returns the short name in one of n's names, and an adapter's device.
func split(n *discover.Node, full string) (short, device string) {
	words := strings.Fields(full)
	rest, managed := strings.CutPrefix(full, "MF0;")
	chassis, _, hasModel := strings.Cut(rest, ":")
	switch {
	case len(words) == 0:
		return "", ""
	case managed && hasModel:
		short = chassis
	case n.Type != smp.CA && len(words) > 1, isFactoryDescription(full):
		return "", ""
	case len(words) > 1:
		short, device = words[0], words[1]
	default:
		short = words[0]
	}
	if !isHostname(short) {
		return "", ""
	}
	return short, device
}
