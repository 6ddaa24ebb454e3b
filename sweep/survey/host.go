package survey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/clock"
	"github.com/ibsweep/ibsweep/internal/pool"
	"github.com/ibsweep/ibsweep/mad/umad"
	"github.com/ibsweep/ibsweep/sweep"
)

// A localHost reads the cables of this host, each through its own port. Where a
// rail has failed, only its near end is read, in sysfs.
type localHost struct {
	*Surveyor
	connection
	options sweep.Options
}

func (s *Surveyor) localSource(options sweep.Options) (source, error) {
	ports, err := s.host.Ports()
	chosen := s.opts.Adapter != "" || s.opts.Port != 0
	// To have no port at all is a verdict, not an error.
	if err != nil && (!errors.Is(err, umad.ErrNoPort) || chosen) {
		return source{}, err
	}
	if !s.host.Simulated() && !chosen {
		// An adapter so broken that it lists no port must not pass for absent.
		adapters, _ := s.host.Sysfs.Adapters() // Ports has reported any error.
		for _, a := range adapters {
			if a.Err != nil && len(a.Ports) == 0 {
				ports = append(ports, s.host.RealPort(umad.Port{Adapter: a.Name, Number: 1}))
			}
		}
	}
	if err := s.host.Prepare(); err != nil {
		return source{}, err
	}
	h := &localHost{Surveyor: s, options: options}
	h.options.Scope = sweep.LocalHost
	for _, port := range ports {
		r := &rail{Port: port}
		h.rails = append(h.rails, r)
		if port.Down() == nil {
			r.client, r.failure = s.host.Open(port)
		}
		if r.failure != nil && port.Sysfs == nil {
			h.close()
			return source{}, r.failure
		}
	}
	return source{take: h.read, err: func() error { return nil }, close: h.close}, nil
}

// read returns one snapshot of all the host's cables.
func (h *localHost) read(ctx context.Context, prior sweep.Prior) (*observation, error) {
	began, now := time.Now(), clock.Now(ctx)
	ctx, cancel := h.reading(ctx, LocalDeadline)
	defer cancel()
	opts := h.options
	opts.Prior = prior
	parts, errs := make([]*sweep.Snapshot, len(h.rails)), make([]error, len(h.rails))
	sysfs := sync.OnceValues(h.host.Sysfs.Adapters) // only if a port needs it
	pool.Each(h.rails, func(i int, r *rail) { parts[i], errs[i] = readCable(ctx, r, opts, sysfs) })
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	s, err := mergeCables(parts)
	if err != nil {
		return nil, err
	}
	s.Time, s.Duration = now, time.Since(began)
	s.Simulated, s.Prior = h.host.Simulated(), prior
	s.Scope, s.Wanted = sweep.LocalHost, opts.Wanted
	s.Source, s.Notes = h.describe()
	h.opts.Names.Apply(s.Fabric)
	return &observation{Snapshot: s}, nil
}

// describe names the ports, and says which were seen only in sysfs.
func (h *localHost) describe() (source string, notes []string) {
	var names, reasons []string
	for _, r := range h.rails {
		names = append(names, r.Name)
		if r.failure != nil {
			reasons = append(reasons, limitation(r.failure))
		}
	}
	if limited := len(reasons); limited > 0 {
		slices.Sort(reasons)
		why := strings.Join(slices.Compact(reasons), "; ")
		notes = append(notes, fmt.Sprintf("saw only the host's end of %d of %d ports, in sysfs (%s)", limited, len(names), why))
	}
	return strings.Join(names, ", "), notes
}

func limitation(err error) string {
	switch {
	case errors.Is(err, fs.ErrPermission):
		return "no permission on the umad device"
	case errors.Is(err, umad.ErrNoSMI):
		return umad.ErrNoSMI.Error()
	}
	cause, _, _ := strings.Cut(err.Error(), ";")
	return cause
}

// readCable reads one cable over the wire or, failing that, its near end in sysfs.
func readCable(ctx context.Context, r *rail, opts sweep.Options, sysfs func() ([]umad.Adapter, error)) (*sweep.Snapshot, error) {
	if r.client != nil {
		f, err := discover.Walk(ctx, r.client, discover.Options{OneCable: true, Believed: []*discover.Fabric{opts.Prior.Cabling}})
		if err == nil {
			return sweep.Read(ctx, r.client, f, opts), nil
		}
		r.failure = err
		if r.Sysfs == nil {
			return nil, err
		}
	}
	adapters, err := sysfs()
	if err != nil {
		return nil, err
	}
	return fromSysfs(adapters, *r.Sysfs, opts.Wanted), nil
}

// mergeCables joins one-cable snapshots, whose ends may be on the same nodes.
func mergeCables(parts []*sweep.Snapshot) (s *sweep.Snapshot, err error) {
	s = &sweep.Snapshot{Readings: map[discover.PortID]*sweep.Reading{}}
	var graph discover.Builder
	for _, part := range parts {
		if err := graph.Merge(part.Fabric); err != nil {
			return nil, err
		}
		maps.Copy(s.Readings, part.Readings)
		s.Local = append(s.Local, part.Fabric.Start.Node.GUID)
		s.Sections = append(s.Sections, part.Sections...)
	}
	slices.Sort(s.Sections)
	s.Sections = slices.Compact(s.Sections)
	if s.Fabric, err = graph.Fabric(); err != nil {
		return nil, err
	}
	s.Fabric.Start = nil // There is one for each cable.
	return s, nil
}
