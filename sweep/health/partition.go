package health

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// CheckPartition is the check of P_Keys, and of the packets that were dropped for a wrong key.
const CheckPartition CheckName = "partition"

var partitionCheck = Check{
	Name: CheckPartition, Harm: harmOutage, Doc: "A host's P_Keys differ from its switch port's, its other rails' or a rule's; hosts cannot talk; or packets had a wrong key",
	Run: checkPartitions, Recheck: recheckPartition,
}

// A port may have a finding of each of these kinds.
const (
	metricSwitchKeys Metric = "switch_pkeys"
	metricRailKeys   Metric = "rail_pkeys"
	metricRuleKeys   Metric = "required_pkeys"
	metricJobKeys    Metric = "common_pkeys"
)

// enoughToCompare is the fewest hosts among which one can stand out.
const enoughToCompare = 3

const fullDefault smp.PKey = 0xffff

func misconfigured(reason Reason, cause string) advice {
	return advice{reason, Configure, PartManager, cause, "Correct the subnet manager's partitions, and have it sweep. Then check with:", "show"}
}

var (
	switchKeysDiffer = misconfigured("pkeys-differ",
		"The keys do not fit the switch's table, or the subnet manager does not enforce partitions. If it does, the switch drops packets of those that it lacks.")
	railKeysDiffer = misconfigured("rails-differ", "The partitions list only some of the host's port GUIDs, as after an adapter was replaced.")
	notInPartition = misconfigured("not-in-partition", "The partitions do not list its port GUID, as after an adapter was replaced.")
	noPartition    = advice{"no-partition", Configure, PartManager,
		"The subnet manager has lost its partitions, or the rule in the thresholds names the wrong one.", "Compare the two, and correct one.", ""}
	separateHosts = advice{"separate-partitions", Configure, PartManager,
		"They are in different partitions, or only limited members of the same.", "Choose hosts of one partition, or correct the subnet manager's partitions.", ""}
)

// A member is a host's port with its partitions.
type member struct {
	*discover.Port
	keys smp.PKeys
}

// membersOf returns the hosts' ports that the run is about and whose keys were read, by host. Planes count once.
func membersOf(pass *Pass) [][]member {
	var members []member
	for p := range pass.readings() {
		if keys, ok := pass.PKeys(p); ok && p.Node.IsHost() && railOf(p)[0] == p {
			members = append(members, member{p, keys})
		}
	}
	return lists.GroupBy(members, func(m member) discover.DeviceID { return pass.whole.deviceID(m.Node) })
}

func checkPartitions(whole *Pass) {
	checkViolations(whole)
	if !whole.Has(sweep.SectionPartitions) {
		return
	}
	for _, pass := range subnets.of(whole) {
		hosts := membersOf(pass)
		if whole.thresholds.NamesPartitions() {
			checkPartitionRules(pass, hosts)
		}
		for _, rails := range hosts {
			checkHostKeys(pass, rails)
		}
		if pass.asked != nil && pass.sawSubnet() {
			checkHostsTalk(pass, hosts)
		}
	}
}

func (d draft) about(metric Metric) draft {
	d.Metric = metric
	return d
}

func checkHostKeys(pass *Pass, rails []member) {
	for _, m := range rails {
		if theirs, ok := pass.PKeys(m.Peer); ok && m.Peer.Node.Type == smp.Switch && !slices.Equal(m.keys, theirs) {
			pass.report(onCable(m.Port, Warning, switchKeysDiffer).about(metricSwitchKeys).
				sayingOfBothEnds("%v has the P_Keys %v, but %v at the other end has %v", EndOf(m.Port), m.keys, EndOf(m.Peer), theirs))
		}
	}
	if len(rails) < 2 || !pass.sawSubnet() { // A host's own cables may lead to several subnets.
		return
	}
	// A subnet manager makes its own port a full member, and a rule says what a rail is meant to have.
	rails = lists.Filter(rails, func(m member) bool {
		return !m.Capabilities.Has(smp.CapIsSM) && !pass.limits.Rules(m.Port).Partitions.Given
	})
	groups := lists.GroupBy(rails, func(m member) string { return m.keys.String() })
	if len(groups) < 2 {
		return
	}
	usual := slices.MaxFunc(groups, func(a, b []member) int {
		return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(len(a[0].keys), len(b[0].keys)))
	})[0]
	for _, m := range rails {
		if !slices.Equal(m.keys, usual.keys) {
			pass.report(onCable(m.Port, Warning, railKeysDiffer).about(metricRailKeys).
				that("has the P_Keys %v, but %v of the same host has %v", m.keys, EndOf(usual.Port), usual.keys))
		}
	}
}

