package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// A laneGauge is one of the things that a module measures on each lane.
type laneGauge struct {
	metric     Metric
	name, unit string
	of         func(*mlx.Module) mlx.Gauge
	nothing    float64 // its value when it sees nothing
}

var laneGauges = []laneGauge{
	{metricRxPower, "receive power", "dBm", func(m *mlx.Module) mlx.Gauge { return m.RxPower }, mlx.NoLight},
	{metricTxPower, "transmit power", "dBm", func(m *mlx.Module) mlx.Gauge { return m.TxPower }, mlx.NoLight},
	{metricBias, "laser bias", "mA", func(m *mlx.Module) mlx.Gauge { return m.Bias }, 0},
}

// A laneAlarm is a reading outside its module's limits.
type laneAlarm struct {
	laneGauge
	index        int // among the module's values
	value, bound float64
}

func (a laneAlarm) low() bool { return a.value < a.bound }

// checkModules judges what each module measures, and what the firmware says of its link.
func (j *judge) checkModules() {
	j.checkPHYUnread()
	var unlit []string
	for p, r := range j.readings() {
		j.checkStatus(p, r)
		if !p.Cabled() || r.Outcome(sweep.SectionPHY) != sweep.WasRead && j.phyOf(p).Module == nil {
			continue
		}
		// A module that measures nothing has replaced any that did, but one that was
		// read only in part may lack just the lane that is dark.
		if r.Outcome(sweep.SectionPHY).Unread() == "" {
			for _, g := range laneGauges {
				j.checked(aspect{check: CheckModule, metric: g.metric}, p.ID())
				j.checked(aspect{check: CheckModule, metric: g.metric, byLane: true}, p.ID())
			}
		}
		for _, alarm := range j.laneAlarms(p) {
			j.reportLane(p, alarm)
		}
		if m := j.judgedModule(p); m != nil && overlooksLight(p, m) {
			unlit = append(unlit, p.String())
		}
	}
	if unlit != nil {
		slices.Sort(unlit)
		j.note("Light was not judged on some lanes of %s, whose modules show none although the link is up: %s.",
			words.Count(len(unlit), "cable end", "cable ends"), words.List(unlit))
	}
	j.checkSurroundings()
}

// overlooksLight reports whether m, which should measure the light that it
// receives, has no believable value for a lane that carries p's link.
func overlooksLight(p *discover.Port, m *mlx.Module) bool {
	switch {
	case !m.RxPower.Limited():
		return false
	case !m.Mapped:
		return len(m.RxPower.Values) < int(p.LinkRate().Width)
	}
	return m.Unreported != nil || valuesInUse(p, m, laneGauges[0]) == nil
}

// judgedModule returns p's module, unless its link is down or all its limits are off.
func (j *judge) judgedModule(p *discover.Port) *mlx.Module {
	if p == nil || !p.Cabled() || !j.rules(p).phy.limited() {
		return nil
	}
	return j.phyOf(p).Module
}

// valuesInUse returns a gauge's values for the lanes that p's link should be
// using. A link that is up has light, so a gauge that sees none measures nothing.
func valuesInUse(p *discover.Port, m *mlx.Module, g laneGauge) []float64 {
	values := g.of(m).Values
	if m.Mapped {
		width := p.LinkRate().Width
		if p.Peer != nil {
			width = max(width, (p.WidthsEnabled & p.Peer.WidthsEnabled).Best())
		}
		for len(values) > 0 && m.Lane(len(values)-1) >= int(cmp.Or(width, 4)) {
			values = values[:len(values)-1]
		}
	}
	if len(values) == 0 || slices.Max(values) <= g.nothing {
		return nil
	}
	return values
}

func (j *judge) laneAlarms(p *discover.Port) (alarms []laneAlarm) {
	m := j.judgedModule(p)
	if m == nil {
		return nil
	}
	for _, g := range laneGauges {
		for i, value := range valuesInUse(p, m, g) {
			if gauge := g.of(m); gauge.Alarms(value) {
				alarms = append(alarms, laneAlarm{g, i, value, passedBound(gauge, value)})
			}
		}
	}
	return alarms
}

