package target

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// A NameMap gives nodes the names that a site chose, by node GUID.
type NameMap map[mad.GUID]string

const maxNameMap = 16 << 20

// With bare CRs, a map that opens with a comment would be all comment.
var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// ReadNameMap reads infiniband-diags' node name map: a GUID and a name on each
// line, and # comments. The first entry for a GUID wins. Errors begin with
// name and the line.
func ReadNameMap(r io.Reader, name string) (NameMap, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), maxNameMap+1))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(data) > maxNameMap {
		return nil, fmt.Errorf("%s: larger than the limit of %d MB", name, maxNameMap>>20)
	}
	names := NameMap{}
	lines := bufio.NewScanner(strings.NewReader(lineEnds.Replace(string(data))))
	line := 1
	for ; lines.Scan(); line++ {
		text := strings.TrimSpace(lines.Text())
		if text == "" || text[0] == '#' {
			continue
		}
		end := strings.IndexAny(text+" ", " \t\"#")
		guid, err := strconv.ParseUint(text[:end], 0, 64)
		// Sixteen digits without 0x are hexadecimal to their writer, but not to C.
		if err != nil || end == 16 && !strings.ContainsAny(text[:end], "xX") {
			return nil, fmt.Errorf("%s:%d: %q is not a GUID; want a line such as 0x0002c90300b20020 \"leaf01\"", name, line, clip(text[:end]))
		}
		alias, quoted := strings.CutPrefix(strings.TrimSpace(text[end:]), `"`)
		if quoted {
			alias, _, _ = strings.Cut(alias, `"`)
		} else {
			alias, _, _ = strings.Cut(alias, "#")
		}
		alias = strings.TrimSpace(smp.Printable(alias))
		if _, seen := names[mad.GUID(guid)]; !seen && alias != "" {
			names[mad.GUID(guid)] = alias
		}
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("%s:%d: %w", name, line, err)
	}
	return names, nil
}

// Apply sets the Alias of each node of f that m names.
func (m NameMap) Apply(f *discover.Fabric) { f.SetAliases(m) }

var (
	managedSwitch = regexp.MustCompile(`^MF0;([^:]+):`)
	hostname      = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`)
	factory       = regexp.MustCompile(`(?i)^((MT\d{5}|ConnectX|BlueField|QLogic|Voltaire|SilverStorm|Infini(scale|host)|localhost)\b|(ConnectX|ISR)\d)`)
)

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
	if isAddress(term) || isAddress(name) || strings.Contains(term, "/") || !hostname.MatchString(name) {
		return ""
	}
	return name
}

// split returns the short name in one of n's names, and an adapter's device.
func split(n *discover.Node, full string) (short, device string) {
	words := strings.Fields(full)
	switch {
	case len(words) == 0:
		return "", ""
	case managedSwitch.MatchString(full):
		short = managedSwitch.FindStringSubmatch(full)[1]
	case n.Type != smp.CA && len(words) > 1, factory.MatchString(full), strings.Contains(strings.ToLower(full), "mellanox technologies"):
		return "", ""
	case len(words) > 1:
		short, device = words[0], words[1]
	default:
		short = words[0]
	}
	if !hostname.MatchString(short) {
		return "", ""
	}
	return short, device
}

// names returns everything that n answers to, in lower case.
func names(n *discover.Node) []string {
	var all []string
	for _, full := range []string{n.Alias, strings.TrimSpace(n.Description)} {
		short, device := split(n, full)
		candidates := []string{full, short}
		// Schedulers know a host by its name without the domain.
		if host, _, dotted := strings.Cut(short, "."); dotted && n.Type == smp.CA {
			candidates = append(candidates, host)
		}
		if device != "" {
			candidates = append(candidates, short+":"+device)
		}
		for _, name := range candidates {
			if name != "" {
				all = append(all, strings.ToLower(name))
			}
		}
	}
	return all
}

// Shortest returns the most readable target that picks one node of the index
// and no other, and that needs no quoting in a shell.
func (x *Index) Shortest(n *discover.Node) string {
	short := ShortName(n)
	_, device := split(n, n.Description)
	for _, name := range []string{short, short + ":" + device} {
		plain := hostname.MatchString(strings.Replace(name, ":", "_", 1))
		if found := x.byName[strings.ToLower(name)]; plain && len(found) == 1 && found[0] == n && !isAddress(name) {
			return name
		}
	}
	return n.GUID.String()
}
