package store

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/history"
	"github.com/ibsweep/ibsweep/sweep/recheck"
)

const version1 = "../../../testdata/formats/v1/state"

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A site sweeps with one state directory, on the simulated clock from 2000-01-01.
type site struct {
	*testing.T
	path string
}

// run sweeps lab through the files.
func (s site) run(role Role, lab *simtest.Lab) health.Verdict {
	s.Helper()
	m, err := Open(s.path, role)
	check(s, err)
	defer m.Close()
	m.Warn = func(err error) { s.Error(err) }
	snapshot := lab.Sweep(sweep.Options{Prior: m.Prior()})
	examination := health.Examine(s.Context(), snapshot, nil, health.Sweeping)
	v := examination.Verdict(m.Track(snapshot, examination))
	check(s, m.Save(snapshot))
	return v
}

// sweeps waits, sweeps lab through the files, and compares the findings with want.
func (s site) sweeps(after time.Duration, lab *simtest.Lab, want ...string) {
	s.Helper()
	time.Sleep(after)
	v := s.run(FullSweep, lab)
	var got []string
	for _, f := range v.Findings {
		age := map[bool]string{true: "new", false: "since " + f.Since.Format("Jan 2")}[f.New]
		if f.Severity == health.Info {
			age = "info"
		}
		got = append(got, fmt.Sprintf("%s: %s %v", age, f.Check, f.At))
	}
	for _, f := range v.Resolved {
		got = append(got, fmt.Sprintf("resolved: %s %v", f.Check, f.At))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		s.Errorf("at %v: %s", time.Now().UTC(), diff)
	}
}

func inSite(t *testing.T, story func(site)) {
	synctest.Test(t, func(t *testing.T) { story(site{t, t.TempDir()}) })
}

func TestNights(t *testing.T) {
	inSite(t, func(s site) {
		lab := simtest.Tree(s.T, "{match: leaf01/2, counters: {SymbolErrorCounter: 500}}")
		s.sweeps(0, lab, "new: counter leaf01 port 2")
		s.sweeps(time.Minute, lab, "since Jan 1: counter leaf01 port 2")
		s.sweeps(day, lab, "resolved: counter leaf01 port 2")
		lab.Set("leaf01/2", pma.SymbolErrorCounter, 600)
		s.sweeps(day, lab, "new: counter leaf01 port 2")
		s.sweeps(time.Minute, lab, "since Jan 3: counter leaf01 port 2")

		// Unread, it has not resolved, and it keeps its baseline.
		s.sweeps(day, simtest.Tree(s.T, "{match: leaf01, dead_pma: true}"), "new: unread leaf01")
		lab.Set("leaf01/2", pma.SymbolErrorCounter, 620)
		s.sweeps(day, lab, "since Jan 3: counter leaf01 port 2", "resolved: unread leaf01")
		lab.Set("leaf01/2", pma.SymbolErrorCounter, 0)
		s.sweeps(day, lab, "since Jan 3: counter leaf01 port 2") // A clear by someone else proves nothing.
		s.sweeps(time.Minute, lab, "since Jan 3: counter leaf01 port 2")
		s.sweeps(day, lab, "resolved: counter leaf01 port 2")
	})
}

func TestLostCablingStaysUntilItIsBack(t *testing.T) {
	inSite(t, func(s site) {
		s.sweeps(0, simtest.Tree(s.T))
		changed := simtest.Tree(s.T, "{match: 'leaf03,leaf01/6,node002', unplug: true}", "{match: node005, plug: leaf02/2}", "{match: node006, plug: leaf02/1}")
		findings := func(age string) []string {
			return []string{age + ": missing leaf03", age + ": missing leaf01 port 6", age + ": miswired node005 mlx5_0 port 1", "info: missing node002 mlx5_0 port 1"}
		}
		s.sweeps(30*day, changed, findings("new")...)
		s.sweeps(7*day, changed, findings("since Jan 31")...)
		s.sweeps(day, changed, findings("since Jan 31")...)
		s.sweeps(day, changed, findings("since Jan 31")[:3]...) // Only the host that is off has been forgotten.
		s.sweeps(300*day, changed, findings("since Jan 31")[:3]...)
		s.sweeps(day, simtest.Tree(s.T), "resolved: missing leaf01 port 6", "resolved: missing leaf03", "resolved: miswired node005 mlx5_0 port 1")
	})
}

