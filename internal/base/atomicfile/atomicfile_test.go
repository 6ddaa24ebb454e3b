package atomicfile_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/ibsweep/ibsweep/internal/base/atomicfile"
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func writing(text string, err error) func(io.Writer) error {
	return func(w io.Writer) error {
		_, writeErr := io.WriteString(w, text)
		return errors.Join(writeErr, err)
	}
}

func holds(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}

func TestFileBehindALinkIsReplacedWholeOrNotAtAll(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, os.Mkdir("links", 0o700), os.Symlink("../real", "links/link"))
	check(t, atomicfile.Write("links/link", writing("old", nil)))
	if atomicfile.Write("links/link", writing("half", io.ErrShortWrite)) == nil {
		t.Error("the failure was lost")
	}
	holds(t, "real", "old")
	check(t, atomicfile.Replace("links/link", writing("new", nil)))
	holds(t, "real", "new")
	_, err := os.Readlink("links/link")
	check(t, err)
}

func TestOnlyAKilledRunsFileIsRemoved(t *testing.T) {
	t.Chdir(t.TempDir())
	check(t, os.WriteFile(".out1234567890123456789", []byte("half"), 0o600), os.WriteFile(".out20261225", []byte("mine"), 0o600))
	// The inner run must leave the outer one's file alone.
	check(t, atomicfile.Replace("out", func(w io.Writer) error {
		return errors.Join(writing("outer", nil)(w), atomicfile.Replace("out", writing("inner", nil)))
	}))
	holds(t, "out", "outer")
	if left, _ := filepath.Glob(".*"); fmt.Sprint(left) != "[.out20261225]" {
		t.Errorf("left: %v", left)
	}
}

func TestPipeNoticesThatItsReaderHasGone(t *testing.T) {
	r, w, err := os.Pipe()
	check(t, err)
	defer w.Close()
	path := fmt.Sprint("/dev/fd/", w.Fd())
	err = atomicfile.Write(path, func(out io.Writer) error { return errors.Join(r.Close(), writing("text", nil)(out)) })
	if !errors.Is(err, syscall.EPIPE) {
		t.Errorf("got %v", err)
	}
	if atomicfile.Replace(path, writing("text", nil)) == nil {
		t.Error("a pipe was replaced")
	}
}
