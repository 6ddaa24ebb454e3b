package compat

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep/recheck"
)

// A notebook is a journal that keeps the counts above zero as text.
type notebook struct {
	model               *model
	readOnly            bool
	recorded, confirmed []string
	setsBefore          int
}

func (n *notebook) Writable() bool { return !n.readOnly }

func (n *notebook) Record(records []recheck.Record) {
	n.recorded, n.setsBefore = recordLines(records), len(n.model.sets)
}

func (n *notebook) Confirm(records []recheck.Record) { n.confirmed = recordLines(records) }

func recordLines(records []recheck.Record) (lines []string) {
	for _, r := range records {
		counts := maps.Clone(r.Counters)
		maps.Copy(counts, r.Extended)
		maps.DeleteFunc(counts, func(_ pma.Counter, n uint64) bool { return n == 0 })
		lines = append(lines, fmt.Sprintf("%s/%d %s %v", r.At.Name, r.At.Port, r.Attribute, counts))
	}
	slices.Sort(lines)
	return lines
}

func TestClearsAreJournalled(t *testing.T) {
	const (
		edits = `{match: leaf01/2, counters: {SymbolErrorCounter: 70, PortRcvErrors: 3}}, {match: node002, counters: {LinkDownedCounter: 2}}`
		leaf  = "leaf01/2 PortCounters map[SymbolErrorCounter:70 PortRcvErrors:3]"
		host  = "node002 mlx5_0/1 PortCounters map[LinkDownedCounter:2]"
	)
	for line, want := range map[string]string{
		"ibqueryerrors -k":        leaf + "\n" + host,
		"ibqueryerrors -kK --ca":  host,
		"ibqueryerrors -K":        "",
		"ibqueryerrors":           "",
		"perfquery -r LEAF 2":     leaf,
		"perfquery -Ra LEAF":      leaf,
		"perfquery -Rl LEAF 1-3":  leaf,
		"perfquery -R 2 1":        host,
		"perfquery -R LEAF 2 0x8": "leaf01/2 PortCounters map[PortRcvErrors:3]",
		"perfquery -xR LEAF 2":    strings.Replace(leaf, "PortCounters", "PortCountersExtended", 1),
		"perfquery -R LEAF 1":     "",
	} {
		status := 0
		if strings.HasPrefix(line, "ibqueryerrors") {
			status = exitFound
		}
		var plain result
		inModel(t, line+" without a journal", edits, func(t *testing.T, m *model) { plain = m.run(t, line, status) })
		inModel(t, line, edits, func(t *testing.T, m *model) {
			journal := &notebook{model: m}
			m.env.Journal = journal
			if got := m.run(t, line, status); got != plain || journal.setsBefore != 0 {
				t.Errorf("%d Sets came before the record, and the output is %+v, not %+v", journal.setsBefore, got, plain)
			}
			same(t, "recorded", strings.Join(journal.recorded, "\n"), want)
			same(t, "confirmed", strings.Join(journal.confirmed, "\n"), want)
		})
	}
	inModel(t, "refused", edits+", {match: node002, refuse_clear: true}", func(t *testing.T, m *model) {
		journal := &notebook{model: m}
		m.env.Journal = journal
		m.run(t, "ibqueryerrors -k", exitFound)
		same(t, "recorded", strings.Join(journal.recorded, "\n"), leaf+"\n"+host)
		same(t, "confirmed", strings.Join(journal.confirmed, "\n"), leaf)
	})
	inModel(t, "no SMP is answered", edits+", {match: leaf01, dead_sma: true}", func(t *testing.T, m *model) {
		journal := &notebook{model: m}
		m.env.Journal = journal
		m.run(t, "perfquery -R LEAF 2", 0)
		contains(t, strings.Join(journal.confirmed, "\n"), "LID ", "SymbolErrorCounter:70")
	})
	inModel(t, "not writable", edits, func(t *testing.T, m *model) {
		m.run(t, "perfquery LEAF 2", 0)
		usual := m.smps
		m.env.Journal = &notebook{model: m, readOnly: true}
		m.run(t, "perfquery -R LEAF 2", 0)
		if m.smps != 2*usual || len(m.sets) != 1 {
			t.Errorf("%d further SMPs, and the Sets %q", m.smps-2*usual, m.sets)
		}
	})
}
