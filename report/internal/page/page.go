// Package page draws a verdict as one HTML page: a map, the findings and a work list.
package page

import (
	"bufio"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/history"
)

//go:embed assets
var assets embed.FS

var (
	pageStyle  = joined("theme.css", "page.css")
	pageScript = joined("model.js", "patch.js", "panel.js", "names.js", "search.js", "ticks.js", "refresh.js", "page.js")

	pageTemplate = sync.OnceValue(func() *template.Template {
		add := template.FuncMap{"add": func(a, b int) int { return a + b }}
		return template.Must(template.New("page").Funcs(add).Parse(joined("page.html", "map.html")()))
	})
)

// joined gives the text of some assets, once it is first asked for.
func joined(names ...string) func() string {
	return sync.OnceValue(func() string {
		var all strings.Builder
		for _, name := range names {
			text, err := assets.ReadFile("assets/" + name)
			if err != nil {
				panic(err)
			}
			all.Write(text)
		}
		return all.String()
	})
}

// pageRows is how many findings and jobs show at first. A browser takes seconds
// to lay out thousands.
const pageRows = 100

// Content is what a page shows. Text that other formats share is passed in already worded.
type Content struct {
	Snapshot *sweep.Snapshot
	Verdict  health.Verdict
	Headline string
	Facts    []string
	Managers []string           // a line for each subnet
	Routing  string             // how much of it was checked, if any
	Jobs     [][]health.Finding // those of each cable or node, worst first
	Subnets  []Subnet           // if there are several
	Past     []history.Event    // oldest first
	Refresh  time.Duration      // how often a served page looks for a newer one
	Stale    string             // why a served report is out of date, if it is

	// Traffic says what a port has sent.
	Traffic func(*discover.Port) string

	// Chassis gives the lines about a switch's temperature, fans and supplies.
	Chassis func(*discover.Node) []string

	CompareNames func(a, b string) int
}

// A Subnet is one of several on a page.
type Subnet struct {
	Name    string
	Status  health.Severity
	Summary string
	Fabric  *discover.Fabric
}

// A page is what the template shows.
type page struct {
	Content
	Policy string
	Style  template.CSS
	Rows   int
	Time   string
	Notes  []string

	// Run tells this report from others in the browser's storage, where ticks are kept.
	Run string

	Map      *mapDrawing
	Findings []findingRow
	WorkList []*workItem
}

// Write renders the page. Most of a large one is the data for the front panels,
// which is written node by node.
func Write(w *bufio.Writer, c Content) error {
	s := c.Snapshot
	p := page{
		Content: c,
		Policy:  policy(c.Refresh > 0),
		Style:   template.CSS(pageStyle()),
		Rows:    pageRows,
		Time:    s.Time.UTC().Format(timeLayout),
		Notes:   slices.Clone(c.Verdict.Notes),
		Run:     s.Source,
	}
	if c.Refresh == 0 {
		p.Run += " " + s.Time.UTC().Format(time.RFC3339)
	}
	if s.Scope != sweep.WholeFabric {
		p.Notes = append(p.Notes, "This sweep covered only some cables. The others were not checked.")
	}
	g := newMapGraph(c)
	p.Findings, p.WorkList = listFindings(g, c)
	p.Map = drawMap(g, s, p.WorkList)
	if err := pageTemplate().Execute(w, p); err != nil {
		return err
	}
	fmt.Fprint(w, `<script id="data" type="application/json">`)
	if err := writePanels(w, g, c); err != nil {
		return err
	}
	_, err := fmt.Fprintf(w, "</script>\n<script>%s</script>\n</body>\n</html>\n", pageScript())
	return err
}

// policy allows the page's own style and script, and no network but a served page's server.
func policy(served bool) string {
	text := fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; img-src data:; base-uri 'none'; form-action 'none'",
		hashSource(pageStyle()), hashSource(pageScript()))
	if served {
		text += "; connect-src 'self'"
	}
	return text
}

// hashSource lets a Content-Security-Policy allow exactly that style or script.
func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
