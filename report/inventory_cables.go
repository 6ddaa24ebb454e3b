package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// A CableInventory is the cables in a report's snapshot, with the module at each end.
type CableInventory Report

// Write renders inv as Table, JSON or CSV.
func (inv CableInventory) Write(w io.Writer, format Format) error {
	writers := map[Format]func(CableInventory, *bufio.Writer) error{Table: CableInventory.table, JSON: CableInventory.json, CSV: CableInventory.csv}
	return write(w, writers, format, inv)
}

// A cableRow is one cable. One that has no link is known only by the port that holds it.
type cableRow struct {
	At   pluggedEnd `json:"at"`
	Peer pluggedEnd `json:"peer,omitzero"`
	smp.Rate
}

type pluggedEnd struct {
	health.End
	Module      *mlx.Module   `json:"module,omitempty"`
	Unavailable sweep.Outcome `json:"module_unavailable,omitempty"`
}

func (inv CableInventory) end(p *discover.Port) pluggedEnd {
	if p == nil {
		return pluggedEnd{}
	}
	e := pluggedEnd{End: health.EndOf(p)}
	row := cmp.Or(phyRowOf(inv.Snapshot, p), &phyRow{})
	switch {
	case row.Module != nil:
		e.Module = row.Module
	case row.Outcome.Unread() != "":
		e.Unavailable = row.Outcome
	default:
		e.Unavailable = sweep.Unsupported
	}
	return e
}

// socket identifies where p's cable is plugged in. The planes of a cable share it.
func socket(p *discover.Port) discover.PortID {
	if planes := p.Planes(); planes != nil {
		return planes[0].ID()
	}
	return discover.PortID{Node: p.Node.Chassis(), Port: p.Number}
}

func (inv CableInventory) rows() []cableRow {
	r := Report(inv)
	ports := slices.DeleteFunc(r.listedPorts(), func(p *discover.Port) bool {
		return p.Backplane() || !p.Cabled() && inv.end(p).Module == nil
	})
	// Prefer a plane that is up to represent its cable.
	unlinked := func(p *discover.Port) int {
		if p.Peer == nil {
			return 1
		}
		return 0
	}
	slices.SortFunc(ports, func(p, q *discover.Port) int { return cmp.Or(unlinked(p)-unlinked(q), r.compareEnds(p, q)) })

	rows := []cableRow{}
	rowAt := map[discover.PortID]int{}
	for _, p := range ports {
		if i, listed := rowAt[socket(p)]; listed {
			if p.Peer != nil && socket(p) == socket(inv.Snapshot.Fabric.Port(rows[i].At.ID())) {
				rows[i].Width += p.LinkRate().Width
			}
			continue
		}
		rowAt[socket(p)] = len(rows)
		if p.Peer != nil {
			rowAt[socket(p.Peer)] = len(rows)
		}
		rows = append(rows, cableRow{At: inv.end(p), Peer: inv.end(p.Peer), Rate: p.LinkRate()})
	}
	return rows
}

func (inv CableInventory) table(b *bufio.Writer) error {
	r, rows := Report(inv), inv.rows()
	type product struct{ vendor, part, kind, firmware string }
	ends, read, counts := 0, 0, map[product]int{}
	cables := newTable(column{"port", 34}, column{"link", 7}, column{"part", 16}, column{"serial", 20}, column{"length", 6})
	for i, row := range rows {
		if i > 0 {
			cables.AppendRow(table.Row{""})
		}
		link := "down"
		if row.Width != 0 {
			link = row.String()
		}
		for _, e := range []pluggedEnd{row.At, row.Peer} {
			if e.GUID == 0 {
				continue
			}
			ends++
			if m := e.Module; m != nil {
				read++
				counts[product{m.Vendor, m.Part, string(m.Kind), m.Firmware}]++
				cables.AppendRow(table.Row{e.End, link, m.Part, m.Serial, metres(m.Length)})
			} else {
				cables.AppendRow(table.Row{e.End, link, "", troubleWith(e.Unavailable)})
			}
			link = ""
		}
	}
	verdict := words.Count(len(rows), "cable", "cables")
	if alarms := r.alarms(); len(alarms) > 0 {
		verdict += fmt.Sprintf(", %s (%s)", words.Count(len(alarms), "finding", "findings"), tally(alarms))
	}
	r.heading(b, fmt.Sprintf("%s; read the modules of %d of %s", verdict, read, words.Count(ends, "end", "ends")))

	products := newTable(column{"vendor", 16}, column{"part", 16}, column{"kind", 14}, column{"firmware", 14}, column{"ends", 6})
	byName := func(a, b product) int {
		return slices.Compare([]string{a.vendor, a.part, a.kind, a.firmware}, []string{b.vendor, b.part, b.kind, b.firmware})
	}
	for _, p := range slices.SortedFunc(maps.Keys(counts), byName) {
		products.AppendRow(table.Row{p.vendor, p.part, p.kind, p.firmware, counts[p]})
	}
	if read > 0 {
		fmt.Fprintf(b, "\n%s\n", products.Render())
	}
	if ends > 0 {
		fmt.Fprintf(b, "\n%s\n", cables.Render())
	}
	r.findingTable(b)
	r.notes(b)
	return nil
}

func metres(length float64) string {
	if length == 0 {
		return ""
	}
	return fmt.Sprintf("%g m", length)
}

func (inv CableInventory) json(b *bufio.Writer) error {
	return writeJSON(b, struct {
		inventoryHeader
		Cables []cableRow `json:"cables"`
	}{Report(inv).inventoryHeader(), inv.rows()})
}

var pluggedHeadings = []string{"guid", "name", "port", "label", "kind", "vendor", "part", "serial", "revision", "firmware", "length_m", "module_unavailable"}

func (e pluggedEnd) cells() []string {
	m := cmp.Or(e.Module, noModule())
	return append(endCells(e.End), e.Label, string(m.Kind), m.Vendor, m.Part, m.Serial, m.Revision, m.Firmware, unlessZero(m.Length), string(e.Unavailable))
}

func (inv CableInventory) csv(b *bufio.Writer) error {
	headings := slices.Clone(pluggedHeadings)
	for _, heading := range pluggedHeadings {
		headings = append(headings, "peer_"+heading)
	}
	return writeCSV(b, inv.Snapshot.Simulated, append(headings, "width", "speed"), csvRows(inv.rows(), func(row cableRow) []string {
		return slices.Concat(row.At.cells(), row.Peer.cells(), []string{unlessZero(row.Width), unlessZero(row.Speed)})
	}))
}