func TestReplacedAdapterIsMentionedOnce(t *testing.T) {
	inSite(t, func(s site) {
		s.sweeps(0, simtest.Tree(s.T))
		replaced := simtest.Tree(s.T, "{match: node007, guid: '0x1230'}")
		s.sweeps(day, replaced, "info: miswired node007 mlx5_0 port 1")
		s.sweeps(day, replaced)
	})
}

func TestAnotherSwitchIsNoReplacement(t *testing.T) {
	inSite(t, func(s site) {
		tree := func(edits string) *simtest.Lab {
			return simtest.New(s.T, "{fattree: {leaves: 1, spines: 1, hosts: 1, uplinks: 1}, edits: ["+edits+"]}")
		}
		s.sweeps(0, tree(""))
		other := tree("{match: spine01, guid: '0x1230', description: core}")
		s.sweeps(day, other, "new: missing spine01", "new: miswired leaf01 port 2")
		s.sweeps(day, other, "since Jan 2: missing spine01", "since Jan 2: miswired leaf01 port 2")
	})
}

func TestNoiseDoesNotMakeAPortCabled(t *testing.T) {
	inSite(t, func(s site) {
		lab := simtest.Tree(s.T, "{match: leaf01/30, counters: {SymbolErrorCounter: 99}}")
		s.sweeps(0, lab, "info: counter leaf01 port 30")
		s.sweeps(time.Minute, lab, "info: counter leaf01 port 30")
	})
}

func TestTwoSubnetsShareADirectory(t *testing.T) {
	inSite(t, func(s site) {
		other := simtest.Tree(s.T)
		for _, n := range other.Graph.Nodes {
			other.Node(n).GUID += 1 << 32
		}
		s.sweeps(0, simtest.Tree(s.T))
		s.sweeps(day, other)
		s.sweeps(10*day, other)
		s.sweeps(day, simtest.Tree(s.T, "{match: leaf03, unplug: true}"), "new: missing leaf03 (0300000030)")
	})
}

func TestLock(t *testing.T) {
	path := t.TempDir()
	leftover := filepath.Join(path, "."+baselineFile+"1234567890123456")
	check(t, os.WriteFile(leftover, []byte("half"), 0o600))
	first, err := Open(path, FullSweep)
	check(t, err)
	if _, err := Open(path, FullSweep); err == nil || !strings.Contains(err.Error(), "another ibsweep") {
		t.Errorf("second Open: %v", err)
	}
	check(t, first.Close())
	second, err := Open(path, FullSweep)
	check(t, err)
	check(t, second.Save(simtest.Tree(t).Sweep(sweep.Options{})))
	check(t, second.Close())
	if _, err := os.Stat(leftover); err == nil {
		t.Error("a killed run's file is still there")
	}
}

func TestDamageIsNamedAndKept(t *testing.T) {
	for _, name := range []string{baselineFile, findingsFile} {
		whole, err := os.ReadFile(filepath.Join(version1, name))
		check(t, err)
		for _, damaged := range [][]byte{nil, whole[:len(whole)/2], whole[:len(whole)-1]} {
			path := filepath.Join(t.TempDir(), name)
			check(t, os.WriteFile(path, damaged, 0o600))
			if _, err := Peek(filepath.Dir(path)); err == nil || !strings.Contains(err.Error(), path) {
				t.Errorf("%s of %d bytes: %v", name, len(damaged), err)
			}
		}
	}
}

