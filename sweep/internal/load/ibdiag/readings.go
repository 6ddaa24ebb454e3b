package ibdiag

import (
	"fmt"
	"math"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// otherNames has the counters that ibdiagnet and infiniband-diags name differently.
var otherNames = map[pma.Counter]column{
	pma.LinkDownedCounter:            "linkdowncounter",
	pma.PortXmitDiscards:             "portxmitdiscard",
	pma.ExcessiveBufferOverrunErrors: "excessivebuffererrors",
	pma.PortMalformedPktErrors:       "portmalformedpacketerrors",
}

// A counterPlace is where a dump has one counter. Either column may be "".
type counterPlace struct {
	counter      pma.Counter
	narrow, wide column
}

func counterPlaces(r *row) []counterPlace {
	places := []counterPlace{}
	for c := range (pma.All &^ pma.FEC).Each() {
		place := counterPlace{counter: c}
		for _, name := range []column{columnOf(c.String()), otherNames[c]} {
			if name == "" {
				continue
			}
			if r.has(name) {
				place.narrow = name
			}
			for _, wide := range []column{name + "ext", name + "extended"} {
				if r.has(wide) {
					place.wide = wide
				}
			}
		}
		places = append(places, place)
	}
	return places
}

func (d *dump) readCounters(s *sweep.Snapshot) error {
	var places []counterPlace
	err := d.each(counterSection, []string{"NodeGUID", "PortNumber"}, func(r *row) error {
		if places == nil {
			places = counterPlaces(r)
		}
		p := s.Fabric.Port(r.portID("nodeguid", "portnum"))
		if p == nil || p.Internal() {
			return nil
		}
		if s.Reading(p) != nil {
			return fmt.Errorf("%v is listed twice", p)
		}
		reading := readingOf(r, places)
		hasErrors := reading.Values.Nonzero()&pma.Errors != 0
		if hasErrors || p.Cabled() && reading.Values.Known()&pma.Errors != 0 {
			s.Readings[p.ID()] = reading
			s.Wanted |= reading.Values.Known() & pma.Traffic
		}
		return nil
	})
	for p := range s.Fabric.Ports() {
		if p.Cabled() && s.Reading(p) == nil {
			s.Readings[p.ID()] = &sweep.Reading{Unread: whyAbsent(p)}
		}
	}
	return err
}

func whyAbsent(p *discover.Port) sweep.Reason {
	if p.Node.Type != smp.Switch && p.State != 0 && p.State != smp.Active {
		return sweep.NotActive
	}
	return sweep.NotRecorded
}

// readingOf uses the 64-bit counters only where a sweep would.
func readingOf(r *row, places []counterPlace) *sweep.Reading {
	var reading sweep.Reading
	var wide pma.Values
	for _, place := range places {
		c := place.counter
		narrowValue, hasNarrow := r.counter(place.narrow)
		wideValue, hasWide := r.counter(place.wide)
		switch {
		case hasNarrow:
			reading.Values.Put(c, narrowValue, narrowValue == c.Max())
		case hasWide && wideValue < 1<<63 && (wideValue > 0 || !pma.Errors.Has(c)):
			reading.Values.Put(c, wideValue, false)
		case place.narrow+place.wide != "" && !pma.Errors.Has(c):
			reading.Unsupported |= pma.Of(c)
		}
		if hasWide {
			wide.Put(c, wideValue, false)
		}
	}
	reading.Values = reading.Values.Widen(wide)
	// As in a sweep, the causes are kept only of counters that have risen.
	if reading.Values.Nonzero()&pma.Of(pma.PortRcvErrors, pma.PortXmitDiscards) == 0 {
		reading.Values = reading.Values.Only(^pma.Details)
	}
	return &reading
}

// counter returns a counter's cell. ibdiagnet may write its -1 and -2 in hexadecimal.
func (r *row) counter(c column) (value uint64, ok bool) {
	if c == "" {
		return 0, false
	}
	value, ok = r.optional(c, 64)
	return value, ok && value < math.MaxUint64-1
}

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
	inventory, read := map[mad.GUID]sweep.NodeReading{}, sweep.Outcomes{sweep.SectionFirmware: sweep.WasRead}
	err := d.each(firmwareSection, []string{"NodeGUID"}, func(r *row) error {
		n, firmware := s.Fabric.Node(r.guid("nodeguid")), firmwareOf(r)
		// Without the PSID, different boards would be compared with each other.
		if n != nil && !n.Device.IsAggregationNode() && firmware.Version != (mlx.Version{}) && firmware.PSID != "" {
			inventory[n.GUID] = sweep.NodeReading{Firmware: firmware, Outcomes: read}
		}
		return nil
	})
	lacking := 0
	for _, n := range s.Fabric.Nodes {
		if _, ok := inventory[n.GUID]; !ok && !n.Device.IsAggregationNode() {
			lacking++
		}
	}
	if len(inventory) > 0 {
		s.NodeReadings, s.Sections = inventory, []sweep.Section{sweep.SectionCounters, sweep.SectionFirmware}
		s.Implied = []sweep.Section{sweep.SectionFirmware}
	}
	if lacking > 0 {
		s.Notes = append(s.Notes, fmt.Sprintf("The dump has no firmware version for %d of its nodes.", lacking))
	}
	return err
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
