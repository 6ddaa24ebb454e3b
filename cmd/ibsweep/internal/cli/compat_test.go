package cli

import (
	"slices"
	"strings"
	"testing"
)

func TestCompatLinks(t *testing.T) {
	for argv, want := range map[string]string{
		"/usr/lib/ibsweep/compat/perfquery -x 2": "compat perfquery -x 2",
		"ibstat":                                 "compat ibstat",
		"/opt/perfquery/ibsweep sweep":           "sweep",
	} {
		if got := commandLine(strings.Fields(argv)); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%s: got %q", argv, got)
		}
	}
}

func TestCompatCommand(t *testing.T) {
	for _, c := range []struct {
		line           string
		status         int
		stdout, stderr string
	}{
		{"--sim demo compat ibnetdiscover -S -t 900", 0, `leaf05`, "ibnetdiscover: this fabric is simulated"},
		{"--sim demo compat ibqueryerrors -c --switch", 1, "9 nodes checked", "using SL 0"},
		{"--sim demo --sl sa compat perfquery", 0, "# Port counters", "using SL 0"},
		{"--sim demo compat perfquery -C mlx5_0", 255, "Failed to open 'mlx5_0'", "choose a real adapter"},
		{"--sim demo compat ibstat", 255, "", "no simulator"},
		{"compat perfquery --sim demo", 2, "", "--sim is not implemented"},
		{"compat smpquery -h", 2, "", "Usage: smpquery"},
		{"compat ibping", 3, "", "one of these tools"},
		{"sweep --sim demo --sl sa --format line --fail-on never", 0, "IBSWEEP", "using SL 0"},
		{"qualify --sim demo --sl sa", 3, "", "does not query the SA"},
	} {
		var stdout, stderr strings.Builder
		status := Run(t.Context(), strings.Fields(c.line), &stdout, &stderr)
		if status != c.status || !strings.Contains(stdout.String(), c.stdout) || !strings.Contains(stderr.String(), c.stderr) {
			t.Errorf("%s: exit status %d\n%s%s", c.line, status, &stdout, &stderr)
		}
	}
}
