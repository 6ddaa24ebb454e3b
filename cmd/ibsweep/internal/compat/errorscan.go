package compat

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/fabric/portread"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
)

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
	erasures []*erasure
}

type portReading struct {
	port    *discover.Port // nil for the sum
	values  pma.Values
	partial bool // something that was wanted is missing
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
	a.agent, err = pma.Open(a.query.ctx, a.query.client, lid)
	if portread.Refused(err) {
		a.fail(1, "%v", err) // it may still have the basic counters
	} else if err != nil {
		a.giveUp(err)
		return
	}
	a.screen()
	if a.screened {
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
		if left := len(a.ports) - i - 1; r == nil && !portread.Refused(err) && left > 0 {
			a.fail(left, "%d more of its ports not read", left)
			return
		}
	}
}

func (a *agentScan) hasSums() bool { return portread.HasSums(a.ports[0].Node, a.agent.Capabilities) }

func (a *agentScan) wantsDetails() bool {
	return a.query.details && portread.Lacks(a.agent.Capabilities)&pma.Details == 0
}

// screen reads the switch's sums, which are printed too. Unlike errors, waiting
// need not be zero: no port is over a limit that the sum is within.
func (a *agentScan) screen() {
	if a.query.onlyData || !a.hasSums() {
		return
	}
	var err error
	a.sum, err = a.read(pma.AllPorts)
	if err != nil {
		a.fail(1, "the sum of its ports: %v", err)
		return
	}
	stuck := a.sum.values.Stuck() & judged &^ pma.Of(a.query.suppressed...)
	a.screened = portread.ProveClean(a.ports[0].Node, a.sum.values, stuck) && !a.sumExceeds()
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
	wanted := judged
	if q.onlyData || q.clearCounts || q.data && q.exceeded(values) != 0 {
		wanted |= pma.Traffic
	}
	values, _, err = portread.Widen(q.ctx, a.agent, port, values, wanted)
	if err != nil && q.onlyData {
		return nil, err
	}
	r := &portReading{values: values, partial: err != nil}
	if r.partial || !a.wantsDetails() || q.onlyData {
		return r, err
	}
	var problems []error
	for c := range q.exceeded(r.values).Each() {
		if attr, ok := portread.DetailsOf(c); ok {
			values, err := a.agent.Read(q.ctx, attr, port)
			r.values, problems = r.values.With(values), append(problems, err)
			r.partial = r.partial || err != nil && !portread.Refused(err) // one that refuses has none to lose
		}
	}
	return r, errors.Join(problems...)
}

// checked returns how many ports were read or proved clean. Upstream takes a
// sum within the limits for the external ports, and so leaves port 0 out.
func (a *agentScan) checked() int {
	ports := a.ports
	if !a.screened {
		ports = lists.Map(a.readings, func(r *portReading) *discover.Port { return r.port })
	}
	bad := slices.ContainsFunc(a.readings, func(r *portReading) bool { return a.query.exceeded(r.values) != 0 })
	if a.sum != nil && !a.sumExceeds() && !bad && len(ports) > 0 && ports[0].Number == 0 {
		return len(ports) - 1
	}
	return len(ports)
}

// planErasures notes what a clear takes from the ports that were read in full.
func (a *agentScan) planErasures() []*erasure {
	for _, r := range a.readings {
		if !r.partial {
			a.erasures = append(a.erasures, &erasure{port: r.port, by: r.port.Number, values: r.values.Only(a.query.toClear())})
		}
	}
	return a.erasures
}

// clear carries out the planned erasures: all at once if they cover every port.
func (a *agentScan) clear() error {
	numbers := lists.Map(a.erasures, func(e *erasure) mad.PortNum { return e.by })
	whole := a.failures == 0 && len(numbers) >= max(len(a.ports), int(a.ports[0].Node.NumPorts)) // a cache may lack ports
	if a.screened || a.hasSums() && whole {
		numbers = []mad.PortNum{pma.AllPorts}
	}
	var problems []error
	for _, number := range numbers {
		err := a.clearPort(number)
		if err == nil {
			continue
		}
		problems = append(problems, fmt.Errorf("%s port %d may not have been cleared: %w", a.ports[0].Node.Name(), number, err))
		if !portread.Refused(err) {
			return fmt.Errorf("%w; nor were its later ports", errors.Join(problems...))
		}
	}
	return errors.Join(problems...)
}

func (a *agentScan) clearPort(port mad.PortNum) error {
	q := a.query
	if err := a.agent.Clear(q.ctx, pma.PortCounters, port, q.toClear()); err != nil {
		return err
	}
	q.markDone(a.erasures, port) // baselines go by the narrow counters
	if err := a.agent.Clear(q.ctx, pma.PortCountersExtended, port, q.toClear()); err != nil {
		return err
	}
	if !q.clearErrors || !a.wantsDetails() {
		return nil
	}
	for _, attr := range []pma.Attribute{pma.PortXmitDiscardDetails, pma.PortRcvErrorDetails} {
		// No capability says who has these, so a refusal is no failure.
		all := uint64(1)<<len(counterFields(attr)) - 1
		if err := q.reset(a.agent.LID, attr, port, all); err != nil && !portread.Refused(err) {
			return err
		}
	}
	return nil
}
