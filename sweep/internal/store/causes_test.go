package store_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ibsweep/ibsweep/sweep/health"
)

func TestRestarts(t *testing.T) {
	for name, test := range map[string]struct {
		before string
		edits  []string
		want   []string
		infos  int
	}{
		"a host":                  {edits: []string{drops("leaf0[1-2]/2", 3)}, infos: 1},
		"a host ten times":        {edits: []string{drops("leaf0[1-2]/2", 10)}, infos: 1},
		"a host that stayed off":  {edits: []string{drops("leaf0[1-2]/2", 3), unplug("node002,node006")}, infos: 1},
		"a host without end":      {edits: []string{drops("leaf01/2", 200), drops("leaf02/2", 208)}, want: []string{"warning restart node002 new [node002]"}},
		"one rail of two":         {edits: []string{drops("leaf01/2,node002:mlx5_0", 5)}, want: []string{"warning counter leaf01 port 2 new [node002]", "warning counter node002 mlx5_0 port 1 new [node002]"}},
		"a flap beside a reboot":  {edits: []string{drops("leaf01/2", 30), drops("leaf02/2", 2)}, want: []string{"critical counter leaf01 port 2 new [node002]"}, infos: 1},
		"a spine":                 {edits: []string{drops("leaf*/[5,7]", 3)}, want: []string{"warning restart spine01 new"}},
		"a replaced spine":        {edits: []string{drops("leaf*/[5,7]", 3), "{match: spine01, guid: '0x1230'}"}},
		"a leaf with its hosts":   {edits: []string{drops("node0[09-12],spine*/[5-6]", 3)}, want: []string{"warning restart leaf03 new"}},
		"one rail, counters anew": {before: symbols("node009", 2), edits: []string{symbols("node009", 0), drops("leaf03/1", 3)}, infos: 1},
		"one rail, traffic anew":  {before: count("node009", "PortXmitData", 9e10), edits: []string{count("node009", "PortXmitData", 5000), drops("leaf03/1", 3)}, infos: 1},
		"one rail, cleared before it flapped": {
			before: symbols("node009", 2), edits: []string{symbols("node009", 0), drops("leaf03/1,node009", 8)},
			want: []string{"warning counter leaf03 port 1 new [node009]", "warning counter node009 mlx5_0 port 1 new [node009]"},
		},
		"one rail that saw no drop":      {edits: []string{drops("leaf03/1", 3)}, infos: 1},
		"one rail that saw none of many": {edits: []string{drops("leaf03/1", 8)}, want: []string{"warning counter leaf03 port 1 new"}},
		"two rails that both ends count": {edits: []string{drops("leaf0[1-2]/2,node002:mlx5_0,node006", 4)}, want: []string{
			"warning counter leaf01 port 2 new [node002]", "warning counter leaf02 port 2 new [node002]",
			"warning counter node002 mlx5_0 port 1 new [node002]", "warning counter node002 mlx5_1 port 1 new [node002]"}},
		"a leaf whose hosts lost power too": {edits: []string{drops("spine*/[5-6]", 3)}, want: []string{"warning restart leaf03 new"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, twoRails, cmp.Or(test.before, symbols("node009", 0)))
			v := s.night(test.edits...)
			s.gives(v, test.want...)
			infos := 0
			for _, f := range v.Findings {
				if f.Check == health.CheckRestart && f.Severity == health.Info {
					infos++
				}
			}
			if infos != test.infos {
				t.Errorf("%d hosts are said to have restarted, want %d", infos, test.infos)
			}
		})
	}
}

func TestRebootFailsNoQualification(t *testing.T) {
	s := newSite(t, twoRails)
	s.gives(s.after(time.Hour+time.Minute).qualify([]string{"node002"}, drops("leaf0[1-2]/2", 6)))
}

func TestRestartOfItsSwitchFailsNoQualification(t *testing.T) {
	s := newSite(t, count("leaf01/1", "PortRcvData", 9e9))
	s.after(time.Hour).qualify(nil)
	restarted := []string{count("leaf01/1", "PortRcvData", 100), drops("node00[1-8]", 4)}
	s.gives(s.after(time.Hour).qualify(nil, restarted...))
	s.gives(s.qualify([]string{"node00[5-6]"}, restarted...))
	// Many drops of one host, beside a switch port whose counters show nothing, may be either's.
	s.gives(s.qualify([]string{"node007"}, drops("node007", 8)), "warning counter node007 mlx5_0 port 1 new")
	s.gives(s.qualify([]string{"node008"}, drops("leaf02/4,node008", 8)),
		"critical counter leaf02 port 4 new [node008]", "critical counter node008 mlx5_0 port 1 new [node008]")
}

