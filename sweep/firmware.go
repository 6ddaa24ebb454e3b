package sweep

import (
	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
)

// SectionFirmware is each node's firmware, board and uptime.
const SectionFirmware Section = "firmware"

var firmwareCollector = collector{
	SectionInfo: SectionInfo{
		Section: SectionFirmware, Per: PerNode, What: "firmware", Query: "firmware",
		Usage: "warn of nodes whose firmware differs from that of others of the same model", Class: mad.ClassMellanox,
	},
	wantsNode: func(r *runner, n *discover.Node) bool {
		return !n.Device.IsAggregationNode() && (r.opts.Nodes == nil || r.opts.Nodes(n))
	},
	readNode: readFirmware,
}

func readFirmware(a *agent, n *discover.Node, into *NodeReading) Outcome {
	if !n.Device.IsMellanox() {
		return Unsupported
	}
	return optionalOutcome(a.ask(func() error {
		info, err := a.generalInfo(n)
		if err == nil {
			into.Firmware = info.Firmware()
		}
		return err
	}))
}
