package serve

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/exporter-toolkit/web"

	"github.com/ibsweep/ibsweep/report"
)

const (
	readTimeout  = 10 * time.Second
	writeTimeout = time.Minute
	idleTimeout  = 5 * time.Minute
	stopTimeout  = 3 * time.Second // for responses in progress
)

// Serve runs the loop and answers requests on l until ctx ends. webConfig names a
// file of exporter-toolkit's, for TLS and passwords, or is "".
func (e *Exporter) Serve(ctx context.Context, l net.Listener, webConfig string) error {
	logger := slog.New(slog.NewTextHandler(logWriter(e.opts.Log), &slog.HandlerOptions{Level: slog.LevelWarn}))
	server := &http.Server{
		Handler:        guardHost(e.Handler(), l.Addr(), webConfig, e.opts.Hosts),
		ConnContext:    withConn,
		ReadTimeout:    readTimeout,
		WriteTimeout:   writeTimeout,
		IdleTimeout:    idleTimeout,
		MaxHeaderBytes: 64 << 10,
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	served := make(chan error, 1)
	go func() {
		defer stop()
		served <- web.Serve(l, server, &web.FlagConfig{WebConfigFile: &webConfig}, logger)
	}()
	loopErr := e.Loop(ctx)

	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	_ = server.Shutdown(grace) // Close ends whatever is left.
	_ = server.Close()
	if err := <-served; !errors.Is(err, http.ErrServerClosed) {
		return errors.Join(loopErr, err)
	}
	return loopErr
}

// A logWriter passes a library's log lines on.
type logWriter func(format string, args ...any)

func (log logWriter) Write(line []byte) (int, error) {
	log("%s", strings.TrimSpace(string(line)))
	return len(line), nil
}

// Handler returns the read-only handler of all paths.
func (e *Exporter) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", e.serveReport(report.HTML, "text/html; charset=utf-8"))
	mux.Handle("GET /report.json", e.serveReport(report.JSON, "application/json"))
	mux.Handle("GET /metrics", e.serveReport(report.Prometheus, "text/plain; version=0.0.4; charset=utf-8"))
	mux.HandleFunc("GET /healthz", e.serveHealth)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-cache")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		mux.ServeHTTP(w, r)
	})
}

// serveHealth is about the process and not the fabric: a bad cable is no reason to restart it.
func (e *Exporter) serveHealth(w http.ResponseWriter, _ *http.Request) {
	latest := e.latest.Load()
	if latest == nil {
		notYet(w)
	} else if cause := latest.staleness(); cause != "" {
		http.Error(w, "The report is stale. "+cause, http.StatusServiceUnavailable)
	} else {
		fmt.Fprintln(w, "The report is current.")
	}
}

func notYet(w http.ResponseWriter) {
	w.Header().Set("Retry-After", "2")
	w.Header().Set("Refresh", "2") // A browser comes back by itself.
	http.Error(w, "ibsweep is reading the fabric for the first time.", http.StatusServiceUnavailable)
}

func (e *Exporter) serveReport(format report.Format, contentType string) http.HandlerFunc {
	queue := newQueue()
	return func(w http.ResponseWriter, request *http.Request) {
		if !queue.enter(request.Context()) {
			http.Error(w, "Too many requests at once.", http.StatusServiceUnavailable)
			return
		}
		defer queue.leave()
		latest := e.latest.Load()
		if latest == nil {
			notYet(w)
			return
		}
		r, tag := latest.current()
		r.Refresh = min(max(e.opts.Every/4, 200*time.Millisecond), 5*time.Second)
		if format != report.Prometheus { // The process's own metrics change on every request.
			w.Header().Set("ETag", tag)
			if request.Header.Get("If-None-Match") == tag {
				w.WriteHeader(http.StatusNotModified)
				return
			}
		}
		w.Header().Set("Content-Type", contentType)
		if err := e.send(queue.watch(w, request), request, r, format); err != nil {
			panic(http.ErrAbortHandler) // Half a report must not look whole.
		}
	}
}

func (e *Exporter) send(w http.ResponseWriter, request *http.Request, r report.Report, format report.Format) error {
	w.Header().Set("Vary", "Accept-Encoding")
	if !acceptsGzip(request) {
		return e.render(w, r, format)
	}
	w.Header().Set("Content-Encoding", "gzip")
	compressor, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // The level is valid.
	if err := e.render(compressor, r, format); err != nil {
		return err
	}
	return compressor.Close()
}

func (e *Exporter) render(w io.Writer, r report.Report, format report.Format) error {
	err := r.Write(w, format)
	if err == nil && format == report.Prometheus {
		err = e.metrics.write(w)
	}
	return err
}

func acceptsGzip(request *http.Request) bool {
	for offer := range strings.SplitSeq(request.Header.Get("Accept-Encoding"), ",") {
		coding, weight, weighted := strings.Cut(strings.ReplaceAll(offer, " ", ""), ";q=")
		if strings.EqualFold(coding, "gzip") {
			q, _ := strconv.ParseFloat(weight, 64)
			return !weighted || q > 0
		}
	}
	return false
}
