//go:build unix

package cli_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ibsweep/ibsweep/internal/testenv"
)

// An inbox stands in for a webhook, Slack and PagerDuty, and keeps what each path was sent.
type inbox struct {
	mu     sync.Mutex
	bodies map[string][]string
}

func (in *inbox) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body) // What is cut short fails to decode.
	in.mu.Lock()
	defer in.mu.Unlock()
	in.bodies[r.URL.Path] = append(in.bodies[r.URL.Path], string(body))
	fmt.Fprint(w, "ok")
}

// await decodes the first message to path that holds text.
func (in *inbox) await(t *testing.T, path, text string, message any) {
	t.Helper()
	var bodies []string
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		in.mu.Lock()
		bodies = in.bodies[path]
		in.mu.Unlock()
		for _, body := range bodies {
			if strings.Contains(body, text) {
				if err := json.Unmarshal([]byte(body), message); err != nil {
					t.Fatal(err)
				}
				return
			}
		}
	}
	t.Fatalf("%s got nothing with %q, only %q", path, text, bodies)
}

// startAlertmanager runs the shipped example, with a webhook beside Slack and every address at url.
func startAlertmanager(t *testing.T, url string) string {
	t.Helper()
	dir := t.TempDir()
	example, err := os.ReadFile(testenv.Project("contrib", "prometheus", "alertmanager.yml"))
	if err != nil {
		t.Fatal(err)
	}
	saveFile(t, filepath.Join(dir, "slack-webhook-url"), url+"/slack")
	saveFile(t, filepath.Join(dir, "pagerduty-routing-key"), "key")
	config := fmt.Sprintf("global: {pagerduty_url: %s/pagerduty}\n", url) + strings.NewReplacer(
		"/etc/prometheus", dir,
		"\nroute:\n", "\nroute:\n  group_wait: 0s\n",
		"    slack_configs:\n", fmt.Sprintf("    webhook_configs: [{url: %s/webhook}]\n    slack_configs:\n", url),
	).Replace(string(example))
	return testenv.ServeOnLoopback(t, "prometheus-alertmanager",
		"--config.file="+saveFile(t, filepath.Join(dir, "alertmanager.yml"), config), "--storage.path="+dir, "--cluster.listen-address=")
}

// startPrometheus runs the shipped rules.
func startPrometheus(t *testing.T, target, alertmanager string) {
	t.Helper()
	dir := t.TempDir()
	config := saveFile(t, filepath.Join(dir, "prometheus.yml"), fmt.Sprintf(`
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [%q]
scrape_configs: [{job_name: ibsweep, static_configs: [{targets: [%q]}]}]
alerting: {alertmanagers: [{static_configs: [{targets: [%q]}]}]}`, testenv.Project("contrib", "prometheus", "ibsweep.rules.yml"), target, alertmanager))
	// An alert that fires before Prometheus has found Alertmanager must soon be sent again.
	testenv.ServeOnLoopback(t, "prometheus", "--config.file="+config, "--storage.tsdb.path="+filepath.Join(dir, "data"), "--rules.alert.resend-delay=1s")
}

func TestABadCableIsOneAlert(t *testing.T) {
	dir := t.TempDir()
	// The bad cable has three findings, at both ends, and a label that Slack would act on. Another is silenced.
	s := startServe(t, "--sim", saveFile(t, filepath.Join(dir, "fabric.yaml"), `
fattree: {leaves: 1, hosts: 3}
edits:
  - {match: leaf01, description: "MF0;leaf01:MQM8700/U1"}
  - {match: leaf01/2, width: 1x, counters: {SymbolErrorCounter: 77}}
  - {match: node002, description: "node002 <!here>", counters: {PortRcvErrors: 50}}
  - {match: leaf01/3, width: 1x}`),
		"--thresholds", saveFile(t, filepath.Join(dir, "limits.yaml"), "silences: [{match: leaf01/3, until: 2999-01-01, reason: on order}]"),
		"--expect", saveFile(t, filepath.Join(dir, "plan.csv"), `Label,Source Device,Source Port,Dest Device,Dest Port
C1,node001,1,leaf01,1
<!channel> & {{ 2 }},node002,1,leaf01,2
C3,node003,1,leaf01,3
`))
	in := &inbox{bodies: map[string][]string{}}
	receiver := httptest.NewServer(in)
	defer receiver.Close()
	alertmanager := startAlertmanager(t, receiver.URL)
	startPrometheus(t, s.address, alertmanager)

	type alert struct{ Labels, Annotations map[string]string }
	var webhook struct{ Alerts []alert }
	in.await(t, "/webhook", "IbsweepFault", &webhook)

	// A rule's alerts arrive together, so by now Alertmanager has all that there are.
	response, err := http.Get("http://" + alertmanager + "/api/v2/alerts?filter=alertname%3DIbsweepFault")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	var all []alert
	if err := json.NewDecoder(response.Body).Decode(&all); err != nil || len(all) != 1 || len(webhook.Alerts) != 1 {
		t.Fatalf("want one alert; the webhook got %v, and Alertmanager has %v, %v", webhook.Alerts, all, err)
	}

	var slack struct {
		Attachments [1]struct{ Title, Fallback, Text string }
	}
	in.await(t, "/slack", "node002", &slack)
	var pagerDuty struct {
		Payload struct {
			Summary, Severity string
			Details           struct{ Firing string } `json:"custom_details"`
		}
	}
	in.await(t, "/pagerduty", "node002", &pagerDuty)

	const advice = `\nModules: .* serial \w+\nCause: Lanes failed to train.*\nDo: Reseat both ends.* ibsweep show node002/1`
	const summary = `node002 <!here> port 1 to leaf01 port 2: untrained-lanes, symbol-errors, corrupt-packets$`
	const description = `Where: cable <!channel> & \{\{ 2 \}\}` + advice
	escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace
	got, message := webhook.Alerts[0], slack.Attachments[0]
	for _, c := range []struct{ what, got, want string }{
		{"the severity", got.Labels["severity"], "^critical$"},
		{"the summary", got.Annotations["summary"], "^" + summary},
		{"the description", got.Annotations["description"], "^" + description + "$"},
		{"Slack's title", message.Title, "^CRITICAL: " + escape(summary)},
		{"Slack's fallback", message.Fallback, "^CRITICAL: " + escape(summary)},
		{"Slack's text", message.Text, "^" + escape(description) + "$"},
		{"PagerDuty's severity", pagerDuty.Payload.Severity, "^critical$"},
		{"PagerDuty's summary", pagerDuty.Payload.Summary, "^" + summary},
		{"PagerDuty's details", pagerDuty.Payload.Details.Firing, description},
	} {
		if !regexp.MustCompile(c.want).MatchString(c.got) {
			t.Errorf("%s is %q, want a match of %q", c.what, c.got, c.want)
		}
	}
}
