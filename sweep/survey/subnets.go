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

// A rail is a local port, from which a job may reach a subnet.
type rail struct {
	access.Port
	client  *mad.Client // nil until it is opened
	failure error       // why it cannot be used
	manager mad.GUID    // the port of its subnet's manager, or 0 if that is not known

	levelsAsked bool
	headStart   *sweep.HeadStart // if set, a walk reads counters into it
	earlier     *discover.Fabric // if set, a walk takes from it all but the doubted ports
	doubted     []discover.PortID
}

// A subnet is what a walk from one rail found: nothing, if the rail has failed.
type subnet struct {
	*rail
	fabric *discover.Fabric
}

// A connection is the local ports of one job. Those of rails are used, and spare are not.
type connection struct {
	rails, spare []*rail
}

// connect opens the best local port or, for all subnets, every one that has a link.
func (s *Surveyor) connect(ctx context.Context) (*connection, error) {
	best, others, err := s.host.Choose()
	if err == nil {
		err = cmp.Or(best.Down(), s.host.Prepare())
	}
	if err != nil {
		return nil, err
	}
	c := &connection{rails: []*rail{{Port: best}}}
	for _, port := range others {
		planeOfAnother := slices.ContainsFunc(slices.Concat(c.rails, c.spare), func(r *rail) bool { return r.GUID == port.GUID })
		switch {
		case planeOfAnother && port.GUID != 0:
		case s.opts.AllSubnets && port.Down() == nil:
			c.rails = append(c.rails, &rail{Port: port})
		default:
			c.spare = append(c.spare, &rail{Port: port})
		}
	}
	ctx, cancel := s.reading(ctx, DefaultDeadline)
	defer cancel()
	pool.Each(c.rails, func(_ int, r *rail) {
		r.client, r.failure = s.host.Open(r.Port)
		// With keys, a packet to a node that is not yet known would raise a trap.
		if r.failure == nil && len(c.rails) > 1 && s.opts.MKeyFile == "" {
			r.manager = managerOf(ctx, r)
		}
	})
	if !slices.ContainsFunc(c.rails, func(r *rail) bool { return r.failure == nil }) {
		return nil, c.rails[0].failure
	}
	return c, nil
}

// managerOf tells rails of one subnet from others before any has been walked.
// Subnets reuse LIDs and mostly their prefix, but each has its own manager's port.
func managerOf(ctx context.Context, r *rail) mad.GUID {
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
	for _, r := range c.rails {
		if r.client != nil {
			_ = r.client.Close()
		}
	}
}

// err returns why the only port of the job can send no more, or nil. One of
// several that fails leaves its subnet unknown, and hides no other.
func (c *connection) err() error {
	if len(c.rails) > 1 {
		return nil
	}
	return c.rails[0].client.Err()
}

// walk discovers each subnet of c once, in parallel, and names the nodes.
func (s *Surveyor) walk(ctx context.Context, c *connection, opts discover.Options) ([]subnet, error) {
	var subnets, failed []subnet
	var nodes atomic.Int64
	opts.Progress = func(int) { s.progress(Progress{Stage: Discovering, Done: int(nodes.Add(1))}) }
	for pending := c.rails; len(pending) > 0; {
		var round []subnet
		round, pending = oneForEachManager(pending)
		pool.Each(round, func(i int, sub subnet) { round[i] = s.walkFrom(ctx, sub.rail, opts) })
		for _, sub := range round {
			switch {
			case sub.failure != nil:
				failed = append(failed, sub)
			case !slices.ContainsFunc(subnets, sub.overlaps):
				subnets = append(subnets, sub)
			}
		}
		pending = slices.DeleteFunc(pending, func(r *rail) bool { return isOn(r, subnets) })
	}
	if subnets == nil {
		return nil, failed[0].failure
	}
	// A rail that failed hides nothing if another has seen its subnet.
	failed = slices.DeleteFunc(failed, func(sub subnet) bool { return isOn(sub.rail, subnets) })
	subnets = append(subnets, failed...)
	slices.SortFunc(subnets, func(a, b subnet) int { return slices.Index(c.rails, a.rail) - slices.Index(c.rails, b.rail) })
	return subnets, nil
}

// oneForEachManager picks the rails to walk from at once. Of those whose manager
// is not known it picks one, since its walk may show that the others are on its subnet.
func oneForEachManager(rails []*rail) (round []subnet, rest []*rail) {
	picked := map[mad.GUID]bool{}
	for _, r := range rails {
		if picked[r.manager] && r.failure == nil {
			rest = append(rest, r)
			continue
		}
		picked[r.manager] = true
		round = append(round, subnet{rail: r})
	}
	return round, rest
}

func (s *Surveyor) walkFrom(ctx context.Context, r *rail, opts discover.Options) subnet {
	if r.failure != nil {
		return subnet{r, &discover.Fabric{}}
	}
	if !r.levelsAsked {
		r.levelsAsked = true
		s.warn(s.host.AskServiceLevels(ctx, r.client, r.Port))
	}
	fabric, err := r.discover(ctx, opts)
	if err == nil && s.opts.AllSubnets && fabric.Start.Number != 0 && fabric.Start.State == smp.Down {
		err = errors.New("it has no link") // That walk is complete, yet proves nothing.
	}
	if err != nil {
		r.failure = err
		return subnet{r, &discover.Fabric{}}
	}
	s.opts.Names.Apply(fabric)
	return subnet{r, fabric}
}

func (r *rail) discover(ctx context.Context, opts discover.Options) (*discover.Fabric, error) {
	if r.earlier != nil {
		return discover.Rewalk(ctx, r.client, r.earlier, r.doubted, opts)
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
func isOn(r *rail, subnets []subnet) bool {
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
