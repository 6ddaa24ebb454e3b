package page

import (
	"cmp"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// panelData is what the script needs to show any node's ports. Texts are kept
// once, in Words, which holds a port to some twenty bytes.
type panelData struct {
	Words []string    `json:"words"`
	Nodes []panelNode `json:"nodes"`

	index map[string]int
}

type panelNode struct {
	Name   string   `json:"name"`
	GUID   mad.GUID `json:"guid"`
	Model  int      `json:"model"` // in Words
	LID    mad.LID  `json:"lid,omitempty"`
	Seat   int      `json:"seat"` // the node whose tile stands for it
	Absent bool     `json:"absent,omitempty"`

	// Each port is its number, its peer (-1 for none) and the peer's port, and
	// then, in Words, its look, its link and each word about its counters.
	Ports [][]int `json:"ports"`
}

func (d *panelData) word(text string) int {
	i, seen := d.index[text]
	if !seen {
		i = len(d.Words)
		d.index[text], d.Words = i, append(d.Words, text)
	}
	return i
}

func (r Content) panelData(g *mapGraph) *panelData {
	d := &panelData{Words: []string{}, Nodes: []panelNode{}, index: map[string]int{}}
	for _, n := range g.nodes {
		out := panelNode{
			Name: n.Name(), GUID: n.GUID, Model: d.word(n.Device.String() + " " + nodeNouns[n.Type]),
			Seat: n.seat().index, Absent: n.absent, Ports: [][]int{},
		}
		if !n.absent && len(n.Ports) > 0 && n.Ports[0].LID.Unicast() {
			out.LID = n.Ports[0].LID
		}
		for _, p := range n.Ports {
			if p.Internal() {
				continue
			}
			c := g.at[p.ID()]
			look, link, counters := r.describePort(p, n.absent, c)
			port := []int{int(p.Number), -1, 0, d.word(look), d.word(link)}
			if c != nil {
				peer, number := c.far(p.ID())
				port[1], port[2] = peer.index, int(number)
			}
			for line := range strings.Lines(counters) {
				for word := range strings.SplitAfterSeq(line, " ") {
					port = append(port, d.word(word))
				}
			}
			out.Ports = append(out.Ports, port)
		}
		d.Nodes = append(d.Nodes, out)
	}
	return d
}

var nodeNouns = map[smp.NodeType]string{smp.Switch: "switch", smp.CA: "adapter", smp.Router: "router"}

// describePort returns the class that p has on the front panel, and its texts.
func (r Content) describePort(p *discover.Port, absent bool, c *mapCable) (look, link, counters string) {
	switch {
	case absent && c == nil:
		return "empty", "no cable expected", ""
	case absent:
		return "absent", "expected, but not found", ""
	}
	reading := r.Snapshot.Reading(p)
	if reading != nil {
		counters = r.Counters(p)
	}
	switch {
	case p.State == 0 && !p.Cabled():
		return "unread", "state not known", counters
	case !p.Cabled() && c != nil:
		return "absent", "no link, though a cable is expected", counters
	case !p.Cabled():
		return "empty", "no link (" + cmp.Or(known(p.Phys), p.State.String()) + ")", counters
	}
	link = strings.TrimSpace(p.LinkRate().String() + " " + known(p.State))
	switch {
	case p.Peer == nil:
		return "unread", link + ", but its peer was not seen", counters
	case reading == nil:
		return "unswept", link, "not part of this sweep"
	case reading.Unread != "":
		return "unread", link, counters
	}
	return "read", link, counters
}
