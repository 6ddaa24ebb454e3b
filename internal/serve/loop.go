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

	// Log gets a line whenever something goes wrong, or right again.
	Log func(format string, args ...any)
}

// An Exporter is a loop that refreshes a report, and the handler that serves it.
type Exporter struct {
	opts    Options
	metrics *ownMetrics
	latest  atomic.Pointer[edition] // nil before the first reading
}

// An edition is what the loop last learnt. It is never changed once published.
type edition struct {
	report  report.Report
	version string
	expires time.Time // when it is stale, should the loop be stuck

	failure       error // of the last refresh, so that report is an earlier one's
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

// soonestStale keeps a busy host from making a short interval look stale.
const soonestStale = 10 * time.Second

// Loop refreshes the report until ctx ends. It returns an error only if the
// first refresh fails, which is mostly for a wrong option or file.
func (e *Exporter) Loop(ctx context.Context) error {
	var next edition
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
			next.expires = time.Now().Add(max(3*e.opts.Every+2*slowest, soonestStale))
		}
		e.logChange(next.failure, err)
		e.metrics.countRefresh(err)
		next.failure = err
		next.version = fmt.Sprintf("%x", began.UnixNano())
		e.latest.Store(new(next))

		// A fabric that is slow to read still gets a rest.
		select {
		case <-time.After(max(e.opts.Every-took, e.opts.Every/2)):
		case <-e.opts.Hangups:
			next.reloadFailure = e.reload()
		case <-ctx.Done():
			return nil
		}
	}
}

// logChange says nothing of a failure that goes on as it was.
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
		e.opts.Log("not reloaded, so the old settings hold: %v", err)
	} else {
		e.opts.Log("reloaded the thresholds and the name map")
	}
	return err
}

// staleness says why the report no longer describes the fabric, or is "" while it does.
func (ed *edition) staleness() string {
	switch {
	case ed.failure != nil:
		return "The last refresh failed: " + smp.Printable(ed.failure.Error())
	case time.Now().After(ed.expires):
		return "The refresh that is under way is taking far longer than any before."
	}
	return ""
}

// checkStale is the check of the finding that a stale report gains.
const checkStale health.CheckName = "stale"

// current returns the report as it is to be served now, and its entity tag.
func (ed *edition) current() (r report.Report, tag string) {
	r = ed.report
	if ed.reloadFailure != nil {
		note := "The last reload failed, so the settings from before it hold: " + smp.Printable(ed.reloadFailure.Error())
		r.Verdict.Notes = append(slices.Clone(r.Verdict.Notes), note)
	}
	cause := ed.staleness()
	if cause == "" {
		return r, `W/"` + ed.version + `"`
	}
	r.Verdict = withStale(r.Verdict, r.Snapshot.Time, cause)
	r.Series = report.FindingSeries // Counters that stand still would pass for quiet links.
	return r, `W/"` + ed.version + `-stale"`
}

// withStale returns v with a finding that keeps it, and each subnet, from being OK.
func withStale(v health.Verdict, read time.Time, cause string) health.Verdict {
	return v.With(health.Finding{
		Severity: health.Unknown, Check: checkStale, Reason: "stale-report", Remedy: health.Remedy{Step: health.Inspect, Part: health.PartHost},
		Message: "this report is stale: the fabric was last read at " + read.UTC().Format("2006-01-02 15:04:05 MST"),
	}.Advised(cause, "Look at the log of ibsweep serve, and check the local port with:", "ibsweep local"))
}