func TestDeadRailStaysAndAHostThatIsOffDoesNot(t *testing.T) {
	s := newSite(t, twoRails)
	dead := unplug("node007,node004,node008")
	s.gives(s.night(dead), "warning missing node003 mlx5_1 port 1 new [node003]")
	s.gives(s.sweepWith(s.options("node003"), dead), "warning missing node003 mlx5_1 port 1 [node003]")
	s.after(91 * day).sweep(dead)
	s.night(dead)
	v := s.night(dead)
	if s.gives(v, "warning missing node003 mlx5_1 port 1 [node003]"); len(v.Findings) != 1 {
		t.Errorf("node004 is still missed: %v", v.Findings)
	}
	s.gives(s.night(unplug("node003,node007")), "warning missing node003 mlx5_1 port 1") // Switching the host off mends nothing.
	s.gives(s.night(), "resolved missing node003 mlx5_1 port 1")
}

func TestLostPlaneIsOneFinding(t *testing.T) {
	t.Parallel()
	s := siteIn(t, t.TempDir())
	s.fabric = "fattree: {leaves: 1, spines: 1, hosts: 2, uplinks: 1, planes: 4}"
	s.sweep()
	s.gives(s.night(unplug("node002/3")), "critical width node002 mlx5_0 port 1 new [node002]")
}

func TestDiscardsWhileDownAreNotJudged(t *testing.T) {
	s := newSite(t, drops("leaf02/1", 1))
	s.after(2*time.Hour).sweep(count("leaf02/1", "PortXmitDiscards", 50), unplug("node005"))
	s.gives(s.after(2*time.Hour).qualify([]string{"node005"}, count("leaf02/1", "PortXmitDiscards", 40_000)))
	s.gives(s.after(2*time.Hour).qualify([]string{"node005"}, count("leaf02/1", "PortXmitDiscards", 41_000)), "warning counter leaf02 port 1 new [node005]")
}

func TestDiscardsThatARebootFilledDrainNobody(t *testing.T) {
	s := newSite(t)
	filled := []string{drops("leaf02/1", 1), count("leaf02/1", "PortXmitDiscards", 65535)}
	s.gives(s.night(filled...), "warning saturated leaf02 port 1 new")
	s.gives(s.after(2*time.Hour).qualify([]string{"node005"}, filled...))
}

func TestUnjudgedDiscardsResolveNothing(t *testing.T) {
	s := newSite(t)
	s.night(count("leaf02/5", "PortXmitDiscards", 900))
	dropped := []string{drops("leaf02/5", 1), count("leaf02/5", "PortXmitDiscards", 1800)}
	s.gives(s.night(dropped...), "warning counter leaf02 port 5")
	s.gives(s.night(dropped...), "resolved counter leaf02 port 5")
}

func TestQualifyingMakesNoFaultWorse(t *testing.T) {
	s := newSite(t, twoRails)
	s.night(unplug("node007"))
	v := s.after(2*time.Hour).qualify([]string{"node003"}, unplug("node007"))
	if len(v.Findings) != 1 || v.Status != health.Critical || v.Findings[0].Worsening {
		t.Errorf("got %+v", v.Findings)
	}
}

func TestChronic(t *testing.T) {
	s := newSite(t, twoRails)
	week := func(n int) []string {
		return []string{
			count("leaf02/6", "PortRcvErrors", 9*min(n, 5)),
			symbols("leaf03/6", n),       // too few in sum
			drops("leaf0[1-2]/2", n),     // a nightly reboot
			drops("leaf03/5", min(n, 5)), // a nightly flap
		}
	}
	for n := 1; n <= 3; n++ {
		s.gives(s.night(week(n)...))
		s.gives(s.after(time.Minute).sweep(week(n)...)) // A rerun is no night.
	}
	s.gives(s.night(week(4)...), "warning chronic leaf02 port 6 new", "warning chronic leaf03 port 5 new")
	for n := 5; n <= 8; n++ {
		s.gives(s.night(week(n)...), "warning chronic leaf02 port 6", "warning chronic leaf03 port 5")
	}
	// One drop a night takes a week to rule out.
	s.gives(s.night(week(9)...), "warning chronic leaf03 port 5", "resolved chronic leaf02 port 6")
	s.gives(s.night(week(10)...), "warning chronic leaf03 port 5")
	s.gives(s.night(week(11)...), "warning chronic leaf03 port 5")
	s.gives(s.night(week(12)...), "resolved chronic leaf03 port 5")
}

