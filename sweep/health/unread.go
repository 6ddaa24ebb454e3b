package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// CheckUnread is the check of what should have been read and was not.
const CheckUnread CheckName = "unread"

var unreadCheck = Check{
	Name: CheckUnread, Harm: harmRisk, Doc: "Something that should have been read was not",
	Run: checkUnread, Recheck: recheckUnread, Unsilenceable: true, Watch: WatchUnseen,
}

var (
	cutShort = advice{"cut-short", Retest, PartFabric,
		"The deadline passed, or the run was interrupted.", "Run again, with a longer --deadline if need be.", ""}
	noCounterAnswer = advice{"nobody-answers", Configure, PartHost,
		"The queries carry a P_Key that the nodes do not accept, or an SL that the fabric drops, or the agents want a performance key.",
		"Give --pkey-index the index of the full default P_Key, 0xffff, in the port's sysfs pkeys; try --sl; and check which keys the subnet manager sets.", ""}
	noVendorAnswer = advice{"nobody-answers", Configure, PartHost,
		"The subnet manager protects the vendor class with keys, or the fabric drops that class.",
		"Give --vs-key-file if there is a guid2vskey. To do without that class, give --skip phy,firmware,chassis.", ""}
	silentVendorAgent = advice{"no-answer", Retest, PartDevice,
		"Its firmware or a module's bus has hung, or the subnet manager protects the vendor class with keys.",
		"Run again, with --vs-key-file if there is a guid2vskey; if it still does not answer, restart the device.", ""}
	notInSnapshot = advice{"incomplete-file", Retest, PartFabric, "It was edited, or made without reading the counters.", "Sweep again.", ""}
	notCollected  = advice{"not-collected", Retest, PartFabric,
		"The counter has a limit, but was not collected or could not be read.", "Run again with these thresholds.", ""}
)

// A failure says what a node did, with QUERY for the kind of query, and what to do about it.
type failure struct {
	does string
	advice
	general bool // no node is to blame, so all are counted in one finding
}

var failures = map[sweep.Reason]failure{
	sweep.Silent: {does: "does not answer QUERY queries", advice: advice{"no-answer", Retest, PartDevice,
		"Its management agent has hung, or there is no route to its LID.",
		"Run again; if it still does not answer, check the subnet manager's log, then restart the device.", ""}},
	sweep.Refused: {does: "refuses QUERY queries", advice: advice{"refused", Inspect, PartManager,
		"Its agent wants a key, or lacks the attribute.", "Check whether the subnet manager sets performance keys.", ""}},
	sweep.Nonsense: {does: "answers QUERY queries with nonsense", advice: advice{"garbled-answer", Retest, PartDevice,
		"Faulty firmware, or replies damaged on the way.", "Run again, with --trace to record the replies.", ""}},
	sweep.NoLID: {does: "has no known LID", advice: advice{"no-lid", Inspect, PartManager,
		"The subnet manager has not configured it.", "Look for its GUID in the subnet manager's log.", ""}},
	sweep.DuplicateLID: {does: "shares its LID with another node", advice: advice{"duplicate-lid", Inspect, PartManager,
		"An answer could be from either node.", "Have the subnet manager reassign LIDs, then run again.", ""}},
	sweep.LIDChanged: {does: "was given another LID during the run", advice: advice{"lid-changed", Retest, PartFabric,
		"The subnet manager has reassigned LIDs, so an answer could be from another node.", "Run again.", ""}},
	sweep.Changing: {does: "was rerouted or recabled during the run", advice: advice{"changing", Retest, PartManager,
		"The subnet manager keeps rerouting, as it does while a link flaps.", "Run again. If it persists, read the subnet manager's log.", ""}},
	sweep.NotActive: {does: "is not Active", advice: advice{"not-active", Inspect, PartManager,
		"Queries by LID reach only Active ports.", "Check that a subnet manager is running, and look for this port in its log.", ""}},
	sweep.Unreadable: {does: "has no counters that can be read in sysfs", advice: advice{"adapter-failed", Inspect, PartAdapter,
		"The driver cannot query the adapter.", "Look for the adapter's errors in dmesg.", ""}},
	sweep.LocalInactive: {"the local port is not Active", advice{"no-manager", Inspect, PartManager,
		"No subnet manager has given the local port a LID, and counters are read by LID.",
		"Start a subnet manager, such as opensm. Meanwhile ibsweep discover works without one.", ""}, true},
	sweep.NotRecorded: {"the dump has no counters for them", advice{"incomplete-file", Retest, PartFabric,
		"ibdiagnet got no answer, or was told to skip the counters.", "Run ibdiagnet again, or sweep the fabric.", ""}, true},
	sweep.Interrupted: {"the sweep was cut short", cutShort, true},
}

func failureOf(section sweep.SectionInfo, reason sweep.Reason) failure {
	f, known := failures[reason]
	switch {
	case !known:
		return failure{does: "gave no answer that can be used (" + string(reason) + ")", advice: notInSnapshot}
	case reason == sweep.Silent && section.Class == mad.ClassMellanox:
		f.advice = silentVendorAgent
	case reason == sweep.Silent && section.Class.IsSMP():
		f.advice = tableUnread
	}
	f.does = strings.Replace(f.does, "QUERY", section.Query, 1)
	return f
}

