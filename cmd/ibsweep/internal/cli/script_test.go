package cli_test

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/ibsweep/ibsweep/cmd/ibsweep/internal/cli"
	"github.com/ibsweep/ibsweep/internal/testenv"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"ibsweep": func() { os.Exit(cli.Main()) }})
}

// exits runs a program that must end with the given status: exits 2 ibsweep sweep.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); errors.As(err, &exit) {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// fits checks that the last output is plain text of at most 100 columns.
func fits(ts *testscript.TestScript, _ bool, _ []string) {
	for line := range strings.SplitSeq(ts.ReadFile("stdout"), "\n") {
		if utf8.RuneCountInString(line) > 100 || strings.ContainsRune(line, '\x1b') {
			ts.Fatalf("does not fit: %q", line)
		}
	}
}

func runScripts(t *testing.T, dir string, setup func(*testscript.Env) error, commands map[string]func(*testscript.TestScript, bool, []string)) {
	commands["exits"], commands["fits"] = exits, fits
	testscript.Run(t, testscript.Params{Dir: dir, Cmds: commands, Setup: func(env *testscript.Env) error {
		env.Setenv("PROJECT", testenv.Project())
		return setup(env)
	}})
}

func TestScripts(t *testing.T) {
	runScripts(t, "testdata/script", func(*testscript.Env) error { return nil }, map[string]func(*testscript.TestScript, bool, []string){})
}

func TestRealSysfs(t *testing.T) {
	archive := testenv.Shared(t, "corpus/sysfs/h100-host.tar.gz")
	runScripts(t, "testdata/sysfs", func(env *testscript.Env) error { env.Setenv("H100", archive); return nil }, map[string]func(*testscript.TestScript, bool, []string){})
}

func TestEveryCommandHasExamples(t *testing.T) {
	for _, cmd := range cli.NewCommand().Commands() {
		if !strings.Contains(cmd.Example, "ibsweep ") || cmd.Long == "" {
			t.Errorf("%s has no examples, or no description", cmd.Name())
		}
	}
}
