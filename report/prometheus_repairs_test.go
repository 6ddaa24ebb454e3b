package report_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep/health"
)

func TestTwoBadCablesAreTwoRepairs(t *testing.T) {
	r := reportOn(t, scenarioFabric(smallTree+`edits:
  - {match: leaf01/2, description: "MF0;leaf01:MQM8700/U1", counters: {SymbolErrorCounter: 77}}
  - {match: node002, counters: {LinkErrorRecoveryCounter: 20}}
  - {match: leaf02/5, width: 1x, counters: {SymbolErrorCounter: 77}}`), nil)
	r.Series = report.FindingSeries
	expectValues(t, checkedSamples(t, r), map[string][]float64{
		"finding": {1, 1, 1, 1},
		"repair":  {2, 2},
		"repair,repair,0xb8cef60300000020/5,severity,critical,node,leaf02,peer,spine01": {2},
		"repair,severity,warning,node,node002 mlx5_0,peer,MF0;leaf01:MQM8700/U1":        {2},
		"repair_info,subject,leaf01 port 2 to node002 mlx5_0 port 1":                    {1},
	})
}

// repairSeries returns the samples of ibsweep_repair for findings, without their values.
func repairSeries(t *testing.T, r report.Report, findings ...health.Finding) (series []string) {
	t.Helper()
	r.Verdict.Findings = findings
	for _, s := range checkedSamples(t, r) {
		if strings.HasPrefix(s.Metric.String(), "ibsweep_repair{") {
			series = append(series, s.Metric.String())
		}
	}
	return series
}

func TestARepairKeepsItsLabels(t *testing.T) {
	r := reportOn(t, scenarioFabric(smallTree), nil)
	low, high := health.End{GUID: 1, Name: "leaf01", Port: 3}, health.End{GUID: 2, Name: "spine01", Port: 7}
	first := health.Finding{Severity: health.Warning, Check: "counter", Reason: "symbol-errors", At: low, Peer: high, Cause: "Dirt.", Action: "Reseat it."}
	far := health.Finding{Severity: health.Warning, Check: "module", Reason: "low-light", At: high, Peer: low, Cause: "-11 dBm.", Action: "Replace it."}
	want := repairSeries(t, r, first)
	if len(want) != 1 {
		t.Fatalf("one finding gives %q", want)
	}
	for name, findings := range map[string][]health.Finding{
		"another fault at the far end": {far},
		"a worse one at the far end":   {far, first},
		"one that knows a single end":  {{Severity: health.Warning, Check: "state", At: high}, first},
		"an end that was not read":     {{Severity: health.Unknown, Check: "unread", At: high, Peer: low}, first},
	} {
		if got := repairSeries(t, r, findings...); !slices.Equal(got, want) {
			t.Errorf("%s gives %q, want %q", name, got, want)
		}
	}
}

func TestRepairsThatAreNoCable(t *testing.T) {
	r := reportOn(t, scenarioFabric(smallTree), nil)
	leaf := health.End{GUID: 1, Name: "leaf01"}
	r.Verdict.Findings = []health.Finding{
		{Severity: health.Critical, Reason: "no-manager", Subnet: "a"},
		{Severity: health.Critical, Reason: "no-manager", Subnet: "b"},
		{Severity: health.Critical, Reason: "plan-unusable", Cause: "The worst."},
		{Severity: health.Unknown, Reason: "no-answer", At: health.End{GUID: 2, Name: "leaf02"}},
		{Severity: health.Warning, Reason: "plan-unusable", Cause: "Another."},
		{Severity: health.Warning, Reason: "name-not-found", At: health.End{Name: "gpu1"}},
		{Severity: health.Warning, Reason: "name-not-found", At: health.End{Name: "gpu2"}},
		{Severity: health.Warning, Reason: "fan-failed", At: leaf, Remedy: health.Remedy{Part: health.PartFan}},
		{Severity: health.Warning, Reason: "supply-not-good", At: leaf, Remedy: health.Remedy{Part: health.PartSupply}},
		{Severity: health.Info, Reason: "chip-too-hot", At: leaf, Silenced: "until Monday"},
	}
	expectValues(t, checkedSamples(t, r), map[string][]float64{
		"repair":                                            {1, 1, 2, 1, 1, 1, 1},
		"repair,repair,no-manager/b":                        {1},
		"repair,repair,name-not-found/gpu2":                 {1},
		"repair,repair,0x0000000000000001/fan":              {1},
		"repair,repair,plan-unusable,severity,critical":     {2},
		"repair_info,repair,plan-unusable,cause,The worst.": {1},
	})
}
