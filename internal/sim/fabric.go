// Package sim is a fabric that answers whole MADs, so that everything above
// the transport runs unchanged. It is as strict as the kernel and real devices
// are said to be. It shares its layouts with the code it serves, so it proves
// logic, never the wire format.
package sim

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
)

// A Fabric simulates Graph. Set it up before opening it, or within Change.
type Fabric struct {
	Graph  *discover.Fabric
	Local  []*discover.Port // the simulated host's ports: each plane, on each subnet
	Faults Faults
	MinHop bool // the tables take shortest paths, which may have a credit loop

	// Observe, if set, sees each request before it is served, and the node it
	// reached (nil if none). It runs with the fabric locked.
	Observe func(n *discover.Node, to mad.Address, request mad.Packet)

	mu     sync.Mutex // guards the fabric, Graph included
	nodes  map[*discover.Node]*Node
	ports  map[*discover.Port]*Port
	routes map[*discover.Port]*routes // by local port; emptied on any change
	losses map[*discover.Port]float64 // of the few ports that lose any; nil after any change
	engine *engine                    // nil after any change
	random *rand.Rand
	born   time.Time
}

// Faults strike any MAD, each with its probability.
type Faults struct {
	Seed      uint64        `yaml:"seed"`
	Latency   time.Duration `yaml:"latency"` // a node's time for one MAD
	Jitter    time.Duration `yaml:"jitter"`  // at most this is added, which reorders replies
	Drop      float64       `yaml:"drop"`    // half requests, half replies
	Busy      float64       `yaml:"busy"`
	Duplicate float64       `yaml:"duplicate"`
	Truncate  float64       `yaml:"truncate"`
	Garble    float64       `yaml:"garble"`
}

// A Node is how one node behaves.
type Node struct {
	Managed `yaml:",inline"`

	GUID         mad.GUID         `yaml:"guid"` // what it claims
	DeadSMA      bool             `yaml:"dead_sma"`
	DeadPMA      bool             `yaml:"dead_pma"`
	Silent       []mad.AttrID     `yaml:"silent"`       // SMP attributes that it ignores
	SilentPort0  bool             `yaml:"silent_port0"` // it ignores PortInfo of port 0
	Capabilities pma.Capabilities `yaml:"pma_capabilities"`
	SumOmits     []pma.Counter    `yaml:"sum_omits"` // left out of the all-ports sum
	IgnoreClear  bool             `yaml:"ignore_clear"`
	RefuseClear  bool             `yaml:"refuse_clear"`
	LoseClearAck bool             `yaml:"lose_clear_ack"`
	NoDetails    bool             `yaml:"no_details"`
	Withholds    bool             `yaml:"withholds_speeds"` // unless asked with modifier bit 31
	MKey         mad.Key          `yaml:"m_key"`
	VSKey        mad.Key          `yaml:"vs_key"`
	RedirectQP   uint32           `yaml:"redirect_qp"`
	Firmware     mlx.Version      `yaml:"firmware"`
	PSID         string           `yaml:"psid"`
	Registers    Registers        `yaml:"registers"`
	Chassis      Chassis          `yaml:"chassis"`

	free time.Time // when its agent has served all that it holds
}

// A Port is one port's counters, and how its cable behaves.
type Port struct {
	Counters map[pma.Counter]uint64  `yaml:"counters"` // true counts; narrow fields stick
	Wide     map[pma.Counter]uint64  `yaml:"wide"`     // 64-bit values that differ from them
	Growth   map[pma.Counter]float64 `yaml:"growth"`   // per second
	Load     float64                 `yaml:"load"`     // share of the link's rate in use
	Loss     float64                 `yaml:"loss"`     // of MADs that cross the cable
	PHY      *PHY                    `yaml:"phy"`
	PKeys    []smp.PKey              `yaml:"pkeys"`
	// These are what PortInfo says, where that is not the usual.
	MTU        smp.MTU        `yaml:"mtu_code"`
	VLs        smp.VLs        `yaml:"vls_code"`
	Prefix     mad.GUID       `yaml:"prefix"`
	Violations smp.Violations `yaml:"violations"`

	cleared [2]map[pma.Counter]uint64 // count at the last clear, narrow and wide
}

