package serve_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibsweep/ibsweep/internal/serve"
	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// A pipeListener only claims its address. Its connections have no buffer, and run on fake time.
type pipeListener struct {
	ip     string
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func (l *pipeListener) Addr() net.Addr { return &net.TCPAddr{IP: net.ParseIP(l.ip)} }

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.conns:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

// servePipes serves a healthy fabric until the test ends.
func servePipes(t *testing.T, ip, webConfig string, hosts ...string) *pipeListener {
	s := simtest.Tree(t).Sweep(sweep.Options{})
	r := report.Report{Snapshot: s, Verdict: health.Judge(s, nil), Series: report.LeanSeries}
	e := serve.New(serve.Options{
		Every: time.Hour, Hosts: hosts, Log: t.Logf,
		Refresh: func(context.Context) (report.Report, error) { return r, nil },
	})
	l := &pipeListener{ip: ip, conns: make(chan net.Conn), closed: make(chan struct{})}
	stopped := make(chan error)
	go func() { stopped <- e.Serve(t.Context(), l, webConfig) }()
	t.Cleanup(func() {
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	})
	synctest.Wait()
	return l
}

// request sends a GET, and reads nothing.
func (l *pipeListener) request(t *testing.T, host, path string) net.Conn {
	client, server := net.Pipe()
	t.Cleanup(func() { _ = client.Close() })
	l.conns <- server
	fmt.Fprintf(client, "GET %s HTTP/1.1\r\nHost: %s\r\n\r\n", path, host)
	synctest.Wait()
	return client
}

func readAnswer(r io.Reader) (status int, body string, err error) {
	answer, err := http.ReadResponse(bufio.NewReader(r), nil)
	if err != nil {
		return 0, "", err
	}
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	return answer.StatusCode, string(text), err
}

func TestAStrangersNameIsRefused(t *testing.T) {
	webConfig := filepath.Join(t.TempDir(), "web.yaml")
	if err := os.WriteFile(webConfig, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	proxy := []string{"proxy.example"}
	for _, c := range []struct {
		ip, webConfig, host string
		allowed             []string
		want                int
	}{
		{"127.0.0.1", "", "rebind.example", nil, http.StatusMisdirectedRequest},
		{"::1", "", "rebind.example", nil, http.StatusMisdirectedRequest},
		{"127.0.0.1", "", "localhost:9858", nil, http.StatusOK},
		{"127.0.0.1", "", "proxy.example", proxy, http.StatusOK},
		{"127.0.0.1", webConfig, "rebind.example", nil, http.StatusOK},
		{"127.0.0.1", webConfig, "rebind.example", proxy, http.StatusMisdirectedRequest},
		{"::", "", "rebind.example", nil, http.StatusOK},
		{"::", "", "rebind.example", proxy, http.StatusMisdirectedRequest},
	} {
		synctest.Test(t, func(t *testing.T) {
			status, body, err := readAnswer(servePipes(t, c.ip, c.webConfig, c.allowed...).request(t, c.host, "/report.json"))
			if err != nil || status != c.want || strings.Contains(body, "--allow-host") == (status == http.StatusOK) {
				t.Errorf("%+v: status %d, %v: %.80q", c, status, err, body)
			}
		})
	}
}

func TestStalledReadersGiveWayToAScraper(t *testing.T) {
	for readers, wantCut := range map[int]int{3: 0, 4: 1, 12: 9} {
		synctest.Test(t, func(t *testing.T) {
			l := servePipes(t, "127.0.0.1", "")
			var stalled []net.Conn
			for range readers {
				stalled = append(stalled, l.request(t, "localhost", "/metrics"))
			}
			began := time.Now()
			status, _, err := readAnswer(l.request(t, "localhost", "/metrics"))
			if took := time.Since(began); err != nil || status != http.StatusOK || took > time.Duration(readers/4)*time.Second {
				t.Errorf("behind %d readers: status %d after %v, %v", readers, status, took, err)
			}
			time.Sleep(30 * time.Second) // Nobody waits now, so nobody else is cut off.
			cut := 0
			for _, conn := range stalled {
				if _, _, err := readAnswer(conn); err != nil {
					cut++
				}
			}
			if cut != wantCut {
				t.Errorf("%d of %d readers were cut off, want %d", cut, readers, wantCut)
			}
		})
	}
}

type slowReader struct{ io.Reader }

func (r slowReader) Read(p []byte) (int, error) {
	time.Sleep(200 * time.Millisecond)
	return r.Reader.Read(p)
}

func TestSlowReadersFinishWhileAScraperWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := servePipes(t, "127.0.0.1", "")
		var readers sync.WaitGroup
		for range 4 {
			conn := l.request(t, "localhost", "/metrics")
			readers.Go(func() {
				if _, _, err := readAnswer(slowReader{conn}); err != nil {
					t.Error(err)
				}
			})
		}
		began := time.Now()
		status, _, err := readAnswer(l.request(t, "localhost", "/metrics"))
		if took := time.Since(began); err != nil || status != http.StatusOK || took <= time.Second {
			t.Errorf("status %d after %v, %v; want an answer after a wait", status, took, err)
		}
		readers.Wait()
	})
}
