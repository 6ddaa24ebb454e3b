package umad

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ibsweep/ibsweep/internal/testenv"
	"github.com/ibsweep/ibsweep/mad"
)

// traits are the files in which a port differs from an Active one. An empty file is left out.
var traits = map[string]map[string]string{
	"init":     {"state": "2: INIT"},
	"polling":  {"state": "1: DOWN", "phys_state": "2: Polling"},
	"disabled": {"state": "1: DOWN", "phys_state": "3: Disabled"},
	"ethernet": {"link_layer": "Ethernet"},
	"old":      {"link_layer": ""},
	"broken":   {"state": "", "phys_state": ""},
	"nosmi":    {"cap_mask": "0xa751ec48"},
	"xdr":      {"gids/0": "fe80:0000:0000:0000:0002:c903:00ff:00ff"},
	"iwarp":    {"../../node_type": "4: RNIC"},
}

func write(t *testing.T, text string, elem ...string) {
	path := filepath.Join(elem...)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text+"\n"), 0o644)); err != nil {
		t.Fatal(err)
	}
}

// fakeHost builds a host from words such as "mlx5_0/1:init:nosmi". The nth
// has umadN. An adapter without a number has no ports directory.
func fakeHost(t *testing.T, ports string) Host {
	h := Host{t.TempDir()}
	write(t, "5", h.path("sys/class/infiniband_mad/abi_version"))
	for i, word := range strings.Fields(ports) {
		words := strings.Split(word, ":")
		adapter, number, _ := strings.Cut(words[0], "/")
		// The class directories hold links, as the kernel's do.
		dir, link := h.path("sys/devices", adapter), h.path("sys/class/infiniband", adapter)
		write(t, "1: CA", dir, "node_type")
		if err := errors.Join(os.MkdirAll(filepath.Dir(link), 0o755), os.RemoveAll(link), os.Symlink(dir, link)); err != nil {
			t.Fatal(err)
		}
		if number == "" {
			continue
		}
		files := map[string]string{
			"state": "4: ACTIVE", "phys_state": "5: LinkUp", "link_layer": "InfiniBand", "cap_mask": "0xa751e848",
			"lid": "0x1a", "sm_lid": "0x10", "lid_mask_count": "2", "sm_sl": "10", "gids/0": fmt.Sprintf("fe80:0000:0000:0000:0002:c903:00a1:%04x", i+1),
		}
		for _, trait := range words[1:] {
			for name, text := range traits[trait] {
				files[name] = text
			}
		}
		for name, text := range files {
			if text != "" {
				write(t, text, dir, "ports", number, name)
			}
		}
		for _, kind := range []string{"issm", "umad"} {
			write(t, adapter, h.path("sys/class/infiniband_mad", fmt.Sprint(kind, i), "ibdev"))
			write(t, number, h.path("sys/class/infiniband_mad", fmt.Sprint(kind, i), "port"))
		}
	}
	return h
}

// checkSentence checks that err is one line with the cause and then the remedy.
func checkSentence(t *testing.T, err error, want string) {
	t.Helper()
	if text := fmt.Sprint(err); !strings.Contains(text, want) || !strings.ContainsAny(text, ";:") || strings.Contains(text, "\n") {
		t.Errorf("got %q, want one sentence with %q", text, want)
	}
}

const xdrHost = "mlx5_0/1:xdr:nosmi smi0/1:xdr:polling smi0/2:xdr smi0/3:xdr"

func TestChoose(t *testing.T) {
	for _, c := range []struct {
		host, adapter string
		number        mad.PortNum
		want, err     string
	}{
		{host: "mlx5_10/1 mlx5_2/1", want: "mlx5_2 port 1"},
		{host: "a/1:disabled b/1:polling c/1:init d/1", want: "d port 1"},
		{host: "a/1:disabled b/1:polling c/1:init", want: "c port 1"},
		{host: "a/1:broken b/1:disabled b/2:polling", want: "b port 2"},
		{host: "a/1:ethernet a/2:init b c/1:iwarp", want: "a port 2"},
		{host: "a/1:old", want: "a port 1"},
		{host: "switch/0", want: "switch port 0"},
		{host: "a/1:nosmi b/1", want: "b port 1"},
		{host: "a/1 b/1:disabled", adapter: "b", want: "b port 1"},
		{host: "a/1 a/2:polling", number: 2, want: "a port 2"},
		{host: "a_smi/1:xdr b/1:xdr:nosmi", want: "b port 1"},
		{host: xdrHost, adapter: "smi0", want: "smi0 port 2"},
		{host: "", err: "has no adapter in /sys/class/infiniband; load its driver"},
		{host: "a/1:iwarp", err: "has no adapter"},
		{host: "a/1:ethernet b/1:ethernet", err: "only Ethernet ports (a port 1, b port 1); set one"},
		{host: "a/1:ethernet b/1", adapter: "a", err: "only Ethernet ports (a port 1)"},
		{host: "a/1:ethernet:broken", err: "only Ethernet"},
		{host: "a/1:ethernet b", err: "no InfiniBand port can be read"},
		{host: "a/1:broken", err: "a port 1 cannot be read"},
		{host: "a/1 b/1", adapter: "c", err: `no adapter "c"; choose one of a, b`},
		{host: "a/1", number: 2, err: "no port 2 on a; choose"},
	} {
		p, err := fakeHost(t, c.host).Choose(c.adapter, c.number)
		if c.err != "" {
			checkSentence(t, err, c.err)
		} else if err != nil || p.String() != c.want {
			t.Errorf("%s: chose %v, %v; want %s", c.host, p, err, c.want)
		}
	}
}

