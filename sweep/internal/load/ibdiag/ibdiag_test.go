package ibdiag

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/topofile"
	"github.com/ibsweep/ibsweep/internal/testenv"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var small = string(must(os.ReadFile("testdata/small.db_csv")))

// edited returns the small dump with each pair of old and new text replaced.
func edited(t *testing.T, pairs ...string) string {
	t.Helper()
	text := small
	for pair := range slices.Chunk(pairs, 2) {
		if !strings.Contains(text, pair[0]) {
			t.Fatalf("the dump has no %q", pair[0])
		}
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	return text
}

func read(text string) (*sweep.Snapshot, error) { return Read(strings.NewReader(text), "d") }

func saved(t *testing.T, s *sweep.Snapshot) (path, content string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "s.json")
	if err := s.Save(path); err != nil {
		t.Fatal(err)
	}
	return path, string(must(os.ReadFile(path)))
}

func links(f *discover.Fabric) (texts []string) {
	for p := range f.Links() {
		texts = append(texts, fmt.Sprintf("%v %v lid %d - %v %v lid %d", p, p.Rate, p.LID, p.Peer, p.Peer.Rate, p.Peer.LID))
	}
	return texts
}

func TestSmallDump(t *testing.T) {
	path, content := saved(t, must(Load("testdata/small.db_csv")))
	if strings.Contains(content, "5ec2e7") || strings.Contains(content, fmt.Sprint(0x5ec2e75ec2e7)) {
		t.Errorf("a key was saved:\n%s", content)
	}
	s := must(sweep.Load(path))
	want := []string{
		"leaf01/U1 port 1 (sw1p1) 4xXDR lid 1 - node001 mlx5_0 port 1 4xXDR lid 2",
		"leaf01/U1 port 2 4xNDR lid 1 - node002 mlx5_0 port 1 4xNDR lid 3",
	}
	if !slices.Equal(links(s.Fabric), want) {
		t.Errorf("%q", links(s.Fabric))
	}
	if got := fmt.Sprint(s.Source, ", ", s.Time, s.Notes); got != "a dump of ibdiagnet 2.19.0, 2026-03-01 03:00:00 +0000 UTC []" {
		t.Error(got)
	}
	if got := s.NodeReadings[0x20].Firmware; got.Version.String() != "28.40.1000" || got.Date != "2025-08-09" || got.PSID != "MT_0000000002" {
		t.Errorf("%+v", got)
	}
	if r := s.Readings[discover.PortID{Node: 0x20, Port: 1}]; r.Values.Known() != pma.Errors || r.Unsupported != pma.Of(pma.PortXmitWait) {
		t.Errorf("%+v", r)
	}
	if v := health.Judge(s, nil); v.Status != health.OK {
		t.Error(v.Findings)
	}
}

func TestWhatIsAbsentIsNotHealthy(t *testing.T) {
	const row = "0x30,1,0,0,0,0,0,0,0,0,0,0,0,0,7,0\n"
	for name, edits := range map[string][]string{
		"the counters":      {"PM_INFO", "PM_OTHER"},
		"a port's counters": {row, ""},
		"their values":      {row, "0x30,1" + strings.Repeat(",N/A", 14) + "\n"},
		"one value":         {row, "0x30,1,0xfffffffffffffffe,0,0,0,0,0,0,0,0,0,0,0,7,0\n"},
		"a column":          {",SymbolErrorCounter,", ",Other,"},
		"a link":            {"0x30,1,0x10,2\n", ""},
		"a port's state":    {"0x30,0x31,1,", "#"},
		"part of the fabric": {
			"START_INDEX", "START_ERRORS_FABRIC_DISCOVER\nScope,Summary\nNODE,\"No response\"\nEND_ERRORS_FABRIC_DISCOVER\nSTART_INDEX",
		},
	} {
		if v := health.Judge(must(read(edited(t, edits...))), nil); v.Status != health.Unknown {
			t.Errorf("without %s: %v %v", name, v.Status, v.Findings)
		}
	}
}

