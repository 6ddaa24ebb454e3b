package mlx

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ibsweep/ibsweep/internal/wire/prm"
	"github.com/ibsweep/ibsweep/mad"
)

// NoLight is the power of a lane on which a module sees nothing, in dBm.
const NoLight = -40

// faintest is the power, in dBm, above which a lane is taken to carry light.
// It is 1 µW, the least that the register can hold.
const faintest = -30

// Module reads p's module, which is nil for an empty cage. Finding out which of
// its lanes are the link's can take a hundred requests on a switch, so without
// mapLanes that is done only if a lane may be faulty. If just that fails, the
// module comes with the error.
func (a *Agent) Module(ctx context.Context, p Port, mapLanes bool) (*Module, error) {
	if a.hung != nil && p.Number == a.hungPort {
		return nil, a.hung
	}
	r, err := a.read(ctx, prm.Module, p)
	if err != nil {
		return nil, err
	}
	m := decodeModule(r)
	if m == nil || len(m.RxPower.Values)+len(m.TxPower.Values)+len(m.Bias.Values) == 0 {
		return m.Pack(), nil
	}
	lit := m.litSlots(r)
	if mapLanes || p.Width != 0 && !m.plainlySound(lit, int(p.Width)) {
		var receive, transmit []int
		receive, transmit, err = a.laneMap(ctx, p)
		if err == nil {
			m.keepMapped(r, receive, transmit, int(p.Width))
			return m.Pack(), nil
		}
	}
	m.keepLanes(lit, lit)
	if refused(err) {
		return m.Pack(), nil
	}
	return m.Pack(), err
}

// laneMap returns the module's slot for each lane of p's link, in each direction.
func (a *Agent) laneMap(ctx context.Context, p Port) (receive, transmit []int, err error) {
	r, err := a.read(ctx, prm.LaneMap, p)
	if err != nil {
		return nil, nil, err
	}
	for lane := range int(min(r.Get("width"), prm.Slots)) {
		transmit = append(transmit, int(r.Item("tx_lane_", lane)))
		receive = append(receive, int(r.Item("rx_lane_", lane)))
	}
	if r.Get("rxtx") == 0 {
		receive = transmit
	}
	switch {
	case len(transmit) == 0:
		return nil, nil, fmt.Errorf("%s at LID %d maps no lane: %w", r.Name, a.lid, mad.StatusBadValue)
	case r.Get("width") > prm.Slots || max(slices.Max(receive), slices.Max(transmit)) >= prm.Slots:
		return nil, nil, fmt.Errorf("%s at LID %d: %w", r.Name, a.lid, ErrNonsense)
	}
	return receive, transmit, nil
}

// litSlots returns the slots that receive light or, if that is not measured, send it.
func (m *ModuleFields) litSlots(r prm.Register) (lit []int) {
	for slot := range prm.Slots {
		// In whole dBm, a slot that the module does not have would pass for 1 mW.
		if m.carriesLight(slot) && !isBlank(r, slot, slot) {
			lit = append(lit, slot)
		}
	}
	return lit
}

func (m *ModuleFields) carriesLight(slot int) bool {
	switch {
	case m.RxPower.Values != nil:
		return m.RxPower.Values[slot] > faintest
	case m.TxPower.Values != nil:
		return m.TxPower.Values[slot] > faintest
	}
	return m.Bias.Values[slot] > 0
}

// plainlySound reports whether a link of that width is within the limits,
// whichever lanes it has: the lit ones come in whole links, and none alarms.
func (m *ModuleFields) plainlySound(lit []int, width int) bool {
	if len(lit) == 0 || len(lit)%width != 0 {
		return false
	}
	for i, slot := range lit {
		first := lit[i-i%width]
		if first%width != 0 || slot != first+i%width {
			return false
		}
		for _, g := range []Gauge{m.RxPower, m.TxPower, m.Bias} {
			if g.Values != nil && g.Alarms(g.Values[slot]) {
				return false
			}
		}
	}
	return true
}

// keepMapped keeps the lanes of a link of that width. A lane that carries the
// link cannot be wholly dead, so zeros there say that the page leaves it out.
func (m *ModuleFields) keepMapped(r prm.Register, receive, transmit []int, width int) {
	var reportedRx, reportedTx []int
	for lane, tx := range transmit {
		if lane < width && isBlank(r, receive[lane], tx) {
			m.Unreported = append(m.Unreported, lane)
			continue
		}
		reportedRx, reportedTx = append(reportedRx, receive[lane]), append(reportedTx, tx)
	}
	m.keepLanes(reportedRx, reportedTx)
	m.Mapped = true
}

// isBlank reports whether the page has nothing for the lane in these slots.
// Firmware that gives whole dBm may write a power of zero as [NoLight].
func isBlank(r prm.Register, receive, transmit int) bool {
	none := func(power uint64) bool { return power == 0 || int16(power) == NoLight }
	return none(r.Item("rx_power_lane", receive)) && none(r.Item("tx_power_lane", transmit)) && r.Item("tx_bias_lane", transmit) == 0
}

func (m *ModuleFields) keepLanes(receive, transmit []int) {
	m.Slots = transmit
	if !slices.Equal(receive, transmit) {
		m.RxSlots = receive
	}
	m.RxPower.keep(receive)
	m.TxPower.keep(transmit)
	m.Bias.keep(transmit)
}

