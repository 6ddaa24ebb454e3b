package report_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// ailingTree has findings on a node and on the fabric, with a metric but no reading, and with a value but no counter.
const ailingTree = smallTree + `edits:
  - {match: leaf01, chassis: {temperature: 108, fan_rpm: {3: 0}, dead_supplies: [1]}, adaptive: on}
  - {match: leaf02, chassis: {fan_rpm: {7: 0}}, forward: {16: 255}, adaptive: off}
  - {match: spine01, chassis: {dead_supplies: [0, 1]}}
  - {match: spine02, dead_pma: true}
  - {match: node002, pkeys: ["0x8010", "0x7fff"], violations: {pkey: 65535, qkey: 5}, vls_code: 1}
  - {match: leaf01/2, pkeys: ["0x7fff"]}
  - {match: node003, prefix: "0xfec0000000000000"}
  - {match: node004, pkeys: ["0x8010"]}
  - {match: node009, state: Initialize}
`

// wholeFabricReport reads routes, partitions and chassis. implied are those that were not asked for by name.
func wholeFabricReport(t *testing.T, scenario string, implied ...sweep.Section) (r report.Report) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		s := simtest.New(t, scenario).Sweep(sweep.Options{
			Sections: []sweep.Section{sweep.SectionRoutes, sweep.SectionPartitions, sweep.SectionChassis}, Implied: implied,
		})
		r = report.Report{Snapshot: s, Verdict: health.Judge(s, nil)}
	})
	return r
}

