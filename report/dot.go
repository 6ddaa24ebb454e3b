package report

import (
	"bufio"
	"fmt"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/fabric/shape"
	"github.com/ibsweep/ibsweep/smp"
)

// In a label, Graphviz expands backslash sequences and HTML entities.
var dotEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;", "\n", `\n`)

func dotLabel(lines ...string) string {
	return `"` + dotEscaper.Replace(strings.Join(lines, "\n")) + `"`
}

// boxName omits the GUID suffix that tells nodes of one name apart, since the layout does that.
func boxName(n *discover.Node) string {
	if strings.HasPrefix(n.DisplayName(), n.Name()) {
		return n.Name()
	}
	return n.DisplayName()
}

var dotStyles = map[smp.NodeType]string{
	smp.Switch: `style=filled, fillcolor="#dde5ee", height=0.8`,
	smp.CA:     `style=rounded`,
	smp.Router: `shape=hexagon`,
}

// dot writes an edge for each cable. Tiers run from left to right, so that the
// many hosts form a column.
func (t Topology) dot(b *bufio.Writer) error {
	title := []string{censusOf(t.Fabric).String(), describeRun(t.Source, t.Time)}
	if t.Simulated {
		title[0] = "SIMULATED fabric: " + title[0]
	}
	if !t.Fabric.Complete() {
		title = append(title, incompleteTopology)
	}
	fmt.Fprintf(b, `graph fabric {
	graph [label=%s, labelloc=t, fontname=Helvetica, rankdir=LR, ranksep=1.5, nodesep=0.1];
	node [shape=box, height=0.3, fontname=Helvetica, fontsize=11];
	edge [color="#8793a1", fontname=Helvetica, fontsize=8];
`, dotLabel(title...))
	for _, n := range t.Fabric.Nodes {
		if !n.Device.IsAggregationNode() {
			fmt.Fprintf(b, "\t\"%v\" [label=%s, %s];\n", n.GUID, dotLabel(boxName(n)), dotStyles[n.Type])
		}
	}
	tiers := shape.TiersOf(t.Fabric)
	for _, p := range t.cablesByName() {
		if p.Peer == nil {
			fmt.Fprintf(b, "\t\"%v/%d\" [label=\"not seen\", style=dashed];\n", p.Node.GUID, p.Number)
			fmt.Fprintf(b, "\t\"%[1]v\" -- \"%[1]v/%[2]d\" [label=%[2]d, style=dashed];\n", p.Node.GUID, p.Number)
			continue
		}
		if tiers.Of(p.Node) < tiers.Of(p.Peer.Node) { // the first end is ranked first
			p = p.Peer
		}
		fmt.Fprintf(b, "\t\"%v\" -- \"%v\" [label=\"%s–%s\", tooltip=\"%v\"];\n", p.Node.GUID, p.Peer.Node.GUID, numberAndLabel(p), numberAndLabel(p.Peer), p.LinkRate())
	}
	fmt.Fprintln(b, "}")
	return nil
}
