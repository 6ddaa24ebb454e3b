package page

import (
	"fmt"
	"strings"

	"github.com/ibsweep/ibsweep/mad/mlx"
)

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
