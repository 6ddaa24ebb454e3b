package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// An Inventory is the models and firmware in a report's snapshot. With All, its
// table lists every node.
type Inventory Report

// Write renders inv as Table, JSON or CSV.
func (inv Inventory) Write(w io.Writer, format Format) error {
	writers := map[Format]func(Inventory, *bufio.Writer) error{Table: Inventory.table, JSON: Inventory.json, CSV: Inventory.csv}
	return write(w, writers, format, inv)
}

// A deviceRow is one node's identity.
type deviceRow struct {
	GUID        mad.GUID     `json:"guid"`
	SystemGUID  mad.GUID     `json:"system_guid,omitempty"`
	Type        smp.NodeType `json:"type"`
	Name        string       `json:"name"`
	Model       string       `json:"model"`
	Revision    string       `json:"hardware_revision,omitempty"`
	Firmware    string       `json:"firmware,omitempty"`
	Date        string       `json:"firmware_date,omitempty"`
	PSID        string       `json:"psid,omitempty"`
	Uptime      *uint32      `json:"uptime_seconds,omitempty"`
	Unavailable sweep.Reason `json:"firmware_unavailable,omitempty"`
}

func deviceOf(s *sweep.Snapshot, n *discover.Node) deviceRow {
	r := s.NodeReadings[n.GUID]
	row := deviceRow{GUID: n.GUID, SystemGUID: n.SystemGUID, Type: n.Type, Name: n.Name(), Model: n.Device.String()}
	switch outcome, fw := r.Outcomes[sweep.SectionFirmware], r.Firmware; {
	case outcome == sweep.WasRead:
		row.Revision, row.Firmware, row.Date, row.PSID, row.Uptime = fmt.Sprintf("0x%x", fw.Revision), fw.Version.String(), fw.Date, fw.PSID, &fw.Uptime
	case outcome != sweep.Unsupported:
		row.Unavailable = outcome.Unread()
	case n.Device.IsMellanox():
		row.Unavailable = sweep.Refused
	default:
		row.Unavailable = sweep.OtherVendor
	}
	return row
}

func (r deviceRow) firmwareText() string {
	switch {
	case r.Firmware == "":
		return "not available"
	case r.Date == "":
		return r.Firmware
	}
	return r.Firmware + " of " + r.Date
}

func (r deviceRow) uptimeText() string {
	if r.Uptime == nil {
		return ""
	}
	minutes := *r.Uptime / 60
	return fmt.Sprintf("%dd %02d:%02d", minutes/(24*60), minutes/60%24, minutes%60)
}

// build is the same for rows that are counted together. In its order, those of one model and PSID stand together.
func (r deviceRow) build() [4]string { return [4]string{r.Model, r.PSID, r.firmwareText(), r.Revision} }

func compareBuilds(a, b deviceRow) int {
	first, second := a.build(), b.build()
	return slices.Compare(first[:], second[:])
}

func (inv Inventory) rows() []deviceRow {
	rows := []deviceRow{}
	for _, n := range inv.Snapshot.Fabric.Nodes {
		if _, asked := inv.Snapshot.NodeReadings[n.GUID]; asked {
			rows = append(rows, deviceOf(inv.Snapshot, n))
		}
	}
	slices.SortStableFunc(rows, func(a, b deviceRow) int { return cmp.Or(compareBuilds(a, b), cmp.Compare(a.Name, b.Name)) })
	return rows
}

func (inv Inventory) table(b *bufio.Writer) error {
	r, rows := Report(inv), inv.rows()
	verdict := "no firmware mismatches"
	if alarms := r.alarms(); len(alarms) > 0 {
		verdict = fmt.Sprintf("%s (%s)", words.Count(len(alarms), "finding", "findings"), tally(alarms))
	}
	read := len(slices.DeleteFunc(slices.Clone(rows), func(row deviceRow) bool { return row.Firmware == "" }))
	r.heading(b, fmt.Sprintf("%s; read the firmware of %d of %s", verdict, read, words.Count(len(rows), "node", "nodes")))

	builds := newTable(column{"model", 28}, column{"psid", 16}, column{"firmware", 30}, column{"revision", 8}, column{"nodes", 6})
	for _, alike := range lists.GroupBy(rows, deviceRow.build) {
		builds.AppendRow(table.Row{alike[0].Model, alike[0].PSID, alike[0].firmwareText(), alike[0].Revision, len(alike)})
	}
	fmt.Fprintf(b, "\n%s\n", builds.Render())
	if inv.All {
		nodes := newTable(column{"node", 30}, column{"model", 18}, column{"psid", 16}, column{"firmware", 14}, column{"uptime", 12})
		for _, row := range rows {
			nodes.AppendRow(table.Row{row.Name, row.Model, row.PSID, cmp.Or(row.Firmware, row.firmwareText()), row.uptimeText()})
		}
		fmt.Fprintf(b, "\n%s\n", nodes.Render())
	}
	r.findingTable(b)
	r.notes(b)
	return nil
}

// An inventoryHeader opens the JSON of both kinds of inventory.
type inventoryHeader struct {
	header
	Status   health.Severity  `json:"status"`
	Findings []health.Finding `json:"findings"`
	Notes    []string         `json:"notes,omitempty"`
}

func (r Report) inventoryHeader() inventoryHeader {
	s, v := r.Snapshot, r.Verdict
	return inventoryHeader{newHeader("inventory", s.Time, s.Simulated, s.Source), v.Status, listOf(v.Findings), v.Notes}
}

func (inv Inventory) json(b *bufio.Writer) error {
	return writeJSON(b, struct {
		inventoryHeader
		Nodes []deviceRow `json:"nodes"`
	}{Report(inv).inventoryHeader(), inv.rows()})
}

func (inv Inventory) csv(b *bufio.Writer) error {
	headings := []string{"guid", "name", "type", "model", "hardware_revision", "firmware", "firmware_date", "psid", "uptime_seconds", "firmware_unavailable"}
	return writeCSV(b, inv.Snapshot.Simulated, headings, csvRows(inv.rows(), func(r deviceRow) []string {
		return []string{r.GUID.String(), r.Name, r.Type.String(), r.Model, r.Revision, r.Firmware, r.Date, r.PSID, unlessNil(r.Uptime), string(r.Unavailable)}
	}))
}
