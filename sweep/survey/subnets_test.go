package survey_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/recheck"
	"github.com/ibsweep/ibsweep/sweep/survey"
)

// onTwoSubnets returns a Surveyor on node001. Each host has mlx5_0 on the subnet
// of leaf01 and leaf02, and mlx5_1 on that of b-leaf01 and b-leaf02.
func onTwoSubnets(t *testing.T, thresholds string, edits ...string) *survey.Surveyor {
	t.Helper()
	return onAllSubnets(t, "fattree: {leaves: 2, spines: 1, hosts: 2, uplinks: 1, subnets: 2}\nhost: node001", thresholds, edits...)
}

func onAllSubnets(t *testing.T, scenario, thresholds string, edits ...string) *survey.Surveyor {
	t.Helper()
	path := filepath.Join(t.TempDir(), "fabric.yaml")
	if err := os.WriteFile(path, []byte(scenario+"\nedits: ["+strings.Join(edits, ", ")+"]"), 0o600); err != nil {
		t.Fatal(err)
	}
	return survey.New(survey.Options{Access: survey.Access{Sim: path, AllSubnets: true}, Thresholds: simtest.Thresholds(t, thresholds)})
}

// hasSubnets compares the subnets and the findings of a job with want.
func hasSubnets(t *testing.T, r *survey.Result, err error, want ...string) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, subnet := range r.Verdict.Subnets {
		got = append(got, fmt.Sprintf("%s is %v, read %d", subnet.Source, subnet.Status, subnet.Coverage.PortsRead))
	}
	for _, f := range r.Verdict.Findings {
		if f.Severity > health.Info {
			got = append(got, strings.TrimSpace(fmt.Sprintf("%s at %v on %s %s", f.Check, f.At, f.Subnet, f.Command)))
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestSubnetsThatReuseLIDsAreSweptAndSavedApart(t *testing.T) {
	s := onTwoSubnets(t, "", "{match: b-leaf02/1, counters: {SymbolErrorCounter: 99}}")
	saved := filepath.Join(t.TempDir(), "s.json.gz")
	want := []string{
		"node001 mlx5_0 port 1 is ok, read 12",
		"node001 mlx5_1 port 1 is warning, read 12",
		"counter at b-leaf02 port 1 on node001 mlx5_1 port 1 ibsweep recheck b-leaf02/1",
	}
	r, err := s.Sweep(t.Context(), survey.SweepOptions{Save: saved})
	hasSubnets(t, r, err, want...)
	r, err = s.Review(t.Context(), saved, survey.Selection{}, survey.Comparison{})
	hasSubnets(t, r, err, want...)
	r, err = s.Review(t.Context(), saved, survey.Selection{Targets: []string{"node002"}}, survey.Comparison{})
	hasSubnets(t, r, err, "node001 mlx5_0 port 1 is ok, read 2", "node001 mlx5_1 port 1 is ok, read 2")
}

func TestVersion2SnapshotLoads(t *testing.T) {
	r, err := survey.New(survey.Options{}).Review(t.Context(), "../../testdata/formats/v2/subnets.json", survey.Selection{}, survey.Comparison{})
	hasSubnets(t, r, err, "node001 mlx5_0 port 1 is ok, read 4", "node001 mlx5_1 port 1 is critical, read 4",
		"width at node002 mlx5_1 port 1 on node001 mlx5_1 port 1 ibsweep show node002:mlx5_1/1")
}

func TestRailsOnOneSubnetAreSweptOnce(t *testing.T) {
	const rails = "fattree: {leaves: 2, spines: 1, hosts: 2, uplinks: 1}\nhost: node00[1,3]"
	r, err := onAllSubnets(t, rails, "").Sweep(t.Context(), survey.SweepOptions{})
	hasSubnets(t, r, err, "node001 mlx5_0 port 1 is ok, read 12")

	// Two managers on one subnet do not make it two.
	r, err = onAllSubnets(t, rails, "", "{match: node003, sm_lid: 3}").Sweep(t.Context(), survey.SweepOptions{})
	hasSubnets(t, r, err, "node001 mlx5_0 port 1 is warning, read 12", "sm at  on node001 mlx5_0 port 1")
}

func TestAHostsRailsCountAcrossSubnets(t *testing.T) {
	hosts := survey.SweepOptions{Selection: survey.Selection{Targets: []string{"node[002-003]"}}}
	r, err := onTwoSubnets(t, "qualify: {ports: 2}", `{match: "node003:mlx5_1", unplug: true}`).Qualify(t.Context(), hosts)
	if err != nil || len(r.Verdict.Findings) != 1 || fmt.Sprint(r.Verdict.Findings[0].Hosts) != "[node003]" {
		t.Errorf("%v: %+v", err, r.Verdict.Findings)
	}
}

func TestSubnetThatIsNotReachedHidesNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := onTwoSubnets(t, "qualify: {ports: 2}", `{match: "node001:mlx5_1", dead_sma: true}`, "{match: node004:mlx5_0, width: 1x}")
		r, err := s.Sweep(t.Context(), survey.SweepOptions{})
		hasSubnets(t, r, err, "node001 mlx5_0 port 1 is critical, read 12", "node001 mlx5_1 port 1 is unknown, read 0",
			"width at node004 mlx5_0 port 1 on node001 mlx5_0 port 1 ibsweep show node004/1",
			"unreachable at  on node001 mlx5_1 port 1")

		// Nor does it prove that a host lacks a rail, or is absent.
		r, err = s.Qualify(t.Context(), survey.SweepOptions{Selection: survey.Selection{Targets: []string{"node002,node099"}}})
		if err != nil || r.Verdict.Status != health.Unknown {
			t.Errorf("%v: %q", err, simtest.Lines(r.Verdict.Findings))
		}
	})
}

