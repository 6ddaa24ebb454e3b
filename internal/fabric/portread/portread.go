// Package portread reads a port's counters as real devices need them read. It
// holds what the sweep and the compatible ibqueryerrors must agree on: when a
// switch's sums stand for its ports, when the 64-bit counters are needed, and
// which devices cannot be taken at their word.
package portread

import (
	"context"
	"errors"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
)

// Standard is what PortCounters brings without a further query, traffic aside.
const Standard = pma.Errors | 1<<pma.PortXmitWait | 1<<pma.QP1Dropped

// Widen completes a port's PortCounters with the 64-bit counters, which it also returns by
// themselves. It asks for those only if traffic is wanted or a wanted counter is stuck. If
// that query fails, the error comes with the values that still hold.
func Widen(ctx context.Context, a pma.Agent, port mad.PortNum, narrow pma.Values, wanted pma.Set) (all, wide pma.Values, err error) {
	needed := wanted & (narrow.Stuck() | pma.Traffic)
	if needed&a.Capabilities.Counters(pma.PortCountersExtended) == 0 {
		return narrow, pma.Values{}, nil
	}
	if wide, err = a.Read(ctx, pma.PortCountersExtended, port); err != nil {
		// An agent with 64-bit traffic counters may leave the narrow ones at zero.
		return narrow.Only(^pma.Traffic), pma.Values{}, err
	}
	return narrow.Widen(wide), wide, nil
}

// DetailsOf returns the attribute that breaks a counter down by cause, if it has one.
func DetailsOf(c pma.Counter) (pma.Attribute, bool) {
	switch c {
	case pma.PortRcvErrors:
		return pma.PortRcvErrorDetails, true
	case pma.PortXmitDiscards:
		return pma.PortXmitDiscardDetails, true
	}
	return 0, false
}

// Lacks returns the details and FEC counters that are not worth asking of an
// agent with these capabilities.
//
// The agent in Linux's mlx5 driver claims 64-bit traffic counters and nothing
// else, and answers any attribute that it lacks with PortCounters and no
// complaint. Should it ever claim more, [pma.Agent.Read] refuses those replies.
func Lacks(caps pma.Capabilities) pma.Set {
	if caps == pma.CapExtended {
		return pma.Details | pma.FEC
	}
	return 0
}

// Refused reports whether err is an agent's answer, after which it is worth
// asking on. An agent that refuses ClassPortInfo may still have the basic counters.
func Refused(err error) bool {
	var status mad.Status
	return errors.As(err, &status) && status&mad.StatusBusy == 0
}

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
