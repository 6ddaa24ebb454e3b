package sweep

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/smp"
)

// An agent is a node's management agent, as the collectors query it one after the other.
type agent struct {
	*runner
	lid     mad.LID
	general func() (mlx.GeneralInfo, error)

	// These are for one section.
	ctx     context.Context
	section Section
	failure Reason // once set, the agent is asked nothing more
	replied bool   // it has answered a query
}

// begin turns to another section.
func (a *agent) begin(section Section) {
	a.ctx, a.section, a.failure, a.replied = a.runner.ctx, section, "", false
	if a.snapshot.BestEffort(section) {
		a.ctx = mad.WithOneTry(a.ctx)
	}
}

// generalInfo asks once, for all the sections of the vendor class.
func (a *agent) generalInfo(n *discover.Node) (mlx.GeneralInfo, error) {
	if !n.Device.IsMellanox() { // Another vendor may use the class for something else.
		return mlx.GeneralInfo{}, mad.StatusUnsupported
	}
	if a.general == nil {
		a.general = sync.OnceValues(func() (mlx.GeneralInfo, error) { return mlx.GetGeneralInfo(a.ctx, a.client, a.lid) })
	}
	return a.general()
}

// switchInfo asks once, for all the sections that send SMPs.
func (a *agent) switchInfo(n *discover.Node, to mad.Route) (smp.SwitchInfo, error) {
	state, first := a.stateOf(n), false
	a.locked(func() {
		if first = state.switchInfo == nil; first {
			state.switchInfo = &switchAnswer{done: make(chan struct{})}
		}
	})
	answer := state.switchInfo
	if first {
		answer.info, answer.err = smp.GetSwitchInfo(a.ctx, a.client, to)
		close(answer.done)
	}
	<-answer.done
	return answer.info, answer.err
}

type switchAnswer struct {
	done chan struct{}
	info smp.SwitchInfo
	err  error
}

// askAt is ask for SMPs, which take the directed route to p.
func (a *agent) askAt(p *discover.Port, query func(mad.Route) error) Reason {
	to, routed := p.Route()
	if !routed {
		return Silent
	}
	return a.ask(func() error { return query(to) })
}

// ask runs one query, unless the agent has been given up, and returns why it failed or "".
func (a *agent) ask(query func() error) Reason {
	if a.failure != "" {
		return a.failure
	}
	reason := reasonFor(query())
	switch reason {
	case "":
		a.replied = true
	case Silent, Interrupted:
		a.failure = reason
	}
	return reason
}

// reading returns what is known of p so far, which must not be changed.
func (a *agent) reading(p *discover.Port) *Reading {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.snapshot.Reading(p)
}

// steady returns p's earlier reading if its link has not dropped since, or nil.
func (a *agent) steady(p *discover.Port) *Reading {
	if a.opts.Steady == nil || !p.Cabled() {
		return nil
	}
	return a.opts.Steady(p.ID())
}

// store records the outcome of the agent's section for p, which must have a
// reading already. It calls add to put the values into a copy of that reading.
func (a *agent) store(p *discover.Port, outcome Outcome, add func(*Reading)) {
	reading := new(*a.reading(p))
	if add != nil {
		add(reading)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	reading.Sections = a.outcomes.with(reading.Sections, a.section, outcome)
	a.snapshot.Readings[p.ID()] = reading
}

// byAgent groups the wanted ports by the agent that answers for them. Those
// with most ports come first, since they take longest.
func byAgent(f *discover.Fabric, wanted func(*discover.Port) bool) (agents [][]*discover.Port, total int) {
	for _, n := range f.Nodes {
		first := len(agents)
		for _, p := range n.Ports {
			if !wanted(p) {
				continue
			}
			total++
			last := len(agents) - 1
			if last >= first && sameAgent(agents[last][0], p) {
				agents[last] = append(agents[last], p)
			} else {
				agents = append(agents, []*discover.Port{p})
			}
		}
	}
	slices.SortStableFunc(agents, func(a, b []*discover.Port) int { return cmp.Compare(len(b), len(a)) })
	return agents, total
}

// sameAgent reports whether one agent answers for two ports of a node: they are a
// switch's, or are planes of one port that are reached in the same way.
func sameAgent(a, b *discover.Port) bool {
	return a.Node.Type == smp.Switch || a.LID == b.LID && a.State == b.State && slices.Contains(a.Planes(), b)
}

// addressCheck returns a function that says why a query by LID would not reach
// a port's agent, or might reach another's.
func addressCheck(f *discover.Fabric) func(*discover.Port) Reason {
	shared, stranded, interrupted := f.SharedLIDs(), f.Stranded(), f.Interrupted()
	return func(p *discover.Port) Reason {
		switch {
		case stranded:
			return LocalInactive
		case p.Node.Type != smp.Switch && p.State != smp.Active && p.State != 0:
			return NotActive
		case interrupted && p.Addressed().State == 0:
			return Interrupted
		case !p.LID.Unicast():
			return NoLID
		case shared[p.LID] != nil:
			return DuplicateLID
		}
		return ""
	}
}
