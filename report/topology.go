package report

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/topofile"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// A Topology is a discovered fabric, and when and from where it was seen.
type Topology struct {
	Fabric    *discover.Fabric
	Time      time.Time
	Source    string
	Simulated bool
}

const incompleteTopology = "INCOMPLETE: part of the fabric could not be seen"

var topologyWriters = map[Format]func(Topology, *bufio.Writer) error{
	Topo:  Topology.topo,
	Table: Topology.table,
	JSON:  Topology.json,
	CSV:   Topology.csv,
	DOT:   Topology.dot,
	Slurm: Topology.slurm,
}

// Write renders t as Topo, Table, JSON, CSV, DOT or Slurm.
func (t Topology) Write(w io.Writer, format Format) error {
	return write(w, topologyWriters, format, t)
}

func (t Topology) gaps() []string { return listOf(lists.Map(t.Fabric.Gaps, t.Fabric.Describe)) }

func (t Topology) summary() string {
	return describeFabric(health.CoverageOf(&sweep.Snapshot{Fabric: t.Fabric}), t.Simulated)
}

func (t Topology) topo(b *bufio.Writer) error {
	comments := []string{"Topology file: generated on " + t.Time.Format(time.ANSIC), t.summary(), describeRun(t.Source, t.Time)}
	if !t.Fabric.Complete() {
		comments = append(comments, incompleteTopology)
	}
	return topofile.Write(b, t.Fabric, comments...)
}

// linksByName returns each link once, as its switch's end if it has one.
func (t Topology) linksByName() []*discover.Port {
	var links []*discover.Port
	order := func(a, b *discover.Port) int {
		return cmp.Or(cmp.Compare(a.Node.Name(), b.Node.Name()), a.ID().Compare(b.ID()))
	}
	for p := range t.Fabric.Links() {
		if onSwitch := p.Node.Type == smp.Switch; p.Peer.Node.Type == smp.Switch && (!onSwitch || order(p.Peer, p) < 0) {
			p = p.Peer
		}
		links = append(links, p)
	}
	slices.SortFunc(links, order)
	return links
}

func (t Topology) table(b *bufio.Writer) error {
	verdict := "Complete"
	if !t.Fabric.Complete() {
		verdict = "INCOMPLETE"
	}
	paragraph(b, "%s: %s", verdict, t.summary())
	paragraph(b, "%s", describeRun(t.Source, t.Time))
	for _, gap := range t.gaps() {
		paragraph(b, "%s", gap)
	}
	links := newTable(column{"node", 33}, column{"port", 0}, column{"link", 8}, column{"state", 10}, column{"peer", 31}, column{"port", 0})
	for _, p := range t.linksByName() {
		links.AppendRow(table.Row{p.Node.DisplayName(), numberAndLabel(p), p.LinkRate(), unlessZero(p.State), p.Peer.Node.DisplayName(), numberAndLabel(p.Peer)})
	}
	if links.Length() > 0 {
		fmt.Fprintf(b, "\n%s\n", links.Render())
	}
	return nil
}

// numberAndLabel returns "35", or "35 (1/18/1)" where the front panel calls it that.
func numberAndLabel(p *discover.Port) string {
	if label := p.Label(); label != "" {
		return fmt.Sprintf("%d (%s)", p.Number, label)
	}
	return fmt.Sprint(p.Number)
}

// cablesByName returns each cable once, and then those whose far end is not known.
func (t Topology) cablesByName() []*discover.Port {
	cables := slices.DeleteFunc(t.linksByName(), (*discover.Port).Internal)
	for p := range t.Fabric.Ports() {
		if p.Cabled() && p.Peer == nil {
			cables = append(cables, p)
		}
	}
	return cables
}

func (t Topology) csv(b *bufio.Writer) error {
	headings := slices.Concat(endHeadings, []string{"type", "peer_type", "state", "width", "speed"})
	return writeCSV(b, t.Simulated, headings, csvRows(t.cablesByName(), func(p *discover.Port) []string {
		rate, state, peerType := p.LinkRate(), p.State, ""
		if p.Peer != nil {
			state, peerType = min(state, p.Peer.State), p.Peer.Node.Type.String()
		}
		return append(endCells(health.EndOf(p), health.EndOf(p.Peer)),
			p.Node.Type.String(), peerType, unlessZero(state), unlessZero(rate.Width), unlessZero(rate.Speed))
	}))
}

// A census counts physical equipment, so it omits SHARP aggregation nodes and their links.
type census struct{ switches, hosts, routers, cables int }

func censusOf(f *discover.Fabric) (c census) {
	for _, n := range f.Nodes {
		switch {
		case n.Type == smp.Switch:
			c.switches++
		case n.Type == smp.Router:
			c.routers++
		case n.IsHost():
			c.hosts++
		}
	}
	for p := range f.Links() {
		if !p.Internal() {
			c.cables++
		}
	}
	return c
}

func (c census) String() string {
	text := words.Count(c.switches, "switch", "switches") + ", " + words.Count(c.hosts, "host adapter", "host adapters") + ", "
	if c.routers > 0 {
		text += words.Count(c.routers, "router", "routers") + ", "
	}
	return text + words.Count(c.cables, "cable", "cables")
}

func (t Topology) json(b *bufio.Writer) error {
	type node struct {
		GUID        mad.GUID     `json:"guid"`
		Type        smp.NodeType `json:"type"`
		Name        string       `json:"name"`
		Description string       `json:"description"`
		Model       string       `json:"model"`
		Ports       mad.PortNum  `json:"ports"`
		LID         mad.LID      `json:"lid,omitempty"` // of its first port
	}
	type link struct {
		A health.End `json:"a"`
		B health.End `json:"b"`
		smp.Rate
		State smp.State `json:"state,omitempty"`
	}
	doc := struct {
		header
		Complete bool     `json:"complete"`
		Gaps     []string `json:"gaps"`
		Nodes    []node   `json:"nodes"`
		Links    []link   `json:"links"`
	}{newHeader("discover", t.Time, t.Simulated, t.Source), t.Fabric.Complete(), t.gaps(), []node{}, []link{}}
	for _, n := range t.Fabric.Nodes {
		out := node{n.GUID, n.Type, n.Name(), n.Description, n.Device.String(), n.NumPorts, 0}
		if len(n.Ports) > 0 && n.Ports[0].LID.Unicast() {
			out.LID = n.Ports[0].LID
		}
		doc.Nodes = append(doc.Nodes, out)
	}
	for p := range t.Fabric.Links() {
		doc.Links = append(doc.Links, link{health.EndOf(p), health.EndOf(p.Peer), p.LinkRate(), min(p.State, p.Peer.State)})
	}
	return writeJSON(b, doc)
}
