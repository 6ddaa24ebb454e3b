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

	// doubtful are the switch ports whose few drops may be a reboot of the host, though
	// no other rail shows it: the host's end counted none, and a flap counts at both.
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
		if n == 0 && d.isHost() && j.mayHaveRebooted(d) {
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
			r.found = append(r.found, restart{d, n})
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
	if !d.isHost() && j.Scope == sweep.LocalHost {
		return 0 // Only this host's few links to the switch were seen.
	}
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
	switch {
	case len(dropped) == 0 || untold > len(d.links)/4:
		return 0
	case rails(dropped) == 1 && (!d.isHost() || !j.countersRestarted(dropped[0])):
		return 0
	case !slices.ContainsFunc(d.nodes, func(n *discover.Node) bool { return j.Fabric.Node(n.GUID) != nil }) && !d.isHost():
		return 0 // A switch that is gone is a finding already.
	}
	return slices.Min(counts)
}

// countersRestarted reports whether p's counters fell while the other end's went on, as they do when p's device boots.
func (j *judge) countersRestarted(p *discover.Port) bool {
	if p.Peer == nil {
		return false
	}
	if far, _ := j.Change(p.Peer.ID(), pma.LinkDownedCounter); far.Increase == 0 || far.Cleared {
		return false
	}
	for c := range (pma.All &^ pma.Details).Each() {
		if change, _ := j.Change(p.ID(), c); change.Cleared {
			return true
		}
	}
	return false
}

// mayHaveRebooted reports whether each link of a host that was read dropped a few times unknown to the host.
func (j *judge) mayHaveRebooted(host *device) bool {
	for _, p := range host.links {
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
	for p := range j.readings() {
		if _, known := j.drops(p); known && (j.Scope == sweep.WholeFabric || p.Node.IsHost()) {
			j.checked(aspect{check: CheckRestart}, discover.PortID{Node: p.Node.GUID})
		}
	}
	for _, r := range j.findRestarts().found {
		f := Finding{Severity: Warning, Check: CheckRestart, At: r.end(), Increase: &r.drops}
		dropped := fmt.Sprintf("all its %d links dropped %s", len(r.links), times(r.drops))
		if len(r.links) == 1 {
			dropped = fmt.Sprintf("its link dropped %s, and its counters began again", times(r.drops))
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
