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
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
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

// isCable reports whether m stands for one cable: it is a port, or an adapter with
// a single port, which may have several planes.
func isCable(m target.Match) bool {
	ports := m.Ports()
	if len(ports) == 0 || ports[0].Number == 0 {
		return false
	}
	return !slices.ContainsFunc(ports, func(p *discover.Port) bool { return socket(p) != socket(ports[0]) })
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
	VLs             int           `json:"virtual_lanes,omitempty"`
	Prefix          mad.GUID      `json:"subnet_prefix,omitempty"`
	LID             mad.LID       `json:"lid"`
	LMC             uint8         `json:"lmc"`
	SMLID           mad.LID       `json:"sm_lid"`
	CapabilityMask  []string      `json:"capability_mask"`
	CapabilityMask2 []string      `json:"capability_mask2"`
	PMA             []string      `json:"pma_capabilities"`
	FEC             string        `json:"fec_mode,omitempty"`
	partitionDetail

	Sections map[sweep.Section]sweep.Outcome `json:"sections,omitempty"`
}

const capMaskBits smp.Capabilities = 1<<32 - 1

func (d Detail) port(p *discover.Port) portDetail {
	words := func(set fmt.Stringer) []string { return listOf(strings.Fields(set.String())) }
	r := cmp.Or(d.Snapshot.Reading(p), &sweep.Reading{})
	return portDetail{
		Report{Snapshot: d.Snapshot}.portRow(p), p.GUID, p.Phys,
		words(p.WidthsEnabled), words(p.WidthsSupported), words(p.SpeedsEnabled), words(p.SpeedsSupported),
		p.MTU.Bytes(), p.VLs.Count(), p.Prefix, p.LID, p.LMC, p.SMLID, (p.Capabilities & capMaskBits).Names(), (p.Capabilities &^ capMaskBits).Names(),
		r.Capabilities.Names(), unlessNil(r.FEC), d.partitions(p), r.Sections,
	}
}

