package health

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/words"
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
	sweep.NotRecorded: {"the dump has no counters for them", advice{
		cause: "ibdiagnet got no answer, or was told to skip the counters.", action: "Run ibdiagnet again, or sweep the fabric.",
	}},
	sweep.Interrupted: {"the sweep was cut short", cutShort},
}

// checkUnread makes one finding for each node and reason, and one in all for a
// reason that no node is to blame for.
func (j *judge) checkUnread() {
	j.checkedWhole(aspect{check: CheckUnread})
	allSilent := j.checkAnyAnswer()
	general := map[sweep.Reason]int{}
	for _, n := range j.Fabric.Nodes {
		byReason, wanted := j.unreadPorts(n)
		for reason, ports := range byReason {
			switch {
			case reason == sweep.Silent && allSilent:
			case reason == sweep.LocalInactive || reason == sweep.Interrupted || reason == sweep.NotRecorded:
				general[reason] += len(ports)
			default:
				j.reportUnread(reason, ports, len(ports) == wanted)
			}
		}
	}
	for reason, ports := range general {
		text := unreadText[reason]
		j.add(Finding{Severity: Unknown, Check: CheckUnread, Message: fmt.Sprintf("%s not read: %s", words.Count(ports, "port was", "ports were"), text.does)}, text.advice)
	}
	j.checkUnasked()
	j.checkUncollected()
}

// unreadPorts returns the ports of n that were not read, and how many were to be.
func (j *judge) unreadPorts(n *discover.Node) (byReason map[sweep.Reason][]*discover.Port, wanted int) {
	read := 0
	for _, p := range n.Ports {
		r := j.Reading(p)
		if r == nil {
			continue
		}
		wanted++
		switch {
		case r.Unread == "":
			read++
			j.checked(aspect{check: CheckUnread}, p.ID())
		case r.Unread == sweep.LocalInactive && p.State == smp.Down: // It has no link to vouch for.
		case byReason == nil:
			byReason = map[sweep.Reason][]*discover.Port{r.Unread: {p}}
		default:
			byReason[r.Unread] = append(byReason[r.Unread], p)
		}
	}
	if read > 0 && read == wanted {
		j.checked(aspect{check: CheckUnread}, discover.PortID{Node: n.GUID})
	}
	return byReason, wanted
}

// checkAnyAnswer makes one finding, and reports that it did, if several nodes
// were asked for their counters and none has answered. The fault is then in how
// they were asked. The local port's answer to itself shows nothing of that.
func (j *judge) checkAnyAnswer() (allSilent bool) {
	silent := map[mad.GUID]bool{}
	ports, answeredItself := 0, false
	for p, r := range j.readings() {
		answered := r.Unread == "" || r.Unread == sweep.Refused || r.Unread == sweep.Nonsense || r.Unread == sweep.LIDChanged
		switch {
		case r.Unread == sweep.Silent:
			silent[p.Node.GUID] = true
			ports++
		case !answered, j.Scope == sweep.LocalHost && p.Peer == nil: // That is from sysfs.
		case j.Fabric.Start != nil && p.Node == j.Fabric.Start.Node:
			answeredItself = true
		default:
			return false
		}
	}
	if len(silent) < 2 {
		return false
	}
	who := "no counter query was answered"
	if answeredItself {
		who = "only the local port answered a counter query"
	}
	j.add(Finding{Severity: Unknown, Check: CheckUnread, Message: fmt.Sprintf("%s, so check the P_Key, the SL and the keys: %d ports not read", who, ports)}, advice{
		cause:  "The queries carry a P_Key that the nodes do not accept, or an SL that the fabric drops, or the agents want a performance key.",
		action: "Give --pkey-index the index of the full default P_Key, 0xffff, in the port's sysfs pkeys; try --sl; and check which keys the subnet manager sets.",
	})
	return true
}

// checkUnasked keeps a judgement of nothing from coming out as OK.
func (j *judge) checkUnasked() {
	aboutNothing := len(j.whole.Readings) == 0 && len(j.whole.Absent) == 0
	for p := range j.Fabric.Ports() {
		if p.Cabled() && j.Reading(p) == nil && (shouldHaveReading(j.Snapshot, p) || aboutNothing) {
			j.add(Finding{Severity: Unknown, Check: CheckUnread, Message: "the snapshot lacks the readings of cables that it is about"},
				advice{cause: "It was edited, or made without reading the counters.", action: "Sweep again."})
			return
		}
	}
}

func (j *judge) checkUncollected() {
	uncollected := map[pma.Set][]*discover.Port{}
	for p, r := range j.readings() {
		if r.Unread != "" || !p.Cabled() {
			continue
		}
		if lacking := j.lacking(p, r); lacking != 0 {
			uncollected[lacking] = append(uncollected[lacking], p)
		}
	}
	for _, counters := range slices.Sorted(maps.Keys(uncollected)) {
		ports := uncollected[counters]
		f := Finding{Severity: Unknown, Check: CheckUnread, Message: fmt.Sprintf("no value for %v on %s", counters, words.List(ports))}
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

// reportUnread never blames a host: lost packets and partitions silence healthy ones too.
func (j *judge) reportUnread(reason sweep.Reason, ports []*discover.Port, all bool) {
	p, text := ports[0], unreadText[reason]
	f := about(p, Unknown, CheckUnread, "%v %s", p, cmp.Or(text.does, "was not read: "+string(reason)))
	if len(ports) > 1 || all && p.Node.Type == smp.Switch {
		which := words.Count(len(ports), "port", "ports")
		if !all {
			which = "ports " + words.List(portNumbers(ports))
		}
		f.At, f.Peer = nodeEnd(p.Node), End{}
		f.Message = fmt.Sprintf("%s %s: %s not read", p.Node.DisplayName(), cmp.Or(text.does, string(reason)), which)
	}
	j.add(f, text.advice)
}

func portNumbers(ports []*discover.Port) (numbers []mad.PortNum) {
	for _, p := range ports {
		numbers = append(numbers, p.Number)
	}
	return numbers
}
