package store_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/internal/store"
	"github.com/ibsweep/ibsweep/sweep/recheck"
	"github.com/ibsweep/ibsweep/sweep/survey"
)

func TestPartialRunsTakeNoNews(t *testing.T) {
	s := newSite(t)
	fault := []string{symbols("leaf01/1", 100), unplug("leaf02/5")}
	s.gives(s.after(10*time.Hour).qualify(nil, fault...), "warning counter leaf01 port 1 new [node001]")
	s.gives(s.after(2*time.Hour).qualify(nil, fault...), "resolved counter leaf01 port 1")
	s.gives(s.after(time.Hour).sweepWith(s.options("leaf0[1-2]"), fault...), "warning missing leaf02 port 5 new")

	s.gives(s.after(11*time.Hour).sweep(fault...), "warning missing leaf02 port 5 new", "warning counter leaf01 port 1 new [node001]")
	// All saw the errors, and the history has them once, from when they were first seen.
	s.tells(s.events("node001"), "Mar 1 errors 100", "Mar 2 finding 1")
}

func TestErrorsThatAPrologSawOutliveAClear(t *testing.T) {
	s := newSite(t)
	s.after(10*time.Hour).qualify(nil, symbols("leaf01/1", 100))
	for range 2 { // A rerun counts them once.
		if v := s.after(time.Minute).sweep(symbols("leaf01/1", 3)); len(v.Findings) != 1 || *v.Findings[0].Increase != 103 {
			t.Errorf("got %q", simtest.Lines(v.Findings))
		}
	}
	s.gives(s.night(symbols("leaf01/1", 3)), "resolved counter leaf01 port 1")
}

func TestOnlyASecondWholeSweepWaits(t *testing.T) {
	s := newSite(t)
	nightly, err := store.Open(s.path(""), store.FullSweep)
	must(t, err)
	defer nightly.Close()
	s.gives(s.after(day).qualify(nil, symbols("leaf01/1", 100)), "warning counter leaf01 port 1 new [node001]")
	s.gives(s.sweepWith(s.options("node002")))
	if _, err := s.surveyor().Clear(t.Context(), survey.ClearOptions{Targets: []string{"leaf01/2"}, State: s.dir}); err != nil || s.warnings != nil {
		t.Errorf("clear: %v; warnings: %v", err, s.warnings)
	}
	if _, err := s.surveyor().Sweep(t.Context(), s.options()); err == nil || !strings.Contains(err.Error(), "another ibsweep") {
		t.Errorf("a second whole sweep: %v", err)
	}
}

func TestClearDuringASweepIsNotUndone(t *testing.T) {
	s := newSite(t)
	opts := s.options()
	opts.Deliver = func(*survey.Result) error {
		_, err := s.after(time.Minute).surveyor(symbols("leaf01/1", 500)).Clear(t.Context(), survey.ClearOptions{State: s.dir})
		return err
	}
	s.after(day).sweepWith(opts, symbols("leaf01/1", 500))
	if v := s.night(symbols("leaf01/1", 505)); len(v.Findings) != 1 || *v.Findings[0].Increase != 505 {
		t.Errorf("got %q, want all since the clear to be new", simtest.Lines(v.Findings))
	}
}

func TestQualifyDoesWithoutItsState(t *testing.T) {
	for name, spoil := range map[string]func(*site) error{
		"damaged baselines": func(s *site) error { return os.WriteFile(s.path("baseline.json.gz"), []byte("x"), 0o600) },
		"no directory":      func(s *site) error { return os.WriteFile(s.path("between"), nil, 0o600) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			must(t, spoil(s))
			v := s.qualify(nil, "{match: node001, width: 1x}")
			if v.Status != health.Critical || !strings.Contains(strings.Join(v.Notes, ""), "without the state") || len(s.warnings) != 1 {
				t.Errorf("%v, notes %q, warnings %v", v.Status, v.Notes, s.warnings)
			}
		})
	}
}

func TestPrologsAtOnceAllGiveTheVerdict(t *testing.T) {
	s := newSite(t)
	s.after(day).surveyor("{match: node001, width: 1x}")
	access := survey.Access{Sim: filepath.Join(s.dir, "scenario.yaml"), Now: s.now}
	var prologs sync.WaitGroup
	for range 30 {
		prologs.Go(func() {
			r, err := survey.New(survey.Options{Access: access}).Qualify(t.Context(), s.options())
			if err != nil || r.Verdict.Status != health.Critical {
				t.Errorf("got %+v, %v", r, err)
			}
		})
	}
	prologs.Wait()
	s.gives(s.sweep())
}

