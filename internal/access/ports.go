package access

import (
	"context"
	"fmt"
	"os"

	"github.com/ibsweep/ibsweep/internal/wire/ibsim"
	"github.com/ibsweep/ibsweep/internal/wire/sa"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/umad"
	"github.com/ibsweep/ibsweep/smp"
)

// A Port is a way into a fabric.
type Port struct {
	Name  string
	GUID  mad.GUID   // 0 if unknown
	Sysfs *umad.Port // nil if simulated
	Dial  func() (mad.Transport, error)
	down  error
}

// Down returns an error that says what to do if p is known to have no link.
func (p Port) Down() error { return p.down }

// Describe returns the port's addresses, from sysfs or else from the port itself.
func (p Port) Describe(ctx context.Context, c *mad.Client) (umad.Port, error) {
	if p.Sysfs != nil {
		return *p.Sysfs, nil
	}
	return sa.LocalPort(ctx, c)
}

// RealPort returns one of the host's own ports.
func (h *Host) RealPort(p umad.Port) Port {
	port := Port{Name: p.String(), GUID: p.GUID, Sysfs: &p, Dial: func() (mad.Transport, error) { return h.Sysfs.Open(p) }}
	if !p.Up() {
		port.down = fmt.Errorf("%v is down (%v); check its cable and its switch port, or choose another with --ca and --port", p, smp.PhysState(p.Phys))
	}
	return port
}

// Ports returns the rails, or the ports that the options choose.
func (h *Host) Ports() (ports []Port, err error) {
	if err := h.checkChoice(); err != nil {
		return nil, err
	}
	switch {
	case h.IBSim:
		dial := func() (mad.Transport, error) { return ibsim.Dial(os.Getenv("IBSIM_SOCKNAME"), os.Getenv("SIM_HOST")) }
		return []Port{{Name: "ibsim", Dial: dial}}, nil
	case h.Sim != "":
		fabric, err := h.simulator()
		if err != nil {
			return nil, err
		}
		for _, p := range fabric.Local {
			dial := func() (mad.Transport, error) { return fabric.Open(p), nil }
			ports = append(ports, Port{Name: smp.Printable(p.String()), GUID: p.GUID, Dial: dial})
		}
		return ports, nil
	}
	found, err := h.Sysfs.Ports(h.Adapter, h.Port)
	for _, p := range found {
		ports = append(ports, h.RealPort(p))
	}
	return ports, err
}

// Choose returns the best of the ports that the options allow, and the host's other rails.
func (h *Host) Choose() (best Port, others []Port, err error) {
	if h.Simulated() {
		ports, err := h.Ports()
		if err != nil {
			return best, nil, err
		}
		return ports[0], ports[1:], nil
	}
	if err := h.checkChoice(); err != nil {
		return best, nil, err
	}
	chosen, err := h.Sysfs.Choose(h.Adapter, h.Port)
	rails, _ := h.Sysfs.Ports("", 0) // Choose has said why there are none.
	for _, p := range rails {
		if p.GUID != chosen.GUID {
			others = append(others, h.RealPort(p))
		}
	}
	return h.RealPort(chosen), others, err
}

// Planes returns a way in by each plane of a real XDR port, or nil. A simulator's
// planes are among its Ports.
func (h *Host) Planes(port Port) (planes []Port) {
	if port.Sysfs == nil {
		return nil
	}
	for _, plane := range h.Sysfs.Planes(*port.Sysfs) {
		planes = append(planes, h.RealPort(plane))
	}
	return planes
}
