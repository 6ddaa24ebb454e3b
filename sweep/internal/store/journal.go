package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/ibsweep/ibsweep/internal/base/textfile"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/history"
	"github.com/ibsweep/ibsweep/sweep/recheck"
)

const (
	journalVersion = 1

	// A full journal becomes journal.jsonl.1 and so on. Together they hold
	// about 80,000 records.
	journalBytes = 8 << 20
	oldJournals  = 9

	// One run can write far past journalBytes, but not past this.
	maxJournal = 1 << 30
)

// A journalLine is an entry with the version of its format.
type journalLine struct {
	Schema int `json:"schema"`
	history.Entry
}

// A Journal appends records, each on disk before it returns.
type Journal struct {
	by history.Signature

	mu   sync.Mutex // guards file
	file *os.File
}

func journalPath(dir string, age int) string {
	if age == 0 {
		return filepath.Join(dir, journalFile)
	}
	return filepath.Join(dir, fmt.Sprintf("%s.%d", journalFile, age))
}

// OpenJournal opens the journal in dir, which it creates if need be. Any number
// of runs may have it open, and none waits for a sweep.
func OpenJournal(dir string, by history.Signature) (j *Journal, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("the journal cannot be written, so nothing was cleared: %w", err)
		}
	}()
	held, err := lock(dir, journalLock, longTimeout)
	if err != nil {
		return nil, err
	}
	defer held.Close()
	if err := rotateJournal(dir); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(journalPath(dir, 0), os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	// The directory itself may be new.
	if err := errors.Join(syncDir(dir), syncDir(filepath.Dir(dir))); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Journal{by: by, file: file}, nil
}

func rotateJournal(dir string) error {
	if info, err := os.Stat(journalPath(dir, 0)); err == nil && info.Size() >= journalBytes {
		for age := oldJournals; age > 0; age-- {
			if err := os.Rename(journalPath(dir, age-1), journalPath(dir, age)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}

// Record is a [recheck.Recorder].
func (j *Journal) Record(r recheck.Record) error { return j.recordAll([]recheck.Record{r}) }

// recordAll appends with one write, so that the lines of two runs do not mix.
func (j *Journal) recordAll(records []recheck.Record) error {
	var lines bytes.Buffer
	for _, r := range records {
		if err := json.NewEncoder(&lines).Encode(journalLine{journalVersion, history.Entry{Signature: j.by, Record: r}}); err != nil {
			return err
		}
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	text := lines.Bytes()
	if j.torn() { // Start a new line after a record that was cut short.
		text = append([]byte{'\n'}, text...)
	}
	if _, err := j.file.Write(text); err != nil {
		return err
	}
	return j.file.Sync()
}

// torn reports whether the file lacks its last line end.
func (j *Journal) torn() bool {
	info, err := j.file.Stat()
	if err != nil || info.Size() == 0 {
		return err != nil
	}
	var last [1]byte
	_, err = j.file.ReadAt(last[:], info.Size()-1)
	return err != nil || last[0] != '\n'
}

// Close closes the journal.
func (j *Journal) Close() error { return j.file.Close() }

// ReadJournal returns the entries of the journals in dir, oldest first, and an
// error for each line that is damaged. It needs no lock.
func ReadJournal(dir string) (entries []history.Entry, damaged []error, err error) {
	err = eachJournal(dir, func(file *os.File) error {
		more, bad := readJournal(file, file.Name())
		entries, damaged = append(entries, more...), append(damaged, bad...)
		return nil
	})
	return entries, damaged, err
}

// eachJournal calls read with each of the journal's files, oldest first.
func eachJournal(dir string, read func(*os.File) error) error {
	for age := oldJournals; age >= 0; age-- {
		file, err := os.Open(journalPath(dir, age))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		if err := errors.Join(read(file), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

func readJournal(r io.Reader, name string) (entries []history.Entry, damaged []error) {
	err := textfile.EachLine(r, name, maxJournal, func(number int, line string) error {
		if line == "" {
			return nil
		}
		switch e, err := decodeEntry([]byte(line)); {
		case err != nil:
			damaged = append(damaged, fmt.Errorf("%s:%d: this record is damaged or was cut short", name, number))
		case e.Schema < 1 || e.Schema > journalVersion:
			damaged = append(damaged, fmt.Errorf("%s:%d: this ibsweep does not know format version %d", name, number, e.Schema))
		default:
			entries = append(entries, e.Entry)
		}
		return nil
	})
	if err != nil {
		damaged = append(damaged, fmt.Errorf("%w, so the rest cannot be read", err))
	}
	return entries, damaged
}

func decodeEntry(line []byte) (e journalLine, err error) {
	err = json.Unmarshal(line, &e)
	printable(&e.User, &e.Note, &e.Tool, &e.Attribute, (*string)(&e.Did))
	printableEnds(&e.At, &e.Peer)
	return e, err
}

// printable cleans text from a file, which anyone may have edited.
func printable(texts ...*string) {
	for _, text := range texts {
		*text = smp.Printable(*text)
	}
}

func printableEnds(ends ...*health.End) {
	for _, end := range ends {
		printable(&end.Name, &end.Label, &end.Shown, &end.Rack, &end.Unit, &end.KnownAs, &end.Module, &end.Serial)
	}
}
