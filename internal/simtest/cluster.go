package simtest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/topofile"
	"github.com/ibsweep/ibsweep/internal/sim"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// RailOptimised returns the graph of an NDR cluster of units with eight hosts and
// four leaves each. Rail R of gpuNNN, mlx5_R, is on leaf R+1 of its unit. From port
// 33 a leaf has two cables to each of four spines, so there can be eight units.
func RailOptimised(units int) *discover.Fabric {
	const rails, hosts, spineCount = 4, 8, 4
	var nodes []*discover.Node
	add := func(kind smp.NodeType, ports mad.PortNum, device uint16, description string) *discover.Node {
		guid := mad.GUID(0x0002c90300000000 + 0x40*(len(nodes)+1))
		n := &discover.Node{GUID: guid, SystemGUID: guid, Type: kind, NumPorts: ports, Device: smp.Device{Vendor: 0x2c9, ID: device}, Description: description}
		nodes = append(nodes, n)
		return n
	}
	addSwitch := func(name string, number int) *discover.Node {
		return add(smp.Switch, 64, 0xd2f2, fmt.Sprintf("MF0;%s%02d:MQM9700/U1", name, number))
	}
	link := func(a *discover.Node, aPort int, b *discover.Node, bPort int) {
		sim.Plug(a.AddPort(mad.PortNum(aPort)), b.AddPort(mad.PortNum(bPort)), smp.Rate{Width: 4, Speed: smp.NDR})
	}
	var spines []*discover.Node
	for i := range spineCount {
		spines = append(spines, addSwitch("spine", i+1))
	}
	for i := range units * rails {
		leaf := addSwitch("leaf", i+1)
		for h := range hosts {
			link(leaf, h+1, add(smp.CA, 1, 0x1021, fmt.Sprintf("gpu%03d mlx5_%d", i/rails*hosts+h+1, i%rails)), 1)
		}
		for up := range 2 * spineCount {
			link(leaf, 33+up, spines[up/2], 2*i+up%2+1)
		}
	}
	return discover.NewFabric(nodes)
}

// Rails returns the lab of two units of [RailOptimised]. Each edit is a scenario's.
func Rails(t testing.TB, edits ...string) *Lab {
	t.Helper()
	var text strings.Builder
	path := filepath.Join(t.TempDir(), "rails.topo")
	if err := topofile.Write(&text, RailOptimised(2)); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	return New(t, fmt.Sprintf("topology: %q\nhost: 'gpu001:mlx5_0'\nedits: [%s]", path, strings.Trim(strings.Join(edits, ","), ", ")))
}
