package testenv

import (
	"bufio"
	"io"
	"os/exec"
	"regexp"
	"testing"
)

// ServeOnLoopback starts a Prometheus program on a free port, and returns its address.
// The program ends with the test.
func ServeOnLoopback(t testing.TB, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), Program(t, program), append(args, "--web.listen-address=127.0.0.1:0")...)
	log, err := cmd.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // the context has killed it
	listening, said := regexp.MustCompile(`Listening on.* address=(127\.0\.0\.1:\d+)`), ""
	for lines := bufio.NewScanner(log); lines.Scan(); said += lines.Text() + "\n" {
		if found := listening.FindStringSubmatch(lines.Text()); found != nil {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return found[1]
		}
	}
	t.Fatalf("%s did not start:\n%s", program, said)
	return ""
}
