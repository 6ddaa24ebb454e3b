package page

import (
	"bufio"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/history"
)

// A panelNode is what the script needs to find a node and show its ports.
type panelNode struct {
	Name    string   `json:"name"`
	Full    string   `json:"full,omitempty"`  // if the name is not the whole of it
	Short   string   `json:"short,omitempty"` // of the host or chassis
	GUID    mad.GUID `json:"guid"`
	Model   word     `json:"model"`
	Subnet  word     `json:"subnet,omitempty"`
	LID     mad.LID  `json:"lid,omitempty"`
	Seat    int      `json:"seat"` // the node whose tile stands for it
	Host    bool     `json:"host,omitempty"`
	Absent  bool     `json:"absent,omitempty"`
	Planes  [][]int  `json:"planes,omitempty"`  // the ports that share a cable
	Chassis []word   `json:"chassis,omitempty"` // a word for each line
	Tags    [][2]int `json:"tags,omitempty"`    // a port's number and a word

	// Each port is its number, its peer and the peer's port, followed by dictionary
	// indices for its look, its link, its label and each word of its readings.
	Ports [][]int `json:"ports"`
}

// A word is the index of a text in a dictionary. Keeping each text once holds
// a port to some twenty bytes. Word 0 is the empty text.
type word = int

type dictionary struct {
	texts []string
	index map[string]word
}

func (d *dictionary) word(text string) word {
	i, seen := d.index[text]
	if !seen {
		i = len(d.texts)
		text = strings.Clone(text) // or it would keep the whole line that it is part of
		d.index[text] = i
		d.texts = append(d.texts, text)
	}
	return i
}

// writePanels writes the script's data. The encoder escapes all that could end a script element.
func writePanels(w *bufio.Writer, g *mapGraph, c Content) error {
	words := &dictionary{index: map[string]word{}}
	words.word("")
	places := sweep.PlacesOf(c.Snapshot.Fabric, c.Snapshot.Prior.Plan)
	encoder := json.NewEncoder(w)
	fmt.Fprint(w, `{"nodes":[`)
	for i, n := range g.nodes {
		if i > 0 {
			fmt.Fprint(w, ",")
		}
		node := g.describeNode(n, c, words)
		for _, t := range tagsOf(n, c.Snapshot, places) {
			node.Tags = append(node.Tags, [2]int{int(t.port), words.word(t.text)})
		}
		if err := encoder.Encode(node); err != nil {
			return err
		}
	}
	fmt.Fprint(w, `],"past":`)
	if err := encoder.Encode(g.pastByPort(c.Past)); err != nil {
		return err
	}
	fmt.Fprint(w, `,"words":`)
	if err := encoder.Encode(words.texts); err != nil {
		return err
	}
	_, err := fmt.Fprint(w, "}")
	return err
}

var nodeNouns = map[smp.NodeType]string{smp.Switch: "switch", smp.CA: "adapter", smp.Router: "router"}

func (g *mapGraph) describeNode(n *mapNode, c Content, words *dictionary) panelNode {
	out := panelNode{
		Name:    n.name,
		Short:   n.ShortName(),
		GUID:    n.GUID,
		Model:   words.word(n.Device.String() + " " + nodeNouns[n.Type]),
		Seat:    n.seat().index,
		Host:    n.IsHost(),
		Absent:  n.absent,
		Chassis: lists.Map(c.Chassis(n.Node), words.word),
		Ports:   [][]int{},
	}
	if n.Name() != n.name {
		out.Full = n.Name()
	}
	if len(g.subnets) > 0 {
		out.Subnet = words.word(g.subnets[n.subnet].Name)
	}
	if !n.absent && len(n.Ports) > 0 && n.Ports[0].LID.Unicast() {
		out.LID = n.Ports[0].LID
	}
	for _, p := range n.Ports {
		if p.Internal() {
			continue
		}
		if planes := p.Planes(); planes != nil && planes[0] == p {
			out.Planes = append(out.Planes, lists.Map(planes, func(p *discover.Port) int { return int(p.Number) }))
		}
		out.Ports = append(out.Ports, g.encodePort(n, p, c, words))
	}
	return out
}

func (g *mapGraph) encodePort(n *mapNode, p *discover.Port, c Content, words *dictionary) []int {
	cable := g.at[p.ID()]
	view := c.viewPort(p, n.absent, cable != nil)
	port := []int{int(p.Number), nowhere, 0, words.word(string(view.look)), words.word(view.link), words.word(p.Label())}
	if cable != nil {
		peer, number := cable.far(p.ID())
		port[1] = peer.index
		port[2] = int(number)
	}
	for line := range strings.Lines(strings.Join(view.lines, "\n")) {
		for text := range strings.SplitAfterSeq(line, " ") {
			port = append(port, words.word(text))
		}
	}
	return port
}

// Limits on the events shown for a cable, so that nightly errors cannot crowd out a repair.
const (
	pastEvents  = 7
	pastRoutine = 3
)

// pastByPort returns the latest events of each end, newest first, by "node,port".
func (g *mapGraph) pastByPort(events []history.Event) map[string][]string {
	past := map[string][]string{}
	routine := map[string]int{}
	for _, e := range slices.Backward(events) {
		text, isRoutine := e.String(), e.Kind == history.Errors // They may recur every night.
		if isRoutine {
			text += " on " + e.At.String() // The panel shows both ends.
		}
		line := e.Time.UTC().Format(timeLayout) + ": " + smp.Printable(text)
		for _, id := range []discover.PortID{e.At.ID(), e.Peer.ID()} {
			n := g.byGUID[id.Node]
			if n == nil {
				continue
			}
			key := fmt.Sprintf("%d,%d", n.index, id.Port)
			if isRoutine {
				routine[key]++
			}
			if len(past[key]) < pastEvents && (!isRoutine || routine[key] <= pastRoutine) {
				past[key] = append(past[key], line)
			}
		}
	}
	return past
}
