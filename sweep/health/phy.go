package health

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/internal/base/words"
	"github.com/ibsweep/ibsweep/mad/mlx"
	"github.com/ibsweep/ibsweep/mad/pma"
	"github.com/ibsweep/ibsweep/sweep"
)

// The checks of the physical layer.
const (
	CheckBER    Check = "ber"
	CheckModule Check = "module"
)

// The metrics of the ber and module checks.
const (
	metricSymbolBER    Metric = "symbol_ber"
	metricEffectiveBER Metric = "effective_ber"
	metricRawBER       Metric = "raw_ber"
	metricRxPower      Metric = "rx_power"
	metricTxPower      Metric = "tx_power"
	metricBias         Metric = "bias"
	metricTemperature  Metric = "temperature"
	metricVoltage      Metric = "voltage"
	metricStatus       Metric = "status"
)

// physical are the counters that a bad cable or module raises.
const physical pma.Set = 1<<pma.SymbolErrorCounter | 1<<pma.LinkErrorRecoveryCounter | 1<<pma.LinkDownedCounter |
	1<<pma.PortRcvErrors | 1<<pma.LocalLinkIntegrityErrors | 1<<pma.FECUncorrectableBlocks

// Suspects returns both ends of the cables of s whose findings may be physical,
// for [sweep.Options.Suspects]. A fault that is everywhere must not cause a flood
// of queries, so they are the worst 256, or a sixteenth of all ends if that is more.
func Suspects(s *sweep.Snapshot, t *Thresholds) []discover.PortID {
	j := newJudge(context.Background(), s, t)
	j.findingsOnly = true
	for _, c := range checks {
		if c.run != nil && (c.watch == WatchErrors || c.watch == WatchLink) && (c.needs == "" || s.Has(c.needs)) {
			c.run(j)
		}
	}
	slices.SortFunc(j.Findings, Finding.compare)
	most := max(256, len(s.Readings)/16)
	var suspects []discover.PortID
	listed := map[discover.PortID]bool{}
	for _, f := range j.Findings {
		signal := f.Metric != metricTemperature && (f.Counter == nil || physical.Has(*f.Counter))
		for _, end := range []End{f.At, f.Peer} {
			if f.Severity > Info && signal && end.Port != 0 && !listed[end.ID()] && len(suspects) < most {
				listed[end.ID()] = true
				suspects = append(suspects, end.ID())
			}
		}
	}
	return suspects
}

// phyOf returns what the registers said about p, which may be nil and may be nothing.
func (j *judge) phyOf(p *discover.Port) mlx.Physical {
	if r := j.Reading(p); r != nil && r.PHY != nil {
		return *r.PHY
	}
	return mlx.Physical{}
}

// exceeded returns the worst level of limits that value is above, and that limit.
func (l limitPair) exceeded(value float64) (Severity, float64) {
	for level, limit := range slices.Backward(l[:]) {
		if limit.on && value > limit.value {
			return levels[level], limit.value
		}
	}
	return OK, 0
}

var silentRegisters = advice{
	cause:  "Its firmware or a module's bus has hung, or the subnet manager protects the vendor class with keys.",
	action: "Run again, with --vs-key-file if there is a guid2vskey; if it stays silent, restart the device.",
}

// checkPHYUnread makes one finding for each node that offers registers and did
// not give them, and one note for all that do not offer them.
func (j *judge) checkPHYUnread() {
	unread := aspect{check: CheckUnread, section: sweep.SectionPHY}
	j.checkedWhole(unread)
	var lacking []string
	ends, unsupported, interrupted := 0, 0, 0
	for _, n := range j.Fabric.Nodes {
		var failed []*discover.Port
		answered, offers := 0, true
		for _, p := range n.Ports {
			r := j.Reading(p)
			// A port without counters has a finding already.
			if !p.Cabled() || r == nil || r.Unread != "" {
				continue
			}
			ends++
			switch outcome := r.Outcome(sweep.SectionPHY); {
			case outcome == sweep.Unsupported:
				unsupported++
				offers = false
				fallthrough
			case outcome == sweep.WasRead:
				answered++
				j.checked(unread, p.ID())
			case outcome.Unread() == sweep.Interrupted:
				interrupted++
			case outcome == sweep.NotAsked && j.Scope == sweep.LocalHost: // The reading came from sysfs.
				unsupported++
				offers = false
			default:
				failed = append(failed, p)
			}
		}
		if !offers {
			lacking = append(lacking, n.DisplayName())
		}
		if failed != nil {
			j.reportPHYUnread(failed)
		} else if answered > 0 && j.Scope == sweep.WholeFabric {
			j.checked(unread, discover.PortID{Node: n.GUID})
		}
	}
	if interrupted > 0 {
		message := fmt.Sprintf("the physical layer of %s was not read: the sweep was cut short", words.Count(interrupted, "cable end", "cable ends"))
		j.add(Finding{Severity: Unknown, Check: CheckUnread, Section: sweep.SectionPHY, Message: message}, cutShort)
	}
	if unsupported > 0 {
		slices.Sort(lacking)
		j.note("Error rates could not be read on %d of %s: the registers are not offered by %s.", unsupported, words.Count(ends, "cable end", "cable ends"), words.List(lacking))
	}
}

func (j *judge) reportPHYUnread(ports []*discover.Port) {
	p := ports[0]
	reason := j.Reading(p).Outcome(sweep.SectionPHY).Unread()
	does, a := "does not answer register queries", silentRegisters
	switch reason {
	case sweep.Silent:
	case sweep.Nonsense:
		does, a = "answers register queries with nonsense", unreadText[reason].advice
	default:
		does = cmp.Or(unreadText[reason].does, "gave no registers")
		a = cmp.Or(unreadText[reason].advice, a)
	}
	what := "error rates and modules"
	if !slices.ContainsFunc(ports, func(p *discover.Port) bool { return j.phyOf(p).Counts == mlx.Counts{} }) {
		what = "modules"
	}
	f := about(p, Unknown, CheckUnread, "%v %s: %s not read", p, does, what)
	if len(ports) > 1 {
		f.At, f.Peer = nodeEnd(p.Node), End{}
		f.Message = fmt.Sprintf("%s %s: %s of %s not read", p.Node.DisplayName(), does, what, words.Count(len(ports), "port", "ports"))
	}
	f.Section = sweep.SectionPHY
	j.add(f, a)
}
