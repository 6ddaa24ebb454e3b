package access

import "github.com/ibsweep/ibsweep/internal/sim"

// Simulate puts h on a fabric that the caller can go on changing, in place of the one that Sim names.
func (h *Host) Simulate(f *sim.Fabric) {
	h.simulator = func() (*sim.Fabric, error) { return f, nil }
}
