package topofile

import (
	"bufio"
	"fmt"
	"io"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/smp"
)

var recordKinds = []struct {
	nodeType               smp.NodeType
	keyword, guidKey, mark string
}{
	{smp.Switch, "Switch", "switchguid", "S"},
	{smp.CA, "Ca", "caguid", "H"},
	{smp.Router, "Rt", "rtguid", "R"},
}

// Write writes f in ibnetdiscover's plain form, by GUID within each type of
// node, under a heading with the given comment lines.
func Write(w io.Writer, f *discover.Fabric, comments ...string) error {
	b := bufio.NewWriter(w)
	fmt.Fprintln(b, "#")
	for _, comment := range comments {
		fmt.Fprintln(b, "#", smp.Printable(comment))
	}
	fmt.Fprintln(b, "#")
	if p := f.Start; p != nil {
		fmt.Fprintf(b, "# Initiated from node %016x port %016x\n", uint64(p.Node.GUID), uint64(p.GUID))
	}
	for _, kind := range recordKinds {
		for _, n := range f.Nodes {
			if n.Type == kind.nodeType {
				writeNode(b, n, kind.keyword, kind.guidKey)
			}
		}
	}
	return b.Flush()
}

func id(n *discover.Node) string {
	mark := "?"
	for _, kind := range recordKinds {
		if kind.nodeType == n.Type {
			mark = kind.mark
		}
	}
	return fmt.Sprintf(`"%s-%016x"`, mark, uint64(n.GUID))
}

func label(n *discover.Node) string {
	if n.Alias != "" {
		return `"` + n.Alias + `"`
	}
	return `"` + n.Description + `"`
}

func writeNode(b *bufio.Writer, n *discover.Node, keyword, guidKey string) {
	fmt.Fprintf(b, "\nvendid=0x%x\ndevid=0x%x\n", n.Device.Vendor, n.Device.ID)
	if n.SystemGUID != 0 {
		fmt.Fprintf(b, "sysimgguid=0x%x\n", uint64(n.SystemGUID))
	}
	fmt.Fprintf(b, "%s=0x%x", guidKey, uint64(n.GUID))
	management := n.Port(0)
	if management != nil {
		fmt.Fprintf(b, "(%x)", uint64(management.GUID))
	}
	fmt.Fprintf(b, "\n%s\t%d %s\t\t# %s", keyword, n.NumPorts, id(n), label(n))
	if management != nil {
		kind := "base"
		if n.EnhancedPort0 {
			kind = "enhanced"
		}
		fmt.Fprintf(b, " %s port 0 lid %d lmc %d", kind, management.LID, management.LMC)
	}
	fmt.Fprintln(b)
	for _, p := range n.Ports {
		if p.Peer != nil {
			writePort(b, p)
		}
	}
}

func writePort(b *bufio.Writer, p *discover.Port) {
	onSwitch, peer := p.Node.Type == smp.Switch, p.Peer
	fmt.Fprintf(b, "[%d]", p.Number)
	if !onSwitch {
		fmt.Fprintf(b, "(%x) ", uint64(p.GUID))
	}
	fmt.Fprintf(b, "\t%s[%d]", id(peer.Node), peer.Number)
	if peer.Node.Type != smp.Switch {
		if !onSwitch {
			fmt.Fprint(b, " ")
		}
		fmt.Fprintf(b, "(%x) ", uint64(peer.GUID))
	}
	fmt.Fprint(b, "\t\t# ")
	if !onSwitch {
		fmt.Fprintf(b, "lid %d lmc %d ", p.LID, p.LMC)
	}
	fmt.Fprintf(b, "%s lid %d %v\n", label(peer.Node), peer.LID, p.Rate)
}
