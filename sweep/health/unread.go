package health

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

var cutShort = advice{cause: "The deadline passed, or the run was interrupted.", action: "Run again, with a longer --deadline if need be."}

// unreadText has, for each reason, what a node does and what to do about it.
var unreadText = map[sweep.Reason]struct {
	does string
	advice
}{
	sweep.Silent: {"does not answer counter queries", advice{
		cause:  "Its management agent has hung, or there is no route to its LID.",
		action: "Run again; if it stays silent, check the subnet manager's log, then restart the device.",
	}},
	sweep.Refused: {"refuses counter queries", advice{
		cause: "Its agent wants a key, or lacks the attribute.", action: "Check whether the subnet manager sets performance keys.",
	}},
	sweep.Nonsense: {"answers counter queries with nonsense", advice{
		cause: "Faulty firmware, or replies damaged on the way.", action: "Run again, with --trace to record the replies.",
	}},
	sweep.NoLID: {"has no known LID", advice{
		cause: "The subnet manager has not configured it.", action: "Look for its GUID in the subnet manager's log.",
	}},
	sweep.DuplicateLID: {"shares its LID with another node", advice{
		cause: "An answer could be from either node.", action: "Have the subnet manager reassign LIDs, then run again.",
	}},
	sweep.LIDChanged: {"was given another LID during the run", advice{
		cause: "The subnet manager has reassigned LIDs, so an answer could be from another node.", action: "Run again.",
	}},
	sweep.NotActive: {"is not Active", advice{
		cause: "Counter queries reach only Active ports.", action: "Check that a subnet manager is running, and look for this port in its log.",
	}},
	sweep.LocalInactive: {"the local port is not Active", advice{
		cause:  "No subnet manager has given the local port a LID, and counters are read by LID.",
		action: "Start a subnet manager, such as opensm. Meanwhile ibsweep discover works without one.",
	}},
	sweep.Unreadable: {"has no counters that can be read in sysfs", advice{
		cause: "The driver cannot query the adapter.", action: "Look for the adapter's errors in dmesg.",
	}},
	sweep.Interrupted: {"the sweep was cut short", cutShort},
}

// checkUnread makes one finding for each node and reason, and one in all for a
// reason that no node is to blame for.
func (j *judge) checkUnread() {
	j.checkedWhole(aspect{check: CheckUnread})
	// A judgement of nothing must not come out as OK.
	aboutNothing := len(j.whole.Readings) == 0 && len(j.whole.Absent) == 0
	unasked := 0
	general := map[sweep.Reason]int{}
	uncollected := map[pma.Set][]*discover.Port{}
	for _, n := range j.Fabric.Nodes {
		var byReason map[sweep.Reason][]*discover.Port
		wanted, read := 0, 0
		for _, p := range n.Ports {
			r := j.Reading(p)
			if r == nil {
				if p.Cabled() && (shouldHaveReading(j.Snapshot, p) || aboutNothing) {
					unasked++
				}
				continue
			}
			wanted++
			if r.Unread == "" {
				read++
				j.checked(aspect{check: CheckUnread}, p.ID())
			}
			switch {
			case r.Unread == sweep.LocalInactive && p.State == smp.Down: // it has no link to vouch for
			case r.Unread == sweep.LocalInactive || r.Unread == sweep.Interrupted:
				general[r.Unread]++
			case r.Unread != "":
				if byReason == nil {
					byReason = map[sweep.Reason][]*discover.Port{}
				}
				byReason[r.Unread] = append(byReason[r.Unread], p)
			case p.Cabled():
				if lacking := j.lacking(p, r); lacking != 0 {
					uncollected[lacking] = append(uncollected[lacking], p)
				}
			}
		}
		if read > 0 && read == wanted {
			j.checked(aspect{check: CheckUnread}, discover.PortID{Node: n.GUID})
		}
		for reason, ports := range byReason {
			j.reportUnread(reason, ports, len(ports) == wanted)
		}
	}
	if unasked > 0 {
		j.add(Finding{Severity: Unknown, Check: CheckUnread, Message: "the snapshot lacks the readings of cables that it is about"},
			advice{cause: "It was edited, or made without reading the counters.", action: "Sweep again."})
	}
	for reason, ports := range general {
		text := unreadText[reason]
		j.add(Finding{Severity: Unknown, Check: CheckUnread, Message: fmt.Sprintf("%s not read: %s", count(ports, "port was", "ports were"), text.does)}, text.advice)
	}
	for _, counters := range slices.Sorted(maps.Keys(uncollected)) {
		ports := uncollected[counters]
		f := Finding{Severity: Unknown, Check: CheckUnread, Message: fmt.Sprintf("no value for %v on %s", counters, list(ports))}
		if len(ports) == 1 {
			f.At, f.Peer = EndOf(ports[0]), EndOf(ports[0].Peer)
		}
		j.add(f, advice{cause: "The counter has a limit, but was not collected or could not be read.", action: "Run again with these thresholds."})
	}
}

// lacking returns the counters that have a limit on p, yet no value.
func (j *judge) lacking(p *discover.Port, r *sweep.Reading) (lacking pma.Set) {
	optional := pma.FEC &^ j.Wanted
	for c := range (limitable &^ r.Values.Known() &^ r.Unsupported &^ optional).Each() {
		if j.rules(p).counters[c].limited() {
			lacking |= pma.Of(c)
		}
	}
	return lacking
}

func (j *judge) reportUnread(reason sweep.Reason, ports []*discover.Port, all bool) {
	p, text := ports[0], unreadText[reason]
	f := about(p, Unknown, CheckUnread, "%v %s", p, cmp.Or(text.does, "was not read: "+string(reason)))
	if len(ports) > 1 || all && p.Node.Type == smp.Switch {
		which := count(len(ports), "port", "ports")
		if !all {
			which = "ports " + list(portNumbers(ports))
		}
		f.At, f.Peer = nodeEnd(p.Node), End{}
		f.Message = fmt.Sprintf("%s %s: %s not read", p.Node.DisplayName(), cmp.Or(text.does, string(reason)), which)
	}
	// A silence is the host's own only if it is asking itself, and its switch
	// answers. From afar, any cable or route on the way may be to blame.
	ownFault := reason == sweep.Silent || reason == sweep.Refused || reason == sweep.Nonsense
	if peer := j.Reading(p.Peer); j.qualifying && slices.Contains(j.Local, p.Node.GUID) && ownFault && peer != nil && peer.Unread == "" && !j.hasSparePorts(p) {
		f.Severity = Critical
	}
	j.add(f, text.advice)
}

func portNumbers(ports []*discover.Port) (numbers []mad.PortNum) {
	for _, p := range ports {
		numbers = append(numbers, p.Number)
	}
	return numbers
}