// checkPartitionRules blames a host for lacking a partition, unless most that should have it on that subnet lack it.
func checkPartitionRules(pass *Pass, hosts [][]member) {
	wanting, without := map[smp.PKey]int{}, map[smp.PKey]int{}
	for _, rails := range hosts {
		lacks := map[smp.PKey]bool{}
		for _, m := range rails {
			for _, k := range pass.limits.Rules(m.Port).Partitions.Value {
				lacks[k] = lacks[k] || !m.keys.Has(k)
			}
		}
		for k, isLacking := range lacks {
			if wanting[k]++; isLacking {
				without[k]++
			}
		}
	}
	lost := lists.Filter(slices.Sorted(maps.Keys(without)), func(k smp.PKey) bool { return without[k] >= enoughToCompare && 2*without[k] > wanting[k] })
	if lost != nil {
		d := onFabric(Critical, noPartition).about(metricRuleKeys).
			saying("%d of the %d hosts that should have the P_Key %v lack it", without[lost[0]], wanting[lost[0]], smp.PKeys(lost))
		d.blame = blameShared
		pass.report(d)
	}
	for _, m := range slices.Concat(hosts...) {
		lacking := lists.Filter(pass.limits.Rules(m.Port).Partitions.Value, func(k smp.PKey) bool { return !m.keys.Has(k) && !slices.Contains(lost, k) })
		if lacking != nil {
			pass.report(onCable(m.Port, Critical, notInPartition).about(metricRuleKeys).blamingHosts(m.Node).
				that("lacks the P_Key %v, which it should have; it has %v", smp.PKeys(lacking), m.keys))
		}
	}
}

// checkHostsTalk asks whether the hosts of a job can all talk on one subnet, by any of their rails.
func checkHostsTalk(pass *Pass, hosts [][]member) {
	joined := lists.Map(hosts, func(rails []member) member {
		manager := max(slices.IndexFunc(rails, func(m member) bool { return m.Capabilities.Has(smp.CapIsSM) }), 0)
		return member{rails[manager].Port, smp.PKeysOf(slices.Concat(lists.Map(rails, func(m member) smp.PKeys { return m.keys })...))}
	})
	// A subnet manager makes its own port a full member of the default partition. Where no other
	// port is one, that reaches every host, and says nothing of the partition that the job will use.
	inDefault := func(m member) bool { return slices.Contains(m.keys, fullDefault) }
	if !slices.ContainsFunc(joined, func(m member) bool { return inDefault(m) && !m.Capabilities.Has(smp.CapIsSM) }) {
		joined = slices.DeleteFunc(joined, inDefault)
	}
	// Hosts that are all limited members talk only to servers, as on a storage subnet.
	if !slices.ContainsFunc(joined, func(m member) bool { return slices.ContainsFunc(m.keys, smp.PKey.Full) }) {
		return
	}
	groups := lists.GroupBy(joined, func(m member) string { return m.keys.String() })
	a, b, apart := firstApart(groups)
	if !apart {
		return
	}
	for _, m := range []member{a, b} {
		others := lists.Filter(groups, func(group []member) bool { return len(group) > 1 || group[0].Port != m.Port })
		_, _, othersApart := firstApart(others)
		if len(joined) >= enoughToCompare && !othersApart && !slices.ContainsFunc(others, func(group []member) bool { return m.keys.TalksTo(group[0].keys) }) {
			pass.report(onCable(m.Port, Critical, notInPartition).about(metricJobKeys).blamingHosts(m.Node).
				that("can talk to none of the other %d hosts: it has the P_Keys %v, and %s has %v", len(joined)-1, m.keys, others[0][0].Node.DisplayName(), others[0][0].keys))
			return
		}
	}
	d := onFabric(Unknown, separateHosts).about(metricJobKeys).saying("these hosts cannot all talk to each other: %s has the P_Keys %v, and %s has %v",
		a.Node.DisplayName(), a.keys, b.Node.DisplayName(), b.keys)
	d.blame = blameShared
	pass.report(d)
}

