package survey

import (
	"context"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/clock"
	"github.com/ibsweep/ibsweep/sweep"
)

// Discover walks the fabric, and returns a snapshot that has no readings. With
// detail the nodes keep their attributes, as with [discover.Options]. It covers
// one subnet unless [Access] asks for all, since that is what a topology file holds.
func (s *Surveyor) Discover(ctx context.Context, detail bool) (*sweep.Snapshot, error) {
	ctx = s.host.WithClock(ctx)
	c, err := s.connectTo(ctx, s.opts.AllSubnets)
	if err != nil {
		return nil, err
	}
	defer c.close()
	ctx, cancel := s.reading(ctx, DefaultDeadline)
	defer cancel()
	defer s.progress(Progress{Stage: Finished})
	subnets, err := s.walk(ctx, c, discover.Options{Detail: detail})
	if err != nil {
		return nil, err
	}
	snapshot := &sweep.Snapshot{Time: clock.Now(ctx), Simulated: s.host.Simulated()}
	if snapshot.Fabric, err = joinFabrics(subnets); err != nil {
		return nil, err
	}
	var sources []string
	for _, sub := range subnets {
		sources = append(sources, sub.Name)
		s.warn(sub.failure)
	}
	snapshot.Source, snapshot.Unswept = strings.Join(sources, ", "), c.unswept(subnets)
	return snapshot, c.err()
}
