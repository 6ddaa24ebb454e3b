package compat

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/sim"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
)

// A model is the built-in simulator, for the faults and devices that ibsim lacks.
// It has two switches of 41 ports, port 0 included, and two hosts.
type model struct {
	*sim.Fabric
	env  Env
	smps int
	sets []string // node, port, attribute and mask
}

// inModel runs test in fake time, so that silence costs none.
func inModel(t *testing.T, name, edits string, test func(*testing.T, *model)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			f, err := sim.Parse([]byte("fattree: {leaves: 1, spines: 1, hosts: 2, uplinks: 2, speed: HDR}\nedits: ["+edits+"]"), "")
			if err != nil {
				t.Fatal(err)
			}
			m := &model{Fabric: f, env: over(func() (mad.Transport, error) { return f.Open(f.Local[0]), nil })}
			f.Observe = func(n *discover.Node, _ mad.Address, request mad.Packet) {
				if request.Class().IsSMP() {
					m.smps++
				}
				if request.Method() != mad.Set {
					return
				}
				attr := pma.PortCounters
				for attr.ID() != request.Attr() {
					attr++
				}
				get := func(name string) uint64 {
					f, _ := attr.Layout().Lookup(name)
					return f.Get(request.Data())
				}
				m.sets = append(m.sets, fmt.Sprintf("%s/%d %v %x", strings.Fields(n.Name())[0], get("PortSelect"), attr, get("CounterSelect")|get("CounterSelect2")<<16))
			}
			test(t, m)
		})
	})
}

// run replaces LEAF by the leaf's LID, and checks the exit status.
func (m *model) run(t *testing.T, line string, status int) result {
	t.Helper()
	got := runIn(t, m.env, strings.ReplaceAll(line, "LEAF", fmt.Sprint(m.Local[0].Peer.Addressed().LID)))
	if got.status != status {
		t.Errorf("%s: want exit status %d: %+v", line, status, got)
	}
	return got
}

func (m *model) sent(t *testing.T, sets ...string) {
	t.Helper()
	same(t, "Sets", strings.Join(slices.Sorted(slices.Values(m.sets)), "\n"), strings.Join(slices.Sorted(slices.Values(sets)), "\n"))
	m.sets = nil
}

