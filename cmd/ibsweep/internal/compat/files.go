package compat

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/internal/base/atomicfile"
	"github.com/ibsweep/ibsweep/internal/base/textfile"
)

const (
	defaultNameMap = "/etc/rdma/ib-node-name-map"
	maxSettings    = textfile.MB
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
	text, err := textfile.ReadAll(file, file.Name(), maxSettings)
	if err != nil {
		return nil, true, err
	}
	for i, line := range strings.Split(string(text), "\n") {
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

func writeFile(path string, data []byte) error {
	return atomicfile.Write(path, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}
