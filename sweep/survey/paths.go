package survey

import (
	"errors"
	"fmt"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/fabric/route"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

var errPathsNeedHosts = errors.New("--paths adds the cables between hosts, so give the hosts as targets")

// pathsOf says how much of the paths between its hosts a selection covers.
type pathsOf struct {
	hosts      bool // some targets are hosts
	wanted     bool
	uplinks    int  // the links between switches that were added
	unexamined bool // the hosts' traffic may cross cables that are not selected
}

// followPaths adds the cables between the selected hosts if they are wanted, and
// else finds out whether any are left out.
func (s *selection) followPaths(f *discover.Fabric, wanted bool) {
	var hosts []*discover.Port
	switches := false
	for p := range f.Ports() {
		switch {
		case !s.has(p):
		case p.Node.IsHost():
			hosts = append(hosts, p)
		case p.Node.Type == smp.Switch:
			switches = true
		}
	}
	s.paths = pathsOf{hosts: len(hosts) > 0, wanted: wanted}
	if !wanted && !switches {
		s.paths.unexamined = s.paths.hosts
		return
	}
	for p := range route.Between(f, hosts) {
		// A host's own cable is selected, or sought, by the host's end.
		if p.Node.Type != smp.Switch || p.Peer != nil && p.Peer.Node.Type != smp.Switch {
			continue
		}
		if !wanted {
			s.paths.unexamined = s.paths.unexamined || !s.has(p) && (p.Peer == nil || !s.has(p.Peer))
			continue
		}
		s.ports[p.ID()] = true
		if p.Peer != nil && p.ID().Compare(p.Peer.ID()) < 0 {
			s.paths.uplinks++
		}
	}
}

// describe says in a run's report how far its hosts' paths were examined.
func (p pathsOf) describe(run *sweep.Run) {
	run.Paths, run.NoUplinks = p.wanted, p.unexamined
	switch {
	case p.unexamined:
		run.Notes = append(run.Notes, "Uplinks were not examined; --paths adds every cable between these hosts.")
	case !p.wanted || !p.hosts:
	case p.uplinks == 0:
		run.Notes = append(run.Notes, "No shortest path between these hosts crosses an uplink.")
	default:
		run.Notes = append(run.Notes, fmt.Sprintf("Links between switches on the shortest paths between these hosts: %d.", p.uplinks))
	}
}
