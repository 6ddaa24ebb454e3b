package health

import (
	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/smp"
)

var portDisabled = advice{"port-disabled", Configure, PartPort,
	"Someone has disabled the port, as for a repair.", "Enable it when the work is done; ibsweep impact gives the command.", ""}

// disabledEnd returns the first of some ends whose port is disabled, or nil.
func disabledEnd(f *discover.Fabric, ends ...End) *discover.Port {
	for _, e := range ends {
		if p := f.Port(e.ID()); p != nil && p.Number != 0 && p.Phys == smp.Disabled {
			return p
		}
	}
	return nil
}

// checkDisabled needs no earlier run, but only sees a port that still holds a module or a link's
// state. Sites disable their unused ports, and those are no fault.
func checkDisabled(pass *Pass) {
	for p := range pass.readings() {
		if p.Phys == smp.Disabled && p.Node.Type == smp.Switch && (pass.phyOf(p).Module != nil || p.State > smp.Down) {
			pass.report(onCable(p, Warning, portDisabled).that("is disabled, though it has a cable"))
		}
	}
}
