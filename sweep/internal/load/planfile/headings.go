package planfile

import (
	"slices"
	"strings"
	"sync"

	"github.com/ibsweep/ibsweep/internal/base/lazy"
	"github.com/ibsweep/ibsweep/internal/fabric/plan"
)

// A role is what a column says about one end of a cable.
type role int

const (
	deviceRole role = iota
	portRole
	adapterRole // a host's adapter, beside its port or in place of it
	guidRole
	roleCount
)

// A usual heading is a kind of device and a role, with a side before or behind them: "Source Switch Port".
// The words are as [plan.Fold] leaves them. Of those for one role, the earlier is preferred.
var (
	anyKinds    = []string{"device", "node", "system", "equipment"}
	hostKinds   = []string{"host", "server", "computenode", "gpunode", "gpuserver", "gpuhost"}
	switchKinds = []string{"switch", "ibswitch", "sw", "leaf", "leafswitch", "spine", "spineswitch", "core", "coreswitch", "tor", "torswitch"}

	roleWords = [roleCount][]string{
		deviceRole:  {"name", "hostname", "", "deviceid", "nodedesc", "nodedescription"},
		portRole:    {"port", "portnumber", "portnum", "portno", "portnr", "portname", "portid", "hcaport", "nicport", "adapterport", "ibport", "interface", "interfacename", "intf", "termination", "portlabel"},
		adapterRole: {"hca", "adapter", "nic", "hcaname", "adaptername", "nicname"},
		guidRole:    {"guid", "nodeguid", "portguid"},
	}
	sideWords = [2][]string{
		{"start", "source", "src", "from", "origin", "local", "near", "nearend", "left", "a", "aend", "enda", "aside", "sidea", "1"},
		{"end", "destination", "dest", "dst", "to", "target", "remote", "far", "farend", "peer", "neighbor", "neighbour", "right", "connected", "connectedto",
			"b", "bend", "endb", "bside", "sideb", "z", "zend", "endz", "zside", "sidez", "2"},
	}
)

// A meaning is what a usual heading stands for.
type meaning struct {
	side int    // an index of sideWords, or noSide
	kind string // of device, or ""
	role role
	rank int // the lower is preferred
}

const noSide = 2

// meanings has every usual heading that names no side.
var meanings = sync.OnceValue(func() map[string]meaning {
	all := map[string]meaning{}
	for r, words := range roleWords {
		for _, word := range words {
			for _, kind := range slices.Concat(anyKinds, hostKinds, switchKinds, []string{""}) {
				if _, seen := all[kind+word]; !seen {
					all[kind+word] = meaning{noSide, kind, role(r), len(all)}
				}
			}
		}
	}
	return all
})

// meaningOf passes over a remark in brackets, unless that is the side, as in "Port (A)".
func meaningOf(heading string) (meaning, bool) {
	m, ok := meaningOfWord(plan.Fold(heading))
	if before, _, hasRemark := strings.Cut(heading, "("); hasRemark && !ok {
		return meaningOfWord(plan.Fold(before))
	}
	return m, ok
}

func meaningOfWord(word string) (meaning, bool) {
	if m, ok := meanings()[word]; ok {
		return m, word != ""
	}
	for side, marks := range sideWords {
		for _, mark := range marks {
			for _, rest := range []string{strings.TrimPrefix(word, mark), strings.TrimSuffix(word, mark)} {
				// "Source" alone names a device, but "A" or "1" is too likely to be something else.
				if rest == word || rest == "" && len(mark) == 1 {
					continue
				}
				if m, ok := meanings()[rest]; ok {
					m.side = side
					return m, true
				}
			}
		}
	}
	return meaning{}, false
}

func (m meaning) isOfSwitch() bool { return slices.Contains(switchKinds, m.kind) }
func (m meaning) isOfHost() bool   { return slices.Contains(hostKinds, m.kind) || m.role == adapterRole }

var marker = lazy.Regexp(`^\s*#\s*\w+\s*:`)

// withoutMarker takes the "#Fields:" off a heading.
func withoutMarker(heading string) string {
	if !strings.Contains(heading, "#") {
		return heading
	}
	if _, isUsual := meaningOf(heading); isUsual {
		return heading
	}
	return marker().ReplaceAllString(heading, "")
}
