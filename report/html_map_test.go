package report_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// These tests hold the page to what a reader must be able to see.

const tileName = `e.querySelector("title").textContent`

// sinceLastSweep reports on a fabric that has had some edits since its cabling was remembered.
func sinceLastSweep(t *testing.T, fabric, edits string) report.Report {
	t.Helper()
	r := reportOn(t, scenarioFabric(fabric+edits), reportOn(t, scenarioFabric(fabric), nil).Snapshot.Fabric)
	r.Snapshot.Prior.Required = false
	r.Verdict = health.Judge(r.Snapshot, nil)
	return r
}

func TestPulledHostIsOnTheMap(t *testing.T) {
	b := openInBrowser(t, sinceLastSweep(t, smallTree, "edits: [{match: node006, unplug: true}]"))
	b.expectText("h1 .status, tbody .status", "ok", "info")
	b.expect("#map .tile.absent", tileName, "node006 mlx5_0")
	b.expect("#trunks .absent", tilesAtEnds, "leaf02 to node006 mlx5_0")
	b.expect("#map .tile:has(.cross)", tileName+` + ": " + e.querySelector(".caption").textContent`, "leaf02: 3 of 4 hosts")
}

func TestLargeMapTellsItsSwitchesApart(t *testing.T) {
	const pods = 17
	var pairs [][2]int
	hosts := make([]int, pods*7+1)
	for pod := range pods {
		spine := pod * 7
		pairs = append(pairs, [2]int{spine, pods * 7})
		for leaf := spine + 1; leaf < spine+7; leaf++ {
			hosts[leaf], pairs = 2, append(pairs, [2]int{leaf, spine})
		}
	}
	fabric := fmt.Sprintf("topology: %q\n", topologyFile(t, strings.ReplaceAll(meshTopology(hosts, pairs), `# "sw`, `# "hall2-ib-sw`)))
	b := openInBrowser(t, sinceLastSweep(t, fabric, `edits:
  - {match: hall2-ib-sw02, dead_pma: true}
  - {match: n03-0, dead_pma: true}
  - {match: "n[08-13,15-20]-1", unplug: true}`))

	// There are more pulled hosts than the row of hosts has room for.
	if got := b.each("#map .tile.switch:has(.cross)", tileName); len(got) != 12 {
		t.Errorf("these switches have a cross: %q; want 12", got)
	}

	// An unread switch differs in brightness from all others, and so without colours too.
	const differs = `contrast(getComputedStyle(e.querySelector("rect")).fill, getComputedStyle(byId("node-1").querySelector("rect")).fill) > 2`
	b.run(defineContrast)
	got := b.each("#map .tile.switch", differs+` ? `+tileName+` : ""`)
	if got = slices.DeleteFunc(got, func(name string) bool { return name == "" }); !slices.Equal(got, []string{"hall2-ib-sw02"}) {
		t.Errorf("these switches look unread: %q", got)
	}

	captions := b.each("#map .range", captionLines)
	if len(captions) < pods || !slices.Contains(captions, "…b-sw08 | –13") {
		t.Errorf("the frames say %q", captions)
	}
	for i, caption := range captions {
		if !strings.Contains(caption, "sw") || slices.Index(captions, caption) != i {
			t.Errorf("%q does not name one frame", caption)
		}
	}
}

// defineContrast adds the ratio by which WCAG compares two computed colours.
const defineContrast = `window.contrast = (...colours) => {
	const linear = c => c <= 10 ? c / 3294 : ((c / 255 + 0.055) / 1.055) ** 2.4;
	const [a, b] = colours.map(text => text.match(/[\d.]+/g).map(Number).map(linear)).map(([r, g, b]) => 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05);
	return Math.max(a, b) / Math.min(a, b);
}`

func TestTextIsLegibleInBothThemes(t *testing.T) {
	b := pageOfScenario(t, smallTree+`edits:
  - {match: leaf01/1, width: 1x}
  - {match: leaf01/2, counters: {PortRcvErrors: 99}}
  - {match: leaf03, dead_pma: true}`)
	b.enter("#wanted", "leaf01/1")
	b.run(defineContrast)
	const illegible = `(() => {
		if (![...e.childNodes].some(n => n.data?.trim()) || e.matches("title")) return "";
		const style = getComputedStyle, shape = e.matches("text") && e.closest(".tile:not(.unread), .badge")?.querySelector("rect, use");
		let under = e;
		while (style(under).backgroundColor == "rgba(0, 0, 0, 0)") under = under.parentElement;
		const ratio = contrast(e.matches("text") ? style(e).fill : style(e).color, shape ? style(shape).fill : style(under).backgroundColor);
		return ratio < 4.5 ? e.outerHTML : "";
	})()`
	for _, c := range []struct{ media, scheme, dark string }{{"screen", "light", "false"}, {"screen", "dark", "true"}, {"print", "dark", "false"}} {
		params := emulation.SetEmulatedMediaParams{Media: c.media, Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: c.scheme}}}
		if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, params); err != nil {
			t.Fatal(err)
		}
		b.expect("#fabric", `contrast(getComputedStyle(e).backgroundColor, "255 255 255") > 10`, c.dark)
		if got := strings.Join(b.each("header *, main *", illegible), ""); got != "" {
			t.Errorf("%s, %s: too little contrast in %s", c.media, c.scheme, got)
		}
	}
}
