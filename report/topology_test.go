package report_test

import (
	"encoding/csv"
	"encoding/xml"
	"slices"
	"strings"
	"testing"

	"github.com/ibsweep/ibsweep/report"
)

// A graphvizPicture is the SVG that dot draws.
type graphvizPicture struct {
	Title []string `xml:"g>text"`
	Parts []struct {
		Class string   `xml:"class,attr"`
		Texts []string `xml:"text"`
	} `xml:"g>g"`
}

func drawWithGraphviz(t *testing.T, r report.Report) (title string, labels []string, edges int) {
	t.Helper()
	var picture graphvizPicture
	if err := xml.Unmarshal([]byte(pipeThrough(t, topologyText(t, r, report.DOT), "dot", "-Tsvg")), &picture); err != nil {
		t.Fatal(err)
	}
	for _, part := range picture.Parts {
		if part.Class == "edge" {
			edges++
		} else {
			// Graphviz keeps a run of spaces by making them unbreakable.
			labels = append(labels, strings.ReplaceAll(strings.Join(part.Texts, "\n"), "\u00a0", " "))
		}
	}
	return strings.Join(picture.Title, "\n"), labels, edges
}

func parsedCSV(t *testing.T, text string) [][]string {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

const treeWithSilentHost = smallTree + "edits: [{match: node016, dead_sma: true}, {match: leaf02/5, width: 1x}]"

func TestGraphvizDrawsEachCable(t *testing.T) {
	title, labels, edges := drawWithGraphviz(t, reportOn(t, scenarioFabric(treeWithSilentHost), nil))
	if !strings.Contains(title, "SIMULATED fabric: 6 switches, 15 host adapters, 31 cables") || !strings.Contains(title, "INCOMPLETE") {
		t.Errorf("the title is %q", title)
	}
	if len(labels) != 22 || edges != 32 || !slices.Contains(labels, "not seen") || !slices.Contains(labels, "node015 mlx5_0") {
		t.Errorf("drew %d edges between %q; want 32 between 22 nodes", edges, labels)
	}
}

func TestTopologyCSVHasARowForEachCable(t *testing.T) {
	text := topologyText(t, reportOn(t, scenarioFabric(treeWithSilentHost), nil), report.CSV)
	if rows := parsedCSV(t, text); len(rows) != 1+32 {
		t.Errorf("%d rows, want a heading and 32 cables", len(rows))
	}
	for _, want := range []string{
		"guid,name,port,peer_guid,peer_name,peer_port,type,peer_type,state,width,speed,simulated\n",
		"0xb8cef60300000010,leaf01,2,0x0c42a10300000020,node002 mlx5_0,1,switch,ca,Active,4x,HDR,true\n",
		"0xb8cef60300000020,leaf02,5,0xb8cef60300010010,spine01,3,switch,switch,Active,1x,HDR,true\n",
		"0xb8cef60300000040,leaf04,4,,,,switch,,Active,4x,HDR,true\n",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("no row %q in\n%s", want, text)
		}
	}
}
