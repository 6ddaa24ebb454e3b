// Package prm lays out the registers of NVIDIA devices, under the names of
// their programmer's reference. Package mlx reads them, and the simulator serves them.
package prm

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/ibsweep/ibsweep/mad"
)

// Attr is AccessRegisterGMP, whose modifier is a register's id. It is the only
// envelope in which a read is a Get.
const Attr mad.AttrID = 0x51

// StatusNoRegister is the envelope's refusal of a register that a device lacks.
const StatusNoRegister mad.Status = 0x14

// Offered is the bit of GeneralInfo by which a device says that it has [Attr].
var Offered = mad.Field{Name: "AccessRegister", Bit: 136*8 + 11, Bits: 1}

const (
	envelopeSize = 12  // the key and the block's number
	blockSize    = 220 // the first block, which holds all that is read here
)

// Slots is the number of lanes that a page has room for.
const Slots = 8

// RangedBins is the number of bins on the histogram's page of ranges.
const RangedBins = 19

// A Page is a register, or one page or group of a register.
type Page struct {
	Name     string
	ID       uint32
	Selector string // the field that chooses the page, if there is one
	Number   uint64 // its value
	Layout   mad.Layout

	fields map[string]mad.Field
}

func newPage(name string, id uint32, selector string, number uint64, spec string) *Page {
	p := &Page{Name: name, ID: id, Selector: selector, Number: number, Layout: mad.MustLayout(spec), fields: map[string]mad.Field{}}
	for _, f := range p.Layout {
		p.fields[f.Name] = f
	}
	return p
}

func counterGroup(group uint64, spec string) *Page {
	const index = `swid:8 local_port:8 pnat:2 lp_msb:2 port_type:4 -:2 grp:6
		clr:1 lp_gl:1 counters_cap:1 -:17 plane_ind:4 grp_profile:3 prio_tc:5 `
	return newPage(fmt.Sprintf("PPCNT/%#x", group), 0x5008, "grp", group, index+spec)
}

func diagnosticPage(page uint64, spec string) *Page {
	const index = `-:6 module_ind_type:2 local_port:8 pnat:2 lp_msb:2 plane_ind:4 port_type:4 -:4
		-:1 module_info_ext:2 -:21 page_select:8 `
	return newPage(fmt.Sprintf("PDDR/%d", page), 0x5031, "page_select", page, index+spec)
}

// repeat returns spec n times, with each # replaced by the index.
func repeat(n int, spec string) string {
	var b strings.Builder
	for i := range n {
		b.WriteString(" " + strings.ReplaceAll(spec, "#", strconv.Itoa(i)))
	}
	return b.String()
}

// The pages.
var (
	BitErrors = counterGroup(0x16, `time_since_last_clear:64 phy_received_bits:64 phy_symbol_errors:64
		phy_corrected_bits:64 phy_raw_errors_lane*8:64 -:224 phy_effective_errors:64`)
	Retransmission = counterGroup(0x22, `-:320 plr_xmit_retry_events:64`)
	Histogram      = counterGroup(0x23, `hist*21:64`)

	Operation       = diagnosticPage(0, `-:224 fec_mode_active:16`)
	Troubleshooting = diagnosticPage(1, `-:16 group_opcode:16 -:16 monitor_opcode:16 -:32 status_message:1600`)
	LinkDown        = diagnosticPage(6, `-:28 down_blame:4 -:24 local_reason_opcode:8 -:24 remote_reason_opcode:8`)
	Module          = diagnosticPage(3, `-:32 cable_type:4 cable_vendor:4 cable_length:8 cable_identifier:8 -:104
		vendor_name:128 vendor_pn:128 vendor_rev:32 fw_version:32 vendor_sn:128 temperature:16 voltage:16
		rx_power_lane*8:16 tx_power_lane*8:16 tx_bias_lane*8:16
		temperature_high_th:16 temperature_low_th:16 voltage_high_th:16 voltage_low_th:16
		rx_power_high_th:16 rx_power_low_th:16 tx_power_high_th:16 tx_power_low_th:16 tx_bias_high_th:16 tx_bias_low_th:16
		-:16 wavelength:16 -:20 tx_bias_scaling_factor:2 -:26 monitor_cap_mask:8 -:136 date_code:64`)

	Bins = newPage("PPHCR", 0x503e, "", 0, `active_hist_type:4 -:4 local_port:8 pnat:2 lp_msb:2 port_type:4 plane_ind:4 -:3 we:1
		-:8 num_of_bins:8 -:80`+repeat(RangedBins, `-:10 high_val_#:6 -:10 low_val_#:6`))
	Numbering = newPage("PLIB", 0x500a, "", 0, `-:8 local_port:8 -:2 lp_msb:2 -:2 ib_port:10`)
	LaneMap   = newPage("PMLP", 0x5002, "", 0, `rxtx:1 -:7 local_port:8 -:2 lp_msb:2 plane_ind:4 width:8`+
		repeat(Slots, `-:4 rx_lane_#:4 -:4 tx_lane_#:4 -:8 module_#:8`))
)

