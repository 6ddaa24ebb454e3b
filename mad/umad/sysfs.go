// Package umad is the Linux transport: /dev/infiniband/umadN, and the sysfs
// files that describe the host's adapters.
package umad

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/ibsweep/ibsweep/internal/base/pool"
	"github.com/ibsweep/ibsweep/mad"
)

// A Host is a machine's /sys and /dev. The zero Host is this machine.
type Host struct {
	Root string // the directory that holds sys and dev, if not /
}

func (h Host) path(elem ...string) string {
	return filepath.Join(cmp.Or(h.Root, "/"), filepath.Join(elem...))
}

// An Adapter is a device as sysfs describes it. What sysfs lacks is zero.
type Adapter struct {
	Name        string // mlx5_0
	NodeType    uint8  // as in NodeInfo
	GUID        mad.GUID
	SystemGUID  mad.GUID
	Description string // as the host's root set it
	Model       string
	Firmware    string
	Revision    string
	PSID        string
	Virtual     bool // a virtual function
	NoVerbs     bool // it lacks the device through which jobs use it, and others have theirs
	Ports       []Port
	Err         error // why part of the device could not be read
	PCI         PCIFunction

	// Role is Rail unless no port of this device could be one.
	Role         Role
	SharesPortOf mad.GUID // with [SocketDirect], the adapter that is the rail

	dir string
}

// A Port is an adapter's port as sysfs describes it. Codes are PortInfo's.
type Port struct {
	Adapter     string
	Number      mad.PortNum
	LinkLayer   string // InfiniBand, Ethernet or Unknown
	State, Phys uint8
	Rate        string // "100 Gb/sec (4X EDR)"
	GUID        mad.GUID
	Prefix      uint64 // of the subnet
	LID, SMLID  mad.LID
	LMC         uint8
	SMSL        mad.SL
	CapMask     uint32
	Err         error // why the state could not be read

	// Plane marks a port of the separate device through which an XDR adapter
	// sends SMPs. It is no cable of its own.
	Plane bool

	Role Role

	dir   string
	group *group
}

const (
	stateActive   = 4
	physDisabled  = 3
	physLinkUp    = 5
	capSMDisabled = 1 << 10
)

func (p Port) String() string { return fmt.Sprintf("%s port %d", p.Adapter, p.Number) }

// InfiniBand reports whether the port's link layer is InfiniBand.
func (p Port) InfiniBand() bool { return p.LinkLayer == "InfiniBand" }

// Up reports whether the port has a physical link, which directed routes need.
func (p Port) Up() bool { return p.Phys == physLinkUp || p.State == stateActive }

func (p Port) sendsSMPs() bool { return p.CapMask&capSMDisabled == 0 }

// Counter reads a file of the port's counters directory.
func (p Port) Counter(name string) (uint64, error) {
	text, err := readLine(p.dir, "counters", name)
	if err != nil {
		return 0, err
	}
	return strconv.ParseUint(text, 10, 64)
}

// Adapters lists the host's devices by name. One that cannot be read is listed
// with its Err. A host without any gives an empty list.
func (h Host) Adapters() ([]Adapter, error) {
	dir := h.path("sys/class/infiniband")
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	adapters := make([]Adapter, len(entries))
	pool.Each(entries, func(i int, entry fs.DirEntry) { adapters[i] = readAdapter(filepath.Join(dir, entry.Name())) })
	// Types above 3 are iWARP and other devices that take no MADs.
	adapters = slices.DeleteFunc(adapters, func(a Adapter) bool { return a.NodeType > 3 })
	// mlx5_2 comes before mlx5_10.
	stem := func(a Adapter) string { return strings.TrimRight(a.Name, "0123456789") }
	slices.SortStableFunc(adapters, func(a, b Adapter) int {
		return cmp.Or(cmp.Compare(stem(a), stem(b)), cmp.Compare(len(a.Name), len(b.Name)))
	})
	markPlanes(adapters)
	assignRoles(adapters)
	h.markMissingVerbs(adapters)
	return adapters, nil
}

