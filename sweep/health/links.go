package health

import (
	"cmp"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// The checks of a link's state and rate.
const (
	CheckState CheckName = "state"
	CheckWidth CheckName = "width"
	CheckSpeed CheckName = "speed"
)

var (
	stateCheck = Check{
		Name: CheckState, Doc: "A port has a link but is not Active, or has a cable but is disabled; or a host that is being qualified has too few Active ports",
		Run: checkStates, Recheck: recheckState, Harm: harmOutage,
	}
	widthCheck = Check{
		Name: CheckWidth, Doc: "A link is narrower than is required, or than both its ends have enabled",
		Run: eachCable(judgeWidth), Recheck: recheckCable(judgeWidth), Watch: WatchLink, Harm: harmSlow,
	}
	speedCheck = Check{
		Name: CheckSpeed, Doc: "A link is slower than is required, or than both its ends have enabled",
		Run: eachCable(judgeSpeed), Recheck: recheckCable(judgeSpeed), Watch: WatchLink, Harm: harmSlow,
	}
)

var (
	notActive = advice{"not-active", Inspect, PartManager,
		"The subnet manager has not brought the port up, so it carries no traffic.",
		"Check that a subnet manager is running, and look for this port in its log:", "show"}
	noLocalLink = advice{"local-port-down", Inspect, PartCable,
		"It has no link.", "Check its cable, or choose another port with --ca and --port.", ""}
	untrainedLanes = advice{"untrained-lanes", Reseat, PartCable,
		"Lanes failed to train: a bent pin, a dirty optic or a half-seated plug.",
		"Reseat both ends, replace the cable if it stays narrow, and check with:", "show"}
	slowLink = advice{"slow-link", Reseat, PartCable,
		"The cable is not rated for the higher speed, or is too poor to train at it.",
		"Check the cable's rating, reseat or replace it, and check with:", "show"}
	endsDisagree = advice{"ends-disagree", Retest, PartCable,
		"The link was retraining while it was read.", "Look again, and reseat the cable if the ends still disagree:", "show"}
)

// A cableJudge returns the finding on p's cable, or nil.
type cableJudge func(*Pass, *discover.Port) *draft

// reportedEnd returns the end of p's cable that an operator knows: the host's, or else the lower.
func reportedEnd(p *discover.Port) *discover.Port {
	far := cmp.Or(p.Peer, p)
	if p.Node.IsHost() != far.Node.IsHost() && far.Node.IsHost() || p.Node.IsHost() == far.Node.IsHost() && far.ID().Compare(p.ID()) < 0 {
		return far
	}
	return p
}

// eachCable returns a Run that judges each cable once.
func eachCable(judge cableJudge) func(*Pass) {
	return func(pass *Pass) {
		for p := range pass.readings() {
			end := reportedEnd(p)
			if !p.Cabled() || end != p && pass.Reading(end) != nil {
				continue
			}
			if d := judge(pass, end); d != nil {
				pass.report(*d)
			}
		}
	}
}

// recheckCable returns a Recheck that needs both ends to answer, unless the finding
// rests on the host's end alone. It judges the cable again, since an earlier run may
// have filed its finding under the other end.
func recheckCable(judge cableJudge) func(*Pass, Open) Answer {
	return func(pass *Pass, o Open) Answer {
		p, _ := pass.read(o.Finding.At)
		if p == nil || p.State == 0 {
			return CannotTell
		}
		bothEnds := p.Peer != nil && p.Peer.State != 0
		// Host is set when all of a host's rails were read, so that they can be compared.
		ownEnd := o.Finding.Peer == End{} && pass.Host != "" && p.State == smp.Active && p.Width != 0 && p.Speed != 0
		return goneIf((bothEnds || ownEnd) && judge(pass, reportedEnd(p)) == nil)
	}
}

func checkStates(whole *Pass) {
	for _, pass := range subnets.of(whole) {
		if !unmanaged(pass) {
			eachCable(judgeState)(pass)
		}
		if p := pass.Fabric.Start; pass.localPortDown() && pass.Scope != sweep.LocalHost {
			pass.report(onCable(p, Unknown, noLocalLink).saying("the local port, %v, is down, so no fabric was seen", p))
		}
	}
	checkDisabled(whole)
	whole.reportOwn(CheckState, hostFindings.of(whole))
}

func recheckState(pass *Pass, o Open) Answer {
	switch {
	case o.Finding.Reason == noVerbs.reason || o.Finding.Reason == functionInactive.reason:
		return recheckFunction(pass, o)
	case o.Finding.Reason == portDisabled.reason:
		p := pass.Fabric.Port(o.Finding.At.ID())
		return goneIf(p != nil && p.State != 0 && (p.Phys != smp.Disabled || pass.Reading(p).Outcome(sweep.SectionPHY) == sweep.WasRead))
	case o.Finding.At.Port == 0:
		return recheckHost(pass, o)
	}
	return recheckCable(judgeState)(pass, o)
}

// unmanaged reports whether no subnet manager has brought up even the local
// port, so that ports which are not Active are one finding and not one each.
func unmanaged(pass *Pass) bool {
	return pass.Scope != sweep.LocalHost && pass.Fabric.Stranded() && !pass.localPortDown() && !pass.Fabric.Start.SMLID.Unicast()
}

// awaitsManager reports whether p's cable is on a switch that has other links and no
// Active one, or that has no LID yet, as after its restart. That says nothing against the hosts on it.
func awaitsManager(p *discover.Port) bool {
	if p.Peer == nil {
		return false
	}
	for _, end := range []*discover.Port{p, p.Peer} {
		n, own := end.Node, end.Addressed()
		active := slices.ContainsFunc(n.Ports, func(q *discover.Port) bool { return q.Number != 0 && q.State == smp.Active })
		// A host's own check sees no other link of its switch.
		if n.Type == smp.Switch && !active && (countLinks(n) > 1 || own.Number == 0 && own.State != 0 && own.LID == 0) {
			return true
		}
	}
	return false
}

func countLinks(n *discover.Node) (links int) {
	for _, p := range n.Ports {
		if p.Number != 0 && p.Peer != nil {
			links++
		}
	}
	return links
}

func judgeState(pass *Pass, p *discover.Port) *draft {
	for _, end := range []*discover.Port{p, cmp.Or(p.Peer, p)} {
		if end.State != smp.Initialize && end.State != smp.Armed {
			continue
		}
		// It is only a warning, since a host that is booting passes through here.
		d := onOwnLink(end, Warning, notActive).that("has a link but is in state %v, not Active", end.State)
		needed := !pass.asked.hasSparePorts(p)
		switch waiting := awaitsManager(p); {
		case waiting && needed:
			d.blame = blameShared
		case waiting:
			d.blame = blameNobody
		case needed:
			d.impact = disables
		}
		return &d
	}
	return nil
}

func judgeWidth(pass *Pass, p *discover.Port) *draft {
	peer, rule, width := cmp.Or(p.Peer, p), pass.limits.Rules(p).Width, p.LinkRate().Width
	if width == 0 || rule.Given && !rule.On {
		return nil
	}
	narrow := func(format string, args ...any) *draft {
		return new(onOwnLink(p, Critical, untrainedLanes).that(format, args...))
	}
	b := bundleOf(pass, p)
	switch {
	case !b.planes || b.first != p:
	case rule.On && b.width() < rule.Value && (b.down > 0 || b.complete):
		return narrow("runs at %dx over %s, below the required %v", uint8(b.width()), words.Count(len(b.up), "plane", "planes"), rule.Value)
	case !rule.On && b.down > 0 && (len(b.up) > 1 || p.Planes() != nil):
		return narrow("has a link on only %d of its %d planes", len(b.up), len(b.up)+b.down)
	}
	// The rule is for whole cables. A plane is only held to what its ends have enabled.
	rule.On = rule.On && !p.Backplane() && !b.planes
	best := (p.WidthsEnabled & peer.WidthsEnabled).Best()
	unexplained := !rule.On && lacksMeasure(pass, p, width, best)
	switch {
	case rule.On && width < rule.Value:
		return narrow("runs at %v, below the required %v", width, rule.Value)
	case !rule.On && p.Peer != nil && width < best:
		return narrow("runs at %v though both ends have %v enabled", width, best)
	case p.Width != peer.Width && min(p.Width, peer.Width) != 0:
		return new(onOwnLink(p, Warning, endsDisagree).sayingOfBothEnds("%v reports %v but %v reports %v", p, p.Width, peer, peer.Width))
	case unexplained && width == 1 && p.Speed < smp.XDR && p.Planes() == nil:
		// Before XDR no adapter has a single lane.
		return narrow("runs at 1x")
	case unexplained && p.Planes() == nil && width < usualRate(pass, p).Width:
		return new(onOwnLink(p, Warning, belowSiblings).that("runs at %v though most of this host's adapters of that model run at %v", width, usualRate(pass, p).Width))
	}
	return nil
}

func judgeSpeed(pass *Pass, p *discover.Port) *draft {
	peer, rule, speed := cmp.Or(p.Peer, p), pass.limits.Rules(p).Speed, p.LinkRate().Speed
	if speed == 0 || rule.Given && !rule.On {
		return nil
	}
	rule.On = rule.On && !p.Backplane()
	switch best := (p.SpeedsEnabled & peer.SpeedsEnabled).Best(); {
	case rule.On && speed < rule.Value:
		return new(onOwnLink(p, Critical, slowLink).that("runs at %v, below the required %v", speed, rule.Value))
	case !rule.On && p.Peer != nil && speed < best:
		return new(onOwnLink(p, Warning, slowLink).that("runs at %v though both ends have %v enabled", speed, best))
	case p.Speed != peer.Speed && min(p.Speed, peer.Speed) != 0:
		return new(onOwnLink(p, Warning, endsDisagree).sayingOfBothEnds("%v reports %v but %v reports %v", p, p.Speed, peer, peer.Speed))
	case !rule.On && lacksMeasure(pass, p, speed, best) && speed < usualRate(pass, p).Speed:
		return new(onOwnLink(p, Warning, belowSiblings).that("runs at %v though most of this host's adapters of that model run at %v", speed, usualRate(pass, p).Speed))
	}
	return nil
}

// lacksMeasure reports whether the local host cannot tell if p's link could do better
// than it does. Best is the most that those of its ends which answered have enabled.
func lacksMeasure[T smp.Width | smp.Speed](pass *Pass, p *discover.Port, active, best T) bool {
	return pass.Scope == sweep.LocalHost && active != best && (p.Peer == nil || best == 0)
}
