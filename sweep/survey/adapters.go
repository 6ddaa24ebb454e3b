package survey

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/ibsweep/ibsweep/internal/fabric/identity"
	"github.com/ibsweep/ibsweep/mad/umad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// listAdapters adds the host's adapters to s, with those that are only on its PCI bus.
// It returns the losses that the run accepts.
func (h *localHost) listAdapters(s *sweep.Snapshot, adapters []umad.Adapter) (retired []health.Accepted) {
	host, _ := os.Hostname() // Without a host name, no adapter is reported missing.
	for _, a := range adapters {
		presence, listed := presenceOf(a)
		if h.choosesPort() && !slices.Contains(s.Local, nodeGUID(a)) || !listed {
			continue
		}
		s.Adapters = append(s.Adapters, sweep.Adapter{
			Name: smp.Printable(a.Name), GUID: nodeGUID(a), PCI: a.PCI.Address, Presence: presence, Board: smp.Printable(a.PSID), NoVerbs: a.NoVerbs,
			PCIe: a.PCI.Link, BestPCIe: a.PCI.Best, PCIeAt: a.PCI.At, Uplinks: a.PCI.Uplinks,
			SharesPortOf: a.SharesPortOf, Inactive: a.Role == umad.SocketDirect && smp.State(a.Ports[0].State) != smp.Active,
		})
	}
	switch {
	case h.host.Simulated():
		host, s.Adapters = simulatedAdapters(s)
	case !h.choosesPort():
		s.Adapters = append(s.Adapters, unregistered(h.host.Sysfs.Unregistered(adapters))...)
	}
	host = smp.Printable(host)
	for i := range s.Adapters {
		s.Adapters[i].Host = host
	}
	if h.choosesPort() {
		return nil
	}
	s.Host = host
	if h.accept {
		retired = retireMissing(s)
	}
	noteUnregistered(s)
	return retired
}

// presenceOf leaves out an SMI device, which is a second view of the same adapter.
func presenceOf(a umad.Adapter) (presence sweep.Presence, listed bool) {
	has := func(role umad.Role) bool {
		return slices.ContainsFunc(a.Ports, func(p umad.Port) bool { return p.Role == role })
	}
	switch {
	case has(umad.Plane):
		return "", false
	case a.Role != umad.Rail && a.Role != umad.SocketDirect:
		return sweep.OtherUse, true
	case has(umad.Ethernet) && !has(umad.Rail):
		return sweep.EthernetOnly, true
	}
	return sweep.InService, true
}

func unregistered(functions []umad.PCIFunction) (adapters []sweep.Adapter) {
	for _, f := range functions {
		a := sweep.Adapter{PCI: f.Address, Presence: sweep.Unregistered}
		if f.Elsewhere {
			a.Presence = sweep.OtherUse
		}
		adapters = append(adapters, a)
	}
	return adapters
}

// simulatedAdapters goes by the nodes' descriptions, since a simulator has no sysfs.
func simulatedAdapters(s *sweep.Snapshot) (host string, adapters []sweep.Adapter) {
	for _, guid := range s.Local {
		n := s.Fabric.Node(guid)
		host = cmp.Or(host, n.ShortName())
		adapters = append(adapters, sweep.Adapter{Name: cmp.Or(identity.Adapter(n), n.Name()), GUID: guid, Board: fmt.Sprintf("%#x", n.Device.ID)})
	}
	return host, adapters
}

// retireMissing lists each adapter that was expected, and is not in service, as put to another use.
func retireMissing(s *sweep.Snapshot) (accepted []health.Accepted) {
	var retired []sweep.Adapter
	for _, old := range s.Prior.Adapters {
		now, found := old.Successor(s.Prior.Adapters, s.Adapters)
		if old.Host == s.Host && (!found || now.Presence != sweep.InService) {
			old.Presence = sweep.OtherUse
			retired = append(retired, old)
			accepted = append(accepted, health.Accepted{At: health.End{GUID: old.GUID, Name: old.Name}, Message: "adapter " + old.Name + " is gone"})
		}
	}
	s.Adapters = append(retired, s.Adapters...) // The first that fits is an adapter's successor.
	return accepted
}

// noteUnregistered adds a note for each adapter without a driver that is not known to be needed.
func noteUnregistered(s *sweep.Snapshot) {
	for _, a := range s.Adapters {
		expected := slices.ContainsFunc(s.Prior.Adapters, func(old sweep.Adapter) bool { return old.Host == a.Host && old.PCI == a.PCI })
		if a.Presence == sweep.Unregistered && !expected {
			s.Notes = append(s.Notes, fmt.Sprintf("no driver has started the InfiniBand adapter at PCI %s", a.PCI))
		}
	}
}
