package survey

import (
	"slices"

	"github.com/ibsweep/ibsweep/sweep/state"
)

// Journal returns the records of clears in a state directory, oldest first. It
// needs no fabric: targets are looked up among the nodes that the journal names.
func (s *Surveyor) Journal(dir string, targets ...string) ([]state.Entry, error) {
	path, err := s.host.JournalDir(dir)
	if err != nil {
		return nil, err
	}
	entries, damaged, err := state.ReadJournal(path)
	if err != nil {
		return nil, err
	}
	for _, err := range damaged {
		s.warn(err)
	}
	named, err := state.Named(entries)
	if err != nil {
		return nil, err
	}
	s.opts.Names.Apply(named)
	chosen, err := Selection{Targets: targets}.find(named, nil)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(entries, func(e state.Entry) bool {
		return chosen.ports != nil && !chosen.ports[e.At.ID()] && !chosen.ports[e.Peer.ID()]
	}), nil
}