func TestAnotherToolsClearOnRecord(t *testing.T) {
	s := newSite(t)
	at := health.EndOf(simtest.Tree(t).At("leaf01/3"))
	for _, erased := range []uint64{8, 0, 8} {
		records := []recheck.Record{{
			Time: s.after(time.Hour).now, At: at, Attribute: pma.PortCounters.String(), Counters: map[pma.Counter]uint64{pma.SymbolErrorCounter: erased},
		}}
		must(t, store.RecordClears(s.path(""), "cron", "perfquery", records))
		must(t, store.ConfirmClears(s.path(""), records))
	}
	s.gives(s.after(21*time.Hour).sweep(), "warning counter leaf01 port 3 new [node003]")
	s.gives(s.night(), "resolved counter leaf01 port 3")
	s.tells(s.events("node003"), "Mar 1 errors 8", "Mar 1 clear", "Mar 1 errors 8", "Mar 1 clear", "Mar 2 finding 1", "Mar 3 resolved")
}

func TestErasedEvidenceDrainsNobodyAndCanBeSilenced(t *testing.T) {
	s := newSite(t)
	s.night(symbols("leaf01/3", 9000))
	s.gives(s.night(), "warning counter leaf01 port 3")
	s.gives(s.after(time.Minute).qualify([]string{"node003"}))
	s.limits = simtest.Thresholds(t, "silences: [{match: node003, until: 2028-01-01}]")
	s.gives(s.after(time.Minute).sweep())
	s.gives(s.night(), "resolved counter leaf01 port 3")
}

func TestIdleRecheckResolvesNothing(t *testing.T) {
	s := newSite(t)
	s.extras.Quick = true // Counted bits would stand in for traffic.
	s.night(symbols("leaf01/3", 900))
	if r := s.after(time.Hour).recheck("leaf01/3", "", symbols("leaf01/3", 900)); r.Cables[0].Outcome != recheck.Idle {
		t.Fatal(r.Cables[0].Message)
	}
	s.gives(s.after(time.Minute).sweep(), "warning counter leaf01 port 3")
	s.gives(s.night(), "resolved counter leaf01 port 3")
}

func TestClockSteps(t *testing.T) {
	s := newSite(t, symbols("leaf02/6", 5000))
	s.night()
	s.gives(s.after(-3*day).sweep(drops("leaf01/5", 200)), "warning counter leaf01 port 5 new")
	s.gives(s.after(time.Minute).sweep(drops("leaf01/5", 200)), "warning counter leaf01 port 5")
	s.gives(s.night(drops("leaf01/5", 200)), "resolved counter leaf01 port 5")
	s.gives(s.after(5000*day).sweep(drops("leaf01/5", 250)), "warning counter leaf01 port 5 new")
	s.tells(s.events("leaf01/5"), "Feb 27 errors 200", "Feb 27 finding 1", "Feb 28 resolved", "Nov 6 errors 50", "Nov 6 finding 2")
}

func TestAcceptingOneCableOrSwitch(t *testing.T) {
	s := newSite(t)
	lost := unplug("leaf01/6,leaf02/5,leaf03")
	accepting := func(targets ...string) survey.SweepOptions {
		opts := s.options(targets...)
		opts.AcceptCabling = true
		return opts
	}
	s.night(lost)
	if _, err := s.surveyor(lost, "{match: leaf02, dead_sma: true}").Sweep(t.Context(), accepting()); err == nil {
		t.Error("a discovery with a gap was accepted")
	}
	s.gives(s.sweepWith(accepting("leaf02/5"), lost), "resolved unreachable leaf02")
	s.gives(s.night(lost), "critical missing leaf03", "warning missing leaf01 port 6", "resolved unreachable leaf02")
	s.gives(s.sweepWith(accepting("leaf03"), lost))
	s.gives(s.night(lost), "warning missing leaf01 port 6")
	s.gives(s.sweepWith(accepting(), lost))
	s.gives(s.night(lost))
}

func TestSavedSweepKeepsWhatTheStateSaid(t *testing.T) {
	s := newSite(t)
	s.night(symbols("leaf01/1", 50), symbols("leaf01/2", 50), symbols("leaf01/3", 50))
	opts := s.options()
	opts.Save = filepath.Join(s.dir, "tonight.json.gz")
	live := s.after(day).sweepWith(opts, symbols("leaf01/1", 950), symbols("leaf01/2", 50), symbols("leaf02/1", 50))
	s.gives(live, "warning counter leaf01 port 1 [node001]", "warning counter leaf02 port 1 new [node005]", "warning counter leaf01 port 3", "resolved counter leaf01 port 2")
	saved, err := s.surveyor().Review(t.Context(), opts.Save, survey.Selection{}, survey.Comparison{})
	must(t, err)
	if diff := cmp.Diff(live, saved.Verdict); diff != "" {
		t.Error(diff)
	}
	saved, err = s.surveyor().Review(t.Context(), opts.Save, survey.Selection{Targets: []string{"node005"}}, survey.Comparison{})
	must(t, err)
	s.gives(saved.Verdict, "warning counter leaf02 port 1 new [node005]")
}

