// Package serve keeps a fabric's report current, and serves it over HTTP.
// Requests are answered from the last report, so none ever reaches the fabric.
package serve

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// Options tune an [Exporter].
type Options struct {
	// Refresh reads the fabric. The report that it returns is never changed afterwards.
	Refresh func(context.Context) (report.Report, error)
	Every   time.Duration

	// Reload is called for each signal on Hangups. If it fails, the old settings hold.
	Reload  func() error
	Hangups <-chan os.Signal

	// Hosts are the names that a request may be addressed to, besides localhost, IP
	// addresses and this machine's own. If there are none, names are checked only on
	// loopback without a web config.
	Hosts []string

	// Log gets a line for each failure and each recovery.
	Log func(format string, args ...any)
}

// An Exporter is a loop that refreshes a report, and the handler that serves it.
type Exporter struct {
	opts    Options
	metrics *ownMetrics
	latest  atomic.Pointer[status] // nil before the first reading
}

// A status is the result of the latest refresh. It is never changed once published.
type status struct {
	report  report.Report
	version string
	expires time.Time // when the report becomes stale if the loop is stuck

	failure       error // of the last refresh; report then comes from an earlier one
	reloadFailure error
}

// New returns an Exporter that has no report yet.
func New(opts Options) *Exporter {
	e := &Exporter{opts: opts}
	e.metrics = newOwnMetrics(func() bool {
		latest := e.latest.Load()
		return latest == nil || latest.staleness() != ""
	})
	return e
}

// minStaleAge keeps a short interval on a busy host from making the report look stale.
const minStaleAge = 10 * time.Second

// Loop refreshes the report until ctx ends. It returns an error only if the
// first refresh fails, which is mostly for a wrong option or file.
func (e *Exporter) Loop(ctx context.Context) error {
	var next status
	var slowest time.Duration
	for {
		began := time.Now()
		r, err := e.opts.Refresh(ctx)
		took := time.Since(began)
		slowest = max(slowest, took)
		switch {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // Being stopped is no failure.
		case err != nil && e.latest.Load() == nil:
			return err
		case err == nil:
			next.report = r
			next.expires = time.Now().Add(max(3*e.opts.Every+2*slowest, minStaleAge))
		}
		e.logChange(next.failure, err)
		e.metrics.countRefresh(err)
		next.failure = err
		next.version = fmt.Sprintf("%x", began.UnixNano())
		e.latest.Store(new(next))

		// Pause between refreshes even if one took longer than the interval.
		select {
		case <-time.After(max(e.opts.Every-took, e.opts.Every/2)):
		case <-e.opts.Hangups:
			next.reloadFailure = e.reload()
		case <-ctx.Done():
			return nil
		}
	}
}

// logChange logs a new failure or a recovery, but not a repeated failure.
func (e *Exporter) logChange(before, now error) {
	switch {
	case now != nil && (before == nil || before.Error() != now.Error()):
		e.opts.Log("cannot read the fabric, so the report is stale: %v", now)
	case now == nil && before != nil:
		e.opts.Log("the fabric can be read again")
	}
}

func (e *Exporter) reload() error {
	err := e.opts.Reload()
	e.metrics.noteReload(err)
	if err != nil {
		e.opts.Log("not reloaded, so the old settings still apply: %v", err)
	} else {
		e.opts.Log("reloaded the thresholds, the name map and the keys")
	}
	return err
}

// staleness says why the report no longer describes the fabric, or is "" while it does.
func (s *status) staleness() string {
	switch {
	case s.failure != nil:
		return "The last refresh failed: " + smp.Printable(s.failure.Error())
	case time.Now().After(s.expires):
		return "The current refresh is taking far longer than any earlier one."
	}
	return ""
}

// checkStale is the check of the finding that a stale report gains.
const checkStale health.CheckName = "stale"

// current returns the report as it is to be served now, and its entity tag.
func (s *status) current() (r report.Report, tag string) {
	r = s.report
	if s.reloadFailure != nil {
		note := "The last reload failed, so the old settings still apply: " + smp.Printable(s.reloadFailure.Error())
		r.Verdict.Notes = append(slices.Clone(r.Verdict.Notes), note)
	}
	cause := s.staleness()
	if cause == "" {
		return r, `W/"` + s.version + `"`
	}
	r.Verdict, r.Stale = withStale(r.Verdict, r.Snapshot.Time, cause), cause
	r.Series = report.FindingSeries // Frozen counters would look like error-free links.
	return r, `W/"` + s.version + `-stale"`
}

// withStale returns v with a finding that keeps it, and each subnet, from being OK.
func withStale(v health.Verdict, read time.Time, cause string) health.Verdict {
	return v.With(health.Finding{
		Severity: health.Unknown, Check: checkStale, Reason: "stale-report", Remedy: health.Remedy{Step: health.Inspect, Part: health.PartHost},
		Message: "this report is stale: the fabric was last read at " + read.UTC().Format("2006-01-02 15:04:05 MST"),
	}.Advised(cause, "Look at the log of ibsweep serve, and check the local port with:", "ibsweep local"))
}
