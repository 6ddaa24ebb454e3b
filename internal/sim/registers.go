package sim

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/wire/prm"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/smp"
)

// Registers says how a node takes register requests. The zero value answers them.
type Registers string

// The ways in which a node can differ.
const (
	NoRegisters      Registers = "none"    // it does not offer them
	RefusesRegisters Registers = "refused" // it offers them, and has none
	SilentRegisters  Registers = "silent"
	SilentModules    Registers = "silent_modules"
	NoLaneMap        Registers = "no_lane_map"
	RefusesIBNumbers Registers = "refuses_ib_numbers"
	IgnoresIBNumbers Registers = "ignores_ib_numbers" // it takes them for the chip's own
)

// UnmarshalText implements [encoding.TextUnmarshaler].
func (r *Registers) UnmarshalText(text []byte) error {
	*r = Registers(text)
	known := []Registers{"", NoRegisters, RefusesRegisters, SilentRegisters, SilentModules, NoLaneMap, RefusesIBNumbers, IgnoresIBNumbers}
	if !slices.Contains(known, *r) {
		return fmt.Errorf("registers: want one of %v", known[1:])
	}
	return nil
}

// PHY is how one cable end differs from a healthy one. Lanes are the link's.
type PHY struct {
	Age   *time.Duration `yaml:"age"`   // since the last clear, at the start; a day if not given
	Clock float64        `yaml:"clock"` // how many times faster than real time it ages

	RawBER          float64         `yaml:"raw_ber"`
	LaneBER         map[int]float64 `yaml:"lane_ber"`
	EffectiveBER    float64         `yaml:"effective_ber"`
	SymbolBER       float64         `yaml:"symbol_ber"`
	EffectiveErrors uint64          `yaml:"effective_errors"` // beside those that the rate makes
	SymbolErrors    uint64          `yaml:"symbol_errors"`

	Cable       mlx.ModuleKind  `yaml:"cable"` // at both ends, and also in a port without a link
	Part        string          `yaml:"part"`
	Serial      string          `yaml:"serial"`
	Temperature float64         `yaml:"temperature"`
	Voltage     float64         `yaml:"voltage"`
	RxPower     map[int]float64 `yaml:"rx_power"` // dBm
	TxPower     map[int]float64 `yaml:"tx_power"`
	Bias        map[int]float64 `yaml:"bias"` // mA

	Status       mlx.LinkStatus `yaml:"status"`
	Message      string         `yaml:"message"`
	Blame        mlx.Blame      `yaml:"down_blame"`
	Reason       mlx.DownReason `yaml:"down_reason"`
	RemoteReason mlx.DownReason `yaml:"remote_reason"`
}

// serveMellanox answers the vendor class. Nodes from before EDR have no registers.
func (f *Fabric) serveMellanox(arrival *discover.Port, request mad.Packet, data []byte) (status mad.Status, answered bool) {
	n := arrival.Node
	// The vendor class has its key where an SMP has.
	if key := f.nodes[n].VSKey; key != 0 && mad.Key(fMKey.Get(request)) != key {
		return 0, false
	}
	behaviour := f.nodes[n].Registers
	offers := behaviour != NoRegisters && fastest(n) >= smp.EDR && n.Device.IsMellanox() && !n.Device.IsAggregationNode()
	if request.Attr() != prm.Attr || request.Method() != mad.Get || !offers {
		status = f.serveVendor(n, request, data)
		if status == 0 && offers && request.Attr() == mlx.AttrGeneralInfo {
			prm.Offered.Set(data, 1)
		}
		return status, true
	}
	page := pageOf(request)
	switch {
	case behaviour == SilentRegisters, behaviour == SilentModules && page == prm.Module:
		return 0, false
	case page == nil, behaviour == RefusesRegisters, behaviour == NoLaneMap && page == prm.LaneMap:
		return prm.StatusNoRegister, true
	}
	copy(data, request.Data())
	r := page.In(data)
	if f.nodes[n].Chassis.fill(r) {
		return 0, true
	}
	p := portOf(n, r, behaviour)
	if p == nil {
		return mad.StatusBadValue, true
	}
	f.endAt(p).fill(r)
	return 0, true
}

func pageOf(request mad.Packet) *prm.Page {
	for _, page := range prm.Pages {
		if page.ID == request.Modifier() && (page.Selector == "" || page.In(request.Data()).Get(page.Selector) == page.Number) {
			return page
		}
	}
	return nil
}

// portOf returns the port that a register names. A switch's own numbers run
// backwards, so that taking them for InfiniBand's shows.
func portOf(n *discover.Node, r prm.Register, behaviour Registers) *discover.Port {
	number := r.Port()
	ibNumber := r.Has("pnat") && r.Get("pnat") == 1
	switch {
	case number == 0, number > uint16(n.NumPorts), ibNumber && behaviour == RefusesIBNumbers:
		return nil
	case n.Type != smp.Switch && r.Has("plane_ind") && r.Get("plane_ind") != 0:
		return n.Port(mad.PortNum(r.Get("plane_ind")))
	case n.Type != smp.Switch, ibNumber && behaviour != IgnoresIBNumbers:
		return n.Port(mad.PortNum(number))
	}
	return n.Port(n.NumPorts + 1 - mad.PortNum(number))
}

