package report_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/survey"
)

// These tests do in a browser what a technician does with the page.

const scrolledTo = "Math.round(e.getBoundingClientRect().top)"

const captionLines = `[...e.childNodes].map(line => line.textContent).join(" | ")`

func pageOfScenario(t *testing.T, scenario string) browserTab {
	t.Helper()
	return openInBrowser(t, reportOn(t, scenarioFabric(scenario), nil))
}

func TestFindingAHostShowsAllItsAdaptersWorstFirst(t *testing.T) {
	scenario := smallTree + "edits:\n  - {match: node006, width: 1x}\n  - {match: node003, counters: {PortRcvErrors: 99}}\n"
	for i := range 8 {
		scenario += fmt.Sprintf("  - {match: node%03d, description: gpu01 mlx5_%d}\n", i+1, i)
	}
	b := pageOfScenario(t, scenario)
	b.enter("#wanted", "gpu01")
	b.expectText("#found", "1 of 1")
	b.expectText("#panel-name", "gpu01")
	b.expect("#ports button", "e.firstChild.textContent", "mlx5_5", "mlx5_2", "mlx5_0", "mlx5_1", "mlx5_3", "mlx5_4", "mlx5_6", "mlx5_7")
	b.expectText("#detail b", "gpu01 mlx5_5 port 1", "leaf02 port 2")
	b.expectInPanel("CRITICAL", "1x", "Job 1")
	b.expect("#detail .cause", "e.textContent", b.each("#job-1 .cause", "e.textContent")...)

	b.click("#ports button:last-child")
	b.expectText("#detail b", "gpu01 mlx5_7 port 1", "leaf02 port 4")
	b.expectText("#detail .status", "healthy")
	b.enter("#wanted", "gpu01:mlx5_1")
	b.expectText("#detail b", "gpu01 mlx5_1 port 1", "leaf01 port 2")
}

