package topofile

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/textfile"
	"github.com/ibsweep/ibsweep/internal/testenv"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// samples returns what ibnetdiscover printed, by its arguments or the fabric's name.
func samples() map[string]string {
	var v struct {
		Outputs    map[string]string
		Chassis    string `json:"chassis_output"`
		BackToBack string `json:"back_to_back_output"`
	}
	if err := json.Unmarshal(must(os.ReadFile(testenv.Project("testdata/vectors/formats.json"))), &v); err != nil {
		panic(err)
	}
	return map[string]string{
		"plain": v.Outputs["ibnetdiscover --cache c.bin"], "--full": v.Outputs["ibnetdiscover --full"], "-g": v.Outputs["ibnetdiscover -g"],
		"-p": v.Outputs["ibnetdiscover -p"], "iblinkinfo": v.Outputs["iblinkinfo"], "chassis": v.Chassis, "back to back": v.BackToBack,
	}
}

func read(text string) (*discover.Fabric, error) { return Read(strings.NewReader(text), "f") }

func written(f *discover.Fabric) string {
	var b strings.Builder
	return must(b.String, Write(&b, f))()
}

// records returns a text's lines from "Initiated" on, whatever the order of its nodes.
func records(text string) []string {
	_, text, _ = strings.Cut(text, "# Initiated")
	return slices.Sorted(strings.SplitSeq(strings.TrimSpace(text), "\n\n"))
}

// links describes each end of each link by what all forms have.
func links(f *discover.Fabric) (lines []string) {
	for p := range f.Ports() {
		if p.Peer != nil {
			lines = append(lines, fmt.Sprintf("%s port %d %v %v %d %v %s port %d",
				p.Node.Name(), p.Number, p.Node.Type, p.GUID, p.LID, p.Rate, p.Peer.Node.Name(), p.Peer.Number))
		}
	}
	slices.Sort(lines)
	return lines
}

func TestWritesWhatIbnetdiscoverPrints(t *testing.T) {
	s := samples()
	for from, to := range map[string]string{"plain": "plain", "--full": "plain", "-g": "plain", "back to back": "back to back"} {
		if diff := cmp.Diff(records(s[to]), records(written(must(read(s[from]))))); diff != "" {
			t.Errorf("%s: %s", from, diff)
		}
	}
	if diff := cmp.Diff(links(must(read(s["plain"]))), links(must(read(s["-p"])))); diff != "" {
		t.Errorf("-p: %s", diff)
	}
	if got := links(must(read(s["chassis"]))); len(got) != 4 || !strings.HasSuffix(got[0], "sLB-24 port 13") {
		t.Errorf("chassis: %q", got)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for form, text := range samples() {
		for name, saved := range map[string]string{
			"CRLF":     strings.ReplaceAll(text, "\n", "\r\n"),
			"CR":       strings.ReplaceAll(text, "\n", "\r"),
			"colours":  "\x1b[32m" + strings.ReplaceAll(text, "\n", "\x1b[m\x1b[K\n\x1b[1;32m"),
			"pasted":   strings.ReplaceAll(text, " ", "\u00a0"),
			"BOM":      "\ufeff" + text,
			"UTF-16":   must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)),
			"spaces":   strings.NewReplacer("\t", "   ", "\n", " \n  ").Replace(text),
			"terminal": "[root@login1 ~]# ibnetdiscover\nibwarn: [4242] mad_rpc: _do_madrpc failed\n" + text + "[root@login1 ~]# ",
			"unended":  strings.TrimSpace(text),
		} {
			if f, err := read(saved); err != nil || written(f) != written(must(read(text))) {
				t.Errorf("%s with %s is misread: %v", form, name, err)
			}
		}
	}
}

func TestDescriptionsAreNotEscaped(t *testing.T) {
	f := must(read(samples()["plain"]))
	for _, n := range f.Nodes {
		n.Description = `a "b" # enhanced lid 9 1xSDR "`
	}
	if again := must(read(written(f))); written(again) != written(f) {
		t.Error(cmp.Diff(written(f), written(again)))
	}
}

var namesTheLine = regexp.MustCompile(`^f:[1-9]\d*: `)

func TestEveryTruncationIsNoticed(t *testing.T) {
	for _, form := range []string{"plain", "-p", "iblinkinfo"} {
		text := samples()[form]
		whole := links(must(read(text)))
		for size := range len(text) {
			f, err := read(text[:size])
			switch {
			case err != nil && !namesTheLine.MatchString(err.Error()):
				t.Errorf("%s cut at %d: %v", form, size, err)
			case err == nil && !slices.Equal(links(f), whole):
				t.Errorf("%s cut after %q is taken for a fabric", form, text[max(0, size-60):size])
			}
		}
	}
}

