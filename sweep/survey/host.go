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
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/access"
	"github.com/ibsweep/ibsweep/internal/base/clock"
	"github.com/ibsweep/ibsweep/internal/base/pool"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/umad"
	"github.com/ibsweep/ibsweep/sweep"
)

// A localHost reads the cables of this host, each through its own port.
type localHost struct {
	*Surveyor
	cables  []*localCable
	options sweep.Options
	accept  bool // adapters that are gone are no longer to be expected
}

// A localCable is one of the host's ports. An SMP leaves only by the device that
// it was sent to, so each plane is opened separately.
type localCable struct {
	access.Port
	planes  []*localPort // none if the port is down
	limited error        // why the last reading took the host's end from sysfs
}

var (
	errOwnCounters = errors.New("a port does not answer its own counter queries")
	errOwnState    = errors.New("a port does not report its own state")
)

func (s *Surveyor) localSource(options sweep.Options, accept bool) (source, error) {
	ports, err := s.localPorts()
	if err == nil {
		err = s.host.Prepare()
	}
	if err != nil {
		return source{}, err
	}
	h := &localHost{Surveyor: s, options: options, accept: accept}
	h.options.Scope = sweep.LocalHost
	for _, port := range ports {
		h.cables = append(h.cables, h.open(port, s.host.Planes(port)))
	}
	return source{take: h.read, err: func() error { return nil }, close: h.close}, nil
}

// choosesPort reports whether the job is about some of the host's ports only.
func (s *Surveyor) choosesPort() bool { return s.opts.Adapter != "" || s.opts.Port != 0 }

func (s *Surveyor) localPorts() ([]access.Port, error) {
	ports, err := s.host.Ports()
	// A host without ports gets a finding, not an error.
	if errors.Is(err, umad.ErrNoPort) && !s.choosesPort() {
		return nil, nil
	}
	return ports, err
}

func (h *localHost) open(port access.Port, planes []access.Port) *localCable {
	c := &localCable{Port: port}
	if port.Down() != nil {
		return c
	}
	if planes == nil {
		planes = []access.Port{port}
	}
	for _, plane := range planes {
		local := &localPort{Port: plane}
		local.client, local.failure = h.host.Open(plane)
		c.planes = append(c.planes, local)
	}
	return c
}

func (h *localHost) close() {
	for _, c := range h.cables {
		(&connection{ports: c.planes}).close()
	}
}

// read returns one snapshot of all the host's cables.
func (h *localHost) read(ctx context.Context, prior sweep.Prior) (*observation, error) {
	began, now := time.Now(), clock.Now(ctx)
	adapters, err := h.adapters()
	if err != nil {
		return nil, err
	}
	ctx, cancel := h.reading(ctx, LocalDeadline)
	defer cancel()
	opts := h.options
	opts.Prior = prior
	parts := make([][]*sweep.Snapshot, len(h.cables))
	errs := make([]error, len(h.cables))
	pool.Each(h.cables, func(i int, c *localCable) { parts[i], errs[i] = c.read(ctx, opts, adapters) })
	if err := cmp.Or(errs...); err != nil {
		return nil, err
	}
	s, err := mergeCables(append(slices.Concat(parts...), h.brokenAdapters(adapters)...))
	if err != nil {
		return nil, err
	}
	s.Time, s.Duration = now, time.Since(began)
	s.Simulated, s.Prior = h.host.Simulated(), prior
	s.Scope, s.Wanted, s.Implied = sweep.LocalHost, opts.Wanted, opts.Implied
	s.AddSections(opts.Sections...)
	if s.Has(sweep.SectionFirmware) {
		addFirmware(s, adapters)
	}
	s.Source, s.Notes = h.describe()
	h.opts.Names.Apply(s.Fabric)
	return &observation{Snapshot: s, accepted: h.listAdapters(s, adapters)}, nil
}

// adapters returns what sysfs now shows, which is nothing of a simulator.
func (h *localHost) adapters() ([]umad.Adapter, error) {
	if h.host.Simulated() {
		return nil, nil
	}
	return h.host.Sysfs.Adapters()
}

// brokenAdapters keeps an adapter that cannot even list its ports from passing for absent.
func (h *localHost) brokenAdapters(adapters []umad.Adapter) (parts []*sweep.Snapshot) {
	for _, a := range adapters {
		if a.Err != nil && len(a.Ports) == 0 && a.Role == umad.Rail && !h.choosesPort() {
			parts = append(parts, fromSysfs(adapters, umad.Port{Adapter: a.Name, Number: 1}, 0))
		}
	}
	return parts
}

