package health

import (
	"cmp"
	"fmt"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/mad"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/sweep"
)

// CheckChassis is the check of fans, power supplies and chip temperatures.
const CheckChassis CheckName = "chassis"

var chassisCheck = Check{
	Name: CheckChassis, Harm: harmSlow, Doc: "A switch has a fan out of range or a power supply that does not read good, or a chip is over its temperature limit",
	Needs: sweep.SectionChassis, Run: checkChassis, Recheck: recheckChassis,
}

const (
	metricFan    Metric = "fan"
	metricSupply Metric = "power_supply"

	usualChipLimit = 105.0 // that of a QM8790, for a chip that does not give its own
)

var (
	failedFan = advice{"fan-failed", Replace, PartFan,
		"A fan turns slower or faster than the switch allows.", "Check the fan modules' lights, and replace any that has failed. Then check with:", "show"}
	failedSupply = advice{"supply-not-good", Inspect, PartSupply,
		"It is dead, unplugged or missing, so the switch has no spare. The register is not documented, so this may be mistaken.",
		"Check the supply's light and its power cord. Then check with:", "show"}
	hotChip = advice{"chip-too-hot", Inspect, PartDevice,
		"Its air is blocked or too warm, or fans have failed. A chip that gets hotter shuts down.", "Check the airflow and the fans now. Then check with:", "show"}
)

// checkChassis blames no host, not even for a hot adapter: heat is mostly a rack's or a room's.
func checkChassis(pass *Pass) {
	// The ASICs of a multi-plane switch share their fans and supplies.
	reported := map[mad.GUID]bool{}
	for _, n := range pass.Fabric.Nodes {
		c := chassisReading(pass, n)
		if c == nil {
			continue
		}
		if t := c.Temperature; t != nil && t.Celsius > cmp.Or(t.Limit, usualChipLimit) {
			d := onNode(n, Critical, hotChip).that("has its chip at %.4g °C (limit %.4g °C)", t.Celsius, cmp.Or(t.Limit, usualChipLimit))
			if t.Limit == 0 {
				d.Wording.Detail = "Its own limit is not known, so that of a usual switch was taken."
			}
			d.Metric, d.Reading, d.Bound = metricTemperature, &t.Celsius, new(cmp.Or(t.Limit, usualChipLimit))
			pass.report(d)
		}
		if drafts := aboutFansAndSupplies(n, c); drafts != nil && !reported[n.Chassis()] {
			reported[n.Chassis()] = true
			for _, d := range drafts {
				pass.report(d)
			}
		}
	}
}

func chassisReading(pass *Pass, n *discover.Node) *mlx.Chassis {
	if r := pass.NodeReadings[n.GUID]; r.Outcomes[sweep.SectionChassis] == sweep.WasRead && pass.inScope(n) {
		return r.Chassis
	}
	return nil
}

func aboutFansAndSupplies(n *discover.Node, c *mlx.Chassis) (drafts []draft) {
	if failed := lists.Filter(c.Fans, func(f mlx.Fan) bool { return !f.Good() }); failed != nil {
		d := onNode(n, Warning, failedFan).that("has %d of %d fans out of range: %s", len(failed), len(c.Fans), words.List(lists.Map(failed, describeFan)))
		d.Metric = metricFan
		drafts = append(drafts, d)
	}
	// Healthy switches are known on which no supply reads good, so only a difference counts.
	if failed := lists.Filter(c.Supplies, func(s mlx.Supply) bool { return !s.Good }); failed != nil && len(failed) < len(c.Supplies) {
		d := onNode(n, Warning, failedSupply).that("has a power supply that does not read good: supply %d", failed[0].Number)
		d.Metric = metricSupply
		drafts = append(drafts, d)
	}
	return drafts
}

func describeFan(f mlx.Fan) string {
	if f.RPM == nil {
		return fmt.Sprintf("fan %d", f.Number)
	}
	return fmt.Sprintf("fan %d at %d rpm", f.Number, *f.RPM)
}

func recheckChassis(pass *Pass, o Open) Answer {
	n := pass.Fabric.Node(o.Finding.At.GUID)
	if n == nil || chassisReading(pass, n) == nil {
		return CannotTell
	}
	switch c := chassisReading(pass, n); o.Finding.Metric {
	case metricFan:
		return goneIf(c.Fans != nil)
	case metricSupply:
		return goneIf(c.Supplies != nil && c.Supplies[0].Good)
	default:
		return goneIf(c.Temperature != nil)
	}
}
