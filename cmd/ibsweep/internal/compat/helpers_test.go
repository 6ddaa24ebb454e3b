package compat

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/ibsweep/ibsweep/internal/testenv"
	"github.com/ibsweep/ibsweep/internal/wire/sa"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/umad"
)

type result struct {
	stdout, stderr string
	status         int
}

func runIn(t *testing.T, env Env, line string) result {
	t.Helper()
	var stdout, stderr strings.Builder
	if env.Stdout == nil {
		env.Stdout = &stdout
	}
	env.Stderr = &stderr
	args := strings.Fields(line)
	status := Run(t.Context(), env, args[0], args[1:])
	return result{stdout.String(), stderr.String(), status}
}

// over returns an environment whose fabric is behind the transports that dial makes.
func over(dial func() (mad.Transport, error)) Env {
	return Env{Simulated: true, Open: func(ctx context.Context, a Access) (*mad.Client, umad.Port, error) {
		transport, err := dial()
		if err != nil {
			return nil, umad.Port{}, err
		}
		c := mad.NewClient(a.Tap(transport), mad.Options{Timeout: a.Timeout, MKey: a.MKey, SMPWindow: a.SMPWindow})
		local, err := sa.LocalPort(ctx, c)
		return c, local, err
	}}
}

var noFabric = over(func() (mad.Transport, error) { return nil, errors.New("there is no fabric") })

func same(t *testing.T, what, got, want string) {
	t.Helper()
	if diff := gocmp.Diff(strings.Split(want, "\n"), strings.Split(got, "\n")); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func write(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

type hexBytes []byte

func (b *hexBytes) UnmarshalText(text []byte) (err error) {
	*b, err = hex.AppendDecode(nil, text)
	return err
}

func vectors[T any](t testing.TB, name string) (v T) {
	t.Helper()
	data, err := os.ReadFile(testenv.Project("testdata", "vectors", name))
	if err == nil {
		err = json.Unmarshal(data, &v)
	}
	if err != nil {
		t.Fatal(err)
	}
	return v
}

type formats struct {
	Net           string            `json:"net_file"`
	NameMap       string            `json:"node_name_map"`
	Outputs       map[string]string `json:"outputs"`
	Cache         hexBytes          `json:"cache_hex"`
	BackToBackNet string            `json:"back_to_back_net_file"`
	BackToBack    string            `json:"back_to_back_output"`
}

// records match what each output says about one node. The order of nodes is
// free, but that of their kinds, and of the lines about one node, is not.
var records = []*regexp.Regexp{
	regexp.MustCompile(`\nvendid=.*\ndevid=.*\n(?:sysimgguid.*\n)?(?P<kind>\w+)(?P<node>=.*\n).*\n(?:\[.*\n)*`),
	regexp.MustCompile(`(?m)^(?P<kind>)(?P<node>(?:Switch:|CA:|Router:|Errors for|Data Counters) .*\n)(?: .*\n)+`),
	regexp.MustCompile(`(?m)^(?P<kind>\w+)\t : (?P<node>.*)\n`),
	regexp.MustCompile(`(?m)^(?P<kind>)(?:SW|CA|RT) [^'\n]*'(?P<node>[^']*)'.*\n`),
	regexp.MustCompile(`(?m)^(?P<kind>)0x\w+ "(?P<node>[^"]*)".*\n`),
}

var date = regexp.MustCompile(`generated on \w{3} \w{3} [ \d]\d \d\d:\d\d:\d\d \d{4}\n`)

// canonical sets the date and the order of nodes aside.
func canonical(text string) string {
	text = date.ReplaceAllString(text, "generated on DATE\n")
	for _, re := range records {
		group := func(m []int, name string) string { return text[m[2*re.SubexpIndex(name)]:m[2*re.SubexpIndex(name)+1]] }
		sorted := []byte(text)
		for rest := re.FindAllStringSubmatchIndex(text, -1); len(rest) > 0; {
			n := 1
			for n < len(rest) && rest[n][0] == rest[n-1][1] && group(rest[n], "kind") == group(rest[0], "kind") {
				n++
			}
			at := rest[0][0]
			slices.SortStableFunc(rest[:n], func(a, b []int) int { return cmp.Compare(group(a, "node"), group(b, "node")) })
			for _, m := range rest[:n] {
				at += copy(sorted[at:], text[m[0]:m[1]])
			}
			rest = rest[n:]
		}
		text = string(sorted)
	}
	return text
}
