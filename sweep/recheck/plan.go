// Package recheck journals and clears the error counters of faulty cables, and
// tells whether the errors return.
//
// Call [Plan], then [Clear], and for a recheck [Watch]; [Summarize] gives the verdict.
package recheck

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
	"github.com/ibsweep/ibsweep/sweep/health"
)

// An Outcome is a cable's progress through a clear or a recheck, or its final result.
type Outcome string

// The outcomes.
const (
	Planned  Outcome = "planned"
	Cleared  Outcome = "cleared"
	Failed   Outcome = "failed"   // not cleared, or not read
	Returned Outcome = "returned" // the errors came back
	Quiet    Outcome = "quiet"    // they did not, and traffic or counted bits passed
	Idle     Outcome = "idle"     // they did not, but too little traffic or time passed to tell
)

// Severity returns what o means for the status.
func (o Outcome) Severity() health.Severity {
	return map[Outcome]health.Severity{Failed: health.Unknown, Returned: health.Critical, Idle: health.Warning}[o]
}

// A Cable is the unit of clearing.
type Cable struct {
	Ends    []*End // the one that tripped first; alone if it has no known peer
	Outcome Outcome
	Message string

	// What [Watch] saw pass in the busier direction, if that can be measured.
	Bytes    uint64
	Measured bool
	Watched  time.Duration

	// Needed is how long it must be watched for its old errors to have come again about ten times, if that is known.
	Needed time.Duration
}

// An End is one port of a cable.
type End struct {
	Port    *discover.Port
	Tripped pma.Set    // the counters that were stuck or over a limit
	Before  pma.Values // from the sweep
	After   pma.Values // read back after the clear, and again after the wait
	Cleared time.Time  // when the clear was verified, if it was
	Problem string     // why it was not, or will not be

	// Bits is what the port received during the wait, if it counts that.
	Bits mlx.Counts

	faulty pma.Set                // the counters that have tripped, or have an open finding
	bytes  map[pma.Counter]uint64 // received and sent during the wait, if measured
	gone   bool                   // its link is not Active after the wait
	erased bool                   // a Set may have erased a value that was not zero
	reread bool                   // After is from after the wait
}

// Erased reports whether the clear may have erased a value at either end of c.
func (c *Cable) Erased() bool {
	return slices.ContainsFunc(c.Ends, func(e *End) bool { return e.erased })
}

// Counters returns the counters to clear at e, which never include the traffic counters.
func (e *End) Counters() pma.Set { return pma.Errors | e.Tripped&^pma.Traffic&^pma.FEC }

// trippedEitherWay returns the counters that are stuck, over their total limit,
// or over a limit on their increase.
func trippedEitherWay(s *sweep.Snapshot, t *health.Thresholds) map[discover.PortID]pma.Set {
	tripped := health.Tripped(s, t)
	if s.Prior.Samples != nil {
		totals := *s
		totals.Prior.Samples = nil
		for id, counters := range health.Tripped(&totals, t) {
			tripped[id] |= counters
		}
	}
	return tripped
}

// otherErrors returns the findings that a recheck watches, though it cannot clear what they count.
func otherErrors(s *sweep.Snapshot, t *health.Thresholds) []health.Finding {
	return slices.DeleteFunc(health.Judge(s, t).Findings, func(f health.Finding) bool {
		clearable := f.Check == health.CheckCounter || f.Check == health.CheckSaturated
		return clearable || f.Check.Watch() != health.WatchErrors || f.Severity == health.Info
	})
}

