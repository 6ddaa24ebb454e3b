package report_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/internal/testenv"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep"
)

// everyMetric is a fabric for which each metric has a sample.
const everyMetric = `fattree: {leaves: 4, spines: 2, hosts: 10, uplinks: 4, sharp: true}
edits:
  - {match: leaf01/2, counters: {SymbolErrorCounter: 77, PortXmitData: 1000}}
  - {match: node005, counters: {PortRcvErrors: 65535, PortXmitWait: 4294967295}, wide: {PortRcvErrors: 0, PortXmitWait: 0}}
  - {match: node006, dead_pma: true}
  - {match: leaf02/11, width: 1x}
`

var (
	alertRules = testenv.Project("contrib", "prometheus", "ibsweep.rules.yml")
	dashboard  = testenv.Project("contrib", "grafana", "ibsweep.json")
)

// checkedSamples returns the metrics of r, once promtool has passed them and
// each series has proved unique.
func checkedSamples(t *testing.T, r report.Report) (samples model.Vector) {
	t.Helper()
	text := reportText(t, r, report.Prometheus)
	pipeThrough(t, text, "promtool", "check", "metrics")
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	if samples, err = expfmt.ExtractSamples(&expfmt.DecodeOptions{}, slices.Collect(maps.Values(families))...); err != nil {
		t.Fatal(err)
	}
	seen := map[string]bool{}
	for _, s := range samples {
		if seen[s.Metric.String()] {
			t.Errorf("%v is there twice", s.Metric)
		}
		seen[s.Metric.String()] = true
	}
	return samples
}

// valuesOf returns the values of a metric where labels, given as names and values, match.
func valuesOf(samples model.Vector, name string, labels ...string) (values []float64) {
	for _, s := range samples {
		matches := string(s.Metric[model.MetricNameLabel]) == "ibsweep_"+name
		for pair := range slices.Chunk(labels, 2) {
			matches = matches && string(s.Metric[model.LabelName(pair[0])]) == pair[1]
		}
		if matches {
			values = append(values, float64(s.Value))
		}
	}
	return values
}

// expectValues takes queries that are a metric's name, and labels' names and values, with commas between.
func expectValues(t *testing.T, samples model.Vector, wanted map[string][]float64) {
	t.Helper()
	for query, want := range wanted {
		parts := strings.Split(query, ",")
		if got := valuesOf(samples, parts[0], parts[1:]...); !slices.Equal(got, want) {
			t.Errorf("%s = %v, want %v", query, got, want)
		}
	}
}

func TestMetricValues(t *testing.T) {
	r := reportOn(t, scenarioFabric(everyMetric), nil)
	samples := checkedSamples(t, r)
	words, _ := r.Snapshot.Reading(r.Snapshot.Fabric.Node(0xb8cef60300000010).Port(2)).Values.Get(pma.PortXmitData)
	if words < 1000 {
		t.Fatalf("the port sent %d words, fewer than were planted", words)
	}
	expectValues(t, samples, map[string][]float64{
		"simulated":                  {1},
		"status":                     {2},
		"sweep_timestamp_seconds":    {float64(r.Snapshot.Time.Unix())},
		"sweep_duration_seconds":     {r.Snapshot.Duration.Seconds()},
		"ports":                      {112},
		"ports_read":                 {111},
		"cables":                     {56},
		"nodes,type,ca":              {40},
		"findings,severity,critical": {1},
		"findings,severity,unknown":  {1},

		"finding,node,leaf01,port,2,severity,warning,counter,SymbolErrorCounter":                   {1},
		"port_errors_total,node,leaf01,peer,node002 mlx5_0,peer_port,1,counter,SymbolErrorCounter": {77},
		"port_errors_total,node,leaf01,port,3,counter,SymbolErrorCounter":                          {0},
		"port_transmit_bytes_total,node,leaf01,port,2":                                             {4 * float64(words)},
		"port_rate_bytes_per_second,node,leaf02,port,11":                                           {50e9 / 8},
		"port_rate_bytes_per_second,node,leaf02,port,12":                                           {200e9 / 8},

		"port_errors_total,node,node005 mlx5_0,counter,PortRcvErrors": {65535},
		"port_stuck,node,node005 mlx5_0":                              {1, 1},
		"port_transmit_wait_ticks_total,node,node005 mlx5_0":          nil,

		"port_unread,node,node006 mlx5_0,reason,silent": {1},
		"port_errors_total,node,node006 mlx5_0":         nil,
		"port_receive_bytes_total,node,node006 mlx5_0":  nil,

		"port_info,peer,Mellanox Technologies Aggregation Node": nil,
	})
	if got := len(valuesOf(samples, "port_errors_total", "counter", "VL15Dropped")); got != 111 {
		t.Errorf("%d ports have VL15Dropped, want the 111 that were read", got)
	}
}

func TestAlertRules(t *testing.T) {
	t.Parallel()
	pipeThrough(t, "", "promtool", "check", "rules", alertRules)
	pipeThrough(t, "", "promtool", "test", "rules", strings.TrimSuffix(alertRules, "yml")+"test.yml")
}

func TestAlertmanagerExample(t *testing.T) {
	t.Parallel()
	example := testenv.Project("contrib", "prometheus", "alertmanager.yml")
	pipeThrough(t, "", "amtool", "check-config", example)
	for severity, want := range map[string]string{"warning": "ibsweep-slack", "critical": "ibsweep-pagerduty,ibsweep-slack"} {
		got, err := exec.Command(testenv.Program(t, "amtool"), "config", "routes", "test", "--config.file", example, "severity="+severity).Output()
		if err != nil || strings.TrimSpace(string(got)) != want {
			t.Errorf("a %s alert goes to %q, %v; want %s", severity, got, err, want)
		}
	}
}

