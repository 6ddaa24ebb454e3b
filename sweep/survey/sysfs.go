package survey

import (
	"cmp"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lazy"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/mad/umad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// fromSysfs returns a snapshot of one port as adapters now show it.
func fromSysfs(adapters []umad.Adapter, port umad.Port, wanted pma.Set) *sweep.Snapshot {
	a := umad.Adapter{Name: port.Adapter}
	if i := slices.IndexFunc(adapters, func(a umad.Adapter) bool { return a.Name == port.Adapter }); i >= 0 {
		a = adapters[i]
	}
	port.State, port.Phys = 0, 0 // unless it is still there
	if i := slices.IndexFunc(a.Ports, func(p umad.Port) bool { return p.Number == port.Number }); i >= 0 {
		port = a.Ports[i]
	}
	n := &discover.Node{GUID: nodeGUID(a), Type: smp.CA, NumPorts: port.Number, Description: smp.Printable(a.Description)}
	if !strings.Contains(n.Description, a.Name) {
		n.Description = strings.TrimSpace(n.Description + " " + a.Name)
	}
	p := n.AddPort(port.Number)
	p.GUID, p.LID = port.GUID, port.LID
	p.State, p.Phys = smp.State(port.State), smp.PhysState(port.Phys)
	if port.Up() {
		p.Phys, p.Rate = smp.LinkUp, parseRate(port.Rate)
	}
	s := &sweep.Snapshot{Fabric: discover.NewFabric([]*discover.Node{n}), Readings: map[discover.PortID]*sweep.Reading{}}
	s.Fabric.Start = p
	if p.State == 0 {
		return s
	}
	r := sysfsReading(port, wanted)
	if p.Cabled() || r.Values.Nonzero()&pma.Errors != 0 {
		s.Readings[p.ID()] = r
	}
	return s
}

// addFirmware gives the adapters in s the versions that sysfs shows.
func addFirmware(s *sweep.Snapshot, adapters []umad.Adapter) {
	for _, a := range adapters {
		if !slices.Contains(s.Local, nodeGUID(a)) {
			continue
		}
		r := sweep.NodeReading{Outcomes: sweep.Outcomes{sweep.SectionFirmware: sweep.WasRead}}
		version, _, _ := strings.Cut(a.Firmware, " ") // Some drivers add the board's name.
		if r.Firmware.Version.UnmarshalText([]byte(version)) != nil {
			r.Outcomes[sweep.SectionFirmware] = sweep.Outcome(sweep.Unreadable)
		}
		s.NodeReadings[nodeGUID(a)] = r
	}
}

// nodeGUID makes a GUID up from the name where a container hides the real one.
func nodeGUID(a umad.Adapter) mad.GUID {
	if a.GUID != 0 {
		return a.GUID
	}
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(a.Name)) // It cannot fail.
	return mad.GUID(hash.Sum32())
}

var sysfsRate = lazy.Regexp(`\((\d+X) ?(\w*)\)`)

// parseRate reads "100 Gb/sec (4X EDR)". What it does not understand stays unknown.
func parseRate(text string) (rate smp.Rate) {
	m := sysfsRate().FindStringSubmatch(text)
	if m == nil {
		return rate
	}
	if rate.Width.UnmarshalText([]byte(m[1])) != nil {
		rate.Width = 0
	}
	// Old kernels leave SDR unnamed.
	if rate.Speed.UnmarshalText([]byte(cmp.Or(m[2], "SDR"))) != nil {
		rate.Speed = 0
	}
	return rate
}

func sysfsReading(port umad.Port, wanted pma.Set) *sweep.Reading {
	r := &sweep.Reading{}
	for c := range (pma.Errors | wanted).Each() {
		if c.SysfsName() == "" {
			r.Unsupported |= pma.Of(c)
		} else if v, err := port.Counter(c.SysfsName()); err == nil {
			r.Values.Put(c, v, v == c.Max())
		}
	}
	if r.Values.Known() == 0 {
		r.Unread = sweep.Unreadable
	}
	return r
}

// replaceUnansweredEnds takes the counters of the host's end from sysfs where only
// its peer has answered, and reports whether it did. A limited member of a
// partition can query a switch, but not itself.
func (c *localCable) replaceUnansweredEnds(parts []*sweep.Snapshot, wanted pma.Set) bool {
	var own []*sweep.Reading
	var whole *sweep.Reading
	for i, part := range parts {
		p := part.Fabric.Start
		wire, peer := part.Reading(p), part.Reading(p.Peer)
		silent := wire != nil && (wire.Unread == sweep.Silent || wire.Unread == sweep.Refused || wire.Unread == sweep.Nonsense)
		if !silent || peer == nil || peer.Unread != "" {
			continue
		}
		if own == nil && whole == nil {
			own, whole = c.sysfsCounters(wanted)
		} else if whole != nil {
			// The first plane has shown the sums.
			counted := whole.Values.Nonzero()
			whole = &sweep.Reading{Values: whole.Values.Only(^counted), Unsupported: whole.Unsupported | counted, Unread: whole.Unread}
		}
		r := whole
		if own != nil {
			r = own[i]
		}
		replaced := *wire
		replaced.Values, replaced.Unsupported, replaced.Unread = r.Values, r.Unsupported, r.Unread
		part.Readings[p.ID()] = &replaced
	}
	return own != nil || whole != nil
}

// sysfsCounters returns each plane's own counters or, where the kernel has none, the whole port's.
func (c *localCable) sysfsCounters(wanted pma.Set) (own []*sweep.Reading, whole *sweep.Reading) {
	if len(c.planes) == 1 {
		return nil, sysfsReading(*c.Sysfs, wanted)
	}
	onAny, onAll := pma.Set(0), pma.Errors
	for _, plane := range c.planes {
		r := sysfsReading(*plane.Sysfs, wanted)
		if r.Unread != "" {
			return nil, sysfsReading(*c.Sysfs, wanted)
		}
		own, onAny, onAll = append(own, r), onAny|r.Values.Nonzero()&pma.Errors, onAll&r.Values.Nonzero()
	}
	// An older kernel repeats the whole port's errors on every plane. Only the values
	// tell: then the planes have the same counters above zero, and add up to too much.
	if onAny == 0 || onAny != onAll {
		return own, nil
	}
	whole = sysfsReading(*c.Sysfs, wanted)
	for counter := range onAll.Each() {
		var sum uint64
		for _, r := range own {
			n, _ := r.Values.Get(counter)
			sum += n
		}
		if total, _ := whole.Values.Get(counter); total == 0 || total >= sum {
			return own, nil
		}
	}
	return nil, whole
}
