package store_test

import (
	"bytes"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/history"
	"github.com/ibsweep/ibsweep/sweep/survey"
)

func TestStoryOfACable(t *testing.T) {
	s := newSite(t, busy)
	advises := func(errors int, marks, action string) {
		t.Helper()
		f := s.night(symbols("leaf02/2", errors)).Findings[0]
		if got := fmt.Sprint(f.Episode, f.Worsening, f.Trend); got != marks || !strings.HasPrefix(f.Action, action) {
			t.Errorf("%d errors: %s, %q", errors, got, f.Action)
		}
	}
	advises(15, "1 false []", "Reseat both ends")
	advises(200, "1 true [15]", "Reseat both ends")
	advises(400, "1 false [15 185]", "Reseat both ends")
	s.after(time.Hour).recheck("leaf02/2", health.Reseat, symbols("leaf02/2", 420))
	s.gives(s.night(), "resolved counter leaf02 port 2")
	advises(700, "2 false []", "Reseating did not help. Replace the cable")
	must(t, s.after(time.Hour).surveyor().Annotate(s.dir, "replaced the cable", "", "node006"))
	advises(800, "2 false [700]", "Reseating did not help")
	must(t, s.after(18*time.Hour).surveyor().Annotate(s.dir, "", health.Replace, "node006"))
	s.after(-17 * time.Hour)
	advises(900, "2 false [700 100]", "Reseating did not help") // These errors may be from before.
	advises(1000, "2 false [700 100 100]", "A new cable or module did not help, so suspect the port")
	for _, end := range []string{"leaf02/2", "NODE006"} {
		s.tells(s.events(end),
			"Mar 2 errors 15", "Mar 2 finding 1", "Mar 3 errors 185", "Mar 4 errors 200",
			"Mar 4 repair", "Mar 4 errors 20", "Mar 4 clear", "Mar 4 clear", "Mar 4 recheck idle", "Mar 5 resolved",
			"Mar 6 errors 700", "Mar 6 finding 2", "Mar 6 note", "Mar 7 errors 100", "Mar 7 repair", "Mar 8 errors 100", "Mar 9 errors 100")
	}
}

func TestStoryGoesOnAcrossAReplacedAdapter(t *testing.T) {
	s := newSite(t)
	s.night(symbols("node007", 50))
	s.night(symbols("node007", 50))
	replaced := "{match: node007, guid: '0x1230'}"
	s.night(replaced)
	if v := s.night(replaced, symbols("node007", 60)); v.Findings[0].Episode != 2 {
		t.Errorf("got %+v", v.Findings[0])
	}
	for _, target := range []string{"node007", "0x1230", "leaf02/3"} {
		s.tells(s.events(target), "Mar 2 errors 50", "Mar 2 finding 1", "Mar 3 resolved", "Mar 4 cabling", "Mar 5 errors 60", "Mar 5 finding 2")
	}
}

func TestWasTheFabricToBlame(t *testing.T) {
	s := newSite(t)
	s.night(symbols("leaf01/1", 1), symbols("leaf01/5", 2), symbols("leaf03/5", 3))
	s.night(symbols("leaf01/1", 5), symbols("leaf01/5", 2), symbols("leaf03/5", 3))
	job := history.Query{Targets: []string{"node001,node005"}, Since: s.now.Add(-30 * time.Hour), Until: s.now.Add(-26 * time.Hour)}
	events, err := s.surveyor().History(s.dir, job)
	must(t, err)
	s.tells(events, "Mar 2 errors 1")
	job.Paths = true
	events, err = s.surveyor().History(s.dir, job)
	must(t, err)
	s.tells(events, "Mar 2 errors 1", "Mar 2 errors 2")
	if _, err := s.surveyor().History(s.dir, history.Query{Targets: []string{"node099"}}); err == nil {
		t.Error("an unknown name has a clean record")
	}
}

func TestRollUpKeepsTheSums(t *testing.T) {
	t.Parallel()
	s := siteIn(t, t.TempDir())
	s.fabric = "fattree: {leaves: 1, hosts: 2}"
	for n := range 9 {
		s.after(6 * time.Hour).sweep(symbols("leaf01/2", n))
	}
	s.after(9 * day).sweep(symbols("leaf01/2", 8))
	s.tells(s.events("leaf01/2"), "Mar 1 errors 2", "Mar 2 errors 4", "Mar 3 errors 2")
	for range 4 {
		s.after(30 * day).sweep(symbols("leaf01/2", 8))
	}
	s.tells(s.events("leaf01/2"), "Mar 3 errors 8")
}

func TestUnusableHistoryCostsNoVerdict(t *testing.T) {
	execute := func(s *site, statement string) {
		db, err := sql.Open("sqlite", s.path("history.sqlite"))
		must(s, err)
		s.Cleanup(func() { must(s, db.Close()) })
		_, err = db.Exec(statement)
		must(s, err)
	}
	for name, spoil := range map[string]func(*site){
		"text": func(s *site) {
			must(s, os.WriteFile(s.path("history.sqlite"), bytes.Repeat([]byte("text "), 999), 0o600))
		},
		"cut short":       func(s *site) { must(s, os.Truncate(s.path("history.sqlite"), 5000)) },
		"someone else's":  func(s *site) { execute(s, "PRAGMA application_id = 7") },
		"a later release": func(s *site) { execute(s, "PRAGMA user_version = 3") },
		"locked":          func(s *site) { execute(s, "BEGIN IMMEDIATE") },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			before, err := os.ReadFile(s.path("history.sqlite"))
			must(t, err)
			spoil(s)
			if name != "locked" { // Closing a file would drop this process's lock on it.
				before, err = os.ReadFile(s.path("history.sqlite"))
				must(t, err)
			}
			s.gives(s.night(symbols("leaf01/1", 100)), "warning counter leaf01 port 1 new [node001]")
			after, err := os.ReadFile(s.path("history.sqlite"))
			if err != nil || !bytes.Equal(before, after) || len(s.warnings) == 0 {
				t.Errorf("changed: %v, %v; warnings: %v", !bytes.Equal(before, after), err, s.warnings)
			}
		})
	}
}

