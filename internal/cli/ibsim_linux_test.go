package cli_test

import (
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/ibsweep/ibsweep/internal/testenv"
)

// Each script gets its own ibsim and OpenSM. It changes the fabric with
// "console LINE...", and has it rerouted with "manage".
func TestOnIbsim(t *testing.T) {
	testenv.Program(t, "ibsim")
	testenv.Program(t, "opensm")
	fabric := func(ts *testscript.TestScript) *testenv.Ibsim { return ts.Value("ibsim").(*testenv.Ibsim) }
	runScripts(t, "testdata/ibsim", func(env *testscript.Env) error {
		s := testenv.StartIbsim(env.T().(testing.TB), testenv.Project("internal/cli/testdata/ibsim/fabric.net"))
		s.Manage("node1")
		env.Values["ibsim"] = s
		env.Setenv("IBSIM_SOCKNAME", s.Socket)
		env.Setenv("SIM_HOST", "node1")
		return nil
	}, map[string]func(*testscript.TestScript, bool, []string){
		"console": func(ts *testscript.TestScript, _ bool, lines []string) { ts.Logf("%s", fabric(ts).Console(lines...)) },
		"manage":  func(ts *testscript.TestScript, _ bool, _ []string) { fabric(ts).Manage("node1") },
	})
}

func TestKilledSweepsLeaveReadableState(t *testing.T) {
	// TestMain has put ibsweep on the path.
	state := filepath.Join(t.TempDir(), "state")
	sweep := func() *exec.Cmd { return exec.Command("ibsweep", "demo", "--format", "line", "--state", state) }
	finish := func() time.Duration {
		cmd, began := sweep(), time.Now()
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "read 336 of 336") {
			t.Fatalf("%v: %s", err, out)
		}
		return time.Since(began)
	}
	random, whole := rand.New(rand.NewPCG(1, 1)), finish()
	for range 20 {
		cmd := sweep()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		// The state is written last.
		time.Sleep(whole/2 + time.Duration(random.Int64N(int64(whole/2))))
		_ = cmd.Process.Kill() // it may have finished
		_ = cmd.Wait()
		whole = finish()
	}
}
