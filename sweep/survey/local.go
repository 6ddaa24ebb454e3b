package survey

import (
	"context"
	"errors"
	"slices"

	"github.com/ibsweep/ibsweep/internal/base/pool"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/umad"
	"github.com/ibsweep/ibsweep/smp"
)

// A LocalResult is this host's adapters.
type LocalResult struct {
	Adapters     []umad.Adapter
	Unregistered []umad.PCIFunction      // adapters that are only on the PCI bus
	PortInfo     map[string]smp.PortInfo // of each port that could be asked, by its name
}

// Local returns this host's adapters as sysfs shows them, and what their ports
// say about themselves.
func (s *Surveyor) Local(ctx context.Context) (*LocalResult, error) {
	if s.host.Simulated() {
		return nil, errors.New("local shows this host's real adapters, and does not work with a simulator; try ibsweep qualify -v")
	}
	if err := s.host.Prepare(); err != nil {
		return nil, err
	}
	adapters, err := s.host.Sysfs.Adapters()
	if err != nil {
		return nil, err
	}
	result := &LocalResult{}
	if !s.choosesPort() {
		result.Unregistered = s.host.Sysfs.Unregistered(adapters)
	}
	name, number := s.opts.Adapter, s.opts.Port
	for _, a := range adapters {
		a.Ports = slices.DeleteFunc(a.Ports, func(p umad.Port) bool { return number != 0 && p.Number != number })
		if (name == "" || a.Name == name) && (number == 0 || len(a.Ports) > 0) {
			result.Adapters = append(result.Adapters, a)
		}
	}
	if len(result.Adapters)+len(result.Unregistered) == 0 {
		_, err := s.host.Ports() // It says why.
		return nil, err
	}
	ctx, cancel := s.reading(ctx, LocalDeadline)
	defer cancel()
	result.PortInfo = s.portInfos(ctx, result.Adapters)
	return result, nil
}

func (s *Surveyor) portInfos(ctx context.Context, adapters []umad.Adapter) map[string]smp.PortInfo {
	var ports []umad.Port
	for _, a := range adapters {
		ports = append(ports, a.Ports...)
	}
	// Omni-Path has other SMPs.
	ports = slices.DeleteFunc(ports, func(p umad.Port) bool { return !p.InfiniBand() || p.Role == umad.OmniPath })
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
