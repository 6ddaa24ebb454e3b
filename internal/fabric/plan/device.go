package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/internal/base/lazy"
	"github.com/ibsweep/ibsweep/internal/fabric/identity"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// A binder works out what a plan's words stand for in one fabric.
type binder struct {
	fabric  *discover.Fabric
	index   *target.Index
	panels  panels
	devices []*device // in the order of their first mention
	byKey   map[deviceKey]*device
	rows    []*row
	taken   map[*discover.Node]bool // nodes that the plan names
	notes   []string
}

type deviceKey struct {
	guid mad.GUID
	name string // in lower case, if there is no GUID
}

// A device is a switch or a host of the plan.
type device struct {
	name string
	guid mad.GUID
	ends []*end

	nodes     []*discover.Node // a switch's chips or a host's adapters; none if it was not found
	namesakes []*discover.Node // if the name fits several devices
	displaced bool             // its nodes have its cables, but another bears its name
}

func (d *device) isSwitch() bool { return len(d.nodes) > 0 && d.nodes[0].Type != smp.CA }
func (d *device) isHost() bool   { return len(d.nodes) > 0 && d.nodes[0].Type == smp.CA }

type row struct {
	*Cable
	ends [2]end
}

// An end is one end of a row, and what it was found to be.
type end struct {
	End
	device *device
	far    *end

	sites   []site // one for each plane; none if the device or the adapter is absent
	problem string // why the row cannot be used
}

// A site is a port of a node of the fabric, which the graph may not list.
type site struct {
	node   *discover.Node
	number mad.PortNum
}

// peer returns the port that is really cabled to s, or nil.
func (s site) peer() *discover.Port {
	if p := s.node.Port(s.number); p != nil {
		return p.Peer
	}
	return nil
}

func (s site) leadsTo(other site) bool {
	peer := s.peer()
	return peer != nil && peer.Node == other.node && peer.Number == other.number
}

// occupant returns the port that is cabled where e should be, or nil.
func (e *end) occupant() *discover.Port {
	for _, s := range e.far.sites {
		if peer := s.peer(); peer != nil {
			return peer
		}
	}
	return nil
}

func newBinder(p *Plan, f *discover.Fabric) *binder {
	b := &binder{fabric: f, index: target.NewIndex(f), panels: panels{}, byKey: map[deviceKey]*device{}, taken: map[*discover.Node]bool{}}
	for i := range p.Cables {
		r := &row{Cable: &p.Cables[i]}
		r.ends[0] = end{End: withAdapterAsPort(r.From), far: &r.ends[1]}
		r.ends[1] = end{End: withAdapterAsPort(r.To), far: &r.ends[0]}
		b.enrol(&r.ends[0])
		b.enrol(&r.ends[1])
		b.rows = append(b.rows, r)
	}
	return b
}

// withAdapterAsPort makes "gpu01 mlx5_0" a port of gpu01, so that a host is one device.
func withAdapterAsPort(e End) End {
	e.Port = e.port()
	at := strings.IndexAny(e.Device, " :")
	if at <= 0 || e.GUID != 0 {
		return e
	}
	host, adapter := e.Device[:at], e.Device[at+1:]
	port := parseHostPort(e.Port)
	if port.adapter != "" || strings.Contains(adapter, " ") || !adapterNameForm().MatchString(strings.ToLower(adapter)) {
		return e
	}
	if port.number > 1 {
		adapter += "/" + e.Port
	}
	e.Device, e.Port = host, adapter
	return e
}

func (b *binder) enrol(e *end) {
	key := deviceKey{guid: e.GUID}
	if e.GUID == 0 {
		key.name = strings.ToLower(e.Device)
	}
	if b.byKey[key] == nil {
		b.byKey[key] = &device{name: e.Device, guid: e.GUID}
		b.devices = append(b.devices, b.byKey[key])
	}
	e.device = b.byKey[key]
	e.device.ends = append(e.device.ends, e)
}

// findDevices goes by GUID where the plan has one that is there, and else by name.
func (b *binder) findDevices() {
	byGUID := map[*discover.Node]bool{}
	for _, d := range b.devices {
		if d.guid != 0 {
			b.assign(d, b.named(d.guid.String()))
			for _, n := range d.nodes {
				byGUID[n] = true
			}
		}
	}
	for _, d := range b.devices {
		if d.nodes != nil {
			continue
		}
		nodes := b.named(d.name)
		switch {
		case d.guid != 0 && len(nodes) > 0 && identity.FactoryNamed(nodes[0]):
			// Its GUID is gone, and its name says nothing.
		case d.guid != 0 && slices.ContainsFunc(nodes, func(n *discover.Node) bool { return byGUID[n] }):
		case areOneDevice(nodes):
			b.assign(d, nodes)
		default:
			d.namesakes = nodes
		}
	}
}

func (b *binder) assign(d *device, nodes []*discover.Node) {
	d.nodes, d.namesakes = nodes, nil
	for _, n := range nodes {
		b.taken[n] = true
	}
}

// A cell names one device, so what would stand for many as a target names none.
var wildcardOrRange = lazy.Regexp(`[*?]|\[[\d,]*\d[-,]\d`)

// named returns the nodes that answer to a name or GUID, as they do to a target.
func (b *binder) named(name string) (nodes []*discover.Node) {
	if wildcardOrRange().MatchString(name) {
		return nil
	}
	terms, err := b.index.Find(name)
	if err != nil || len(terms) != 1 || terms[0].HasPort {
		return nil
	}
	for _, m := range terms[0].Matches {
		nodes = append(nodes, m.Node)
	}
	nodes = slices.Compact(nodes)
	// A switch may have a router inside that bears its name.
	if slices.ContainsFunc(nodes, func(n *discover.Node) bool { return n.Type == smp.Switch }) {
		nodes = slices.DeleteFunc(nodes, func(n *discover.Node) bool { return n.Type == smp.Router })
	}
	slices.SortStableFunc(nodes, func(a, b *discover.Node) int { return cmp.Compare(partName(a), partName(b)) })
	return nodes
}

// areOneDevice reports whether nodes, sorted by partName, are the adapters of one
// host or the chips of one switch.
func areOneDevice(nodes []*discover.Node) bool {
	for i := 1; i < len(nodes); i++ {
		if nodes[i].IsASIC() && nodes[i].SystemGUID == nodes[0].SystemGUID {
			continue
		}
		before := partName(nodes[i-1])
		if nodes[i].Type != nodes[0].Type || before == "" || before == partName(nodes[i]) {
			return false
		}
	}
	return true
}

// partName tells n from the rest of its device: "mlx5_0", or a chip's "L16/U2".
func partName(n *discover.Node) string {
	if n.Type == smp.CA {
		return strings.ToLower(identity.Adapter(n))
	}
	if !strings.HasPrefix(n.Description, "MF0;") {
		return ""
	}
	_, chip, _ := strings.Cut(n.Description, "/")
	return strings.TrimSpace(chip)
}
