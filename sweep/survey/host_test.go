package survey

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/sim"
	"github.com/ibsweep/ibsweep/internal/simtest"
	"github.com/ibsweep/ibsweep/internal/sysfstest"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// wiredHost returns a host with the sysfs of one adapter, whose device files
// lead into a simulator. That of the plane withheld cannot be opened.
func wiredHost(t *testing.T, adapter sysfstest.Adapter, fabric *sim.Fabric, withheld mad.PortNum) *localHost {
	h := &localHost{Surveyor: New(Options{Access: Access{Root: sysfstest.New(t, adapter)}}), options: sweep.Options{Scope: sweep.LocalHost}}
	ports, err := h.localPorts()
	if err != nil || len(ports) != 1 {
		t.Fatal(ports, err)
	}
	ports[0].Dial = func() (mad.Transport, error) { return fabric.Open(fabric.Local[0]), nil }
	planes := h.host.Planes(ports[0])
	for i, plane := range planes {
		planes[i].Dial = func() (mad.Transport, error) {
			if plane.Sysfs.Number == withheld {
				return nil, errors.New("no device file")
			}
			return fabric.Open(fabric.Local[i]), nil
		}
	}
	h.cables = []*localCable{h.open(ports[0], planes)}
	t.Cleanup(h.close)
	return h
}

func TestLocalHostOnTheWireAndInSysfs(t *testing.T) {
	const (
		inSysfs = "read the host's end of 1 of 1 ports in sysfs (a port does not answer its own counter queries)"
		silent  = "{match: node001, dead_pma: true}"
	)
	errs := map[pma.Counter]uint64{pma.PortRcvErrors: 50}
	for name, c := range map[string]struct {
		adapter  sysfstest.Adapter
		edits    string
		withheld mad.PortNum
		read     int
		want     string
	}{
		"healthy":            {read: 2},
		"own port silent":    {edits: silent, read: 2, want: inSysfs},
		"and it has errors":  {adapter: sysfstest.Adapter{Counters: errs}, edits: silent, read: 2, want: "warning counter: PortRcvErrors is 50 on node001 mlx5_0 port 1 (limit 10)\n" + inSysfs},
		"own state withheld": {edits: "{match: node001, silent: [0x15]}", read: 1, want: "saw only the host's end of 1 of 1 ports, in sysfs (a port does not report its own state)"},
		"four planes":        {adapter: sysfstest.Adapter{Planes: 4}, read: 8},
		"a plane's errors": {adapter: sysfstest.Adapter{Planes: 4}, edits: "{match: leaf01/U3/1, counters: {PortRcvErrors: 50}}", read: 8,
			want: "warning counter: PortRcvErrors is 50 on leaf01/U3 port 1"},
		"a plane withheld": {adapter: sysfstest.Adapter{Planes: 4}, withheld: 2, read: 6,
			want: "unknown unreachable: node001 mlx5_0 does not report the state of port 2"},
		"a plane's own counters": {adapter: sysfstest.Adapter{Planes: 4, Counters: errs, PlaneErrors: []uint64{0, 0, 50, 0}}, edits: silent, read: 8,
			want: "warning counter: PortRcvErrors is 50 on node001 mlx5_0 port 3 (limit 10)\n" + inSysfs},
		"errors on every plane": {adapter: sysfstest.Adapter{Planes: 4, Counters: errs, PlaneErrors: []uint64{1, 2, 3, 44}}, edits: silent, read: 8,
			want: "warning counter: PortRcvErrors is 44 on node001 mlx5_0 port 4 (limit 10)\n" + inSysfs},
		"sums of planes": {adapter: sysfstest.Adapter{Planes: 4, Counters: errs}, edits: silent, read: 8,
			want: "warning counter: PortRcvErrors is 50 on node001 mlx5_0 port 1 (limit 10)\n" + inSysfs},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				planes := max(c.adapter.Planes, 1)
				lab := simtest.New(t, fmt.Sprintf("fattree: {leaves: 1, hosts: 2, planes: %d}\nedits: [%s]", planes, c.edits))
				sent := 0
				lab.Observe = func(*discover.Node, mad.Address, mad.Packet) { sent++ }
				o, err := wiredHost(t, c.adapter, lab.Fabric, c.withheld).read(t.Context(), sweep.Prior{})
				if err != nil {
					t.Fatal(err)
				}
				v := simtest.Qualify(o.Snapshot, simtest.Thresholds(t, "{qualify: {ports: 1}, links: {width: 4x}}"))
				got := strings.Join(append(simtest.Lines(v.Findings), v.Notes...), "\n")
				if !strings.HasPrefix(got, c.want) || strings.Count(got, "\n") != strings.Count(c.want, "\n") || (got == "") != (c.want == "") || v.Coverage.PortsRead != c.read {
					t.Errorf("read %d ports: %s", v.Coverage.PortsRead, got)
				}
				if c.want == "" && sent > 16*planes {
					t.Errorf("sent %d packets", sent)
				}
			})
		})
	}
}

