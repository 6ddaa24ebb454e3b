package sweep

import (
	"bufio"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A document is one JSON object whose long lists are written and read an
// element at a time, so that memory follows the fabric and not the text.

// Limits on what is loaded, after decompression.
const (
	maxDocument = 1 << 30
	maxElement  = 4 << 20
)

func compressed(path string) bool { return strings.EqualFold(filepath.Ext(path), ".gz") }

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
	if w.fields++; w.fields == 1 {
		separator = "{"
	}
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

// saveDocument replaces path, or leaves it as it was.
func saveDocument(path string, fill func(*documentWriter)) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot save %s: %w", path, err)
		}
	}()
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o644), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	w := &documentWriter{Writer: bufio.NewWriter(file)}
	finish := func() error { return nil }
	if compressed(path) {
		zw, _ := gzip.NewWriterLevel(file, gzip.BestSpeed) // the level is valid
		w.Reset(zw)
		finish = zw.Close
	}
	fill(w)
	fmt.Fprintln(w, "}")
	for _, err := range []error{w.err, w.Flush(), finish()} {
		if err != nil {
			return err
		}
	}
	return file.CloseAtomicallyReplace()
}

type documentReader struct {
	*json.Decoder
	source         io.Reader
	total, element int64 // bytes read in all, and since the last element
	lines          int
}

func (r *documentReader) Read(p []byte) (int, error) {
	if r.total > maxDocument || r.element > maxElement {
		return 0, fmt.Errorf("larger than the limit of %d MB, or %d MB for one entry", maxDocument>>20, maxElement>>20)
	}
	n, err := r.source.Read(p)
	r.total, r.element = r.total+int64(n), r.element+int64(n)
	r.lines += strings.Count(string(p[:n]), "\n")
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

func readList[T any](r *documentReader, add func(T) error) error {
	if err := r.expect('['); err != nil {
		return err
	}
	for r.More() {
		var item T
		r.element = 0
		if err := r.Decode(&item); err != nil {
			return err
		}
		if err := add(item); err != nil {
			return err
		}
	}
	return r.expect(']')
}

// ErrNotJSON says that a file does not begin as a snapshot does.
var ErrNotJSON = errors.New("not a JSON document")

// loadDocument calls field to read the value of each key.
func loadDocument(path string, field func(r *documentReader, key string) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var source io.Reader = file
	if compressed(path) {
		if source, err = gzip.NewReader(file); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	r := &documentReader{source: transform.NewReader(source, unicode.BOMOverride(transform.Nop))}
	r.Decoder = json.NewDecoder(r)
	if err := r.object(field); err != nil {
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = errors.New("the file is cut short")
		}
		return fmt.Errorf("%s:%d: %w", path, r.line(), err)
	}
	return nil
}

func (r *documentReader) object(field func(r *documentReader, key string) error) error {
	if err := r.expect('{'); err != nil {
		return fmt.Errorf("%w (%s)", ErrNotJSON, err.Error())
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
	if err := r.expect('}'); err != nil {
		return err
	}
	// Reading to the end also checks a compressed file's checksum.
	switch _, err := r.Token(); {
	case err == nil:
		return errors.New("more follows the end of the document")
	case !errors.Is(err, io.EOF):
		return err
	}
	return nil
}
