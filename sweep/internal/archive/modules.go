package archive

import (
	_ "embed"
	"time"

	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/history"
)

//go:embed modules.sql
var modulesTable string

// earlierModules gives the rows of that table from a history that lacks it. That has each port's
// present serial number, and those that were replaced at the end of an event's message.
const earlierModules = `
	SELECT serial, node, port, (SELECT max(time) FROM events e WHERE e.kind = 'module' AND e.node = s.node AND e.port = s.port
			AND e.serial = s.serial AND e.time < ifnull(s.until, 1 << 62)) AS since,
		until, NULL AS vendor, NULL AS part, NULL AS revision, NULL AS firmware, NULL AS made
	FROM (SELECT json_extract(levels, '$.serial') AS serial, node, port, NULL AS until FROM last_levels WHERE json_valid(levels)
		UNION ALL SELECT substr(message, instr(message, '; it was serial ') + 16), node, port, time FROM events
			WHERE kind = 'module' AND instr(message, '; it was serial ')) s
	WHERE serial IS NOT NULL`

func (t *Tx) hasModules() bool {
	return t.row(`SELECT 1 FROM sqlite_schema WHERE name = 'modules'`, nil, new(int))
}

// SetModule records which module a port holds at some time.
func (t *Tx) SetModule(at health.End, m *mlx.Module, now time.Time) {
	node := t.nodeOf(at)
	t.exec(`UPDATE modules SET until = ? WHERE node = ? AND port = ? AND until IS NULL AND serial != ?`, args{seconds(now), node, at.Port, m.Serial})
	values := args{node, at.Port, orNull(m.Vendor), orNull(m.Part), orNull(m.Revision), orNull(m.Firmware), orNull(m.Date)}
	if !t.row(`UPDATE modules SET vendor = ?3, part = ?4, revision = ?5, firmware = ?6, made = ?7 WHERE node = ?1 AND port = ?2 AND until IS NULL RETURNING 1`, values, new(int)) {
		t.exec(`INSERT INTO modules (node, port, vendor, part, revision, firmware, made, serial, since) VALUES (?,?,?,?,?,?,?,?,?)`, append(values, m.Serial, seconds(now)))
	}
}

// Stays returns where the module with a serial number has been, oldest first. Their ends have no names.
func (t *Tx) Stays(serial string) (stays []history.Stay) {
	table := "modules"
	if !t.hasModules() { // Whoever only reads cannot add it.
		table = "(" + earlierModules + ")"
	}
	var s history.Stay
	var guid string
	var since, until int64
	t.each(`SELECT guid, m.port, serial, ifnull(since, 0), ifnull(until, 0), ifnull(m.vendor, ''), ifnull(part, ''), ifnull(revision, ''), ifnull(firmware, ''), ifnull(made, '')
			FROM `+table+` m JOIN nodes ON id = node WHERE serial = ? COLLATE NOCASE ORDER BY since, guid, m.port`,
		args{serial}, args{&guid, &s.At.Port, &s.Serial, &since, &until, &s.Vendor, &s.Part, &s.Revision, &s.Firmware, &s.Date}, func() {
			_ = s.At.GUID.UnmarshalText([]byte(guid)) // A module is only ever recorded on a node that has one.
			s.Since, s.Until = timeOf(since), timeOf(until)
			for _, text := range []*string{&s.Serial, &s.Vendor, &s.Part, &s.Revision, &s.Firmware, &s.Date} {
				*text = smp.Printable(*text)
			}
			stays = append(stays, s)
		})
	return stays
}
