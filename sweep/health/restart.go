package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep"
)

// CheckRestart is the check of devices that restarted.
const CheckRestart CheckName = "restart"

var restartCheck = Check{
	Name: CheckRestart, Doc: "All the links of a host or a switch dropped",
	Run: checkRestarts, Recheck: recheckRestart,
}

var (
	switchRestarted = advice{"switch-restarted", Inspect, PartSwitch,
		"The switch was rebooted, lost power or crashed; its cables are not at fault.", "If nobody restarted it, read its log and check its power supplies.", ""}
	hostRebooted = advice{"host-rebooted", Inspect, PartHost,
		"The host was rebooted or switched off, or its driver was reloaded.", "Nothing, if it was planned.", ""}
	bootLoop = advice{"boot-loop", Inspect, PartHost,
		"The host is in a boot loop, or its driver keeps resetting the adapters.", "Read the host's console and kernel log; its cables are not at fault.", ""}
)

var deviceRestarts = shared(findRestarts)

// mostReboots is how often a host's links may drop between sweeps. One boot can drop them three times.
const mostReboots = 10

// A restart is a device all of whose links dropped.
type restart struct {
	*device
	drops uint64 // that each of its links had, at least
	read  int    // how many of its links can tell
}

// dropsOf returns how often p's link went down, by the end that counted more, and whether any end can tell.
func dropsOf(pass *Pass, p *discover.Port) (n uint64, known bool) {
	for _, id := range endsOf(p) {
		if change, ok := pass.Change(id, pma.LinkDownedCounter); ok {
			n, known = max(n, change.Increase), true
		}
	}
	return n, known
}

// restarts are the devices that restarted, and what that means for each port's drops.
type restarts struct {
	found     []restart
	explained map[discover.PortID]uint64

	// farEndRebooted has the ports whose few drops are probably a reboot of the other end,
	// though no other link shows it: that end counted none, and a flap counts at both.
	farEndRebooted map[discover.PortID]bool
}

func findRestarts(pass *Pass) restarts {
	if !anyDrop(pass) {
		return restarts{}
	}
	all := slices.Clone(devices.of(pass).all)
	// Leaves come first and hosts last, so that a leaf's restart is not also reported for its hosts.
	order := func(d *device) int {
		switch {
		case d.isHost():
			return 2
		case slices.ContainsFunc(d.links, func(p *discover.Port) bool { return p.Peer != nil && p.Peer.Node.IsHost() }):
			return 0
		}
		return 1
	}
	slices.SortStableFunc(all, func(a, b *device) int { return cmp.Compare(order(a), order(b)) })
	r := restarts{explained: map[discover.PortID]uint64{}, farEndRebooted: map[discover.PortID]bool{}}
	for _, d := range all {
		n := sharedDrops(pass, d)
		if n == 0 && (d.isHost() || pass.Scope != sweep.WholeFabric) && mayHaveRebooted(pass, d) {
			for _, p := range d.links {
				if p.Peer != nil {
					r.farEndRebooted[p.Peer.ID()] = true
				}
			}
		}
		news := slices.ContainsFunc(d.links, func(p *discover.Port) bool { return r.explained[p.ID()] < n })
		if !news {
			continue
		}
		// A device that has no baseline is new here, which is a finding about the cabling.
		if slices.ContainsFunc(d.links, func(p *discover.Port) bool { return pass.Prior.Samples[p.ID()] != nil }) {
			r.found = append(r.found, restart{d, n, linksRead(pass, d)})
		}
		for _, p := range d.links {
			for _, id := range endsOf(p) {
				// Links do not all train at the same try, so the counts of many restarts differ a little.
				r.explained[id] += n + n/4
			}
		}
	}
	return r
}

func anyDrop(pass *Pass) bool {
	for id, r := range pass.Readings {
		samples := pass.Prior.Samples[id]
		if len(samples) == 0 || !(r.Values.Nonzero() | samples[0].Erased.Nonzero()).Has(pma.LinkDownedCounter) {
			continue
		}
		if change, _ := pass.Change(id, pma.LinkDownedCounter); change.Increase > 0 {
			return true
		}
	}
	return false
}

