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
)

// manyModules with one fault in a switch point to its cooling or its power, and not to themselves.
const manyModules = 3

// A moduleID is equal for the ports that one module serves.
type moduleID struct {
	serial string
	place  mad.PortNum
}

// moduleAt identifies m within its box. A module serves at most four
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

// box returns the nodes that share n's cages: n, or the ASICs of its multi-plane switch.
func (j *judge) box(n *discover.Node) []*discover.Node {
	if asics := j.asicsOf(n); asics != nil {
		return asics
	}
	return []*discover.Node{n}
}

// A moduleAlarm is a temperature or voltage beyond a limit, with the ports that the module serves.
type moduleAlarm struct {
	ports        []*discover.Port
	severity     Severity
	value, bound float64
}

// checkSurroundings judges temperature and voltage, once for each module.
func (j *judge) checkSurroundings() {
	for _, n := range j.Fabric.Nodes {
		box := j.box(n)
		if box[0] != n {
			continue
		}
		j.reportSupply(box, j.moduleAlarms(box, metricVoltage, j.voltageAlarm))
		j.reportHeat(box, j.moduleAlarms(box, metricTemperature, j.temperatureAlarm))
	}
}

// moduleAlarms returns what judgeOne finds wrong with the modules of a box, and
// records the ports at which it found nothing.
func (j *judge) moduleAlarms(box []*discover.Node, metric Metric, judgeOne func(*discover.Port, *mlx.Module) moduleAlarm) (alarms []*moduleAlarm) {
	byModule := map[moduleID]*moduleAlarm{}
	for _, n := range box {
		for _, p := range n.Ports {
			var alarm moduleAlarm
			m := j.judgedModule(p)
			if m != nil {
				alarm = judgeOne(p, m)
			}
			if alarm.severity == OK {
				if p.Cabled() && j.Reading(p).Outcome(sweep.SectionPHY) == sweep.WasRead {
					j.checked(aspect{check: CheckModule, metric: metric}, p.ID())
				}
				continue
			}
			id := moduleAt(p, m)
			if byModule[id] == nil {
				byModule[id] = &moduleAlarm{severity: alarm.severity, value: alarm.value, bound: alarm.bound}
				alarms = append(alarms, byModule[id])
			}
			byModule[id].ports = append(byModule[id].ports, p)
		}
	}
	return alarms
}

func ownAlarm(g mlx.Gauge) moduleAlarm {
	if len(g.Values) == 0 || !g.Alarms(g.Values[0]) {
		return moduleAlarm{}
	}
	return moduleAlarm{severity: Critical, value: g.Values[0], bound: passedBound(g, g.Values[0])}
}

func (j *judge) voltageAlarm(_ *discover.Port, m *mlx.Module) moduleAlarm { return ownAlarm(m.Voltage) }

func (j *judge) temperatureAlarm(p *discover.Port, m *mlx.Module) moduleAlarm {
	alarm := ownAlarm(m.Temperature)
	if alarm.severity == OK && len(m.Temperature.Values) > 0 {
		alarm.value = m.Temperature.Values[0]
		alarm.severity, alarm.bound = j.rules(p).phy[temperature].exceeded(alarm.value)
	}
	return alarm
}

// where names the place of the alarm's module.
func (a *moduleAlarm) where() string {
	first, last := a.ports[0], a.ports[len(a.ports)-1]
	if first.Number == last.Number || first.Node.Type != smp.Switch {
		return first.String()
	}
	return fmt.Sprintf("%v and port %d", first, last.Number)
}

// splitShared separates the alarms that are the switch's fault, if there are
// many for which alike is true, from those that are each module's own.
func (j *judge) splitShared(box []*discover.Node, metric Metric, alarms []*moduleAlarm, alike func(*moduleAlarm) bool) (shared, own []*moduleAlarm) {
	n := box[0]
	if n.Type != smp.Switch {
		return nil, alarms
	}
	for _, alarm := range alarms {
		if alike(alarm) && j.silenced[alarm.ports[0].ID()] == "" {
			shared = append(shared, alarm)
		} else {
			own = append(own, alarm)
		}
	}
	if len(shared) >= manyModules {
		return shared, own
	}
	if j.allModulesRead(box) {
		j.checked(aspect{check: CheckModule, metric: metric}, discover.PortID{Node: n.GUID})
	}
	return nil, alarms
}

