package health_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

var wholeFabric = []sweep.Section{sweep.SectionRoutes, sweep.SectionPartitions, sweep.SectionChassis}

func listedHosts(v health.Verdict) (hosts []string) {
	for _, f := range v.Findings {
		hosts = append(hosts, f.Hosts...)
	}
	return hosts
}

// keys gives both ends of a host's cable the same P_Keys.
func keys(host, switchPort, list string) string {
	return "{match: '" + host + "," + switchPort + "', pkeys: [" + list + "]}, "
}

func TestPartitionsSettingsAndChassis(t *testing.T) {
	const rule = "overrides: [{match: 'node[002-004]', partitions: [0x10]}]"
	for name, tc := range map[string]struct {
		edits, thresholds, want string
		drained                 []string
	}{
		"healthy": {},
		"tenants": {edits: keys("node[002-004]", "leaf01/[2-4]", "'0x7fff', '0x8010'") + keys("node[005-008]", "leaf02/[1-4]", "'0x7fff', '0x8020'")},
		"slots in another order, and both forms of a key": {edits: "{match: node002, pkeys: ['0x10', '0xffff', '0x8010']}, {match: leaf01/2, pkeys: ['0xffff', '0x8010']}"},
		"the switch lacks a key": {edits: "{match: node002, pkeys: ['0xffff', '0x8010']}, {match: leaf01/2, pkeys: ['0xffff']}",
			want: "warning partition: node002 mlx5_0 port 1 has the P_Keys 0x8010 0xffff, but leaf01 port 2 at the other end has 0xffff"},
		"one rail left out": {edits: keys("node002", "leaf01/2", "'0xffff', '0x8010'") + "{match: node005, description: node002 mlx5_1}",
			want: "warning partition: node002 mlx5_1 port 1 has the P_Keys 0xffff, but node002 mlx5_0 port 1 of the same host has 0x8010 0xffff"},
		"a rule is met by full and limited members": {edits: keys("node002", "leaf01/2", "'0x10'") + keys("node[003-004]", "leaf01/[3-4]", "'0x8010'"), thresholds: rule},
		"one host breaks a rule": {edits: keys("node[002-003]", "leaf01/[2-3]", "'0x8010'"), thresholds: rule, drained: []string{"node004"},
			want: "critical partition: node004 mlx5_0 port 1 lacks the P_Key 0x0010, which it should have; it has 0xffff"},
		"all break a rule": {thresholds: rule, want: "critical partition: 3 of the 3 hosts that should have the P_Key 0x0010 lack it"},
		"all but the manager break a rule": {edits: keys("node[002-012]", "leaf01/[2-4],leaf0[2-3]/[1-4]", "'0x7fff'"), thresholds: "overrides: [{match: 'node*', partitions: [0xffff]}]",
			want: "critical partition: 11 of the 12 hosts that should have the P_Key 0xffff lack it"},
		"a small MTU between switches": {edits: "{match: 'leaf01/5,spine01/1', mtu_code: 3}", want: "warning settings: leaf01 port 5 has MTU 1024, but most adapters have 4096"},
		"old violations":               {edits: "{match: node002, violations: {pkey: 900}}"},
		"stuck violations": {edits: "{match: node002, violations: {pkey: 65535}}",
			want: "warning partition: node002 mlx5_0 port 1 has its count of P_Key violations stuck at 65535, so new ones do not show"},

		"MTU across a cable":   {edits: "{match: leaf01/5, mtu_code: 3}", want: "warning settings: leaf01 port 5 has MTU 1024, but spine01 port 1 at the other end has 4096"},
		"one small MTU":        {edits: "{match: 'node002,leaf01/2', mtu_code: 3}", want: "warning settings: node002 mlx5_0 port 1 has MTU 1024, but most adapters have 4096"},
		"all have a small MTU": {edits: "{match: '*', mtu_code: 3}"},
		"virtual lanes":        {edits: "{match: node002, vls_code: 1}", want: "warning settings: node002 mlx5_0 port 1 runs 1 virtual lane, but leaf01 port 2 at the other end runs 8"},
		"another prefix": {edits: "{match: node002, prefix: '0xfec0000000000000'}",
			want: "warning settings: 16 ports have the subnet prefix 0xfe80000000000000, but node002 mlx5_0 port 1 has 0xfec0000000000000"},

		"a fan":    {edits: "{match: leaf01, chassis: {fan_rpm: {11: 900}}}", want: "warning chassis: leaf01 has 1 of 12 fans out of range: fan 11 at 900 rpm"},
		"a supply": {edits: "{match: leaf01, chassis: {dead_supplies: [1]}}", want: "warning chassis: leaf01 has a power supply that does not read good: supply 1"},
		"no supply reads good, yet the switch runs": {edits: "{match: leaf01, chassis: {dead_supplies: [0, 1]}}"},
		"at the limit": {edits: "{match: leaf01, chassis: {temperature: 105}}"},
		"too hot":      {edits: "{match: leaf01, chassis: {temperature: 108.5}}", want: "critical chassis: leaf01 has its chip at 108.5 °C (limit 105 °C)"},
	} {
		t.Run(name, func(t *testing.T) {
			v := health.Judge(simtest.Tree(t, tc.edits).Sweep(sweep.Options{Sections: wholeFabric}), simtest.Thresholds(t, tc.thresholds))
			if expect(t, v, tc.want); !slices.Equal(listedHosts(v), tc.drained) {
				t.Errorf("it lists %q", listedHosts(v))
			}
		})
	}
}

