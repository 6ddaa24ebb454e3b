package page

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/sweep"
)

// physicalLines describe p's physical layer, or say why it was not read.
func (c Content) physicalLines(p *discover.Port, r *sweep.Reading) (lines []string) {
	if r.PHY != nil {
		lines = append(c.bitErrorLines(p), moduleLines(r.PHY.Module)...)
	}
	switch outcome := r.Outcome(sweep.SectionPHY); {
	case outcome == sweep.Unsupported:
		lines = append(lines, "bit error rates not supported")
	case outcome.Unread() != "":
		lines = append(lines, "physical layer not read: "+string(outcome))
	}
	return lines
}

// bitErrorLines give the rates that were judged, and the time that they cover.
func (c Content) bitErrorLines(p *discover.Port) []string {
	errors, known := c.Snapshot.BitErrors(p.ID())
	if !known {
		return nil
	}
	rate := func(n uint64) string { return strconv.FormatFloat(errors.Rate(n), 'g', 2, 64) }
	return []string{
		"bit error rates over " + roughly(errors.Time) + ":",
		fmt.Sprintf("raw %s, effective %s, symbol %s", rate(errors.Raw), rate(errors.Effective), rate(errors.Symbol)),
	}
}

func roughly(d time.Duration) string {
	if d < 2*time.Minute {
		return fmt.Sprintf("%.0f s", d.Seconds())
	}
	return words.Roughly(d)
}

// moduleLines describe what is plugged into a port, and what it measures.
func moduleLines(m *mlx.Module) []string {
	if m == nil {
		return nil
	}
	lines := []string{strings.Join(strings.Fields(fmt.Sprintf("%s: %s %v", m.Kind, m.Vendor, m)), " ")}
	if len(m.Temperature.Values) > 0 {
		lines = append(lines, "temperature "+gaugeText(m.Temperature, "%.0f")+" °C")
	}
	lanes := ""
	if !m.Mapped {
		lanes = fmt.Sprintf(" (the module's lanes %v)", m.Slots)
	} else if m.Unreported != nil {
		lanes = fmt.Sprintf(" (lanes %v are not reported)", m.Unreported)
	}
	if len(m.RxPower.Values) > 0 {
		lines = append(lines, "light received "+gaugeText(m.RxPower, "%.1f")+" dBm"+lanes)
	}
	if len(m.TxPower.Values) > 0 {
		lines = append(lines, "light sent "+gaugeText(m.TxPower, "%.1f")+" dBm"+lanes)
	}
	return lines
}

// gaugeText lists a gauge's values, and says which pass the module's own limits.
func gaugeText(g mlx.Gauge, format string) string {
	var texts []string
	for _, value := range g.Values {
		text := fmt.Sprintf(format, value)
		switch {
		case !g.Alarms(value):
		case value < g.Low:
			text += " (low)"
		default:
			text += " (high)"
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, ", ")
}
