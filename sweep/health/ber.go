package health

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/internal/limits"
)

// CheckBER is the check of bit error rates.
const CheckBER CheckName = "ber"

var berCheck = Check{
	Name: CheckBER, Harm: harmRisk, Doc: "A bit error rate is over a limit",
	Needs: sweep.SectionPHY, Run: checkBER, Recheck: recheckBER, Watch: WatchErrors,
}

// Its metrics.
const (
	metricSymbolBER    Metric = "symbol_ber"
	metricEffectiveBER Metric = "effective_ber"
	metricRawBER       Metric = "raw_ber"
)

// An errorRate is one of the three places at which errors are counted.
type errorRate struct {
	limit   limits.Quantity
	metric  Metric
	name    string
	errors  func(sweep.BitErrors) uint64
	meaning string
}

// errorRates has the gravest first.
var errorRates = []errorRate{
	{limits.SymbolBER, metricSymbolBER, "symbol", func(b sweep.BitErrors) uint64 { return b.Symbol }, "Bit errors get past all correction, and cost packets."},
	{limits.EffectiveBER, metricEffectiveBER, "effective", func(b sweep.BitErrors) uint64 { return b.Effective }, "Bit errors get past error correction, and only retransmission hides them."},
	{limits.RawBER, metricRawBER, "raw", func(b sweep.BitErrors) uint64 { return b.Raw }, "Forward error correction removes these errors, but has little margin left."},
}

// An excess is a rate above one of its limits.
type excess struct {
	errorRate
	severity Severity
	bound    float64
	passed   sweep.BitErrors
}

// excesses returns the rates of p that are above a limit, the most serious first.
func excesses(pass *Pass, p *discover.Port) (found []excess) {
	passed, ok := pass.BitErrors(p.ID())
	if !ok || !p.Cabled() {
		return nil
	}
	for _, rate := range errorRates {
		errors := rate.errors(passed)
		severity, bound := exceeded(pass.limits.Rules(p).PHY[rate.limit], significant(passed.Rate(errors), 3))
		if severity != OK && errors >= sweep.FewestBitErrors {
			found = append(found, excess{rate, severity, bound, passed})
		}
	}
	slices.SortStableFunc(found, func(a, b excess) int { return int(b.severity) - int(a.severity) })
	return found
}

// significant rounds v to so many digits. A rate that only a later digit puts
// above its limit would be printed as equal to it.
func significant(v float64, digits int) float64 {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'e', digits-1, 64), 64)
	return rounded
}

// checkBER reports the most serious error rate of each port.
func checkBER(pass *Pass) {
	for p := range pass.readings() {
		found := excesses(pass, p)
		if found == nil {
			continue
		}
		worst := found[0]
		errors := worst.errors(worst.passed)
		rate := significant(worst.passed.Rate(errors), 3)
		period := "in the " + span(worst.passed.Time) + " since its last clear"
		if worst.passed.Interval {
			period = "over the last " + span(worst.passed.Time)
		}
		a := adviseOnSignal(pass, p)
		a.cause = sentences(worst.meaning, describeErrors(pass.phyOf(p)), a.cause)
		d := onOwnLink(p, worst.severity, a).measuring(
			fmt.Sprintf("%s BER is %s", worst.name, limits.FormatRate(rate)), fmt.Sprintf("%s (limit %s)", period, limits.FormatRate(worst.bound)))
		d.Metric, d.Reading, d.Bound, d.Value = worst.metric, &rate, &worst.bound, &errors
		if worst.passed.Interval && worst.limit != limits.RawBER { // Raw errors never stop.
			d.PerHour = new(significant(float64(errors)/sweep.BitsPerBurst/worst.passed.Time.Hours(), 3))
		}
		// The errors may be from before a repair, of which only another node has a record.
		if pass.Disturbed(p.ID()) {
			d.impact = mayBeOver
		}
		pass.report(d)
	}
}

// recheckBER needs enough bits to have passed: for ten bursts at the old rate, or an
// hour's worth. With ten expected, the chance of seeing too few for a rate is 1 in 360.
func recheckBER(pass *Pass, o Open) Answer {
	const expected = 10 * sweep.BitsPerBurst
	f := o.Finding
	p, _ := pass.read(f.At)
	passed, ok := pass.BitErrors(f.At.ID())
	i := slices.IndexFunc(errorRates, func(rate errorRate) bool { return rate.metric == f.Metric })
	if p == nil || !ok || !p.Cabled() || i < 0 {
		return CannotTell
	}
	found, pair := excesses(pass, p), pass.limits.Rules(p).PHY[errorRates[i].limit]
	if !o.Mended && f.Reading != nil && passed.Time < time.Hour && passed.Bits**f.Reading < expected {
		if passed.Interval || found != nil {
			return CannotTell
		}
		return NotProved // The counts were cleared, or the device restarted.
	}
	highest := max(pair[0].Value, pair[1].Value)
	hiddenByGraver := slices.ContainsFunc(found, func(e excess) bool { return e.metric == f.Metric })
	switch {
	case hiddenByGraver || highest != 0 && passed.Bits*highest < sweep.FewestBitErrors:
		return CannotTell
	case o.Mended || highest == 0:
		return Gone
	}
	return prove(pass, o, pass.Time.Add(-passed.Time), float64(errorRates[i].errors(passed))/sweep.BitsPerBurst)
}

// exceeded returns the worst level of a pair of limits that value is above, and that limit.
func exceeded(pair limits.Pair, value float64) (Severity, float64) {
	for level, limit := range slices.Backward(pair[:]) {
		if limit.On && value > limit.Value {
			return levels[level], limit.Value
		}
	}
	return OK, 0
}

// noteUnofferedRegisters makes one note of all the nodes that offer no registers.
func noteUnofferedRegisters(pass *Pass) {
	var nodes []string
	ends, unoffered := 0, 0
	for p, r := range pass.readings() {
		if !p.Cabled() || r.Unread != "" {
			continue
		}
		ends++
		if r.Outcome(sweep.SectionPHY) == sweep.Unsupported {
			nodes, unoffered = append(nodes, p.Node.DisplayName()), unoffered+1
		}
	}
	if unoffered > 0 {
		slices.Sort(nodes)
		pass.note("Error rates could not be read on %d of %s: the registers are not offered by %s.",
			unoffered, words.Count(ends, "cable end", "cable ends"), words.List(slices.Compact(nodes)))
	}
}

// describeErrors says what the lanes and the histogram add, if anything.
func describeErrors(phy mlx.Physical) string {
	var lane, margin string
	if len(phy.LaneErrors) > 1 && phy.Counts.Raw > 0 {
		most := slices.Max(phy.LaneErrors)
		if share := float64(most) / float64(phy.Counts.Raw); share >= 0.9 {
			lane = fmt.Sprintf("Lane %d has %.0f%% of the raw errors.", slices.Index(phy.LaneErrors, most), math.Floor(100*share))
		}
	}
	if d := phy.Diagnosis; d != nil && len(d.Histogram) > 1 {
		limit := d.Histogram[len(d.Histogram)-1].High
		for _, bin := range d.Histogram {
			if bin.Count > 0 && 4*int(bin.High) > 3*int(limit) {
				margin = fmt.Sprintf("Codewords have needed %d of the %d corrections that are possible.", bin.High, limit)
			}
		}
	}
	return sentences(lane, margin)
}
