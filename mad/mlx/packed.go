package mlx

import (
	"encoding/json"
	"slices"
	"sync"
	"unique"

	"github.com/ibsweep/ibsweep/smp"
)

// A Module is the plug or transceiver in a port. Its texts are its own claims. A large fabric has a quarter
// of a million, which would be most of a sweep's memory, so they share what they have in common.
// It must not be changed: change its [Module.Fields], and pack those.
type Module struct {
	*ModuleType
	Serial, Date string
	values       []float64 // of all the gauges
}

// A ModuleType is what like modules have in common. [ModuleFields] describes the fields.
type ModuleType struct {
	moduleModel
	Slots, RxSlots, Unreported []int
}

type moduleModel struct {
	Kind                                   ModuleKind
	Form, Vendor, Part, Revision, Firmware string
	Length                                 float64
	Wavelength                             uint16
	Mapped                                 bool

	gauges [5]gaugePlace
}

// A gaugePlace is a [Gauge] whose values lie in those of a module.
type gaugePlace struct {
	low, high float64
	from, to  int
	measured  bool
}

func (m *Module) gauge(i int) Gauge {
	place := &m.gauges[i]
	g := Gauge{Low: place.low, High: place.high}
	if place.measured {
		g.Values = m.values[place.from:place.to:place.to]
	}
	return g
}

// Temperature has one value, in °C.
func (m *Module) Temperature() Gauge { return m.gauge(0) }

// Voltage has one value, in V.
func (m *Module) Voltage() Gauge { return m.gauge(1) }

// RxPower has a value for each slot, in dBm.
func (m *Module) RxPower() Gauge { return m.gauge(2) }

// TxPower has a value for each slot, in dBm.
func (m *Module) TxPower() Gauge { return m.gauge(3) }

// Bias has a value for each slot, in mA.
func (m *Module) Bias() Gauge { return m.gauge(4) }

// Pack returns the module that f describes, or nil for nil.
func (f *ModuleFields) Pack() *Module {
	if f == nil {
		return nil
	}
	model := moduleModel{
		Kind: f.Kind, Form: f.Form, Vendor: f.Vendor, Part: f.Part, Revision: f.Revision, Firmware: f.Firmware,
		Length: f.Length, Wavelength: f.Wavelength, Mapped: f.Mapped,
	}
	gauges, count := [...]Gauge{f.Temperature, f.Voltage, f.RxPower, f.TxPower, f.Bias}, 0
	for i, g := range gauges {
		model.gauges[i] = gaugePlace{g.Low, g.High, count, count + len(g.Values), g.Values != nil}
		count += len(g.Values)
	}
	m := &Module{ModuleType: sharedType(model, f), Serial: f.Serial, Date: unique.Make(f.Date).Value(), values: make([]float64, 0, count)}
	for _, g := range gauges {
		m.values = append(m.values, g.Values...)
	}
	return m
}

// Fields returns m spelt out. Its slices are still those of m.
func (m *Module) Fields() *ModuleFields {
	return &ModuleFields{
		Kind: m.Kind, Form: m.Form, Vendor: m.Vendor, Part: m.Part, Serial: m.Serial, Revision: m.Revision, Firmware: m.Firmware, Date: m.Date,
		Length: m.Length, Wavelength: m.Wavelength, Mapped: m.Mapped, Slots: m.Slots, RxSlots: m.RxSlots, Unreported: m.Unreported,
		Temperature: m.Temperature(), Voltage: m.Voltage(), RxPower: m.RxPower(), TxPower: m.TxPower(), Bias: m.Bias(),
	}
}

// MarshalJSON writes m's fields.
func (m *Module) MarshalJSON() ([]byte, error) { return json.Marshal(m.Fields()) }

// UnmarshalJSON reads m's fields, and makes their texts printable.
func (m *Module) UnmarshalJSON(data []byte) error {
	f := new(ModuleFields)
	if err := json.Unmarshal(data, f); err != nil {
		return err
	}
	for _, text := range []*string{(*string)(&f.Kind), &f.Form, &f.Vendor, &f.Part, &f.Serial, &f.Revision, &f.Firmware, &f.Date} {
		*text = smp.Printable(*text)
	}
	*m = *f.Pack()
	return nil
}

// moduleTypes has the types that were lately seen. Sharing only saves memory, so any may be forgotten.
var moduleTypes = struct {
	sync.Mutex
	byModel map[moduleModel][]*ModuleType
}{byModel: map[moduleModel][]*ModuleType{}}

func sharedType(model moduleModel, lanes *ModuleFields) *ModuleType {
	const mostModels, mostLaneMaps = 4096, 32
	moduleTypes.Lock()
	defer moduleTypes.Unlock()
	known := moduleTypes.byModel[model]
	for _, t := range known {
		if slices.Equal(t.Slots, lanes.Slots) && slices.Equal(t.RxSlots, lanes.RxSlots) && slices.Equal(t.Unreported, lanes.Unreported) {
			return t
		}
	}
	if len(moduleTypes.byModel) == mostModels {
		clear(moduleTypes.byModel)
	}
	t := &ModuleType{model, lanes.Slots, lanes.RxSlots, lanes.Unreported}
	moduleTypes.byModel[model] = append(known[:min(len(known), mostLaneMaps)], t)
	return t
}

// Lane returns the link's lane for value i of a mapped module.
func (m *Module) Lane(i int) int {
	for _, skipped := range m.Unreported {
		if skipped <= i {
			i++
		}
	}
	return i
}

func (m *Module) String() string { return ModuleName(m.Part, m.Serial) }

// ModuleName returns the part and serial numbers, as a return asks for them.
func ModuleName(part, serial string) string {
	switch {
	case serial == "" && part == "":
		return "an unidentified module"
	case serial == "":
		return part
	case part == "":
		return "serial " + serial
	}
	return part + " serial " + serial
}
