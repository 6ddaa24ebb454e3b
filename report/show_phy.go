package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/sweep"
)

func (d Detail) physical(p *discover.Port) mlx.Physical {
	if r := d.Snapshot.Reading(p); r != nil && r.PHY != nil {
		return *r.PHY
	}
	return mlx.Physical{}
}

// moduleFacts has what a vendor needs for an RMA.
func (d Detail) moduleFacts() []fact {
	module := func(text func(*mlx.Module) string) func(*discover.Port) string {
		return func(p *discover.Port) string {
			if m := d.physical(p).Module; m != nil {
				return text(m)
			}
			return ""
		}
	}
	return []fact{
		{"Module", func(p *discover.Port) string {
			row := phyRowOf(d.Snapshot, p)
			switch {
			case row == nil || p.Backplane():
				return ""
			case row.Module != nil:
				return describeModule(row.Module)
			case row.Outcome == sweep.WasRead && p.Cabled():
				return "not reported"
			}
			return cmp.Or(troubleWith(row.Outcome), "none")
		}},
		{"  vendor", module(func(m *mlx.Module) string { return m.Vendor })},
		{"  part number", module(func(m *mlx.Module) string { return m.Part })},
		{"  serial number", module(func(m *mlx.Module) string { return m.Serial })},
		{"  revision", module(func(m *mlx.Module) string { return m.Revision })},
		{"  firmware", module(func(m *mlx.Module) string { return m.Firmware })},
		{"  made on", module(func(m *mlx.Module) string { return m.Date })},
		{"  temperature, C", module(func(m *mlx.Module) string { return gaugeText(m.Temperature(), 1, " ") })},
		{"  supply, V", module(func(m *mlx.Module) string { return gaugeText(m.Voltage(), 2, " ") })},
		{"  its lanes", module(describeSlots)},
		{"  receive power, dBm", module(func(m *mlx.Module) string { return gaugeText(m.RxPower(), 1, "\n") })},
		{"  transmit power, dBm", module(func(m *mlx.Module) string { return gaugeText(m.TxPower(), 1, "\n") })},
		{"  laser bias, mA", module(func(m *mlx.Module) string { return gaugeText(m.Bias(), 1, "\n") })},
	}
}

func describeModule(m *mlx.Module) string {
	text := strings.TrimSpace(m.Form + " " + string(m.Kind))
	if m.Length > 0 {
		text += fmt.Sprintf(", %g m", m.Length)
	}
	if m.Wavelength > 0 && m.Kind != mlx.Copper {
		text += fmt.Sprintf(", %d nm", m.Wavelength)
	}
	return text
}

func describeSlots(m *mlx.Module) string {
	slots := strings.Trim(fmt.Sprint(m.Slots), "[]")
	if m.Unreported != nil {
		lanes := strings.Trim(fmt.Sprint(m.Unreported), "[]")
		return strings.TrimSpace(fmt.Sprintf("%s (nothing is reported for the link's %s)", slots, lanes))
	}
	if slots == "" || m.Mapped {
		return slots
	}
	return slots + " have light; it is not known which of them this link uses"
}

// gaugeText gives the values in the order of the lanes, and then the limits.
func gaugeText(g mlx.Gauge, decimals int, separator string) string {
	var values []string
	for _, value := range g.Values {
		text := fmt.Sprintf("%.*f", decimals, value)
		if g.Alarms(value) {
			text += "!"
		}
		values = append(values, text)
	}
	text := strings.Join(values, " ")
	if text == "" || !g.Limited() {
		return text
	}
	return fmt.Sprintf("%s%s(limits %.*f to %.*f)", text, separator, decimals, g.Low, decimals, g.High)
}

