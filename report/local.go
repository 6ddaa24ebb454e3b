package report

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/umad"
	"github.com/ibsweep/ibsweep/smp"
)

// Local is a host's adapters.
type Local struct {
	Adapters []umad.Adapter
	Time     time.Time

	// PortInfo, by the port's String, brings the MTU, which sysfs lacks.
	PortInfo map[string]smp.PortInfo
}

// Write renders l as Table or JSON.
func (l Local) Write(w io.Writer, format Format) error {
	return write(w, map[Format]func(Local, *bufio.Writer) error{Table: Local.table, JSON: Local.json}, format, l)
}

// A coded is a value by name and by its number on the wire.
type coded struct {
	Name string `json:"name"`
	Code uint8  `json:"code"`
}

func codeOf[T ~uint8](v T, name string) coded {
	if v == 0 {
		return coded{}
	}
	return coded{name, uint8(v)}
}

func (c coded) String() string { return fmt.Sprintf("%s (%d)", c.Name, c.Code) }

type adapterRow struct {
	Name        string         `json:"name"`
	Type        string         `json:"type,omitempty"`
	Description string         `json:"description,omitempty"`
	Firmware    string         `json:"firmware,omitempty"`
	Revision    string         `json:"hardware_revision,omitempty"`
	PSID        string         `json:"psid,omitempty"`
	GUID        mad.GUID       `json:"guid,omitempty"`
	SystemGUID  mad.GUID       `json:"system_guid,omitempty"`
	Virtual     bool           `json:"virtual_function,omitempty"`
	Error       string         `json:"error,omitempty"`
	Ports       []localPortRow `json:"ports"`
}

type localPortRow struct {
	Number       mad.PortNum `json:"port"`
	State        coded       `json:"state,omitzero"`
	Phys         coded       `json:"physical_state,omitzero"`
	Rate         string      `json:"rate,omitempty"`
	MTU          coded       `json:"mtu,omitzero"`
	MaxMTU       coded       `json:"max_mtu,omitzero"`
	LinkLayer    string      `json:"link_layer"`
	GUID         mad.GUID    `json:"port_guid,omitempty"`
	LID          mad.LID     `json:"lid,omitempty"`
	LMC          uint8       `json:"lmc,omitempty"`
	SMLID        mad.LID     `json:"sm_lid,omitempty"`
	CapMask      uint32      `json:"capability_mask,omitempty"`
	Capabilities []string    `json:"capabilities"`
}

func (l Local) rows() []adapterRow {
	rows := []adapterRow{}
	for _, a := range l.Adapters {
		text := smp.Printable
		row := adapterRow{text(a.Name), text(a.Model), text(a.Description), text(a.Firmware), text(a.Revision), text(a.PSID), a.GUID, a.SystemGUID, a.Virtual, "", []localPortRow{}}
		if a.Err != nil {
			row.Error = text(a.Err.Error())
		}
		for _, p := range a.Ports {
			port := localPortRow{
				Number: p.Number, State: codeOf(p.State, smp.State(p.State).String()), Phys: codeOf(p.Phys, smp.PhysState(p.Phys).String()),
				Rate: text(p.Rate), LinkLayer: text(p.LinkLayer), GUID: p.GUID, LID: p.LID, LMC: p.LMC, SMLID: p.SMLID,
				CapMask: p.CapMask, Capabilities: []string{},
			}
			if p.InfiniBand() { // the bits mean other things on Ethernet
				port.Capabilities = smp.Capabilities(p.CapMask).Names()
			}
			if info, ok := l.PortInfo[p.String()]; ok {
				active, most := info.Link(0).MTU, smp.MTU(info.Layout().Field("MtuCap").Get(info[:]))
				port.MTU, port.MaxMTU = codeOf(active, fmt.Sprint(active.Bytes())), codeOf(most, fmt.Sprint(most.Bytes()))
			}
			row.Ports = append(row.Ports, port)
		}
		rows = append(rows, row)
	}
	return rows
}

func (l Local) json(b *bufio.Writer) error {
	return writeJSON(b, struct {
		header
		Adapters []adapterRow `json:"adapters"`
	}{newHeader("local", l.Time, false, ""), l.rows()})
}

func (l Local) table(b *bufio.Writer) error {
	const valueColumn = 22
	line := func(name, value string) {
		if value != "" {
			value = strings.ReplaceAll(wrap(value, screenWidth-valueColumn), "\n", "\n"+strings.Repeat(" ", valueColumn))
			fmt.Fprintf(b, "%-*s%s\n", valueColumn, name, value)
		}
	}
	withoutMTU := false
	for i, a := range l.rows() {
		if i > 0 {
			fmt.Fprintln(b)
		}
		fmt.Fprintln(b, a.Name)
		line("  CANNOT BE READ", a.Error)
		if a.Virtual {
			a.Type += " (virtual function)"
		}
		line("  Type", a.Type)
		line("  Description", a.Description)
		line("  Firmware", a.Firmware)
		line("  Hardware revision", a.Revision)
		line("  PSID", a.PSID)
		line("  Node GUID", unlessZero(a.GUID))
		line("  System GUID", unlessZero(a.SystemGUID))
		for _, p := range a.Ports {
			fmt.Fprintf(b, "  Port %d\n", p.Number)
			line("    State", unlessZero(p.State))
			line("    Physical state", unlessZero(p.Phys))
			line("    Rate", p.Rate)
			line("    MTU", unlessZero(p.MTU))
			line("    Largest MTU", unlessZero(p.MaxMTU))
			line("    Link layer", p.LinkLayer)
			line("    Port GUID", unlessZero(p.GUID))
			if p.LID != 0 {
				line("    LID", fmt.Sprintf("%d, LMC %d", p.LID, p.LMC))
				line("    SM LID", fmt.Sprint(p.SMLID))
			}
			if p.CapMask != 0 {
				line("    Capabilities", fmt.Sprintf("0x%08x %s", p.CapMask, strings.Join(p.Capabilities, " ")))
			}
			withoutMTU = withoutMTU || p.LinkLayer == "InfiniBand" && p.MaxMTU == coded{}
		}
	}
	if withoutMTU {
		fmt.Fprintln(b, "\nThe MTU is not in sysfs: showing it needs access to the umad device.")
	}
	return nil
}
