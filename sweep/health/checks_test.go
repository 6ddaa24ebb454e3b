package health_test

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/internal/fabric/plan"
	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/internal/testenv"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/mad/umad"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/internal/ledger"
)

// A story returns a snapshot with a check's fault, and a later one without it.
type story func(*testing.T) (faulty, mended *sweep.Snapshot)

var allSections = []sweep.Section{
	sweep.SectionManagers, sweep.SectionFEC, sweep.SectionFirmware, sweep.SectionPHY,
	sweep.SectionRoutes, sweep.SectionPartitions, sweep.SectionChassis,
}

// afterNights sweeps a tree once a night, as each of some edits leave it, and returns the last two snapshots.
func afterNights(adjust func(night int, s *sweep.Snapshot), edits ...string) story {
	return func(t *testing.T) (faulty, mended *sweep.Snapshot) {
		opts := sweep.Options{Sections: allSections, Prior: sweep.Prior{MinAge: time.Hour}}
		for night, edit := range edits {
			time.Sleep(24 * time.Hour)
			faulty, mended = mended, ndrLab(t, edit).Sweep(opts)
			if adjust != nil {
				adjust(night, mended)
			}
			opts.Prior.Add(mended)
			opts.Prior.Cabling = cmp.Or(opts.Prior.Cabling, mended.Fabric)
		}
		return faulty, mended
	}
}

// repaired is a fault that is there for one night.
func repaired(edit string) story { return afterNights(nil, "", edit, "") }

// stopped is a counter that rises for one night.
func stopped(edit string) story { return afterNights(nil, "", edit, edit) }

// adjusted is a fault that the simulator cannot plant.
func adjusted(set func(s *sweep.Snapshot, faulty bool)) story {
	return afterNights(func(night int, s *sweep.Snapshot) { set(s, night == 0) }, "", "")
}

func symbolErrors(n int) string {
	return fmt.Sprintf("{match: leaf01/2, counters: {SymbolErrorCounter: %d}}", n)
}

var stories = map[health.CheckName]story{
	health.CheckCounter:      stopped(symbolErrors(500)),
	health.CheckFEC:          stopped("{match: leaf01/2, counters: {FECUncorrectableBlocks: 50}}"),
	health.CheckRestart:      stopped("{match: 'leaf01/[1-12]', counters: {LinkDownedCounter: 1}}"),
	health.CheckChronic:      afterNights(nil, "", symbolErrors(9), symbolErrors(18), symbolErrors(27), symbolErrors(36), symbolErrors(36), symbolErrors(36), symbolErrors(36), symbolErrors(36)),
	health.CheckBER:          repaired("{match: leaf01/2, phy: {symbol_ber: 1e-10}}"),
	health.CheckModule:       repaired("{match: leaf01/5, phy: {temperature: 75}}"),
	health.CheckState:        repaired("{match: node002, state: Initialize}"),
	health.CheckWidth:        repaired("{match: node002, width: 1x}"),
	health.CheckSpeed:        repaired("{match: node002, speed: EDR}"),
	health.CheckMissing:      repaired("{match: leaf02/5, unplug: true}"),
	health.CheckMiswired:     repaired("{match: node002, plug: leaf01/20}"),
	health.CheckUnread:       repaired("{match: leaf02, dead_pma: true}"),
	health.CheckUnreachable:  repaired("{match: node005, dead_sma: true}"),
	health.CheckDuplicateLID: repaired("{match: 'node002,node007', lid: 77}"),
	health.CheckSM:           repaired("{match: leaf02, sm_lid: 9}"),
	health.CheckFirmware:     repaired("{match: node007, firmware: 20.28.1002}"),
	health.CheckRoute:        repaired("{match: leaf02, forward: {2: 255}}"),
	health.CheckPartition:    repaired("{match: leaf01/2, pkeys: ['0x10']}"),
	health.CheckSettings:     repaired("{match: leaf01/2, vls_code: 1}"),
	health.CheckChassis:      repaired("{match: leaf01, chassis: {fan_rpm: {3: 0}}}"),

	health.CheckIbdiagnet: adjusted(func(s *sweep.Snapshot, faulty bool) {
		if s.Origin = sweep.FromDump; faulty {
			s.Complaints = []sweep.Complaint{{Event: "SOMETHING_NEW", Summary: "It is wrong"}}
		}
	}),
	health.CheckSaturated: afterNights(func(night int, s *sweep.Snapshot) {
		if night == 1 { // It is cleared on record.
			s.Prior.Apply(sweep.Clear{Port: target.NewIndex(s.Fabric).Matches(context.Background(), "leaf01/2")[0].Port.ID(), Time: s.Time, Counters: pma.Errors})
		}
	}, "{match: leaf01, pma_capabilities: 0}, "+symbolErrors(65535), ""),
	health.CheckDuplicateGUID: adjusted(func(s *sweep.Snapshot, faulty bool) {
		if faulty {
			s.Fabric.Gaps = []discover.Gap{{Kind: discover.DuplicateGUID, At: s.Fabric.Start.ID()}}
		}
	}),
	health.CheckPlan: adjusted(func(s *sweep.Snapshot, faulty bool) {
		s.Prior.Cabling, s.Prior.Required = s.Fabric, true
		if faulty {
			s.Prior.Plan = &plan.Plan{Incomplete: []string{"cabling.topo"}}
		}
	}),
	health.CheckPCIe: adjusted(func(s *sweep.Snapshot, faulty bool) {
		best := umad.PCIeLink{Lanes: 16, Speed: 32}
		s.Adapters = []sweep.Adapter{{GUID: s.Fabric.Start.Node.GUID, PCIe: best, BestPCIe: best}}
		if faulty {
			s.Adapters[0].PCIe.Lanes = 8
		}
	}),
	health.CheckShape: func(t *testing.T) (faulty, mended *sweep.Snapshot) {
		faulty, mended = simtest.Rails(t, "{match: leaf04/33, unplug: true}").Sweep(sweep.Options{}), simtest.Rails(t).Sweep(sweep.Options{})
		faulty.AddSections(sweep.SectionShape)
		mended.AddSections(sweep.SectionShape)
		return faulty, mended
	},
	health.CheckCongestion: func(t *testing.T) (faulty, mended *sweep.Snapshot) {
		opts := sweep.Options{Wanted: pma.Traffic | pma.Of(pma.PortXmitWait)}
		return ndrLab(t, "{match: leaf01/5, counters: {PortXmitWait: 99}}").Sweep(opts), ndrLab(t, "").Sweep(opts)
	},
}

