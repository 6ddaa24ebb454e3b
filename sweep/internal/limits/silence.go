package limits

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/ibsweep/ibsweep/discover"
	"github.com/ibsweep/ibsweep/discover/target"
	"github.com/ibsweep/ibsweep/smp"
)

func (s silence) String() string {
	return strings.TrimSuffix("until "+s.until.Format(time.DateOnly)+": "+s.reason, ": ")
}

func (t *Thresholds) silencesAt(now time.Time) []silence {
	return slices.DeleteFunc(slices.Clone(t.orBuiltIn().silences), func(s silence) bool { return !now.Before(s.until.AddDate(0, 0, 1)) })
}

// SilencedPorts returns the ports of some fabrics that a silence covers at a time, each
// with the silence's description. Port 0 stands for a whole node. A fabric may be nil.
func (t *Thresholds) SilencedPorts(ctx context.Context, now time.Time, fabrics ...*discover.Fabric) map[discover.PortID]string {
	silenced, rules := map[discover.PortID]string{}, t.silencesAt(now)
	for _, f := range fabrics {
		if f == nil || len(rules) == 0 {
			continue
		}
		index := target.NewIndex(f)
		for _, rule := range rules {
			found, text := index.Matches(ctx, rule.match...), rule.String()
			for p := range cablesOf(found) {
				silenced[p.ID()] = text
			}
			for _, m := range found {
				if m.Port == nil || m.Node.Type != smp.Switch && len(m.Node.Ports) == 1 {
					silenced[discover.PortID{Node: m.Node.GUID}] = text
				}
			}
		}
	}
	return silenced
}

// SilencedHosts returns those of some hosts that a silence names as a whole, each with
// the silence's description. A silence on a single adapter does not count.
func (t *Thresholds) SilencedHosts(ctx context.Context, now time.Time, hosts []string) map[string]string {
	silenced, rules := map[string]string{}, t.silencesAt(now)
	if len(rules) == 0 {
		return silenced
	}
	names := target.NewNames(hosts)
	for _, rule := range slices.Backward(rules) {
		text := rule.String()
		for _, host := range names.Matching(ctx, rule.match...) {
			silenced[host] = text
		}
	}
	return silenced
}
