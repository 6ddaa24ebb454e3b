package sweep_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

const sample = "../testdata/formats/v1/snapshot.json"

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestPartialSnapshotSurvivesSaving(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lab := simtest.Tree(t, "{match: leaf02/1, counters: {SymbolErrorCounter: 70000, PortRcvErrors: 3}, wide: {SymbolErrorCounter: 0}}", "{match: leaf01/6, width: 1x}")
		opts := sweep.Options{Sections: []sweep.Section{sweep.SectionFEC}, Wanted: pma.Traffic}
		first := lab.Sweep(opts)
		opts.Prior.Add(first)
		opts.Prior.Cabling = first.Fabric
		time.Sleep(time.Hour)
		lab.Set("leaf02/1", pma.PortRcvErrors, 300)
		lab.Recable("leaf02/5", "")
		lab.Change(func() { lab.Node(lab.At("leaf03").Node).DeadSMA, lab.Node(lab.At("node002").Node).DeadPMA = true, true })
		opts.Sections = append(opts.Sections, sweep.SectionFirmware)
		live := lab.Sweep(opts)
		want := health.Judge(live, nil)
		if len(want.Findings) < 6 {
			t.Fatalf("too few findings to prove anything: %q", simtest.Lines(want.Findings))
		}
		dir := t.TempDir()
		for _, name := range []string{"a.json", "a.json.gz"} {
			if err := live.Save(filepath.Join(dir, name)); err != nil {
				t.Fatal(err)
			}
			loaded := must(sweep.Load(filepath.Join(dir, name)))
			if diff := cmp.Diff(want, health.Judge(loaded, nil)); diff != "" {
				t.Errorf("%s: %s", name, diff)
			}
			if err := loaded.Save(filepath.Join(dir, "b.json")); err != nil {
				t.Fatal(err)
			}
			if !bytes.Equal(must(os.ReadFile(filepath.Join(dir, "a.json"))), must(os.ReadFile(filepath.Join(dir, "b.json")))) {
				t.Errorf("%s does not load whole", name)
			}
		}
	})
}

func TestVersion1Loads(t *testing.T) {
	s := must(sweep.Load(sample))
	want := []string{
		"critical width: leaf01 port 4 runs at 1x though both ends have 4x enabled",
		"critical counter: PortRcvErrors rose by 297 in 1 s on leaf02 port 1 (limit 100 an hour)",
		"unknown unread: node002 mlx5_0 port 1 does not answer counter queries",
		"warning missing: leaf02 has 1 of 2 uplinks: port 3 to spine01 port 3 has no link",
		"warning saturated: SymbolErrorCounter is stuck at 65535 on node003 mlx5_0 port 1 and can show no new errors",
	}
	if diff := cmp.Diff(want, simtest.Lines(health.Judge(s, nil).Findings)); diff != "" {
		t.Error(diff)
	}
}

func TestVersion3Loads(t *testing.T) {
	s := must(sweep.Load("../testdata/formats/v3/snapshot.json"))
	want := []string{
		"critical route: leaf02 has no route to node001 mlx5_0 (LID 1)",
		"critical chassis: leaf01 has its chip at 108 °C (limit 105 °C)",
		"critical module: receive power is -11.6 dBm on lane 2 of leaf01 port 3 (limit -10.0)",
		"warning partition: node002 mlx5_0 port 1 has its count of P_Key violations stuck at 65535, so new ones do not show",
		"warning congestion: node004 mlx5_0 receives too slowly: leaf02 port 2 is stalled 48% of the time",
		"warning chassis: leaf01 has 1 of 12 fans out of range: fan 3 at 0 rpm",
		"info congestion: congestion rank 1: PortXmitWait rose by 1512869775 on leaf02 port 2, which sent at 30% of its rate",
	}
	if diff := cmp.Diff(want, simtest.Lines(health.Judge(s, nil).Findings)); diff != "" {
		t.Error(diff)
	}
	if keys := fmt.Sprint(s.NodeReadings[0x0c42a10300000030].Partitions[0].Keys); keys != "0x8010 0xffff" {
		t.Errorf("node003 has the P_Keys %s", keys)
	}
}

func TestLoadRefuses(t *testing.T) {
	good := string(must(os.ReadFile(sample)))
	var bomb bytes.Buffer
	zw := gzip.NewWriter(&bomb)
	must(zw.Write([]byte(`{"schema":1,"nodes":[` + strings.Repeat(" ", 5<<20))))
	if err := zw.Close(); err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct{ name, text, want string }{
		{"cut.json", good[:len(good)/2], "cut short"},
		{"empty.json", "", "empty.json:1: not a JSON document"},
		{"prompt.json", "$ cat x\n" + good, "prompt.json:1: not a JSON document"},
		{"newer.json", strings.Replace(good, `"schema":1`, `"schema":99`, 1), "version 99 is newer"},
		{"report.json", `{"schema":1,"kind":"sweep"}`, "snapshots come from --save"},
		{"other.json", `{}`, "not an ibsweep snapshot"},
		{"twice.json", good + good, "more follows"},
		{"peer.json", strings.Replace(good, `"port":1}`, `"port":9}`, 2), "does not lead back"},
		{"plain.json.gz", good, "gzip"},
		{"bomb.json.gz", bomb.String(), "larger than the limit"},
	} {
		path := filepath.Join(t.TempDir(), tc.name)
		if err := os.WriteFile(path, []byte(tc.text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := sweep.Load(path); err == nil || !strings.Contains(err.Error(), tc.want) || !strings.HasPrefix(err.Error(), path) {
			t.Errorf("%s: got %v, want %q", tc.name, err, tc.want)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(must(os.ReadFile(sample)))
	f.Add([]byte(`{"schema":1,"kind":"snapshot","time":"2027-01-01T00:00:00Z","run":{"scope":"host","local":["0x1"]},"start":{"guid":"0x1","port":1},
"gaps":[{"kind":"silent-peer","at":{"guid":"0x1","port":1}}],"nodes":[{"guid":"0x1","type":"ca","num_ports":1,"ports":[{"port":1,"reading":{}}]}],
"cabling":[{"guid":"0x1","type":"switch","num_ports":2,"ports":[{"port":1,"peer":{"guid":"0x1","port":2}},{"port":2,"peer":{"guid":"0x1","port":1}}]}]}`))
	path := filepath.Join(f.TempDir(), "fuzz.json")
	f.Fuzz(func(t *testing.T, data []byte) {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		s, err := sweep.Load(path)
		if err != nil {
			return
		}
		for _, v := range []health.Verdict{health.Judge(s, nil), simtest.Qualify(s, nil)} {
			if v.Status == health.OK && v.Coverage.PortsRead < v.Coverage.Ports {
				t.Errorf("OK with coverage %+v", v.Coverage)
			}
		}
	})
}