func TestNarrowBehindASilentSwitch(t *testing.T) {
	const narrow = "{match: node001, width: 1x}, "
	for name, c := range map[string]struct {
		planes              int
		edits, limits, want string
	}{
		"healthy":         {planes: 1, edits: "{match: leaf01, m_key: 1}"},
		"wants a key":     {planes: 1, edits: narrow + "{match: leaf01, m_key: 1}", want: "runs at 1x"},
		"no PortInfo":     {planes: 1, edits: narrow + "{match: leaf01, silent: [0x15]}", want: "runs at 1x"},
		"width is off":    {planes: 1, edits: narrow + "{match: leaf01, m_key: 1}", limits: "links: {width: off}"},
		"all four planes": {planes: 4, edits: "{match: 'leaf01*', m_key: 1}", limits: "links: {width: 4x}"},
		"narrow planes":   {planes: 2, edits: "{match: node001, width: 1x}, {match: 'leaf01*', m_key: 1}", limits: "links: {width: 4x}", want: "runs at 2x over 2 planes, below the required 4x"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				lab := simtest.New(t, fmt.Sprintf("fattree: {leaves: 1, hosts: 2, planes: %d}\nedits: [%s]", c.planes, c.edits))
				var adapter sysfstest.Adapter
				if c.planes > 1 {
					adapter.Planes = c.planes
				}
				o, err := wiredHost(t, adapter, lab.Fabric, 0).read(t.Context(), sweep.Prior{})
				if err != nil {
					t.Fatal(err)
				}
				v, got := simtest.Qualify(o.Snapshot, simtest.Thresholds(t, c.limits)), ""
				for _, f := range v.Findings {
					if f.Severity == health.Critical {
						got += f.Wording.Brief
					}
				}
				if got != c.want {
					t.Error(simtest.Lines(v.Findings))
				}
			})
		})
	}
}

// The third rail runs at HDR, and its own end has NDR enabled.
func TestSlowRailOnTheWire(t *testing.T) {
	for switchSays, want := range map[smp.Speeds]int{smp.HDR.Set(): 0, 0: 1} {
		s := &sweep.Snapshot{Readings: map[discover.PortID]*sweep.Reading{}}
		s.Scope = sweep.LocalHost
		leaf := &discover.Node{GUID: 9, Type: smp.Switch, NumPorts: 3}
		nodes := []*discover.Node{leaf}
		for i, speed := range []smp.Speed{smp.NDR, smp.NDR, smp.HDR} {
			n := &discover.Node{GUID: mad.GUID(i + 1), Type: smp.CA, NumPorts: 1, Description: fmt.Sprint("gpu001 mlx5_", i)}
			p := n.AddPort(1)
			sim.Plug(p, leaf.AddPort(mad.PortNum(i+1)), smp.Rate{Width: 4, Speed: speed})
			p.SpeedsEnabled |= smp.NDR.Set()
			p.Peer.SpeedsEnabled = switchSays
			nodes, s.Local, s.Adapters = append(nodes, n), append(s.Local, n.GUID), append(s.Adapters, sweep.Adapter{GUID: n.GUID, Board: "alike"})
			s.Readings[p.ID()] = &sweep.Reading{}
		}
		s.Fabric = discover.NewFabric(nodes)
		lines := strings.Join(simtest.Lines(simtest.Qualify(s, simtest.Thresholds(t, "")).Findings), "\n")
		if strings.Count(lines, "speed:") != want {
			t.Errorf("the switch has %q enabled: %s", switchSays, lines)
		}
	}
}
