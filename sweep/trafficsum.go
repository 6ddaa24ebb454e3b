package sweep

import (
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