// markMissingVerbs goes by sysfs and not by /dev, of which a container gets only its share.
func (h Host) markMissingVerbs(adapters []Adapter) {
	dir := h.path("sys/class/infiniband_verbs")
	entries, _ := os.ReadDir(dir) // a container may hide them all
	served := map[string]bool{}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "uverbs") {
			served[optional(dir, entry.Name()+"/ibdev")] = true
		}
	}
	// One that cannot be read may be anyone's.
	if served[""] || !slices.ContainsFunc(adapters, func(a Adapter) bool { return served[a.Name] }) {
		return
	}
	for i, a := range adapters {
		adapters[i].NoVerbs = !served[a.Name]
	}
}

func readAdapter(dir string) Adapter {
	a := Adapter{
		Name:        filepath.Base(dir),
		NodeType:    uint8(number(dir, "node_type")),
		Description: optional(dir, "node_desc"),
		Model:       optional(dir, "hca_type"),
		Firmware:    optional(dir, "fw_ver"),
		Revision:    optional(dir, "hw_rev"),
		PSID:        optional(dir, "board_id"),
		GUID:        mad.GUID(colonHex(optional(dir, "node_guid"))),
		SystemGUID:  mad.GUID(colonHex(optional(dir, "sys_image_guid"))),
		PCI:         readFunction(filepath.Join(dir, "device")),
		Virtual:     exists(dir, "device/physfn") || exists(dir, "device/sfnum"),
		dir:         dir,
	}
	entries, err := os.ReadDir(filepath.Join(dir, "ports"))
	a.Err = err
	for _, entry := range entries {
		if n, err := strconv.ParseUint(entry.Name(), 10, 8); err == nil {
			p := readPort(filepath.Join(dir, "ports", entry.Name()))
			p.Adapter, p.Number = a.Name, mad.PortNum(n)
			a.Ports = append(a.Ports, p)
			a.Err = cmp.Or(a.Err, p.Err)
		}
	}
	slices.SortFunc(a.Ports, func(p, q Port) int { return cmp.Compare(p.Number, q.Number) })
	return a
}

func readPort(dir string) Port {
	p := Port{
		dir:       dir,
		LinkLayer: cmp.Or(optional(dir, "link_layer"), "InfiniBand"), // old kernels have no such file
		Phys:      uint8(number(dir, "phys_state")),
		Rate:      optional(dir, "rate"),
		LID:       mad.LID(number(dir, "lid")),
		SMLID:     mad.LID(number(dir, "sm_lid")),
		LMC:       uint8(number(dir, "lid_mask_count")),
		SMSL:      mad.SL(number(dir, "sm_sl")),
		CapMask:   uint32(number(dir, "cap_mask")),
	}
	state, err := readLine(dir, "state")
	p.State, p.Err = uint8(leadingNumber(state)), err
	if err == nil && p.State == 0 {
		p.Err = fmt.Errorf("%s: %q is no port state", filepath.Join(dir, "state"), state)
	}
	// The port GUID has no file: it is the lower half of the first GID.
	if groups := strings.Split(optional(dir, "gids/0"), ":"); len(groups) == 8 {
		p.Prefix = colonHex(strings.Join(groups[:4], ""))
		p.GUID = mad.GUID(colonHex(strings.Join(groups[4:], "")))
	}
	return p
}

func readLine(elem ...string) (string, error) {
	data, err := os.ReadFile(filepath.Join(elem...))
	return strings.TrimSpace(string(data)), err
}

// optional reads a file that a driver may lack, or may fail to fill.
func optional(dir, name string) string {
	text, _ := readLine(dir, name)
	return text
}

func number(dir, name string) uint64 { return leadingNumber(optional(dir, name)) }

// leadingNumber reads "4: ACTIVE", "0x2" and "7".
func leadingNumber(text string) uint64 {
	text, _, _ = strings.Cut(text, ":")
	n, _ := strconv.ParseUint(text, 0, 64)
	return n
}

func colonHex(text string) uint64 {
	n, _ := strconv.ParseUint(strings.ReplaceAll(text, ":", ""), 16, 64)
	return n
}
