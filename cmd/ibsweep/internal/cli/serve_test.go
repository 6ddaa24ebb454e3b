//go:build unix

package cli_test

import (
	"bufio"
	"context"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ibsweep/ibsweep/cmd/ibsweep/internal/cli"
)

// A served is a running ibsweep serve on a free port of loopback.
type served struct {
	*testing.T
	address string
	log     *bufio.Scanner
}

func startServe(t *testing.T, args ...string) served {
	t.Helper()
	log, stderr, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	exit := make(chan int)
	go func() {
		status := cli.Run(t.Context(), append([]string{"serve", "--listen", "127.0.0.1:0"}, args...), io.Discard, stderr)
		stderr.Close()
		exit <- status
	}()
	t.Cleanup(func() {
		if status := <-exit; status != 0 {
			t.Errorf("it stopped with status %d", status)
		}
		log.Close()
	})
	s := served{T: t, log: bufio.NewScanner(log)}
	s.address = regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(s.awaitLog("listening on"))
	return s
}

func (s served) awaitLog(text string) string {
	s.Helper()
	for s.log.Scan() {
		if strings.Contains(s.log.Text(), text) {
			return s.log.Text()
		}
	}
	s.Fatalf("it ended without saying %q", text)
	return ""
}

// await asks until the answer holds text.
func (s served) await(client *http.Client, url, text string) {
	s.Helper()
	var body []byte
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		response, err := client.Get(url)
		if err != nil {
			s.Fatal(err)
		}
		body, _ = io.ReadAll(response.Body)
		response.Body.Close()
		if strings.Contains(string(body), text) {
			return
		}
	}
	s.Fatalf("%s lacks %q:\n%.2000s", url, text, body)
}

func saveFile(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestServeReloadsAndOutlivesABadFile(t *testing.T) {
	dir := t.TempDir()
	fabric := saveFile(t, filepath.Join(dir, "f.yaml"), "fattree: {leaves: 1, spines: 0, hosts: 2, uplinks: 0}\nedits: [{match: node002, counters: {PortRcvErrors: 50}}]")
	limits := saveFile(t, filepath.Join(dir, "limits.yaml"), "counters: {PortRcvErrors: 100}")
	s := startServe(t, "--sim", fabric, "--thresholds", limits, "--every", "1h")
	url := "http://" + s.address + "/report.json"
	reload := func(text string) {
		saveFile(t, limits, text)
		if err := syscall.Kill(os.Getpid(), syscall.SIGHUP); err != nil {
			t.Fatal(err)
		}
	}
	s.await(http.DefaultClient, url, `"status": "ok"`)
	s.await(http.DefaultClient, "http://"+s.address+"/metrics", "ibsweep_port_link_errors_total")

	// The built-in limit would trip.
	reload("counters: {PortRcvErors: 5}")
	s.await(http.DefaultClient, url, "limits.yaml:1")
	s.await(http.DefaultClient, url, `"status": "ok"`)
	s.awaitLog("not reloaded")
	reload("counters: {PortRcvErrors: 5}")
	s.await(http.DefaultClient, url, `"status": "warning"`)
}

func TestServeWithTLSAndAPassword(t *testing.T) {
	// The standard library's test server has a certificate for loopback, and a client that trusts it.
	model := httptest.NewTLSServer(http.NotFoundHandler())
	defer model.Close()
	key, err := x509.MarshalPKCS8PrivateKey(model.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	saveFile(t, filepath.Join(dir, "key.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	saveFile(t, filepath.Join(dir, "cert.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: model.Certificate().Raw})))
	config := saveFile(t, filepath.Join(dir, "web.yaml"), `tls_server_config: {cert_file: cert.pem, key_file: key.pem}
basic_auth_users: {ops: "$2a$04$wyPCzv07f/zT1xk6qlTzOu/spEJ5bJe9MnG3AOOTf.Kxfqzucmwcm"}`)

	s := startServe(t, "--sim", "demo", "--web.config.file", config)
	s.await(model.Client(), "https://ops:cable@"+s.address+"/report.json", `"status": "critical"`)
	for _, path := range []string{"/", "/report.json", "/metrics", "/healthz"} {
		s.await(model.Client(), "https://ops:wrong@"+s.address+path, "Unauthorized")
	}
	s.await(http.DefaultClient, "http://ops:cable@"+s.address+"/", "HTTPS server")
}

func TestServeRefusesToStart(t *testing.T) {
	broken := saveFile(t, filepath.Join(t.TempDir(), "web.yaml"), "basic_auth_user: {}")
	for want, args := range map[string][]string{
		"web.yaml":       {"--sim", "demo", "--web.config.file", broken},
		"host and port":  {"--sim", "demo", "--listen", ""},
		"at least 1s":    {"--root", t.TempDir(), "--every", "100ms"},
		"nowhere.topo":   {"--sim", "demo", "--expect", "nowhere.topo"},
		"no-such-switch": {"--sim", "demo", "no-such-switch"},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		var stderr strings.Builder
		status := cli.Run(ctx, append([]string{"serve", "--listen", "127.0.0.1:0"}, args...), io.Discard, &stderr)
		cancel()
		if status != 3 || !strings.Contains(stderr.String(), want) {
			t.Errorf("%v: status %d, %q; want 3 and %q", args, status, &stderr, want)
		}
	}
}
