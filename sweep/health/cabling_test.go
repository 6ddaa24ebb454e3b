package health_test

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

func TestCabling(t *testing.T) {
	for name, tc := range map[string]struct{ edits, want string }{
		"unchanged":           {},
		"swapped hosts":       {"{match: node005, plug: leaf03/4}, {match: node012, plug: leaf02/1}", "warning miswired: node005 and node012 are swapped"},
		"swapped on one leaf": {"{match: node005, plug: leaf02/2}, {match: node006, plug: leaf02/1}", "warning miswired: node005 and node006 are swapped"},
		"swapped uplinks":     {"{match: leaf02/5, plug: spine02/3}, {match: leaf02/6, plug: spine01/3}", "warning miswired: leaf02 port 5 and leaf02 port 6 are swapped"},
		"moved": {"{match: node005, plug: leaf03/20}",
			"warning miswired: node005 mlx5_0 port 1 is cabled to leaf03 port 20, but belongs on leaf02 port 1"},
		"moved onto a host that is off": {"{match: node005, plug: leaf02/2}", `
			warning miswired: node005 mlx5_0 port 1 is cabled to leaf02 port 2, but belongs on leaf02 port 1
			info missing: node006 mlx5_0 is gone from leaf02 port 2, where node005 mlx5_0 is now`},
		"lost uplink": {"{match: leaf03/6, unplug: true}", "warning missing: leaf03 has 3 of 4 uplinks: port 6 to spine02 port 5 has no link"},
		"lost host":   {"{match: node009, unplug: true}", "info missing: node009 mlx5_0 is gone from leaf03 port 1"},
		"lost leaf":   {"{match: leaf03, unplug: true}", "critical missing: switch leaf03 is gone, with 4 adapters behind it"},
		"lost leaf and spine": {"{match: 'leaf03,spine02', unplug: true}", `
			critical missing: switch leaf03 is gone, with 4 adapters behind it
			critical missing: switch spine02 is gone`},
		"a silent leaf is not missing": {"{match: leaf03, dead_sma: true}",
			"unknown unreachable: leaf03 does not answer, with 4 adapters behind it; its link is up at spine01 port 5, spine01 port 6, spine02 port 5 and spine02 port 6"},
		"a port seen down is proof, though another node is silent": {"{match: node009, unplug: true}, {match: node002, dead_sma: true}", `
			unknown unreachable: node002 mlx5_0 does not answer; its link is up at leaf01 port 2
			info missing: node009 mlx5_0 is gone from leaf03 port 1`},
		"a lost spine beside a silent leaf": {"{match: spine02, unplug: true}, {match: leaf03, dead_sma: true}", `
			critical missing: switch spine02 is gone
			unknown unreachable: leaf03 does not answer, with 4 adapters behind it; its link is up at spine01 port 5 and spine01 port 6`},
		"replaced adapter": {"{match: node009, guid: '0x1230'}", "info miswired: node009 mlx5_0 was replaced: its GUID was 0x0c42a10300000090 and is now 0x0000000000001230"},
		"replaced switch":  {"{match: leaf03, guid: '0x1230'}", "info miswired: leaf03 was replaced: its GUID was 0xb8cef60300000030 and is now 0x0000000000001230"},
	} {
		for _, required := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					prior := sweep.Prior{Cabling: simtest.Tree(t).Sweep(sweep.Options{}).Fabric, Required: required}
					v, want := health.Judge(simtest.Tree(t, tc.edits).Sweep(sweep.Options{Prior: prior}), nil), tc.want
					if required {
						want = strings.NewReplacer("warning", "critical", "info missing", "critical missing").Replace(want)
						// A critical finding moves ahead of an unknown one.
						if first, second, _ := strings.Cut(strings.TrimSpace(want), "\n"); strings.HasPrefix(first, "unknown") && second != "" {
							want = second + "\n" + first
						}
					}
					expect(t, v, want)
				})
			})
		}
	}
}

func TestCablingOfAnotherFabric(t *testing.T) {
	other := simtest.Tree(t, "{match: leaf01, unplug: true}").Sweep(sweep.Options{}).Fabric // node001 alone
	other.Nodes[0].GUID++
	lab := simtest.Tree(t)
	expect(t, health.Judge(lab.Sweep(sweep.Options{Prior: sweep.Prior{Cabling: other}}), nil), "")
	other.Nodes[0].GUID++
	if v := health.Judge(lab.Sweep(sweep.Options{Prior: sweep.Prior{Cabling: other, Required: true}}), nil); v.Status != health.Critical {
		t.Errorf("status %v when nothing expected is there", v.Status)
	}
}

func TestLocalPortDownProvesNothing(t *testing.T) {
	prior := sweep.Prior{Cabling: simtest.Tree(t).Sweep(sweep.Options{}).Fabric, Required: true}
	s := simtest.Tree(t, "{match: node001, unplug: true}").Sweep(sweep.Options{Prior: prior})
	expect(t, health.Judge(s, nil), "unknown state: the local port, node001 mlx5_0 port 1, is down, so no fabric was seen")
}
