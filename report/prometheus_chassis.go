package report

import (
	"strconv"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// A meteredChassis is a node's reading with what its samples are made of.
type meteredChassis struct {
	*mlx.Chassis
	labels labels
	inFull bool // it has every series
}

// chassisMetrics writes those of each switch as a whole. With [LeanSeries], one that
// no finding is about has only its temperature and its limit.
func (r Report) chassisMetrics(m *metricWriter, faulty map[discover.PortID]bool) {
	var all []meteredChassis
	for _, n := range r.Snapshot.Fabric.Nodes {
		if c, _ := chassisOf(r.Snapshot, n); c != nil {
			at := health.End{GUID: n.GUID, Name: n.Name()}
			all = append(all, meteredChassis{c, labels(nil).withEnds(at, health.End{}), r.Series != LeanSeries || faulty[at.ID()]})
		}
	}
	writeTemperatures(m, lists.Filter(all, func(c meteredChassis) bool { return c.Temperature != nil }))
	inFull := lists.Filter(all, func(c meteredChassis) bool { return c.inFull })
	writeFans(m, inFull)
	writeSupplies(m, inFull)
}

func writeTemperatures(m *metricWriter, all []meteredChassis) {
	m.gauge("chassis_temperature_celsius", "The temperature of the chip.")
	for _, c := range all {
		m.add(c.Temperature.Celsius, c.labels)
	}
	m.gauge("chassis_temperature_limit_celsius", "The chip's own limit, if it gives one.")
	for _, c := range all {
		if c.Temperature.Limit != 0 {
			m.add(c.Temperature.Limit, c.labels)
		}
	}
}

func writeFans(m *metricWriter, all []meteredChassis) {
	m.gauge("chassis_fan_good", "1 if the fan's speed is within the switch's own limits, else 0.")
	for _, c := range all {
		for _, fan := range c.Fans {
			m.add(oneIf(fan.Good()), c.numbered("fan", fan.Number))
		}
	}
	m.gauge("chassis_fan_speed_rpm", "The fan's speed, where it was read.")
	for _, c := range all {
		for _, fan := range c.Fans {
			if fan.RPM != nil {
				m.add(float64(*fan.RPM), c.numbered("fan", fan.Number))
			}
		}
	}
}

func writeSupplies(m *metricWriter, all []meteredChassis) {
	m.gauge("chassis_supply_good", "1 if the power supply reads good, else 0. On some healthy switches none does.")
	for _, c := range all {
		for _, supply := range c.Supplies {
			m.add(oneIf(supply.Good), c.numbered("supply", supply.Number))
		}
	}
	m.gauge("chassis_supply_power_watts", "The power that the supply reports, if it reports any.")
	for _, c := range all {
		for _, supply := range c.Supplies {
			if supply.Watts > 0 {
				m.add(float64(supply.Watts), c.numbered("supply", supply.Number))
			}
		}
	}
}

// numbered returns the labels of a fan or a supply. They are valid until the next call.
func (c meteredChassis) numbered(name string, number uint8) labels {
	return c.labels.with(name, strconv.Itoa(int(number)))
}
