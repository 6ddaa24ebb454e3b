package survey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/access"
	"github.com/ibsweep/ibsweep/internal/base/pool"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// A localPort is a port of this host, from which a job may reach a subnet.
type localPort struct {
	access.Port
	client  *mad.Client // nil until it is opened
	failure error       // why it cannot be used
	manager mad.GUID    // the port of its subnet's manager, or 0 if that is not known

	levelsAsked bool
	headStart   *sweep.HeadStart // if set, a walk reads counters into it
	earlier     *discover.Fabric // if set, a walk reuses it for all but the stale ports
	stale       []discover.PortID
}

// A subnet is what a walk from one local port found. It is empty if the port failed.
type subnet struct {
	*localPort
	fabric *discover.Fabric
}

// A connection is the local ports of one job. The spare ones are not opened.
type connection struct {
	ports, spare []*localPort
}

// connect opens every local port that has a link, or the one that is chosen.
func (s *Surveyor) connect(ctx context.Context) (*connection, error) {
	return s.connectTo(ctx, !s.choosesPort())
}

// connectTo opens the best local port or, for all subnets, every one that has a link.
func (s *Surveyor) connectTo(ctx context.Context, allSubnets bool) (*connection, error) {
	best, others, err := s.host.Choose()
	if err == nil {
		err = cmp.Or(best.Down(), s.host.Prepare())
	}
	if err != nil {
		return nil, err
	}
	c := &connection{ports: []*localPort{{Port: best}}}
	for _, port := range others {
		planeOfAnother := slices.ContainsFunc(slices.Concat(c.ports, c.spare), func(r *localPort) bool { return r.GUID == port.GUID })
		switch {
		case planeOfAnother && port.GUID != 0:
		case allSubnets && port.Down() == nil:
			c.ports = append(c.ports, &localPort{Port: port})
		default:
			c.spare = append(c.spare, &localPort{Port: port})
		}
	}
	ctx, cancel := s.reading(ctx, DefaultDeadline)
	defer cancel()
	pool.Each(c.ports, func(_ int, r *localPort) {
		r.client, r.failure = s.host.Open(r.Port)
		// With keys, a packet to a node that is not yet known would raise a trap.
		if r.failure == nil && len(c.ports) > 1 && s.opts.MKeyFile == "" {
			r.manager = managerOf(ctx, r)
		}
	})
	if !slices.ContainsFunc(c.ports, func(r *localPort) bool { return r.failure == nil }) {
		return nil, c.ports[0].failure
	}
	return c, nil
}

// managerOf tells which local ports share a subnet, before any has been walked.
// Subnets reuse LIDs and usually their prefix, but their managers' port GUIDs differ.
func managerOf(ctx context.Context, r *localPort) mad.GUID {
	local, err := r.Describe(ctx, r.client)
	if err != nil || !local.SMLID.Unicast() {
		return 0
	}
	info, err := smp.GetNodeInfo(ctx, r.client, mad.Route{LID: local.SMLID})
	if err != nil {
		return 0
	}
	return info.PortGUID()
}

// close ends the connection. Nothing is lost if that fails.
func (c *connection) close() {
	for _, r := range c.ports {
		if r.client != nil {
			_ = r.client.Close()
		}
	}
}

// err returns why the job's only port can no longer send, or nil. With several
// ports it is always nil: a failed one only leaves its own subnet unknown.
func (c *connection) err() error {
	if len(c.ports) > 1 {
		return nil
	}
	return c.ports[0].client.Err()
}