func TestContradictions(t *testing.T) {
	const pair = "Ca 1 \"a\"\n[1] \"b\"[1]\nCa 2 \"b\"\n"
	for text, want := range map[string]string{
		"":                                           "f:1: no Switch or Ca record",
		"hello\nworld":                               "f:1: no Switch or Ca record",
		"[1] \"a\"[1]":                               "f:1: a port's line without its node's line",
		pair:                                         "f:2: a port 1 leads to b port 1, which is not listed",
		pair + "[1] \"c\"[1]":                        `f:4: b port 1 leads to "c", which has no record`,
		pair + "[1] \"b\"[2]\n[2] \"b\"[1]":          "f:2: a port 1 leads to b port 1, but that leads to b port 2",
		pair + "[1] \"a\"[1]\n[1] \"a\"[1]":          "f:5: b port 1 is listed twice",
		pair + "[3] \"a\"[1]":                        "f:4: b has 2 ports, so no port 3",
		pair + "[1] \"a\"[256]":                      "f:4: port numbers run from 1 to 254",
		pair + "[1] \"a\"[1] # \"a\" 3xQDR":          `f:4: "3x" is not a width`,
		pair + "[1] \"a\"[1] # \"a\" 4xGDR":          `f:4: "GDR" is not a speed`,
		pair + "[1] \"a\"[1] # lid 65536":            `f:4: "65536" is not a valid lid`,
		pair + "Ca 1 \"A\"":                          `f:4: node "A" already has a record, on line 1`,
		"Ca 1 \"a\"\n[1] \"a\"[1]":                   "f:2: a port 1 leads to itself",
		"caguid=1\nCa 1 \"a\"\ncaguid=1\nCa 1 \"b\"": "f:4: node 0x0000000000000001 already has a record, on line 2",
		"caguid=1\nCa 1 \"H-0000000000000002\"":      "f:2: \"H-0000000000000002\" follows a line that gives the GUID as",
		"devid=0x10000":                              `f:1: "0x10000" is not a valid devid`,
		"\n" + strings.Repeat("x", 70_000):           "f:2: the line is longer than 64 KB",
	} {
		if _, err := read(text); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("%.80q: %v, want %s", text, err, want)
		}
	}
}

func compress(text string) []byte {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	must(io.WriteString(w, text))
	return must(b.Bytes, w.Close())()
}

func TestReadFile(t *testing.T) {
	plain := compress(samples()["plain"])
	for name, c := range map[string]struct {
		data []byte
		size int64
		want string
	}{
		"good.topo.GZ": {data: plain, want: "<nil>"},
		"cut.gz":       {data: plain[:len(plain)-4], want: "unexpected EOF"},
		"text.gz":      {data: []byte(samples()["plain"]), want: "text.gz: gzip: invalid header"},
		"sparse.topo":  {size: MaxBytes + 1, want: "sparse.topo: larger than the limit of 256 MB"},
		"bomb.gz":      {data: bytes.Repeat(compress(strings.Repeat("devid=1\n", 1<<17)), 257), want: "bomb.gz: larger than the limit of 256 MB"},
	} {
		path := filepath.Join(t.TempDir(), name)
		if err := errors.Join(os.WriteFile(path, c.data, 0o644), os.Truncate(path, max(c.size, int64(len(c.data))))); err != nil {
			t.Fatal(err)
		}
		if _, err := ReadFile(path); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: %v, want %s", name, err, c.want)
		}
	}
}

type endless func() string

func (line endless) Read(b []byte) (int, error) { return copy(b, line()), nil }

func TestEndlessInputIsRefused(t *testing.T) {
	n, comment := 0, strings.Repeat("=", 1000)+"\n"
	_, err := Read(endless(func() string { n++; return fmt.Sprintf("Ca 1 \"%d\"\n", n) }), "f")
	if !errors.Is(err, discover.ErrTooLarge) || !strings.HasPrefix(err.Error(), "f:100001:") {
		t.Error(err)
	}
	if _, err := Read(endless(func() string { return comment }), "f"); !errors.Is(err, textfile.TooLargeError(MaxBytes)) {
		t.Error(err)
	}
}

// FuzzRead checks that whatever is accepted can be written and read again.
func FuzzRead(f *testing.F) {
	for _, text := range slices.Sorted(maps.Values(samples())) {
		f.Add(text)
	}
	f.Add(planes)
	f.Add(string(must(os.ReadFile(testenv.Project("testdata/fabrics/diamond.topo")))))
	f.Fuzz(func(t *testing.T, text string) {
		fabric, err := read(text)
		if err != nil {
			if !namesTheLine.MatchString(err.Error()) {
				t.Error(err)
			}
			return
		}
		again, err := read(written(fabric))
		if err != nil || len(again.Nodes) != len(fabric.Nodes) || len(links(again)) != len(links(fabric)) {
			t.Errorf("%v in:\n%s", err, written(fabric))
		}
	})
}
