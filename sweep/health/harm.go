package health

import (
	"cmp"
	"math"

	"github.com/ibsweep/ibsweep/mad/pma"
)

// A Harm orders findings of one severity. It is on the scale of a count of errors divided by its limit.
type Harm float64

// What a check's findings do, whatever their measurements. Those that only want tidying up do 0.
const (
	harmRisk   Harm = 1    // it may stop jobs, as errors at their limit may
	harmSlow   Harm = 100  // it slows them
	harmOutage Harm = 1e30 // traffic cannot pass, which no count outweighs
)

func (f Finding) harm() Harm { return max(checkNamed(f.Check).Harm, f.excess()) }

// excess says how many times over its limit a measurement is, or is 0 if f has none.
func (f Finding) excess() Harm {
	switch count := cmp.Or(f.Increase, f.Value); {
	case f.Check == CheckBER && f.Reading != nil && f.Bound != nil && *f.Bound > 0:
		return Harm(*f.Reading / *f.Bound)
	case f.Reading != nil && f.Bound != nil && (f.Metric == metricRxPower || f.Metric == metricTxPower):
		return Harm(math.Pow(10, math.Abs(*f.Reading-*f.Bound)/10))
	case f.Reading != nil && f.Bound != nil: // Degrees have no ratio.
		return Harm(1 + math.Abs(*f.Reading-*f.Bound))
	case count != nil && f.Limit != nil:
		return Harm(float64(*count) / max(*f.Limit, 1))
	case f.Increase != nil && f.Counter == nil:
		return Harm(*f.Increase)
	}
	return 0
}

// reach is greater for a finding about the whole fabric or a switch than for one about a host or a cable.
func (f Finding) reach() int {
	switch {
	case f.At == End{}:
		return 2
	case f.At.Port == 0 && (f.Remedy.Part == PartSwitch || f.Remedy.Part == PartManager):
		return 1
	}
	return 0
}

// age is 0 for a finding that this run saw, and 1 for one that is only remembered.
func (f Finding) age() int {
	if f.Unconfirmed {
		return 1
	}
	return 0
}

// compare is the one order of findings, in every format: the worst first.
func (f Finding) compare(other Finding) int {
	if order := cmp.Or(cmp.Compare(other.Severity, f.Severity), cmp.Compare(f.Rank, other.Rank), cmp.Compare(other.harm(), f.harm())); order != 0 {
		return order
	}
	return cmp.Or(
		cmp.Compare(other.reach(), f.reach()), cmp.Compare(other.excess(), f.excess()), cmp.Compare(f.age(), other.age()),
		f.At.compare(other.At), cmp.Compare(f.Check, other.Check),
		cmp.Compare(*cmp.Or(f.Counter, new(pma.Counter)), *cmp.Or(other.Counter, new(pma.Counter))),
		cmp.Compare(f.Metric, other.Metric), cmp.Compare(f.Message, other.Message), cmp.Compare(f.Subnet, other.Subnet))
}
