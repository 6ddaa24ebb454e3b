package health_test

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/internal/testenv"
	"github.com/ibsweep/ibsweep/sweep/health"
)

const everything = `counters:
  SymbolErrorCounter:
    total: {critical: 1000}
    per_hour: {warn: 0.5, critical: off}
  PortRcvErrors: 5
  PortXmitDiscards: off
links: {width: 4x, speed: HDR}
qualify: {ports: 8}
overrides:
  - match: "storage*"
    links: {width: 2x, speed: off}
    qualify: off
    counters: {PortRcvErrors: 50, LinkDownedCounter: {new: off}}
silences:
  - {match: [leaf07/12, "gpu[01-02]"], until: 2027-01-15, reason: cable on order}
`

func TestLimitsInForce(t *testing.T) {
	want := `counters:
  SymbolErrorCounter: {total: {warn: 10, critical: 1000}, new: {warn: 10}, per_hour: {warn: 0.5, critical: off}}
  LinkErrorRecoveryCounter: {total: {warn: 10}, new: {warn: 2}, per_hour: {critical: 10}}
  LinkDownedCounter: {total: off, new: {warn: 2}, per_hour: {critical: 3}}
  PortRcvErrors: {total: {warn: 5}, new: {warn: 5}, per_hour: {critical: 100}}
  PortRcvRemotePhysicalErrors: {total: {warn: 100}, new: {warn: 100}, per_hour: off}
  PortRcvSwitchRelayErrors: off
  PortXmitDiscards: off
  PortXmitConstraintErrors: {total: {warn: 100}, new: {warn: 100}, per_hour: off}
  PortRcvConstraintErrors: {total: {warn: 100}, new: {warn: 100}, per_hour: off}
  LocalLinkIntegrityErrors: {total: {warn: 0}, new: {warn: 0}, per_hour: {critical: 1}}
  ExcessiveBufferOverrunErrors: {total: {warn: 0}, new: {warn: 0}, per_hour: {critical: 1}}
  VL15Dropped: off
  PortXmitWait: off
  QP1Dropped: off
  FECUncorrectableBlocks: {total: off, new: {warn: 0}, per_hour: off}
links: {width: 4x, speed: HDR}
qualify: {ports: 8}
overrides:
  - match: "storage*"
    counters:
      LinkDownedCounter: {new: off}
      PortRcvErrors: {total: {warn: 50}, new: {warn: 50}}
    links: {width: 2x, speed: off}
    qualify: {ports: off}
silences:
  - {match: ["leaf07/12", "gpu[01-02]"], until: 2027-01-15, reason: "cable on order"}
`
	for _, text := range []string{everything, want, "\ufeff" + strings.ReplaceAll(everything, "\n", "\r\n")} {
		if diff := cmp.Diff(want, simtest.Thresholds(t, text).String()); diff != "" {
			t.Error(diff)
		}
	}
}

func TestFormsThatMeanTheSame(t *testing.T) {
	want := simtest.Thresholds(t, "counters: {SymbolErrorCounter: 1000, VL15Dropped: 7}").String()
	for _, text := range []string{
		"SymbolErrorCounter=1000\nVL15Dropped=7",
		"\ufeff# limits\r\n\r\n symbolerrorcounter = 1000 # noisy\r\nVL15DROPPED\t=7\r\n",
		"---\nCounters:\n  symbolErrorCounter: 1_000\n  VL15Dropped: {Total: &n {Warn: '7'}, new: *n}\nlinks:\noverrides:\n",
	} {
		if diff := cmp.Diff(want, simtest.Thresholds(t, text).String()); diff != "" {
			t.Errorf("%q: %s", text, diff)
		}
	}
}

func TestStockFileOfIbqueryerrors(t *testing.T) {
	text, err := os.ReadFile(testenv.Shared(t, "corpus/config/error_thresholds"))
	if err != nil {
		t.Fatal(err)
	}
	if got := simtest.Thresholds(t, string(text)).String(); got != (*health.Thresholds)(nil).String() {
		t.Errorf("a file of comments changed the limits:\n%s", got)
	}
}

func TestThresholdsAreStrict(t *testing.T) {
	for text, want := range map[string]string{
		"counters:\n  SymbolErors: 5":                       `f:2: unknown counter "SymbolErors"; did you mean SymbolErrorCounter?`,
		"counters:\n  RcvErrors: 5":                         `f:2: unknown counter "RcvErrors"; did you mean PortRcvErrors?`,
		"\nsilence: []":                                     `f:2: unknown key "silence"; did you mean silences?`,
		"counters: {PortRcvErrors: {total: {warning: 1}}}":  `f:1: unknown key "warning"; did you mean warn?`,
		"counters:\n  PortRcvErrors: 1\n  portrcverrors: 2": "f:3: PortRcvErrors is already given on line 2",
		"counters:\n  PortRcvErrors: -1":                    "f:2: -1 is negative",
		"counters:\n  PortRcvErrors: 1.000":                 "f:2: 1.000 is not a whole number",
		"counters:\n  PortRcvErrors: 1,000":                 "f:2: want a decimal number or off",
		"counters:\n  PortRcvErrors: .nan":                  "f:2: want a decimal number or off",
		"counters:\n  PortRcvErrors:":                       "f:2: want a decimal number or off",
		"counters:\n  PortRcvErrors: {total: 5}":            "f:2: say which level",
		"links: {width: 3x}":                                `f:1: "3x" is not a width`,
		"links: {speed: unknown(77)}":                       `f:1: "unknown(77)" is not a limit`,
		"overrides:\n  - counters: {}":                      "f:2: an override needs a match",
		"overrides:\n  match: a":                            "f:2: want a list",
		"overrides:\n  - match: 'n[1-999999999]'":           "more than 100000 names",
		"silences:\n  - {match: a}":                         "f:2: a silence needs a match and an until",
		"silences:\n  - {match: a, until: 01/02/2027}":      `f:2: "01/02/2027" is not a date`,
		"counters: {}\n---\nlinks: {}":                      "f:2: a second YAML document",
		"counters:\n\tPortRcvErrors: 1":                     "f:2: not valid YAML: there is a tab",
		"$ cat limits\ncounters: {}":                        "f:2: not valid YAML",
		"PortRcvErrors=1\nVL15Dropped":                      `f:2: "VL15Dropped" is not of the form Name=N`,
		"# x\nSymbolErrors=1":                               "f:2: unknown counter",
		strings.Repeat("#\n", 1<<19+1):                      "f: larger than the limit of 1 MB",
	} {
		if _, err := health.ReadThresholds(strings.NewReader(text), "f"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzThresholds(f *testing.F) {
	f.Add(everything)
	f.Add("# x\nSymbolErrorCounter = 10\n")
	f.Add("counters: &c {PortRcvErrors: off}\noverrides: [{match: a, counters: *c}]")
	f.Fuzz(func(t *testing.T, text string) {
		thresholds, err := health.ReadThresholds(strings.NewReader(text), "f")
		if err != nil {
			return
		}
		if again := simtest.Thresholds(t, thresholds.String()); again.String() != thresholds.String() {
			t.Errorf("the limits in force do not read back:\n%v\n%v", thresholds, again)
		}
	})
}
