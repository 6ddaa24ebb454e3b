package sweep

import (
	"context"
	"slices"
	"sync"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
)

// A HeadStart reads error counters while discovery is still running, so that the waits
// for nodes that ignore SMPs and for those that ignore counter queries overlap. Duplicate
// LIDs are known only once discovery ends, so [Read] uses only those readings that
// pass the address check on the finished graph.
type HeadStart struct {
	runner *runner

	mu       sync.Mutex                        // guards readings
	readings map[discover.PortID]*earlyReading // by the agent's addressed port
}

// An earlyReading is the result of querying one agent.
type earlyReading struct {
	agent    agent
	numbers  []mad.PortNum
	readings []*Reading
}

// NewHeadStart returns a HeadStart for a [Read] of the whole fabric with the same options.
func NewHeadStart(ctx context.Context, c *mad.Client, opts Options) *HeadStart {
	return &HeadStart{runner: &runner{ctx: ctx, client: c, opts: opts.completed()}, readings: map[discover.PortID]*earlyReading{}}
}

// Found reads the counters of n's ports. It is for [discover.Options.Found].
func (h *HeadStart) Found(n *discover.Node) {
	address := n.Ports[0]
	ports := slices.DeleteFunc(slices.Clone(n.Ports), (*discover.Port).Internal)
	// Planes are read together, and an adapter's ports may yet turn out to be planes.
	planes := n.Type == smp.CA && n.NumPorts > 1 && address.Speed >= smp.XDR
	if planes || len(ports) == 0 {
		return
	}
	early := &earlyReading{agent: agent{runner: h.runner, lid: address.LID, ctx: h.runner.ctx, section: SectionCounters}}
	early.readings = newCounterReader(&early.agent).read(ports)
	for _, p := range ports {
		early.numbers = append(early.numbers, p.Number)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.readings[address.ID()] = early
}

// take returns the early readings of ports and updates a as if it had read them.
// It returns nil if they must be read now, or if h is nil.
func (h *HeadStart) take(a *agent, ports []*discover.Port) []*Reading {
	if h == nil || a.failure != "" {
		return nil
	}
	h.mu.Lock()
	early := h.readings[ports[0].Addressed().ID()]
	delete(h.readings, ports[0].Addressed().ID()) // Later sections replace the readings, which must not be kept twice.
	h.mu.Unlock()
	if early == nil || early.agent.lid != a.lid || h.runner.opts.Wanted|pma.Errors != a.opts.Wanted|pma.Errors {
		return nil
	}
	readings := make([]*Reading, len(ports))
	for i, p := range ports {
		at, found := slices.BinarySearch(early.numbers, p.Number)
		if !found {
			return nil
		}
		readings[i] = early.readings[at]
	}
	a.failure, a.replied = early.agent.failure, early.agent.replied
	return readings
}
