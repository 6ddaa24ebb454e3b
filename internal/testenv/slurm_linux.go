package testenv

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// SlurmConfig describes a cluster.
type SlurmConfig struct {
	Running []string          // the nodes that get a slurmd
	Nodes   string            // a hostlist of others, which are only configured
	Lines   []string          // more of slurm.conf
	Files   map[string]string // files beside it, such as topology.conf
}

// A Slurm is a running cluster, which ends with the test. It has a network and
// processes of its own, so it meets no other cluster.
type Slurm struct {
	Dir string // it holds slurm.conf, and is where commands run

	t   testing.TB
	pid int
}

const slurmConf = `ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=@DIR@/munge.socket
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SlurmdParameters=config_overrides
StateSaveLocation=@DIR@/state
SlurmdSpoolDir=@DIR@/spool-%n
SlurmctldPidFile=@DIR@/slurmctld.pid
SlurmdPidFile=@DIR@/%n.pid
SlurmctldLogFile=@DIR@/slurmctld.log
SlurmdLogFile=@DIR@/%n.log
PartitionName=all Nodes=ALL Default=YES State=UP
`

// slurmStart needs the second address because the resolver counts a host with
// only 127.0.0.1 as one without IPv4.
const slurmStart = `set -e
PATH=$PATH:/usr/sbin:/sbin
ip link set lo up
ip address add 127.0.0.2/8 dev lo
hostname localhost
munged --force --socket="$PWD/munge.socket" --key-file="$PWD/munge.key" \
	--pid-file="$PWD/munge.pid" --log-file="$PWD/munge.log" --seed-file="$PWD/munge.seed"
slurmctld
for node; do slurmd -N "$node"; done
touch started
exec sleep 600
`

// StartSlurm returns once the controller answers and the running nodes are
// idle. It skips the test where it may not make namespaces, as without root.
func StartSlurm(t testing.TB, config SlurmConfig) *Slurm {
	t.Helper()
	unshare := []string{"--net", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"}
	if out, err := exec.Command(Program(t, "unshare"), append(unshare, "true")...).CombinedOutput(); err != nil {
		t.Skipf("needs namespaces of its own: %v: %s", err, out)
	}
	for _, name := range []string{"ip", "munged", "slurmctld", "slurmd", "scontrol"} {
		Program(t, name)
	}
	s := &Slurm{t: t, Dir: shortTempDir(t)}
	s.configure(config)

	args := slices.Concat(unshare, []string{"sh", "-c", slurmStart, "sh"}, config.Running)
	cmd := exec.Command("unshare", args...)
	output, err := os.Create(filepath.Join(s.Dir, "start.log"))
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	cmd.Dir, cmd.Env = s.Dir, s.env()
	cmd.Stdout, cmd.Stderr = output, output
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // it may have ended already
		_ = cmd.Wait()
	})
	s.pid = cmd.Process.Pid

	s.until("the daemons to listen", func() bool {
		_, err := os.Stat(filepath.Join(s.Dir, "started"))
		return err == nil && strings.Contains(s.Log(), "Running as primary")
	})
	s.Await("is UP", "scontrol", "ping")
	for _, node := range config.Running {
		s.Await("State=IDLE ", "scontrol", "show", "node", node)
	}
	return s
}

// shortTempDir leaves room in a socket's address, which a test's name may not.
func shortTempDir(t testing.TB) string {
	dir, err := os.MkdirTemp("", "slurm")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) }) // a dying daemon may still write there
	return dir
}

func (s *Slurm) configure(config SlurmConfig) {
	conf := strings.ReplaceAll(slurmConf, "@DIR@", s.Dir) + strings.Join(config.Lines, "\n") + "\n"
	for i, node := range config.Running {
		conf += fmt.Sprintf("NodeName=%s NodeAddr=127.0.0.1 Port=%d\n", node, 7000+i)
	}
	if config.Nodes != "" {
		conf += fmt.Sprintf("NodeName=%s State=CLOUD\n", config.Nodes)
	}
	s.write("slurm.conf", conf)
	s.write("munge.key", rand.Text()+rand.Text())
	for name, text := range config.Files {
		s.write(name, text)
	}
}

func (s *Slurm) write(name, text string) {
	if err := os.WriteFile(filepath.Join(s.Dir, name), []byte(text), 0o600); err != nil {
		s.t.Fatal(err)
	}
}

func (s *Slurm) env() []string {
	return append(os.Environ(), "SLURM_CONF="+filepath.Join(s.Dir, "slurm.conf"))
}

// Run runs a program on the cluster's network, and returns all that it printed.
func (s *Slurm) Run(program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	defer cancel()
	enter := []string{"--target", fmt.Sprint(s.pid), "--net", "--uts", program}
	cmd := exec.CommandContext(ctx, "nsenter", append(enter, args...)...)
	cmd.Dir, cmd.Env = s.Dir, s.env()
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// Await repeats a command until it prints want, and returns that output.
func (s *Slurm) Await(want, program string, args ...string) (out string) {
	s.t.Helper()
	defer func() {
		if s.t.Failed() {
			s.t.Logf("%s last printed: %s", program, out)
		}
	}()
	s.until(fmt.Sprintf("%q from %s %q", want, program, args), func() bool {
		out, _ = s.Run(program, args...) // it may fail until then
		return strings.Contains(out, want)
	})
	return out
}

func (s *Slurm) until(what string, done func() bool) {
	s.t.Helper()
	for end := time.Now().Add(time.Minute); !done(); time.Sleep(100 * time.Millisecond) {
		if log := s.Log(); time.Now().After(end) || strings.Contains(log, "fatal:") {
			s.t.Fatalf("waited in vain for %s:\n%s", what, log)
		}
	}
}

// Log returns what the daemons have logged.
func (s *Slurm) Log() string {
	paths, _ := filepath.Glob(filepath.Join(s.Dir, "*.log")) // the pattern is valid
	var all strings.Builder
	for _, path := range paths {
		text, _ := os.ReadFile(path) // what cannot be read is left out
		all.Write(text)
	}
	return all.String()
}
