package health_test

import (
	"compress/gzip"
	"encoding/csv"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/sim"
	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/internal/testenv"
	"github.com/ibsweep/ibsweep/internal/wire/prm"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

const ndrTree = "fattree: {leaves: 2, spines: 2, hosts: 4, uplinks: 8, speed: NDR}\n"

func ndrLab(t *testing.T, edits string) *simtest.Lab {
	return simtest.New(t, ndrTree+"edits: ["+edits+"]")
}

func readPHY(lab *simtest.Lab, opts sweep.Options) *sweep.Snapshot {
	opts.Sections = []sweep.Section{sweep.SectionPHY}
	opts.Suspects = func(s *sweep.Snapshot) []discover.PortID { return health.Suspects(s, nil) }
	return lab.Sweep(opts)
}

func TestPhysicalFindings(t *testing.T) {
	for name, c := range map[string]struct {
		edits, limits string
		want          []string
		advice        []string // of the first finding
	}{
		"healthy": {edits: "{match: leaf01/6, phy: {effective_ber: 1e-14, symbol_errors: 2, age: 1s}}"},
		"the most serious rate": {
			edits:  "{match: leaf01/1, phy: {symbol_ber: 1e-11, effective_ber: 1e-9, raw_ber: 1e-4, serial: SN1}}",
			want:   []string{"critical ber: symbol BER is 1e-11 on leaf01 port 1 in the 24 h since its last clear (limit 1e-12)"},
			advice: []string{"MCP4Y10-N002 serial SN1 in leaf01 port 1", "recheck leaf01/1 --phy"},
		},
		"more bits than 64 can count": {edits: "{match: leaf01/1, phy: {age: 12100h, symbol_ber: 1e-15, raw_ber: 1e-6}}"},
		"a dirty fibre": {
			edits: "{match: leaf01/6, phy: {rx_power: {2: -14}, lane_ber: {2: 2e-3}}}, {match: spine02/1, phy: {tx_power: {2: 0.5}}}",
			want: []string{
				"critical module: receive power is -14.0 dBm on lane 2 of leaf01 port 6 (limit -10.0)",
				"warning ber: raw BER is 5e-4 on leaf01 port 6 in the 24 h since its last clear (limit 1e-5)",
			},
			advice: []string{"sends 0.5 dBm on lane 2", "Clean both ends of the fibre"},
		},
		"an active cable cannot be cleaned": {
			edits:  "{match: leaf01/6, phy: {cable: active cable, rx_power: {0: -40}}}",
			want:   []string{"critical module: receive power is -40.0 dBm on lane 0 of leaf01 port 6 (limit -10.0)"},
			advice: []string{"Replace the cable"},
		},
		"a weak transmitter within its limits": {
			edits:  "{match: leaf01/6, phy: {rx_power: {2: -11}}}, {match: spine02/1, phy: {tx_power: {1: -7}, serial: FAR}}",
			want:   []string{"critical module: receive power is -11.0 dBm on lane 2 of leaf01 port 6 (limit -10.0)"},
			advice: []string{"Replace the module, serial FAR, in spine02 port 1"},
		},
		"a failing laser": {
			edits:  "{match: leaf01/6, phy: {bias: {3: 9}, serial: NEAR}}",
			want:   []string{"critical module: laser bias is 9.0 mA on lane 3 of leaf01 port 6 (limit 8.5)"},
			advice: []string{"Replace the module, serial NEAR, in leaf01 port 6"},
		},
		"a gauge that measures nothing": {edits: "{match: leaf01/6, phy: {tx_power: {0: -40, 1: -40, 2: -40, 3: -40}}}"},
		"lanes that the module does not report": {
			edits: "{match: leaf01/6, phy: {rx_power: {0: -40, 1: -40}, tx_power: {0: -40, 1: -40}, bias: {0: 0, 1: 0}}}",
		},
		"a weak lane after one that is not reported": {
			edits:  "{match: leaf01/6, phy: {rx_power: {1: -40, 3: -14}, tx_power: {1: -40}, bias: {1: 0}}}, {match: spine02/1, phy: {tx_power: {3: 0.5}}}",
			want:   []string{"critical module: receive power is -14.0 dBm on lane 3 of leaf01 port 6 (limit -10.0)"},
			advice: []string{"sends 0.5 dBm on lane 3"},
		},
		"a lane that is not reported is no weak transmitter": {
			edits:  "{match: leaf01/6, phy: {rx_power: {3: -14}}}, {match: spine02/1, phy: {rx_power: {1: -40}, tx_power: {1: -40}, bias: {1: 0}}}",
			want:   []string{"critical module: receive power is -14.0 dBm on lane 3 of leaf01 port 6 (limit -10.0)"},
			advice: []string{"whose power is not known", "Clean both ends"},
		},
		"the lane that a narrow link lost": {
			edits: "{match: leaf01/6, width: 1x, phy: {rx_power: {3: -40}}}",
			want: []string{
				"critical module: receive power is -40.0 dBm on lane 3 of leaf01 port 6 (limit -10.0)",
				"critical width: leaf01 port 6 runs at 1x though both ends have 4x enabled",
			},
		},
		"a twin": {
			edits: `{match: "leaf01/[5-6]", phy: {raw_ber: 1e-4, serial: TWIN}}`,
			want: []string{
				"warning ber: raw BER is 1e-4 on leaf01 port 5 in the 24 h since its last clear (limit 1e-5)",
				"warning ber: raw BER is 1e-4 on leaf01 port 6 in the 24 h since its last clear (limit 1e-5)",
			},
			advice: []string{"Ports 5 and 6 share one module", "Replace the module, serial TWIN,"},
		},
		"a hot twin is one module": {
			edits: `{match: "leaf01/[5-6]", phy: {temperature: 74, voltage: 2.9}}`,
			want: []string{
				"critical module: the module in leaf01 port 5 and port 6 has a supply of 2.90 V (limit 3.10)",
				"warning module: the module in leaf01 port 5 and port 6 is at 74 C (limit 70)",
			},
		},
		"cooling": {
			edits:  `{match: "leaf01/[1-12]", phy: {temperature: 74}}, {match: leaf01/9, phy: {temperature: 83}}`,
			want:   []string{"critical module: 6 modules in leaf01 are too hot; the one in port 9 is at 83 C (limit 80)"},
			advice: []string{"fans"},
		},
		"power": {
			edits:  `{match: "leaf01/[1-12]", phy: {voltage: 3}}, {match: leaf01/9, phy: {voltage: 2.8}}`,
			want:   []string{"critical module: 6 modules in leaf01 have a supply voltage out of range; the one in port 9 has 2.80 V (limit 3.10)"},
			advice: []string{"power supplies"},
		},
		"a flapping link": {
			edits:  "{match: leaf01/6, counters: {LinkDownedCounter: 9}, phy: {down_blame: 2, down_reason: 21, remote_reason: 25, status: 15}}",
			limits: "counters: {LinkDownedCounter: 3}",
			want: []string{
				"warning counter: LinkDownedCounter is 9 on leaf01 port 6 (limit 3)",
				"warning module: the firmware of leaf01 port 6 says: poor signal (code 15)",
			},
			advice: []string{"last dropped by spine02 port 1: module too hot"},
		},
		"down ports": {
			edits: `{match: "leaf01/[5-7]", unplug: true, counters: {LinkDownedCounter: 1}}, {match: leaf01/30, phy: {cable: copper}},
				{match: leaf01/5, phy: {cable: transceiver, status: 1030, message: "Too\e[2J hot"}}, {match: leaf01/7, phy: {cable: copper}}`,
			want: []string{
				`warning module: leaf01 port 5 holds a module but has no link; its firmware says: "Too [2J hot" (code 1030)`,
				"info module: leaf01 port 7 holds a module but has no link; its firmware says: no signal (code 57)",
			},
		},
		"firmware that ignores InfiniBand's numbers": {
			edits: "{match: leaf01, registers: ignores_ib_numbers}, {match: leaf01/6, phy: {effective_ber: 1e-10}}",
			want:  []string{"warning ber: effective BER is 1e-10 on leaf01 port 6 in the 24 h since its last clear (limit 1e-12)"},
		},
		"no map of lanes": {
			edits: "{match: leaf01, registers: no_lane_map}, {match: leaf01/6, phy: {rx_power: {1: -40}}}, {match: leaf01/8, phy: {rx_power: {1: -12}}}",
			want:  []string{"critical module: receive power is -12.0 dBm on a lane of the module of leaf01 port 8 (limit -10.0)"},
		},
		"overrides and silences": {
			edits:  "{match: leaf01/1, phy: {symbol_ber: 1e-11}}, {match: leaf01/6, phy: {rx_power: {2: -14}}}, {match: leaf02/1, phy: {raw_ber: 1e-4}}",
			limits: "overrides: [{match: node001, phy: {symbol_ber: 1e-10}}, {match: spine02, phy: off}]\nsilences: [{match: node005, until: 2999-01-01}]",
			want:   []string{"info ber: raw BER is 1e-4 on leaf02 port 1 in the 24 h since its last clear (limit 1e-5)"},
		},
		"silent registers": {
			edits: "{match: leaf02, registers: silent}",
			want:  []string{"unknown unread: leaf02 does not answer register queries: error rates or modules of 12 ports not read"},
		},
		"silent modules cost no error rate": {
			edits: "{match: leaf02, registers: silent_modules}, {match: leaf02/9, phy: {raw_ber: 1e-4}}",
			want: []string{
				"unknown unread: leaf02 does not answer register queries: error rates or modules of 12 ports not read",
				"warning ber: raw BER is 1e-4 on leaf02 port 9 in the 24 h since its last clear (limit 1e-5)",
			},
		},
		"a silent node is one finding": {
			edits: "{match: leaf02, dead_pma: true}",
			want:  []string{"unknown unread: leaf02 does not answer counter queries: 12 ports not read"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				limits := simtest.Thresholds(t, c.limits)
				suspects := func(s *sweep.Snapshot) []discover.PortID { return health.Suspects(s, limits) }
				v := health.Judge(ndrLab(t, c.edits).Sweep(sweep.Options{Sections: []sweep.Section{sweep.SectionPHY}, Suspects: suspects}), limits)
				if diff := cmp.Diff(c.want, simtest.Lines(v.Findings)); diff != "" {
					t.Fatal(diff)
				}
				for _, want := range c.advice {
					if f := v.Findings[0]; !strings.Contains(f.Cause+" "+f.Action+" "+f.Modules(), want) {
						t.Errorf("%q is not in: %s %s", want, f.Cause, f.Action)
					}
				}
			})
		})
	}
}

