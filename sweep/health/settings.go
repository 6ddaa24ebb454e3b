package health

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// CheckSettings is the check of what the subnet manager has set on the ports.
const CheckSettings CheckName = "settings"

var settingsCheck = Check{
	Name: CheckSettings, Harm: harmSlow, Doc: "The ends of a cable differ in MTU or virtual lanes, an adapter's MTU is below the others', or a subnet has several prefixes",
	Run: checkSettings, Recheck: recheckSettings,
}

const (
	metricMTU    Metric = "mtu"
	metricVLs    Metric = "virtual_lanes"
	metricPrefix Metric = "subnet_prefix"
)

var (
	mtuDiffers = advice{"mtu-differs", Configure, PartPort, "The subnet manager sets both ends alike, so one was changed since. Large packets are dropped.",
		"Have the subnet manager sweep afresh, or reset the link. Then compare the ends with:", "show"}
	lanesDiffer = advice{"lanes-differ", Configure, PartPort, "The subnet manager sets both ends alike, so one was changed since. Packets on the other lanes are dropped.",
		mtuDiffers.action, "show"}
	smallMTU = advice{"small-mtu", Configure, PartAdapter, "It is an older adapter, or its firmware limits the MTU. It cannot join a multicast group of a larger one, as for IPoIB.",
		"Compare its model and firmware settings with the others':", "show"}
	smallTrunkMTU = advice{smallMTU.reason, Configure, PartPort, "A switch at one end limits the MTU, and with it that of every path over this link.",
		"Compare the switches' models and port settings with the others':", "show"}
	prefixesDiffer = advice{"prefixes-differ", Configure, PartManager, "Another subnet manager, with another subnet_prefix, has set these ports up.",
		"Give all the subnet's managers one subnet_prefix, and have the master sweep afresh.", ""}
)

// configured reports whether the subnet manager has finished with p's link.
func configured(p *discover.Port) bool {
	return p.State == smp.Active && p.Peer != nil && p.Peer.State == smp.Active && !p.Internal()
}

func checkSettings(whole *Pass) {
	sharing := map[mad.GUID][]string{}
	for _, pass := range subnets.of(whole) {
		checkCableSettings(pass)
		if prefix := checkPrefixes(pass); prefix != 0 {
			sharing[prefix] = append(sharing[prefix], pass.Source)
		}
	}
	for _, prefix := range slices.Sorted(maps.Keys(sharing)) {
		if sources := sharing[prefix]; len(sources) > 1 {
			whole.note("The subnets of %s share the prefix %v, so MPI cannot tell them apart.", words.List(sources), prefix)
		}
	}
}

func checkCableSettings(pass *Pass) {
	usual, reported := usualMTU(pass), map[discover.PortID]bool{}
	for p := range pass.Fabric.Links() {
		if !configured(p) || pass.Reading(p) == nil || reported[p.CableID()] {
			continue
		}
		report := func(d draft, metric Metric) {
			d.Metric, reported[p.CableID()] = metric, true
			pass.report(d)
		}
		if low, high := byValue(p, func(p *discover.Port) int { return p.MTU.Bytes() }); low != nil {
			report(onCable(low, Warning, mtuDiffers).sayingOfBothEnds("%v has MTU %d, but %v at the other end has %d",
				EndOf(low), low.MTU.Bytes(), EndOf(high), high.MTU.Bytes()), metricMTU)
		} else if host := hostEnd(p); host != nil && host.MTU.Bytes() != 0 && host.MTU < usual {
			report(onCable(host, Warning, smallMTU).that("has MTU %d, but most adapters have %d", host.MTU.Bytes(), usual.Bytes()), metricMTU)
		} else if p.Node.Type == smp.Switch && p.Peer.Node.Type == smp.Switch && p.MTU.Bytes() != 0 && p.MTU < usual {
			report(onCable(p, Warning, smallTrunkMTU).that("has MTU %d, but most adapters have %d", p.MTU.Bytes(), usual.Bytes()), metricMTU)
		}
		if low, high := byValue(p, func(p *discover.Port) int { return p.VLs.Count() }); low != nil {
			report(onCable(low, Warning, lanesDiffer).sayingOfBothEnds("%v runs %s, but %v at the other end runs %d",
				EndOf(low), words.Count(low.VLs.Count(), "virtual lane", "virtual lanes"), EndOf(high), high.VLs.Count()), metricVLs)
		}
	}
}

// byValue returns the ends of p's link, the one with the lower value first, or nils unless both values are known and differ.
func byValue(p *discover.Port, value func(*discover.Port) int) (low, high *discover.Port) {
	switch near, far := value(p), value(p.Peer); {
	case near == far || min(near, far) == 0:
		return nil, nil
	case near < far:
		return p, p.Peer
	}
	return p.Peer, p
}

// hostEnd returns the end of p's link that is a host's, or nil.
func hostEnd(p *discover.Port) *discover.Port {
	for _, end := range []*discover.Port{p, p.Peer} {
		if end != nil && end.Node.IsHost() {
			return end
		}
	}
	return nil
}

// usualMTU returns that of more than half the subnet's adapters, or 0.
func usualMTU(pass *Pass) smp.MTU {
	counts, all := map[smp.MTU]int{}, 0
	for p := range pass.Fabric.Ports() {
		if p.Node.IsHost() && configured(p) {
			counts[p.MTU], all = counts[p.MTU]+1, all+1
		}
	}
	for mtu, count := range counts {
		if 2*count > all && mtu.Bytes() != 0 {
			return mtu
		}
	}
	return 0
}

// checkPrefixes returns the prefix of most of the subnet's ports, or 0.
func checkPrefixes(pass *Pass) mad.GUID {
	if !pass.sawSubnet() { // A host's own cables may lead to several subnets.
		return 0
	}
	var told []*discover.Port
	for p := range pass.Fabric.Ports() {
		if p.Addressed() == p && p.Prefix != 0 && p.LID.Unicast() && (p.Number == 0 || p.State == smp.Active) {
			told = append(told, p)
		}
	}
	groups := lists.GroupBy(told, func(p *discover.Port) mad.GUID { return p.Prefix })
	if groups == nil {
		return 0
	}
	slices.SortStableFunc(groups, func(a, b []*discover.Port) int { return cmp.Compare(len(b), len(a)) })
	usual := groups[0][0].Prefix
	if others := lists.Filter(slices.Concat(groups[1:]...), func(p *discover.Port) bool { return pass.inScope(p.Node) }); others != nil {
		d := onFabric(Warning, prefixesDiffer).saying("%d ports have the subnet prefix %v, but %v has %v",
			len(groups[0]), usual, EndOf(others[0]), others[0].Prefix)
		if len(others) > 1 {
			d.Wording.Detail = fmt.Sprintf("It also differs on %s.", words.List(endsOfPorts(others[1:])))
		}
		d.Metric = metricPrefix
		pass.report(d)
	}
	return usual
}

func recheckSettings(pass *Pass, o Open) Answer {
	if o.Finding.Metric == metricPrefix {
		return goneIf(pass.sawEverything())
	}
	p, _ := pass.read(o.Finding.At)
	// One host's own cables are too few to show what MTU is usual.
	return goneIf(p != nil && configured(p) && p.VLs != 0 && (o.Finding.Reason != smallMTU.reason || pass.sawSubnet()))
}
