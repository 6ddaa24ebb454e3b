package ibdiag

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/testenv"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

var smallCables = string(must(os.ReadFile("testdata/small.cables")))

// withCables loads a folder with the small dump, and the small cables file with each pair of old and new text replaced.
func withCables(t *testing.T, pairs ...string) (*sweep.Snapshot, error) {
	t.Helper()
	folder, text := t.TempDir(), strings.NewReplacer(pairs...).Replace(smallCables)
	if err := errors.Join(
		os.WriteFile(filepath.Join(folder, "ibdiagnet2.db_csv"), []byte(small), 0o600),
		os.WriteFile(filepath.Join(folder, "ibdiagnet2.cables"), []byte(text), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	return LoadFolder(folder)
}

func TestModuleOfACablesFile(t *testing.T) {
	s := must(withCables(t))
	want := &mlx.ModuleFields{
		Kind: mlx.Transceiver, Form: "OSFP", Vendor: "Acme", Part: "OPTIC-1", Serial: "A0001", Date: "2025-01-31", Wavelength: 850,
		Temperature: mlx.Gauge{Values: []float64{51}, Low: -5, High: 80},
		Voltage:     mlx.Gauge{Values: []float64{3.3}, Low: 2.97, High: 3.63},
		RxPower:     mlx.Gauge{Values: []float64{0, 2, -2}, Low: -6, High: 4},
		Bias:        mlx.Gauge{Values: []float64{7.1, 7.2, 7.3}, Low: 3, High: 13},
		Slots:       []int{0, 1, 2},
	}
	if diff := cmp.Diff(want, s.Readings[discover.PortID{Node: 0x20, Port: 1}].PHY.Module.Fields()); diff != "" {
		t.Error(diff)
	}
	if v := health.Judge(s, nil); v.Status != health.OK || noted(v, "another run") {
		t.Error(v.Findings, v.Notes)
	}
}

func TestFaultyModulesOfACablesFile(t *testing.T) {
	for want, edit := range map[string][]string{
		"warning module module-hot":      {"51C", "75C"},
		"critical module module-voltage": {"3300000uV", "2500000uV"},
		"critical module low-light":      {"65534.000", "65524.000"},
		"critical module failing-laser":  {"7.200 mA", "14.000 mA"},
		"":                               {"RXPowerHighThresh: 4", "RXPowerHighThresh: 25000", "RXPowerLowThresh: 65530", "RXPowerLowThresh: 500"},
	} {
		if got := alarms(health.Judge(must(withCables(t, edit...)), nil)); got != want {
			t.Errorf("%q: %s", edit, got)
		}
	}
}

func TestDamagedCablesFile(t *testing.T) {
	for want, edit := range map[string][]string{
		"cables:15: Temperature is not a number of C":              {"51C", "51,5C"},
		"cables:36: a record should begin like":                    {"GUID=0x0000000000000010", "GUID=?"},
		"cables:36: port 1 of 0x0000000000000021 is listed twice":  {"Port=2 Lid=0x0001 GUID=0x0000000000000010", "Port=1 Lid=0x0001 GUID=0x21"},
		"cables:38: the record has a second Vendor":                {"Port=2", "#"},
		`cables:46: the file ends before its line "File closed"; `: {"# File closed", "#"},
		"cables:6: no record begins with Port=":                    {"Port=", "Other="},
	} {
		if _, err := withCables(t, edit...); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%v, want %s", err, want)
		}
	}
}

func TestEmptyCablesFile(t *testing.T) {
	if v := health.Judge(must(withCables(t, smallCables, "")), nil); !noted(v, "lists no module") || !strings.Contains(lacking(v), "phy not-recorded,") {
		t.Error(v.Notes, v.NotChecked)
	}
}

func TestRealFolder(t *testing.T) {
	v := health.Judge(must(LoadFolder(testenv.Shared(t, "corpus/ibdiagnet"))), nil)
	if slices.ContainsFunc(v.Findings, func(f health.Finding) bool { return f.Check == health.CheckModule }) {
		t.Error(alarms(v))
	}
	if !noted(v, "at 2025-03-15 06:54 UTC, 16 days before") || !strings.Contains(lacking(v), "phy partly-recorded") {
		t.Error(v.Notes, v.NotChecked)
	}
	i := slices.IndexFunc(v.Findings, func(f health.Finding) bool { return f.Value != nil && *f.Value == 1436771 })
	if i < 0 || !strings.Contains(v.Findings[i].Modules(), "serial G24") {
		t.Error("the worst cable is not named with its modules")
	}
}

func TestTwinModuleHasLanesOnlyOnItsFirstPort(t *testing.T) {
	s := must(LoadFolder(testenv.Shared(t, "corpus/ibdiagnet")))
	first, second := s.Readings[discover.PortID{Node: 0xb0cf0e0300e5b940, Port: 1}].PHY.Module, s.Readings[discover.PortID{Node: 0xb0cf0e0300e5b940, Port: 2}].PHY.Module
	if first.Serial != second.Serial || len(first.Bias().Values) != 4 || second.Bias().Values != nil || second.Temperature().Values == nil {
		t.Errorf("%+v\n%+v", *first, *second)
	}
}

func FuzzReadCables(f *testing.F) {
	f.Add(smallCables)
	f.Fuzz(func(t *testing.T, text string) {
		c, err := readCables(strings.NewReader(text), "c")
		if err != nil {
			if !strings.HasPrefix(err.Error(), "c:") {
				t.Error(err)
			}
			return
		}
		s := must(read(small))
		c.addTo(s)
		health.Judge(s, nil)
	})
}
