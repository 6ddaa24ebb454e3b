package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/sweep"
)

// A phyRow is what the registers said about a port, with the rates as they are judged.
type phyRow struct {
	Outcome sweep.Outcome `json:"outcome"`
	Rates   *errorRates   `json:"bit_error_rates,omitempty"`
	mlx.Physical
}

type errorRates struct {
	Raw       float64 `json:"raw"`
	Effective float64 `json:"effective"`
	Symbol    float64 `json:"symbol"`
	Seconds   float64 `json:"seconds"`
	Interval  bool    `json:"since_baseline"`
}

func (r errorRates) lines() []string {
	lines := []string{"raw BER " + rateText(r.Raw)}
	if r.Symbol > 0 {
		lines = append(lines, "symbol BER "+rateText(r.Symbol))
	}
	return lines
}

// phyRowOf returns nil if p's registers were not asked for.
func phyRowOf(s *sweep.Snapshot, p *discover.Port) *phyRow {
	reading := s.Reading(p)
	row := &phyRow{Outcome: reading.Outcome(sweep.SectionPHY)}
	if row.Outcome == sweep.NotAsked {
		return nil
	}
	if reading.PHY != nil {
		row.Physical = *reading.PHY
	}
	if b, ok := s.BitErrors(p.ID()); ok {
		row.Rates = &errorRates{Raw: b.Rate(b.Raw), Effective: b.Rate(b.Effective), Symbol: b.Rate(b.Symbol), Seconds: b.Time.Seconds(), Interval: b.Interval}
	}
	return row
}

// troubleWith says why a requested section is missing, or returns "".
func troubleWith(outcome sweep.Outcome) string {
	switch outcome {
	case sweep.NotAsked, sweep.WasRead:
		return ""
	case sweep.Unsupported:
		return "not offered"
	}
	return "not read: " + string(outcome)
}

// lines returns the row for a table of ports.
func (row *phyRow) lines() (lines []string) {
	if row == nil {
		return nil
	}
	if row.Rates != nil {
		lines = row.Rates.lines()
	}
	if m := row.Module; m != nil && m.Serial != "" {
		lines = append(lines, "serial "+m.Serial)
	}
	if trouble := troubleWith(row.Outcome); trouble != "" {
		lines = append(lines, "registers "+trouble)
	}
	return lines
}

var phyHeadings = []string{
	"phy", "raw_ber", "effective_ber", "symbol_ber", "ber_seconds",
	"module_part", "module_serial", "temperature_c", "min_rx_power_dbm", "min_tx_power_dbm",
}

// cells returns a cell for each of phyHeadings, empty for what is not known.
func (row *phyRow) cells() []string {
	if row == nil {
		return make([]string, len(phyHeadings))
	}
	rates := make([]string, 4)
	if r := row.Rates; r != nil {
		rates = []string{rateText(r.Raw), rateText(r.Effective), rateText(r.Symbol), decimal(&r.Seconds)}
	}
	m := cmp.Or(row.Module, noModule())
	return slices.Concat([]string{string(row.Outcome)}, rates, []string{m.Part, m.Serial, lowest(m.Temperature()), lowest(m.RxPower()), lowest(m.TxPower())})
}

func lowest(g mlx.Gauge) string {
	if len(g.Values) == 0 {
		return ""
	}
	return decimal(new(slices.Min(g.Values)))
}

// rateText gives a bit error rate to three digits, as 1.25e-9.
func rateText(rate float64) string {
	return strings.NewReplacer("0.00e+00", "0", "e-0", "e-").Replace(fmt.Sprintf("%.2e", rate))
}

// ageText gives a time as days, hours and minutes.
func ageText(d time.Duration) string {
	if d < time.Minute {
		return d.Round(time.Second).String()
	}
	minutes := int(d.Minutes())
	return fmt.Sprintf("%dd %02d:%02d", minutes/(24*60), minutes/60%24, minutes%60)
}

// noModule gives the empty cells of a port that has none.
func noModule() *mlx.Module { return &mlx.Module{ModuleType: new(mlx.ModuleType)} }
