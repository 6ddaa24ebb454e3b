package topofile

import (
	"bufio"
	"cmp"
	"fmt"
	"io"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/fabric/topotext"
	"github.com/ibsweep/ibsweep/smp"
)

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
	topotext.Printer{
		Name: func(n *discover.Node) string { return cmp.Or(n.Alias, n.Description) },
		Rate: func(p *discover.Port) string { return p.Rate.String() },
	}.Nodes(b, f.Nodes)
	return b.Flush()
}
