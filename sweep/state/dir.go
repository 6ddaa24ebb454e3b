// Package state keeps what one run leaves for the next: baselines, cabling,
// open findings and the journal of clears. Each file is replaced atomically or
// appended to, and any mix of old and new files is valid, so a run may be
// killed at any moment.
package state

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// A Dir is a state directory that this process has locked.
type Dir struct {
	path string
	lock *os.File
}

// Open creates and locks the directory. It waits for another run to finish
// only as long as patience. The kernel releases the lock of a run that dies.
func Open(ctx context.Context, path string, patience time.Duration) (*Dir, error) {
	if err := os.MkdirAll(path, 0o755); err != nil {
		return nil, fmt.Errorf("cannot use the state directory: %w", err)
	}
	// Others cannot open it, so they cannot hold the lock against its owner.
	lock, err := os.OpenFile(filepath.Join(path, "lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot use the state directory: %w", err)
	}
	d := &Dir{path, lock}
	for until := time.Now().Add(patience); ; time.Sleep(10 * time.Millisecond) {
		err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		switch {
		case err == nil:
			d.removeLeftovers()
			return d, nil
		case !errors.Is(err, syscall.EWOULDBLOCK):
			return nil, errors.Join(fmt.Errorf("cannot lock %s: %w", lock.Name(), err), d.Close())
		case ctx.Err() != nil || !time.Now().Before(until):
			return nil, errors.Join(fmt.Errorf("another ibsweep is using %s; wait for it, or give another --state", path), d.Close())
		}
	}
}

// Close releases the lock. It may be called again.
func (d *Dir) Close() error {
	if err := d.lock.Close(); !errors.Is(err, os.ErrClosed) {
		return err
	}
	return nil
}

// removeLeftovers removes the half-written files of runs that were killed.
func (d *Dir) removeLeftovers() {
	entries, _ := os.ReadDir(d.path) // they do no harm if they stay
	for _, entry := range entries {
		name := strings.TrimRight(entry.Name(), "0123456789")
		if name == "."+baselineFile || name == "."+findingsFile {
			_ = os.Remove(filepath.Join(d.path, entry.Name()))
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
