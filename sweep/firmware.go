package sweep

import (
	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/mlx"
)

// SectionFirmware is each node's firmware, board and uptime.
const SectionFirmware Section = "firmware"

var firmwareCollector = collector{
	SectionInfo: SectionInfo{
		Section: SectionFirmware, Per: PerNode, What: "firmware", Query: "firmware",
		Usage: "warn of nodes whose firmware differs from that of others of the same model", Class: mad.ClassMellanox,
	},
	readNode: readFirmware,
}

func readFirmware(a *agent, n *discover.Node, into *NodeReading) Outcome {
	if !n.Device.IsMellanox() { // Another vendor may use the class for something else.
		return Unsupported
	}
	return optionalOutcome(a.ask(func() error {
		info, err := mlx.GetGeneralInfo(a.ctx, a.client, a.lid)
		if err == nil {
			into.Firmware = info.Firmware()
		}
		return err
	}))
}
