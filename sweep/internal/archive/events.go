package archive

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/history"
)

// An EventID is a row of the table of events, or 0 for none. Later rows have greater ones.
type EventID int64

// Add records an event.
func (t *Tx) Add(e history.Event) EventID {
	severity := ""
	if e.Severity != health.OK {
		severity = e.Severity.String()
	}
	return EventID(t.exec(`INSERT INTO events (time, kind, node, port, peer, peer_port, since, counter, increase, check_name, severity,
			episode, metric, lane, reading, serial, verdict, message, note, user, did) VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)`,
		args{
			seconds(e.Time), e.Kind, orNull(t.nodeOf(e.At)), e.At.Port, orNull(t.nodeOf(e.Peer)), e.Peer.Port, orNull(seconds(e.Since)),
			orNull(e.Counter), orNull(storable(e.Increase)), orNull(e.Check), orNull(severity), orNull(e.Episode), orNull(e.Metric), e.Lane,
			e.Reading, orNull(e.Serial), orNull(e.Verdict), orNull(e.Message), orNull(e.Note), orNull(e.User), orNull(e.Did),
		}))
}

// storable caps a count far above any real one, so that even sums fit SQLite's integers.
func storable(n uint64) int64 { return int64(min(n, 1<<48)) }

// Extend adds e's increase to an earlier event of errors and moves its end, if
// that began less than limit before. It reports whether it did.
func (t *Tx) Extend(id EventID, e history.Event, limit time.Duration) bool {
	return t.row(`UPDATE events SET increase = increase + ?1, time = ?2 WHERE id = ?3 AND kind = 'errors' AND since > ?4 AND time <= ?2 RETURNING id`,
		args{storable(e.Increase), seconds(e.Time), id, seconds(e.Time.Add(-limit))}, &id)
}

// A Filter chooses events. The zero Filter takes all.
type Filter struct {
	// Ports are matched against both ends. Port 0 stands for a node itself, and the zero PortID for the fabric.
	Ports []discover.PortID

	// An event of errors is taken if any of its interval is between these.
	Since, Until time.Time

	// SkipMeasurements leaves out the measurements, which are most of a history.
	SkipMeasurements bool

	// Newest, if set, limits the result to about that many of the latest events.
	Newest int
}

const selectEvents = `SELECT e.id, e.time, e.kind, ifnull(a.guid, ''), ifnull(a.name, ''), ifnull(e.port, 0), ifnull(b.guid, ''), ifnull(b.name, ''),
		ifnull(e.peer_port, 0), ifnull(since, 0), ifnull(counter, ''), ifnull(increase, 0), ifnull(check_name, ''), ifnull(severity, ''),
		ifnull(episode, 0), ifnull(metric, ''), lane, reading, ifnull(serial, ''), ifnull(verdict, ''), ifnull(message, ''), ifnull(note, ''), ifnull(user, ''), ifnull(did, '')
	FROM events e LEFT JOIN nodes a ON a.id = e.node LEFT JOIN nodes b ON b.id = e.peer `

// Events returns the events that f takes, oldest first.
func (t *Tx) Events(f Filter) []history.Event {
	until, limit := cmp.Or(seconds(f.Until), math.MaxInt64), cmp.Or(f.Newest, -1)
	const window = ` AND ifnull(iif(kind = 'errors', since, NULL), e.time) <= ?2 AND NOT (?3 AND kind IN ('errors', 'level')) `
	found := map[EventID]history.Event{}
	if f.Ports == nil {
		t.collect(found, `WHERE e.time >= ?1`+window+`ORDER BY e.time DESC LIMIT ?4`, args{seconds(f.Since), until, f.SkipMeasurements, limit})
	}
	for _, id := range f.Ports {
		if id.Node == 0 {
			t.collect(found, `WHERE e.node IS NULL AND +e.time >= ?1`+window, args{seconds(f.Since), until, f.SkipMeasurements})
		} else if node := t.findNode(id.Node.String()); node != 0 {
			// The plus keeps SQLite from preferring the index of times.
			t.collect(found, `WHERE (e.node = ?4 AND e.port = ?5 OR e.peer = ?4 AND e.peer_port = ?5) AND +e.time >= ?1`+window,
				args{seconds(f.Since), until, f.SkipMeasurements, node, id.Port})
		}
	}
	ids := slices.SortedFunc(maps.Keys(found), func(a, b EventID) int {
		return cmp.Or(found[a].Time.Compare(found[b].Time), cmp.Compare(a, b))
	})
	events := make([]history.Event, len(ids))
	for i, id := range ids {
		events[i] = found[id]
	}
	return events
}