func (g *Gauge) keep(slots []int) {
	all := g.Values
	if all == nil {
		return
	}
	g.Values = make([]float64, len(slots))
	for i, slot := range slots {
		g.Values[i] = all[slot]
	}
}

// decodeModule returns the module with a value for every slot, or nil.
func decodeModule(r prm.Register) *ModuleFields {
	m := &ModuleFields{
		Kind:       OtherModule,
		Form:       nameOf(forms, "form", r.Get("cable_identifier")),
		Vendor:     text(r.Bytes("vendor_name")),
		Part:       text(r.Bytes("vendor_pn")),
		Serial:     text(r.Bytes("vendor_sn")),
		Revision:   text(r.Bytes("vendor_rev")),
		Length:     length(r),
		Wavelength: uint16(r.Get("wavelength")),
	}
	switch r.Get("cable_type") {
	case 0:
		if m.Vendor+m.Part+m.Serial == "" {
			return nil
		}
	case 1:
		m.Kind = ActiveCable
	case 2:
		m.Kind = Transceiver
	case 3:
		m.Kind = Copper
	case 4:
		return nil
	}
	if v := r.Get("fw_version"); v != 0 {
		m.Firmware = Version{uint32(v >> 24), uint32(v >> 16 & 0xff), uint32(v & 0xffff)}.String()
	}
	if made, err := time.Parse("060102", string(r.Bytes("date_code")[:6])); err == nil {
		m.Date = made.Format(time.DateOnly)
	}
	m.decodeGauges(r)
	return m
}

// length returns the cable's length in metres.
func length(r prm.Register) float64 {
	code := r.Get("cable_length")
	if isCMIS := slices.Contains([]uint64{5, 6, 7, 8, 10}, r.Get("cable_identifier")); !isCMIS {
		return float64(code)
	}
	return float64(code&0x3f) * math.Pow10(int(code>>6)) / 10
}

// The bits of monitor_cap_mask.
const (
	measuresTemperature = 1 << iota
	measuresVoltage
	measuresTxPower
	measuresRxPower
	measuresBias
)

// A unit converts a field to what people read.
type unit func(field uint64) float64

func (m *ModuleFields) decodeGauges(r prm.Register) {
	celsius := func(field uint64) float64 { return round(float64(int16(field))/256, 2) }
	volts := func(field uint64) float64 { return float64(field) / 1e4 }
	scale := r.Get("tx_bias_scaling_factor")
	milliamps := func(field uint64) float64 { return float64(field<<scale) / 500 }
	dBm := powerUnit(r)
	m.Temperature = singleGauge(r, "temperature", measuresTemperature, celsius)
	m.Voltage = singleGauge(r, "voltage", measuresVoltage, volts)
	m.RxPower = laneGauge(r, "rx_power", measuresRxPower, dBm)
	m.TxPower = laneGauge(r, "tx_power", measuresTxPower, dBm)
	m.Bias = laneGauge(r, "tx_bias", measuresBias, milliamps)
}

// powerUnit tells by the limits whether the firmware gave microwatts, as it was
// asked to. Old firmware gives whole dBm, and no high alarm is as low as 40 µW.
func powerUnit(r prm.Register) unit {
	high := max(int16(r.Get("rx_power_high_th")), int16(r.Get("tx_power_high_th")))
	limits := r.Get("rx_power_high_th") | r.Get("rx_power_low_th") | r.Get("tx_power_high_th") | r.Get("tx_power_low_th")
	unset := r.Get("rx_power_high_th") == 0xffff || r.Get("tx_power_high_th") == 0xffff
	if limits != 0 && !unset && high >= NoLight && high <= -NoLight {
		return func(field uint64) float64 { return float64(int16(field)) }
	}
	return func(microwatts uint64) float64 {
		if microwatts == 0 {
			return NoLight
		}
		return round(10*math.Log10(float64(microwatts)/1000), 3)
	}
}

// round also turns a negative zero, which would print with its sign, into zero.
func round(v float64, decimals int) float64 {
	return math.Round(v*math.Pow10(decimals))/math.Pow10(decimals) + 0
}

// disowned reports whether the module says that it does not measure something.
// Firmware that predates the mask leaves it zero.
func disowned(r prm.Register, bit uint64) bool {
	mask := r.Get("monitor_cap_mask")
	return mask != 0 && mask&bit == 0
}

func limitsOf(r prm.Register, name string, convert unit) Gauge {
	low, high := r.Get(name+"_low_th"), r.Get(name+"_high_th")
	if low|high == 0 {
		return Gauge{}
	}
	return Gauge{Low: convert(low), High: convert(high)}
}

func singleGauge(r prm.Register, name string, bit uint64, convert unit) Gauge {
	if disowned(r, bit) || r.Get(name) == 0 {
		return Gauge{}
	}
	g := limitsOf(r, name, convert)
	g.Values = []float64{convert(r.Get(name))}
	return g
}

func laneGauge(r prm.Register, name string, bit uint64, convert unit) Gauge {
	g, fields := limitsOf(r, name, convert), r.Lanes(name+"_lane")
	anyValue := fields != [prm.Slots]uint64{}
	claimed := r.Get("monitor_cap_mask")&bit != 0 && g.Limited()
	if disowned(r, bit) || !anyValue && !claimed {
		return Gauge{}
	}
	g.Values = make([]float64, prm.Slots)
	for slot := range g.Values {
		g.Values[slot] = convert(fields[slot])
	}
	return g
}