// firstApart returns two hosts that cannot talk. The hosts of a group have the same keys.
func firstApart(groups [][]member) (a, b member, found bool) {
	for i, group := range groups {
		for _, other := range groups[i:] {
			if a, b = group[0], other[len(other)-1]; a.Port != b.Port && !a.keys.TalksTo(b.keys) {
				return a, b, true
			}
		}
	}
	return a, b, false
}

// A violation is one of PortInfo's counts of packets with a wrong key.
type violation struct {
	name   string
	metric Metric
	of     func(smp.Violations) uint16
	rising Severity
	advice
}

var violations = []violation{
	{"P_Key", "pkey_violations", func(v smp.Violations) uint16 { return v.PKey }, Warning, wrongPartition},
	{"Q_Key", "qkey_violations", func(v smp.Violations) uint16 { return v.QKey }, Warning, advice{"queue-key", Inspect, PartHost,
		"Datagrams had a Q_Key that their queue does not accept.", "Compare the Q_Keys of the programs, or of IPoIB, on this host and its peers.", ""}},
	// Discovery itself has to try M_Keys where it does not know a node.
	{"M_Key", "mkey_violations", func(v smp.Violations) uint16 { return v.MKey }, Info, advice{"management-key", Inspect, PartManager,
		"A tool or a subnet manager sends management packets with the wrong M_Key.", "Find the sender in the subnet manager's log, as trap 256.", ""}},
}

// checkViolations judges rises. A total of unknown age says nothing, unless it is stuck and so hides them.
func checkViolations(pass *Pass) {
	for p := range pass.readings() {
		if p.Violations == (smp.Violations{}) {
			continue
		}
		increase, since, _ := pass.NewViolations(p)
		for _, v := range violations {
			d := onCable(p, Warning, v.advice).about(v.metric)
			switch total, rise := v.of(p.Violations), v.of(increase); {
			case total == math.MaxUint16:
				d = d.that("has its count of %s violations stuck at %d, so new ones do not show", v.name, total)
				d.Wording.Detail = "Restarting the device resets the count."
			case rise > 0:
				d = d.that("has dropped %s for a wrong %s since %s", words.Count(int(rise), "packet", "packets"), v.name, since.UTC().Format("2006-01-02 15:04 MST"))
				d.Severity, d.Increase, d.Interval = v.rising, new(uint64(rise)), pass.Time.Sub(since)
			default:
				continue
			}
			d.Value = new(uint64(v.of(p.Violations)))
			pass.report(d)
		}
	}
}

func recheckPartition(pass *Pass, o Open) Answer {
	f := o.Finding
	p, _ := pass.read(f.At)
	_, read := pass.PKeys(p)
	switch f.Metric {
	case metricJobKeys: // It was a question about one job's hosts.
		return goneIf(f.At.GUID == 0 || read && pass.asked != nil && len(pass.asked.list) >= enoughToCompare)
	case metricRuleKeys:
		return goneIf(read || f.At.GUID == 0 && pass.sawEverything() && pass.Has(sweep.SectionPartitions))
	case metricRailKeys:
		return goneIf(read && pass.Scope == sweep.WholeFabric)
	case metricSwitchKeys:
		_, theirs := pass.PKeys(pass.Fabric.Port(f.Peer.ID()))
		return goneIf(read && theirs)
	}
	if p == nil {
		return CannotTell
	}
	_, _, compared := pass.NewViolations(p)
	return goneIf(compared || p.VLs != 0 && p.Violations == smp.Violations{})
}
