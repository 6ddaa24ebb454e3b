package portread

import (
	"context"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
)

// HasSums reports whether [pma.AllPorts] may be used with n's agent. Some
// adapters claim it and then refuse it.
func HasSums(n *discover.Node, caps pma.Capabilities) bool {
	return n.Type == smp.Switch && caps.Has(pma.CapAllPortSelect)
}

// ProveClean reports whether n's sums prove that the error counters, and the
// wanted ones, are zero on each of its ports. A sum within a limit proves nothing.
func ProveClean(n *discover.Node, sums pma.Values, wanted pma.Set) bool {
	return trusted(n) && sums.Known()&pma.Errors == pma.Errors && sums.Nonzero()&(pma.Errors|wanted) == 0
}

// trusted leaves out SwitchX, which has been seen to omit a counter from its sums.
func trusted(n *discover.Node) bool { return !n.Device.IsSwitchX() }

// Screen asks a switch for its sums, unless they could prove nothing. If they
// prove it clean, it returns what holds for every port: the counters that are zero.
// Any other answer, or none, means that each port must be read.
func Screen(ctx context.Context, a pma.Agent, n *discover.Node, wanted pma.Set) (each pma.Values, clean bool) {
	if !HasSums(n, a.Capabilities) || !trusted(n) || wanted&^Standard != 0 {
		return pma.Values{}, false
	}
	sums, err := a.Read(ctx, pma.PortCounters, pma.AllPorts)
	if err != nil || !ProveClean(n, sums, wanted) {
		return pma.Values{}, false
	}
	return sums.Only(Standard &^ sums.Nonzero()), true
}
