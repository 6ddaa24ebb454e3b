package report

import (
	"cmp"
	"iter"
	"slices"
	"strconv"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/fabric/identity"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// portSeries writes the metrics of each port. With [LeanSeries], an end of a cable
// that no finding is about has only six: its info, bytes sent, waiting, link errors,
// raw bit error rate and weakest light.
type portSeries struct {
	*metricWriter
	snapshot *sweep.Snapshot
	ports    []meteredPort
	lean     bool
	buffer   labels
}

// A meteredPort is a port with what its samples are made of.
type meteredPort struct {
	*discover.Port
	reading *sweep.Reading
	inFull  bool // it has every series
}

func (r Report) portMetrics(m *metricWriter, faulty map[discover.PortID]bool) {
	listed := r.listedPorts()
	s := portSeries{
		metricWriter: m,
		snapshot:     r.Snapshot,
		ports:        make([]meteredPort, 0, len(listed)),
		lean:         r.Series == LeanSeries,
		buffer:       make(labels, 0, 1024),
	}
	unread := &sweep.Reading{}
	for _, p := range listed {
		s.ports = append(s.ports, meteredPort{Port: p, reading: cmp.Or(r.Snapshot.Reading(p), unread), inFull: !s.lean || faulty[p.ID()]})
	}
	s.writeLinks()
	s.writeErrors()
	s.writeFlows()
	if r.Snapshot.Has(sweep.SectionPHY) {
		s.writeBitErrors()
		s.writeModules()
	}
}

// labels returns p's labels. They are valid until the next call.
func (s portSeries) labels(p meteredPort) labels {
	var peer health.End
	if p.Peer != nil {
		peer = health.End{Name: p.Peer.Node.Name(), Port: p.Peer.Number}
	}
	return s.buffer.withEnds(health.End{GUID: p.Node.GUID, Name: p.Node.Name(), Port: p.Number}, peer)
}

func (s portSeries) writeLinks() {
	s.gauge("port_info", "Always 1. The labels describe the port and its link.")
	var rates []smp.Rate
	for _, p := range s.ports {
		s.add(1, s.infoLabels(p))
		if !slices.Contains(rates, p.Rate) {
			rates = append(rates, p.Rate)
		}
	}
	s.gauge("link_rate_bytes_per_second", "The payload that a link of that width and speed can carry in one direction.")
	for _, rate := range rates {
		if rate.BytesPerSecond() > 0 {
			s.add(rate.BytesPerSecond(), labels(nil).with("source", s.snapshot.Source).with("width", rate.Width.String()).with("speed", rate.Speed.String()))
		}
	}
	s.gauge("port_rate_bytes_per_second", "The payload that the link can carry in one direction.")
	for _, p := range s.ports {
		if rate := p.LinkRate().BytesPerSecond(); rate > 0 && p.Cabled() && p.inFull {
			s.add(rate, s.labels(p))
		}
	}
}

func (s portSeries) infoLabels(p meteredPort) labels {
	l := s.labels(p).with("type", p.Node.Type.String())
	if p.Peer != nil {
		l = l.with("peer_guid", p.Peer.Node.GUID.String()).with("peer_host", p.Peer.Node.HostName())
	}
	adapter := ""
	if p.Node.IsHost() {
		adapter = identity.Adapter(p.Node)
	}
	subnet := cmp.Or(s.snapshot.SubnetOf(p.ID()), s.snapshot)
	return l.with("state", unlessZero(p.State)).with("width", unlessZero(p.Width)).with("speed", unlessZero(p.Speed)).
		with("host", p.Node.HostName()).with("adapter", adapter).with("subnet", subnet.Source).with("label", p.Label())
}

// linkErrors are the counters that only a bad signal raises.
const linkErrors pma.Set = 1<<pma.SymbolErrorCounter | 1<<pma.LinkErrorRecoveryCounter | 1<<pma.PortRcvErrors | 1<<pma.LocalLinkIntegrityErrors

func (s portSeries) writeErrors() {
	s.gauge("port_unread", "1 for a port whose counters were not read. It has no counter samples.")
	for _, p := range s.ports {
		if p.reading.Unread != "" {
			s.add(1, s.labels(p).with("reason", string(p.reading.Unread)))
		}
	}
	s.gauge("port_stuck", "1 for a counter that has stopped at its maximum, and so shows nothing new.")
	for _, p := range s.ports {
		stuck := p.reading.Values.Stuck() &^ pma.Details
		if !p.inFull {
			stuck &= pma.Of(pma.PortXmitData, pma.PortXmitWait) // For these, port_stuck replaces the counter's own sample.
		}
		for c := range stuck.Each() {
			s.add(1, s.labels(p).with("counter", c.String()))
		}
	}
	s.counter("port_errors_total", "Error counters, by their names in infiniband-diags.")
	errors := pma.Errors | pma.Of(pma.QP1Dropped, pma.FECUncorrectableBlocks)
	for _, p := range s.ports {
		if !p.inFull {
			continue
		}
		own := s.labels(p)
		for c := range (p.reading.Values.Known() & errors).Each() {
			n, _ := p.reading.Values.Get(c)
			s.add(float64(n), own.with("counter", c.String()))
		}
	}
	if s.lean {
		s.writeLinkErrors()
	}
}

// writeLinkErrors gives every port one series that is there before its first
// error, as increase() needs.
func (s portSeries) writeLinkErrors() {
	s.counter("port_link_errors_total", "The sum of the symbol, recovery, receive and link integrity errors.")
	for _, p := range s.ports {
		if p.reading.Values.Known()&linkErrors != linkErrors {
			continue
		}
		sum := 0.0
		for c := range linkErrors.Each() {
			n, _ := p.reading.Values.Get(c)
			sum += float64(n)
		}
		s.add(sum, s.labels(p))
	}
}

// flowMetrics are the counters that matter by their rate. A stuck one has no
// sample, since it would pass for an idle link.
var flowMetrics = []struct {
	counter    pma.Counter
	scale      float64
	lean       bool
	name, help string
}{
	{pma.PortXmitData, 4, true, "port_transmit_bytes_total", "Bytes sent."},
	{pma.PortRcvData, 4, false, "port_receive_bytes_total", "Bytes received."},
	{pma.PortXmitPkts, 1, false, "port_transmit_packets_total", "Packets sent."},
	{pma.PortRcvPkts, 1, false, "port_receive_packets_total", "Packets received."},
	{pma.PortXmitWait, 1, true, "port_transmit_wait_ticks_total", "Ticks in which the port had data and could not send it."},
	{pma.FECCorrectedBlocks, 1, false, "port_fec_corrected_blocks_total", "Blocks that forward error correction repaired."},
}

func (s portSeries) writeFlows() {
	for _, flow := range flowMetrics {
		s.counter(flow.name, flow.help)
		for _, p := range s.ports {
			n, known := p.reading.Values.Get(flow.counter)
			if known && !p.reading.Values.Stuck().Has(flow.counter) && (flow.lean || p.inFull) {
				s.add(flow.scale*float64(n), s.labels(p))
			}
		}
	}
	s.gauge("port_stalled_ratio", "The share of time since the last reading in which a switch port had data and could not send it.")
	for _, p := range s.ports {
		if flow, _ := s.snapshot.Flow(p.Port); flow.Exact {
			s.add(flow.Stalled, s.labels(p))
		}
	}
}

func (s portSeries) writeBitErrors() {
	s.gauge("port_bit_error_ratio", "Errors for each bit received, since the baseline or else the last clear.")
	for _, p := range s.ports {
		errors, known := s.snapshot.BitErrors(p.ID())
		if !known {
			continue
		}
		s.add(errors.Rate(errors.Raw), s.labels(p).with("kind", "raw"))
		if p.inFull {
			s.add(errors.Rate(errors.Effective), s.labels(p).with("kind", "effective"))
			s.add(errors.Rate(errors.Symbol), s.labels(p).with("kind", "symbol"))
		}
	}
}

// modules yields the ports that hold one: all of them, or those that have every series.
func (s portSeries) modules(all bool) iter.Seq2[meteredPort, *mlx.Module] {
	return func(yield func(meteredPort, *mlx.Module) bool) {
		for _, p := range s.ports {
			phy := p.reading.PHY
			if phy != nil && phy.Module != nil && (all || p.inFull) && !yield(p, phy.Module) {
				return
			}
		}
	}
}

func (s portSeries) writeModules() {
	s.gauge("port_receive_power_min_dbm", "The light received on the weakest lane.")
	for p, module := range s.modules(true) {
		if len(module.RxPower().Values) > 0 {
			s.add(slices.Min(module.RxPower().Values), s.labels(p))
		}
	}
	s.gauge("port_receive_power_dbm", "The light received on a lane.")
	for p, module := range s.modules(false) {
		s.addLanes(p, module, module.RxPower())
	}
	s.gauge("port_transmit_power_dbm", "The light sent on a lane.")
	for p, module := range s.modules(false) {
		s.addLanes(p, module, module.TxPower())
	}
	s.gauge("port_module_temperature_celsius", "The temperature of the module.")
	for p, module := range s.modules(false) {
		if len(module.Temperature().Values) > 0 {
			s.add(module.Temperature().Values[0], s.labels(p))
		}
	}
	s.gauge("port_module_info", "Always 1. The labels are what the module says of itself.")
	for p, module := range s.modules(false) {
		s.add(1, s.labels(p).with("kind", string(module.Kind)).with("vendor", module.Vendor).with("part", module.Part).with("serial", module.Serial))
	}
}

// addLanes labels samples by the link's lane numbers or, if those are unknown, by the module's.
func (s portSeries) addLanes(p meteredPort, module *mlx.Module, gauge mlx.Gauge) {
	for i, value := range gauge.Values {
		if module.Mapped {
			s.add(value, s.labels(p).with("lane", strconv.Itoa(module.Lane(i))))
		} else if i < len(module.Slots) && slices.Index(module.Slots, module.Slots[i]) == i {
			s.add(value, s.labels(p).with("module_lane", strconv.Itoa(module.Slots[i])))
		}
	}
}