// sharedDrops returns how many drops all of d's links had, if that shows d itself to be their cause.
func sharedDrops(pass *Pass, d *device) uint64 {
	var dropped []*discover.Port
	var counts []uint64
	unread := 0
	for _, p := range d.links {
		switch n, known := dropsOf(pass, p); {
		case !known:
			unread++
		case n > 0:
			dropped, counts = append(dropped, p), append(counts, n)
		case pass.seenDown(p): // It was down before.
		default:
			return 0
		}
	}
	fewSeen := unread > len(d.links)/4 || !d.isHost() && pass.Scope == sweep.LocalHost
	switch {
	case len(dropped) == 0:
		return 0
	case fewSeen && (d.isHost() || slices.Min(counts) > mostReboots || !switchForgot(pass, dropped)):
		return 0
	case fewSeen:
	case countCables(dropped) == 1 && (!d.isHost() || !countersRestarted(pass, dropped[0])):
		return 0
	case !slices.ContainsFunc(d.nodes, func(n *discover.Node) bool { return pass.Fabric.Node(n.GUID) != nil }) && !d.isHost():
		return 0 // A switch that is gone is a finding already.
	}
	return slices.Min(counts)
}

func linksRead(pass *Pass, d *device) (n int) {
	for _, p := range d.links {
		if _, known := dropsOf(pass, p); known {
			n++
		}
	}
	return n
}

// switchForgot reports whether the few links of a switch that were read show it to
// have restarted. If several neighbours counted drops and the switch counted none, its counters were reset.
func switchForgot(pass *Pass, dropped []*discover.Port) bool {
	neighbours := map[discover.DeviceID]bool{}
	for _, p := range dropped {
		if !missedDrops(pass, p) {
			return false
		}
		neighbours[pass.deviceID(p.Peer.Node)] = true
	}
	return len(neighbours) > 1 || slices.ContainsFunc(dropped, func(p *discover.Port) bool { return countersRestarted(pass, p) })
}

// countersRestarted reports whether p's counters fell while the other end's went on, as they do when p's device boots.
func countersRestarted(pass *Pass, p *discover.Port) bool {
	return missedDrops(pass, p) && pass.CountersReset(p.ID())
}

// missedDrops reports whether p has fewer drops on its counter than the other end saw
// since the baseline. A flap counts at both ends, but a device forgets its own shutdown.
func missedDrops(pass *Pass, p *discover.Port) bool {
	r := pass.Reading(p)
	if p.Peer == nil || r == nil {
		return false
	}
	far, _ := pass.Change(p.Peer.ID(), pma.LinkDownedCounter)
	own, known := r.Values.Get(pma.LinkDownedCounter)
	return known && own < far.Increase && !far.Cleared
}

// mayHaveRebooted reports whether each link of d that was read dropped a few times unknown to d.
func mayHaveRebooted(pass *Pass, d *device) bool {
	for _, p := range d.links {
		n, known := dropsOf(pass, p)
		r := pass.Reading(p)
		if known && (n == 0 || n > mostReboots || r == nil || r.Unread != "" || r.Values.Nonzero().Has(pma.LinkDownedCounter)) {
			return false
		}
	}
	return true
}

// checkRestarts makes one finding for each device whose links all dropped.
func checkRestarts(pass *Pass) {
	for _, r := range deviceRestarts.of(pass).found {
		dropped := fmt.Sprintf("all its %d links dropped %s", len(r.links), times(r.drops))
		switch {
		case r.read == 1:
			dropped = fmt.Sprintf("its link dropped %s, and its counters were reset", times(r.drops))
		case r.read < len(r.links):
			dropped = fmt.Sprintf("all %d of its links that were read dropped %s", r.read, times(r.drops))
		}
		d := at(r.end(), Warning, switchRestarted).saying("%s restarted: %s", r.name, dropped)
		switch {
		case r.isHost() && r.drops <= mostReboots:
			d.Severity, d.advice = Info, hostRebooted
		case r.isHost():
			d = at(r.end(), Warning, bootLoop).saying("%s keeps restarting: %s", r.name, dropped).blamingHosts(r.nodes...)
		case r.drops <= mostReboots:
			d.impact = harmless
		}
		d.Increase, d.Silenced = &r.drops, silenceOfLinks(pass, r.links)
		pass.report(d)
	}
}

func recheckRestart(pass *Pass, o Open) Answer {
	return goneIf(slices.ContainsFunc(pass.portsAt(o.Finding.At), func(p *discover.Port) bool {
		_, known := dropsOf(pass, p)
		return known && (pass.Scope == sweep.WholeFabric || p.Node.IsHost())
	}))
}

// silenceOfLinks returns a silence if there is one on each of links, or "".
func silenceOfLinks(pass *Pass, links []*discover.Port) (silence string) {
	for _, p := range links {
		silence = pass.silenced[p.ID()]
		if silence == "" {
			break
		}
	}
	return silence
}

func times(n uint64) string {
	switch n {
	case 1:
		return "once"
	case 2:
		return "twice"
	}
	return fmt.Sprintf("%d times", n)
}