func shownText(t *testing.T, r report.Report, subject string, format report.Format) string {
	t.Helper()
	terms, err := target.NewIndex(r.Snapshot.Fabric).Find(subject)
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	if err := (report.Detail{Snapshot: r.Snapshot, Subjects: terms[0].Matches}).Write(&text, format); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

// expectRows takes rows whose cells have a bar between them.
func expectRows(t *testing.T, text string, rows ...string) {
	t.Helper()
	got := strings.Split(regexp.MustCompile(`(\S)  +`).ReplaceAllString(text, "$1|"), "\n")
	for _, row := range rows {
		if !slices.Contains(got, row) {
			t.Errorf("no row %q in:\n%s", row, text)
		}
	}
}

// withChassis replaces what was read of a switch.
func withChassis(r report.Report, name string, outcome sweep.Outcome, c *mlx.Chassis) {
	for _, n := range r.Snapshot.Fabric.Nodes {
		if n.Name() == name {
			r.Snapshot.NodeReadings[n.GUID] = sweep.NodeReading{Outcomes: sweep.Outcomes{sweep.SectionChassis: outcome}, Chassis: c}
		}
	}
}

func TestShowASwitchsHealth(t *testing.T) {
	r := wholeFabricReport(t, ailingTree)
	expectRows(t, shownText(t, r, "leaf01", report.Table),
		"Chip temperature|108 °C (peak not reported, limit 105 °C)", "Fans|11 of 12 good", "  fan 1|good, 5400 rpm", "  fan 3|too slow, 0 rpm",
		"Power supplies|1 of 2 read good", "  supply 0|reads good, 96 W", "  supply 1|does not read good")
	expectRows(t, shownText(t, r, "spine01", report.Table), "Power supplies|none reads good, as on some healthy switches")

	withChassis(r, "leaf02", sweep.WasRead, &mlx.Chassis{Temperature: &mlx.ChipTemperature{Celsius: 50, Peak: 61}})
	withChassis(r, "leaf03", sweep.Unsupported, nil)
	withChassis(r, "leaf04", sweep.Outcome(sweep.Silent), nil)
	expectRows(t, shownText(t, r, "leaf02", report.Table), "Chip temperature|50 °C (peak 61 °C, limit not reported)", "Fans|not offered")
	expectRows(t, shownText(t, r, "leaf03", report.Table), "Chip temperature|not offered", "Power supplies|not offered")
	expectRows(t, shownText(t, r, "leaf04", report.Table), "Chip temperature|not read: silent", "Fans|not read: silent")
}

func TestShowACablesKeysAndSettings(t *testing.T) {
	r := wholeFabricReport(t, ailingTree)
	expectRows(t, shownText(t, r, "node002", report.Table), "P_Keys|0x8010 0x7fff|0x7fff", "Virtual lanes|1|8",
		"P_Key violations|65535 (stuck)|0", "Q_Key violations|5|0", "M_Key violations|0|0")
	expectRows(t, shownText(t, r, "node003", report.Table), "Subnet prefix|0xfec0000000000000|0xfe80000000000000")
	expectRows(t, shownText(t, r, "node009", report.Table), "P_Keys|not read: not-active|not read: not-active")
	if text := shownText(t, r, "leaf01/5", report.Table); strings.Contains(text, "P_Keys") {
		t.Errorf("a cable between switches is given no keys:\n%s", text)
	}
}

func TestShowInJSON(t *testing.T) {
	r := wholeFabricReport(t, ailingTree)
	withChassis(r, "leaf03", sweep.Unsupported, nil)
	for _, n := range r.Snapshot.Fabric.Nodes {
		if n.Name() == "node004 mlx5_0" {
			r.Snapshot.NodeReadings[n.GUID].Partitions[0].Keys = nil
		}
	}
	for subject, parts := range map[string][]string{
		"node002": {`"pkeys":["0x8010","0x7fff"]`, `"pkeys":["0x7fff"]`, `"virtual_lanes":1`, `"subnet_prefix":"0xfe80000000000000"`, `"violations":{"m_key":0,"p_key":65535,"q_key":5}`},
		"node004": {`"pkeys":[]`},
		"node009": {`"pkeys_unavailable":"not-active"`},
		"leaf01":  {`"temperature":{"celsius":108,"limit":105}`, `{"number":3,"too_slow":true,"rpm":0}`, `{"number":1,"good":false}`},
		"leaf03":  {`"chassis_unavailable":"unsupported"`},
	} {
		text, err := json.Marshal(json.RawMessage(shownText(t, r, subject, report.JSON)))
		for _, part := range parts {
			if err != nil || !strings.Contains(string(text), part) {
				t.Errorf("%s has no %s: %v", subject, part, err)
			}
		}
	}
}

func TestTableSaysWhatRoutesWereChecked(t *testing.T) {
	for edits, want := range map[string]string{
		"[]": "Routes: 240 pairs checked; adaptive routing unknown",
		`[{match: "leaf*", adaptive: on}, {match: "spine*", adaptive: on}]`:      "Routes: 240 pairs checked; adaptive routing on",
		`[{match: "leaf*", adaptive: off}, {match: leaf02, forward: {16: 255}}]`: "Routes: 240 pairs checked, 4 broken; adaptive routing off in 4 switches, unknown in 2",
	} {
		expectRows(t, mailOf(t, wholeFabricReport(t, smallTree+"edits: "+edits)), want)
	}
	if mail := mailOf(t, reportOn(t, scenarioFabric(smallTree), nil)); strings.Contains(mail, "Routes:") {
		t.Errorf("the tables were not read:\n%s", mail)
	}
}

func TestEachPartOfASwitchGetsItsAdvice(t *testing.T) {
	r := wholeFabricReport(t, ailingTree)
	mail := strings.Join(strings.Fields(mailOf(t, r)), " ")
	for _, f := range r.Verdict.Findings {
		if f.At.Port == 0 && !strings.Contains(mail, f.Wording.Action) {
			t.Errorf("%q lacks its advice in:\n%s", f.Message, mailOf(t, r))
		}
	}
}

func TestHottestSwitchesAreTheOnesListed(t *testing.T) {
	scenario := "fattree: {leaves: 12, spines: 1, hosts: 1, uplinks: 1}\nedits:\n"
	for i := 1; i <= 12; i++ {
		scenario += fmt.Sprintf("  - {match: leaf%02d, chassis: {temperature: %d}}\n", i, 105+i)
	}
	mail := mailOf(t, wholeFabricReport(t, scenario))
	if !strings.Contains(mail, "the worst 10 are listed\n  leaf12 has its chip at 117 °C") || strings.Contains(mail, "107 °C") {
		t.Error(mail)
	}
}

func TestCSVHasTheMetricWithoutThePhysicalLayer(t *testing.T) {
	rows := parsedCSV(t, reportText(t, wholeFabricReport(t, ailingTree), report.CSV))
	var got []string
	for _, row := range rows {
		var cells []string
		for _, heading := range []string{"name", "counter", "value", "metric", "reading", "bound"} {
			cells = append(cells, row[slices.Index(rows[0], heading)])
		}
		got = append(got, strings.Join(cells, "|"))
	}
	expectRows(t, strings.Join(got, "\n"), "leaf01|||temperature|108|105", "leaf01|||fan||", "|||subnet_prefix||", "node002 mlx5_0||65535|pkey_violations||")
}

func TestMetricsOfSwitchesAndRoutes(t *testing.T) {
	r := wholeFabricReport(t, smallTree+`edits:
  - {match: leaf01, chassis: {temperature: 108, fan_rpm: {3: 0}, dead_supplies: [1]}, adaptive: on}
  - {match: leaf02, forward: {16: 255}}`, sweep.SectionChassis)
	withChassis(r, "leaf04", sweep.Outcome(sweep.Silent), nil)
	expectValues(t, checkedSamples(t, r), map[string][]float64{
		"chassis_temperature_celsius,node,leaf01":       {108},
		"chassis_temperature_celsius,node,leaf04":       nil,
		"chassis_temperature_limit_celsius,node,leaf01": {105},
		"chassis_fan_good,node,leaf01,fan,3":            {0},
		"chassis_fan_good,node,leaf03,fan,3":            {1},
		"chassis_fan_speed_rpm":                         {0},
		"chassis_supply_good,node,leaf01":               {1, 0},
		"chassis_supply_power_watts,node,leaf01":        {96},

		"routing_pairs":                           {240},
		"routing_pairs_broken":                    {4},
		"routing_adaptive_switches,state,on":      {1},
		"routing_adaptive_switches,state,off":     {0},
		"routing_adaptive_switches,state,unknown": {5},
		"finding,node,leaf01,port,,metric,fan":    {1},
	})

	r.Series = report.LeanSeries
	expectValues(t, checkedSamples(t, r), map[string][]float64{
		"chassis_temperature_celsius,node,leaf03": {55},
		"chassis_fan_good,node,leaf03":            nil,
		"chassis_supply_good,node,leaf03":         nil,
		"chassis_fan_good,node,leaf01,fan,3":      {0},
	})
	r.Series = report.FindingSeries
	expectValues(t, checkedSamples(t, r), map[string][]float64{"chassis_temperature_celsius": nil, "routing_pairs_broken": {4}})
}

func TestPanelShowsASwitchsHealth(t *testing.T) {
	r := wholeFabricReport(t, ailingTree, sweep.SectionChassis)
	withChassis(r, "leaf04", sweep.Unsupported, nil)
	b := openInBrowser(t, r)
	b.enter("#wanted", "leaf01")
	b.expectInPanel("Chip temperature: 108 °C", "Fans: 11 of 12 good", "fan 3: too slow, 0 rpm", "supply 1: does not read good",
		"Check the airflow", "Check the fan modules", "Check the supply's light")
	b.enter("#wanted", "leaf04")
	b.expectInPanel("Fans: not offered")
	b.expect("#summary", `e.textContent.includes("pairs checked")`, "true")

	anchors := b.each("#work .anchor", "e.id")
	if slices.Sort(anchors); len(anchors) < 3 || len(slices.Compact(slices.Clone(anchors))) != len(anchors) {
		t.Errorf("each job needs a link of its own: %q", anchors)
	}
}
