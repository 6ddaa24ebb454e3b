package survey_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/survey"
)

// qualifyTree has node001 to node012, four to a leaf, whose ports 5 to 8 go up.
const qualifyTree = "fattree: {leaves: 3, spines: 2, hosts: 4, uplinks: 4}"

// adapterOf returns the GUID of a simulated node.
func adapterOf(t *testing.T, name string) mad.GUID { return simtest.Tree(t).At(name).Node.GUID }

func scenarioFile(t *testing.T, head, edits string) string {
	path := filepath.Join(t.TempDir(), "fabric.yaml")
	if err := os.WriteFile(path, fmt.Appendf(nil, "%s\nedits: [%s]\n", head, edits), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func mustQualify(t *testing.T, opts survey.Options, job survey.SweepOptions) health.Verdict {
	t.Helper()
	result, err := survey.New(opts).Qualify(t.Context(), job)
	if err != nil {
		t.Fatal(err)
	}
	return result.Verdict
}

// hostsToDrain returns the hostlist of the critical findings.
func hostsToDrain(v health.Verdict) string {
	var hosts []string
	for _, f := range v.Findings {
		if f.Severity == health.Critical {
			hosts = append(hosts, f.Hosts...)
		}
	}
	return target.Hostlist(hosts)
}

// knowledge is what a run knows of the fabric as it was before its edits.
type knowledge string

const (
	byNothing knowledge = "nothing"
	byState   knowledge = "state"
	byExpect  knowledge = "expect"
)

func TestWhoGetsDrained(t *testing.T) {
	const (
		all       = "node[001-012]"
		twoRails  = "{match: node005, description: node002 mlx5_1}"
		booting   = "{match: node002, description: localhost mlx5_0}"
		railBoots = "{match: node005, description: localhost mlx5_1}"
		stale     = "{match: node002, description: ubuntu mlx5_0}"
		cloned    = "{match: node002, description: node003 mlx5_0}"
		narrow    = "{match: leaf01/2, width: 1x}, "
		leafIsOff = "{match: 'leaf02/[5-8]', unplug: true}"
	)
	known, always := []knowledge{byState, byExpect}, []knowledge{byNothing, byState, byExpect}
	blind := []knowledge{byNothing}
	for name, c := range map[string]struct {
		before, edits, targets, limits string
		alias                          string // of node002's adapter
		given                          []knowledge
		status                         health.Severity
		drained                        string
	}{
		"own cable out":                  {edits: "{match: node002, unplug: true}", targets: all, given: known, status: health.Critical, drained: "node002"},
		"leaf off":                       {edits: leafIsOff, targets: all, given: always, status: health.Unknown},
		"last leaf off":                  {edits: "{match: 'leaf03/[5-8]', unplug: true}", targets: all, given: always, status: health.Unknown},
		"cable out, place unknown":       {edits: "{match: node002, unplug: true}", targets: all, given: blind, status: health.Unknown},
		"one host of a leaf that is off": {edits: leafIsOff, targets: "node006", given: always, status: health.Unknown},
		"a cable out on each leaf":       {edits: "{match: 'node[004,007-008,012]', unplug: true}", targets: all, given: known, status: health.Critical, drained: "node[004,007-008,012]"},
		"leaf off, by pattern":           {edits: leafIsOff, targets: "node*", given: known, status: health.Unknown},
		"leaf off and cable out":         {edits: leafIsOff + ", {match: node009, unplug: true}", targets: all, given: known, status: health.Critical, drained: "node009"},
		"observer cut off":               {edits: "{match: 'leaf01/[5-8]', unplug: true}", targets: all, given: known, status: health.Unknown},
		"cut off with the SM":            {edits: "{match: 'leaf01/[5-8]', unplug: true}", targets: all, given: blind, status: health.Unknown},
		"leaf not brought up":            {edits: "{match: leaf03, state: Initialize}", targets: all, limits: "qualify: {ports: 1}", given: always, status: health.Unknown},
		"own port not brought up":        {edits: "{match: node009, state: Initialize}", targets: all, given: always, status: health.Critical, drained: "node009"},
		"cut off from the SM":            {edits: "{match: node001, sm_lid: 999}", targets: "node[013-014]", given: blind, status: health.Unknown},
		"more than could fit":            {edits: "{match: 'leaf01/[5-8]', unplug: true}", targets: "node[001-100]", given: blind, status: health.Unknown},

		"a rail's leaf off":              {before: twoRails, edits: leafIsOff, targets: "node002", limits: "qualify: {ports: 2}", given: known, status: health.Unknown},
		"a rail's cable out":             {before: twoRails, edits: "{match: leaf02/1, unplug: true}", targets: "node002", limits: "qualify: {ports: 2}", given: always, status: health.Critical, drained: "node002"},
		"a rail that all on a leaf lack": {before: twoRails, edits: leafIsOff, targets: "node00[2-3]", limits: "qualify: {ports: 2}", given: blind, status: health.Unknown},
		"a nameless rail":                {before: twoRails, edits: railBoots, targets: "node002", limits: "qualify: {ports: 2}", given: blind, status: health.Unknown},
		"a known rail":                   {before: twoRails, edits: railBoots, targets: "node002", limits: "qualify: {ports: 2}", given: known},

		"nameless":             {edits: booting, targets: "node002", given: blind, status: health.Unknown},
		"only a device's name": {edits: "{match: node002, description: ' mlx5_0'}", targets: "node002", given: blind, status: health.Unknown},
		"nameless but known":   {edits: narrow + booting, targets: "node002", given: known, status: health.Critical, drained: "node002"},
		"another is nameless":  {edits: booting + ", {match: node003, unplug: true}", targets: all, given: known, status: health.Critical, drained: "node003"},
		"nameless replacement": {edits: "{match: node002, guid: 0x77, description: localhost mlx5_0}", targets: "node002", given: known, status: health.Unknown},
		"stale but known":      {edits: narrow + stale, targets: all, given: known, status: health.Critical, drained: "node002"},
		"stale and healthy":    {edits: stale, targets: all, given: known},
		"stale but mapped":     {edits: narrow + stale, targets: "*", alias: "node002 mlx5_0", given: always, status: health.Critical, drained: "node002"},
		"mapped by host":       {edits: narrow + stale, targets: "node002", alias: "node002", given: always, status: health.Critical, drained: "node002"},
		"mapped by rail":       {edits: narrow, targets: "node002-a", alias: "node002-a", given: always, status: health.Critical, drained: "node002"},
		"mapped by place":      {edits: narrow, targets: "*", alias: "rack1 slot2", given: always, status: health.Critical, drained: "node002"},
		"cloned":               {edits: narrow + cloned, targets: all, given: known, status: health.Critical, drained: "node002"},
		"cloned and healthy":   {edits: cloned, targets: all, given: blind, status: health.Unknown},
		"the clone's original": {edits: narrow + cloned, targets: "node003", given: known},
		"named at last":        {before: stale, edits: "{match: node002, description: node002 mlx5_0}", targets: "node002", given: known},
	} {
		for _, given := range c.given {
			t.Run(name+"/"+string(given), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					opts := survey.Options{Thresholds: simtest.Thresholds(t, c.limits)}
					if c.alias != "" {
						opts.Names = target.NameMap{adapterOf(t, "node002"): c.alias}
					}
					opts.Sim = scenarioFile(t, qualifyTree, c.before)
					job := learnFabric(t, opts, given)
					job.Targets = []string{c.targets}
					opts.Sim = scenarioFile(t, qualifyTree, strings.TrimPrefix(c.before+", "+c.edits, ", "))
					v := mustQualify(t, opts, job)
					if v.Status != c.status || hostsToDrain(v) != c.drained {
						t.Errorf("%v, draining %q; want %v and %q\n%s", v.Status, hostsToDrain(v), c.status, c.drained, strings.Join(simtest.Lines(v.Findings), "\n"))
					}
				})
			})
		}
	}
}

