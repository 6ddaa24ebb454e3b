package report_test

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/ibsweep/ibsweep/internal/testenv"
	"github.com/ibsweep/ibsweep/report"
)

// A browserTab holds a report in Chromium.
type browserTab struct {
	*testing.T
	ctx context.Context
}

// chromium is the browser that all tests share, since starting one takes seconds.
var chromium struct {
	once sync.Once
	ctx  context.Context
	stop func()
	err  error
}

func TestMain(m *testing.M) {
	m.Run()
	if chromium.stop != nil {
		chromium.stop()
	}
}

func startChromium(path string) {
	options := []chromedp.ExecAllocatorOption{chromedp.ExecPath(path), chromedp.Flag("no-sandbox", os.Geteuid() == 0)}
	for _, flag := range []string{"headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-component-update", "disable-sync"} {
		options = append(options, chromedp.Flag(flag, true))
	}
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, stopBrowser := chromedp.NewContext(allocator)
	chromium.ctx = ctx
	chromium.stop = func() {
		stopBrowser()
		stopAllocator()
	}
	chromium.err = chromedp.Do(ctx, chromedp.Navigate("about:blank"))
}

// savePage writes r to a file, and returns its address.
func savePage(t *testing.T, r report.Report) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.html")
	if err := os.WriteFile(path, []byte(reportText(t, r, report.HTML)), 0o644); err != nil {
		t.Fatal(err)
	}
	return (&url.URL{Scheme: "file", Path: path}).String()
}

func openInBrowser(t *testing.T, r report.Report) browserTab {
	t.Helper()
	return openAddress(t, savePage(t, r), 1280, 900)
}

// openAddress loads a page in a new tab of that size. A request for anything
// else, or a console message, fails the test.
func openAddress(t *testing.T, address string, width, height int64) browserTab {
	t.Helper()
	path := testenv.Program(t, "chromium")
	chromium.once.Do(func() { startChromium(path) })
	if chromium.err != nil {
		t.Fatal(chromium.err)
	}
	ctx, cancel := chromedp.NewContext(chromium.ctx)
	t.Cleanup(cancel)
	ctx, cancel = context.WithTimeout(ctx, time.Minute)
	t.Cleanup(cancel)
	page, _, _ := strings.Cut(address, "#")

	var mu sync.Mutex // guards events
	var events []string
	err := chromedp.Listen(ctx, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			if e.Request.URL != page {
				events = append(events, e.Request.URL)
			}
		case *log.EventEntryAdded:
			if e.Entry.URL != page || e.Entry.Source != "network" { // a test may stop its server
				events = append(events, e.Entry.Text)
			}
		case *runtime.EventExceptionThrown:
			events = append(events, fmt.Sprint(e.ExceptionDetails.Text, e.ExceptionDetails.Exception.Description))
		case *runtime.EventConsoleAPICalled:
			events = append(events, fmt.Sprint("console.", e.Type))
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		mu.Lock()
		defer mu.Unlock()
		if len(events) > 0 {
			t.Errorf("the browser saw %q; want only the request for the page", events)
		}
	})
	tab := browserTab{t, ctx}
	tab.do(chromedp.EmulateViewport(width, height), chromedp.Navigate(address))
	return tab
}

func (b browserTab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

func (b browserTab) click(selector string) {
	b.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b browserTab) typeInto(selector, keys string) {
	b.Helper()
	b.do(chromedp.Focus(chromedp.CSS(selector)), chromedp.KeyEvent(keys))
}

// each returns, for each element e that shows, the value of an expression.
func (b browserTab) each(selector, expression string) []string {
	b.Helper()
	got, err := chromedp.Run(b.ctx, chromedp.Evaluate[[]string](
		fmt.Sprintf(`[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => String(%s))`, selector, expression)))
	if err != nil {
		b.Fatal(err)
	}
	return got
}

func (b browserTab) expect(selector, expression string, want ...string) {
	b.Helper()
	if got := b.each(selector, expression); !slices.Equal(got, want) {
		b.Errorf("%s: got %q, want %q", selector, got, want)
	}
}

// await is expect for what the page does in its own time.
func (b browserTab) await(selector, expression string, want ...string) {
	b.Helper()
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if slices.Equal(b.each(selector, expression), want) {
			return
		}
	}
	b.expect(selector, expression, want...)
	b.FailNow()
}

func (b browserTab) run(script string) {
	b.Helper()
	b.each("html", "(() => {"+script+"})()")
}

// enter replaces the text of a field, and presses Enter.
func (b browserTab) enter(selector, text string) {
	b.Helper()
	b.each(selector, fmt.Sprintf(`(e.value = %q, e.dispatchEvent(new Event("input")))`, text))
	b.typeInto(selector, kb.Enter)
}

func (b browserTab) expectInPanel(texts ...string) {
	b.Helper()
	got := strings.Join(b.each("#detail", "e.innerText"), "")
	for _, text := range texts {
		if !strings.Contains(got, text) {
			b.Errorf("the panel lacks %q:\n%s", text, got)
		}
	}
}

func (b browserTab) expectText(selector string, want ...string) {
	b.Helper()
	b.expect(selector, "e.textContent.trim()", want...)
}

