package cli_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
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
		s := testenv.StartIbsim(env.T().(testing.TB), testenv.Project("cmd/ibsweep/internal/cli/testdata/ibsim/fabric.net"))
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

func TestRouteHasTheHopsOfIbtracert(t *testing.T) {
	s := testenv.StartIbsim(t, testenv.Project("cmd/ibsweep/internal/cli/testdata/ibsim/fabric.net"))
	s.Manage("node1")
	cmd := exec.Command("ibsweep", "route", "node1", "node4", "--ibsim", "--format", "json")
	cmd.Env = append(os.Environ(), "IBSIM_SOCKNAME="+s.Socket, "SIM_HOST=node1")
	out, err := cmd.Output()
	var doc struct {
		Routes []struct {
			LID  int
			Hops []struct {
				From struct{ Port int }
				To   struct{ Name string }
			}
		}
	}
	if err := errors.Join(err, json.Unmarshal(out, &doc)); err != nil || len(doc.Routes) != 2 {
		t.Fatalf("%v: %s", err, out)
	}
	for i, r := range doc.Routes {
		back := doc.Routes[1-i]
		printed, err := s.Upstream("node1", "ibtracert", fmt.Sprint(back.LID), fmt.Sprint(r.LID)).Output()
		if err != nil {
			t.Fatal(err)
		}
		var ours, theirs []string
		for _, hop := range r.Hops {
			ours = append(ours, fmt.Sprint(hop.From.Port, " ", hop.To.Name))
		}
		for _, m := range regexp.MustCompile(`(?m)^\[(\d+)\] -> .*"(.*)"`).FindAllStringSubmatch(string(printed), -1) {
			theirs = append(theirs, m[1]+" "+m[2])
		}
		if len(ours) != 4 || !slices.Equal(ours, theirs) {
			t.Errorf("the hops are %q, and ibtracert's %q", ours, theirs)
		}
	}
}