func TestSubnetWhoseOnlyRailIsLostIsNotOK(t *testing.T) {
	adapterGone := onAllSubnets(t, "fattree: {leaves: 2, spines: 1, hosts: 2, uplinks: 1, subnets: 2}\nhost: node001:mlx5_0", "")
	for _, lost := range []*survey.Surveyor{onTwoSubnets(t, "", "{match: b-leaf01/1, unplug: true}"), adapterGone} {
		nightly := survey.SweepOptions{State: t.TempDir()}
		if _, err := onTwoSubnets(t, "").Sweep(t.Context(), nightly); err != nil {
			t.Fatal(err)
		}
		r, err := lost.Sweep(t.Context(), nightly)
		hasSubnets(t, r, err, "node001 mlx5_0 port 1 is ok, read 12", "node001 mlx5_1 port 1 is unknown, read 0", "unreachable at  on node001 mlx5_1 port 1")
		if lost != adapterGone {
			continue
		}
		accept := nightly
		accept.AcceptCabling = true
		if _, err := lost.Sweep(t.Context(), accept); err == nil {
			t.Error("the loss of a subnet was accepted without a target")
		}
		accept.Targets = []string{"node001"}
		if _, err := lost.Sweep(t.Context(), accept); err != nil {
			t.Error(err)
		}
		r, err = lost.Sweep(t.Context(), nightly)
		hasSubnets(t, r, err, "node001 mlx5_0 port 1 is ok, read 12")
	}
}

func TestRecheckWatchesEverySubnetInOneWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := onTwoSubnets(t, "", `{match: "*", load: 0.5}`, "{match: leaf01/2, counters: {PortRcvErrors: 99}}",
			"{match: b-leaf01/2, counters: {PortRcvErrors: 99}, growth: {PortRcvErrors: 1}}")
		began := time.Now()
		r, err := s.Recheck(t.Context(), survey.ClearOptions{State: t.TempDir()}, time.Minute)
		if err != nil || len(r.Cables) != 2 || r.Cables[0].Outcome != recheck.Quiet || r.Cables[1].Outcome != recheck.Returned {
			t.Fatalf("%v: %+v", err, r)
		}
		if waited := time.Since(began); waited >= 2*time.Minute {
			t.Errorf("waited %v", waited)
		}
	})
}

func TestStateStaysIfTheReportIsLost(t *testing.T) {
	s := onTwoSubnets(t, "", "{match: leaf01/2, width: 1x}")
	nightly := survey.SweepOptions{State: t.TempDir(), Deliver: func(*survey.Result) error { return context.Canceled }}
	if _, err := s.Sweep(t.Context(), nightly); err == nil {
		t.Fatal("the failure was lost")
	}
	nightly.Deliver = nil
	for _, wantNew := range []bool{true, false} {
		if r, err := s.Sweep(t.Context(), nightly); err != nil || r.Verdict.Findings[0].New != wantNew {
			t.Errorf("%v: %+v", err, r.Verdict.Findings)
		}
	}
}
