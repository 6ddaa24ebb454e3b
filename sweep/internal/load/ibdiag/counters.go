package ibdiag

import (
	"fmt"
	"math"
	"time"

	"github.com/ibsweep/ibsweep/discover"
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
	s.AddSections(sweep.SectionCounters)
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

// usualPause is how long ibdiagnet waits between its two readings, unless --pm_pause_time says otherwise.
const usualPause = time.Second

// readRises reads how far the errors rose between ibdiagnet's two readings.
func (d *dump) readRises(s *sweep.Snapshot) error {
	var places []counterPlace
	listed := map[discover.PortID]bool{}
	err := d.each(riseSection, []string{"NodeGUID", "PortNumber"}, func(r *row) error {
		if places == nil {
			places = counterPlaces(r)
		}
		id := r.portID("nodeguid", "portnum")
		reading := s.Readings[id]
		if reading == nil || reading.Unread != "" {
			return nil
		}
		if listed[id] {
			return fmt.Errorf("%v is listed twice", s.Fabric.Port(id))
		}
		rise, told := risesOf(r, places, reading.Values)
		if told {
			s.Watched = usualPause
		}
		if rise.Known() != 0 {
			reading.Rise = &rise
		}
		listed[id] = true
		return nil
	})
	if err != nil || s.Watched == 0 {
		return err
	}
	// The stage's time includes the pause, and can be read without the command line.
	return d.each(stageSection, nil, func(r *row) error {
		if columnOf(r.text("name")) == "portcounters" {
			seconds, _ := r.decimal("real")
			s.Watched = max(usualPause, time.Duration(seconds*float64(time.Second)))
		}
		return nil
	})
}

// risesOf believes a 64-bit counter only where the narrow one cannot rise. told is false if the row has no value.
func risesOf(r *row, places []counterPlace, totals pma.Values) (rises pma.Values, told bool) {
	for _, place := range places {
		c := place.counter
		if !pma.Errors.Has(c) {
			continue
		}
		rise, hasNarrow := r.counter(place.narrow)
		wide, hasWide := r.counter(place.wide)
		if total, _ := totals.Get(c); hasWide && wide < 1<<63 && (!hasNarrow || total >= c.Max()) {
			rise = max(rise, wide)
		}
		if rise > 0 && rise < 1<<63 { // Anything more is a fall, as after a clear.
			rises.Put(c, rise, false)
		}
		told = told || hasNarrow || hasWide
	}
	return rises, told
}
