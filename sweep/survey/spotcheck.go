package survey

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/pool"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// No counter shows that a link has come up, and a drop can be cleared before it is
// read. So each refresh also polls the state of some ports, one packet each, while
// it stays within 20% of a full discovery's packets.

const (
	urgentShare         = 5
	steadyShare         = 6  // which leaves room for retries
	packetsPerStalePort = 2  // a port's state, and half a probe or a description
	packetsAside        = 12 // for the local port and the subnet managers
	leastTroubled       = 8
)

// An urgency says how likely a port's state is to have changed. The most urgent is first.
type urgency int

const (
	troubled   urgency = iota // it has lost its link, is not Active, or has begun to discard
	idle                      // it has never been seen with a link
	steady                    // it links two switches; a host's lost link shows as an unanswered query
	notChecked                // also the number of urgencies above
)

// spotChecks polls ports round-robin, since a refresh cannot afford them all. It
// counts the polls made from each queue.
type spotChecks map[pollQueue]int

type pollQueue struct {
	localPort string
	urgency   urgency
}

// run adds to stale the ports whose state differs from the graph in now.
func (s spotChecks) run(ctx context.Context, last, now *observation, stale stalePorts) {
	for _, sub := range now.subnets {
		if sub.failure == nil {
			checkPorts(ctx, sub, s.choose(sub, last, now, stale), stale)
		}
	}
}

func checkPorts(ctx context.Context, sub subnet, ports []*discover.Port, stale stalePorts) {
	// Many switches that do not reply are probably behind one dead cable. The first few locate it.
	const atOnce, maxUnanswered = 32, 8
	bySwitch := map[*discover.Node][]*discover.Port{}
	for _, p := range ports {
		bySwitch[p.Node] = append(bySwitch[p.Node], p)
	}
	var mu sync.Mutex // guards stale
	var unanswered atomic.Int32
	tasks := pool.New(atOnce)
	for _, ports := range bySwitch {
		tasks.Go(func() {
			if unanswered.Load() >= maxUnanswered {
				return
			}
			changed, answered := checkStates(ctx, sub, ports)
			if !answered {
				unanswered.Add(1)
			}
			mu.Lock()
			defer mu.Unlock()
			for _, p := range changed {
				stale.add(p)
			}
		})
	}
	tasks.Wait()
}

// choose returns the ports whose turn it is.
func (s spotChecks) choose(sub subnet, last, now *observation, stale stalePorts) (chosen []*discover.Port) {
	var candidates [notChecked][]*discover.Port
	for p := range sub.fabric.Ports() {
		if u := urgencyOf(p, last, now); u != notChecked && !stale[p.ID()] {
			candidates[u] = append(candidates[u], p)
		}
	}
	discovery, spent := costs(sub.fabric, now)
	for u, ports := range candidates {
		// Stale ports mean that the fabric is changing, so they do not reduce the search for new links.
		budget := discovery/urgentShare - spent
		if urgency(u) == steady {
			budget = discovery/steadyShare - spent - packetsPerStalePort*len(stale)
		}
		if urgency(u) == troubled { // On a small fabric the reading uses up the budget, and a repair must still show at once.
			budget = max(budget, leastTroubled)
		}
		queue := pollQueue{sub.Name, urgency(u)}
		for range min(max(budget, 1), len(ports)) {
			chosen = append(chosen, ports[s[queue]%len(ports)])
			s[queue]++
			spent++
		}
	}
	return chosen
}

func urgencyOf(p *discover.Port, last, now *observation) urgency {
	between := p.Peer != nil && p.Peer.Node.Type == smp.Switch
	switch {
	case p.Node.Type != smp.Switch || p.Number == 0 || p.State == 0: // What could not be read is a gap, and is walked again.
		return notChecked
	case p.State != smp.Active && now.HadCable(p.ID()):
		return troubled
	case p.State != smp.Active:
		return idle
	case between && moved(last, now, p.ID(), pma.PortXmitDiscards):
		return troubled
	case between && p.ID().Compare(p.Peer.ID()) < 0:
		return steady
	}
	return notChecked
}

// costs returns the SMPs that a discovery of f takes, and the most that its reading has taken.
func costs(f *discover.Fabric, now *observation) (discovery, reading int) {
	// If more than error counters are read, every reply counts as a change, and its LID is confirmed.
	confirmsAll := now.Wanted != 0 || now.Scope != sweep.WholeFabric || len(now.NodeReadings) > 0 || now.Has(sweep.SectionPHY)
	confirmed := map[mad.LID]bool{}
	discovery = len(f.Nodes)
	for p := range f.Ports() {
		discovery++
		if p.Peer != nil && p.ID().Compare(p.Peer.ID()) < 0 {
			discovery++
		}
		if r := now.Reading(p); r != nil && (confirmsAll || r.Values.Nonzero()&pma.Errors != 0) {
			confirmed[p.LID] = true
		}
	}
	return discovery, packetsAside + len(confirmed)
}

// checkStates returns those of one switch's ports whose state has changed. If it
// does not answer, a cable on the way to it may be the cause.
func checkStates(ctx context.Context, sub subnet, ports []*discover.Port) (changed []*discover.Port, answered bool) {
	for _, p := range ports {
		to, _ := p.Route()
		info, err := smp.GetPortInfo(ctx, sub.client, to, p.Number, false)
		if err != nil {
			return append(append(changed, p), exits(sub.fabric, to.Path)...), false
		}
		link := info.Link(p.Capabilities)
		if link.State != p.State || stablePhysState(link.Phys) != stablePhysState(p.Phys) || link.Width != p.Width {
			changed = append(changed, p)
		}
	}
	return changed, true
}

// stablePhysState maps every state that a port passes through during link training to Polling.
func stablePhysState(state smp.PhysState) smp.PhysState {
	if state == smp.LinkUp || state == smp.Disabled {
		return state
	}
	return smp.Polling
}

// exits returns the ports by which a directed route leaves each node of f.
func exits(f *discover.Fabric, path mad.Path) (ports []*discover.Port) {
	n := f.Start.Node
	for hop := range path.Hops() {
		p := n.Port(path.Exit(hop))
		if p == nil || p.Peer == nil {
			break
		}
		ports, n = append(ports, p), p.Peer.Node
	}
	return ports
}
