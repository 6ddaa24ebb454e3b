package umad

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/base/pool"
	"github.com/ibsweep/ibsweep/mad"
)

// A Role says what a port is for. More may be added.
type Role string

// The roles. Only a rail is a cable of its own to the cluster's fabric.
const (
	Rail         Role = ""
	Ethernet     Role = "ethernet"
	NVLink       Role = "nvlink"           // it manages the host's NVLink switches
	Function     Role = "virtual-function" // it shares the cable of a physical function that is listed too
	SocketDirect Role = "socket-direct"    // a second way from the PCI bus to a port that is listed too
	OmniPath     Role = "omni-path"
	Plane        Role = "plane" // see [Port.Plane]
)

// nvlinkBoards are the PSIDs of the NVLink management functions of a B200 and a B300.
var nvlinkBoards = []string{"MT_0000001121", "NVD0000000079"}

// maxVPD is more than these adapters' product data takes. It is slow to read.
const maxVPD = 4096

// A group is the ports that have the GUID of a port which cannot send SMPs. Each
// keeps it, because every look at a port in sysfs is a command to the firmware.
type group struct{ members []Port }

// ports returns the planes, or else the others.
func (g *group) ports(planes bool) []Port {
	return lists.Filter(g.members, func(p Port) bool { return p.Plane == planes })
}

// markPlanes finds the SMI devices: those that share a port GUID with a port
// that cannot send SMPs itself.
func markPlanes(adapters []Adapter) {
	groups := map[mad.GUID]*group{}
	for _, a := range adapters {
		for _, p := range a.Ports {
			if p.InfiniBand() && p.GUID != 0 && !p.sendsSMPs() {
				groups[p.GUID] = &group{}
			}
		}
	}
	for _, a := range adapters {
		for i := range a.Ports {
			p := &a.Ports[i]
			if g := groups[p.GUID]; g != nil && p.InfiniBand() {
				p.group, p.Plane = g, p.sendsSMPs()
			}
		}
	}
}

// assignRoles gives every adapter and port its role, and then each group its members.
func assignRoles(adapters []Adapter) {
	pool.Each(adapters, func(i int, a Adapter) {
		if !a.Virtual && a.managesNVLink() {
			adapters[i].Role = NVLink
		}
	})
	physical, nvlinkCards := map[string]bool{}, map[string]bool{}
	for _, a := range adapters {
		if !a.Virtual {
			physical[a.PCI.Address] = true
		}
		if a.Role == NVLink {
			nvlinkCards[a.PCI.card()] = true
		}
	}
	// A container may hide the PCI tree, and then nothing is known to be related.
	delete(physical, "")
	delete(nvlinkCards, "")
	for i := range adapters {
		a := &adapters[i]
		switch {
		case a.isOmniPath():
			a.Role = OmniPath
		case nvlinkCards[a.PCI.card()]: // the mark on one function is taken for the whole card
			a.Role = NVLink
		case a.Virtual && physical[a.PCI.parent]:
			a.Role = Function
		}
	}
	markSocketDirect(adapters)
	for i := range adapters {
		a := &adapters[i]
		for k, p := range a.Ports {
			a.Ports[k].Role = p.roleOn(a)
			if p.group != nil {
				p.group.members = append(p.group.members, a.Ports[k])
			}
		}
	}
}

// markSocketDirect leaves one rail among the functions of a physical port: the best placed.
func markSocketDirect(adapters []Adapter) {
	var functions []*Adapter
	for i, a := range adapters {
		if a.Role == Rail && !a.Virtual && len(a.Ports) == 1 && a.Ports[0].InfiniBand() && !a.Ports[0].Plane {
			functions = append(functions, &adapters[i])
		}
	}
	slices.SortStableFunc(functions, func(a, b *Adapter) int { return cmp.Compare(a.Ports[0].rank(), b.Ports[0].rank()) })
	for i, a := range functions {
		if k := slices.IndexFunc(functions[:i], a.sharesPortWith); k >= 0 {
			a.Role, a.SharesPortOf = SocketDirect, functions[k].GUID
		}
	}
}

// sharesPortWith reports whether a and b are one chip's functions for one port. A Socket
// Direct card has two PCIe links, and on each a function for each port, in the same order.
// A guest's addresses are made up, so there a card's two ports can look the same.
func (a *Adapter) sharesPortWith(b *Adapter) bool {
	p, q := a.Ports[0], b.Ports[0]
	if a.SystemGUID == 0 || a.SystemGUID != b.SystemGUID || a.PSID != b.PSID || p.Up() != q.Up() {
		return false
	}
	_, functionA, _ := strings.Cut(a.PCI.Address, ".")
	_, functionB, _ := strings.Cut(b.PCI.Address, ".")
	return p.GUID != 0 && p.GUID == q.GUID || a.PCI.realSlot && b.PCI.realSlot && a.PCI.At != b.PCI.At && functionA == functionB
}

func (p Port) roleOn(a *Adapter) Role {
	switch {
	case a.Role != Rail:
		return a.Role
	case !p.InfiniBand():
		return Ethernet
	case p.Plane:
		return Plane
	}
	return Rail
}

// managesNVLink goes by the board's id, which anyone can read, and then by the
// vendor's mark in the product data, which only root can.
func (a Adapter) managesNVLink() bool {
	if slices.Contains(nvlinkBoards, a.PSID) {
		return true
	}
	hasOwnPort := slices.ContainsFunc(a.Ports, func(p Port) bool { return p.InfiniBand() && !p.Plane })
	return hasOwnPort && markedNVLink(filepath.Join(a.dir, "device"))
}

// markedNVLink reads the product data of the PCI function in dir.
func markedNVLink(dir string) bool {
	f, err := os.Open(filepath.Join(dir, "vpd"))
	if err != nil {
		return false
	}
	defer f.Close()
	data, _ := io.ReadAll(io.LimitReader(f, maxVPD)) // what came before an error still counts
	return bytes.Contains(data, []byte("SW_MNG"))
}

// isOmniPath cannot go by the link layer, which hfi1 gives as InfiniBand.
func (a Adapter) isOmniPath() bool {
	return a.PCI.Driver == "hfi1" || strings.HasPrefix(a.Name, "hfi1_") || strings.Contains(a.PSID, "Omni-Path")
}

// whyNoRail describes a port that is none.
func (p Port) whyNoRail() string {
	switch p.Role {
	case NVLink:
		return p.String() + " manages NVLink switches"
	case Function:
		return p.String() + " is a virtual function"
	case SocketDirect:
		return p.String() + " is a second function of another port"
	case OmniPath:
		return p.String() + " is Omni-Path"
	}
	return p.String()
}
