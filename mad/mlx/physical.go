package mlx

import (
	"fmt"
	"slices"
	"time"

	"github.com/ibsweep/ibsweep/smp"
)

// Physical is what the registers say about one end of a cable. A part that the
// device did not give is zero or nil.
type Physical struct {
	Counts     Counts     `json:"counts,omitzero"`
	LaneErrors []uint64   `json:"lane_errors,omitempty"` // Counts.Raw, by lane of the link
	Module     *Module    `json:"module,omitempty"`      // nil for an empty cage too
	Diagnosis  *Diagnosis `json:"diagnosis,omitempty"`   // read only where a fault is suspected
}

// Sanitize makes the texts of p's diagnosis printable. It is for values that were
// loaded from a file: those read from a device already are. p may be nil.
func (p *Physical) Sanitize() {
	if p != nil && p.Diagnosis != nil {
		d := p.Diagnosis
		d.FEC, d.Message = smp.Printable(d.FEC), smp.Printable(d.Message)
	}
}

// Counts are the bits that a port has received over some time, and the errors
// among them. A device gives those since its last clear.
type Counts struct {
	Time      time.Duration `json:"time_ns"` // by the device's clock
	Bits      uint64        `json:"bits"`
	Raw       uint64        `json:"raw_errors"`       // before forward error correction
	Effective uint64        `json:"effective_errors"` // left after it
	Symbol    uint64        `json:"symbol_errors"`    // left after retransmission too
}

// Since returns what has passed since an earlier reading of the same port. If
// the counts were cleared in between, that is c itself.
func (c Counts) Since(earlier Counts) (passed Counts, cleared bool) {
	// At NDR 2^64 bits take 502 days, so near the top a lower count has wrapped.
	wrapped := earlier.Bits >= 1<<63
	fell := c.Time < earlier.Time || c.Raw < earlier.Raw || c.Effective < earlier.Effective || c.Symbol < earlier.Symbol
	if fell || c.Bits < earlier.Bits && !wrapped {
		return c, true
	}
	return Counts{
		Time:      c.Time - earlier.Time,
		Bits:      c.Bits - earlier.Bits,
		Raw:       c.Raw - earlier.Raw,
		Effective: c.Effective - earlier.Effective,
		Symbol:    c.Symbol - earlier.Symbol,
	}, false
}

// Rate returns the bit error rate of one of c's counts, or 0 if no bit passed.
func (c Counts) Rate(errors uint64) float64 {
	if c.Bits == 0 {
		return 0
	}
	return float64(errors) / float64(c.Bits)
}

// A ModuleKind says what is plugged into a port. More may be added.
type ModuleKind string

// The kinds of module.
const (
	Copper      ModuleKind = "copper"       // a passive cable
	ActiveCable ModuleKind = "active cable" // optical or copper, with its modules attached
	Transceiver ModuleKind = "transceiver"  // its fibre can be unplugged
	OtherModule ModuleKind = "other"
)

// ModuleFields is a [Module] spelt out, as it is built and as JSON has it.
type ModuleFields struct {
	Kind       ModuleKind `json:"kind"`
	Form       string     `json:"form,omitempty"` // such as OSFP
	Vendor     string     `json:"vendor,omitempty"`
	Part       string     `json:"part,omitempty"`
	Serial     string     `json:"serial,omitempty"` // the two ports of a twin module share it
	Revision   string     `json:"revision,omitempty"`
	Firmware   string     `json:"firmware,omitempty"`
	Date       string     `json:"date,omitempty"` // of manufacture: 2023-08-15
	Length     float64    `json:"length_m,omitempty"`
	Wavelength uint16     `json:"wavelength_nm,omitempty"`

	// Mapped says that the lanes below are the link's, in its order. Otherwise they are
	// those that receive light, which may include another port's, and none is known to be faulty.
	Mapped bool `json:"mapped,omitempty"`

	// These have one value.
	Temperature Gauge `json:"temperature_c,omitzero"`
	Voltage     Gauge `json:"voltage_v,omitzero"`

	// These have a value for each of Slots. No light at all is -40 dBm.
	RxPower Gauge `json:"rx_power_dbm,omitzero"`
	TxPower Gauge `json:"tx_power_dbm,omitzero"`
	Bias    Gauge `json:"bias_ma,omitzero"`

	// Slots are the module's own numbers for the lanes above.
	Slots []int `json:"slots,omitempty"`

	// RxSlots are the slots of RxPower, if they are not Slots.
	RxSlots []int `json:"rx_slots,omitempty"`

	// Unreported are the lanes of the link, in order, that carry it although the
	// module says nothing about them. They have no slot and no value.
	Unreported []int `json:"unreported_lanes,omitempty"`
}

