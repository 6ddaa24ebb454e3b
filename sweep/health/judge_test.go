package health_test

import (
	"cmp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// expect compares findings with want, which has one to a line.
func expect(t *testing.T, v health.Verdict, want string) {
	t.Helper()
	var lines []string
	status := health.OK
	for line := range strings.Lines(strings.TrimSpace(want)) {
		lines = append(lines, strings.TrimSpace(line))
		var severity health.Severity
		if err := severity.UnmarshalText([]byte(strings.Fields(line)[0])); err == nil && severity != health.Info {
			status = max(status, severity)
		}
	}
	if diff := gocmp.Diff(lines, simtest.Lines(v.Findings)); diff != "" || v.Status != status {
		t.Errorf("status %v, want %v\n%s", v.Status, status, diff)
	}
	for _, f := range v.Findings {
		if f.Reason == "" || f.Remedy.Step == "" || f.Remedy.Part == "" || f.Cause == "" || f.Action == "" || !strings.HasSuffix(f.Action, f.Command) {
			t.Errorf("no advice in %+v", f)
		}
	}
}

// The simulated clock starts on 2000-01-01.
func TestOneReading(t *testing.T) {
	for name, tc := range map[string]struct{ edits, thresholds, want string }{
		"healthy":      {},
		"at the limit": {edits: "{match: leaf01/2, counters: {SymbolErrorCounter: 10, LinkDownedCounter: 200, PortXmitDiscards: 70000, PortXmitWait: 5000000000}}"},
		"over it": {
			edits: "{match: leaf01/2, counters: {SymbolErrorCounter: 11}}",
			want:  "warning counter: SymbolErrorCounter is 11 on leaf01 port 2 (limit 10)",
		},
		"the worst level only": {
			"{match: leaf01/2, counters: {SymbolErrorCounter: 99}}", "counters: {SymbolErrorCounter: {total: {critical: 50}}}",
			"critical counter: SymbolErrorCounter is 99 on leaf01 port 2 (limit 50)",
		},
		"stuck below its limit": {
			"{match: node002, pma_capabilities: 0, counters: {LocalLinkIntegrityErrors: 99}}", "LocalLinkIntegrityErrors=1000", `
			warning counter: LocalLinkIntegrityErrors is at least 15 on node002 mlx5_0 port 1 (limit 1000)
			warning saturated: LocalLinkIntegrityErrors is stuck at 15 on node002 mlx5_0 port 1 and can show no new errors`,
		},
		"overrides match either end, and the later wins": {
			`{match: "leaf01/[2-4]", counters: {PortRcvErrors: 40}}`, `
overrides:
  - {match: [node002, "node00[3]", nobody], counters: {PortRcvErrors: 50}}
  - {match: "node003:mlx5_0", counters: {PortRcvErrors: 30}}`, `
			warning counter: PortRcvErrors is 40 on leaf01 port 4 (limit 10)
			warning counter: PortRcvErrors is 40 on leaf01 port 3 (limit 30)`,
		},
		"silences last through their day": {
			`{match: "node00[2-3]", counters: {PortRcvErrors: 40}}`,
			"silences: [{match: leaf01/2, until: 2000-01-01}, {match: leaf01/3, until: 1999-12-31}]", `
			warning counter: PortRcvErrors is 40 on node003 mlx5_0 port 1 (limit 10)
			info counter: PortRcvErrors is 40 on node002 mlx5_0 port 1 (limit 10)`,
		},
		"no silence hides what was not read": {
			"{match: leaf02, dead_pma: true}", "silences: [{match: leaf02, until: 2030-01-01}]",
			"unknown unread: leaf02 does not answer counter queries: 8 ports not read",
		},
		"a limit on a counter that was not collected": {
			"{match: leaf02/1, counters: {PortXmitWait: 7}}", "overrides: [{match: leaf02/1, counters: {PortXmitWait: 5}}]",
			"unknown unread: no value for PortXmitWait on leaf02 port 1",
		},
		"silent neighbour":           {edits: "{match: node006, dead_sma: true}", want: "unknown unreachable: leaf02 port 2 is up but its peer does not answer"},
		"half-silent node":           {edits: "{match: node006, silent: [0x10]}", want: "unknown unreachable: 0x0c42a10300000060 does not describe itself"},
		"no LID":                     {edits: "{match: node006, lid: 0}", want: "unknown unread: node006 mlx5_0 port 1 has no known LID"},
		"an EDR adapter":             {edits: "{match: node006, enabled_speed: EDR, speed: EDR}"},
		"a split port":               {edits: "{match: leaf02/2, enabled_width: 2x, width: 2x}, {match: node006, enabled_width: 2x}"},
		"trained down":               {edits: "{match: node006, speed: EDR}", want: "warning speed: node006 mlx5_0 port 1 runs at EDR though both ends have HDR enabled"},
		"narrow":                     {edits: "{match: spine01/1, width: 1x}", want: "critical width: leaf01 port 5 runs at 1x though both ends have 4x enabled"},
		"a rule replaces the ends'":  {edits: "{match: node006, speed: EDR, width: 1x}", thresholds: "links: {speed: EDR, width: off}"},
		"below the rule":             {"{match: node006, enabled_speed: EDR, speed: EDR}", "links: {speed: hdr}", "critical speed: node006 mlx5_0 port 1 runs at EDR, below the required HDR"},
		"noise on a port never used": {edits: "{match: leaf01/30, counters: {SymbolErrorCounter: 99}}", want: "info counter: SymbolErrorCounter is 99 on leaf01 port 30 (limit 10), which is now down"},
		"a port that has gone down": {
			edits: "{match: leaf01/2, unplug: true, counters: {SymbolErrorCounter: 99, LinkDownedCounter: 1}}",
			want:  "warning counter: SymbolErrorCounter is 99 on leaf01 port 2 (limit 10), which is now down",
		},
		"stuck in Armed": {edits: "{match: node006, state: Armed}", want: `
			unknown unread: node006 mlx5_0 port 1 is not Active
			warning state: node006 mlx5_0 port 1 has a link but is in state Armed, not Active`},
		"no manager named": {edits: `{match: "*", sm_lid: 0}`, want: "critical sm: no subnet manager has configured this fabric"},
		"the manager has stopped": {
			edits: "{match: node001, port_capabilities: 0x4048}",
			want:  "critical sm: no master subnet manager is running; the last one was on node001 mlx5_0 port 1",
		},
		"two managers": {
			edits: "{match: leaf03, sm_lid: 9}",
			want:  "warning sm: ports disagree about the subnet manager: 16 name LID 1, but LID 9 is named by leaf03",
		},
		"duplicate LID": {edits: "{match: node006, lid: 7}", want: `
			critical duplicate-lid: node006 mlx5_0 port 1 and node007 mlx5_0 port 1 have the same LID, 7
			unknown unread: node006 mlx5_0 port 1 shares its LID with another node
			unknown unread: node007 mlx5_0 port 1 shares its LID with another node`},
		"duplicate GUID": {
			edits: "{match: node012, guid: '0x0c42a10300000060'}",
			want:  "critical duplicate-guid: more than one node has GUID 0x0c42a10300000060: it answers behind leaf02 port 2 and leaf03 port 4",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				expect(t, health.Judge(simtest.Tree(t, tc.edits).Sweep(sweep.Options{}), simtest.Thresholds(t, tc.thresholds)), tc.want)
			})
		})
	}
}