// The job's hosts are node005 to node008.
func TestHostsOfAJobMustTalk(t *testing.T) {
	limited := keys("node[005-008]", "leaf02/[1-4]", "'0x7fff'")
	manager := keys("node007", "leaf02/3", "'0xffff'") + "{match: node007, sm: {state: standby}}"
	for name, tc := range map[string]struct {
		edits, want string
		drained     []string
	}{
		"one partition":       {edits: keys("node[005-008]", "leaf02/[1-4]", "'0x8010'")},
		"all limited members": {edits: limited},
		"one left out": {edits: limited + keys("node[005-007]", "leaf02/[1-3]", "'0x8010'"), drained: []string{"node008"},
			want: "critical partition: node008 mlx5_0 port 1 can talk to none of the other 3 hosts: it has the P_Keys 0x7fff, and node005 mlx5_0 has 0x8010"},
		"one left out, beside the manager": {edits: limited + keys("node[005-006]", "leaf02/[1-2]", "'0x7fff', '0x8010'") + manager, drained: []string{"node008"},
			want: "critical partition: node008 mlx5_0 port 1 can talk to none of the other 2 hosts: it has the P_Keys 0x7fff, and node005 mlx5_0 has 0x8010 0x7fff"},
		"limited members and the manager": {edits: limited + manager},
		"two groups": {edits: keys("node[005-006]", "leaf02/[1-2]", "'0x8010'") + keys("node[007-008]", "leaf02/[3-4]", "'0x8020'"),
			want: "unknown partition: these hosts cannot all talk to each other: node005 mlx5_0 has the P_Keys 0x8010, and node008 mlx5_0 has 0x8020"},
	} {
		t.Run(name, func(t *testing.T) {
			onLeaf := func(p *discover.Port) bool { return p.Node.IsHost() && p.Peer.Node.DisplayName() == "leaf02" }
			s := simtest.Tree(t, tc.edits).Sweep(sweep.Options{Sections: []sweep.Section{sweep.SectionPartitions}, Scope: sweep.Named, Select: onLeaf})
			v := simtest.Qualify(s, nil)
			if expect(t, v, tc.want); !slices.Equal(listedHosts(v), tc.drained) {
				t.Errorf("it lists %q", listedHosts(v))
			}
		})
	}
}

func TestRoutesAskedForByNameAreAllChecked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := simtest.Tree(t, "{match: leaf02, forward: {2: 255}}").Sweep(sweep.Options{
			Sections: []sweep.Section{sweep.SectionRoutes}, Scope: sweep.Named, Select: func(p *discover.Port) bool { return p.Node.DisplayName() == "leaf02" },
		})
		expect(t, health.Judge(s, nil), "critical route: leaf02 has no route to node002 mlx5_0 (LID 2)")
	})
}

func TestViolationsCountWhenTheyRise(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		faulty, mended := afterNights(nil, "{match: node002, violations: {pkey: 900}}",
			"{match: node002, violations: {pkey: 907, mkey: 1}}", "{match: node002, violations: {pkey: 907, mkey: 1}}")(t)
		expect(t, health.Judge(faulty, nil), `
			warning partition: node002 mlx5_0 port 1 has dropped 7 packets for a wrong P_Key since 2000-01-02 00:00 UTC
			info partition: node002 mlx5_0 port 1 has dropped 1 packet for a wrong M_Key since 2000-01-02 00:00 UTC`)
		expect(t, health.Judge(mended, nil), "")
	})
}

func TestSilentSwitchCostsOneTimeoutForAllSections(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lab := simtest.Tree(t)
		f, err := discover.Walk(t.Context(), lab.Client, discover.Options{})
		if err != nil {
			t.Fatal(err)
		}
		lab.Change(func() {
			spine := lab.Node(lab.At("spine02").Node)
			spine.DeadSMA, spine.DeadPMA = true, true
		})
		lab.Observe = func(_ *discover.Node, _ mad.Address, request mad.Packet) {
			if request.Method() != mad.Get {
				t.Errorf("a request has the method %v", request.Method())
			}
		}
		const timeout = 3 * time.Second // of all four tries
		s := sweep.Read(t.Context(), lab.Client, f, sweep.Options{Sections: allSections})
		if v := health.Judge(s, nil); s.Duration > timeout+time.Second || v.Status != health.Unknown {
			t.Errorf("%v after %v: %q", v.Status, s.Duration, simtest.Lines(v.Findings))
		}
	})
}
