package sweep

import (
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/pma"
)

// TrafficSum is the sum of a port's 32-bit traffic counters, or 0 if they were not read.
// They come in the same reply as the error counters. They saturate too soon to measure
// traffic, but on a port without errors they are the only sign of a counter reset.
type TrafficSum uint64

func trafficSumOf(narrow pma.Values) TrafficSum {
	counted := narrow.Known() & pma.Traffic
	if counted == 0 {
		return 0
	}
	sum := TrafficSum(1)
	for c := range counted.Each() {
		n, _ := narrow.Get(c)
		sum += TrafficSum(n)
	}
	return sum
}

// CountersReset reports whether a port's counters have been cleared or restarted since its baseline.
func (s *Snapshot) CountersReset(id discover.PortID) bool {
	for c := range (pma.All &^ pma.Details).Each() {
		if change, _ := s.Change(id, c); change.Cleared {
			return true
		}
	}
	r := s.Readings[id]
	first := s.Prior.baseline(id, s.Time, func(old Sample) bool { return old.TrafficSum != 0 })
	if r == nil || r.TrafficSum == 0 || first < 0 {
		return false
	}
	// A monitoring tool may clear some of them before they saturate, so only a steep fall counts as a reset.
	const steep = 8
	return slices.ContainsFunc(s.Prior.Samples[id][first:], func(old Sample) bool { return r.TrafficSum <= old.TrafficSum/steep })
}