func (d Detail) bitErrorFacts() []fact {
	rate := func(errors func(sweep.BitErrors) uint64) func(*discover.Port) string {
		return func(p *discover.Port) string {
			b, ok := d.Snapshot.BitErrors(p.ID())
			switch {
			case !ok:
				return ""
			case errors(b) == 0:
				return "no errors"
			}
			return fmt.Sprintf("%s (%d errors)", rateText(b.Rate(errors(b))), errors(b))
		}
	}
	return []fact{
		{"Bit error rates", func(p *discover.Port) string {
			b, ok := d.Snapshot.BitErrors(p.ID())
			switch {
			case !ok && p.Cabled():
				return troubleWith(d.Snapshot.Reading(p).Outcome(sweep.SectionPHY))
			case !ok:
				return ""
			case b.Interval:
				return "over the last " + ageText(b.Time)
			}
			return "over " + ageText(b.Time) + " since a clear"
		}},
		{"  symbol", rate(func(b sweep.BitErrors) uint64 { return b.Symbol })},
		{"  effective", rate(func(b sweep.BitErrors) uint64 { return b.Effective })},
		{"  raw", rate(func(b sweep.BitErrors) uint64 { return b.Raw })},
		{"  raw, by lane", d.laneRates},
	}
}

func (d Detail) laneRates(p *discover.Port) string {
	phy := d.physical(p)
	b, ok := d.Snapshot.BitErrors(p.ID())
	if !ok || b.Interval { // The lanes have no baseline.
		return ""
	}
	var rates []string
	for _, errors := range phy.LaneErrors {
		rate := fmt.Sprintf("%.0e", b.Rate(errors)*float64(len(phy.LaneErrors)))
		rates = append(rates, strings.NewReplacer("e-0", "e-", "e+00", "").Replace(rate))
	}
	return strings.Join(rates, " ")
}

func (d Detail) diagnosisFacts() []fact {
	diagnosis := func(text func(*mlx.Diagnosis) string) func(*discover.Port) string {
		return func(p *discover.Port) string {
			if found := d.physical(p).Diagnosis; found != nil {
				return text(found)
			}
			return ""
		}
	}
	return []fact{
		{"Firmware's verdict", func(p *discover.Port) string {
			if found := d.physical(p).Diagnosis; found != nil {
				return fmt.Sprintf("%s (code %d)", cmp.Or(found.Message, found.Status.String()), found.Status)
			}
			return troubleWith(d.Snapshot.Reading(p).Outcome(sweep.SectionDiagnosis))
		}},
		{"Last link-down", diagnosis(describeLinkDown)},
		{"FEC code", diagnosis(func(found *mlx.Diagnosis) string { return found.FEC })},
		{"Retransmissions", diagnosis(func(found *mlx.Diagnosis) string { return unlessZero(found.Retransmissions) })},
		{"FEC histogram", diagnosis(describeHistogram)},
	}
}

func describeLinkDown(d *mlx.Diagnosis) string {
	switch d.Blame {
	case mlx.ThisEnd:
		return fmt.Sprintf("by this end: %v", d.Reason)
	case mlx.FarEnd:
		return fmt.Sprintf("by the other end: %v", cmp.Or(d.RemoteReason, d.Reason))
	}
	return unlessZero(d.Reason)
}

// describeHistogram gives a line to each bin, and one to the empty ones at the end.
func describeHistogram(d *mlx.Diagnosis) string {
	bins := d.Histogram
	for len(bins) > 1 && bins[len(bins)-1].Count == 0 && bins[len(bins)-2].Count == 0 {
		last, before := bins[len(bins)-1], bins[len(bins)-2]
		bins = append(bins[:len(bins)-2:len(bins)-2], mlx.Bin{Low: before.Low, High: last.High})
	}
	var lines []string
	for _, bin := range bins {
		if bin.Low == bin.High {
			lines = append(lines, fmt.Sprintf("%d: %d", bin.Low, bin.Count))
		} else {
			lines = append(lines, fmt.Sprintf("%d to %d: %d", bin.Low, bin.High, bin.Count))
		}
	}
	return strings.Join(lines, "\n")
}
