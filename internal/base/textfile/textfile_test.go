package textfile_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/ibsweep/ibsweep/internal/base/textfile"
)

func TestEveryWayOfSavingGivesTheSameText(t *testing.T) {
	const want = "a\n\nb\n"
	for _, saved := range []string{
		want, "a\r\n\r\nb\r\n", "a\r\rb\r", "a\r\r\n\r\r\nb\r\r\n", "\ufeffa\n\nb\n", "\xff\xfea\x00\r\x00\n\x00\n\x00b\x00\n\x00",
	} {
		got, err := textfile.ReadAll(iotest.OneByteReader(strings.NewReader(saved)), "f", textfile.MB)
		if err != nil || string(got) != want {
			t.Errorf("%q gives %q, %v", saved, got, err)
		}
	}
}

func TestErrorsNameTheFileAndLine(t *testing.T) {
	for text, want := range map[string]string{
		"a\r\rbad\r":                        "f:3: bad",
		"a\n" + strings.Repeat("x", 1<<17):  "f:2: the line is longer than 64 KB",
		strings.Repeat("\n", textfile.MB+1): "f: larger than the limit of 1 MB",
	} {
		err := textfile.EachLine(strings.NewReader(text), "f", textfile.MB, func(_ int, line string) error {
			if line == "bad" {
				return errors.New(line)
			}
			return nil
		})
		if err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestCompressedFileIsMeasuredBeforeItIsParsed(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write(make([]byte, 2*textfile.MB))
	path := filepath.Join(t.TempDir(), "f.GZ")
	if err := errors.Join(err, w.Close(), os.WriteFile(path, packed.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	size := func(r io.Reader, _ string) (int64, error) { return io.Copy(io.Discard, r) }
	if n, err := textfile.Load(path, 2*textfile.MB, size); n != 2*textfile.MB || err != nil {
		t.Errorf("at the limit: %d, %v", n, err)
	}
	if _, err := textfile.Load(path, textfile.MB, size); !errors.As(err, new(textfile.TooLargeError)) {
		t.Errorf("past the limit: %v", err)
	}
}

func TestEncodings(t *testing.T) {
	const header = "Source Device,Source Port,Dest Device,Dest Port\n"
	rows := strings.Repeat("node001,1,leaf01,1\n", 1000)
	for saved, want := range map[string]string{
		header + "\x96,L\xe4nge":        header + "–,Länge",
		header + rows + "\x96,L\xe4nge": header + rows + "–,Länge",
		"a,b\ngpu001,\x96":              "a,b\ngpu001,–",
		header + strings.Repeat("\xbb\xfa\xb9\xf1\xd2\xbb\xba\xc5", 5): header + strings.Repeat("机柜一号", 5),
		header + "–":            header + "–",
		header + rows + "Länge": header + rows + "Länge",
	} {
		got, guessed, err := textfile.ReadAndGuess(strings.NewReader(saved), "f", textfile.MB)
		if err != nil || string(got) != want || guessed != (saved != want) {
			t.Errorf("%q gives %q, guessed %v, %v", saved[len(saved)-9:], got[max(0, len(got)-9):], guessed, err)
		}
	}
	for _, saved := range []string{header + "\x81\x96,", header + strings.Repeat("ä", 20) + "\xe4,"} {
		_, err := textfile.ReadAll(strings.NewReader(saved), "f", textfile.MB)
		if err == nil || !strings.HasPrefix(err.Error(), "f:2: the text cannot be decoded") {
			t.Errorf("%q: %v", saved, err)
		}
	}
}