func TestAdviceOnADownPortFollowsItsStatus(t *testing.T) {
	for want, codes := range map[string][]int{
		"Reseat it, replace it":   {15, 1026, 1031, 1050},
		"this kind of cable":      {16, 1029},
		"too little power":        {1032, 1035, 1040},
		"The port's settings":     {1036},
		"external laser":          {1055, 1063},
		"The other end is off or": {1, 57, 1033, 1054},
	} {
		for _, code := range codes {
			edit := fmt.Sprintf("{match: leaf01/5, unplug: true, counters: {LinkDownedCounter: 1}, phy: {cable: transceiver, status: %d}}", code)
			found := health.Judge(readPHY(ndrLab(t, edit), sweep.Options{}), nil).Findings
			if len(found) != 1 || !strings.Contains(found[0].Cause+" "+found[0].Action, want) {
				t.Errorf("status %d: %q is not in %+v", code, want, found)
			}
		}
	}
}

func TestLightThatIsNotJudgedIsANote(t *testing.T) {
	want := []string{"Light was not judged on some lanes of 1 cable end, whose modules show none although the link is up: leaf01 port 6."}
	for _, edits := range []string{
		"{match: leaf01/6, phy: {rx_power: {0: -40, 1: -40, 2: -40, 3: -40}}}",
		"{match: leaf01/6, phy: {rx_power: {1: -40}, tx_power: {1: -40}, bias: {1: 0}}}",
		"{match: leaf01, registers: no_lane_map}, {match: leaf01/6, phy: {rx_power: {1: -40}}}",
	} {
		if v := health.Judge(readPHY(ndrLab(t, edits), sweep.Options{}), nil); v.Status != health.OK || !cmp.Equal(v.Notes, want) {
			t.Errorf("%s: got %v, %q", edits, v.Status, v.Notes)
		}
	}
}

