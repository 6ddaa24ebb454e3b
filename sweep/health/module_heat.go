package health

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/internal/limits"
)

// manyModules with one fault in a switch point to its cooling or its power, and not to themselves.
const manyModules = 3

var (
	moduleSupply = advice{"module-voltage", Reseat, PartModule,
		"The module is badly seated or failing or, if its neighbours show the same, the device's power is.",
		"Reseat the module, replace it if that does not help, then run:", "recheck"}
	switchSupply = advice{"switch-power", Inspect, PartSwitch,
		"So many at once point to the switch's power, not to the modules.", "Check its power supplies, then look again with:", "show"}
	moduleHot = advice{"module-hot", Inspect, PartModule,
		"Air does not reach the module, or it is failing.", "Check the airflow around it, replace it if it stays hot, then run:", "recheck"}
	moduleCold = advice{"module-cold", Inspect, PartModule,
		"The module's sensor is wrong, or the air is far too cold.", "Compare it with its neighbours, and replace it if only this one reads cold:", "show"}
	switchHot = advice{"switch-cooling", Inspect, PartSwitch, "So many at once point to the switch's cooling, not to the modules.",
		"Check its fans, its airflow and the temperature of the aisle, then look again with:", "show"}
)

// A moduleID is equal for the ports that one module serves.
type moduleID struct {
	serial string
	place  mad.PortNum
}

// moduleAt identifies m within its chassis. A module serves at most four
// neighbouring ports, and the place keeps a made-up serial number from joining more.
func moduleAt(p *discover.Port, m *mlx.Module) moduleID {
	switch {
	case p.Planes() != nil:
		return moduleID{m.Serial, 0}
	case m.Serial == "":
		return moduleID{"", p.Number}
	}
	return moduleID{m.Serial, (p.Number - 1) / 4}
}

// chassisOf returns the nodes that share n's cages: n, or the ASICs of its multi-plane switch.
func chassisOf(pass *Pass, n *discover.Node) []*discover.Node {
	if n.IsASIC() {
		return pass.asicsOf(n)
	}
	return []*discover.Node{n}
}

// A moduleAlarm is a temperature or voltage beyond a limit, with the ports that the module serves.
type moduleAlarm struct {
	ports        []*discover.Port
	severity     Severity
	value, bound float64
}

// alarmAt judges the temperature or the voltage of the module in p. Its severity is OK if all is well.
func alarmAt(pass *Pass, p *discover.Port, metric Metric) (alarm moduleAlarm) {
	m := judgedModule(pass, p)
	if m == nil {
		return alarm
	}
	gauge := m.Voltage()
	if metric == metricTemperature {
		gauge = m.Temperature()
	}
	if len(gauge.Values) == 0 {
		return alarm
	}
	alarm.value = gauge.Values[0]
	if gauge.Alarms(alarm.value) {
		alarm.severity, alarm.bound = Critical, passedBound(gauge, alarm.value)
	} else if metric == metricTemperature {
		alarm.severity, alarm.bound = exceeded(pass.limits.Rules(p).PHY[limits.Temperature], alarm.value)
	}
	return alarm
}

// alarmsIn returns the alarms of a chassis, one for each module. Those that many
// modules of a switch have in common are the switch's fault.
func alarmsIn(pass *Pass, chassis []*discover.Node, metric Metric) (ofSwitch, own []*moduleAlarm) {
	byModule := map[moduleID]*moduleAlarm{}
	for _, n := range chassis {
		for _, p := range n.Ports {
			alarm := alarmAt(pass, p, metric)
			if alarm.severity == OK {
				continue
			}
			id := moduleAt(p, pass.phyOf(p).Module)
			if byModule[id] == nil {
				byModule[id] = new(alarm)
				if cold := metric == metricTemperature && alarm.value < alarm.bound; n.Type == smp.Switch && !cold && pass.silenced[p.ID()] == "" {
					ofSwitch = append(ofSwitch, byModule[id])
				} else {
					own = append(own, byModule[id])
				}
			}
			byModule[id].ports = append(byModule[id].ports, p)
		}
	}
	if len(ofSwitch) < manyModules {
		return nil, append(ofSwitch, own...)
	}
	return ofSwitch, own
}