// An end is one port's physical layer at one moment.
type end struct {
	*discover.Port
	PHY
	age  time.Duration
	kind mlx.ModuleKind // empty for no module
}

func (f *Fabric) endAt(p *discover.Port) end {
	e := end{Port: p, PHY: f.phyOf(p), age: 24 * time.Hour}
	assign(&e.age, e.Age)
	e.age += time.Duration(cmp.Or(e.Clock, 1) * float64(time.Since(f.born)))
	e.kind = cableBetween(p, e.PHY, f.phyOf(p.Peer))
	return e
}

func (f *Fabric) phyOf(p *discover.Port) PHY {
	if p == nil || f.ports[p].PHY == nil {
		return PHY{}
	}
	return *f.ports[p].PHY
}

func (e end) fill(r prm.Register) {
	const bins, rs544WithRetransmission = 16, 12
	switch r.Page {
	case prm.Numbering:
		r.Set("ib_port", uint64(e.Number))
	case prm.BitErrors:
		e.fillCounts(r)
	case prm.Retransmission:
		r.Set("plr_xmit_retry_events", e.effectiveErrors())
	case prm.Histogram:
		for i, count := range e.histogram(bins) {
			r.SetItem("hist", i, count)
		}
	case prm.Bins:
		r.Set("active_hist_type", 1)
		r.Set("num_of_bins", bins)
		for i := range bins {
			r.SetItem("low_val_", i, uint64(i))
			r.SetItem("high_val_", i, uint64(i))
		}
	case prm.Operation:
		r.Set("fec_mode_active", rs544WithRetransmission)
	case prm.Troubleshooting:
		r.Set("monitor_opcode", uint64(e.status()))
		copy(r.Bytes("status_message"), e.Message)
	case prm.LinkDown:
		r.Set("down_blame", uint64(e.Blame))
		r.Set("local_reason_opcode", uint64(e.Reason))
		r.Set("remote_reason_opcode", uint64(e.RemoteReason))
	case prm.LaneMap:
		r.Set("width", uint64(e.cageLanes()))
		for lane := range e.cageLanes() {
			r.SetItem("tx_lane_", lane, uint64(e.firstSlot()+lane))
		}
	case prm.Module:
		e.fillModule(r)
	}
}

func (e end) status() mlx.LinkStatus {
	const noSignal, noCable = 57, 1024
	switch {
	case e.Status != 0 || e.Peer != nil:
		return e.Status
	case e.kind == "":
		return noCable
	}
	return noSignal
}

func (e end) lanes() int { return int(min(e.Width, prm.Slots)) }

func (e end) laneBits() float64 {
	const coding = 1.0625
	return smp.Rate{Width: 1, Speed: e.Speed}.BytesPerSecond() * 8 * coding * e.age.Seconds()
}

func (e end) bits() float64 { return e.laneBits() * float64(e.lanes()) }

func (e end) laneErrors(lane int) uint64 {
	healthy := 1e-9 * math.Pow(10, e.spread("ber", lane))
	return uint64(cmp.Or(e.LaneBER[lane], e.RawBER, healthy) * e.laneBits())
}

func (e end) rawErrors() (sum uint64) {
	for lane := range e.lanes() {
		sum += e.laneErrors(lane)
	}
	return sum
}

func (e end) effectiveErrors() uint64 { return e.EffectiveErrors + uint64(e.EffectiveBER*e.bits()) }

func (e end) fillCounts(r prm.Register) {
	r.Set("time_since_last_clear", uint64(e.age.Milliseconds()))
	r.Set("phy_received_bits", uint64(math.Mod(e.bits(), 1<<64)))
	r.Set("phy_corrected_bits", e.rawErrors())
	r.Set("phy_effective_errors", e.effectiveErrors())
	r.Set("phy_symbol_errors", e.SymbolErrors+uint64(e.SymbolBER*e.bits()))
	for lane := range e.lanes() {
		r.SetItem("phy_raw_errors_lane", lane, e.laneErrors(lane))
	}
}

// histogram counts codewords by their errors, which are random but for a few bursts.
func (e end) histogram(bins int) []uint64 {
	const wordBits, burstiness = 5440, 1.0 / 2000
	words := e.bits() / wordBits
	if words < 1 {
		return nil
	}
	mean := float64(e.rawErrors()) / words
	count := words * math.Exp(-mean)
	counts := make([]uint64, bins)
	for i := range counts {
		counts[i] = uint64(count)
		share := mean / float64(i+1)
		if i > 0 {
			share = max(share, burstiness)
		}
		count *= share
	}
	return counts
}
