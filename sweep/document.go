package sweep

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/ibsweep/ibsweep/internal/base/atomicfile"
	"github.com/ibsweep/ibsweep/internal/base/textfile"
)

// A document is one JSON object whose long lists are written and read an element
// at a time, so that the whole text is never in memory.

// MaxFileBytes is the size of the largest snapshot that is read, after decompression.
const MaxFileBytes = 1 << 30

const maxElement = 4 << 20

type documentWriter struct {
	*bufio.Writer
	fields int
	err    error
}

func (w *documentWriter) value(v any) {
	data, err := json.Marshal(v)
	w.err = errors.Join(w.err, err)
	_, _ = w.Write(data) // Flush reports it
}

func (w *documentWriter) key(name string) {
	separator := ",\n"
	if w.fields == 0 {
		separator = "{"
	}
	w.fields++
	fmt.Fprintf(w, "%s%q:", separator, name)
}

func (w *documentWriter) field(name string, v any) {
	w.key(name)
	w.value(v)
}

func writeList[T any](w *documentWriter, name string, items iter.Seq[T]) {
	w.key(name)
	fmt.Fprint(w, "[")
	separator := "\n"
	for item := range items {
		fmt.Fprint(w, separator)
		w.value(item)
		separator = ",\n"
	}
	fmt.Fprint(w, "]")
}

// writeObjects writes a list whose items have lists of their own.
func writeObjects[T any](w *documentWriter, name string, items []T, fill func(T, *documentWriter)) {
	w.key(name)
	fmt.Fprint(w, "[")
	separator := "\n"
	for _, item := range items {
		fmt.Fprint(w, separator)
		inner := &documentWriter{Writer: w.Writer}
		fill(item, inner)
		fmt.Fprint(w, "}")
		w.err = errors.Join(w.err, inner.err)
		separator = ",\n"
	}
	fmt.Fprint(w, "]")
}

// saveDocument replaces path, or leaves it as it was.
func saveDocument(path string, fill func(*documentWriter)) error {
	err := atomicfile.Replace(path, func(file io.Writer) error {
		if !textfile.Compressed(path) {
			return writeDocument(file, fill)
		}
		packer, _ := gzip.NewWriterLevel(file, gzip.BestSpeed) // The level is valid.
		return cmp.Or(writeDocument(packer, fill), packer.Close())
	})
	if err != nil {
		return fmt.Errorf("cannot save %s: %w", path, err)
	}
	return nil
}

func writeDocument(out io.Writer, fill func(*documentWriter)) error {
	w := &documentWriter{Writer: bufio.NewWriter(out)}
	fill(w)
	fmt.Fprintln(w, "}")
	return cmp.Or(w.err, w.Flush())
}

type documentReader struct {
	*json.Decoder
	source  io.Reader
	element int // bytes read since the last element
	lines   int
}

func (r *documentReader) Read(p []byte) (int, error) {
	if r.element > maxElement {
		return 0, fmt.Errorf("one entry is %w", textfile.TooLargeError(maxElement))
	}
	n, err := r.source.Read(p)
	r.element += n
	r.lines += bytes.Count(p[:n], []byte("\n"))
	return n, err
}

// line returns the line on which the entry being read begins.
func (r *documentReader) line() int {
	unread, _ := io.ReadAll(r.Buffered())
	return 1 + r.lines - strings.Count(strings.TrimLeft(string(unread), ", \r\n\t"), "\n")
}

func (r *documentReader) expect(want json.Delim) error {
	got, err := r.Token()
	if err == nil && got != want {
		return fmt.Errorf("found %v where %v belongs", got, want)
	}
	return err
}

func (r *documentReader) skip() error { return r.Decode(new(json.RawMessage)) }

// list calls element to read each element of a list.
func (r *documentReader) list(element func() error) error {
	if err := r.expect('['); err != nil {
		return err
	}
	for r.More() {
		r.element = 0
		if err := element(); err != nil {
			return err
		}
	}
	return r.expect(']')
}

func readList[T any](r *documentReader, add func(T) error) error {
	return r.list(func() error {
		var item T
		if err := r.Decode(&item); err != nil {
			return err
		}
		return add(item)
	})
}

// readDocument calls field to read the value of each key.
func readDocument(source io.Reader, name string, field func(r *documentReader, key string) error) error {
	r := &documentReader{source: textfile.NewReader(source, MaxFileBytes)}
	r.Decoder = json.NewDecoder(r)
	err := r.object(field)
	if err == nil {
		err = r.end()
	}
	if err != nil {
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = errors.New("the file is cut short")
		}
		return fmt.Errorf("%s:%d: %w", name, r.line(), err)
	}
	return nil
}

func (r *documentReader) object(field func(r *documentReader, key string) error) error {
	if err := r.expect('{'); err != nil {
		return fmt.Errorf("not a JSON document (%s)", err.Error())
	}
	for r.More() {
		key, err := r.Token()
		if err != nil {
			return err
		}
		if err := field(r, fmt.Sprint(key)); err != nil {
			return err
		}
	}
	return r.expect('}')
}

// end reads to the end, which also checks a compressed file's checksum.
func (r *documentReader) end() error {
	switch _, err := r.Token(); {
	case err == nil:
		return errors.New("more follows the end of the document")
	case !errors.Is(err, io.EOF):
		return err
	}
	return nil
}
