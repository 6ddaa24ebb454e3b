package umad

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"os"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/ibsweep/ibsweep/internal/testenv"
	"github.com/ibsweep/ibsweep/mad"
)

func vectors[T any](t *testing.T, name string) (v T) {
	if binary.NativeEndian.Uint16([]byte{1, 0}) != 1 {
		t.Skip("recorded on a little-endian host")
	}
	data, err := os.ReadFile(testenv.Project("testdata/vectors", name))
	if err := errors.Join(err, json.Unmarshal(data, &v)); err != nil {
		t.Fatal(err)
	}
	return v
}

func TestHeadersMatchLibibumad(t *testing.T) {
	checked := 0
	for _, run := range vectors[[]struct{ Exchanges []map[string]string }](t, "exchanges.json") {
		for _, x := range run.Exchanges {
			want, _ := hex.DecodeString(x["request_umad"] + x["request"])
			if x["request_umad"] == "" {
				continue
			}
			p, to := mad.Packet(want[64:]), mad.Address{LID: mad.LID(want[28])<<8 | mad.LID(want[29])}
			if !p.Class().IsSMP() {
				to.QP, to.QKey = 1, 0x80010000
			}
			timeout := time.Duration(binary.LittleEndian.Uint32(want[8:])) * time.Millisecond
			clear(want[12:20]) // retries, which the client makes itself, and the length, which is ignored
			if got := frame(uint32(want[0]), to, p, timeout); !bytes.Equal(got, want) {
				t.Errorf("got  %x\nwant %x", got[:64], want[:64])
			}
			checked++
		}
	}
	got := frame(0, mad.Address{SL: 5, PKeyIndex: 0x102}, nil, time.Microsecond)
	if checked < 30 || got[8] != 1 || got[30] != 5 || got[56] != 2 || got[57] != 1 {
		t.Errorf("checked %d; header with SL and P_Key index: %x", checked, got)
	}
}

func TestIoctlsMatchLibibumad(t *testing.T) {
	recorded := vectors[map[string][]map[string]string](t, "transport.json")["ioctls of perfquery"]
	for i, class := range []mad.Class{mad.ClassSMP, mad.ClassSA, mad.ClassPerformance} {
		want, _ := hex.DecodeString(recorded[i+1]["argument"])
		clear(want[:4])    // the id comes back here
		clear(want[23:26]) // an OUI, which only other classes use
		r := newRegistration(class)
		if got := unsafe.Slice((*byte)(unsafe.Pointer(r)), unsafe.Sizeof(*r)); !bytes.Equal(got, want) || recorded[i+1]["request"] != "0xc01c1b01" {
			t.Errorf("class %#x: %x, want %x", class, got, want)
		}
	}
	for arch, want := range map[string]uintptr{"amd64": 0x1b03, "arm64": 0x1b03, "ppc64le": 0x20001b03} {
		if got := enablePKeyOn(arch); got != want {
			t.Errorf("ENABLE_PKEY on %s is %#x, want %#x", arch, got, want)
		}
	}
}

// A datagram socket stands in for the device: one message for each read and write.
func TestReadingAndWriting(t *testing.T) {
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_SEQPACKET|syscall.SOCK_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	device, kernel := os.NewFile(uintptr(fds[0]), "device"), os.NewFile(uintptr(fds[1]), "kernel")
	port := Port{Adapter: "a", Number: 1}
	tr := &transport{
		port: port, agents: map[mad.Class]agent{mad.ClassPerformance: {device, 2}}, smiErr: noSMI(port),
		files: []*os.File{device}, incoming: make(chan message), closed: make(chan struct{}),
	}
	tr.readers.Go(func() { tr.read(device) })
	defer tr.Close()

	p := make(mad.Packet, mad.Size)
	p[1] = byte(mad.ClassDirected)
	checkSentence(t, tr.Send(mad.Address{}, p, time.Second), "a port 1 has no access to subnet management: on a virtual function")
	p[1] = byte(mad.ClassPerformance)
	buf := make([]byte, 1000)
	err = tr.Send(mad.Address{}, p, time.Second)
	if n, _ := kernel.Read(buf); err != nil || n != 320 || binary.NativeEndian.Uint32(buf) != 2 {
		t.Fatalf("wrote %x: %v", buf[:n], err)
	}
	for _, c := range []struct {
		size, want int
		status     uint32
		err        error
	}{{320, 256, 0, nil}, {88, 24, 110, mad.ErrTimeout}, {10, 0, 0, nil}} {
		binary.NativeEndian.PutUint32(buf[4:], c.status)
		if _, err := kernel.Write(buf[:c.size]); err != nil {
			t.Fatal(err)
		}
		if got, err := tr.Receive(); len(got) != c.want || !errors.Is(err, c.err) {
			t.Errorf("%+v: %d bytes, %v", c, len(got), err)
		}
	}
	kernel.Close()
	_, err = tr.Receive()
	checkSentence(t, err, "a port 1: the adapter is gone (EOF); look in dmesg")
}

func TestNoPermission(t *testing.T) {
	h := fakeHost(t, "a/1")
	write(t, "", h.path("dev/infiniband/umad0"))
	p, err := h.Choose("", 0)
	if err := errors.Join(err, os.Chmod(h.path("dev/infiniband/umad0"), 0)); err != nil {
		t.Fatal(err)
	}
	if os.Geteuid() == 0 { // root may open anything
		const nobody = 65534
		if err := errors.Join(os.Chmod(h.path(".."), 0o755), syscall.Seteuid(nobody)); err != nil {
			t.Skip(err)
		}
		defer func() { _ = syscall.Seteuid(0) }()
	}
	if _, err = h.Open(p); !errors.Is(err, os.ErrPermission) {
		t.Error(err)
	}
	checkSentence(t, err, "run as root or give this user access")
}

func TestDirectedRouteLeavesByItsPlane(t *testing.T) {
	tr := &transport{
		agents: map[mad.Class]agent{mad.ClassDirected: {id: 1}, mad.ClassPerformance: {id: 9}},
		planes: map[mad.PortNum]agent{1: {id: 1}, 3: {id: 3}},
	}
	for _, c := range []struct {
		class                     mad.Class
		attr, modifier, hops, via byte
		want                      uint32
	}{
		{mad.ClassDirected, 0x11, 0, 0, 0, 1},
		{mad.ClassDirected, 0x15, 1, 2, 3, 3},
		{mad.ClassDirected, 0x15, 3, 2, 1, 1},
		{mad.ClassDirected, 0x15, 3, 0, 0, 3},
		{mad.ClassPerformance, 0x15, 3, 2, 3, 9},
	} {
		p := make(mad.Packet, mad.Size)
		p[1], p[7], p[17], p[23], p[129] = byte(c.class), c.hops, c.attr, c.modifier, c.via
		if got, _ := tr.agentFor(p); got.id != c.want {
			t.Errorf("%+v goes by agent %d", c, got.id)
		}
	}
}