func TestOneWeakLaneOfAnUnmappedTwinIsNotTwoFaults(t *testing.T) {
	lab := ndrLab(t, "")
	s := readPHY(lab, sweep.Options{})
	for _, name := range []string{"leaf01/5", "leaf01/6"} {
		phy := s.Reading(lab.At(name)).PHY
		m := phy.Module.Fields()
		m.Slots, m.RxPower.Values = []int{0, 1, 2, 3, 4, 5, 6, 7}, []float64{0, 0, 0, 0, 0, -14, 0, 0}
		phy.Module = m.Pack()
	}
	found := health.Judge(s, nil).Findings
	if len(found) != 2 || found[0].Severity != health.Warning || !strings.Contains(found[0].Action, "Clean both ends") {
		t.Errorf("got %+v", found)
	}
}

func TestAWeakLaneIsOneFaultWhetherOrNotItIsMapped(t *testing.T) {
	lab := ndrLab(t, "{match: leaf01/6, phy: {rx_power: {2: -14}}}")
	s := readPHY(lab, sweep.Options{})
	mapped := health.Judge(s, nil)
	phy := s.Reading(lab.At("leaf01/6")).PHY
	m := phy.Module.Fields()
	m.Mapped = false
	phy.Module = m.Pack()
	unmapped := health.Judge(s, nil)
	withLane, without := mapped.Findings[0], unmapped.Findings[0]
	if withLane.Lane == nil || without.Lane != nil {
		t.Fatalf("got %q and %q", withLane.Message, without.Message)
	}
	if ends(s, nil, withLane) || ends(readPHY(lab, sweep.Options{}), nil, without) {
		t.Error("one form of the finding resolves the other")
	}
	if mended := readPHY(ndrLab(t, ""), sweep.Options{}); !ends(mended, nil, withLane) || !ends(mended, nil, without) {
		t.Error("a sound module does not resolve both")
	}
}

