package report_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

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
		if s.down.Load() {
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
	const verdicts = "#unreachable .status, h1 .status, #detail .status"
	b.expectText(verdicts, "ok", "healthy")

	server.next <- nil
	b.await(verdicts, "e.textContent", "unknown", "unknown")
	b.expectText("#job-1 .cause", "The last refresh failed: the adapter is gone")
	server.next <- &healthy
	b.await(verdicts, "e.textContent", "ok", "healthy")

	server.down.Store(true)
	b.await(verdicts, "e.textContent", "stale", "unknown")
	server.down.Store(false)
	b.await(verdicts, "e.textContent", "ok", "healthy")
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
	r.Snapshot.Reading(p.Node.Port(1)).PHY.Module.Mapped = false
	r.Snapshot.Reading(p.Node.Port(2)).PHY.Module.Unreported = []int{1}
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
