package report

import (
	"cmp"
	"fmt"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/lists"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/sweep"
)

// chassisOf returns n's temperature, fans and supplies, or else why they are missing if they were asked for.
func chassisOf(s *sweep.Snapshot, n *discover.Node) (c *mlx.Chassis, unavailable sweep.Outcome) {
	r := s.NodeReadings[n.GUID]
	if outcome := r.Outcomes[sweep.SectionChassis]; outcome != sweep.WasRead {
		return nil, outcome
	}
	return cmp.Or(r.Chassis, &mlx.Chassis{}), ""
}

// A chassisPart is the chip, the fans or the supplies, in words.
type chassisPart struct {
	name, summary string
	members       []chassisMember
}

// A chassisMember is one fan or one supply.
type chassisMember struct{ name, text string }

// chassisParts returns nothing for a node that was not asked.
func chassisParts(s *sweep.Snapshot, n *discover.Node) []chassisPart {
	c, unavailable := chassisOf(s, n)
	if c == nil && unavailable == sweep.NotAsked {
		return nil
	}
	missing := troubleWith(cmp.Or(unavailable, sweep.Unsupported))
	c = cmp.Or(c, &mlx.Chassis{})
	return []chassisPart{
		{"Chip temperature", cmp.Or(describeChip(c.Temperature), missing), nil},
		{"Fans", cmp.Or(summariseFans(c.Fans), missing), lists.Map(lists.Filter(c.Fans, hasDetails), describeFan)},
		{"Power supplies", cmp.Or(summariseSupplies(c.Supplies), missing), lists.Map(c.Supplies, describeSupply)},
	}
}

func describeChip(t *mlx.ChipTemperature) string {
	if t == nil {
		return ""
	}
	degrees := func(celsius float64) string {
		if celsius == 0 {
			return "not reported"
		}
		return fmt.Sprintf("%.0f °C", celsius)
	}
	return fmt.Sprintf("%.0f °C (peak %s, limit %s)", t.Celsius, degrees(t.Peak), degrees(t.Limit))
}

func summariseFans(fans []mlx.Fan) string {
	if len(fans) == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %d good", len(lists.Filter(fans, mlx.Fan.Good)), len(fans))
}

// hasDetails reports whether more is known of f than the count of good fans says.
func hasDetails(f mlx.Fan) bool { return f.RPM != nil || !f.Good() }

func describeFan(f mlx.Fan) chassisMember {
	text := "good"
	switch {
	case f.TooSlow:
		text = "too slow"
	case f.TooFast:
		text = "too fast"
	}
	if f.RPM != nil {
		text += fmt.Sprintf(", %d rpm", *f.RPM)
	}
	return chassisMember{fmt.Sprint("fan ", f.Number), text}
}

func summariseSupplies(supplies []mlx.Supply) string {
	good := len(lists.Filter(supplies, func(s mlx.Supply) bool { return s.Good }))
	switch {
	case len(supplies) == 0:
		return ""
	case good == 0: // It is running, so one of them works.
		return "none reads good, as on some healthy switches"
	}
	return fmt.Sprintf("%d of %d read good", good, len(supplies))
}

// describeSupply never says "failed", since the register's layout is a guess.
func describeSupply(s mlx.Supply) chassisMember {
	text := "does not read good"
	if s.Good {
		text = "reads good"
	}
	if s.Watts > 0 {
		text += fmt.Sprintf(", %d W", s.Watts)
	}
	return chassisMember{fmt.Sprint("supply ", s.Number), text}
}

// chassisLines give each part a line for the page, and each of its members one below it.
func (r Report) chassisLines(n *discover.Node) (lines []string) {
	for _, part := range chassisParts(r.Snapshot, n) {
		lines = append(lines, part.name+": "+part.summary)
		for _, m := range part.members {
			lines = append(lines, "  "+m.name+": "+m.text)
		}
	}
	return lines
}
