package route

import (
	"math"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/mad"
)

// A Crowding is a port by which a switch sends far more than its share of the routes between some hosts.
type Crowding struct {
	Exit   *discover.Port
	Routes int     // destinations that leave by it
	Fair   float64 // how many would, if each were spread over the exits that are as near to it
}

// Chance crowds an exit too, so it takes some routes, about twice its share, and four standard deviations.
const (
	fewestCrowded = 6
	chanceSpread  = 4
)

// An exitLoad counts destinations at one exit.
type exitLoad struct {
	routes         int
	fair, variance float64
}

func (l exitLoad) crowded() bool {
	routes := float64(l.routes)
	return l.routes >= fewestCrowded && l.fair > 0 && routes+0.5 >= 2*l.fair && routes >= l.fair+chanceSpread*math.Sqrt(l.variance)
}

// Uneven follows the tables between the hosts whose ports are given, rail by rail as [Between]
// does, and returns the crowded exits. A route ends at a switch that has no table.
func Uneven(f *discover.Fabric, tables Tables, ports []*discover.Port) (crowdings []Crowding) {
	w := &loadWalk{switchGraph: newSwitchGraph(f)}
	w.tables = lists.Map(w.switches, tables)
	w.loads = lists.Map(w.links, func(links []switchLink) []exitLoad { return make([]exitLoad, len(links)) })
	w.senders, w.passing, w.distance = make([]int, len(w.switches)), make([]int, len(w.switches)), make([]int, len(w.switches))
	var planes [][]*discover.Port
	for _, rail := range byRail(ports) {
		planes = append(planes, lists.GroupBy(rail, planeOf)...)
	}
	for _, rail := range planes {
		onSwitches := lists.Filter(rail, func(p *discover.Port) bool { _, is := w.index[p.Peer.Node]; return is })
		leaves := lists.GroupBy(onSwitches, func(p *discover.Port) *discover.Node { return p.Peer.Node })
		for _, destinations := range leaves {
			for _, to := range destinations {
				w.count(leaves, to)
			}
			w.share(w.index[destinations[0].Peer.Node])
		}
	}
	for at, loads := range w.loads {
		for k, load := range loads {
			if load.crowded() {
				crowdings = append(crowdings, Crowding{w.links[at][k].port, load.routes, load.fair})
			}
		}
	}
	return crowdings
}

// planeOf is 0 for an ordinary port. The planes of a port share its LID, and each has its own switches.
func planeOf(p *discover.Port) mad.PortNum {
	if p.Planes() == nil {
		return 0
	}
	return p.Number
}

// A loadWalk counts the destinations at each exit. All its slices are by switch.
type loadWalk struct {
	*switchGraph
	tables []*Table
	loads  [][]exitLoad // as links

	senders  []int // whose packets for one destination pass there
	passing  []int // destinations on one leaf that were counted there
	distance []int // from that leaf
}

// count adds a destination to each exit that two or more hosts take to it. One host cannot fill more than one link.
func (w *loadWalk) count(leaves [][]*discover.Port, to *discover.Port) {
	const several = 2
	clear(w.senders)
	for _, hosts := range leaves {
		for at := w.index[hosts[0].Peer.Node]; w.senders[at] < several; {
			exit, known := w.tables[at].Exit(to.LID)
			k := slices.IndexFunc(w.links[at], func(link switchLink) bool { return link.port.Number == exit })
			if !known || k < 0 {
				break
			}
			if w.senders[at] += len(hosts); w.senders[at] >= several {
				w.loads[at][k].routes++
				w.passing[at]++
			}
			at = w.links[at][k].to
		}
	}
}

// share spreads the destinations on a leaf over each switch's exits that lead nearer to it.
func (w *loadWalk) share(leaf switchIndex) {
	for distance, level := range w.spread([]switchIndex{leaf}) {
		for _, r := range level {
			w.distance[r.at] = distance
		}
	}
	var nearer []int
	for at, destinations := range w.passing {
		if destinations == 0 {
			continue
		}
		nearer = nearer[:0]
		for k, link := range w.links[at] {
			if w.distance[link.to] < w.distance[at] {
				nearer = append(nearer, k)
			}
		}
		for _, k := range nearer {
			chance := 1 / float64(len(nearer))
			w.loads[at][k].fair += float64(destinations) * chance
			w.loads[at][k].variance += float64(destinations) * chance * (1 - chance)
		}
	}
	clear(w.passing)
}
