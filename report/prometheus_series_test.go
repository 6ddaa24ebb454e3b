package report_test

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/common/model"
	"gopkg.in/yaml.v3"

	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// withOptics gives each port that was read the same error counts and module.
func withOptics(r report.Report) report.Report {
	s := r.Snapshot
	s.Sections = append(s.Sections, sweep.SectionPHY)
	for id, shared := range s.Readings {
		reading := *shared
		reading.PHY = &mlx.Physical{
			Counts: mlx.Counts{Time: time.Hour, Bits: 1e15, Raw: 2e6, Effective: 4},
			Module: (&mlx.ModuleFields{
				Kind: mlx.Transceiver, Vendor: `"<b id=x>`, Part: "MMA4Z00", Serial: "MT2301", Slots: []int{4, 5}, Mapped: true,
				Temperature: mlx.Gauge{Values: []float64{51}},
				RxPower:     mlx.Gauge{Values: []float64{-1.5, -12}, Low: -10, High: 5},
				TxPower:     mlx.Gauge{Values: []float64{0.5, 0.25}},
			}).Pack(),
		}
		s.Readings[id] = &reading
	}
	return r
}

func TestLeanHasSixSeriesForAHealthyEnd(t *testing.T) {
	// Healthy ends have counts too, and some are even stuck.
	r := withOptics(reportOn(t, scenarioFabric(everyMetric+`  - {match: "leaf04/[1-14]", counters: {LinkDownedCounter: 3, VL15Dropped: 65535, PortXmitWait: 4294967295}, wide: {VL15Dropped: 0, PortXmitWait: 0}}`), nil))
	r.Series = report.LeanSeries
	samples := checkedSamples(t, r)
	series := map[string]int{}
	for _, s := range samples {
		if strings.HasPrefix(string(s.Metric[model.MetricNameLabel]), "ibsweep_port_") {
			series[fmt.Sprintf("%s port %s", s.Metric["node"], s.Metric["port"])]++
		}
	}
	for _, f := range r.Verdict.Findings {
		if f.Severity > health.Info {
			delete(series, f.At.String())
			delete(series, f.Peer.String())
		}
	}
	for end, n := range series {
		if n != 6 {
			t.Errorf("%s has %d series", end, n)
		}
	}
	if len(series) != 104 {
		t.Errorf("%d ends are healthy, want all but those of four cables", len(series))
	}
	expectValues(t, samples, map[string][]float64{
		"port_info,host,node003,adapter,mlx5_0,subnet," + r.Snapshot.Source: {1},
		"port_info,node,leaf01,host,,peer_host,node003":                     {1},
		"port_link_errors_total,node,leaf01,port,3":                         {0},
		"port_bit_error_ratio,node,leaf01,port,3":                           {2e-9},
		"port_receive_power_min_dbm,node,leaf01,port,3":                     {-12},

		// Both ends of a faulty cable have everything.
		"port_link_errors_total,node,leaf01,port,2":                       {77},
		"port_errors_total,node,leaf01,port,2,counter,SymbolErrorCounter": {77},
		"port_bit_error_ratio,node,node002 mlx5_0,kind,effective":         {4e-15},
		"port_receive_power_dbm,node,node002 mlx5_0,lane,1":               {-12},
		`port_module_info,node,node002 mlx5_0,vendor,"<b id=x>`:           {1},
		"port_link_errors_total,node,node006 mlx5_0":                      nil,
	})

	r.Series = report.FindingSeries
	if text := reportText(t, r, report.Prometheus); strings.Contains(text, "ibsweep_port_") || !strings.Contains(text, "ibsweep_finding{") {
		t.Errorf("only the findings were asked for:\n%s", text)
	}
	r.Series = "most"
	if r.Write(io.Discard, report.Prometheus) == nil {
		t.Error("an unknown choice of series passed")
	}
}

func TestFindingsThatDifferInMetricOrLaneAreSeriesOfTheirOwn(t *testing.T) {
	r := reportOn(t, scenarioFabric(smallTree), nil)
	at := health.End{GUID: 1, Name: "leaf01", Port: 1}
	r.Verdict.Findings = []health.Finding{
		{Severity: health.Warning, Check: "module", At: at, Metric: "rx_power", Lane: new(health.Lane(0))},
		{Severity: health.Warning, Check: "module", At: at, Metric: "rx_power", Lane: new(health.Lane(1))},
		{Severity: health.Warning, Check: "module", At: at, Metric: "tx_power", Lane: new(health.Lane(1))},
		{Severity: health.Warning, Check: "missing", At: at},
		{Severity: health.Warning, Check: "missing", At: at, Expected: true},
	}
	expectValues(t, checkedSamples(t, r), map[string][]float64{
		"finding,check,module":           {1, 1, 1},
		"finding,metric,rx_power,lane,0": {1},
		"finding,check,missing":          {2},
	})
}

