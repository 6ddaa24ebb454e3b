package recheck

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// Management packets count as data too. A link has carried traffic only if it
// has carried far more than a subnet manager's own link does.
const (
	minTrafficBytes     = 100e6
	minTrafficPerSecond = 1e6
)

// returns holds the errors that recurred during a wait, by port.
type returns struct {
	counters map[discover.PortID]pma.Set
	others   map[discover.PortID][]string // messages about errors that a clear does not reset

	undecided map[discover.PortID]bool // the bit error rate is over a limit, but from too few errors to judge
}

// findReturns judges a snapshot whose baseline is the beginning of the wait.
func findReturns(s *sweep.Snapshot, t *health.Thresholds) returns {
	r := returns{counters: health.Rising(s, t), others: map[discover.PortID][]string{}, undecided: health.Undecided(s, t)}
	for id, counters := range trippedEitherWay(s, t) {
		r.counters[id] |= counters
	}
	for _, f := range otherErrors(s, t) {
		r.others[f.At.ID()] = append(r.others[f.At.ID()], f.Message)
	}
	return r
}

// at describes the errors that recurred at e. Whatever the limits, a link must not
// drop, and a counter that had tripped must not rise again.
func (r returns) at(e *End) []string {
	if !e.reread {
		return nil
	}
	strict := e.Tripped | pma.Of(pma.LinkDownedCounter)
	return append(e.describe(strict|r.counters[e.Port.ID()]), r.others[e.Port.ID()]...)
}

// describe lists the given counters that are not zero after the wait.
func (e *End) describe(counters pma.Set) (texts []string) {
	for c := range (counters & e.After.Nonzero()).Each() {
		n, _ := e.After.Get(c)
		texts = append(texts, fmt.Sprintf("%v is %d on %v", c, n, e.Port))
	}
	return texts
}

func (c *Cable) classify(back returns) {
	var risen, few []string
	for _, e := range c.Ends {
		risen = append(risen, back.at(e)...)
		few = append(few, e.describe(sweep.NightlyCounters)...)
		if e.Bits.Symbol > 0 {
			few = append(few, fmt.Sprintf("%d bit errors on %v", e.Bits.Symbol, e.Port))
		}
	}
	errs := "no new errors"
	if few != nil {
		errs = "within the limits (" + strings.Join(few, ", ") + ")"
	}
	gone := slices.ContainsFunc(c.Ends, func(e *End) bool { return e.gone })
	untested := c.untestedDirection()
	switch {
	case risen != nil && !gone:
		c.Outcome, c.Message = Returned, "the errors are back: "+strings.Join(risen, ", ")
		return
	case slices.ContainsFunc(c.Ends, func(e *End) bool { return back.undecided[e.Port.ID()] }):
		c.Outcome, c.Message = Idle, "the bit error rate is over the limit, but there are too few errors to be sure; wait longer"
	case c.Watched < c.Needed:
		c.Outcome = Idle
		c.Message = fmt.Sprintf("%s, but at the old rate it takes %s to be sure; a later sweep will tell", errs, words.Roughly(c.Needed))
	case untested != "" && (c.countedBits() || c.isBusy(c.Bytes)):
		c.Outcome, c.Message = Idle, errs+", but "+untested
	case c.countedBits() || c.isBusy(c.Bytes):
		c.Outcome = Quiet
		c.Message = fmt.Sprintf("%s: the bit error rate is below %.1e, with 95%% confidence", errs, c.BitErrorRate())
	case !c.Measured:
		c.Outcome, c.Message = Idle, errs+", but its traffic cannot be measured"
	default:
		c.Outcome, c.Message = Idle, errs+", but too little traffic passed to tell"
	}
	c.noteProblems("was not tested")
}

func (c *Cable) isBusy(bytes uint64) bool {
	return float64(bytes) >= minTrafficBytes+minTrafficPerSecond*c.Watched.Seconds()
}

// untestedDirection says which faulty counter had no packets to count, or is "".
// Counted bits stand in for packets where the counter is about the signal.
func (c *Cable) untestedDirection() string {
	for i, e := range c.Ends {
		for counter := range e.faulty.Each() {
			data, needed := health.DataFor(counter)
			verb, opposite := "received", pma.PortXmitData
			if data == pma.PortXmitData {
				verb, opposite = "sent", pma.PortRcvData
			}
			bytes := e.bytes[data]
			if len(c.Ends) == 2 {
				bytes = max(bytes, c.Ends[1-i].bytes[opposite])
			}
			if needed && !c.isBusy(bytes) && (!c.countedBits() || !health.CableErrors.Has(counter)) {
				return fmt.Sprintf("%v %s too little traffic to test its %v", e.Port, verb, counter)
			}
		}
	}
	return ""
}

// countedBits reports whether both ends counted the bits that they received,
// which they do without traffic.
func (c *Cable) countedBits() bool {
	return len(c.Ends) == 2 && c.Ends[0].Bits.Bits > 0 && c.Ends[1].Bits.Bits > 0
}

// BitErrorRate returns the rate that the wait rules out on a Quiet cable, with 95%
// confidence. Without errors that is three bursts over the number of bits: those
// that each end received if it counts them, and else those of the traffic.
func (c *Cable) BitErrorRate() float64 {
	burst := 1.0 // Without error correction, each bit error shows.
	if c.countedBits() || c.Ends[0].Port.LinkRate().Speed >= smp.EDR {
		burst = sweep.BitsPerBurst
	}
	bound := func(bursts, bits float64) float64 {
		return (bursts + 2*math.Sqrt(bursts) + 3) * burst / bits // a little above Poisson's bound
	}
	var worst, allErrs float64
	for _, e := range c.Ends {
		var errs float64
		for counter := range health.CableErrors.Each() {
			n, _ := e.After.Get(counter)
			errs += float64(n)
		}
		allErrs += errs
		worst = max(worst, bound(max(errs, math.Ceil(float64(e.Bits.Symbol)/burst)), float64(e.Bits.Bits)))
	}
	if c.countedBits() {
		return worst
	}
	return bound(allErrs, 8*float64(c.Bytes))
}