func (j *judge) reportSupply(box []*discover.Node, alarms []*moduleAlarm) {
	shared, alarms := j.splitShared(box, metricVoltage, alarms, func(*moduleAlarm) bool { return true })
	if shared != nil {
		j.reportPower(box[0], shared)
	}
	for _, alarm := range alarms {
		f := about(alarm.ports[0], alarm.severity, CheckModule, "the module in %s has a supply of %.2f V (limit %.2f)", alarm.where(), alarm.value, alarm.bound)
		j.addSurroundings(f, metricVoltage, alarm, advice{
			"The module is badly seated or failing or, if its neighbours show the same, the device's power is.",
			"Reseat the module, replace it if that does not help, then run:", "recheck",
		})
	}
}

func (j *judge) reportPower(n *discover.Node, alarms []*moduleAlarm) {
	worst := slices.MaxFunc(alarms, func(a, b *moduleAlarm) int {
		return cmp.Compare(math.Abs(a.value-a.bound), math.Abs(b.value-b.bound))
	})
	f := Finding{Severity: worst.severity, Check: CheckModule, At: nodeEnd(n)}
	f.Message = fmt.Sprintf("%d modules in %s have a wrong supply; the one in port %d has %.2f V (limit %.2f)",
		len(alarms), n.DisplayName(), worst.ports[0].Number, worst.value, worst.bound)
	j.addSurroundings(f, metricVoltage, worst, advice{
		"So many at once point to the switch's power, not to the modules.",
		"Check its power supplies, then look again with:", "show",
	})
}

func (j *judge) reportHeat(box []*discover.Node, alarms []*moduleAlarm) {
	hot, alarms := j.splitShared(box, metricTemperature, alarms, func(a *moduleAlarm) bool { return a.value > a.bound })
	if hot != nil {
		j.reportCooling(box[0], hot)
	}
	for _, alarm := range alarms {
		f := about(alarm.ports[0], alarm.severity, CheckModule, "the module in %s is at %.4g C (limit %.4g)", alarm.where(), alarm.value, alarm.bound)
		a := advice{"Air does not reach the module, or it is failing.", "Check the airflow around it, replace it if it stays hot, then run:", "recheck"}
		if alarm.value < alarm.bound {
			a = advice{"The module's sensor is wrong, or the air is far too cold.", "Compare it with its neighbours, and replace it if it stands alone:", "show"}
		}
		j.addSurroundings(f, metricTemperature, alarm, a)
	}
}

func (j *judge) allModulesRead(box []*discover.Node) bool {
	unread := func(p *discover.Port) bool {
		return p.Cabled() && j.Reading(p).Outcome(sweep.SectionPHY) != sweep.WasRead
	}
	return !slices.ContainsFunc(box, func(n *discover.Node) bool { return slices.ContainsFunc(n.Ports, unread) })
}

func (j *judge) reportCooling(n *discover.Node, hot []*moduleAlarm) {
	worst := slices.MaxFunc(hot, func(a, b *moduleAlarm) int {
		return cmp.Or(cmp.Compare(a.severity, b.severity), cmp.Compare(a.value, b.value))
	})
	f := Finding{Severity: worst.severity, Check: CheckModule, At: nodeEnd(n)}
	f.Message = fmt.Sprintf("%d modules in %s are too hot; the one in port %d is at %.4g C (limit %.4g)",
		len(hot), n.DisplayName(), worst.ports[0].Number, worst.value, worst.bound)
	j.addSurroundings(f, metricTemperature, worst, advice{
		"So many at once point to the switch's cooling, not to the modules.",
		"Check its fans, its airflow and the temperature of the aisle, then look again with:", "show",
	})
}

// addSurroundings adds a finding about a temperature or a voltage. A switch's
// air and power are shared by all its hosts, so they make none of them unfit.
func (j *judge) addSurroundings(f Finding, metric Metric, alarm *moduleAlarm, a advice) {
	f.Metric, f.Reading, f.Bound = metric, &alarm.value, &alarm.bound
	if alarm.ports[0].Node.Type == smp.Switch {
		f.Hosts = nil
		if j.qualifying && f.Severity == Critical {
			f.Severity = Unknown
		} else if j.qualifying {
			f.Severity = Info
		}
	}
	j.add(f, a)
}