func TestRegistersThatAreNotOfferedAreANote(t *testing.T) {
	for _, how := range []string{"none", "refused"} {
		v := health.Judge(readPHY(ndrLab(t, "{match: leaf02, registers: "+how+"}"), sweep.Options{}), nil)
		want := []string{"Error rates could not be read on 12 of 48 cable ends: the registers are not offered by leaf02."}
		if v.Status != health.OK || v.Coverage.PHYRead != 36 || !cmp.Equal(v.Notes, want) {
			t.Errorf("%s: got %v, %+v, %q", how, v.Status, v.Coverage, v.Notes)
		}
	}
}

func TestRateIsThatOfTheInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lab := ndrLab(t, "{match: leaf01/1, phy: {symbol_errors: 100000}}, {match: leaf01/2, phy: {age: 9000h}}")
		first := readPHY(lab, sweep.Options{})
		old := health.Judge(first, nil).Findings
		prior := sweep.Prior{MinAge: time.Hour}
		prior.Add(first)

		time.Sleep(time.Minute)
		if got := health.Judge(readPHY(lab, sweep.Options{Prior: prior}), nil); len(old) != 1 || got.Status != health.Critical {
			t.Errorf("running again at once gives %v after %q", got.Status, simtest.Lines(old))
		}

		time.Sleep(59 * time.Minute)
		lab.Change(func() { lab.Port(lab.At("leaf01/2")).PHY.SymbolErrors = 15300 })
		second := readPHY(lab, sweep.Options{Prior: prior})
		v := health.Judge(second, nil)
		want := []string{"critical ber: symbol BER is 1e-11 on leaf01 port 2 over the last 60 min (limit 1e-12)"}
		if diff := cmp.Diff(want, simtest.Lines(v.Findings)); diff != "" || !ends(second, nil, old[0]) {
			t.Errorf("the old rate has not ended, or:\n%s", diff)
		}
		if passed, ok := second.BitErrors(lab.At("leaf01/2").ID()); !ok || passed.Symbol != 15300 || passed.Time != time.Hour {
			t.Errorf("between the two: %+v", passed)
		}
		if ends(lab.Sweep(sweep.Options{Prior: prior}), nil, old[0]) {
			t.Error("a sweep without the registers has checked an error rate")
		}
	})
}

