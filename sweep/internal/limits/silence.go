package limits

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/smp"
	"github.com/ibsweep/ibsweep/sweep"
)

// Silences are those in force for one snapshot, from the thresholds and from the state directory.
type Silences struct {
	snapshot *sweep.Snapshot
	rules    []silenceRule // later ones win
}

type silenceRule struct {
	match       []string
	description string
}

// SilencesFor returns those in force when s was taken.
func (t *Thresholds) SilencesFor(s *sweep.Snapshot) Silences {
	all := Silences{snapshot: s}
	for _, own := range t.orBuiltIn().silences {
		if s.Time.Before(own.until.AddDate(0, 0, 1)) {
			all.rules = append(all.rules, silenceRule{own.match, strings.TrimSuffix("until "+own.until.Format(time.DateOnly)+": "+own.reason, ": ")})
		}
	}
	for _, typed := range s.Prior.Silences {
		if typed.Holds(s.Time) {
			all.rules = append(all.rules, silenceRule{typed.Match, typed.String()})
		}
	}
	return all
}

// WithoutSilences returns the same limits, with no silence.
func (t *Thresholds) WithoutSilences() *Thresholds {
	bare := *t.orBuiltIn()
	bare.silences = nil
	return &bare
}

// Ports returns the ports of the fabric and of its prior cabling that a silence covers, each
// with the silence's description. Port 0 stands for a whole node.
func (all Silences) Ports(ctx context.Context) map[discover.PortID]string {
	s, silenced := all.snapshot, map[discover.PortID]string{}
	for _, f := range []*discover.Fabric{s.Prior.Cabling, s.Fabric} {
		if f == nil || all.rules == nil {
			continue
		}
		index := target.NewIndex(s.Tagged(f))
		for _, rule := range all.rules {
			found := index.Matches(ctx, rule.match...)
			for p := range cablesOf(found) {
				silenced[p.ID()] = rule.description
			}
			for _, m := range found {
				if m.Port == nil || m.Node.Type != smp.Switch && len(m.Node.Ports) == 1 {
					silenced[discover.PortID{Node: m.Node.GUID}] = rule.description
				}
			}
		}
	}
	return silenced
}

// Hosts returns those of some hosts that a silence names as a whole, each with
// the silence's description. A silence on a single adapter does not count.
func (all Silences) Hosts(ctx context.Context, hosts []string) map[string]string {
	silenced := map[string]string{}
	if all.rules == nil {
		return silenced
	}
	names := target.NewNames(hosts)
	for _, rule := range slices.Backward(all.rules) {
		for _, host := range names.Matching(ctx, rule.match...) {
			silenced[host] = rule.description
		}
	}
	return silenced
}
