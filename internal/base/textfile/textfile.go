// Package textfile is the one place that knows how people's files are saved:
// encodings, line ends and compression. It also enforces limits of size.
package textfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"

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

// ReadAll returns all that [NewReader] gives, decoded if it is in a legacy encoding. Errors begin with name.
func ReadAll(r io.Reader, name string, limit int64) ([]byte, error) {
	text, _, err := ReadAndGuess(r, name, limit)
	return text, err
}

// ReadAndGuess is [ReadAll], and also reports whether the encoding had to be guessed.
func ReadAndGuess(r io.Reader, name string, limit int64) (text []byte, guessed bool, err error) {
	data, err := io.ReadAll(NewReader(r, limit))
	if err != nil {
		return nil, false, fmt.Errorf("%s: %w", name, err)
	}
	return decode(data, name)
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
