// Package topofile reads and writes the text that ibnetdiscover prints.
//
// It reads the plain form, -g, --full, --ports, ibdiagnet's dialect and ibsim's
// net files, and passes over lines that belong to none, such as a terminal's.
package topofile

import (
	"bufio"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ibsweep/ibsweep/discover"
)

// maxBytes is the size of the largest text that is read, after decompression.
const maxBytes = 256 << 20

var errTooLong = fmt.Errorf("larger than the limit of %d MB", maxBytes>>20)

// ReadFile reads a topology, which is compressed if its name ends in .gz.
func ReadFile(path string) (*discover.Fabric, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	compressed := strings.EqualFold(filepath.Ext(path), ".gz")
	if info.Size() > maxBytes || compressed && expandsTooFar(io.NewSectionReader(f, 0, info.Size())) {
		return nil, fmt.Errorf("%s: %w", path, errTooLong)
	}
	var r io.Reader = f
	if compressed {
		if r, err = gzip.NewReader(f); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return Read(r, path)
}

// expandsTooFar measures first, which takes a second where parsing up to the
// limit can take a minute. Other faults are left for Read, which knows the line.
func expandsTooFar(compressed io.Reader) bool {
	r, err := gzip.NewReader(compressed)
	if err == nil {
		_, err = io.CopyN(io.Discard, r, maxBytes+1)
	}
	return err == nil
}

// Read reads a topology of at most 256 MB. Errors begin with name and the line.
//
// The text lists only linked ports, which come out Active. The --ports form has
// no node GUIDs, so there each port of an adapter is a node with the port's GUID.
func Read(r io.Reader, name string) (*discover.Fabric, error) {
	limited := &io.LimitedReader{R: r, N: maxBytes + 1}
	lines := bufio.NewScanner(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)))
	p := newParser()
	var err error
	for err == nil && lines.Scan() {
		p.line++
		err = p.parse(strings.TrimSpace(lines.Text()))
	}
	switch {
	case limited.N == 0:
		return nil, fmt.Errorf("%s: %w", name, errTooLong)
	case errors.Is(lines.Err(), bufio.ErrTooLong):
		p.line, err = p.line+1, errors.New("the line is longer than 64 KB; is this a topology?")
	case lines.Err() != nil:
		err = lines.Err()
	case err == nil:
		var f *discover.Fabric
		if f, err = p.finish(); err == nil {
			return f, nil
		}
	}
	return nil, fmt.Errorf("%s:%d: %w", name, max(p.line, 1), err)
}
