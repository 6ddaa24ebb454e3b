package archive

import "time"

const day = 24 * time.Hour

// The ages at which events are merged or deleted.
const (
	byDayAfter   = 7 * day
	byMonthAfter = 90 * day
	dropAfter    = 3 * 365 * day
)

// RollUp merges and deletes old events, once a day. Merging keeps the sums of errors.
func (t *Tx) RollUp(now time.Time) {
	// A clock that leaps ahead must not age the history, so its age advances by
	// at most a month a run. One that was stepped back rolls up nothing.
	const task = "rolled-up"
	last := timeOf(t.Progress(task))
	switch {
	case last.IsZero() || now.Before(last.Add(-day)):
		t.SetProgress(task, seconds(now))
		return
	case now.Sub(last) < day/2:
		return
	case now.Sub(last) > 31*day:
		now = last.Add(31 * day)
	}
	t.SetProgress(task, seconds(now))

	t.sumErrors("%Y-%m-%d", last.Add(-byDayAfter).Truncate(day), now.Add(-byDayAfter).Truncate(day))
	from, to := monthOf(last.Add(-byMonthAfter)), monthOf(now.Add(-byMonthAfter))
	if from.Before(to) {
		t.sumErrors("%Y-%m", from, to)
		t.thin(from, to)
	}
	t.exec(`DELETE FROM events WHERE time < ? AND id NOT IN (SELECT event FROM open_findings)`, args{seconds(now.Add(-dropAfter))})
}

func monthOf(t time.Time) time.Time { return time.Date(t.Year(), t.Month(), 1, 0, 0, 0, 0, time.UTC) }

// sumErrors leaves one event of errors for each cable end, counter and period between two times.
func (t *Tx) sumErrors(period string, from, to time.Time) {
	values := args{seconds(from), seconds(to), period}
	const groups = `FROM events WHERE time >= ?1 AND time < ?2 AND kind = 'errors'
		GROUP BY node, port, peer, peer_port, counter, strftime(?3, time, 'unixepoch')`
	t.exec(`UPDATE events SET time = sums.time, since = sums.since, increase = sums.increase
		FROM (SELECT max(id) AS id, max(time) AS time, min(since) AS since, sum(increase) AS increase `+groups+` HAVING count(*) > 1) AS sums
		WHERE events.id = sums.id`, values)
	t.exec(`DELETE FROM events WHERE time >= ?1 AND time < ?2 AND kind = 'errors' AND id NOT IN (SELECT max(id) `+groups+`)`, values)
}

// thin keeps the last of each level in a month, and drops the messages of counter findings.
func (t *Tx) thin(from, to time.Time) {
	values := args{seconds(from), seconds(to)}
	t.exec(`DELETE FROM events WHERE time >= ?1 AND time < ?2 AND kind = 'level' AND id NOT IN (SELECT max(id) FROM events
		WHERE time >= ?1 AND time < ?2 AND kind = 'level' GROUP BY node, port, metric, lane, strftime('%Y-%m', time, 'unixepoch'))`, values)
	t.exec(`UPDATE events SET message = NULL WHERE time >= ?1 AND time < ?2 AND kind = 'finding' AND counter IS NOT NULL`, values)
}