func TestMetricsOfSeveralSubnets(t *testing.T) {
	const second = "node001 mlx5_1 port 1"
	expectValues(t, checkedSamples(t, sweepOfSubnets(t, true)), map[string][]float64{
		"status":                         {2},
		"subnets_unswept":                {0},
		"subnet_status,subnet," + second: {2},
		"finding,subnet," + second:       {1},
		"port_info,host,node002,adapter,mlx5_1,subnet," + second: {1},
	})
	expectValues(t, checkedSamples(t, sweepOfSubnets(t, false)), map[string][]float64{"status": {0}, "subnets_unswept": {1}})
}

type dashboardPanel struct {
	Title, Type string
	Targets     []struct{ Expr string }
}

func (p dashboardPanel) query(window string) string {
	return strings.NewReplacer("$instance", ".*", "$node", ".*", "$window", window).Replace(p.Targets[0].Expr)
}

func dashboardPanels(t *testing.T) []dashboardPanel {
	t.Helper()
	var board struct{ Panels []dashboardPanel }
	text, err := os.ReadFile(dashboard)
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(text, &board); err != nil || len(board.Panels) == 0 {
		t.Fatalf("the dashboard has no panels: %v", err)
	}
	return board.Panels
}

// Nightly counters rise in one step, which rate() would spread over any window, however short.
func TestDashboardOnNightlySweeps(t *testing.T) {
	t.Parallel()
	var nights []report.Report
	synctest.Test(t, func(t *testing.T) {
		lab := simtest.New(t, `fattree: {leaves: 1, spines: 0, hosts: 2, uplinks: 0}
edits: [{match: node002, load: 0.4, growth: {PortXmitWait: 100}}]`)
		for night := range uint64(3) {
			time.Sleep(24 * time.Hour)
			lab.Set("leaf01/1", pma.SymbolErrorCounter, 1+night)
			s := lab.Sweep(sweep.Options{Wanted: pma.Traffic | pma.Of(pma.PortXmitWait)})
			nights = append(nights, report.Report{Snapshot: s, Verdict: health.Judge(s, nil)})
		}
	})
	type sample struct {
		Labels string
		Value  float64
	}
	type check struct {
		Expr    string
		At      string   `yaml:"eval_time"`
		Samples []sample `yaml:"exp_samples"`
	}
	type input struct{ Series, Values string }
	type test struct {
		Interval string
		Input    []input `yaml:"input_series"`
		Checks   []check `yaml:"promql_expr_test"`
	}

	// The third sweep is at 48 h.
	panels := dashboardPanels(t)
	var checks []check
	expect := func(title, window, scale string, want float64) {
		i := slices.IndexFunc(panels, func(p dashboardPanel) bool { return strings.HasPrefix(p.Title, title) })
		checks = append(checks, check{fmt.Sprintf("round(%s * max(%s))", scale, panels[i].query(window)), "48h20m", []sample{{"{}", want}}})
	}
	for _, window := range []string{"1h", "1d", "36h"} {
		expect("Busiest", window, "100", 40)
		expect("Most congested", window, "1", 100)
	}
	expect("Most new link errors", "1d", "1", 1)

	var tests []test
	for _, series := range []report.Series{report.LeanSeries, report.AllSeries} {
		values := map[string]string{}
		for _, r := range nights {
			r.Series = series
			for _, s := range checkedSamples(t, r) {
				s.Metric["instance"] = "adm1"
				values[s.Metric.String()] += fmt.Sprintf("%f+0x287 ", s.Value)
			}
		}
		tests = append(tests, test{Interval: "5m", Checks: checks})
		for name, text := range values {
			tests[len(tests)-1].Input = append(tests[len(tests)-1].Input, input{name, strings.TrimSpace(text)})
		}
	}
	text, err := yaml.Marshal(struct {
		Every string `yaml:"evaluation_interval"`
		Tests []test
	}{"20m", tests})
	path := filepath.Join(t.TempDir(), "dashboard.test.yml")
	if err != nil || os.WriteFile(path, text, 0o644) != nil {
		t.Fatal("cannot write the test for promtool: ", err)
	}
	pipeThrough(t, "", "promtool", "test", "rules", path)
}
