package health

import (
	"fmt"
	"slices"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// CheckRestart is the check of devices that restarted.
const CheckRestart CheckName = "restart"

var restartCheck = Check{
	Name: CheckRestart, Harm: harmSlow, Doc: "The neighbours of a host or a switch counted drops that it has forgotten",
	Run: checkRestarts, Recheck: recheckRestart,
}

var (
	switchRestarted = advice{"switch-restarted", Inspect, PartSwitch,
		"The switch was rebooted, lost power or crashed; its cables are not at fault.", "If nobody restarted it, read its log and check its power supplies.", ""}
	hostRebooted = advice{"host-rebooted", Inspect, PartHost,
		"The host was rebooted or switched off.", "Nothing, if it was planned.", ""}
	bootLoop = advice{"boot-loop", Inspect, PartHost,
		"The host is in a boot loop, or its driver keeps resetting the adapters.", "Read the host's console and kernel log; its cables are not at fault.", ""}
)

// A flap or a pull counts at both ends of a cable. A device that restarts forgets its own
// counters, and only its neighbours count the drop. So the drops that one end lacks are its
// device's restarts, if the device's other links agree. All other drops are the cable's.
var deviceRestarts = shared(findRestarts)

const (
	dropsPerBoot = 3  // at most: firmware, boot loader and driver each reset the link
	mostReboots  = 10 // drops that a host's reboots may cause between sweeps
)

// A restart is a device that has forgotten drops which its neighbours counted.
type restart struct {
	*device
	drops uint64 // on each link, by the lower median
	links []*discover.Port
}

// restarts are the devices that restarted, and what that means for each port's drops.
type restarts struct {
	found     []restart
	explained map[discover.PortID]uint64
	// unmatched has the ports whose few drops the other end has not counted. They may be
	// restarts of that end, or flaps that a restart has made it forget.
	unmatched map[discover.PortID]bool
}

// linkDrops is what the two ends of a link have counted since their baselines.
type linkDrops struct {
	own, far uint64
	known    bool      // the far end can tell
	since    time.Time // the far end's baseline
}

func (l linkDrops) forgotten() uint64 { return l.far - min(l.own, l.far) }

func dropsOn(pass *Pass, p *discover.Port) (l linkDrops) {
	if p.Peer == nil {
		return l
	}
	far, known := pass.Change(p.Peer.ID(), pma.LinkDownedCounter)
	own, measured := pass.Change(p.ID(), pma.LinkDownedCounter)
	if r := pass.Reading(p); r != nil && !measured { // A device that is new here has counted from zero.
		own.Increase, _ = r.Values.Get(pma.LinkDownedCounter)
	}
	// A counter that is full can neither show drops nor deny them.
	return linkDrops{own.Increase, far.Increase, known && !own.AtLeast && (far.Increase > 0 || !far.AtLeast), far.Since}
}

// latestBaseline returns the time from which the far ends of all of some links have been watching.
func latestBaseline(pass *Pass, links []*discover.Port) time.Time {
	return slices.MaxFunc(lists.Map(links, func(p *discover.Port) time.Time { return dropsOn(pass, p).since }), time.Time.Compare)
}

func findRestarts(pass *Pass) restarts {
	if !anyDrop(pass) {
		return restarts{}
	}
	r := restarts{explained: map[discover.PortID]uint64{}, unmatched: map[discover.PortID]bool{}}
	all := devices.of(pass)
	forgetful := map[*device][]*discover.Port{}
	for _, d := range all.all {
		forgetful[d] = lists.Filter(d.links, func(p *discover.Port) bool { l := dropsOn(pass, p); return l.known && l.forgotten() > 0 })
	}
	restarted := map[*device]bool{}
	// A host's link to a switch that has restarted says nothing of the host, so switches come first.
	for _, hosts := range []bool{false, true} {
		for _, d := range all.all {
			if d.isHost() != hosts || forgetful[d] == nil {
				continue
			}
			for _, p := range forgetful[d] {
				l := dropsOn(pass, p)
				r.unmatched[p.Peer.ID()] = l.own == 0 && l.far <= mostReboots
			}
			restarted[d] = linksAgree(pass, d, forgetful[d], func(far *device) bool {
				if hosts {
					return restarted[far]
				}
				return far.isHost() || forgetful[far] != nil // Hosts may share their switch's power.
			})
			if restarted[d] {
				r.add(pass, d, forgetful[d])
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

// linksAgree reports whether three quarters of those of d's links that can tell show a restart.
// A link cannot tell if its counters were reset, or the neighbour may have restarted too or was watching for less long.
func linksAgree(pass *Pass, d *device, forgetful []*discover.Port, mayHaveRestarted func(*device) bool) bool {
	since := latestBaseline(pass, forgetful)
	against := 0
	for _, p := range d.links {
		l := dropsOn(pass, p)
		if !l.known || l.own != l.far || pass.seenDown(p) || d.isHost() && pass.MayBeReset(p.ID()) || fabricWasCleared.of(pass) || l.since.Sub(since) > pass.Prior.MinAge {
			continue
		}
		if far := devices.of(pass).byNode[p.Peer.Node.GUID]; far == nil || !mayHaveRestarted(far) {
			against++
		}
	}
	return len(forgetful) >= 3*against
}

// add explains the drops that a restarted device has forgotten on some links.
func (r *restarts) add(pass *Pass, d *device, links []*discover.Port) {
	// A neighbour that went unread tells of earlier restarts too, which the others have reported.
	latest := latestBaseline(pass, d.links)
	links = lists.Filter(links, func(p *discover.Port) bool {
		l := dropsOn(pass, p)
		late := latest.Sub(l.since) > max(pass.Prior.MinAge, time.Hour)
		if late {
			r.explained[p.Peer.ID()] += min(l.forgotten(), mostReboots*uint64(1+pass.Time.Sub(l.since).Hours()/24))
		}
		return !late
	})
	if links == nil {
		return
	}
	// Hosts forget drops in their own reboots, so switches are the better witnesses.
	witnesses := lists.Filter(links, func(p *discover.Port) bool { return p.Peer.Node.Type == smp.Switch })
	if len(witnesses) < 2 {
		witnesses = links
	}
	median := func(of func(linkDrops) uint64) uint64 {
		counts := lists.Map(witnesses, func(p *discover.Port) uint64 { return of(dropsOn(pass, p)) })
		slices.Sort(counts)
		return counts[(len(counts)-1)/2]
	}
	drops, whileBooting := median(linkDrops.forgotten), min(median(func(l linkDrops) uint64 { return l.own }), dropsPerBoot)
	// Links do not all train at the same try, so the counts of many restarts differ a little.
	most := drops + drops/4
	alone := countCables(links) == 1
	if alone { // One cable cannot tell many restarts from flaps that one restart has erased.
		most, whileBooting = dropsPerBoot, 0
		if d.isHost() && countCables(d.links) > 1 { // Its other rails do not deny them.
			most = mostReboots
		}
	}
	for _, p := range links {
		l := dropsOn(pass, p)
		r.explained[p.Peer.ID()] += min(l.forgotten(), most) + whileBooting
		r.explained[p.ID()] += whileBooting
	}
	// A device without a baseline is new here, and a switch that is gone is a finding already.
	known := slices.ContainsFunc(links, func(p *discover.Port) bool {
		return pass.Prior.Samples[p.ID()] != nil && (d.isHost() || pass.Fabric.Node(p.Node.GUID) != nil)
	})
	if known && (!alone || drops <= most && d.isHost()) {
		r.found = append(r.found, restart{d, drops + whileBooting, links})
	}
}

// unexplainedDrops returns how many of some drops of p's link no restart explains.
func unexplainedDrops(pass *Pass, p *discover.Port, drops uint64) uint64 {
	return drops - min(deviceRestarts.of(pass).explained[p.ID()], drops)
}

// checkRestarts makes one finding for each device that restarted.
func checkRestarts(pass *Pass) {
	for _, r := range deviceRestarts.of(pass).found {
		dropped := fmt.Sprintf("all its %d links dropped %s", len(r.links), times(r.drops))
		switch all := len(r.device.links); {
		case all == 1:
			dropped = "its link dropped " + times(r.drops)
		case len(r.links) < all:
			dropped = fmt.Sprintf("its neighbours saw %d of its %d links drop %s", len(r.links), all, times(r.drops))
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
		d.Increase, d.Silenced = &r.drops, silenceOfLinks(pass, r.device.links)
		pass.report(d)
	}
}

// recheckRestart ends a restart at the next sweep that could have seen another.
func recheckRestart(pass *Pass, o Open) Answer {
	return goneIf(slices.ContainsFunc(pass.portsAt(o.Finding.At), func(p *discover.Port) bool {
		return dropsOn(pass, p).known && (pass.Scope == sweep.WholeFabric || p.Node.IsHost())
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
