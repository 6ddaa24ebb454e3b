package page

import (
	"fmt"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/fabric/plan"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/sweep"
)

// A tag is something other than its name by which a port is found, or with port 0 a node.
type tag struct {
	port mad.PortNum
	text string // its kind and its value, as in "rack N1", or a GUID
}

func tagsOf(n *mapNode, s *sweep.Snapshot, places *plan.Places) (tags []tag) {
	add := func(port mad.PortNum, kind, value string) {
		if value != "" {
			tags = append(tags, tag{port, strings.TrimSpace(kind + " " + value)})
		}
	}
	rack := places.Of(n.Node, discover.PortID{Node: n.GUID}).Rack
	add(0, "rack", rack)
	for _, p := range n.Ports {
		if p.Number == 0 || !n.isSwitch() { // A switch has its addresses in port 0.
			owner := p.Number
			if len(n.Ports) == 1 {
				owner = 0
			}
			if p.GUID != n.GUID {
				add(owner, "", known(p.GUID))
			}
			for lid := p.LID; !n.absent && p.Owns(lid); lid++ {
				add(owner, "lid", fmt.Sprintf("%d", lid))
			}
		}
		if own := places.Of(n.Node, p.ID()).Rack; own != rack {
			add(p.Number, "rack", own)
		}
		add(p.Number, "cable", places.Label(p.ID()))
		if r := s.Reading(p); r != nil && r.PHY != nil && r.PHY.Module != nil {
			add(p.Number, "serial", r.PHY.Module.Serial)
		}
	}
	return tags
}
