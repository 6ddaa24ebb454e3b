package health

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// CheckModule is the check of optical modules and cables.
const CheckModule CheckName = "module"

var moduleCheck = Check{
	Name: CheckModule, Harm: harmRisk, Doc: "A module's light, bias, temperature or voltage is beyond a limit, its light is fading, or the firmware blames it",
	Needs: sweep.SectionPHY, Run: checkModules, Recheck: recheckModule, Watch: WatchLink,
}

// Its metrics.
const (
	metricRxPower     Metric = "rx_power"
	metricTxPower     Metric = "tx_power"
	metricBias        Metric = "bias"
	metricTemperature Metric = "temperature"
	metricVoltage     Metric = "voltage"
	metricStatus      Metric = "status"
)

// mostLightLoss is how far a lane's light may fall, in dB. Warmth and a module's own measuring explain less.
const mostLightLoss = 2

// A laneGauge is one of the things that a module measures on each lane.
type laneGauge struct {
	metric     Metric
	name, unit string
	of         func(*mlx.Module) mlx.Gauge
	nothing    float64 // its value when it sees nothing
}

var laneGauges = []laneGauge{
	{metricRxPower, "receive power", "dBm", func(m *mlx.Module) mlx.Gauge { return m.RxPower() }, mlx.NoLight},
	{metricTxPower, "transmit power", "dBm", func(m *mlx.Module) mlx.Gauge { return m.TxPower() }, mlx.NoLight},
	{metricBias, "laser bias", "mA", func(m *mlx.Module) mlx.Gauge { return m.Bias() }, 0},
}

// A laneAlarm is a reading outside its module's limits.
type laneAlarm struct {
	laneGauge
	index        int // among the module's values
	value, bound float64
}

func (a laneAlarm) low() bool { return a.value < a.bound }

// checkModules judges what each module measures, and what the firmware says of its link.
func checkModules(pass *Pass) {
	noteUnofferedRegisters(pass)
	var unlit []string
	for p := range pass.readings() {
		checkStatus(pass, p)
		for _, d := range judgeLanes(pass, p) {
			pass.report(d)
		}
		if m := judgedModule(pass, p); m != nil && overlooksLight(p, m) {
			unlit = append(unlit, p.String())
		}
	}
	if unlit != nil {
		slices.Sort(unlit)
		pass.note("Light was not judged on some lanes of %s, whose modules show none although the link is up: %s.",
			words.Count(len(unlit), "cable end", "cable ends"), words.List(unlit))
	}
	checkSurroundings(pass)
}

// recheckModule needs the whole of the module's page: one that was read in part may lack just the lane that is dark.
func recheckModule(pass *Pass, o Open) Answer {
	f := o.Finding
	if f.Metric == metricTemperature || f.Metric == metricVoltage {
		return recheckSurroundings(pass, f)
	}
	p, r := pass.read(f.At)
	switch {
	case r.Outcome(sweep.SectionPHY) != sweep.WasRead:
		return CannotTell
	case f.Metric == metricStatus: // The firmware is asked only about links that are down or suspect, so any other counts as well.
		return goneIf(r.Outcome(sweep.SectionDiagnosis).Unread() == "")
	}
	// A lane's fault has two IDs, with and without a lane number. Reporting one must not resolve the other.
	return goneIf(p.Cabled() && !slices.ContainsFunc(judgeLanes(pass, p), func(d draft) bool {
		return d.Metric == f.Metric && (d.Lane == nil) != (f.Lane == nil)
	}))
}

// overlooksLight reports whether m, which should measure the light that it
// receives, has no believable value for a lane that carries p's link.
func overlooksLight(p *discover.Port, m *mlx.Module) bool {
	switch {
	case !m.RxPower().Limited():
		return false
	case !m.Mapped:
		return len(m.RxPower().Values) < int(p.LinkRate().Width)
	}
	return m.Unreported != nil || valuesInUse(p, m, laneGauges[0]) == nil
}

