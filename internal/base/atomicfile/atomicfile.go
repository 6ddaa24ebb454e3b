// Package atomicfile replaces a file so that readers, and a run that is killed,
// see either all of the old content or all of the new.
//
// A symbolic link is followed and stays a link. The file keeps its permissions.
package atomicfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
)

var errNotRegular = errors.New("it is not a regular file")

// Replace makes what fill writes the content of the regular file at path. If
// anything fails, the file is as it was.
func Replace(path string, fill func(io.Writer) error) error {
	path, err := resolve(path)
	if err != nil {
		return err
	}
	removeLeftovers(path)
	file, err := renameio.NewPendingFile(path,
		renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o644), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer func() { _ = file.Cleanup() }()
	// The lock tells other runs that this is no leftover. Where there are no
	// locks they cannot take one either, and so remove nothing.
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if err := fill(file); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

// Write is [Replace], but it also takes a device or a pipe, such as /dev/stdout.
func Write(path string, fill func(io.Writer) error) error {
	if _, err := resolve(path); !errors.Is(err, errNotRegular) {
		return Replace(path, fill)
	}
	// A pipe that is also open for reading never learns that its reader has gone.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	return errors.Join(fill(file), file.Close())
}

// resolve follows links to a regular file, which need not exist yet.
func resolve(path string) (string, error) {
	const maxLinks = 40
	for range maxLinks {
		dir, name := filepath.Split(path)
		dir, err := filepath.EvalSymlinks(dir + ".")
		if err != nil {
			return "", err
		}
		path = filepath.Join(dir, name)
		// Such a link stands for an open file, which its owner goes on using.
		if strings.HasPrefix(path, "/proc/") {
			return "", errNotRegular
		}
		info, err := os.Lstat(path)
		if err != nil || info.Mode().IsRegular() {
			return path, nil //nolint:nilerr // Creating the file will say what is wrong.
		}
		target, err := os.Readlink(path)
		if err != nil {
			return "", errNotRegular
		}
		path = target
		if !filepath.IsAbs(target) {
			path = dir + string(filepath.Separator) + target
		}
	}
	return "", syscall.ELOOP
}

// removeLeftovers removes the temporary files of killed runs that were
// replacing path. Failures are ignored, since such files do no harm but to space.
func removeLeftovers(path string) {
	const leastDigits = 15 // of the random suffix; a date has fewer
	dir := filepath.Dir(path)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		suffix, ours := strings.CutPrefix(entry.Name(), "."+filepath.Base(path))
		if ours && entry.Type().IsRegular() && len(suffix) >= leastDigits && strings.Trim(suffix, "0123456789") == "" {
			removeAbandoned(filepath.Join(dir, entry.Name()))
		}
	}
}

func removeAbandoned(path string) {
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	info, err := file.Stat()
	// A writer that has only just created its file has not locked it yet.
	if err != nil || info.Size() == 0 && time.Since(info.ModTime()) < time.Second {
		return
	}
	if syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) == nil {
		_ = os.Remove(path)
	}
}
