package pcap

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/sim"
	"github.com/ibsweep/ibsweep/internal/testenv"
	"github.com/ibsweep/ibsweep/internal/wire/ibsim"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
)

const key = 0xfeedfacecafebeef

var (
	keyBytes = binary.BigEndian.AppendUint64(nil, key)
	mixed    = testenv.Project("testdata/fabrics/mixed.topo")
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// tshark returns each packet's fields, leaving out those that it lacks.
func tshark(t *testing.T, path string, fields ...string) (rows []string) {
	args := []string{"-n", "-r", path, "-T", "fields", "-E", "occurrence=f", "-e", "_ws.malformed"}
	for _, field := range fields {
		args = append(args, "-e", "infiniband."+field)
	}
	for line := range strings.Lines(string(must(exec.Command(testenv.Program(t, "tshark"), args...).Output()))) {
		rows = append(rows, strings.Join(strings.Fields(line), " "))
	}
	return rows
}

func TestWiresharkAgrees(t *testing.T) {
	s := testenv.StartIbsim(t, mixed)
	s.Manage("a")
	s.Console(`PerformanceSet "right"[2] PortCounters.SymbolErrorCounter=77`, `PerformanceSet "right"[2] PortCounters.VL15Dropped=9`)
	path := filepath.Join(t.TempDir(), "trace.pcap")
	f := must(Create(path))
	c := mad.NewClient(f.Wrap(must(ibsim.Dial(s.Socket, "a"))), mad.Options{MKey: key, SL: 3, Timeout: time.Minute})
	to := mad.Route{Path: mad.Path{}.Via(1).Via(3).Via(2)}
	node := must(smp.GetNodeInfo(t.Context(), c, to))
	port := must(smp.GetPortInfo(t.Context(), c, to, 1, false))
	counters := must(pma.Agent{Client: c, LID: 2}.Read(t.Context(), pma.PortCounters, 2))
	if err := errors.Join(c.Close(), f.Close()); err != nil {
		t.Fatal(err)
	}
	symbols, _ := counters.Get(pma.SymbolErrorCounter)
	dropped, _ := counters.Get(pma.VL15Dropped)
	if node.GUID() != 0x20 || symbols != 77 || dropped != 9 {
		t.Errorf("read %v with %d symbol errors and %d dropped", node.GUID(), symbols, dropped)
	}
	route := "0x03 00010302" + strings.Repeat("00", 60) + " 0x0000000000000000"
	link := port.Link(0)
	want := []string{
		"65535 65535 0 0x81 0x01 0x0011 " + route + " 0x0000000000000000 0x0000",
		fmt.Sprintf("65535 65535 0 0x81 0x81 0x0011 %s %v 0x%04x", route, node.GUID(), node.Device().ID),
		"65535 65535 0 0x81 0x01 0x0015 " + route + " 0x0000 0x00 0x00",
		fmt.Sprintf("65535 65535 0 0x81 0x81 0x0015 %s 0x%04x 0x%02x 0x%02x", route, port.Address().LID, uint8(link.State), uint8(link.Width.Set())),
		"0 2 3 0x04 0x01 0x0012 0x02 0 0",
		"2 0 3 0x04 0x81 0x0012 0x02 77 9",
	}
	got := tshark(t, path, "lrh.slid", "lrh.dlid", "lrh.sl", "mad.mgmtclass", "mad.method", "mad.attributeid",
		"smpdirected.hopcount", "smpdirected.initialpath", "smplid.mkey", "nodeinfo.nodeguid", "nodeinfo.deviceid",
		"portinfo.lid", "portinfo.portstate", "portinfo.linkwidthactive",
		"portcounters.portselect", "portcounters.symbolerrorcounter", "portcounters.vl15dropped")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestSharedFileHoldsEveryPacketAndNoKey(t *testing.T) {
	fabric, requests := must(sim.Load(mixed)), 0
	fabric.Observe = func(*discover.Node, mad.Address, mad.Packet) { requests++ }
	for _, n := range fabric.Graph.Nodes {
		fabric.Node(n).MKey = key // which PortInfo then reveals
	}
	path := filepath.Join(t.TempDir(), "trace.pcap")
	f := must(Create(path))
	t.Run("walks", func(t *testing.T) {
		for _, local := range must(fabric.Find("host-a")) {
			t.Run(local.String(), func(t *testing.T) {
				t.Parallel()
				c := mad.NewClient(f.Wrap(fabric.Open(local)), mad.Options{MKey: key, Timeout: time.Minute})
				defer c.Close()
				if !must(discover.Walk(t.Context(), c, discover.Options{})).Complete() {
					t.Error("the key did not reach the fabric")
				}
			})
		}
	})
	if err := f.Close(); err != nil {
		t.Fatal(err)
	}
	if bytes.Contains(must(os.ReadFile(path)), keyBytes) {
		t.Error("the file holds the key")
	}
	methods := map[string]int{}
	for _, row := range tshark(t, path, "mad.method") {
		methods[row]++
	}
	if diff := cmp.Diff(map[string]int{"0x01": requests, "0x81": requests}, methods); diff != "" {
		t.Error(diff)
	}
}

func TestKeysAreBlankedAtAnyLength(t *testing.T) {
	for _, c := range []struct {
		class mad.Class
		attr  byte
		at    int
	}{
		{mad.ClassSMP, 0x11, 24}, {mad.ClassDirected, 0x15, 64}, {mad.ClassSMP, 0x20, 72},
		{mad.ClassSA, 0x35, 36}, {mad.ClassSA, 0x12, 60}, {mad.ClassMellanox, 0x17, 24},
		{mad.ClassPerformance, 0x12, 24}, {mad.ClassPerformance, 0x12, 56}, {0x21, 0x15, 64},
	} {
		p := make(mad.Packet, mad.Size)
		p[1], p[17] = byte(c.class), c.attr
		copy(p[c.at:], keyBytes)
		for size := range len(p) + 1 {
			if b := frame(mad.Address{}, true, p[:size])[envelopeSize:]; bytes.Contains(b, keyBytes[:1]) {
				t.Fatalf("%+v at %d bytes: % x", c, size, b)
			}
		}
		if !bytes.Contains(p, keyBytes) {
			t.Errorf("%+v: the caller's packet was changed", c)
		}
	}
}

func TestFullDiskFailsCloseOnly(t *testing.T) {
	fabric, f := must(sim.Load("demo")), must(Create("/dev/full"))
	c := mad.NewClient(f.Wrap(fabric.Open(fabric.Local[0])), mad.Options{Timeout: time.Minute})
	defer c.Close()
	if !must(discover.Walk(t.Context(), c, discover.Options{})).Complete() {
		t.Error("the walk suffered")
	}
	if err := f.Close(); !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("Close: %v", err)
	}
	must(smp.GetNodeInfo(t.Context(), c, mad.Route{}))
}
