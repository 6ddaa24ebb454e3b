package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/umad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// CheckPCIe is the check of the local adapters' PCIe links.
const CheckPCIe CheckName = "pcie"

var pcieCheck = Check{
	Name: CheckPCIe, Harm: harmSlow, Doc: "A PCIe link between a local adapter and the root is worse than both its ends allow",
	Run: checkPCIe,
	Recheck: func(pass *Pass, o Open) Answer {
		return goneIf(slices.ContainsFunc(pass.Adapters, func(a sweep.Adapter) bool {
			unread := slices.ContainsFunc(a.Uplinks, func(hop umad.PCIeHop) bool { return hop.Link.Lanes == 0 })
			return a.GUID == o.Finding.At.GUID && a.PCIe.Lanes != 0 && !unread && carriesTraffic(pass, a)
		}))
	},
}

// carriesTraffic reports whether a has an InfiniBand link that needs its PCIe links.
func carriesTraffic(pass *Pass, a sweep.Adapter) bool {
	n := nodeOfAdapter(pass, a)
	return n != nil && slices.ContainsFunc(n.Ports, (*discover.Port).Cabled)
}

// nodeOfAdapter returns the node that has a's ports, or nil.
func nodeOfAdapter(pass *Pass, a sweep.Adapter) *discover.Node {
	return cmp.Or(pass.Fabric.Node(a.GUID), pass.Fabric.Node(a.SharesPortOf))
}

// onAdapter begins a warning about a, which has a node, and returns a's name.
func onAdapter(pass *Pass, a sweep.Adapter, why advice) (d draft, name string) {
	n := nodeOfAdapter(pass, a)
	if a.SharesPortOf == 0 {
		return onNode(n, Warning, why).blamingHosts(n), n.DisplayName()
	}
	name = smp.Printable(a.Name)
	return at(End{GUID: a.GUID, Name: name}, Warning, why).blamingHosts(n), name
}

// checkPCIe reports all the degraded links of an adapter as one finding.
func checkPCIe(pass *Pass) {
	for _, a := range pass.Adapters {
		if !carriesTraffic(pass, a) {
			continue
		}
		var faults, commands []string
		own := umad.PCIeHop{At: cmp.Or(a.PCIeAt, a.PCI), Link: a.PCIe, Best: a.BestPCIe}
		cause, remedy := "A PCIe switch's cable or riser is faulty, or the BIOS limits its link.", "reseat what carries that link"
		for i, hop := range append([]umad.PCIeHop{own}, a.Uplinks...) {
			if !hop.Link.Below(hop.Best) {
				continue
			}
			address, ends := smp.Printable(hop.At), "both its ends"
			if i == 0 {
				ends, cause, remedy = "card and slot", "The card is badly seated, its riser is faulty, or the BIOS limits the slot.", "reseat the card"
			}
			faults = append(faults, fmt.Sprintf("%v (%s), though %s allow %v", hop.Link, address, ends, hop.Best))
			commands = append(commands, "lspci -vv -s "+address)
		}
		if faults == nil {
			continue
		}
		slow := advice{"slow-pcie", Reseat, PartAdapter, cause,
			fmt.Sprintf("Look at %s and for PCIe errors in dmesg, then %s.", strings.Join(commands, ", "), remedy), ""}
		d, name := onAdapter(pass, a, slow)
		pass.report(d.saying("the PCIe link of %s is %s", name, strings.Join(faults, ", and ")))
	}
}

const orAcceptAdapters = " If the change is intended, qualify once with --accept-cabling."

var (
	noAdapter = advice{"adapter-gone", Inspect, PartAdapter, "The adapter has failed, or its driver is not loaded.",
		"Look for the adapter in lspci and dmesg. If this host needs none, set qualify.ports to 0.", ""}
	adapterGone = advice{"adapter-gone", Inspect, PartAdapter, "The card has failed, fallen off the PCI bus or been taken out.",
		"Look in lspci and dmesg, then power-cycle the host." + orAcceptAdapters, ""}
	adapterNotStarted = advice{"adapter-failed", Inspect, PartAdapter,
		"Its firmware or its driver has failed to start.", "Look for that address in dmesg." + orAcceptAdapters, ""}
	adapterEthernet = advice{"adapter-ethernet", Configure, PartAdapter,
		"Its link type was changed, or it is a new card that came set to Ethernet.", "Set its link type with mlxconfig." + orAcceptAdapters, ""}
)

