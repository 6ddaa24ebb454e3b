package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// Detail is all that a snapshot knows about some nodes or cables.
type Detail struct {
	Snapshot *sweep.Snapshot
	Subjects []target.Match // a port stands for its cable
}

// Write renders d as Table or JSON.
func (d Detail) Write(w io.Writer, format Format) error {
	return write(w, map[Format]func(Detail, *bufio.Writer) error{Table: Detail.table, JSON: Detail.json}, format, d)
}

// ends returns the ends of the cable that m stands for, or nil if it is a node
// with other than one port.
func ends(m target.Match) []*discover.Port {
	ports := m.Ports()
	switch {
	case len(ports) != 1 || ports[0].Number == 0:
		return nil
	case ports[0].Peer == nil:
		return ports
	}
	return []*discover.Port{ports[0], ports[0].Peer}
}

type portDetail struct {
	portRow
	GUID            mad.GUID      `json:"port_guid"`
	Phys            smp.PhysState `json:"physical_state,omitempty"`
	WidthsEnabled   []string      `json:"widths_enabled"`
	WidthsSupported []string      `json:"widths_supported"`
	SpeedsEnabled   []string      `json:"speeds_enabled"`
	SpeedsSupported []string      `json:"speeds_supported"`
	MTU             int           `json:"mtu,omitempty"`
	LID             mad.LID       `json:"lid"`
	LMC             uint8         `json:"lmc"`
	SMLID           mad.LID       `json:"sm_lid"`
	CapabilityMask  []string      `json:"capability_mask"`
	CapabilityMask2 []string      `json:"capability_mask2"`
	PMA             []string      `json:"pma_capabilities"`
	FEC             string        `json:"fec_mode,omitempty"`
}

const capMaskBits smp.Capabilities = 1<<32 - 1

func (d Detail) port(p *discover.Port) portDetail {
	words := func(set fmt.Stringer) []string { return listOf(strings.Fields(set.String())) }
	r := cmp.Or(d.Snapshot.Reading(p), &sweep.Reading{})
	return portDetail{
		Report{Snapshot: d.Snapshot}.portRow(p), p.GUID, p.Phys,
		words(p.WidthsEnabled), words(p.WidthsSupported), words(p.SpeedsEnabled), words(p.SpeedsSupported),
		p.MTU.Bytes(), p.LID, p.LMC, p.SMLID, (p.Capabilities & capMaskBits).Names(), (p.Capabilities &^ capMaskBits).Names(),
		r.Capabilities.Names(), unlessNil(r.FEC),
	}
}

func (d Detail) json(b *bufio.Writer) error {
	type node struct {
		deviceRow
		Ports []portDetail `json:"ports"`
	}
	nodes := []node{}
	add := func(n *discover.Node, ports ...*discover.Port) {
		i := slices.IndexFunc(nodes, func(known node) bool { return known.GUID == n.GUID })
		if i < 0 {
			i, nodes = len(nodes), append(nodes, node{deviceOf(d.Snapshot, n), []portDetail{}})
		}
		for _, p := range ports {
			if !slices.ContainsFunc(nodes[i].Ports, func(known portDetail) bool { return known.At.Port == p.Number }) {
				nodes[i].Ports = append(nodes[i].Ports, d.port(p))
			}
		}
	}
	for _, m := range d.Subjects {
		add(m.Node, m.Ports()...)
		for _, p := range ends(m) {
			add(p.Node, p)
		}
	}
	s := d.Snapshot
	return writeJSON(b, struct {
		header
		Nodes []node `json:"nodes"`
	}{newHeader("show", s.Time, s.Simulated, s.Source), nodes})
}

func (d Detail) table(b *bufio.Writer) error {
	if d.Snapshot.Simulated {
		fmt.Fprint(b, "SIMULATED fabric. ")
	}
	fmt.Fprintln(b, describeRun(d.Snapshot.Source, d.Snapshot.Time))
	for _, m := range d.Subjects {
		if cable := ends(m); cable != nil {
			d.sideBySide(b, cable, slices.Concat(d.nodeFacts(), d.linkFacts(), d.addressFacts(), d.counterFacts(cable)))
			continue
		}
		if len(m.Node.Ports) > 0 {
			d.sideBySide(b, m.Node.Ports[:1], append(d.nodeFacts(), d.addressFacts()...))
		}
		Report{Snapshot: d.Snapshot}.portTable(b, slices.DeleteFunc(slices.Clone(m.Node.Ports), (*discover.Port).Internal))
		paragraph(b, "\nFor one cable in full: ibsweep show %v/PORT", m.Node.GUID)
	}
	return nil
}

// A fact is one row of a side-by-side table.
type fact struct {
	name string
	of   func(*discover.Port) string
}

func (d Detail) sideBySide(b *bufio.Writer, ports []*discover.Port, facts []fact) {
	const nameWidth = 30
	columns := []column{{"", nameWidth}}
	for _, p := range ports {
		columns = append(columns, column{"", (screenWidth-nameWidth)/len(ports) - 2})
		if p.Peer == nil && len(ports) == 1 && p.Number != 0 {
			facts = slices.Insert(facts, 1, fact{"Peer", func(*discover.Port) string {
				if p.Cabled() {
					return "does not answer"
				}
				return "none"
			}})
		}
	}
	t := newTable(columns...)
	t.ResetHeaders()
	for _, f := range facts {
		row, known := table.Row{f.name}, false
		for _, p := range ports {
			text := f.of(p)
			row, known = append(row, cmp.Or(text, "-")), known || text != ""
		}
		if known {
			t.AppendRow(row)
		}
	}
	fmt.Fprintf(b, "\n%s\n", t.Render())
}

