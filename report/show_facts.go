package report

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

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
			row = append(row, cmp.Or(text, "-"))
			known = known || text != ""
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
		{"Name", func(p *discover.Port) string { return p.Node.DisplayName() }},
		{"Description", func(p *discover.Port) string {
			if strings.TrimSpace(p.Node.Description) == p.Node.DisplayName() {
				return ""
			}
			return p.Node.Description
		}},
		{"Type", func(p *discover.Port) string {
			return p.Node.Type.String() + ", " + words.Count(int(p.Node.NumPorts), "port", "ports")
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

func (d Detail) chassisFacts(n *discover.Node) (facts []fact) {
	add := func(name, text string) {
		facts = append(facts, fact{name, func(*discover.Port) string { return text }})
	}
	for _, part := range chassisParts(d.Snapshot, n) {
		add(part.name, part.summary)
		for _, m := range part.members {
			add("  "+m.name, m.text)
		}
	}
	return facts
}

func (d Detail) linkFacts() []fact {
	return []fact{
		{"Port", func(p *discover.Port) string { return fmt.Sprint(p.Number) }},
		{"Label", (*discover.Port).Label},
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
		{"Virtual lanes", func(p *discover.Port) string { return unlessZero(p.VLs.Count()) }},
		{"FEC mode", func(p *discover.Port) string { return cmp.Or(d.port(p).FEC, "not reported") }},
	}
}

func (d Detail) addressFacts() []fact {
	// Dropping "Is" and "Supported" makes the names fit a column.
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
		{"Subnet prefix", func(p *discover.Port) string { return unlessZero(p.Prefix) }},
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
		return strings.TrimSuffix("not read: "+string(rows[p].Unread), ": ")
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
	return append(facts, fact{"Causes of errors", func(p *discover.Port) string {
		return troubleWith(d.Snapshot.Reading(p).Outcome(sweep.SectionDetails))
	}})
}
