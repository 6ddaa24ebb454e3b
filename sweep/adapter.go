package sweep

import (
	"slices"

	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/umad"
)

// An Adapter is what a host's kernel says of one of its adapters.
type Adapter struct {
	Host     string   `json:"host,omitempty"` // hosts may share a state directory
	Name     string   `json:"name,omitempty"`
	GUID     mad.GUID `json:"guid,omitempty"`
	PCI      string   `json:"pci,omitempty"`
	Presence Presence `json:"presence,omitempty"`
	Board    string   `json:"board,omitempty"`    // equal for cards of one model
	NoVerbs  bool     `json:"no_verbs,omitempty"` // see [umad.Adapter]

	// SharesPortOf is the adapter that stands for the port of a second Socket Direct
	// function. Inactive says that this function's own state is not Active.
	SharesPortOf mad.GUID `json:"shares_port_of,omitempty"`
	Inactive     bool     `json:"inactive,omitempty"`

	// PCIe is what the link trained at, and BestPCIe what card and slot allow.
	PCIe     umad.PCIeLink  `json:"pcie,omitzero"`
	BestPCIe umad.PCIeLink  `json:"best_pcie,omitzero"`
	PCIeAt   string         `json:"pcie_at,omitempty"` // differs from PCI on a card with a PCIe switch built in
	Uplinks  []umad.PCIeHop `json:"pcie_uplinks,omitempty"`
}

// A Presence says whether an adapter gives its host a rail. More may be added.
type Presence string

// The values of [Presence].
const (
	InService    Presence = ""
	Unregistered Presence = "unregistered" // it is on the PCI bus, but no driver has started it
	EthernetOnly Presence = "ethernet"
	OtherUse     Presence = "other-use" // it serves a guest or a container, or is not meant as a rail
)

// Successor returns the adapter in seen that is a, or else the one that replaced it. An
// adapter in known is never a replacement: names and bus numbers shift when one dies.
func (a Adapter) Successor(known, seen []Adapter) (Adapter, bool) {
	i := slices.IndexFunc(seen, a.hasGUIDOf)
	if i < 0 {
		i = slices.IndexFunc(seen, func(b Adapter) bool { return a.hasPlaceOf(b) && !slices.ContainsFunc(known, b.hasGUIDOf) })
	}
	if i < 0 {
		return Adapter{}, false
	}
	return seen[i], true
}

func (a Adapter) hasGUIDOf(b Adapter) bool { return a.GUID != 0 && a.GUID == b.GUID }

func (a Adapter) hasPlaceOf(b Adapter) bool {
	switch {
	case a.Host != b.Host:
		return false
	case a.PCI != "" && b.PCI != "":
		return a.PCI == b.PCI
	}
	return a.Name != "" && a.Name == b.Name
}

// RememberAdapters returns the adapters to expect from now on: those of seen
// that are in service, and those of known that have neither been replaced nor
// put to another use.
func RememberAdapters(known, seen []Adapter) []Adapter {
	var kept []Adapter
	for _, old := range known {
		now, found := old.Successor(known, seen)
		if !found || now.Presence == Unregistered || now.Presence == EthernetOnly {
			kept = append(kept, old)
		}
	}
	for _, a := range seen {
		if a.Presence == InService {
			kept = append(kept, Adapter{Host: a.Host, Name: a.Name, GUID: a.GUID, PCI: a.PCI})
		}
	}
	return kept
}
