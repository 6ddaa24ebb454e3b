package store_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

func (s *site) accept(targets []string, edits ...string) (accepted string) {
	s.Helper()
	opts := s.options(targets...)
	opts.AcceptCabling = true
	for _, a := range s.after(time.Hour).sweepWith(opts, edits...).Accepted {
		accepted += a.Message + "\n"
	}
	return accepted
}

func wideSite(t *testing.T) *site {
	t.Parallel()
	s := &site{TB: t, dir: t.TempDir(), fabric: "fattree: {leaves: 5, spines: 2, hosts: 4, uplinks: 8}", now: time.Date(2027, 3, 1, 3, 0, 0, 0, time.UTC)}
	s.extras.Skip = []sweep.Section{sweep.SectionPHY}
	return s
}

func TestAcceptedShapeIsReportedAgainIfItWorsensOrReturns(t *testing.T) {
	s := wideSite(t)
	const short = "warning shape leaf04"
	one, two := unplug("leaf04/5"), unplug("leaf04/[5-6]")
	v := s.sweep(one)
	if s.gives(v, short+" new"); v.Findings[0].Command != "ibsweep sweep leaf04 --accept-cabling" {
		t.Errorf("advised %q", v.Findings[0].Command)
	}
	if got := s.accept([]string{"leaf02", "leaf04/1"}, one); got != "" {
		t.Errorf("other targets accepted %q", got)
	}
	if got := s.accept([]string{"leaf04"}, one); !strings.Contains(got, "leaf04 has 7 uplinks") {
		t.Errorf("accepted %q", got)
	}
	s.gives(s.night(one))
	s.gives(s.night(two), "warning missing leaf04 port 6 new") // One lost cable is one finding.
	s.accept([]string{"leaf04/6"}, two)
	s.gives(s.night(two))

	s.gives(s.night())
	s.gives(s.night(one), "warning missing leaf04 port 5 new")
	if got := s.accept(nil, one); !strings.Contains(got, "leaf04 has 7 uplinks") {
		t.Errorf("the shape that was mended was still accepted: %q", got)
	}
}

func TestLostSwitchIsAcceptedOnlyByName(t *testing.T) {
	s := wideSite(t)
	lost := unplug("leaf03,leaf04/5")
	s.sweep()
	v := s.night(lost)
	if s.gives(v, "critical missing leaf03 new", "warning missing leaf04 port 5 new"); v.Findings[0].Command != "ibsweep sweep leaf03 --accept-cabling" {
		t.Errorf("advised %q", v.Findings[0].Command)
	}
	for _, targets := range [][]string{{"spine*", "leaf0*"}, nil} {
		if got := s.accept(targets, lost); strings.Contains(got, "leaf03") || strings.Contains(got, "leaf04 port 5") != (targets != nil) {
			t.Errorf("%q accepted %q", targets, got)
		}
		s.gives(s.night(lost), "critical missing leaf03")
	}
	if got := s.accept([]string{"leaf03"}, lost); got != "switch leaf03 is gone, with all its cables\n" {
		t.Errorf("accepted %q", got)
	}
	s.gives(s.night(lost))
}

func TestLostRailLeafIsOneFindingAndOneAcceptance(t *testing.T) {
	s := wideSite(t)
	for host := range 20 { // Eight hosts have a rail on each of two leaves.
		leaf, place := host/4, host%4
		if leaf < 4 {
			s.always = append(s.always, fmt.Sprintf("{match: node%03d, description: gpu%d mlx5_%d}", host+1, leaf/2*4+place, leaf%2))
		}
	}
	lost := unplug("leaf04")
	s.gives(s.sweep())
	s.gives(s.night(lost), "critical missing leaf04 new")
	s.accept([]string{"leaf04"}, lost)
	s.gives(s.night(lost))
}

func TestDropsAreCriticalByTheDay(t *testing.T) {
	s := newSite(t)
	s.gives(s.night(drops("leaf01/5", 10)), "warning counter leaf01 port 5 new")
	s.gives(s.night(drops("leaf01/5", 21)), "critical counter leaf01 port 5")
	s.gives(s.after(7*day).sweep(drops("leaf01/5", 51)), "warning counter leaf01 port 5")
}

func TestDropsAddUpOverTheRunsOfADay(t *testing.T) {
	s := newSite(t)
	var status []health.Severity
	for hour := 1; hour <= 30; hour++ {
		status = append(status, s.after(61*time.Minute).sweep(drops("leaf02/5,spine01/3", 2*hour)).Status)
	}
	if slices.Max(status[:5]) != health.OK || slices.Min(status[5:]) != health.Critical {
		t.Errorf("at two drops an hour: %v", status)
	}
}

func TestRebootsWhileALeafIsUnreadBlameNoCable(t *testing.T) {
	s := newSite(t, twoRails)
	for night := 1; night <= 4; night++ {
		s.night(drops("leaf0[1-2]/2", 3*night), "{match: leaf02, dead_pma: true}")
	}
	s.gives(s.night(drops("leaf0[1-2]/2", 15)), "resolved unread leaf02")
}

func TestDeadCableOutlastsItsSwitch(t *testing.T) {
	s := newSite(t)
	s.night(symbols("leaf02/2", 9000))
	for range 3 {
		s.gives(s.night(unplug("node006"), "{match: leaf02, guid: '0x1230'}"), "warning counter leaf02 port 2")
	}
}

func TestRailThatDiesWhileItsHostIsAway(t *testing.T) {
	s := newSite(t, twoRails)
	for range 9 {
		s.night(unplug("leaf0[1-2]/2"))
	}
	if v := s.qualify([]string{"node002"}, unplug("leaf02/2")); v.Status != health.Critical {
		t.Errorf("%+v", v.Findings)
	}
}
