// Package access opens the ways into a fabric: the host's own ports, ibsim, or
// the built-in simulator.
package access

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ibsweep/ibsweep/internal/base/clock"
	"github.com/ibsweep/ibsweep/internal/sim"
	"github.com/ibsweep/ibsweep/internal/wire/keys"
	"github.com/ibsweep/ibsweep/internal/wire/pcap"
	"github.com/ibsweep/ibsweep/internal/wire/sa"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/umad"
)

// Options say which fabric to talk to, and how.
type Options struct {
	Adapter    string      // the local adapter, if not the best
	Port       mad.PortNum // and its port
	AllSubnets bool        // list the subnets even if there is one, and discover them all; other jobs cover all in any case
	Root       string      // holds the host's sys and dev, as in a container

	Sim   string    // simulate "demo", or the fabric of an ibnetdiscover or scenario file
	IBSim bool      // use a running ibsim
	Now   time.Time // with a simulator, and only then, the time at which the clock starts

	Client    mad.Options
	MKeyFile  string // one M_Key, or OpenSM's guid2mkey
	VSKeyFile string // one key of the vendor class, or OpenSM's guid2vskey
	PathSL    bool   // ask the subnet administrator for each path's service level
	TraceFile string // record every packet, without keys, for Wireshark

	// DefaultState replaces the default state directory: /var/lib/ibsweep for root, and else one in $XDG_STATE_HOME.
	DefaultState string
}

// A Host is where ibsweep runs. It is safe for concurrent use.
type Host struct {
	Options
	Sysfs umad.Host

	// Prepare opens the files that the options name. It does so once, since a key may come from a pipe.
	Prepare func() error

	simulator   func() (*sim.Fabric, error)
	clockOffset time.Duration
	trace       *pcap.File // shared by all its ports
	keys        atomic.Pointer[keys.Ring]
}

// New returns the host of opts. It opens nothing yet.
func New(opts Options) *Host {
	h := &Host{Options: opts, Sysfs: umad.Host{Root: opts.Root}}
	h.Prepare = sync.OnceValue(h.prepare)
	h.simulator = sync.OnceValues(func() (*sim.Fabric, error) { return sim.Load(opts.Sim) })
	if h.Simulated() && !opts.Now.IsZero() {
		h.clockOffset = time.Until(opts.Now)
	}
	return h
}

func (h *Host) prepare() (err error) {
	if err := h.loadKeys(); err != nil {
		return err
	}
	if h.TraceFile != "" {
		h.trace, err = pcap.Create(h.TraceFile)
	}
	return err
}

func (h *Host) loadKeys() error {
	if h.MKeyFile == "" && h.VSKeyFile == "" {
		return nil
	}
	ring, err := keys.Load(h.MKeyFile, h.VSKeyFile)
	if err == nil {
		h.keys.Store(ring)
	}
	return err
}

// ReloadKeys reads the key files again for the ports that are opened from now on,
// unless one is a pipe. After an error the old keys hold.
func (h *Host) ReloadKeys() error {
	for _, path := range []string{h.MKeyFile, h.VSKeyFile} {
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
			return nil
		}
	}
	return h.loadKeys()
}

// Close finishes the trace.
func (h *Host) Close() error {
	if h.trace == nil {
		return nil
	}
	return h.trace.Close()
}

// Simulated reports whether the fabric is a simulator's.
func (h *Host) Simulated() bool { return h.IBSim || h.Sim != "" }

// WithClock returns ctx with the clock by which this host dates what it reads.
func (h *Host) WithClock(ctx context.Context) context.Context {
	return clock.Shifted(ctx, h.clockOffset)
}

// StateDir keeps each simulator's state apart from a real fabric's.
func (h *Host) StateDir(dir string) string {
	switch {
	case h.IBSim:
		return filepath.Join(dir, "simulated", "ibsim")
	case h.Sim != "":
		return filepath.Join(dir, "simulated", "builtin")
	}
	return dir
}

// JournalDir is [Host.StateDir] of dir or, if that is empty, of the default directory.
func (h *Host) JournalDir(dir string) (string, error) {
	switch xdg := os.Getenv("XDG_STATE_HOME"); {
	case dir != "":
	case h.DefaultState != "":
		dir = h.DefaultState
	case os.Geteuid() == 0:
		dir = "/var/lib/ibsweep"
	case filepath.IsAbs(xdg):
		dir = filepath.Join(xdg, "ibsweep")
	default:
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("%w; give --state", err)
		}
		dir = filepath.Join(home, ".local", "state", "ibsweep")
	}
	return h.StateDir(dir), nil
}

// Open returns a client on a local port.
func (h *Host) Open(port Port) (*mad.Client, error) {
	if err := h.Prepare(); err != nil {
		return nil, err
	}
	t, err := port.Dial()
	if err != nil {
		return nil, err
	}
	if h.trace != nil {
		t = h.trace.Wrap(t)
	}
	opts := h.Client
	opts.LocalGUID = port.GUID
	if ring := h.keys.Load(); ring != nil {
		opts.Keys = ring
	}
	return mad.NewClient(t, opts), nil
}

// AskServiceLevels gives c the service level of each path, if PathSL asks for
// that. After an error c can still be used.
func (h *Host) AskServiceLevels(ctx context.Context, c *mad.Client, port Port) error {
	if !h.PathSL {
		return nil
	}
	from, err := port.Describe(ctx, c)
	if err == nil {
		err = sa.UsePathSLs(ctx, c, from)
	}
	if err != nil {
		return fmt.Errorf("%w; using SL 0", err)
	}
	return nil
}

func (h *Host) checkChoice() error {
	switch {
	case h.IBSim && h.Sim != "":
		return errors.New("--ibsim and --sim are two different fabrics; give one")
	case h.Simulated() && (h.Adapter != "" || h.Port != 0):
		return errors.New("--ca and --port choose a real adapter; a simulator's host comes from SIM_HOST or its scenario")
	}
	return nil
}
