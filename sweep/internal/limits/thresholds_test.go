package limits_test

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/internal/testenv"
	"github.com/ibsweep/ibsweep/sweep/internal/limits"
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
  LinkDownedCounter: {total: off, new: {warn: 2}, per_hour: {critical: 3}, per_day: {critical: 10}}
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
phy:
  symbol_ber: {warn: 1e-14, critical: 1e-12}
  effective_ber: {warn: 1e-12}
  raw_ber: {warn: 1e-5}
  temperature: {warn: 70}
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

func TestWhatIsGivenIsInForce(t *testing.T) {
	for text, want := range map[string]string{
		"SymbolErrorCounter=1000":                                       "SymbolErrorCounter: {total: {warn: 1000}, new: {warn: 1000}, per_hour: {critical: 1000}}",
		"SymbolErrorCounter=100":                                        "SymbolErrorCounter: {total: {warn: 100}, new: {warn: 100}, per_hour: {critical: 120}}",
		"phy: {symbol_ber: 1E-11}":                                      "symbol_ber: {warn: 1e-11, critical: 1e-11}",
		"phy: off":                                                      "raw_ber: off",
		"qualify: {ports: 0}":                                           "qualify: {ports: 0}",
		"overrides: [{match: a, firmware: 28.39.1002}]":                 "    firmware: 28.39.1002",
		"overrides: [{match: a, counters: {PortRcvErrors: 500}}]":       "      PortRcvErrors: 500",
		"overrides: [{match: a, phy: {temperature: {critical: 75.5}}}]": "    phy:\n      temperature: {critical: 75.5}",
	} {
		got := simtest.Thresholds(t, text).String()
		if !strings.Contains(got, want+"\n") || simtest.Thresholds(t, got).String() != got {
			t.Errorf("%q: want %q, and to read it back, in\n%s", text, want, got)
		}
	}
}

func TestFormsThatMeanTheSame(t *testing.T) {
	want := simtest.Thresholds(t, "counters: {SymbolErrorCounter: 1000, VL15Dropped: 7}").String()
	for _, text := range []string{
		"SymbolErrorCounter=1000\nVL15Dropped=7",
		"# limits\rSymbolErrorCounter=1000\rVL15Dropped=7\r",
		"counters:\n  SymbolErrorCounter: {total: {warn: 1000}, new: {warn: 1000}, per_hour: {critical: 1000}}\n  VL15Dropped: 7",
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
	if got := simtest.Thresholds(t, string(text)).String(); got != (*limits.Thresholds)(nil).String() {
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
		"links: {width: 4x}\noverrides:\n - {match: a}\n - {match: gpu[001-064], links: off}\n": `f:4: not valid YAML: put quotes around a hostlist or pattern, as in "gpu[001-064]"`,
		"silences:\n - match: [a, r[1-2]n[01,03]/1]\n   until: 2027-01-01":                      `f:2: not valid YAML: put quotes around a hostlist or pattern, as in "r[1-2]n[01,03]/1"`,
		"overrides:\n - {links: off,\n    match: n[1-2]}\n - {match: b}":                        "f:3: not valid YAML: put quotes",
		"overrides:\n - match: n[1-2]\n - match: *-ib\n   links: off":                           `f:3: not valid YAML: put quotes around a hostlist or pattern, as in "*-ib"`,
		"overrides:\n - match: *\n":                                             "f:2: not valid YAML: put quotes",
		"silences:\n - match: a\n   reason: ticket: 12\n":                       "f:3: not valid YAML: mapping values are not allowed in this context; check",
		"#\ncounters:\n  VL15Dropped: 1\n  QP1Dropped: 1\n PortRcvErrors: 1\n#": "f:5: not valid YAML",
		"phy:\n  raw_ber: 1e5":                                                  "f:2: 1e5 is not a bit error rate",
		"phy: {temperature: {warn: 158}}":                                       "f:1: 158 is not a module's temperature",
		"overrides:\n - {match: a, firmware: 28.39}":                            `f:2: "28.39" is not a firmware version`,
		"PortRcvErrors=1\nVL15Dropped":                                          `f:2: "VL15Dropped" is not of the form Name=N`,
		"# x\nSymbolErrors=1":                                                   "f:2: unknown counter",
		strings.Repeat("#\n", 1<<19+1):                                          "f: larger than the limit of 1 MB",
	} {
		if _, err := limits.Read(strings.NewReader(text), "f"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzThresholds(f *testing.F) {
	f.Add(everything)
	f.Add("# x\nSymbolErrorCounter = 10\n")
	f.Add("counters: &c {PortRcvErrors: off}\noverrides: [{match: a, counters: *c}]")
	f.Fuzz(func(t *testing.T, text string) {
		thresholds, err := limits.Read(strings.NewReader(text), "f")
		if err != nil {
			return
		}
		if again := simtest.Thresholds(t, thresholds.String()); again.String() != thresholds.String() {
			t.Errorf("the limits in force do not read back:\n%v\n%v", thresholds, again)
		}
	})
}
