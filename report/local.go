package report

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/ibsweep/ibsweep/internal/base/lists"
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

	// Unregistered are the adapters that are only on the PCI bus.
	Unregistered []umad.PCIFunction
}

// whyNotRail explains each port role other than [umad.Rail].
var whyNotRail = map[umad.Role]string{
	umad.Ethernet:     "it is not InfiniBand",
	umad.NVLink:       "it manages this host's NVLink switches",
	umad.Function:     "it is a virtual function, and shares its physical function's cable",
	umad.OmniPath:     "it is Omni-Path",
	umad.SocketDirect: "it is a second PCI function of another adapter's port",
	umad.Plane:        "it is one plane of the port that has this GUID, and shows that port's state",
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
	PCI         pciRow         `json:"pci,omitzero"`
	Error       string         `json:"error,omitempty"`
	Ports       []localPortRow `json:"ports"`
}

type pciRow struct {
	Address   string        `json:"address,omitempty"`
	Driver    string        `json:"driver,omitempty"`
	Link      umad.PCIeLink `json:"link,omitzero"`
	Best      umad.PCIeLink `json:"best_link,omitzero"`
	Elsewhere bool          `json:"in_use_elsewhere,omitempty"`
}

func pciRowOf(f umad.PCIFunction) pciRow {
	return pciRow{Address: smp.Printable(f.Address), Driver: smp.Printable(f.Driver), Link: f.Link, Best: f.Best, Elsewhere: f.Elsewhere}
}

func (row pciRow) link() string {
	switch {
	case row.Link.Lanes == 0 || row.Link.Speed == 0:
		return ""
	case row.Link.Below(row.Best):
		return fmt.Sprintf("%v, though card and slot allow %v", row.Link, row.Best)
	}
	return row.Link.String()
}

// absence says why a function has no InfiniBand device here.
func (row pciRow) absence() string {
	switch {
	case row.Elsewhere:
		return fmt.Sprintf("it is assigned to a VM or to another container (driver %s)", row.Driver)
	case row.Driver == "":
		return "no driver is bound to it; look in dmesg"
	}
	return row.Driver + " has registered no device for it; look in dmesg"
}

type localPortRow struct {
	Number       mad.PortNum `json:"port"`
	Rail         bool        `json:"rail"`
	Role         umad.Role   `json:"role,omitempty"`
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
	text := smp.Printable
	rows := []adapterRow{}
	for _, a := range l.Adapters {
		row := adapterRow{
			Name: text(a.Name), Type: text(a.Model), Description: text(a.Description),
			Firmware: text(a.Firmware), Revision: text(a.Revision), PSID: text(a.PSID),
			GUID: a.GUID, SystemGUID: a.SystemGUID, Virtual: a.Virtual, PCI: pciRowOf(a.PCI), Ports: listOf(lists.Map(a.Ports, l.portRow)),
		}
		if a.Err != nil {
			row.Error = text(a.Err.Error())
		}
		rows = append(rows, row)
	}
	return rows
}

func (l Local) portRow(p umad.Port) localPortRow {
	row := localPortRow{
		Number: p.Number, Rail: p.Role == umad.Rail && p.InfiniBand(), Role: p.Role,
		State: codeOf(p.State, smp.State(p.State).String()), Phys: codeOf(p.Phys, smp.PhysState(p.Phys).String()),
		Rate: smp.Printable(p.Rate), LinkLayer: smp.Printable(p.LinkLayer), GUID: p.GUID, LID: p.LID, LMC: p.LMC, SMLID: p.SMLID,
		CapMask: p.CapMask, Capabilities: []string{},
	}
	if p.InfiniBand() { // the bits mean other things on Ethernet
		row.Capabilities = smp.Capabilities(p.CapMask).Names()
	}
	if info, ok := l.PortInfo[p.String()]; ok {
		active := info.Link(0).MTU
		most := smp.MTU(info.Layout().Field("MtuCap").Get(info[:]))
		row.MTU = codeOf(active, fmt.Sprint(active.Bytes()))
		row.MaxMTU = codeOf(most, fmt.Sprint(most.Bytes()))
	}
	return row
}

func (l Local) json(b *bufio.Writer) error {
	return writeJSON(b, struct {
		header
		Adapters     []adapterRow `json:"adapters"`
		Unregistered []pciRow     `json:"unregistered,omitempty"`
	}{newHeader("local", l.Time, false, ""), l.rows(), lists.Map(l.Unregistered, pciRowOf)})
}

func (l Local) table(b *bufio.Writer) error {
	gap, withoutMTU := "", false
	for _, a := range l.rows() {
		fmt.Fprintln(b, gap+a.Name)
		gap = "\n"
		a.write(b)
		for _, p := range a.Ports {
			p.write(b)
			withoutMTU = withoutMTU || p.Rail && p.MaxMTU == coded{}
		}
	}
	for _, f := range l.Unregistered {
		row := pciRowOf(f)
		fmt.Fprintln(b, gap+"PCI "+row.Address)
		gap = "\n"
		localLine(b, "  Not a rail", row.absence())
	}
	if withoutMTU {
		fmt.Fprintln(b, "\nThe MTU is not in sysfs: showing it needs access to the umad device.")
	}
	return nil
}

func (a adapterRow) write(b *bufio.Writer) {
	localLine(b, "  CANNOT BE READ", a.Error)
	if a.Virtual {
		a.Type += " (virtual function)"
	}
	localLine(b, "  Type", a.Type)
	localLine(b, "  Description", a.Description)
	localLine(b, "  Firmware", a.Firmware)
	localLine(b, "  Hardware revision", a.Revision)
	localLine(b, "  PSID", a.PSID)
	localLine(b, "  Node GUID", unlessZero(a.GUID))
	localLine(b, "  System GUID", unlessZero(a.SystemGUID))
	localLine(b, "  PCI address", a.PCI.Address)
	localLine(b, "  PCIe link", a.PCI.link())
}

func (p localPortRow) write(b *bufio.Writer) {
	fmt.Fprintf(b, "  Port %d\n", p.Number)
	localLine(b, "    Not a rail", whyNotRail[p.Role])
	localLine(b, "    State", unlessZero(p.State))
	localLine(b, "    Physical state", unlessZero(p.Phys))
	localLine(b, "    Rate", p.Rate)
	localLine(b, "    MTU", unlessZero(p.MTU))
	localLine(b, "    Largest MTU", unlessZero(p.MaxMTU))
	localLine(b, "    Link layer", p.LinkLayer)
	localLine(b, "    Port GUID", unlessZero(p.GUID))
	if p.LID != 0 {
		localLine(b, "    LID", fmt.Sprintf("%d, LMC %d", p.LID, p.LMC))
		localLine(b, "    SM LID", fmt.Sprint(p.SMLID))
	}
	if p.CapMask != 0 {
		localLine(b, "    Capabilities", fmt.Sprintf("0x%08x %s", p.CapMask, strings.Join(p.Capabilities, " ")))
	}
}

// localLine writes a name and its value, unless there is none.
func localLine(b *bufio.Writer, name, value string) {
	const valueColumn = 22
	if value != "" {
		value = strings.ReplaceAll(wrap(value, screenWidth-valueColumn), "\n", "\n"+strings.Repeat(" ", valueColumn))
		fmt.Fprintf(b, "%-*s%s\n", valueColumn, name, value)
	}
}
