package sim

import (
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
}

// Graph builds the tree.
func (t FatTree) Graph() (*discover.Fabric, error) {
	radix := max(40, t.Hosts+t.Uplinks, (t.Leaves*t.Uplinks+t.Spines-1)/max(t.Spines, 1))
	if t.Leaves < 1 || t.Leaves > 254 || min(t.Hosts, t.Uplinks, t.Spines) < 0 || max(t.Spines, t.Hosts, t.Uplinks, radix) > 252 || t.Spines == 0 && t.Uplinks > 0 {
		return nil, errors.New("fattree: want 1 to 254 leaves, spines for the uplinks, and at most 252 ports on a switch")
	}
	var nodes []*discover.Node
	add := func(kind smp.NodeType, guid mad.GUID, device uint16, ports int, format string, args ...any) *discover.Node {
		n := &discover.Node{
			GUID: guid, SystemGUID: guid, Type: kind, Device: smp.Device{Vendor: 0x2c9, ID: device},
			NumPorts: mad.PortNum(ports), Description: fmt.Sprintf(format, args...), EnhancedPort0: kind == smp.Switch,
		}
		nodes = append(nodes, n)
		return n
	}
	cable := func(a *discover.Node, aPort int, b *discover.Node, bPort int) {
		Plug(a.AddPort(mad.PortNum(aPort)), b.AddPort(mad.PortNum(bPort)), smp.Rate{Width: 4, Speed: t.Speed})
	}
	const switches, adapters mad.GUID = 0xb8cef60300000000, 0x0c42a10300000000
	var spines []*discover.Node
	for i := 1; i <= t.Spines; i++ {
		spines = append(spines, add(smp.Switch, switches+0x10000+mad.GUID(i<<4), 0xd2f0, radix, "spine%02d", i))
	}
	for i := range t.Leaves {
		leaf := add(smp.Switch, switches+mad.GUID((i+1)<<4), 0xd2f0, radix, "leaf%02d", i+1)
		for port := 1; port <= t.Hosts; port++ {
			host := i*t.Hosts + port
			cable(leaf, port, add(smp.CA, adapters+mad.GUID(host<<4), 0x101b, 1, "node%03d mlx5_0", host), 1)
		}
		for up := range t.Uplinks {
			dealt := i*t.Uplinks + up
			cable(leaf, t.Hosts+1+up, spines[dealt%t.Spines], 1+dealt/t.Spines)
		}
		if t.Sharp {
			leaf.NumPorts++
			cable(leaf, radix+1, add(smp.CA, leaf.GUID+8, 0xcf09, 1, "Mellanox Technologies Aggregation Node"), 1)
		}
	}
	return discover.NewFabric(nodes), nil
}
