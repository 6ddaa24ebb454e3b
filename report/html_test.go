package report_test

import (
	"fmt"
	"html"
	"image"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ibsweep/ibsweep/internal/testenv"
	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/survey"
)

// meshTopology returns the text of switches sw00... with so many hosts each,
// and a cable for each pair.
func meshTopology(hosts []int, pairs [][2]int) string {
	ports := make([][]string, len(hosts))
	var text strings.Builder
	for _, pair := range pairs {
		a, b := pair[0], pair[1]
		ports[a] = append(ports[a], "")
		at := len(ports[a])
		ports[b] = append(ports[b], fmt.Sprintf(`"S-%016x"[%d]`, 0x1000+a, at))
		ports[a][at-1] = fmt.Sprintf(`"S-%016x"[%d]`, 0x1000+b, len(ports[b]))
	}
	for i := range hosts {
		for h := range hosts[i] {
			guid := 0x200000 + i<<8 + h<<2
			ports[i] = append(ports[i], fmt.Sprintf(`"H-%016x"[1]`, guid))
			fmt.Fprintf(&text, "Ca 1 \"H-%016x\" # \"n%02d-%d\"\n[1] \"S-%016x\"[%d] # 4xEDR\n\n", guid, i, h, 0x1000+i, len(ports[i]))
		}
		fmt.Fprintf(&text, "Switch %d \"S-%016x\" # \"sw%02d\"\n", len(ports[i])+1, 0x1000+i, i)
		for k, peer := range ports[i] {
			fmt.Fprintf(&text, "[%d] %s # 4xEDR\n", k+1, peer)
		}
		text.WriteString("\n")
	}
	return text.String()
}

func ringTopology(switches int) string {
	var pairs [][2]int
	for i := range switches {
		pairs = append(pairs, [2]int{i, (i + 1) % switches})
	}
	return meshTopology(slices.Repeat([]int{4}, switches), pairs)
}

