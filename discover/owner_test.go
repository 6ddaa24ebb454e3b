package discover_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/sim"
	"github.com/ibsweep/ibsweep/internal/wire/keys"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// A keyed fabric is a host, two switches and two more hosts, each with its own key.
type keyed struct {
	*sim.Fabric
	dir       string
	lastPorts [2]*discover.Port // of the second switch, with the hosts
	strays    int               // keys that reached another node than their owner
}

func keyOf(n *discover.Node) mad.Key { return mad.Key(n.GUID) ^ 0xabc0000 }

func newKeyed(t *testing.T, locked bool) *keyed {
	b := chain(2, hdr)
	k := &keyed{dir: t.TempDir(), lastPorts: [2]*discover.Port{b[2].AddPort(2), b[2].AddPort(3)}}
	for _, p := range k.lastPorts {
		sim.Plug(p, b.add(smp.CA, 1).AddPort(1), hdr)
	}
	k.Fabric = b.simulate()
	k.Observe = func(n *discover.Node, _ mad.Address, request mad.Packet) {
		if key := mad.Key(binary.BigEndian.Uint64(request[24:])); key != 0 && key != keyOf(n) {
			k.strays++
		}
	}
	var lines strings.Builder
	for _, n := range k.Graph.Nodes {
		fmt.Fprintf(&lines, "%v %#x\n\n", n.Ports[0].GUID, uint64(keyOf(n)))
		if locked {
			k.Node(n).MKey = keyOf(n)
		}
	}
	k.write(t, "guid2mkey", lines.String())
	return k
}

func (k *keyed) write(t *testing.T, name, text string) {
	if err := os.WriteFile(filepath.Join(k.dir, name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func (k *keyed) writeNeighbors(t *testing.T) {
	var lines strings.Builder
	for p := range k.Graph.Ports() {
		if p.Peer != nil {
			fmt.Fprintf(&lines, "%v:%d %v:%d\n\n", p.GUID, p.Number, p.Peer.GUID, p.Peer.Number)
		}
	}
	k.write(t, "neighbors", lines.String())
}

func (k *keyed) walk(t *testing.T, believed ...*discover.Fabric) (*discover.Fabric, *mad.Client) {
	ring := must(keys.Load(filepath.Join(k.dir, "guid2mkey"), ""))
	c := mad.NewClient(k.Open(k.Local[0]), mad.Options{Keys: ring, LocalGUID: k.Local[0].GUID})
	t.Cleanup(func() { _ = c.Close() })
	return must(discover.Walk(t.Context(), c, discover.Options{Believed: believed})), c
}

func (k *keyed) swapHosts() {
	first, second := k.lastPorts[0].Peer, k.lastPorts[1].Peer
	k.Change(func() {
		sim.Plug(k.lastPorts[0], second, hdr)
		sim.Plug(k.lastPorts[1], first, hdr)
	})
}

func TestKeyGoesOnlyToItsOwner(t *testing.T) {
	for name, walk := range map[string]func(*testing.T) (*keyed, *discover.Fabric, *mad.Client){
		"by the cabling": func(t *testing.T) (*keyed, *discover.Fabric, *mad.Client) {
			k := newKeyed(t, true)
			f, c := k.walk(t, nil, newKeyed(t, true).Graph)
			return k, f, c
		},
		"by the neighbors": func(t *testing.T) (*keyed, *discover.Fabric, *mad.Client) {
			k := newKeyed(t, true)
			k.swapHosts()
			k.writeNeighbors(t)
			f, c := k.walk(t, newKeyed(t, true).Graph)
			return k, f, c
		},
		"at a lower protection level": func(t *testing.T) (*keyed, *discover.Fabric, *mad.Client) {
			k := newKeyed(t, false)
			f, c := k.walk(t)
			return k, f, c
		},
	} {
		run(t, name, func(t *testing.T) {
			k, f, c := walk(t)
			checkWhole(t, k.Fabric, f)
			for p := range f.Ports() {
				directed, _ := p.Route()
				for _, to := range []mad.Route{directed, {LID: p.LID}} {
					if _, err := smp.GetNodeInfo(t.Context(), c, to); err != nil {
						t.Errorf("%v: %v", p, err)
					}
				}
			}
			if k.strays != 0 {
				t.Errorf("%d keys went astray", k.strays)
			}
		})
	}
}

func TestWhatStaysLocked(t *testing.T) {
	run(t, "no key is guessed", func(t *testing.T) {
		k := newKeyed(t, true)
		f, _ := k.walk(t)
		if len(f.Nodes) != 1 || len(f.Gaps) != 1 || !strings.Contains(gaps(f), "M_Key") || k.strays != 0 {
			t.Errorf("%d nodes, %d keys astray, and gaps: %s", len(f.Nodes), k.strays, gaps(f))
		}
	})
	run(t, "cables were moved", func(t *testing.T) {
		k := newKeyed(t, true)
		k.swapHosts()
		f, _ := k.walk(t, newKeyed(t, true).Graph)
		if len(f.Nodes) != 3 || strings.Count(gaps(f), "M_Key") != 2 {
			t.Errorf("%d nodes, and gaps: %s", len(f.Nodes), gaps(f))
		}
	})
	run(t, "the cabling is right where the neighbors are stale", func(t *testing.T) {
		k := newKeyed(t, true)
		k.writeNeighbors(t)
		k.swapHosts()
		f, _ := k.walk(t, k.Graph)
		checkWhole(t, k.Fabric, f)
	})
}
