package report_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/ibsweep/ibsweep/internal/serve"
	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/history"
)

// A reportServer serves the reports that a test gives it.
type reportServer struct {
	next chan *report.Report // nil makes a refresh fail
	down atomic.Bool
	hold sync.Mutex // freezes the server
}

// serveReports starts an exporter on loopback, and returns its address once it serves first.
func serveReports(t *testing.T, first report.Report) (*reportServer, string) {
	t.Helper()
	s := &reportServer{next: make(chan *report.Report)}
	e := serve.New(serve.Options{
		Every: 10 * time.Millisecond,
		Log:   func(string, ...any) {},
		Refresh: func(ctx context.Context) (report.Report, error) {
			return s.refresh(ctx, &first)
		},
	})
	go func() { _ = e.Loop(t.Context()) }() // Its first refresh does not fail.
	handler := e.Handler()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.hold.Lock()
		down := s.down.Load()
		s.hold.Unlock()
		if down {
			panic(http.ErrAbortHandler)
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	for !strings.Contains(fetch(t, server.URL+"/healthz"), "current") {
		time.Sleep(5 * time.Millisecond)
	}
	return s, server.URL + "/"
}

// refresh gives the latest report again if the test has no other soon.
func (s *reportServer) refresh(ctx context.Context, latest *report.Report) (report.Report, error) {
	select {
	case r := <-s.next:
		*latest = report.Report{}
		if r != nil {
			*latest = *r
		}
	case <-time.After(300 * time.Millisecond):
	case <-ctx.Done():
	}
	if latest.Snapshot == nil {
		return report.Report{}, errors.New("the adapter is gone")
	}
	return *latest, nil
}

func fetch(t *testing.T, address string) string {
	t.Helper()
	response, err := http.Get(address)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(body)
}

func TestServedPageKeepsTheReadersPlace(t *testing.T) {
	const tree = "fattree: {leaves: 6, spines: 2, hosts: 10, uplinks: 2}\nedits:\n  - {match: 'node[020-060]', counters: {PortRcvErrors: 99}}\n"
	server, address := serveReports(t, reportOn(t, scenarioFabric(tree), nil))
	b := openAddress(t, address, 1280, 900)
	b.enter("#wanted", "node030")
	b.enter("#search", "warning")
	b.click("#job-21 input")
	const ticked = "#work li:has(:checked)"
	b.expectText(ticked+" p:first-of-type a", "node040 mlx5_0 port 1")
	before := b.each(ticked, scrolledTo)

	// New faults come before the reader's, and a host is renamed, so every number and index moves.
	server.next <- new(reportOn(t, scenarioFabric(tree+`  - {match: "node[002-004]", width: 1x}
  - {match: node030, counters: {PortRcvErrors: 123}}
  - {match: node001, description: zulu}`), nil))
	b.await("h1 .status", "e.textContent", "critical")
	b.expect(ticked, `e.id + " " + e.contains(document.activeElement)`, "job-24 true")
	b.expect(ticked, scrolledTo, before...)
	b.expectText("#panel-name", "node030 mlx5_0")
	b.expectInPanel("PortRcvErrors 123")
	b.expectText("#matches", "41 of 41 matching")

	// A fault that goes and comes back is not done.
	server.next <- new(reportOn(t, scenarioFabric(tree+"  - {match: node040, counters: {PortRcvErrors: 0}}"), nil))
	b.await("#matches", "e.textContent", "")
	server.next <- new(reportOn(t, scenarioFabric(tree), nil))
	b.await("#work li:last-child", "e.id", "job-41")
	b.expect(ticked, "e.id")
}

func TestServedPageIsNeverOKWhenStale(t *testing.T) {
	healthy := reportOn(t, scenarioFabric(smallTree), nil)
	server, address := serveReports(t, healthy)
	b := openAddress(t, address, 1280, 900)
	b.enter("#wanted", "node003")
	const verdicts = "#stale .status, h1 .status, #detail .status"
	b.expectText(verdicts, "ok", "healthy")

	server.next <- nil
	b.await(verdicts, "e.textContent", "stale", "unknown", "unknown")
	b.expectText("#job-1 .cause", "The last refresh failed: the adapter is gone")
	server.next <- &healthy
	b.await(verdicts, "e.textContent", "ok", "healthy")

	server.down.Store(true)
	b.await(verdicts, "e.textContent", "stale", "unknown")
	server.down.Store(false)
	b.await(verdicts, "e.textContent", "ok", "healthy")

	// A frozen server keeps its connections open. The page's timers are hurried, but not its request's.
	b.run(`(later => window.setTimeout = (f, ms, ...rest) => later(f, ms / 10, ...rest))(setTimeout)`)
	server.hold.Lock()
	thaw := sync.OnceFunc(server.hold.Unlock)
	defer thaw()
	b.await(verdicts, "e.textContent", "stale", "unknown")
	thaw()
	b.await(verdicts, "e.textContent", "ok", "healthy")
}

func TestStalePageSaysSoAboveItsFindings(t *testing.T) {
	r := reportOn(t, scenarioFabric(smallTree+"edits: [{match: node003, width: 1x}]"), nil)
	r.Snapshot.Time = time.Now().Add(-190 * time.Minute)
	server, address := serveReports(t, r)
	b := openAddress(t, address, 390, 740)
	b.expectText(".age", "3 hours ago")

	// The age is by the server's clock, whatever the reader's says.
	b.run(`(now => Date.now = () => now() + 864e6)(Date.now)`)
	server.next <- nil
	const banner = "stale Last read 3 hours ago. The last refresh failed: the adapter is gone"
	b.await("#stale", "e.textContent", banner)
	b.expectText("h1 .status", "critical")
	b.run(`scrollTo(0, 500)`)
	b.expect("#stale", uncovered, "true")

	b.do(chromedp.Reload())
	b.expectText("#stale", banner)
	b.expect("html", `document.title.split(",")[0]`, "ibsweep: stale")
}

func TestTickOutlivesAReseat(t *testing.T) {
	const ticked = "#work li:has(:checked) .status"
	with := func(edit string) *report.Report {
		return new(sinceLastSweep(t, smallTree, "edits: ["+edit+"]"))
	}
	server, address := serveReports(t, *with(`{match: "leaf02/[1,5]", counters: {PortRcvErrors: 99}}`))
	b := openAddress(t, address, 1280, 900)
	b.click("#job-1 input")
	b.click("#job-2 input")

	// The host's cable has no job while it is out, and the uplink has another.
	server.next <- with(`{match: "leaf02/[1,5]", unplug: true}`)
	b.await("tbody td:nth-child(5)", "e.textContent", "missing", "missing")
	b.expectText(ticked, "warning")
	b.do(chromedp.Reload())
	back := with(`{match: "leaf02/[1,5]", width: 1x}`)
	server.next <- back
	b.await("h1 .status", "e.textContent", "critical")
	b.expectText(ticked, "critical", "critical")

	// What is still wrong a day later is not done.
	later := *back.Snapshot
	later.Time = later.Time.Add(25 * time.Hour)
	server.next <- &report.Report{Snapshot: &later, Verdict: back.Verdict}
	b.await(ticked, "e.textContent")
}

func TestRefreshKeepsTheSelectionAndTheFocus(t *testing.T) {
	// Each report has higher counts and one more job before the reader's, and its nodes have other indices.
	nth := func(n int) report.Report {
		return withOptics(reportOn(t, scenarioFabric(smallTree+fmt.Sprintf(`edits:
  - {match: node016, counters: {PortRcvErrors: %d}}
  - {match: "node[001-%03d]", width: 1x, description: zulu}`, 100+n, n)), nil))
	}
	server, address := serveReports(t, nth(1))
	b := openAddress(t, address, 1280, 900)
	b.enter("#wanted", "node016")
	for i, c := range []struct{ focus, within, text string }{
		{"#detail .end:last-child a", "#detail .end", "MT2301"},
		{"#detail .do a", "#detail .do", "recheck node016"},
		{"#panel-close", "#panel-facts", "0x0c42a10300000100"},
		{"#ports button", "#work li:last-child", "recheck node016"},
		{"tbody tr:last-child td:first-child a", "tbody tr:last-child", "leaf04 port 4"},
	} {
		b.run(fmt.Sprintf(`{
			(window.held = document.querySelector(%q)).focus();
			const walk = document.createTreeWalker(document.querySelector(%q), NodeFilter.SHOW_TEXT), text = %q;
			while (!walk.nextNode().data.includes(text));
			const node = walk.currentNode, at = node.data.indexOf(text);
			getSelection().setBaseAndExtent(node, at, node, at + text.length);
		}`, c.focus, c.within, c.text))
		server.next <- new(nth(i + 2))
		b.await("#detail .do a", "e.textContent", fmt.Sprint("Job ", i+3))
		b.expectInPanel(fmt.Sprint("PortRcvErrors ", 102+i))
		b.expect(c.focus, `e == held && e == document.activeElement`, "true")
		b.expect("html", "getSelection()", c.text)
	}
}

func TestPanelShowsOpticsAndHistory(t *testing.T) {
	r := withOptics(reportOn(t, scenarioFabric(smallTree), nil))
	p := r.Snapshot.Fabric.Node(0xb8cef60300000010).Port(3)
	event := history.Event{Time: r.Snapshot.Time, At: health.EndOf(p), Peer: health.EndOf(p.Peer), Kind: history.Note, Note: "<b id=x>reseated"}
	r.Past = append(r.Past, event)
	for night := range uint64(20) {
		event.Time = event.Time.AddDate(0, 0, 1)
		r.Past = append(r.Past, history.Event{Time: event.Time, At: event.At, Peer: event.Peer, Kind: history.Errors, Counter: "PortRcvErrors", Increase: night})
	}
	r.Snapshot.Reading(p.Node.Port(4)).Sections = map[sweep.Section]sweep.Outcome{sweep.SectionPHY: sweep.Outcome(sweep.Silent)}
	first, second := r.Snapshot.Reading(p.Node.Port(1)).PHY, r.Snapshot.Reading(p.Node.Port(2)).PHY
	unmapped, partial := first.Module.Fields(), second.Module.Fields()
	unmapped.Mapped, partial.Unreported = false, []int{1}
	first.Module, second.Module = unmapped.Pack(), partial.Pack()
	b := openInBrowser(t, r)
	b.enter("#wanted", "node001")
	b.expectInPanel("the module's lane 5 receives -12.0 dBm (low)")
	b.enter("#wanted", "node002")
	b.expectInPanel("lane 1 is not reported\nlane 2 receives -12.0 dBm (low)")
	b.enter("#wanted", "node004")
	b.expectText("#detail .status", "unknown")
	b.expectInPanel("physical layer not read: silent")
	b.enter("#wanted", "node003")
	b.expectInPanel("raw 2e-09, effective 4e-15, symbol 0", `transceiver: "<b id=x> MMA4Z00 serial MT2301`, "51 °C",
		"lane 0 receives -1.5 dBm, sends 0.5 dBm\nlane 1 receives -12.0 dBm (low), sends 0.2 dBm")
	b.expect(".history li", `e.textContent.split("UTC: ")[1]`,
		"PortRcvErrors +19 on leaf01 port 3", "PortRcvErrors +18 on leaf01 port 3", "PortRcvErrors +17 on leaf01 port 3", `note: "<b id=x>reseated"`)
	b.expect("#x", "e.outerHTML")
}
