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

// No counter shows that a link has come up, and a drop can be cleared before it
// is read. So a refresh also asks for the state of ports, one packet each, with
// what is left of a fifth of a discovery's packets.

const (
	urgentShare     = 5
	steadyShare     = 6  // which leaves room for retries
	packetsPerDoubt = 2  // a port's state, and half a probe or a description
	packetsAside    = 12 // for the local port and the subnet managers
)

// An urgency says how likely a port's state is to have changed. The most urgent is first.
type urgency int

const (
	troubled   urgency = iota // it has lost its link, is not Active, or has begun to discard
	idle                      // it has never been seen with a link
	steady                    // it links two switches; a host that loses its link falls silent
	notChecked                // also the number of the others
)

// spotChecks take turns where a refresh cannot afford them all. They hold how
// many have been made in each rota.
type spotChecks map[rota]int

type rota struct {
	rail    string
	urgency urgency
}

// run adds to doubted the ports of now whose state is not what its graph says.
func (s spotChecks) run(ctx context.Context, last, now *observation, doubted doubts) {
	for _, sub := range now.subnets {
		if sub.failure == nil {
			checkPorts(ctx, sub, s.choose(sub, last, now, doubted), doubted)
		}
	}
}

func checkPorts(ctx context.Context, sub subnet, ports []*discover.Port, doubted doubts) {
	// Many silent switches are behind one dead cable, which the first few have named.
	const atOnce, enoughSilence = 32, 8
	bySwitch := map[*discover.Node][]*discover.Port{}
	for _, p := range ports {
		bySwitch[p.Node] = append(bySwitch[p.Node], p)
	}
	var mu sync.Mutex // guards doubted
	var silences atomic.Int32
	tasks := pool.New(atOnce)
	for _, ports := range bySwitch {
		tasks.Go(func() {
			if silences.Load() >= enoughSilence {
				return
			}
			changed, answered := checkStates(ctx, sub, ports)
			if !answered {
				silences.Add(1)
			}
			mu.Lock()
			defer mu.Unlock()
			for _, p := range changed {
				doubted.add(p)
			}
		})
	}
	tasks.Wait()
}

// choose returns the ports whose turn it is.
func (s spotChecks) choose(sub subnet, last, now *observation, doubted doubts) (chosen []*discover.Port) {
	var candidates [notChecked][]*discover.Port
	for p := range sub.fabric.Ports() {
		if u := urgencyOf(p, last, now); u != notChecked && !doubted[p.ID()] {
			candidates[u] = append(candidates[u], p)
		}
	}
	discovery, spent := costs(sub.fabric, now)
	for u, ports := range candidates {
		// Doubts mean that the fabric is changing, which is no time to look less for new links.
		budget := discovery/urgentShare - spent
		if urgency(u) == steady {
			budget = discovery/steadyShare - spent - packetsPerDoubt*len(doubted)
		}
		turn := rota{sub.Name, urgency(u)}
		for range min(max(budget, 1), len(ports)) {
			chosen = append(chosen, ports[s[turn]%len(ports)])
			s[turn]++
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
	// With more than error counters, every answer is news, and its LID is confirmed.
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
		if link.State != p.State || lasting(link.Phys) != lasting(p.Phys) || link.Width != p.Width {
			changed = append(changed, p)
		}
	}
	return changed, true
}

// lasting takes all the states that a port passes through while it seeks a link for one.
func lasting(state smp.PhysState) smp.PhysState {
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