// describe names the ports, and says which were seen in sysfs.
func (h *localHost) describe() (source string, notes []string) {
	var names, reasons []string
	ownEnds := 0
	for _, c := range h.cables {
		names = append(names, c.Name)
		switch {
		case errors.Is(c.limited, errOwnCounters):
			ownEnds++
		case c.limited != nil:
			reasons = append(reasons, limitation(c.limited))
		}
	}
	if limited := len(reasons); limited > 0 {
		slices.Sort(reasons)
		why := strings.Join(slices.Compact(reasons), "; ")
		notes = append(notes, fmt.Sprintf("saw only the host's end of %d of %d ports, in sysfs (%s)", limited, len(names), why))
	}
	if ownEnds > 0 {
		notes = append(notes, fmt.Sprintf("read the host's end of %d of %d ports in sysfs (%v)", ownEnds, len(names), errOwnCounters))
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

// read reads each plane of the cable over the wire or, failing that, the host's
// end of it in sysfs.
func (c *localCable) read(ctx context.Context, opts sweep.Options, adapters []umad.Adapter) ([]*sweep.Snapshot, error) {
	parts := make([]*sweep.Snapshot, len(c.planes))
	errs := make([]error, len(c.planes))
	pool.Each(c.planes, func(i int, local *localPort) { parts[i], errs[i] = readLink(ctx, local, opts) })
	c.limited = nil
	if c.Sysfs == nil {
		return parts, cmp.Or(errs...)
	}
	seen := slices.IndexFunc(parts, func(part *sweep.Snapshot) bool { return part != nil && part.Fabric.Start.State != 0 })
	if seen < 0 {
		if len(c.planes) > 0 {
			c.limited = cmp.Or(cmp.Or(errs...), errOwnState)
		}
		return []*sweep.Snapshot{fromSysfs(adapters, *c.Sysfs, opts.Wanted)}, nil
	}
	for i, local := range c.planes {
		if parts[i] == nil {
			parts[i] = unseenPlane(parts[seen].Fabric.Start, local.Sysfs.Number)
		}
	}
	if c.replaceUnansweredEnds(parts, opts.Wanted) {
		c.limited = errOwnCounters
	}
	return parts, nil
}

func readLink(ctx context.Context, local *localPort, opts sweep.Options) (*sweep.Snapshot, error) {
	if local.failure != nil {
		return nil, local.failure
	}
	f, err := discover.Walk(ctx, local.client, discover.Options{OneCable: true, Believed: []*discover.Fabric{opts.Prior.Cabling}})
	if err != nil {
		return nil, err
	}
	// The switch's firmware is not the host's concern, and sysfs has that of a real adapter.
	opts.Nodes = func(n *discover.Node) bool { return n == f.Start.Node && local.Sysfs == nil }
	return sweep.Read(ctx, local.client, f, opts), nil
}

// unseenPlane stands for a plane that could not be queried. sysfs has no state for single planes.
func unseenPlane(sibling *discover.Port, number mad.PortNum) *sweep.Snapshot {
	n := &discover.Node{GUID: sibling.Node.GUID, Type: sibling.Node.Type, NumPorts: max(sibling.Node.NumPorts, number)}
	p := n.AddPort(number)
	p.GUID = sibling.GUID
	f := discover.NewFabric([]*discover.Node{n})
	f.Start = p
	f.Gaps = []discover.Gap{{Kind: discover.NoPortInfo, At: p.ID()}}
	return &sweep.Snapshot{Fabric: f}
}

// mergeCables joins one-cable snapshots, whose ends may be on the same nodes.
func mergeCables(parts []*sweep.Snapshot) (s *sweep.Snapshot, err error) {
	s = &sweep.Snapshot{Readings: map[discover.PortID]*sweep.Reading{}, NodeReadings: map[mad.GUID]sweep.NodeReading{}}
	var graph discover.Builder
	for _, part := range parts {
		if err := graph.Merge(part.Fabric); err != nil {
			return nil, err
		}
		maps.Copy(s.Readings, part.Readings)
		if guid := part.Fabric.Start.Node.GUID; !slices.Contains(s.Local, guid) {
			s.Local = append(s.Local, guid)
		}
		maps.Copy(s.NodeReadings, part.NodeReadings)
		s.AddSections(part.Sections...)
	}
	if s.Fabric, err = graph.Fabric(); err != nil {
		return nil, err
	}
	s.Fabric.Start = nil // There is one for each cable.
	return s, nil
}