func TestFindAndSearchUnderstandNamesAndPorts(t *testing.T) {
	b := pageOfScenario(t, `fattree: {leaves: 4, spines: 2, hosts: 12, uplinks: 8}
edits:
  - {match: leaf04/10, counters: {PortRcvErrors: 99}}
  - {match: leaf04/1, counters: {PortRcvErrors: 110}}
  - {match: spine02/7, counters: {PortRcvErrors: 333}}
  - {match: spine02/3, counters: {PortRcvErrors: 77}}
  - {match: node001, counters: {PortRcvErrors: 55}, description: gpunode0101 mlx5_0}
  - {match: node002, counters: {PortRcvErrors: 66}, description: node0101 mlx5_0, lid: 240}
  - {match: leaf04, description: "MF0;leaf004:MQM8700/U1", lid: 241}
  - {match: node005, description: store1.hall1.example.org mlx5_0}
  - {match: spine02, description: core10}`)
	for text, want := range map[string]string{
		"node0101":                      "node0101 mlx5_0 port 1",
		"gpunode":                       "gpunode0101 mlx5_0 port 1",
		"0x0c42a10300000020":            "node0101 mlx5_0 port 1",
		"0C42:A103:0000:0020":           "node0101 mlx5_0 port 1",
		"leaf004/10":                    "leaf004 port 10",
		" Leaf004  port 10 ":            "leaf004 port 10",
		"leaf004 10":                    "leaf004 port 10",
		"af004/1":                       "leaf004 port 1",
		"MF0;leaf004:MQM8700/U1/10":     "leaf004 port 10",
		"0xb8cef60300000040/10":         "leaf004 port 10",
		"LID 240":                       "node0101 mlx5_0 port 1",
		"lid:0xf0":                      "node0101 mlx5_0 port 1",
		"Lid 241 port 10":               "leaf004 port 10",
		"node0101.hall1.example.org":    "node0101 mlx5_0 port 1",
		"node0101.example.org:mlx5_0/1": "node0101 mlx5_0 port 1",
		"leaf004.example.org/10":        "leaf004 port 10",
		"leaf004[10]":                   "leaf004 port 10",
		`"S-b8cef60300000040"[10]`:      "leaf004 port 10",
		"leaf00[4-9]/10":                "leaf004 port 10",
		"node[0100-0102,0200]":          "node0101 mlx5_0 port 1",
		"absent01,node0101":             "node0101 mlx5_0 port 1",
		"gpu*01":                        "gpunode0101 mlx5_0 port 1",
		"core10 port 3":                 "core10 port 3",
	} {
		b.enter("#wanted", text)
		b.expectText("#found", "1 of 1")
		b.expectText("#detail .end:nth-child(2) b", want)
		b.enter("#search", text)
		b.expectText("tbody td:nth-child(3)", want)
	}

	// The far end names a cable too, and other words narrow the search.
	b.enter("#search", "node046/1")
	b.expectText("tbody td:nth-child(3)", "leaf004 port 10")
	b.enter("#search", "warning b8cef60300000040 port 1 rcv")
	b.expectText("tbody td:nth-child(3)", "leaf004 port 1")
	b.enter("#search", "leaf004[1-9],core10/7 warning")
	b.expectText("tbody td:nth-child(3)", "core10 port 7", "leaf004 port 1")

	for text, want := range map[string]string{
		"node[010-019]": "1 of 10", "node003 node004": "1 of 2", "leaf004/[1-3]": "1 of 3", "store1": "1 of 1", "node[00001-19999],node003": "1 of 1",
	} {
		b.enter("#wanted", text)
		b.expectText("#found", want)
	}
	for _, text := range []string{"leaf004/99", "LID 999", "store1.hall2.example.org", "node[9-1]", "node[1-99999999999]", "node[", `(\`} {
		b.enter("#wanted", "node003")
		b.enter("#wanted", text)
		b.expectText("#found, #panel, #chosen *", "No match")
	}
}

func TestRacksLabelsAndSerialsAreShownAndFound(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"fabric.yaml": smallTree + `edits:
  - {match: leaf02/5, width: 1x, phy: {cable: transceiver, part: MMA4Z00, serial: MT2301X}}
  - {match: leaf03/5, phy: {cable: transceiver, serial: MT2302X}}
  - {match: node001, counters: {PortRcvErrors: 99}}`,
		"plan.csv": `Cable Label,Source Device,Source Port,Source Rack,Source U,Dest Device,Dest Port,Dest Rack,Dest U
<b id=x>C2120,leaf02,5,N1,32,spine01,3,S1,17
C2121,leaf03,5,N12,32,spine01,5,S1,17`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	surveyor := survey.New(survey.Options{Access: survey.Access{Sim: filepath.Join(dir, "fabric.yaml")}})
	defer surveyor.Close()
	result, err := surveyor.Sweep(t.Context(), survey.SweepOptions{Comparison: survey.Comparison{Expect: []string{filepath.Join(dir, "plan.csv")}}})
	if err != nil {
		t.Fatal(err)
	}
	b := openInBrowser(t, report.Report{Snapshot: result.Snapshot, Verdict: result.Verdict})
	first := result.Verdict.Findings[0]
	b.expectText("#job-1 .where, #job-1 .modules", first.Where(), first.Modules())
	for _, text := range []string{"mt2301x", "serial:MT2301X", "2301", "c2120", "rack N1", "rack:S1"} {
		b.enter("#search", text)
		b.expectText("tbody td:nth-child(1)", "1")
	}
	b.enter("#search", "rack N12")
	b.expectText("#matches", "No finding matches")

	// A healthy cable is found too.
	for text, want := range map[string]string{"MT2302X": "leaf03", "C2121": "leaf03", "rack:N12": "leaf03", "n1": "leaf02", "<b id=x>C2120": "leaf02"} {
		b.enter("#wanted", text)
		b.expectText("#found, #panel-name", "1 of 1", want)
	}
	b.enter("#wanted", "<b id=x>C2120")
	b.expectInPanel("rack N1 · cable <b id=x>C2120")
	b.expect("#x", "e.outerHTML")
}

func TestEverySwitchOfACrowdedMapCanBeClicked(t *testing.T) {
	b := pageOfScenario(t, `fattree: {leaves: 200, spines: 60, hosts: 2, uplinks: 7}
edits:
  - {match: "leaf[02,11,61,75,102,140,188]/[4-5]", width: 1x}
  - {match: "leaf[11,12,71,72,131,132,133]/1", counters: {PortRcvErrors: 99}}
  - {match: "leaf[13,73,74]", dead_pma: true}
  - {match: "node[300-340]", counters: {PortRcvErrors: 99}}`)
	for selector, least := range map[string]int{"#map .tile.switch": 260, "#map .badge": 20} {
		got := b.each(selector, uncovered)
		if len(got) < least || slices.Contains(got, "false") {
			t.Errorf("of %d %s, %d are covered", len(got), selector, strings.Count(fmt.Sprint(got), "false"))
		}
	}
	b.click("#node-0")
	b.expectText("#panel-name", "leaf01")
	b.expect("#map .range", captionLines, "leaf01–200 | 200 switches, 400 hosts", "spine01–60 | 60 switches")
}

func TestWhatWasNotRead(t *testing.T) {
	b := pageOfScenario(t, `fattree: {leaves: 12, spines: 2, hosts: 4, uplinks: 2}
edits:
  - {match: leaf02, dead_pma: true}
  - {match: "node[009,010,013,014,017,018,021,022,025,026,029,030,033,034,037,038,041,042,045,046]", dead_pma: true}`)
	b.expect("#map .tile.switch.unread", `e.querySelector("title").textContent`, "leaf02")

	b.enter("#wanted", "node006")
	b.expectText("#ports .unknown", "1")
	b.expectText("#detail .status", "unknown")
	b.expectInPanel("leaf02 does not answer", "not read: silent")
	b.click(`#detail a[href^="#job-"]`)
	b.expectText("#work li:target p a", "leaf02")
}

func TestPanelShowsTheCounterOfAnFECFinding(t *testing.T) {
	r := reportOn(t, scenarioFabric(smallTree+"edits: [{match: leaf01/5, counters: {FECUncorrectableBlocks: 5200}}]"), nil)
	r.Verdict = health.Judge(r.Snapshot, simtest.Thresholds(t, "counters: {FECUncorrectableBlocks: {total: {warn: 10}}}"))
	b := openInBrowser(t, r)
	b.expectText("tbody td:nth-child(5)", "fec")
	b.click(`tbody a[href="#fabric"]`)
	b.expect("#detail .end", `e.lastChild.textContent.split("\n")[0]`, "FECUncorrectableBlocks 5200", "no errors counted")
}

func TestWorstFaultIsInViewOnAPhone(t *testing.T) {
	address := savePage(t, reportOn(t, loadedFabric("demo"), nil))
	b := openAddress(t, address, 390, 740)
	b.expect("html", "e.scrollWidth <= innerWidth", "true")
	b.expect(`.badge[data-job="1"]`, uncovered, "true")
	for _, way := range []string{`.badge[data-job="1"]`, `tbody a[href="#fabric"]`, `#job-1 p a`} {
		b.click(way)
		b.expect(`.badge[data-job="1"]`, uncovered, "true")
		b.expect(".port[aria-pressed=true].critical", `e.textContent + " " + `+uncovered, "20 true")
		b.expect("#detail .critical .status", uncovered, "true")
		b.expect("#panel-facts", `[e.textContent.match(/0x\w{16}/).length, e.scrollWidth <= e.clientWidth, `+uncovered+`]`, "1,true,true")
		b.click("#panel-close")
		b.run(`all(".scroll, #ports").forEach(box => box.scrollLeft = 0)`)
	}
}

func TestLeavesWithOneFactoryNameAreToldApart(t *testing.T) {
	b := pageOfScenario(t, `fattree: {leaves: 79, spines: 2, hosts: 1, uplinks: 2}
edits:
  - {match: "leaf*/2", counters: {PortRcvErrors: 99}}
  - {match: "leaf*", description: "Infiniscale-IV Mellanox Technologies"}`)
	for selector, text := range map[string]string{
		"#map .tile.switch text:first-of-type": "e.textContent",
		"#map .tile.switch":                    `e.querySelector("title").textContent`,
		"tbody td:nth-child(3)":                "e.textContent",
		"#work li p:first-of-type a":           "e.textContent",
	} {
		names := b.each(selector, text)
		slices.Sort(names)
		if len(names) < 79 || len(slices.Compact(slices.Clone(names))) != len(names) {
			t.Errorf("%s: %q", selector, names)
		}
	}
	b.enter("#wanted", "Infiniscale-IV Mellanox Technologies (000020)")
	b.expectText("#panel-name", "Infiniscale-IV Mellanox Technologies (000020)")
}

func manyJobs(t *testing.T) report.Report {
	t.Helper()
	return reportOn(t, scenarioFabric(`fattree: {leaves: 12, spines: 2, hosts: 10, uplinks: 2}
edits: [{match: "node*", counters: {PortRcvErrors: 99}}]`), nil)
}

func TestBackReturnsToTheRow(t *testing.T) {
	b := openInBrowser(t, manyJobs(t))
	const row = "tbody tr:nth-child(60)"
	b.each(row, `e.scrollIntoView({block: "center"})`)
	before := b.each(row, scrolledTo)
	b.click(row + ` a[href="#fabric"]`)
	b.expect(row, uncovered, "false")
	b.click("#detail .end:last-child a") // looking around is no further step

	b.run("history.back()")
	b.await(row, scrolledTo, before...)
	b.expectText("#panel-name")
	b.expect(row, "e.contains(document.activeElement)", "true")
	b.run("history.forward()")
	b.await("#panel-name", "e.textContent", "leaf06")
}

func TestTicksAndLinksOutliveThePage(t *testing.T) {
	r := manyJobs(t)
	address := savePage(t, r)
	b := openAddress(t, address+"#job-117", 1280, 900)
	b.await("#job-117", uncovered, "true")
	b.click("#job-117 input")
	b.click("#job-2 input")
	b.do(chromedp.Reload())
	b.expect("#work li:has(:checked)", "e.id", "job-2", "job-117")

	// A job's own link names its cable, and so holds in a report where its number differs.
	link := b.each("#job-117 .anchor", "e.hash")[0]
	r.Verdict.Findings = r.Verdict.Findings[3:]
	r.Snapshot.Time = r.Snapshot.Time.AddDate(0, 0, 1)
	b = openAddress(t, savePage(t, r)+link, 1280, 900)
	b.await("#job-114", uncovered, "true")
	b.expectText("#job-114 p:first-of-type a", "node117 mlx5_0 port 1")
	b.expect("#work li:has(:checked)", "e.id") // a fault that is still there the next day is not done
}

func TestLabelsAndPlanesInThePanel(t *testing.T) {
	b := pageOfScenario(t, `fattree: {leaves: 2, spines: 1, hosts: 60, uplinks: 4, speed: NDR}
edits: [{match: "leaf*", device: 0xd2f2}, {match: leaf01/35, counters: {PortRcvErrors: 99}}]`)
	b.expectText("tbody td:nth-child(3)", "leaf01 port 35 (1/18/1)")
	for _, text := range []string{"leaf01/1/18/1", "leaf01 port 35 (1/18/1)"} {
		b.enter("#wanted", text)
		b.expectText("#detail b", "leaf01 port 35 (1/18/1)", "node035 mlx5_0 port 1")
		b.expectText(".port[aria-pressed=true] small", "18/1")
	}

	b = pageOfScenario(t, `fattree: {leaves: 2, spines: 1, hosts: 8, uplinks: 2, planes: 4}
edits: [{match: node003/3, counters: {PortRcvErrors: 99}}]`)
	b.expectText("#map .row", "Spines", "Leaves", "Hosts")
	b.enter("#wanted", "node003")
	b.expect("#ports button", "e.dataset.port", "3", "1", "2", "4")
	b.expectInPanel("leaf01/U3 port 3", "plane 3, one of 4", "PortRcvErrors 99")
	b.click(`#ports [data-port="1"]`)
	b.expectText("#detail .status", "warning") // the same cable, so not healthy
}