func lacks(t *testing.T, text, part string) {
	t.Helper()
	if strings.Contains(text, part) {
		t.Errorf("%q in:\n%s", part, text)
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("no space left") }

func TestQueryErrors(t *testing.T) {
	inModel(t, "no SA", "", func(t *testing.T, m *model) {
		got := m.run(t, "ibqueryerrors", 0)
		contains(t, got.stderr, "simulated", "using SL 0")
		contains(t, got.stdout, "4 nodes checked, 0 bad", " 82 ports checked")
		lacks(t, m.run(t, "ibqueryerrors --skip-sl", 0).stderr, "SL 0")
		m.sent(t)
	})
	inModel(t, "a silent switch is neither checked nor cleared", "{match: spine01, dead_pma: true}", func(t *testing.T, m *model) {
		got := m.run(t, "ibqueryerrors -k --switch", 0)
		contains(t, got.stdout, "1 nodes checked", " 40 ports checked", " 41 PMA query failures")
		contains(t, got.stderr, "spine01: 41 of its ports not read")
		m.sent(t, "leaf01/255 PortCounters 10fff", "leaf01/255 PortCountersExtended 1fff0000")
	})
	inModel(t, "only sums over a limit", `{match: "leaf01/[1-2]", counters: {SymbolErrorCounter: 6}}`, func(t *testing.T, m *model) {
		got := m.run(t, "ibqueryerrors --threshold-file "+write(t, "limits", "\ufeff symbolerrorcounter = 10 # each\r\nNoSuch=1\r\n"), 0)
		contains(t, got.stdout, "0 bad nodes", "## Thresholds: [SymbolErrorCounter = 10]\n")
		contains(t, got.stderr, `limits:2: "NoSuch" is no error counter`)
		lacks(t, got.stdout, "Errors for")
	})
	inModel(t, "a stuck sum", `{match: "leaf01/3", counters: {SymbolErrorCounter: 80000}}`, func(t *testing.T, m *model) {
		got := m.run(t, "ibqueryerrors --threshold-file "+write(t, "limits", "SymbolErrorCounter=70000"), exitFound)
		contains(t, got.stdout, "port 3: [SymbolErrorCounter == 80000 (78.125K)]\n")
	})
	inModel(t, "a SwitchX's sums", `{match: leaf01, device: 0xc738, sum_omits: [SymbolErrorCounter]}, {match: leaf01/3, counters: {SymbolErrorCounter: 9}}`, func(t *testing.T, m *model) {
		contains(t, m.run(t, "ibqueryerrors", exitFound).stdout, "port 3: [SymbolErrorCounter == 9 (9.000)]\n")
	})
	inModel(t, "a wide counter that stays zero", `{match: node002, counters: {SymbolErrorCounter: 26}, wide: {SymbolErrorCounter: 0}}`, func(t *testing.T, m *model) {
		contains(t, m.run(t, "ibqueryerrors", exitFound).stdout, "[SymbolErrorCounter == 26 (26.000)]")
	})
	inModel(t, "details", `{match: node002, pma_capabilities: 0x9200, counters: {QP1Dropped: 4, PortRcvErrors: 2, PortLoopingErrors: 2, PortXmitDiscards: 9, PortSwHOQLifetimeLimitDiscards: 9}}`, func(t *testing.T, m *model) {
		contains(t, m.run(t, "ibqueryerrors --details --ca -k", exitFound).stdout,
			"port 1: [PortRcvErrors == 2] [PortLoopingErrors == 2] [PortXmitDiscards == 9] [PortSwHOQLifetimeLimitDiscards == 9] [QP1Dropped == 4]\n")
		contains(t, strings.Join(m.sets, "\n"), "node002/1 PortCounters 30fff", "node002/1 PortXmitDiscardDetails f", "node002/1 PortRcvErrorDetails 3f")
	})
	inModel(t, "a node without details", `{match: node002, no_details: true, counters: {PortRcvErrors: 2}}`, func(t *testing.T, m *model) {
		contains(t, m.run(t, "ibqueryerrors --details --ca -k", exitFound).stdout, "[PortRcvErrors == 2 (2.000)]\n", " 1 PMA query failures")
		contains(t, strings.Join(m.sets, "\n"), "node002/1 PortCounters 10fff")
	})
	inModel(t, "the mlx5 driver's agent", `{match: node002, pma_capabilities: 0x200, counters: {PortRcvErrors: 2, PortLoopingErrors: 2}}`, func(t *testing.T, m *model) {
		contains(t, m.run(t, "ibqueryerrors --details -k -D 0,1,2", exitFound).stdout, "[PortRcvErrors == 2]\n")
		m.sent(t, "node002/1 PortCounters fff")
	})
	inModel(t, "a shared LID", `{match: node002, lid: 77}, {match: spine01, lid: 77}`, func(t *testing.T, m *model) {
		contains(t, m.run(t, "ibqueryerrors -K", 0).stderr, "LID 77 belongs to more than one port")
		m.sent(t, "leaf01/255 PortCounters f000", "leaf01/255 PortCountersExtended ff", "node001/1 PortCounters f000", "node001/1 PortCountersExtended ff")
	})
	inModel(t, "a refused clear", `{match: node002, refuse_clear: true}`, func(t *testing.T, m *model) {
		contains(t, m.run(t, "ibqueryerrors -k", 0).stderr, "port 1 may not have been cleared")
	})
	inModel(t, "output that is lost clears nothing", "", func(t *testing.T, m *model) {
		m.env.Stdout = fullDisk{}
		m.run(t, "ibqueryerrors -k", exitFailed)
		m.run(t, "perfquery -r LEAF 1", exitFailed)
		m.sent(t)
	})
	inModel(t, "one node costs no walk", "", func(t *testing.T, m *model) {
		contains(t, m.run(t, "ibqueryerrors -D 0,1,2", 0).stdout, "1 nodes checked")
		if m.smps > 12 {
			t.Errorf("%d SMPs", m.smps)
		}
	})
	inModel(t, "bad limits", "", func(t *testing.T, m *model) {
		for content, want := range map[string]string{
			"\nSymbolErrorCounter":             "limits:2: want NAME=VALUE",
			"PortRcvErrors=ten":                `limits:1: "ten" is not a number`,
			strings.Repeat("#", maxSettings+1): "larger than the limit",
		} {
			contains(t, m.run(t, "ibqueryerrors -k --threshold-file "+write(t, "limits", content), exitFailed).stderr, want)
		}
		m.sent(t)
	})
}

// The texts are what Debian's ibqueryerrors --counters printed for these values.
func TestScaled(t *testing.T) {
	for n, want := range map[uint64][2]string{
		0:                   {"0.000B", "0.000"},
		256:                 {"1024.000B", "256.000"},
		257:                 {"1.004KB", "257.000"},
		1023:                {"3.996KB", "1023.000"},
		1024:                {"4.000KB", "1.000K"},
		262144:              {"1024.000KB", "256.000K"},
		262400:              {"1.001MB", "256.250K"},
		16777217:            {"64.000MB", "16.000M"},
		81985529216487039:   {"291.271PB", "72.818P"},
		9223372036854775807: {"32.000EB", "8.000E"},
	} {
		if got := [2]string{scaled(pma.PortXmitData, n), scaled(pma.PortXmitPkts, n)}; got != want {
			t.Errorf("%d: got %q, want %q", n, got, want)
		}
	}
}

func TestPerfquery(t *testing.T) {
	field := func(t *testing.T, got result, name, value string) {
		t.Helper()
		if !regexp.MustCompile(`\n` + name + `:\.+` + value + `\n`).MatchString(got.stdout) {
			t.Errorf("%s is not %s in:\n%s", name, value, got.stdout)
		}
	}
	inModel(t, "the mask goes out as given", "", func(t *testing.T, m *model) {
		m.run(t, "perfquery -xR LEAF 1 0x0f", 0)
		m.sent(t, "leaf01/1 PortCountersExtended f")
		contains(t, m.run(t, "perfquery -R LEAF 1 0", 0).stderr, "none was cleared")
		m.run(t, "perfquery -R LEAF 1 errors", exitFailed)
		m.run(t, "perfquery -R LEAF one", exitFailed)
		m.run(t, "perfquery -r LEAF 1,99", exitFailed)
		m.sent(t)
	})
	inModel(t, "sums made here stick", `{match: leaf01, pma_capabilities: 0x200}, {match: "leaf01/[1-3]", counters: {LinkDownedCounter: 100, PortRcvErrors: 7}}`, func(t *testing.T, m *model) {
		got := m.run(t, "perfquery -a LEAF", 0)
		for name, value := range map[string]string{"PortSelect": "255", "LinkDownedCounter": "255", "PortRcvErrors": "21", "PortXmitWait": "0"} {
			field(t, got, name, value)
		}
	})
	inModel(t, "QP1Dropped", `{match: leaf01, pma_capabilities: 0x28200}, {match: leaf01/1, counters: {QP1Dropped: 5, VL15Dropped: 70000}}`, func(t *testing.T, m *model) {
		field(t, m.run(t, "perfquery LEAF 1", 0), "QP1Dropped", "5")
		got := m.run(t, "perfquery -x LEAF 1", 0)
		contains(t, got.stdout, "(CapMask: 0x8200 CapMask2: 0x0000002)\n", "PortMulticastRcvPkts:............0\nCounterSelect2:..................0x00000000\nSymbolErrorCounter:")
		field(t, got, "VL15Dropped", "70000")
	})
	inModel(t, "FEC", `{match: leaf01/1, counters: {FECUncorrectableBlocks: 52}}`, func(t *testing.T, m *model) {
		got := m.run(t, "perfquery -T LEAF 1", 0)
		contains(t, got.stdout, "# PortExtendedSpeedsCounters with RS-FEC Active counters: Lid ")
		field(t, got, "PortFECUncorrectableBlockCtr", "52")
		field(t, m.run(t, "smpquery pie LEAF 1", 0), "NDRFECModeEnabled", "0x[0-9a-f]{4}")
	})
	inModel(t, "lanes", `{match: leaf01, pma_capabilities: 0x200}, {match: leaf01/1, counters: {FECUncorrectableBlocks: 52}}`, func(t *testing.T, m *model) {
		field(t, m.run(t, "perfquery -T LEAF 1", 0), "FECUncorrectableBlockCtrLane1", "52")
	})
}