// tilesAtEnds names the tiles that the two ends of a path touch.
const tilesAtEnds = `[0, e.getTotalLength()].map(at => e.getPointAtLength(at)).map(p =>
	[...document.querySelectorAll("#map .tile")].find(tile => {
		const b = tile.querySelector("rect").getBBox();
		return b.x <= p.x + 1 && p.x - 1 <= b.x + b.width && b.y <= p.y + 1 && p.y - 1 <= b.y + b.height;
	}).querySelector("title").textContent).join(" to ")`

// uncovered says whether the middle of an element is in view, with nothing on top.
const uncovered = `(b => e.contains(document.elementFromPoint(b.x + b.width / 2, b.y + b.height / 2)))(e.getBoundingClientRect())`

func TestDemoInBrowser(t *testing.T) {
	r := reportOn(t, loadedFabric("demo"), nil)
	b := openInBrowser(t, r)
	b.expectText("h1", "critical 7 findings (1 critical, 6 warning); read 336 of 336 ports; not checked: phy, firmware, shape, routes, partitions, chassis")
	b.expectText(".simulated", "SIMULATED fabric")
	_, counts, _ := strings.Cut(strings.Split(reportText(t, r, report.Table), "\n")[1], ": ")
	b.expect("h1 + p", `e.textContent.split(" · ")[0]`, "SIMULATED fabric "+counts)
	b.expect("#trunks path", "e.textContent", slices.Concat(slices.Repeat([]string{"1 cable"}, 3), slices.Repeat([]string{"4 cables"}, 18))...)

	// Each faulty cable is on the map between its own ends, with a number and a line of its kind.
	for i, want := range []string{
		"spine01 to leaf05", "leaf02 to node023 mlx5_0", "spine02 to leaf03", "leaf06 to node090 mlx5_0", "leaf04 to node058 mlx5_0",
	} {
		b.expect(fmt.Sprintf(`.cable[data-job="%d"] path:not(.halo)`, i+1), tilesAtEnds, want)
		b.expect(fmt.Sprintf(`.badge[data-job="%d"]`, i+1), uncovered, "true")
	}
	b.expect("#map .cable path:not(.halo)", `getComputedStyle(e).strokeDasharray == "none"`, "false", "false", "false", "false", "true")

	// From the table to the map.
	b.typeInto("#search", "PortRcvErrors spine02")
	b.expectText("tbody td:nth-child(3)", "spine02 port 10")
	b.click(`tbody a[href="#fabric"]`)
	b.expect("#chosen path", tilesAtEnds, "spine02 to leaf03")
	b.expect(".badge.chosen", `e.dataset.job + " " + `+uncovered, "3 true")
	b.expectText("#panel-name", "spine02")
	b.expectText(".port[aria-pressed=true].warning", "10")
	b.expectText("#detail b", "spine02 port 10", "leaf03 port 21")
	if text := b.each("#detail", "e.innerText")[0]; !strings.Contains(text, "SymbolErrorCounter 2497\nPortRcvErrors 311") || !strings.Contains(text, "ibsweep recheck spine02/10") {
		t.Errorf("the panel says %q", text)
	}

	// A switch's front panel, without the port of its aggregation node.
	b.click("#node-4")
	b.expectText("#panel-name", "leaf05")
	b.expect("#ports", "e.children.length", "40")
	b.expectText("#ports .critical", "20")

	// By keyboard alone.
	b.do(chromedp.KeyEvent(kb.Escape))
	b.expectText("#panel-name")
	b.do(chromedp.KeyEvent(kb.ArrowLeft + kb.Enter + kb.ArrowRight + kb.ArrowDown))
	b.expectText("#detail b", "leaf04 port 4", "node052 mlx5_0 port 1")
	b.typeInto("#wanted", "NODE077"+kb.Enter)
	b.expectText("#detail b", "node077 mlx5_0 port 1", "leaf05 port 13")

	// Sorting.
	b.typeInto("#search", strings.Repeat(kb.Backspace, 30)+"WARNING counter")
	b.click("th:nth-child(4) button")
	b.click("th:nth-child(4) button")
	b.expectText("tbody td:nth-child(4)", "node058 mlx5_0 port 1", "leaf03 port 21", "leaf03 port 21", "leaf02 port 7", "leaf02 port 7")
}

func TestManyFindingsInBrowser(t *testing.T) {
	b := openInBrowser(t, reportOn(t, scenarioFabric(`fattree: {leaves: 12, spines: 2, hosts: 10, uplinks: 2}
edits: [{match: "node*", counters: {PortRcvErrors: 99}}]`), nil))
	count := func(selector string, want int) {
		t.Helper()
		if got := len(b.each(selector, "0")); got != want {
			t.Errorf("%d of %s show, want %d", got, selector, want)
		}
	}
	count("tbody tr", 100)
	count("#work li", 100)
	count("#map .tile.switch .mark", 12)
	b.click("#more-findings")
	count("tbody tr", 120)

	// A job that has no room on the map is still found there.
	b.click(`tbody tr:last-child a[href="#fabric"]`)
	b.expectText("#detail b", "node120 mlx5_0 port 1", "leaf12 port 10")
	b.click(`#detail a[href="#job-120"]`)
	b.expect("#work li:target", "e.id", "job-120")

	if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: "print"}); err != nil {
		t.Fatal(err)
	}
	count("#work li", 120)
	count("#map, .simulated", 2)
	count("button, input[type=search]", 0)
}
