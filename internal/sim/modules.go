package sim

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"math"
	"math/rand/v2"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/wire/prm"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/smp"
)

// cableBetween returns what p holds. Hosts hang on copper and switches are
// joined by transceivers, unless a scenario gives an end something to measure.
func cableBetween(p *discover.Port, near, far PHY) mlx.ModuleKind {
	switch {
	case near.Cable != "" || far.Cable != "":
		return cmp.Or(near.Cable, far.Cable)
	case near.measures() || far.measures():
		return mlx.Transceiver
	case p.Peer == nil || p.Internal() || p.Backplane():
		return ""
	case p.Node.Type == smp.Switch && p.Peer.Node.Type == smp.Switch:
		return mlx.Transceiver
	}
	return mlx.Copper
}

func (p PHY) measures() bool {
	return p.Temperature != 0 || p.Voltage != 0 || len(p.RxPower)+len(p.TxPower)+len(p.Bias) > 0
}

// twin reports whether the port shares its module with its neighbour.
func (e end) twin() bool { return e.Node.Type == smp.Switch && fastest(e.Node) >= smp.NDR }

// cageLanes is the number of lanes that are wired to the port, whatever its link has trained to.
func (e end) cageLanes() int { return min(int(cmp.Or(e.WidthsSupported.Best(), 4)), 4) }

func (e end) firstSlot() int {
	if e.twin() && e.Number%2 == 0 {
		return 4
	}
	return 0
}

// cage identifies the port's module. The ASICs of one switch share their cages.
func (e end) cage() uint64 {
	number := uint64(e.Number)
	if e.Planes() != nil {
		number = 1
	}
	if e.twin() {
		number = (number + 1) / 2
	}
	return rand.NewPCG(uint64(e.Node.Chassis()), number).Uint64()
}

// spread returns a number from 0 up to 1 that depends only on the module and the arguments.
func (e end) spread(what string, lane int) float64 {
	stream := uint64(crc32.ChecksumIEEE([]byte(what)))<<8 | uint64(e.firstSlot()+lane)
	return float64(rand.NewPCG(e.cage(), stream).Uint64()>>11) / (1 << 53)
}

// serial is the same at both ends of a cable that is all one piece.
func (e end) serial() string {
	id := e.cage()
	if e.kind != mlx.Transceiver && e.Peer != nil && !e.twin() {
		id += end{Port: e.Peer}.cage()
	}
	return cmp.Or(e.Serial, fmt.Sprintf("MT23%02d%c%c%05d", 1+id%52, 'A'+id>>8%26, 'A'+id>>24%26, id>>40%100000))
}

func (e end) fillModule(r prm.Register) {
	const empty, osfp = 4, 8
	kinds := map[mlx.ModuleKind]struct {
		code, metres uint64
		qsfp, osfp   string
	}{
		mlx.ActiveCable: {1, 20, "MFS1S00-H020V", "MFA7U10-H020"},
		mlx.Transceiver: {2, 0, "MMA1T00-HS", "MMA4Z00-NS"},
		mlx.Copper:      {3, 2, "MCP1650-H002E26", "MCP4Y10-N002"},
	}
	kind, plugged := kinds[e.kind]
	if !plugged {
		r.Set("cable_type", empty)
		return
	}
	part := kind.qsfp
	r.Set("cable_type", kind.code)
	r.Set("cable_length", kind.metres)
	if fastest(e.Node) >= smp.NDR {
		part = kind.osfp
		r.Set("cable_identifier", osfp)
		r.Set("cable_length", 1<<6|kind.metres)
	}
	copy(r.Bytes("vendor_name"), "Mellanox")
	copy(r.Bytes("vendor_pn"), cmp.Or(e.Part, part))
	copy(r.Bytes("vendor_sn"), e.serial())
	copy(r.Bytes("vendor_rev"), "A3")
	copy(r.Bytes("date_code"), "230815")
	if e.kind != mlx.Copper {
		e.fillGauges(r)
	}
}

func (e end) fillGauges(r prm.Register) {
	const allMonitors = 0x1f
	scaled := func(v, scale float64) uint64 { return uint64(int64(math.Round(v * scale))) }
	microwatts := func(dBm float64) uint64 { return scaled(math.Pow(10, dBm/10), 1000) }
	limits := func(name string, low, high uint64) {
		r.Set(name+"_low_th", low)
		r.Set(name+"_high_th", high)
	}
	r.Set("fw_version", 38<<24|100<<16|121)
	r.Set("wavelength", 850)
	r.Set("monitor_cap_mask", allMonitors)
	r.Set("temperature", scaled(cmp.Or(e.Temperature, 42+12*e.spread("temperature", -e.firstSlot())), 256))
	r.Set("voltage", scaled(cmp.Or(e.Voltage, 3.28), 1e4))
	limits("temperature", scaled(-10, 256), scaled(80, 256))
	limits("voltage", scaled(3.1, 1e4), scaled(3.5, 1e4))
	limits("rx_power", microwatts(-10), microwatts(5))
	limits("tx_power", microwatts(-8), microwatts(5))
	limits("tx_bias", scaled(5.5, 500), scaled(8.5, 500))
	for lane := range e.cageLanes() {
		received := float64(mlx.NoLight)
		if e.Peer != nil {
			received = -1.5 + e.spread("rx", lane)
		}
		slot := e.firstSlot() + lane
		r.SetItem("rx_power_lane", slot, microwatts(planted(e.RxPower, lane, received)))
		r.SetItem("tx_power_lane", slot, microwatts(planted(e.TxPower, lane, e.spread("tx", lane))))
		r.SetItem("tx_bias_lane", slot, scaled(planted(e.Bias, lane, 7+0.6*e.spread("bias", lane)), 500))
	}
}

func planted(values map[int]float64, lane int, healthy float64) float64 {
	if v, ok := values[lane]; ok {
		return v
	}
	return healthy
}