// Plan returns the cables of s that have a counter stuck, over its total limit
// or over a limit on its increase, those with other errors that can be watched,
// and those of the ports in regardless. A silenced cable is left out unless it is among
// those. Unread ports come with a Problem, and will not be cleared.
func Plan(s *sweep.Snapshot, t *health.Thresholds, regardless ...*discover.Port) []*Cable {
	taken, silenced := map[discover.PortID]bool{}, t.SilencesFor(s).Ports(context.Background())
	bare := *s
	bare.Prior.Silences = nil
	tripped := trippedEitherWay(&bare, t.WithoutSilences())
	for _, p := range regardless {
		taken[p.ID()] = true
		delete(silenced, p.ID())
		delete(silenced, health.EndOf(p.Peer).ID())
	}
	for _, f := range otherErrors(s, t) {
		taken[f.At.ID()] = true
	}
	var cables []*Cable
	planned := map[*discover.Port]bool{}
	for p := range s.Fabric.Ports() {
		if planned[p] || silenced[p.ID()] != "" || s.Reading(p) == nil || tripped[p.ID()] == 0 && !taken[p.ID()] {
			continue
		}
		cable := &Cable{Outcome: Planned}
		for _, port := range []*discover.Port{p, p.Peer} {
			r := s.Reading(port)
			if r == nil {
				continue
			}
			end := &End{Port: port, Tripped: tripped[port.ID()], faulty: tripped[port.ID()], Before: r.Values}
			if r.Unread != "" {
				end.Problem = "it could not be read (" + string(r.Unread) + ")"
			}
			cable.Ends = append(cable.Ends, end)
			planned[port] = true
		}
		cables = append(cables, cable)
	}
	return cables
}

// Expect tells the cables what has been found on them, now or earlier, so that
// they are not called quiet on less than it takes to rule that out.
func Expect(cables []*Cable, findings []health.Finding) {
	needed := map[health.FindingID]time.Duration{}
	byEnd := map[discover.PortID][]health.Finding{}
	for _, f := range findings {
		if f.Check.Watch() != health.WatchErrors || !f.Failing() {
			continue
		}
		for _, end := range []health.End{f.At, f.Peer} { // The device at either may have been replaced.
			byEnd[end.ID()] = append(byEnd[end.ID()], f)
		}
		// Runs measure one fault over different intervals. The longer ones dilute it.
		if d := f.TimeToProve(); d > 0 {
			needed[f.ID()] = min(d, cmp.Or(needed[f.ID()], d))
		}
	}
	for _, cable := range cables {
		for _, e := range cable.Ends {
			for _, f := range byEnd[e.Port.ID()] {
				cable.Needed = max(cable.Needed, needed[f.ID()])
				if f.Counter != nil && f.At.ID() == e.Port.ID() {
					e.faulty |= pma.Of(*f.Counter)
				}
			}
		}
	}
}

// The bounds of [WaitFor].
const (
	ShortestWait = time.Minute
	LongestWait  = 10 * time.Minute
)

// WaitFor returns how long to watch the cables. One that needs longer than anyone would wait is left to a later sweep.
func WaitFor(cables []*Cable) time.Duration {
	wait := ShortestWait
	for _, c := range cables {
		if c.Needed <= LongestWait {
			wait = max(wait, c.Needed.Truncate(time.Second)+time.Second)
		}
	}
	return min(wait, LongestWait)
}

// Summarize returns the verdict on a clear or a recheck, given that of the sweep
// before it. Findings about unread parts of the fabric, and about a degraded link
// on one of the cables, are kept. Findings about the counters have been dealt
// with, and become Info.
func Summarize(before health.Verdict, cables []*Cable) health.Verdict {
	v := health.Verdict{Coverage: before.Coverage, Notes: before.Notes, NotChecked: before.NotChecked}
	ends := map[discover.PortID]bool{}
	for _, c := range cables {
		v.Status = max(v.Status, c.Outcome.Severity())
		for _, e := range c.Ends {
			ends[e.Port.ID()] = true
		}
	}
	for _, f := range before.Findings {
		switch f.Check.Watch() {
		case health.WatchUnseen:
			f.Severity = health.Unknown
		case health.WatchErrors:
			f.Severity, f.Hosts = health.Info, nil
		case health.WatchLink:
			if !ends[f.At.ID()] {
				continue
			}
		default:
			continue
		}
		v.Findings = append(v.Findings, f)
	}
	return v.With()
}

// SpareDown keeps a recheck from clearing the one end that it can see of a link that is down. There is nothing to watch.
func SpareDown(cables []*Cable) {
	for _, c := range cables {
		for _, e := range c.Ends {
			if e.Port.State == smp.Down {
				e.Problem = "its link is down; restore it first, and then recheck"
			}
		}
	}
}
