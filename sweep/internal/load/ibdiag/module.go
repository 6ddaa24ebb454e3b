package ibdiag

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/smp"
)

// A record is the lines of one port in an ibdiagnet2.cables. Like a row, it keeps the first fault.
type record struct {
	fields map[column]field

	bad     *field
	badUnit string
}

type field struct {
	name string
	line
}

func (r *record) add(c column, name string, value line) error {
	// A second identity means that the heading of the next port is lost.
	if _, listed := r.fields[c]; listed && (c == "sn" || c == "vendor") {
		return fmt.Errorf("the record has a second %s; is part of the file missing?", name)
	}
	r.fields[c] = field{name, value}
	return nil
}

func (r *record) text(c column) string {
	text := smp.Printable(r.fields[c].text)
	if strings.EqualFold(text, "NA") || strings.HasPrefix(strings.ToUpper(text), "N/A") {
		return ""
	}
	return text
}

// number returns a field such as "58C", if it has a value. Of "1.585 mW, 2.000 dBm" it takes the last.
func (r *record) number(c column, unit string) (value float64, ok bool) {
	text := strings.ToLower(r.text(c))
	if _, last, both := strings.Cut(text, "mw,"); both {
		text = last
	}
	if text == "" {
		return 0, false
	}
	value, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(text, strings.ToLower(unit))), 64)
	if err != nil && r.bad == nil {
		r.bad, r.badUnit = new(r.fields[c]), unit
	}
	return value, err == nil && !math.IsNaN(value) && !math.IsInf(value, 0)
}

// module returns nil for a port that has none.
func (r *record) module() *mlx.ModuleFields {
	m := &mlx.ModuleFields{Kind: mlx.OtherModule, Vendor: r.text("vendor"), Part: r.text("pn"), Serial: r.text("sn"), Revision: r.text("rev"), Firmware: r.text("fwversion")}
	m.Temperature = r.gauge("temperature", "alarmtemperature", "C", 1)
	m.Voltage = r.gauge("supplyvoltagereporting", "alarmvoltage", "uV", 1e6)
	if m.Vendor+m.Part+m.Serial == "" && m.Temperature.Values == nil {
		return nil
	}
	m.Form, _, _ = strings.Cut(r.text("identifier"), " (")
	if made, err := time.Parse("06-01-02", r.text("datecode")); err == nil {
		m.Date = made.Format(time.DateOnly)
	}
	// These only describe the module, so any other form is passed over.
	if metres, ok := strings.CutSuffix(r.text("length"), " m"); ok {
		if length, err := strconv.ParseFloat(metres, 64); err == nil && length > 0 && length < math.MaxUint16 {
			m.Length = length
		}
	}
	kind := strings.ToLower(r.text("type"))
	if nanometres, _, ok := strings.Cut(kind, " nm"); ok {
		if wavelength, err := strconv.ParseUint(nanometres, 10, 16); err == nil {
			m.Wavelength = uint16(wavelength)
		}
	}
	switch {
	case strings.Contains(kind, "copper") && strings.Contains(kind, "active"):
		m.Kind = mlx.ActiveCable
	case strings.Contains(kind, "copper"):
		m.Kind = mlx.Copper
	case m.Wavelength != 0 && r.text("length") == "":
		m.Kind = mlx.Transceiver
	}
	r.readLanes(m)
	return m
}

// gauge takes zero for not measured, as a passive cable gives it.
func (r *record) gauge(c, limits column, unit string, perUnit float64) mlx.Gauge {
	value, ok := r.number(c, unit)
	if !ok || value == 0 {
		return mlx.Gauge{}
	}
	g := mlx.Gauge{Values: []float64{value / perUnit}}
	low, hasLow := r.number(limits+"lowthresh", unit)
	if high, hasHigh := r.number(limits+"highthresh", unit); hasLow && hasHigh {
		g.Low, g.High = low/perUnit, high/perUnit
	}
	return g
}

const (
	lanes    = 4
	faintest = -30 // dBm; a lane of a link that is up has more

	biasStepsPerMilliamp = 500
)

// signed undoes ibdiagnet's taking a power in dBm for unsigned: 65534 is -2.
func signed(dBm float64) float64 {
	if dBm > math.MaxInt16 {
		return dBm - (1 << 16)
	}
	return dBm
}

// readLanes keeps the lanes that have light. The file does not say which are the link's, so a dark one may only be unused.
func (r *record) readLanes(m *mlx.ModuleFields) {
	rx, tx := r.lanes("rx%dpower", "dBm", signed), r.lanes("tx%dpower", "dBm", signed)
	bias := r.lanes("tx%dbias", "mA", func(mA float64) float64 { return mA })
	if rx == nil && tx == nil && bias == nil {
		return
	}
	for lane := range lanes {
		if !slices.ContainsFunc([][]float64{rx, tx, bias}, func(values []float64) bool { return values != nil && values[lane] <= faintest }) {
			m.Slots = append(m.Slots, lane)
		}
	}
	gauge := func(values []float64, limits column, unit string, convert func(float64) float64) (g mlx.Gauge) {
		if values == nil || m.Slots == nil {
			return g
		}
		g.Values = lists.Map(m.Slots, func(lane int) float64 { return values[lane] })
		// The limits have no units, and those are known only for what was read from the registers.
		if !strings.HasPrefix(strings.ToUpper(r.text("source")), "PHY") {
			return g
		}
		low, hasLow := r.number(limits+"lowthresh", unit)
		if high, hasHigh := r.number(limits+"highthresh", unit); hasLow && hasHigh {
			g.Low, g.High = convert(low), convert(high)
		}
		return g
	}
	m.RxPower, m.TxPower = inDBm(gauge(rx, "rxpower", "dBm", signed)), inDBm(gauge(tx, "txpower", "dBm", signed))
	m.Bias = gauge(bias, "txbias", "steps of 2 µA", func(steps float64) float64 { return steps / biasStepsPerMilliamp })
}

// inDBm drops limits that can only be in another unit.
func inDBm(g mlx.Gauge) mlx.Gauge {
	if g.Low < mlx.NoLight || g.High > -mlx.NoLight {
		g.Low, g.High = 0, 0
	}
	return g
}

// lanes returns a value for each lane, or nil if all are zero, which is how a module that measures nothing reads.
// A lane that has no value reads as dark.
func (r *record) lanes(name, unit string, convert func(float64) float64) []float64 {
	values, measured := make([]float64, lanes), false
	for lane := range values {
		value, ok := r.number(column(fmt.Sprintf(name, lane+1)), unit)
		values[lane], measured = convert(value), measured || ok && value != 0
		if !ok {
			values[lane] = mlx.NoLight
		}
	}
	if !measured {
		return nil
	}
	return values
}