func (d Detail) nodeFacts() []fact {
	device := func(f func(deviceRow) string) func(*discover.Port) string {
		return func(p *discover.Port) string { return f(deviceOf(d.Snapshot, p.Node)) }
	}
	return []fact{
		{"Name", func(p *discover.Port) string { return p.Node.Name() }},
		{"Description", func(p *discover.Port) string {
			if p.Node.Alias == "" {
				return ""
			}
			return p.Node.Description
		}},
		{"Type", func(p *discover.Port) string {
			return p.Node.Type.String() + ", " + count(int(p.Node.NumPorts), "port", "ports")
		}},
		{"Node GUID", func(p *discover.Port) string { return p.Node.GUID.String() }},
		{"System GUID", func(p *discover.Port) string { return unlessZero(p.Node.SystemGUID) }},
		{"Model", device(func(r deviceRow) string { return r.Model })},
		{"Hardware revision", device(func(r deviceRow) string { return r.Revision })},
		{"Firmware", device(deviceRow.firmwareText)},
		{"PSID", device(func(r deviceRow) string { return r.PSID })},
		{"Uptime", device(deviceRow.uptimeText)},
	}
}

func (d Detail) linkFacts() []fact {
	return []fact{
		{"Port", func(p *discover.Port) string { return fmt.Sprint(p.Number) }},
		{"State", func(p *discover.Port) string {
			if p.State == 0 {
				return "not read"
			}
			return fmt.Sprintf("%v, %v", p.State, p.Phys)
		}},
		{"Width", func(p *discover.Port) string { return unlessZero(p.Width) }},
		{"  enabled", func(p *discover.Port) string { return p.WidthsEnabled.String() }},
		{"  supported", func(p *discover.Port) string { return p.WidthsSupported.String() }},
		{"Speed", func(p *discover.Port) string { return unlessZero(p.Speed) }},
		{"  enabled", func(p *discover.Port) string { return p.SpeedsEnabled.String() }},
		{"  supported", func(p *discover.Port) string { return p.SpeedsSupported.String() }},
		{"MTU", func(p *discover.Port) string { return unlessZero(p.MTU.Bytes()) }},
		{"FEC mode", func(p *discover.Port) string { return cmp.Or(d.port(p).FEC, "not reported") }},
	}
}

func (d Detail) addressFacts() []fact {
	// Without the Is and Supported that they all have, the names fit a column.
	names := func(caps smp.Capabilities) string {
		var short []string
		for _, name := range caps.Names() {
			if name != "IsSM" {
				name = strings.TrimSuffix(strings.TrimSuffix(strings.TrimPrefix(name, "Is"), "Supported"), "supported")
			}
			short = append(short, name)
		}
		return strings.Join(short, " ")
	}
	return []fact{
		{"Port GUID", func(p *discover.Port) string { return p.GUID.String() }},
		{"LID", func(p *discover.Port) string { return fmt.Sprintf("%d, LMC %d", p.LID, p.LMC) }},
		{"Subnet manager's LID", func(p *discover.Port) string { return fmt.Sprint(p.SMLID) }},
		{"CapabilityMask", func(p *discover.Port) string {
			return fmt.Sprintf("0x%08x %s", uint32(p.Capabilities), names(p.Capabilities&capMaskBits))
		}},
		{"CapabilityMask2", func(p *discover.Port) string {
			if !p.Capabilities.Has(smp.CapMask2) {
				return ""
			}
			return fmt.Sprintf("0x%04x %s", uint16(p.Capabilities>>32), names(p.Capabilities&^capMaskBits))
		}},
		{"PMA capabilities", func(p *discover.Port) string {
			if p.Number == 0 { // one agent answers for the whole switch
				p = p.Node.Ports[min(1, len(p.Node.Ports)-1)]
			}
			return strings.Join(d.port(p).PMA, " ")
		}},
	}
}

func (d Detail) counterFacts(ports []*discover.Port) []fact {
	rows := map[*discover.Port]portRow{}
	for _, p := range ports {
		rows[p] = Report{Snapshot: d.Snapshot}.portRow(p)
	}
	facts := []fact{{"Counters", func(p *discover.Port) string {
		if len(rows[p].Counters) > 0 {
			return ""
		}
		return rows[p].text()
	}}}
	for c := range pma.All.Each() {
		facts = append(facts, fact{c.String(), func(p *discover.Port) string {
			switch n, known := rows[p].Counters[c]; {
			case !known:
				return ""
			case slices.Contains(rows[p].Stuck, c):
				return fmt.Sprintf("%d (stuck)", n)
			case c == pma.PortXmitData || c == pma.PortRcvData:
				return fmt.Sprintf("%d (%s)", n, size(4*float64(n)))
			default:
				return fmt.Sprint(n)
			}
		}})
	}
	return facts
}
