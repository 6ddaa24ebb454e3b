package survey

import (
	"runtime"
	"testing"

	"github.com/ibsweep/ibsweep/internal/sim"
)

// The figures include the simulator's work. Its 13,212 nodes are part of the heap too.
func BenchmarkRefresh(b *testing.B) {
	f, err := sim.Parse([]byte("fattree: {leaves: 180, spines: 72, hosts: 72, uplinks: 72}"), "")
	if err != nil {
		b.Fatal(err)
	}
	s := New(Options{Access: Access{Sim: "large"}})
	s.host.Simulate(f)
	m := s.Monitor(MonitorOptions{})
	refresh := func() {
		if _, err := m.Refresh(b.Context()); err != nil {
			b.Fatal(err)
		}
	}
	refresh()
	b.ReportAllocs()
	for b.Loop() {
		refresh()
	}
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.HeapAlloc)/(1<<20), "live-MB")
	runtime.KeepAlive(m)
}
