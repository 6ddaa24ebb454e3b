package health

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/sweep"
)

// fewestErrors make a rate. One or two say little about the next hour.
const fewestErrors = 3

// An errorRate is one of the three places at which errors are counted.
type errorRate struct {
	limit   phyLimit
	metric  Metric
	name    string
	errors  func(sweep.BitErrors) uint64
	meaning string
}

// errorRates has the gravest first.
var errorRates = []errorRate{
	{symbolBER, metricSymbolBER, "symbol", func(b sweep.BitErrors) uint64 { return b.Symbol }, "Bit errors get past all correction, and cost packets."},
	{effectiveBER, metricEffectiveBER, "effective", func(b sweep.BitErrors) uint64 { return b.Effective }, "Bit errors get past error correction, and only retransmission hides them."},
	{rawBER, metricRawBER, "raw", func(b sweep.BitErrors) uint64 { return b.Raw }, "Error correction mends these errors, but has little margin left."},
}

// An excess is a rate above one of its limits.
type excess struct {
	errorRate
	severity Severity
	bound    float64
	passed   sweep.BitErrors
}

// excesses returns the rates of p that are above a limit, the most serious first.
func (j *judge) excesses(p *discover.Port) (found []excess) {
	passed, ok := j.BitErrors(p.ID())
	if !ok || !p.Cabled() {
		return nil
	}
	for _, rate := range errorRates {
		errors := rate.errors(passed)
		severity, bound := j.rules(p).phy[rate.limit].exceeded(significant(passed.Rate(errors), 3))
		if severity != OK && errors >= fewestErrors {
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
func (j *judge) checkBER() {
	for p := range j.readings() {
		found := j.excesses(p)
		j.recordRates(p, found)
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
		f := about(p, worst.severity, CheckBER, "%s BER is %s on %v %s (limit %s)", worst.name, formatRate(rate), p, period, formatRate(worst.bound))
		f.Metric, f.Reading, f.Bound, f.Value = worst.metric, &rate, &worst.bound, &errors
		a := j.adviseOnSignal(p)
		a.cause = sentences(worst.meaning, describeErrors(j.phyOf(p)), a.cause)
		j.add(f, a)
	}
}

// recordRates records the rates that enough bits have passed to judge. One that
// a graver rate hides has not been found well.
func (j *judge) recordRates(p *discover.Port, found []excess) {
	passed, ok := j.BitErrors(p.ID())
	if !ok || !p.Cabled() {
		return
	}
	for _, rate := range errorRates {
		limits := j.rules(p).phy[rate.limit]
		highest := math.Max(limits[0].value, limits[1].value)
		hidden := slices.IndexFunc(found, func(e excess) bool { return e.metric == rate.metric }) > 0
		if !hidden && (highest == 0 || passed.Bits*highest >= fewestErrors) {
			j.checked(aspect{check: CheckBER, metric: rate.metric}, p.ID())
		}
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