func TestRulesDashboardAndManualNameRealMetrics(t *testing.T) {
	name := regexp.MustCompile(`ibsweep_\w+`)
	lean := withOptics(reportOn(t, scenarioFabric(everyMetric), nil))
	lean.Series = report.LeanSeries
	_, address := serveReports(t, withStall(lean))
	written := name.FindAllString(fetch(t, address+"metrics")+reportText(t, sweepOfSubnets(t, true), report.Prometheus)+reportText(t, wholeFabricReport(t, ailingTree), report.Prometheus), -1)
	written = slices.Compact(written)
	manual := testenv.Project("docs", "reference", "outputs.md")
	for _, path := range []string{alertRules, dashboard, manual} {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		named := name.FindAllString(string(text), -1)
		for _, metric := range named {
			if !slices.Contains(written, metric) {
				t.Errorf("%s names %s, which is not written", path, metric)
			}
		}
		for _, metric := range written {
			if path == manual && !slices.Contains(named, metric) {
				t.Errorf("%s does not describe %s", path, metric)
			}
		}
	}
}

func askPrometheus(t *testing.T, address, query string) (model.Vector, error) {
	t.Helper()
	response, err := http.PostForm("http://"+address+"/api/v1/query", url.Values{"query": {query}})
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(response.Body)
		return nil, fmt.Errorf("%s: %s", response.Status, text)
	}
	var answer struct{ Data struct{ Result model.Vector } }
	err = json.NewDecoder(response.Body).Decode(&answer)
	return answer.Data.Result, err
}

func TestAlertsAndDashboardInPrometheus(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	save := func(name, text string) string {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	// The host has a second subnet, whose file must not clash with the first.
	save("first.prom", reportText(t, reportOn(t, scenarioFabric(everyMetric), nil), report.Prometheus))
	save("second.prom", reportText(t, reportOn(t, loadedFabric(save("ring.topo", ringTopology(4))), nil), report.Prometheus))
	exporter := testenv.ServeOnLoopback(t, "prometheus-node-exporter", "--collector.disable-defaults", "--collector.textfile", "--collector.textfile.directory="+dir)
	// Another host serves the lean series.
	lean := withOptics(reportOn(t, scenarioFabric(everyMetric), nil))
	lean.Series = report.LeanSeries
	lean.Snapshot.NodeReadings = wholeFabricReport(t, everyMetric).Snapshot.NodeReadings
	_, served := serveReports(t, lean)
	served = strings.Trim(strings.TrimPrefix(served, "http:"), "/")
	config := save("prometheus.yml", fmt.Sprintf(`
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [%q]
scrape_configs:
  - {job_name: node, static_configs: [{targets: [%q]}]}
  - {job_name: ibsweep, static_configs: [{targets: [%q]}]}`, alertRules, exporter, served))
	server := testenv.ServeOnLoopback(t, "prometheus", "--config.file="+config, "--storage.tsdb.path="+filepath.Join(dir, "data"))

	for _, query := range []string{
		`count(ALERTS{alertstate="firing", alertname="IbsweepFault", node="node002 mlx5_0", peer="leaf01", peer_port="2", repair!=""}) == 2`,
		`count(ALERTS{alertstate="firing", alertname="IbsweepIncomplete"}) == 2`,
		`count(ibsweep_status{job="node"}) == 2`,
		`node_textfile_scrape_error == 0`,
	} {
		for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(200 * time.Millisecond) {
			got, err := askPrometheus(t, server, query)
			if len(got) == 1 {
				break
			}
			if time.Now().After(deadline) {
				t.Fatalf("%s: got %v, %v", query, got, err)
			}
		}
	}

	for _, panel := range dashboardPanels(t) {
		for _, instance := range []string{exporter, served} {
			// One sweep gives no increase to show, and only the server has optics and temperatures.
			mayBeEmpty := strings.Contains(panel.Title, "$window") || instance == exporter && strings.Contains(panel.Targets[0].Expr, "k(10, ibsweep_")
			query := strings.ReplaceAll(panel.query("1d"), `instance=~".*"`, fmt.Sprintf("instance=%q", instance))
			if got, err := askPrometheus(t, server, query); err != nil || len(got) == 0 && !mayBeEmpty {
				t.Errorf("panel %q shows %v, %v", panel.Title, got, err)
			}
		}
	}
}

// withStall gives leaf01 port 1 of a Quantum switch at HDR a second in which it was stalled for a quarter.
func withStall(r report.Report) report.Report {
	s := r.Snapshot
	id := target.NewIndex(s.Fabric).Matches(context.Background(), "leaf01")[0].Node.Port(1).ID()
	s.Prior.Meters = sweep.Meters{id: {Time: s.Time.Add(-time.Second), Waited: new(uint64(0))}}
	s.Meters = sweep.Meters{id: {Time: s.Time, Waited: new(uint64(25e9 / 8 / 4))}}
	return r
}

func TestShareOfTimeStalledIsExported(t *testing.T) {
	text := reportText(t, withStall(reportOn(t, scenarioFabric(smallTree), nil)), report.Prometheus)
	got := regexp.MustCompile(`(?m)^ibsweep_port_stalled_ratio\{.*node="leaf01".*\} (.*)$`).FindAllStringSubmatch(text, -1)
	if len(got) != 1 || got[0][1] != "0.25" {
		t.Errorf("got %q", got)
	}
}
