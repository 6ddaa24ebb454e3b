package ibsim

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/topofile"
	"github.com/ibsweep/ibsweep/internal/testenv"
	"github.com/ibsweep/ibsweep/mad"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func vectors[T any](t *testing.T, name string) (v T) {
	if err := json.Unmarshal(must(os.ReadFile(testenv.Project("testdata/vectors", name))), &v); err != nil {
		t.Fatal(err)
	}
	return v
}

func TestDatagramsMatchThePreloadLibrary(t *testing.T) {
	runs := vectors[map[string][]map[string]string](t, "transport.json")
	connect := must(binary.Append(nil, binary.NativeEndian, connectRequest(0x3821, "Hca1")))
	if got, want := hex.EncodeToString(connect), runs["smpquery -D nodeinfo 0,1"][0]["hex"]; got != want {
		t.Errorf("connect with %s, want %s", got, want)
	}
	for name, c := range map[string]struct {
		at  int
		to  mad.Address
		err error
	}{
		"smpquery -D nodeinfo 0,1":    {10, mad.Address{LID: mad.Permissive}, nil},
		"timeout":                     {0, mad.Address{LID: mad.Permissive}, mad.ErrTimeout},
		"PMA ClassPortInfo to LID 21": {0, mad.Address{LID: 21, QP: 1}, nil},
	} {
		request, reply := must(hex.DecodeString(runs[name][c.at]["hex"])), must(hex.DecodeString(runs[name][c.at+1]["hex"]))
		clear(request[20:24]) // padding
		if got := frame(c.to, request[32:]); !bytes.Equal(got, request) {
			t.Errorf("%s: sent %x, want %x", name, got[:32], request[:32])
		}
		if got, err := unframe(reply); !bytes.Equal(got, reply[32:]) || !errors.Is(err, c.err) {
			t.Errorf("%s: received %x, %v", name, got, err)
		}
	}
}

func start(t *testing.T, net []byte) *testenv.Ibsim {
	path := filepath.Join(t.TempDir(), "net")
	if err := os.WriteFile(path, net, 0o644); err != nil {
		t.Fatal(err)
	}
	return testenv.StartIbsim(t, path)
}

// walk returns what we discover, as text.
func walk(t *testing.T, s *testenv.Ibsim, host string) []byte {
	c := mad.NewClient(must(Dial(s.Socket, host)), mad.Options{Timeout: time.Minute})
	defer c.Close()
	f := must(discover.Walk(t.Context(), c, discover.Options{Detail: true}))
	if !f.Complete() {
		t.Errorf("gaps: %v", f.Gaps)
	}
	var text bytes.Buffer
	if err := topofile.Write(&text, f); err != nil {
		t.Fatal(err)
	}
	return text.Bytes()
}

// sameRecords compares two topologies as text, but for their headings and order.
func sameRecords(t *testing.T, want, got []byte, nodes int) {
	t.Helper()
	records := func(text []byte) map[string]bool {
		set := map[string]bool{}
		for _, record := range strings.Split(strings.TrimSpace(string(text)), "\n\n")[1:] {
			set[record] = true
		}
		return set
	}
	if diff := cmp.Diff(records(want), records(got)); diff != "" || len(records(got)) != nodes {
		t.Errorf("%d records, want %d: %.3000s", len(records(got)), nodes, diff)
	}
}

func TestWalkMatchesIbnetdiscover(t *testing.T) {
	formats := vectors[map[string]any](t, "formats.json")
	for _, c := range []struct {
		net, host string
		nodes     int
	}{{"net_file", "Hca1", 5}, {"net_file", "Sw2", 5}, {"net_file", "Rt1", 5}, {"back_to_back_net_file", "Hca1", 2}} {
		s := start(t, []byte(formats[c.net].(string)))
		sameRecords(t, must(s.Upstream(c.host, "ibnetdiscover").Output()), walk(t, s, c.host), c.nodes)
	}
}

func TestRealFabricMatchesIbnetdiscover(t *testing.T) {
	const host, nodes = "H-0c42a10300255562", 5007
	compressed := must(os.ReadFile(testenv.Shared(t, "corpus/topologies/hdr-selene-compute.topo.gz")))
	s := start(t, must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(compressed))))))
	ours := walk(t, s, host)
	sameRecords(t, must(s.Upstream(host, "ibnetdiscover").Output()), ours, nodes)
	// ibsim loads what we write.
	sameRecords(t, ours, must(start(t, ours).Upstream(host, "ibnetdiscover").Output()), nodes)
}

func TestDial(t *testing.T) {
	s := testenv.StartIbsim(t, testenv.Project("testdata/fabrics/mixed.topo"))
	for range 12 { // more than ibsim has slots
		if err := must(Dial(s.Socket, "")).Close(); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range [][3]string{
		{fmt.Sprintf("ibsweep-none-%x", rand.Uint64()), "", "no ibsim listens"},
		{s.Socket, "nobody", "check SIM_HOST"},
		{s.Socket, strings.Repeat("x", 32), "at most 31 bytes"},
	} {
		if _, err := Dial(c[0], c[1]); !strings.Contains(fmt.Sprint(err), c[2]) {
			t.Errorf("got %v, want %q", err, c[2])
		}
	}
}

func frame(to mad.Address, p mad.Packet) []byte {
	b := make([]byte, datagramSize)
	fillFrame(b, to, p)
	return b
}

func TestStalledAndVanishedPeer(t *testing.T) {
	name := fmt.Sprintf("@ibsweep-test-%x", rand.Uint64())
	near, far := must(listen(name+"a")), must(listen(name+"b"))
	defer near.close()
	if err := errors.Join(near.connect(name+"b"), far.connect(name+"a")); err != nil {
		t.Fatal(err)
	}
	// Far more than the socket holds, and nobody reads.
	for range 5000 {
		if err := near.write(mad.Address{LID: 7}, nil, 0); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := far.read(); err != nil || len(got) != datagramSize || got[1] != 7 {
		t.Errorf("read %x: %v", got, err)
	}
	far.close()
	if _, err := far.read(); err == nil {
		t.Error("a closed socket can be read")
	}
	if near.write(mad.Address{}, nil, time.Second) == nil {
		t.Error("a write to a peer that has gone succeeds")
	}
}
