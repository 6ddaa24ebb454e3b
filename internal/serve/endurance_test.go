package serve_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibsweep/ibsweep/internal/base/garbage"
	"github.com/ibsweep/ibsweep/internal/serve"
	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/survey"
)

// exporterOf monitors, with its optics, a simulated tree that has the rest of a scenario.
func exporterOf(t testing.TB, topology, scenario string, every, span time.Duration) *serve.Exporter {
	dir := t.TempDir()
	for name, text := range map[string]string{"fabric.topo": topology, "fabric.yaml": "topology: fabric.topo\n" + scenario} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(dir, "fabric.yaml")
	surveyor := survey.New(survey.Options{Access: survey.Access{Sim: path}})
	monitor := surveyor.Monitor(survey.MonitorOptions{Span: span, Sweep: survey.SweepOptions{Extras: survey.Extras{Traffic: true, Sections: []sweep.Section{sweep.SectionPHY}}}})
	e := serve.New(serve.Options{
		Every: every,
		Log:   t.Errorf,
		Refresh: func(ctx context.Context) (report.Report, error) {
			result, err := monitor.Refresh(ctx)
			if err != nil {
				return report.Report{}, err
			}
			return report.Report{Snapshot: result.Snapshot, Verdict: result.Verdict, Series: report.LeanSeries}, nil
		},
	})
	stopped := make(chan error)
	go func() { stopped <- e.Loop(t.Context()) }()
	t.Cleanup(func() {
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	})
	return e
}

func liveHeap() int {
	runtime.GC()
	runtime.GC() // The first leaves what pools hold.
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// The refreshes take a week of fake time, so that baselines age and are replaced.
func TestMemoryAndGoroutinesStayLevel(t *testing.T) {
	// The runtime keeps spare goroutines for each processor, which on many would pass for a leak.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	synctest.Test(t, func(t *testing.T) {
		const every = 10 * time.Minute
		handler := exporterOf(t, threeTiers(1), `faults: {drop: 0.01}
host: node00000
edits:
  - {match: leaf000/2, growth: {SymbolErrorCounter: 0.01, LinkDownedCounter: 0.0002}}
  - {match: spine000/2, width: 1x, load: 0.5}
  - {match: core000, dead_pma: true}
  - {match: node00001, dead_sma: true}`, every, 24*time.Hour).Handler()
		time.Sleep(every / 2)
		var metrics string
		run := func(refreshes int) (heap, goroutines int) {
			for i := range refreshes {
				time.Sleep(every)
				if i%50 == 49 {
					for _, path := range []string{"/", "/report.json", "/metrics"} {
						answer := httptest.NewRecorder()
						handler.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
						metrics = answer.Body.String()
					}
				}
			}
			synctest.Wait()
			return liveHeap(), runtime.NumGoroutine()
		}
		heapBefore, goroutinesBefore := run(200)
		heap, goroutines := run(800)
		t.Logf("heap %d then %d bytes, goroutines %d then %d", heapBefore, heap, goroutinesBefore, goroutines)
		if heap > heapBefore+100_000 || goroutines > goroutinesBefore {
			t.Error("they have grown")
		}
		if !strings.Contains(metrics, "ibsweep_serve_refreshes_total 1001\n") || !strings.Contains(metrics, `counter="SymbolErrorCounter"`) {
			t.Errorf("want 1,000 refreshes that find the faults:\n%s", metrics)
		}
	})
}

// threeTiers returns the text of a full fat tree of switches with 2*half ports.
func threeTiers(half int) string {
	var text strings.Builder
	const host, leaf, spine, core = 1 << 20, 2 << 20, 3 << 20, 4 << 20
	prefixes := map[string]byte{"Ca": 'H', "Switch": 'S'}
	node := func(kind string, ports, base, i int, name string) {
		fmt.Fprintf(&text, "\n%s %d \"%c-%016x\" # \"%s\"\n", kind, ports, prefixes[kind], base+4*i, name)
	}
	link := func(port int, kind byte, base, i, far int) {
		fmt.Fprintf(&text, "[%d] \"%c-%016x\"[%d] # 4xHDR\n", port+1, kind, base+4*i, far+1)
	}
	for i := range 2 * half * half * half {
		node("Ca", 1, host, i, fmt.Sprintf("node%05d mlx5_0", i))
		link(0, 'S', leaf, i/half, i%half)
	}
	for i := range 2 * half * half {
		pod, place := i/half, i%half
		node("Switch", 2*half, leaf, i, fmt.Sprintf("leaf%03d", i))
		for k := range half {
			link(k, 'H', host, i*half+k, 0)
			link(half+k, 'S', spine, pod*half+k, place)
		}
		node("Switch", 2*half, spine, i, fmt.Sprintf("spine%03d", i))
		for k := range half {
			link(k, 'S', leaf, pod*half+k, half+place)
			link(half+k, 'S', core, place*half+k, pod)
		}
	}
	for i := range half * half {
		node("Switch", 2*half, core, i, fmt.Sprintf("core%03d", i))
		for pod := range 2 * half {
			link(pod, 'S', spine, pod*half+i/half, half+i%half)
		}
	}
	return text.String()
}

// BenchmarkLeanScrape scrapes 13,284 nodes as Prometheus does, compressed and over
// loopback, while they are refreshed. The span is short, so that each port has all
// the baselines of a day's running. The peak memory includes the simulator's.
func BenchmarkLeanScrape(b *testing.B) {
	defer garbage.Limit(garbage.ForServer)()
	server := httptest.NewServer(exporterOf(b, threeTiers(18), "", 3*time.Second, 12*time.Second).Handler())
	defer server.Close()
	get := func(path string) (size int64, tag string) {
		response, err := http.Get(server.URL + path)
		if err != nil {
			b.Fatal(err)
		}
		defer response.Body.Close()
		if size, err = io.Copy(io.Discard, response.Body); err != nil {
			b.Fatal(err)
		}
		return size, response.Header.Get("ETag")
	}
	for editions := map[string]bool{}; len(editions) < 7; time.Sleep(200 * time.Millisecond) {
		_, tag := get("/report.json")
		editions[tag] = true
	}
	var size int64
	for b.Loop() {
		size, _ = get("/metrics")
	}
	b.ReportMetric(float64(size)/1e6, "MB/scrape")
	process, _ := os.ReadFile("/proc/self/status") // Only Linux has it.
	if found := regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(process); found != nil {
		peak, _ := strconv.ParseFloat(string(found[1]), 64)
		b.ReportMetric(peak*1024/1e6, "peak-MB")
	}
}
