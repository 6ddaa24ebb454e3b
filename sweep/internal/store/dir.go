// Package store keeps what one run leaves for the next: baselines, cabling,
// open findings, the journal of clears and the history. Each file is replaced
// atomically, appended to or changed in a transaction, and any mix of old and
// new files is valid, so a run may be killed at any moment.
//
// A run calls [Open], reads the fabric with [Memory.Prior], updates the open
// findings with [Memory.Track], and calls [Memory.Save] once its report is out.
// Package survey does all that. [Events] reads the history.
package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

const day = 24 * time.Hour

// The files of a state directory.
const (
	baselineFile = "baseline.json.gz"
	findingsFile = "findings.json"
	journalFile  = "journal.jsonl"
	historyFile  = "history.sqlite"
	silencesFile = "silences.json"

	sweepLock    = "lock"         // held throughout a whole sweep
	writeLock    = "write.lock"   // held while a folder's baselines and findings are replaced
	journalLock  = "journal.lock" // held while the journal is rotated
	silencesLock = "silences.lock"
)

// How long a run waits for another that is writing. A prolog has only seconds in all.
const (
	shortTimeout = 500 * time.Millisecond
	longTimeout  = 10 * time.Second
)

// errBusy says that another run held a lock for too long.
var errBusy = errors.New("another ibsweep is using")

// openLock opens a lock file, and creates its folder.
func openLock(folder, name string) (*os.File, error) {
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return nil, fmt.Errorf("cannot use the state directory: %w", err)
	}
	// Others cannot open it, so they cannot hold the lock against its owner.
	file, err := os.OpenFile(filepath.Join(folder, name), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot use the state directory: %w", err)
	}
	return file, nil
}

// A heldLock is released by Close, or by the death of the process.
type heldLock struct{ file *os.File }

// Close unlocks first, since a child that is being started has a copy of the file for a moment.
func (l *heldLock) Close() error {
	return errors.Join(syscall.Flock(int(l.file.Fd()), syscall.LOCK_UN), l.file.Close())
}

func lock(folder, name string, timeout time.Duration) (*heldLock, error) {
	file, err := openLock(folder, name)
	if err != nil {
		return nil, err
	}
	for until := time.Now().Add(timeout); ; time.Sleep(5 * time.Millisecond) {
		switch err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); {
		case err == nil:
			return &heldLock{file}, nil
		case !errors.Is(err, syscall.EWOULDBLOCK):
			return nil, errors.Join(fmt.Errorf("cannot lock %s: %w", file.Name(), err), file.Close())
		case !time.Now().Before(until):
			return nil, errors.Join(fmt.Errorf("%w %s", errBusy, folder), file.Close())
		}
	}
}

// syncDir makes the creation or renaming of a file in path durable.
func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