func TestWideCountersAreBelievedAsInASweep(t *testing.T) {
	for cells, want := range map[[2]string]string{
		{"500", "0"}: "500 false", {"65535", "0"}: "65535 true", {"0xffff", "70000"}: "70000 false",
		{"65535", "18446744073709551576"}: "65535 true", {"N/A", "9"}: "9 false",
	} {
		row := "0x30,1," + cells[0] + ",0,0,0,0,0,0,0,0,0,0,0,7," + cells[1]
		v := must(read(edited(t, "0x30,1,0,0,0,0,0,0,0,0,0,0,0,0,7,0", row))).Readings[discover.PortID{Node: 0x30, Port: 1}].Values
		n, _ := v.Get(pma.SymbolErrorCounter)
		if got := fmt.Sprint(n, v.Stuck().Has(pma.SymbolErrorCounter)); got != want {
			t.Errorf("%v: %s, want %s", cells, got, want)
		}
	}
}

func TestOtherWaysToWriteIt(t *testing.T) {
	_, want := saved(t, must(read(small)))
	linkSection := regexp.MustCompile(`(?s)START_LINKS.*END_LINKS\n`).FindString(small)
	for name, text := range map[string]string{
		"Windows":              "\ufeff" + edited(t, "\n", "\r\n"),
		"a prompt above":       "$ cat ibdiagnet2.db_csv\n" + small,
		"a spreadsheet":        edited(t, "\n", ",,,\n", `"node001 mlx5_0"`, "node001 mlx5_0"),
		"spaces":               edited(t, ",", ", "),
		"other column names":   edited(t, "LinkDownedCounter", "link_down_counter", "PortRcvErrors", "port_rcv_errors", "NodeGuid", "NodeGUID"),
		"columns reordered":    edited(t, "NodeGuid1,PortNum1,NodeGuid2,PortNum2\n0x10,1,0x20,1\n0x30,1,0x10,2", "PortNum1,New,NodeGuid1,NodeGuid2,PortNum2\n1,x,0x10,0x20,1\n1,y,48,16,2"),
		"sections reordered":   edited(t, linkSection, "", "START_NODES\n", linkSection+"START_NODES\n"),
		"the time as comment":  edited(t, ",Date,", ",Other,", "START_RUN", "# Running timestamp : 2026-03-01 03:00:00 UTC +0000\nSTART_RUN"),
		"links from both ends": edited(t, "END_LINKS", "0x20,1,0x10,1\nEND_LINKS"),
	} {
		s, err := read(text)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if _, got := saved(t, s); got != want {
			t.Errorf("%s:\n%s", name, got)
		}
	}
}

// Any host's root can set its description, which ibdiagnet does not escape.
func TestDescriptionsShiftNoColumn(t *testing.T) {
	for _, description := range []string{`a,b`, `a "b" c`, `a",1,1,"b`, `a",1`, `"`} {
		s, err := read(edited(t, "node002 mlx5_0", description))
		if err != nil || s.Fabric.Node(0x30).Description != description {
			t.Errorf("%s: %v", description, err)
		}
	}
}

func TestFaults(t *testing.T) {
	for want, text := range map[string]string{
		"d:24: section PORTS, from line 15, has no end":       edited(t, "END_PORTS", ""),
		"d:16: section PORTS has no column MSMLID":            edited(t, "MSMLID", "Other"),
		"d:21: the row has 13 cells, and its header 14":       edited(t, "0x30,0x31,", "0x30,"),
		"d:17: LID is not a whole number of at most 16 bits":  edited(t, "MKey,MSMLID,LID", "LID,MSMLID,MKey"),
		"d:11: NodeGUID has no value":                         edited(t, "0x20,0x20", "0x20,N/A"),
		"d:12: node 0x0000000000000020 is listed twice":       edited(t, "0x30,0x30", "0x30,0x20"),
		"d:27: its node is not in section NODES":              edited(t, "0x30,1,0x10,2", "0x40,1,0x10,2"),
		"d:27: leaf01/U1 has 4 ports, so no port 9":           edited(t, "0x30,1,0x10,2", "0x30,1,0x10,9"),
		"d:27: node002 mlx5_0 port 1 leads to leaf01/U1 port": edited(t, "0x30,1,0x10,2", "0x30,1,0x10,1"),
		"d:9: the cells are not separated by commas":          edited(t, ",", ";"),
		"d:62: a second RUN_INFO section":                     small + small,
	} {
		_, err := read(text)
		if message := fmt.Sprint(err); !strings.HasPrefix(message, want) || strings.Contains(message, "5ec2e7") || errors.Is(err, ErrNotDump) {
			t.Errorf("%v, want %s", err, want)
		}
	}
	for _, text := range []string{"", `{"schema": 1}`, strings.Repeat("Switch 8 \"s\"\n", 1000), strings.Repeat("x", 100_000)} {
		if _, err := read(text); !errors.Is(err, ErrNotDump) {
			t.Errorf("%.20q: %v", text, err)
		}
	}
}