func TestChronicDiscardsAreThoseOfALinkThatStayedUp(t *testing.T) {
	s := newSite(t, twoRails)
	var v health.Verdict
	for n := 1; n <= 4; n++ {
		v = s.night(count("leaf01/[2-3]", "PortXmitDiscards", 90*n), drops("leaf0[1-2]/2", n))
	}
	if s.gives(v, "warning chronic leaf01 port 3 new"); !strings.HasPrefix(v.Findings[0].Cause, "Congestion") {
		t.Errorf("the cause is %q", v.Findings[0].Cause)
	}
}

func TestReplacedSwitchIsLearntAtOnce(t *testing.T) {
	s := newSite(t)
	replaced := "{match: leaf03, guid: '0x1230', description: switch-001230}"
	s.night(replaced)
	if v := s.night(replaced); len(v.Findings) != 0 {
		t.Errorf("on the second night: %+v", v.Findings)
	}
	s.gives(s.night(replaced, unplug("leaf03/5")), "warning missing switch-001230 port 5 new")
}

// physicalSite sweeps with --phy a leaf that has a host on port 1 and an uplink on port 2.
func physicalSite(t *testing.T) *site {
	s := siteIn(t, t.TempDir())
	s.fabric = "fattree: {leaves: 1, spines: 1, hosts: 1, uplinks: 1, speed: NDR}"
	return s
}

func TestBitErrorsOutliveAClear(t *testing.T) {
	t.Parallel()
	s := physicalSite(t)
	counted := func(age string, rate float64) string {
		return fmt.Sprintf("{match: leaf01/1, phy: {age: %s, symbol_ber: %v}}", age, rate)
	}
	const errors, resolved = "warning ber leaf01 port 1", "resolved ber leaf01 port 1"
	s.gives(s.sweep(counted("24h", 3e-14)), errors+" new [node001]")

	// At that rate a minute shows no error, so its quiet proves nothing, and drains nobody.
	for _, age := range []string{"1s", "1m"} {
		s.gives(s.night(counted(age, 3e-14)), errors)
		s.gives(s.qualify([]string{"node001"}, counted(age, 3e-14)))
	}
	s.gives(s.night(counted("2h", 0)), resolved)

	// At this one a quarter of an hour would show ten bursts.
	s.gives(s.night(counted("20h", 9e-13)), errors+" new [node001]")
	s.gives(s.night(counted("15m", 0)), resolved)
}

func TestFadingLight(t *testing.T) {
	t.Parallel()
	s := physicalSite(t)
	light := func(serial string, dBm float64) string {
		return fmt.Sprintf("{match: leaf01/2, phy: {cable: transceiver, serial: %s, rx_power: {1: %v}}}", serial, dBm)
	}
	const faded = "warning module leaf01 port 2"
	s.gives(s.sweep(light("A", 1)))
	s.gives(s.night(light("A", 0.8)))
	s.gives(s.night(light("A", -0.9)))
	s.gives(s.night(light("A", -1)), faded+" new")
	s.extras.Quick = true
	s.gives(s.night())
	s.extras.Quick = false
	s.gives(s.night(light("A", -1)), faded)
	s.gives(s.night(light("B", -1)), "resolved module leaf01 port 2")
	v := s.night(light("B", -3.5))
	if s.gives(v, faded+" new"); !strings.Contains(v.Findings[0].Action, "suspect the port") {
		t.Errorf("after a new module: %s", v.Findings[0].Action)
	}
	s.tells(s.events("leaf01/2"), "Mar 3 level", "Mar 4 finding 1", "Mar 7 module", "Mar 7 resolved", "Mar 8 level", "Mar 8 finding 2")

	longerFibre := s.options("leaf01/2")
	longerFibre.AcceptCabling = true
	s.sweepWith(longerFibre, light("B", -3.5))
	s.gives(s.night(light("B", -3.5)), "resolved module leaf01 port 2")
}
