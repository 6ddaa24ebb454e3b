package health_test

import (
	"testing"

	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

func BenchmarkPhysicalSweep(b *testing.B) {
	lab := simtest.New(b, "fattree: {leaves: 48, spines: 24, hosts: 24, uplinks: 24, speed: NDR}")
	b.ReportAllocs()
	for b.Loop() {
		if v := health.Judge(readPHY(lab, sweep.Options{}), nil); v.Coverage.PHYRead != v.Coverage.Ports {
			b.Fatalf("%+v", v.Coverage)
		}
	}
}
