package discover

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// Name returns the alias, else the description, else the GUID.
func (n *Node) Name() string {
	if name := cmp.Or(n.Alias, strings.TrimSpace(n.Description)); name != "" {
		return name
	}
	return n.GUID.String()
}

// DisplayName returns the name for people: "leaf01" for "MF0;leaf01:MQM9700/U1".
// One chip among several in a chassis keeps its place, as in "core01/L16/U2".
// Nodes of a [Builder]'s fabric that would share a name get the end of their
// GUID, as in "localhost mlx5_0 (c06f60)".
func (n *Node) DisplayName() string {
	name := n.plainName()
	if name == n.sharedName {
		return name + " (" + guidEnd(n.GUID, n.guidDigits) + ")"
	}
	return name
}

func (n *Node) plainName() string {
	name := n.Name()
	chassis, place, ok := splitManaged(name)
	switch {
	case !ok:
		return name
	case place == "" || place == "U1" && !n.Device.IsMultiPlane():
		return chassis
	}
	return chassis + "/" + place
}

// splitManaged takes apart a managed switch's description, "MF0;CHASSIS:MODEL/PLACE".
func splitManaged(description string) (chassis, place string, ok bool) {
	rest, managed := strings.CutPrefix(description, "MF0;")
	chassis, model, hasModel := strings.Cut(rest, ":")
	if !managed || !hasModel || chassis == "" {
		return "", "", false
	}
	_, place, _ = strings.Cut(model, "/")
	return chassis, strings.TrimSpace(place), true
}

const (
	fewestGUIDDigits = 6
	allGUIDDigits    = 16
)

func guidEnd(guid mad.GUID, digits int) string {
	return fmt.Sprintf("%016x", uint64(guid))[allGUIDDigits-digits:]
}

// SetAliases gives each node that aliases names its Alias, and works out anew
// which nodes share a [Node.DisplayName].
func (f *Fabric) SetAliases(aliases map[mad.GUID]string) {
	if len(aliases) == 0 {
		return
	}
	for _, n := range f.Nodes {
		if alias, ok := aliases[n.GUID]; ok {
			n.Alias = smp.Printable(alias)
		}
	}
	f.tellNamesakesApart()
}

func (f *Fabric) tellNamesakesApart() {
	byName := make(map[string][]*Node, len(f.Nodes))
	for _, n := range f.Nodes {
		n.sharedName, n.guidDigits = "", 0
		name := n.plainName()
		byName[name] = append(byName[name], n)
	}
	for name, namesakes := range byName {
		if len(namesakes) == 1 {
			continue
		}
		digits := fewestGUIDDigits
		for digits < allGUIDDigits && !differInLast(namesakes, digits) {
			digits += 2
		}
		for _, n := range namesakes {
			n.sharedName, n.guidDigits = name, digits
		}
	}
}

// differInLast reports whether so many hexadecimal digits tell the nodes' GUIDs apart.
func differInLast(nodes []*Node, digits int) bool {
	seen := make(map[mad.GUID]bool, len(nodes))
	for _, n := range nodes {
		seen[n.GUID&(1<<(4*digits)-1)] = true
	}
	return len(seen) == len(nodes)
}

// Label returns the front panel's name for p where that is not its number, and
// else "". On a Quantum-2 it is ASIC, cage and port, as in "1/18/1". A switch
// that is set up for split cables adds the half: "1/18/1/2", or "18/2" on a Quantum.
// On a Q3400 it is cage and port, as in "sw72p1".
// A model whose panel is not known gets no label.
func (p *Port) Label() string {
	n := p.Node
	switch {
	case n.Type != smp.Switch || p.OwnLabel == strconv.Itoa(int(p.Number)):
		return ""
	case p.OwnLabel != "":
		return p.OwnLabel
	}
	// A director's chips are not wired to its panel in the order of their ports.
	if _, place, _ := splitManaged(n.Description); strings.Contains(place, "/") {
		return ""
	}
	return n.Device.PanelLabel(n.NumPorts, p.Number)
}

// String returns "leaf01 port 3", or with a label "leaf01 port 35 (1/18/1)".
func (p *Port) String() string { return p.Node.DisplayName() + " " + p.Place() }

// Place returns "port 3", or with a label "port 35 (1/18/1)".
func (p *Port) Place() string {
	if label := p.Label(); label != "" {
		return fmt.Sprintf("port %d (%s)", p.Number, label)
	}
	return fmt.Sprintf("port %d", p.Number)
}

// nodeName names a node that f may lack.
func (f *Fabric) nodeName(guid mad.GUID) string {
	if n := f.Node(guid); n != nil {
		return n.DisplayName()
	}
	return guid.String()
}

// portPlace is "port 35 (1/18/1)" for a port that f may lack.
func (f *Fabric) portPlace(id PortID) string {
	if p := f.Port(id); p != nil {
		return p.Place()
	}
	return fmt.Sprintf("port %d", id.Port)
}

func (f *Fabric) portName(id PortID) string { return f.nodeName(id.Node) + " " + f.portPlace(id) }
