// Package sysfstest makes up a host's /sys and /dev for tests. The trees follow
// the kernel's source, and are not recordings.
package sysfstest

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ibsweep/ibsweep/mad/pma"
)

// An Adapter says how one differs from a healthy NDR adapter in a x16 slot.
// The nth of a host is mlx5_N, at PCI address 0000:1N:00.0.
type Adapter struct {
	Driver       string // of the PCI function; "none" for one that is not bound
	Unregistered bool   // it has no InfiniBand device
	Hidden       bool   // its InfiniBand device is in another network namespace
	Board, VPD   string
	Down         bool
	LID          string // of a port that is Down, if it has had a link
	Ethernet     bool
	DeviceFile   bool
	NoVerbs      bool
	Planes       int    // the ports of its SMI device, smiN
	Address      string // on the PCI bus
	FunctionOf   string // the address of its physical function
	Subfunction  bool   // with FunctionOf: it is on the auxiliary bus
	Lanes, Slot  int    // a negative Slot is one that cannot be seen
	Speed        string
	Rate         string   // of its port
	GUID         uint16   // the end of it
	Switches     []Switch // between the root and its slot, the root's first
	PlaneErrors  []uint64 // each plane's own PortRcvErrors; without it they repeat Counters
	Chip         uint16   // the end of its system image GUID, if it has one
	SlotVendor   string
	Initializing bool
	Counters     map[pma.Counter]uint64
}

// A Switch is a PCIe switch with an uplink of x16. The nth is at 0000:8N:00.0.
type Switch struct {
	BuiltIn     bool // it is part of the card
	Lanes, Slot int  // of its uplink
}

type tree struct {
	t     testing.TB
	root  string
	umads int
}

// New returns the directory that holds sys and dev.
func New(t testing.TB, adapters ...Adapter) string {
	t.Helper()
	tr := &tree{t: t, root: t.TempDir()}
	tr.write("sys/class/infiniband_mad", files{"abi_version": "5"})
	for i, a := range adapters {
		a.Driver = cmp.Or(a.Driver, "mlx5_core")
		a.GUID = cmp.Or(a.GUID, uint16(i+1))
		a.Address = cmp.Or(a.Address, fmt.Sprintf("0000:%02x:00.0", 0x10+i))
		function := tr.addFunction(a)
		if a.Unregistered || a.Hidden {
			continue
		}
		name := fmt.Sprintf("%s_%d", strings.TrimSuffix(a.Driver, "_core"), i)
		if !a.NoVerbs {
			tr.write(fmt.Sprint("sys/class/infiniband_verbs/uverbs", i), files{"ibdev": name})
		}
		if a.Planes == 0 {
			tr.addDevice(a, function, name, 1, "0xa751e848")
			continue
		}
		tr.addDevice(a, function, name, 1, "0xa751ec48") // IsSMdisabled
		tr.addDevice(a, function, fmt.Sprint("smi", i), a.Planes, "0xa750e848")
	}
	return tr.root
}

func functionDir(address string) string {
	bus := strings.Split(address, ":")[1]
	return fmt.Sprintf("sys/devices/pci0000:00/0000:00:%s.0/%s", bus, address)
}

