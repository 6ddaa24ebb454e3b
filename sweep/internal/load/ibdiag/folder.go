package ibdiag

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/base/textfile"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/sweep"
)

const dumpSuffix, cablesSuffix = ".db_csv", ".cables"

// Find returns the path of the dump in a folder of ibdiagnet's: ibdiagnet2.db_csv, or else the only one. It may be gzipped.
func Find(folder string) (string, error) {
	if path := plainOrCompressed(filepath.Join(folder, "ibdiagnet2"+dumpSuffix)); path != "" {
		return path, nil
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return "", err
	}
	names := lists.Map(entries, func(e os.DirEntry) string { return strings.TrimSuffix(e.Name(), ".gz") })
	dumps := slices.Compact(lists.Filter(names, func(name string) bool { return strings.HasSuffix(name, dumpSuffix) }))
	switch len(dumps) {
	case 0:
		return "", fmt.Errorf("%s: the folder has no ibdiagnet2.db_csv", folder)
	case 1:
		return plainOrCompressed(filepath.Join(folder, dumps[0])), nil
	}
	return "", fmt.Errorf("%s: the folder has several dumps, so give one of them: %q", folder, words.List(dumps))
}

// plainOrCompressed returns path, or that of its gzipped form, or "" if neither is there.
func plainOrCompressed(path string) string {
	for _, candidate := range []string{path, path + ".gz"} {
		if _, err := os.Lstat(candidate); err == nil {
			return candidate
		}
	}
	return ""
}

// LoadFolder reads the dump in a folder, and the modules in the .cables file of the same name, if there is one.
func LoadFolder(folder string) (*sweep.Snapshot, error) {
	path, err := Find(folder)
	if err != nil {
		return nil, err
	}
	s, err := Load(path)
	if err != nil {
		return nil, err
	}
	cablesPath := plainOrCompressed(strings.TrimSuffix(strings.TrimSuffix(path, ".gz"), dumpSuffix) + cablesSuffix)
	if cablesPath == "" {
		return s, nil
	}
	c, err := textfile.Load(cablesPath, MaxBytes, readCables)
	if err != nil {
		return nil, fmt.Errorf("%w (to do without the modules, give %s)", err, path)
	}
	c.addTo(s)
	return s, nil
}
