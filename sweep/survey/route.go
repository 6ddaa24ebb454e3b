package survey

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/pool"
	"github.com/ibsweep/ibsweep/internal/fabric/route"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// maxRoutePairs is twice the rails and planes of the largest host.
const maxRoutePairs = 64

// RouteOptions tune [Surveyor.Route].
type RouteOptions struct {
	From, To string // targets, each for one host, switch or port
	Extras

	Baseline string        // a snapshot's file: what has risen since is judged
	Wait     time.Duration // read, wait this long, read again and judge the increase
}

// Route follows the forwarding tables between two hosts or switches, both ways
// and on each rail, and judges the cables on the way. The routes are in the snapshot.
func (s *Surveyor) Route(ctx context.Context, opts RouteOptions) (*Result, error) {
	open := s.fabricSource(func(ctx context.Context, c *connection, prior sweep.Prior) (*observation, error) {
		return s.observeRoutes(ctx, c, prior, opts)
	})
	return s.runOnce(ctx, SweepOptions{Comparison: Comparison{Baseline: opts.Baseline}, Wait: opts.Wait, NoState: true}, false, open)
}

func (s *Surveyor) observeRoutes(ctx context.Context, c *connection, prior sweep.Prior, opts RouteOptions) (*observation, error) {
	began := time.Now()
	ctx, cancel := s.reading(ctx, DefaultDeadline)
	defer cancel()
	defer s.progress(Progress{Stage: Finished})

	subnets, err := s.walk(ctx, c, discover.Options{Believed: []*discover.Fabric{prior.Cabling}})
	if err != nil {
		return nil, err
	}
	routes, err := traceRoutes(ctx, subnets, opts)
	if err != nil {
		return nil, cmp.Or(c.err(), err)
	}
	req := request{options: opts.sweepOptions(health.Targets, s.opts.Thresholds)}
	req.choose = func(_, _ *discover.Fabric) (selection, error) { return cablesOf(routes), nil }
	o, err := s.readSubnets(ctx, c, subnets, prior, req)
	if err != nil {
		return nil, cmp.Or(c.err(), err)
	}
	o.Routes, o.Duration = routes, time.Since(began)
	return o, nil
}

// traceRoutes returns each route followed by its way back.
func traceRoutes(ctx context.Context, subnets []subnet, opts RouteOptions) ([]route.Route, error) {
	f, err := joinFabrics(subnets)
	if err != nil {
		return nil, err
	}
	from, err := routeEnds(f, opts.From)
	if err != nil {
		return nil, err
	}
	to, err := routeEnds(f, opts.To)
	if err != nil {
		return nil, err
	}
	type trip struct {
		client   *mad.Client
		from, to *discover.Port
	}
	var trips []trip
	taken := map[[2]*discover.Port]bool{}
	for _, sub := range subnets {
		for a, b := range route.Pairs(portsOn(sub.fabric, from), portsOn(sub.fabric, to)) {
			// Between the rails of one host, each pair comes up in both orders.
			if !taken[[2]*discover.Port{b, a}] {
				taken[[2]*discover.Port{a, b}] = true
				trips = append(trips, trip{sub.client, a, b}, trip{sub.client, b, a})
			}
		}
	}
	switch {
	case len(trips) == 0:
		return nil, fmt.Errorf("%q and %q are not two ports of one subnet", opts.From, opts.To)
	case len(trips) > 2*maxRoutePairs:
		return nil, fmt.Errorf("%q and %q make more than %d pairs of ports; name an adapter of each, as in HOST:mlx5_0", opts.From, opts.To, maxRoutePairs)
	}
	routes := make([]route.Route, len(trips))
	pool.Each(trips, func(i int, t trip) { routes[i] = route.Trace(ctx, t.client, t.from, t.to) })
	return routes, nil
}

// routeEnds returns the ports with an address that a target stands for.
func routeEnds(f *discover.Fabric, text string) (ends []discover.PortID, err error) {
	chosen, err := Selection{Targets: []string{text}}.require(f, nil)
	if err != nil {
		return nil, err
	}
	var first *discover.Node
	for p := range f.Ports() {
		if !chosen.has(p) {
			continue
		}
		first = cmp.Or(first, p.Node)
		if first.DeviceID() != p.Node.DeviceID() {
			return nil, fmt.Errorf("%q matches both %s and %s, and a route has one host or switch at each end; ibsweep sweep --paths takes many",
				text, first.DisplayName(), p.Node.DisplayName())
		}
		ends = append(ends, p.Addressed().ID())
	}
	return slices.Compact(ends), nil
}

func portsOn(f *discover.Fabric, ids []discover.PortID) (ports []*discover.Port) {
	for _, id := range ids {
		if p := f.Port(id); p != nil {
			ports = append(ports, p)
		}
	}
	return ports
}

func cablesOf(routes []route.Route) selection {
	chosen := selection{scope: sweep.Named, ports: map[discover.PortID]bool{}}
	for _, r := range routes {
		for _, hop := range r.Hops {
			if !hop.From.Internal() {
				chosen.ports[hop.From.ID()] = true
			}
		}
		if r.Exit != nil && r.Exit.Cabled() {
			chosen.ports[r.Exit.ID()] = true
		}
	}
	return chosen
}
