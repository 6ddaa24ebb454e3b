package compat

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/fabric/topotext"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/smp"
)

// nodeWords are what the outputs call each type of node.
var nodeWords = map[smp.NodeType]struct{ list, short, heading string }{
	smp.Switch: {"Switch", "SW", "Switch"},
	smp.CA:     {"Ca", "CA", "CA"},
	smp.Router: {"Router", "RT", "Router"},
}

func ibnetdiscover(s *invocation) func([]string) error {
	source := s.declareTopology()
	var text topologyText
	var listed []smp.NodeType
	s.on("list", "l", "list the nodes", func() { listed = []smp.NodeType{smp.CA, smp.Switch, smp.Router} })
	s.on("Hca_list", "H", "list the adapters", func() { listed = []smp.NodeType{smp.CA} })
	s.on("Switch_list", "S", "list the switches", func() { listed = []smp.NodeType{smp.Switch} })
	s.on("Router_list", "R", "list the routers", func() { listed = []smp.NodeType{smp.Router} })
	ports := s.flags.BoolP("ports", "p", false, "one line for each port")
	s.flags.BoolVarP(&text.full, "full", "f", false, "add each link's codes for speed, width and virtual lanes")
	s.flags.BoolVarP(&text.grouped, "grouping", "g", false, "group the nodes that share a system GUID")
	s.flags.BoolVarP(&text.effort, "max_hops", "m", false, "say how many hops and packets the discovery took")
	cache := s.flags.String("cache", "", "also save the topology in `FILE`, for --load-cache")
	return func(args []string) error {
		t, err := source.whole(s)
		if err != nil {
			return err
		}
		switch {
		case *ports: // never goes to the file
			writePorts(s.out, t)
		case listed != nil:
			writeList(&text, t, listed)
		default:
			text.write(t, s.sent.Load())
		}
		if len(args) == 0 {
			s.printf("%s", text.Bytes())
		} else if err := writeFile(args[0], text.Bytes()); err != nil {
			return failed(err, "can't open file %s for writing", args[0])
		}
		if *cache != "" {
			if err := writeFile(*cache, encodeCache(t)); err != nil {
				return failed(err, "caching ibnetdiscover data failed\n")
			}
		}
		return nil
	}
}

// ofType returns the nodes of each type in turn.
func ofType(nodes []*discover.Node, types ...smp.NodeType) (found []*discover.Node) {
	for _, t := range types {
		found = append(found, lists.Filter(nodes, func(n *discover.Node) bool { return n.Type == t })...)
	}
	return found
}

func writeList(w io.Writer, t topology, types []smp.NodeType) {
	for _, n := range ofType(t.Nodes, types...) {
		fmt.Fprintf(w, "%s\t : %v ports %d devid 0x%x vendid 0x%x \"%s\"\n", nodeWords[n.Type].list, n.GUID, n.NumPorts, n.Device.ID, n.Device.Vendor, nodeName(n))
	}
}

func writePorts(w io.Writer, t topology) {
	end := func(p *discover.Port) string {
		return fmt.Sprintf("%s %5d %2d %v", nodeWords[p.Node.Type].short, p.LID, p.Number, p.GUID)
	}
	for _, n := range t.Nodes {
		for _, p := range slices.Backward(n.Ports) {
			if p.Number == 0 || !known(p) {
				continue
			}
			rate := claimedRate(p)
			fmt.Fprintf(w, "%s %v %v", end(p), rate.Width, rate.Speed)
			if p.Peer == nil {
				fmt.Fprintf(w, "%36s'%s'\n", "", nodeName(n))
			} else {
				fmt.Fprintf(w, " - %s ( '%s' - '%s' )\n", end(p.Peer), nodeName(n), nodeName(p.Peer.Node))
			}
		}
	}
}

// claimedRate is the rate in p's PortInfo even if p is Down. It then means
// nothing, but scripts count on the two columns.
func claimedRate(p *discover.Port) smp.Rate {
	if p.State != smp.Down {
		return p.Rate
	}
	info := *p.Info
	info.Layout().Field("LinkState").Set(info[:], uint64(smp.Active))
	return info.Link(p.Capabilities).Rate
}

// A topologyText is ibnetdiscover's default output.
type topologyText struct {
	bytes.Buffer
	full, grouped, effort bool
}

func (w *topologyText) write(t topology, sent int64) {
	fmt.Fprintf(w, "#\n# Topology file: generated on %s\n#\n", time.Now().Format(time.ANSIC))
	if w.effort {
		fmt.Fprintf(w, "# Reported max hops discovered: %d\n# Total MADs used: %d\n", t.hops, sent)
	}
	fmt.Fprintf(w, "# Initiated from node %016x port %016x\n", uint64(t.from.GUID), uint64(t.from.Info.PortGUID()))
	rest := t.Nodes
	if w.grouped {
		rest = w.writeChassis(t.Nodes)
		w.WriteString("\nNon-Chassis Nodes\n")
	}
	w.writeNodes(rest, 0)
}

// writeChassis writes the switches and adapters that share a system GUID, and returns the other nodes.
func (w *topologyText) writeChassis(nodes []*discover.Node) (rest []*discover.Node) {
	systems := map[mad.GUID][]*discover.Node{}
	for _, n := range nodes {
		systems[n.SystemGUID] = append(systems[n.SystemGUID], n)
	}
	chassis := 0
	for _, n := range nodes {
		members := systems[n.SystemGUID]
		alone := n.SystemGUID == 0 || len(members) == 1
		if alone || n.Type == smp.Router {
			rest = append(rest, n)
		}
		if !alone && n == members[0] {
			chassis++
			fmt.Fprintf(w, "\nChassis %d (guid 0x%x)\n\n# Spine Nodes\n# Line Nodes\n# Chassis Switches", chassis, uint64(n.SystemGUID))
			w.writeNodes(ofType(members, smp.Switch), chassis)
			w.WriteString("\n# Chassis CAs")
			w.writeNodes(ofType(members, smp.CA), chassis)
		}
	}
	return rest
}

func (w *topologyText) writeNodes(nodes []*discover.Node, chassis int) {
	topotext.Printer{Name: nodeName, Rate: w.rateText, Grouped: w.grouped, Chassis: chassis}.Nodes(w, nodes)
}

func (w *topologyText) rateText(p *discover.Port) string {
	if !w.full {
		return claimedRate(p).String()
	}
	return fmt.Sprintf("%v s=%d w=%d v=%d", claimedRate(p), portField(p, "LinkSpeedActive"), portField(p, "LinkWidthActive"), portField(p, "VLCap"))
}
