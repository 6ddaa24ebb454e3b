package sweep

import (
	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/smp"
)

// SectionChassis is each switch's fans, power supplies and temperature.
const SectionChassis Section = "chassis"

var chassisCollector = collector{
	SectionInfo: SectionInfo{
		Section: SectionChassis, Per: PerNode, What: "fans, supplies and temperature", Query: "register", Class: mad.ClassMellanox,
		Usage: "read the switches' fans, supplies and temperatures, and also the speed of every fan",
	},
	wantsNode: func(r *runner, n *discover.Node) bool { return n.Type == smp.Switch && r.selected(n) },
	readNode:  readChassis,
}

func readChassis(a *agent, n *discover.Node, into *NodeReading) Outcome {
	into.Chassis = nil
	return optionalOutcome(a.ask(func() error {
		info, err := a.generalInfo(n)
		if err != nil {
			return err
		}
		registers, err := mlx.OpenSwitch(a.ctx, a.client, a.lid, info, nil)
		if err == nil {
			into.Chassis, err = registers.Chassis(a.ctx, a.snapshot.Named(SectionChassis))
		}
		return err
	}))
}