// walk discovers each subnet of c once, in parallel, and names the nodes.
func (s *Surveyor) walk(ctx context.Context, c *connection, opts discover.Options) ([]subnet, error) {
	var subnets, failed []subnet
	var nodes atomic.Int64
	opts.Progress = func(int) { s.progress(Progress{Stage: Discovering, Done: int(nodes.Add(1))}) }
	for pending := c.ports; len(pending) > 0; {
		var round []subnet
		round, pending = oneForEachManager(pending)
		pool.Each(round, func(i int, sub subnet) { round[i] = s.walkFrom(ctx, sub.localPort, len(c.ports) > 1, opts) })
		for _, sub := range round {
			switch {
			case sub.failure != nil:
				failed = append(failed, sub)
			case !slices.ContainsFunc(subnets, sub.overlaps):
				subnets = append(subnets, sub)
			}
		}
		pending = slices.DeleteFunc(pending, func(r *localPort) bool { return isOn(r, subnets) })
	}
	if subnets == nil {
		return nil, failed[0].failure
	}
	// A failed port does not matter if another has seen its subnet.
	failed = slices.DeleteFunc(failed, func(sub subnet) bool { return isOn(sub.localPort, subnets) })
	subnets = append(subnets, failed...)
	slices.SortFunc(subnets, func(a, b subnet) int { return slices.Index(c.ports, a.localPort) - slices.Index(c.ports, b.localPort) })
	return subnets, nil
}

// oneForEachManager picks the ports to walk from at once. Of those whose manager is
// not known it picks one, since its walk may show that the others are on its subnet.
func oneForEachManager(ports []*localPort) (round []subnet, rest []*localPort) {
	picked := map[mad.GUID]bool{}
	for _, r := range ports {
		if picked[r.manager] && r.failure == nil {
			rest = append(rest, r)
			continue
		}
		picked[r.manager] = true
		round = append(round, subnet{localPort: r})
	}
	return round, rest
}

func (s *Surveyor) walkFrom(ctx context.Context, r *localPort, oneOfSeveral bool, opts discover.Options) subnet {
	if r.failure != nil {
		return subnet{r, &discover.Fabric{}}
	}
	if !r.levelsAsked {
		r.levelsAsked = true
		s.warn(s.host.AskServiceLevels(ctx, r.client, r.Port))
	}
	fabric, err := r.discover(ctx, opts)
	if err == nil && oneOfSeveral && fabric.Start.Number != 0 && fabric.Start.State == smp.Down {
		err = errors.New("it has no link") // That walk is complete, yet proves nothing.
	}
	if err != nil {
		r.failure = err
		return subnet{r, &discover.Fabric{}}
	}
	s.opts.Names.Apply(fabric)
	return subnet{r, fabric}
}

func (r *localPort) discover(ctx context.Context, opts discover.Options) (*discover.Fabric, error) {
	if r.earlier != nil {
		return discover.Rewalk(ctx, r.client, r.earlier, r.stale, opts)
	}
	if r.headStart != nil {
		opts.Found = r.headStart.Found
	}
	return discover.Walk(ctx, r.client, opts)
}

// overlaps reports whether two walks were of one subnet, as with two managers on it.
func (sub subnet) overlaps(other subnet) bool {
	start := sub.fabric.Start
	return other.fabric.Port(start.ID()) != nil
}

// isOn reports whether r is on one of the subnets.
func isOn(r *localPort, subnets []subnet) bool {
	for _, sub := range subnets {
		if r.manager != 0 && r.manager == sub.manager && sub.failure == nil || portWithGUID(sub.fabric, r.GUID) != nil {
			return true
		}
	}
	return false
}

func portWithGUID(f *discover.Fabric, guid mad.GUID) *discover.Port {
	for p := range f.Ports() {
		if p.GUID == guid && guid != 0 {
			return p
		}
	}
	return nil
}

// unswept names the host's ports that have a link to a subnet which was not walked.
func (c *connection) unswept(subnets []subnet) (names []string) {
	for _, r := range c.spare {
		if r.Down() == nil && !isOn(r, subnets) {
			names = append(names, r.Name)
		}
	}
	return names
}

// joinFabrics returns the graph of all the subnets, on which targets are looked up.
func joinFabrics(subnets []subnet) (*discover.Fabric, error) {
	if len(subnets) == 1 {
		return subnets[0].fabric, nil
	}
	var graph discover.Builder
	for _, sub := range subnets {
		if err := graph.Merge(sub.fabric); err != nil {
			return nil, fmt.Errorf("with the subnet of %s: %w", sub.Name, err)
		}
		if sub.failure != nil {
			graph.AddGap(discover.Gap{Kind: discover.GapKind("the subnet of " + sub.Name + " was not reached")})
		}
	}
	return graph.Fabric()
}
