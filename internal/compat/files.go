package compat

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/google/renameio/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ibsweep/ibsweep/discover/target"
)

const (
	defaultNameMap = "/etc/rdma/ib-node-name-map"
	maxSettings    = 1 << 20
)

// openOptional opens path or, if that is empty, fallback. As upstream does, it
// goes on without a file that cannot be opened, and returns nil.
func (s *invocation) openOptional(path, fallback string) *os.File {
	file, err := os.Open(cmp.Or(path, fallback))
	if err != nil && (path != "" || !errors.Is(err, fs.ErrNotExist)) {
		s.warn("%v; going on without it", err)
	}
	return file
}

func (s *invocation) declareNameMap() {
	s.flags.StringVar(&s.nameMap, "node-name-map", "", "`FILE` of node names (default "+defaultNameMap+")")
}

func (s *invocation) readNames() target.NameMap {
	file := s.openOptional(s.nameMap, defaultNameMap)
	if file == nil {
		return nil
	}
	defer file.Close()
	names, err := target.ReadNameMap(file, file.Name())
	if err != nil {
		s.warn("%v; going on without the map", err)
	}
	return names
}

// A setting is a line NAME=VALUE.
type setting struct{ where, name, value string }

// readSettings reads a file of settings and # comments. Its errors never quote
// the file, which may hold a key.
func (s *invocation) readSettings(path, fallback string) (settings []setting, found bool, err error) {
	file := s.openOptional(path, fallback)
	if file == nil {
		return nil, false, nil
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxSettings+1))
	if err != nil {
		return nil, true, err
	}
	if len(data) > maxSettings {
		return nil, true, fmt.Errorf("%s: larger than the limit of %d MB", file.Name(), maxSettings>>20)
	}
	for i, line := range strings.Split(string(data), "\n") {
		where := fmt.Sprintf("%s:%d", file.Name(), i+1)
		line, _, _ = strings.Cut(line, "#")
		if name, value, ok := strings.Cut(line, "="); ok {
			settings = append(settings, setting{where, strings.TrimSpace(name), strings.TrimSpace(value)})
		} else if strings.TrimSpace(line) != "" {
			return nil, true, fmt.Errorf("%s: want NAME=VALUE", where)
		}
	}
	return settings, true, nil
}

// writeFile replaces a regular file whole or not at all. A link, pipe or device is written through.
func writeFile(path string, data []byte) error {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, data, 0o644)
	}
	return renameio.WriteFile(path, data, 0o644)
}
