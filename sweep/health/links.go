package health

import (
	"cmp"
	"iter"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// cables yields each cable that the snapshot is about, by the end that an
// operator knows, and records those in which check has found nothing.
func (j *judge) cables(check Check) iter.Seq[*discover.Port] {
	return func(yield func(*discover.Port) bool) {
		for p := range j.readings() {
			if !p.Cabled() || p.Peer != nil && p.ID().Compare(p.Peer.ID()) > 0 && j.Reading(p.Peer) != nil {
				continue
			}
			if p.Peer != nil && p.Peer.Node.IsHost() && !p.Node.IsHost() {
				p = p.Peer
			}
			before := len(j.whole.Findings)
			if !yield(p) {
				return
			}
			// A cable whose other end is silent has not been shown to be well. Nor has
			// either end of one with a finding, which a run that saw less put at the other.
			if len(j.whole.Findings) == before && p.Peer != nil && p.State != 0 && p.Peer.State != 0 {
				j.checked(aspect{check: check}, p.ID(), p.Peer.ID())
			}
		}
	}
}

// checkStates reports the ports that should be Active and are not.
func (j *judge) checkStates() {
	j.eachSubnet(func(j *judge) {
		if !j.unmanaged() {
			for p := range j.cables(CheckState) {
				j.checkState(p)
			}
		}
		if !j.qualifying {
			j.checkLocalPort()
		}
	})
	for _, h := range j.hosts {
		j.checkHost(h)
	}
}

func (j *judge) checkWidths() {
	for p := range j.cables(CheckWidth) {
		j.checkWidth(p)
	}
}

func (j *judge) checkSpeeds() {
	for p := range j.cables(CheckSpeed) {
		j.checkSpeed(p)
	}
}

// unmanaged reports whether no subnet manager has brought up even the local
// port, so that ports which are not Active are one finding and not one each.
func (j *judge) unmanaged() bool {
	return j.Scope != sweep.LocalHost && j.Fabric.Stranded() && !j.blind() && !j.Fabric.Start.SMLID.Unicast()
}

// awaitsManager reports whether p's cable is on a switch that has other links and no
// Active one, as after its restart. That says nothing against the hosts on it.
func (j *judge) awaitsManager(p *discover.Port) bool {
	if j.Scope == sweep.LocalHost || p.Peer == nil {
		return false
	}
	for _, n := range []*discover.Node{p.Node, p.Peer.Node} {
		active := slices.ContainsFunc(n.Ports, func(q *discover.Port) bool { return q.Number != 0 && q.State == smp.Active })
		if n.Type == smp.Switch && !active && countCabled(n) > 1 {
			return true
		}
	}
	return false
}

func (j *judge) checkState(p *discover.Port) {
	for _, end := range []*discover.Port{p, cmp.Or(p.Peer, p)} {
		if end.State != smp.Initialize && end.State != smp.Armed {
			continue
		}
		severity := Warning // a host that is booting passes through here
		if j.qualifying && !j.hasSparePorts(p) {
			severity = Critical
		}
		f := about(end, severity, CheckState, "%v has a link but is in state %v, not Active", end, end.State)
		if j.awaitsManager(p) {
			f.Severity, f.Hosts = min(severity, Unknown), nil
		}
		j.add(f, advice{
			"The subnet manager has not brought the port up, so it carries no traffic.",
			"Check that a subnet manager is running, and look for this port in its log:", "show",
		})
		return
	}
}

var untrainedLanes = advice{
	"Lanes failed to train: a bent pin, a dirty optic or a half-seated plug.",
	"Reseat both ends, replace the cable if it stays narrow, and check with:", "show",
}

func (j *judge) checkWidth(p *discover.Port) {
	peer, rule, width := cmp.Or(p.Peer, p), j.rules(p).width, p.LinkRate().Width
	if width == 0 || rule.given && !rule.on {
		return
	}
	// The rule is for whole cables. A plane is only held to what its ends have enabled.
	if p.Backplane() || j.checkBundle(p, rule) {
		rule = setting[smp.Width]{}
	}
	best := (p.WidthsEnabled & peer.WidthsEnabled).Best()
	switch {
	case rule.on && width < rule.value:
		j.add(about(p, Critical, CheckWidth, "%v runs at %v, below the required %v", p, width, rule.value), untrainedLanes)
	case !rule.on && p.Peer != nil && width < best:
		j.add(about(p, Critical, CheckWidth, "%v runs at %v though both ends have %v enabled", p, width, best), untrainedLanes)
	case p.Width != peer.Width && min(p.Width, peer.Width) != 0:
		j.add(about(p, Warning, CheckWidth, "%v reports %v but %v reports %v", p, p.Width, peer, peer.Width), unsettled)
	case !rule.on && j.Scope == sweep.LocalHost && p.WidthsEnabled == 0 && width == 1 && p.Speed < smp.XDR:
		// sysfs does not say what is enabled, but before XDR no adapter has a single lane.
		j.add(about(p, Critical, CheckWidth, "%v runs at 1x", p), untrainedLanes)
	}
}

var unsettled = advice{"The link was retraining while it was read.", "Look again, and reseat the cable if the ends still disagree:", "show"}

func (j *judge) checkSpeed(p *discover.Port) {
	peer, rule, speed := cmp.Or(p.Peer, p), j.rules(p).speed, p.LinkRate().Speed
	if p.Backplane() && rule.on {
		rule = setting[smp.Speed]{}
	}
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