func topologyFile(t *testing.T, topology string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "fabric.topo")
	if err := os.WriteFile(path, []byte(topology), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func pageOfTopology(t *testing.T, topology, edits string) string {
	t.Helper()
	return reportText(t, reportOn(t, scenarioFabric(fmt.Sprintf("topology: %q\nedits: [%s]", topologyFile(t, topology), edits)), nil), report.HTML)
}

type drawnTile struct {
	name    string
	classes []string
	box     image.Rectangle
}

var (
	tilePattern  = regexp.MustCompile(`class="tile ([^"]*)" role[^>]*><title>([^<]*)</title><rect x="(-?\d+)" y="(-?\d+)" width="(\d+)" height="(\d+)"`)
	viewPattern  = regexp.MustCompile(`id="map" viewBox="(\d+) (-?\d+) (\d+) (\d+)"`)
	badgePattern = regexp.MustCompile(`class="badge [^\n]*?<use [^>]* x="(-?\d+)" y="(-?\d+)"`)
)

func boxFrom(texts ...string) image.Rectangle {
	var n [4]int
	for i, text := range texts {
		n[i], _ = strconv.Atoi(text)
	}
	return image.Rect(n[0], n[1], n[0]+n[2], n[1]+n[3])
}

// legibleTiles returns the map's tiles, once it is sure that none hides another
// and that they and the badges are in view.
func legibleTiles(t *testing.T, page string) (tiles []drawnTile) {
	t.Helper()
	view := boxFrom(viewPattern.FindStringSubmatch(page)[1:]...)
	for _, found := range tilePattern.FindAllStringSubmatch(page, -1) {
		tile := drawnTile{html.UnescapeString(found[2]), strings.Fields(found[1]), boxFrom(found[3:]...)}
		if !tile.box.In(view) || tile.box.Dx() < 10 || slices.ContainsFunc(tiles, func(other drawnTile) bool { return other.box.Overlaps(tile.box) }) {
			t.Errorf("%v is tiny, outside %v, or on another tile", tile, view)
		}
		tiles = append(tiles, tile)
	}
	for _, found := range badgePattern.FindAllStringSubmatch(page, -1) {
		if at := boxFrom(found[1:]...).Min; !at.In(view.Inset(10)) {
			t.Errorf("a badge at %v is outside %v", at, view)
		}
	}
	return tiles
}

// rowsOfTiles returns the names in each row from the top, with a bar between rows.
func rowsOfTiles(tiles []drawnTile) string {
	byHeight := map[int][]string{}
	for _, tile := range tiles {
		byHeight[tile.box.Min.Y] = append(byHeight[tile.box.Min.Y], tile.name)
	}
	var rows []string
	for _, y := range slices.Sorted(maps.Keys(byHeight)) {
		rows = append(rows, strings.Join(byHeight[y], " "))
	}
	return strings.Join(rows, " | ")
}

func TestMapRows(t *testing.T) {
	twoSpines := [][2]int{{0, 2}, {0, 3}, {0, 4}, {1, 2}, {1, 3}, {1, 4}}
	const backToBack = "Ca 1 \"H-0000000000000010\" # \"a\"\n[1] \"H-0000000000000020\"[1] # 4xEDR\n\nCa 1 \"H-0000000000000020\" # \"b\"\n[1] \"H-0000000000000010\"[1] # 4xEDR\n"
	for name, c := range map[string]struct{ topology, edits, want string }{
		"tree":              {meshTopology([]int{0, 0, 8, 8, 8}, twoSpines), "", "sw00 sw01 | sw02 sw03 sw04"},
		"faulty host":       {meshTopology([]int{0, 0, 8, 8, 8}, twoSpines), "{match: n03-2, width: 1x}", "sw00 sw01 | sw02 sw03 sw04 | n03-2"},
		"host on a spine":   {meshTopology([]int{1, 0, 8, 8, 8}, twoSpines), "", "sw00 sw01 | sw02 sw03 sw04"},
		"leaf without host": {meshTopology([]int{0, 0, 8, 0, 8}, twoSpines), "", "sw00 sw01 | sw02 sw03 sw04"},
		"core": {
			meshTopology([]int{0, 0, 0, 8, 8}, [][2]int{{0, 1}, {0, 2}, {1, 3}, {2, 4}}), "", "sw00 | sw01 sw02 | sw03 sw04",
		},
		"ring":         {ringTopology(6), "", "sw00 | sw01 sw05 | sw02 sw04 | sw03"},
		"one switch":   {meshTopology([]int{2}, nil), "", "sw00 | n00-0 n00-1"},
		"back to back": {backToBack, "{match: a, width: 1x}", "a b"},
		"lone adapter": {"Ca 1 \"H-0000000000000010\" # \"a\"\n", "", "a"},
	} {
		if got := rowsOfTiles(legibleTiles(t, pageOfTopology(t, c.topology, c.edits))); got != c.want {
			t.Errorf("%s: rows are %q, want %q", name, got, c.want)
		}
	}
}

func TestMapOfAnyGraphShowsEachSwitch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 40 {
		hosts := make([]int, 1+random.IntN(1<<random.IntN(8)))
		var pairs [][2]int
		for i := range hosts {
			if hosts[i] = random.IntN(2) * random.IntN(9); i > 0 {
				pairs = append(pairs, [2]int{i, random.IntN(i)})
			}
		}
		for range random.IntN(2 * len(hosts)) { // loops and parallel cables too
			pairs = append(pairs, [2]int{random.IntN(len(hosts)), random.IntN(len(hosts))})
		}
		edit := fmt.Sprintf("{match: sw%02d, width: 1x}", random.IntN(len(hosts)))
		tiles := legibleTiles(t, pageOfTopology(t, meshTopology(hosts, pairs), edit))
		if tiles = slices.DeleteFunc(tiles, func(tile drawnTile) bool { return tile.classes[0] != "switch" }); len(tiles) != len(hosts) {
			t.Errorf("%d of %d switches are shown", len(tiles), len(hosts))
		}
	}
}

func TestMapShowsWhatIsUnreadOrMissing(t *testing.T) {
	f := scenarioFabric(smallTree + `edits:
  - {match: leaf02, dead_pma: true}
  - {match: leaf03, dead_sma: true}
  - {match: leaf04/5, unplug: true}
  - {match: node002, unplug: true}
  - {match: spine02, guid: 0xabc0}`)
	page := reportText(t, reportOn(t, f, reportOn(t, scenarioFabric(smallTree), nil).Snapshot.Fabric), report.HTML)
	var got []string
	for _, tile := range legibleTiles(t, page) {
		got = append(got, tile.name+": "+strings.Join(tile.classes[1:], " "))
	}
	// The spine with a new GUID was replaced, and is not missing.
	want := []string{
		"leaf01: read ok", "leaf02: unread unknown", "leaf03: absent unknown", "leaf04: read ok",
		"node002 mlx5_0: absent critical", "spine01: read ok", "spine02: read ok",
	}
	if !slices.Equal(got, want) {
		t.Errorf("tiles are\n%q, want\n%q", got, want)
	}
	drawing, _, _ := strings.Cut(page, `class="legend"`)
	if n := strings.Count(drawing, `class="cross" href="#cross" x=`); n != 2 {
		t.Errorf("%d cables are crossed out, want 2", n)
	}
}

