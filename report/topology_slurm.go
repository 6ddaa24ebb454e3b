package report

import (
	"bufio"
	"errors"
	"fmt"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/internal/fabric/shape"
)

// Slurm is a fabric as the topology.conf of Slurm's tree plugin.
const Slurm Format = "slurm"

// slurm writes only short names and never a node description, since a backslash
// would join two lines even in a comment.
func (t Topology) slurm(b *bufio.Writer) error {
	groups := shape.Groups(t.Fabric)
	if groups == nil {
		return errors.New("no adapter has a host name in its node description; run rdma-ndd on the hosts, or give --node-name-map")
	}
	fmt.Fprintf(b, "# topology.conf for TopologyPlugin=topology/tree, written by ibsweep on %s\n# %s\n", t.Time.Format(timeLayout), t.summary())
	if !t.Fabric.Complete() {
		fmt.Fprintf(b, "# %s\n", incompleteTopology)
	}
	unnamed := 0
	for _, n := range t.Fabric.Nodes {
		if n.IsHost() && n.HostName() == "" {
			unnamed++
		}
	}
	if unnamed > 0 {
		fmt.Fprintf(b, "# Left out: %s without a host's name\n", words.Count(unnamed, "adapter", "adapters"))
	}
	names := slurmNames(groups)
	for _, g := range groups {
		if len(g.Switches) > 1 {
			fmt.Fprintf(b, "# %d switches: %s\n", len(g.Switches), membersOf(g))
		}
		if g.Children == nil {
			fmt.Fprintf(b, "SwitchName=%s Nodes=%s\n", names[g], target.Hostlist(g.Hosts))
			continue
		}
		var children []string
		for _, child := range g.Children {
			children = append(children, names[child])
		}
		fmt.Fprintf(b, "SwitchName=%s Switches=%s\n", names[g], target.Hostlist(children))
	}
	return nil
}

// slurmNames calls each group after its first switch.
func slurmNames(groups []*shape.Group) map[*shape.Group]string {
	names, taken := map[*shape.Group]string{}, map[string]bool{}
	for _, g := range groups {
		base := "fabric"
		if g.Switches != nil {
			base = slurmName(g.Switches[0])
		}
		name := base
		for i := 2; taken[name]; i++ {
			name = fmt.Sprintf("%s_%d", base, i)
		}
		names[g], taken[name] = name, true
	}
	return names
}

func slurmName(n *discover.Node) string {
	const longest = 56 // Slurm allows 64 characters
	name := n.ShortName()
	if name == "" || len(name) > longest {
		// The last letter keeps a hostlist from taking the GUID's end for a number.
		return fmt.Sprintf("ib%016xs", uint64(n.GUID))
	}
	return name
}

func membersOf(g *shape.Group) string {
	var names []string
	for _, n := range g.Switches {
		names = append(names, slurmName(n))
	}
	return target.Hostlist(names)
}
