package serve_test

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibsweep/ibsweep/internal/serve"
	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// A bench is an exporter of a healthy fabric, refreshed each minute of fake time.
type bench struct {
	*testing.T
	handler http.Handler
	hangups chan os.Signal

	mu                     sync.Mutex // guards the rest
	refreshes              int
	delay                  time.Duration
	failure, reloadFailure error
	log                    []string
}

func onBench(t *testing.T, test func(*bench)) {
	synctest.Test(t, func(t *testing.T) {
		s := simtest.Tree(t).Sweep(sweep.Options{})
		r := report.Report{Snapshot: s, Verdict: health.Judge(s, nil), Series: report.LeanSeries}
		b := &bench{T: t, hangups: make(chan os.Signal), delay: time.Second}
		e := serve.New(serve.Options{
			Every:   time.Minute,
			Hangups: b.hangups,
			Refresh: func(ctx context.Context) (report.Report, error) { return r, b.refresh(ctx) },
			Reload: func() (err error) {
				b.locked(func() { err = b.reloadFailure })
				return err
			},
			Log: func(format string, args ...any) {
				b.locked(func() { b.log = append(b.log, fmt.Sprintf(format, args...)) })
			},
		})
		b.handler = e.Handler()
		go func() {
			if err := e.Loop(t.Context()); err != nil {
				t.Error(err)
			}
		}()
		synctest.Wait()
		test(b)
	})
}

func (b *bench) locked(do func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	do()
}

func (b *bench) refresh(ctx context.Context) (err error) {
	var delay time.Duration
	b.locked(func() {
		b.refreshes++
		delay, err = b.delay, b.failure
	})
	select {
	case <-time.After(delay):
	case <-ctx.Done():
	}
	return err
}

// ask takes headers as names and values.
func (b *bench) ask(method, path string, headers ...string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(method, path, nil)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	answer := httptest.NewRecorder()
	b.handler.ServeHTTP(answer, request)
	return answer
}

// expect checks an answer. A text that begins with ! must not be in it.
func (b *bench) expect(path string, status int, texts ...string) {
	b.Helper()
	answer := b.ask(http.MethodGet, path)
	if answer.Code != status {
		b.Errorf("%s: status %d, want %d", path, answer.Code, status)
	}
	for _, text := range texts {
		text, unwanted := strings.CutPrefix(text, "!")
		if strings.Contains(answer.Body.String(), text) == unwanted {
			b.Errorf("%s: has %q is %t", path, text, unwanted)
		}
	}
}

func (b *bench) expectCurrent() {
	b.Helper()
	b.expect("/healthz", http.StatusOK)
	b.expect("/", http.StatusOK, "<title>ibsweep: ok")
	b.expect("/report.json", http.StatusOK, `"status": "ok"`)
	b.expect("/metrics", http.StatusOK, "ibsweep_status 0\n", "ibsweep_serve_stale 0\n", "ibsweep_port_info", "go_goroutines")
}

func (b *bench) expectStale(cause string) {
	b.Helper()
	b.expect("/healthz", http.StatusServiceUnavailable, cause)
	b.expect("/", http.StatusOK, "<title>ibsweep: stale, unknown", cause, "!nothing to fix")
	b.expect("/report.json", http.StatusOK, `"status": "unknown"`, `"check": "stale"`, cause)
	b.expect("/metrics", http.StatusOK, "ibsweep_status 3\n", "ibsweep_serve_stale 1\n", `check="stale"`, "!ibsweep_port_")
}

func TestNothingIsServedBeforeTheFirstReading(t *testing.T) {
	onBench(t, func(b *bench) {
		for _, path := range []string{"/", "/report.json", "/metrics", "/healthz"} {
			b.expect(path, http.StatusServiceUnavailable, "first time")
		}
		time.Sleep(2 * time.Second)
		b.expectCurrent()
	})
}

