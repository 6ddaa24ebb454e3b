package survey

import (
	"context"
	"errors"
	"slices"

	"github.com/ibsweep/ibsweep/internal/pool"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/umad"
	"github.com/ibsweep/ibsweep/smp"
)

// Local returns this host's adapters as sysfs shows them, and what each port
// that can be opened says about itself, by the port's name.
func (s *Surveyor) Local(ctx context.Context) ([]umad.Adapter, map[string]smp.PortInfo, error) {
	if s.host.Simulated() {
		return nil, nil, errors.New("local shows this host's own adapters, which a simulator has not; try ibsweep qualify -v")
	}
	if err := s.host.Prepare(); err != nil {
		return nil, nil, err
	}
	adapters, err := s.host.Sysfs.Adapters()
	if err != nil {
		return nil, nil, err
	}
	name, number := s.opts.Adapter, s.opts.Port
	for i := range adapters {
		adapters[i].Ports = slices.DeleteFunc(adapters[i].Ports, func(p umad.Port) bool { return number != 0 && p.Number != number })
	}
	adapters = slices.DeleteFunc(adapters, func(a umad.Adapter) bool {
		return name != "" && a.Name != name || number != 0 && len(a.Ports) == 0
	})
	if len(adapters) == 0 {
		_, err := s.host.Ports() // It says why.
		return nil, nil, err
	}
	ctx, cancel := s.reading(ctx, LocalDeadline)
	defer cancel()
	return adapters, s.portInfos(ctx, adapters), nil
}

func (s *Surveyor) portInfos(ctx context.Context, adapters []umad.Adapter) map[string]smp.PortInfo {
	var ports []umad.Port
	for _, a := range adapters {
		ports = append(ports, a.Ports...)
	}
	ports = slices.DeleteFunc(ports, func(p umad.Port) bool { return !p.InfiniBand() })
	answers := make([]*smp.PortInfo, len(ports))
	pool.Each(ports, func(i int, p umad.Port) {
		c, err := s.host.Open(s.host.RealPort(p))
		if err != nil {
			return
		}
		defer c.Close()
		if info, err := smp.GetPortInfo(ctx, c, mad.Route{}, p.Number, false); err == nil {
			answers[i] = &info
		}
	})
	infos := map[string]smp.PortInfo{}
	for i, info := range answers {
		if info != nil {
			infos[ports[i].String()] = *info
		}
	}
	return infos
}