// judgeLocalAdapters returns the findings on adapters that the local host has lost, or on a host without any.
func judgeLocalAdapters(pass *Pass) (found []draft) {
	// Overrides know a host that has no adapter only by its name.
	name, required := pass.Host, pass.thresholds.ForHost(pass.ctx, pass.Host).Ports
	if hosts := pass.asked.list; hosts != nil {
		name, required = hosts[0].name, hosts[0].required
	}
	if required.On && required.Value == 0 {
		return nil
	}
	for _, old := range knownAdapters(pass) {
		d := at(End{GUID: old.GUID, Name: old.Name}, Critical, adapterGone).of(CheckMissing)
		switch now, present := old.Successor(pass.Prior.Adapters, pass.Adapters); {
		case !present:
			d = d.saying("adapter %s (%s) is gone", old.Name, cmp.Or(old.PCI, old.GUID.String()))
		case now.Presence == sweep.Unregistered:
			d = d.saying("adapter %s is gone, though it is still on the PCI bus at %s", old.Name, now.PCI)
			d.advice = adapterNotStarted
		case now.Presence == sweep.EthernetOnly:
			d = d.saying("adapter %s was InfiniBand and is now Ethernet", old.Name)
			d.advice = adapterEthernet
		default:
			continue
		}
		host, _ := discover.SplitName(smp.CA, name)
		d.Silenced = silencedHosts.of(pass)[name]
		found = append(found, d.blamingNamed(host))
	}
	if pass.asked.list == nil && found == nil {
		found = append(found, onFabric(Critical, noAdapter).saying("this host has no InfiniBand port").blamingNamed("").of(CheckMissing))
	}
	return found
}

// knownAdapters returns those that earlier runs saw in service on the local host.
func knownAdapters(pass *Pass) []sweep.Adapter {
	return slices.DeleteFunc(slices.Clone(pass.Prior.Adapters), func(a sweep.Adapter) bool { return pass.Host == "" || a.Host != pass.Host })
}

func recheckLocalAdapter(pass *Pass, o Open) Answer {
	place := o.Finding.At
	return goneIf(pass.Scope == sweep.LocalHost && place.Port == 0 && (place == End{} && len(pass.Local) > 0 ||
		slices.ContainsFunc(knownAdapters(pass), func(a sweep.Adapter) bool { return a.GUID == place.GUID })))
}

var noVerbs = advice{"no-verbs-device", Inspect, PartAdapter, "The driver has not finished starting the adapter, so no job can open it.",
	"Compare ibv_devices with ibsweep local, look in dmesg, and reload the driver.", ""}

// judgeVerbs finds the Active rails of h that no job can use.
func judgeVerbs(pass *Pass, h *host) (found []draft) {
	for _, r := range h.rails {
		lacks := slices.ContainsFunc(pass.Adapters, func(a sweep.Adapter) bool { return a.GUID == r[0].Node.GUID && a.SharesPortOf == 0 && a.NoVerbs })
		if lacks && r.state() == smp.Active {
			found = append(found, onOwnLink(r[0], Critical, noVerbs).that("is Active but has no verbs device").of(CheckState))
		}
	}
	if h.required.On && h.active-len(found) >= h.required.Value {
		for i := range found {
			found[i].Severity = Warning
		}
	}
	return found
}

var functionInactive = advice{"function-not-active", Inspect, PartManager,
	"The subnet manager brings up a second Socket Direct function only with virtualization enabled.", "Look at its virt_enabled setting and in its log.", ""}

// judgeSecondFunctions finds the Socket Direct functions that no job can use. Their rail still works, so it is a warning.
func judgeSecondFunctions(pass *Pass) (found []draft) {
	for _, a := range pass.Adapters {
		n := pass.Fabric.Node(a.SharesPortOf)
		if n == nil || !slices.ContainsFunc(n.Ports, func(p *discover.Port) bool { return p.State == smp.Active }) {
			continue
		}
		why, fault := noVerbs, "has no verbs device"
		if a.Inactive {
			why, fault = functionInactive, "is not Active"
		}
		if a.Inactive || a.NoVerbs {
			d, name := onAdapter(pass, a, why)
			found = append(found, d.saying("%s, which shares the port of %s, %s", name, n.DisplayName(), fault).of(CheckState))
		}
	}
	return found
}

// recheckFunction needs the host's own kernel: the fabric shows neither verbs devices nor second functions.
func recheckFunction(pass *Pass, o Open) Answer {
	return goneIf(slices.ContainsFunc(pass.Adapters, func(a sweep.Adapter) bool {
		return a.GUID == o.Finding.At.GUID && a.Presence == sweep.InService && !a.NoVerbs && !a.Inactive
	}))
}
