package health

import (
	"cmp"
	"fmt"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// checkFirmware reports each node that differs from the majority of those with
// its model and PSID. Where there is no majority, none is singled out.
func (j *judge) checkFirmware() {
	type board struct {
		device smp.Device
		psid   string
	}
	groups := map[board]map[mlx.Version][]*discover.Node{}
	unread := map[sweep.Reason][]*discover.Node{}
	for _, n := range j.Fabric.Nodes {
		entry, asked := j.Inventory[n.GUID]
		if !asked {
			continue
		}
		if entry.Unread != "" {
			unread[entry.Unread] = append(unread[entry.Unread], n)
			continue
		}
		b := board{n.Device, entry.Firmware.PSID}
		if groups[b] == nil {
			groups[b] = map[mlx.Version][]*discover.Node{}
		}
		groups[b][entry.Firmware.Version] = append(groups[b][entry.Firmware.Version], n)
	}
	for b, versions := range groups {
		size := 0
		for _, nodes := range versions {
			size += len(nodes)
		}
		for usual, majority := range versions {
			if 2*len(majority) > size {
				j.reportFirmware(versions, usual, fmt.Sprintf("%d of %d %v with PSID %s", len(majority), size, b.device, b.psid))
			}
		}
	}
	delete(unread, sweep.OtherVendor)
	delete(unread, sweep.Refused)
	if len(groups) == 0 && unread[sweep.Silent] != nil {
		// The whole class is shut off, which is a way of refusing.
		j.note("Firmware is not available: no node answers the vendor's queries.")
		delete(unread, sweep.Silent)
	}
	for reason, nodes := range unread {
		var ends []End
		for _, n := range nodes {
			ends = append(ends, nodeEnd(n))
		}
		f := Finding{Severity: Unknown, Check: CheckUnread, Message: fmt.Sprintf("the firmware of %s was not read (%s)", list(ends), reason)}
		if len(ends) == 1 {
			f.At = ends[0]
		}
		j.add(f, cmp.Or(unreadText[reason].advice, cutShort))
	}
}

func (j *judge) reportFirmware(versions map[mlx.Version][]*discover.Node, usual mlx.Version, majority string) {
	for version, nodes := range versions {
		for _, n := range nodes {
			if version != usual && j.inScope(n) {
				j.add(Finding{
					Severity: Warning, Check: CheckFirmware, At: nodeEnd(n), Hosts: hostNames(n),
					Message: fmt.Sprintf("%s runs firmware %v, but %s run %v", n.Name(), version, majority, usual),
				}, advice{"It was replaced, or missed an update.", "Bring it to the same firmware, then check with:", "show"})
			}
		}
	}
}
