package load

import (
	"bytes"
	"errors"
	"fmt"
	"os"

	"github.com/ibsweep/ibsweep/discover/topofile"
	"github.com/ibsweep/ibsweep/internal/base/lazy"
	"github.com/ibsweep/ibsweep/internal/base/textfile"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/internal/load/ibdiag"
	"github.com/ibsweep/ibsweep/sweep/internal/load/planfile"
)

// A format is what a file holds.
type format int

const (
	snapshotFormat format = iota
	dumpFormat
	planFormat
	otherFormat // a topology, if anything: its first record may follow any amount of a terminal's log
)

var maxBytes = [...]int64{
	snapshotFormat: sweep.MaxFileBytes, dumpFormat: ibdiag.MaxBytes, planFormat: planfile.MaxBytes, otherFormat: topofile.MaxBytes,
}

// A brace alone may begin a plan's title, but not with a key behind it.
var jsonStart = lazy.Regexp(`^\s*\{\s*("\w+"\s*:|("\w*"?)?\s*$)`)

func formatOf(head []byte, columns planfile.Columns) format {
	switch {
	case jsonStart().Match(head):
		return snapshotFormat
	case ibdiag.Begins(head):
		return dumpFormat
	case planfile.Begins(head, columns):
		return planFormat
	}
	return otherFormat
}

// An input is an open file whose format is known. It is read only once, so it may be a pipe.
type input struct {
	*textfile.File
	path   string
	format format
	isText bool
}

// open takes a folder for the dump of ibdiagnet in it. columns are those of a plan.
func open(path string, columns planfile.Columns) (in input, err error) {
	if isFolder(path) {
		if path, err = ibdiag.Find(path); err != nil {
			return in, err
		}
	}
	file, err := textfile.OpenAny(path)
	if err != nil {
		return in, err
	}
	head := file.Head()
	in = input{File: file, path: path, format: formatOf(head, columns), isText: !bytes.Contains(head, []byte{0})}
	if err := file.CheckSize(maxBytes[in.format]); err != nil {
		return input{}, errors.Join(err, file.Close())
	}
	return in, nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// snapshot reads a snapshot or a dump.
func (in input) snapshot() (*sweep.Snapshot, error) {
	switch in.format {
	case snapshotFormat:
		return sweep.Decode(in, in.path)
	case dumpFormat:
		return ibdiag.ReadDated(in, in.path)
	}
	return nil, in.notSnapshot()
}

func (in input) notSnapshot() error {
	return fmt.Errorf("%s: not a snapshot, nor an ibdiagnet2.db_csv", in.path)
}
