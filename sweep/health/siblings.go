package health

import (
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

var belowSiblings = advice{"below-other-rails", Reseat, PartCable,
	"The link has trained badly, unless its cable or its switch allows no more.",
	"Reseat or replace the cable. If the rate is intended, give this port a links rule.", ""}

// usualRate returns the width and the speed that most of the local host's Active
// rails reach on cards like p's. It is the only measure where the far end is unknown.
func usualRate(pass *Pass, p *discover.Port) smp.Rate {
	boards := map[mad.GUID]string{}
	for _, a := range pass.Adapters {
		boards[a.GUID] = a.Board
	}
	if boards[p.Node.GUID] == "" || p.State != smp.Active {
		return smp.Rate{}
	}
	var widths []smp.Width
	var speeds []smp.Speed
	for _, guid := range pass.Local {
		n := pass.Fabric.Node(guid)
		if n == nil || boards[guid] != boards[p.Node.GUID] {
			continue
		}
		for _, port := range n.Ports {
			if r := railOf(port); r[0] == port && r.state() == smp.Active {
				widths, speeds = append(widths, r.rate().Width), append(speeds, r.rate().Speed)
			}
		}
	}
	return smp.Rate{Width: reachedByMost(widths), Speed: reachedByMost(speeds)}
}

// reachedByMost returns the highest value that more than half of values reach.
func reachedByMost[T ~uint8](values []T) T {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[(len(values)-1)/2]
}

// rate is that of all the planes together.
func (r rail) rate() (whole smp.Rate) {
	for _, plane := range r {
		whole.Width += plane.Width
		whole.Speed = max(whole.Speed, plane.Speed)
	}
	return whole
}
