package survey

import (
	"cmp"
	"context"
	"errors"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/impact"
)

// Impact says what taking the targets' cables out would cost. It sends only Gets.
func (s *Surveyor) Impact(ctx context.Context, targets ...string) (*sweep.Snapshot, *impact.Impact, error) {
	ctx = s.host.WithClock(ctx)
	c, err := s.connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer c.close()
	var named []discover.PortID
	o, err := s.observe(ctx, c, sweep.Prior{}, request{
		options: sweep.Options{WantedOnly: true, Uncabled: true, Sections: []sweep.Section{sweep.SectionPHY, sweep.SectionManagers}},
		choose: func(f, _ *discover.Fabric) (selection, error) {
			chosen, err := Selection{Targets: targets}.require(f, nil)
			if err != nil {
				return chosen, err
			}
			if named = chosen.takenOut(); named == nil {
				return chosen, errors.New("these targets have no cable to take out")
			}
			return withTheirDevices(f, named), nil
		},
	})
	if err != nil {
		return nil, nil, err
	}
	var locals []impact.Local
	for _, sub := range lists.Filter(o.subnets, func(sub subnet) bool { return sub.failure == nil }) {
		local := impact.Local{Start: sub.fabric.Start.ID()}
		if sub.Sysfs != nil {
			local.Adapter, local.Number = sub.Sysfs.Adapter, sub.Sysfs.Number
		}
		locals = append(locals, local)
	}
	im := impact.Of(o.Snapshot, portsOn(o.Fabric, named), locals)
	if s.opts.MKeyFile != "" {
		im.Notes = append(im.Notes, "The commands need the switch's M_Key: add -y KEY.")
	}
	return o.Snapshot, im, c.err()
}

// takenOut returns the cabled ports of the targets, and those that were named by themselves: a flapping link may be down just now.
func (s selection) takenOut() (ports []discover.PortID) {
	for _, term := range s.terms {
		for _, m := range term.Matches {
			for _, p := range m.Ports() {
				if !p.Internal() && !p.Backplane() && (term.HasPort || p.Cabled()) {
					ports = append(ports, p.ID())
				}
			}
		}
	}
	return ports
}

// withTheirDevices selects some ports, and all that could share a module with either end of their cables.
func withTheirDevices(f *discover.Fabric, ports []discover.PortID) selection {
	chosen, devices := selection{scope: sweep.Named, ports: map[discover.PortID]bool{}}, map[discover.DeviceID]bool{}
	for _, p := range portsOn(f, ports) {
		chosen.ports[p.ID()], devices[p.Node.DeviceID()], devices[cmp.Or(p.Peer, p).Node.DeviceID()] = true, true, true
	}
	for p := range f.Ports() {
		if p.Cabled() && devices[p.Node.DeviceID()] {
			chosen.ports[p.ID()] = true
		}
	}
	return chosen
}
