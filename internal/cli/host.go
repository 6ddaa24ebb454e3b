package cli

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

	"golang.org/x/sync/errgroup"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/umad"
	"github.com/ibsweep/ibsweep/sweep"
)

// A localHost reads the cables of this host, each through its own port.
type localHost struct {
	*survey
	ports   []localPort
	clients []*mad.Client // nil where limited says why not
	limited []error
}

func (s *survey) openHost() (*localHost, error) {
	ports, err := s.fabric.localPorts()
	// To have no port at all is a verdict, not an error.
	if err != nil && (!errors.Is(err, umad.ErrNoPort) || s.fabric.adapter != "" || s.fabric.port != 0) {
		return nil, err
	}
	if !s.fabric.simulated() && s.fabric.adapter == "" && s.fabric.port == 0 {
		// An adapter so broken that it lists no port must not pass for absent.
		adapters, _ := s.fabric.host.Adapters() // localPorts has reported any error
		for _, a := range adapters {
			if a.Err != nil && len(a.Ports) == 0 {
				ports = append(ports, s.fabric.realPort(umad.Port{Adapter: a.Name, Number: 1}))
			}
		}
	}
	if err := s.fabric.prepare(); err != nil {
		return nil, err
	}
	h := &localHost{s, ports, make([]*mad.Client, len(ports)), make([]error, len(ports))}
	for i, p := range ports {
		if p.sysfs != nil && !p.sysfs.Up() {
			continue
		}
		if h.clients[i], h.limited[i] = s.fabric.client(p); h.limited[i] != nil && p.sysfs == nil {
			h.close()
			return nil, h.limited[i]
		}
	}
	return h, nil
}

func (h *localHost) close() {
	for _, c := range h.clients {
		if c != nil {
			_ = c.Close() // nothing is lost if that fails
		}
	}
}

// read returns one snapshot of all the host's cables.
func (h *localHost) read(ctx context.Context, prior sweep.Prior) (*sweep.Snapshot, error) {
	began := time.Now()
	ctx, cancel := h.fabric.reading(ctx)
	defer cancel()
	opts := sweep.Options{Scope: sweep.LocalHost, Wanted: h.thresholds.Wanted(), Prior: prior}
	parts := make([]*sweep.Snapshot, len(h.ports))
	sysfs := sync.OnceValues(h.fabric.host.Adapters) // only if a port needs it
	var group errgroup.Group
	for i := range h.ports {
		group.Go(func() (err error) {
			defer func() {
				if cause := recover(); cause != nil {
					err = fmt.Errorf("internal error: %v", cause)
				}
			}()
			parts[i], err = h.readPort(ctx, i, opts, sysfs)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	s := mergeCables(parts)
	s.Time, s.Duration, s.Simulated, s.Prior = began.UTC(), time.Since(began), h.fabric.simulated(), prior
	s.Scope, s.Wanted = sweep.LocalHost, opts.Wanted
	var names, reasons []string
	for i, p := range h.ports {
		if names = append(names, p.name); h.limited[i] != nil {
			reasons = append(reasons, limitation(h.limited[i]))
		}
	}
	if s.Source = strings.Join(names, ", "); reasons != nil {
		slices.Sort(reasons)
		s.Notes = []string{fmt.Sprintf("saw only the host's end of %d of %d ports, in sysfs (%s)", len(reasons), len(names), strings.Join(slices.Compact(reasons), "; "))}
	}
	h.names.Apply(s.Fabric)
	return s, nil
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

// readPort reads one cable over the wire or, failing that, its near end in sysfs.
func (h *localHost) readPort(ctx context.Context, i int, opts sweep.Options, sysfs func() ([]umad.Adapter, error)) (*sweep.Snapshot, error) {
	port, c := h.ports[i], h.clients[i]
	if c != nil {
		f, err := discover.Walk(ctx, c, discover.Options{OneCable: true})
		if err == nil {
			return sweep.Read(ctx, c, f, opts), nil
		}
		if h.limited[i] = err; port.sysfs == nil {
			return nil, err
		}
	}
	adapters, err := sysfs()
	if err != nil {
		return nil, err
	}
	return fromSysfs(adapters, *port.sysfs, opts.Wanted), nil
}

// mergeCables joins one-cable snapshots, whose ends may be on the same nodes.
func mergeCables(parts []*sweep.Snapshot) *sweep.Snapshot {
	s := &sweep.Snapshot{Readings: map[discover.PortID]*sweep.Reading{}}
	nodes := map[mad.GUID]*discover.Node{}
	var gaps []discover.Gap
	adopt := func(p *discover.Port) *discover.Port {
		if nodes[p.Node.GUID] == nil {
			n := *p.Node
			n.Ports, nodes[n.GUID] = nil, &n
		}
		n := nodes[p.Node.GUID]
		n.NumPorts = max(n.NumPorts, p.Number)
		return n.AddPort(p.Number)
	}
	for _, part := range parts {
		for p := range part.Fabric.Ports() {
			merged := adopt(p)
			merged.GUID, merged.Link, merged.Address = p.GUID, p.Link, p.Address
			if p.Peer != nil {
				merged.Peer = adopt(p.Peer)
			}
		}
		maps.Copy(s.Readings, part.Readings)
		gaps, s.Local = append(gaps, part.Fabric.Gaps...), append(s.Local, part.Fabric.Start.Node.GUID)
	}
	s.Fabric = discover.NewFabric(slices.Collect(maps.Values(nodes)))
	slices.SortFunc(gaps, func(a, b discover.Gap) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Kind, b.Kind)) })
	s.Fabric.Gaps = slices.CompactFunc(gaps, func(a, b discover.Gap) bool { return a.At == b.At && a.Kind == b.Kind })
	return s
}
