package report_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ibsweep/ibsweep/report"
)

func mailOf(t *testing.T, r report.Report) string {
	t.Helper()
	var mail strings.Builder
	if err := r.Write(&mail, report.Table); err != nil {
		t.Fatal(err)
	}
	return mail.String()
}

func TestHundredFindingsOfOneKindTakeAScreen(t *testing.T) {
	const tree = "fattree: {leaves: 5, spines: 1, hosts: 20, uplinks: 1}\n"
	for name, edit := range map[string]string{"errors": "counters: {SymbolErrorCounter: 50}", "narrow links": "width: 1x"} {
		r := reportOn(t, scenarioFabric(tree+"edits: [{match: 'node*', "+edit+"}, {match: leaf03/21, speed: SDR}]"), nil)
		mail := mailOf(t, r)
		if strings.Count(mail, "\n") > 33 || strings.Count(mail, "Cause:") != 2 || !strings.Contains(mail, "and 90 more of this kind: --all") ||
			!strings.Contains(mail, "runs at SDR") {
			t.Errorf("%s:\n%s", name, mail)
		}
		r.All = true
		if lines := strings.Count(mailOf(t, r), " mlx5_0 port 1 to leaf"); lines != 100 {
			t.Errorf("%s: --all has a line for %d cables", name, lines)
		}

		// Nor do they take more if each has an action of its own.
		r.All = false
		for i := range r.Verdict.Findings {
			r.Verdict.Findings[i].Wording.Action = fmt.Sprint("Step ", i)
		}
		if mail := mailOf(t, r); strings.Count(mail, "\n") > 36 || !strings.Contains(mail, "and 97 more") {
			t.Errorf("%s:\n%s", name, mail)
		}
	}
}

func TestFewFindingsAreAllShownWhateverTheirActions(t *testing.T) {
	r := reportOn(t, scenarioFabric("fattree: {leaves: 1, hosts: 4}\nedits: [{match: 'node*', width: 1x}]"), nil)
	for i := range r.Verdict.Findings {
		r.Verdict.Findings[i].Wording.Action = fmt.Sprint("Step ", i)
	}
	if mail := mailOf(t, r); strings.Count(mail, "Do: Step") != 4 {
		t.Error(mail)
	}
}

func TestWorstComesFirst(t *testing.T) {
	r := reportOn(t, scenarioFabric(smallTree+`edits: [{match: node001, counters: {SymbolErrorCounter: 20}}, {match: node002, counters: {SymbolErrorCounter: 900}},
		{match: node003, counters: {SymbolErrorCounter: 30}}, {match: node004, counters: {SymbolErrorCounter: 40}}, {match: node009, width: 1x}]`), nil)
	for i, f := range r.Verdict.Findings {
		r.Verdict.Findings[i].Worsening = f.At.Name == "node003 mlx5_0"
	}
	mail := mailOf(t, r)
	if !strings.Contains(mail, "1 worsening;") || !strings.Contains(mail, " ibsweep recheck node002/1 node004/1 node003/1 node001/1\n") ||
		strings.Index(mail, "node009") > strings.Index(mail, "node003") {
		t.Error(mail)
	}
}

func TestCableIsNotNamedTwice(t *testing.T) {
	r := reportOn(t, scenarioFabric(smallTree+"edits: [{match: leaf01/5, counters: {SymbolErrorCounter: 20}}]"), nil)
	if mail := mailOf(t, r); !strings.Contains(mail, "From leaf01 port 5 to spine01") {
		t.Error(mail)
	}
	r = reportOn(t, scenarioFabric(smallTree+"edits: [{match: leaf01/5, unplug: true}]"), r.Snapshot.Fabric)
	if mail := mailOf(t, r); strings.Contains(mail, "From ") || !strings.Contains(mail, "has no link") {
		t.Error(mail)
	}
}