// mayBeAnothers reports whether some of m's lanes may be those of another port than p.
func mayBeAnothers(p *discover.Port, m *mlx.Module) bool {
	return !m.Mapped && len(m.Slots) > int(p.LinkRate().Width)
}

func passedBound(g mlx.Gauge, value float64) float64 {
	if value < g.Low {
		return g.Low
	}
	return g.High
}

func (j *judge) reportLane(p *discover.Port, alarm laneAlarm) {
	m := j.phyOf(p).Module
	lane := fmt.Sprintf("lane %d", m.Lane(alarm.index))
	if !m.Mapped {
		lane = "a lane of the module"
	}
	f := about(p, Critical, CheckModule, "%s is %.1f %s on %s of %v (limit %.1f)", alarm.name, alarm.value, alarm.unit, lane, p, alarm.bound)
	f.Metric, f.Reading, f.Bound = alarm.metric, &alarm.value, &alarm.bound
	a := j.adviseOnLane(p, alarm)
	switch {
	case m.Mapped:
		f.Lane = new(Lane(m.Lane(alarm.index)))
	case slices.ContainsFunc(j.laneAlarms(p), func(other laneAlarm) bool { return other.metric == alarm.metric && other.index < alarm.index }):
		return // Without a lane, a second finding could not be told from the first.
	case mayBeAnothers(p, m):
		f.Severity, f.Hosts = Warning, nil
		a.cause = sentences("The device does not say which of the module's lanes are this port's.", a.cause)
	}
	j.add(f, a)
	j.doubtOtherForm(f)
}

// remedies has the advice for a port that is down.
var remedies = map[mlx.Culprit]advice{
	mlx.FaultyCable: {
		"The cable or its module keeps the link from coming up.",
		"Reseat it, replace it if the link stays down, and check with:", "show",
	},
	mlx.UnsuitedCable: {
		"The port does not take this kind of cable.",
		"Fit a part that the device's firmware supports, and check with:", "show",
	},
	mlx.PowerBudget: {
		"The device has too little power for the module, so another of its kind would fare no better.",
		"Check the device's power supplies or its slot, and what the port may draw, then:", "show",
	},
	mlx.PortSettings: {
		"The port's settings do not allow this type of module.",
		"Enable the type with the vendor's tools, or fit one that is enabled, and check with:", "show",
	},
	mlx.ExternalLaser: {
		"The external laser that feeds the port is at fault, not the cable.",
		"Reseat the laser module and clean its connector, replace it if that does not help, and check with:", "show",
	},
}

// checkStatus passes on the firmware's verdict. It is asked only about links
// that are down or suspect, so one that is neither counts as well.
func (j *judge) checkStatus(p *discover.Port, r *sweep.Reading) {
	phy := j.phyOf(p)
	d := phy.Diagnosis
	if r.Outcome(sweep.SectionPHY) == sweep.WasRead && r.Outcome(sweep.SectionDiagnosis).Unread() == "" {
		j.checked(aspect{check: CheckModule, metric: metricStatus}, p.ID())
	}
	if d == nil || !j.rules(p).phy.limited() {
		return
	}
	var f Finding
	var a advice
	switch {
	case p.Cabled() && d.Status.PoorSignal():
		f = about(p, Warning, CheckModule, "the firmware of %v says: %s", p, verdictOf(d))
		a = j.adviseOnSignal(p)
	case p.State == smp.Down && phy.Module != nil && j.HadCable(p.ID()):
		f = about(p, Info, CheckModule, "%v holds a module but has no link; its firmware says: %s", p, verdictOf(d))
		a = advice{"The other end is off or unplugged, or the port is disabled.", "If it should have a link, check the other end, then:", "show"}
		// Hosts are switched off every day, and that must stay quiet.
		if remedy, blamed := remedies[d.Status.Culprit()]; blamed {
			f.Severity, a = Warning, remedy
		}
		f.Hosts = nil
	default:
		return
	}
	f.Metric, f.Value = metricStatus, new(uint64(d.Status))
	j.add(f, a)
}

// verdictOf returns the firmware's own words if it has any, and its code.
func verdictOf(d *mlx.Diagnosis) string {
	if d.Message == "" {
		return fmt.Sprintf("%v (code %d)", d.Status, d.Status)
	}
	return fmt.Sprintf("%q (code %d)", d.Message, d.Status)
}