func TestIntervalIsMeasuredByTheDevicesClockToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lab := ndrLab(t, "{match: leaf01/1, phy: {symbol_errors: 100000, clock: 120}}")
		prior := sweep.Prior{MinAge: time.Hour}
		prior.Add(readPHY(lab, sweep.Options{}))
		time.Sleep(time.Minute)
		if v := health.Judge(readPHY(lab, sweep.Options{Prior: prior}), nil); v.Status != health.OK {
			t.Errorf("after two hours without an error: %q", simtest.Lines(v.Findings))
		}
	})
}

func TestErrorsFromBeforeARecordedClearAreWrittenOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lab := ndrLab(t, "{match: leaf01/1, phy: {symbol_errors: 100000}}")
		first, p := readPHY(lab, sweep.Options{}), lab.At("leaf01/1")
		prior := sweep.Prior{MinAge: time.Hour}
		prior.Add(first)
		prior.Apply(sweep.Clear{Port: p.ID(), Time: first.Time, PHY: first.Reading(p).PHY.Counts})
		for range 2 {
			if v := health.Judge(readPHY(lab, sweep.Options{Prior: prior}), nil); v.Status != health.OK {
				t.Errorf("got %q", simtest.Lines(v.Findings))
			}
			time.Sleep(time.Minute)
		}
	})
}

func TestOnlyItsOwnCableDrainsAHost(t *testing.T) {
	for edit, want := range map[string]string{
		"{match: leaf01/1, phy: {temperature: 75}}":    "ok []",
		"{match: leaf01/1, phy: {temperature: 85}}":    "unknown []",
		"{match: node001, phy: {temperature: 85}}":     "critical [node001]",
		"{match: leaf01/1, phy: {rx_power: {0: -14}}}": "critical [node001]",
		"{match: leaf01/1, phy: {symbol_ber: 1e-9}}":   "critical [node001]",
	} {
		lab := ndrLab(t, edit)
		v := simtest.Qualify(readPHY(lab, sweep.Options{Scope: sweep.LocalHost, Select: func(p *discover.Port) bool { return p.Node.IsHost() }}), nil)
		if got := fmt.Sprint(v.Status, v.Findings[0].Hosts); got != want {
			t.Errorf("%s: got %s, want %s", edit, got, want)
		}
	}
}

func TestEachPlaneIsJudgedAndItsModuleOnce(t *testing.T) {
	lab := simtest.New(t, `fattree: {leaves: 1, spines: 1, hosts: 2, uplinks: 1, speed: XDR, planes: 4}
edits: [{match: node002, phy: {temperature: 75}}, {match: node002/3, phy: {raw_ber: 1e-4}}]`)
	v := health.Judge(readPHY(lab, sweep.Options{}), nil)
	want := []string{
		"warning ber: raw BER is 1e-4 on node002 mlx5_0 port 3 in the 24 h since its last clear (limit 1e-5)",
		"warning module: the module in node002 mlx5_0 port 1 is at 75 C (limit 70)",
	}
	if diff := cmp.Diff(want, simtest.Lines(v.Findings)); diff != "" || v.Coverage.PHYRead != v.Coverage.Ports {
		t.Errorf("%+v\n%s", v.Coverage, diff)
	}
}

