package report_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/chromedp/chromedp/kb"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/discover/topofile"
	"github.com/ibsweep/ibsweep/internal/sim"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/history"
	"github.com/ibsweep/ibsweep/sweep/recheck"
)

// hostileNames are descriptions that a host's root can set, and how each must read.
var hostileNames = []struct{ sent, shown string }{
	{sent: `<b id=x>bold</b>`},
	{sent: `</script><b id=x><!--`},
	{sent: `"><b id=x> {{.}} &amp; &lt;`},
	{sent: `=1+1`},
	{sent: `@SUM(1,2)`},
	{"\t-1+1", "-1+1"},
	{sent: `say "hi", it's \N \n \`},
	{sent: `a"} 1 # "]; x -- y`},
	{sent: "a|b $(id) `id`"},
	{"\x1b[31mred\x1b]0;title\a\u009b2J", "[31mred ]0;title   2J"},
	{"two\r\nlines\u2028\u202eflipped", "two  lines      flipped"},
	{"bad\xff\xc3(utf8", "bad  (utf8"},
	{sent: strings.Repeat("0123456789abcdef", 4)},
	{sent: strings.Repeat("é", 32)},
	{strings.Repeat("x", 63) + "é", strings.Repeat("x", 63)},
}

// hostileReport gives each name to a switch and to all its hosts, with a fault
// on every host's cable, and reads them off the simulated wire.
func hostileReport(t *testing.T) (r report.Report, names []string) {
	t.Helper()
	for _, name := range hostileNames {
		names = append(names, cmp.Or(name.shown, name.sent))
	}
	tree := scenarioFabric(fmt.Sprintf("fattree: {leaves: %d, spines: 1, hosts: 2, uplinks: 1}\n", len(names)) +
		"edits: [{match: 'node*', counters: {SymbolErrorCounter: 99}}]")
	return reportOn(t, func() (*sim.Fabric, error) {
		f, err := tree()
		if err != nil {
			return nil, err
		}
		leaves := slices.DeleteFunc(slices.Clone(f.Graph.Nodes), func(n *discover.Node) bool { return !strings.HasPrefix(n.Description, "leaf") })
		for i, leaf := range leaves {
			for _, n := range []*discover.Node{leaf, leaf.Port(1).Peer.Node, leaf.Port(2).Peer.Node} {
				n.Description = hostileNames[i].sent
			}
		}
		return f, nil
	}, nil), names
}

func expectNames(t *testing.T, where string, got, names []string) {
	t.Helper()
	for _, name := range names {
		if !slices.Contains(got, name) {
			t.Errorf("%s: %q is not among %q", where, name, slices.Compact(slices.Clone(got)))
		}
	}
}

func TestHostileNamesPutNoControlInAnyFormat(t *testing.T) {
	r, _ := hostileReport(t)
	outputs := map[string]string{}
	for _, format := range []report.Format{report.Table, report.JSON, report.CSV, report.Line, report.Hostlist, report.HTML, report.Prometheus} {
		for _, r.Ports = range []bool{false, true} {
			outputs[fmt.Sprint(format, " with ports ", r.Ports)] = reportText(t, r, format)
		}
	}
	for _, format := range []report.Format{report.Topo, report.Table, report.JSON, report.CSV, report.DOT} {
		outputs[fmt.Sprint("discover ", format)] = topologyText(t, r, format)
	}
	detail, journal := report.Detail{Snapshot: r.Snapshot}, report.History{Simulated: true}
	r.Snapshot.NodeReadings = map[mad.GUID]sweep.NodeReading{}
	for _, n := range r.Snapshot.Fabric.Nodes {
		detail.Subjects, r.Snapshot.NodeReadings[n.GUID] = append(detail.Subjects, target.Match{Node: n}), sweep.NodeReading{}
		journal.Entries = append(journal.Entries, history.Entry{Record: recheck.Record{At: health.EndOf(n.Ports[0]), Attribute: "PortCounters"}})
	}
	r.All = true
	for name, write := range map[string]func(io.Writer, report.Format) error{"show": detail.Write, "history": journal.Write, "inventory": report.Inventory(r).Write} {
		for _, format := range []report.Format{report.Table, report.JSON} {
			var text strings.Builder
			if err := write(&text, format); err != nil {
				t.Fatal(err)
			}
			outputs[fmt.Sprint(name, " ", format)] = text.String()
		}
	}
	for name, text := range outputs {
		if !utf8.ValidString(text) || strings.ContainsFunc(text, func(c rune) bool { return !unicode.IsPrint(c) && c != '\n' && c != '\t' }) {
			t.Errorf("%s holds a control character or invalid UTF-8", name)
		}
		if !strings.Contains(strings.ToLower(text), "simulated") && !strings.HasPrefix(name, "hostlist") {
			t.Errorf("%s does not say that the fabric is simulated", name)
		}
	}
}

func TestHostileNamesInOneLine(t *testing.T) {
	r, _ := hostileReport(t)
	if text := reportText(t, r, report.Hostlist); !regexp.MustCompile(`^([\w.,\[\]-]+\n)?$`).MatchString(text) {
		t.Errorf("the hostlist %q is not safe in a shell", text)
	}
	for all := r.Verdict.Findings; len(all) > 0; all = all[1:] {
		r.Verdict.Findings = all
		if text := reportText(t, r, report.Line); strings.Count(text, "\n") != 1 || strings.Count(text, "|") != 1 {
			t.Errorf("Nagios would misread %q", text)
		}
	}
}

func TestHostileNamesInCSV(t *testing.T) {
	r, names := hostileReport(t)
	withPorts := r
	withPorts.Ports = true
	for where, text := range map[string]string{
		"findings": reportText(t, r, report.CSV), "ports": reportText(t, withPorts, report.CSV), "discover": topologyText(t, r, report.CSV),
	} {
		cells := slices.Concat(parsedCSV(t, text)...)
		for i, cell := range cells {
			if strings.IndexAny(strings.TrimSpace(cell), "=+-@") == 0 {
				t.Errorf("%s: a spreadsheet would run %q", where, cell)
			}
			cells[i] = strings.TrimPrefix(cell, "'")
		}
		expectNames(t, where, cells, names)
	}
}

func TestHostileNamesReadBack(t *testing.T) {
	r, names := hostileReport(t)
	var doc struct {
		Nodes    []struct{ Name string }
		Findings []struct{ At struct{ Name string } }
	}
	for _, text := range []string{reportText(t, r, report.JSON), topologyText(t, r, report.JSON)} {
		if err := json.Unmarshal([]byte(text), &doc); err != nil {
			t.Fatal(err)
		}
	}
	got := map[string][]string{}
	for _, n := range doc.Nodes {
		got["discover json"] = append(got["discover json"], n.Name)
	}
	for _, f := range doc.Findings {
		got["json"] = append(got["json"], f.At.Name)
	}
	fabric, err := topofile.Read(strings.NewReader(topologyText(t, r, report.Topo)), "topo")
	if err != nil {
		t.Fatal(err)
	}
	for _, n := range fabric.Nodes {
		got["topo"] = append(got["topo"], n.Name())
	}
	for _, where := range []string{"json", "discover json", "topo"} {
		expectNames(t, where, got[where], names)
	}
}

func TestHostileNamesInGraphviz(t *testing.T) {
	r, names := hostileReport(t)
	title, labels, edges := drawWithGraphviz(t, r)
	expectNames(t, "dot", labels, names)
	if len(labels) != 3*len(names)+1 || edges != 3*len(names) || !strings.Contains(title, names[0]) {
		t.Errorf("drew %d nodes and %d edges under %q", len(labels), edges, title)
	}
}

func TestHostileNamesInMetrics(t *testing.T) {
	r, names := hostileReport(t)
	samples := checkedSamples(t, r)
	for _, name := range names {
		if got := valuesOf(samples, "port_errors_total", "node", name, "port", "1", "counter", "SymbolErrorCounter"); len(got) != 3 {
			t.Errorf("%q has the samples %v; want one for the switch and one for each host", name, got)
		}
	}
}

func TestHostileNamesInBrowser(t *testing.T) {
	r, names := hostileReport(t)
	b := openInBrowser(t, r)
	// Namesakes have the end of their GUID after the name.
	shown := func(selector, text string) []string {
		return b.each(selector, text+`.replace(/ \([0-9a-f]+\)( port \d)?$/, "")`)
	}
	expectNames(t, "map", shown("#map .tile", `e.querySelector("title").textContent`), names)
	expectNames(t, "table", shown("tbody td:nth-child(3)", "e.textContent"), names)
	expectNames(t, "work list", shown("#work li p a", "e.textContent"), names)
	expectNames(t, "panel", shown("#map .tile.switch", `(e.dispatchEvent(new MouseEvent("click", {bubbles: true})),
		document.getElementById("x") ? "markup" : document.getElementById("panel-name").textContent)`), names)
	b.typeInto("#wanted", "bold</b>"+kb.Enter)
	b.expectText("#detail b", names[0]+" (a10300000010) port 1", names[0]+" (f60300000010) port 1")
	b.expect("#x", "e.outerHTML")
	b.expect("html", "e.scrollWidth <= innerWidth", "true")
}