// learnFabric sweeps, and returns the options with which a later run knows what it found.
func learnFabric(t *testing.T, opts survey.Options, by knowledge) (later survey.SweepOptions) {
	var now survey.SweepOptions
	switch by {
	case byNothing:
		return later
	case byState:
		now.State = t.TempDir()
		later.State = now.State
	case byExpect:
		now.Save = filepath.Join(t.TempDir(), "expected.json")
		later.Expect = []string{now.Save}
	}
	if _, err := survey.New(opts).Sweep(t.Context(), now); err != nil {
		t.Fatal(err)
	}
	return later
}

func TestLossAloneIsNeverCritical(t *testing.T) {
	const (
		ndr = "fattree: {leaves: 2, spines: 1, hosts: 2, uplinks: 2, speed: NDR, subnets: 2}\nhost: node001"
		xdr = "fattree: {leaves: 1, hosts: 2, planes: 4, speed: XDR}\nhost: node001"
	)
	for name, c := range map[string]struct {
		head, edits, limits string
		targets             []string
	}{
		"local":       {head: ndr},
		"strict":      {head: ndr, limits: "{qualify: {ports: 2}, links: {width: 4x, speed: NDR}}"},
		"planes":      {head: xdr, limits: "{qualify: {ports: 1}, links: {width: 4x, speed: XDR}}"},
		"remote":      {head: ndr, limits: "{qualify: {ports: 1}, links: {width: 4x, speed: NDR}}", targets: []string{"node[001-004]"}},
		"wide counts": {head: ndr, edits: "{match: leaf01/1, counters: {PortRcvErrors: 70000}}", limits: "counters: {PortRcvErrors: 100000}"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				opts := survey.Options{Thresholds: simtest.Thresholds(t, c.limits)}
				seen := map[health.Severity]int{}
				for seed := range 150 {
					// With one try, nearly every run loses something.
					opts.Client.Tries = 1 + seed%2*(mad.DefaultTries-1)
					opts.Sim = scenarioFile(t, fmt.Sprintf("%s\nfaults: {drop: 0.3, seed: %d}", c.head, seed), c.edits)
					result, err := survey.New(opts).Qualify(t.Context(), survey.SweepOptions{Selection: survey.Selection{Targets: c.targets}})
					if err != nil {
						continue // The local port did not answer, which exits 3.
					}
					seen[result.Verdict.Status]++
					if result.Verdict.Status == health.Critical {
						t.Fatalf("seed %d: %q", seed, simtest.Lines(result.Verdict.Findings))
					}
				}
				if seen[health.OK] == 0 || seen[health.Unknown] == 0 {
					t.Errorf("the loss was too slight or too great to show anything: %v", seen)
				}
			})
		})
	}
}