func TestPageOfRealFabrics(t *testing.T) {
	t.Parallel()
	for name, rows := range map[string][]string{
		"hdr-selene-compute.topo.gz":      {"Core 140", "Spines 322", "Leaves 204"},
		"hdr-directors-putty-log.topo.gz": {"Core 80", "Spines 160", "Leaves 160"},
		"qdr-janus.topo.gz":               {"Core 54", "Spines 81", "Leaves 79"},
		"qdr-ddr-voltaire.topo":           {"Spines 4", "Leaves 7"},
		"edr-loopback-cables.topo":        {"Switches 2"},
	} {
		page := reportText(t, reportOn(t, loadedFabric(testenv.Shared(t, "corpus", "topologies", name)), nil), report.HTML)
		legibleTiles(t, page)
		var got []string
		for _, found := range regexp.MustCompile(`class="row"[^>]*>([^<]*)</text><[^>]*>(\d+) switch`).FindAllStringSubmatch(page, -1) {
			got = append(got, found[1]+" "+found[2])
		}
		if !slices.Equal(got, rows) || len(page) > 5e6 {
			t.Errorf("%s has rows %q in %d bytes; want %q in under 5 MB", name, got, len(page), rows)
		}
	}
}

func TestPageGrowsLinearly(t *testing.T) {
	size := func(leaves int) int {
		scenario := fmt.Sprintf("fattree: {leaves: %d, spines: 8, hosts: 16, uplinks: 4}\nedits: [{match: 'leaf*', counters: {PortRcvErrors: 99}}]", leaves)
		return len(reportText(t, reportOn(t, scenarioFabric(scenario), nil), report.HTML))
	}
	if small, large := size(16), size(64); large > 4*small {
		t.Errorf("four times the fabric and the findings take %d bytes, against %d", large, small)
	}
}

func TestFramesGiveARangeOfNames(t *testing.T) {
	const tree = "fattree: {leaves: 12, spines: 2, hosts: 1, uplinks: 2}\n"
	for edits, want := range map[string]string{
		"":                                        "leaf01–12: 12 switches, 12 hosts",
		"{match: leaf12, description: rack9-ib}":  "leaf01–rack9-ib: 12 switches, 12 hosts",
		"{match: leaf01, description: leaf100}":   "leaf02–100: 12 switches, 12 hosts",
		"{match: spine01, description: leaf05b}":  "leaf01…12: 12 switches, 12 hosts",
		"{match: 'leaf*', description: Quantum2}": "Quantum2 (000010–0000c0): 12 switches, 12 hosts",
	} {
		page := reportText(t, reportOn(t, scenarioFabric(tree+"edits: ["+edits+"]"), nil), report.HTML)
		if got := regexp.MustCompile(`class="frame"><title>([^<]*)`).FindStringSubmatch(page)[1]; got != want {
			t.Errorf("with %q the leaves' frame says %q, want %q", edits, got, want)
		}
	}
}

// sweepOfSubnets sweeps a host's two subnets, of which the second has a narrow link.
func sweepOfSubnets(t *testing.T, all bool) report.Report {
	t.Helper()
	path := filepath.Join(t.TempDir(), "fabric.yaml")
	scenario := "fattree: {leaves: 2, spines: 1, hosts: 6, uplinks: 1, subnets: 2}\nhost: node001\nedits: [{match: b-leaf02/3, width: 1x}]"
	if err := os.WriteFile(path, []byte(scenario), 0o644); err != nil {
		t.Fatal(err)
	}
	surveyor := survey.New(survey.Options{Access: survey.Access{Sim: path}})
	defer surveyor.Close()
	result, err := surveyor.Sweep(t.Context(), survey.SweepOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if !all { // as with --ca, which a simulator does not take
		first := result.Snapshot.Subnets[0]
		first.Unswept = []string{result.Snapshot.Subnets[1].Source}
		return report.Report{Snapshot: first, Verdict: health.Judge(first, nil)}
	}
	return report.Report{Snapshot: result.Snapshot, Verdict: result.Verdict}
}

func TestPageOfSeveralSubnets(t *testing.T) {
	page := reportText(t, sweepOfSubnets(t, true), report.HTML)
	if got, want := rowsOfTiles(legibleTiles(t, page)), "spine01 | leaf01 leaf02 | b-spine01 | b-leaf01 b-leaf02 | node009 mlx5_1"; got != want {
		t.Errorf("rows are %q, want %q", got, want)
	}
	for _, want := range []string{"ok</span> Subnet of node001 mlx5_0 port 1", "critical</span> Subnet of node001 mlx5_1 port 1"} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
	if !strings.Contains(reportText(t, sweepOfSubnets(t, false), report.HTML), "Not swept") {
		t.Error("the page does not say that a subnet was left out")
	}
}
