package identity_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/ibsweep/ibsweep/internal/fabric/identity"
	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/sweep"
)

func TestReplacements(t *testing.T) {
	const newSwitch = `{match: leaf03, guid: '0x1230', description: "MF0;switch-001230:MQM8700/U1"}`
	old := simtest.Tree(t).Sweep(sweep.Options{}).Fabric
	for edits, want := range map[string][]string{
		"":                                 nil,
		"{match: leaf03, unplug: true}":    nil,
		"{match: node009, guid: '0x1230'}": {"node009 mlx5_0 > node009 mlx5_0"},
		"{match: node009, guid: '0x1230', description: other}": nil,
		newSwitch: {"leaf03 > switch-001230"},
		newSwitch + ", {match: node009, guid: '0x1240'}": {"leaf03 > switch-001230", "node009 mlx5_0 > node009 mlx5_0"},
	} {
		var got []string
		for gone, successor := range identity.Replacements(old, simtest.Tree(t, edits).Sweep(sweep.Options{}).Fabric) {
			got = append(got, fmt.Sprint(gone.DisplayName(), " > ", successor.DisplayName()))
		}
		slices.Sort(got)
		if !slices.Equal(got, want) {
			t.Errorf("after %s: %q, want %q", edits, got, want)
		}
	}
}
