package mad_test

import (
	"sync/atomic"
	"testing"

	"github.com/ibsweep/ibsweep/internal/sim"
	"github.com/ibsweep/ibsweep/mad"
)

// The figures include the simulator's work.
func BenchmarkClient(b *testing.B) {
	f, err := sim.Load("demo")
	if err != nil {
		b.Fatal(err)
	}
	c := mad.NewClient(f.Open(f.Local[0]), mad.Options{})
	defer c.Close()
	var next atomic.Uint32
	b.ReportAllocs()
	b.SetParallelism(16)
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if _, err := c.Do(b.Context(), directed(1, mad.PortNum(1+next.Add(1)%16))); err != nil {
				b.Error(err)
			}
		}
	})
}
