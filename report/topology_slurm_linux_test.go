package report_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/discover/topofile"
	"github.com/ibsweep/ibsweep/internal/testenv"
)

func TestSlurmctldLoadsTheTopologyOfARealFabric(t *testing.T) {
	f, err := topofile.ReadFile(testenv.Shared(t, "corpus", "topologies", "hdr-selene-compute.topo.gz"))
	if err != nil {
		t.Fatal(err)
	}
	// Its login and management hosts are on the fabric, but are not Slurm's.
	var compute []string
	for _, n := range f.Nodes {
		if name := n.HostName(); strings.HasPrefix(name, "luna-") {
			compute = append(compute, name)
		}
	}
	conf, nodes := topologyConf(t, f), target.Hostlist(compute)
	slurm := testenv.StartSlurm(t, testenv.SlurmConfig{Nodes: nodes, Lines: []string{"TopologyPlugin=topology/tree"}, Files: map[string]string{"topology.conf": conf}})
	shown, err := slurm.Run("scontrol", "show", "topology")
	if err != nil || strings.Count(shown, "SwitchName=") != strings.Count(conf, "SwitchName=") {
		t.Fatalf("scontrol: %v\n%s\nof\n%s\n%s", err, shown, conf, slurm.Log())
	}
	var leaves []string
	for _, m := range regexp.MustCompile(`Level=0 .*Nodes=(luna\S+)`).FindAllStringSubmatch(shown, -1) {
		leaves = append(leaves, m[1])
	}
	hosts, err := slurm.Run("scontrol", "show", "hostnames", strings.Join(leaves, ","))
	if n := strings.Count(hosts, "luna-"); err != nil || n != 458 || !strings.Contains(shown, "Level=2") {
		t.Errorf("the leaves have %d hosts, want each of 458 once in three levels (%v):\n%s", n, err, shown)
	}
}
