package cli

import (
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/report"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep/health"
	"github.com/ibsweep/ibsweep/sweep/state"
)

// history prints the journal. It needs no fabric: targets are looked up among
// the nodes that the journal names.
func (j *clearJob) history(cmd *cobra.Command, targets []string) error {
	path, err := j.stateDir()
	if err != nil {
		return err
	}
	entries, damaged, err := state.History(path)
	if err != nil {
		return err
	}
	for _, err := range damaged {
		warn(cmd, "%v", err)
	}
	names, err := j.nameMap.load()
	if err != nil {
		return err
	}
	named := namedNodes(entries)
	names.Apply(named)
	j.targets = targets
	chosen, err := j.find(named)
	if err != nil {
		return err
	}
	h := report.History{Time: time.Now(), Simulated: j.fabric.simulated()}
	for _, e := range entries {
		if chosen.has(named.Port(e.At.ID())) || chosen.has(named.Port(e.Peer.ID())) {
			h.Entries = append(h.Entries, report.HistoryEntry{User: e.User, Record: e.Record})
		}
	}
	return j.output.write(cmd, h.Write)
}

func namedNodes(entries []state.Entry) *discover.Fabric {
	nodes := map[mad.GUID]*discover.Node{}
	for _, e := range entries {
		for _, end := range []health.End{e.At, e.Peer} {
			if end.GUID == 0 {
				continue
			}
			if nodes[end.GUID] == nil {
				nodes[end.GUID] = &discover.Node{GUID: end.GUID, Type: smp.CA}
			}
			nodes[end.GUID].Description = end.Name // its latest
			nodes[end.GUID].AddPort(end.Port)
		}
	}
	return discover.NewFabric(slices.Collect(maps.Values(nodes)))
}
