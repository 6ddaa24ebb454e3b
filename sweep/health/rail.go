package health

import (
	"fmt"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/sweep"
)

// checkDeadRails makes one warning of a host that lacks some remembered rails
// while others are up. That a whole host is gone is only Info, since it may be off.
func (j *judge) checkDeadRails() {
	if j.Prior.Cabling == nil || j.Prior.Required || j.Scope == sweep.LocalHost {
		return
	}
	mentioned := func(f Finding) bool { return f.Check == CheckMissing && f.Severity == Info && f.Silenced == "" }
	missed := map[mad.GUID]bool{}
	for _, f := range j.Findings {
		if mentioned(f) {
			missed[f.At.GUID] = true
		}
	}
	if len(missed) == 0 {
		return
	}
	told := map[discover.PortID]bool{}
	var warnings []Finding
	for _, d := range j.devices() {
		dead := slices.DeleteFunc(slices.Clone(d.links), func(p *discover.Port) bool {
			return !d.isHost() || !missed[p.Node.GUID] || !j.seenDown(p) || j.silenced[p.ID()] != "" || j.hasOtherPlanes(p)
		})
		if len(dead) == 0 || !slices.ContainsFunc(d.links, func(p *discover.Port) bool { return !j.seenDown(p) }) {
			continue
		}
		var places []string
		for _, p := range dead {
			told[p.ID()] = true
			places = append(places, fmt.Sprintf("%v to %v", p, p.Peer))
		}
		f := about(dead[0], Warning, CheckMissing, "%s has %d of %d links up: none from %s", d.name, len(d.links)-len(dead), len(d.links), words.List(places))
		warnings = append(warnings, f)
	}
	j.Findings = slices.DeleteFunc(j.Findings, func(f Finding) bool { return mentioned(f) && (told[f.At.ID()] || told[f.Peer.ID()]) })
	for _, f := range warnings {
		j.add(f, advice{
			cause:  "The host is running, so the cable is out or dead, or the adapter has failed.",
			action: "Reseat the cable, and look for the adapter in the host's dmesg. If the rail is meant to go, sweep the host with --accept-cabling.",
		})
	}
}

// hasOtherPlanes reports whether remembered port p is one plane of a rail that is still up, and so only narrow.
func (j *judge) hasOtherPlanes(p *discover.Port) bool {
	return slices.ContainsFunc(p.Planes(), func(plane *discover.Port) bool {
		now := j.Fabric.Port(plane.ID())
		return now != nil && now.Cabled()
	})
}
