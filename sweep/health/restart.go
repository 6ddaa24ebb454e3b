package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep"
)

// CheckRestart finds a host or a switch all of whose links dropped.
const CheckRestart Check = "restart"

// mostReboots is how often a host's links may drop between sweeps. One boot can drop them three times.
const mostReboots = 10

// A restart is a device all of whose links dropped.
type restart struct {
	*device
	drops uint64 // that each of its links had, at least
	read  int    // how many of its links can tell
}

// drops returns how often p's link went down, by the end that counted more, and whether any end can tell.
func (j *judge) drops(p *discover.Port) (n uint64, known bool) {
	for _, id := range endsOf(p) {
		if change, ok := j.Change(id, pma.LinkDownedCounter); ok {
			n, known = max(n, change.Increase), true
		}
	}
	return n, known
}

// restarts are the devices that restarted, and what that means for each port's drops.
type restarts struct {
	found     []restart
	explained map[discover.PortID]uint64

	// doubtful are the ports whose few drops may be a reboot of the other end, though
	// no other link shows it: that end counted none, and a flap counts at both.
	doubtful map[discover.PortID]bool
}

func (j *judge) findRestarts() restarts {
	if !j.anyDrop() {
		return restarts{}
	}
	devices := j.devices()
	// Leaves come first, and hosts last: what they explain is no restart of their neighbours.
	order := func(d *device) int {
		switch {
		case d.isHost():
			return 2
		case slices.ContainsFunc(d.links, func(p *discover.Port) bool { return p.Peer != nil && p.Peer.Node.IsHost() }):
			return 0
		}
		return 1
	}
	slices.SortStableFunc(devices, func(a, b *device) int { return cmp.Compare(order(a), order(b)) })
	r := restarts{explained: map[discover.PortID]uint64{}, doubtful: map[discover.PortID]bool{}}
	for _, d := range devices {
		n := j.sharedDrops(d)
		if n == 0 && (d.isHost() || j.qualifying) && j.mayHaveRebooted(d) {
			for _, p := range d.links {
				if p.Peer != nil {
					r.doubtful[p.Peer.ID()] = true
				}
			}
		}
		news := slices.ContainsFunc(d.links, func(p *discover.Port) bool { return r.explained[p.ID()] < n })
		if !news {
			continue
		}
		// A device that has no baseline is new here, which is a finding about the cabling.
		if slices.ContainsFunc(d.links, func(p *discover.Port) bool { return j.Prior.Samples[p.ID()] != nil }) {
			r.found = append(r.found, restart{d, n, j.linksRead(d)})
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

func (j *judge) anyDrop() bool {
	for id, r := range j.Readings {
		samples := j.Prior.Samples[id]
		if len(samples) == 0 || !(r.Values.Nonzero() | samples[0].Erased.Nonzero()).Has(pma.LinkDownedCounter) {
			continue
		}
		if change, _ := j.Change(id, pma.LinkDownedCounter); change.Increase > 0 {
			return true
		}
	}
	return false
}

// sharedDrops returns how many drops all of d's links had, if that shows d itself to be their cause.
func (j *judge) sharedDrops(d *device) uint64 {
	var dropped []*discover.Port
	var counts []uint64
	untold := 0
	for _, p := range d.links {
		switch n, known := j.drops(p); {
		case !known:
			untold++
		case n > 0:
			dropped, counts = append(dropped, p), append(counts, n)
		case j.seenDown(p): // It was down before.
		default:
			return 0
		}
	}
	fewSeen := untold > len(d.links)/4 || !d.isHost() && j.Scope == sweep.LocalHost
	switch {
	case len(dropped) == 0:
		return 0
	case fewSeen && (d.isHost() || slices.Min(counts) > mostReboots || !j.switchForgot(dropped)):
		return 0
	case fewSeen:
	case rails(dropped) == 1 && (!d.isHost() || !j.countersRestarted(dropped[0])):
		return 0
	case !slices.ContainsFunc(d.nodes, func(n *discover.Node) bool { return j.Fabric.Node(n.GUID) != nil }) && !d.isHost():
		return 0 // A switch that is gone is a finding already.
	}
	return slices.Min(counts)
}

func (j *judge) linksRead(d *device) (n int) {
	for _, p := range d.links {
		if _, known := j.drops(p); known {
			n++
		}
	}
	return n
}

// switchForgot reports whether the few links of a switch that were read show it to
// have restarted. Cables to several devices do not all drop unknown to the switch by chance.
func (j *judge) switchForgot(dropped []*discover.Port) bool {
	neighbours := map[deviceKey]bool{}
	for _, p := range dropped {
		if !j.missedDrops(p) {
			return false
		}
		neighbours[j.deviceKeyOf(p.Peer.Node)] = true
	}
	return len(neighbours) > 1 || slices.ContainsFunc(dropped, j.countersRestarted)
}

// countersRestarted reports whether p's counters fell while the other end's went on, as they do when p's device boots.
func (j *judge) countersRestarted(p *discover.Port) bool {
	return j.missedDrops(p) && j.BeganAgain(p.ID())
}

// missedDrops reports whether p has fewer drops on its counter than the other end saw
// since the baseline. A flap counts at both ends, but a device forgets its own shutdown.
func (j *judge) missedDrops(p *discover.Port) bool {
	r := j.Reading(p)
	if p.Peer == nil || r == nil {
		return false
	}
	far, _ := j.Change(p.Peer.ID(), pma.LinkDownedCounter)
	own, known := r.Values.Get(pma.LinkDownedCounter)
	return known && own < far.Increase && !far.Cleared
}

// mayHaveRebooted reports whether each link of d that was read dropped a few times unknown to d.
func (j *judge) mayHaveRebooted(d *device) bool {
	for _, p := range d.links {
		n, known := j.drops(p)
		r := j.Reading(p)
		if known && (n == 0 || n > mostReboots || r == nil || r.Unread != "" || r.Values.Nonzero().Has(pma.LinkDownedCounter)) {
			return false
		}
	}
	return true
}

// checkRestarts makes one finding for each device whose links all dropped.
func (j *judge) checkRestarts() {
	var recorded *discover.Node
	for p := range j.readings() {
		if p.Node == recorded || len(j.Prior.Samples) == 0 {
			continue
		}
		if _, known := j.drops(p); known && (j.Scope == sweep.WholeFabric || p.Node.IsHost()) {
			j.checked(aspect{check: CheckRestart}, discover.PortID{Node: p.Node.GUID})
			recorded = p.Node
		}
	}
	for _, r := range j.findRestarts().found {
		f := Finding{Severity: Warning, Check: CheckRestart, At: r.end(), Increase: &r.drops}
		dropped := fmt.Sprintf("all its %d links dropped %s", len(r.links), times(r.drops))
		switch {
		case r.read == 1:
			dropped = fmt.Sprintf("its link dropped %s, and its counters began again", times(r.drops))
		case r.read < len(r.links):
			dropped = fmt.Sprintf("all %d of its links that were read dropped %s", r.read, times(r.drops))
		}
		f.Message = fmt.Sprintf("%s restarted: %s", r.name, dropped)
		a := advice{cause: "The switch was rebooted, lost power or crashed; its cables are not at fault.", action: "If nobody restarted it, read its log and check its power supplies."}
		switch {
		case r.isHost() && r.drops <= mostReboots:
			f.Severity = Info
			a = advice{cause: "The host was rebooted or switched off, or its driver was reloaded.", action: "Nothing, if that was meant."}
		case r.isHost():
			f.Message = fmt.Sprintf("%s keeps restarting: %s", r.name, dropped)
			f.Hosts = hostNames(r.nodes...)
			a = advice{cause: "The host is in a boot loop, or its driver keeps resetting the adapters.", action: "Read the host's console and kernel log; its cables are not at fault."}
		case j.qualifying && r.drops <= mostReboots:
			f.Severity = Info // It is over, and says nothing against a host.
		}
		j.addUnless(cmp.Or(j.silenceOf(f), j.silenceOfLinks(r.links)), f, a)
	}
}

// silenceOfLinks returns a silence if there is one on each of links, or "".
func (j *judge) silenceOfLinks(links []*discover.Port) (silence string) {
	for _, p := range links {
		silence = j.silenced[p.ID()]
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