func TestPortFields(t *testing.T) {
	p, err := fakeHost(t, "a/1").Choose("", 0)
	p.dir = ""
	want := Port{
		Adapter: "a", Number: 1, LinkLayer: "InfiniBand", State: 4, Phys: 5, GUID: 0x0002c90300a10001, Prefix: 0xfe80 << 48,
		LID: 26, SMLID: 16, LMC: 2, SMSL: 10, CapMask: 0xa751e848,
	}
	if err != nil || p != want {
		t.Errorf("%#v, %v", p, err)
	}
}

func TestDevicesOfAPort(t *testing.T) {
	for _, c := range []struct{ host, adapter, want string }{
		{"b/1 a/2 a/1", "a", "umad2 umad2"},
		{xdrHost, "", "umad0 umad2"},
		{xdrHost, "smi0", "umad0 umad2"},
		{"a/1:nosmi " + xdrHost, "", "umad1 umad3"},
	} {
		h := fakeHost(t, c.host)
		p, err := h.Choose(c.adapter, 0)
		plane, err2 := h.smiPort(p)
		gsi, err3 := h.device(h.gsiPort(p))
		smi, err4 := h.device(plane)
		if got, err := filepath.Base(gsi)+" "+filepath.Base(smi), errors.Join(err, err2, err3, err4); got != c.want || err != nil {
			t.Errorf("%+v: %s, %v", c, got, err)
		}
	}
	h := fakeHost(t, "a/1:nosmi:xdr other/1")
	p, _ := h.Choose("a", 0)
	_, err := h.smiPort(p)
	checkSentence(t, err, "rdma dev add smi0 type SMI parent a")
}

func TestOpenSaysWhatIsWrong(t *testing.T) {
	const class, device = "sys/class/infiniband_mad", "dev/infiniband/umad0"
	for _, c := range []struct{ remove, write, want string }{
		{remove: class, want: "not loaded; run modprobe ib_umad"},
		{write: class + "/abi_version", want: "interface version 6; use"},
		{remove: class + "/umad0", want: "a port 1 has no umad device; reload"},
		{want: "in a container, pass /dev/infiniband through"},
		{write: device, want: "is not a usable umad device"},
	} {
		h := fakeHost(t, "a/1")
		p, err := h.Choose("", 0)
		if c.remove != "" {
			err = os.RemoveAll(h.path(c.remove))
		}
		if err != nil {
			t.Fatal(err)
		}
		if c.write != "" {
			write(t, "6", h.path(c.write))
		}
		_, err = h.Open(p)
		checkSentence(t, err, c.want)
	}
}

func TestRealHost(t *testing.T) {
	h := Host{t.TempDir()}
	write(t, "", h.path("sys/README"))
	if out, err := exec.Command(testenv.Program(t, "tar"), "xzf", testenv.Shared(t, "corpus/sysfs/h100-host.tar.gz"), "-C", h.path("sys")).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	adapters, err := h.Adapters()
	ports, err2 := h.Ports("", 0)
	best, err3 := h.Choose("", 0)
	_, err4 := best.Counter("symbol_error")
	if err := errors.Join(err, err2, err3, err4); err != nil {
		t.Fatal(err)
	}
	if len(adapters) != 9 || len(ports) != 8 || best.String() != "mlx5_0 port 1" || best.Rate != "400 Gb/sec (4X NDR)" || adapters[0].Model != "MT4129" {
		t.Errorf("%d adapters, ports %v, and first %#v", len(adapters), ports, adapters[0])
	}
}
