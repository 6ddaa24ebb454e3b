package discover_test

import (
	"fmt"
	"testing"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/sim"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// multiPlane returns three adapters with a plane on each of four ASICs, of which
// the first links+1 are linked in a row.
func multiPlane(links int) *sim.Fabric {
	var b builder
	xdr := smp.Rate{Width: 1, Speed: smp.XDR}
	hosts := []*discover.Node{b.add(smp.CA, 4), b.add(smp.CA, 4), b.add(smp.CA, 4)}
	for plane := range 4 {
		asic := b.add(smp.Switch, 8)
		for i, host := range hosts {
			p := host.AddPort(mad.PortNum(plane + 1))
			p.GUID = host.GUID
			sim.Plug(p, asic.AddPort(mad.PortNum(i+1)), xdr)
		}
		if plane > 0 && plane <= links {
			sim.Plug(b[len(b)-2].AddPort(7), asic.AddPort(8), xdr)
		}
	}
	return b.simulate()
}

func TestFindsEveryPlane(t *testing.T) {
	for links := range 4 {
		for start := range mad.PortNum(4) {
			run(t, fmt.Sprintf("%d links between ASICs, from plane %d", links, start+1), func(t *testing.T) {
				s := multiPlane(links)
				c := mad.NewClient(s.Open(s.Graph.Start.Node.Port(start+1)), mad.Options{})
				defer c.Close()
				f := must(discover.Walk(t.Context(), c, discover.Options{}))
				checkWhole(t, s, f)
				for p := range f.Ports() {
					to, _ := p.Route()
					if info, err := smp.GetNodeInfo(t.Context(), c, to); err != nil || info.GUID() != p.Node.GUID {
						t.Errorf("the route to %v leads to %v: %v", p, info.GUID(), err)
					}
				}
			})
		}
	}
}

func TestDownLocalPlaneIsNoGap(t *testing.T) {
	run(t, "", func(t *testing.T) {
		s := multiPlane(3)
		sim.Unplug(s.Graph.Start.Node.Port(3))
		f := walk(s, discover.Options{})
		if !f.Complete() || len(f.Start.Planes()) != 3 {
			t.Errorf("planes %v, and gaps: %s", f.Start.Planes(), gaps(f))
		}
	})
}