func TestNoManagerIsTwoFindingsInAll(t *testing.T) {
	s := simtest.New(t, "{fattree: {leaves: 2, spines: 1, hosts: 2, uplinks: 1}, no_sm: true}").Sweep(sweep.Options{})
	expect(t, health.Judge(s, nil), `
		critical sm: no subnet manager has configured this fabric
		unknown unread: 12 ports not read: the local port is not Active`)
}

func TestNoManagerSeenFromASwitch(t *testing.T) {
	lab := simtest.New(t, `{fattree: {leaves: 2, spines: 1, hosts: 2, uplinks: 1}, host: leaf01, edits: [{match: "*", state: Initialize, sm_lid: 0}]}`)
	expect(t, health.Judge(lab.Sweep(sweep.Options{}), nil), `
		critical sm: no subnet manager has configured this fabric
		unknown unread: 12 ports not read: the local port is not Active`)
}

func TestAggregationNodesAreNotJudged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simtest.New(t, `
fattree: {leaves: 3, spines: 1, hosts: 1, uplinks: 1, sharp: true}
edits:
  - {match: "0xb8cef60300000018", dead_pma: true}
  - {match: "0xb8cef60300000028", dead_sma: true}
  - {match: leaf03/41, width: 1x, counters: {SymbolErrorCounter: 99}}`).Sweep(sweep.Options{})
		v := health.Judge(s, nil)
		if expect(t, v, ""); v.Coverage.Ports != 12 || v.Coverage.CAs != 5 {
			t.Errorf("coverage %+v", v.Coverage)
		}
	})
}

