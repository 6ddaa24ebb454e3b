package sim

import (
	"slices"
	"sync"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
)

var fPortSelect = pma.PortCounters.Layout().Field("PortSelect")

// selected gives the counter behind each bit of CounterSelect and then
// CounterSelect2, for the narrow and the wide attribute.
var selected = func() (table [2][32]pma.Set) {
	for i, c := range slices.Collect(pma.Errors.Each()) {
		table[0][i], table[1][16+i] = pma.Of(c), pma.Of(c)
	}
	for i, c := range slices.Collect(pma.Traffic.Each()) {
		if table[1][i] = pma.Of(c); i < 4 {
			table[0][12+i] = pma.Of(c)
		}
	}
	table[0][16], table[0][17] = pma.Of(pma.PortXmitWait), pma.Of(pma.QP1Dropped)
	table[1][28], table[1][29] = table[0][16], table[0][17]
	return table
}()

func (f *Fabric) servePMA(arrival *discover.Port, to mad.Address, request mad.Packet, data []byte) (status mad.Status, answered bool) {
	node := f.nodes[arrival.Node]
	info := fields{
		"BaseVersion": 1, "ClassVersion": 1,
		"CapabilityMask": uint64(uint16(node.Capabilities)), "CapabilityMask2": uint64(node.Capabilities >> 16),
	}
	if node.RedirectQP != 0 && to.QP != node.RedirectQP {
		info["RedirectLID"], info["RedirectQP"], info["RedirectQKey"] = uint64(to.LID), uint64(node.RedirectQP), uint64(to.QKey)
		status = mad.StatusRedirect
	}
	if status != 0 || request.Attr() == mad.AttrClassPortInfo {
		info.store(mad.ClassPortInfo{}.Layout(), data)
		return status, true
	}
	attr, ok := attributeOf(request.Attr(), node)
	if !ok {
		return mad.StatusUnsupported, true
	}
	number := mad.PortNum(fPortSelect.Get(request.Data()))
	ports := selectPorts(arrival, number, node)
	if ports == nil || request.Modifier() != 0 {
		return mad.StatusBadValue, true
	}
	if attr == pma.PortExtendedSpeedsCounters && node.Capabilities.Has(pma.CapRSFEC) && ports[0].Speed >= smp.EDR {
		attr = pma.PortExtendedSpeedsCountersRSFEC
	}
	if request.Method() == mad.Set {
		if node.RefuseClear || attr > pma.PortCountersExtended {
			return mad.StatusUnsupportedMethod, true
		}
		if !node.IgnoreClear {
			f.clear(ports, attr, request.Data())
		}
	}
	f.report(ports, attr, node, data)
	fPortSelect.Set(data, uint64(number))
	return 0, request.Method() != mad.Set || !node.LoseClearAck
}

func attributeOf(id mad.AttrID, node *Node) (pma.Attribute, bool) {
	for attr := range pma.PortExtendedSpeedsCounters + 1 {
		if attr.ID() == id {
			counters := node.Capabilities.Counters(attr)
			return attr, counters != 0 && (counters&pma.Details == 0 || !node.NoDetails)
		}
	}
	return 0, false
}

func selectPorts(arrival *discover.Port, number mad.PortNum, node *Node) []*discover.Port {
	n := arrival.Node
	switch {
	case n.Type != smp.Switch && number != arrival.Number, number == 0 && !n.EnhancedPort0 && n.Type == smp.Switch:
		return nil
	case number == pma.AllPorts && node.Capabilities.Has(pma.CapAllPortSelect):
		return n.Ports
	case n.Port(number) != nil:
		return []*discover.Port{n.Port(number)}
	}
	return nil
}

// counterIn gives the counter that a field holds. The FEC counters have no field of their own name.
var counterIn = sync.OnceValue(func() map[string]pma.Counter {
	counters := map[string]pma.Counter{
		"PortFECCorrectableBlockCtr": pma.FECCorrectedBlocks, "FECCorrectableBlockCtrLane1": pma.FECCorrectedBlocks,
		"PortFECUncorrectableBlockCtr": pma.FECUncorrectableBlocks, "FECUncorrectableBlockCtrLane1": pma.FECUncorrectableBlocks,
	}
	for c := range pma.All.Each() {
		counters[c.String()] = c
	}
	return counters
})

func (f *Fabric) report(ports []*discover.Port, attr pma.Attribute, node *Node, data []byte) {
	implemented := node.Capabilities.Counters(attr)
	for _, field := range attr.Layout() {
		c, ok := counterIn()[field.Name]
		if !ok {
			continue
		}
		var sum uint64
		for _, p := range ports {
			sum += min(f.value(p, c, attr), field.Max()-sum)
		}
		switch {
		case !implemented.Has(c):
			sum = 0x5a5a5a5a // absent, not zero
		case len(ports) > 1 && slices.Contains(node.SumOmits, c):
			sum = 0
		}
		field.Set(data, sum)
	}
}

func (f *Fabric) clear(ports []*discover.Port, attr pma.Attribute, request []byte) {
	layout := attr.Layout()
	mask := layout.Field("CounterSelect").Get(request) | layout.Field("CounterSelect2").Get(request)<<16
	var counters pma.Set
	for i, set := range selected[attr] {
		if mask&(1<<i) != 0 {
			counters |= set
		}
	}
	for _, p := range ports {
		port := f.ports[p]
		if port.cleared[attr] == nil {
			port.cleared[attr] = map[pma.Counter]uint64{}
		}
		for c := range counters.Each() {
			port.cleared[attr][c] += f.value(p, c, attr)
		}
	}
}

// value returns what attr would show for p if its field were wide enough.
func (f *Fabric) value(p *discover.Port, c pma.Counter, attr pma.Attribute) uint64 {
	const bytesPerPacket = 2048
	port, wide := f.ports[p], attr == pma.PortCountersExtended
	n, rate := port.Counters[c], port.Growth[c]
	if v, ok := port.Wide[c]; ok && wide {
		n = v
	}
	if pma.Traffic.Has(c) && p.Peer != nil {
		bytes := max(port.Load, f.ports[p.Peer].Load) * p.BytesPerSecond()
		switch c {
		case pma.PortXmitData, pma.PortRcvData:
			rate += bytes / 4
		case pma.PortXmitPkts, pma.PortRcvPkts, pma.PortUnicastXmitPkts, pma.PortUnicastRcvPkts:
			rate += bytes / bytesPerPacket
		}
	}
	if rate > 0 {
		n += uint64(rate * time.Since(f.born).Seconds())
	}
	return n - min(n, port.cleared[bit(wide)][c])
}

// Count makes a counter of p read n from now on, in both attributes.
func (f *Fabric) Count(p *discover.Port, c pma.Counter, n uint64) {
	port := f.ports[p]
	if port.Counters == nil {
		port.Counters = map[pma.Counter]uint64{}
	}
	port.Counters[c] = n
	delete(port.Wide, c)
	delete(port.cleared[0], c)
	delete(port.cleared[1], c)
}
