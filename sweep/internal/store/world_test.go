package store_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// A world is a small fabric whose truth is known. It shares no code with the checks:
// a flap or a pull counts at both ends of a cable, and a device that restarts
// forgets its own counters while its neighbours count the drop.
type world struct {
	cables  []*cable
	devices map[string][]*end
	guids   map[string]int // of the adapters and switches that have been replaced
	lids    map[string]int
	serial  int
}

// An end is a port, named as the simulator's edits know it.
type end struct {
	node, device string
	port         int
	cable        *cable
	counts       map[string]int
}

type cable struct {
	ends   [2]*end
	fault  *fault
	pulled bool
}

// A fault raises one counter so often a day.
type fault struct {
	counter string
	end     int
	perDay  int
}

const (
	flaps        = "LinkDownedCounter"
	dataPerShift = 3e9 // words; enough to fill the narrow counter within a day
)

// newWorld is tree with twoRails: four hosts with a rail on leaf01 and leaf02, and four with one on leaf03.
func newWorld() *world {
	w := &world{devices: map[string][]*end{}, guids: map[string]int{}, lids: map[string]int{}}
	join := func(a, b *end) {
		c := &cable{ends: [2]*end{a, b}}
		for _, e := range c.ends {
			e.cable, e.counts = c, map[string]int{}
			w.devices[e.device] = append(w.devices[e.device], e)
		}
		w.cables = append(w.cables, c)
	}
	for l := range 3 {
		leaf := fmt.Sprintf("leaf%02d", l+1)
		for i := range 4 {
			adapter, host := fmt.Sprintf("node%03d", 4*l+i+1), fmt.Sprintf("node%03d", l/2*8+i+1)
			join(&end{node: leaf, device: leaf, port: i + 1}, &end{node: adapter, device: host, port: 1})
			spine := fmt.Sprintf("spine%02d", i%2+1)
			join(&end{node: leaf, device: leaf, port: i + 5}, &end{node: spine, device: spine, port: 2*l + i/2 + 1})
		}
	}
	return w
}

func (c *cable) String() string { return fmt.Sprintf("%s/%d", c.ends[0].node, c.ends[0].port) }

func (c *cable) host() string {
	if far := c.ends[1].device; strings.HasPrefix(far, "node") {
		return far
	}
	return ""
}

func (e *end) peer() *end { return e.cable.ends[1-slices.Index(e.cable.ends[:], e)] }

// pass lets half a day go by.
func (w *world) pass(r *rand.Rand) {
	for _, c := range w.cables {
		if c.pulled {
			continue
		}
		for _, e := range c.ends {
			e.counts["PortRcvData"] += dataPerShift
			e.counts["PortXmitData"] += dataPerShift
			if !strings.HasPrefix(e.node, "node") { // Multicast causes these on healthy fabrics.
				e.counts["PortRcvSwitchRelayErrors"] += r.IntN(20)
			}
		}
		if f := c.fault; f != nil {
			n := f.perDay/2 + r.IntN(f.perDay/10+1)
			c.ends[f.end].counts[f.counter] += n
			if f.counter == flaps {
				c.ends[1-f.end].counts[flaps] += n
			}
		}
	}
}

// restart restarts some devices at once, each link dropping so many times.
func (w *world) restart(drops int, devices ...string) {
	for _, device := range devices {
		for _, e := range w.devices[device] {
			if !e.cable.pulled {
				e.peer().counts[flaps] += drops
			}
		}
	}
	for _, device := range devices {
		for _, e := range w.devices[device] {
			clear(e.counts)
		}
	}
}

func (c *cable) drop() {
	if !c.pulled {
		c.ends[0].counts[flaps]++
		c.ends[1].counts[flaps]++
	}
}

// clearErrors leaves the traffic, as ibqueryerrors -k does.
func (c *cable) clearErrors() {
	for _, e := range c.ends {
		maps.DeleteFunc(e.counts, func(counter string, _ int) bool { return !strings.HasSuffix(counter, "Data") })
	}
}

// edits describe the world to the simulator.
func (w *world) edits() (edits []string) {
	for _, c := range w.cables {
		for _, e := range c.ends {
			var counts []string
			for counter, n := range e.counts {
				counts = append(counts, fmt.Sprint(counter, ": ", n))
			}
			edits = append(edits, fmt.Sprintf("{match: %s/%d, counters: {%s}}", e.node, e.port, strings.Join(counts, ", ")))
		}
		if c.pulled {
			edits = append(edits, unplug(c.String()))
		}
	}
	for node, guid := range w.guids {
		edits = append(edits, fmt.Sprintf("{match: %s, guid: '%#x'}", node, guid))
	}
	for node, lid := range w.lids {
		edits = append(edits, fmt.Sprintf("{match: %s, lid: %d}", node, lid))
	}
	return edits
}
