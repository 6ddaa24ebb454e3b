package target

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/textfile"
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
	text, err := textfile.ReadAll(r, name, maxNameMap)
	if err != nil {
		return nil, err
	}
	names := NameMap{}
	err = textfile.EachLine(bytes.NewReader(text), name, int64(len(text)), func(_ int, line string) error {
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

// Namesakes reports whether b could be a's replacement: of its type, and by its name.
func Namesakes(a, b *discover.Node) bool {
	return a.Type == b.Type && (a.Description == b.Description || a.ShortName() != "" && a.ShortName() == b.ShortName())
}

// HostOf returns the host's name in a term such as "node01:mlx5_0", or "" if the
// term is an address, a pattern, a port or no host name.
func HostOf(term string) string {
	name := term[:strings.IndexAny(term+" ", ": ")]
	if isAddress(term) || isAddress(name) || strings.ContainsAny(term, "/"+wildcards) || !discover.IsHostname(name) || discover.IsFactoryDescription(term) {
		return ""
	}
	return name
}