// sample returns a site with a copy of a stored state directory.
func sample(t *testing.T, folder string) *site {
	t.Parallel()
	s := siteIn(t, t.TempDir())
	must(t, os.CopyFS(s.path(""), os.DirFS(filepath.Join("../../../testdata/formats", folder))))
	return s
}

func TestReleasedJournalIsInTheHistory(t *testing.T) {
	s := sample(t, "v1/state")
	s.tells(s.events("node003"), "Dec 25 clear", "Dec 25 clear")
	for range 2 {
		s.night()
	}
	clears := 0
	for _, e := range s.events() {
		if e.Kind == history.Clear && e.User == "root" {
			clears++
		}
	}
	if clears != 2 || s.warnings != nil {
		t.Errorf("%d clears; warnings: %v", clears, s.warnings)
	}
}

func TestNotesAreLimitedAndPlain(t *testing.T) {
	s := newSite(t)
	if _, err := s.surveyor().Clear(t.Context(), survey.ClearOptions{State: s.dir, Note: strings.Repeat("x", 1001)}); err == nil {
		t.Error("a note past the limit was taken")
	}
	must(t, s.surveyor().Annotate(s.dir, "two\r\nlines\x1b[2J'; DROP TABLE events; --", "", "leaf01/1"))
	if e := s.events("node001")[0]; e.Note != "two lines [2J'; DROP TABLE events; --" || e.User == "" {
		t.Errorf("%+v", e)
	}
}

func TestHistoryOfVersion1Opens(t *testing.T) {
	s := sample(t, "history-v1")
	s.tells(s.events("node002"), "Mar 2 errors 40", "Mar 2 finding 1", "Mar 2 clear", "Mar 2 clear", "Mar 2 recheck quiet", "Mar 2 resolved", "Mar 2 note")
	s.fabric = "fattree: {leaves: 1, hosts: 2}"
	if v := s.after(2 * day).sweep(symbols("leaf01/2", 50)); v.Findings[0].Episode != 2 || s.warnings != nil {
		t.Errorf("%+v; warnings: %v", v.Findings, s.warnings)
	}
}

func TestAdviceFollowsTheRemedyAndNotItsWords(t *testing.T) {
	for name, tc := range map[string]struct {
		fault string
		did   health.Step
		want  health.Remedy
	}{
		"a narrow link, reseated": {"{match: leaf01/2, width: 1x}", health.Reseat, health.Remedy{Step: health.Replace, Part: health.PartCable}},
		"a narrow link, replaced": {"{match: leaf01/2, width: 1x}", health.Replace, health.Remedy{Step: health.Inspect, Part: health.PartPort}},
		"congestion, reseated":    {count("leaf01/2", "PortXmitDiscards", 60000), health.Reseat, health.Remedy{Step: health.Inspect, Part: health.PartFabric}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			must(t, s.surveyor().Annotate(s.dir, "new cable arrives Monday", tc.did, "leaf01/2"))
			if f := s.night(tc.fault).Findings[0]; f.Remedy != tc.want || !strings.Contains(f.LastDone, "Monday") {
				t.Errorf("got %+v", f)
			}
		})
	}
}

func TestHistoryOfVersion2Opens(t *testing.T) {
	s := sample(t, "history-v2")
	s.fabric = "fattree: {leaves: 1, hosts: 2}"
	v := s.after(3*day).sweep(symbols("leaf01/2", 1900), symbols("node001", 900))
	if f := v.Findings[0]; f.Since.Day() != 2 || f.Remedy.Step != health.Replace || s.warnings != nil {
		t.Errorf("%+v; warnings: %v", f, s.warnings)
	}
	if f := v.Findings[1]; !strings.Contains(f.Silenced, "new adapter") {
		t.Errorf("the silence is lost: %+v", f)
	}
	stays, err := s.surveyor().Modules(s.dir, history.Query{Targets: []string{"serial:MT2312MF85885"}})
	if err != nil || len(stays) != 2 || stays[0].Since.Day() != 1 {
		t.Errorf("modules: %+v, %v", stays, err)
	}
}

func TestFindingsStoredWithoutReasonsKeepTheirDatesAndText(t *testing.T) {
	const message = "SymbolErrorCounter rose by 500 in 24 h on leaf01 port 2 (limit 10)"
	s := sample(t, "v2/state")
	s.fabric = "fattree: {leaves: 1, hosts: 2}"
	saved, err := s.surveyor().Review(t.Context(), "../../../testdata/formats/v2/night.json", survey.Selection{}, survey.Comparison{})
	must(t, err)
	if f := saved.Verdict.Findings[0]; f.Since.Day() != 2 || f.Action != "Reseating did not help. Replace the cable, then run: ibsweep recheck leaf01/2" || len(saved.Snapshot.NodeReadings) != 3 {
		t.Errorf("saved: %+v", f)
	}
	if f := s.after(4 * day).sweep().Findings[0]; f.Since.Day() != 2 || !f.Unconfirmed || f.New || f.Reason == "" || !strings.HasPrefix(f.Message, message) {
		t.Errorf("cleared: %+v", f)
	}
	if f := s.night().Resolved[0]; f.Since.Day() != 2 || f.Message != message || !strings.HasPrefix(f.Action, "Reseating did not help") {
		t.Errorf("resolved: %+v", f)
	}
}