func TestEveryCheckOpensAFindingAndResolvesIt(t *testing.T) {
	for _, check := range health.Checks() {
		t.Run(string(check.Name), func(t *testing.T) {
			if stories[check.Name] == nil || check.Doc == "" {
				t.Fatal("it lacks a story or a Doc")
			}
			synctest.Test(t, func(t *testing.T) {
				faulty, mended := stories[check.Name](t)
				examination := health.Examine(t.Context(), faulty, nil, health.Sweeping)
				found := slices.DeleteFunc(examination.Findings, func(f health.Finding) bool { return f.Check != check.Name })
				if len(found) == 0 || found[0].Reason == "" || found[0].Remedy.Step == "" || found[0].Remedy.Part == "" {
					t.Fatalf("no finding with a reason and a remedy: %+v", found)
				}
				// An Info finding stays open only if it is silenced.
				found[0].Silenced = "for the test"
				open, _, _ := ledger.Step(nil, ledger.Run{Time: faulty.Time, Findings: found[:1]})

				examination = health.Examine(t.Context(), mended, nil, health.Sweeping)
				left, remarks, _ := ledger.Step(open, ledger.Run{Time: mended.Time, Findings: examination.Findings, Recheck: examination.Recheck})
				if v := examination.Verdict(remarks); len(left) != 0 || len(v.Resolved) != 1 || v.Status != health.OK {
					t.Errorf("%q has not resolved: %q", found[0].Message, simtest.Lines(v.Findings))
				}
			})
		})
	}
}

var update = flag.Bool("update", false, "write the table of checks into docs/reference/findings.md")

// The manual's lists are what scripts are written against.
func TestDocsListEveryCheckAndReason(t *testing.T) {
	path := testenv.Project("docs", "reference", "findings.md")
	docs, table := string(must(os.ReadFile(path))), "| Check | Needs | Finds |\n|---|---|---|\n"
	for _, check := range health.Checks() {
		table += fmt.Sprintf("| `%s` | %s | %s |\n", check.Name, check.Needs, check.Doc)
	}
	generated := regexp.MustCompile(`\| Check \| Needs.*\n(\|.*\n)*`).ReplaceAllLiteralString(docs, table)
	if *update {
		if err := os.WriteFile(path, []byte(generated), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if generated != docs {
		t.Error("the table of checks is out of date; run this test with -update")
	}
	var names []string
	reason := regexp.MustCompile(`(?:advice\{|badCable\(|misconfigured\(|staleTables\(|replaceModule\(pass, [\w.]+, |: \{|\n\t+)"([a-z]+(?:-[a-z]+)*)"(?:, (?:[A-Z][a-z]+, Part|"[A-Z]|fmt)|\))`)
	for _, path := range must(filepath.Glob("*.go")) {
		for _, m := range reason.FindAllStringSubmatch(string(must(os.ReadFile(path))), -1) {
			if !strings.HasSuffix(path, "_test.go") {
				names = append(names, m[1])
			}
		}
	}
	if len(names) < 80 {
		t.Fatalf("only %d names were found", len(names))
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if !strings.Contains(docs, "`"+name+"`") {
			t.Errorf("docs/reference/findings.md lacks %s", name)
		}
	}
}
