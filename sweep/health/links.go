package health

import (
	"cmp"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// checkLink judges the state, width and speed of p's cable.
func (j *judge) checkLink(p *discover.Port) {
	// A host's end is the one that an operator knows.
	if p.Peer != nil && p.Peer.Node.IsHost() && !p.Node.IsHost() {
		p = p.Peer
	}
	j.checkState(p)
	j.checkWidth(p)
	j.checkSpeed(p)
}

// unmanaged reports whether no subnet manager has brought up even the local
// port, so that ports which are not Active are one finding and not one each.
func (j *judge) unmanaged() bool {
	return j.Scope != sweep.LocalHost && j.Fabric.Stranded() && !j.blind() && !j.Fabric.Start.SMLID.Unicast()
}

func (j *judge) checkState(p *discover.Port) {
	for _, end := range []*discover.Port{p, cmp.Or(p.Peer, p)} {
		if end.State != smp.Initialize && end.State != smp.Armed || j.unmanaged() {
			continue
		}
		severity := Warning // a host that is booting passes through here
		if j.qualifying && !j.hasSparePorts(p) {
			severity = Critical
		}
		j.add(about(end, severity, CheckState, "%v has a link but is in state %v, not Active", end, end.State), advice{
			"The subnet manager has not brought the port up, so it carries no traffic.",
			"Check that a subnet manager is running, and look for this port in its log:", "show",
		})
		return
	}
}

func (j *judge) checkWidth(p *discover.Port) {
	peer, rule, width := cmp.Or(p.Peer, p), j.rules(p).width, p.LinkRate().Width
	best := (p.WidthsEnabled & peer.WidthsEnabled).Best()
	lanes := advice{"Lanes failed to train: a bent pin, a dirty optic or a half-seated plug.", "Reseat both ends, replace the cable if it stays narrow, and check with:", "show"}
	switch {
	case width == 0 || rule.given && !rule.on:
	case rule.on && width < rule.value:
		j.add(about(p, Critical, CheckWidth, "%v runs at %v, below the required %v", p, width, rule.value), lanes)
	case !rule.on && p.Peer != nil && width < best:
		j.add(about(p, Critical, CheckWidth, "%v runs at %v though both ends have %v enabled", p, width, best), lanes)
	case p.Width != peer.Width && min(p.Width, peer.Width) != 0:
		j.add(about(p, Warning, CheckWidth, "%v reports %v but %v reports %v", p, p.Width, peer, peer.Width), unsettled)
	case !rule.on && j.Scope == sweep.LocalHost && p.WidthsEnabled == 0 && width == 1 && p.Speed < smp.XDR:
		// sysfs does not say what is enabled, but before XDR no adapter has a single lane.
		j.add(about(p, Critical, CheckWidth, "%v runs at 1x", p), lanes)
	}
}

var unsettled = advice{"The link was retraining while it was read.", "Look again, and reseat the cable if the ends still disagree:", "show"}

func (j *judge) checkSpeed(p *discover.Port) {
	peer, rule, speed := cmp.Or(p.Peer, p), j.rules(p).speed, p.LinkRate().Speed
	best := (p.SpeedsEnabled & peer.SpeedsEnabled).Best()
	slow := advice{"The cable is not rated for the higher speed, or is too poor to train at it.", "Check the cable's rating, reseat or replace it, and check with:", "show"}
	switch {
	case speed == 0 || rule.given && !rule.on:
	case rule.on && speed < rule.value:
		j.add(about(p, Critical, CheckSpeed, "%v runs at %v, below the required %v", p, speed, rule.value), slow)
	case !rule.on && p.Peer != nil && speed < best:
		j.add(about(p, Warning, CheckSpeed, "%v runs at %v though both ends have %v enabled", p, speed, best), slow)
	case p.Speed != peer.Speed && min(p.Speed, peer.Speed) != 0:
		j.add(about(p, Warning, CheckSpeed, "%v reports %v but %v reports %v", p, p.Speed, peer, peer.Speed), unsettled)
	}
}