func TestRequestsCauseNoRefresh(t *testing.T) {
	onBench(t, func(b *bench) {
		for range 15 {
			time.Sleep(10 * time.Second)
			b.expectCurrent()
		}
		b.expect("/metrics", http.StatusOK, "ibsweep_serve_refreshes_total 3\n")
		b.expect("/debug/pprof/", http.StatusNotFound)
		if got := b.ask(http.MethodPost, "/report.json").Code; got != http.StatusMethodNotAllowed {
			b.Errorf("a POST gets %d", got)
		}
	})
}

func TestALostAdapterMakesTheReportStaleUntilItIsBack(t *testing.T) {
	onBench(t, func(b *bench) {
		b.locked(func() { b.failure = errors.New("mlx5_0 is gone") })
		time.Sleep(10*time.Minute + 2*time.Second)
		b.expectStale("mlx5_0 is gone")
		b.locked(func() { b.failure = nil })
		time.Sleep(time.Minute)
		b.expectCurrent()
		b.expect("/metrics", http.StatusOK, "ibsweep_serve_refresh_failures_total 10\n")
		b.locked(func() {
			if len(b.log) != 2 {
				b.Errorf("want one line for the loss and one for the return: %q", b.log)
			}
		})
	})
}

func TestAStuckRefreshMakesTheReportStale(t *testing.T) {
	onBench(t, func(b *bench) {
		b.locked(func() { b.delay = time.Hour })
		time.Sleep(3 * time.Minute)
		b.expectCurrent()
		tag := b.ask(http.MethodGet, "/").Header().Get("ETag")
		if got := b.ask(http.MethodGet, "/", "If-None-Match", tag).Code; got != http.StatusNotModified {
			b.Errorf("an unchanged page gets %d", got)
		}
		time.Sleep(10 * time.Second)
		b.expectStale("far longer")
		if got := b.ask(http.MethodGet, "/", "If-None-Match", tag).Code; got != http.StatusOK {
			b.Errorf("a page that has gone stale gets %d", got)
		}
	})
}

func TestASlowFabricGetsARest(t *testing.T) {
	onBench(t, func(b *bench) {
		b.locked(func() { b.delay = 90 * time.Second })
		time.Sleep(20 * time.Minute)
		b.expectCurrent()
		b.locked(func() {
			if b.refreshes != 11 {
				b.Errorf("%d refreshes, want the first and then one every two minutes", b.refreshes)
			}
		})
	})
}

func TestAFailedReloadIsReportedUntilOneSucceeds(t *testing.T) {
	onBench(t, func(b *bench) {
		b.locked(func() { b.reloadFailure = errors.New("limits.yaml:3: no such counter") })
		b.hangups <- syscall.SIGHUP
		time.Sleep(2 * time.Second)
		b.expectCurrent()
		b.expect("/report.json", http.StatusOK, "limits.yaml:3")
		b.expect("/metrics", http.StatusOK, "ibsweep_serve_reload_successful 0\n", "ibsweep_serve_refreshes_total 2\n")
		b.locked(func() { b.reloadFailure = nil })
		b.hangups <- syscall.SIGHUP
		time.Sleep(2 * time.Second)
		b.expect("/report.json", http.StatusOK, "!limits.yaml")
		b.expect("/metrics", http.StatusOK, "ibsweep_serve_reload_successful 1\n")
	})
}

func TestCompression(t *testing.T) {
	onBench(t, func(b *bench) {
		time.Sleep(2 * time.Second)
		plain := b.ask(http.MethodGet, "/report.json", "Accept-Encoding", "br, gzip; q=0").Body.String()
		reader, err := gzip.NewReader(b.ask(http.MethodGet, "/report.json", "Accept-Encoding", "br, GZIP;q=0.5").Body)
		if err != nil {
			b.Fatal(err)
		}
		if got, err := io.ReadAll(reader); err != nil || string(got) != plain || !strings.HasPrefix(plain, "{") {
			b.Errorf("got %q, %v; want %q", got, err, plain)
		}
	})
}
