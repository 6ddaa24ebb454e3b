package survey

import (
	"context"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// InventoryOptions tune [Surveyor.Inventory].
type InventoryOptions struct {
	Selection
	Cables bool // read the modules of the cables in place of the firmware of the nodes
}

// Inventory reads the model and firmware of the selected nodes, and compares
// those that are alike among them.
func (s *Surveyor) Inventory(ctx context.Context, opts InventoryOptions) (*Result, error) {
	ctx = s.host.WithClock(ctx)
	c, err := s.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer c.close()
	req := request{choose: opts.require, options: sweep.Options{Sections: []sweep.Section{sweep.SectionPHY}, WantedOnly: true}}
	if !opts.Cables {
		req = firmwareRequest(opts.Selection)
	}
	o, err := s.observe(ctx, c, sweep.Prior{}, req)
	if err != nil {
		return nil, err
	}
	return &Result{Snapshot: o.Snapshot, Verdict: s.examine(ctx, o.Snapshot, health.TakingInventory, o.Duration).Verdict(nil)}, c.err()
}

// firmwareRequest asks the selected nodes for their firmware, and reads no port.
func firmwareRequest(sel Selection) request {
	nodes := map[mad.GUID]bool{}
	choose := func(f, cabling *discover.Fabric) (selection, error) {
		chosen, err := sel.require(f, cabling)
		for p := range f.Ports() {
			nodes[p.Node.GUID] = nodes[p.Node.GUID] || chosen.has(p)
		}
		chosen.ports = map[discover.PortID]bool{}
		return chosen, err
	}
	return request{choose: choose, options: sweep.Options{
		Sections: []sweep.Section{sweep.SectionFirmware}, NoCounters: true, Nodes: func(n *discover.Node) bool { return nodes[n.GUID] },
	}}
}
