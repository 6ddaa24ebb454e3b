package ibdiag

import (
	"fmt"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// firmwareColumns gives the column of each field of the vendor's attribute.
var firmwareColumns = []struct {
	field  string
	column column
	bits   int
}{
	{"HwRevision", "hwinfodevicehwrevision", 16}, {"Uptime", "hwinfouptime", 32},
	{"FwMajor", "fwinfomajor", 8}, {"FwMinor", "fwinfominor", 8}, {"FwSubMinor", "fwinfosubminor", 8},
	{"ExtMajor", "fwinfoextendedmajor", 32}, {"ExtMinor", "fwinfoextendedminor", 32}, {"ExtSubMinor", "fwinfoextendedsubminor", 32},
	{"Year", "fwinfoyear", 16}, {"Month", "fwinfomonth", 8}, {"Day", "fwinfoday", 8},
}

func (d *dump) readFirmware(s *sweep.Snapshot) error {
	inventory := map[mad.GUID]mlx.Firmware{}
	err := d.each(firmwareSection, []string{"NodeGUID"}, func(r *row) error {
		n, firmware := s.Fabric.Node(r.guid("nodeguid")), firmwareOf(r)
		// Without the PSID, different boards would be compared with each other.
		if n != nil && firmware.Version != (mlx.Version{}) && firmware.PSID != "" {
			inventory[n.GUID] = firmware
		}
		return nil
	})
	if err != nil || len(inventory) == 0 {
		return err
	}
	recordNodes(s, sweep.SectionFirmware, func(n *discover.Node, into *sweep.NodeReading) sweep.Outcome {
		firmware, known := inventory[n.GUID]
		switch {
		case n.Device.IsAggregationNode():
			return sweep.NotAsked
		case !known:
			return notRecorded
		}
		into.Firmware = firmware
		return sweep.WasRead
	})
	return nil
}

// firmwareOf puts the attribute together again, so that it is decoded as one from the wire is.
func firmwareOf(r *row) mlx.Firmware {
	var info mlx.GeneralInfo
	layout := info.Layout()
	for _, c := range firmwareColumns {
		layout.Field(c.field).Set(info[:], r.number(c.column, c.bits))
	}
	copy(layout.Field("PSID").Bytes(info[:]), r.text("fwinfopsid"))
	return info.Firmware()
}

func (d *dump) readTemperatures(s *sweep.Snapshot) error {
	temperatures := map[mad.GUID]float64{}
	err := d.each(temperatureSection, []string{"NodeGUID", "CurrentTemperature"}, func(r *row) error {
		n := s.Fabric.Node(r.guid("nodeguid"))
		celsius, known := r.decimal("currenttemperature")
		if n == nil || !known || n.Device.IsAggregationNode() { // That repeats its switch's.
			return nil
		}
		if _, listed := temperatures[n.GUID]; listed {
			return fmt.Errorf("%s is listed twice", n.DisplayName())
		}
		temperatures[n.GUID] = celsius
		return nil
	})
	if err != nil || len(temperatures) == 0 {
		return err
	}
	s.Partial = append(s.Partial, sweep.SectionChassis)
	s.Notes = append(s.Notes, "The chips' temperatures were checked, but no fans or power supplies.")
	recordNodes(s, sweep.SectionChassis, func(n *discover.Node, into *sweep.NodeReading) sweep.Outcome {
		switch celsius, known := temperatures[n.GUID]; {
		case known:
			into.Chassis = &mlx.Chassis{Temperature: &mlx.ChipTemperature{Celsius: celsius}}
			return sweep.WasRead
		case n.Type == smp.Switch:
			return notRecorded
		}
		return sweep.NotAsked
	})
	return nil
}
