package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/ibsweep/ibsweep/internal/base/atomicfile"
	"github.com/ibsweep/ibsweep/internal/base/textfile"
	"github.com/ibsweep/ibsweep/sweep"
)

const (
	silencesVersion = 1
	maxSilences     = 16 * textfile.MB
)

type silencesJSON struct {
	Schema   int             `json:"schema"`
	Silences []sweep.Silence `json:"silences"`
}

// Silences returns those of dir that have not ended by now. It needs no lock.
func Silences(dir string, now time.Time) ([]sweep.Silence, error) {
	path := filepath.Join(dir, silencesFile)
	file, err := textfile.Load(path, maxSilences, func(r io.Reader, name string) (file silencesJSON, err error) {
		if err := json.NewDecoder(r).Decode(&file); err != nil {
			return file, fmt.Errorf("%s: %w", name, err)
		}
		if file.Schema != silencesVersion {
			return file, fmt.Errorf("%s: this ibsweep does not know format version %d", name, file.Schema)
		}
		return file, nil
	})
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("the silences cannot be read, and were left as they are: %w", err)
	}
	for i := range file.Silences {
		file.Silences[i].Sanitize()
	}
	return slices.DeleteFunc(file.Silences, func(s sweep.Silence) bool { return !now.Before(s.Until) }), nil
}

// ChangeSilences replaces the silences of dir by what change makes of them. It waits for no sweep.
func ChangeSilences(dir string, now time.Time, change func([]sweep.Silence) ([]sweep.Silence, error)) error {
	held, err := lock(dir, silencesLock, longTimeout)
	if err != nil {
		return err
	}
	defer held.Close()
	silences, err := Silences(dir, now)
	if err == nil {
		silences, err = change(silences)
	}
	if err != nil {
		return err
	}
	text, err := json.MarshalIndent(silencesJSON{silencesVersion, append([]sweep.Silence{}, silences...)}, "", " ")
	if err != nil || len(text) > maxSilences {
		return errors.Join(err, errors.New("the silences would not fit their file; use hostlists or wildcards"))
	}
	if err := atomicfile.Replace(filepath.Join(dir, silencesFile), func(w io.Writer) error {
		_, err := w.Write(text)
		return err
	}); err != nil {
		return fmt.Errorf("cannot save the silences: %w", err)
	}
	return syncDir(dir)
}