// checkUnread covers every section that is not advisory, so a new one needs nothing here.
func checkUnread(whole *Pass) {
	for _, pass := range subnets.of(whole) {
		for _, section := range sectionInfos {
			if !section.Advisory && !whole.BestEffort(section.Section) && (pass.Has(section.Section) || section.Section == sweep.SectionCounters) {
				checkSection(pass, section)
			}
		}
		checkUnasked(pass)
		checkUncollected(pass)
	}
	whole.reportOwn(CheckUnread, hostFindings.of(whole))
	reportUnmeasured(whole)
}

// An attempt is what came of asking one port, or with a nil port one node, for a section.
type attempt struct {
	port    *discover.Port
	outcome sweep.Outcome
}

// attemptsOn returns what was asked of n. A port that gave no counters has a finding already,
// and is left out of the other sections. So is a node that was silent to an earlier section of the same class.
func attemptsOn(pass *Pass, n *discover.Node, read []portReading, section sweep.SectionInfo) (attempts []attempt) {
	reported := false
	for _, entry := range read {
		p, r := entry.port, entry.reading
		switch outcome := r.Outcome(section.Section); {
		case r.Unread == sweep.LocalInactive && p.State == smp.Down: // It has no link to read.
		case section.Section == sweep.SectionCounters:
			attempts = append(attempts, attempt{p, outcome})
		case r.Unread != "":
			reported = true
		case !p.Cabled():
		case section.Per != sweep.PerPort:
			reported = reported || silentEarlier(section, r.Sections)
		case outcome != sweep.NotAsked:
			attempts = append(attempts, attempt{p, outcome})
		case pass.Scope != sweep.LocalHost: // There the reading came from sysfs, which has only counters.
			attempts = append(attempts, attempt{p, "not asked"})
		}
	}
	outcomes := pass.NodeReadings[n.GUID].Outcomes
	if outcome := outcomes[section.Section]; outcome != sweep.NotAsked && !reported && !silentEarlier(section, outcomes) {
		attempts = append(attempts, attempt{nil, outcome})
	}
	return attempts
}

var sectionInfos = sweep.Sections()

func silentEarlier(section sweep.SectionInfo, outcomes sweep.Outcomes) bool {
	for _, earlier := range sectionInfos {
		if earlier.Section == section.Section {
			break
		}
		if earlier.Class == section.Class && outcomes[earlier.Section].Unread() == sweep.Silent {
			return true
		}
	}
	return false
}

// checkSection makes one finding for each node and reason, and one in all for a
// reason that no node is to blame for. It never blames a host: packet loss and
// partitions keep healthy hosts from answering too.
func checkSection(pass *Pass, section sweep.SectionInfo) {
	report := func(d draft) {
		if section.Section != sweep.SectionCounters {
			d.Section = section.Section
		}
		pass.report(d)
	}
	if reason := pass.Outcomes[section.Section].Unread(); reason != "" {
		report(onFabric(Unknown, failureOf(section, reason).advice).saying("the subnet's %s could not be read (%s)", section.What, reason))
	}
	var perNode, silent []draft
	general, silentSubjects, answers := map[sweep.Reason]int{}, 0, answerers{}
	for n, read := range pass.readingsByNode() {
		attempts := attemptsOn(pass, n, read, section)
		var failed map[sweep.Reason][]*discover.Port
		for _, a := range attempts {
			answers.add(pass, n, a)
			if reason := a.outcome.Unread(); reason != "" && failed == nil {
				failed = map[sweep.Reason][]*discover.Port{reason: {a.port}}
			} else if reason != "" {
				failed[reason] = append(failed[reason], a.port)
			}
		}
		for reason, ports := range failed {
			switch f := failureOf(section, reason); {
			case f.general:
				general[reason] += len(ports)
			case reason == sweep.Silent:
				silent, silentSubjects = append(silent, unreadOn(n, ports, len(attempts), section, f)), silentSubjects+len(ports)
			default:
				perNode = append(perNode, unreadOn(n, ports, len(attempts), section, f))
			}
		}
	}
	// If several nodes were asked and none has answered, the fault is in how they were asked.
	if len(silent) > 1 && !answers.others && !section.Class.IsSMP() { // SMPs have just served for discovery.
		silent = []draft{nobodyAnswers(section, silentSubjects, answers.local)}
	}
	for _, d := range append(perNode, silent...) {
		report(d)
	}
	for reason, subjects := range general {
		f := failureOf(section, reason)
		report(onFabric(Unknown, f.advice).saying("%s: %s", notRead(section, subjects), f.does))
	}
}

// answerers says who has answered. The local node's answer to itself shows nothing about the fabric.
type answerers struct{ local, others bool }