func (tr *tree) addFunction(a Adapter) (dir string) {
	if a.Subfunction {
		dir = fmt.Sprintf("%s/mlx5_core.sf.%d", functionDir(a.FunctionOf), a.GUID)
		tr.write(dir, files{"sfnum": "88"})
		return dir
	}
	const fastest = "32.0 GT/s PCIe"
	dir = functionDir(a.Address)
	for i, s := range a.Switches {
		vendor := "0x1000"
		if s.BuiltIn {
			vendor = "0x15b3"
		}
		slot := filepath.Dir(dir)
		upstream := fmt.Sprintf("%s/0000:8%d:00.0", slot, i)
		downstream := fmt.Sprintf("%s/0000:9%d:00.0", upstream, i)
		tr.write(slot, files{"max_link_width": fmt.Sprint(cmp.Or(s.Slot, 16)), "max_link_speed": fastest})
		tr.write(upstream, files{
			"vendor": vendor, "max_link_width": "16", "current_link_width": fmt.Sprint(cmp.Or(s.Lanes, 16)),
			"max_link_speed": fastest, "current_link_speed": fastest,
		})
		tr.write(downstream, files{"vendor": vendor})
		dir = downstream + "/" + a.Address
	}
	if a.Slot >= 0 {
		tr.write(filepath.Dir(dir), files{"max_link_width": fmt.Sprint(cmp.Or(a.Slot, 16)), "max_link_speed": fastest})
	}
	if a.SlotVendor != "" {
		tr.write(filepath.Dir(dir), files{"vendor": a.SlotVendor})
	}
	class := "0x020700"
	if a.Ethernet {
		class = "0x020000"
	}
	tr.write(dir, files{
		"class": class, "vendor": "0x15b3", "vpd": "\x82\x04\x00card\x90" + a.VPD,
		"max_link_width": "16", "current_link_width": fmt.Sprint(cmp.Or(a.Lanes, 16)),
		"max_link_speed": fastest, "current_link_speed": cmp.Or(a.Speed, fastest),
	})
	tr.link("sys/bus/pci/devices/"+a.Address, dir)
	if a.Driver != "none" {
		tr.link(dir+"/driver", "sys/bus/pci/drivers/"+a.Driver)
	}
	if a.FunctionOf != "" {
		tr.link(dir+"/physfn", functionDir(a.FunctionOf))
	}
	if a.Hidden {
		tr.write(dir+"/infiniband", nil)
	}
	return dir
}

func (tr *tree) addDevice(a Adapter, function, name string, ports int, capabilities string) {
	dir := function + "/infiniband/" + name
	guid := fmt.Sprintf("0002:c903:00aa:%04x", a.GUID)
	tr.write(dir, files{"node_type": "1: CA", "node_desc": "gpu001 " + name, "node_guid": guid, "board_id": cmp.Or(a.Board, "MT_0000000838")})
	if a.Chip != 0 {
		tr.write(dir, files{"sys_image_guid": fmt.Sprintf("0002:c903:00bb:%04x", a.Chip)})
	}
	tr.link(dir+"/device", function)
	tr.link("sys/class/infiniband/"+name, dir)
	port := files{
		"state": "4: ACTIVE", "phys_state": "5: LinkUp", "rate": cmp.Or(a.Rate, "400 Gb/sec (4X NDR)"), "link_layer": "InfiniBand",
		"cap_mask": capabilities, "lid": fmt.Sprintf("%#x", a.GUID+1), "gids/0": "fe80:0000:0000:0000:" + guid,
	}
	if a.Initializing {
		port["state"] = "2: INIT"
	}
	if a.Down {
		port["state"], port["phys_state"], port["lid"] = "1: DOWN", "2: Polling", cmp.Or(a.LID, "0xffff")
	}
	if a.Ethernet {
		port["link_layer"] = "Ethernet"
	}
	for c := range (pma.Errors | pma.Of(pma.PortXmitWait)).Each() {
		if c.SysfsName() != "" {
			port["counters/"+c.SysfsName()] = fmt.Sprint(a.Counters[c])
		}
	}
	for n := 1; n <= ports; n++ {
		if ports == len(a.PlaneErrors) {
			port["counters/port_rcv_errors"] = fmt.Sprint(a.PlaneErrors[n-1])
		}
		tr.write(fmt.Sprintf("%s/ports/%d", dir, n), port)
		umad := fmt.Sprint("umad", tr.umads)
		tr.umads++
		tr.write("sys/class/infiniband_mad/"+umad, files{"ibdev": name, "port": fmt.Sprint(n)})
		if a.DeviceFile {
			tr.write("dev/infiniband", files{umad: ""})
		}
	}
}

type files map[string]string

func (tr *tree) write(dir string, content files) {
	tr.check(os.MkdirAll(filepath.Join(tr.root, dir), 0o755))
	for name, text := range content {
		path := filepath.Join(tr.root, dir, name)
		tr.check(os.MkdirAll(filepath.Dir(path), 0o755))
		tr.check(os.WriteFile(path, []byte(text+"\n"), 0o644))
	}
}

func (tr *tree) link(path, target string) {
	tr.write(filepath.Dir(path), nil)
	tr.check(os.Symlink(filepath.Join(tr.root, target), filepath.Join(tr.root, path)))
}

func (tr *tree) check(err error) {
	if err != nil {
		tr.t.Fatal(err)
	}
}
