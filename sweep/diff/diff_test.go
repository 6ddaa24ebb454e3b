package diff_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/diff"
)

func read(t *testing.T, edits ...string) *sweep.Snapshot {
	t.Helper()
	return simtest.Tree(t, edits...).Sweep(sweep.Options{Sections: []sweep.Section{sweep.SectionPHY, sweep.SectionFirmware, sweep.SectionManagers}})
}

func changes(t *testing.T, before, after *sweep.Snapshot) string {
	t.Helper()
	result, err := diff.Of(before, after)
	if err != nil {
		t.Fatal(err)
	}
	lines := lists.Map(result.Changes, func(c diff.Change) string { return strings.TrimSpace(fmt.Sprint(c.Effect, " ", c.Kind, " ", c.At)) })
	return strings.Join(slices.Concat(lines, result.NotCompared), "; ")
}

func TestEachKindBothWays(t *testing.T) {
	for edit, want := range map[string][2]string{
		"{match: node002, counters: {SymbolErrorCounter: 9}}": {"", ""},
		"{match: node002, unplug: true}":                      {"worse gone node002 mlx5_0", "neutral added node002 mlx5_0"},
		"{match: leaf02/5, unplug: true}":                     {"worse gone leaf02 port 5", "neutral added leaf02 port 5"},
		"{match: leaf02/5, width: 2x}":                        {"worse rate leaf02 port 5", "better rate leaf02 port 5"},
		"{match: leaf02/5, state: Initialize}":                {"worse rate leaf02 port 5", "better rate leaf02 port 5"},
		"{match: leaf02/5, phy: {raw_ber: 1e-4}}":             {"worse level leaf02 port 5", "better level leaf02 port 5"},
		"{match: leaf02/5, phy: {rx_power: {2: -9}}}":         {"worse level leaf02 port 5", "better level leaf02 port 5"},
		"{match: leaf02/5, phy: {serial: NEW1}}":              {"neutral module leaf02 port 5", "neutral module leaf02 port 5"},
		"{match: leaf02, firmware: 27.1.1}":                   {"neutral firmware leaf02", "neutral firmware leaf02"},
		"{match: node002, description: gpu2 mlx5_0}":          {"neutral renamed gpu2 mlx5_0", "neutral renamed node002 mlx5_0"},
		"{match: node002, dead_sma: true}":                    {"the part of the fabric that AFTER did not see", "the part of the fabric that BEFORE did not see"},
	} {
		t.Run(edit, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				before, after := read(t), read(t, edit)
				if got := [2]string{changes(t, before, after), changes(t, after, before)}; got != want {
					t.Errorf("got %q, want %q", got, want)
				}
			})
		})
	}
}

func TestMovesReplacementsAndManagers(t *testing.T) {
	lab := simtest.Tree(t)
	before := lab.Sweep(sweep.Options{Sections: []sweep.Section{sweep.SectionManagers}})
	lab.Recable("node002", "leaf01/3", "node003", "leaf01/2")
	after := lab.Sweep(sweep.Options{Sections: []sweep.Section{sweep.SectionManagers}})
	after.Managers = nil
	n := after.Fabric.Node(lab.At("node012").Node.GUID)
	n.GUID++
	after.Fabric = discover.NewFabric(after.Fabric.Nodes)
	want := "worse manager; neutral moved node002 mlx5_0 port 1; neutral moved node003 mlx5_0 port 1; neutral replaced node012 mlx5_0; firmware; modules and light"
	if got := changes(t, before, after); got != want {
		t.Error(got)
	}
}
