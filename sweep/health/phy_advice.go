package health

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// Both ends of a cable are in view here, which is what tells a fibre from a module.

// weaker is how many dB below its strongest neighbour a lane stands out: half the light.
const weaker = 3

// sentences joins those that are not empty.
func sentences(texts ...string) string {
	return strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), " ")
}

// replaceModule names p's module. An active cable's cannot be changed alone.
func (j *judge) replaceModule(p *discover.Port, cause string) advice {
	m := j.phyOf(p).Module
	what := "module"
	if m.Kind == mlx.ActiveCable || m.Kind == mlx.Copper {
		what = "cable and its module"
	}
	if m.Serial != "" {
		what += ", serial " + m.Serial + ","
	}
	return advice{cause, fmt.Sprintf("Replace the %s in %v, then run:", what, p), "recheck"}
}

func (j *judge) adviseOnLane(p *discover.Port, alarm laneAlarm) advice {
	if a, ok := j.adviseOnTwin(p); ok {
		return a
	}
	switch {
	case alarm.metric != metricRxPower:
		return j.replaceModule(p, "The module's laser is failing.")
	case alarm.low():
		return j.adviseOnLight(p, j.phyOf(p).Module.Lane(alarm.index))
	}
	return advice{"The receiver gets more light than it is made for.", "Check that the two modules match each other and the length of the fibre:", "show"}
}

// adviseOnLight finds out where the light of a lane that p receives is lost.
func (j *judge) adviseOnLight(p *discover.Port, lane int) advice {
	if j.weakTransmitter(p.Peer) {
		return j.replaceModule(p.Peer, "The module at the other end sends too little light.")
	}
	near, far := j.phyOf(p).Module, j.phyOf(p.Peer).Module
	cause := "The fibre is dirty or damaged, or the module at the other end, whose power is not known, is weak."
	if far != nil {
		if sent := valuesInUse(p.Peer, far, laneGauges[1]); near.Mapped && far.Mapped && far.Unreported == nil && lane < len(sent) {
			cause = fmt.Sprintf("The other end sends %.1f dBm on lane %d, so the light is lost in the fibre.", sent[lane], lane)
		} else if sent != nil && far.Unreported == nil {
			cause = fmt.Sprintf("The other end sends at least %.1f dBm on every lane, so the light is lost in the fibre.", slices.Min(sent))
		}
	}
	if near.Kind == mlx.ActiveCable {
		return advice{cause, "Replace the cable, whose fibre cannot be unplugged for cleaning, then run:", "recheck"}
	}
	return advice{cause, "Clean both ends of the fibre, or replace it if that was done before, then run:", "recheck"}
}

// weakLane returns the lane of p that is lowest in a power, and whether it is
// under the module's limit or far under the others.
func (j *judge) weakLane(p *discover.Port, g laneGauge) (lane int, dBm float64, weak bool) {
	m := j.phyOf(p).Module
	if m == nil {
		return 0, 0, false
	}
	values, gauge := valuesInUse(p, m, g), g.of(m)
	if values == nil || mayBeAnothers(p, m) {
		return 0, 0, false
	}
	lowest := slices.Min(values)
	return m.Lane(slices.Index(values, lowest)), lowest, gauge.Limited() && lowest < gauge.Low || lowest <= slices.Max(values)-weaker
}

// weakTransmitter reports whether p sends too little on any lane. Lanes may be
// crossed on the way, so it does not ask which.
func (j *judge) weakTransmitter(p *discover.Port) bool {
	_, _, weak := j.weakLane(p, laneGauges[1])
	return weak
}

