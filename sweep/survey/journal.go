package survey

import (
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/ibsweep/ibsweep/internal/access"
	"github.com/ibsweep/ibsweep/sweep/history"
	"github.com/ibsweep/ibsweep/sweep/internal/store"
	"github.com/ibsweep/ibsweep/sweep/recheck"
)

// Journal returns the records of clears in a state directory, oldest first. It
// needs no fabric: targets are looked up among the nodes that the journal names.
func (s *Surveyor) Journal(dir string, targets ...string) ([]history.Entry, error) {
	path, err := s.host.JournalDir(dir)
	if err != nil {
		return nil, err
	}
	entries, damaged, err := store.ReadJournal(path)
	if err != nil {
		return nil, err
	}
	for _, err := range damaged {
		s.warn(err)
	}
	named, err := store.Named(entries)
	if err != nil {
		return nil, err
	}
	s.opts.Names.Apply(named)
	chosen, err := Selection{Targets: targets}.find(named, nil)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(entries, func(e history.Entry) bool {
		return chosen.ports != nil && !chosen.ports[e.At.ID()] && !chosen.ports[e.Peer.ID()]
	}), nil
}

// A ToolJournal records the clears of a compatible tool. It reports no failure,
// since exporters take any unknown line on standard error for a failed scrape.
type ToolJournal struct{ dir, tool string }

// ToolJournal returns the journal for a tool in dir, or in the default directory.
func (s *Surveyor) ToolJournal(dir, tool string) (ToolJournal, error) {
	path, err := s.host.JournalDir(dir)
	return ToolJournal{path, tool}, err
}

// Writable creates the directory, and reports whether records can be kept in it.
func (j ToolJournal) Writable() bool {
	return os.MkdirAll(j.dir, 0o755) == nil && unix.Access(j.dir, unix.W_OK) == nil
}

// Record writes down what the tool is about to erase.
func (j ToolJournal) Record(records []recheck.Record) {
	_ = store.RecordClears(j.dir, access.Operator(), j.tool, records)
}

// Confirm carries what the tool has erased into the baselines.
func (j ToolJournal) Confirm(records []recheck.Record) { _ = store.ConfirmClears(j.dir, records) }
