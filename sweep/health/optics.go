package health

import (
	"fmt"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
)

// Both ends of a cable are in view here, which is what tells a fibre from a module.

// weaker is how many dB below its strongest neighbour a lane stands out: half the light.
const weaker = 3

// replaceModule names p's module. An active cable's cannot be changed alone.
func replaceModule(pass *Pass, p *discover.Port, reason Reason, cause string) advice {
	m := pass.phyOf(p).Module
	part, what := PartModule, "module"
	if m.Kind == mlx.ActiveCable || m.Kind == mlx.Copper {
		part, what = PartCable, "cable and its module"
	}
	if m.Serial != "" {
		what += ", serial " + m.Serial + ","
	}
	return advice{reason, Replace, part, cause, fmt.Sprintf("Replace the %s in %v, then run:", what, p), "recheck"}
}

func adviseOnLane(pass *Pass, p *discover.Port, alarm laneAlarm) advice {
	if a, ok := adviseOnTwin(pass, p); ok {
		return a
	}
	switch {
	case alarm.metric != metricRxPower:
		return replaceModule(pass, p, "failing-laser", "The module's laser is failing.")
	case alarm.low():
		return adviseOnLight(pass, p, pass.phyOf(p).Module.Lane(alarm.index))
	}
	return advice{"too-much-light", Inspect, PartModule,
		"The receiver gets more light than it is made for.", "Check that the two modules match each other and the length of the fibre:", "show"}
}

// adviseOnLight finds out where the light of a lane that p receives is lost.
func adviseOnLight(pass *Pass, p *discover.Port, lane int) advice {
	if weakTransmitter(pass, p.Peer) {
		return replaceModule(pass, p.Peer, "weak-transmitter", "The module at the other end sends too little light.")
	}
	near, far := pass.phyOf(p).Module, pass.phyOf(p.Peer).Module
	cause := "The fibre is dirty or damaged, or the module at the other end, whose power is not known, is weak."
	if far != nil {
		if sent := valuesInUse(p.Peer, far, laneGauges[1]); near.Mapped && far.Mapped && far.Unreported == nil && lane < len(sent) {
			cause = fmt.Sprintf("The other end sends %.1f dBm on lane %d, so the light is lost in the fibre.", sent[lane], lane)
		} else if sent != nil && far.Unreported == nil {
			cause = fmt.Sprintf("The other end sends at least %.1f dBm on every lane, so the light is lost in the fibre.", slices.Min(sent))
		}
	}
	if near.Kind == mlx.ActiveCable {
		return advice{"low-light", Replace, PartCable, cause, "Replace the cable, whose fibre cannot be unplugged for cleaning, then run:", "recheck"}
	}
	return advice{"low-light", Clean, PartFibre, cause, "Clean both ends of the fibre, or replace it if that was done before, then run:", "recheck"}
}

// weakLane returns the lane of p that is lowest in a power, and whether it is
// under the module's limit or far under the others.
func weakLane(pass *Pass, p *discover.Port, g laneGauge) (lane int, dBm float64, weak bool) {
	m := pass.phyOf(p).Module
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
func weakTransmitter(pass *Pass, p *discover.Port) bool {
	_, _, weak := weakLane(pass, p, laneGauges[1])
	return weak
}

// adviseOnSignal explains errors that p receives.
func adviseOnSignal(pass *Pass, p *discover.Port) advice {
	if a, ok := adviseOnTwin(pass, p); ok {
		return a
	}
	if lane, dBm, weak := weakLane(pass, p, laneGauges[0]); weak || weakTransmitter(pass, p.Peer) {
		a := adviseOnLight(pass, p, lane)
		if m := pass.phyOf(p).Module; weak && m.Mapped {
			a.cause = sentences(fmt.Sprintf("Lane %d receives %.1f dBm.", lane, dBm), a.cause)
		}
		return a
	}
	if m := pass.phyOf(p).Module; m != nil && m.Kind == mlx.Transceiver {
		return advice{
			"bit-errors", Clean, PartFibre,
			"No lane is weak, so reflections or either module may be at fault.",
			"Clean the fibre and reseat both modules, or swap one if that was done before, then run:", "recheck",
		}
	}
	return badCable("bit-errors", "A damaged or loose cable.")
}

// adviseOnTwin blames p's module if two cables that it serves are bad, since
// two fibres seldom fail together.
func adviseOnTwin(pass *Pass, p *discover.Port) (advice, bool) {
	m := pass.phyOf(p).Module
	if m == nil || p.Node.Type != smp.Switch || !badAtThisEnd(pass, p) {
		return advice{}, false
	}
	for _, twin := range p.Node.Ports {
		other := pass.phyOf(twin).Module
		if twin == p || twin == p.Peer || other == nil || moduleAt(twin, other) != moduleAt(p, m) || !badAtThisEnd(pass, twin) {
			continue
		}
		first, second := p, twin
		if twin.Number < p.Number {
			first, second = twin, p
		}
		return replaceModule(pass, first, "twin-module", fmt.Sprintf("Ports %d and %d share one module and both are bad, so that module is the likely cause.", first.Number, second.Number)), true
	}
	return advice{}, false
}

// badAtThisEnd reports whether p has a fault that its far end does not explain.
func badAtThisEnd(pass *Pass, p *discover.Port) bool {
	ownLane := laneAlarms(pass, p) != nil && !mayBeAnothers(p, pass.phyOf(p).Module)
	return (excesses(pass, p) != nil || ownLane) && !weakTransmitter(pass, p.Peer)
}

// describeLastDrop is describeDrop for a finding on a link that went down, and else "".
func describeLastDrop(pass *Pass, f Finding) string {
	p := pass.Fabric.Port(f.At.ID())
	if p != nil && p.Number != 0 && (f.Counter != nil && *f.Counter == pma.LinkDownedCounter || p.State == smp.Down) {
		return describeDrop(pass, p)
	}
	return ""
}

// describeDrop says which end last took p's link down, and why. An end that
// says that it did knows the reason best.
func describeDrop(pass *Pass, p *discover.Port) string {
	const format = "The link was last dropped by %v: %v."
	ends := []*discover.Port{p, p.Peer}
	for _, end := range ends {
		if d := pass.phyOf(end).Diagnosis; d != nil && d.Blame == mlx.ThisEnd {
			return fmt.Sprintf(format, end, d.Reason)
		}
	}
	for _, end := range ends {
		d := pass.phyOf(end).Diagnosis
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
		if d := pass.phyOf(end).Diagnosis; d != nil && d.Reason > 1 {
			return fmt.Sprintf("The link last went down, says %v, for this reason: %v.", end, d.Reason)
		}
	}
	return ""
}