func (t *Tx) collect(found map[EventID]history.Event, condition string, values args) {
	var id EventID
	var e history.Event
	var at, since int64
	var guid, peerGUID, severity string
	columns := args{
		&id, &at, &e.Kind, &guid, &e.At.Name, &e.At.Port, &peerGUID, &e.Peer.Name, &e.Peer.Port, &since, &e.Counter, &e.Increase,
		&e.Check, &severity, &e.Episode, &e.Metric, &e.Lane, &e.Reading, &e.Serial, &e.Verdict, &e.Message, &e.Note, &e.User, (*string)(&e.Did),
	}
	query := selectEvents + condition
	if t.version == 1 { // Whoever only reads cannot add the column.
		query = strings.Replace(query, "ifnull(did, '')", "''", 1)
	}
	t.each(query, values, columns, func() {
		e.Time, e.Since = timeOf(at), timeOf(since)
		// What is absent, or does not parse, stays zero.
		_ = e.At.GUID.UnmarshalText([]byte(guid))
		_ = e.Peer.GUID.UnmarshalText([]byte(peerGUID))
		_ = e.Severity.UnmarshalText([]byte(severity))
		// Anyone who can write the file may have edited it.
		for _, text := range []*string{
			(*string)(&e.Kind), &e.At.Name, &e.Peer.Name, &e.Counter, (*string)(&e.Check), &e.Metric, &e.Serial, &e.Verdict, &e.Message, &e.Note, &e.User, (*string)(&e.Did),
		} {
			*text = smp.Printable(*text)
		}
		found[id] = e
		e = history.Event{}
	})
}

// AddUnlessRepeated records e unless the last event of its kind at that port has the same
// message. After a run is killed before saving, the next finds the same change again.
func (t *Tx) AddUnlessRepeated(e history.Event) {
	var last string
	t.row(`SELECT ifnull(message, '') FROM events WHERE node = ? AND port = ? AND kind = ? ORDER BY id DESC LIMIT 1`,
		args{t.nodeOf(e.At), e.At.Port, e.Kind}, &last)
	if last != e.Message {
		t.Add(e)
	}
}

// OpenFindings returns the identities of the findings that are on record as open, and since when.
func (t *Tx) OpenFindings() map[string]time.Time {
	open := map[string]time.Time{}
	var identity string
	var since int64
	t.each(`SELECT identity, time FROM open_findings JOIN events ON id = event`, nil, args{&identity, &since}, func() { open[identity] = timeOf(since) })
	return open
}

// Open records that the finding with that identity began.
func (t *Tx) Open(identity string, e history.Event) {
	t.exec(`REPLACE INTO open_findings VALUES (?, ?)`, args{identity, t.Add(e)})
}

// Resolve records that a finding ended, if it is on record as open.
func (t *Tx) Resolve(identity string, at time.Time, message string) {
	t.exec(`INSERT INTO events (time, kind, node, port, peer, peer_port, since, counter, check_name, episode, metric, lane, message)
			SELECT ?2, 'resolved', node, port, peer, peer_port, time, counter, check_name, episode, metric, lane, ?3
			FROM open_findings JOIN events ON id = event WHERE identity = ?1`, args{identity, seconds(at), orNull(message)})
	t.exec(`DELETE FROM open_findings WHERE identity = ?`, args{identity})
}