// adviseOnSignal explains errors that p receives.
func (j *judge) adviseOnSignal(p *discover.Port) advice {
	if a, ok := j.adviseOnTwin(p); ok {
		return a
	}
	if lane, dBm, weak := j.weakLane(p, laneGauges[0]); weak || j.weakTransmitter(p.Peer) {
		a := j.adviseOnLight(p, lane)
		if m := j.phyOf(p).Module; weak && m.Mapped {
			a.cause = sentences(fmt.Sprintf("Lane %d receives %.1f dBm.", lane, dBm), a.cause)
		}
		return a
	}
	if m := j.phyOf(p).Module; m != nil && m.Kind == mlx.Transceiver {
		return advice{
			"No lane is weak, so reflections or either module may be at fault.",
			"Clean the fibre and reseat both modules, or swap one if that was done before, then run:", "recheck",
		}
	}
	return badCable("A damaged or loose cable.")
}

// adviseOnTwin blames p's module if two cables that it serves are bad, since
// two fibres seldom fail together.
func (j *judge) adviseOnTwin(p *discover.Port) (advice, bool) {
	m := j.phyOf(p).Module
	if m == nil || p.Node.Type != smp.Switch || !j.badAtThisEnd(p) {
		return advice{}, false
	}
	for _, twin := range p.Node.Ports {
		other := j.phyOf(twin).Module
		if twin == p || twin == p.Peer || other == nil || moduleAt(twin, other) != moduleAt(p, m) || !j.badAtThisEnd(twin) {
			continue
		}
		first, second := p, twin
		if twin.Number < p.Number {
			first, second = twin, p
		}
		return j.replaceModule(first, fmt.Sprintf("Ports %d and %d share one module and both are bad, so this is one job: the module.", first.Number, second.Number)), true
	}
	return advice{}, false
}

// badAtThisEnd reports whether p has a fault that its far end does not explain.
func (j *judge) badAtThisEnd(p *discover.Port) bool {
	ownLane := j.laneAlarms(p) != nil && !mayBeAnothers(p, j.phyOf(p).Module)
	return (j.excesses(p) != nil || ownLane) && !j.weakTransmitter(p.Peer)
}

// describeCable returns what the registers add to any finding on a cable: who
// dropped a link that went down, and which modules it has.
func (j *judge) describeCable(f Finding) string {
	if f.At.Port == 0 || !j.Has(sweep.SectionPHY) {
		return ""
	}
	p := j.Fabric.Port(f.At.ID())
	if p == nil {
		return ""
	}
	var drop string
	if f.Counter != nil && *f.Counter == pma.LinkDownedCounter || p.State == smp.Down {
		drop = j.describeDrop(p)
	}
	return sentences(drop, j.describeModules(p))
}

// describeDrop says which end last took p's link down, and why. An end that
// owns up knows the reason best.
func (j *judge) describeDrop(p *discover.Port) string {
	const format = "The link was last dropped by %v: %v."
	ends := []*discover.Port{p, p.Peer}
	for _, end := range ends {
		if d := j.phyOf(end).Diagnosis; d != nil && d.Blame == mlx.ThisEnd {
			return fmt.Sprintf(format, end, d.Reason)
		}
	}
	for _, end := range ends {
		d := j.phyOf(end).Diagnosis
		if d == nil || d.Blame != mlx.FarEnd {
			continue
		}
		reason := d.RemoteReason
		if reason == 0 {
			reason = d.Reason
		}
		if end.Peer == nil {
			return fmt.Sprintf(format, "the other end", reason)
		}
		return fmt.Sprintf(format, end.Peer, reason)
	}
	for _, end := range ends {
		if d := j.phyOf(end).Diagnosis; d != nil && d.Reason > 1 {
			return fmt.Sprintf("The link last went down, says %v, for this reason: %v.", end, d.Reason)
		}
	}
	return ""
}

func (j *judge) describeModules(p *discover.Port) string {
	near, far := j.phyOf(p).Module, j.phyOf(p.Peer).Module
	switch {
	case near == nil && far == nil:
		return ""
	case near == nil:
		return fmt.Sprintf("Module: %v in %v.", far, p.Peer)
	case far == nil:
		return fmt.Sprintf("Module: %v in %v.", near, p)
	case near.String() == far.String():
		return fmt.Sprintf("Cable: %v.", near)
	}
	return fmt.Sprintf("Modules: %v in %v, and %v in %v.", near, p, far, p.Peer)
}
