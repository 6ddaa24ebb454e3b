package sim

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// A FatTree describes a two-level tree of node001..., leaf01... and spine01....
// A leaf has its hosts on the low ports and its uplinks after them.
type FatTree struct {
	Leaves  int       `yaml:"leaves"`
	Spines  int       `yaml:"spines"`
	Hosts   int       `yaml:"hosts"`   // on each leaf
	Uplinks int       `yaml:"uplinks"` // of each leaf
	Speed   smp.Speed `yaml:"speed"`
	Sharp   bool      `yaml:"sharp"` // leaves have an aggregation node

	// Subnets repeats the tree. The second has b-leaf01... and each host's mlx5_1, and so on.
	Subnets int `yaml:"subnets"`

	// Planes, if 2 or 4, makes each switch so many Quantum-3 ASICs in a ring, and each cable so many links.
	Planes int `yaml:"planes"`
}

const (
	firstSwitch  mad.GUID = 0xb8cef60300000000
	firstAdapter mad.GUID = 0x0c42a10300000000

	quantum3Panel = 144
	quantum3Ports = 149
)

// Graph builds the tree.
func (t FatTree) Graph() (*discover.Fabric, error) {
	leafRadix := max(40, t.Hosts+t.Uplinks)
	radix := max(leafRadix, (t.Leaves*t.Uplinks+t.Spines-1)/max(t.Spines, 1))
	t.Planes = cmp.Or(t.Planes, 1)
	switch {
	case t.Leaves < 1 || t.Leaves > 254 || min(t.Hosts, t.Uplinks, t.Spines) < 0 || max(t.Spines, t.Hosts, t.Uplinks, radix) > 252 || t.Spines == 0 && t.Uplinks > 0:
		return nil, errors.New("fattree: want 1 to 254 leaves, spines for the uplinks, and at most 252 ports on a switch")
	case t.Subnets < 0 || t.Subnets > 26:
		return nil, errors.New("fattree: want at most 26 subnets")
	case t.Planes != 1 && (t.Planes != 2 && t.Planes != 4 || radix > quantum3Panel):
		return nil, errors.New("fattree: want 2 or 4 planes, and then at most 144 ports on a switch")
	}
	b := treeBuilder{FatTree: t, leafRadix: leafRadix, spineRadix: radix}
	for subnet := range max(t.Subnets, 1) {
		b.subnet = subnet
		b.addTree()
	}
	if b.err != nil {
		return nil, b.err
	}
	return b.graph.Fabric()
}

// A treeBuilder keeps its first error, and adds nothing after it.
type treeBuilder struct {
	FatTree
	graph      discover.Builder
	leafRadix  int
	spineRadix int
	subnet     int
	err        error
}

func (b *treeBuilder) addTree() {
	var spines [][]*discover.Node
	for i := 1; i <= b.Spines; i++ {
		spines = append(spines, b.addSwitch(firstSwitch+0x10000+mad.GUID(i<<4), fmt.Sprintf("spine%02d", i), b.spineRadix, false))
	}
	rate := smp.Rate{Width: smp.Width(4 / b.Planes), Speed: b.Speed}
	for i := 0; i < b.Leaves && b.err == nil; i++ {
		leaf := b.addSwitch(firstSwitch+mad.GUID((i+1)<<4), fmt.Sprintf("leaf%02d", i+1), b.leafRadix, b.Sharp)
		for port := 1; port <= b.Hosts; port++ {
			adapter := b.addAdapter(i*b.Hosts + port)
			for plane, asic := range leaf {
				b.link(asic, port, adapter, plane+1, rate)
			}
		}
		for up := range b.Uplinks {
			dealt := i*b.Uplinks + up
			for plane, asic := range leaf {
				b.link(asic, b.Hosts+1+up, spines[dealt%b.Spines][plane], 1+dealt/b.Spines, rate)
			}
		}
	}
}

// addSwitch returns the switch's ASICs, one for each plane.
func (b *treeBuilder) addSwitch(guid mad.GUID, name string, radix int, sharp bool) []*discover.Node {
	if b.subnet > 0 {
		name = fmt.Sprintf("%c-%s", 'a'+b.subnet, name)
	}
	like := discover.Node{SystemGUID: guid, Type: smp.Switch, Device: mellanox(0xd2f0), NumPorts: mad.PortNum(radix), Description: name, EnhancedPort0: true}
	if sharp {
		like.NumPorts++
	}
	asics := make([]*discover.Node, b.Planes)
	for plane := range asics {
		like.GUID = guid
		if b.Planes > 1 {
			like.GUID = guid + mad.GUID(plane+1)
			like.Device, like.NumPorts = mellanox(0xd2f4), quantum3Ports
			like.Description = fmt.Sprintf("MF0;%s:Q3400_RA/U%d", name, plane+1)
		}
		asics[plane] = b.add(like)
		if sharp {
			engine := b.add(discover.Node{
				GUID: like.GUID + 8, SystemGUID: like.GUID + 8, Type: smp.CA, Device: mellanox(0xcf09), NumPorts: 1,
				Description: "Mellanox Technologies Aggregation Node",
			})
			b.link(asics[plane], int(like.NumPorts), engine, 1, smp.Rate{Width: 4, Speed: b.Speed})
		}
	}
	if b.Planes > 1 {
		for plane, asic := range asics {
			b.link(asic, quantum3Panel+1, asics[(plane+1)%b.Planes], quantum3Panel+2, smp.Rate{Width: 1, Speed: b.Speed})
		}
	}
	return asics
}

func (b *treeBuilder) addAdapter(host int) *discover.Node {
	guid := firstAdapter + mad.GUID(host<<4)
	like := discover.Node{
		GUID: guid, SystemGUID: guid, Type: smp.CA, Device: mellanox(0x101b), NumPorts: mad.PortNum(b.Planes),
		Description: fmt.Sprintf("node%03d mlx5_%d", host, b.subnet),
	}
	if b.Planes > 1 {
		like.Device = mellanox(0x1023)
	}
	return b.add(like)
}

func mellanox(id uint16) smp.Device { return smp.Device{Vendor: 0x2c9, ID: id} }

// add moves the node's GUIDs into the range of the subnet that is being built.
func (b *treeBuilder) add(like discover.Node) *discover.Node {
	if b.err != nil {
		return nil
	}
	offset := mad.GUID(b.subnet) << 24
	like.GUID += offset
	like.SystemGUID += offset
	n, err := b.graph.AddNode(like)
	b.err = err
	return n
}

func (b *treeBuilder) link(from *discover.Node, fromPort int, to *discover.Node, toPort int, rate smp.Rate) {
	if b.err != nil {
		return
	}
	near, nearErr := b.graph.AddPort(from, mad.PortNum(fromPort))
	far, farErr := b.graph.AddPort(to, mad.PortNum(toPort))
	b.err = cmp.Or(nearErr, farErr)
	if b.err != nil {
		return
	}
	if b.Planes > 1 && to.IsHost() {
		far.GUID = to.GUID
	}
	Plug(near, far, rate)
}
