package compat

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep/recheck"
)

// A notebook is a journal that keeps the counts above zero as text.
type notebook struct {
	model                             *model
	prepareErr, recordErr, confirmErr error
	recorded, confirmed               []string
	setsBefore                        int
}

func (n *notebook) Prepare() error { return n.prepareErr }

func (n *notebook) Record(records []recheck.Record) error {
	n.recorded, n.setsBefore = recordLines(records), len(n.model.sets)
	return n.recordErr
}

func (n *notebook) Confirm(records []recheck.Record) error {
	n.confirmed = recordLines(records)
	return n.confirmErr
}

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
		m.env.Journal = &notebook{model: m, prepareErr: fs.ErrPermission}
		m.run(t, "perfquery -R LEAF 2", 0)
		if m.smps != 2*usual || len(m.sets) != 1 {
			t.Errorf("%d further SMPs, and the Sets %q", m.smps-2*usual, m.sets)
		}
	})
}

func TestAClearOffTheRecordGetsOneLine(t *testing.T) {
	const edits = `{match: leaf01/2, counters: {SymbolErrorCounter: 70}}, {match: leaf01/1, counters: {PortRcvSwitchRelayErrors: 9}},
		{match: node002, counters: {LinkDownedCounter: 2}, refuse_clear: true}`
	cause := errors.New("no space left")
	for line, erases := range map[string]bool{
		"ibqueryerrors -k":           true,
		"perfquery -r LEAF 2":        true,
		"perfquery -Ra LEAF":         true,
		"ibqueryerrors":              false,
		"ibqueryerrors -K":           false,
		"ibqueryerrors -k --ca":      false,
		"perfquery -R LEAF 1":        false,
		"perfquery -R LEAF 2 0xf000": false,
		"perfquery -R 2 1":           false,
	} {
		run := func(t *testing.T, m *model) result {
			return runIn(t, m.env, strings.ReplaceAll(line, "LEAF", fmt.Sprint(m.Local[0].Peer.Addressed().LID)))
		}
		var plain result
		var sets []string
		inModel(t, line, edits, func(t *testing.T, m *model) { plain, sets = run(t, m), m.sets })
		for step, journal := range map[string]notebook{"prepare": {prepareErr: cause}, "record": {recordErr: cause}, "confirm": {confirmErr: cause}} {
			inModel(t, line+" cannot "+step, edits, func(t *testing.T, m *model) {
				journal.model, m.env.Journal = m, &journal
				want := plain
				if erases {
					where := map[string]string{"confirm": " in the baselines, only in the journal"}[step]
					want.stderr += strings.Fields(line)[0] + ": the clear is not on record" + where + ": no space left\n"
				}
				if got := run(t, m); got != want {
					t.Errorf("got %+v, want %+v", got, want)
				}
				m.sent(t, sets...)
			})
		}
	}
}

// deafToPort loses each Get of one port's counters.
type deafToPort struct {
	mad.Transport
	port uint64
}

func (d deafToPort) Send(to mad.Address, p mad.Packet, timeout time.Duration) error {
	if p.Class() == mad.ClassPerformance && p.Attr() == pma.PortCounters.ID() && pma.PortCounters.Layout().Field("PortSelect").Get(p.Data()) == d.port {
		return nil
	}
	return d.Transport.Send(to, p, timeout)
}

func TestErrorsThatCouldNotBeReadAreOffTheRecord(t *testing.T) {
	const edits = `{match: leaf01/1, counters: {SymbolErrorCounter: 70}}, {match: leaf01/2, counters: {SymbolErrorCounter: 5}}`
	// Once port 2 is read, the sum shows that the later ports have nothing to lose.
	for port, want := range map[uint64]struct{ records, lines int }{1: {0, 1}, 2: {1, 1}, 3: {2, 0}} {
		inModel(t, fmt.Sprint("port ", port), edits, func(t *testing.T, m *model) {
			m.env = over(func() (mad.Transport, error) { return deafToPort{m.Open(m.Local[0]), port}, nil })
			journal := &notebook{model: m}
			m.env.Journal = journal
			got := m.run(t, "perfquery -Ra LEAF", 0)
			lines := strings.Count(got.stderr, fmt.Sprintf("perfquery: the clear is not on record: port %d could not be read first", port))
			if lines != want.lines || len(journal.confirmed) != want.records || len(m.sets) != 1 {
				t.Errorf("confirmed %q after the Sets %q: %+v", journal.confirmed, m.sets, got)
			}
		})
	}
}
