package store

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep/history"
	"github.com/ibsweep/ibsweep/sweep/internal/archive"
)

// Clears are always written to the journal first. The history copies from it, and
// notes its offset in each journal file.

// importJournal adds the journal's new records to the history.
func importJournal(dir string, tx *archive.Tx) error {
	events, reached, err := journalEvents(dir, tx.Progress)
	if err != nil {
		return err
	}
	for _, e := range events {
		tx.Add(e)
	}
	for name, offset := range reached {
		tx.SetProgress(name, offset)
	}
	return nil
}

// journalEvents returns the clears past the offset that done gives for each
// file, and the offsets after them.
func journalEvents(dir string, done func(name string) int64) (events []history.Event, reached map[string]int64, err error) {
	reached = map[string]int64{}
	err = eachJournal(dir, func(file *os.File) error {
		// Rotation changes a file's name, but not its first line.
		first, err := bufio.NewReader(io.LimitReader(file, 1<<16)).ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		name := fmt.Sprintf("journal %.8x", sha256.Sum256(first))
		offset := done(name)
		rest, err := io.ReadAll(io.NewSectionReader(file, offset, maxJournal))
		// A line without a newline may still be being written.
		rest = rest[:bytes.LastIndexByte(rest, '\n')+1]
		if len(rest) > 0 {
			entries, _ := readJournal(bytes.NewReader(rest), file.Name()) // clear --history names damaged lines.
			events = append(events, clearEvents(entries)...)
			reached[name] = offset + int64(len(rest))
		}
		return err
	})
	return events, reached, err
}

// clearEvents makes one event of each port's clear, which has a record for each attribute.
func clearEvents(entries []history.Entry) (events []history.Event) {
	last := map[discover.PortID]time.Time{}
	for _, entry := range entries {
		if entry.Attribute != pma.PortCounters.String() && entry.Time.Sub(last[entry.At.ID()]) < time.Minute {
			continue
		}
		last[entry.At.ID()] = entry.Time
		var erased []string
		values := erasedIn(entry.Record)
		for c := range (values.Nonzero() &^ pma.Traffic).Each() {
			n, _ := values.Get(c)
			erased = append(erased, fmt.Sprintf("%v %d", c, n))
		}
		what := "cleared"
		if entry.Tool != "" {
			what += " by " + entry.Tool
		}
		events = append(events, history.Event{
			Time: entry.Time.UTC().Truncate(time.Second), Kind: history.Clear, At: entry.At, Peer: entry.Peer, User: entry.User, Note: entry.Note,
			Message: what + ": " + cmp.Or(strings.Join(erased, ", "), "no errors"),
		})
	}
	return events
}
