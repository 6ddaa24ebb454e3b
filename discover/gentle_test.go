package discover_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/sim"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// threeTiers returns a host on a tree of five pods. The like spines of all pods
// share three cores, and have six adjacent cables to each.
func threeTiers() (b builder) {
	const pods, perTier, coresPerSpine, cables = 5, 20, 3, 6
	host := b.add(smp.CA, 1).AddPort(1)
	used := map[*discover.Node]mad.PortNum{}
	next := func(n *discover.Node) *discover.Port {
		used[n]++
		return n.AddPort(used[n])
	}
	switches := func(count int) (tier []*discover.Node) {
		for range count {
			tier = append(tier, b.add(smp.Switch, 40))
		}
		return tier
	}
	cores := switches(perTier * coresPerSpine)
	for pod := range pods {
		leaves, spines := switches(perTier), switches(perTier)
		if pod == 0 {
			sim.Plug(host, next(leaves[0]), hdr)
		}
		for i, spine := range spines {
			for _, leaf := range leaves {
				sim.Plug(next(leaf), next(spine), hdr)
			}
			for cable := range coresPerSpine * cables {
				sim.Plug(next(spine), next(cores[i*coresPerSpine+cable/cables]), hdr)
			}
		}
	}
	return b
}

// crowded walks s, and counts the packets that found three or more before them at their node.
func crowded(t *testing.T, s *sim.Fabric) (count int) {
	const service = 200 * time.Microsecond
	s.Faults.Latency = service
	free := map[*discover.Node]time.Time{}
	s.Observe = func(n *discover.Node, _ mad.Address, _ mad.Packet) {
		wait := max(time.Until(free[n]), 0)
		free[n] = time.Now().Add(wait + service)
		if wait > 2*service {
			count++
		}
	}
	if f := walk(s, discover.Options{}); !f.Complete() {
		t.Errorf("gaps: %s", gaps(f))
	}
	return count
}

// No window bounds the probes that meet at a node, since their goal is not yet
// known. The count varies with the order in which tasks run, so walks are summed:
// about 10 is usual, and about 140 if probes leave too few switches at a time.
func TestProbesSeldomMeet(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		count := 0
		for range 4 {
			count += crowded(t, threeTiers().simulate())
		}
		if count > 70 {
			t.Errorf("%d packets found three or more before them at their node", count)
		}
	})
}
