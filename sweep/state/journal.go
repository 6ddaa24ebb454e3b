package state

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep/recheck"
)

const (
	journalFile    = "journal.jsonl"
	journalVersion = 1

	// A full journal becomes journal.jsonl.1 and so on. Together they hold
	// about 80,000 records.
	journalBytes = 8 << 20
	oldJournals  = 9
)

// An Entry is one line of the journal.
type Entry struct {
	Schema int    `json:"schema"`
	User   string `json:"user"`
	recheck.Record
}

// A Journal appends records, each on disk before it returns.
type Journal struct {
	user string

	mu   sync.Mutex // guards file and torn
	file *os.File
	torn bool // the file does not end in a newline
}

func journalPath(dir string, age int) string {
	if age == 0 {
		return filepath.Join(dir, journalFile)
	}
	return filepath.Join(dir, fmt.Sprintf("%s.%d", journalFile, age))
}

// OpenJournal opens the journal for records of what user does.
func (d *Dir) OpenJournal(user string) (j *Journal, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("the journal cannot be written, so nothing was cleared: %w", err)
		}
	}()
	if err := d.rotateJournal(); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(journalPath(d.path, 0), os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	j = &Journal{user: user, file: file}
	if info, err := file.Stat(); err == nil && info.Size() > 0 {
		var last [1]byte
		_, err := file.ReadAt(last[:], info.Size()-1)
		j.torn = err != nil || last[0] != '\n'
	}
	// The directory itself may be new.
	if err := errors.Join(syncDir(d.path), syncDir(filepath.Dir(d.path))); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return j, nil
}

func (d *Dir) rotateJournal() error {
	if info, err := os.Stat(journalPath(d.path, 0)); err == nil && info.Size() >= journalBytes {
		for age := oldJournals; age > 0; age-- {
			if err := os.Rename(journalPath(d.path, age-1), journalPath(d.path, age)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}

// Record is a [recheck.Recorder].
func (j *Journal) Record(r recheck.Record) error {
	line, err := json.Marshal(Entry{journalVersion, j.user, r})
	if err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.torn { // keep this record off the remains of one that was cut short
		line = append([]byte{'\n'}, line...)
	}
	_, err = j.file.Write(append(line, '\n'))
	if j.torn = err != nil; j.torn {
		return err
	}
	return j.file.Sync()
}

// Close closes the journal.
func (j *Journal) Close() error { return j.file.Close() }

// History returns the entries of the journals in dir, oldest first, and an
// error for each line that is damaged. It needs no lock.
func History(dir string) (entries []Entry, damaged []error, err error) {
	for age := oldJournals; age >= 0; age-- {
		file, err := os.Open(journalPath(dir, age))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, nil, err
		}
		more, bad := readJournal(file, file.Name())
		entries, damaged = append(entries, more...), append(damaged, bad...)
		if err := file.Close(); err != nil {
			return nil, nil, err
		}
	}
	return entries, damaged, nil
}

func readJournal(r io.Reader, name string) (entries []Entry, damaged []error) {
	lines := bufio.NewScanner(r)
	line := 1
	for ; lines.Scan(); line++ {
		var e Entry
		switch err := json.Unmarshal(lines.Bytes(), &e); {
		case len(lines.Bytes()) == 0:
		case err != nil:
			damaged = append(damaged, fmt.Errorf("%s:%d: this record is damaged or was cut short", name, line))
		case e.Schema < 1 || e.Schema > journalVersion:
			damaged = append(damaged, fmt.Errorf("%s:%d: this ibsweep does not know format version %d", name, line, e.Schema))
		default:
			for _, text := range []*string{&e.User, &e.At.Name, &e.Peer.Name, &e.Attribute} {
				*text = smp.Printable(*text)
			}
			entries = append(entries, e)
		}
	}
	if err := lines.Err(); err != nil {
		damaged = append(damaged, fmt.Errorf("%s:%d: the rest cannot be read: %w", name, line, err))
	}
	return entries, damaged
}
