// Package garbage sets how much garbage the process lets gather.
package garbage

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// Bytes is a size of the heap.
type Bytes uint64

// The heaps below which nothing is collected.
const (
	ForServer Bytes = 0
	ForOneRun Bytes = 128 << 20 // more than a sweep of some thousand nodes allocates in all
)

const (
	allowed      Bytes = 24 << 20
	leastHeap    Bytes = 4 << 20               // the runtime takes a smaller heap to be this large
	leastPercent       = 12                    // keeps the cost of collecting in proportion on a huge heap
	interval           = 50 * time.Millisecond // too short to allocate what is allowed
)

// Limit has garbage collected when there is 24 MiB of it and the heap has reached floor, unless GOGC is set,
// until restore is called. By default a large fabric's hundreds of megabytes would grow to twice that, while
// on a small heap the collector would scan every worker's stack dozens of times a second.
func Limit(floor Bytes) (restore func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	percent := percentFor(floor, 0)
	before := debug.SetGCPercent(percent)
	ticker, stop := time.NewTicker(interval), make(chan struct{})
	go func() { // The runtime takes no number of bytes, so the percentage must follow the heap.
		for {
			select {
			case <-stop:
				return
			case <-ticker.C:
			}
			if next := percentFor(floor, liveHeap()); next != percent {
				percent = next
				debug.SetGCPercent(percent)
			}
		}
	}()
	return func() {
		stop <- struct{}{}
		debug.SetGCPercent(before)
	}
}

func liveHeap() Bytes {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return Bytes(sample[0].Value.Uint64())
}

func percentFor(floor, live Bytes) int {
	growth := max(floor, live+allowed) - live
	return max(int(100*growth/max(live, leastHeap)), leastPercent)
}
