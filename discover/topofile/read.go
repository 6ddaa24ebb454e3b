// Package topofile reads and writes the text that ibnetdiscover prints.
//
// It reads the plain form, -g, --full, --ports, ibdiagnet's dialect, ibsim's net
// files and both forms of iblinkinfo's output, and passes over lines that belong
// to none, such as a terminal's. Other records of cabling are named in the error.
package topofile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lazy"
	"github.com/ibsweep/ibsweep/internal/base/textfile"
)

// maxBytes is the size of the largest text that is read, after decompression.
const maxBytes = 256 * textfile.MB

// ErrNoRecord says that a text is in no known format of topology.
var ErrNoRecord = errors.New("no Switch or Ca record; is this the output of ibnetdiscover or iblinkinfo?")

// ReadFile reads a topology, which is compressed if its name ends in .gz.
func ReadFile(path string) (*discover.Fabric, error) { return textfile.Load(path, maxBytes, Read) }

// Read reads a topology of at most 256 MB. Errors begin with name and the line.
//
// The text lists only linked ports, which come out Active. The --ports form and
// iblinkinfo have no node GUIDs, so there each port of an adapter is a node with
// the port's GUID. A text that says that it is incomplete, as ibsweep's own does,
// gives a fabric with a [discover.Incomplete] gap.
func Read(r io.Reader, name string) (*discover.Fabric, error) {
	source := bufio.NewReader(r)
	if err := refuseBinary(source); err != nil {
		return nil, fmt.Errorf("%s:1: %w", name, err)
	}
	p := newParser()
	err := textfile.EachLine(source, name, maxBytes, func(number int, line string) error {
		p.line = number
		return p.parse(plain(line))
	})
	if err != nil {
		return nil, err
	}
	f, err := p.finish()
	if err != nil {
		return nil, fmt.Errorf("%s:%d: %w", name, max(p.line, 1), err)
	}
	return f, nil
}

var terminalCode = lazy.Regexp(`\x1b\[[0-9;?]*[A-Za-z]`)

// plain takes out the colours of a terminal's log, and the no-break spaces of a web page or a mail.
func plain(line string) string {
	if strings.Contains(line, "\x1b") {
		line = terminalCode().ReplaceAllString(line, "")
	}
	return strings.TrimSpace(strings.ReplaceAll(line, "\u00a0", " "))
}
