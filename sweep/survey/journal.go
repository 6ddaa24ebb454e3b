package survey

import (
	"maps"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/state"
)

// Journal returns the records of clears in a state directory, oldest first. It
// needs no fabric: targets are looked up among the nodes that the journal names.
func (s *Surveyor) Journal(dir string, targets ...string) ([]state.Entry, error) {
	path, err := s.host.JournalDir(dir)
	if err != nil {
		return nil, err
	}
	entries, damaged, err := state.History(path)
	if err != nil {
		return nil, err
	}
	for _, err := range damaged {
		s.warn(err)
	}
	named := namedNodes(entries)
	s.opts.Names.Apply(named)
	chosen, err := Selection{Targets: targets}.find(named, nil)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(entries, func(e state.Entry) bool {
		return chosen.ports != nil && !chosen.ports[e.At.ID()] && !chosen.ports[e.Peer.ID()]
	}), nil
}

func namedNodes(entries []state.Entry) *discover.Fabric {
	nodes := map[mad.GUID]*discover.Node{}
	for _, e := range entries {
		for _, end := range []health.End{e.At, e.Peer} {
			if end.GUID == 0 {
				continue
			}
			if nodes[end.GUID] == nil {
				nodes[end.GUID] = &discover.Node{GUID: end.GUID, Type: smp.CA}
			}
			nodes[end.GUID].Description = end.Name // its latest
			nodes[end.GUID].AddPort(end.Port)
		}
	}
	return discover.NewFabric(slices.Collect(maps.Values(nodes)))
}
