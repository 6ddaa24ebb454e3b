package survey

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/sweep"
)

// serialFinder returns a function that finds a module on the fabric. It looks where the module
// was last seen, and only then at all the others, which takes as many packets as a sweep.
func (s *Surveyor) serialFinder(ctx context.Context, subnets []subnet, prior sweep.Prior) func(serial string) []discover.PortID {
	read := func(selected func(*discover.Port) bool) (parts []*sweep.Snapshot) {
		for _, sub := range subnets {
			opts := sweep.Options{Select: selected, Sections: []sweep.Section{sweep.SectionPHY}, WantedOnly: true, Uncabled: true}
			parts = append(parts, s.readSubnet(ctx, sub, opts))
		}
		return parts
	}
	all, known := sync.OnceValue(func() []*sweep.Snapshot { return read(nil) }), map[string][]discover.PortID{}
	find := func(parts []*sweep.Snapshot, serial string) (found []discover.PortID) {
		for _, part := range parts {
			found = append(found, part.WithSerial(serial)...)
		}
		return found
	}
	return func(serial string) []discover.PortID {
		if known[serial] == nil {
			known[serial] = find(read(func(p *discover.Port) bool {
				return slices.ContainsFunc(prior.Samples[p.ID()], func(old sweep.Sample) bool { return strings.EqualFold(old.Serial, serial) })
			}), serial)
		}
		if known[serial] == nil {
			known[serial] = find(all(), serial)
		}
		return known[serial]
	}
}
