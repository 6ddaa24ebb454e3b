// Package topotext prints the records of ibnetdiscover's topology text, for
// ibsweep's own files and for the compatible tool with its options.
package topotext

import (
	"cmp"
	"fmt"
	"io"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/smp"
)

// kinds are what a record calls each type of node.
var kinds = map[smp.NodeType]struct{ keyword, guidKey, mark string }{
	smp.Switch: {"Switch", "switchguid", "S"},
	smp.CA:     {"Ca", "caguid", "H"},
	smp.Router: {"Rt", "rtguid", "R"},
}

// A Printer prints records. It leaves errors to its writer, which should be a buffer.
type Printer struct {
	Name func(*discover.Node) string
	Rate func(*discover.Port) string // ends the line of a port

	Grouped bool // the text has a section for each chassis
	Chassis int  // the number of the one being printed, or 0
}

// Nodes prints the switches, then the adapters and then the routers.
func (t Printer) Nodes(w io.Writer, nodes []*discover.Node) {
	for _, kind := range []smp.NodeType{smp.Switch, smp.CA, smp.Router} {
		for _, n := range nodes {
			if n.Type == kind {
				t.node(w, n)
			}
		}
	}
}

func quotedID(n *discover.Node) string {
	return fmt.Sprintf(`"%s-%016x"`, cmp.Or(kinds[n.Type].mark, "?"), uint64(n.GUID))
}

func (t Printer) node(w io.Writer, n *discover.Node) {
	fmt.Fprintf(w, "\nvendid=0x%x\ndevid=0x%x\n", n.Device.Vendor, n.Device.ID)
	if t.Chassis != 0 {
		fmt.Fprintf(w, "sysimgguid=0x%x\t\t# Chassis %d\n", uint64(n.SystemGUID), t.Chassis)
	} else if n.SystemGUID != 0 {
		fmt.Fprintf(w, "sysimgguid=0x%x\n", uint64(n.SystemGUID))
	}
	fmt.Fprintf(w, "%s=0x%x", kinds[n.Type].guidKey, uint64(n.GUID))
	management := n.Port(0)
	if management != nil {
		fmt.Fprintf(w, "(%x)", uint64(management.GUID))
		if t.Grouped {
			fmt.Fprint(w, "\t# ")
		}
	}
	fmt.Fprintf(w, "\n%s\t%d %s\t\t# \"%s\"", kinds[n.Type].keyword, n.NumPorts, quotedID(n), t.Name(n))
	if management != nil {
		kind := "base"
		if n.EnhancedPort0 {
			kind = "enhanced"
		}
		fmt.Fprintf(w, " %s port 0 lid %d lmc %d", kind, management.LID, management.LMC)
	}
	fmt.Fprintln(w)
	for _, p := range n.Ports {
		if p.Peer != nil {
			t.port(w, p)
		}
	}
}

func (t Printer) port(w io.Writer, p *discover.Port) {
	onSwitch, peer := p.Node.Type == smp.Switch, p.Peer
	fmt.Fprintf(w, "[%d]", p.Number)
	if !onSwitch {
		fmt.Fprintf(w, "(%x) ", uint64(p.GUID))
	}
	fmt.Fprintf(w, "\t%s[%d]", quotedID(peer.Node), peer.Number)
	if peer.Node.Type != smp.Switch {
		if !onSwitch {
			fmt.Fprint(w, " ")
		}
		fmt.Fprintf(w, "(%x) ", uint64(peer.GUID))
	}
	fmt.Fprint(w, "\t\t# ")
	if !onSwitch {
		fmt.Fprintf(w, "lid %d lmc %d ", p.LID, p.LMC)
	}
	fmt.Fprintf(w, "\"%s\" lid %d %s\n", t.Name(peer.Node), peer.LID, t.Rate(p))
}
