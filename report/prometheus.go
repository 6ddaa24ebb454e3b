package report

import (
	"bufio"
	"fmt"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// Series chooses which metrics the Prometheus format has. The zero value is [AllSeries].
type Series string

// The choices of metrics.
const (
	AllSeries     Series = "all"      // every counter of every port
	LeanSeries    Series = "lean"     // at most six series for a healthy cable end, and two for a healthy switch
	FindingSeries Series = "findings" // the verdict, the findings and the repairs, and nothing for each port or switch
)

func (r Report) prometheus(b *bufio.Writer) error {
	switch r.Series {
	case "", AllSeries, LeanSeries, FindingSeries:
	default:
		return fmt.Errorf("report: no series %q", r.Series)
	}
	m := &metricWriter{out: b}
	r.sweepMetrics(m)
	r.routingMetrics(m)
	r.findingMetrics(m)
	r.repairMetrics(m)
	if r.Series != FindingSeries {
		faulty := r.faultyPlaces()
		r.chassisMetrics(m, faulty)
		r.portMetrics(m, faulty)
	}
	return nil
}

// faultyPlaces returns the ports, and as port 0 the nodes, that keep all their series with [LeanSeries].
func (r Report) faultyPlaces() map[discover.PortID]bool {
	faulty := map[discover.PortID]bool{}
	for _, f := range r.Verdict.Findings {
		if f.Severity > health.Info || f.Silenced != "" {
			faulty[f.At.ID()] = true
			faulty[f.Peer.ID()] = true
		}
	}
	return faulty
}

// statusNumbers are the exit statuses.
var statusNumbers = map[health.Severity]float64{health.Warning: 1, health.Critical: 2, health.Unknown: 3}

// sweepMetrics carry the local port as a label, so that one host can export a
// file for each of its subnets.
func (r Report) sweepMetrics(m *metricWriter) {
	s, v := r.Snapshot, r.Verdict
	source := labels(nil).with("source", s.Source)
	single := func(name, help string, value float64) {
		m.gauge(name, help)
		m.add(value, source)
	}
	single("simulated", "1 if the fabric is simulated, else 0.", oneIf(s.Simulated))
	single("status", "The verdict: 0 OK, 1 warning, 2 critical, 3 unknown.", statusNumbers[v.Status])
	single("sweep_timestamp_seconds", "When the counters were read, in Unix time.", float64(s.Time.Unix()))
	single("sweep_duration_seconds", "How long discovery and reading took.", s.Duration.Seconds())
	single("ports", "Cable ends that were to be read.", float64(v.Coverage.Ports))
	single("ports_read", "Cable ends that were read.", float64(v.Coverage.PortsRead))
	single("discovery_gaps", "Places that discovery could not see.", float64(len(s.Fabric.Gaps)))
	single("subnets_unswept", "Local ports whose subnet was left out.", float64(len(s.Unswept)))

	m.gauge("not_checked", "A section that was not checked, or not everywhere. Always 1.")
	for _, u := range v.NotChecked {
		m.add(1, source.with("section", string(u.Section)).with("reason", string(u.Reason)))
	}
	m.gauge("subnet_status", "The verdict on one of several subnets, numbered as the whole is.")
	for _, subnet := range v.Subnets {
		m.add(statusNumbers[subnet.Status], source.with("subnet", subnet.Source))
	}

	m.gauge("subnet_manager_info", "A subnet manager and its state. Always 1.")
	for _, sm := range r.managersJSON() {
		m.add(1, source.with("subnet", sm.Subnet).withEnds(sm.End, health.End{}).with("state", sm.State))
	}

	c := censusOf(s.Fabric)
	single("cables", "Cables whose two ends were found.", float64(c.cables))
	m.gauge("nodes", "Nodes that were found, without SHARP aggregation nodes.")
	m.add(float64(c.switches), source.with("type", smp.Switch.String()))
	m.add(float64(c.hosts), source.with("type", smp.CA.String()))
	m.add(float64(c.routers), source.with("type", smp.Router.String()))

	m.gauge("findings", "Findings of each severity.")
	for _, severity := range []health.Severity{health.Critical, health.Unknown, health.Warning, health.Info} {
		m.add(float64(countSeverity(v.Findings, severity)), source.with("severity", severity.String()))
	}
}

func (r Report) routingMetrics(m *metricWriter) {
	routing := r.Verdict.Routing
	if routing == nil {
		return
	}
	source := labels(nil).with("source", r.Snapshot.Source)
	m.gauge("routing_pairs", "Ordered pairs of adapters whose route was checked.")
	m.add(float64(routing.Pairs), source)
	m.gauge("routing_pairs_broken", "Those of the checked pairs that lack a route.")
	m.add(float64(routing.Broken), source)
	m.gauge("routing_adaptive_switches", "Switches by the state of their adaptive routing.")
	for _, c := range adaptiveCounts(routing) {
		m.add(float64(c.switches), source.with("state", c.state))
	}
}

// findingMetrics leave the message out: its numbers would make a new series,
// and a new alert, at every sweep. Findings with the same labels are one series.
func (r Report) findingMetrics(m *metricWriter) {
	var order []string
	counts := map[string]int{}
	for _, f := range r.Verdict.Findings {
		series := string(labels(nil).withEnds(f.At, f.Peer).
			with("source", r.Snapshot.Source).with("subnet", f.Subnet).
			with("severity", f.Severity.String()).with("check", string(f.Check)).with("counter", unlessNil(f.Counter)).
			with("metric", string(f.Metric)).with("lane", unlessNil(f.Lane)))
		if counts[series] == 0 {
			order = append(order, series)
		}
		counts[series]++
	}
	m.gauge("finding", "Findings of one kind at one place, usually 1. There is no sample where there is none.")
	for _, series := range order {
		m.add(float64(counts[series]), labels(series))
	}
}
