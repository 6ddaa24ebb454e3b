package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// CheckPCIe finds a local adapter whose PCIe link is worse than card and slot allow.
const CheckPCIe Check = "pcie"

func (j *judge) checkPCIe() {
	for _, a := range j.Adapters {
		n := j.Fabric.Node(a.GUID)
		// An adapter without a link has no rate to carry.
		if n == nil || a.PCIe.Lanes == 0 || !slices.ContainsFunc(n.Ports, (*discover.Port).Cabled) {
			continue
		}
		at := nodeEnd(n)
		j.checked(aspect{check: CheckPCIe}, at.ID())
		if !a.PCIe.Below(a.BestPCIe) {
			continue
		}
		j.add(Finding{
			Severity: Warning, Check: CheckPCIe, At: at, Hosts: hostNames(n),
			Message: fmt.Sprintf("the PCIe link of %s is %v, though card and slot allow %v", n.DisplayName(), a.PCIe, a.BestPCIe),
		}, advice{
			cause:  "The card is badly seated, its riser is faulty, or the BIOS limits the slot.",
			action: fmt.Sprintf("Look at lspci -vv -s %s and for PCIe errors in dmesg, then reseat the card.", a.PCI),
		})
	}
}

// checkLocalAdapters reports the adapters that the local host has lost, and a host without any.
func (j *judge) checkLocalAdapters() {
	if required := j.localRequirement(); required.on && required.value == 0 {
		return
	}
	lost := false
	for _, old := range j.Prior.Adapters {
		if j.Host != "" && old.Host == j.Host {
			lost = j.checkKnownAdapter(old) || lost
		}
	}
	if len(j.hosts) == 0 && !lost {
		j.add(Finding{Severity: Critical, Check: CheckMissing, Message: "this host has no InfiniBand port"}, advice{
			cause:  "The adapter has failed, or its driver is not loaded.",
			action: "Look for the adapter in lspci and dmesg. If this host needs none, set qualify.ports to 0.",
		})
	}
}

// localRequirement returns how many rails the local host needs. Overrides know
// one that has no adapter only by its name.
func (j *judge) localRequirement() setting[int] {
	if len(j.hosts) > 0 {
		return j.hosts[0].required
	}
	r := j.thresholds.base
	index := target.NewIndex(discover.NewFabric([]*discover.Node{{Type: smp.CA, Description: j.Host}}))
	for _, o := range j.thresholds.overrides {
		if matches(j.ctx, index, o.match) != nil {
			r = o.over(r)
		}
	}
	return r.ports
}

// checkKnownAdapter looks for an adapter that an earlier run saw in service.
func (j *judge) checkKnownAdapter(old sweep.Adapter) (lost bool) {
	f := Finding{Severity: Critical, Check: CheckMissing, At: End{GUID: old.GUID, Name: old.Name}}
	j.checked(aspect{check: CheckMissing}, f.At.ID())
	const ifMeant = " If the change is meant, qualify once with --accept-cabling."
	var todo advice
	switch now, found := old.Successor(j.Prior.Adapters, j.Adapters); {
	case !found:
		f.Message = fmt.Sprintf("adapter %s (%s) is gone", old.Name, cmp.Or(old.PCI, old.GUID.String()))
		todo = advice{cause: "The card has failed, fallen off the PCI bus or been taken out.", action: "Look in lspci and dmesg, then power-cycle the host." + ifMeant}
	case now.Presence == sweep.Unregistered:
		f.Message = fmt.Sprintf("adapter %s is gone, though it is still on the PCI bus at %s", old.Name, now.PCI)
		todo = advice{cause: "Its firmware or its driver has failed to start.", action: "Look for that address in dmesg." + ifMeant}
	case now.Presence == sweep.EthernetOnly:
		f.Message = fmt.Sprintf("adapter %s was InfiniBand and is now Ethernet", old.Name)
		todo = advice{cause: "Its link type was changed, or it is a new card that came set to Ethernet.", action: "Set its link type with mlxconfig." + ifMeant}
	default:
		return false
	}
	name := j.Host
	if len(j.hosts) > 0 {
		name = j.hosts[0].name
	}
	f.Hosts = hostNames(&discover.Node{Type: smp.CA, Description: name})
	j.addUnless(cmp.Or(j.silenceOf(f), j.silenceOfHost(name)), f, todo)
	return true
}
