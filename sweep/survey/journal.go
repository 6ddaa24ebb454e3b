package survey

import (
	"fmt"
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

// A ToolJournal records the clears of a compatible tool.
type ToolJournal struct {
	dir, tool string
	noDir     error // matters only to a run that clears
}

// ToolJournal returns the journal for a tool in dir, or in the default directory.
func (s *Surveyor) ToolJournal(dir, tool string) ToolJournal {
	path, err := s.host.JournalDir(dir)
	return ToolJournal{path, tool, err}
}

// Prepare creates the directory, or returns why records cannot be kept in it.
func (j ToolJournal) Prepare() error {
	if j.noDir != nil {
		return j.noDir
	}
	if err := os.MkdirAll(j.dir, 0o755); err != nil {
		return err
	}
	if err := unix.Access(j.dir, unix.W_OK); err != nil {
		return fmt.Errorf("cannot write to %s: %w", j.dir, err)
	}
	return nil
}

// Record writes down what the tool is about to erase.
func (j ToolJournal) Record(records []recheck.Record) error {
	return store.RecordClears(j.dir, access.Operator(), j.tool, records)
}

// Confirm carries what the tool has erased into the baselines.
func (j ToolJournal) Confirm(records []recheck.Record) error {
	return store.ConfirmClears(j.dir, records)
}
