// Package textfile is the one place that knows how people's files are saved:
// byte order marks, line ends and compression. It also enforces limits of size.
package textfile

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
)

// MB is the unit in which limits are stated.
const MB = 1 << 20

// A TooLargeError says that a text is past its limit, in bytes.
type TooLargeError int64

func (e TooLargeError) Error() string { return fmt.Sprintf("larger than the limit of %d MB", e/MB) }

// NewReader returns the text of r as UTF-8 whose lines end in LF. Past limit
// bytes it fails with a [TooLargeError].
func NewReader(r io.Reader, limit int64) io.Reader {
	decoder := transform.Chain(unicode.BOMOverride(transform.Nop), new(lineEnds))
	return transform.NewReader(&limitedReader{source: r, limit: limit}, decoder)
}

// ReadAll returns all that [NewReader] gives. Errors begin with name.
func ReadAll(r io.Reader, name string, limit int64) ([]byte, error) {
	text, err := io.ReadAll(NewReader(r, limit))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return text, nil
}

// EachLine calls do with each line of r, without its end, and its number from 1.
// A line may have 64 KB. Errors begin with name and, but for the size, the line.
func EachLine(r io.Reader, name string, limit int64, do func(number int, line string) error) error {
	lines := bufio.NewScanner(NewReader(r, limit))
	number := 0
	var err error
	for err == nil && lines.Scan() {
		number++
		err = do(number, lines.Text())
	}
	// A failed read cuts the last line short, so it is the cause of any fault there.
	switch {
	case errors.As(lines.Err(), new(TooLargeError)):
		return fmt.Errorf("%s: %w", name, lines.Err())
	case errors.Is(lines.Err(), bufio.ErrTooLong):
		return fmt.Errorf("%s:%d: the line is longer than 64 KB", name, number+1)
	case lines.Err() != nil:
		return fmt.Errorf("%s:%d: %w", name, max(number, 1), lines.Err())
	case err != nil:
		return fmt.Errorf("%s:%d: %w", name, number, err)
	}
	return nil
}

// Compressed reports whether a file's name says that it is gzipped.
func Compressed(path string) bool { return strings.EqualFold(filepath.Ext(path), ".gz") }

// Open returns the bytes of a file, decompressed if its name ends in .gz. One that
// is past limit is refused here, since parsing that far can take a minute.
func Open(path string, limit int64) (io.ReadCloser, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	content, err := contentOf(file, limit)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	return struct {
		io.Reader
		io.Closer
	}{content, file}, nil
}

func contentOf(file *os.File, limit int64) (io.Reader, error) {
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.Size() > limit:
		return nil, TooLargeError(limit)
	case !Compressed(file.Name()):
		return file, nil
	case expandsPast(limit, file, info.Size()):
		return nil, TooLargeError(limit)
	}
	return gzip.NewReader(file)
}

// expandsPast leaves other faults to the parser, which knows the line.
func expandsPast(limit int64, compressed io.ReaderAt, size int64) bool {
	const maxRatio = 1032 // that deflate can reach
	if size*maxRatio <= limit {
		return false
	}
	r, err := gzip.NewReader(io.NewSectionReader(compressed, 0, size))
	if err == nil {
		_, err = io.CopyN(io.Discard, r, limit+1)
	}
	return err == nil
}

// Load opens the file at path and has read parse it.
func Load[T any](path string, limit int64, read func(r io.Reader, name string) (T, error)) (T, error) {
	file, err := Open(path, limit)
	if err != nil {
		var none T
		return none, err
	}
	defer file.Close()
	return read(file, path)
}

type limitedReader struct {
	source      io.Reader
	limit, read int64
}

func (r *limitedReader) Read(p []byte) (int, error) {
	n, err := r.source.Read(p)
	r.read += int64(n)
	if r.read > r.limit {
		return 0, TooLargeError(r.limit)
	}
	return n, err
}

// lineEnds turns CRLF, a bare CR, and the CRCRLF of a terminal's log into LF.
type lineEnds struct{ returns int } // CRs whose meaning the next byte decides

func (t *lineEnds) Reset() { t.returns = 0 }

func (t *lineEnds) Transform(dst, src []byte, _ bool) (written, read int, err error) {
	for read < len(src) {
		if written == len(dst) {
			return written, read, transform.ErrShortDst
		}
		switch c := src[read]; {
		case c == '\r':
			// The first ends the line at once, so that a file may end in it.
			if t.returns == 0 {
				dst[written] = '\n'
				written++
			}
			t.returns++
			read++
		case c == '\n' && t.returns > 0:
			t.returns = 0
			read++
		case t.returns > 1: // The further ones were empty lines.
			dst[written] = '\n'
			written++
			t.returns--
		default:
			t.returns = 0
			dst[written] = c
			written++
			read++
		}
	}
	return written, read, nil
}