func TestEveryCutIsAnErrorWithItsLine(t *testing.T) {
	for end := len("# INDEX_TABLE"); end < len(small)-1; end++ {
		want := fmt.Sprintf("d:%d: ", strings.Count(small[:end-1], "\n")+1)
		if _, err := read(small[:end]); !strings.HasPrefix(fmt.Sprint(err), want) || !strings.HasSuffix(err.Error(), "cut short?") {
			t.Fatalf("after %d bytes: %v", end, err)
		}
	}
}

func TestCutArchiveIsCalledCutShort(t *testing.T) {
	cut := io.MultiReader(strings.NewReader(small[:len(small)/2]), iotest.ErrReader(io.ErrUnexpectedEOF))
	if _, err := Read(cut, "d"); !strings.HasSuffix(fmt.Sprint(err), "cut short?") {
		t.Error(err)
	}
}

func TestFileTimeAndSize(t *testing.T) {
	path, made := filepath.Join(t.TempDir(), "d.db_csv"), time.Date(2020, 1, 2, 3, 4, 5, 0, time.UTC)
	if err := errors.Join(os.WriteFile(path, []byte(edited(t, "RUN_INFO", "OTHER")), 0o600), os.Chtimes(path, made, made)); err != nil {
		t.Fatal(err)
	}
	if s := must(Load(path)); !s.Time.Equal(made) {
		t.Error(s.Time)
	}
	if err := os.Truncate(path, MaxBytes+1); err != nil {
		t.Fatal(err)
	}
	if _, err := Load(path); !strings.HasSuffix(fmt.Sprint(err), "larger than the limit of 1024 MB") {
		t.Error(err)
	}
}

func TestRealDump(t *testing.T) {
	s := must(Load(testenv.Shared(t, "corpus/ibdiagnet/ndr.db_csv.gz")))
	// The same run of ibdiagnet wrote this text.
	text := must(topofile.ReadFile(testenv.Shared(t, "corpus/topologies/ndr-ibdiagnet.topo")))
	if diff := cmp.Diff(links(text), links(s.Fabric)); diff != "" || !s.Fabric.Complete() {
		t.Errorf("gaps: %v\n%s", s.Fabric.Gaps, diff)
	}
	for p := range s.Fabric.Ports() {
		if p.OwnLabel != "" {
			t.Errorf("%v: the model gives another label", p)
		}
	}
	cables, others := map[discover.PortID]bool{}, []string{}
	for _, f := range health.Judge(s, nil).Findings {
		switch {
		case f.Reason == "firmware-newer" && f.Severity == health.Info:
			others = append(others, f.Message)
		case f.Severity == health.Info:
		case f.Check == health.CheckCounter || f.Check == health.CheckSaturated:
			cables[slices.MinFunc([]discover.PortID{f.At.ID(), f.Peer.ID()}, discover.PortID.Compare)] = true
		default:
			others = append(others, f.Message)
		}
	}
	if len(cables) != 14 || len(others) != 1 || !strings.Contains(others[0], "31.2012.1068") {
		t.Errorf("%d cables, and %q", len(cables), others)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(small)
	f.Fuzz(func(t *testing.T, text string) {
		s, err := read(text)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "d:") {
				t.Error(err)
			}
			return
		}
		for p := range s.Fabric.Ports() {
			if p.Cabled() && s.Reading(p) == nil {
				t.Errorf("%v has neither counters nor a reason", p)
			}
		}
		health.Judge(s, nil)
	})
}
