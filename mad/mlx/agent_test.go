package mlx_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/mlx"
)

func openLeaf(t *testing.T, lab *simtest.Lab) *mlx.Agent {
	t.Helper()
	lid := lab.At("leaf01/1").Addressed().LID
	a, err := mlx.OpenSwitch(t.Context(), lab.Client, lid, generalInfo(t, lab.Client, lid), []mad.PortNum{1, 2, 3, 4, 5, 6, 7, 8})
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestEachPortIsItselfAndNothingIsCleared(t *testing.T) {
	for _, quirk := range []string{`""`, "refuses_ib_numbers", "ignores_ib_numbers"} {
		lab := simtest.Tree(t, "{match: leaf01, registers: "+quirk+"}",
			"{match: leaf01/6, phy: {serial: SIX, symbol_errors: 6}}", "{match: leaf01/35, phy: {cable: copper, serial: MIRROR}}")
		lab.Observe = func(_ *discover.Node, _ mad.Address, request mad.Packet) {
			clearsOrCaps := request.Modifier() == 0x5008 && request[registerAt+4] != 0
			if request.Method() != mad.Get || clearsOrCaps {
				t.Errorf("a harmful request: %x", []byte(request))
			}
		}
		phy, err := readAll(t, openLeaf(t, lab), mlx.Port{Number: 6, Width: 4})
		if err != nil || phy.Counts.Symbol != 6 || phy.Module.Serial != "SIX" {
			t.Errorf("%s: got %+v, %v", quirk, phy, err)
		}
	}
}

func TestLanesAreMappedOnlyWhenInDoubt(t *testing.T) {
	for phy, wantMapped := range map[string]bool{"{}": false, "{rx_power: {2: -14}}": true, "{rx_power: {2: -40}}": true, "{bias: {0: 1}}": true} {
		lab := simtest.New(t, "fattree: {leaves: 1, spines: 1, hosts: 4, uplinks: 4, speed: NDR}\nedits: [{match: leaf01/6, phy: "+phy+"}]")
		m, err := openLeaf(t, lab).Module(t.Context(), mlx.Port{Number: 6, Width: 4}, false)
		if err != nil || m.Mapped != wantMapped || !slices.Equal(m.Slots, []int{4, 5, 6, 7}) || len(m.RxPower().Values) != 4 {
			t.Errorf("%s: got %+v, %v", phy, m, err)
		}
	}
}

func TestNoLaneIsDarkWithoutTheMap(t *testing.T) {
	lab := simtest.Tree(t, "{match: leaf01, registers: no_lane_map}", "{match: leaf01/6, phy: {rx_power: {2: -40}, tx_power: {0: 0}}}")
	m, err := openLeaf(t, lab).Module(t.Context(), mlx.Port{Number: 6, Width: 4}, true)
	if err != nil || m.Mapped || !slices.Equal(m.Slots, []int{0, 1, 3}) || fmt.Sprint(m.TxPower().Values[0]) != "0" {
		t.Errorf("got %+v, %v", m, err)
	}
}

func TestCountsSince(t *testing.T) {
	earlier := mlx.Counts{Time: time.Hour, Bits: 1000, Raw: 50, Symbol: 5}
	for _, c := range []struct {
		now, want mlx.Counts
		cleared   bool
	}{
		{mlx.Counts{Time: 3 * time.Hour, Bits: 3000, Raw: 70, Symbol: 5}, mlx.Counts{Time: 2 * time.Hour, Bits: 2000, Raw: 20}, false},
		{mlx.Counts{Time: time.Minute, Bits: 3000, Raw: 70, Symbol: 9}, mlx.Counts{Time: time.Minute, Bits: 3000, Raw: 70, Symbol: 9}, true},
		{mlx.Counts{Time: 3 * time.Hour, Bits: 3000, Raw: 70}, mlx.Counts{Time: 3 * time.Hour, Bits: 3000, Raw: 70}, true},
	} {
		if got, cleared := c.now.Since(earlier); got != c.want || cleared != c.cleared {
			t.Errorf("%+v: got %+v, %v", c.now, got, cleared)
		}
	}
	if got, cleared := (mlx.Counts{Time: 2, Bits: 5}).Since(mlx.Counts{Time: 1, Bits: 1<<64 - 5}); got.Bits != 10 || cleared {
		t.Errorf("over a wrap: got %+v, %v", got, cleared)
	}
}

func TestEveryDefinedLinkDownReasonHasWords(t *testing.T) {
	for reason := range mlx.DownReason(64) {
		defined := reason <= 53 || reason >= 58 && reason <= 62
		if numbered := reason.String() == fmt.Sprint("reason ", uint8(reason)); numbered == defined {
			t.Errorf("%d is %q", uint8(reason), reason)
		}
	}
}
