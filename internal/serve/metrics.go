package serve

import (
	"io"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/common/expfmt"
)

// ownMetrics describe the process. The fabric's metrics bypass the registry, which
// would hold all of them in memory for each scrape.
type ownMetrics struct {
	registry            *prometheus.Registry
	refreshes, failures prometheus.Counter
	reloaded            prometheus.Gauge
}

func newOwnMetrics(stale func() bool) *ownMetrics {
	m := &ownMetrics{
		registry:  prometheus.NewRegistry(),
		refreshes: prometheus.NewCounter(prometheus.CounterOpts{Name: "ibsweep_serve_refreshes_total", Help: "Refreshes, failed ones included."}),
		failures:  prometheus.NewCounter(prometheus.CounterOpts{Name: "ibsweep_serve_refresh_failures_total", Help: "Refreshes that gave no report."}),
		reloaded:  prometheus.NewGauge(prometheus.GaugeOpts{Name: "ibsweep_serve_reload_successful", Help: "0 if the last reload failed, else 1."}),
	}
	m.reloaded.Set(1)
	staleness := prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "ibsweep_serve_stale", Help: "1 if the report is out of date, else 0."}, func() float64 {
		if stale() {
			return 1
		}
		return 0
	})
	m.registry.MustRegister(m.refreshes, m.failures, m.reloaded, staleness,
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

func (m *ownMetrics) countRefresh(err error) {
	m.refreshes.Inc()
	if err != nil {
		m.failures.Inc()
	}
}

func (m *ownMetrics) noteReload(err error) {
	if err != nil {
		m.reloaded.Set(0)
	} else {
		m.reloaded.Set(1)
	}
}

func (m *ownMetrics) write(w io.Writer) error {
	families, err := m.registry.Gather()
	if err != nil {
		return err
	}
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(w, family); err != nil {
			return err
		}
	}
	return nil
}