// The registers of a switch as a whole.
var (
	Temperature = newPage("MTMP", 0x900a, "", 0, `-:20 sensor_index:12 -:16 temperature:16 mte:1 -:15 max_temperature:16
		-:16 temperature_threshold_hi:16`)
	Fans      = newPage("MFCR", 0x9001, "", 0, `-:32 tacho_active_msb:6 tacho_active:10`)
	FanAlarms = newPage("FORE", 0x9007, "", 0, `fan_under_limit_msb:6 fan_under_limit:10 -:16 fan_over_limit_msb:6 fan_over_limit:10`)
	FanSpeed  = newPage("MFSM", 0x9003, "", 0, `-:4 tacho:4 -:40 rpm:16`)

	// Supplies is opaque in the reference. These names are ours, for what ibswinfo has guessed.
	Supplies = newPage("MSPS", 0x900d, "", 0, repeat(2, `status_#:4 -:20 dc_#:4 -:32 fan_#:4 -:1 watts_#:31 -:544`))
)

// Pages lists them all.
var Pages = []*Page{
	BitErrors, Retransmission, Histogram, Operation, Troubleshooting, LinkDown, Module, Bins, Numbering, LaneMap,
	Temperature, Fans, FanAlarms, FanSpeed, Supplies,
}

// A Register is the content of a page, within the data of a MAD.
type Register struct {
	*Page
	Data []byte
}

// In returns the register that the data of a vendor MAD holds.
func (p *Page) In(data []byte) Register { return Register{p, data} }

// Request returns a register that is zero but for the choice of its page.
func (p *Page) Request() Register {
	r := p.In(make([]byte, envelopeSize+blockSize))
	if p.Selector != "" {
		r.Set(p.Selector, p.Number)
	}
	return r
}

// Has reports whether the page has a field.
func (p *Page) Has(name string) bool {
	_, ok := p.fields[name]
	return ok
}

// field is for names that are written in the program, and panics on any other.
func (p *Page) field(name string) mad.Field {
	f, ok := p.fields[name]
	if !ok {
		return p.Layout.Field(strings.Clone(name)) // the copy keeps callers' names off the heap
	}
	return f
}

// Get returns a field.
func (r Register) Get(name string) uint64 { return r.field(name).Get(r.Data[envelopeSize:]) }

// Set stores a field.
func (r Register) Set(name string, v uint64) { r.field(name).Set(r.Data[envelopeSize:], v) }

// Item returns the field whose name is stem and an index.
func (r Register) Item(stem string, i int) uint64 { return r.Get(stem + strconv.Itoa(i)) }

// Lanes returns the fields that the layout gives as stem*8.
func (r Register) Lanes(stem string) (values [Slots]uint64) {
	f := r.field(stem + "0")
	for i := range values {
		values[i] = f.Get(r.Data[envelopeSize:])
		f.Bit += f.Bits
	}
	return values
}

// SetItem stores the field whose name is stem and an index.
func (r Register) SetItem(stem string, i int, v uint64) { r.Set(stem+strconv.Itoa(i), v) }

// Bytes returns the place of a text.
func (r Register) Bytes(name string) []byte { return r.field(name).Bytes(r.Data[envelopeSize:]) }

// Port returns the port's number, which lies in two fields.
func (r Register) Port() uint16 { return uint16(r.Get("lp_msb")<<8 | r.Get("local_port")) }

// SetPort stores the port's number.
func (r Register) SetPort(number uint16) {
	r.Set("local_port", uint64(number&0xff))
	r.Set("lp_msb", uint64(number>>8))
}