func TestVersion1Loads(t *testing.T) {
	m := loadFolder(version1)
	check(t, m.damage)
	entries, damaged, err := ReadJournal(version1)
	check(t, err)
	got := fmt.Sprint(len(m.prior.Samples), len(m.cabling.Fabric.Nodes), len(m.open), len(m.cabling.Gone), len(entries), len(damaged))
	if got != "16 7 6 1 4 0" || entries[0].User != "root" || entries[0].Counters[pma.PortRcvErrors]+entries[0].Counters[pma.SymbolErrorCounter] == 0 {
		t.Errorf("ports, nodes, findings, lost links, records, damaged: %s; %+v", got, entries[0])
	}
}

func record(t *testing.T, path string, value uint64) {
	t.Helper()
	journal, err := OpenJournal(path, history.Signature{User: "someone"})
	check(t, err)
	check(t, journal.Record(recheck.Record{Counters: map[pma.Counter]uint64{pma.PortRcvErrors: value}}))
	check(t, journal.Close())
}

func TestJournalSurvivesATornLineAndRotates(t *testing.T) {
	path := t.TempDir()
	appendText := func(text string) {
		file, err := os.OpenFile(journalPath(path, 0), os.O_WRONLY|os.O_APPEND, 0)
		check(t, err)
		_, err = file.WriteString(text)
		check(t, err)
		check(t, file.Close())
	}
	record(t, path, 1)
	appendText(`{"schema":1,"us`)
	record(t, path, 2)
	appendText(strings.Repeat("\n", journalBytes))
	record(t, path, 3)
	entries, damaged, err := ReadJournal(path)
	check(t, err)
	var values []uint64
	for _, e := range entries {
		values = append(values, e.Counters[pma.PortRcvErrors])
	}
	if fmt.Sprint(values) != "[1 2 3]" || len(damaged) != 1 || !strings.Contains(damaged[0].Error(), "journal.jsonl.1:2:") {
		t.Errorf("values %v; damaged %v", values, damaged)
	}
}

func FuzzJournal(f *testing.F) {
	sample, err := os.ReadFile(journalPath(version1, 0))
	check(f, err)
	first, _, _ := bytes.Cut(sample, []byte("\n"))
	f.Add(sample)
	f.Add([]byte(`{"schema":1,"user":"\u001b[2J"}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		// Whatever follows a good record, the record is read, and as plain text.
		entries, _ := readJournal(strings.NewReader(string(first)+"\n"+string(data)), "journal")
		if len(entries) == 0 || entries[0].User != "root" {
			t.Fatalf("entries: %+v", entries)
		}
		for _, e := range entries {
			if strings.ContainsAny(e.User+e.At.Name+e.Peer.Name, "\x1b\n") {
				t.Errorf("%q", e.User)
			}
		}
	})
}

func FuzzFindings(f *testing.F) {
	sample, err := os.ReadFile(filepath.Join(version1, findingsFile))
	check(f, err)
	f.Add(sample)
	f.Add([]byte(`{"schema":1,"open":[{"finding":{"severity":"warning","message":"\u001b[2J"}}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		l := newFolder("")
		if l.decodeFindings(data) != nil {
			return
		}
		for _, o := range l.open.Sorted() {
			if f := o.Finding; strings.ContainsAny(f.Message+f.Action+f.At.String()+f.Peer.String(), "\x1b\n") {
				t.Errorf("%+v", f)
			}
		}
	})
}

func TestReleasedFindingsKnowTheirPlan(t *testing.T) {
	l := newFolder("")
	check(t, l.decodeFindings([]byte(`{"schema":1,"open":[
		{"finding":{"severity":"critical","check":"miswired","action":"If the change is meant, update the --expect file."}},
		{"finding":{"severity":"warning","check":"missing","action":"If the change is meant, sweep once with --accept-cabling."}}]}`)))
	if open := l.open.Sorted(); len(open) != 2 || open[0].Finding.Expected || !open[1].Finding.Expected {
		t.Errorf("%+v", open)
	}
}
