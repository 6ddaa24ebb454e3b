package survey

import (
	"hash/fnv"
	"regexp"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/mad/umad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

var sysfsRate = regexp.MustCompile(`\((\d+X) ?(\w*)\)`)

// fromSysfs returns a snapshot of one port as the kernel now shows it.
func fromSysfs(adapters []umad.Adapter, port umad.Port, wanted pma.Set) *sweep.Snapshot {
	var a umad.Adapter
	port.State, port.Phys = 0, 0 // unless it is still there
	for _, candidate := range adapters {
		if i := slices.IndexFunc(candidate.Ports, func(p umad.Port) bool { return p.String() == port.String() }); i >= 0 {
			a, port = candidate, candidate.Ports[i]
		}
	}
	n := &discover.Node{GUID: a.GUID, Type: smp.CA, NumPorts: port.Number, Description: smp.Printable(a.Description)}
	if !strings.Contains(n.Description, port.Adapter) {
		n.Description = strings.TrimSpace(n.Description + " " + port.Adapter)
	}
	if n.GUID == 0 { // a container may hide it; the name then tells adapters apart
		hash := fnv.New32a()
		_, _ = hash.Write([]byte(port.Adapter))
		n.GUID = mad.GUID(hash.Sum32())
	}
	p := n.AddPort(port.Number)
	p.GUID, p.LID, p.State, p.Phys = port.GUID, port.LID, smp.State(port.State), smp.PhysState(port.Phys)
	if m := sysfsRate.FindStringSubmatch(port.Rate); m != nil && port.Up() {
		// A rate that is not understood stays unknown. Old kernels leave SDR unnamed.
		p.Phys, p.Speed = smp.LinkUp, smp.SDR
		if _ = p.Width.UnmarshalText([]byte(m[1])); m[2] != "" && p.Speed.UnmarshalText([]byte(m[2])) != nil {
			p.Speed = 0
		}
	}
	s := &sweep.Snapshot{Fabric: discover.NewFabric([]*discover.Node{n}), Readings: map[discover.PortID]*sweep.Reading{}}
	s.Fabric.Start = p
	if p.State == 0 {
		return s
	}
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
	if p.Cabled() || r.Values.Nonzero()&pma.Errors != 0 {
		s.Readings[p.ID()] = r
	}
	return s
}
