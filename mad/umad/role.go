package umad

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/mad"
)

// A Role says what a port is for. More may be added.
type Role string

// The roles. Only a rail is a cable of its own to the cluster's fabric.
const (
	Rail     Role = ""
	Ethernet Role = "ethernet"
	NVLink   Role = "nvlink"           // it manages the host's NVLink switches
	Function Role = "virtual-function" // it shares the cable of a physical function that is listed too
	OmniPath Role = "omni-path"
	Plane    Role = "plane" // see [Port.Plane]
)

// nvlinkBoards are the PSIDs of the NVLink management functions of a B200 and a B300.
var nvlinkBoards = []string{"MT_0000001121", "NVD0000000079"}

// maxVPD is more than these adapters' product data takes. It is slow to read.
const maxVPD = 4096

// markPlanes finds the SMI devices: those that share a port GUID with a port
// that cannot send SMPs itself.
func markPlanes(adapters []Adapter) {
	withoutSMI := map[mad.GUID]bool{}
	for _, a := range adapters {
		for _, p := range a.Ports {
			if p.InfiniBand() && p.GUID != 0 && !p.sendsSMPs() {
				withoutSMI[p.GUID] = true
			}
		}
	}
	for _, a := range adapters {
		for i, p := range a.Ports {
			a.Ports[i].Plane = p.InfiniBand() && withoutSMI[p.GUID] && p.sendsSMPs()
		}
	}
}

// assignRoles gives every adapter and port its role.
func assignRoles(adapters []Adapter) {
	physical, nvlinkCards := map[string]bool{}, map[string]bool{}
	for i, a := range adapters {
		if a.Virtual {
			continue
		}
		physical[a.PCI.Address] = true
		if a.managesNVLink() {
			adapters[i].Role = NVLink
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
		for k, p := range a.Ports {
			a.Ports[k].Role = p.roleOn(a)
		}
	}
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
	case OmniPath:
		return p.String() + " is Omni-Path"
	}
	return p.String()
}