// checkSurroundings judges temperature and voltage, once for each module.
func checkSurroundings(pass *Pass) {
	for _, n := range pass.Fabric.Nodes {
		if chassis := chassisOf(pass, n); chassis[0] == n {
			checkSupply(pass, chassis)
			checkHeat(pass, chassis)
		}
	}
}

func checkSupply(pass *Pass, chassis []*discover.Node) {
	ofSwitch, own := alarmsIn(pass, chassis, metricVoltage)
	if ofSwitch != nil {
		worst := slices.MaxFunc(ofSwitch, func(a, b *moduleAlarm) int { return cmp.Compare(math.Abs(a.value-a.bound), math.Abs(b.value-b.bound)) })
		worst.report(pass, metricVoltage, onNode(chassis[0], worst.severity, switchSupply).saying(
			"%d modules in %s have a supply voltage out of range; the one in port %d has %.2f V (limit %.2f)",
			len(ofSwitch), chassis[0].DisplayName(), worst.ports[0].Number, worst.value, worst.bound))
	}
	for _, a := range own {
		a.report(pass, metricVoltage, onOwnLink(a.ports[0], a.severity, moduleSupply).saying(
			"the module in %s has a supply of %.2f V (limit %.2f)", a.where(), a.value, a.bound))
	}
}

func checkHeat(pass *Pass, chassis []*discover.Node) {
	ofSwitch, own := alarmsIn(pass, chassis, metricTemperature)
	if ofSwitch != nil {
		worst := slices.MaxFunc(ofSwitch, func(a, b *moduleAlarm) int {
			return cmp.Or(cmp.Compare(a.severity, b.severity), cmp.Compare(a.value, b.value))
		})
		worst.report(pass, metricTemperature, onNode(chassis[0], worst.severity, switchHot).saying(
			"%d modules in %s are too hot; the one in port %d is at %.4g C (limit %.4g)",
			len(ofSwitch), chassis[0].DisplayName(), worst.ports[0].Number, worst.value, worst.bound))
	}
	for _, a := range own {
		d := onOwnLink(a.ports[0], a.severity, moduleHot).saying("the module in %s is at %.4g C (limit %.4g)", a.where(), a.value, a.bound)
		if a.value < a.bound {
			d.advice = moduleCold
		}
		a.report(pass, metricTemperature, d)
	}
}

// where names the place of the alarm's module.
func (a *moduleAlarm) where() string {
	first, last := a.ports[0], a.ports[len(a.ports)-1]
	if first.Number == last.Number || first.Node.Type != smp.Switch {
		return first.String()
	}
	return fmt.Sprintf("%v and port %d", first, last.Number)
}

// report reports d with a's measurements. A switch's air and power are shared
// by all its hosts, so they are the fault of none of them.
func (a *moduleAlarm) report(pass *Pass, metric Metric, d draft) {
	d.Metric, d.Reading, d.Bound = metric, &a.value, &a.bound
	if a.ports[0].Node.Type == smp.Switch {
		if d.blame = blameShared; d.Severity < Critical {
			d.impact = harmless
		}
	}
	pass.report(d)
}

func recheckSurroundings(pass *Pass, f Finding) Answer {
	read := func(p *discover.Port) bool { return pass.Reading(p).Outcome(sweep.SectionPHY) == sweep.WasRead }
	if f.At.Port != 0 {
		p, _ := pass.read(f.At)
		return goneIf(read(p) && p.Cabled() && alarmAt(pass, p, f.Metric).severity == OK)
	}
	n := pass.Fabric.Node(f.At.GUID)
	return goneIf(n != nil && chassisOf(pass, n)[0] == n && !slices.ContainsFunc(chassisOf(pass, n), func(asic *discover.Node) bool {
		return slices.ContainsFunc(asic.Ports, func(p *discover.Port) bool { return p.Cabled() && !read(p) })
	}))
}
