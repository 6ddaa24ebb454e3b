package umad

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ibsweep/ibsweep/internal/base/lazy"
)

// A PCIFunction is an adapter's place on the PCI bus. What sysfs lacks is zero.
type PCIFunction struct {
	Address string // 0000:1a:00.0
	Driver  string

	PCIeHop           // the card's own link
	Uplinks []PCIeHop // those of the PCIe switches above it, up to the root

	// Elsewhere marks a function that serves a guest or another container.
	Elsewhere bool

	parent   string // the address of a virtual function's physical one
	realSlot bool   // it is in a slot that no hypervisor has made up
}

// A PCIeHop is one link on the way from an adapter to the root.
type PCIeHop struct {
	At string `json:"at"` // the address of its lower end

	// Link is what it trained at, and Best the most that both its ends allow.
	// Best is zero if the upper end cannot be seen, as in a guest.
	Link PCIeLink `json:"link,omitzero"`
	Best PCIeLink `json:"best,omitzero"`
}

// A PCIeLink is a width and a speed of PCI Express.
type PCIeLink struct {
	Lanes int     `json:"lanes"`
	Speed float64 `json:"gt_per_second"`
}

func (l PCIeLink) String() string { return fmt.Sprintf("x%d at %g GT/s", l.Lanes, l.Speed) }

// Below reports whether l is known to be narrower or slower than best.
func (l PCIeLink) Below(best PCIeLink) bool {
	return l.Lanes > 0 && l.Lanes < best.Lanes || l.Speed > 0 && l.Speed < best.Speed
}

var pciAddress = lazy.Regexp(`^[0-9a-f]{4,}:[0-9a-f]{2}:[0-9a-f]{2}\.[0-7]$`)

// infiniBandClasses are the PCI classes of InfiniBand adapters, new and old.
var infiniBandClasses = []uint64{0x0207, 0x0c06}

// card returns the address without the function's number.
func (f PCIFunction) card() string {
	card, _, _ := strings.Cut(f.Address, ".")
	return card
}

// Unregistered lists the InfiniBand adapters on the PCI bus that are not among
// adapters, which are those of [Host.Adapters]. It leaves out virtual functions
// and those that manage NVLink switches.
func (h Host) Unregistered(adapters []Adapter) []PCIFunction {
	bus := h.path("sys/bus/pci/devices")
	entries, _ := os.ReadDir(bus) // a container may hide the bus
	var functions []PCIFunction
	for _, entry := range entries {
		dir := filepath.Join(bus, entry.Name())
		registered := slices.ContainsFunc(adapters, func(a Adapter) bool { return a.PCI.Address == entry.Name() })
		if registered || !slices.Contains(infiniBandClasses, number(dir, "class")>>8) {
			continue
		}
		f := readFunction(dir)
		if f.parent != "" || markedNVLink(dir) {
			continue
		}
		// The directory stays while the device is in another network namespace.
		f.Elsewhere = forGuests(f.Driver) || exists(dir, "infiniband")
		functions = append(functions, f)
	}
	return functions
}

// forGuests reports whether a driver only holds a function for a virtual machine.
func forGuests(driver string) bool {
	return strings.Contains(driver, "vfio") || driver == "pci-stub" || driver == "pciback"
}

// readFunction follows a link to a PCI function, or to a subfunction below one.
func readFunction(link string) PCIFunction {
	dir, err := filepath.EvalSymlinks(link)
	if err != nil {
		return PCIFunction{}
	}
	if exists(dir, "sfnum") {
		return PCIFunction{parent: filepath.Base(filepath.Dir(dir))}
	}
	if !isFunction(dir) {
		return PCIFunction{}
	}
	f := PCIFunction{Address: filepath.Base(dir), Driver: linkName(dir, "driver"), parent: linkName(dir, "physfn")}
	if f.parent != "" {
		return f // it has no link of its own
	}
	if hops := readHops(dir); hops != nil {
		f.PCIeHop, f.Uplinks = hops[0], hops[1:]
	}
	slot := filepath.Dir(dir)
	f.realSlot = f.Best.Lanes != 0 && !slices.Contains(emulatedBridges, number(slot, "vendor")) &&
		(number(slot, "vendor") != intel || number(slot, "device") != qemuRootPort)
	return f
}

const (
	mellanox     = 0x15b3
	intel        = 0x8086
	qemuRootPort = 0x3420 // the Intel model that QEMU emulates
)

// emulatedBridges are the vendors of QEMU's root ports and switches, and of VMware's.
var emulatedBridges = []uint64{0x1b36, 0x104c, 0x15ad}

// readHops returns the links from the function in dir up to the root. A switch is two
// levels of directories, its upstream and its downstream port, with no link between them.
func readHops(dir string) (hops []PCIeHop) {
	for ; isFunction(dir); dir = filepath.Dir(filepath.Dir(dir)) {
		above := filepath.Dir(dir)
		if !isFunction(above) {
			return append(hops, PCIeHop{At: filepath.Base(dir), Link: readLink(dir, "current")})
		}
		// The links of a switch that is built into the card have no wires to train.
		if number(above, "vendor") == mellanox && number(dir, "vendor") == mellanox {
			continue
		}
		lower, upper := readLink(dir, "max"), readLink(above, "max")
		best := PCIeLink{Lanes: min(lower.Lanes, upper.Lanes), Speed: min(lower.Speed, upper.Speed)}
		hops = append(hops, PCIeHop{At: filepath.Base(dir), Link: readLink(dir, "current"), Best: best})
	}
	return hops
}

func isFunction(dir string) bool { return pciAddress().MatchString(filepath.Base(dir)) }

// readLink reads a width such as "16" and a speed such as "32.0 GT/s PCIe".
func readLink(dir, which string) PCIeLink {
	const widest = 32 // the kernel shows 63 or 255 for a width that it does not know
	var link PCIeLink
	if lanes := number(dir, which+"_link_width"); lanes <= widest {
		link.Lanes = int(lanes)
	}
	text, _, _ := strings.Cut(optional(dir, which+"_link_speed"), " ")
	speed, err := strconv.ParseFloat(text, 64)
	if err == nil && speed > 0 && !math.IsInf(speed, 0) {
		link.Speed = speed
	}
	return link
}

// linkName returns the last element of a symbolic link's target, or "".
func linkName(dir, name string) string {
	target, err := os.Readlink(filepath.Join(dir, name))
	if err != nil {
		return ""
	}
	return filepath.Base(target)
}

func exists(elem ...string) bool {
	_, err := os.Lstat(filepath.Join(elem...))
	return err == nil
}