// judgedModule returns p's module, unless its link is down or all its limits are off.
func judgedModule(pass *Pass, p *discover.Port) *mlx.Module {
	if p == nil || !p.Cabled() || !pass.limits.Rules(p).PHY.Limited() {
		return nil
	}
	return pass.phyOf(p).Module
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

func laneAlarms(pass *Pass, p *discover.Port) (alarms []laneAlarm) {
	m := judgedModule(pass, p)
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

// judgeLanes returns the findings on the lanes of p's module: those beyond its
// limits, and those that receive much less light than when it was first seen.
func judgeLanes(pass *Pass, p *discover.Port) (found []draft) {
	m := judgedModule(pass, p)
	if m == nil {
		return nil
	}
	add := func(g laneGauge, index int, value, bound float64, severity Severity, a advice, rest string) {
		d := onOwnLink(p, severity, a)
		d.Metric, d.Reading, d.Bound = g.metric, &value, &bound
		lane := "a lane of the module"
		if m.Mapped {
			lane, d.Lane = fmt.Sprint("lane ", m.Lane(index)), new(Lane(m.Lane(index)))
		} else if mayBeAnothers(p, m) {
			d.Severity, d.blame = Warning, blameNobody
			d.advice.cause = sentences("The device does not say which of the module's lanes are this port's.", a.cause)
		}
		// Without a lane, a second finding could not be told from the first.
		if !slices.ContainsFunc(found, func(other draft) bool { return other.ID() == d.ID() }) {
			found = append(found, d.saying("%s is %.1f %s on %s of %v%s", g.name, value, g.unit, lane, p, rest))
		}
	}
	for _, alarm := range laneAlarms(pass, p) {
		add(alarm.laneGauge, alarm.index, alarm.value, alarm.bound, Critical, adviseOnLane(pass, p, alarm), fmt.Sprintf(" (limit %.1f)", alarm.bound))
	}
	if pass.Prior.Past[p.ID()].Light == nil {
		return found
	}
	first, now, known := pass.FirstLight(p)
	if !known {
		return found
	}
	for i := range valuesInUse(p, m, laneGauges[0]) {
		was, seen := first.At(now.Slots[i])
		// Modules measure in steps, so a fall of just the limit must not be lost to rounding.
		if fall := math.Round(10*(was-now.RxPower[i])) / 10; seen && fall >= mostLightLoss {
			add(laneGauges[0], i, now.RxPower[i], was-mostLightLoss, Warning, adviseOnLight(pass, p, m.Lane(i)),
				fmt.Sprintf(", %.1f dB less than on %s", fall, first.Time.UTC().Format(time.DateOnly)))
		}
	}
	return found
}

// downAdvice has the advice for a port that is down, by what its firmware blames.
var downAdvice = map[mlx.Culprit]advice{
	mlx.FaultyCable: {"faulty-cable", Reseat, PartCable,
		"The cable or its module keeps the link from coming up.", "Reseat it, replace it if the link stays down, and check with:", "show"},
	mlx.UnsuitedCable: {"unsupported-cable", Replace, PartCable,
		"The port does not take this kind of cable.", "Fit a part that the device's firmware supports, and check with:", "show"},
	mlx.PowerBudget: {"power-budget", Inspect, PartDevice,
		"The device has too little power for the module, so replacing the module will not help.",
		"Check the device's power supplies or its slot, and what the port may draw, then:", "show"},
	mlx.PortSettings: {"module-not-enabled", Configure, PartPort, "The port's settings do not allow this type of module.",
		"Enable the type with the vendor's tools, or fit one that is enabled, and check with:", "show"},
	mlx.ExternalLaser: {"external-laser", Reseat, PartLaser, "The external laser that feeds the port is at fault, not the cable.",
		"Reseat the laser module and clean its connector, replace it if that does not help, and check with:", "show"},
}

var farEndOff = advice{"link-down", Inspect, PartCable,
	"The other end is off or unplugged, or the port is disabled.", "If it should have a link, check the other end, then:", "show"}

// checkStatus passes on the firmware's verdict.
func checkStatus(pass *Pass, p *discover.Port) {
	phy := pass.phyOf(p)
	says := phy.Diagnosis
	if says == nil || !pass.limits.Rules(p).PHY.Limited() {
		return
	}
	var d draft
	switch {
	case p.Cabled() && says.Status.PoorSignal():
		d = onOwnLink(p, Warning, adviseOnSignal(pass, p)).saying("the firmware of %v says: %s", p, verdictOf(says))
	case p.State == smp.Down && phy.Module != nil && pass.HadCable(p.ID()):
		// Hosts are switched off every day, and that must stay quiet.
		d = onCable(p, Info, farEndOff).that("holds a module but has no link; its firmware says: %s", verdictOf(says))
		if a, blamed := downAdvice[says.Status.Culprit()]; blamed {
			d.Severity, d.advice = Warning, a
		}
	default:
		return
	}
	d.Metric, d.Value = metricStatus, new(uint64(says.Status))
	pass.report(d)
}

// phyOf returns what the registers said about p, which may be nil and may be nothing.
func (pass *Pass) phyOf(p *discover.Port) mlx.Physical {
	if r := pass.Reading(p); r != nil && r.PHY != nil {
		return *r.PHY
	}
	return mlx.Physical{}
}

// verdictOf returns the firmware's own words if it has any, and its code.
func verdictOf(d *mlx.Diagnosis) string {
	if d.Message == "" {
		return fmt.Sprintf("%v (code %d)", d.Status, d.Status)
	}
	return fmt.Sprintf("%q (code %d)", d.Message, d.Status)
}
