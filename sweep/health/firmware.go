package health

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// A board is what nodes must have in common to run the same firmware.
type board struct {
	device smp.Device
	psid   string
}

func (b board) String() string { return fmt.Sprintf("%v with PSID %s", b.device, b.psid) }

var updateFirmware = advice{"It was replaced, or missed an update.", "Update its firmware, then check with:", "show"}

// checkFirmware holds each node to the version that the thresholds name for it
// or, failing that, to the others of its model and PSID.
func (j *judge) checkFirmware() {
	wanted := j.wantedFirmware()
	groups := map[board]map[mlx.Version][]*discover.Node{}
	unread := map[sweep.Reason][]*discover.Node{}
	answered := false
	for _, n := range j.Fabric.Nodes {
		entry, asked := j.Inventory[n.GUID]
		if reason := entry.Outcome().Unread(); reason != "" {
			unread[reason] = append(unread[reason], n)
		}
		if !asked || entry.Unread != "" {
			continue
		}
		answered = true
		j.checked(aspect{check: CheckUnread, section: sweep.SectionFirmware}, discover.PortID{Node: n.GUID})
		version := entry.Firmware.Version
		if want := wanted[n]; want.given {
			j.checkWantedFirmware(n, version, want)
			continue
		}
		b := board{n.Device, entry.Firmware.PSID}
		if groups[b] == nil {
			groups[b] = map[mlx.Version][]*discover.Node{}
		}
		groups[b][version] = append(groups[b][version], n)
	}
	for _, b := range slices.SortedFunc(maps.Keys(groups), func(a, b board) int { return cmp.Compare(a.String(), b.String()) }) {
		j.compareFirmware(b, groups[b], len(unread) == 0)
	}
	if !answered && unread[sweep.Silent] != nil {
		// The whole class is shut off, which is a way of refusing.
		j.note("Firmware is not available: no node answers the vendor's queries.")
		delete(unread, sweep.Silent)
	}
	j.reportUnreadFirmware(unread)
}

// wantedFirmware returns what the overrides say. Unlike their limits, it holds
// for the nodes that they match, and not for the far ends of their cables.
func (j *judge) wantedFirmware() map[*discover.Node]setting[mlx.Version] {
	wanted := map[*discover.Node]setting[mlx.Version]{}
	for _, o := range j.thresholds.overrides {
		if o.firmware.given {
			for _, m := range matches(j.ctx, j.names(), o.match) {
				wanted[m.Node] = o.firmware
			}
		}
	}
	return wanted
}

func (j *judge) checkWantedFirmware(n *discover.Node, version mlx.Version, want setting[mlx.Version]) {
	if !j.firmwareInScope(n) {
		return
	}
	j.checked(aspect{check: CheckFirmware}, discover.PortID{Node: n.GUID})
	if want.on && version != want.value {
		j.reportFirmware(n, version, fmt.Sprintf("it should run %v", want.value))
	}
}

// firmwareInScope reports whether the run is about n. An inventory reads no
// port, and asks only the nodes that it is about.
func (j *judge) firmwareInScope(n *discover.Node) bool { return len(j.Readings) == 0 || j.inScope(n) }

// compareFirmware singles out the nodes that differ from a majority. Where there
// is none, the split is one finding, and no node is to blame for it.
func (j *judge) compareFirmware(b board, versions map[mlx.Version][]*discover.Node, allRead bool) {
	byCount := slices.SortedFunc(maps.Keys(versions), func(a, b mlx.Version) int {
		return cmp.Or(cmp.Compare(len(versions[b]), len(versions[a])), cmp.Compare(a.String(), b.String()))
	})
	var all []*discover.Node
	var shares []string
	for _, version := range byCount {
		all = append(all, versions[version]...)
		shares = append(shares, fmt.Sprintf("%d on %v", len(versions[version]), version))
	}
	if allRead && j.Scope == sweep.WholeFabric && j.Fabric.Complete() {
		j.checkedHost(aspect{check: CheckFirmware}, b.String())
	}
	usual := byCount[0]
	if 2*len(versions[usual]) <= len(all) {
		if slices.ContainsFunc(all, j.firmwareInScope) {
			j.add(Finding{
				Severity: Warning, Check: CheckFirmware, At: End{Name: b.String()},
				Message: fmt.Sprintf("%v is split between firmware versions: %s", b, words.List(shares)),
			}, advice{cause: "An update has reached only some of them.", action: "Finish it. ibsweep inventory --all lists each node, and firmware: in an override names the version that is wanted."})
		}
		return
	}
	for _, n := range all {
		if !j.firmwareInScope(n) {
			continue
		}
		j.checked(aspect{check: CheckFirmware}, discover.PortID{Node: n.GUID})
		if version := j.Inventory[n.GUID].Firmware.Version; version != usual {
			j.reportFirmware(n, version, fmt.Sprintf("%d of %d %v run %v", len(versions[usual]), len(all), b, usual))
		}
	}
}

func (j *judge) reportFirmware(n *discover.Node, version mlx.Version, but string) {
	j.add(Finding{
		Severity: Warning, Check: CheckFirmware, At: nodeEnd(n), Hosts: hostNames(n),
		Message: fmt.Sprintf("%s runs firmware %v, but %s", n.DisplayName(), version, but),
	}, updateFirmware)
}

func (j *judge) reportUnreadFirmware(unread map[sweep.Reason][]*discover.Node) {
	j.checkedWhole(aspect{check: CheckUnread, section: sweep.SectionFirmware})
	for reason, nodes := range unread {
		var ends []End
		for _, n := range nodes {
			ends = append(ends, nodeEnd(n))
		}
		f := Finding{
			Severity: Unknown, Check: CheckUnread, Section: sweep.SectionFirmware,
			Message: fmt.Sprintf("the firmware of %s was not read (%s)", words.List(ends), reason),
		}
		if len(ends) == 1 {
			f.At = ends[0]
		}
		j.add(f, cmp.Or(unreadText[reason].advice, cutShort))
	}
}
