package compat

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
)

// detailsOf gives the attribute that breaks a counter down.
var detailsOf = map[pma.Counter]pma.Attribute{pma.PortRcvErrors: pma.PortRcvErrorDetails, pma.PortXmitDiscards: pma.PortXmitDiscardDetails}

// An agentScan is what ibqueryerrors read through one performance agent.
type agentScan struct {
	query *errorQuery
	agent pma.Agent
	ports []*discover.Port

	sum      *portReading   // of all ports, if the switch gave it
	screened bool           // the sum proves every port clean
	readings []*portReading // of the ports that answered
	failures int
	problems []string
}

type portReading struct {
	port    *discover.Port // nil for the sum
	values  pma.Values
	partial bool // something that was wanted is missing
}

// refused reports whether err is an answer, after which it is worth asking on.
func refused(err error) bool {
	var status mad.Status
	return errors.As(err, &status) && status&mad.StatusBusy == 0
}

func (a *agentScan) fail(queries int, format string, args ...any) {
	a.failures, a.problems = a.failures+queries, append(a.problems, fmt.Sprintf(format, args...))
}

// giveUp counts each of the ports, none of which was read, as a failed query.
func (a *agentScan) giveUp(err error) {
	a.fail(len(a.ports), "%d of its ports not read: %v", len(a.ports), err)
}

func (a *agentScan) scan(lid mad.LID) {
	var err error
	if a.agent, err = pma.Open(a.query.ctx, a.query.client, lid); refused(err) {
		a.fail(1, "%v", err) // it may still have the basic counters
	} else if err != nil {
		a.giveUp(err)
		return
	}
	if a.screen(); a.screened {
		return
	}
	for i, p := range a.ports {
		r, err := a.read(p.Number)
		if r != nil {
			r.port, a.readings = p, append(a.readings, r)
		}
		if err != nil {
			a.fail(1, "port %d: %v", p.Number, err)
		}
		if left := len(a.ports) - i - 1; r == nil && !refused(err) && left > 0 {
			a.fail(left, "%d more of its ports not read", left)
			return
		}
	}
}

// hasAllPorts reports whether port 255 may be used.
func (a *agentScan) hasAllPorts() bool {
	return a.ports[0].Node.Type == smp.Switch && a.agent.Capabilities.Has(pma.CapAllPortSelect)
}

// wantsDetails leaves out what looks like the agent in Linux's mlx5 driver,
// which takes an attribute that it lacks for PortCounters.
func (a *agentScan) wantsDetails() bool {
	return a.query.details && a.agent.Capabilities != pma.CapExtended
}

// screen reads the switch's sums. Only sums of zero prove the ports free of
// errors, and not even those on a SwitchX, which has left a counter out.
func (a *agentScan) screen() {
	if a.query.onlyData || !a.hasAllPorts() {
		return
	}
	var err error
	if a.sum, err = a.read(pma.AllPorts); err != nil {
		a.fail(1, "the sum of its ports: %v", err)
		return
	}
	v := a.sum.values
	doubtful := v.Nonzero()&pma.Errors | v.Stuck()&judged&^pma.Of(a.query.suppressed...)
	a.screened = doubtful == 0 && !a.sumExceeds() && !a.ports[0].Node.Device.IsSwitchX()
}

func (a *agentScan) sumExceeds() bool { return a.sum != nil && a.query.exceeded(a.sum.values) != 0 }

// read returns what is to be printed or cleared of one port. With an error it
// may still return a part.
func (a *agentScan) read(port mad.PortNum) (*portReading, error) {
	q := a.query
	values, err := a.agent.Read(q.ctx, pma.PortCounters, port)
	if err != nil {
		return nil, err
	}
	r := &portReading{values: values}
	wide := a.agent.Capabilities.Counters(pma.PortCountersExtended)
	wanted := values.Stuck() & judged
	if q.onlyData || q.clearCounts || q.data && q.exceeded(values) != 0 {
		wanted |= pma.Traffic
	}
	if wide&wanted != 0 {
		var extended pma.Values
		if extended, err = a.agent.Read(q.ctx, pma.PortCountersExtended, port); err != nil && q.onlyData {
			return nil, err
		}
		// Beside 64-bit traffic counters, the narrow ones may be left at zero.
		r.values = values.Only(judged).Widen(extended)
	}
	if r.partial = err != nil; r.partial || !a.wantsDetails() || q.onlyData {
		return r, err
	}
	var problems []error
	for c := range q.exceeded(r.values).Each() {
		if attr, ok := detailsOf[c]; ok {
			values, err := a.agent.Read(q.ctx, attr, port)
			r.values, problems = r.values.With(values), append(problems, err)
			r.partial = r.partial || err != nil && !refused(err) // one that refuses has none to lose
		}
	}
	return r, errors.Join(problems...)
}

// checked returns how many ports were read or proved clean. Upstream takes a
// sum within the limits for the external ports, and so leaves port 0 out.
func (a *agentScan) checked() int {
	ports := a.ports
	if !a.screened {
		ports = nil
		for _, r := range a.readings {
			ports = append(ports, r.port)
		}
	}
	bad := slices.ContainsFunc(a.readings, func(r *portReading) bool { return a.query.exceeded(r.values) != 0 })
	if a.sum != nil && !a.sumExceeds() && !bad && len(ports) > 0 && ports[0].Number == 0 {
		return len(ports) - 1
	}
	return len(ports)
}

// clear clears the ports that were read in full: all at once if that is all of them.
func (a *agentScan) clear() error {
	var numbers []mad.PortNum
	for _, r := range a.readings {
		if !r.partial {
			numbers = append(numbers, r.port.Number)
		}
	}
	whole := a.failures == 0 && len(numbers) >= max(len(a.ports), int(a.ports[0].Node.NumPorts)) // a cache may lack ports
	if a.screened || a.hasAllPorts() && whole {
		numbers = []mad.PortNum{pma.AllPorts}
	}
	var problems []error
	for _, number := range numbers {
		if err := a.clearPort(number); err != nil {
			problems = append(problems, fmt.Errorf("%s port %d may not have been cleared: %w", a.ports[0].Node.Name(), number, err))
			if !refused(err) {
				return fmt.Errorf("%w; nor were its later ports", errors.Join(problems...))
			}
		}
	}
	return errors.Join(problems...)
}

func (a *agentScan) clearPort(port mad.PortNum) error {
	q := a.query
	var counters pma.Set
	if q.clearErrors {
		counters |= judged
	}
	if q.clearCounts {
		counters |= pma.Traffic
	}
	for _, attr := range []pma.Attribute{pma.PortCounters, pma.PortCountersExtended} {
		if err := a.agent.Clear(q.ctx, attr, port, counters); err != nil {
			return err
		}
	}
	if !q.clearErrors || !a.wantsDetails() {
		return nil
	}
	for _, attr := range []pma.Attribute{pma.PortXmitDiscardDetails, pma.PortRcvErrorDetails} {
		// No capability says who has these, so a refusal is no failure.
		all := uint64(1)<<len(counterFields(attr)) - 1
		if err := q.reset(a.agent.LID, attr, port, all); err != nil && !refused(err) {
			return err
		}
	}
	return nil
}