func TestIncrease(t *testing.T) {
	type counts = map[pma.Counter]uint64
	for name, tc := range map[string]struct {
		before, after counts
		elapsed       time.Duration
		want          string
	}{
		"old and not growing": {counts{pma.SymbolErrorCounter: 5000}, counts{pma.SymbolErrorCounter: 5010}, 0, ""},
		"grown": {counts{pma.SymbolErrorCounter: 7}, counts{pma.SymbolErrorCounter: 77}, 0,
			"warning counter: SymbolErrorCounter rose by 70 in 24 h on leaf01 port 2 (limit 10)"},
		"grown fast": {nil, counts{pma.SymbolErrorCounter: 2881}, 0,
			"critical counter: SymbolErrorCounter rose by 2881 in 24 h on leaf01 port 2 (limit 120 an hour)"},
		"never extrapolated": {nil, counts{pma.SymbolErrorCounter: 120}, time.Minute,
			"warning counter: SymbolErrorCounter rose by 120 in 60 s on leaf01 port 2 (limit 10)"},
		"cleared by another":   {counts{pma.SymbolErrorCounter: 5000}, counts{pma.SymbolErrorCounter: 2}, 0, ""},
		"discards in a reboot": {nil, counts{pma.PortXmitDiscards: 999, pma.LinkDownedCounter: 1}, 0, "info restart: node002 restarted: its link dropped once"},
		"discards alone": {nil, counts{pma.PortXmitDiscards: 999}, 0,
			"warning counter: PortXmitDiscards rose by 999 in 24 h on leaf01 port 2 (limit 100)"},
		"corrected blocks":   {nil, counts{pma.FECCorrectedBlocks: 1 << 30}, 0, ""},
		"old uncorrectables": {counts{pma.FECUncorrectableBlocks: 9}, nil, 0, ""},
		"new uncorrectables": {nil, counts{pma.FECUncorrectableBlocks: 1}, 0,
			"warning fec: FECUncorrectableBlocks rose by 1 in 24 h on leaf01 port 2 (limit 0)"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				lab, opts := simtest.Tree(t), sweep.Options{Sections: []sweep.Section{sweep.SectionFEC}}
				for c, n := range tc.before {
					lab.Set("leaf01/2", c, n)
				}
				opts.Prior.Add(lab.Sweep(opts))
				time.Sleep(cmp.Or(tc.elapsed, 24*time.Hour))
				for c, n := range tc.after {
					lab.Set("leaf01/2", c, n)
				}
				v := health.Judge(lab.Sweep(opts), nil)
				if expect(t, v, tc.want); (len(v.Notes) == 1) != (name == "cleared by another") {
					t.Errorf("notes: %q", v.Notes)
				}
			})
		})
	}
}

func TestDetailsSharpenTheCause(t *testing.T) {
	lab := simtest.Tree(t,
		`{match: "node00[2-4]", counters: {PortRcvErrors: 40, PortLocalPhysicalErrors: 1, PortMalformedPktErrors: 39}}`,
		"{match: node003, no_details: true}", "{match: node004, pma_capabilities: 0x200}")
	s := lab.Sweep(sweep.Options{Details: func(s *sweep.Snapshot) map[discover.PortID]pma.Set { return health.Tripped(s, nil) }})
	for i, f := range health.Judge(s, nil).Findings {
		if strings.Contains(f.Cause, "PortMalformedPktErrors is 39") != (i == 0) || f.Command != []string{"ibsweep show node002/1", "ibsweep recheck node003/1", "ibsweep recheck node004/1"}[i] {
			t.Errorf("%v: %s %s", f.At, f.Cause, f.Action)
		}
	}
}

