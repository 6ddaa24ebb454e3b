package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ibsweep/ibsweep/internal/testenv"
)

// Each node of this cluster is the host of its own simulated fabric. There is
// no syslog, so a stand-in for logger keeps what would go there.
var slurmFiles = map[string]string{
	"good.yaml":   "fattree: {leaves: 1, hosts: 2}",
	"bad.yaml":    "fattree: {leaves: 1, hosts: 2}\nedits: [{match: node001, width: 1x}]",
	"unsure.yaml": "fattree: {leaves: 1, hosts: 2}\nedits: [{match: leaf01, dead_pma: true}]",
	"logger":      "#!/bin/sh\necho \"$*\" >>$HERE/syslog",
	"prolog": `#!/bin/sh
export HERE=${0%/*}
export PATH=$HERE:@PATH@ IBSWEEP_OPTIONS="--sim $HERE/$SLURMD_NODENAME.yaml --timeout 20ms"
exec @PROLOG@`,
}

func TestUnderSlurm(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	fill := strings.NewReplacer("@PATH@", os.Getenv("PATH"), "@PROLOG@", testenv.Project("contrib/slurm/prolog.sh"))
	for name, text := range slurmFiles {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(fill.Replace(text)+"\n"), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	slurm := testenv.StartSlurm(t, testenv.SlurmConfig{
		Running: []string{"good", "bad", "unsure", "node023"},
		Lines:   []string{"Prolog=" + dir + "/prolog", "SchedulerParameters=nohold_on_prolog_fail,batch_sched_delay=0"},
	})
	for _, node := range []string{"good", "bad", "unsure"} {
		if out, err := slurm.Run("sbatch", "--job-name", node, "--nodelist", node, "--wrap", "echo done >ran-"+node); err != nil {
			t.Fatalf("sbatch: %v: %s", err, out)
		}
	}

	slurm.Await("done", "cat", "ran-good")
	slurm.Await("done", "cat", "ran-unsure")
	job := slurm.Await("Restarts=1", "scontrol", "show", "job", "2")
	if _, err := os.Stat(filepath.Join(slurm.Dir, "ran-bad")); err == nil || strings.Contains(job, "Priority=0 ") {
		t.Errorf("the job on the bad node ran, or is held:\n%s", job)
	}
	drained := slurm.Await("bad ", "sinfo", "--noheader", "--list-reasons", "--format", "%N %E")
	if !regexp.MustCompile(`\Abad ibsweep: CRITICAL: node001 mlx5_0 port 1 runs at 1x.*\n\z`).MatchString(drained) {
		t.Errorf("drained: %s", drained)
	}
	logged := slurm.Await("on unsure: not drained (exit status 3): UNKNOWN: leaf01", "cat", dir+"/syslog")
	if strings.Contains(logged, "on good") {
		t.Errorf("a healthy node was logged:\n%s", logged)
	}

	// The manual's recipe works with and without a host to drain.
	recipe := manualRecipe(t, "--format hostlist)")
	for _, nodes := range []string{"node[001-002]", "node[020-030]"} {
		script := fmt.Sprintf("set -e; nodes=%q; ibsweep() { command ibsweep \"$@\" --sim demo; }\n%s", nodes, recipe)
		if out, err := slurm.Run("sh", "-c", script); err != nil {
			t.Errorf("%s: %v: %s", nodes, err, out)
		}
	}
	slurm.Await("Reason=ibsweep", "scontrol", "show", "node", "node023")
}

// manualRecipe returns the example of docs/guide/prolog.md that holds some words.
func manualRecipe(t *testing.T, words string) string {
	manual, err := os.ReadFile(testenv.Project("docs/guide/prolog.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(manual), -1) {
		if strings.Contains(block[1], words) {
			return block[1]
		}
	}
	t.Fatalf("the manual has no example with %q", words)
	return ""
}