// A Gauge is one thing that a module measures, with the module's alarm limits.
type Gauge struct {
	Values []float64 `json:"values"` // empty if it is not measured
	Low    float64   `json:"low"`
	High   float64   `json:"high"`
}

// Limited reports whether the module gave limits.
func (g Gauge) Limited() bool { return g.High > g.Low }

// Alarms reports whether a value is outside the module's limits.
func (g Gauge) Alarms(value float64) bool {
	return g.Limited() && (value < g.Low || value > g.High)
}

// A Diagnosis is what the firmware knows about a link beyond its error counts.
type Diagnosis struct {
	FEC     string     `json:"fec,omitempty"` // the code in use, such as RS(544,514)
	Status  LinkStatus `json:"status"`
	Message string     `json:"message,omitempty"` // the firmware's own words for Status

	// Blame and the reasons are about the last time that the link went down.
	Blame        Blame      `json:"down_blame,omitempty"`
	Reason       DownReason `json:"down_reason,omitempty"`
	RemoteReason DownReason `json:"down_remote_reason,omitempty"`

	// These count from the last clear.
	Histogram       []Bin  `json:"histogram,omitempty"`
	Retransmissions uint64 `json:"retransmissions,omitempty"`
}

// A Bin counts the codewords in which Low to High symbols were corrected.
type Bin struct {
	Low   uint8  `json:"low"`
	High  uint8  `json:"high"`
	Count uint64 `json:"count"`
}

// Blame says which end took a link down.
type Blame uint8

// The ends that can be blamed. Any other value is unknown.
const (
	ThisEnd Blame = 1
	FarEnd  Blame = 2
)

// A LinkStatus is the firmware's verdict on a link. Zero is no fault.
type LinkStatus uint16

// PoorSignal reports whether the firmware blames the quality of the signal.
func (s LinkStatus) PoorSignal() bool {
	return slices.Contains([]LinkStatus{15, 17, 42, 48, 49, 52, 70}, s)
}

// A Culprit is what keeps a link from coming up.
type Culprit uint8

// The culprits. More may be added.
const (
	NoCulprit     Culprit = iota // a command, or what a peer that is switched off would cause
	FaultyCable                  // or its module
	UnsuitedCable                // it may be sound, but not for this port
	PowerBudget                  // of the port, the switch or the adapter's slot
	PortSettings
	ExternalLaser // the source of light for co-packaged optics
)

// Culprit returns what the status blames.
func (s LinkStatus) Culprit() Culprit {
	switch {
	case s == 1033, s == 1034, s == 1054:
		return NoCulprit
	case s == 1032, s == 1035, s == 1040:
		return PowerBudget
	case s == 1036:
		return PortSettings
	case s >= 1055 && s <= 1063:
		return ExternalLaser
	case s == 16, s >= 24 && s <= 32, s == 1025, s == 1028, s == 1029:
		return UnsuitedCable
	case s.PoorSignal(), s >= 1026 && s <= 1053:
		return FaultyCable
	}
	return NoCulprit
}

func (s LinkStatus) String() string { return meaningOf(statusMeanings, "status", uint16(s)) }

// A DownReason says why a link went down. Zero is none.
type DownReason uint8

func (r DownReason) String() string { return meaningOf(reasonMeanings, "reason", uint16(r)) }

// A meaning is the text for some of the firmware's codes.
type meaning struct {
	text  string
	codes []uint16
}

func meaningOf(table []meaning, kind string, code uint16) string {
	for _, row := range table {
		if slices.Contains(row.codes, code) {
			return row.text
		}
	}
	return fmt.Sprintf("%s %d", kind, code)
}