func (who *answerers) add(pass *Pass, n *discover.Node, a attempt) {
	answered := slices.Contains([]sweep.Reason{sweep.Refused, sweep.Nonsense, sweep.LIDChanged}, a.outcome.Unread()) || a.outcome == sweep.WasRead
	switch {
	case !answered, pass.Scope == sweep.LocalHost && a.port != nil && a.port.Peer == nil: // That is from sysfs.
	case pass.Fabric.Start != nil && n == pass.Fabric.Start.Node:
		who.local = true
	default:
		who.others = true
	}
}

func nobodyAnswers(section sweep.SectionInfo, subjects int, butLocal bool) draft {
	who := fmt.Sprintf("no %s query was answered", section.Query)
	if butLocal {
		who = fmt.Sprintf("only the local port answered a %s query", section.Query)
	}
	if section.Class == mad.ClassMellanox {
		return onFabric(Unknown, noVendorAnswer).saying("%s, so check the vendor class's keys: %s", who, notRead(section, subjects))
	}
	return onFabric(Unknown, noCounterAnswer).saying("%s, so check the P_Key, the SL and the keys: %s", who, notRead(section, subjects))
}

// notRead returns "8 ports not read", or "firmware of 3 nodes not read".
func notRead(section sweep.SectionInfo, subjects int) string {
	switch {
	case section.Per == sweep.PerNode:
		return fmt.Sprintf("%s of %s not read", section.What, words.Count(subjects, "node", "nodes"))
	case section.Section == sweep.SectionCounters:
		return words.Count(subjects, "port", "ports") + " not read"
	}
	return fmt.Sprintf("%s of %s not read", section.What, words.Count(subjects, "port", "ports"))
}

// unreadOn is the finding for those of n's ports, of so many that were asked, that failed in one way.
func unreadOn(n *discover.Node, ports []*discover.Port, asked int, section sweep.SectionInfo, f failure) draft {
	counters := section.Section == sweep.SectionCounters
	switch p := ports[0]; {
	case p == nil:
		return onNode(n, Unknown, f.advice).that("%s: %s not read", f.does, section.What)
	case len(ports) == 1 && !counters:
		return onCable(p, Unknown, f.advice).that("%s: %s not read", f.does, section.What)
	case len(ports) == 1 && (asked > 1 || n.Type != smp.Switch):
		return onCable(p, Unknown, f.advice).that("%s", f.does)
	case len(ports) < asked && counters:
		var numbers []mad.PortNum
		for _, p := range ports {
			numbers = append(numbers, p.Number)
		}
		return onNode(n, Unknown, f.advice).that("%s: ports %s not read", f.does, words.List(numbers))
	}
	return onNode(n, Unknown, f.advice).that("%s: %s", f.does, notRead(section, len(ports)))
}

func recheckUnread(pass *Pass, o Open) Answer {
	place, name := o.Finding.At, cmp.Or(o.Finding.Section, sweep.SectionCounters)
	i := slices.IndexFunc(sectionInfos, func(s sweep.SectionInfo) bool { return s.Section == name })
	n := pass.Fabric.Node(place.GUID)
	switch {
	case i < 0 || name != sweep.SectionCounters && !pass.Has(name):
		return CannotTell
	case n == nil:
		return goneIf(place == End{} && pass.sawEverything())
	}
	attempts := slices.DeleteFunc(attemptsOn(pass, n, pass.appendReadings(nil, n), sectionInfos[i]), func(a attempt) bool {
		return place.Port != 0 && (a.port == nil || a.port.Number != place.Port)
	})
	return goneIf(len(attempts) > 0 && !slices.ContainsFunc(attempts, func(a attempt) bool { return a.outcome.Unread() != "" }))
}

// checkUnasked keeps a judgement of nothing from coming out as OK.
func checkUnasked(pass *Pass) {
	if len(pass.NodeReadings) > 0 && !pass.Has(sweep.SectionCounters) { // It is about the nodes alone.
		return
	}
	aboutNothing := len(pass.whole.Readings)+len(pass.whole.Absent) == 0
	for p := range pass.Fabric.Ports() {
		if p.Cabled() && pass.Reading(p) == nil && (shouldHaveReading(pass.Snapshot, p) || aboutNothing) {
			pass.report(onFabric(Unknown, notInSnapshot).saying("the snapshot has no readings for some of the selected cables"))
			return
		}
	}
}

// checkUncollected reports the counters that have a limit, yet no value.
func checkUncollected(pass *Pass) {
	uncollected := map[pma.Set][]*discover.Port{}
	for p, r := range pass.readings() {
		if lacking := pass.limits.Limited(p) & portCounters &^ r.Values.Known() &^ r.Unsupported; lacking != 0 && r.Unread == "" && p.Cabled() {
			uncollected[lacking] = append(uncollected[lacking], p)
		}
	}
	for counters, ports := range uncollected {
		d := onFabric(Unknown, notCollected)
		if len(ports) == 1 {
			d = onCable(ports[0], Unknown, notCollected)
		}
		pass.report(d.saying("no value for %v on %s", counters, words.List(ports)))
	}
}
