package archive

import (
	"encoding/json"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// A Count is the value up to which a counter's increases are on record.
type Count struct {
	Value uint64
	Time  time.Time
	Event EventID // that holds the last increase
}

// LastCount returns what [Tx.SetCount] was last given for that counter.
func (t *Tx) LastCount(at health.End, c pma.Counter) (last Count, found bool) {
	var value, when int64
	found = t.row(`SELECT value, time, ifnull(event, 0) FROM last_counts WHERE node = ? AND port = ? AND counter = ?`,
		args{t.nodeOf(at), at.Port, c.String()}, &value, &when, &last.Event)
	last.Value, last.Time = uint64(value), timeOf(when)
	return last, found
}

// SetCount notes up to which value a counter's increases are on record.
func (t *Tx) SetCount(at health.End, c pma.Counter, last Count) {
	t.exec(`REPLACE INTO last_counts VALUES (?, ?, ?, ?, ?, ?)`,
		args{t.nodeOf(at), at.Port, c.String(), int64(last.Value), seconds(last.Time), orNull(last.Event)})
}

// Levels are a port's module, and the last value on record of each thing measured there.
type Levels struct {
	Serial string             `json:"serial,omitempty"`
	Module string             `json:"module,omitempty"` // its part and firmware, once the table of modules has them
	Values map[string]float64 `json:"values,omitempty"`
}

// LastLevels returns what [Tx.SetLevels] was last given for that port.
func (t *Tx) LastLevels(id discover.PortID) (levels Levels, found bool) {
	var text []byte
	found = t.row(`SELECT levels FROM last_levels JOIN nodes ON id = node WHERE guid = ? AND port = ?`, args{id.Node.String(), id.Port}, &text)
	if !found || json.Unmarshal(text, &levels) != nil {
		return Levels{}, false
	}
	return levels, true
}

// SetLevels notes which levels of a port are on record.
func (t *Tx) SetLevels(at health.End, levels Levels) {
	text, err := json.Marshal(levels)
	if err == nil { // A value that JSON cannot hold, such as an infinite rate, must not fail the transaction.
		t.exec(`REPLACE INTO last_levels VALUES (?, ?, ?)`, args{t.nodeOf(at), at.Port, string(text)})
	}
}
