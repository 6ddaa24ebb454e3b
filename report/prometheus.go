package report

import (
	"bufio"
	"bytes"
	"cmp"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// Series chooses which metrics the Prometheus format has. The zero value is [AllSeries].
type Series string

// The choices of metrics.
const (
	AllSeries     Series = "all"      // every counter of every port
	LeanSeries    Series = "lean"     // at most six series for a healthy cable end
	FindingSeries Series = "findings" // the verdict and the findings, and nothing for each port
)

func (r Report) prometheus(b *bufio.Writer) error {
	m := &metricWriter{out: b}
	r.sweepMetrics(m)
	r.findingMetrics(m)
	r.portMetrics(m)
	m.flush()
	return m.err
}

// sweepMetrics carry the local port as a label, so that one host can export a
// file for each of its subnets.
func (r Report) sweepMetrics(m *metricWriter) {
	s, v := r.Snapshot, r.Verdict
	source := metricLabels(nil).with("source", s.Source)
	single := func(name, help string, value float64) {
		m.gauge(name, help)
		m.add(value, source)
	}
	simulated := 0.0
	if s.Simulated {
		simulated = 1
	}
	single("simulated", "1 if the fabric is simulated, else 0.", simulated)
	single("status", "The verdict: 0 OK, 1 warning, 2 critical, 3 unknown.",
		map[health.Severity]float64{health.Warning: 1, health.Critical: 2, health.Unknown: 3}[v.Status])
	single("sweep_timestamp_seconds", "When the counters were read, in Unix time.", float64(s.Time.Unix()))
	single("sweep_duration_seconds", "How long discovery and reading took.", s.Duration.Seconds())
	single("ports", "Cable ends that were to be read.", float64(v.Coverage.Ports))
	single("ports_read", "Cable ends that were read.", float64(v.Coverage.PortsRead))
	single("discovery_gaps", "Places that discovery could not see.", float64(len(s.Fabric.Gaps)))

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

// findingMetrics leave the message out: its numbers would make a new series,
// and a new alert, at every sweep.
func (r Report) findingMetrics(m *metricWriter) {
	type series struct {
		at, peer health.End
		severity health.Severity
		check    health.Check
		counter  string
	}
	var order []series
	counts := map[series]int{}
	for _, f := range r.Verdict.Findings {
		key := series{f.At, f.Peer, f.Severity, f.Check, unlessNil(f.Counter)}
		key.peer.GUID = 0 // no label shows it
		if counts[key]++; counts[key] == 1 {
			order = append(order, key)
		}
	}
	m.gauge("finding", "Findings of one kind at one place, usually 1. There is no sample where there is none.")
	for _, key := range order {
		m.add(float64(counts[key]), endLabels(key.at, key.peer).with("source", r.Snapshot.Source).
			with("severity", key.severity.String()).with("check", string(key.check)).with("counter", key.counter))
	}
}

// flowMetrics are the counters that matter by their rate. A stuck one has no
// sample, since it would pass for an idle link.
var flowMetrics = []struct {
	counter    pma.Counter
	scale      float64
	name, help string
}{
	{pma.PortXmitData, 4, "port_transmit_bytes_total", "Bytes sent."},
	{pma.PortRcvData, 4, "port_receive_bytes_total", "Bytes received."},
	{pma.PortXmitPkts, 1, "port_transmit_packets_total", "Packets sent."},
	{pma.PortRcvPkts, 1, "port_receive_packets_total", "Packets received."},
	{pma.PortXmitWait, 1, "port_transmit_wait_ticks_total", "Ticks in which the port had data and could not send it."},
	{pma.FECCorrectedBlocks, 1, "port_fec_corrected_blocks_total", "Blocks that forward error correction repaired."},
}

func (r Report) portMetrics(m *metricWriter) {
	ports := r.listedPorts()
	each := func(do func(*discover.Port, *sweep.Reading, metricLabels)) {
		for _, p := range ports {
			do(p, cmp.Or(r.Snapshot.Reading(p), &sweep.Reading{}), endLabels(health.EndOf(p), health.EndOf(p.Peer)))
		}
	}
	m.gauge("port_info", "Always 1. The labels describe the port and its link.")
	each(func(p *discover.Port, _ *sweep.Reading, labels metricLabels) {
		m.add(1, labels.with("type", p.Node.Type.String()).with("peer_guid", unlessZero(health.EndOf(p.Peer).GUID)).
			with("state", unlessZero(p.State)).with("width", unlessZero(p.Width)).with("speed", unlessZero(p.Speed)))
	})
	m.gauge("port_rate_bytes_per_second", "The payload that the link can carry in one direction.")
	each(func(p *discover.Port, _ *sweep.Reading, labels metricLabels) {
		if rate := p.LinkRate().BytesPerSecond(); rate > 0 && p.Cabled() {
			m.add(rate, labels)
		}
	})
	m.gauge("port_unread", "1 for a port whose counters were not read. It has no counter samples.")
	each(func(_ *discover.Port, reading *sweep.Reading, labels metricLabels) {
		if reading.Unread != "" {
			m.add(1, labels.with("reason", string(reading.Unread)))
		}
	})
	m.gauge("port_stuck", "1 for a counter that has stopped at its maximum, and so shows nothing new.")
	each(func(_ *discover.Port, reading *sweep.Reading, labels metricLabels) {
		for c := range (reading.Values.Stuck() &^ pma.Details).Each() {
			m.add(1, labels.with("counter", c.String()))
		}
	})
	m.counter("port_errors_total", "Error counters, by their names in infiniband-diags.")
	errors := pma.Errors | pma.Of(pma.QP1Dropped, pma.FECUncorrectableBlocks)
	each(func(_ *discover.Port, reading *sweep.Reading, labels metricLabels) {
		for c := range (reading.Values.Known() & errors).Each() {
			n, _ := reading.Values.Get(c)
			m.add(float64(n), labels.with("counter", c.String()))
		}
	})
	for _, flow := range flowMetrics {
		m.counter(flow.name, flow.help)
		each(func(_ *discover.Port, reading *sweep.Reading, labels metricLabels) {
			if n, known := reading.Values.Get(flow.counter); known && !reading.Values.Stuck().Has(flow.counter) {
				m.add(flow.scale*float64(n), labels)
			}
		})
	}
}

type metricLabels []*dto.LabelPair

// with returns a copy with one more label. To Prometheus an empty label is none.
func (l metricLabels) with(name, value string) metricLabels {
	if value == "" {
		return l
	}
	return append(l[:len(l):len(l)], &dto.LabelPair{Name: &name, Value: &value})
}

// endLabels include the GUID, since many nodes may share a name.
func endLabels(at, peer health.End) metricLabels {
	return metricLabels(nil).with("guid", unlessZero(at.GUID)).with("node", at.Name).with("port", unlessZero(at.Port)).
		with("peer", peer.Name).with("peer_port", unlessZero(peer.Port))
}

// A metricWriter writes one family after another, each in batches, because a
// large fabric has millions of samples. A family without samples is left out.
type metricWriter struct {
	out    *bufio.Writer
	family *dto.MetricFamily
	begun  bool // the family's heading has been written
	text   bytes.Buffer
	err    error
}

func (m *metricWriter) gauge(name, help string)   { m.begin(dto.MetricType_GAUGE, name, help) }
func (m *metricWriter) counter(name, help string) { m.begin(dto.MetricType_COUNTER, name, help) }

func (m *metricWriter) begin(kind dto.MetricType, name, help string) {
	m.flush()
	m.family, m.begun = &dto.MetricFamily{Name: new("ibsweep_" + name), Help: &help, Type: &kind}, false
}

func (m *metricWriter) add(value float64, labels metricLabels) {
	const batch = 1000
	sample := &dto.Metric{Label: labels}
	if m.family.GetType() == dto.MetricType_COUNTER {
		sample.Counter = &dto.Counter{Value: &value}
	} else {
		sample.Gauge = &dto.Gauge{Value: &value}
	}
	if m.family.Metric = append(m.family.Metric, sample); len(m.family.Metric) == batch {
		m.flush()
	}
}

func (m *metricWriter) flush() {
	if len(m.family.GetMetric()) == 0 {
		return
	}
	m.text.Reset()
	_, err := expfmt.MetricFamilyToText(&m.text, m.family)
	if m.begun {
		m.text.Next(bytes.Index(m.text.Bytes(), []byte("\n"+m.family.GetName())) + 1) // past HELP and TYPE
	}
	_, _ = m.text.WriteTo(m.out) // Flush reports it
	m.family.Metric, m.begun, m.err = m.family.Metric[:0], true, cmp.Or(m.err, err)
}
