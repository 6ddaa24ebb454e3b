package cli

import (
	"github.com/ibsweep/ibsweep/sweep/history"
	"github.com/ibsweep/ibsweep/sweep/survey"
)

// The page has the history of the last month, or as much of it as keeps the page small.
const (
	pastDays   = 30
	pastEvents = 20_000
)

// recentPast returns the history for the page, if there is a state directory.
// A history that cannot be read is no reason to withhold a report.
func recentPast(s *survey.Surveyor, dir string, r *survey.Result) []history.Event {
	if dir == "" {
		return nil
	}
	events, _ := s.History(dir, history.Query{Since: r.Snapshot.Time.AddDate(0, 0, -pastDays), Newest: pastEvents})
	return events
}
