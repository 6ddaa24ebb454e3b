package compat

import (
	"strings"
	"testing"
)

func TestBrokenRoutes(t *testing.T) {
	// The hosts have LIDs 1 and 2, and are on the leaf's ports of those numbers.
	for name, c := range map[string]struct{ edits, why string }{
		"no entry":   {"{match: leaf01, forward: {2: 255}}", "no-entry"},
		"dead end":   {"{match: leaf01, forward: {2: 30}}", "dead-end"},
		"loop":       {"{match: leaf01, forward: {2: 3}}", "loop"},
		"wrong host": {"{match: leaf01, forward: {2: 1}}", "misdelivered"},
	} {
		inModel(t, name, c.edits, func(t *testing.T, m *model) {
			got := m.run(t, "ibtracert -f 1 2", exitFailed)
			contains(t, got.stdout, "From ca ", "Failed to get route information")
			contains(t, got.stderr, c.why)
			lacks(t, got.stdout, "To ca")
		})
	}
}

func TestSminfoSendsNoSet(t *testing.T) {
	inModel(t, "handover", "", func(t *testing.T, m *model) {
		contains(t, m.run(t, "sminfo 1 1", exitUsage).stderr, "not implemented")
		contains(t, m.run(t, "sminfo", 0).stdout, "state 3 SMINFO_MASTER")
		m.sent(t)
	})
}

func TestPortsFileAsSavedOnWindows(t *testing.T) {
	inModel(t, "pairs", "", func(t *testing.T, m *model) {
		got := m.run(t, "ibtracert --ports-file "+write(t, "pairs", "\ufeff1 2\r\n# back\r\n2\t1\r\n"), 0)
		contains(t, got.stdout, "2 lid/guid pairs processed")
	})
}

// FuzzPortsFile checks that a file is either traced to its end or fails.
func FuzzPortsFile(f *testing.F) {
	f.Add("1 2\n# back\n2 1\n")
	f.Add("1\n")
	f.Fuzz(func(t *testing.T, text string) {
		inModel(t, "pairs", "", func(t *testing.T, m *model) {
			got := runIn(t, m.env, "ibtracert --ports-file "+write(t, "pairs", text))
			if finished := strings.Contains(got.stdout, "pairs processed"); finished != (got.status == 0) {
				t.Errorf("%+v", got)
			}
		})
	})
}
