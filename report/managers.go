package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

type managerJSON struct {
	health.End
	LID      mad.LID      `json:"lid"`
	State    string       `json:"state"`
	Priority *uint8       `json:"priority,omitempty"`
	Unread   sweep.Reason `json:"unread,omitempty"`
	Subnet   string       `json:"subnet,omitempty"`
}

func (r Report) managersJSON() (managers []managerJSON) {
	for _, subnet := range r.eachSubnet() {
		for _, m := range inOrderOfSuccession(subnet.Managers) {
			out := managerJSON{End: health.EndOf(subnet.Fabric.Port(m.PortID)), LID: m.LID, State: "unknown", Unread: m.Unread}
			if m.Unread == "" {
				out.State, out.Priority = m.State.String(), &m.Priority
			}
			if r.Snapshot.Subnets != nil {
				out.Subnet = subnet.Source
			}
			managers = append(managers, out)
		}
	}
	return managers
}

func (r Report) eachSubnet() []*sweep.Snapshot {
	if r.Snapshot.Subnets == nil {
		return []*sweep.Snapshot{r.Snapshot}
	}
	return r.Snapshot.Subnets
}

// inOrderOfSuccession puts the master first, and then those that would take over first.
func inOrderOfSuccession(managers []sweep.Manager) []sweep.Manager {
	return slices.SortedStableFunc(slices.Values(managers), func(a, b sweep.Manager) int {
		return cmp.Or(cmp.Compare(b.State, a.State), cmp.Compare(b.Priority, a.Priority))
	})
}

// managerLines gives a line for each subnet that has a subnet manager.
func (r Report) managerLines() (lines []string) {
	const most = 4
	for _, subnet := range r.eachSubnet() {
		var parts []string
		for _, m := range inOrderOfSuccession(subnet.Managers) {
			role := m.State.String()
			if m.Unread != "" {
				role = "state unknown"
			}
			parts = append(parts, fmt.Sprintf("%s (%s)", smp.Printable(m.Name), role))
		}
		switch {
		case len(parts) == 0:
			continue
		case len(parts) == 1 && subnet.Managers[0].IsMaster() && subnet.Fabric.Complete():
			parts = append(parts, "no standby")
		case len(parts) > most:
			parts = append(parts[:most], fmt.Sprintf("%d more", len(parts)-most))
		}
		where := ""
		if r.Snapshot.Subnets != nil {
			where = " on " + subnet.Source
		}
		lines = append(lines, fmt.Sprintf("Subnet managers%s: %s", where, strings.Join(parts, ", ")))
	}
	return lines
}
