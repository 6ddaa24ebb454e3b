package health

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/sweep"
)

// A Policy is all that differs between jobs in judging: which checks are run, and
// what a check's blame means for the hosts and the severity.
type Policy struct {
	runs  func(CheckName) bool
	grade func(*Pass, draft) Severity

	// sections are covered by default, as far as [Policy.Sections] says.
	sections []sweep.Section

	// asksAboutHosts makes the hosts in the snapshot the question, with the rails that each needs.
	asksAboutHosts bool

	// asksAboutSpeed compares the shape even of a few hosts' paths, since a lost uplink slows them.
	// So does one that is out for maintenance, and a silence then spares only the hosts.
	asksAboutSpeed bool

	// reportsUnconfirmed shows the open findings that the run could neither confirm nor clear.
	reportsUnconfirmed bool
}

// The policies.
var (
	// Sweeping asks what is wrong with the fabric.
	Sweeping = Policy{
		runs: allBut(), grade: asFound, reportsUnconfirmed: true,
		sections: []sweep.Section{
			sweep.SectionPHY, sweep.SectionFirmware, sweep.SectionShape, sweep.SectionRoutes, sweep.SectionPartitions, sweep.SectionChassis,
		},
	}

	// Clearing asks which cables have counters to clear, and Rechecking which have errors to watch.
	Clearing   = Policy{runs: allBut(), grade: asFound}
	Rechecking = Policy{runs: allBut(), grade: asFound, sections: []sweep.Section{sweep.SectionPHY}}

	// Qualifying asks whether hosts are fit for a job. Critical is what makes a scheduler
	// drain a node, so only a host's own fault is critical.
	Qualifying = Policy{
		runs:  allBut(CheckChronic, CheckDuplicateLID, CheckSM, CheckCongestion),
		grade: forJob, asksAboutHosts: true,
		sections: []sweep.Section{sweep.SectionPHY, sweep.SectionFirmware, sweep.SectionRoutes, sweep.SectionPartitions},
	}

	// FindingSlowness asks what holds some hosts back.
	FindingSlowness = Policy{
		runs:  allBut(CheckChronic, CheckSM, CheckPartition, CheckChassis, CheckFirmware),
		grade: asFound, asksAboutSpeed: true, reportsUnconfirmed: true,
		sections: []sweep.Section{sweep.SectionPHY, sweep.SectionShape, sweep.SectionRoutes},
	}

	// judgingCabling asks what a topology file can tell. It has no counters, and does not name the subnet manager.
	judgingCabling = Policy{
		runs:  only(CheckPlan, CheckMissing, CheckMiswired, CheckShape, CheckState, CheckWidth, CheckSpeed, CheckUnreachable, CheckDuplicateGUID, CheckDuplicateLID),
		grade: asFound, sections: Sweeping.sections,
	}

	// TakingInventory asks about firmware and modules, and whether all were seen.
	TakingInventory = Policy{runs: only(CheckFirmware, CheckModule, CheckUnread, CheckUnreachable, CheckDuplicateGUID), grade: asFound}
)

// PolicyOf returns the policy of the job that s was taken for.
func PolicyOf(s *sweep.Snapshot) Policy {
	switch {
	case s.Qualifying:
		return Qualifying
	case s.Slow:
		return FindingSlowness
	case s.Origin == sweep.FromTopology:
		return judgingCabling
	}
	return Sweeping
}

// An Extent says how much of the fabric a run is about. More compares greater.
type Extent uint8

// The extents.
const (
	OwnHost Extent = iota
	Targets
	TargetsAndPaths
	WholeFabric
)

func extentOf(s *sweep.Snapshot) Extent {
	switch {
	case s.Scope == sweep.WholeFabric:
		return WholeFabric
	case s.Scope == sweep.LocalHost:
		return OwnHost
	case s.Paths:
		return TargetsAndPaths
	}
	return Targets
}

// Sections returns those that the job covers by default, in a run of some extent.
func (policy Policy) Sections(extent Extent, t *Thresholds) []sweep.Section {
	return lists.Filter(policy.sections, func(section sweep.Section) bool {
		switch section {
		case sweep.SectionShape:
			return extent == WholeFabric || policy.asksAboutSpeed
		case sweep.SectionRoutes:
			return extent >= TargetsAndPaths
		case sweep.SectionPartitions: // A host by itself has nobody to be compared with.
			return extent > OwnHost || t.NamesPartitions()
		case sweep.SectionFirmware: // Only a rule makes a version a host's fault.
			return !policy.asksAboutHosts || t.NamesFirmware()
		}
		return true
	})
}

func only(names ...CheckName) func(CheckName) bool {
	return func(name CheckName) bool { return slices.Contains(names, name) }
}

func allBut(names ...CheckName) func(CheckName) bool {
	return func(name CheckName) bool { return !slices.Contains(names, name) }
}

func asFound(_ *Pass, d draft) Severity { return d.Severity }

func forJob(pass *Pass, d draft) Severity {
	// A cable between switches is read only if it lies between the hosts, or is itself a target.
	own := d.blamesHost() || d.blame == blameOwnLink && !pass.Paths
	switch {
	case d.impact == harmless:
		return Info
	case d.blame == blameShared:
		return Unknown
	case d.Severity == Critical && (!own || d.impact == mayBeOver):
		return Warning
	case own && d.impact == disables:
		return Critical
	}
	return d.Severity
}

// apply gives d its final severity and its hosts. Nothing else puts a host on a hostlist.
func (policy Policy) apply(pass *Pass, d *draft) {
	d.Severity = policy.grade(pass, *d)
	if d.Silenced != "" && !policy.asksAboutSpeed {
		d.Severity = Info
	}
	// Not knowing is no reason to drain.
	if !d.blamesHost() || d.Silenced != "" || d.Severity == Info || d.Severity == Unknown || d.impact == mayBeOver && policy.asksAboutHosts {
		return
	}
	names := []string{d.hostName}
	for _, n := range d.suspects {
		if n.IsHost() {
			names = append(names, pass.hostName(n))
		}
	}
	for _, name := range names {
		if name, _, _ = strings.Cut(name, "."); discover.IsHostname(name) { // Schedulers leave out the domain.
			d.Hosts = append(d.Hosts, cmp.Or(hostsAsTyped.of(pass)[strings.ToLower(name)], name))
		}
	}
	slices.Sort(d.Hosts)
	d.Hosts = slices.Compact(d.Hosts)
}

// hostsAsTyped has the targets' spelling of each host name, by its lower case. Targets
// match in any letter case, but a scheduler knows a host by only one.
var hostsAsTyped = shared(func(pass *Pass) map[string]string {
	typed := map[string]string{}
	for _, text := range pass.Targets {
		terms, _ := pass.names().Find(text) // It was found valid when the snapshot was taken.
		for _, term := range terms {
			name, _, _ := strings.Cut(target.HostOf(term.Text), ".")
			typed[strings.ToLower(name)] = name
		}
	}
	return typed
})
