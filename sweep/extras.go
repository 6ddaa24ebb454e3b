package sweep

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
)

var detailsOf = map[pma.Counter]pma.Attribute{
	pma.PortRcvErrors:    pma.PortRcvErrorDetails,
	pma.PortXmitDiscards: pma.PortXmitDiscardDetails,
}

// ReadDetails adds to s the counters that break PortRcvErrors and
// PortXmitDiscards down by cause, for each port that lists one of the two.
// They only sharpen a diagnosis, so what does not answer is left out.
func (s *Snapshot) ReadDetails(ctx context.Context, c *mad.Client, of map[discover.PortID]pma.Set) {
	byLID := map[mad.LID][]*discover.Port{}
	for id, counters := range of {
		if p := s.Fabric.Port(id); s.Reading(p) != nil && counters&pma.Of(pma.PortRcvErrors, pma.PortXmitDiscards) != 0 {
			byLID[p.LID] = append(byLID[p.LID], p)
		}
	}
	each(slices.Collect(maps.Values(byLID)), func(ports []*discover.Port) {
		r := reader{ctx: ctx, agent: pma.Agent{Client: c, LID: ports[0].LID}}
		for _, p := range ports {
			reading := s.Reading(p)
			for counter, attr := range detailsOf {
				if !of[p.ID()].Has(counter) || reading.Screened || reading.Unsupported&pma.Details != 0 {
					continue
				}
				values, _ := r.query(attr, p)
				reading.Values = reading.Values.With(values)
			}
		}
	})
}

// ReadFirmware fills s.Inventory for nodes, aggregation nodes aside.
func (s *Snapshot) ReadFirmware(ctx context.Context, c *mad.Client, nodes []*discover.Node) {
	s.Inventory = make(map[mad.GUID]Inventory, len(nodes))
	unaddressable := addressCheck(s.Fabric)
	var mu sync.Mutex // guards s.Inventory
	each(nodes, func(n *discover.Node) {
		if n.Device.IsAggregationNode() || len(n.Ports) == 0 {
			return
		}
		p := n.Ports[max(0, slices.IndexFunc(n.Ports, func(p *discover.Port) bool { return n.Type != smp.Switch && unaddressable(p) == "" }))]
		entry := Inventory{Unread: unaddressable(p)}
		if !n.Device.IsMellanox() {
			entry.Unread = OtherVendor // class 0x0a may mean something else to it
		}
		if entry.Unread == "" {
			info, err := mlx.GetGeneralInfo(ctx, c, p.LID)
			if entry.Unread = reasonFor(err); err == nil {
				entry.Firmware = info.Firmware()
			}
		}
		mu.Lock()
		defer mu.Unlock()
		s.Inventory[n.GUID] = entry
	})
}