func TestLonePlaneIsAskedForAsAPlane(t *testing.T) {
	lab := simtest.New(t, `fattree: {leaves: 1, spines: 1, hosts: 2, uplinks: 1, speed: XDR, planes: 4}
edits: [{match: "node002/[1-2,4]", unplug: true}]`)
	adapter := lab.At("node002/3").Node
	asked := map[string]bool{}
	lab.Observe = func(n *discover.Node, _ mad.Address, request mad.Packet) {
		if n == adapter && request.Class() == mad.ClassMellanox && request.Modifier() == prm.BitErrors.ID {
			r := prm.BitErrors.In(request.Data())
			asked[fmt.Sprintf("port %d plane %d", r.Port(), r.Get("plane_ind"))] = true
		}
	}
	readPHY(lab, sweep.Options{})
	if diff := cmp.Diff(map[string]bool{"port 1 plane 3": true}, asked); diff != "" {
		t.Error(diff)
	}
}

func TestRegisterReadsAreFew(t *testing.T) {
	const tree = "fattree: {leaves: 24, spines: 12, hosts: 24, uplinks: 24, speed: NDR}\n"
	for edits, most := range map[string]float64{"": 2.05, `edits: [{match: "*", phy: {raw_ber: 1e-4}}]`: 3.5} {
		lab, reads := simtest.New(t, tree+edits), 0
		lab.Observe = func(_ *discover.Node, _ mad.Address, request mad.Packet) {
			if request.Class() == mad.ClassMellanox && request.Attr() != mlx.AttrGeneralInfo {
				reads++
			}
		}
		if lab.Sweep(sweep.Options{}); reads != 0 {
			t.Errorf("%d reads without PHY", reads)
		}
		ends := health.CoverageOf(readPHY(lab, sweep.Options{})).PHYRead
		if each := float64(reads) / float64(ends); ends != 2304 || each > most {
			t.Errorf("%s: %.2f reads for each of %d ends", edits, each, ends)
		}
	}
}

func TestPhysicalFindingsSurviveLoss(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lab := ndrLab(t, "{match: leaf01/6, phy: {rx_power: {2: -14}}}, {match: node007, phy: {symbol_ber: 1e-13}}")
		want := simtest.Lines(health.Judge(readPHY(lab, sweep.Options{}), nil).Findings)
		lab.Change(func() { lab.Faults = sim.Faults{Seed: 1, Drop: 0.02, Busy: 0.05, Duplicate: 0.05} })
		if diff := cmp.Diff(want, simtest.Lines(health.Judge(readPHY(lab, sweep.Options{}), nil).Findings)); diff != "" || len(want) != 2 {
			t.Errorf("%q\n%s", want, diff)
		}
	})
}

// The list gives rates, so each becomes the counts of a day at NDR.
func TestBuiltInLimitsOnARealFabricsErrorRates(t *testing.T) {
	const bits = 425e9 * 24 * 3600
	s := &sweep.Snapshot{Readings: map[discover.PortID]*sweep.Reading{}}
	s.Sections = []sweep.Section{sweep.SectionPHY}
	var nodes []*discover.Node
	for i, row := range readGzippedCSV(t, testenv.Shared(t, "corpus/ber/ndr-30458-ports.csv.gz"))[1:] {
		errors := func(column int) uint64 {
			rate, err := strconv.ParseFloat(row[column], 64)
			if err != nil {
				t.Fatal(err)
			}
			return uint64(rate * bits)
		}
		n := &discover.Node{GUID: mad.GUID(i + 1), Type: smp.CA}
		p := n.AddPort(1)
		p.Link = sim.LinkAt(smp.Rate{Width: 4, Speed: smp.NDR})
		counts := mlx.Counts{Time: 24 * time.Hour, Bits: bits, Raw: errors(4), Effective: errors(5), Symbol: errors(6)}
		s.Readings[p.ID()] = &sweep.Reading{PHY: &mlx.Physical{Counts: counts}}
		nodes = append(nodes, n)
	}
	s.Fabric = discover.NewFabric(nodes)
	got := map[string]int{"ports": len(nodes)}
	for _, f := range health.Judge(s, nil).Findings {
		if f.Check == health.CheckBER {
			got[fmt.Sprint(f.Severity, " ", f.Metric)]++
		}
	}
	if diff := cmp.Diff(map[string]int{"ports": 30458, "warning effective_ber": 26, "warning raw_ber": 13}, got); diff != "" {
		t.Error(diff)
	}
}

func readGzippedCSV(t *testing.T, path string) [][]string {
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(text).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return rows
}
