package textfile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// Compressed reports whether a file's name says that it is gzipped.
func Compressed(path string) bool { return strings.EqualFold(filepath.Ext(path), ".gz") }

// A File gives the bytes of a file or a pipe, decompressed if its name ends in .gz.
type File struct {
	content *bufio.Reader
	file    *os.File
}

// headBytes is as much as [File.Head] looks at.
const headBytes = 256 << 10

// Open opens a file of at most limit bytes.
func Open(path string, limit int64) (*File, error) {
	f, err := OpenAny(path)
	if err != nil {
		return nil, err
	}
	if err := f.CheckSize(limit); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// OpenAny opens a file whose limit depends on what it turns out to hold.
func OpenAny(path string) (*File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	var content io.Reader = file
	if Compressed(path) {
		if content, err = gzip.NewReader(file); err != nil {
			return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
		}
	}
	return &File{bufio.NewReader(content), file}, nil
}

func (f *File) Read(p []byte) (int, error) { return f.content.Read(p) }

// Close closes the file.
func (f *File) Close() error { return f.file.Close() }

// Head returns how the text begins, and leaves it to be read. What cannot be
// decoded stays as it is: the file may not be text, and its reader reports any fault.
func (f *File) Head() []byte {
	f.content = bufio.NewReaderSize(f.content, headBytes)
	raw, _ := f.content.Peek(headBytes)
	head, _ := io.ReadAll(NewReader(bytes.NewReader(raw), headBytes))
	if end := bytes.LastIndexByte(head, '\n'); len(raw) == headBytes && end >= 0 {
		head = head[:end] // the last character may be cut
	}
	if text, _, err := decode(head, ""); err == nil {
		return text
	}
	return head
}

// CheckSize refuses a file that is past limit at once, since parsing that far can take a minute.
func (f *File) CheckSize(limit int64) error {
	info, err := f.file.Stat()
	if err != nil {
		return err
	}
	if info.Size() > limit || Compressed(f.file.Name()) && expandsPast(limit, f.file, info.Size()) {
		return fmt.Errorf("%s: %w", f.file.Name(), TooLargeError(limit))
	}
	return nil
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