func TestNoRecheckIsLongEnoughForASlowLeak(t *testing.T) {
	s := newSite(t)
	s.extras.Quick = true
	const chronic = "warning chronic leaf02 port 6"
	for n := 1; n <= 5; n++ {
		s.night(symbols("leaf02/6", 9*n))
	}
	if r := s.after(time.Hour).recheck("leaf02/6", "", symbols("leaf02/6", 45)); r.Cables[0].Outcome != recheck.Idle {
		t.Fatal(r.Cables[0].Message)
	}
	s.gives(s.after(time.Minute).sweep(), chronic)
	s.gives(s.night(symbols("leaf02/6", 9)), chronic)
	r := s.after(time.Hour).recheck("leaf02/6", health.Reseat, busy, symbols("leaf02/6", 9))
	if message := r.Cables[0].Message; !strings.Contains(message, "it takes 31 h to be sure; a later sweep will tell") {
		t.Error(message)
	}
	s.gives(s.night(), chronic)
}

func TestStuckCounterResolvesNothing(t *testing.T) {
	s := newSite(t)
	s.night(drops("leaf01/5", 255))
	s.gives(s.night(drops("leaf01/5", 255)), "warning saturated leaf01 port 5")
	s.gives(s.night(), "warning counter leaf01 port 5", "warning saturated leaf01 port 5") // Someone else cleared it.
	s.gives(s.night(), "resolved counter leaf01 port 5", "resolved saturated leaf01 port 5")
}

func TestQuietWhileUnpluggedProvesNothing(t *testing.T) {
	s := newSite(t)
	fault := symbols("leaf02/2", 900)
	s.night(fault)
	s.gives(s.night(fault, unplug("node006")), "warning counter leaf02 port 2")
	s.gives(s.night(fault), "warning counter leaf02 port 2")
	s.gives(s.night(fault), "resolved counter leaf02 port 2")
}

func TestStepBackToTheBaselineMakesNoRate(t *testing.T) {
	s := newSite(t)
	s.night(symbols("leaf01/3", 900))
	s.gives(s.after(-23*time.Hour).sweep(symbols("leaf01/3", 900)), "warning counter leaf01 port 3 [node003]")
}

func TestFindingOnAReplacedAdapterEndsByItsSuccessor(t *testing.T) {
	s := newSite(t)
	const replaced = "{match: node006, guid: '0x1230'}"
	s.night(symbols("node006", 900))
	s.gives(s.night(replaced), "warning counter node006 mlx5_0 port 1") // The cable may be at fault.
	s.gives(s.night(replaced), "resolved counter node006 mlx5_0 port 1")
	if v := s.night(replaced, symbols("node006", 50)); len(v.Findings) != 1 || v.Findings[0].Episode != 2 {
		t.Errorf("got %+v, want a second episode", v.Findings)
	}
}

func TestErrorsOutliveAnyNumberOfPrologsAndClears(t *testing.T) {
	s := newSite(t, symbols("leaf01/1", 5000))
	for _, n := range []int{5100, 0, 0, 30, 2, 4} {
		s.after(3*time.Hour).qualify(nil, symbols("leaf01/1", n))
	}
	for range 2 { // A rerun counts them once.
		if v := s.after(time.Minute).sweep(symbols("leaf01/1", 5)); len(v.Findings) != 1 || *v.Findings[0].Increase != 135 {
			t.Errorf("got %q", simtest.Lines(v.Findings))
		}
	}
	s.after(3*time.Hour).qualify(nil, symbols("leaf01/1", 5))
	s.gives(s.night(symbols("leaf01/1", 5)), "resolved counter leaf01 port 1")
}

func TestHistoryCatchesUpOnNightsThatItMissed(t *testing.T) {
	s := newSite(t)
	path := s.path("history.sqlite")
	must(t, os.Rename(path, path+".good"))
	must(t, os.WriteFile(path, []byte(strings.Repeat("damaged ", 100)), 0o600))
	s.night(symbols("leaf01/1", 3))
	s.night(symbols("leaf01/1", 8))
	must(t, os.Rename(path+".good", path))
	s.night(symbols("leaf01/1", 8))
	s.night(symbols("leaf01/1", 9))
	s.tells(s.events("node001"), "Mar 4 errors 8", "Mar 5 errors 1")
}

