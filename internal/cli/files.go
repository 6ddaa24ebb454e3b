package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/discover/topofile"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

const (
	defaultThresholds = "/etc/ibsweep/thresholds.yaml"
	defaultNameMap    = "/etc/rdma/ib-node-name-map"
)

func readFile[T any](path string, read func(io.Reader, string) (T, error)) (result T, err error) {
	file, err := os.Open(path)
	if err != nil {
		return result, err
	}
	defer file.Close()
	return read(file, path)
}

// readOptional reads path or, if that is empty, fallback if it exists.
func readOptional[T any](path, fallback string, read func(io.Reader, string) (T, error)) (result T, err error) {
	if path != "" {
		return readFile(path, read)
	}
	if result, err = readFile(fallback, read); errors.Is(err, fs.ErrNotExist) {
		return result, nil
	}
	return result, err
}

// A nameMapFlag is --node-name-map.
type nameMapFlag string

func (f *nameMapFlag) register(flags *pflag.FlagSet) {
	flags.StringVar((*string)(f), "node-name-map", "", "`FILE` of node names (default "+defaultNameMap+", if it exists)")
}

func (f nameMapFlag) load() (target.NameMap, error) {
	return readOptional(string(f), defaultNameMap, target.ReadNameMap)
}

// A thresholdsFlag is --thresholds.
type thresholdsFlag string

func (f *thresholdsFlag) register(flags *pflag.FlagSet) {
	flags.StringVar((*string)(f), "thresholds", "", "`FILE` of limits (default "+defaultThresholds+", else built in)")
}

func (f thresholdsFlag) load() (*health.Thresholds, error) {
	return readOptional(string(f), defaultThresholds, health.ReadThresholds)
}

// readCabling reads a snapshot or an ibnetdiscover file.
func readCabling(path string) (*discover.Fabric, error) {
	s, err := sweep.Load(path)
	switch {
	case errors.Is(err, sweep.ErrNotJSON):
		return topofile.ReadFile(path)
	case err != nil:
		return nil, err
	}
	return s.Fabric, nil
}

// readKey reads an M_Key: alone, or as the last word of each line of OpenSM's
// guid2mkey. Its errors never quote the file.
func readKey(r io.Reader, name string) (key mad.Key, err error) {
	const limit = 16 << 20
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), limit+1))
	if err != nil {
		return 0, err
	}
	if len(data) > limit {
		return 0, fmt.Errorf("%s: larger than the limit of %d MB", name, limit>>20)
	}
	found := false
	for i, line := range strings.Split(string(data), "\n") {
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		if len(words) == 0 {
			continue
		}
		v, err := strconv.ParseUint(words[len(words)-1], 0, 64)
		switch {
		case err != nil || len(words) > 2:
			return 0, fmt.Errorf("%s:%d: want a key such as 0x1234, alone or after a port's GUID", name, i+1)
		case found && mad.Key(v) != key:
			return 0, fmt.Errorf("%s:%d: this key differs from the one before; ibsweep needs one M_Key for the whole fabric", name, i+1)
		}
		key, found = mad.Key(v), true
	}
	if !found {
		return 0, fmt.Errorf("%s: holds no key", name)
	}
	return key, nil
}
