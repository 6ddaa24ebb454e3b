package recheck_test

import (
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/recheck"
)

// An HDR link receives 1.2e13 bits in a minute.
func TestFewBitErrorsAreNoQuiet(t *testing.T) {
	for _, c := range []struct {
		rate, limits string
		want         recheck.Outcome
	}{
		{"0", "", recheck.Quiet},
		{"1.2e-13", "", recheck.Idle},
		{"1.2e-13", "phy: {symbol_ber: {warn: 1e-12}}", recheck.Quiet},
		{"2.4e-12", "", recheck.Idle}, // one burst
		{"1e-11", "", recheck.Returned},
	} {
		synctest.Test(t, func(t *testing.T) {
			lab := simtest.Tree(t, `{match: "*", phy: {clock: 1}}`, fmt.Sprintf("{match: leaf01/5, phy: {symbol_ber: %s}}", c.rate))
			limits := simtest.Thresholds(t, c.limits)
			s := lab.Sweep(sweep.Options{Sections: []sweep.Section{sweep.SectionPHY}})
			cables := recheck.Plan(s, limits, s.Fabric.Port(lab.At("leaf01/5").ID()))
			recheck.Clear(t.Context(), lab.Client, cables, func(recheck.Record) error { return nil })
			recheck.Watch(t.Context(), lab.Client, s, limits, cables, aMinute)
			if len(cables) != 1 || cables[0].Outcome != c.want {
				t.Errorf("at %s with limits %q: %+v, want %v", c.rate, c.limits, *cables[0], c.want)
			}
		})
	}
}

func TestTrafficMustReachTheEndThatHadErrors(t *testing.T) {
	for direction, want := range map[string]recheck.Outcome{"PortXmitData": recheck.Idle, "PortRcvData": recheck.Quiet} {
		synctest.Test(t, func(t *testing.T) {
			lab := simtest.Tree(t, "{match: leaf01/2, counters: {PortRcvErrors: 9000}, growth: {"+direction+": 5e9}}")
			s := lab.Sweep(sweep.Options{})
			cables := recheck.Plan(s, nil)
			recheck.Clear(t.Context(), lab.Client, cables, func(recheck.Record) error { return nil })
			recheck.Watch(t.Context(), lab.Client, s, nil, cables, aMinute)
			if len(cables) != 1 || cables[0].Outcome != want {
				t.Errorf("with %s: %+v", direction, *cables[0])
			}
		})
	}
}