func TestCongestionIsRankedAsInfo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lab := simtest.Tree(t, "{match: leaf01/5, load: 0.5, growth: {PortXmitWait: 10}}", "{match: leaf01/6, growth: {PortXmitWait: 20}}", "{match: leaf01/7, counters: {PortXmitWait: 99999}}")
		opts := sweep.Options{Wanted: pma.Traffic | pma.Of(pma.PortXmitWait)}
		opts.Prior.Add(lab.Sweep(opts))
		time.Sleep(time.Minute)
		expect(t, health.Judge(lab.Sweep(opts), nil), `
			info congestion: congestion rank 1: PortXmitWait rose by 1200 on leaf01 port 6, which sent at 0% of its rate
			info congestion: congestion rank 2: PortXmitWait rose by 600 on leaf01 port 5, which sent at 50% of its rate`)
	})
}

func TestRankHoldsWhenThe32BitCounterFillsUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lab := simtest.Tree(t, "{match: leaf01/5, growth: {PortXmitWait: 1e8}}", "{match: leaf01/6, growth: {PortXmitWait: 2e8}}")
		opts := sweep.Options{Metered: true}
		opts.Prior.Add(lab.Sweep(opts))
		time.Sleep(time.Minute)
		expect(t, health.Judge(lab.Sweep(opts), nil), `
			info congestion: congestion rank 1: PortXmitWait rose by at least 12000000000 on leaf01 port 6, which sent at 0% of its rate
			info congestion: congestion rank 2: PortXmitWait rose by at least 6000000000 on leaf01 port 5, which sent at 0% of its rate`)
	})
}

func TestFirmware(t *testing.T) {
	for name, tc := range map[string]struct{ edits, want string }{
		"one behind": {"{match: node007, firmware: 20.28.1002}",
			"warning firmware: node007 mlx5_0 runs firmware 20.28.1002, but 11 of 12 ConnectX-6 with PSID MT_0000000223 run 20.39.1002"},
		"another board": {"{match: node007, firmware: 20.28.1002, psid: HPE0000000061}", ""},
		"no majority": {`{match: "node00[1-6]", firmware: 20.28.1002}`,
			"warning firmware: ConnectX-6 with PSID MT_0000000223 is split between firmware versions: 6 on 20.28.1002 and 6 on 20.39.1002"},
		"one silent": {"{match: node007, dead_pma: true}", "unknown unread: node007 mlx5_0 does not answer firmware queries: firmware not read"},
		"all silent": {`{match: "*", dead_pma: true}`, "unknown unread: no firmware query was answered, so check the vendor class's keys: firmware of 17 nodes not read"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				lab := simtest.Tree(t, tc.edits)
				s := lab.Sweep(sweep.Options{NoCounters: true, Sections: []sweep.Section{sweep.SectionFirmware}})
				expect(t, health.Examine(t.Context(), s, nil, health.TakingInventory).Verdict(nil), tc.want)
			})
		})
	}
}

func TestWantedFirmwareHoldsForTheMatchedNodesAlone(t *testing.T) {
	lab := simtest.Tree(t, `{match: "node0[01-11]", firmware: 20.28.1002}`)
	s := lab.Sweep(sweep.Options{Sections: []sweep.Section{sweep.SectionFirmware}})
	limits := simtest.Thresholds(t, `overrides: [{match: "node01*", firmware: 20.39.1002}, {match: node010, firmware: off}]`)
	expect(t, health.Judge(s, limits), "warning firmware: node011 mlx5_0 runs firmware 20.28.1002, but it should run 20.39.1002")
}

func TestOnlyAHostsOwnFaultNamesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lab := simtest.Tree(t, "{match: leaf01/2, counters: {SymbolErrorCounter: 99}}", "{match: node003, dead_pma: true}",
			"{match: node004, counters: {PortRcvRemotePhysicalErrors: 999}}", "{match: spine01/1, width: 1x}")
		var hosts []string
		for _, f := range health.Judge(lab.Sweep(sweep.Options{}), nil).Findings {
			hosts = append(hosts, f.Hosts...)
		}
		if !slices.Equal(hosts, []string{"node002"}) {
			t.Errorf("would drain %q", hosts)
		}
	})
}