func (d Detail) json(b *bufio.Writer) error {
	type node struct {
		deviceRow
		Chassis            *mlx.Chassis  `json:"chassis,omitempty"`
		ChassisUnavailable sweep.Outcome `json:"chassis_unavailable,omitempty"`
		Ports              []portDetail  `json:"ports"`
	}
	nodes := []node{}
	add := func(n *discover.Node, ports ...*discover.Port) {
		i := slices.IndexFunc(nodes, func(known node) bool { return known.GUID == n.GUID })
		if i < 0 {
			chassis, unavailable := chassisOf(d.Snapshot, n)
			i, nodes = len(nodes), append(nodes, node{deviceOf(d.Snapshot, n), chassis, unavailable, []portDetail{}})
		}
		for _, p := range ports {
			if !slices.ContainsFunc(nodes[i].Ports, func(known portDetail) bool { return known.At.Port == p.Number }) {
				nodes[i].Ports = append(nodes[i].Ports, d.port(p))
			}
		}
	}
	for _, m := range d.Subjects {
		add(m.Node, m.Ports()...)
		for _, p := range m.Ports() {
			if p.Peer != nil && (m.Port != nil || m.Node.Type != smp.Switch) {
				add(p.Peer.Node, p.Peer)
			}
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
	isAdapter := func(m target.Match) bool { return m.Port == nil && m.Node.IsHost() }
	subjects := d.Subjects
	if adapters := lists.Filter(subjects, isAdapter); len(adapters) > 1 {
		d.adapterTable(b, adapters)
		subjects = slices.DeleteFunc(slices.Clone(subjects), isAdapter)
	}
	planes := map[discover.PortID][]*discover.Port{}
	for _, m := range subjects {
		if isCable(m) {
			at := socket(m.Ports()[0])
			planes[at] = append(planes[at], m.Ports()...)
		}
	}
	for _, m := range subjects {
		if !isCable(m) {
			d.nodeTables(b, m.Node)
		} else if cable := planes[socket(m.Ports()[0])]; cable[0] == m.Ports()[0] {
			d.cableTables(b, cable)
		}
	}
	return nil
}

func (d Detail) nodeTables(b *bufio.Writer, n *discover.Node) {
	if len(n.Ports) > 0 {
		d.sideBySide(b, n.Ports[:1], slices.Concat(d.nodeFacts(), d.chassisFacts(n), d.addressFacts()))
	}
	Report{Snapshot: d.Snapshot}.portTable(b, slices.DeleteFunc(slices.Clone(n.Ports), (*discover.Port).Internal))
	paragraph(b, "\nFor one cable in full: ibsweep show %v/PORT", n.GUID)
}

// cableTables shows the first plane of a cable in full and, if it has more, a row for each.
func (d Detail) cableTables(b *bufio.Writer, planes []*discover.Port) {
	ends := []*discover.Port{planes[0]}
	if planes[0].Peer != nil {
		ends = append(ends, planes[0].Peer)
	}
	d.sideBySide(b, ends, slices.Concat(
		d.nodeFacts(), d.linkFacts(), d.addressFacts(), d.partitionFacts(), d.counterFacts(ends),
		d.moduleFacts(), d.bitErrorFacts(), d.diagnosisFacts(),
	))
	if len(planes) > 1 {
		paragraph(b, "\nThat is one of the cable's %d planes:", len(planes))
		d.linkTable(b, slices.SortedFunc(slices.Values(planes), Report{Snapshot: d.Snapshot}.compareEnds))
	}
}

func (d Detail) adapterTable(b *bufio.Writer, adapters []target.Match) {
	ports := slices.Concat(lists.Map(adapters, target.Match.Ports)...)
	slices.SortFunc(ports, Report{Snapshot: d.Snapshot}.compareEnds)
	d.linkTable(b, ports)
	paragraph(b, "\nFor one cable in full, name its adapter: ibsweep show %s", target.NewIndex(d.Snapshot.Fabric).Shortest(adapters[0].Node))
}

// linkTable gives each port a row, which is about both ends of its link.
func (d Detail) linkTable(b *bufio.Writer, ports []*discover.Port) {
	t := newTable(column{"port", 22}, column{"peer", 20}, column{"link", 6}, column{"serial", 16}, column{"errors at the worse end", 28})
	for _, p := range ports {
		serial := ""
		if m := d.physical(p).Module; m != nil {
			serial = m.Serial
		}
		t.AppendRow(table.Row{health.EndOf(p), health.EndOf(p.Peer), linkText(p), serial, d.worseEnd(p)})
	}
	fmt.Fprintf(b, "\n%s\n", t.Render())
}

// worseEnd gives the higher of each error counter and rate at the ends of p's link.
func (d Detail) worseEnd(p *discover.Port) string {
	var lines []string
	var rates []*errorRates
	highest := map[pma.Counter]uint64{}
	for _, end := range []*discover.Port{p, cmp.Or(p.Peer, p)} {
		row := Report{Snapshot: d.Snapshot}.portRow(end)
		if len(row.Counters) == 0 {
			lines = append(lines, row.text())
		} else if row.PHY != nil && row.PHY.Outcome.Unread() != "" {
			lines = append(lines, "registers "+troubleWith(row.PHY.Outcome))
		}
		for c, n := range row.Counters {
			highest[c] = max(highest[c], n)
		}
		if row.PHY != nil && row.PHY.Rates != nil {
			rates = append(rates, row.PHY.Rates)
		}
	}
	for c := range pma.Errors.Each() {
		if highest[c] > 0 {
			lines = append(lines, fmt.Sprintf("%v %d", c, highest[c]))
		}
	}
	if rates != nil {
		near, far := rates[0], rates[len(rates)-1]
		lines = append(lines, errorRates{Raw: max(near.Raw, far.Raw), Symbol: max(near.Symbol, far.Symbol)}.lines()...)
	}
	return cmp.Or(strings.Join(slices.Compact(lines), "\n"), noErrors)
}
