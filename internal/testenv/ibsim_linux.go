package testenv

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// An Ibsim is a running ibsim, which ends with the test.
type Ibsim struct {
	Socket string // for IBSIM_SOCKNAME
	Dir    string // where programs run, and OpenSM writes its dumps

	t       testing.TB
	console io.Writer
	replies *bufio.Scanner
	manager *exec.Cmd
}

// StartIbsim simulates a net file of up to 8,000 nodes, with no subnet manager.
// Clients attach at the file's first node unless SIM_HOST says otherwise.
func StartIbsim(t testing.TB, netFile string) *Ibsim {
	t.Helper()
	s := &Ibsim{Socket: fmt.Sprintf("ibsweep%x", rand.Uint64()), t: t, Dir: t.TempDir()}
	cmd := exec.Command(Program(t, "ibsim"), "-s", "-N", "8000", "-S", "1000", "-P", "50000", netFile)
	cmd.Env = append(os.Environ(), "IBSIM_SOCKNAME="+s.Socket)
	var err error
	if s.console, err = cmd.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	s.replies = bufio.NewScanner(out)
	s.start(cmd)
	s.Console("")
	return s
}

func (s *Ibsim) start(cmd *exec.Cmd) {
	s.t.Helper()
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() {
		_ = cmd.Process.Kill() // it may have ended already
		_ = cmd.Wait()
	})
}

// Console runs ibsim commands, and returns what they printed once they are done.
func (s *Ibsim) Console(lines ...string) string {
	s.t.Helper()
	// ibsim has no end-of-reply mark, but it names a command that it does not know.
	const last = "zzdone"
	fmt.Fprintf(s.console, "%s\n%s\n", strings.Join(lines, "\n"), last)
	var printed strings.Builder
	for s.replies.Scan() {
		if strings.Contains(s.replies.Text(), last) {
			return printed.String()
		}
		fmt.Fprintln(&printed, s.replies.Text())
	}
	s.t.Fatalf("ibsim ended:\n%s", &printed)
	return ""
}

// Upstream returns a command for a program built on libibumad, attached at host
// through ibsim's preload library.
func (s *Ibsim) Upstream(host, program string, args ...string) *exec.Cmd {
	s.t.Helper()
	shims, _ := filepath.Glob("/usr/lib*/*/umad2sim/libumad2sim.so") // the pattern is valid
	if shims == nil {
		Absent(s.t, "ibsim's preload library (libumad2sim0)")
	}
	cmd := exec.Command(Program(s.t, program), args...)
	cmd.Dir = s.Dir // the library writes a fake sysfs there
	cmd.Env = append(os.Environ(), "IBSIM_SOCKNAME="+s.Socket, "SIM_HOST="+host, "LD_PRELOAD="+shims[0], "OSM_CACHE_DIR="+s.Dir, "OSM_TMP_DIR="+s.Dir)
	return cmd
}

// Manage starts OpenSM at host and returns its log when the subnet is up. Called
// again after a change of cabling, it starts OpenSM afresh, which reroutes.
func (s *Ibsim) Manage(host string, options ...string) string {
	s.t.Helper()
	if s.manager != nil {
		_ = s.manager.Process.Kill() // it may have ended already
		_ = s.manager.Wait()
		s.Console("X 0") // its slot, as the first client
	}
	log := filepath.Join(s.t.TempDir(), "opensm.log")
	s.manager = s.Upstream(host, "opensm", "--config", os.DevNull, "--log_file", log, "--sweep", "0", "-d2", "--timeout", "10000")
	s.manager.Args = append(s.manager.Args, options...)
	s.start(s.manager)
	var text []byte
	for end := time.Now().Add(2 * time.Minute); time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
		if text, _ = os.ReadFile(log); strings.Contains(string(text), "SUBNET UP") {
			return string(text)
		}
	}
	s.t.Fatalf("OpenSM did not bring the subnet up:\n%s", text)
	return ""
}