func TestPlanesAreOneRail(t *testing.T) {
	const head = "fattree: {leaves: 1, hosts: 2, planes: 4, speed: XDR}\nhost: node001"
	for _, c := range []struct{ edits, limits, want string }{
		{limits: "{qualify: {ports: 1}, links: {width: 4x}}"},
		{limits: "qualify: {ports: 2}", want: "critical state: node001 has 1 of 2 required ports Active"},
		{edits: "{match: node001/3, unplug: true}", want: "critical width: node001 mlx5_0 port 1 has a link on only 3 of its 4 planes"},
		{edits: "{match: node001/3, state: Initialize}", limits: "qualify: {ports: 1}", want: "critical state: node001 mlx5_0 port 3 has a link but is in state Initialize, not Active"},
	} {
		for _, targets := range [][]string{nil, {"node001"}} {
			opts := survey.Options{Thresholds: simtest.Thresholds(t, c.limits)}
			opts.Sim = scenarioFile(t, head, c.edits)
			lines := simtest.Lines(mustQualify(t, opts, survey.SweepOptions{Selection: survey.Selection{Targets: targets}}).Findings)
			lines = slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "unknown unread") })
			if got := strings.Join(lines, "\n"); got != c.want {
				t.Errorf("%+v, targets %q: %s", c, targets, got)
			}
		}
	}
}

func TestNoCounterQueryAnswered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for edits, want := range map[string]string{
			"{match: '*', dead_pma: true}":                                    "no counter query was answered",
			"{match: '*', dead_pma: true}, {match: node001, dead_pma: false}": "only the local port answered a counter query",
		} {
			var opts survey.Options
			opts.Sim = scenarioFile(t, qualifyTree, edits)
			result, err := survey.New(opts).Sweep(t.Context(), survey.SweepOptions{})
			if err != nil {
				t.Fatal(err)
			}
			lines := simtest.Lines(result.Verdict.Findings)
			if len(lines) != 1 || !strings.HasPrefix(lines[0], "unknown unread: "+want+", so check the P_Key, the SL and the keys") {
				t.Errorf("%s: %q", edits, lines)
			}
		}
	})
}