// New returns a healthy simulation of g, which it takes over and completes
// with what a topology file does not say. If g has no LID at all, it gets them.
// Parts of g that no switch joins are subnets, each with a manager of its own.
func New(g *discover.Fabric) (*Fabric, error) {
	f := &Fabric{Graph: g, nodes: map[*discover.Node]*Node{}, ports: map[*discover.Port]*Port{}, born: time.Now()}
	for _, n := range g.Nodes {
		addMissingPlanes(n)
		first := mad.PortNum(1)
		if n.Type == smp.Switch {
			first = 0
		}
		for number := int(first); number <= int(n.NumPorts); number++ {
			if len(f.ports) == discover.MaxPorts {
				return nil, discover.ErrTooLarge
			}
			f.ports[completePort(n.AddPort(mad.PortNum(number)))] = &Port{}
		}
		f.nodes[n] = defaultNode(n)
	}
	local := g.Start
	for p := range g.Ports() {
		if local == nil && p.Node.IsHost() && p.Peer != nil {
			local = p
		}
	}
	if len(g.Nodes) == 0 {
		return nil, errors.New("the fabric has no node")
	}
	local = cmp.Or(local, g.Nodes[0].Ports[0])
	f.Local = planesOf(local)
	f.configure(local)
	return f, nil
}

func completePort(p *discover.Port) *discover.Port {
	n := p.Node
	if n.Type == smp.Switch {
		p.GUID = cmp.Or(n.Ports[0].GUID, n.GUID)
	}
	p.GUID = cmp.Or(p.GUID, n.GUID+mad.GUID(p.Number))
	switch {
	case p.Number == 0:
		p.Link = LinkAt(smp.Rate{Width: 4, Speed: smp.SDR})
	case p.Peer == nil:
		p.Link = smp.Link{State: smp.Down, Phys: smp.Polling}
	default:
		p.Link = LinkAt(p.Rate)
	}
	return p
}

// LinkAt returns an Active link at r, for which r is the best that is enabled.
func LinkAt(r smp.Rate) smp.Link {
	speeds := r.Speed.Set()<<1 - 1
	if r.Speed != smp.FDR10 {
		speeds &^= smp.FDR10.Set()
	}
	if r.Speed == 0 {
		speeds = 0
	}
	widths := smp.Width(1).Set() | r.Width.Set()
	return smp.Link{
		State: smp.Active, Phys: smp.LinkUp, Rate: r, MTU: 5, VLs: 4,
		WidthsEnabled: widths, WidthsSupported: widths, SpeedsEnabled: speeds, SpeedsSupported: speeds,
	}
}

func fastest(n *discover.Node) (best smp.Speed) {
	for _, p := range n.Ports {
		best = max(best, p.Speed)
	}
	return best
}

// defaultNode gives n the masks that real nodes of its kind and age have shown.
func defaultNode(n *discover.Node) *Node {
	b := &Node{GUID: n.GUID, Capabilities: pma.CapExtended | pma.CapXmitWait, Firmware: mlx.Version{20, 39, 1002}, PSID: "MT_0000000223"}
	if n.Type == smp.Switch {
		b.Capabilities |= pma.CapAllPortSelect
		b.Firmware, b.PSID = mlx.Version{27, 2012, 1010}, "MT_0000000063"
	}
	if fastest(n) >= smp.EDR {
		b.Capabilities |= pma.CapRSFEC | pma.CapWideErrors
	}
	return b
}

// Node returns n's behaviour.
func (f *Fabric) Node(n *discover.Node) *Node { return f.nodes[n] }

// Port returns p's behaviour.
func (f *Fabric) Port(p *discover.Port) *Port { return f.ports[p] }

// Change runs edit while no request is being served.
func (f *Fabric) Change(edit func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	edit()
	f.routes, f.losses, f.engine = nil, nil, nil
}

// Unplug takes the cable out of p and its peer.
func Unplug(p *discover.Port) {
	for _, end := range []*discover.Port{p, p.Peer} {
		if end != nil {
			end.Peer, end.Link = nil, smp.Link{State: smp.Down, Phys: smp.Polling}
		}
	}
}

// Plug cables a to b, after unplugging both.
func Plug(a, b *discover.Port, r smp.Rate) {
	Unplug(a)
	Unplug(b)
	a.Peer, a.Link, b.Peer, b.Link = b, LinkAt(r), a, LinkAt(r)
}

// Unmanage returns the fabric to its state before any subnet manager ran.
func (f *Fabric) Unmanage() {
	for p := range f.Graph.Ports() {
		p.LID, p.SMLID, p.State = 0, 0, min(p.State, smp.Initialize)
		p.Capabilities &^= smp.CapIsSM
	}
}

func (f *Fabric) chance(p float64) bool { return p > 0 && f.rand().Float64() < p }

func (f *Fabric) rand() *rand.Rand {
	if f.random == nil {
		f.random = rand.New(rand.NewPCG(f.Faults.Seed, 0))
	}
	return f.random
}