func TestFindingOnAReplacedSwitchEnds(t *testing.T) {
	s := newSite(t)
	const replaced = "{match: spine01, guid: '0x1230'}"
	rebooted := drops("leaf*/[5,7]", 3)
	s.gives(s.night(rebooted), "warning restart spine01 new")
	s.night(rebooted, replaced)
	s.gives(s.night(rebooted, replaced), "resolved restart spine01")
}

func TestOwnCheckCopiesNoOtherCablesFindings(t *testing.T) {
	s := newSite(t)
	s.night(symbols("node*", 5000))
	s.after(2*time.Hour).qualify(nil, symbols("node*", 5000))
	saved, err := os.ReadFile(s.path("between/findings.json"))
	if must(t, err); strings.Contains(string(saved), "node002") {
		t.Error("the prolog of node001 saved a finding on node002")
	}
}

func TestProofOfRepair(t *testing.T) {
	t.Parallel()
	counts := func(errors, data int) string {
		return fmt.Sprintf("{match: node005, counters: {PortRcvErrors: %d, PortRcvData: %d}}", errors, data)
	}
	const stands, resolved = "warning counter node005 mlx5_0 port 1", "resolved counter node005 mlx5_0 port 1"
	for name, c := range map[string]struct {
		next []string
		want string
	}{
		"a busy night without errors": {[]string{counts(40, 9e9)}, resolved},
		"a few, after many":           {[]string{counts(42, 9e9)}, resolved},
		"just under the limit":        {[]string{counts(50, 9e9)}, stands},
		"management packets alone":    {[]string{counts(40, 4e9+1e5)}, stands},
		"traffic cleared":             {[]string{counts(40, 3e9)}, stands},
		"as many since a reboot":      {[]string{counts(40, 1000), drops("leaf02/1", 1)}, stands + " [node005]"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, counts(0, 1e9))
			s.night(counts(40, 4e9))
			s.gives(s.night(c.next...), c.want)
		})
	}
}

func TestRepairElsewhereDrainsNoHostOnOldBitErrors(t *testing.T) {
	t.Parallel()
	phy := func(age string, errors int, serial string) string {
		return fmt.Sprintf("{match: leaf01/1, phy: {age: %s, symbol_errors: %d, serial: %s}}", age, errors, serial)
	}
	for name, c := range map[string]struct {
		edits []string
		want  string
	}{
		"untouched": {[]string{phy("26h", 1e6, "A")}, "critical ber leaf01 port 1 new [node001]"},
		"replaced":  {[]string{phy("26h", 1e6, "B")}, "warning ber leaf01 port 1 new"},
		"reseated":  {[]string{phy("26h", 1e6, "A"), drops("leaf01/1,node001", 1)}, "warning ber leaf01 port 1 new"},
	} {
		t.Run(name, func(t *testing.T) {
			s := siteIn(t, t.TempDir())
			s.qualify(nil, phy("24h", 0, "A"))
			s.gives(s.after(2*time.Hour).qualify(nil, c.edits...), c.want)
		})
	}
}

func TestDeadRailOutlastsAWeekAwayAndANewSwitch(t *testing.T) {
	s := newSite(t, twoRails)
	rail := unplug("leaf02/2")
	s.night(rail)
	for range 9 {
		s.gives(s.night(unplug("leaf0[1-2]/2")), "warning missing node002 mlx5_1 port 1")
	}
	for _, edits := range [][]string{{rail}, {rail, "{match: leaf02, guid: '0x1230'}"}} {
		if v := s.after(time.Hour).qualify([]string{"node002"}, edits...); v.Status != health.Critical {
			t.Errorf("%q: %+v", edits, v.Findings)
		}
	}
}

func TestTwoSweepsADayHideNoLeak(t *testing.T) {
	s := newSite(t)
	for half := 1; half <= 6; half++ {
		s.gives(s.after(day / 2).sweep(symbols("leaf02/6", 9*half)))
	}
	s.gives(s.after(day/2).sweep(symbols("leaf02/6", 63)), "warning chronic leaf02 port 6 new")
}

func TestRailThatMostNamedHostsHave(t *testing.T) {
	t.Parallel()
	s := siteIn(t, t.TempDir(), twoRails)
	s.gives(s.qualify([]string{"node[001-004]"}, unplug("leaf02/3")), "warning state node003 new [node003]")
}
